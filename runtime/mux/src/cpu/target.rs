//! The calls of the trait, on top of an engine.

use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::commands::{Commands, NEVER, ResolvedLaunch};
use super::device::{COUNTERS, Devices};
use super::objects::{Image, Kernel};
use super::semaphore::Semaphore;
use super::{Engine, Memory, Pool, into_handle, object, release};
use crate::{
    BufferHandle, Capabilities, Command, CommandsHandle, Completion, DeviceInfo, Error, ErrorKind,
    Flush, Format, ImageAccess, ImageHandle, ImageInfo, ImageKind, KernelHandle, KernelInfo,
    Launch, List, Listing, MemoryKind, ModuleHandle, Open, Pitched, Point, Region, Result,
    SemaphoreHandle, Specialization, Target,
};

/// The target that runs kernels with the engine `E`.
pub struct CpuTarget<E> {
    devices: Devices,
    engine: PhantomData<fn() -> E>,
}

impl<E: Engine> Open for CpuTarget<E> {
    const NAME: &'static str = E::NAME;

    fn open() -> Result<Self> {
        let complete = |mut info: DeviceInfo| {
            info.capabilities |= E::EXTRAS;
            info.capabilities.set(Capabilities::BUILTINS, !E::BUILTINS.is_empty());
            info
        };
        let devices = Devices::new(E::devices()?.into_iter().map(complete));
        Ok(Self { devices, engine: PhantomData })
    }
}

// SAFETY: the engine answers for kernels. A dispatch is finished only after its steps have
// returned, and each device runs its dispatches in the order in which they came.
unsafe impl<E: Engine> Target for CpuTarget<E> {
    unsafe fn device_count(&self) -> Result<u32> {
        Ok(self.devices.listed())
    }

