//! The `reference` target: the interpreter as a device. It is slow and plain, runs on one thread,
//! and checks every access, in unchecked launches too, but for those through raw pointers. Other
//! targets are tested against it.

mod audit;
mod builtins;

pub use audit::{Finding, audit};
use raddle_kernel::{Globals, interpret, ir, launch};
use raddle_mux::cpu::{self, Builtin, CpuTarget, Engine, Launch, Pool, Progress};
use raddle_mux::{Capabilities, DeviceInfo, Error, ErrorKind, KernelInfo, Listing, Result};

/// The target.
pub type Reference = CpuTarget<Interpreter>;

raddle_mux::export_target!(Reference);

/// About how many work-items run between two reports of progress.
const BATCH: u64 = 4096;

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
        .union(Capabilities::SYSTEM_ADDRESSES);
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
        let whole = launch::Grid::from(*launch.grid);
        if let Some(tell) = audit::listener() {
            let group_ended = || progress.add(1);
            // SAFETY: the variables are this module's, and our caller vouches for the buffers.
            let (findings, ending) = unsafe {
                raddle_kernel::audit(module, globals, kernel, &whole, &arguments, &group_ended)
            };
            findings.into_iter().for_each(|(fault, count)| tell(fault, count));
            return ending.inspect_err(|fault| tell(fault.clone(), 1)).map_err(failure);
        }
        let launch::Grid { local, first_group, group_count, .. } = whole;

        let batch = BATCH.div_ceil(local.iter().product::<u32>().into());
        let [x, y, z] = [0, 1, 2].map(|d| first_group[d]..first_group[d] + group_count[d]);
        for (z, y) in z.flat_map(|z| y.clone().map(move |y| (z, y))) {
            for start in x.clone().step_by(batch as usize) {
                let count = batch.min(x.end - start);
                let part = launch::Grid {
                    first_group: [start, y, z],
                    group_count: [count, 1, 1],
                    ..whole
                };
                // SAFETY: the variables are this module's, and our caller vouches for the buffers.
                unsafe { interpret(module, globals, kernel, &part, &arguments) }
                    .map_err(failure)?;
                progress.add(count);
            }
        }
        Ok(())
    }
}

fn failure(fault: launch::Fault) -> Error {
    match fault.cause {
        launch::Cause::OutOfMemory(_) => Error::new(ErrorKind::OutOfMemory, fault),
        _ => Error::new(ErrorKind::Fault, fault),
    }
}
