//! Copies and fills as operations. Vulkan copies any bytes, but fills only whole words.

use ash::vk;
use raddle_mux::written::{Start, locate};
use raddle_mux::{Place, Result};

use crate::memory::Buffer;
use crate::recording::{Recording, Step};
use crate::rows::Rows;
use crate::segment::Operation;
use crate::staging::HostCopy;

/// About how much of any other fill is made on the host.
const SEED_BYTES: u64 = 64 << 10;

/// The most copies that become one.
const MAX_JOINED: usize = 256;

impl Recording<'_> {
    /// # Safety
    /// The places and the extent are those of a valid `CopyBlock`, and their handles are ours.
    pub unsafe fn copy(&mut self, source: Place, destination: Place, [x, y, z]: [u64; 3]) {
        // SAFETY: the caller vouches for the handles.
        let [(from, from_pitches, a), (to, to_pitches, b)] =
            [source, destination].map(|it| unsafe { locate::<Buffer>(it) });
        let rows = |start, end| {
            Rows::new([(start, from_pitches), (end, to_pitches)], [x * a.max(b), y, z])
        };
        let context = self.context.clone();
        let copy = match (from, to) {
            (Start::Buffer(from, start), Start::Buffer(to, end)) => {
                let regions = rows(start, end).each().collect();
                return self.operations.push(Operation::Copy {
                    from: from.raw,
                    to: to.raw,
                    regions,
                });
            }
            (Start::Buffer(buffer, start), Start::Host(host)) => {
                HostCopy { context, buffer, host, rows: rows(start, 0), reads: true }
            }
            (Start::Host(host), Start::Buffer(buffer, end)) => {
                HostCopy { context, buffer, host, rows: rows(0, end), reads: false }
            }
            (Start::Host(_), Start::Host(_)) => unreachable!("at most one side is the host's"),
        };
        self.on_host(Step::Copy(copy));
    }

    /// Fills the first row of a block, and copies that to the others.
    ///
    /// # Safety
    /// The block lies within its place, which is ours, and a row is a whole number of patterns.
    pub unsafe fn fill(&mut self, place: Place, [x, y, z]: [u64; 3], pattern: &[u8]) -> Result<()> {
        // SAFETY: the caller vouches for the handle.
        let (Start::Buffer(buffer, first), pitches, unit) = (unsafe { locate::<Buffer>(place) })
        else {
            unreachable!("the host's memory is never filled");
        };
        let rows = Rows::new([(first, pitches); 2], [x * unit, y, z]);
        self.fill_row(buffer.raw, first, rows.extent[0], pattern)?;
        let regions = Vec::from_iter(rows.each().skip(1).map(|row| row.src_offset(first)));
        if !regions.is_empty() {
            self.operations.push(Operation::Copy { from: buffer.raw, to: buffer.raw, regions });
        }
        Ok(())
    }

    fn fill_row(
        &mut self,
        buffer: vk::Buffer,
        offset: u64,
        size: u64,
        pattern: &[u8],
    ) -> Result<()> {
        let bytes: [u8; 4] = std::array::from_fn(|index| pattern[index % pattern.len()]);
        let repeats_a_word =
            (0..4 * pattern.len()).all(|index| pattern[index % pattern.len()] == bytes[index % 4]);
        if repeats_a_word && (offset | size).is_multiple_of(4) {
            self.operations.push(Operation::Fill {
                buffer,
                offset,
                size,
                word: u32::from_ne_bytes(bytes),
            });
            return Ok(());
        }
        let seed = pattern.repeat((size.min(SEED_BYTES) as usize).div_ceil(pattern.len()));
        let ((source, start), mut filled) = (self.keep(&seed, 1)?, seed.len() as u64);
        let source = source.raw;
        self.copy_bytes(
            source,
            buffer,
            vk::BufferCopy { src_offset: start, dst_offset: offset, size: filled },
        );
        while filled < size {
            let size = filled.min(size - filled);
            self.copy_bytes(
                buffer,
                buffer,
                vk::BufferCopy { src_offset: offset, dst_offset: offset + filled, size },
            );
            filled += size;
        }
        Ok(())
    }

    /// Copies between two buffers that come in rising order touch nothing of each other's. They
    /// become one operation, with no barrier between them.
    fn copy_bytes(&mut self, from: vk::Buffer, to: vk::Buffer, region: vk::BufferCopy) {
        if let Some(Operation::Copy { from: source, to: destination, regions }) =
            self.operations.last_mut()
            && (*source, *destination) == (from, to)
            && from != to
            && regions.len() < MAX_JOINED
            && regions.last().is_some_and(|last| last.dst_offset + last.size <= region.dst_offset)
        {
            return regions.push(region);
        }
        self.operations.push(Operation::Copy { from, to, regions: vec![region] });
    }
}
