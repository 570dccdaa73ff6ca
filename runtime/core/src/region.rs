//! Bytes on a device.

use std::any::Any;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use raddle_kernel::ir::Type;
use raddle_mux::abi::Proxy;
use raddle_mux::cpu::Memory;
use raddle_mux::{BufferHandle, Capabilities, Flush, MemoryKind, Target};

use crate::device::Owned;
use crate::usage::Usage;
use crate::{Device, Error, Result};

/// The alignment of every allocation that is not wrapped.
pub(crate) const ALIGNMENT: usize = 128;
const IN_PARTS: &str = "work on the data in parts";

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
    kind: MemoryKind,
    /// Where the host finds it, or null if it is device-local.
    address: *mut u8,
    /// What keeps wrapped memory alive.
    owner: Option<Owner>,
    usage: Arc<Usage>,
}

pub(crate) type Owner = Box<dyn Any + Send + Sync>;

// SAFETY: the host uses the address only under a mapping.
unsafe impl Send for Allocation {}
// SAFETY: as above.
unsafe impl Sync for Allocation {}

impl Region {
    pub(crate) fn allocate(device: &Device, bytes: u128, kind: MemoryKind) -> Result<Self> {
        let (capability, action) = match kind {
            MemoryKind::DeviceLocal => (Capabilities::empty(), ""),
            MemoryKind::HostVisible => (Capabilities::HOST_VISIBLE, "show the host its memory"),
            _ => (Capabilities::SHARED_ADDRESSES, "share addresses with the host"),
        };
        device.require(capability, action, "use device-local memory")?;
        device.fits("the buffer", bytes, device.largest_allocation(), IN_PARTS)?;
        let size = bytes as usize;
        // SAFETY: the size is within the limit and not 0, and the device has this kind of memory.
        let buffer = device.create(|target| unsafe {
            target.create_buffer(device.raw(), size.max(1) as u64, kind)
        })?;
        let address = match kind {
            MemoryKind::DeviceLocal => std::ptr::null_mut(),
            // SAFETY: the buffer is live, and the host can see it.
            _ => device.call(|target| unsafe { target.buffer_address(buffer.handle) })?,
        };
        Ok(Self::whole(
            Allocation { buffer, kind, address, owner: None, usage: Arc::default() },
            size,
        ))
    }

    /// # Safety
    /// As for [`Buffer::wrap_raw`](crate::Buffer::wrap_raw).
    pub(crate) unsafe fn wrap(
        device: &Device,
        address: *mut u8,
        bytes: u128,
        owner: Owner,
    ) -> Result<Self> {
        let action = "use the program's own memory";
        device.require(Capabilities::WRAPPING, action, "copy it to a buffer")?;
        let kind = MemoryKind::HostVisible;
        if bytes == 0 {
            return Self::allocate(device, 0, kind);
        }
        device.fits("the buffer", bytes, device.largest_allocation(), IN_PARTS)?;
        // SAFETY: the device has the capability, and the allocation keeps the owner.
        let buffer = device
            .create(|target| unsafe { target.wrap_buffer(device.raw(), address, bytes as u64) })?;
        let (owner, usage) = (Some(owner), Arc::default());
        Ok(Self::whole(Allocation { buffer, kind, address, owner, usage }, bytes as usize))
    }

    fn whole(allocation: Allocation, size: usize) -> Self {
        Self { allocation: Arc::new(allocation), offset: 0, size, element: None }
    }

    /// The vector that it wraps, if it is all of one and nothing else holds it.
    pub(crate) fn into_wrapped<T: 'static>(mut self) -> Result<Vec<T>, Self> {
        let own = (self.address(), self.size);
        let is_whole = |owner: &mut Owner| {
            let vector = owner.downcast_mut::<Vec<T>>();
            vector.is_some_and(|v| (Some(v.as_mut_ptr().cast()), v.len() * size_of::<T>()) == own)
        };
        let owner = Arc::get_mut(&mut self.allocation).and_then(|a| a.owner.take_if(is_whole));
        let Some(owner) = owner else { return Err(self) };
        drop(self);
        Ok(*owner.downcast().expect("the owner is such a vector"))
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

    pub(crate) fn memory_kind(&self) -> MemoryKind {
        self.allocation.kind
    }

    /// Where the host finds it, unless it is device-local.
    pub(crate) fn address(&self) -> Option<*mut u8> {
        let Allocation { kind, address, .. } = *self.allocation;
        (kind != MemoryKind::DeviceLocal).then(|| address.wrapping_add(self.offset))
    }

    /// How far it starts past a multiple of [`ALIGNMENT`], or past the start of its allocation if
    /// that is one.
    pub(crate) fn position(&self) -> usize {
        self.allocation.address.addr() % ALIGNMENT + self.offset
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

    pub(crate) fn raw(&self) -> raddle_mux::Region {
        let buffer = self.allocation.buffer.handle;
        raddle_mux::Region { buffer, offset: self.offset as u64, size: self.size as u64 }
    }

    pub(crate) fn bytes(&self) -> Range<usize> {
        self.offset..self.offset + self.size
    }

    /// # Safety
    /// The host can map it, and no work is using it.
    pub(crate) unsafe fn flush(&self, to: Flush) -> Result<()> {
        let flush = |target: &Proxy| match self.size {
            0 => Ok(()),
            // SAFETY: the region is live and not empty, and the caller vouches for the rest.
            _ => unsafe { target.flush(&self.raw(), to) },
        };
        self.device().optional(flush).map(drop)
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
