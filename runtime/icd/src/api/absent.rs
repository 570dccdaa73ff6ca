//! The calls of features that no device has. A loader passes them on all the same.

use std::ffi::c_void;

use opencl_sys::*;

use super::call::{create, status};
use super::pointer::Out;
use crate::error::{Result, refuse};
use crate::handle::{Handle, Kind};
use crate::objects::context::Context;
use crate::objects::device::Device;
use crate::objects::memory::Memory;
use crate::objects::queue::Queue;

const GRAPHICS: &str = "sharing with graphics";

fn lacks<T>(object: Handle<impl Kind>, code: cl_int, feature: &str) -> Result<T> {
    object.get()?;
    refuse!(code, "Raddle has no {feature}")
}

/// Declares calls that take a handle, then these types, then the place for their code.
macro_rules! creations {
    ($($call:ident($($ty:ty),*): $code:ident, $feature:expr;)*) => {$(
        pub extern "C" fn $call(context: Handle<Context>, $(_: $ty,)* code: Out<cl_int>) -> usize {
            create(code, || lacks(context, $code, $feature))
        }
    )*};
}

/// Declares calls that take a handle of this kind first. C lets a function ignore the rest.
macro_rules! refusals {
    ($($call:ident($kind:ty): $code:ident, $feature:expr;)*) => {$(
        pub extern "C" fn $call(object: Handle<$kind>) -> cl_int {
            status(|| lacks(object, $code, $feature))
        }
    )*};
}

creations! {
    clCreatePipe(u64, u32, u32, *const c_void): CL_INVALID_OPERATION, "pipes";
    clCreateFromGLBuffer(u64, u32): CL_INVALID_CONTEXT, GRAPHICS;
    clCreateFromGLRenderbuffer(u64, u32): CL_INVALID_CONTEXT, GRAPHICS;
    clCreateFromGLTexture(u64, u32, i32, u32): CL_INVALID_CONTEXT, GRAPHICS;
    clCreateFromGLTexture2D(u64, u32, i32, u32): CL_INVALID_CONTEXT, GRAPHICS;
    clCreateFromGLTexture3D(u64, u32, i32, u32): CL_INVALID_CONTEXT, GRAPHICS;
    clCreateEventFromGLsyncKHR(*const c_void): CL_INVALID_CONTEXT, GRAPHICS;
    clCreateFromEGLImageKHR(usize, usize, u64, usize): CL_INVALID_OPERATION, GRAPHICS;
    clCreateEventFromEGLSyncKHR(usize, usize): CL_INVALID_OPERATION, GRAPHICS;
}

refusals! {
    clGetPipeInfo(Memory): CL_INVALID_MEM_OBJECT, "pipes";
    clSetDefaultDeviceCommandQueue(Context): CL_INVALID_OPERATION, "queues on a device";
    clGetGLObjectInfo(Memory): CL_INVALID_GL_OBJECT, GRAPHICS;
    clGetGLTextureInfo(Memory): CL_INVALID_GL_OBJECT, GRAPHICS;
    clEnqueueAcquireGLObjects(Queue): CL_INVALID_CONTEXT, GRAPHICS;
    clEnqueueReleaseGLObjects(Queue): CL_INVALID_CONTEXT, GRAPHICS;
    clEnqueueAcquireEGLObjectsKHR(Queue): CL_INVALID_OPERATION, GRAPHICS;
    clEnqueueReleaseEGLObjectsKHR(Queue): CL_INVALID_OPERATION, GRAPHICS;
    clCreateSubDevicesEXT(Device): CL_INVALID_OPERATION, "cl_ext_device_fission";
    clRetainDeviceEXT(Device): CL_INVALID_OPERATION, "cl_ext_device_fission";
    clReleaseDeviceEXT(Device): CL_INVALID_OPERATION, "cl_ext_device_fission";
}

pub extern "C" fn clGetGLContextInfoKHR() -> cl_int {
    CL_INVALID_OPERATION
}
