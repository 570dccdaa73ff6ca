//! Zeroed, aligned memory that holds a list of variables.

use std::alloc::{self, Layout};
use std::ptr::NonNull;

/// Variables that the system has no memory for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("variables of {bytes} bytes do not fit in memory; make them smaller")]
#[non_exhaustive]
pub struct OutOfMemory {
    /// Their size, or `u64::MAX` if it is larger still.
    pub bytes: u64,
}

/// One allocation, reached only through raw pointers, so that it stays valid while kernels write.
#[derive(Debug)]
pub(crate) struct Storage {
    start: NonNull<u8>,
    layout: Layout,
    offsets: Vec<usize>,
}

// SAFETY: it owns its allocation and hands out only raw pointers, whose users answer for races.
unsafe impl Send for Storage {}
// SAFETY: as above.
unsafe impl Sync for Storage {}

impl Storage {
    /// Lays out variables, each a size and an alignment, in order. A gap follows each, so that a
    /// pointer just past one is not a pointer into the next.
    pub fn new(variables: impl Iterator<Item = (u64, u64)>) -> Result<Self, OutOfMemory> {
        let (mut bytes, mut alignment) = (0u64, 16);
        let mut offsets = Vec::new();
        for (size, align) in variables {
            let offset = bytes.checked_next_multiple_of(align.max(1)).unwrap_or(u64::MAX);
            offsets.push(offset as usize);
            bytes = offset.saturating_add(size).saturating_add(1);
            alignment = alignment.max(align);
        }
        let error = OutOfMemory { bytes };
        let size = usize::try_from(bytes.max(1)).map_err(|_| error)?;
        let layout = Layout::from_size_align(size, alignment as usize).map_err(|_| error)?;
        // SAFETY: the size is not zero.
        let start = NonNull::new(unsafe { alloc::alloc_zeroed(layout) }).ok_or(error)?;
        Ok(Self { start, layout, offsets })
    }

    /// The first byte of the variable at `index`.
    pub fn address(&self, index: usize) -> *mut u8 {
        self.start.as_ptr().wrapping_add(self.offsets[index])
    }

    /// The index of the last variable that starts at or before `address`, if that is in here.
    pub fn variable_near(&self, address: u64) -> Option<usize> {
        let offset = address.wrapping_sub(self.start.as_ptr().addr() as u64);
        if offset >= self.layout.size() as u64 {
            return None;
        }
        self.offsets.partition_point(|&start| start as u64 <= offset).checked_sub(1)
    }

    /// Sets every byte to zero.
    pub fn clear(&mut self) {
        // SAFETY: these are the bytes of the allocation.
        unsafe { self.start.write_bytes(0, self.layout.size()) }
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it with this layout.
        unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) }
    }
}
