//! The contract between Raddle and a *target*: the code that drives one family of devices.
//!
//! Read [`Target`] first, then [`Command`]. [`abi`] carries the trait across a C boundary, and
//! [`cpu`] implements all of it but the running of kernels, for devices that share the host's
//! memory. [`lanes`] orders the dispatches of devices behind a driver.
//! [`env`](mod@env) lists the environment variables of the whole project.

pub mod abi;
mod command;
mod completion;
pub mod counted;
pub mod cpu;
mod device;
pub mod env;
mod error;
mod handle;
mod image;
#[cfg(feature = "kernel")]
mod kernel;
pub mod lanes;
mod list;
mod memory;
mod target;
mod timeline;
#[cfg(feature = "kernel")]
#[doc(hidden)]
pub mod written;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use command::{
    Argument, Callback, Command, Grid, Launch, Listing, Pitched, Place, Point, Region,
    Specialization,
};
pub use completion::Completion;
pub use device::{Capabilities, DeviceInfo, DeviceKind, KernelInfo, Name};
pub use error::{Error, ErrorKind, Result, panic_message};
pub use handle::{
    BufferHandle, CommandsHandle, ImageHandle, KernelHandle, ModuleHandle, SemaphoreHandle,
};
pub use image::{Format, ImageAccess, ImageInfo, ImageKind, Sampler};
pub use list::List;
pub use memory::{Flush, MemoryKind};
pub use target::{Open, Target};
pub use timeline::Timeline;

/// Locks `mutex`, poisoned or not. A panic loses the device, so nothing relies on what it guards.
#[doc(hidden)]
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
