//! The `reference` target: the interpreter as a device. It is slow and plain, runs on one thread,
//! and checks every access, in unchecked launches too, but for those through raw pointers. Other
//! targets are tested against it.

mod audit;
mod builtins;

pub use audit::{Finding, audit};
use raddle_kernel::{Globals, Oversight, interpret_overseen, ir, launch};
use raddle_mux::cpu::{self, Builtin, CpuTarget, Engine, Launch, Pool, Progress};
use raddle_mux::{Capabilities, DeviceInfo, Error, ErrorKind, KernelInfo, Listing, Result};

/// The target.
pub type Reference = CpuTarget<Interpreter>;

raddle_mux::export_target!(Reference);

/// Runs a module as the reader left it, before any pass.
pub struct Interpreter {
    module: ir::Module,
    globals: Globals,
}

// SAFETY: the interpreter checks every access of a checked kernel, and runs on the calling thread.
unsafe impl Engine for Interpreter {
    const NAME: &'static str = "reference";
    const EXTRAS: Capabilities = Capabilities::IMAGES
        .union(Capabilities::BUFFER_IMAGES)
        .union(Capabilities::SHARED_ADDRESSES)
        .union(Capabilities::SYSTEM_ADDRESSES)
        .union(Capabilities::CANCELLING);
    const BUILTINS: &'static [Builtin] = builtins::ALL;

    type Module = Self;

    fn devices() -> Result<Vec<DeviceInfo>> {
        Ok(vec![cpu::device_info("Reference interpreter", "Raddle", 1)])
    }

    fn compiler() -> Result<String> {
        Ok("none needed".into())
    }

    fn load(spirv: &[u8], specialization: &[(u32, u64)], _checked: bool) -> Result<Self> {
        let module = raddle_kernel::read(spirv, specialization)
            .map_err(|error| Error::new(ErrorKind::Compile, error))?;
        let globals =
            Globals::new(&module).map_err(|error| Error::new(ErrorKind::OutOfMemory, error))?;
        Ok(Self { module, globals })
    }

    fn find(this: &Self, name: &str) -> Option<usize> {
        this.module.kernels.iter().position(|kernel| kernel.signature.name == name)
    }

    fn list(this: &Self, _: usize, _: [u32; 3], listing: Listing) -> Result<String> {
        match listing {
            Listing::Summary => Ok("not vectorized: the reference device interprets\n".into()),
            Listing::Ir => Ok(this.module.to_string()),
            _ => Err(Error::new(
                ErrorKind::Unsupported,
                "an interpreter has no machine code to list; use the host device",
            )),
        }
    }

    fn kernel_info(_: &Self, _: usize) -> Result<KernelInfo> {
        let mut info = KernelInfo::default();
        info.sub_group_size = launch::SUB_GROUP_SIZE;
        Ok(info)
    }

    unsafe fn run(launch: &Launch<'_, Self>, _: &Pool, progress: &Progress) -> Result<()> {
        let Self { module, globals } = launch.module;
        let kernel = &module.kernels[launch.kernel];
        let mut arguments: Vec<_> =
            launch.arguments.iter().map(TryFrom::try_from).collect::<Result<_>>()?;
        if launch.follows_addresses {
            arguments.push(launch::Argument::Address(std::ptr::null_mut()));
        }
        let (grid, listener) = (launch::Grid::from(*launch.grid), audit::listener());
        let oversight = Oversight {
            watcher: None,
            audits: listener.is_some(),
            group_ended: Some(&|| progress.add(1)),
            stop: Some(launch.is_cancelled),
        };
        // SAFETY: the variables are this module's, and our caller vouches for the buffers.
        let (findings, ending) =
            unsafe { interpret_overseen(module, globals, kernel, &grid, &arguments, oversight) };
        if let Some(tell) = listener {
            let fatal = ending.clone().err().filter(|it| it.cause != launch::Cause::Cancelled);
            findings.into_iter().for_each(|(fault, count)| tell(fault, count));
            fatal.into_iter().for_each(|fault| tell(fault, 1));
        }
        ending.map_err(failure)
    }
}

fn failure(fault: launch::Fault) -> Error {
    match fault.cause {
        launch::Cause::OutOfMemory(_) => Error::new(ErrorKind::OutOfMemory, fault),
        launch::Cause::Cancelled => Error::cancelled(),
        _ => Error::new(ErrorKind::Fault, fault),
    }
}
