//! Building, compiling and linking. Each is done, and its callback called, before the call returns.

use std::ffi::c_char;

use opencl_sys::*;

use super::call::{create, status};
use super::pointer::{In, Out};
use super::program::{DeviceList, devices_of};
use crate::error::{Error, Result, ensure, refuse};
use crate::handle::{Handle, Shared};
use crate::objects::context::Context;
use crate::objects::platform::Platform;
use crate::objects::program::{Origin, Program};
use crate::user_data::UserData;

type Callback = Option<unsafe extern "C" fn(Handle<Program>, UserData)>;

/// These allow what the linker never does.
const IDLE_LINK_OPTIONS: [&str; 7] = [
    "-cl-denorms-are-zero",
    "-cl-fast-relaxed-math",
    "-cl-finite-math-only",
    "-cl-no-signed-zeroes",
    "-cl-no-signed-zeros",
    "-cl-no-subgroup-ifp",
    "-cl-unsafe-math-optimizations",
];

/// A callback, with its data.
struct Notice(Callback, UserData);

impl Notice {
    fn new(callback: Callback, data: UserData) -> Result<Self> {
        let is_whole = callback.is_some() || data.is_null();
        ensure!(is_whole, CL_INVALID_VALUE, "there is data for a callback, but no callback");
        Ok(Self(callback, data))
    }

    /// Calls it, and then fails if the build did.
    fn give(self, program: &Shared<Program>, failure: Option<Error>) -> Result<()> {
        if let Self(Some(callback), data) = self {
            // SAFETY: the program gave this function and its data for this.
            unsafe { callback(program.handle(), data) };
        }
        failure.map_or(Ok(()), Err)
    }
}

fn text(string: In<c_char>) -> String {
    string.text().unwrap_or_default().to_string_lossy().into_owned()
}

/// The places among a program's devices of those in a list, or of all if that is empty.
fn places(program: &Program, count: cl_uint, list: DeviceList) -> Result<Vec<usize>> {
    match &list.objects(count, "the list of devices")?[..] {
        [] => Ok((0..program.devices.len()).collect()),
        devices => devices.iter().map(|device| program.place_of(device)).collect(),
    }
}

pub extern "C" fn clBuildProgram(
    program: Handle<Program>,
    count: cl_uint,
    devices: DeviceList,
    options: In<c_char>,
    callback: Callback,
    data: UserData,
) -> cl_int {
    status(|| {
        let program = program.get()?;
        let (places, notice) = (places(&program, count, devices)?, Notice::new(callback, data)?);
        let is_built = matches!(program.origin, Origin::Builtins | Origin::Link);
        ensure!(!is_built, CL_INVALID_OPERATION, "a linked or built-in program needs no building");
        let kind = CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
        notice.give(&program, program.compile(&places, kind, &text(options), Vec::new())?)
    })
}

pub extern "C" fn clCompileProgram(
    program: Handle<Program>,
    count: cl_uint,
    devices: DeviceList,
    options: In<c_char>,
    header_count: cl_uint,
    headers: In<Handle<Program>>,
    names: In<In<c_char>>,
    callback: Callback,
    data: UserData,
) -> cl_int {
    status(|| {
        let program = program.get()?;
        let (places, notice) = (places(&program, count, devices)?, Notice::new(callback, data)?);
        let mut named = Vec::<(String, Vec<u8>)>::new();
        match program.origin {
            Origin::Source(_) => {
                let names = names.list(header_count, CL_INVALID_VALUE, "the list of names")?;
                let headers = headers.objects(header_count, "the list of headers")?;
                for (name, header) in names.iter().map(|&name| text(name)).zip(headers) {
                    ensure!(!name.is_empty(), CL_INVALID_VALUE, "a header's name is null or empty");
                    let Origin::Source(source) = &header.origin else {
                        refuse!(CL_INVALID_OPERATION, "the header {name:?} has no source");
                    };
                    if named.iter().all(|(earlier, _)| *earlier != name) {
                        named.push((name, source.clone()));
                    }
                }
            }
            Origin::Il { .. } => {}
            _ => refuse!(CL_INVALID_OPERATION, "the program has neither source nor SPIR-V"),
        }
        let kind = CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT;
        notice.give(&program, program.compile(&places, kind, &text(options), named)?)
    })
}

pub extern "C" fn clLinkProgram(
    context: Handle<Context>,
    count: cl_uint,
    devices: DeviceList,
    options: In<c_char>,
    input_count: cl_uint,
    inputs: In<Handle<Program>>,
    callback: Callback,
    data: UserData,
    code: Out<cl_int>,
) -> Handle<Program> {
    // A link that fails still gives its program, for the sake of the log.
    let mut handle = Handle::default();
    create(code, || {
        let context = context.get()?;
        let mut devices = devices_of(&context, count, devices)?;
        if devices.is_empty() {
            devices.clone_from(&context.devices);
        }
        let inputs = inputs.objects(input_count, "the list of programs")?;
        ensure!(input_count > 0, CL_INVALID_VALUE, "there are no programs to link");
        let (notice, line) = (Notice::new(callback, data)?, text(options));
        let program = Program::link(context, devices, link_kind(&line)?, &line, &inputs)?;
        handle = program.give();
        let failed = program.builds().iter().find(|build| build.status == CL_BUILD_ERROR).cloned();
        notice.give(&program, failed.map(|build| Error::new(CL_LINK_PROGRAM_FAILURE, build.log)))
    });
    handle
}

/// The type of binary that the options of a link ask for.
fn link_kind(line: &str) -> Result<cl_program_binary_type> {
    let is_library = line.split_whitespace().any(|word| word == "-create-library");
    for word in line.split_whitespace() {
        let is_known = IDLE_LINK_OPTIONS.contains(&word)
            || is_library && matches!(word, "-create-library" | "-enable-link-options");
        ensure!(is_known, CL_INVALID_LINKER_OPTIONS, "this link has no option {word:?}; remove it");
    }
    Ok(if is_library { CL_PROGRAM_BINARY_TYPE_LIBRARY } else { CL_PROGRAM_BINARY_TYPE_EXECUTABLE })
}

/// OpenCL makes it a hint. Clang runs only while it compiles.
pub extern "C" fn clUnloadPlatformCompiler(platform: Handle<Platform>) -> cl_int {
    status(|| platform.get().map(drop))
}

pub extern "C" fn clUnloadCompiler() -> cl_int {
    CL_SUCCESS
}
