//! Modules and kernels, and what the driver builds of them.

use std::ffi::CString;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, OnceLock};

use opencl_sys::*;
use raddle_kernel::cache::Store;
use raddle_kernel::ir::{self, Space};
use raddle_kernel::opencl_c::{self, Options, WriteError, Written};
use raddle_kernel::passes::images::Bindings;
use raddle_kernel::portable::{MAX_ALIGNMENT, SUB_GROUP_SIZE};
use raddle_mux::{DeviceKind, Error, ErrorKind, KernelInfo, Listing, Result, Specialization};

use crate::api::{ask, call, make};
use crate::context::Context;
use crate::objects::{DriverKernel, Mem, Program};
use crate::{handover, lock};

pub struct Module {
    pub context: Arc<Context>,
    pub ir: ir::Module,
    pub store: Store,
    checked: bool,
    /// The module as it came, if the driver may be given that.
    spirv: Option<Box<[u8]>>,
    /// The driver's build of it, or `None` if that failed.
    handed: OnceLock<Option<Program>>,
    variables: Mutex<Option<Mem>>,
}

impl Module {
    pub fn new(
        context: Arc<Context>,
        spirv: &[u8],
        specialization: &[Specialization],
        checked: bool,
    ) -> Result<Self> {
        let values = Vec::from_iter(specialization.iter().map(|value| (value.id, value.bits)));
        let ir =
            raddle_kernel::read(spirv, &values).map_err(|e| Error::new(ErrorKind::Compile, e))?;
        // Written kernels could not reach the variables of the driver's program.
        let is_plain = !checked
            && values.is_empty()
            && ir.globals.iter().all(|global| global.space != Space::Global)
            && handover::is_possible(&context.device, spirv);
        let (spirv, store) = (is_plain.then(|| spirv.into()), Store::new("opencl"));
        let (handed, variables) = Default::default();
        Ok(Self { context, ir, store, checked, spirv, handed, variables })
    }

    /// The buffer of its program-scope variables.
    pub fn variables(&self) -> Result<cl_mem> {
        let mut variables = lock(&self.variables);
        if let Some(made) = &*variables {
            return Ok(made.raw());
        }
        let bytes = opencl_c::initial_variables(&self.ir);
        let bytes = bytes.map_err(|error| Error::new(ErrorKind::OutOfMemory, error))?;
        Ok(variables.insert(self.context.buffer_of(&bytes)?).raw())
    }

