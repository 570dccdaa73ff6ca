//! Making kernels, and giving them arguments.

use std::ffi::c_char;
use std::sync::Arc;

use opencl_sys::*;
use raddle::Argument;
use raddle::reflect::{Parameter, ParameterKind};

use super::call::{create, status};
use super::pointer::{In, Out};
use crate::error::{Error, Result, ensure, refuse};
use crate::handle::{Handle, Kind};
use crate::objects::kernel::{Given, Kernel};
use crate::objects::memory::{Memory, Sampler};
use crate::objects::program::Program;

pub extern "C" fn clCreateKernel(
    program: Handle<Program>,
    name: In<c_char>,
    code: Out<cl_int>,
) -> Handle<Kernel> {
    create(code, || {
        let program = program.get()?;
        let Some(name) = name.text() else { refuse!(CL_INVALID_VALUE, "the name is null") };
        Ok(Kernel::new(&program, &name.to_string_lossy())?.give())
    })
}

pub extern "C" fn clCreateKernelsInProgram(
    program: Handle<Program>,
    room: cl_uint,
    to: Out<Handle<Kernel>>,
    count: Out<cl_uint>,
) -> cl_int {
    status(|| {
        let program = program.get()?;
        // One that differs from device to device is left out.
        let names = program.kernel_names()?;
        let kernels: Vec<_> = names.iter().flat_map(|name| Kernel::new(&program, name)).collect();
        let found = kernels.len();
        let fits = to.is_null() || found <= room as usize;
        ensure!(
            fits,
            CL_INVALID_VALUE,
            "the program has {found} kernels, but there is room for {room}"
        );
        to.fill(found, kernels.iter().map(|kernel| kernel.give()));
        count.set(found as cl_uint);
        Ok(())
    })
}

pub extern "C" fn clCloneKernel(kernel: Handle<Kernel>, code: Out<cl_int>) -> Handle<Kernel> {
    create(code, || Ok(kernel.get()?.copy().give()))
}

pub extern "C" fn clRetainKernel(kernel: Handle<Kernel>) -> cl_int {
    status(|| kernel.retain())
}

pub extern "C" fn clReleaseKernel(kernel: Handle<Kernel>) -> cl_int {
    status(|| kernel.release())
}

pub fn parameter(kernel: &Kernel, index: cl_uint) -> Result<&Parameter> {
    let signature = kernel.signature();
    let Some(parameter) = signature.parameters.get(index as usize) else {
        let (name, count) = (&signature.name, signature.parameters.len());
        refuse!(CL_INVALID_ARG_INDEX, "{name:?} has no argument {index}: it takes {count}");
    };
    Ok(parameter)
}

/// Sets an argument to what `convert` makes for its parameter.
fn set(
    kernel: Handle<Kernel>,
    index: cl_uint,
    convert: impl FnOnce(&Kernel, &Parameter) -> Result<Given>,
) -> Result<()> {
    let kernel = kernel.get()?;
    let given =
        convert(&kernel, parameter(&kernel, index)?).map_err(|Error { code, message }| {
            Error::new(
                code,
                format_args!("for argument {index} of {:?}, {message}", kernel.signature().name),
            )
        })?;
    kernel.change(|arguments| arguments.given[index as usize] = Some(given));
    Ok(())
}

pub extern "C" fn clSetKernelArg(
    kernel: Handle<Kernel>,
    index: cl_uint,
    size: usize,
    value: In<u8>,
) -> cl_int {
    status(|| {
        set(kernel, index, |kernel, parameter| match parameter.kind {
            ParameterKind::Local => {
                ensure!(value.is_null(), CL_INVALID_ARG_VALUE, "local memory takes no value");
                ensure!(size > 0, CL_INVALID_ARG_SIZE, "the size of local memory is 0");
                Ok(Given::Local(size))
            }
            ParameterKind::Sampler => {
                let sampler = handle_in::<Sampler>(size, value)?.get()?;
                Ok(Given::Plain(sampler.sampler.into()))
            }
            ParameterKind::Buffer(_) | ParameterKind::Image(_) => {
                memory_argument(kernel, parameter.kind, handle_in(size, value)?)
            }
            _ => {
                ensure!(!value.is_null(), CL_INVALID_ARG_VALUE, "the value is null");
                check_size(size, parameter.data.size() as usize)?;
                Ok(Given::Plain(Argument::bytes(value.slice(size))))
            }
        })
    })
}

