//! How results cross the ABI: into memory of the caller's, so that who allocates, frees.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::{
    BufferHandle, CommandsHandle, DeviceInfo, Error, ImageAccess, ImageHandle, KernelHandle,
    KernelInfo, List, ModuleHandle, Result, SemaphoreHandle,
};

/// Where a call puts its result.
#[derive(Debug)]
#[repr(C)]
pub struct Reply {
    /// Zeroed room for a result that is not text or bytes. The callee writes as much of it as both know.
    value: *mut c_void,
    /// The size of that room.
    capacity: usize,
    /// Passed to `append`.
    context: *mut c_void,
    /// Adds to the text or the bytes of the result, or to the text of the error.
    append: unsafe extern "C" fn(context: *mut c_void, text: List<'_, u8>),
}

impl Reply {
    fn append(&self, bytes: &[u8]) {
        // SAFETY: the function and its context were made together.
        unsafe { (self.append)(self.context, List::new(bytes)) }
    }
}

/// The result of a call.
///
/// # Safety
/// Every pattern of bits is a valid `Plain`.
pub(crate) unsafe trait Returned {
    type Plain;

    fn split(self) -> (Self::Plain, Vec<u8>);
    fn join(plain: Self::Plain, bytes: Vec<u8>) -> Self;
}

macro_rules! plain {
    ($($type:ty),*) => {$(
        // SAFETY: it is made of integers and raw pointers alone.
        unsafe impl Returned for $type {
            type Plain = Self;

            fn split(self) -> (Self, Vec<u8>) {
                (self, Vec::new())
            }

            fn join(plain: Self, _: Vec<u8>) -> Self {
                plain
            }
        }
    )*};
}

plain!((), u32, u64, *mut u8, *const c_void, DeviceInfo, ImageAccess, KernelInfo);
plain!(BufferHandle, CommandsHandle, ImageHandle, KernelHandle, ModuleHandle, SemaphoreHandle);

// SAFETY: `()` has no bits.
unsafe impl Returned for String {
    type Plain = ();

    fn split(self) -> ((), Vec<u8>) {
        ((), self.into_bytes())
    }

    fn join((): (), bytes: Vec<u8>) -> Self {
        Self::from_utf8_lossy(&bytes).into_owned()
    }
}

// SAFETY: `()` has no bits.
unsafe impl Returned for Vec<u8> {
    type Plain = ();

    fn split(self) -> ((), Self) {
        ((), self)
    }

    fn join((): (), bytes: Self) -> Self {
        bytes
    }
}

/// The callee's side: runs `call`, and returns the status. No panic gets out.
pub(crate) fn answer<R: Returned>(reply: &Reply, call: impl FnOnce() -> Result<R>) -> u32 {
    match catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|p| Err(Error::from_panic(p))) {
        Ok(result) => {
            let (plain, text) = result.split();
            let size = size_of_val(&plain).min(reply.capacity);
            // SAFETY: both sides hold `size` bytes.
            unsafe { (&raw const plain).cast::<u8>().copy_to(reply.value.cast(), size) };
            if !text.is_empty() {
                reply.append(&text);
            }
            0
        }
        Err(error) => {
            reply.append(error.message.as_bytes());
            error.kind as u32
        }
    }
}

/// The caller's side: lends `call` a reply, and reads it.
pub(crate) fn ask<R: Returned>(call: impl FnOnce(&Reply) -> u32) -> Result<R> {
    unsafe extern "C" fn append(context: *mut c_void, text: List<'_, u8>) {
        // SAFETY: the context is the vector below, which nothing else touches during the call.
        unsafe { &mut *context.cast::<Vec<u8>>() }.extend_from_slice(&text);
    }

    let mut plain = MaybeUninit::<R::Plain>::zeroed();
    let mut text = Vec::<u8>::new();
    let status = call(&Reply {
        value: plain.as_mut_ptr().cast(),
        capacity: size_of::<R::Plain>(),
        context: (&raw mut text).cast(),
        append,
    });
    match status {
        // SAFETY: it was zeroed, and any bits are valid.
        0 => Ok(R::join(unsafe { plain.assume_init() }, text)),
        _ => Err(Error::from_status(status, String::join((), text))),
    }
}
