//! The commands that a command buffer of `cl_khr_command_buffer` records.

use std::ffi::c_void;

use opencl_sys::*;

use super::call::status;
use super::launch::{record_launch, sizes};
use super::part::{Part, Triple, fill_image, rectangle};
use super::pointer::{In, Out};
use super::svm;
use crate::error::{Result, ensure};
use crate::handle::{Handle, Shared};
use crate::objects::command_buffer::CommandBuffer;
use crate::objects::kernel::Kernel;
use crate::objects::memory::Memory;
use crate::objects::queue::Queue;
use crate::objects::work::Work;

/// The first three arguments of each call here.
type Head<'a> = (Handle<CommandBuffer>, Handle<Queue>, In<'a, cl_properties>);
/// The last four: the sync points to wait for, the new one, and a handle to change the command by.
type Tail<'a> = (cl_uint, In<'a, cl_sync_point_khr>, Out<cl_sync_point_khr>, *mut c_void);

/// Commands take effect in the order of recording, which meets every wait for a sync point.
fn record(
    (commands, queue, properties): Head,
    (count, list, point, mutable): Tail,
    record: impl FnOnce(&Shared<Queue>, &mut Work) -> Result<()>,
) -> Result<()> {
    let commands = commands.get()?;
    ensure!(queue.is_null(), CL_INVALID_COMMAND_QUEUE, "a command buffer has one queue; pass null");
    ensure!(properties.get().unwrap_or(0) == 0, CL_INVALID_VALUE, "a command has no properties");
    ensure!(mutable.is_null(), CL_INVALID_VALUE, "a recorded command cannot be changed");
    let waits = list.list(count, CL_INVALID_SYNC_POINT_WAIT_LIST_KHR, "the list of sync points")?;
    point.set(commands.record(waits, record)?);
    Ok(())
}

pub extern "C" fn clCommandBarrierWithWaitListKHR(
    commands: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: In<cl_properties>,
    count: cl_uint,
    list: In<cl_sync_point_khr>,
    point: Out<cl_sync_point_khr>,
    mutable: *mut c_void,
) -> cl_int {
    status(|| record((commands, queue, properties), (count, list, point, mutable), |_, _| Ok(())))
}

pub extern "C" fn clCommandCopyBufferKHR(
    commands: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: In<cl_properties>,
    source: Handle<Memory>,
    destination: Handle<Memory>,
    from: usize,
    to: usize,
    size: usize,
    count: cl_uint,
    list: In<cl_sync_point_khr>,
    point: Out<cl_sync_point_khr>,
    mutable: *mut c_void,
) -> cl_int {
    status(|| {
        record((commands, queue, properties), (count, list, point, mutable), |queue, work| {
            let from = Part::range(queue, source, from, size)?;
            from.copy_to(&Part::range(queue, destination, to, size)?, work)
        })
    })
}

pub extern "C" fn clCommandCopyBufferRectKHR(
    commands: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: In<cl_properties>,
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
    list: In<cl_sync_point_khr>,
    point: Out<cl_sync_point_khr>,
    mutable: *mut c_void,
) -> cl_int {
    status(|| {
        record((commands, queue, properties), (count, list, point, mutable), |queue, work| {
            let from =
                Part::of_buffer(queue, source, rectangle(from, region, [from_row, from_slice])?)?;
            let to = rectangle(to, region, [to_row, to_slice])?;
            from.copy_to(&Part::of_buffer(queue, destination, to)?, work)
        })
    })
}

pub extern "C" fn clCommandCopyImageKHR(
    commands: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: In<cl_properties>,
    source: Handle<Memory>,
    destination: Handle<Memory>,
    from: Triple,
    to: Triple,
    region: Triple,
    count: cl_uint,
    list: In<cl_sync_point_khr>,
    point: Out<cl_sync_point_khr>,
    mutable: *mut c_void,
) -> cl_int {
    status(|| {
        record((commands, queue, properties), (count, list, point, mutable), |queue, work| {
            let from = Part::of_image(queue, source, from, region)?;
            from.copy_to(&Part::of_image(queue, destination, to, region)?, work)
        })
    })
}

