//! Blocks of this process's memory. They cross packed, row after row.

/// Rows and slices at an address.
#[derive(Clone, Copy, Debug)]
pub struct Rows {
    /// The first byte.
    pub first: *mut u8,
    /// The bytes from one row to the next, and from one slice to the next.
    pub pitches: [u64; 2],
    /// The bytes of a row, the rows of a slice, and the slices.
    pub extent: [u64; 3],
}

// SAFETY: it only computes addresses. Whoever follows them answers for that.
unsafe impl Send for Rows {}
// SAFETY: as above.
unsafe impl Sync for Rows {}

impl Rows {
    /// Those with no gaps.
    pub fn packed(first: *mut u8, extent: [u64; 3]) -> Self {
        Self { first, pitches: [extent[0], extent[0] * extent[1]], extent }
    }

    /// Their size, without the gaps.
    pub fn bytes(&self) -> u64 {
        self.extent.iter().product()
    }

    pub(crate) fn is_packed(&self) -> bool {
        let [row, rows, slices] = self.extent;
        (rows == 1 || self.pitches[0] == row) && (slices == 1 || self.pitches[1] == row * rows)
    }

    fn starts(self) -> impl Iterator<Item = *mut u8> {
        let Self { first, pitches, extent } = self;
        let offsets = move |z| (0..extent[1]).map(move |y| y * pitches[0] + z * pitches[1]);
        (0..extent[2]).flat_map(offsets).map(move |offset| first.wrapping_add(offset as usize))
    }

    /// # Safety
    /// Both are valid, have one extent, and share no byte.
    pub(crate) unsafe fn copy_to(self, destination: Self) {
        for (from, to) in self.starts().zip(destination.starts()) {
            // SAFETY: each is a row of its block.
            unsafe { from.copy_to_nonoverlapping(to, self.extent[0] as usize) };
        }
    }
}
