//! What programs hold, and all validation. Programs import it through the `raddle` crate.
//!
//! A [`Registry`] finds each [`Device`]. A [`Module`] gives a [`Kernel`], which with a grid and
//! some [`Argument`]s is a [`Launch`]. A [`Recorder`] checks commands and freezes them into a
//! [`CommandBuffer`]; a [`Queue`] runs that in the order that [`Semaphore`]s give.
//!
//! Beneath those, a `step` is a recorded command, `timeline` is a semaphore's state, `submission`
//! decides when work goes down to its target, and `usage` keeps the host and the device out of a
//! buffer at the same time.

mod argument;
mod assignment;
mod block;
mod buffer;
mod builtin;
mod callback;
mod commands;
mod device;
mod elf;
mod error;
mod fork;
mod grid;
mod grouping;
mod host_access;
mod image;
mod launch;
mod layout;
#[cfg(test)]
mod model;
mod module;
mod number;
mod pending;
mod queue;
mod readback;
mod recorder;
mod region;
mod registry;
mod rerun;
mod saved;
mod semaphore;
mod size;
mod step;
mod submission;
mod timeline;
mod tracking;
mod usage;
mod valid_launch;

pub use argument::Argument;
pub use block::Block;
pub use buffer::Buffer;
pub use commands::CommandBuffer;
pub use device::{Counter, Device};
pub use error::{Error, Result};
#[doc(hidden)]
pub use fork::check as check_fork;
pub use grouping::Grouping;
pub use image::Image;
pub use launch::Launch;
pub use module::{Kernel, Mode, Module};
pub use number::{Constant, Number};
pub use pending::Pending;
pub use queue::Queue;
pub use raddle_mux::{
    Capabilities, DeviceInfo, DeviceKind, ErrorKind as TargetErrorKind, Flush, ImageAccess,
    Listing, MemoryKind,
};
pub use readback::{Query, Readback};
pub use recorder::Recorder;
pub use region::Region;
pub use registry::Registry;
pub use semaphore::{Point, Semaphore, wait_all, wait_any};
pub use size::Size;

use sync::lock;

/// The model has its own in place of this.
mod sync {
    pub use std::sync::Mutex;
    use std::sync::{MutexGuard, PoisonError};
    pub use std::thread;

    /// No lock here is held across a program's code, so poison means nothing.
    pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
        mutex.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
