//! The parts of memory objects that commands name, and what commands do with them. Queues and
//! command buffers share these.

use opencl_sys::*;
use raddle::image::ColorClass;
use raddle::{Block, Color};

use super::command::Command;
use super::memory::check_range;
use super::pointer::In;
use crate::error::{Result, ensure, refuse};
use crate::handle::{Handle, Shared};
use crate::objects::access::{Access, Rectangle};
use crate::objects::memory::Memory;
use crate::objects::queue::Queue;
use crate::objects::work::Work;

/// The most bytes that are copied on the calling thread. More are worth sharing among the cores.
const COPIED_AT_ONCE: usize = 256 << 10;

/// An origin or a region.
pub type Triple<'a> = In<'a, [usize; 3]>;

/// Bytes that lie within a memory object.
pub struct Part {
    pub memory: Shared<Memory>,
    pub rectangle: Rectangle,
}

/// An object of the queue's context.
pub fn owned(queue: &Queue, memory: Handle<Memory>) -> Result<Shared<Memory>> {
    let memory = memory.get()?;
    queue.context.check_owns(&memory.context, "the memory object")?;
    Ok(memory)
}

fn buffer(queue: &Queue, memory: Handle<Memory>) -> Result<Shared<Memory>> {
    let memory = owned(queue, memory)?;
    ensure!(
        memory.image.is_none(),
        CL_INVALID_MEM_OBJECT,
        "an image was given in place of a buffer"
    );
    Ok(memory)
}

fn extent(region: Triple) -> Result<[usize; 3]> {
    let extent = region.required("the region")?;
    ensure!(!extent.contains(&0), CL_INVALID_VALUE, "the region {extent:?} is empty");
    Ok(extent)
}

/// Rows from `origin` on. A pitch of 0 leaves no gaps.
pub fn rows(origin: [usize; 3], extent: [usize; 3], [row, slice]: [usize; 2]) -> Result<Rectangle> {
    let row = if row == 0 { extent[0] } else { row };
    let least = row.saturating_mul(extent[1]);
    let slice = if slice == 0 { least } else { slice };
    ensure!(row >= extent[0], CL_INVALID_VALUE, "rows of {} bytes are {row} apart", extent[0]);
    ensure!(slice >= least, CL_INVALID_VALUE, "slices of {least} bytes are {slice} apart");
    let steps = origin.iter().zip([1, row, slice]);
    let start =
        steps.fold(0usize, |sum, (index, step)| sum.saturating_add(index.saturating_mul(step)));
    let rectangle = Rectangle { start, extent, pitches: [row, slice] };
    ensure!(rectangle.end() <= isize::MAX as usize, CL_INVALID_VALUE, "the region is too large");
    Ok(rectangle)
}

/// Like [`rows`], for the calls that end in `Rect`.
pub fn rectangle(origin: Triple, region: Triple, pitches: [usize; 2]) -> Result<Rectangle> {
    let rectangle = rows(origin.required("the origin")?, extent(region)?, pitches)?;
    let [row, slice] = rectangle.pitches;
    let is_whole = slice.is_multiple_of(row);
    ensure!(is_whole, CL_INVALID_VALUE, "a slice of {slice} bytes is not whole rows of {row}");
    Ok(rectangle)
}

impl Part {
    pub fn range(queue: &Queue, memory: Handle<Memory>, start: usize, size: usize) -> Result<Self> {
        Self::of_buffer(queue, memory, Rectangle::row(start, size))
    }

    pub fn of_buffer(queue: &Queue, memory: Handle<Memory>, rectangle: Rectangle) -> Result<Self> {
        let memory = buffer(queue, memory)?;
        check_range(&memory, rectangle.start, rectangle.span())?;
        Ok(Self { memory, rectangle })
    }

    pub fn of_image(
        queue: &Queue,
        image: Handle<Memory>,
        origin: Triple,
        region: Triple,
    ) -> Result<Self> {
        let memory = owned(queue, image)?;
        let texels = memory.texels()?;
        ensure!(
            queue.device.has_images(),
            CL_INVALID_OPERATION,
            "{} has no images",
            queue.device.name()
        );
        let (origin, extent, whole) =
            (origin.required("the origin")?, extent(region)?, texels.extent);
        let fits = (0..3).all(|axis| origin[axis].saturating_add(extent[axis]) <= whole[axis]);
        ensure!(fits, CL_INVALID_VALUE, "{extent:?} from {origin:?} on does not lie in {whole:?}");
        Ok(Self { rectangle: texels.rectangle(origin, extent), memory })
    }

    /// As many bytes of a buffer as this has, with no gaps between its rows.
    pub fn packed_in(&self, queue: &Queue, buffer: Handle<Memory>, start: usize) -> Result<Self> {
        Self::of_buffer(queue, buffer, rows([start, 0, 0], self.rectangle.extent, [0; 2])?)
    }

    /// Its first byte on the host.
    pub fn host(&self) -> *mut u8 {
        self.memory.host().wrapping_add(self.rectangle.start)
    }

    pub fn block(&self, work: &mut Work, access: Access) -> Result<Block> {
        work.block(&self.memory, self.rectangle, access)
    }

    /// Fails unless its flags let the host do this.
    pub fn check_host_may(&self, access: Access) -> Result<()> {
        let (forbids, verb) = match access {
            Access::Read => (CL_MEM_HOST_WRITE_ONLY, "read"),
            _ => (CL_MEM_HOST_READ_ONLY, "write"),
        };
        let may = !self.memory.is(forbids | CL_MEM_HOST_NO_ACCESS);
        ensure!(may, CL_INVALID_OPERATION, "the object's flags do not let the host {verb} it");
        Ok(())
    }

