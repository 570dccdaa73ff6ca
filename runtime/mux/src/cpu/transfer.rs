//! Copies and fills, on all of a pool's threads when they are large.

use std::ops::Range;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed};

use super::Pool;

/// The least that is worth waking a thread for.
const PIECE: usize = 1 << 20;
/// A fill copies from its own start, in blocks that stay in the first-level cache.
const FILL_BLOCK: usize = 16 << 10;

/// # Safety
/// Both pointers are valid for `size` bytes, which do not overlap.
pub(super) unsafe fn copy(pool: &Pool, source: *const u8, destination: *mut u8, size: usize) {
    let [source, destination] = [source.cast_mut(), destination].map(AtomicPtr::new);
    in_pieces(pool, size, 1, |piece| {
        let [from, to] = [&source, &destination].map(|p| p.load(Relaxed).wrapping_add(piece.start));
        // SAFETY: the piece lies within both, and no other thread has it.
        unsafe { from.copy_to_nonoverlapping(to, piece.len()) }
    });
}

/// # Safety
/// `destination` is valid for `size` bytes, a multiple of the pattern's length.
pub(super) unsafe fn fill(pool: &Pool, destination: *mut u8, size: usize, pattern: &[u8]) {
    let destination = AtomicPtr::new(destination);
    let one_byte = pattern.iter().all(|&byte| byte == pattern[0]);
    let block = FILL_BLOCK.next_multiple_of(pattern.len());
    in_pieces(pool, size, pattern.len(), |piece| {
        let start = destination.load(Relaxed).wrapping_add(piece.start);
        // SAFETY: the piece is one or more whole patterns within the destination. Each copy reads
        // only bytes before those that it writes.
        unsafe {
            if one_byte {
                return start.write_bytes(pattern[0], piece.len());
            }
            start.copy_from_nonoverlapping(pattern.as_ptr(), pattern.len());
            let mut filled = pattern.len();
            while filled < piece.len() {
                let count = filled.min(block).min(piece.len() - filled);
                start.add(filled).copy_from_nonoverlapping(start, count);
                filled += count;
            }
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
