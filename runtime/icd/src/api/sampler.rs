//! Samplers.

use opencl_sys::*;
use raddle::{Addressing, Filter};

use super::call::{create, status};
use super::image::imaging;
use super::info::{Value, unknown};
use super::pointer::{In, Out, pairs};
use crate::error::{Result, refuse};
use crate::handle::{Handle, Object};
use crate::objects::context::Context;
use crate::objects::memory::Sampler;

/// `modes` are whether coordinates are normalized, the addressing and the filter.
fn new_sampler(
    context: Handle<Context>,
    mut modes: [cl_uint; 3],
    properties: &[cl_sampler_properties],
) -> Result<Handle<Sampler>> {
    let context = context.get()?;
    imaging(&context).map(drop)?;
    for &[name, value] in pairs(properties, CL_INVALID_VALUE)? {
        match (name.try_into(), value.try_into()) {
            (Ok(CL_SAMPLER_NORMALIZED_COORDS), Ok(value)) => modes[0] = value,
            (Ok(CL_SAMPLER_ADDRESSING_MODE), Ok(value)) => modes[1] = value,
            (Ok(CL_SAMPLER_FILTER_MODE), Ok(value)) => modes[2] = value,
            _ => refuse!(CL_INVALID_VALUE, "a sampler has no property {name:#x} of {value:#x}"),
        }
    }
    let (normalized @ (CL_FALSE | CL_TRUE), Some(addressing), Some(filter)) =
        (modes[0], Addressing::from_code(modes[1]), Filter::from_code(modes[2]))
    else {
        refuse!(CL_INVALID_VALUE, "a sampler has no modes {modes:#x?}");
    };
    let sampler = raddle::Sampler { normalized: normalized == CL_TRUE, addressing, filter };
    Ok(Object::new(Sampler { context, sampler, properties: properties.into() }).give())
}

pub extern "C" fn clCreateSampler(
    context: Handle<Context>,
    normalized: cl_bool,
    addressing: cl_addressing_mode,
    filter: cl_filter_mode,
    code: Out<cl_int>,
) -> Handle<Sampler> {
    create(code, || new_sampler(context, [normalized, addressing, filter], &[]))
}

pub extern "C" fn clCreateSamplerWithProperties(
    context: Handle<Context>,
    properties: In<cl_sampler_properties>,
    code: Out<cl_int>,
) -> Handle<Sampler> {
    let usual = [CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST];
    create(code, || new_sampler(context, usual, properties.terminated(2)))
}

pub extern "C" fn clRetainSampler(sampler: Handle<Sampler>) -> cl_int {
    status(|| sampler.retain())
}

pub extern "C" fn clReleaseSampler(sampler: Handle<Sampler>) -> cl_int {
    status(|| sampler.release())
}

pub extern "C" fn clGetSamplerInfo(
    sampler: Handle<Sampler>,
    name: cl_sampler_info,
    room: usize,
    to: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    status(|| {
        let sampler = sampler.get()?;
        let value: Value = match name {
            CL_SAMPLER_REFERENCE_COUNT => sampler.references().into(),
            CL_SAMPLER_CONTEXT => sampler.context.handle().into(),
            CL_SAMPLER_NORMALIZED_COORDS => sampler.sampler.normalized.into(),
            CL_SAMPLER_ADDRESSING_MODE => sampler.sampler.addressing.code().into(),
            CL_SAMPLER_FILTER_MODE => sampler.sampler.filter.code().into(),
            CL_SAMPLER_PROPERTIES => sampler.properties[..].into(),
            _ => return Err(unknown(name)),
        };
        value.reply(room, to, size)
    })
}
