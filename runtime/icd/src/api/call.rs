//! What every entry point does round its body: it catches a panic, tells the context's callback of
//! a failure, and hands back the code.

use std::any::type_name;
use std::panic::{AssertUnwindSafe, catch_unwind};

use opencl_sys::*;

use super::pointer::Out;
use crate::error::{Error, LISTENER, Result};

/// The body of an entry point that returns a code.
pub fn status(body: impl FnOnce() -> Result<()>) -> cl_int {
    guard(body).err().unwrap_or(CL_SUCCESS)
}

/// The body of one that returns a handle or a pointer, which is null if it fails.
pub fn create<T: Default>(code: Out<cl_int>, body: impl FnOnce() -> Result<T>) -> T {
    let result = guard(body);
    code.set(*result.as_ref().err().unwrap_or(&CL_SUCCESS));
    result.unwrap_or_default()
}

fn guard<T, F: FnOnce() -> Result<T>>(body: F) -> Result<T, cl_int> {
    // A callback may call the API from inside another call.
    let outer = LISTENER.take();
    let result = catch_unwind(AssertUnwindSafe(body));
    let result =
        result.unwrap_or_else(|_| Err(panicked())).map_err(|e| report(type_name::<F>(), e));
    LISTENER.set(outer);
    result
}

#[cold]
fn panicked() -> Error {
    Error::new(CL_OUT_OF_RESOURCES, "the driver panicked, which is a fault in Raddle")
}

/// `body` is the path of a closure within the entry point.
#[cold]
fn report(body: &str, error: Error) -> cl_int {
    if let Some(listener) = LISTENER.get() {
        let call = body.split("::").find(|name| name.starts_with("cl")).unwrap_or("Raddle");
        listener.tell(&format!("{call}: {}", error.message));
    }
    error.code
}
