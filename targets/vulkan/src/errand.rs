//! Transfers that their caller waits for.

use ash::vk;
use raddle_mux::{MemoryKind, Result};

use crate::context::Context;
use crate::memory::Buffer;
use crate::queue::Event;
use crate::slot::Slot;

/// Transfers that have been submitted, for their caller to wait for.
#[must_use]
pub struct Errand<'a> {
    context: &'a Context,
    slot: Slot,
    end: Event,
}

impl<'a> Errand<'a> {
    /// # Safety
    /// `record` adds only transfers, and all that they name stays valid until the errand has been
    /// waited for.
    pub unsafe fn start(
        context: &'a Context,
        record: impl FnOnce(vk::CommandBuffer),
    ) -> Result<Self> {
        let slot = context.errand_slots.take(&context.device)?;
        // SAFETY: the slot is idle, and of the queue's family. The caller vouches for the rest.
        let end = unsafe {
            slot.record(&context.device, record)
                .and_then(|()| context.errands.submit(context, Some(slot.commands), &[]))
        };
        match end {
            Ok(end) => Ok(Self { context, slot, end }),
            Err(error) => {
                context.errand_slots.give(slot);
                Err(error)
            }
        }
    }

    pub fn wait(self) -> Result<()> {
        self.end.wait(self.context).map(|()| self.context.errand_slots.give(self.slot))
    }
}

impl Buffer {
    /// One that holds zeros.
    pub fn new(context: &Context, size: u64, kind: MemoryKind) -> Result<Self> {
        if kind != MemoryKind::DeviceLocal {
            return Self::mapped_zeros(&context.gpu, size);
        }
        let buffer = Self::unmapped(&context.gpu, size)?;
        // SAFETY: the buffer is whole words, and outlives the errand.
        unsafe {
            let clear = |commands| {
                context.device.cmd_fill_buffer(commands, buffer.raw, 0, vk::WHOLE_SIZE, 0)
            };
            Errand::start(context, clear)?.wait()?;
        }
        Ok(buffer)
    }
}
