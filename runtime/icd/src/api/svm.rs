//! Shared virtual memory. Only devices that can follow any of the host's pointers have it, so it is
//! plain memory of the host's.

use std::ffi::c_void;

use opencl_sys::*;
use raddle::Buffer;

use super::call::{create, status};
use super::command::{Command, NewEvent, WaitList};
use super::map::{check_migration_flags, map_access};
use super::memory::KERNEL_ACCESS;
use super::part::fill_pattern;
use super::pointer::{In, Out};
use crate::error::{Result, ensure};
use crate::handle::{Handle, Shared};
use crate::objects::context::Context;
use crate::objects::device::BASE_ALIGNMENT;
use crate::objects::queue::Queue;
use crate::objects::work::Work;
use crate::user_data::UserData;

type FreeFunction = unsafe extern "C" fn(Handle<Queue>, cl_uint, *mut usize, UserData);

pub extern "C" fn clSVMAlloc(
    context: Handle<Context>,
    flags: cl_svm_mem_flags,
    size: usize,
    alignment: cl_uint,
) -> *mut c_void {
    create(Out::NOWHERE, || {
        let context = context.get()?;
        let has_svm = context.devices.iter().any(|device| device.has_svm());
        ensure!(has_svm, CL_INVALID_OPERATION, "no device has shared virtual memory");
        const FINE_ATOMICS: u64 = CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS;
        let is_valid = (flags & KERNEL_ACCESS).count_ones() <= 1
            && matches!(flags & !KERNEL_ACCESS, 0 | CL_MEM_SVM_FINE_GRAIN_BUFFER | FINE_ATOMICS);
        ensure!(is_valid, CL_INVALID_VALUE, "shared virtual memory has no flags {flags:#x}");
        let most = context.largest_allocation();
        ensure!(
            (1..=most).contains(&size),
            CL_INVALID_VALUE,
            "{size} bytes are not from 1 to {most}"
        );
        let is_power = alignment.count_ones() <= 1;
        ensure!(is_power, CL_INVALID_VALUE, "the alignment {alignment} is no power of 2");
        Ok(context.allocate_svm(size, BASE_ALIGNMENT.max(alignment as usize))?.cast())
    })
}

pub extern "C" fn clSVMFree(context: Handle<Context>, address: usize) {
    status(|| context.get().map(|context| context.free_svm(address)));
}

fn check_device(queue: &Queue) -> Result<()> {
    let device = &queue.device;
    ensure!(
        device.has_svm(),
        CL_INVALID_OPERATION,
        "{} has no shared virtual memory",
        device.name()
    );
    Ok(())
}

/// Fails unless the queue's device can use these bytes, as far as can be known.
fn check(queue: &Queue, first: *mut u8, size: usize) -> Result<()> {
    check_device(queue)?;
    ensure!(!first.is_null(), CL_INVALID_VALUE, "the pointer is null");
    let room = queue.context.svm_from(first.addr()).unwrap_or(isize::MAX as usize);
    ensure!(size <= room, CL_INVALID_VALUE, "{size} bytes pass the end of the allocation");
    Ok(())
}

fn wrap(queue: &Queue, first: *mut u8, size: usize) -> Result<Buffer<u8>> {
    // SAFETY: the program keeps the bytes valid, and leaves them alone, while its command runs.
    Ok(unsafe { Buffer::wrap_raw(&queue.device, first, size, queue.context.clone()) }?)
}

pub fn copy(queue: &Queue, to: *mut u8, from: *mut u8, size: usize, work: &mut Work) -> Result<()> {
    check(queue, to, size)?;
    check(queue, from, size)?;
    ensure!(to.addr().abs_diff(from.addr()) >= size, CL_MEM_COPY_OVERLAP, "the two sides overlap");
    Ok(work.recorder.copy(&wrap(queue, from, size)?, &wrap(queue, to, size)?)?)
}

