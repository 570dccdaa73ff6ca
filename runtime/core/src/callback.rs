//! The program's own code as a command.

use std::cell::Cell;
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use crate::{Error, Result, lock};

/// What a callback returns.
pub(crate) type Outcome = Result<(), Box<dyn std::error::Error>>;

/// Names a recording, and all that are edited from it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct RecordingId(pub u64);

thread_local! {
    /// The recording whose callback this thread is in.
    static CURRENT: Cell<Option<RecordingId>> = const { Cell::new(None) };
}

pub(crate) fn current() -> Option<RecordingId> {
    CURRENT.get()
}

/// Fails in a callback. Its device may be waiting for it, so a wait there might never end.
pub(crate) fn check_may_block() -> Result<()> {
    if current().is_some() { Err(Error::InCallback) } else { Ok(()) }
}

pub(crate) struct Callback {
    pub function: Box<dyn Fn() -> Outcome + Send + Sync>,
    pub recording: RecordingId,
    /// Why a callback of the recording last failed. Only a flag crosses the trait.
    pub failure: Arc<Mutex<String>>,
}

impl Callback {
    /// The command, which is valid as long as `self` stays where it is.
    pub fn raw(&self) -> raddle_mux::Callback {
        unsafe extern "C" fn call(context: *const c_void) -> bool {
            // SAFETY: the command buffer keeps the callback alive.
            unsafe { &*context.cast::<Callback>() }.run()
        }
        raddle_mux::Callback { context: std::ptr::from_ref(self).cast(), call }
    }

    fn run(&self) -> bool {
        let outer = CURRENT.replace(Some(self.recording));
        let call = || (self.function)().map_err(|error| error.to_string());
        let outcome = catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|panic| {
            Err(format!("it panicked: {}", raddle_mux::panic_message(&*panic)))
        });
        CURRENT.set(outer);
        outcome.map_err(|reason| *lock(&self.failure) = reason).is_ok()
    }
}
