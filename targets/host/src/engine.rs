//! The host's side of the target trait.

use raddle_kernel::launch;
use raddle_mux::cpu::{Builtin, Engine, Launch, Pool, Progress};
use raddle_mux::{Capabilities, DeviceInfo, Error, ErrorKind, KernelInfo, Listing, Result};

use crate::compiler::{self, CompileError};
use crate::isa::Isa;
use crate::job::Job;
use crate::program::{self, Program};
use crate::{balance, builtins, devices};

/// Runs a module by compiling its kernels to machine code.
pub struct Compiler(Program);

// SAFETY: a checked program guards every access, and `balance::run` returns only once every thread
// has left the job.
unsafe impl Engine for Compiler {
    const NAME: &'static str = "host";
    const EXTRAS: Capabilities = Capabilities::IMAGES
        .union(Capabilities::BUFFER_IMAGES)
        .union(Capabilities::SHARED_ADDRESSES)
        .union(Capabilities::SYSTEM_ADDRESSES)
        .union(Capabilities::CANCELLING);
    const BUILTINS: &'static [Builtin] = builtins::ALL;

    type Module = Self;

    fn devices() -> Result<Vec<DeviceInfo>> {
        devices::list()
    }

    fn compiler() -> Result<String> {
        compiler::availability().map_err(failure)
    }

    fn load(spirv: &[u8], specialization: &[(u32, u64)], checked: bool) -> Result<Self> {
        Program::new(spirv, specialization, checked).map(Self).map_err(failure)
    }

    fn find(Self(program): &Self, name: &str) -> Option<usize> {
        program.module().kernels.iter().position(|kernel| kernel.signature.name == name)
    }

    fn list(
        Self(program): &Self,
        kernel: usize,
        local: [u32; 3],
        listing: Listing,
    ) -> Result<String> {
        let listing = match listing {
            Listing::Summary => program::Listing::Summary,
            Listing::Ir => program::Listing::Ir,
            Listing::Assembly => program::Listing::Assembly,
            _ => {
                return Err(Error::new(
                    ErrorKind::Unsupported,
                    "the host device has no such listing",
                ));
            }
        };
        program.listing(kernel, local, listing).map_err(failure)
    }

    fn prepare(launch: &Launch<'_, Self>) -> Result<Option<u64>> {
        Ok(job(launch)?.most_operations())
    }

    fn kernel_info(_: &Self, _: usize) -> Result<KernelInfo> {
        let mut info = KernelInfo::default();
        info.group_size_multiple =
            Isa::host().map_err(CompileError::from).map_err(failure)?.lanes();
        info.sub_group_size = launch::SUB_GROUP_SIZE;
        Ok(info)
    }

    fn save_code(Self(program): &Self) -> Vec<u8> {
        program.store.save()
    }

    unsafe fn load_code(Self(program): &Self, code: &[u8]) {
        program.store.restore(code);
    }

    unsafe fn run(launch: &Launch<'_, Self>, pool: &Pool, progress: &Progress) -> Result<()> {
        // SAFETY: our caller vouches for the arguments.
        unsafe { balance::run(job(launch)?, &launch.module.0, pool, progress, launch.is_cancelled) }
    }
}

fn job<'a>(launch: &Launch<'a, Compiler>) -> Result<&'a Job> {
    let kept = match launch.kept.get() {
        Some(kept) => kept,
        None => {
            let arguments = launch.arguments.iter().map(TryFrom::try_from);
            let arguments: Vec<_> = arguments.collect::<Result<_>>()?;
            let job = Job::new(&launch.module.0, launch.kernel, &(*launch.grid).into(), &arguments);
            let job = job.map_err(failure)?;
            launch.kept.get_or_init(|| Box::new(job))
        }
    };
    Ok(kept.downcast_ref().expect("only a job is kept"))
}

fn failure(error: CompileError) -> Error {
    let kind = match error {
        CompileError::OutOfMemory(_) | CompileError::NoThread(_) => ErrorKind::OutOfMemory,
        CompileError::UnknownIsa(_) => ErrorKind::Configuration,
        _ => ErrorKind::Compile,
    };
    Error::new(kind, error)
}