pub extern "C" fn clCommandCopyImageToBufferKHR(
    commands: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: In<cl_properties>,
    source: Handle<Memory>,
    destination: Handle<Memory>,
    from: Triple,
    region: Triple,
    to: usize,
    count: cl_uint,
    list: In<cl_sync_point_khr>,
    point: Out<cl_sync_point_khr>,
    mutable: *mut c_void,
) -> cl_int {
    status(|| {
        record((commands, queue, properties), (count, list, point, mutable), |queue, work| {
            let from = Part::of_image(queue, source, from, region)?;
            from.copy_to(&from.packed_in(queue, destination, to)?, work)
        })
    })
}

pub extern "C" fn clCommandCopyBufferToImageKHR(
    commands: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: In<cl_properties>,
    source: Handle<Memory>,
    destination: Handle<Memory>,
    from: usize,
    to: Triple,
    region: Triple,
    count: cl_uint,
    list: In<cl_sync_point_khr>,
    point: Out<cl_sync_point_khr>,
    mutable: *mut c_void,
) -> cl_int {
    status(|| {
        record((commands, queue, properties), (count, list, point, mutable), |queue, work| {
            let to = Part::of_image(queue, destination, to, region)?;
            to.packed_in(queue, source, from)?.copy_to(&to, work)
        })
    })
}

pub extern "C" fn clCommandFillBufferKHR(
    commands: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: In<cl_properties>,
    buffer: Handle<Memory>,
    pattern: In<u8>,
    length: usize,
    start: usize,
    size: usize,
    count: cl_uint,
    list: In<cl_sync_point_khr>,
    point: Out<cl_sync_point_khr>,
    mutable: *mut c_void,
) -> cl_int {
    status(|| {
        record((commands, queue, properties), (count, list, point, mutable), |queue, work| {
            Part::range(queue, buffer, start, size)?.fill(pattern, length, work)
        })
    })
}

pub extern "C" fn clCommandFillImageKHR(
    commands: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: In<cl_properties>,
    image: Handle<Memory>,
    color: In<u32>,
    origin: Triple,
    region: Triple,
    count: cl_uint,
    list: In<cl_sync_point_khr>,
    point: Out<cl_sync_point_khr>,
    mutable: *mut c_void,
) -> cl_int {
    status(|| {
        record((commands, queue, properties), (count, list, point, mutable), |queue, work| {
            fill_image(queue, image, color, [origin, region], work)
        })
    })
}

pub extern "C" fn clCommandSVMMemcpyKHR(
    commands: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: In<cl_properties>,
    to: *mut u8,
    from: *mut u8,
    size: usize,
    count: cl_uint,
    list: In<cl_sync_point_khr>,
    point: Out<cl_sync_point_khr>,
    mutable: *mut c_void,
) -> cl_int {
    status(|| {
        record((commands, queue, properties), (count, list, point, mutable), |queue, work| {
            svm::copy(queue, to, from, size, work)
        })
    })
}

pub extern "C" fn clCommandSVMMemFillKHR(
    commands: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: In<cl_properties>,
    to: *mut u8,
    pattern: In<u8>,
    length: usize,
    size: usize,
    count: cl_uint,
    list: In<cl_sync_point_khr>,
    point: Out<cl_sync_point_khr>,
    mutable: *mut c_void,
) -> cl_int {
    status(|| {
        record((commands, queue, properties), (count, list, point, mutable), |queue, work| {
            svm::fill(queue, (to, size), pattern, length, work)
        })
    })
}

pub extern "C" fn clCommandNDRangeKernelKHR(
    commands: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: In<cl_properties>,
    kernel: Handle<Kernel>,
    dimensions: cl_uint,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
    count: cl_uint,
    list: In<cl_sync_point_khr>,
    point: Out<cl_sync_point_khr>,
    mutable: *mut c_void,
) -> cl_int {
    status(|| {
        record((commands, queue, properties), (count, list, point, mutable), |queue, work| {
            let sizes = sizes(dimensions, [offset, global, local])?;
            record_launch(work, queue, &*kernel.get()?, sizes)
        })
    })
}
