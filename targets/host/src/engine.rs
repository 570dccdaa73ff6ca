//! The host's side of the target trait.

use raddle_kernel::launch;
use raddle_mux::cpu::{Argument, Engine, Launch, Pool, Progress};
use raddle_mux::{DeviceInfo, Error, ErrorKind, Listing, Result};
use smallvec::SmallVec;

use crate::compiler::{self, CompileError};
use crate::job::Job;
use crate::program::{self, Program};
use crate::{balance, devices};

/// Runs a module by compiling its kernels to machine code.
pub struct Compiler(Program);

// SAFETY: a checked program guards every access, and `balance::run` returns only once every thread
// has left the job.
unsafe impl Engine for Compiler {
    const NAME: &'static str = "host";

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

    fn prepare(launch: &Launch<'_, Self>) -> Result<()> {
        job(launch).map(drop)
    }

    unsafe fn run(launch: &Launch<'_, Self>, pool: &Pool, progress: &Progress) -> Result<()> {
        // SAFETY: our caller vouches for the arguments.
        unsafe { balance::run(&job(launch)?, pool, progress) }
    }
}

fn job<'a>(launch: &Launch<'a, Compiler>) -> Result<Job<'a>> {
    let raddle_mux::Grid { dimensions, local, global, offset, first_group, group_count } =
        *launch.grid;
    let grid = launch::Grid { dimensions, global, local, offset, first_group, group_count };
    let argument = |argument: &'a Argument| match *argument {
        Argument::Value(ref bytes) => launch::Argument::Value(bytes),
        Argument::Buffer { address, size } => launch::Argument::Buffer { address, size },
        Argument::Local(size) => launch::Argument::Local(size),
    };
    let arguments: SmallVec<[_; 12]> = launch.arguments.iter().map(argument).collect();
    launch.module.0.prepare(launch.kernel, &grid, &arguments).map_err(failure)
}

fn failure(error: CompileError) -> Error {
    let kind = match error {
        CompileError::OutOfMemory(_) | CompileError::NoThread(_) => ErrorKind::OutOfMemory,
        CompileError::UnknownIsa(_) => ErrorKind::Configuration,
        _ => ErrorKind::Compile,
    };
    Error::new(kind, error)
}
