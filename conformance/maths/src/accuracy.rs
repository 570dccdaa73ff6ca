//! Measures each function on each device, and holds it to its bound.

use std::fmt;

use crate::format::Format;
use crate::functions::{Function, functions};
use crate::inputs::{Input, inputs};
use crate::runner::Runner;

/// The largest error of a function on one device.
pub struct Worst {
    pub error: f64,
    input: Input,
    result: f64,
    nearest: f64,
}

pub struct Measurement {
    pub format: Format,
    pub function: Function,
    /// For each of [`DEVICES`](crate::runner::DEVICES).
    pub worst: [Worst; 2],
}

impl Measurement {
    pub fn is_within_bound(&self) -> bool {
        self.worst.iter().all(|worst| worst.error <= self.function.bound)
    }
}

impl fmt::Display for Measurement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Function { expression, bound, .. } = &self.function;
        write!(f, "{expression} of {} has the bound {bound}", self.format.name)?;
        for (device, worst) in crate::runner::DEVICES.iter().zip(&self.worst) {
            let Worst { error, input, result, nearest } = worst;
            write!(f, "\n  {device} gives {result:?} for {nearest:?} ({error:.2}) at {input:?}")?;
        }
        Ok(())
    }
}

/// Tries each function that `is_wanted` on the special inputs and on `samples` random ones.
pub fn measure(
    format: Format,
    samples: usize,
    is_wanted: impl FnMut(&Function) -> bool,
) -> impl Iterator<Item = Measurement> {
    let (mut functions, inputs) = (functions(format), inputs(format, samples));
    functions.retain(is_wanted);
    let expressions: Vec<&str> = functions.iter().map(|f| f.expression.as_str()).collect();
    let runners = Runner::on_each_device(format, &expressions, &inputs);
    functions.into_iter().enumerate().map(move |(index, function)| {
        let truth = |&input| function.definition.truth(input, format);
        let truths: Vec<_> = inputs.iter().map(truth).collect();
        let worst = runners.each_ref().map(|runner| {
            let cases = inputs.iter().zip(&truths).zip(runner.run(index));
            let errors = cases.filter_map(|((&input, truth), result)| {
                let truth = truth.as_ref()?;
                let error = function.error(input, truth, result);
                Some(Worst { error, input, result, nearest: truth.nearest })
            });
            errors.max_by(|a, b| a.error.total_cmp(&b.error)).expect("some input is in the domain")
        });
        Measurement { format, function, worst }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::{DOUBLE, FLOAT, HALF};

    fn assert_within_bounds(format: Format) {
        let failures = measure(format, 3000, |_| true).filter(|m| !m.is_within_bound());
        let failures: Vec<String> = failures.map(|failure| failure.to_string()).collect();
        assert!(failures.is_empty(), "{}", failures.join("\n"));
    }

    #[test]
    fn functions_of_halves_are_within_their_bounds() {
        assert_within_bounds(HALF);
    }

    #[test]
    fn functions_of_floats_are_within_their_bounds() {
        assert_within_bounds(FLOAT);
    }

    #[test]
    fn functions_of_doubles_are_within_their_bounds() {
        assert_within_bounds(DOUBLE);
    }
}
