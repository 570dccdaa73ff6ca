//! The compute and bandwidth rows of `clpeak`, on each driver.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Options, Result, opencl, report};

pub fn measure(options: &Options) -> Result<()> {
    let outputs = opencl::all(options)?.iter().map(|icd| run(icd)).collect::<Result<Vec<_>>>()?;
    let names = outputs.iter().map(|output| {
        output.lines().find_map(|line| line.strip_prefix("Platform: ")).unwrap_or_default()
    });
    let mut rows = vec![report::row("Row", names, "Speed over the faster")];
    let all: Vec<_> = outputs.iter().map(|output| speeds(output)).collect();
    for (title, _) in &all[0] {
        let find = |own: &Vec<(String, f64)>| Some(own.iter().find(|row| row.0 == *title)?.1);
        rows.push(report::against(title, &all.iter().map(find).collect::<Vec<_>>(), f64::max));
    }
    report::print("clpeak: gigabytes, or billions of operations, a second", &rows);
    Ok(())
}

/// Each figure under a heading with a unit. Mapping moves no bytes, so its rows are left out.
fn speeds(output: &str) -> Vec<(String, f64)> {
    let (mut heading, mut rows) = (None, Vec::new());
    for line in output.lines() {
        match line.split_once(':') {
            None => heading = line.split_once(" (G").map(|(title, _)| title.trim()),
            Some((key, _)) if key.to_lowercase().contains("map") => {}
            Some((key, value)) => {
                let title = heading.map(|heading| format!("{heading}, {}", key.trim()));
                rows.extend(title.zip(value.trim().parse().ok()));
            }
        }
    }
    rows
}

fn run(icd: &Path) -> Result<String> {
    eprintln!("clpeak on {}", icd.display());
    let (folder, mut command) = (tempfile::tempdir()?, Command::new("clpeak"));
    opencl::offer_only(icd, command.args(["-d", "0"]), folder.path())?;
    // Or clpeak would bring in the system's C++ library, which may be too old for the driver.
    let library = PathBuf::from(std::fs::read_to_string(icd)?.trim());
    let beside = library.ancestors().skip(1).take(2).map(|folder| folder.join("libstdc++.so.6"));
    command.envs(beside.filter(|path| path.exists()).map(|path| ("LD_PRELOAD", path)));
    let output = command.output().map_err(|error| format!("clpeak cannot be run: {error}"))?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
