//! Buffers and images.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use opencl_sys::*;
use raddle_mux::cpu::Memory;
use raddle_mux::{DeviceKind, Flush, MemoryKind, Result};

use crate::api::call;
use crate::context::Context;
use crate::objects::{Mem, enqueue};

const ALIGNMENT: usize = 128;
/// A GPU shares the host's memory only in whole pages and cache lines.
const PAGE: usize = 4096;
const CACHE_LINE: usize = 64;
/// The addresses that kernels are told for memory that the host cannot see: above all the host's.
const UNSEEN: std::ops::Range<u64> = 1 << 58..1 << 59;

pub struct Buffer {
    pub mem: Mem,
    /// Where the host finds it, or null.
    pub address: *mut u8,
    /// Where a written kernel is told that it lies. It is aligned just as the memory is.
    pub base: u64,
    context: Arc<Context>,
}

// SAFETY: the address is only handed on.
unsafe impl Send for Buffer {}
// SAFETY: as above.
unsafe impl Sync for Buffer {}

impl Buffer {
    pub fn new(context: Arc<Context>, size: usize, kind: MemoryKind) -> Result<Self> {
        let is_cpu = context.device.info.kind == DeviceKind::CPU;
        if kind == MemoryKind::DeviceLocal && !is_cpu {
            return Self::on_device(context, size);
        }
        let (align, size) =
            if is_cpu { (ALIGNMENT, size) } else { (PAGE, size.next_multiple_of(CACHE_LINE)) };
        let memory = Box::new(Memory::new(size + (align - ALIGNMENT))?);
        let address = memory.address().map_addr(|start| start.next_multiple_of(align));

        unsafe extern "C" fn free(_: cl_mem, memory: *mut c_void) {
            // SAFETY: this is the box below, and the driver calls once.
            drop(unsafe { Box::from_raw(memory.cast::<Memory>()) });
        }
        // SAFETY: the memory lives until the driver has let go of it, or for ever if it cannot say.
        unsafe {
            let buffer = Self::wrap(context, address, size)?;
            let (mem, memory) = (&buffer.mem, Box::into_raw(memory).cast());
            call!(mem.api, clSetMemObjectDestructorCallback(mem.raw(), Some(free), memory))?;
            Ok(buffer)
        }
    }

    /// # Safety
    /// The bytes are valid for as long as the buffer lives.
    pub unsafe fn wrap(context: Arc<Context>, address: *mut u8, size: usize) -> Result<Self> {
        // SAFETY: the caller vouches for the bytes.
        let mem =
            unsafe { context.buffer(CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, size, address) }?;
        Ok(Self { mem, address, base: address.addr() as u64 % UNSEEN.start, context })
    }

    /// Clearing it also makes a lazy driver find the memory now, when a failure is the caller's.
    fn on_device(context: Arc<Context>, size: usize) -> Result<Self> {
        static TAKEN: AtomicU64 = AtomicU64::new(0);
        let (mem, zeros) = (context.scratch(size)?, [0u8; 16]);
        let (pattern, unit) = (zeros.as_ptr().cast(), 1 << size.trailing_zeros().min(4));
        // SAFETY: the size is the buffer's, and a whole number of patterns.
        unsafe {
            enqueue!(&context.errands, clEnqueueFillBuffer(mem.raw(), pattern, unit, 0, size))
        }?
        .wait()?;
        let before = TAKEN.fetch_add((size + 1).next_multiple_of(PAGE) as u64, Ordering::Relaxed);
        let base = UNSEEN.start + before % (UNSEEN.end - UNSEEN.start);
        Ok(Self { mem, address: null_mut(), base, context })
    }

    /// A driver may keep a copy of the host's memory. A transfer between the two is how OpenCL
    /// brings one up to date, and moves nothing if there is no copy.
    ///
    /// # Safety
    /// The host can see these bytes of the buffer, and nothing else is using them.
    pub unsafe fn flush(&self, offset: usize, size: usize, to: Flush) -> Result<()> {
        let (queue, mem) = (&self.context.errands, self.mem.raw());
        let host = self.address.wrapping_add(offset).cast();
        // SAFETY: the caller vouches for the bytes, and the transfer has ended on return.
        let event = unsafe {
            match to {
                Flush::ToHost => {
                    enqueue!(queue, clEnqueueReadBuffer(mem, CL_TRUE, offset, size, host))
                }
                Flush::ToDevice => {
                    enqueue!(queue, clEnqueueWriteBuffer(mem, CL_TRUE, offset, size, host))
                }
            }
        };
        event?.outcome()
    }
}

/// Texels in a buffer.
pub type Image = raddle_mux::written::Image<Buffer>;
