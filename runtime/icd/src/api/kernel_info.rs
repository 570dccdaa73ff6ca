//! Asking about kernels, their parameters, and how they may be grouped.

use opencl_sys::*;
use raddle::image::Access;
use raddle::reflect::ParameterKind;
use raddle::{Capabilities, Space};

use super::call::status;
use super::info::{Value, unknown};
use super::kernel::parameter;
use super::pointer::{In, Out};
use crate::error::{Result, ensure, refuse};
use crate::handle::{Handle, Shared};
use crate::objects::device::Device;
use crate::objects::kernel::{Given, Kernel};
use crate::objects::program::Origin;

const QUALIFIERS: [(&str, cl_kernel_arg_type_qualifier); 3] = [
    ("const", CL_KERNEL_ARG_TYPE_CONST),
    ("restrict", CL_KERNEL_ARG_TYPE_RESTRICT),
    ("volatile", CL_KERNEL_ARG_TYPE_VOLATILE),
];

pub extern "C" fn clGetKernelInfo(
    kernel: Handle<Kernel>,
    name: cl_kernel_info,
    room: usize,
    to: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    status(|| {
        let kernel = kernel.get()?;
        let signature = kernel.signature();
        let value: Value = match name {
            CL_KERNEL_FUNCTION_NAME => signature.name.as_str().into(),
            CL_KERNEL_NUM_ARGS => (signature.parameters.len() as cl_uint).into(),
            CL_KERNEL_REFERENCE_COUNT => kernel.references().into(),
            CL_KERNEL_CONTEXT => kernel.program.context.handle().into(),
            CL_KERNEL_PROGRAM => kernel.program.handle().into(),
            CL_KERNEL_ATTRIBUTES => signature.attributes.as_str().into(),
            _ => return Err(unknown(name)),
        };
        value.reply(room, to, size)
    })
}

pub extern "C" fn clGetKernelArgInfo(
    kernel: Handle<Kernel>,
    index: cl_uint,
    name: cl_kernel_arg_info,
    room: usize,
    to: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    status(|| {
        let kernel = kernel.get()?;
        let parameter = parameter(&kernel, index)?;
        let Some(type_name) = &parameter.type_name else {
            refuse!(CL_KERNEL_ARG_INFO_NOT_AVAILABLE, "the kernel was not built from source");
        };
        let value: Value = match name {
            CL_KERNEL_ARG_ADDRESS_QUALIFIER => match parameter.kind {
                ParameterKind::Buffer(Space::Constant) => CL_KERNEL_ARG_ADDRESS_CONSTANT,
                ParameterKind::Buffer(_) | ParameterKind::Image(_) => CL_KERNEL_ARG_ADDRESS_GLOBAL,
                ParameterKind::Local => CL_KERNEL_ARG_ADDRESS_LOCAL,
                _ => CL_KERNEL_ARG_ADDRESS_PRIVATE,
            }
            .into(),
            CL_KERNEL_ARG_ACCESS_QUALIFIER => match parameter.kind {
                ParameterKind::Image(ty) if ty.access == Access::Read => {
                    CL_KERNEL_ARG_ACCESS_READ_ONLY
                }
                ParameterKind::Image(ty) if ty.access == Access::Write => {
                    CL_KERNEL_ARG_ACCESS_WRITE_ONLY
                }
                ParameterKind::Image(_) => CL_KERNEL_ARG_ACCESS_READ_WRITE,
                _ => CL_KERNEL_ARG_ACCESS_NONE,
            }
            .into(),
            CL_KERNEL_ARG_TYPE_NAME => type_name.as_str().into(),
            CL_KERNEL_ARG_TYPE_QUALIFIER => {
                let given =
                    QUALIFIERS.iter().filter(|(word, _)| parameter.qualifiers.contains(word));
                let bits = given.fold(CL_KERNEL_ARG_TYPE_NONE, |all, (_, bit)| all | bit);
                // The headers make it a bit field, which is wider than the crate's type.
                cl_bitfield::from(bits).into()
            }
            CL_KERNEL_ARG_NAME => parameter.name.as_deref().unwrap_or_default().into(),
            _ => return Err(unknown(name)),
        };
        value.reply(room, to, size)
    })
}

