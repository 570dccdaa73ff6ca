//! Reads, writes, copies and fills.

use opencl_sys::*;
use raddle::ImageKind;

use super::call::status;
use super::command::{Command, NewEvent, WaitList};
use super::part::{Part, Triple, fill_image, rectangle, rows};
use super::pointer::In;
use crate::error::Result;
use crate::handle::Handle;
use crate::objects::access::{Access, Rectangle};
use crate::objects::memory::Memory;
use crate::objects::queue::Queue;

pub extern "C" fn clEnqueueReadBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocks: cl_bool,
    start: usize,
    size: usize,
    pointer: *mut u8,
    count: cl_uint,
    list: WaitList,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        let part = Part::range(&queue, buffer, start, size)?;
        let command = Command::new(&queue, CL_COMMAND_READ_BUFFER, count, list, event)?;
        part.transfer(command.blocking(blocks), Access::Read, pointer, Rectangle::row(0, size))
    })
}

pub extern "C" fn clEnqueueWriteBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocks: cl_bool,
    start: usize,
    size: usize,
    pointer: *mut u8,
    count: cl_uint,
    list: WaitList,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        let part = Part::range(&queue, buffer, start, size)?;
        let command = Command::new(&queue, CL_COMMAND_WRITE_BUFFER, count, list, event)?;
        part.transfer(command.blocking(blocks), Access::Replace, pointer, Rectangle::row(0, size))
    })
}

pub extern "C" fn clEnqueueReadBufferRect(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocks: cl_bool,
    origin: Triple,
    host_origin: Triple,
    region: Triple,
    row_pitch: usize,
    slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    pointer: *mut u8,
    count: cl_uint,
    list: WaitList,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        let part =
            Part::of_buffer(&queue, buffer, rectangle(origin, region, [row_pitch, slice_pitch])?)?;
        let host = rectangle(host_origin, region, [host_row_pitch, host_slice_pitch])?;
        let command = Command::new(&queue, CL_COMMAND_READ_BUFFER_RECT, count, list, event)?;
        part.transfer(command.blocking(blocks), Access::Read, pointer, host)
    })
}

pub extern "C" fn clEnqueueWriteBufferRect(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocks: cl_bool,
    origin: Triple,
    host_origin: Triple,
    region: Triple,
    row_pitch: usize,
    slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    pointer: *mut u8,
    count: cl_uint,
    list: WaitList,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        let part =
            Part::of_buffer(&queue, buffer, rectangle(origin, region, [row_pitch, slice_pitch])?)?;
        let host = rectangle(host_origin, region, [host_row_pitch, host_slice_pitch])?;
        let command = Command::new(&queue, CL_COMMAND_WRITE_BUFFER_RECT, count, list, event)?;
        part.transfer(command.blocking(blocks), Access::Replace, pointer, host)
    })
}

/// Where the program has the texels of `part`. The layers of a 1-D array are its slices.
fn host_texels(part: &Part, row_pitch: usize, slice_pitch: usize) -> Result<Rectangle> {
    let kind = part.memory.texels()?.kind;
    let pitches = match kind.coordinates() {
        _ if kind == ImageKind::D1Array && slice_pitch > 0 => [slice_pitch, 0],
        3 => [row_pitch, slice_pitch],
        _ => [row_pitch, 0],
    };
    rows([0; 3], part.rectangle.extent, pitches)
}

pub extern "C" fn clEnqueueReadImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    blocks: cl_bool,
    origin: Triple,
    region: Triple,
    row_pitch: usize,
    slice_pitch: usize,
    pointer: *mut u8,
    count: cl_uint,
    list: WaitList,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        let part = Part::of_image(&queue, image, origin, region)?;
        let host = host_texels(&part, row_pitch, slice_pitch)?;
        let command = Command::new(&queue, CL_COMMAND_READ_IMAGE, count, list, event)?;
        part.transfer(command.blocking(blocks), Access::Read, pointer, host)
    })
}

