//! The scheduler as a target of one device, so that `core` validates for it as for any other.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use raddle_core::Mode;
use raddle_mux::counted::{into_handle, object, release};
use raddle_mux::{
    BufferHandle, Command, CommandsHandle, Completion, DeviceInfo, Flush, Format, ImageAccess,
    ImageHandle, ImageInfo, ImageKind, KernelHandle, KernelInfo, List, Listing, MemoryKind,
    ModuleHandle, Pitched, Point, Region, Result, SemaphoreHandle, Specialization, Target,
};

use crate::executor::{Executor, Semaphore};
use crate::objects::{Kernel, Launch, Module, Picture, Span, Store, info};
use crate::step::Commands;

/// What its device is called, and selected by.
pub(crate) const NAME: &str = "all";

pub(crate) struct Combined(pub Arc<Executor>);

// SAFETY: members are used through `core`, checked unless the module is not. The executor finishes
// a dispatch only when its parts and transfers have ended. Each handle is used as the type that it
// was made from, and the caller keeps it live.
#[expect(clippy::undocumented_unsafe_blocks, reason = "each uses a live handle as its own type")]
unsafe impl Target for Combined {
    unsafe fn device_count(&self) -> Result<u32> {
        Ok(1)
    }

    unsafe fn device_info(&self, _: u32) -> Result<DeviceInfo> {
        Ok(info::combine(self.0.devices()))
    }

    unsafe fn compiler(&self, _: u32) -> Result<String> {
        Ok(info::compilers(self.0.devices())?)
    }

    unsafe fn builtins(&self, _: u32) -> Result<String> {
        Ok(info::builtins(self.0.devices()).into_iter().map(|(_, line)| line + "\n").collect())
    }

    unsafe fn create_buffer(&self, _: u32, size: u64, _: MemoryKind) -> Result<BufferHandle> {
        Ok(BufferHandle(into_handle(Store::new(size, self.0.members.len())?)))
    }

    unsafe fn wrap_buffer(&self, _: u32, address: *mut u8, size: u64) -> Result<BufferHandle> {
        Ok(BufferHandle(into_handle(Store::wrapping(address, size, self.0.members.len()))))
    }

    unsafe fn buffer_address(&self, buffer: BufferHandle) -> Result<*mut u8> {
        Ok(unsafe { object::<Store>(buffer.0) }.at(0))
    }

    unsafe fn flush(&self, region: &Region, to: Flush) -> Result<()> {
        self.0.flush(unsafe { Span::of(*region) }, to)
    }

    unsafe fn destroy_buffer(&self, buffer: BufferHandle) -> Result<()> {
        self.0.forget(&*unsafe { object::<Store>(buffer.0) });
        unsafe { release::<Store>(buffer.0) }
    }

    unsafe fn image_access(&self, _: u32, kind: ImageKind, format: &Format) -> Result<ImageAccess> {
        Ok(info::image_access(self.0.devices(), kind, *format))
    }

    unsafe fn create_image(
        &self,
        _: u32,
        info: &ImageInfo,
        storage: Option<&Pitched>,
    ) -> Result<ImageHandle> {
        Ok(ImageHandle(into_handle(unsafe { Picture::new(info, storage, self.0.members.len()) }?)))
    }

    unsafe fn destroy_image(&self, image: ImageHandle) -> Result<()> {
        if let Some(store) = unsafe { object::<Picture>(image.0) }.own_store() {
            self.0.forget(store);
        }
        unsafe { release::<Picture>(image.0) }
    }

    unsafe fn create_module(
        &self,
        _: u32,
        spirv: List<'_, u8>,
        specialization: List<'_, Specialization>,
        checked: bool,
    ) -> Result<ModuleHandle> {
        let mode = if checked { Mode::Checked } else { Mode::Unchecked };
        Ok(ModuleHandle(into_handle(Module::new(self.0.devices(), &spirv, &specialization, mode)?)))
    }

    unsafe fn destroy_module(&self, module: ModuleHandle) -> Result<()> {
        unsafe { release::<Module>(module.0) }
    }

    unsafe fn create_kernel(
        &self,
        _: u32,
        module: ModuleHandle,
        name: List<'_, u8>,
    ) -> Result<KernelHandle> {
        let kernel = match module.0 {
            0 => Kernel::builtin(self.0.devices(), &name.text()),
            _ => Kernel::new(unsafe { object(module.0) }, &name.text()),
        };
        Ok(KernelHandle(into_handle(kernel?)))
    }

    unsafe fn destroy_kernel(&self, kernel: KernelHandle) -> Result<()> {
        unsafe { release::<Kernel>(kernel.0) }
    }

    unsafe fn kernel_info(&self, kernel: KernelHandle) -> Result<KernelInfo> {
        Ok(unsafe { object::<Kernel>(kernel.0) }.info)
    }

    unsafe fn list(
        &self,
        kernel: KernelHandle,
        local: &[u32; 3],
        listing: Listing,
    ) -> Result<String> {
        Ok(unsafe { object::<Kernel>(kernel.0) }.listing(listing, *local)?)
    }

    unsafe fn prepare(&self, launch: &raddle_mux::Launch<'_>) -> Result<()> {
        Ok(self.0.prepare(&unsafe { Launch::new(launch) })?)
    }

    unsafe fn create_commands(
        &self,
        _: u32,
        commands: List<'_, Command<'_>>,
    ) -> Result<CommandsHandle> {
        Ok(CommandsHandle(into_handle(unsafe { Commands::new(&commands) }?)))
    }

    unsafe fn destroy_commands(&self, commands: CommandsHandle) -> Result<()> {
        unsafe { release::<Commands>(commands.0) }
    }

    unsafe fn groups_done(&self, commands: CommandsHandle) -> Result<u64> {
        Ok(unsafe { object::<Commands>(commands.0) }.groups_done.load(Ordering::Relaxed))
    }

    unsafe fn create_semaphore(&self, _: u32) -> Result<SemaphoreHandle> {
        Ok(SemaphoreHandle(into_handle(Semaphore::default())))
    }

    unsafe fn destroy_semaphore(&self, semaphore: SemaphoreHandle) -> Result<()> {
        unsafe { release::<Semaphore>(semaphore.0) }
    }

    unsafe fn dispatch(
        &self,
        _: u32,
        commands: CommandsHandle,
        waits: List<'_, Point>,
        signals: List<'_, Point>,
        done: Completion,
    ) -> Result<()> {
        let resolve = |points: List<'_, Point>| {
            points.iter().map(|point| (unsafe { object(point.semaphore.0) }, point.value)).collect()
        };
        self.0.dispatch(unsafe { object(commands.0) }, resolve(waits), resolve(signals), done);
        Ok(())
    }

    unsafe fn cancel(&self, _: u32, end: Point) -> Result<()> {
        self.0.cancel_dispatch(&*unsafe { object::<Semaphore>(end.semaphore.0) }, end.value);
        Ok(())
    }

    unsafe fn help(&self, _: u32, until: Point) -> Result<()> {
        self.0.help(&*unsafe { object::<Semaphore>(until.semaphore.0) }, until.value);
        Ok(())
    }
}
