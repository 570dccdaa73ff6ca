//! Buffers and images. Each has a *home* in the host's memory, which takes room only where it is
//! touched.

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, OnceLock};

use raddle_core::{Buffer, Device};
use raddle_kernel::image::{Format, ImageKind, ImageLayout};
use raddle_mux::counted::object;
use raddle_mux::cpu::Memory;
use raddle_mux::{ImageInfo, Pitched, Region};

use crate::bytes::shifted;

pub(crate) struct Store {
    address: *mut u8,
    pub size: u64,
    /// `None` if the home is the program's.
    memory: Option<Arc<Memory>>,
    /// The home as a buffer of each member that works there.
    views: Box<[OnceLock<Buffer<u8>>]>,
    /// The launches that have used it since it last moved, or the host last used it. So many more
    /// are expected, to share the cost of moving it.
    pub streak: AtomicU32,
}

// SAFETY: its bytes are touched only by work that the executor has ordered.
unsafe impl Send for Store {}
// SAFETY: as above.
unsafe impl Sync for Store {}

impl Store {
    pub fn new(size: u64, members: usize) -> raddle_mux::Result<Self> {
        let memory = Arc::new(Memory::new(size as usize)?);
        let store = Self::wrapping(memory.address(), size, members);
        Ok(Self { memory: Some(memory), ..store })
    }

    pub fn wrapping(address: *mut u8, size: u64, members: usize) -> Self {
        let views = (0..members).map(|_| OnceLock::new()).collect();
        Self { address, size, memory: None, views, streak: AtomicU32::new(0) }
    }

    /// A number that no other live store has.
    pub fn key(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    pub fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }

    /// Where a byte of it has its home.
    pub fn at(&self, offset: u64) -> *mut u8 {
        self.address.wrapping_add(offset as usize)
    }

    pub fn addresses(&self, bytes: &Range<u64>) -> Range<u64> {
        shifted(bytes, self.address.addr() as u64)
    }

    pub fn view(&self, member: usize, device: &Device) -> raddle_core::Result<&Buffer<u8>> {
        if let Some(view) = self.views[member].get() {
            return Ok(view);
        }
        // SAFETY: the view is used only for dispatches that use the store, during which the home
        // is valid, and the executor gives no two parts at once a byte that one of them writes.
        let view = unsafe {
            Buffer::wrap_raw(device, self.address, self.size as usize, self.memory.clone())
        }?;
        Ok(self.views[member].get_or_init(|| view))
    }
}

/// Some bytes of a store.
#[derive(Clone)]
pub(crate) struct Span {
    pub store: Arc<Store>,
    pub bytes: Range<u64>,
}

impl Span {
    /// # Safety
    /// The region's buffer is a live one of ours.
    pub unsafe fn of(Region { buffer, offset, size }: Region) -> Self {
        // SAFETY: such a handle is a `Store`.
        Self { store: unsafe { object(buffer.0) }, bytes: offset..offset + size }
    }
}

/// An image, as rows of texels in a store.
pub(crate) struct Picture {
    pub span: Span,
    pub pitches: [u64; 2],
    pub kind: ImageKind,
    pub format: Format,
    pub size: [u64; 3],
    is_in_buffer: bool,
}

impl Picture {
    /// # Safety
    /// The storage's buffer is a live one of ours.
    pub unsafe fn new(
        info: &ImageInfo,
        storage: Option<&Pitched>,
        members: usize,
    ) -> raddle_mux::Result<Self> {
        let (ImageLayout { kind, format, .. }, size) = ((*info).try_into()?, info.size);
        let row = size[0] * u64::from(info.format.bytes);
        let (span, pitches) = match storage {
            // SAFETY: the conditions are the same.
            Some(storage) => (unsafe { Span::of(storage.region) }, storage.pitches),
            None => {
                let bytes = row * size[1] * size[2];
                (
                    Span { store: Arc::new(Store::new(bytes, members)?), bytes: 0..bytes },
                    [row, row * size[1]],
                )
            }
        };
        Ok(Self { span, pitches, kind, format, size, is_in_buffer: storage.is_some() })
    }

    pub fn own_store(&self) -> Option<&Store> {
        (!self.is_in_buffer).then_some(&self.span.store)
    }

    /// An extent in texels, with its rows in bytes.
    pub fn in_bytes(&self, [x, y, z]: [u64; 3]) -> [u64; 3] {
        [x * self.format.size() as u64, y, z]
    }
}
