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
pub use target::CpuTarget;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// No lock here is held across code that can panic, so poison means nothing.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A handle is the address of a counted object.
fn into_handle<T>(object: T) -> u64 {
    Arc::into_raw(Arc::new(object)).expose_provenance() as u64
}

/// A new reference to the object of a handle.
///
/// # Safety
/// `handle` came from `into_handle::<T>`, and has not been released.
unsafe fn object<T>(handle: u64) -> Arc<T> {
    let pointer = std::ptr::with_exposed_provenance::<T>(handle as usize);
    // SAFETY: the handle holds one count, and we add another for the result.
    unsafe {
        Arc::increment_strong_count(pointer);
        Arc::from_raw(pointer)
    }
}

/// Gives up the reference that a handle holds.
///
/// # Safety
/// As for [`object`].
unsafe fn release<T>(handle: u64) -> crate::Result<()> {
    // SAFETY: the handle holds one count.
    drop(unsafe { Arc::from_raw(std::ptr::with_exposed_provenance::<T>(handle as usize)) });
    Ok(())
}