pub fn fill(
    queue: &Queue,
    (to, size): (*mut u8, usize),
    pattern: In<u8>,
    length: usize,
    work: &mut Work,
) -> Result<()> {
    check(queue, to, size)?;
    let pattern = fill_pattern(pattern, length, to.addr(), size)?;
    Ok(work.recorder.fill_bytes(&wrap(queue, to, size)?, pattern)?)
}

fn free(
    queue: &Shared<Queue>,
    addresses: &[usize],
    function: Option<FreeFunction>,
    data: UserData,
) {
    let Some(function) = function else {
        return addresses.iter().for_each(|&address| queue.context.free_svm(address));
    };
    let mut list = addresses.to_vec();
    // SAFETY: the program gave this function and its data for this.
    unsafe { function(queue.handle(), list.len() as cl_uint, list.as_mut_ptr(), data) };
}

pub extern "C" fn clEnqueueSVMFree(
    queue: Handle<Queue>,
    length: cl_uint,
    addresses: In<usize>,
    function: Option<FreeFunction>,
    data: UserData,
    count: cl_uint,
    list: WaitList,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        check_device(&queue)?;
        let addresses = addresses.list(length, CL_INVALID_VALUE, "the list of pointers")?.to_vec();
        let kept = queue.clone();
        Command::new(&queue, CL_COMMAND_SVM_FREE, count, list, event)?
            .run(|work| work.call(move || free(&kept, &addresses, function, data)))
    })
}

pub extern "C" fn clEnqueueSVMMemcpy(
    queue: Handle<Queue>,
    blocks: cl_bool,
    to: *mut u8,
    from: *mut u8,
    size: usize,
    count: cl_uint,
    list: WaitList,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        let command = Command::new(&queue, CL_COMMAND_SVM_MEMCPY, count, list, event)?;
        command.blocking(blocks).run(|work| copy(&queue, to, from, size, work))
    })
}

pub extern "C" fn clEnqueueSVMMemFill(
    queue: Handle<Queue>,
    to: *mut u8,
    pattern: In<u8>,
    length: usize,
    size: usize,
    count: cl_uint,
    list: WaitList,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        Command::new(&queue, CL_COMMAND_SVM_MEMFILL, count, list, event)?
            .run(|work| fill(&queue, (to, size), pattern, length, work))
    })
}

pub extern "C" fn clEnqueueSVMMap(
    queue: Handle<Queue>,
    blocks: cl_bool,
    flags: cl_map_flags,
    first: *mut u8,
    size: usize,
    count: cl_uint,
    list: WaitList,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        check(&queue, first, size)?;
        ensure!(size > 0, CL_INVALID_VALUE, "the size is 0");
        map_access(flags)?;
        Command::new(&queue, CL_COMMAND_SVM_MAP, count, list, event)?.blocking(blocks).mark()
    })
}

pub extern "C" fn clEnqueueSVMUnmap(
    queue: Handle<Queue>,
    first: *mut u8,
    count: cl_uint,
    list: WaitList,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        check(&queue, first, 0)?;
        Command::new(&queue, CL_COMMAND_SVM_UNMAP, count, list, event)?.mark()
    })
}

pub extern "C" fn clEnqueueSVMMigrateMem(
    queue: Handle<Queue>,
    length: cl_uint,
    pointers: In<*mut u8>,
    sizes: In<usize>,
    flags: cl_mem_migration_flags,
    count: cl_uint,
    list: WaitList,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        check_device(&queue)?;
        let (pointers, sizes) = (pointers.slice(length as usize), sizes.slice(length as usize));
        ensure!(!pointers.is_empty(), CL_INVALID_VALUE, "there are no pointers");
        check_migration_flags(flags)?;
        for (index, &first) in pointers.iter().enumerate() {
            check(&queue, first, sizes.get(index).copied().unwrap_or(0))?;
        }
        Command::new(&queue, CL_COMMAND_SVM_MIGRATE_MEM, count, list, event)?.mark()
    })
}
