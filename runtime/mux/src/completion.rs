//! How a target says that a dispatch is over.

use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::{Error, ErrorKind, List, Result};

/// A callback that is called exactly once, on any thread.
///
/// Dropping it reports a lost device, so a target that unwinds leaves nobody waiting.
#[derive(Debug)]
#[repr(C)]
pub struct Completion {
    context: *mut c_void,
    call: unsafe extern "C" fn(context: *mut c_void, status: u32, message: List<'_, u8>),
}

// SAFETY: the context is a closure that is `Send`.
unsafe impl Send for Completion {}

impl Completion {
    /// Wraps `callback`.
    pub fn new<F: FnOnce(Result<()>) + Send + 'static>(callback: F) -> Self {
        unsafe extern "C" fn call<F: FnOnce(Result<()>)>(
            context: *mut c_void,
            status: u32,
            message: List<'_, u8>,
        ) {
            // SAFETY: `new` boxed an `F`, and a completion is called once.
            let callback = unsafe { Box::from_raw(context.cast::<F>()) };
            let result = match status {
                0 => Ok(()),
                _ => Err(Error::from_status(status, message.text().into_owned())),
            };
            // The panic hook has reported it, and the target cannot act on it.
            let _ = catch_unwind(AssertUnwindSafe(|| callback(result)));
        }
        Self { context: Box::into_raw(Box::new(callback)).cast(), call: call::<F> }
    }

    /// Reports the outcome. Hold no lock: the callback may call the target again.
    pub fn finish(self, result: &Result<()>) {
        // SAFETY: `self` is consumed and never dropped.
        unsafe { ManuallyDrop::new(self).report(result) }
    }

    /// # Safety
    /// Call it once.
    unsafe fn report(&self, result: &Result<()>) {
        let (status, message) = match result {
            Ok(()) => (0, ""),
            Err(error) => (error.kind as u32, error.message.as_str()),
        };
        // SAFETY: the context belongs to this function, and has not been used.
        unsafe { (self.call)(self.context, status, List::new(message.as_bytes())) }
    }
}

impl Drop for Completion {
    fn drop(&mut self) {
        let error = Error::new(ErrorKind::DeviceLost, "the target dropped work that it was given");
        // SAFETY: `finish` does not drop, so this is the only call.
        unsafe { self.report(&Err(error)) }
    }
}
