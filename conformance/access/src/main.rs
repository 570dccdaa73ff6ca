//! Holds the access-range analysis against what the interpreter sees.
//!
//! `raddle-access FIRST COUNT` does so for that many seeds, of `raddle-random`'s kernels and of those
//! of [`indices`]. The tests do so for a few, and pin how much the analysis can prove.

mod check;
mod indices;
#[cfg(test)]
mod tightness;
#[cfg(test)]
mod workloads;

use std::ops::Range;
use std::process::ExitCode;

use check::{Launch, Tally};
use raddle_producers::Producer;
use raddle_random::Case;

/// How many kernels are compiled at once.
const BATCH: usize = 20;

/// Checks each batch of `seeds`, from each producer in turn. `make` gives a batch's source, and the
/// launch of each seed's kernel.
fn check_seeds(
    seeds: Range<u64>,
    make: fn(&[u64]) -> (String, Vec<Launch>),
) -> Result<Tally, String> {
    let mut tally = Tally::default();
    for batch in seeds.collect::<Vec<_>>().chunks(BATCH) {
        let (source, launches) = make(batch);
        let turn = batch[0] as usize / BATCH;
        let producer = Producer::ALL[turn % Producer::ALL.len()];
        // The other producers fail on some valid kernels.
        let read = |producer: Producer| {
            raddle_kernel::read(&producer.compile(&source)?, &[]).map_err(|error| error.to_string())
        };
        let module = read(producer).or_else(|_| read(Producer::Source))?;
        for (seed, launch) in batch.iter().zip(launches) {
            check::check(&module, &launch, &mut tally).map_err(|problem| {
                let (source, _) = make(&[*seed]);
                format!("seed {seed} from {producer}: {problem}\n{:?}\n{source}", launch.grid)
            })?;
        }
    }
    Ok(tally)
}

fn random_kernels(seeds: &[u64]) -> (String, Vec<Launch>) {
    let cases: Vec<Case> = seeds.iter().map(|&seed| Case::new(seed)).collect();
    let launch = |case: &Case| {
        let shape = case.shape();
        let sizes = [shape.global, shape.local].map(|size| size[..shape.dimensions].to_vec());
        let mut launch = Launch::new(&case.name(), &sizes[0], &sizes[1], case.inputs());
        launch.grid.offset = shape.offset;
        launch
    };
    (Case::source(&cases), cases.iter().map(launch).collect())
}

fn main() -> ExitCode {
    let numbers: Option<Vec<u32>> =
        std::env::args().skip(1).map(|text| text.parse().ok()).collect();
    let Some(&[first, count]) = numbers.as_deref() else {
        eprintln!("usage: raddle-access FIRST COUNT");
        return ExitCode::from(2);
    };
    let seeds = u64::from(first)..u64::from(first) + u64::from(count);
    for (name, make) in [("indices", indices::kernels as fn(&_) -> _), ("random", random_kernels)] {
        match check_seeds(seeds.clone(), make) {
            Ok(tally) => println!("{name}: {tally:?}"),
            Err(problem) => {
                println!("{name}: {problem}");
                return ExitCode::FAILURE;
            }
        }
    }
    ExitCode::SUCCESS
}

#[test]
fn the_ranges_of_random_kernels_hold() {
    let tally = check_seeds(0..100, random_kernels).unwrap_or_else(|problem| panic!("{problem}"));
    assert!(tally.proofs > 20 && tally.overwrites > 20, "{tally:?}");
}

#[test]
fn the_ranges_of_random_indices_hold() {
    let tally = check_seeds(0..600, indices::kernels).unwrap_or_else(|problem| panic!("{problem}"));
    assert!(tally.proofs > 100 && tally.overwrites > 200 && tally.faults < 150, "{tally:?}");
}
