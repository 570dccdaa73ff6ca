//! Handles that are the addresses of counted objects, for targets that want no table.

use std::sync::Arc;

/// A new handle, which holds one reference to `object`.
pub fn into_handle<T>(object: T) -> u64 {
    Arc::into_raw(Arc::new(object)).expose_provenance() as u64
}

/// A new reference to the object of a handle.
///
/// # Safety
/// `handle` came from `into_handle::<T>`, and has not been released.
pub unsafe fn object<T>(handle: u64) -> Arc<T> {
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
pub unsafe fn release<T>(handle: u64) -> crate::Result<()> {
    // SAFETY: the handle holds one count.
    drop(unsafe { Arc::from_raw(std::ptr::with_exposed_provenance::<T>(handle as usize)) });
    Ok(())
}
