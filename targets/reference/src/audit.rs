//! Hands what the interpreter finds wrong with a launch to whoever has asked.

use std::fmt;
use std::sync::OnceLock;

use raddle_kernel::launch::{Cause, Fault};

type Listener = Box<dyn Fn(Finding) + Send + Sync>;

static LISTENER: OnceLock<Listener> = OnceLock::new();

/// A mistake of a kernel, where it was first made in a launch.
#[derive(Clone, Debug)]
pub struct Finding {
    fault: Fault,
    count: u64,
}

impl Finding {
    /// `race`, `barrier`, `uninitialized`, `misaligned`, `bounds` or `other`.
    pub fn kind(&self) -> &'static str {
        match self.fault.cause {
            Cause::Race { .. } => "race",
            Cause::DivergentBarrier | Cause::SkippedBarrier { .. } => "barrier",
            Cause::Uninitialized { .. } => "uninitialized",
            Cause::Misaligned { .. } => "misaligned",
            Cause::OutOfBounds { .. } | Cause::WildPointer | Cause::WriteToConstant(_) => "bounds",
            _ => "other",
        }
    }

    /// The global id of the work-item that made it.
    pub fn work_item(&self) -> [u64; 3] {
        self.fault.work_item
    }

    /// The source file and the line, if the module has them.
    pub fn line(&self) -> Option<(&str, u32)> {
        self.fault.line.as_ref().map(|line| (&*line.file, line.number))
    }

    /// How many of the launch's operations made it there.
    pub fn count(&self) -> u64 {
        self.count
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.fault)?;
        if self.count > 1 { write!(f, " ({} times)", self.count) } else { Ok(()) }
    }
}

/// From now on, has the `reference` device look for data races, barriers that only some work-items
/// reach, uses of uninitialized memory and misaligned accesses. They do not fail a launch.
///
/// Before a launch ends, `listener` is given each, and then its failure if it has one. It runs on
/// the device, so it must not wait for work. Gives false, and changes nothing, if there is a
/// listener already.
pub fn audit(listener: impl Fn(Finding) + Send + Sync + 'static) -> bool {
    LISTENER.set(Box::new(listener)).is_ok()
}

pub(crate) fn listener() -> Option<impl Fn(Fault, u64)> {
    LISTENER.get().map(|listener| |fault, count| listener(Finding { fault, count }))
}
