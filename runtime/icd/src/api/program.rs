//! Making programs, and asking about them.

use std::ffi::c_char;
use std::sync::{Arc, Mutex};

use opencl_sys::*;
use raddle::{Capabilities, LinkError, LinkOutput, ReadError};

use super::call::{create, status};
use super::info::{Value, unknown};
use super::pointer::{In, Out};
use crate::error::{Error, Result, ensure, refuse};
use crate::handle::{Destructor, Handle, Shared};
use crate::lock;
use crate::objects::binary::Binary;
use crate::objects::context::Context;
use crate::objects::device::Device;
use crate::objects::program::{Build, Origin, Program};
use crate::user_data::UserData;

pub type DeviceList<'a> = In<'a, Handle<Device>>;

/// The devices of a list, which are all the context's.
pub fn devices_of(
    context: &Context,
    count: cl_uint,
    list: DeviceList<'_>,
) -> Result<Vec<Shared<Device>>> {
    let devices = list.objects(count, "the list of devices")?;
    let are_own = devices.iter().all(|device| context.devices.contains(device));
    ensure!(are_own, CL_INVALID_DEVICE, "a device of the list is not one of the context's");
    Ok(devices)
}

pub extern "C" fn clCreateProgramWithSource(
    context: Handle<Context>,
    count: cl_uint,
    strings: In<In<c_char>>,
    lengths: In<usize>,
    code: Out<cl_int>,
) -> Handle<Program> {
    create(code, || {
        let context = context.get()?;
        let strings = strings.list(count, CL_INVALID_VALUE, "the list of strings")?;
        ensure!(count > 0, CL_INVALID_VALUE, "there are no strings");
        let mut source = Vec::new();
        for (index, string) in strings.iter().enumerate() {
            ensure!(!string.is_null(), CL_INVALID_VALUE, "string {index} is null");
            let bytes: &[u8] = match lengths.slice(strings.len()).get(index) {
                Some(&length @ 1..) => bytemuck::cast_slice(string.slice(length)),
                _ => string.text().unwrap_or_default().to_bytes(),
            };
            // Programs often count the zero at the end.
            source.extend(bytes.split(|&byte| byte == 0).next().unwrap_or_default());
        }
        Ok(Program::unbuilt(context, Origin::Source(source)).give())
    })
}

pub extern "C" fn clCreateProgramWithIL(
    context: Handle<Context>,
    il: In<u8>,
    length: usize,
    code: Out<cl_int>,
) -> Handle<Program> {
    create(code, || {
        let context = context.get()?;
        let takes_il = context.devices.iter().any(|device| device.has(Capabilities::SPIRV));
        ensure!(takes_il, CL_INVALID_OPERATION, "no device of the context takes SPIR-V");
        let given: Arc<[u8]> = il.slice(length).into();
        ensure!(!given.is_empty(), CL_INVALID_VALUE, "the module is null or empty");
        // What is well formed but cannot be run is left for the build to report.
        if let Err(LinkError::Input {
            cause: cause @ (ReadError::NotSpirv | ReadError::Damaged { .. }),
            ..
        }) = raddle::link(&[&given], LinkOutput::Library)
        {
            return Err(Error::new(CL_INVALID_VALUE, cause));
        }
        let specialized = Mutex::new(given.clone());
        Ok(Program::unbuilt(context, Origin::Il { given, specialized }).give())
    })
}

pub extern "C" fn clCreateProgramWithBinary(
    context: Handle<Context>,
    count: cl_uint,
    devices: DeviceList,
    lengths: In<usize>,
    binaries: In<In<u8>>,
    statuses: Out<cl_int>,
    code: Out<cl_int>,
) -> Handle<Program> {
    create(code, || {
        let context = context.get()?;
        let devices = devices_of(&context, count, devices)?;
        ensure!(count > 0, CL_INVALID_VALUE, "there are no devices");
        let lengths = lengths.list(count, CL_INVALID_VALUE, "the list of lengths")?;
        let binaries = binaries.list(count, CL_INVALID_VALUE, "the list of binaries")?;
        let read = |(binary, &length): (&In<u8>, &usize)| match binary.slice(length) {
            [] => refuse!(CL_INVALID_VALUE, "a binary is null or empty"),
            bytes => Ok(Build::of(Some(Binary::from_bytes(bytes)?))),
        };
        let builds: Vec<_> = binaries.iter().zip(lengths).map(read).collect();
        let status = |build: &Result<_>| build.as_ref().map_or_else(|e| e.code, |_| CL_SUCCESS);
        statuses.fill(builds.len(), builds.iter().map(status));
        let builds = builds.into_iter().collect::<Result<Vec<_>>>()?;
        Ok(Program::new(context, Origin::Binaries, devices.into_iter().zip(builds)).give())
    })
}

pub extern "C" fn clCreateProgramWithBuiltInKernels(
    context: Handle<Context>,
    count: cl_uint,
    devices: DeviceList,
    names: In<c_char>,
    code: Out<cl_int>,
) -> Handle<Program> {
    create(code, || {
        let context = context.get()?;
        let devices = devices_of(&context, count, devices)?;
        ensure!(count > 0, CL_INVALID_VALUE, "there are no devices");
        let names = names.text().unwrap_or_default().to_string_lossy();
        let mut builds = Vec::new();
        for device in &devices {
            let kernels = names.split(';').map(|name| device.whole().builtin(name.trim()));
            let kernels = kernels.collect::<Result<_, _>>();
            builds.push(Build::of_builtins(kernels.map_err(|e| Error::new(CL_INVALID_VALUE, e))?));
        }
        Ok(Program::new(context, Origin::Builtins, devices.into_iter().zip(builds)).give())
    })
}

