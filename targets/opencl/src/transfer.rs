//! Copies and fills as the driver's calls. Where OpenCL asks more of offsets, pitches and patterns
//! than the contract does, one command becomes several.

use opencl_sys::*;
use raddle_mux::counted::object;
use raddle_mux::written::{Start, locate};
use raddle_mux::{Capabilities, Place, Region, Result};

use crate::memory::Buffer;
use crate::objects::enqueue;
use crate::recording::{Recording, Step};
use crate::staging::{self, Staged};

/// The longest pattern that a driver repeats.
const MAX_PATTERN: usize = 128;
/// About how much of a longer pattern's fill is made on the host.
const SEED_BYTES: usize = 64 << 10;

/// The first byte of a transfer.
#[derive(Clone, Copy)]
pub enum Spot {
    Host(*mut u8),
    Buffer(cl_mem, usize),
}

impl Spot {
    /// # Safety
    /// The handle is a live one of ours.
    pub unsafe fn of(region: Region) -> Self {
        // SAFETY: the caller vouches for the handle.
        Self::Buffer(unsafe { object::<Buffer>(region.buffer.0) }.mem.raw(), region.offset as usize)
    }

    fn plus(self, bytes: usize) -> Self {
        match self {
            Self::Host(address) => Self::Host(address.wrapping_add(bytes)),
            Self::Buffer(mem, offset) => Self::Buffer(mem, offset + bytes),
        }
    }
}

/// A block's first byte, and its pitches.
type Rows = (Spot, [usize; 2]);

/// The rows of a place, and the size of a texel if it is an image, or else 1.
///
/// # Safety
/// The handle is a live one of ours.
unsafe fn rows(place: Place) -> (Rows, usize) {
    // SAFETY: the caller vouches for the handle.
    let (start, pitches, unit) = unsafe { locate::<Buffer>(place) };
    let spot = match start {
        Start::Host(address) => Spot::Host(address),
        Start::Buffer(buffer, offset) => Spot::Buffer(buffer.mem.raw(), offset as usize),
    };
    ((spot, sizes(pitches)), unit as usize)
}

fn sizes<const N: usize>(numbers: [u64; N]) -> [usize; N] {
    numbers.map(|number| number as usize)
}

fn packed(spot: Spot, [row, rows, _]: [usize; 3]) -> Rows {
    (spot, [row, row * rows])
}

fn is_packed((_, pitches): Rows, [row, rows, slices]: [usize; 3]) -> bool {
    (rows == 1 || pitches[0] == row) && (slices == 1 || pitches[1] == row * rows)
}

/// Adds a step that is one `clEnqueue...` call.
macro_rules! push {
    ($recording:expr, $($call:tt)*) => {
        // SAFETY: the command was valid, and a step runs only while what it names is alive.
        $recording.steps.push(Step::Transfer(Box::new(move |queue| unsafe { enqueue!(queue, $($call)*) })))
    };
}

