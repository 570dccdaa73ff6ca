//! How a test compares, and how it fails.

use std::cell::RefCell;
use std::fmt::{Debug, Display};
use std::panic::Location;

pub type Outcome<T = ()> = Result<T, Failure>;

/// A difference between the specification and a target.
#[derive(Debug)]
pub struct Failure {
    /// What was looked at.
    pub what: String,
    pub expected: String,
    pub actual: String,
}

impl Failure {
    pub fn new(what: impl Display, expected: impl Display, actual: impl Display) -> Self {
        Self { what: what.to_string(), expected: expected.to_string(), actual: actual.to_string() }
    }

    #[track_caller]
    fn of_call(call: impl Display, actual: impl Display) -> Self {
        let place = Location::caller();
        let file = place.file().rsplit_once("src/").map_or(place.file(), |(_, file)| file);
        Self::new(format!("{call} ({file}:{} of the suite)", place.line()), "success", actual)
    }
}

thread_local! {
    /// What gave this thread its latest error of a target. The error itself must stay as it came,
    /// since tests compare causes.
    static ORIGIN: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Notes what gave `result`, for the failure that it may become.
pub fn blame<T>(origin: impl Display, result: raddle_mux::Result<T>) -> raddle_mux::Result<T> {
    result.inspect_err(|_| ORIGIN.set(Some(origin.to_string())))
}

impl From<raddle_core::Error> for Failure {
    #[track_caller]
    fn from(error: raddle_core::Error) -> Self {
        Self::of_call("a call of the Rust API", error)
    }
}

impl From<raddle_mux::Error> for Failure {
    #[track_caller]
    fn from(error: raddle_mux::Error) -> Self {
        let origin = ORIGIN.take().unwrap_or_else(|| "a call on the target".into());
        Self::of_call(origin, format_args!("{:?}: {error}", error.kind))
    }
}

impl From<std::io::Error> for Failure {
    #[track_caller]
    fn from(error: std::io::Error) -> Self {
        Self::of_call("a call of the system", error)
    }
}

pub fn equal<T: PartialEq + Debug>(what: impl Display, expected: T, actual: T) -> Outcome {
    if expected == actual {
        return Ok(());
    }
    Err(Failure::new(what, format!("{expected:?}"), format!("{actual:?}")))
}

/// Fails at the first element that differs.
pub fn same<T: PartialEq + Debug>(what: impl Display, expected: &[T], actual: &[T]) -> Outcome {
    if expected == actual {
        return Ok(());
    }
    equal(format_args!("{what}: the length"), expected.len(), actual.len())?;
    let mut wrong = (0..expected.len()).filter(|&index| expected[index] != actual[index]);
    let (first, others) = (wrong.next().unwrap_or(0), wrong.count());
    let what = format!("{what}: element {first} of {}, and {others} more", expected.len());
    equal(what, &expected[first], &actual[first])
}

/// Fails unless `actual` passes `test`, which `expected` puts in words.
pub fn holds<T: Debug>(
    what: impl Display,
    actual: T,
    expected: impl Display,
    test: impl FnOnce(&T) -> bool,
) -> Outcome {
    if test(&actual) { Ok(()) } else { Err(Failure::new(what, expected, format!("{actual:?}"))) }
}

/// Fails unless `result` is an error that passes `test`, which `expected` puts in words.
pub fn fails<T, E: Debug>(
    what: impl Display,
    result: Result<T, E>,
    expected: impl Display,
    test: impl FnOnce(&E) -> bool,
) -> Outcome {
    match result {
        Ok(_) => Err(Failure::new(what, expected, "success")),
        Err(error) => holds(what, error, expected, test),
    }
}
