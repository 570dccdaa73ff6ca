//! How soon each driver gives a first result, at the small size: with empty caches, and in a new
//! process that finds them filled.

use std::path::Path;
use std::time::Instant;

use raddle_producers::Producer;
use raddle_workloads::{Size, Workload};

use crate::report::{self, geometric_mean, median};
use crate::runner::Runner;
use crate::{Options, Result, opencl};

const CACHED_RUNS: usize = 3;
const WAYS: [&str; 3] = [
    "Cold build and first run, from SPIR-V",
    "Cold build and first run, from source",
    "Process start to first result, cached",
];

pub fn measure(options: &Options) -> Result<()> {
    let drivers = opencl::all(options)?;
    let mut names = vec![String::new(); drivers.len()];
    let mut samples = vec![Vec::new(); drivers.len()];
    for workload in options.workloads(Size::Small) {
        for ((icd, name), samples) in drivers.iter().zip(&mut names).zip(&mut samples) {
            let times = try_each_way(&workload, icd, name);
            eprintln!("{}, {name}: {times:.1?}", workload.name);
            samples.push(times);
        }
    }
    let row = |(way, title): (usize, &str)| {
        let mean = |all: &Vec<[Option<f64>; 3]>| geometric_mean(all.iter().map(|it| it[way]));
        report::against(title, &samples.iter().map(mean).collect::<Vec<_>>(), f64::min)
    };
    let mut rows = vec![report::row("Start", names, "Over the better")];
    rows.extend(WAYS.into_iter().enumerate().map(row));
    report::print("Milliseconds, as a geometric mean over the kernels", &rows);
    Ok(())
}

/// The milliseconds of each of the [`WAYS`] in which the driver gives the right result.
fn try_each_way(workload: &Workload, icd: &Path, name: &mut String) -> [Option<f64>; 3] {
    let expected = workload.expected();
    let start = |producer, cache: Option<&Path>| {
        Runner::driver(workload, icd, producer, |command| {
            command.arg("--small");
            cache.inspect(|folder| opencl::keep_caches_in(folder, command));
        })
    };
    let mut cold = |producer, cache| -> Result<f64> {
        let mut runner = start(producer, cache)?.checked(&expected)?;
        name.clone_from(&runner.runtime);
        runner.first_seconds()
    };
    let cache = tempfile::tempdir().ok();
    let cache = cache.as_ref().map(tempfile::TempDir::path);
    let cached = |_| -> Result<f64> {
        let began = Instant::now();
        let runner = start(Producer::Source, cache)?;
        let seconds = began.elapsed().as_secs_f64();
        runner.checked(&expected).map(|_| seconds)
    };
    let (spirv, source) = (cold(Producer::Clang15(2), None), cold(Producer::Source, cache));
    let cached = (0..CACHED_RUNS).map(cached).collect::<Result<_>>().map(median);
    [spirv, source, cached].map(|seconds| Some(seconds.ok()? * 1e3))
}
