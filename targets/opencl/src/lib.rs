//! The `opencl` target: every device of every OpenCL driver.
//!
//! `drivers` finds the platforms, whose functions are an `api`, and `describe` asks what each device
//! can do. `target` is the trait, on a `context` for each device. A `program` is the driver's build
//! of OpenCL C that we write or, by `handover`, of the module itself. `commands` turns a list into
//! the driver's calls, with `transfer`, `staging`, `launch` and `builtins`, and `lanes` runs them.

mod api;
mod builtins;
mod commands;
mod context;
mod describe;
mod drivers;
mod handover;
mod lanes;
mod launch;
mod memory;
mod objects;
mod program;
mod semaphore;
mod staging;
mod target;
#[cfg(test)]
mod tests;
mod transfer;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use drivers::bypass_loader;
pub use target::OpenCl;

raddle_mux::export_target!(OpenCl);

/// A panic loses the device, so nothing relies on what a poisoned lock guards.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
