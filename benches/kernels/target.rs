//! What Raddle's OpenCL target costs: each kernel through it, in turn with the same driver called
//! directly in the same process.

use std::path::Path;

use raddle_producers::Producer;
use raddle_workloads::{Size, Workload};

use crate::report::{self, geometric_mean, median, milliseconds};
use crate::runner::Runner;
use crate::{Options, Result, opencl};

/// With the first, the driver gets OpenCL C from both sides. With the second, it gets one module.
const INPUTS: [(Producer, &str); 2] =
    [(Producer::Source, "source"), (Producer::Clang15(2), "SPIR-V")];
const TURNS: usize = 5;
const SECONDS: f64 = 0.4;
/// Where a process's threads happen to lie sways so short a time, so there are several.
const PROCESSES_FOR_A_LAUNCH: usize = 5;

pub fn measure(options: &Options) -> Result<()> {
    let workloads = options.workloads(Size::Usual);
    let expected = Vec::from_iter(workloads.iter().map(Workload::expected));
    let names = workloads.iter().map(|workload| workload.name);
    let names = ["Kernel"].into_iter().chain(names).chain(["Geometric mean", "One work-item, µs"]);
    let mut rows = Vec::from_iter(names.map(|name| vec![name.to_owned()]));
    for icd in opencl::drivers(&options.drivers) {
        for (producer, input) in INPUTS {
            let start = |workload, flags: &[&str]| beside(workload, &icd, producer, options, flags);
            let mut column = match start(&workloads[0], &["--single"]) {
                Ok(runner) => vec![format!("{}, {input}", runner.runtime)],
                Err(error) => {
                    eprintln!("{} is left out for {input}: {error}", icd.display());
                    continue;
                }
            };
            let mut ratios = Vec::new();
            for (workload, expected) in workloads.iter().zip(&expected) {
                let turns = start(workload, &[])?.checked(expected)?.turns(TURNS, SECONDS)?;
                let ratio = median(turns.iter().map(|[ours, direct]| ours / direct).collect());
                ratios.push(Some(ratio));
                column.push(format!("{ratio:.2}× of {}", milliseconds(direct(&turns))));
                eprintln!("{}, {}: {}", column[0], workload.name, column[column.len() - 1]);
            }
            column.push(format!("{:.3}×", geometric_mean(ratios).unwrap_or(f64::NAN)));
            let mut turns = Vec::new();
            for _ in 0..PROCESSES_FOR_A_LAUNCH {
                turns.extend(start(&workloads[0], &["--single"])?.turns(TURNS, SECONDS)?);
            }
            let added = median(turns.iter().map(|[ours, direct]| ours - direct).collect());
            column.push(format!("{:+.1} on {:.1}", added * 1e6, direct(&turns) * 1e6));
            rows.iter_mut().zip(column).for_each(|(row, cell)| row.push(cell));
        }
    }
    let mode = if options.checked { "checked" } else { "unchecked" };
    report::print(
        &format!("Raddle's time, {mode}, as a ratio to the driver's own milliseconds"),
        &rows,
    );
    Ok(())
}

fn direct(turns: &[[f64; 2]]) -> f64 {
    median(turns.iter().map(|turn| turn[1]).collect())
}

fn beside(
    workload: &Workload,
    icd: &Path,
    producer: Producer,
    options: &Options,
    flags: &[&str],
) -> Result<Runner> {
    Runner::start(workload, producer, |command, folder| {
        opencl::offer_only(icd, command, folder)?;
        command.arg("--beside").args(flags).args(options.checked.then_some("--checked"));
        let input = if producer == Producer::Source { "source" } else { "any" };
        command.env("RADDLE_OPENCL_INPUT", input);
        Ok(())
    })
}
