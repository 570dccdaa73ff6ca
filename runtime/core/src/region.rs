//! Bytes on a device, and the host's ways to them.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use raddle_kernel::ir::Type;
use raddle_mux::cpu::Memory;
use raddle_mux::{BufferHandle, Capabilities, MemoryKind, Target};

use crate::device::Owned;
use crate::usage::Usage;
use crate::{Device, Error, Recorder, Result};

/// The alignment of every allocation.
pub(crate) const ALIGNMENT: usize = 128;

/// Some bytes of a [`Buffer`](crate::Buffer), with no Rust type. It keeps the buffer alive.
#[derive(Clone)]
pub struct Region {
    allocation: Arc<Allocation>,
    offset: usize,
    size: usize,
    element: Option<Type>,
}

struct Allocation {
    buffer: Owned<BufferHandle>,
    usage: Arc<Usage>,
}

impl Region {
    pub(crate) fn allocate(device: &Device, bytes: u128) -> Result<Self> {
        let limit = device.info().max_buffer_bytes.min(isize::MAX as u64);
        device.fits("the buffer", bytes, limit, "work on the data in parts")?;
        let size = bytes as usize;
        let visible = device.has(Capabilities::HOST_VISIBLE);
        let kind = if visible { MemoryKind::HostVisible } else { MemoryKind::DeviceLocal };
        // SAFETY: the size is within the limit, and not 0.
        let buffer = device.create(|target| unsafe {
            target.create_buffer(device.index(), size.max(1) as u64, kind)
        })?;
        let allocation = Arc::new(Allocation { buffer, usage: Arc::default() });
        Ok(Self { allocation, offset: 0, size, element: None })
    }

    /// The device that it is on.
    pub fn device(&self) -> &Device {
        &self.allocation.buffer.device
    }

    /// Its size in bytes.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The type of its numbers, which a launch checks against the kernel's parameter.
    pub fn element(&self) -> Option<Type> {
        self.element
    }

    /// The same bytes as numbers of another type. With none, any parameter takes them.
    #[must_use]
    pub fn with_element(self, element: Option<Type>) -> Self {
        Self { element, ..self }
    }

    pub(crate) fn offset(&self) -> usize {
        self.offset
    }

    pub(crate) fn usage(&self) -> &Arc<Usage> {
        &self.allocation.usage
    }

    pub(crate) fn part(&self, bytes: Range<usize>) -> Self {
        assert!(bytes.start <= bytes.end && bytes.end <= self.size);
        Self { offset: self.offset + bytes.start, size: bytes.len(), ..self.clone() }
    }

    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.allocation, &other.allocation)
            && self.offset.max(other.offset) < self.bytes().end.min(other.bytes().end)
    }

    pub(crate) fn raw(&self) -> raddle_mux::Region {
        let buffer = self.allocation.buffer.handle;
        raddle_mux::Region { buffer, offset: self.offset as u64, size: self.size as u64 }
    }

    fn bytes(&self) -> Range<usize> {
        self.offset..self.offset + self.size
    }

    /// Calls `visit` with the address of its bytes, aligned as on the device. It may read them
    /// and, if `writes`, has them to itself.
    pub(crate) fn map<R>(&self, writes: bool, visit: impl FnOnce(*mut u8) -> R) -> Result<R> {
        let device = self.device();
        if device.has(Capabilities::HOST_VISIBLE) {
            let _mapping = self.usage().map(self.bytes(), writes)?;
            // SAFETY: the buffer is live, and the device has the capability.
            let base = device.call(|target| unsafe { target.buffer_address(self.raw().buffer) })?;
            return Ok(visit(base.wrapping_add(self.offset)));
        }
        let copy = host_memory(self.size)?;
        // SAFETY: the copy has the region's size, and is ours alone.
        unsafe { self.read(copy.address()) }?;
        let result = visit(copy.address());
        if writes {
            // SAFETY: as above.
            unsafe { self.write(copy.address()) }?;
        }
        Ok(result)
    }

    /// # Safety
    /// `destination` is valid for writes of the region's size, and is not mapped from it.
    pub(crate) unsafe fn read(&self, destination: *mut u8) -> Result<()> {
        if self.device().has(Capabilities::HOST_VISIBLE) {
            // SAFETY: both hold this many bytes, and are apart.
            return self
                .map(false, |from| unsafe { from.copy_to_nonoverlapping(destination, self.size) });
        }
        // SAFETY: the command has ended when `perform` returns.
        self.perform(|recorder| unsafe { recorder.read_to(self, destination) })
    }

    /// # Safety
    /// `source` is valid for reads of the region's size.
    pub(crate) unsafe fn write(&self, source: *const u8) -> Result<()> {
        if self.device().has(Capabilities::HOST_VISIBLE) {
            // SAFETY: both hold this many bytes. No other mapping overlaps one that writes.
            return self.map(true, |to| unsafe { to.copy_from_nonoverlapping(source, self.size) });
        }
        // SAFETY: the command has ended when `perform` returns.
        self.perform(|recorder| unsafe { recorder.write_from(self, source) })
    }

    /// Runs the commands that `record` gives, in the order of the program's calls, to their end.
    pub(crate) fn perform(&self, record: impl FnOnce(&mut Recorder) -> Result<()>) -> Result<()> {
        let mut recorder = Recorder::new(self.device());
        record(&mut recorder)?;
        self.device().queue().run(recorder.finish())?.wait()
    }
}

impl fmt::Debug for Region {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Region(bytes {:?} on {})", self.bytes(), self.device())
    }
}

pub(crate) fn host_memory(bytes: usize) -> Result<Memory> {
    Memory::new(bytes).map_err(|_| Error::OutOfMemory { bytes })
}

/// An empty vector with room for `length` elements.
pub(crate) fn host_vector<T>(length: usize) -> Result<Vec<T>> {
    let mut vector = Vec::new();
    let bytes = length.saturating_mul(size_of::<T>());
    vector.try_reserve_exact(length).map_err(|_| Error::OutOfMemory { bytes })?;
    Ok(vector)
}
