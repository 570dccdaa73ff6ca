//! Copies and fills, on all of a pool's threads when they are large.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::Pool;

/// The least that is worth waking a thread for.
const PIECE: usize = 1 << 20;
/// A fill copies from its own start, in blocks that stay in the first-level cache.
const FILL_BLOCK: usize = 16 << 10;

/// Where the rows of a block lie. Its *extent* is the bytes of a row, the rows of a slice, and the
/// slices.
#[derive(Clone, Copy)]
pub(super) struct Rows {
    pub first: *mut u8,
    pub pitches: [usize; 2],
}

// SAFETY: it only computes addresses.
unsafe impl Sync for Rows {}

impl Rows {
    fn at(&self, [x, y, z]: [usize; 3]) -> *mut u8 {
        self.first.wrapping_add(x + y * self.pitches[0] + z * self.pitches[1])
    }
}

/// # Safety
/// Both blocks are valid for `extent`, and share no byte.
pub(super) unsafe fn copy(pool: &Pool, source: Rows, destination: Rows, extent: [usize; 3]) {
    in_runs(pool, extent, 1, |start, size| {
        // SAFETY: the run lies within both, and no other thread has it.
        unsafe { source.at(start).copy_to_nonoverlapping(destination.at(start), size) }
    });
}

/// # Safety
/// `destination` is valid for `extent`, whose rows are a multiple of the pattern's length.
pub(super) unsafe fn fill(pool: &Pool, destination: Rows, extent: [usize; 3], pattern: &[u8]) {
    let one_byte = pattern.iter().all(|&byte| byte == pattern[0]);
    let block = FILL_BLOCK.next_multiple_of(pattern.len());
    in_runs(pool, extent, pattern.len(), |start, size| {
        let start = destination.at(start);
        // SAFETY: the run is one or more whole patterns within the destination. Each copy reads
        // only bytes before those that it writes.
        unsafe {
            if one_byte {
                return start.write_bytes(pattern[0], size);
            }
            start.copy_from_nonoverlapping(pattern.as_ptr(), pattern.len());
            let mut filled = pattern.len();
            while filled < size {
                let count = filled.min(block).min(size - filled);
                start.add(filled).copy_from_nonoverlapping(start, count);
                filled += count;
            }
        }
    });
}

/// Covers a block with runs of bytes that each lie in one row, and start at a multiple of `unit`.
fn in_runs(pool: &Pool, extent: [usize; 3], unit: usize, work: impl Fn([usize; 3], usize) + Sync) {
    let [row, rows, slices] = extent;
    in_pieces(pool, row * rows * slices, unit, |piece| {
        let mut start = [piece.start % row, piece.start / row % rows, piece.start / row / rows];
        let mut left = piece.len();
        while left > 0 {
            let [x, y, z] = start;
            let size = left.min(row - x);
            work(start, size);
            left -= size;
            start = if y + 1 < rows { [0, y + 1, z] } else { [0, 0, z + 1] };
        }
    });
}

/// Covers `0..size` with pieces that start at multiples of `unit`.
fn in_pieces(pool: &Pool, size: usize, unit: usize, work: impl Fn(Range<usize>) + Sync) {
    // Pieces are long, so that threads seldom fault in the same huge page.
    let piece = (size / (4 * pool.threads())).max(PIECE).next_multiple_of(unit);
    let next = AtomicUsize::new(0);
    pool.share(size.div_ceil(piece), &|_| {
        loop {
            let start = next.fetch_add(piece, Relaxed);
            if start >= size {
                return;
            }
            work(start..size.min(start + piece));
        }
    });
}
