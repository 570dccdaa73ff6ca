//! All of a target but its kernels, for devices that run on the host's cores and in its memory.
//!
//! Implement [`Engine`], and [`CpuTarget`] is the target: it supplies buffers ([`Memory`]),
//! images, transfers, callbacks, queries, semaphores, sub-devices, and a queue on a [`Pool`] of
//! threads.

mod builtin;
mod commands;
mod device;
mod engine;
mod memory;
mod objects;
mod pool;
mod semaphore;
mod target;
mod transfer;

pub use builtin::{Builtin, Call};
pub use engine::{Argument, Engine, Launch, Progress, device_info};
pub use memory::Memory;
pub use pool::Pool;
pub use semaphore::Semaphore;
pub use target::CpuTarget;

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::counted::{into_handle, object, release};

/// No lock here is held across code that can panic, so poison means nothing.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
