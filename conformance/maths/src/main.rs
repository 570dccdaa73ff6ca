//! Measures every maths function of OpenCL C against MPFR, and fits the maths library's polynomials.
//!
//! `functions` defines each function and its bound, `inputs` chooses the arguments, `runner` runs
//! them on the devices, and `accuracy` compares. The tests are a short run of the same.

mod accuracy;
mod fit;
mod format;
mod functions;
mod inputs;
mod mpfr;
#[cfg(test)]
mod promises;
mod runner;

use std::process::ExitCode;

use format::{DOUBLE, FLOAT, HALF};

const COEFFICIENTS: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../../runtime/kernel/maths/coefficients.h");

const USAGE: &str = "\
usage: raddle-maths measure SAMPLES [FUNCTION...]   the worst errors on SAMPLES random inputs
       raddle-maths fit                             rewrites the maths library's coefficients.h";

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().map(|a| a.to_string_lossy().into_owned()).collect();
    let arguments: Vec<&str> = arguments.iter().skip(1).map(String::as_str).collect();
    let outcome = match arguments[..] {
        ["fit"] => std::fs::write(COEFFICIENTS, fit::header())
            .map_err(|error| format!("cannot write {COEFFICIENTS}: {error}")),
        ["measure", samples, ref names @ ..] if let Ok(samples) = samples.parse() => {
            let known = functions::functions(FLOAT);
            if let Some(name) = names.iter().find(|&&name| !known.iter().any(|f| f.name() == name))
            {
                eprintln!("there is no maths function {name:?}");
                return ExitCode::from(2);
            }
            measure(samples, names)
        }
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    outcome
        .inspect_err(|error| eprintln!("{error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// Prints the worst errors of the functions with these names, or of all.
fn measure(samples: usize, names: &[&str]) -> Result<(), String> {
    let mut failures = Vec::new();
    let [first, second] = runner::DEVICES;
    println!("{:6} {:38} {:>6} {first:>9} {second:>9}", "type", "expression", "bound");
    for format in [HALF, FLOAT, DOUBLE] {
        let is_wanted = |f: &functions::Function| names.is_empty() || names.contains(&f.name());
        for measurement in accuracy::measure(format, samples, is_wanted) {
            let functions::Function { expression, bound, .. } = &measurement.function;
            let [first, second] = measurement.worst.each_ref().map(|worst| worst.error);
            println!("{:6} {expression:38} {bound:6} {first:9.2} {second:9.2}", format.name);
            if !measurement.is_within_bound() {
                failures.push(measurement.to_string());
            }
        }
    }
    if failures.is_empty() { Ok(()) } else { Err(failures.join("\n")) }
}
