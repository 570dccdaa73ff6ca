//! What programs hold, and all validation. Programs import it through the `raddle` crate.
//!
//! A [`Registry`] finds each [`Device`]. A [`Module`] gives a [`Kernel`], which with a grid and
//! some [`Argument`]s is a [`Launch`]. A [`Recorder`] checks commands and freezes them into a
//! [`CommandBuffer`]; a [`Queue`] runs that in the order that [`Semaphore`]s give.
//!
//! Beneath those, `timeline` is a semaphore's state, `submission` decides when work goes down to
//! its target, and `usage` keeps the host and the device out of a buffer at the same time.

mod argument;
mod buffer;
mod commands;
mod device;
mod error;
mod fork;
mod grid;
mod launch;
mod module;
mod number;
mod queue;
mod region;
mod registry;
mod semaphore;
mod submission;
mod timeline;
mod usage;

pub use argument::Argument;
pub use buffer::Buffer;
pub use commands::{CommandBuffer, Readback, Recorder};
pub use device::Device;
pub use error::{Error, Result};
pub use grid::Size;
pub use launch::Launch;
pub use module::{Kernel, Mode, Module};
pub use number::{Constant, Number};
pub use queue::{Pending, Queue};
pub use raddle_mux::{Capabilities, DeviceInfo, DeviceKind, ErrorKind as TargetErrorKind, Listing};
pub use region::Region;
pub use registry::Registry;
pub use semaphore::{Point, Semaphore};

use std::sync::{Mutex, MutexGuard, PoisonError};

/// No lock here is held across a program's code, so poison means nothing.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
