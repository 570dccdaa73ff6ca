//! Large transfers between the host and a device with memory of its own.
//!
//! Such a device reaches only pinned memory by itself. So the host copies one chunk to or from a
//! pinned buffer while the device moves the one before.

use std::ptr::{null, null_mut};

use opencl_sys::*;
use raddle_mux::Result;

use crate::api::make;
use crate::context::Context;
use crate::objects::{Event, Mem, Queue, enqueue};

/// The size of a chunk. A smaller transfer is left to the driver.
pub const CHUNK: usize = 4 << 20;

pub struct Staged {
    pub mem: cl_mem,
    pub offset: usize,
    pub host: *mut u8,
    pub size: usize,
    /// Whether the bytes go to the host.
    pub reads: bool,
}

/// Two chunks of pinned memory, which stay mapped.
pub struct Staging {
    address: *mut u8,
    _mem: Mem,
}

impl Staging {
    pub fn new(context: &Context) -> Result<Self> {
        let (queue, access) = (context.errands.raw(), CL_MAP_READ | CL_MAP_WRITE);
        // SAFETY: these flags ask for no memory of ours, and the mapping is of the whole buffer.
        unsafe {
            let mem =
                context.buffer(CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, 2 * CHUNK, null())?;
            let address = make!(
                context.api(),
                clEnqueueMapBuffer(
                    queue,
                    mem.raw(),
                    CL_TRUE,
                    access,
                    0,
                    2 * CHUNK,
                    0,
                    null(),
                    null_mut()
                )
            )?;
            Ok(Self { address: address.cast(), _mem: mem })
        }
    }

    /// Does the transfer to its end.
    ///
    /// # Safety
    /// Its buffer and its bytes on the host are valid, and nothing else uses them.
    pub unsafe fn transfer(&mut self, queue: &Queue, staged: &Staged) -> Result<()> {
        let &Staged { mem, offset, host, size, reads } = staged;
        let chunk = |at: usize| {
            (
                self.address.wrapping_add(at % (2 * CHUNK)),
                host.wrapping_add(at),
                CHUNK.min(size - at),
            )
        };
        // SAFETY: the chunk lies within all three, and the last use of its pinned half has ended.
        let begin = |at| unsafe {
            let (pinned, host, size) = chunk(at);
            let event = if reads {
                enqueue!(
                    queue,
                    clEnqueueReadBuffer(mem, CL_FALSE, offset + at, size, pinned.cast())
                )
            } else {
                pinned.copy_from_nonoverlapping(host, size);
                enqueue!(
                    queue,
                    clEnqueueWriteBuffer(mem, CL_FALSE, offset + at, size, pinned.cast())
                )
            };
            // Waiting flushes too, and reports what went wrong.
            let _ = queue.flush();
            event.map(|event| (at, event))
        };
        let end = |(at, event): (usize, Event)| {
            event.wait()?;
            let (pinned, host, size) = chunk(at);
            if reads {
                // SAFETY: as above, and the device has filled the pinned half.
                unsafe { host.copy_from_nonoverlapping(pinned, size) };
            }
            Ok(())
        };
        let mut moving = begin(0)?;
        for at in (CHUNK..size).step_by(CHUNK) {
            let next = begin(at);
            if let Err(error) = end(moving) {
                // It must touch no more memory.
                let _ = next.map(|(_, event)| event.wait());
                return Err(error);
            }
            moving = next?;
        }
        end(moving)
    }
}
