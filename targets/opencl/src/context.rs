//! What a device has once it is used: a context of its own, and the things that all work shares.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::{Arc, Mutex};

use opencl_sys::*;
use raddle_mux::{Error, ErrorKind, Result};

use crate::api::{Api, make};
use crate::describe::Description;
use crate::objects::{DriverContext, Mem, Queue};

pub struct Context {
    pub device: Arc<Description>,
    /// For short commands that their caller waits for. It never waits for another queue.
    pub errands: Queue,
    /// Buffers of reports that hold only zeros, to be used again.
    pub reports: Mutex<Vec<Mem>>,
    own: DriverContext,
}

impl Context {
    pub fn new(device: Arc<Description>) -> Result<Self> {
        let api = device.platform.api;
        let properties = [CL_CONTEXT_PLATFORM as _, device.platform.id.expose_provenance() as _, 0];
        // SAFETY: the device is the platform's, the list ends in 0, and the context is ours.
        let own = unsafe {
            let raw =
                make!(api, clCreateContext(properties.as_ptr(), 1, &device.id, None, null_mut()));
            DriverContext::own(api, raw?)
        };
        Ok(Self { errands: queue(&own, &device)?, device, reports: Mutex::default(), own })
    }

    pub fn api(&self) -> &'static Api {
        self.own.api
    }

    pub fn raw(&self) -> cl_context {
        self.own.raw()
    }

    /// A new queue, which runs its commands in order and notes their times.
    pub fn queue(&self) -> Result<Queue> {
        queue(&self.own, &self.device)
    }

    /// # Safety
    /// `host` is as `flags` ask.
    pub unsafe fn buffer(&self, flags: cl_mem_flags, size: usize, host: *const u8) -> Result<Mem> {
        let (api, host) = (self.api(), host.cast::<c_void>().cast_mut());
        // SAFETY: the caller vouches for the memory, and the buffer is ours.
        unsafe { Ok(Mem::own(api, make!(api, clCreateBuffer(self.raw(), flags, size, host))?)) }
    }

    /// A buffer whose bytes are not yet set.
    pub fn scratch(&self, size: usize) -> Result<Mem> {
        // SAFETY: these flags ask for no memory.
        unsafe { self.buffer(CL_MEM_READ_WRITE, size, null()) }
    }

    pub fn buffer_of(&self, bytes: &[u8]) -> Result<Mem> {
        // SAFETY: the bytes are only read, and only during the call.
        unsafe {
            self.buffer(CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, bytes.len(), bytes.as_ptr())
        }
    }

    /// After a command has failed, OpenCL leaves open whether the context still works. So try it.
    pub fn diagnose(&self, error: Error) -> Error {
        if error.kind == ErrorKind::DeviceLost
            || self.errands.mark([]).and_then(|it| it.wait()).is_ok()
        {
            return error;
        }
        Error::new(ErrorKind::DeviceLost, format!("the device has stopped working since {error}"))
    }
}

fn queue(context: &DriverContext, device: &Description) -> Result<Queue> {
    let (api, properties) = (context.api, CL_QUEUE_PROFILING_ENABLE);
    // SAFETY: the device is the context's, and the queue is ours.
    unsafe {
        Ok(Queue::own(api, make!(api, clCreateCommandQueue(context.raw(), device.id, properties))?))
    }
}
