//! Commands as they are recorded, with the memory objects that they use.

use std::ops::Range;
use std::sync::Arc;

use raddle::{Block, Buffer, CommandBuffer, Recorder};

use super::access::{Access, Rectangle};
use super::memory::Memory;
use super::storage::Storage;
use crate::error::Result;
use crate::handle::Shared;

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
