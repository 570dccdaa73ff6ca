//! Runs a case on two devices, and finds the first difference.

use std::fmt;

use raddle::{Buffer, Module};

use crate::case::{Argument, Case};

/// Why a case did not pass.
#[derive(Clone, Debug)]
pub enum Failure {
    /// The reference did not run it, so there is nothing to compare with.
    Reference(String),
    /// The device did otherwise than the reference.
    Device(String),
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reference(reason) => write!(f, "the reference failed: {reason}"),
            Self::Device(reason) => f.write_str(reason),
        }
    }
}

/// What a checked launch came to: each buffer's bytes, or an access out of bounds.
#[derive(Debug)]
pub struct Outcome(Result<Vec<Vec<u8>>, String>);

impl Outcome {
    /// Launches `case`, checked. `module` holds its kernel.
    pub fn of(case: &Case, module: &Module) -> Result<Self, String> {
        Self::launch(case, module, true)
    }

    fn launch(case: &Case, module: &Module, checked: bool) -> Result<Self, String> {
        match run(case, module, checked).map_err(|error| error.to_string()) {
            Err(error) if !(case.may_fault && error.contains("out of bounds")) => Err(error),
            result => Ok(Self(result)),
        }
    }

    /// Words the first way in which this differs from `expected`.
    pub fn difference(&self, expected: &Self, case: &Case) -> Option<String> {
        let (actual, expected) = match (&self.0, &expected.0) {
            (Ok(actual), Ok(expected)) => (actual, expected),
            (Err(_), Err(_)) => return None,
            (Err(fault), Ok(_)) => return Some(format!("a false fault: {fault}")),
            (Ok(_), Err(fault)) => return Some(format!("a missed fault: {fault}")),
        };
        let buffers = case.arguments.iter().filter_map(|(name, argument)| match argument {
            Argument::Buffer(element, _) => Some((name, element.size())),
            _ => None,
        });
        buffers.zip(actual.iter().zip(expected)).find_map(|((name, size), (actual, expected))| {
            let pairs = actual.chunks(size).zip(expected.chunks(size));
            let mut wrong = pairs.enumerate().filter(|(_, (actual, expected))| actual != expected);
            let (at, (actual, expected)) = wrong.next()?;
            let hex =
                |bytes: &[u8]| bytes.iter().rev().map(|b| format!("{b:02x}")).collect::<String>();
            let others: Vec<_> = wrong.map(|(at, _)| at).collect();
            Some(format!(
                "a wrong result: {name}[{at}] is 0x{}, not 0x{}; {} more differ, first {:?}",
                hex(actual),
                hex(expected),
                others.len(),
                &others[..others.len().min(12)],
            ))
        })
    }
}

/// Runs `case` from the same SPIR-V on the reference and on another device, there both checked and
/// unchecked. Gives what they agree on.
///
/// # Safety
/// The modules must be compiled from [`Case::source`]. A device that miscompiles an unchecked
/// launch can corrupt this process.
pub unsafe fn compare(
    case: &Case,
    reference: &Module,
    device: &Module,
) -> Result<Outcome, Failure> {
    let expected = Outcome::of(case, reference).map_err(Failure::Reference)?;
    for (checked, mode) in [(true, "checked"), (false, "unchecked")] {
        if checked || expected.0.is_ok() {
            let problem = match Outcome::launch(case, device, checked) {
                Ok(actual) => actual.difference(&expected, case),
                Err(error) => Some(format!("an error: {error}")),
            };
            if let Some(problem) = problem {
                return Err(Failure::Device(format!("{mode}, {problem}")));
            }
        }
    }
    Ok(expected)
}

fn run(case: &Case, module: &Module, checked: bool) -> Result<Vec<Vec<u8>>, raddle::Error> {
    let (shape, n) = (case.shape, case.shape.dimensions);
    let offset = shape.offset.map(|offset| offset as usize);
    let kernel = module.kernel(&case.name())?;
    let mut launch =
        kernel.launch(&shape.global[..n]).local(&shape.local[..n]).offset(&offset[..n]);
    let mut buffers = Vec::new();
    for (_, argument) in &case.arguments {
        launch = match argument {
            Argument::Value(bytes) => launch.arg(raddle::Argument::bytes(bytes)),
            Argument::Local(bytes) => launch.arg(raddle::Argument::local::<u8>(*bytes)),
            Argument::Buffer(element, bytes) => {
                let buffer = Buffer::from_slice(module.device(), bytes)?;
                let region = buffer.region().with_element(None);
                buffers.push((element, buffer));
                launch.arg(region)
            }
        };
    }
    // SAFETY: `compare` launches unchecked only what the reference has run within bounds.
    if checked { launch.run() } else { unsafe { launch.run_unchecked() } }?.wait()?;
    let read = buffers.iter().map(|(element, buffer)| {
        let mut bytes = buffer.to_vec()?;
        element.level_nans(&mut bytes);
        Ok(bytes)
    });
    read.collect()
}