    unsafe fn device_info(&self, device: u32) -> Result<DeviceInfo> {
        Ok(self.devices.get(device).info)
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
        let resolve = |points: List<'_, Point>| -> smallvec::SmallVec<[(Arc<Semaphore>, u64); 1]> {
            // SAFETY: the handles are live, and of this type.
            points.iter().map(|point| (unsafe { object(point.semaphore.0) }, point.value)).collect()
        };
        let (waits, signals) = (resolve(waits), resolve(signals));
        // SAFETY: the handle is live, and of this type.
        let commands = unsafe { object::<Commands<E>>(commands.0) };
        let device = self.devices.get(device);
        let (queue, is_small, is_brief) = (device.clone(), commands.is_small, commands.is_brief);
        let task = move |_: &Pool| {
            let run = || {
                for (semaphore, value) in &waits {
                    semaphore.outcome(*value).expect("a wait is dispatched after its signal")?;
                }
                let stop = signals.last().map_or(&NEVER, |(end, _)| &end.is_cancelled);
                // SAFETY: the commands are valid, and their memory lives until `done` is finished.
                unsafe { commands.run(&device, stop) }
            };
            let result = catch_unwind(AssertUnwindSafe(run));
            let result = result.unwrap_or_else(|panic| Err(Error::from_panic(panic)));
            drop(commands);
            // In this order, a thread that returns from `help` finds the outcome reported.
            done.finish(&result);
            for (semaphore, value) in &signals {
                semaphore.settle(*value, &result);
            }
        };
        match if is_brief { queue.pool.run_if_idle(task) } else { Some(task) } {
            Some(task) => queue.pool.queue(is_small, Box::new(task)),
            None => Ok(()),
        }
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
        let name = name.text();
        let missing = || Error::new(ErrorKind::Compile, format!("there is no kernel {name:?}"));
        let kernel = if module.0 == 0 {
            E::BUILTINS.iter().find(|builtin| builtin.name() == name).map(Kernel::<E>::Builtin)
        } else {
            // SAFETY: the handle is live, and of this type.
            let module = unsafe { object::<E::Module>(module.0) };
            E::find(&module, &name).map(|index| Kernel::Compiled { module, index })
        };
        Ok(KernelHandle(into_handle(kernel.ok_or_else(missing)?)))
    }

    unsafe fn destroy_kernel(&self, kernel: KernelHandle) -> Result<()> {
        // SAFETY: the handle is live, and of this type.
        unsafe { release::<Kernel<E>>(kernel.0) }
    }

    unsafe fn prepare(&self, launch: &Launch<'_>) -> Result<()> {
        // SAFETY: the launch's handles are live, and ours.
        unsafe { ResolvedLaunch::<E>::new(launch) }.prepare().map(drop)
    }

    unsafe fn list(
        &self,
        kernel: KernelHandle,
        local: &[u32; 3],
        listing: Listing,
    ) -> Result<String> {
        // SAFETY: the handle is live, and of this type.
        match &*unsafe { object::<Kernel<E>>(kernel.0) } {
            Kernel::Compiled { module, index } => E::list(module, *index, *local, listing),
            Kernel::Builtin(_) if listing == Listing::Summary => Ok("built in\n".into()),
            Kernel::Builtin(_) => {
                Err(Error::new(ErrorKind::Unsupported, "a built-in kernel has no code to list"))
            }
        }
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
        self.devices.get(device).pool.help(&|| semaphore.outcome(until.value).is_some());
        Ok(())
    }

    unsafe fn wrap_buffer(&self, _: u32, address: *mut u8, size: u64) -> Result<BufferHandle> {
        Ok(BufferHandle(into_handle(Memory::wrapping(address, size as usize))))
    }

    /// There is one memory, so there is nothing to do.
    unsafe fn flush(&self, _: &Region, _: Flush) -> Result<()> {
        Ok(())
    }

    unsafe fn image_access(&self, _: u32, _: ImageKind, _: &Format) -> Result<ImageAccess> {
        Ok(ImageAccess::all())
    }

    unsafe fn create_image(
        &self,
        _: u32,
        info: &ImageInfo,
        storage: Option<&Pitched>,
    ) -> Result<ImageHandle> {
        // SAFETY: the storage's handle is live, and ours.
        Ok(ImageHandle(into_handle(unsafe { Image::new(*info, storage) }?)))
    }

    unsafe fn destroy_image(&self, image: ImageHandle) -> Result<()> {
        // SAFETY: the handle is live, and of this type.
        unsafe { release::<Image>(image.0) }
    }

    unsafe fn builtins(&self, _: u32) -> Result<String> {
        Ok(E::BUILTINS.iter().flat_map(|builtin| [builtin.signature(), "\n"]).collect())
    }

    unsafe fn counters(&self, _: u32) -> Result<String> {
        Ok(COUNTERS.into())
    }

    unsafe fn kernel_info(&self, kernel: KernelHandle) -> Result<KernelInfo> {
        // SAFETY: the handle is live, and of this type.
        match &*unsafe { object::<Kernel<E>>(kernel.0) } {
            Kernel::Compiled { module, index } => E::kernel_info(module, *index),
            Kernel::Builtin(_) => Ok(KernelInfo::default()),
        }
    }

    unsafe fn save_code(&self, module: ModuleHandle) -> Result<Vec<u8>> {
        // SAFETY: the handle is live, and of this type.
        Ok(E::save_code(&*unsafe { object::<E::Module>(module.0) }))
    }

    unsafe fn load_code(&self, module: ModuleHandle, code: List<'_, u8>) -> Result<()> {
        // SAFETY: the handle is live and of this type, and the caller vouches for the code.
        unsafe { E::load_code(&object::<E::Module>(module.0), &code) };
        Ok(())
    }

    /// Threads are not tied to cores, so only their number matters.
    unsafe fn create_sub_device(&self, device: u32, _: u32, units: u32) -> Result<u32> {
        Ok(self.devices.add_part(device, units))
    }

    unsafe fn destroy_sub_device(&self, device: u32) -> Result<()> {
        self.devices.remove_part(device);
        Ok(())
    }

    unsafe fn cancel(&self, _: u32, end: Point) -> Result<()> {
        // SAFETY: the handle is live, and of this type.
        unsafe { object::<Semaphore>(end.semaphore.0) }.is_cancelled.store(true, Ordering::Relaxed);
        Ok(())
    }
}
