//! Raddle's devices as an OpenCL 3.0 installable client driver.
//!
//! `api` has the entry points, which check and convert their arguments. `objects` has what handles
//! stand for, and does the work through the `raddle` crate. Read `handle`, `api::call` and
//! `objects::queue` first.

mod api;
mod error;
mod handle;
mod objects;
mod user_data;

#[doc(hidden)]
pub use objects::binary::Binary;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// No lock here is held across a program's code, so poison means nothing.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
