//! Measures the scheduler, on two cores made to look like various devices and on a simulated clock.

mod choice;
mod learning;
mod overhead;
#[expect(dead_code, reason = "the other benchmark uses the rest")]
#[path = "../kernels/report.rs"]
mod report;
mod sharing;
mod timing;

use clap::{Parser, ValueEnum};
use raddle_workloads::{Set, Size, Workload};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Measures the scheduler.
#[derive(Parser)]
#[command(bin_name = "cargo bench -p raddle-benches --bench scheduler --")]
struct Options {
    /// What to measure [default: all]
    #[arg(value_enum)]
    measures: Vec<Measure>,
    /// Only the kernels whose names hold one of these
    #[arg(long, value_delimiter = ',')]
    kernels: Vec<String>,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Measure {
    /// The share of two devices' summed speed
    Sharing,
    /// The same for up to 64 devices, on a simulated clock
    Simulated,
    /// `auto` beside the best single device
    Choice,
    /// `ai_driven` beside `auto`, on kernels that it has not learned from
    Learning,
    /// The time that scheduling adds to a launch
    Overhead,
}

impl Options {
    fn workloads(&self, size: Size, sets: &[Set]) -> Vec<Workload> {
        let is_named = |name: &str| self.kernels.iter().any(|part| name.contains(part));
        let mut all = Workload::all(size);
        all.retain(|it| sets.contains(&it.set) && (self.kernels.is_empty() || is_named(it.name)));
        all
    }
}

fn main() -> Result<()> {
    let options = Options::parse();
    let all = Measure::value_variants();
    let measures = if options.measures.is_empty() { all } else { &options.measures };
    measures.iter().try_for_each(|measure| match measure {
        Measure::Sharing => sharing::real(&options),
        Measure::Simulated => sharing::simulated(),
        Measure::Choice => choice::measure(&options),
        Measure::Learning => learning::measure(&options),
        Measure::Overhead => overhead::measure(),
    })
}
