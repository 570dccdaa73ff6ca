//! Queues, and the commands that only order others.

use opencl_sys::*;

use super::call::{create, status};
use super::command::{Command, NewEvent, WaitList};
use super::info::{Value, unknown};
use super::pointer::{In, Out, pairs};
use crate::error::{Result, ensure, refuse};
use crate::handle::Handle;
use crate::objects::context::Context;
use crate::objects::device::Device;
use crate::objects::queue::Queue;

/// The properties that every device's queues may have.
pub const QUEUE_FLAGS: cl_command_queue_properties =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

fn check_flags(flags: cl_command_queue_properties) -> Result<()> {
    const KNOWN: u64 = QUEUE_FLAGS | CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT;
    ensure!(flags & !KNOWN == 0, CL_INVALID_VALUE, "a queue has no properties {flags:#x}");
    ensure!(
        flags & !QUEUE_FLAGS == 0,
        CL_INVALID_QUEUE_PROPERTIES,
        "no device has queues of its own"
    );
    Ok(())
}

fn new_queue(
    context: Handle<Context>,
    device: Handle<Device>,
    mut flags: cl_command_queue_properties,
    properties: &[cl_queue_properties],
) -> Result<Handle<Queue>> {
    let (context, device) = (context.get()?, device.get()?);
    ensure!(context.devices.contains(&device), CL_INVALID_DEVICE, "the context lacks the device");
    let mut has_size = false;
    for &[name, value] in pairs(properties, CL_INVALID_VALUE)? {
        match cl_uint::try_from(name) {
            Ok(CL_QUEUE_PROPERTIES) => flags = value,
            Ok(CL_QUEUE_SIZE) => has_size = true,
            _ => refuse!(CL_INVALID_VALUE, "a queue has no property {name:#x}"),
        }
    }
    check_flags(flags)?;
    ensure!(!has_size, CL_INVALID_VALUE, "only a queue on a device has a size");
    Ok(Queue::new(context, device, flags, properties.into()).give())
}

pub extern "C" fn clCreateCommandQueue(
    context: Handle<Context>,
    device: Handle<Device>,
    flags: cl_command_queue_properties,
    code: Out<cl_int>,
) -> Handle<Queue> {
    create(code, || new_queue(context, device, flags, &[]))
}

pub extern "C" fn clCreateCommandQueueWithProperties(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: In<cl_queue_properties>,
    code: Out<cl_int>,
) -> Handle<Queue> {
    create(code, || new_queue(context, device, 0, properties.terminated(2)))
}

pub extern "C" fn clSetCommandQueueProperty(
    queue: Handle<Queue>,
    flags: cl_command_queue_properties,
    enable: cl_bool,
    old: Out<cl_command_queue_properties>,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        check_flags(flags)?;
        if flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
            queue.finish()?;
        }
        old.set(queue.flags());
        queue.set_flags(if enable == CL_FALSE {
            queue.flags() & !flags
        } else {
            queue.flags() | flags
        });
        Ok(())
    })
}

pub extern "C" fn clRetainCommandQueue(queue: Handle<Queue>) -> cl_int {
    status(|| queue.retain())
}

pub extern "C" fn clReleaseCommandQueue(queue: Handle<Queue>) -> cl_int {
    status(|| queue.release())
}

pub extern "C" fn clGetCommandQueueInfo(
    queue: Handle<Queue>,
    name: cl_command_queue_info,
    room: usize,
    to: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        let value: Value = match name {
            CL_QUEUE_CONTEXT => queue.context.handle().into(),
            CL_QUEUE_DEVICE => queue.device.handle().into(),
            CL_QUEUE_REFERENCE_COUNT => queue.references().into(),
            CL_QUEUE_PROPERTIES => queue.flags().into(),
            CL_QUEUE_PROPERTIES_ARRAY => queue.properties[..].into(),
            CL_QUEUE_DEVICE_DEFAULT => Handle::<Queue>::default().into(),
            CL_QUEUE_SIZE => {
                refuse!(CL_INVALID_COMMAND_QUEUE, "only a queue on a device has a size")
            }
            _ => return Err(unknown(name)),
        };
        value.reply(room, to, size)
    })
}

/// Each command went to its device when it was enqueued.
pub extern "C" fn clFlush(queue: Handle<Queue>) -> cl_int {
    status(|| queue.get().map(drop))
}

pub extern "C" fn clFinish(queue: Handle<Queue>) -> cl_int {
    status(|| queue.get()?.finish())
}

/// A marker or a barrier. With no wait list, it waits for all earlier commands.
fn fence(
    queue: Handle<Queue>,
    kind: cl_command_type,
    count: cl_uint,
    list: WaitList,
    event: NewEvent,
) -> Result<()> {
    let queue = queue.get()?;
    let command = Command::new(&queue, kind, count, list, event)?;
    command.fence(count == 0, kind == CL_COMMAND_BARRIER).mark()
}

pub extern "C" fn clEnqueueMarkerWithWaitList(
    queue: Handle<Queue>,
    count: cl_uint,
    list: WaitList,
    event: NewEvent,
) -> cl_int {
    status(|| fence(queue, CL_COMMAND_MARKER, count, list, event))
}

pub extern "C" fn clEnqueueBarrierWithWaitList(
    queue: Handle<Queue>,
    count: cl_uint,
    list: WaitList,
    event: NewEvent,
) -> cl_int {
    status(|| fence(queue, CL_COMMAND_BARRIER, count, list, event))
}

pub extern "C" fn clEnqueueMarker(queue: Handle<Queue>, event: NewEvent) -> cl_int {
    status(|| {
        queue.get()?;
        ensure!(!event.is_null(), CL_INVALID_VALUE, "the event is null");
        fence(queue, CL_COMMAND_MARKER, 0, In::NULL, event)
    })
}

pub extern "C" fn clEnqueueBarrier(queue: Handle<Queue>) -> cl_int {
    status(|| fence(queue, CL_COMMAND_BARRIER, 0, In::NULL, Out::NOWHERE))
}

pub extern "C" fn clEnqueueWaitForEvents(
    queue: Handle<Queue>,
    count: cl_uint,
    list: WaitList,
) -> cl_int {
    status(|| {
        queue.get()?;
        ensure!(
            !list.objects(count, "the list")?.is_empty(),
            CL_INVALID_VALUE,
            "the list is empty"
        );
        fence(queue, CL_COMMAND_BARRIER, count, list, Out::NOWHERE)
    })
}
