//! What a launch of one work-item costs on each driver.

use raddle_producers::Producer;
use raddle_workloads::{Size, Workload};

use crate::report::{self, median};
use crate::runner::Runner;
use crate::{Options, Result, opencl};

/// Where a process's threads happen to lie sways so short a time, so there are several.
const PROCESSES: usize = 5;
const SECONDS: f64 = 0.2;
const BATCH: usize = 1000;

pub fn measure(options: &Options) -> Result<()> {
    let (workload, drivers) = (Workload::all(Size::Small).remove(0), opencl::all(options)?);
    let (mut names, mut samples) = (Vec::new(), vec![[Vec::new(), Vec::new()]; drivers.len()]);
    for _ in 0..PROCESSES {
        names.clear();
        for (icd, [waited, batched]) in drivers.iter().zip(&mut samples) {
            let mut runner = Runner::driver(&workload, icd, Producer::Source, |command| {
                command.args(["--small", "--single"]);
            })?;
            waited.push(median(runner.time(1, SECONDS)?));
            batched.push(median(runner.batches(BATCH, SECONDS)?));
            names.push(runner.runtime.clone());
        }
    }
    let row = |(way, title): (usize, &str)| {
        let times = samples.iter().map(|it| Some(median(it[way].clone()) * 1e6));
        report::against(title, &times.collect::<Vec<_>>(), f64::min)
    };
    let mut rows = vec![report::row("Launch", names, "Over the better")];
    rows.extend(["Waited for", "In a batch"].into_iter().enumerate().map(row));
    report::print("Median microseconds a launch of one work-item", &rows);
    Ok(())
}