/// The device that a query is about. It need not be named if there is only one.
fn device_of(kernel: &Kernel, device: Handle<Device>) -> Result<Shared<Device>> {
    match &kernel.program.devices[..] {
        [only] if device.is_null() => Ok(only.clone()),
        _ => device.get(),
    }
}

pub extern "C" fn clGetKernelWorkGroupInfo(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    name: cl_kernel_work_group_info,
    room: usize,
    to: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    status(|| {
        let kernel = kernel.get()?;
        let code = kernel.on(&device_of(&kernel, device)?, CL_INVALID_DEVICE)?;
        let (signature, groups) = (code.kernel.signature(), code.kernel.groups(code.mode)?);
        let value: Value = match name {
            CL_KERNEL_WORK_GROUP_SIZE => (groups.max_size() as usize).into(),
            CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
                (groups.size_multiple() as usize).into()
            }
            CL_KERNEL_COMPILE_WORK_GROUP_SIZE => {
                signature.required_local_size.unwrap_or_default().map(|size| size as usize)[..]
                    .into()
            }
            CL_KERNEL_LOCAL_MEM_SIZE => {
                let add = |bytes: u64, given: &Option<Given>| match given {
                    Some(Given::Local(size)) => bytes.saturating_add(*size as u64),
                    _ => bytes,
                };
                kernel.arguments().given.iter().fold(signature.local_bytes, add).into()
            }
            CL_KERNEL_PRIVATE_MEM_SIZE => signature.private_bytes.into(),
            CL_KERNEL_GLOBAL_WORK_SIZE if matches!(kernel.program.origin, Origin::Builtins) => {
                [isize::MAX as usize; 3][..].into()
            }
            _ => return Err(unknown(name)),
        };
        value.reply(room, to, size)
    })
}

pub extern "C" fn clGetKernelSubGroupInfo(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    name: cl_kernel_sub_group_info,
    input_size: usize,
    input: In<usize>,
    room: usize,
    to: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    status(|| {
        let kernel = kernel.get()?;
        let device = device_of(&kernel, device)?;
        let code = kernel.on(&device, CL_INVALID_DEVICE)?;
        let groups = code.kernel.groups(code.mode)?;
        let width = groups.sub_group_size().filter(|_| device.has(Capabilities::SUB_GROUPS));
        let Some(width) = width.map(|width| width as usize) else {
            refuse!(CL_INVALID_OPERATION, "{} has no sub-groups for this kernel", device.whole());
        };
        let dimensions = |bytes: usize, most: usize| {
            let count = bytes / size_of::<usize>();
            let fits = (1..=most).contains(&count) && bytes.is_multiple_of(size_of::<usize>());
            ensure!(fits, CL_INVALID_VALUE, "{bytes} bytes are not 1 to {most} of size_t");
            Ok(count)
        };
        let product = |most| -> Result<usize> {
            ensure!(!input.is_null(), CL_INVALID_VALUE, "the input is null");
            let sizes = input.slice(dimensions(input_size, most)?);
            Ok(sizes.iter().fold(1, |items, &size| items.saturating_mul(size)))
        };
        let value: Value = match name {
            CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => product(3).map(|_| width)?.into(),
            CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => product(3)?.div_ceil(width).into(),
            CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
                let used = if to.is_null() && room == 0 { 3 } else { dimensions(room, 3)? };
                let local = u32::try_from(product(1)?).ok().and_then(|n| groups.local_size_for(n));
                let local = local.filter(|local| local[used..].iter().all(|&size| size == 1));
                local.unwrap_or_default().map(|size| size as usize)[..used].into()
            }
            CL_KERNEL_MAX_NUM_SUB_GROUPS => (groups.max_size() as usize).div_ceil(width).into(),
            CL_KERNEL_COMPILE_NUM_SUB_GROUPS => 0usize.into(),
            _ => return Err(unknown(name)),
        };
        value.reply(room, to, size)
    })
}

pub use clGetKernelSubGroupInfo as clGetKernelSubGroupInfoKHR;