impl Recording<'_> {
    pub fn copy(&mut self, source: Spot, destination: Spot, size: usize) {
        let is_staged =
            size >= staging::CHUNK && !self.context.device.can(Capabilities::UNIFIED_MEMORY);
        match (source, destination) {
            (Spot::Buffer(from, start), Spot::Buffer(to, offset)) => {
                push!(self, clEnqueueCopyBuffer(from, to, start, offset, size));
            }
            (Spot::Buffer(mem, offset), Spot::Host(host))
            | (Spot::Host(host), Spot::Buffer(mem, offset))
                if is_staged =>
            {
                let reads = matches!(destination, Spot::Host(_));
                self.steps.push(Step::Staged(Staged { mem, offset, host, size, reads }));
            }
            (Spot::Buffer(mem, offset), Spot::Host(host)) => {
                push!(self, clEnqueueReadBuffer(mem, CL_FALSE, offset, size, host.cast()));
            }
            (Spot::Host(host), Spot::Buffer(mem, offset)) => {
                push!(self, clEnqueueWriteBuffer(mem, CL_FALSE, offset, size, host.cast()));
            }
            (Spot::Host(_), Spot::Host(_)) => unreachable!("at most one side is the host's"),
        }
    }

    pub fn fill(&mut self, destination: Spot, size: usize, pattern: &[u8]) -> Result<()> {
        let unit = pattern.len();
        if let Spot::Buffer(mem, offset) = destination
            && unit.is_power_of_two()
            && unit <= MAX_PATTERN
            && offset.is_multiple_of(unit)
        {
            let pattern = Box::<[u8]>::from(pattern);
            push!(self, clEnqueueFillBuffer(mem, pattern.as_ptr().cast(), unit, offset, size));
            return Ok(());
        }
        let seed = pattern.repeat(size.min(SEED_BYTES).div_ceil(unit));
        let (source, mut filled) = (self.keep(self.context.buffer_of(&seed)?), seed.len());
        self.copy(Spot::Buffer(source, 0), destination, filled);
        while filled < size {
            let more = filled.min(size - filled);
            self.copy(destination, destination.plus(filled), more);
            filled += more;
        }
        Ok(())
    }

    /// # Safety
    /// The command is valid, and its handle is ours.
    pub unsafe fn fill_image(
        &mut self,
        place: Place,
        extent: [u64; 3],
        texel: &[u8],
    ) -> Result<()> {
        // SAFETY: the caller vouches for the handle.
        let ((to, _), [x, y, z]) = (unsafe { rows(place) }, sizes(extent));
        let (extent, size) = ([x * texel.len(), y, z], x * texel.len() * y * z);
        if is_packed(to, extent) {
            return self.fill(to.0, size, texel);
        }
        let between = Spot::Buffer(self.scratch(size)?, 0);
        self.fill(between, size, texel)?;
        self.copy_rows(packed(between, extent), to, extent);
        Ok(())
    }

    /// # Safety
    /// The command is valid, and its handles are ours.
    pub unsafe fn copy_block(
        &mut self,
        source: Place,
        destination: Place,
        extent: [u64; 3],
    ) -> Result<()> {
        // SAFETY: the caller vouches for the handles.
        let ((mut from, a), (to, b)) = unsafe { (rows(source), rows(destination)) };
        let [x, y, z] = sizes(extent);
        let extent = [x * a.max(b), y, z];
        // Within one buffer, a driver takes only equal pitches, and may see an overlap where none is.
        if matches!((from.0, to.0), (Spot::Buffer(a, _), Spot::Buffer(b, _)) if a == b) {
            let between = packed(Spot::Buffer(self.scratch(extent.iter().product())?, 0), extent);
            self.copy_rows(from, between, extent);
            from = between;
        }
        self.copy_rows(from, to, extent);
        Ok(())
    }

    /// The two lie in different memory.
    fn copy_rows(&mut self, from: Rows, to: Rows, extent @ [row, rows, slices]: [usize; 3]) {
        if is_packed(from, extent) && is_packed(to, extent) {
            return self.copy(from.0, to.0, row * rows * slices);
        }
        // A driver takes only slices that lie a whole number of rows apart.
        if slices > 1 && [from, to].iter().any(|(_, [row, slice])| !slice.is_multiple_of(*row)) {
            let slice = |(spot, pitches): Rows, z| (spot.plus(z * pitches[1]), pitches);
            return (0..slices)
                .for_each(|z| self.copy_rows(slice(from, z), slice(to, z), [row, rows, 1]));
        }
        let [[a, b], [c, d]] =
            [from, to].map(|(_, [row, slice])| [row, if slices > 1 { slice } else { 0 }]);
        let origin =
            |spot| if let Spot::Buffer(_, offset) = spot { [offset, 0, 0] } else { [0; 3] };
        let (start, end) = (origin(from.0), origin(to.0));
        match (from.0, to.0) {
            (Spot::Buffer(from, _), Spot::Buffer(to, _)) => {
                push!(
                    self,
                    clEnqueueCopyBufferRect(
                        from,
                        to,
                        start.as_ptr(),
                        end.as_ptr(),
                        extent.as_ptr(),
                        a,
                        b,
                        c,
                        d
                    )
                );
            }
            (Spot::Buffer(mem, _), Spot::Host(host)) => {
                push!(
                    self,
                    clEnqueueReadBufferRect(
                        mem,
                        CL_FALSE,
                        start.as_ptr(),
                        end.as_ptr(),
                        extent.as_ptr(),
                        a,
                        b,
                        c,
                        d,
                        host.cast()
                    )
                );
            }
            (Spot::Host(host), Spot::Buffer(mem, _)) => {
                push!(
                    self,
                    clEnqueueWriteBufferRect(
                        mem,
                        CL_FALSE,
                        end.as_ptr(),
                        start.as_ptr(),
                        extent.as_ptr(),
                        c,
                        d,
                        a,
                        b,
                        host.cast()
                    )
                );
            }
            (Spot::Host(_), Spot::Host(_)) => unreachable!("at most one side is the host's"),
        }
    }
}
