//! Contexts.

use opencl_sys::*;

use super::call::{create, status};
use super::device::of_type;
use super::info::{Value, unknown};
use super::pointer::{In, Out, pairs};
use crate::error::{Listener, ListenerFunction, Result, ensure, refuse};
use crate::handle::{Destructor, Handle, Kind, Shared};
use crate::objects::context::Context;
use crate::objects::device::Device;
use crate::objects::platform::{PLATFORM, Platform};
use crate::user_data::UserData;

fn new_context(
    properties: In<cl_context_properties>,
    function: Option<ListenerFunction>,
    data: UserData,
    devices: impl FnOnce() -> Result<Vec<Shared<Device>>>,
) -> Result<Handle<Context>> {
    ensure!(
        function.is_some() || data.is_null(),
        CL_INVALID_VALUE,
        "there is data but no callback"
    );
    let listener = function.map(|function| Listener { function, data });
    listener.inspect(|listener| listener.attend());
    raddle::check_fork()?;
    let properties = properties.terminated(2);
    for &[name, value] in pairs(properties, CL_INVALID_PROPERTY)? {
        match (name, value) {
            (CL_CONTEXT_PLATFORM, _) => drop(Handle::<Platform>::at(value as usize).get()?),
            (CL_CONTEXT_INTEROP_USER_SYNC, 0 | 1) => {}
            _ => refuse!(CL_INVALID_PROPERTY, "a context has no property {name:#x} of {value:#x}"),
        }
    }
    Ok(Context::new(&devices()?, properties.into(), listener).give())
}

pub extern "C" fn clCreateContext(
    properties: In<cl_context_properties>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    function: Option<ListenerFunction>,
    data: UserData,
    code: Out<cl_int>,
) -> Handle<Context> {
    create(code, || {
        new_context(properties, function, data, || {
            ensure!(count > 0, CL_INVALID_VALUE, "there are no devices");
            devices.objects(count, "the list of devices")
        })
    })
}

pub extern "C" fn clCreateContextFromType(
    properties: In<cl_context_properties>,
    types: cl_device_type,
    function: Option<ListenerFunction>,
    data: UserData,
    code: Out<cl_int>,
) -> Handle<Context> {
    create(code, || new_context(properties, function, data, || of_type(&PLATFORM, types)))
}

pub extern "C" fn clRetainContext(context: Handle<Context>) -> cl_int {
    status(|| context.retain())
}

pub extern "C" fn clReleaseContext(context: Handle<Context>) -> cl_int {
    status(|| context.release())
}

pub extern "C" fn clGetContextInfo(
    context: Handle<Context>,
    name: cl_context_info,
    room: usize,
    to: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    status(|| {
        let context = context.get()?;
        let value: Value = match name {
            CL_CONTEXT_REFERENCE_COUNT => context.references().into(),
            CL_CONTEXT_NUM_DEVICES => (context.devices.len() as cl_uint).into(),
            CL_CONTEXT_DEVICES => context.devices.iter().map(|device| device.handle()).collect(),
            CL_CONTEXT_PROPERTIES => context.properties[..].into(),
            _ => return Err(unknown(name)),
        };
        value.reply(room, to, size)
    })
}

pub fn add_destructor<T: Kind>(
    object: Handle<T>,
    function: Option<Destructor<T>>,
    data: UserData,
) -> Result<()> {
    let object = object.get()?;
    let Some(function) = function else { refuse!(CL_INVALID_VALUE, "the callback is null") };
    object.on_destruction(function, data);
    Ok(())
}

pub extern "C" fn clSetContextDestructorCallback(
    context: Handle<Context>,
    function: Option<Destructor<Context>>,
    data: UserData,
) -> cl_int {
    status(|| add_destructor(context, function, data))
}