pub extern "C" fn clRetainProgram(program: Handle<Program>) -> cl_int {
    status(|| program.retain())
}

pub extern "C" fn clReleaseProgram(program: Handle<Program>) -> cl_int {
    status(|| program.release())
}

pub extern "C" fn clSetProgramReleaseCallback(
    program: Handle<Program>,
    _: Option<Destructor<Program>>,
    _: UserData,
) -> cl_int {
    status(|| {
        program.get()?;
        refuse!(CL_INVALID_OPERATION, "no device runs destructors of program-scope variables")
    })
}

pub extern "C" fn clSetProgramSpecializationConstant(
    program: Handle<Program>,
    id: cl_uint,
    size: usize,
    value: In<u8>,
) -> cl_int {
    status(|| {
        let Origin::Il { specialized, .. } = &program.get()?.origin else {
            refuse!(CL_INVALID_PROGRAM, "the program was not made from SPIR-V");
        };
        ensure!(!value.is_null(), CL_INVALID_VALUE, "the value is null");
        let mut module = lock(specialized);
        *module = match raddle::specialize(&module, id, value.slice(size)) {
            Ok(changed) => changed.into(),
            Err(error @ ReadError::SpecConstantSize { .. }) => refuse!(CL_INVALID_VALUE, "{error}"),
            Err(error) => refuse!(CL_INVALID_SPEC_ID, "{error}"),
        };
        Ok(())
    })
}

pub extern "C" fn clGetProgramInfo(
    program: Handle<Program>,
    name: cl_program_info,
    room: usize,
    to: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    status(|| {
        let program = program.get()?;
        let binaries = || -> Vec<Vec<u8>> {
            let bytes = |build: &Build| build.binary.as_ref().map(Binary::to_bytes);
            program.builds().iter().map(|build| bytes(build).unwrap_or_default()).collect()
        };
        let value: Value = match (name, &program.origin) {
            (CL_PROGRAM_REFERENCE_COUNT, _) => program.references().into(),
            (CL_PROGRAM_CONTEXT, _) => program.context.handle().into(),
            (CL_PROGRAM_NUM_DEVICES, _) => (program.devices.len() as cl_uint).into(),
            (CL_PROGRAM_DEVICES, _) => program.devices.iter().map(|d| d.handle()).collect(),
            (CL_PROGRAM_SOURCE, Origin::Source(text)) => [text, &[0][..]].concat()[..].into(),
            (CL_PROGRAM_SOURCE, _) => "".into(),
            (CL_PROGRAM_IL, Origin::Il { given, .. }) => given[..].into(),
            (CL_PROGRAM_IL, _) => Value::default(),
            (CL_PROGRAM_BINARY_SIZES, _) => binaries().iter().map(Vec::len).collect(),
            (CL_PROGRAM_BINARIES, _) => return give_binaries(binaries(), room, to, size),
            (CL_PROGRAM_NUM_KERNELS, _) => program.kernel_names()?.len().into(),
            (CL_PROGRAM_KERNEL_NAMES, _) => program.kernel_names()?.join(";").into(),
            (CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT, _) => {
                program.kernel_names().map(|_| false)?.into()
            }
            _ => return Err(unknown(name)),
        };
        value.reply(room, to, size)
    })
}

/// Alone among the queries, this one is given pointers, and writes where they lead.
fn give_binaries(binaries: Vec<Vec<u8>>, room: usize, to: Out<u8>, size: Out<usize>) -> Result<()> {
    let needed = binaries.len() * size_of::<Out<u8>>();
    if !to.is_null() {
        ensure!(
            needed <= room,
            CL_INVALID_VALUE,
            "{needed} bytes of pointers do not fit in {room}"
        );
        for (index, binary) in binaries.into_iter().enumerate() {
            // SAFETY: the program vouches for `room` bytes of pointers, and for what each leads to.
            let place = unsafe { to.address().cast::<Out<u8>>().add(index).read_unaligned() };
            place.fill(binary.len(), binary);
        }
    }
    size.set(needed);
    Ok(())
}

pub extern "C" fn clGetProgramBuildInfo(
    program: Handle<Program>,
    device: Handle<Device>,
    name: cl_program_build_info,
    room: usize,
    to: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    status(|| {
        let program = program.get()?;
        let Build { status, options, log, binary, executable } =
            program.build_for(&device.get()?)?;
        let value: Value = match name {
            CL_PROGRAM_BUILD_STATUS => status.into(),
            CL_PROGRAM_BUILD_OPTIONS => options.into(),
            CL_PROGRAM_BUILD_LOG => log.into(),
            CL_PROGRAM_BINARY_TYPE => binary.map_or(CL_PROGRAM_BINARY_TYPE_NONE, |b| b.kind).into(),
            CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => {
                executable.map_or(0, |executable| executable.variable_bytes as usize).into()
            }
            _ => return Err(unknown(name)),
        };
        value.reply(room, to, size)
    })
}
