//! The calls of the trait.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use ash::vk;
use raddle_kernel::portable::SUB_GROUP_SIZE;
use raddle_mux::counted::{into_handle, object, release};
use raddle_mux::lanes::{self, Lanes, LazyLanes};
use raddle_mux::{
    BufferHandle, Command, CommandsHandle, Completion, DeviceInfo, DeviceKind, Error, ErrorKind,
    Format, ImageAccess, ImageHandle, ImageInfo, ImageKind, KernelHandle, KernelInfo, Launch, List,
    Listing, MemoryKind, ModuleHandle, Open, Pitched, Point, Result, SemaphoreHandle,
    Specialization, Target, env,
};

use crate::commands::Commands;
use crate::context::Context;
use crate::describe::Description;
use crate::kernel::Kernel;
use crate::loader::{self, During};
use crate::memory::{Buffer, Image};
use crate::module::Module;

type Semaphore = lanes::Semaphore<Context>;

/// The target. It loads the drivers when it is opened.
pub struct Vulkan {
    pub(crate) devices: Vec<(Arc<Description>, LazyLanes<Context>)>,
}

impl Open for Vulkan {
    const NAME: &'static str = "vulkan";

    fn open() -> Result<Self> {
        // SAFETY: the function is the loader's.
        loader::entry_point().map_or(Ok(Self { devices: Vec::new() }), |it| unsafe { Self::of(it) })
    }
}

impl Vulkan {
    /// A device that cannot be used is left out. That is an error only if no other is left.
    ///
    /// # Safety
    /// The function is a loader's.
    pub(crate) unsafe fn of(entry_point: vk::PFN_vkGetInstanceProcAddr) -> Result<Self> {
        let takes_shaders = env::VULKAN_INPUT.choice(["any", "written"])? == "any";
        let (mut devices, mut problems) = (Vec::new(), Vec::new());
        // SAFETY: the caller vouches for the loader, and the instance lists each device.
        unsafe {
            let Some(instance) = loader::instance(entry_point)? else {
                return Ok(Self { devices });
            };
            let found = match instance.enumerate_physical_devices() {
                // The loader says this when no driver has found its hardware.
                Err(vk::Result::ERROR_INITIALIZATION_FAILED) => Vec::new(),
                found => found.during("vkEnumeratePhysicalDevices")?,
            };
            for physical in found {
                match Description::new(&instance, physical) {
                    Ok(description) => devices.push((
                        Arc::new(Description { takes_shaders, ..description }),
                        LazyLanes::default(),
                    )),
                    Err(error) => problems.push(error.message),
                }
            }
        }
        if devices.is_empty() && !problems.is_empty() {
            return Err(Error::new(ErrorKind::Other, problems.join("; ")));
        }
        devices.sort_by_key(|(description, _)| description.info.kind != DeviceKind::GPU);
        Ok(Self { devices })
    }

    fn description(&self, device: u32) -> &Description {
        &self.devices[device as usize].0
    }

    fn lanes(&self, device: u32) -> Result<&Arc<Lanes<Context>>> {
        let (description, lanes) = &self.devices[device as usize];
        lanes.get(|| Context::new(description.clone()).map(Arc::new))
    }

    pub(crate) fn context(&self, device: u32) -> Result<&Arc<Context>> {
        Ok(self.lanes(device)?.driver())
    }
}

// SAFETY: a checked kernel is written with a test before each access, and a dispatch is finished
// only once its submissions have ended or the device is lost.
unsafe impl Target for Vulkan {
    unsafe fn device_count(&self) -> Result<u32> {
        Ok(self.devices.len() as u32)
    }

    unsafe fn device_info(&self, device: u32) -> Result<DeviceInfo> {
        Ok(self.description(device).info)
    }

    unsafe fn create_buffer(
        &self,
        device: u32,
        size: u64,
        kind: MemoryKind,
    ) -> Result<BufferHandle> {
        Ok(BufferHandle(into_handle(Buffer::new(self.context(device)?, size, kind)?)))
    }

    unsafe fn destroy_buffer(&self, buffer: BufferHandle) -> Result<()> {
        // SAFETY: the handle is live, and of this type.
        unsafe { release::<Buffer>(buffer.0) }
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
        device: u32,
        commands: List<'_, Command<'_>>,
    ) -> Result<CommandsHandle> {
        // SAFETY: the commands are valid, and their handles are ours.
        Ok(CommandsHandle(into_handle(unsafe { Commands::new(self.context(device)?, &commands) }?)))
    }

    unsafe fn destroy_commands(&self, commands: CommandsHandle) -> Result<()> {
        // SAFETY: the handle is live, and of this type.
        unsafe { release::<Commands>(commands.0) }
    }

