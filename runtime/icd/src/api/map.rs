//! The commands that bring memory objects to the host, or to a device.
//!
//! An object is always mapped at the host's side of its storage. Bytes are copied only for a device
//! that has memory of its own.

use std::ffi::c_void;

use opencl_sys::*;

use super::call::{create, status};
use super::command::{Command, NewEvent, WaitList};
use super::part::{Part, Triple, owned};
use super::pointer::{In, Out};
use crate::error::{Result, ensure, refuse};
use crate::handle::Handle;
use crate::lock;
use crate::objects::access::Access;
use crate::objects::memory::{Mapping, Memory};
use crate::objects::queue::Queue;

/// What a mapping with these flags does with the bytes. With none, it may do anything.
pub fn map_access(flags: cl_map_flags) -> Result<Access> {
    match flags {
        CL_MAP_READ => Ok(Access::Read),
        CL_MAP_WRITE_INVALIDATE_REGION => Ok(Access::Replace),
        _ if flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0 => Ok(Access::Update),
        _ => refuse!(CL_INVALID_VALUE, "a mapping has no flags {flags:#x}"),
    }
}

/// Whether the queue's device has the only copy that commands use.
fn is_apart(queue: &Queue, memory: &Memory) -> bool {
    !queue.device.shares_memory() && !memory.storage.migrates()
}

fn map(command: Command<'_>, part: &Part, flags: cl_map_flags) -> Result<*mut c_void> {
    let (access, rectangle) = (map_access(flags)?, part.rectangle);
    if flags & CL_MAP_READ != 0 {
        part.check_host_may(Access::Read)?;
    }
    if flags & !CL_MAP_READ != 0 {
        part.check_host_may(Access::Update)?;
    }
    if !is_apart(command.queue(), &part.memory) {
        part.bring_to_host(command, access)?;
    } else if access == Access::Replace {
        command.mark()?;
    } else {
        command
            .run(|work| part.record_transfer(work, Access::Read, part.host(), rectangle.pitches))?;
    }
    lock(&part.memory.mappings).push(Mapping { rectangle, writes: access != Access::Read });
    Ok(part.host().cast())
}

pub extern "C" fn clEnqueueMapBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocks: cl_bool,
    flags: cl_map_flags,
    start: usize,
    size: usize,
    count: cl_uint,
    list: WaitList,
    event: NewEvent,
    code: Out<cl_int>,
) -> *mut c_void {
    create(code, || {
        let queue = queue.get()?;
        let part = Part::range(&queue, buffer, start, size)?;
        ensure!(size > 0, CL_INVALID_VALUE, "the size is 0");
        let command = Command::new(&queue, CL_COMMAND_MAP_BUFFER, count, list, event)?;
        map(command.blocking(blocks), &part, flags)
    })
}

pub extern "C" fn clEnqueueMapImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    blocks: cl_bool,
    flags: cl_map_flags,
    origin: Triple,
    region: Triple,
    row_pitch: Out<usize>,
    slice_pitch: Out<usize>,
    count: cl_uint,
    list: WaitList,
    event: NewEvent,
    code: Out<cl_int>,
) -> *mut c_void {
    create(code, || {
        let queue = queue.get()?;
        let part = Part::of_image(&queue, image, origin, region)?;
        let texels = part.memory.texels()?;
        let has_room =
            !row_pitch.is_null() && (!slice_pitch.is_null() || texels.slice_pitch() == 0);
        ensure!(has_room, CL_INVALID_VALUE, "there is nowhere to put a pitch");
        row_pitch.set(texels.row_pitch);
        slice_pitch.set(texels.slice_pitch());
        let command = Command::new(&queue, CL_COMMAND_MAP_IMAGE, count, list, event)?;
        map(command.blocking(blocks), &part, flags)
    })
}

