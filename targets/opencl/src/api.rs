//! A platform's functions, and what their statuses mean.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, Once};

use bytemuck::Pod;
use libloading::Library;
use opencl_sys::cl_function_types::*;
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;
use raddle_mux::{Error, ErrorKind, Result};

macro_rules! functions {
    ($($name:ident: $type:ty,)* ; $newer:ident: $newer_type:ty) => {
        /// The functions of OpenCL 1.2 that we call, and a newer one that may be missing.
        #[derive(Clone, Copy)]
        #[allow(non_snake_case, reason = "these are OpenCL's names")]
        pub struct Functions {
            $(pub $name: $type,)*
            pub $newer: $newer_type,
        }

        impl Functions {
            /// # Safety
            /// The library is an OpenCL loader, and is never unloaded.
            pub unsafe fn of_loader(library: &Library) -> Self {
                // SAFETY: a function of each name has that type.
                unsafe {
                    Self {
                        $($name: library.get(stringify!($name)).ok().map(|found| *found),)*
                        $newer: library.get(stringify!($newer)).ok().map(|found| *found),
                    }
                }
            }

            /// # Safety
            /// The table is that of a driver of OpenCL 1.2 or, if `is_newer`, of 2.1.
            pub unsafe fn of_table(table: *const cl_icd_dispatch, is_newer: bool) -> Self {
                // SAFETY: an older table is shorter, so only these fields are read.
                unsafe {
                    Self {
                        $($name: (*table).$name,)*
                        $newer: if is_newer { (*table).$newer } else { None },
                    }
                }
            }
        }
    };
}

functions! {
    clGetPlatformInfo: clGetPlatformInfo_t,
    clGetDeviceIDs: clGetDeviceIDs_t,
    clGetDeviceInfo: clGetDeviceInfo_t,
    clCreateContext: clCreateContext_t,
    clReleaseContext: clReleaseContext_t,
    clCreateCommandQueue: clCreateCommandQueue_t,
    clReleaseCommandQueue: clReleaseCommandQueue_t,
    clFlush: clFlush_t,
    clCreateBuffer: clCreateBuffer_t,
    clSetMemObjectDestructorCallback: clSetMemObjectDestructorCallback_t,
    clReleaseMemObject: clReleaseMemObject_t,
    clCreateProgramWithSource: clCreateProgramWithSource_t,
    clCreateProgramWithBinary: clCreateProgramWithBinary_t,
    clCreateProgramWithBuiltInKernels: clCreateProgramWithBuiltInKernels_t,
    clBuildProgram: clBuildProgram_t,
    clGetProgramInfo: clGetProgramInfo_t,
    clGetProgramBuildInfo: clGetProgramBuildInfo_t,
    clReleaseProgram: clReleaseProgram_t,
    clCreateKernel: clCreateKernel_t,
    clSetKernelArg: clSetKernelArg_t,
    clGetKernelWorkGroupInfo: clGetKernelWorkGroupInfo_t,
    clReleaseKernel: clReleaseKernel_t,
    clWaitForEvents: clWaitForEvents_t,
    clGetEventInfo: clGetEventInfo_t,
    clGetEventProfilingInfo: clGetEventProfilingInfo_t,
    clReleaseEvent: clReleaseEvent_t,
    clEnqueueReadBuffer: clEnqueueReadBuffer_t,
    clEnqueueWriteBuffer: clEnqueueWriteBuffer_t,
    clEnqueueCopyBuffer: clEnqueueCopyBuffer_t,
    clEnqueueFillBuffer: clEnqueueFillBuffer_t,
    clEnqueueReadBufferRect: clEnqueueReadBufferRect_t,
    clEnqueueWriteBufferRect: clEnqueueWriteBufferRect_t,
    clEnqueueCopyBufferRect: clEnqueueCopyBufferRect_t,
    clEnqueueMapBuffer: clEnqueueMapBuffer_t,
    clEnqueueNDRangeKernel: clEnqueueNDRangeKernel_t,
    clEnqueueMarkerWithWaitList: clEnqueueMarkerWithWaitList_t,
    ;
    clCreateProgramWithIL: clCreateProgramWithIL_t
}

/// How one platform is called.
pub struct Api {
    pub functions: Functions,
    /// Held through each call of a driver that takes one thread at a time.
    pub turns: Option<Mutex<()>>,
}

/// A driver starts threads as soon as it is loaded, and a forked child would wait for them for ever.
static IS_FORKED: AtomicBool = AtomicBool::new(false);

impl Api {
    pub fn new(functions: Functions) -> Self {
        extern "C" fn in_child() {
            IS_FORKED.store(true, Ordering::Relaxed);
        }
        static WATCHING: Once = Once::new();
        // SAFETY: the handler only stores to an atomic.
        WATCHING.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(in_child)) });
        Self { functions, turns: None }
    }

    /// Has `call` call `function`, whose name is `name`, if it is there and may be called.
    pub fn with<F, T>(
        &self,
        name: &str,
        function: Option<F>,
        call: impl FnOnce(F) -> Result<T>,
    ) -> Result<T> {
        if IS_FORKED.load(Ordering::Relaxed) {
            let message = "this process was forked after the OpenCL drivers were loaded; fork \
                before asking for their devices, or start a new program";
            return Err(Error::new(ErrorKind::DeviceLost, message));
        }
        let _turn = self.turns.as_ref().map(crate::lock);
        call(function.ok_or_else(|| missing(name))?)
    }
}

