//! A command buffer in the making.

use std::sync::Arc;

use raddle_mux::{Callback, Result};

use crate::context::Context;
use crate::memory::Buffer;
use crate::segment::{Operation, Segment};
use crate::staging::HostCopy;

/// The buffers of small constants double up to this size.
const MAX_KEPT_BYTES: u64 = 1 << 20;

pub enum Step {
    Device(Segment),
    Callback(Callback),
    Copy(HostCopy),
}

pub struct Recording<'a> {
    pub context: &'a Arc<Context>,
    /// Those since the host's last step.
    pub operations: Vec<Operation>,
    steps: Vec<Step>,
    kept: Vec<Buffer>,
    /// The size of the last of those, and how much of it is taken.
    kept_room: u64,
    kept_bytes: u64,
}

impl<'a> Recording<'a> {
    pub fn new(context: &'a Arc<Context>) -> Self {
        let (operations, steps, kept, kept_room, kept_bytes) = Default::default();
        Self { context, operations, steps, kept, kept_room, kept_bytes }
    }

    /// One step or more, and the buffers that they need.
    pub fn finish(mut self) -> (Vec<Step>, Vec<Buffer>) {
        if self.steps.is_empty() || !self.operations.is_empty() {
            self.end_segment();
        }
        (self.steps, self.kept)
    }

    /// Puts `bytes` where the device can read them for as long as the command buffer lives. Gives a
    /// buffer, and their offset there, which is a multiple of `align`.
    pub fn keep(&mut self, bytes: &[u8], align: u64) -> Result<(&Buffer, u64)> {
        let (size, mut offset) = (bytes.len() as u64, self.kept_bytes.next_multiple_of(align));
        if offset + size > self.kept_room {
            self.kept_room = size.max((2 * self.kept_room).min(MAX_KEPT_BYTES));
            self.kept.push(Buffer::for_device(&self.context.gpu, self.kept_room)?);
            offset = 0;
        }
        self.kept_bytes = offset + size;
        let buffer = &self.kept[self.kept.len() - 1];
        // SAFETY: these bytes of the buffer are mapped, and nothing else has them yet.
        unsafe {
            buffer.host.add(offset as usize).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
        };
        Ok((buffer, offset))
    }

    pub fn on_host(&mut self, step: Step) {
        if !self.operations.is_empty() {
            self.end_segment();
        }
        self.steps.push(step);
    }

    fn end_segment(&mut self) {
        let operations = std::mem::take(&mut self.operations);
        self.steps.push(Step::Device(Segment::new(self.context.clone(), operations)));
    }
}
