//! Compares a device with the reference on random kernels. The kernels run in worker processes, so
//! that a crash or a hang is one more failure with a seed.

mod supervise;
mod worker;

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use clap::Parser;
use raddle_producers::Producer;
use raddle_random::Case;

/// Seeds that share a source file and a producer.
const BATCH: u64 = 10;

/// Compares a device with the reference on random kernels.
#[derive(Clone, Parser)]
struct Options {
    /// The first seed
    #[arg(default_value_t = 0)]
    first: u64,
    /// How many seeds to run
    #[arg(default_value_t = 1)]
    count: u64,
    /// The device to test
    #[arg(long, default_value = "host")]
    device: String,
    /// source, clang22-O0, clang22-O2, clang15-O0 or clang15-O2 [default: by the seed]
    #[arg(long)]
    producer: Option<Producer>,
    /// Also hold the results to those of this other producer's module, on the reference
    #[arg(long, value_name = "PRODUCER")]
    against: Option<Producer>,
    /// Drop statements from each failing kernel for as long as it still fails
    #[arg(long)]
    shrink: bool,
    /// Leave out these statements, as --shrink names them
    #[arg(long, value_delimiter = ',', value_name = "N,...")]
    without: Vec<usize>,
    /// Use no sub-groups, for a device on which their size is not the reference's
    #[arg(long)]
    no_sub_groups: bool,
    /// Print the kernels and run nothing
    #[arg(long)]
    print: bool,
    /// Print one line for a failure, not its kernel
    #[arg(long)]
    brief: bool,
    /// Stop after this many failures
    #[arg(long, default_value_t = 10)]
    failures: usize,
    /// Seconds after which one kernel counts as hung
    #[arg(long, default_value_t = 300)]
    timeout: u64,
    /// Worker processes [default: one a core]
    #[arg(long)]
    jobs: Option<usize>,
    #[arg(long, hide = true)]
    worker: bool,
}

impl Options {
    fn seeds(&self) -> std::ops::Range<u64> {
        self.first..self.first.saturating_add(self.count)
    }

    fn case(&self, seed: u64) -> Case {
        let case = if self.no_sub_groups { Case::without_sub_groups } else { Case::new };
        case(seed).without(&self.without)
    }

    fn producer_of(&self, seed: u64) -> Producer {
        const CYCLE: [Producer; 4] =
            [Producer::Source, Producer::Clang15(2), Producer::Source, Producer::Clang22(2)];
        self.producer.unwrap_or(CYCLE[(seed / BATCH % 4) as usize])
    }
}

#[derive(Default)]
struct Tally {
    passed: BTreeMap<String, u64>,
    failed: Vec<u64>,
}

fn main() -> ExitCode {
    let options = Options::parse();
    if options.print {
        options.seeds().for_each(|seed| println!("{}", options.case(seed)));
        return ExitCode::SUCCESS;
    }
    if options.worker {
        worker::run(&options);
        return ExitCode::SUCCESS;
    }
    if let Err(error) = raddle::device(&options.device) {
        eprintln!("error: {error}");
        return ExitCode::from(2);
    }
    let (next, tally) = (AtomicU64::new(options.first / BATCH), Mutex::<Tally>::default());
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| {
        for _ in 0..options.jobs.unwrap_or(cores).max(1) {
            scope.spawn(|| while run_batch(&options, next.fetch_add(1, Relaxed), &tally) {});
        }
    });
    let Tally { passed, failed } = tally.into_inner().expect("no thread panicked");
    println!(
        "{} passed {passed:?}, {} failed {failed:?}",
        passed.values().sum::<u64>(),
        failed.len()
    );
    ExitCode::from(u8::from(!failed.is_empty()))
}

/// Runs the seeds that lie in one batch. Returns whether to go on.
fn run_batch(options: &Options, batch: u64, tally: &Mutex<Tally>) -> bool {
    let lock = || tally.lock().expect("no thread panicked");
    let first = batch.saturating_mul(BATCH);
    let seeds = first.max(options.first)..first.saturating_add(BATCH).min(options.seeds().end);
    if seeds.is_empty() || lock().failed.len() >= options.failures.max(1) {
        return false;
    }
    for (seed, verdict) in seeds.clone().zip(supervise::run(options, seeds)) {
        match verdict {
            Ok(producer) => *lock().passed.entry(producer).or_default() += 1,
            Err(failure) => {
                lock().failed.push(seed);
                report(options.clone(), seed, failure);
            }
        }
    }
    if batch % 50 == 49 {
        eprintln!("at seed {}", first + BATCH);
    }
    true
}

fn report(mut options: Options, seed: u64, mut failure: String) {
    if options.shrink {
        failure = supervise::shrink(&mut options, seed, failure);
    }
    let mut text = format!("seed {seed} failed: {failure}\n");
    if !options.brief {
        let again = supervise::arguments(&options, seed..seed + 1).join(" ");
        text += &format!("{}// again: cargo run -p raddle-random -- {again}\n", options.case(seed));
    }
    print!("{text}");
}