pub extern "C" fn clEnqueueUnmapMemObject(
    queue: Handle<Queue>,
    memory: Handle<Memory>,
    pointer: *mut u8,
    count: cl_uint,
    list: WaitList,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        let memory = owned(&queue, memory)?;
        let command = Command::new(&queue, CL_COMMAND_UNMAP_MEM_OBJECT, count, list, event)?;
        let Some(Mapping { rectangle, writes }) = memory.unmap(pointer) else {
            refuse!(CL_INVALID_VALUE, "the object is not mapped at {pointer:p}");
        };
        if !writes || !is_apart(&queue, &memory) {
            return command.mark();
        }
        let part = Part { memory, rectangle };
        command.run(|work| part.record_transfer(work, Access::Replace, pointer, rectangle.pitches))
    })
}

pub fn check_migration_flags(flags: cl_mem_migration_flags) -> Result<()> {
    let unknown = flags & !(CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED);
    ensure!(unknown == 0, CL_INVALID_VALUE, "a migration has no flags {unknown:#x}");
    Ok(())
}

pub extern "C" fn clEnqueueMigrateMemObjects(
    queue: Handle<Queue>,
    length: cl_uint,
    objects: In<Handle<Memory>>,
    flags: cl_mem_migration_flags,
    count: cl_uint,
    list: WaitList,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        let objects = objects.slice(length as usize);
        ensure!(!objects.is_empty(), CL_INVALID_VALUE, "there are no memory objects");
        check_migration_flags(flags)?;
        Command::new(&queue, CL_COMMAND_MIGRATE_MEM_OBJECTS, count, list, event)?.run(|work| {
            for &memory in objects {
                let memory = owned(&queue, memory)?;
                match flags {
                    0 => drop(work.buffer(&memory, false)?),
                    CL_MIGRATE_MEM_OBJECT_HOST => {
                        work.on_host(&memory, 0..memory.size, Access::Read)
                    }
                    // Contents that are undefined need not move.
                    _ => {}
                }
            }
            Ok(())
        })
    })
}

pub extern "C" fn clEnqueueNativeKernel(
    queue: Handle<Queue>,
    function: Option<unsafe extern "C" fn(*mut c_void)>,
    arguments: In<u8>,
    size: usize,
    length: cl_uint,
    buffers: In<Handle<Memory>>,
    places: In<usize>,
    count: cl_uint,
    list: WaitList,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        ensure!(
            queue.device.runs_host_code(),
            CL_INVALID_OPERATION,
            "the device runs no native kernels"
        );
        let Some(function) = function else { refuse!(CL_INVALID_VALUE, "the function is null") };
        ensure!(
            arguments.is_null() == (size == 0),
            CL_INVALID_VALUE,
            "the arguments do not suit their size"
        );
        let buffers = buffers.list(length, CL_INVALID_VALUE, "the list of buffers")?;
        let places = places.list(length, CL_INVALID_VALUE, "the list of their places")?;
        Command::new(&queue, CL_COMMAND_NATIVE_KERNEL, count, list, event)?.run(|work| {
            // The copy is aligned for any struct of C's.
            let mut copy = vec![0u128; size.div_ceil(size_of::<u128>())];
            let bytes = &mut bytemuck::cast_slice_mut(&mut copy)[..size];
            bytes.copy_from_slice(arguments.slice(size));
            for (&buffer, place) in buffers.iter().zip(places) {
                let from = bytes.get_mut(place.wrapping_sub(arguments.address().addr())..);
                let Some(place) = from.and_then(<[u8]>::first_chunk_mut) else {
                    refuse!(CL_INVALID_VALUE, "a buffer's place is not among the arguments");
                };
                let mut address = 0;
                if !buffer.is_null() {
                    let buffer = owned(&queue, buffer)?;
                    work.on_host(&buffer, 0..buffer.size, Access::Update);
                    address = buffer.host().expose_provenance();
                }
                *place = address.to_ne_bytes();
            }
            work.call(move || {
                let mut copy = copy.clone();
                let arguments = if size == 0 { std::ptr::null_mut() } else { copy.as_mut_ptr() };
                // SAFETY: the program gave this function for these arguments.
                unsafe { function(arguments.cast()) }
            })
        })
    })
}