    /// The driver's build of `input`, from the binary that it gave last time if there is one.
    fn build(&self, input: &[u8], form: Form) -> Result<Program> {
        let (context, device) = (&self.context, &self.context.device);
        let options =
            if device.divides_exactly { "-w -cl-fp32-correctly-rounded-divide-sqrt" } else { "-w" };
        let description =
            format!("{:?} {:?} {form:?} {options:?}\n", device.driver, device.info.name);
        let key = blake3::Hasher::new().update(description.as_bytes()).update(input).finalize();
        if let Some(binary) = self.store.load(key.as_bytes())
            && let Ok(program) = build(context, &binary, Form::Binary, options)
        {
            return Ok(program);
        }
        let program = build(context, input, form, options)?;
        if let Some(binary) = binary_of(&program) {
            self.store.store(key.as_bytes(), binary);
        }
        Ok(program)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Form {
    Source,
    Spirv,
    Binary,
    /// The name of a built-in kernel, and a zero.
    Builtin,
}

pub fn build(context: &Context, input: &[u8], form: Form, options: &str) -> Result<Program> {
    let (api, raw, device) = (context.api(), context.raw(), &context.device.id);
    let (mut start, size) = (input.as_ptr(), input.len());
    // SAFETY: the input is as long as stated. A binary is one that this very driver gave.
    let program = unsafe {
        let made = match form {
            Form::Source => make!(api, clCreateProgramWithSource(raw, 1, &mut start.cast(), &size)),
            Form::Spirv => make!(api, clCreateProgramWithIL(raw, start.cast(), size)),
            Form::Binary => {
                make!(api, clCreateProgramWithBinary(raw, 1, device, &size, &mut start, null_mut()))
            }
            Form::Builtin => {
                make!(api, clCreateProgramWithBuiltInKernels(raw, 1, device, start.cast()))
            }
        };
        Program::own(api, made?)
    };
    let options = CString::new(options).expect("our own options hold no zero");
    // SAFETY: the program is for this device, and with no callback the build ends in the call.
    unsafe {
        call!(api, clBuildProgram(program.raw(), 1, device, options.as_ptr(), None, null_mut()))
    }
    .or_else(|error| {
        // The specification has built-in kernels ready as they are, but PoCL must build them.
        if matches!(form, Form::Builtin) {
            return Ok(());
        }
        // SAFETY: as above.
        let log = unsafe {
            ask!(text, api, clGetProgramBuildInfo(program.raw(), *device, CL_PROGRAM_BUILD_LOG))
        };
        Err(Error::new(error.kind, format!("{error}; its log:\n{}", log.unwrap_or_default())))
    })?;
    Ok(program)
}

fn binary_of(program: &Program) -> Option<Vec<u8>> {
    let (api, raw) = (program.api, program.raw());
    // SAFETY: the program has one device, so one size and one pointer, to that many bytes.
    unsafe {
        let size = ask!(value, api, clGetProgramInfo(raw, CL_PROGRAM_BINARY_SIZES)).ok()?;
        let mut binary = vec![0u8; std::num::NonZeroUsize::new(size)?.get()];
        let mut start = binary.as_mut_ptr();
        let (room, bytes) = ((&raw mut start).cast(), size_of_val(&start));
        call!(api, clGetProgramInfo(raw, CL_PROGRAM_BINARIES, bytes, room, null_mut())).ok()?;
        Some(binary)
    }
}

/// A kernel that the driver has built.
pub struct Code {
    /// Held from setting its arguments until it is enqueued.
    pub kernel: Mutex<DriverKernel>,
    /// `None` if it takes the launch's own arguments.
    pub written: Option<Written>,
    pub max_group_size: usize,
    group_size_multiple: usize,
    /// The local memory that it needs beside that of its arguments.
    pub local_bytes: u64,
}

impl Code {
    pub fn new(
        context: &Context,
        program: &Program,
        name: &str,
        written: Option<Written>,
    ) -> Result<Self> {
        let (api, device) = (context.api(), context.device.id);
        let name = CString::new(name).map_err(|error| Error::new(ErrorKind::Compile, error))?;
        // SAFETY: the program is built for the device, and the kernel is ours.
        unsafe {
            let kernel =
                DriverKernel::own(api, make!(api, clCreateKernel(program.raw(), name.as_ptr()))?);
            let size =
                |what| ask!(value, api, clGetKernelWorkGroupInfo(kernel.raw(), device, what));
            Ok(Self {
                max_group_size: size(CL_KERNEL_WORK_GROUP_SIZE)?,
                group_size_multiple: size(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)
                    .unwrap_or(1),
                local_bytes: ask!(
                    value,
                    api,
                    clGetKernelWorkGroupInfo(kernel.raw(), device, CL_KERNEL_LOCAL_MEM_SIZE)
                )?,
                kernel: Mutex::new(kernel),
                written,
            })
        }
    }
}

/// An entry point of a module.
pub struct Entry {
    pub module: Arc<Module>,
    index: usize,
    /// A build for each sort of launch so far. There are few.
    variants: Mutex<Vec<(Options, Arc<Code>)>>,
}

impl Entry {
    pub fn new(module: Arc<Module>, name: &str) -> Option<Self> {
        let index = module.ir.kernels.iter().position(|kernel| kernel.signature.name == name)?;
        Some(Self { module, index, variants: Mutex::default() })
    }

    pub fn name(&self) -> &str {
        &self.module.ir.kernels[self.index].signature.name
    }

    /// Those for a plain launch with these images and samplers.
    pub fn options(&self, bindings: Bindings) -> Options {
        let mut options = Options::new(self.module.checked);
        options.parameter_bytes = self.module.context.device.parameter_bytes;
        (options.plain, options.alignment, options.bindings) = (true, MAX_ALIGNMENT, bindings);
        options
    }

    fn usual_options(&self) -> Options {
        self.options(Bindings::example(&self.module.ir.kernels[self.index].signature))
    }

    pub fn code(&self, options: Options) -> Result<Arc<Code>> {
        let mut variants = lock(&self.variants);
        if let Some((_, code)) = variants.iter().find(|(known, _)| *known == options) {
            return Ok(code.clone());
        }
        let handed = if options.plain { self.handed() } else { None };
        let code = Arc::new(handed.map_or_else(|| self.rewritten(&options), Ok)?);
        variants.push((options, code.clone()));
        Ok(code)
    }

    /// If the driver fails on the module, it still gets the written kernel.
    fn handed(&self) -> Option<Code> {
        let Module { context, spirv, handed, .. } = &*self.module;
        let program = handed.get_or_init(|| self.module.build(spirv.as_ref()?, Form::Spirv).ok());
        Code::new(context, program.as_ref()?, self.name(), None).ok()
    }

    fn write(&self, options: &Options) -> Result<Written> {
        let ir = &self.module.ir;
        opencl_c::write(ir, &ir.kernels[self.index], options).map_err(|error| match error {
            WriteError::TooLarge(..) => Error::new(ErrorKind::Compile, error),
            _ => Error::new(ErrorKind::Unsupported, error),
        })
    }

    fn rewritten(&self, options: &Options) -> Result<Code> {
        let (written, context, name) = (self.write(options)?, &self.module.context, self.name());
        let device = &context.device;
        if let Some(lacking) = written.extensions.iter().find(|&&it| !device.features.contains(it))
        {
            let message = format!(
                "kernel {name:?} needs {lacking}, which the device lacks; run it on the host"
            );
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let text = [device.preamble, &written.text].concat();
        let program = self.module.build(text.as_bytes(), Form::Source);
        program
            .and_then(|program| Code::new(context, &program, opencl_c::KERNEL_NAME, Some(written)))
            .map_err(|error| {
                Error::new(error.kind, format!("kernel {name:?} was not built: {error}"))
            })
    }

    /// Off a CPU, registers limit a kernel's groups, and only a build tells how.
    pub fn info(&self) -> Result<KernelInfo> {
        let (mut info, device) = (KernelInfo::default(), &self.module.context.device.info);
        info.sub_group_size = SUB_GROUP_SIZE;
        if device.kind != DeviceKind::CPU {
            let code = self.code(self.usual_options())?;
            info.max_group_size = code.max_group_size.min(device.max_group_size as usize) as u32;
            info.group_size_multiple = code.group_size_multiple as u32;
        }
        Ok(info)
    }

    pub fn list(&self, listing: Listing) -> Result<String> {
        match listing {
            Listing::Summary => {
                let form = if self.code(self.usual_options())?.written.is_some() {
                    "OpenCL C"
                } else {
                    "SPIR-V"
                };
                Ok(format!("built by {} from {form}\n", self.module.context.device.driver))
            }
            Listing::Ir => Ok(self.write(&self.usual_options())?.text),
            _ => Err(Error::new(
                ErrorKind::Unsupported,
                "an OpenCL driver does not show its machine code; list the IR, which is OpenCL C",
            )),
        }
    }
}
