//! `cl_khr_command_buffer`, but for the commands, which are in `record`.

use opencl_sys::*;

use super::call::{create, status};
use super::command::{Command, NewEvent, WaitList};
use super::info::{Value, unknown};
use super::pointer::{In, Out, pairs};
use crate::error::{ensure, refuse};
use crate::handle::Handle;
use crate::objects::command_buffer::CommandBuffer;
use crate::objects::queue::Queue;

pub extern "C" fn clCreateCommandBufferKHR(
    count: cl_uint,
    queues: In<Handle<Queue>>,
    properties: In<cl_command_buffer_properties_khr>,
    code: Out<cl_int>,
) -> Handle<CommandBuffer> {
    create(code, || {
        ensure!(count == 1, CL_INVALID_VALUE, "a command buffer has one queue, not {count}");
        let (queue, properties) =
            (queues.required("the list of queues")?.get()?, properties.terminated(2));
        for &[name, value] in pairs(properties, CL_INVALID_VALUE)? {
            let is_known = (name, value) == (CL_COMMAND_BUFFER_FLAGS_KHR, 0);
            ensure!(is_known, CL_INVALID_VALUE, "there is no property {name:#x} of {value:#x}");
        }
        Ok(CommandBuffer::new(queue, properties.into()).give())
    })
}

pub extern "C" fn clFinalizeCommandBufferKHR(commands: Handle<CommandBuffer>) -> cl_int {
    status(|| commands.get()?.finalize())
}

pub extern "C" fn clRetainCommandBufferKHR(commands: Handle<CommandBuffer>) -> cl_int {
    status(|| commands.retain())
}

pub extern "C" fn clReleaseCommandBufferKHR(commands: Handle<CommandBuffer>) -> cl_int {
    status(|| commands.release())
}

pub extern "C" fn clEnqueueCommandBufferKHR(
    length: cl_uint,
    queues: In<Handle<Queue>>,
    commands: Handle<CommandBuffer>,
    count: cl_uint,
    list: WaitList,
    event: NewEvent,
) -> cl_int {
    status(|| {
        let commands = commands.get()?;
        let queue = match queues.list(length, CL_INVALID_VALUE, "the list of queues")? {
            [] => commands.queue.clone(),
            [queue] => queue.get()?,
            _ => refuse!(CL_INVALID_VALUE, "a command buffer has one queue, not {length}"),
        };
        commands.queue.context.check_owns(&queue.context, "the queue")?;
        let is_alike = queue.device == commands.queue.device;
        ensure!(is_alike, CL_INVALID_DEVICE, "the commands were recorded for another device");
        let Some(work) = commands.finalized() else {
            refuse!(CL_INVALID_OPERATION, "the command buffer has not been finalized");
        };
        Command::new(&queue, CL_COMMAND_COMMAND_BUFFER_KHR, count, list, event)?.replay(work)
    })
}

pub extern "C" fn clGetCommandBufferInfoKHR(
    commands: Handle<CommandBuffer>,
    name: cl_command_buffer_info_khr,
    room: usize,
    to: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    status(|| {
        let commands = commands.get()?;
        let value: Value = match name {
            CL_COMMAND_BUFFER_NUM_QUEUES_KHR => 1u32.into(),
            CL_COMMAND_BUFFER_QUEUES_KHR => commands.queue.handle().into(),
            CL_COMMAND_BUFFER_CONTEXT_KHR => commands.queue.context.handle().into(),
            CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR => commands.references().into(),
            CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR => commands.properties[..].into(),
            CL_COMMAND_BUFFER_STATE_KHR => match commands.finalized() {
                Some(_) => CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR.into(),
                None => CL_COMMAND_BUFFER_STATE_RECORDING_KHR.into(),
            },
            _ => return Err(unknown(name)),
        };
        value.reply(room, to, size)
    })
}