fn check_size(given: usize, wanted: usize) -> Result<()> {
    ensure!(given == wanted, CL_INVALID_ARG_SIZE, "the size is {given}, but must be {wanted}");
    Ok(())
}

/// The handle that `value` points to, which is null if that is.
fn handle_in<T: Kind>(size: usize, value: In<u8>) -> Result<Handle<T>> {
    check_size(size, size_of::<Handle<T>>())?;
    Ok(Handle::at(value.slice(size).try_into().map_or(0, usize::from_ne_bytes)))
}

fn memory_argument(kernel: &Kernel, kind: ParameterKind, handle: Handle<Memory>) -> Result<Given> {
    if handle.is_null() && matches!(kind, ParameterKind::Buffer(_)) {
        return Ok(Given::Plain(Argument::null()));
    }
    let memory = handle.get()?;
    let is_own = memory.context == kernel.program.context;
    ensure!(is_own, CL_INVALID_MEM_OBJECT, "the memory object is of another context");
    match (kind, &memory.image) {
        (ParameterKind::Image(ty), Some(image)) => {
            let (kind, format) = (image.kind, image.format);
            let suits = ty.accepts(kind, format);
            ensure!(suits, CL_INVALID_MEM_OBJECT, "a {kind} of {format} was given for a {ty}");
            let is_forbidden = ty.access.reads() && memory.is(CL_MEM_WRITE_ONLY)
                || ty.access.writes() && memory.is(CL_MEM_READ_ONLY);
            ensure!(!is_forbidden, CL_INVALID_ARG_VALUE, "the image's flags do not suit a {ty}");
        }
        (ParameterKind::Image(ty), None) => {
            refuse!(CL_INVALID_MEM_OBJECT, "a buffer was given for a {ty}")
        }
        (_, Some(_)) => refuse!(CL_INVALID_MEM_OBJECT, "an image was given for a buffer"),
        (_, None) => {}
    }
    Ok(Given::Memory(Arc::downgrade(&memory)))
}

fn check_svm(kernel: &Kernel) -> Result<()> {
    let has_svm = kernel.program.devices.iter().any(|device| device.has_svm());
    ensure!(has_svm, CL_INVALID_OPERATION, "no device of the program has shared virtual memory");
    Ok(())
}

pub extern "C" fn clSetKernelArgSVMPointer(
    kernel: Handle<Kernel>,
    index: cl_uint,
    pointer: In<u8>,
) -> cl_int {
    status(|| {
        set(kernel, index, |kernel, parameter| {
            check_svm(kernel)?;
            let is_pointer = matches!(parameter.kind, ParameterKind::Buffer(_));
            ensure!(
                is_pointer,
                CL_INVALID_ARG_VALUE,
                "the parameter is no global or constant pointer"
            );
            Ok(Given::Pointer(Argument::pointer(pointer.address())))
        })
    })
}

/// A device with shared virtual memory reaches all of the host's, so the pointers do not matter.
pub extern "C" fn clSetKernelExecInfo(
    kernel: Handle<Kernel>,
    name: cl_kernel_exec_info,
    size: usize,
    value: In<u8>,
) -> cl_int {
    status(|| {
        let kernel = kernel.get()?;
        check_svm(&kernel)?;
        let is_whole = match name {
            CL_KERNEL_EXEC_INFO_SVM_PTRS => size.is_multiple_of(size_of::<usize>()),
            CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => size == size_of::<cl_bool>(),
            _ => refuse!(CL_INVALID_VALUE, "a kernel has no setting {name:#x}"),
        };
        ensure!(is_whole, CL_INVALID_VALUE, "the setting {name:#x} does not take {size} bytes");
        ensure!(size == 0 || !value.is_null(), CL_INVALID_VALUE, "the value is null");
        let follows = value.slice(size).iter().any(|&byte| byte != 0);
        kernel.change(|arguments| arguments.follows_pointers |= follows);
        Ok(())
    })
}
