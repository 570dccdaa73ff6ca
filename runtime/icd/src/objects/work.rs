//! Commands as they are recorded, with the memory objects that they use.

use std::ops::Range;
use std::sync::Arc;

use raddle::{Block, Buffer, CommandBuffer, Recorder};

use super::memory::Memory;
use super::storage::Storage;
use crate::error::Result;
use crate::handle::Shared;

/// Rows of bytes in a memory object, or in the program's memory.
#[derive(Clone, Copy)]
pub struct Rectangle {
    pub start: usize,
    /// The bytes of a row, the rows of a slice, and the slices. Only the first may be 0.
    pub extent: [usize; 3],
    pub pitches: [usize; 2],
}

impl Rectangle {
    pub fn row(start: usize, size: usize) -> Self {
        Self { start, extent: [size, 1, 1], pitches: [size; 2] }
    }

    pub fn is_row(&self) -> bool {
        self.extent[1..] == [1, 1]
    }

    /// The bytes from its first to its last. Like [`end`](Self::end), it saturates.
    pub fn span(&self) -> usize {
        let ([row, rows, slices], [row_pitch, slice_pitch]) = (self.extent, self.pitches);
        let last = (rows - 1).saturating_mul(row_pitch);
        last.saturating_add((slices - 1).saturating_mul(slice_pitch)).saturating_add(row)
    }

    pub fn end(&self) -> usize {
        self.start.saturating_add(self.span())
    }
}

/// What a command does with some bytes.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    /// It may change any of them, and read them too.
    Update,
    /// It writes them all, so what they held is not needed.
    Replace,
}

impl Access {
    fn of_kernel(writes: bool) -> Self {
        if writes { Self::Update } else { Self::Read }
    }

    /// The same, of all the bytes that `part` spans.
    pub fn of_span(self, part: Rectangle) -> Self {
        let has_gaps = part.span() > part.extent.iter().product();
        if self == Self::Replace && has_gaps { Self::Update } else { self }
    }
}

/// Commands for one queue's device.
pub struct Work {
    pub recorder: Recorder,
    home: usize,
    fetches: Vec<Fetch>,
}

/// Bytes that must be brought somewhere before the commands run.
#[derive(Clone)]
pub struct Fetch {
    pub storage: Arc<Storage>,
    /// `None` for the host.
    pub home: Option<usize>,
    pub bytes: Range<usize>,
    pub access: Access,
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

    /// A buffer as a kernel's argument. Like the calls below, it keeps the object until the work
    /// has ended, and sees to it that the device has the latest contents.
    pub fn buffer(&mut self, memory: &Shared<Memory>, writes: bool) -> Result<raddle::Region> {
        Ok(self
            .bytes(memory, 0..memory.size, Access::of_kernel(writes))?
            .region()
            .with_element(None))
    }

    /// An image as a kernel's argument.
    pub fn image(&mut self, memory: &Shared<Memory>, writes: bool) -> Result<raddle::Image> {
        self.uses(memory, Some(self.home), 0..memory.size, Access::of_kernel(writes));
        memory.image_on(self.home)
    }

    pub fn bytes(
        &mut self,
        memory: &Shared<Memory>,
        bytes: Range<usize>,
        access: Access,
    ) -> Result<Buffer<u8>> {
        let bytes = self.uses(memory, Some(self.home), bytes, access);
        Ok(memory.storage.on(self.home)?.slice(bytes)?)
    }

    pub fn block(
        &mut self,
        memory: &Shared<Memory>,
        part: Rectangle,
        access: Access,
    ) -> Result<Block> {
        let bytes = part.start..part.end();
        Ok(self.bytes(memory, bytes, access.of_span(part))?.pitched(part.extent, part.pitches)?)
    }

    /// Has `bytes` on the host instead, unless the only copy is on a device.
    pub fn on_host(&mut self, memory: &Shared<Memory>, bytes: Range<usize>, access: Access) {
        self.uses(memory, None, bytes, access);
    }

    /// Runs `function` among the commands, on a device that runs the host's code.
    pub fn call(&mut self, function: impl Fn() + Send + Sync + 'static) -> Result<()> {
        Ok(self.recorder.call(move || {
            function();
            Ok(())
        })?)
    }

    /// Calls `record`. If that fails, nothing will be fetched for it.
    pub fn attempt(&mut self, record: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let before = self.fetches.len();
        record(self).inspect_err(|_| self.fetches.truncate(before))
    }

    pub fn finish(self) -> Frozen {
        Frozen { commands: self.recorder.finish(), fetches: self.fetches }
    }

    /// Gives the place of `bytes` in the storage.
    fn uses(
        &mut self,
        memory: &Shared<Memory>,
        home: Option<usize>,
        bytes: Range<usize>,
        access: Access,
    ) -> Range<usize> {
        self.recorder.keep(memory.clone());
        let bytes = memory.offset + bytes.start..memory.offset + bytes.end;
        if memory.storage.migrates() {
            let storage = memory.storage.clone();
            self.fetches.push(Fetch { storage, home, bytes: bytes.clone(), access });
        }
        bytes
    }
}
