//! Measures the benchmark kernels, on Raddle and on other OpenCL drivers. Each [`Measure`] has a
//! module of its name.
//!
//! Each runtime runs each kernel in a `worker` process of its own, which this one drives through a
//! `runner`. So no driver's libraries, threads or crashes touch another's figures.

mod chart;
mod checks;
mod clpeak;
mod driver;
mod growth;
mod launches;
mod memory;
mod opencl;
mod pairs;
mod report;
mod runner;
mod scaling;
mod speed;
mod start;
mod target;
mod worker;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use raddle_producers::Producer;
use raddle_workloads::{Set, Size, Workload};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Measures the benchmark kernels, unchecked.
#[derive(Parser)]
#[command(bin_name = "cargo bench -p raddle-benches --")]
struct Options {
    /// Only the kernels whose names hold one of these
    kernels: Vec<String>,
    /// Only the kernels of these sets: core, wider or held-out [default: all]
    #[arg(long, value_delimiter = ',')]
    set: Vec<Set>,
    /// What to measure
    #[arg(long, value_enum, value_delimiter = ',', default_value = "speed")]
    measure: Vec<Measure>,
    /// A few launches each without criterion, and the other drivers from source alone
    #[arg(long)]
    quick: bool,
    /// Leave out the other drivers
    #[arg(long, conflicts_with = "drivers")]
    alone: bool,
    /// A folder of .icd files [default: the system's, and those of scripts/install-peers]
    #[arg(long, value_name = "FOLDER")]
    drivers: Vec<PathBuf>,
    /// What makes Raddle's SPIR-V: source, clang22-O0, clang22-O2, clang15-O0 or clang15-O2
    #[arg(long, default_value = "source")]
    producer: Producer,
    /// Launch Raddle's kernels with bounds checks
    #[arg(long)]
    checked: bool,
    /// Draw the speeds in this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// The Python that has PyOpenCL
    #[arg(long, default_value = "python3")]
    python: PathBuf,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Measure {
    /// The time of a launch, beside each OpenCL driver that is installed
    Speed,
    /// The same for one work-item, waited for and in a batch
    Launches,
    /// The time to a first result, with empty caches and with filled ones
    Start,
    /// What bounds checks cost
    Checks,
    /// The time to compile a kernel, and one ten times as long
    Growth,
    /// The rows of clpeak
    Clpeak,
    /// Two threads against the summed speed of two runs on one core each
    Scaling,
    /// Peak memory beyond the buffers, at the usual size and at ten times that
    Memory,
    /// The time of a launch through PyOpenCL and Raddle's OpenCL driver, beside the Rust API
    Driver,
    /// The time of a launch through Raddle's OpenCL target, beside the same driver called directly
    Target,
}

impl Options {
    fn workloads(&self, size: Size) -> Vec<Workload> {
        let mut all = Workload::all(size);
        all.retain(|workload| self.set.is_empty() || self.set.contains(&workload.set));
        all.retain(|workload| {
            self.kernels.is_empty() || self.kernels.iter().any(|part| workload.name.contains(part))
        });
        all
    }

    fn measure(&self) -> Result<()> {
        if self.workloads(Size::Small).is_empty() {
            let all = Workload::all(Size::Small);
            let sets = Set::ALL.map(|set| {
                let names: Vec<_> = all.iter().filter(|w| w.set == set).map(|w| w.name).collect();
                format!("  {}: {}", set.name(), names.join(", "))
            });
            return Err(format!("no kernel matches; the sets hold\n{}", sets.join("\n")).into());
        }
        self.measure.iter().try_for_each(|measure| match measure {
            Measure::Speed => speed::measure(self),
            Measure::Launches => launches::measure(self),
            Measure::Start => start::measure(self),
            Measure::Checks => checks::measure(self),
            Measure::Growth => growth::measure(),
            Measure::Clpeak => clpeak::measure(self),
            Measure::Scaling => scaling::measure(self),
            Measure::Memory => memory::measure(self),
            Measure::Target => target::measure(self),
            Measure::Driver => driver::measure(self),
        })
    }
}

fn main() -> ExitCode {
    let result = match std::env::args().nth(1).as_deref() {
        Some(worker::FLAG) => worker::serve(&worker::Task::parse_from(std::env::args_os().skip(1))),
        _ => Options::parse().measure(),
    };
    result.map_or_else(
        |error| {
            eprintln!("{error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
