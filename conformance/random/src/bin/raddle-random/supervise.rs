//! Starts workers, and makes sense of how they end.

use std::ops::Range;
use std::process::Command;

use crate::Options;
use crate::worker::{FAILED, PASSED};

/// The producer whose module passed, or what went wrong.
pub type Verdict = Result<String, String>;

/// The command line that runs `seeds` as `options` say.
pub fn arguments(options: &Options, seeds: Range<u64>) -> Vec<String> {
    let mut arguments = vec![seeds.start.to_string(), (seeds.end - seeds.start).to_string()];
    arguments.push(format!("--device={}", options.device));
    arguments.push(format!("--producer={}", options.producer_of(seeds.start)));
    arguments.extend(options.against.map(|producer| format!("--against={producer}")));
    arguments.extend(options.no_sub_groups.then(|| "--no-sub-groups".into()));
    let without: Vec<_> = options.without.iter().map(usize::to_string).collect();
    arguments.extend((!without.is_empty()).then(|| format!("--without={}", without.join(","))));
    arguments
}

/// One verdict for each of `seeds`, which share a producer.
pub fn run(options: &Options, seeds: Range<u64>) -> Vec<Verdict> {
    let mut verdicts = Vec::new();
    loop {
        let rest = seeds.start + verdicts.len() as u64..seeds.end;
        if rest.is_empty() {
            return verdicts;
        }
        // Thousands of kernels that never run again would crowd the user's own out of the cache.
        let cache = tempfile::tempdir().expect("a temporary folder");
        let output = Command::new(std::env::current_exe().expect("this program's path"))
            .args(arguments(options, rest))
            .args(["--worker", &format!("--timeout={}", options.timeout)])
            .env("RADDLE_CACHE_DIR", cache.path())
            .output()
            .expect("a worker process");
        for line in String::from_utf8_lossy(&output.stdout).lines() {
            verdicts.extend(line.strip_prefix(PASSED).map(|producer| Ok(producer.to_owned())));
            verdicts.extend(line.strip_prefix(FAILED).map(|why| Err(why.replace('\t', "\n"))));
        }
        if seeds.start + (verdicts.len() as u64) < seeds.end
            && output.status.code() != Some(crate::worker::RESTART)
        {
            let said = String::from_utf8_lossy(&output.stderr);
            verdicts.push(Err(format!("a crash: {}\n{}", output.status, said.trim())));
        }
    }
}

/// Adds to `options.without` each statement that the failure does not need. Gives the last failure.
pub fn shrink(options: &mut Options, seed: u64, mut failure: String) -> String {
    let kind = |failure: &str| failure.split(':').next().unwrap_or_default().to_owned();
    let mut chunk = options.case(seed).optional_statements().len().div_ceil(8).max(1);
    loop {
        let mut shrank = false;
        // From the end, so that a declaration is tried after its uses are gone.
        for statements in options.case(seed).optional_statements().rchunks(chunk) {
            let mut trial = options.clone();
            trial.without.extend(statements);
            if let Some(Err(still)) = run(&trial, seed..seed + 1).pop()
                && kind(&still) == kind(&failure)
            {
                (*options, failure, shrank) = (trial, still, true);
            }
        }
        if chunk == 1 && !shrank {
            return failure;
        }
        chunk = chunk.div_ceil(3);
    }
}
