//! Commands as they are recorded, with the memory objects that they use.

use std::ops::Range;
use std::sync::Arc;

use opencl_sys::*;
use raddle::{Block, Buffer, CommandBuffer, Recorder};

use super::memory::Memory;
use super::storage::Storage;
use crate::error::{Result, refuse};
use crate::handle::Shared;

/// Rows of bytes in a memory object, or in the program's memory.
#[derive(Clone, Copy)]
pub struct Rectangle {
    pub start: usize,
    /// The bytes of a row, the rows of a slice, and the slices. None is 0.
    pub extent: [usize; 3],
    pub pitches: [usize; 2],
}

impl Rectangle {
    pub fn row(start: usize, size: usize) -> Self {
        Self { start, extent: [size, 1, 1], pitches: [size; 2] }
    }

    /// Where it ends, unless that is past all addresses.
    pub fn end(&self) -> Option<usize> {
        let ([row, rows, slices], [row_pitch, slice_pitch]) = (self.extent, self.pitches);
        let last = (rows - 1)
            .checked_mul(row_pitch)?
            .checked_add((slices - 1).checked_mul(slice_pitch)?)?;
        self.start.checked_add(last)?.checked_add(row)
    }
}

/// Commands for one queue's device.
pub struct Work {
    pub recorder: Recorder,
    home: usize,
    fetches: Vec<Fetch>,
}

/// Bytes that must be on the device before the commands run.
#[derive(Clone)]
pub struct Fetch {
    pub storage: Arc<Storage>,
    pub bytes: Range<usize>,
    pub writes: bool,
}

/// Finished [`Work`].
#[derive(Clone)]
pub struct Frozen {
    pub commands: CommandBuffer,
    pub fetches: Vec<Fetch>,
}

impl Work {
    pub(super) fn new(device: &raddle::Device, home: usize) -> Self {
        Self { recorder: Recorder::new(device), home, fetches: Vec::new() }
    }

    /// The device's place among the homes of its context.
    pub fn home(&self) -> usize {
        self.home
    }

    /// A buffer as a kernel's argument. Like the calls below, it keeps the object until the work
    /// has ended, and sees to it that the device has the latest contents.
    pub fn buffer(&mut self, memory: &Shared<Memory>, writes: bool) -> Result<raddle::Region> {
        Ok(self.bytes(memory, 0..memory.size, writes)?.region().with_element(None))
    }

    /// An image as a kernel's argument.
    pub fn image(&mut self, memory: &Shared<Memory>, writes: bool) -> Result<raddle::Image> {
        let Some(texels) = &memory.image else {
            refuse!(CL_INVALID_MEM_OBJECT, "a buffer was given in place of an image");
        };
        self.uses(memory, 0..memory.size, writes);
        memory.image_on(texels, self.home)
    }

    pub fn bytes(
        &mut self,
        memory: &Shared<Memory>,
        bytes: Range<usize>,
        writes: bool,
    ) -> Result<Buffer<u8>> {
        let bytes = self.uses(memory, bytes, writes);
        Ok(memory.storage.on(self.home)?.slice(bytes)?)
    }

    pub fn block(
        &mut self,
        memory: &Shared<Memory>,
        part: Rectangle,
        writes: bool,
    ) -> Result<Block> {
        let bytes = part.start..part.end().expect("the rectangle lies in the object");
        Ok(self.bytes(memory, bytes, writes)?.pitched(part.extent, part.pitches)?)
    }

    pub fn finish(self) -> Frozen {
        Frozen { commands: self.recorder.finish(), fetches: self.fetches }
    }

    /// Gives the place of `bytes` in the storage.
    fn uses(&mut self, memory: &Shared<Memory>, bytes: Range<usize>, writes: bool) -> Range<usize> {
        self.recorder.keep(memory.clone());
        let bytes = memory.offset + bytes.start..memory.offset + bytes.end;
        if memory.storage.migrates() {
            let storage = memory.storage.clone();
            self.fetches.push(Fetch { storage, bytes: bytes.clone(), writes });
        }
        bytes
    }
}
