//! Events.

use std::sync::atomic::Ordering;

use opencl_sys::*;

use super::call::{create, status};
use super::command::WaitList;
use super::info::{Value, unknown};
use super::pointer::Out;
use crate::error::{Error, Result, ensure, refuse};
use crate::handle::Handle;
use crate::objects::context::Context;
use crate::objects::event::{Callback, Event};
use crate::user_data::UserData;

pub extern "C" fn clCreateUserEvent(context: Handle<Context>, code: Out<cl_int>) -> Handle<Event> {
    create(code, || Ok(Event::user(context.get()?).give()))
}

pub extern "C" fn clSetUserEventStatus(event: Handle<Event>, new: cl_int) -> cl_int {
    status(|| event.get()?.set(new))
}

pub extern "C" fn clRetainEvent(event: Handle<Event>) -> cl_int {
    status(|| event.retain())
}

pub extern "C" fn clReleaseEvent(event: Handle<Event>) -> cl_int {
    status(|| event.release())
}

pub extern "C" fn clWaitForEvents(count: cl_uint, list: WaitList) -> cl_int {
    status(|| {
        let events = list.objects(count, "the list of events")?;
        let Some(first) = events.first() else { refuse!(CL_INVALID_VALUE, "the list is empty") };
        events.iter().try_for_each(|event| first.context.check_owns(&event.context, "an event"))?;
        let failures = events.iter().map(|event| event.wait()).filter_map(Result::err);
        let code = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
        failures.reduce(|first, _| first).map_or(Ok(()), |error| Err(Error { code, ..error }))
    })
}

pub extern "C" fn clSetEventCallback(
    event: Handle<Event>,
    when: cl_int,
    function: Option<Callback>,
    data: UserData,
) -> cl_int {
    status(|| {
        let event = event.get()?;
        let Some(function) = function else { refuse!(CL_INVALID_VALUE, "the callback is null") };
        let is_status = matches!(when, CL_SUBMITTED | CL_RUNNING | CL_COMPLETE);
        ensure!(is_status, CL_INVALID_VALUE, "no callback can be set for the status {when}");
        event.on_status(when, function, data);
        Ok(())
    })
}

pub extern "C" fn clGetEventInfo(
    event: Handle<Event>,
    name: cl_event_info,
    room: usize,
    to: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    status(|| {
        let event = event.get()?;
        let value: Value = match name {
            CL_EVENT_COMMAND_QUEUE => event.queue().into(),
            CL_EVENT_CONTEXT => event.context.handle().into(),
            CL_EVENT_COMMAND_TYPE => event.command.into(),
            CL_EVENT_COMMAND_EXECUTION_STATUS => event.status().into(),
            CL_EVENT_REFERENCE_COUNT => event.references().into(),
            _ => return Err(unknown(name)),
        };
        value.reply(room, to, size)
    })
}

pub extern "C" fn clGetEventProfilingInfo(
    event: Handle<Event>,
    name: cl_profiling_info,
    room: usize,
    to: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    status(|| {
        let event = event.get()?;
        let Some(times) = &event.progress.times else {
            refuse!(CL_PROFILING_INFO_NOT_AVAILABLE, "the event is not of a queue that profiles");
        };
        let is_complete = event.status() == CL_COMPLETE;
        ensure!(is_complete, CL_PROFILING_INFO_NOT_AVAILABLE, "the command is not complete");
        let time = match name {
            CL_PROFILING_COMMAND_QUEUED | CL_PROFILING_COMMAND_SUBMIT => times.queued,
            CL_PROFILING_COMMAND_START => times.start.load(Ordering::Relaxed),
            CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => {
                times.end.load(Ordering::Relaxed)
            }
            _ => return Err(unknown(name)),
        };
        Value::from(time).reply(room, to, size)
    })
}
