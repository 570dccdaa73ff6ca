//! Measures remote devices beside MPI itself, with all ranks on this machine, and simulates a
//! cluster with those costs. It starts its own jobs, in which it has a `Role`.

mod costs;
#[expect(dead_code, reason = "the other benchmarks use the rest")]
#[path = "../../../../../benches/kernels/report.rs"]
mod report;
mod scaling;
mod sharing;
#[expect(dead_code, reason = "the scheduler's benchmark uses the rest")]
#[path = "../../../../../benches/scheduler/timing.rs"]
mod timing;

use std::process::{Command, Stdio};

use clap::{Parser, ValueEnum};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Measures devices on other ranks of an MPI job.
#[derive(Parser)]
#[command(bin_name = "cargo bench -p raddle-server --bench cluster --")]
struct Options {
    /// What to measure [default: all]
    #[arg(value_enum)]
    measures: Vec<Measure>,
    #[arg(long, hide = true, value_enum)]
    role: Option<Role>,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Measure {
    /// A launch and a large copy, beside MPI's own round trip and bandwidth
    Costs,
    /// Those, and then up to 256 devices on a simulated clock
    Scaling,
    /// The share of two one-core ranks' summed speed
    Sharing,
}

#[derive(Clone, Copy, ValueEnum)]
enum Role {
    PlainMpi,
    OneServer,
    TwoServers,
    Sharing,
}

fn main() -> Result<()> {
    let options = Options::parse();
    match options.role {
        Some(Role::PlainMpi) => return costs::of_plain_mpi(),
        Some(Role::OneServer) => return costs::of_one_server(),
        Some(Role::TwoServers) => return costs::of_two_servers(),
        Some(Role::Sharing) => return sharing::measure(),
        None => {}
    }
    let all = [Measure::Scaling, Measure::Sharing];
    let measures = if options.measures.is_empty() { &all } else { &options.measures[..] };
    measures.iter().try_for_each(|measure| match measure {
        Measure::Costs => costs::measure().map(drop),
        Measure::Scaling => scaling::simulate(costs::measure()?),
        Measure::Sharing => Role::Sharing.run().map(|tables| print!("{tables}")),
    })
}

impl Role {
    /// Runs its job, and gives what that prints. Each rank that moves data or runs kernels has a
    /// core of its own.
    fn run(self) -> Result<String> {
        let this = std::env::current_exe()?;
        let role =
            format!("--role={}", self.to_possible_value().ok_or("it has no name")?.get_name());
        let ours = [this.to_str().ok_or("the benchmark's path is not text")?, &role];
        let server = [env!("CARGO_BIN_EXE_raddle-serve"), "--device=host"];
        let ranks = match self {
            Self::PlainMpi => vec![("0", ours), ("1", ours)],
            Self::OneServer => vec![("0", ours), ("1", server)],
            Self::TwoServers | Self::Sharing => vec![("0,1", ours), ("0", server), ("1", server)],
        };
        let ranks = ranks
            .iter()
            .map(|(cores, words)| [&["-n", "1", "taskset", "-c", cores], &words[..]].concat());
        let mut job = Command::new("timeout");
        job.args(["600", "mpirun"]).args(ranks.collect::<Vec<_>>().join(&":"));
        job.env("RADDLE_TARGET_PATH", this.with_file_name("libraddle_mpi.so"));
        let output = job.stderr(Stdio::inherit()).output()?;
        let printed = String::from_utf8(output.stdout)?;
        if output.status.success() {
            Ok(printed)
        } else {
            Err(format!("a job failed: {printed}").into())
        }
    }
}
