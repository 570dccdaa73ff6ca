//! The compute and bandwidth rows of `clpeak`, on each driver.

use std::path::Path;
use std::process::Command;

use crate::{Options, Result, opencl, report};

const TESTS: [&str; 6] = [
    "global-bandwidth",
    "compute-sp",
    "compute-hp",
    "compute-dp",
    "compute-integer",
    "transfer-bandwidth",
];

pub fn measure(options: &Options) -> Result<()> {
    let drivers = opencl::all(options)?;
    let (mut rows, mut names) = (Vec::new(), Vec::new());
    for test in TESTS {
        eprintln!("{test}");
        let outputs = drivers.iter().map(|icd| run(icd, test)).collect::<Result<Vec<_>>>()?;
        let value = |output: &str, key: &str| {
            pairs(output).find(|pair| pair.0 == key).map(|pair| pair.1.to_owned())
        };
        names = outputs.iter().map(|it| value(it, "Platform").unwrap_or_default()).collect();
        // Its rows follow the description of the device.
        let keys = pairs(&outputs[0]).skip_while(|pair| pair.0 != "Clock frequency").skip(1);
        for (key, _) in keys {
            let speeds = outputs.iter().map(|it| value(it, key)?.parse().ok()).collect::<Vec<_>>();
            rows.push(report::against(&format!("{test}, {key}"), &speeds, f64::max));
        }
    }
    rows.insert(0, report::row("Row", names, "Speed over the faster"));
    report::print("clpeak: gigabytes, or billions of operations, a second", &rows);
    Ok(())
}

fn pairs(output: &str) -> impl Iterator<Item = (&str, &str)> {
    output.lines().filter_map(|line| line.split_once(':')).map(|(a, b)| (a.trim(), b.trim()))
}

fn run(icd: &Path, test: &str) -> Result<String> {
    let (folder, mut command) = (tempfile::tempdir()?, Command::new("clpeak"));
    opencl::offer_only(icd, command.arg(format!("--{test}")).args(["-d", "0"]), folder.path())?;
    let output = command.output().map_err(|error| format!("clpeak cannot be run: {error}"))?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
