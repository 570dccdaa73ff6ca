//! The driver's objects, each released when it is dropped.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use opencl_sys::*;
use raddle_mux::Result;

use crate::api::{Api, ask, call, check};

macro_rules! objects {
    ($($name:ident: $release:ident,)*) => {$(
        pub struct $name {
            pub api: &'static Api,
            raw: *mut c_void,
        }

        // SAFETY: any thread may use OpenCL's objects. We set a kernel's arguments under a lock.
        unsafe impl Send for $name {}
        // SAFETY: as above.
        unsafe impl Sync for $name {}

        impl $name {
            /// # Safety
            /// `raw` is an object of this kind and platform, and one reference to it is ours.
            pub unsafe fn own(api: &'static Api, raw: *mut c_void) -> Self {
                Self { api, raw }
            }

            pub fn raw(&self) -> *mut c_void {
                self.raw
            }
        }

        impl Drop for $name {
            fn drop(&mut self) {
                // SAFETY: the reference is ours. If the driver refuses, nothing more can be done.
                let _ = unsafe { call!(self.api, $release(self.raw)) };
            }
        }
    )*};
}

objects! {
    DriverContext: clReleaseContext,
    Queue: clReleaseCommandQueue,
    Mem: clReleaseMemObject,
    Program: clReleaseProgram,
    DriverKernel: clReleaseKernel,
    Event: clReleaseEvent,
}

/// Calls a `clEnqueue...` function with nothing to wait for, and gives its event.
macro_rules! enqueue {
    ($queue:expr, $name:ident($($argument:expr),* $(,)?)) => {{
        let (queue, mut event): (&$crate::objects::Queue, _) = ($queue, std::ptr::null_mut());
        $crate::api::call!(
            queue.api,
            $name(queue.raw(), $($argument,)* 0, std::ptr::null(), &mut event)
        )
        .map(|()| $crate::objects::Event::own(queue.api, event))
    }};
}
pub(crate) use enqueue;

impl Queue {
    /// A command that does nothing, once `events` of the same context have ended.
    pub fn mark<'a>(&self, events: impl IntoIterator<Item = &'a Event>) -> Result<Event> {
        let (events, mut own) = (Vec::from_iter(events.into_iter().map(Event::raw)), null_mut());
        let (count, first) =
            (events.len() as u32, if events.is_empty() { null() } else { events.as_ptr() });
        // SAFETY: the events are live, and the new one is ours.
        unsafe {
            call!(self.api, clEnqueueMarkerWithWaitList(self.raw, count, first, &mut own))?;
            Ok(Event::own(self.api, own))
        }
    }

    /// Lets its commands start, and other queues wait for them.
    pub fn flush(&self) -> Result<()> {
        // SAFETY: the queue is live.
        unsafe { call!(self.api, clFlush(self.raw)) }
    }
}

impl Event {
    /// Blocks until its command has ended, and says how.
    pub fn wait(&self) -> Result<()> {
        // SAFETY: the event is live.
        let waited = unsafe { call!(self.api, clWaitForEvents(1, &self.raw)) };
        // The status has the cause, where the wait has only that there is one.
        check("a command", self.status()?.min(CL_COMPLETE)).and(waited)
    }

    /// Like [`wait`](Self::wait), but quicker if the command has ended.
    pub fn outcome(&self) -> Result<()> {
        if self.status() == Ok(CL_COMPLETE) { Ok(()) } else { self.wait() }
    }

    fn status(&self) -> Result<cl_int> {
        // SAFETY: the event is live.
        unsafe {
            ask!(value, self.api, clGetEventInfo(self.raw, CL_EVENT_COMMAND_EXECUTION_STATUS))
        }
    }

    /// When its command ended, in nanoseconds of the device's clock.
    pub fn end_time(&self) -> Result<u64> {
        // SAFETY: the event is live.
        unsafe {
            ask!(value, self.api, clGetEventProfilingInfo(self.raw, CL_PROFILING_COMMAND_END))
        }
    }
}