    unsafe fn dispatch(
        &self,
        device: u32,
        commands: CommandsHandle,
        waits: List<'_, Point>,
        signals: List<'_, Point>,
        done: Completion,
    ) -> Result<()> {
        // SAFETY: the handles are live and of these types, and the caller keeps the commands valid.
        unsafe { self.lanes(device)?.dispatch(object(commands.0), &waits, &signals, done) }
    }

    unsafe fn buffer_address(&self, buffer: BufferHandle) -> Result<*mut u8> {
        // SAFETY: the handle is live, and of this type.
        Ok(unsafe { object::<Buffer>(buffer.0) }.host)
    }

    unsafe fn create_module(
        &self,
        device: u32,
        spirv: List<'_, u8>,
        specialization: List<'_, Specialization>,
        checked: bool,
    ) -> Result<ModuleHandle> {
        let module = Module::new(
            self.context(device)?.clone(),
            &spirv,
            &specialization,
            checked,
            crate::probe::habits,
        )?;
        Ok(ModuleHandle(into_handle(module)))
    }

    unsafe fn destroy_module(&self, module: ModuleHandle) -> Result<()> {
        // SAFETY: the handle is live, and of this type.
        unsafe { release::<Module>(module.0) }
    }

    unsafe fn create_kernel(
        &self,
        _: u32,
        module: ModuleHandle,
        name: List<'_, u8>,
    ) -> Result<KernelHandle> {
        // SAFETY: the device has no built-in kernels, so the handle is live, and of this type.
        Ok(KernelHandle(into_handle(Kernel::new(unsafe { object(module.0) }, &name.text())?)))
    }

    unsafe fn destroy_kernel(&self, kernel: KernelHandle) -> Result<()> {
        // SAFETY: the handle is live, and of this type.
        unsafe { release::<Kernel>(kernel.0) }
    }

    unsafe fn prepare(&self, launch: &Launch<'_>) -> Result<()> {
        // SAFETY: the launch is valid, and its handles are ours.
        unsafe {
            let kernel = object::<Kernel>(launch.kernel.0);
            Commands::new(&kernel.module.context, &[Command::Launch(*launch)]).map(drop)
        }
    }

    unsafe fn list(
        &self,
        kernel: KernelHandle,
        local: &[u32; 3],
        listing: Listing,
    ) -> Result<String> {
        // SAFETY: the handle is live, and of this type.
        unsafe { object::<Kernel>(kernel.0) }.list(*local, listing)
    }

    unsafe fn compiler(&self, device: u32) -> Result<String> {
        let Description { driver_name, refusal, .. } = self.description(device);
        refusal.clone().map_or(Ok(driver_name.clone()), Err)
    }

    unsafe fn groups_done(&self, commands: CommandsHandle) -> Result<u64> {
        // SAFETY: the handle is live, and of this type.
        Ok(unsafe { object::<Commands>(commands.0) }.groups_done.load(Ordering::Relaxed))
    }

    unsafe fn help(&self, device: u32, until: Point) -> Result<()> {
        // SAFETY: the handle is live, and of this type.
        unsafe { self.lanes(device)?.help(until) };
        Ok(())
    }

    unsafe fn image_access(&self, _: u32, _: ImageKind, _: &Format) -> Result<ImageAccess> {
        Ok(ImageAccess::all())
    }

    unsafe fn create_image(
        &self,
        device: u32,
        info: &ImageInfo,
        storage: Option<&Pitched>,
    ) -> Result<ImageHandle> {
        let allocate = |size| Buffer::new(self.context(device)?, size, MemoryKind::DeviceLocal);
        // SAFETY: the storage's handle is live, and ours.
        Ok(ImageHandle(into_handle(unsafe { Image::new(info, storage, allocate) }?)))
    }

    unsafe fn destroy_image(&self, image: ImageHandle) -> Result<()> {
        // SAFETY: the handle is live, and of this type.
        unsafe { release::<Image>(image.0) }
    }

    unsafe fn kernel_info(&self, kernel: KernelHandle) -> Result<KernelInfo> {
        // SAFETY: the handle is live, and of this type.
        let (kernel, mut info) = (unsafe { object::<Kernel>(kernel.0) }, KernelInfo::default());
        info.group_size_multiple = kernel.module.context.description.driver.width;
        // Only some of its launches are handed over, so then the size is not fixed.
        if !kernel.native().is_some_and(|shader| shader.terms.has_sub_groups) {
            info.sub_group_size = SUB_GROUP_SIZE;
        }
        Ok(info)
    }

    unsafe fn save_code(&self, module: ModuleHandle) -> Result<Vec<u8>> {
        // SAFETY: the handle is live, and of this type.
        Ok(unsafe { object::<Module>(module.0) }.store.save())
    }

    unsafe fn load_code(&self, module: ModuleHandle, code: List<'_, u8>) -> Result<()> {
        // SAFETY: the handle is live, and of this type.
        unsafe { object::<Module>(module.0) }.store.restore(&code);
        Ok(())
    }
}
