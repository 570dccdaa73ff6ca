//! The calls of the trait, on top of an engine.

use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::commands::{Commands, Kernel, ResolvedLaunch};
use super::semaphore::Semaphore;
use super::{Engine, Memory, Pool, into_handle, object, release};
use crate::{
    BufferHandle, Command, CommandsHandle, Completion, DeviceInfo, Error, ErrorKind, KernelHandle,
    Launch, List, Listing, MemoryKind, ModuleHandle, Open, Point, Result, SemaphoreHandle,
    Specialization, Target,
};

/// The target that runs kernels with the engine `E`.
pub struct CpuTarget<E> {
    devices: Vec<(DeviceInfo, Pool)>,
    engine: PhantomData<fn() -> E>,
}

impl<E: Engine> Open for CpuTarget<E> {
    const NAME: &'static str = E::NAME;

    fn open() -> Result<Self> {
        let with_pool = |info: DeviceInfo| (info, Pool::new(info.compute_units as usize));
        Ok(Self {
            devices: E::devices()?.into_iter().map(with_pool).collect(),
            engine: PhantomData,
        })
    }
}

// SAFETY: the engine answers for kernels. A dispatch is finished only after its steps have
// returned, and each device runs its dispatches in the order in which they came.
unsafe impl<E: Engine> Target for CpuTarget<E> {
    unsafe fn device_count(&self) -> Result<u32> {
        Ok(self.devices.len() as u32)
    }

    unsafe fn device_info(&self, device: u32) -> Result<DeviceInfo> {
        Ok(self.devices[device as usize].0)
    }

    unsafe fn create_buffer(&self, _: u32, size: u64, _: MemoryKind) -> Result<BufferHandle> {
        Ok(BufferHandle(into_handle(Memory::new(size as usize)?)))
    }

    unsafe fn destroy_buffer(&self, buffer: BufferHandle) -> Result<()> {
        // SAFETY: the handle is live, and of this type.
        unsafe { release::<Memory>(buffer.0) }
    }

    unsafe fn create_semaphore(&self, _: u32) -> Result<SemaphoreHandle> {
        Ok(SemaphoreHandle(into_handle(Semaphore::default())))
    }

    unsafe fn destroy_semaphore(&self, semaphore: SemaphoreHandle) -> Result<()> {
        // SAFETY: the handle is live, and of this type.
        unsafe { release::<Semaphore>(semaphore.0) }
    }

    unsafe fn create_commands(
        &self,
        _: u32,
        commands: List<'_, Command<'_>>,
    ) -> Result<CommandsHandle> {
        // SAFETY: the commands' handles are live, and ours.
        Ok(CommandsHandle(into_handle(unsafe { Commands::<E>::new(&commands) })))
    }

    unsafe fn destroy_commands(&self, commands: CommandsHandle) -> Result<()> {
        // SAFETY: the handle is live, and of this type.
        unsafe { release::<Commands<E>>(commands.0) }
    }

    unsafe fn dispatch(
        &self,
        device: u32,
        commands: CommandsHandle,
        waits: List<'_, Point>,
        signals: List<'_, Point>,
        done: Completion,
    ) -> Result<()> {
        let resolve = |points: List<'_, Point>| -> Vec<(Arc<Semaphore>, u64)> {
            // SAFETY: the handles are live, and of this type.
            points.iter().map(|point| (unsafe { object(point.semaphore.0) }, point.value)).collect()
        };
        let (waits, signals) = (resolve(waits), resolve(signals));
        // SAFETY: the handle is live, and of this type.
        let commands = unsafe { object::<Commands<E>>(commands.0) };
        self.devices[device as usize].1.queue(Box::new(move |pool| {
            let run = || {
                for (semaphore, value) in &waits {
                    semaphore.outcome(*value).expect("a wait is dispatched after its signal")?;
                }
                // SAFETY: the commands are valid, and their memory lives until `done` is finished.
                unsafe { commands.run(pool) }
            };
            let result = catch_unwind(AssertUnwindSafe(run));
            let result = result.unwrap_or_else(|panic| Err(Error::from_panic(panic)));
            drop(commands);
            // In this order, a thread that returns from `help` finds the outcome reported.
            done.finish(&result);
            for (semaphore, value) in &signals {
                semaphore.settle(*value, &result);
            }
        }))
    }

    unsafe fn buffer_address(&self, buffer: BufferHandle) -> Result<*mut u8> {
        // SAFETY: the handle is live, and of this type.
        Ok(unsafe { object::<Memory>(buffer.0) }.address())
    }

    unsafe fn create_module(
        &self,
        _: u32,
        spirv: List<'_, u8>,
        specialization: List<'_, Specialization>,
        checked: bool,
    ) -> Result<ModuleHandle> {
        let values: Vec<_> = specialization.iter().map(|value| (value.id, value.bits)).collect();
        Ok(ModuleHandle(into_handle(E::load(&spirv, &values, checked)?)))
    }

    unsafe fn destroy_module(&self, module: ModuleHandle) -> Result<()> {
        // SAFETY: the handle is live, and of this type.
        unsafe { release::<E::Module>(module.0) }
    }

    unsafe fn create_kernel(
        &self,
        _: u32,
        module: ModuleHandle,
        name: List<'_, u8>,
    ) -> Result<KernelHandle> {
        // SAFETY: the handle is live, and of this type.
        let module = unsafe { object::<E::Module>(module.0) };
        let name = name.text();
        let missing = || Error::new(ErrorKind::Compile, format!("there is no kernel {name:?}"));
        let index = E::find(&module, &name).ok_or_else(missing)?;
        Ok(KernelHandle(into_handle(Kernel::<E> { module, index })))
    }

    unsafe fn destroy_kernel(&self, kernel: KernelHandle) -> Result<()> {
        // SAFETY: the handle is live, and of this type.
        unsafe { release::<Kernel<E>>(kernel.0) }
    }

    unsafe fn prepare(&self, launch: &Launch<'_>) -> Result<()> {
        // SAFETY: the launch's handles are live, and ours.
        E::prepare(&unsafe { ResolvedLaunch::<E>::new(launch) }.view())
    }

    unsafe fn list(
        &self,
        kernel: KernelHandle,
        local: &[u32; 3],
        listing: Listing,
    ) -> Result<String> {
        // SAFETY: the handle is live, and of this type.
        let kernel = unsafe { object::<Kernel<E>>(kernel.0) };
        E::list(&kernel.module, kernel.index, *local, listing)
    }

    unsafe fn compiler(&self, _: u32) -> Result<String> {
        E::compiler()
    }

    unsafe fn groups_done(&self, commands: CommandsHandle) -> Result<u64> {
        // SAFETY: the handle is live, and of this type.
        Ok(unsafe { object::<Commands<E>>(commands.0) }.progress.get())
    }

    unsafe fn help(&self, device: u32, until: Point) -> Result<()> {
        // SAFETY: the handle is live, and of this type.
        let semaphore = unsafe { object::<Semaphore>(until.semaphore.0) };
        self.devices[device as usize].1.help(&|| semaphore.outcome(until.value).is_some());
        Ok(())
    }
}
