//! Zeroed, aligned host memory.

use std::alloc::{self, Layout};
use std::sync::atomic::{AtomicUsize, Ordering};

use memmap2::{MmapOptions, MmapRaw};

use crate::{Error, ErrorKind, Result};

const ALIGN: usize = 128;
/// From this size on, memory is mapped, so that the system zeroes each page when it is first used.
const MAP_FROM: usize = 256 << 10;
const HUGE_PAGE: usize = 2 << 20;
/// Mapped blocks start at multiples of this: a page and three lines of `ALIGN`. If all began on a
/// page, `a[i]`, `b[i]` and `c[i]` would fall in one set of each cache, and loads would wait for
/// unrelated stores.
const STAGGER: usize = 4096 + 3 * ALIGN;
const STAGGERS: usize = 32;

/// A block of memory that starts as zeros and is aligned to 128 bytes.
#[derive(Debug)]
pub struct Memory {
    address: *mut u8,
    size: usize,
    owner: Owner,
}

#[derive(Debug)]
enum Owner {
    Heap(Layout),
    Map { _pages: MmapRaw },
    Program,
}

// SAFETY: it hands out only a raw pointer to its bytes.
unsafe impl Send for Memory {}
// SAFETY: as above.
unsafe impl Sync for Memory {}

impl Memory {
    /// Allocates `size` bytes.
    pub fn new(size: usize) -> Result<Self> {
        let memory = if size < MAP_FROM { Self::on_heap(size) } else { Self::mapped(size) };
        memory.ok_or_else(|| {
            let message = format!("the host has no room for {size} more bytes; free some memory");
            Error::new(ErrorKind::OutOfMemory, message)
        })
    }

    /// Memory that the program keeps, which may be neither zeroed nor aligned.
    pub(super) fn wrapping(address: *mut u8, size: usize) -> Self {
        Self { address, size, owner: Owner::Program }
    }

    /// Its first byte.
    pub fn address(&self) -> *mut u8 {
        self.address
    }

    /// Its size in bytes.
    pub fn size(&self) -> usize {
        self.size
    }

    fn on_heap(size: usize) -> Option<Self> {
        // GPUs forgive a kernel that writes a little too far, so some do. That should not reach the
        // allocator's own records.
        let layout = Layout::from_size_align(size.max(1), ALIGN).ok()?.pad_to_align();
        // SAFETY: the layout is not empty.
        let address = unsafe { alloc::alloc_zeroed(layout) };
        (!address.is_null()).then(|| Self { address, size, owner: Owner::Heap(layout) })
    }

    fn mapped(size: usize) -> Option<Self> {
        static BLOCKS: AtomicUsize = AtomicUsize::new(0);
        let stagger = BLOCKS.fetch_add(1, Ordering::Relaxed) % STAGGERS * STAGGER;
        let align = if size < HUGE_PAGE { ALIGN } else { HUGE_PAGE };
        let length = size.checked_add(stagger + align)?;
        let pages = MmapRaw::from(MmapOptions::new().len(length).map_anon().ok()?);
        let start = pages.as_ptr().addr().wrapping_neg() % align;
        #[cfg(target_os = "linux")]
        if align == HUGE_PAGE {
            // Only advice: without huge pages the memory works all the same.
            let _ = pages.advise_range(memmap2::Advice::HugePage, start, stagger + size);
        }
        let address = pages.as_mut_ptr().wrapping_add(start + stagger);
        Some(Self { address, size, owner: Owner::Map { _pages: pages } })
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if let Owner::Heap(layout) = self.owner {
            // SAFETY: it was allocated with this layout.
            unsafe { alloc::dealloc(self.address, layout) }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_size_is_aligned_zeroed_and_writable_to_its_end() {
        for size in [0, 1, 129, MAP_FROM - 1, MAP_FROM, HUGE_PAGE - 1, HUGE_PAGE, HUGE_PAGE + 1] {
            for _ in 0..STAGGERS {
                let memory = Memory::new(size).unwrap();
                assert_eq!(memory.address().addr() % ALIGN, 0, "size {size}");
                // SAFETY: the block holds `size` bytes, and is ours alone.
                let bytes = unsafe { std::slice::from_raw_parts_mut(memory.address(), size) };
                assert!(bytes.iter().rev().step_by(509).all(|&byte| byte == 0), "size {size}");
                bytes.fill(0xff);
            }
        }
    }

    #[test]
    fn large_blocks_start_at_different_places_in_a_page() {
        let blocks = [(); STAGGERS].map(|()| Memory::new(HUGE_PAGE).unwrap());
        let starts: std::collections::HashSet<_> =
            blocks.iter().map(|block| block.address().addr() % 4096).collect();
        // Other tests take turns of the counter too.
        assert!(starts.len() > STAGGERS / 4, "{starts:?}");
    }

    #[test]
    fn too_much_is_an_error() {
        for size in [1 << 60, usize::MAX] {
            assert_eq!(Memory::new(size).unwrap_err().kind, ErrorKind::OutOfMemory);
        }
    }
}
