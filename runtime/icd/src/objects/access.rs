//! Which bytes a command touches, and how.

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
    pub fn of_kernel(writes: bool) -> Self {
        if writes { Self::Update } else { Self::Read }
    }

    /// The same, of all the bytes that `part` spans.
    pub fn of_span(self, part: Rectangle) -> Self {
        let has_gaps = part.span() > part.extent.iter().product();
        if self == Self::Replace && has_gaps { Self::Update } else { self }
    }
}
