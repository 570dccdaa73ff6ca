//! What a command prints, and how it ends.

use std::fmt::{self, Display};
use std::io::{self, Write};
use std::process::ExitCode;

pub type Result<T> = std::result::Result<T, Failure>;

#[derive(Debug)]
pub enum Failure {
    /// The command line or an input is wrong.
    Input(String),
    /// The work failed.
    Work(String),
}

impl Failure {
    /// The same failure, said to have happened in `place`.
    pub fn within(self, place: impl Display) -> Self {
        match self {
            Self::Input(why) => Self::Input(format!("{place}: {why}")),
            Self::Work(why) => Self::Work(format!("{place}: {why}")),
        }
    }

    pub fn report(self) -> ExitCode {
        let (why, status) = match self {
            Self::Input(why) => (why, 2),
            Self::Work(why) => (why, 1),
        };
        remark(format_args!("error: {why}\n"));
        ExitCode::from(status)
    }
}

impl From<raddle::Error> for Failure {
    fn from(error: raddle::Error) -> Self {
        raddle::scheduler::Error::from(error).into()
    }
}

impl From<raddle::scheduler::Error> for Failure {
    fn from(error: raddle::scheduler::Error) -> Self {
        if error.is_invalid_input() {
            Self::Input(error.to_string())
        } else {
            Self::Work(error.to_string())
        }
    }
}

/// A `Failure::Input`, from the arguments of `format!`.
macro_rules! wrong {
    ($($text:tt)*) => { $crate::outcome::Failure::Input(format!($($text)*)) };
}
pub(crate) use wrong;

/// Writes to standard output. A reader that has seen enough is no failure.
pub fn print(text: &str) -> Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::Work(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn print_json(value: &serde_json::Value) -> Result<()> {
    print(&format!("{value:#}\n"))
}

/// Writes to standard error, if that can be done.
pub fn remark(text: fmt::Arguments) {
    let _ = io::stderr().write_all(text.to_string().as_bytes());
}

/// A size for people to read.
pub fn bytes(count: u64) -> String {
    let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
    match units.into_iter().find(|(shift, _)| count >> shift > 0) {
        Some((shift, unit)) if count.trailing_zeros() >= shift => {
            format!("{} {unit}", count >> shift)
        }
        Some((shift, unit)) => format!("{:.1} {unit}", count as f64 / f64::from(1 << shift)),
        None => format!("{count} bytes"),
    }
}

/// Sizes as in `1024x768`.
pub fn shape(sizes: &[impl ToString]) -> String {
    sizes.iter().map(ToString::to_string).collect::<Vec<_>>().join("x")
}
