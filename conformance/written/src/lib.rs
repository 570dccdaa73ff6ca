//! The `written` target, which stands where an OpenCL driver would: it writes each kernel as
//! OpenCL C, compiles that text, and interprets the result. It is there to test the writer.

use std::sync::{Mutex, OnceLock, PoisonError};

use raddle_kernel::opencl_c::{self, Operand, Options, Part, REPORT_WORDS, Takes};
use raddle_kernel::{Globals, interpret, ir, launch, source};
use raddle_mux::cpu::{self, Argument, CpuTarget, Engine, Launch, Pool, Progress};
use raddle_mux::{Capabilities, DeviceInfo, Error, ErrorKind, Listing, Result};

/// The target.
pub type Written = CpuTarget<Rewriter>;

raddle_mux::export_target!(Written);

/// What a driver's buffers start at a multiple of.
const BUFFER_ALIGNMENT: usize = 128;

/// A module, with what has been made of its kernels.
pub struct Rewriter {
    module: ir::Module,
    checked: bool,
    variables: Mutex<Vec<u8>>,
    kernels: Vec<OnceLock<Result<Rebuilt>>>,
}

struct Rebuilt {
    written: opencl_c::Written,
    module: ir::Module,
    globals: Globals,
}

fn compile_error(error: impl ToString) -> Error {
    Error::new(ErrorKind::Compile, error.to_string())
}

impl Rewriter {
    fn rebuilt(&self, kernel: usize) -> Result<&Rebuilt> {
        let rebuild = || {
            let mut options = Options::new(self.checked);
            // The interpreter takes any alignment, and this way both kinds of access are written.
            options.alignment = 4;
            let written = opencl_c::write(&self.module, &self.module.kernels[kernel], options)
                .map_err(|error| Error::new(ErrorKind::Unsupported, error))?;
            let spirv = source::compile_text("written.cl", &written.text, &Default::default());
            let module =
                raddle_kernel::read(&spirv.map_err(compile_error)?, &[]).map_err(compile_error)?;
            Ok(Rebuilt { globals: Globals::new(&module).map_err(compile_error)?, written, module })
        };
        self.kernels[kernel].get_or_init(rebuild).as_ref().map_err(Error::clone)
    }
}

// SAFETY: the interpreter runs on the calling thread, and keeps a kernel within its arguments. The
// bytes before a region that it lets the kernel reach are the same buffer's.
unsafe impl Engine for Rewriter {
    const NAME: &'static str = "written";
    const EXTRAS: Capabilities = Capabilities::IMAGES.union(Capabilities::BUFFER_IMAGES);

    type Module = Self;

    fn devices() -> Result<Vec<DeviceInfo>> {
        let mut info = cpu::device_info("OpenCL C, written and interpreted", "Raddle", 1);
        info.capabilities.remove(Capabilities::SUB_GROUPS | Capabilities::WRAPPING);
        Ok(vec![info])
    }

    fn compiler() -> Result<String> {
        Ok("clang".into())
    }

    fn load(spirv: &[u8], specialization: &[(u32, u64)], checked: bool) -> Result<Self> {
        let module = raddle_kernel::read(spirv, specialization).map_err(compile_error)?;
        let variables = Mutex::new(opencl_c::initial_variables(&module).map_err(compile_error)?);
        let kernels = module.kernels.iter().map(|_| OnceLock::new()).collect();
        Ok(Self { module, checked, variables, kernels })
    }

    fn find(this: &Self, name: &str) -> Option<usize> {
        this.module.kernels.iter().position(|kernel| kernel.signature.name == name)
    }

    fn list(this: &Self, kernel: usize, _: [u32; 3], _: Listing) -> Result<String> {
        Ok(this.rebuilt(kernel)?.written.text.clone())
    }

    unsafe fn run(launch: &Launch<'_, Self>, _: &Pool, progress: &Progress) -> Result<()> {
        let this = launch.module;
        let Rebuilt { written, module, globals } = this.rebuilt(launch.kernel)?;
        let grid = launch::Grid::from(*launch.grid);
        let pairs = launch.arguments.iter().map(split).collect::<Result<Vec<_>>>()?;
        let (operands, arguments): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
        let mut variables = this.variables.lock().unwrap_or_else(PoisonError::into_inner);
        let mut report = [0; REPORT_WORDS];
        for part in opencl_c::parts(&grid) {
            let facts = written.facts(&grid, &part, &operands);
            let group_size: u32 = part.local.iter().product();
            let buffer = |bytes: &mut [u8]| launch::Argument::Buffer {
                address: bytes.as_mut_ptr(),
                size: bytes.len(),
            };
            let arguments: Vec<_> = (written.parameters.iter())
                .map(|takes| match *takes {
                    Takes::Argument(index) => arguments[index as usize],
                    Takes::Facts => launch::Argument::Value(bytemuck::cast_slice(&facts)),
                    Takes::Scratch => launch::Argument::Local(
                        group_size as usize * opencl_c::SCRATCH_BYTES as usize,
                    ),
                    Takes::Variables => buffer(&mut variables),
                    _ => buffer(bytemuck::cast_slice_mut(&mut report)),
                })
                .collect();
            // SAFETY: our caller vouches for the kernel's own arguments, and the others are ours.
            unsafe { interpret(module, globals, &module.kernels[0], &whole(&part), &arguments) }
                .map_err(|fault| {
                    compile_error(format!("the written kernel went wrong: {fault}"))
                })?;
            if let Some(fault) = written.fault(&this.module, &report) {
                return Err(Error::new(ErrorKind::Fault, fault));
            }
        }
        progress.add(grid.group_count.iter().product());
        Ok(())
    }
}

/// A part as a driver would be given it.
fn whole(&Part { global, local, .. }: &Part) -> launch::Grid {
    let group_count = std::array::from_fn(|d| global[d] / u64::from(local[d]));
    launch::Grid { dimensions: 3, global, local, offset: [0; 3], first_group: [0; 3], group_count }
}

/// What the facts say of an argument, and what is passed for it.
fn split(argument: &Argument) -> Result<(Operand<'_>, launch::Argument<'_>)> {
    let passed = launch::Argument::try_from(argument)?;
    let operand = match passed {
        launch::Argument::Value(bytes) => Operand::Value(bytes),
        launch::Argument::Buffer { address, size } => {
            let offset = address.addr() % BUFFER_ALIGNMENT;
            let [base, from, bytes] = [address.addr() - offset, offset, size].map(|it| it as u64);
            let whole = launch::Argument::Buffer {
                address: address.wrapping_sub(offset),
                size: offset + size,
            };
            return Ok((Operand::Buffer { base, offset: from, size: bytes }, whole));
        }
        launch::Argument::Local(size) => Operand::Local(size as u64),
        launch::Argument::Image { .. } => Operand::Image,
        launch::Argument::Sampler(sampler) => Operand::Sampler(sampler),
        _ => return Err(Error::new(ErrorKind::Unsupported, "an argument is unknown")),
    };
    Ok((operand, passed))
}