pub extern "C" fn clEnqueueWriteImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    blocks: cl_bool,
    origin: Triple,
    region: Triple,
    row_pitch: usize,
    slice_pitch: usize,
    pointer: *mut u8,
    count: cl_uint,
    list: WaitList,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        let part = Part::of_image(&queue, image, origin, region)?;
        let host = host_texels(&part, row_pitch, slice_pitch)?;
        let command = Command::new(&queue, CL_COMMAND_WRITE_IMAGE, count, list, event)?;
        part.transfer(command.blocking(blocks), Access::Replace, pointer, host)
    })
}

pub extern "C" fn clEnqueueCopyBuffer(
    queue: Handle<Queue>,
    source: Handle<Memory>,
    destination: Handle<Memory>,
    from: usize,
    to: usize,
    size: usize,
    count: cl_uint,
    list: WaitList,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        Command::new(&queue, CL_COMMAND_COPY_BUFFER, count, list, event)?.run(|work| {
            let from = Part::range(&queue, source, from, size)?;
            from.copy_to(&Part::range(&queue, destination, to, size)?, work)
        })
    })
}

pub extern "C" fn clEnqueueCopyBufferRect(
    queue: Handle<Queue>,
    source: Handle<Memory>,
    destination: Handle<Memory>,
    from: Triple,
    to: Triple,
    region: Triple,
    from_row: usize,
    from_slice: usize,
    to_row: usize,
    to_slice: usize,
    count: cl_uint,
    list: WaitList,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        Command::new(&queue, CL_COMMAND_COPY_BUFFER_RECT, count, list, event)?.run(|work| {
            let from =
                Part::of_buffer(&queue, source, rectangle(from, region, [from_row, from_slice])?)?;
            let to = rectangle(to, region, [to_row, to_slice])?;
            from.copy_to(&Part::of_buffer(&queue, destination, to)?, work)
        })
    })
}

pub extern "C" fn clEnqueueCopyImage(
    queue: Handle<Queue>,
    source: Handle<Memory>,
    destination: Handle<Memory>,
    from: Triple,
    to: Triple,
    region: Triple,
    count: cl_uint,
    list: WaitList,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        Command::new(&queue, CL_COMMAND_COPY_IMAGE, count, list, event)?.run(|work| {
            let from = Part::of_image(&queue, source, from, region)?;
            from.copy_to(&Part::of_image(&queue, destination, to, region)?, work)
        })
    })
}

pub extern "C" fn clEnqueueCopyImageToBuffer(
    queue: Handle<Queue>,
    source: Handle<Memory>,
    destination: Handle<Memory>,
    from: Triple,
    region: Triple,
    to: usize,
    count: cl_uint,
    list: WaitList,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        Command::new(&queue, CL_COMMAND_COPY_IMAGE_TO_BUFFER, count, list, event)?.run(|work| {
            let from = Part::of_image(&queue, source, from, region)?;
            from.copy_to(&from.packed_in(&queue, destination, to)?, work)
        })
    })
}

pub extern "C" fn clEnqueueCopyBufferToImage(
    queue: Handle<Queue>,
    source: Handle<Memory>,
    destination: Handle<Memory>,
    from: usize,
    to: Triple,
    region: Triple,
    count: cl_uint,
    list: WaitList,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        Command::new(&queue, CL_COMMAND_COPY_BUFFER_TO_IMAGE, count, list, event)?.run(|work| {
            let to = Part::of_image(&queue, destination, to, region)?;
            to.packed_in(&queue, source, from)?.copy_to(&to, work)
        })
    })
}

pub extern "C" fn clEnqueueFillBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    pattern: In<u8>,
    length: usize,
    start: usize,
    size: usize,
    count: cl_uint,
    list: WaitList,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        Command::new(&queue, CL_COMMAND_FILL_BUFFER, count, list, event)?
            .run(|work| Part::range(&queue, buffer, start, size)?.fill(pattern, length, work))
    })
}

pub extern "C" fn clEnqueueFillImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    color: In<u32>,
    origin: Triple,
    region: Triple,
    count: cl_uint,
    list: WaitList,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        Command::new(&queue, CL_COMMAND_FILL_IMAGE, count, list, event)?
            .run(|work| fill_image(&queue, image, color, [origin, region], work))
    })
}
