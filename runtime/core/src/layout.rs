//! How rows and slices lie in memory.

use std::ops::Range;

use crate::{Error, Result};

/// Rows in memory, which rise and do not overlap.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    /// The bytes of a row, the rows of a slice, and the slices.
    pub extent: [usize; 3],
    /// The bytes from one row to the next, and from one slice to the next.
    pub pitches: [usize; 2],
}

impl Layout {
    pub fn packed(extent: [usize; 3]) -> Self {
        Self { extent, pitches: [extent[0], extent[0].saturating_mul(extent[1])] }
    }

    /// Checks that rows with these pitches fit in `room` bytes. A pitch that is never used may be
    /// anything.
    pub fn pitched(extent: [usize; 3], [row, slice]: [usize; 2], room: usize) -> Result<Self> {
        let row = if extent[1] > 1 { row } else { extent[0] };
        let least_slice = row.saturating_mul(extent[1]);
        let slice = if extent[2] > 1 { slice } else { least_slice };
        let layout = Self { extent, pitches: [row, slice] };
        let problem = if row < extent[0] {
            format!("its rows of {} bytes are only {row} apart; use a larger pitch", extent[0])
        } else if slice < least_slice {
            format!("its slices of {least_slice} bytes are only {slice} apart; use a larger pitch")
        } else if layout.span() > room {
            format!("it spans {} bytes, but there are only {room}", layout.span())
        } else {
            return Ok(layout);
        };
        Err(Error::Block { problem })
    }

    pub fn bytes(&self) -> usize {
        self.extent.iter().fold(1, |bytes, &size| bytes.saturating_mul(size))
    }

    /// The bytes from the first to the last.
    pub fn span(&self) -> usize {
        let [row, rows, slices] = self.extent;
        if self.bytes() == 0 { 0 } else { self.offset([row, rows - 1, slices - 1]) }
    }

    pub fn is_packed(&self) -> bool {
        self.span() == self.bytes()
    }

    pub fn rows(self) -> impl Iterator<Item = Range<usize>> {
        let [row, rows, slices] = self.extent;
        let starts = (0..slices).flat_map(move |z| (0..rows).map(move |y| self.offset([0, y, z])));
        starts.map(move |start| start..start + row)
    }

    pub fn raw_pitches(&self) -> [u64; 2] {
        self.pitches.map(|pitch| pitch as u64)
    }

    pub fn offset(&self, [x, y, z]: [usize; 3]) -> usize {
        let [row, slice] = self.pitches;
        x.saturating_add(y.saturating_mul(row)).saturating_add(z.saturating_mul(slice))
    }
}