/// Calls a function that returns a status.
macro_rules! call {
    ($api:expr, $name:ident($($argument:expr),* $(,)?)) => {{
        let (api, name): (&$crate::api::Api, _) = ($api, stringify!($name));
        api.with(name, api.functions.$name, |function| {
            $crate::api::check(name, function($($argument),*))
        })
    }};
}

/// Calls a function that returns a pointer, and whose last argument, left out, is for a status.
macro_rules! make {
    ($api:expr, $name:ident($($argument:expr),* $(,)?)) => {{
        let (api, name, mut status): (&$crate::api::Api, _, _) = ($api, stringify!($name), 0);
        api.with(name, api.functions.$name, |function| {
            let made = function($($argument,)* &mut status);
            $crate::api::made(name, status, made)
        })
    }};
}

/// Reads the answer of a `clGet...Info` function, whose last three arguments are left out.
macro_rules! ask {
    ($reader:ident, $api:expr, $name:ident($($argument:expr),*)) => {
        $crate::api::$reader(|size, room, needed| {
            $crate::api::call!($api, $name($($argument,)* size, room, needed))
        })
    };
}

pub(crate) use {ask, call, make};

/// An answer of a fixed size.
pub fn value<T: Pod>(ask: impl Fn(usize, *mut c_void, *mut usize) -> Result<()>) -> Result<T> {
    let mut value = T::zeroed();
    ask(size_of::<T>(), (&raw mut value).cast(), null_mut()).map(|()| value)
}

/// An answer of any length.
pub fn list<T: Pod>(ask: impl Fn(usize, *mut c_void, *mut usize) -> Result<()>) -> Result<Vec<T>> {
    let mut size = 0;
    ask(0, null_mut(), &mut size)?;
    let mut items = vec![T::zeroed(); size.div_ceil(size_of::<T>())];
    if size > 0 {
        ask(size, items.as_mut_ptr().cast(), null_mut())?;
    }
    Ok(items)
}

pub fn text(ask: impl Fn(usize, *mut c_void, *mut usize) -> Result<()>) -> Result<String> {
    let bytes: Vec<u8> = list(ask)?;
    let bytes = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    Ok(String::from_utf8_lossy(bytes).trim().into())
}

pub fn missing(function: &str) -> Error {
    Error::new(ErrorKind::Unsupported, format!("the driver has no {function}; install a newer one"))
}

pub fn made(function: &str, status: cl_int, made: *mut c_void) -> Result<*mut c_void> {
    check(
        function,
        if status == CL_SUCCESS && made.is_null() { CL_OUT_OF_RESOURCES } else { status },
    )?;
    Ok(made)
}

pub fn check(what: &str, status: cl_int) -> Result<()> {
    if status == CL_SUCCESS { Ok(()) } else { Err(failure(what, status)) }
}

macro_rules! statuses {
    ($($kind:ident, $cure:literal: $($status:ident)*;)*) => {
        &[$($(($status, stringify!($status), ErrorKind::$kind, $cure),)*)*]
    };
}

/// Our queues and contexts are always valid, so a driver that denies it has lost them.
const STATUSES: &[(cl_int, &str, ErrorKind, &str)] = statuses! {
    OutOfMemory, "; free some memory, or work on the data in parts":
        CL_MEM_OBJECT_ALLOCATION_FAILURE CL_OUT_OF_HOST_MEMORY CL_INVALID_BUFFER_SIZE;
    OutOfMemory, "; use less memory, or smaller groups": CL_OUT_OF_RESOURCES;
    Compile, "": CL_COMPILER_NOT_AVAILABLE CL_BUILD_PROGRAM_FAILURE CL_INVALID_BINARY
        CL_INVALID_BUILD_OPTIONS CL_INVALID_PROGRAM_EXECUTABLE CL_INVALID_KERNEL_NAME;
    Unsupported, "; use smaller groups": CL_INVALID_WORK_GROUP_SIZE CL_INVALID_WORK_ITEM_SIZE;
    Unsupported, "; launch the groups in ranges": CL_INVALID_GLOBAL_WORK_SIZE;
    Unsupported, "": CL_INVALID_OPERATION;
    DeviceLost, "; the device is lost, so start the program again": CL_DEVICE_NOT_AVAILABLE
        CL_INVALID_CONTEXT CL_INVALID_COMMAND_QUEUE CL_CONTEXT_TERMINATED_KHR;
    Other, "": CL_INVALID_VALUE CL_INVALID_PLATFORM CL_INVALID_DEVICE CL_INVALID_MEM_OBJECT
        CL_INVALID_ARG_VALUE CL_INVALID_ARG_SIZE CL_INVALID_KERNEL_ARGS CL_MEM_COPY_OVERLAP
        CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST CL_PROFILING_INFO_NOT_AVAILABLE;
};

#[cold]
fn failure(what: &str, status: cl_int) -> Error {
    match STATUSES.iter().find(|known| known.0 == status) {
        Some(&(_, name, kind, cure)) => {
            Error::new(kind, format!("the driver failed {what} with {name}{cure}"))
        }
        None => {
            Error::new(ErrorKind::Other, format!("the driver failed {what} with status {status}"))
        }
    }
}
