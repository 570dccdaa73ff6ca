//! The rows of a copy.

use ash::vk;

/// Two blocks of one shape.
#[derive(Clone, Copy)]
pub struct Rows {
    /// The first byte of the source and of the destination, each with its pitches.
    sides: [(u64, [u64; 2]); 2],
    /// The bytes of a row, the rows of a slice, and the slices.
    pub extent: [u64; 3],
}

impl Rows {
    /// Rows that follow each other on both sides become one.
    pub fn new(sides: [(u64, [u64; 2]); 2], mut extent: [u64; 3]) -> Self {
        for axis in 1..3 {
            if extent[axis] > 1 && sides.iter().any(|(_, pitches)| pitches[axis - 1] != extent[0]) {
                break;
            }
            extent[0] *= std::mem::replace(&mut extent[axis], 1);
        }
        Self { sides, extent }
    }

    pub fn each(self) -> impl Iterator<Item = vk::BufferCopy> {
        let [size, rows, slices] = self.extent;
        (0..rows * slices).map(move |row| {
            let [src_offset, dst_offset] = self
                .sides
                .map(|(first, pitches)| first + row % rows * pitches[0] + row / rows * pitches[1]);
            vk::BufferCopy { src_offset, dst_offset, size }
        })
    }
}
