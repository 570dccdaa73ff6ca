//! Launching kernels.

use std::sync::Arc;

use opencl_sys::*;

use super::call::status;
use super::command::{Command, NewEvent, WaitList};
use super::pointer::In;
use crate::error::{Result, ensure};
use crate::handle::Handle;
use crate::objects::kernel::Kernel;
use crate::objects::queue::Queue;
use crate::objects::repeat::{Recall, Sizes};
use crate::objects::work::Work;

pub extern "C" fn clEnqueueNDRangeKernel(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: cl_uint,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
    count: cl_uint,
    list: WaitList,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        let command = Command::new(&queue, CL_COMMAND_NDRANGE_KERNEL, count, list, event)?;
        enqueue(command, kernel, sizes(dimensions, [offset, global, local])?)
    })
}

pub extern "C" fn clEnqueueTask(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    count: cl_uint,
    list: WaitList,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        enqueue(
            Command::new(&queue, CL_COMMAND_TASK, count, list, event)?,
            kernel,
            [&[], &[1], &[1]],
        )
    })
}

fn enqueue(command: Command<'_>, kernel: Handle<Kernel>, sizes: Sizes<'_>) -> Result<()> {
    let (queue, kernel) = (command.queue(), kernel.get()?);
    // A timed launch has the marks of its own event among its commands.
    match if command.is_timed() { Recall::New } else { kernel.recall(queue, sizes) } {
        Recall::New => command.run(|work| record_launch(work, queue, &kernel, sizes)),
        Recall::Kept(work) => command.replay(&work),
        Recall::Again => {
            let mut work = queue.work();
            record_launch(&mut work, queue, &kernel, sizes)?;
            let work = Arc::new(work.finish());
            kernel.keep(queue, sizes, &work);
            command.replay(&work)
        }
    }
}

pub(super) fn sizes(dimensions: cl_uint, given: [In<'_, usize>; 3]) -> Result<Sizes<'_>> {
    let is_known = (1..=3).contains(&dimensions);
    ensure!(is_known, CL_INVALID_WORK_DIMENSION, "there are {dimensions} dimensions; give 1 to 3");
    let [offset, global, local] = given.map(|s| s.slice(dimensions as usize));
    // With no global size there are no work-items.
    let global = if global.is_empty() { &[0; 3][..dimensions as usize] } else { global };
    Ok([offset, global, local])
}

/// Adds a launch to `work`, with the arguments that its kernel has now.
pub(super) fn record_launch(
    work: &mut Work,
    queue: &Queue,
    kernel: &Kernel,
    [offset, global, local]: Sizes<'_>,
) -> Result<()> {
    queue.context.check_owns(&kernel.program.context, "the kernel")?;
    let code = kernel.on(&queue.device, CL_INVALID_PROGRAM_EXECUTABLE)?;
    let mut launch = code.kernel.launch(global);
    if !offset.is_empty() {
        let fits =
            offset.iter().zip(global).all(|(first, size)| first.checked_add(*size).is_some());
        ensure!(fits, CL_INVALID_GLOBAL_OFFSET, "the offset {offset:?} takes ids past 2^64");
        launch = launch.offset(offset);
    }
    if !local.is_empty() && !global.contains(&0) {
        let most = queue.device.info().max_group_size.max(1) as usize;
        let fits = local.iter().all(|&size| size <= most);
        ensure!(fits, CL_INVALID_WORK_ITEM_SIZE, "the local size {local:?} has a side past {most}");
        launch = launch.local(local);
    }
    if code.uniform_groups {
        let required = code.kernel.signature().required_local_size.map(|r| r.map(|s| s as usize));
        let local = required.as_ref().filter(|_| local.is_empty()).map_or(local, |size| size);
        ensure!(
            global.contains(&0)
                || global.iter().zip(local).all(|(all, &size)| all.is_multiple_of(size)),
            CL_INVALID_WORK_GROUP_SIZE,
            "the local size {local:?} does not divide the global size {global:?}; round that up, \
             or build with -cl-std=CL3.0 and without -cl-uniform-work-group-size"
        );
    }
    kernel.record(work, code, launch)
}