    /// Enqueues a copy to or from `rows` of the program's memory at `pointer`.
    pub fn transfer(
        &self,
        command: Command<'_>,
        access: Access,
        pointer: *mut u8,
        rows: Rectangle,
    ) -> Result<()> {
        ensure!(!pointer.is_null(), CL_INVALID_VALUE, "the host pointer is null");
        self.check_host_may(access)?;
        let (ours, theirs) = (self.host(), pointer.wrapping_add(rows.start));
        let in_place = command.queue().device.shares_memory();
        let is_same = ours == theirs && (rows.pitches == self.rectangle.pitches || rows.is_row());
        if in_place && is_same {
            // The program's memory is the object's own, as with `CL_MEM_USE_HOST_PTR`.
            return self.bring_to_host(command, access);
        }
        let size = rows.extent[0];
        let is_quick =
            in_place && !self.memory.storage.migrates() && rows.is_row() && size <= COPIED_AT_ONCE;
        let (from, to) = if access == Access::Read { (ours, theirs) } else { (theirs, ours) };
        // SAFETY: the part lies in its object, and the program vouches for its own bytes.
        let shortcut = is_quick.then_some(|| unsafe { from.copy_to(to, size) });
        command.run_or(shortcut, |work| self.record_transfer(work, access, theirs, rows.pitches))
    }

    /// Records a copy to or from memory that the program keeps valid until it has ended.
    pub fn record_transfer(
        &self,
        work: &mut Work,
        access: Access,
        first: *mut u8,
        pitches: [usize; 2],
    ) -> Result<()> {
        let block = self.block(work, access)?;
        // SAFETY: the program vouches for the rows, and leaves them alone meanwhile.
        Ok(unsafe {
            match access {
                Access::Read => work.recorder.read_raw(&block, first, pitches),
                _ => work.recorder.write_raw(&block, first, pitches),
            }
        }?)
    }

    /// Enqueues a command after which the host's side of the storage has its latest bytes. It is
    /// for a storage that migrates, or a device that shares the host's memory.
    pub fn bring_to_host(&self, command: Command<'_>, access: Access) -> Result<()> {
        let bytes = self.rectangle.start..self.rectangle.end();
        command.run_or((!self.memory.storage.migrates()).then_some(|| ()), |work| {
            work.on_host(&self.memory, bytes, access.of_span(self.rectangle));
            Ok(())
        })
    }

    pub fn copy_to(&self, destination: &Self, work: &mut Work) -> Result<()> {
        if let (Some(from), Some(to)) = (&self.memory.image, &destination.memory.image) {
            let (from, to) = (from.format, to.format);
            ensure!(from == to, CL_IMAGE_FORMAT_MISMATCH, "{from} cannot be copied to {to}");
        }
        let differs =
            |axis: usize| self.rectangle.pitches[axis] != destination.rectangle.pitches[axis];
        let is_uneven = self.memory == destination.memory && differs(0) && differs(1);
        ensure!(!is_uneven, CL_INVALID_VALUE, "a copy within one buffer has two sets of pitches");
        let (from, to) =
            (self.block(work, Access::Read)?, destination.block(work, Access::Replace)?);
        Ok(work.recorder.copy_block(&from, &to)?)
    }

    /// Repeats `pattern` over a range of a buffer.
    pub fn fill(&self, pattern: In<u8>, size: usize, work: &mut Work) -> Result<()> {
        let bytes = self.rectangle.start..self.rectangle.end();
        let pattern = fill_pattern(pattern, size, bytes.start, bytes.len())?;
        let destination = work.bytes(&self.memory, bytes, Access::Replace)?;
        Ok(work.recorder.fill_bytes(&destination, pattern)?)
    }
}

/// Checks a pattern for a fill of `size` bytes from `start` on.
pub fn fill_pattern(
    pattern: In<'_, u8>,
    length: usize,
    start: usize,
    size: usize,
) -> Result<&[u8]> {
    ensure!(!pattern.is_null(), CL_INVALID_VALUE, "the pattern is null");
    let is_a_type = length.is_power_of_two() && length <= 128;
    ensure!(is_a_type, CL_INVALID_VALUE, "a pattern of {length} bytes is no power of 2 up to 128");
    let is_whole = start.is_multiple_of(length) && size.is_multiple_of(length);
    ensure!(
        is_whole,
        CL_INVALID_VALUE,
        "the start and the size are not whole patterns of {length}"
    );
    Ok(pattern.slice(length))
}

pub fn fill_image(
    queue: &Queue,
    image: Handle<Memory>,
    color: In<u32>,
    [origin, region]: [Triple; 2],
    work: &mut Work,
) -> Result<()> {
    let Part { memory, .. } = Part::of_image(queue, image, origin, region)?;
    let format = memory.texels()?.format;
    let is_depth = format.order() == raddle::ChannelOrder::Depth;
    let color = match *color.slice(if is_depth { 1 } else { 4 }) {
        [depth] => Color::from_bits(ColorClass::Float, [depth; 4]),
        [r, g, b, a] => Color::from_bits(format.class(), [r, g, b, a]),
        _ => refuse!(CL_INVALID_VALUE, "the colour is null"),
    };
    let whole = work.image(&memory, true)?.block();
    let texels = whole.part(origin.required("the origin")?, extent(region)?)?;
    Ok(work.recorder.fill_image(&texels, color)?)
}
