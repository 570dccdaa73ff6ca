//! The calls of the trait.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use raddle_mux::counted::{into_handle, object, release};
use raddle_mux::lanes::{self, Lanes, LazyLanes};
use raddle_mux::{
    BufferHandle, Capabilities, Command, CommandsHandle, Completion, DeviceInfo, Error, ErrorKind,
    Flush, Format, ImageAccess, ImageHandle, ImageInfo, ImageKind, KernelHandle, KernelInfo,
    Launch, List, Listing, MemoryKind, ModuleHandle, Open, Pitched, Point, Region, Result,
    SemaphoreHandle, Specialization, Target, env,
};

use crate::builtins::{self, Builtin};
use crate::commands::{Commands, Kernel};
use crate::context::Context;
use crate::describe::Description;
use crate::drivers::{self, Platform};
use crate::memory::{Buffer, Image};
use crate::program::{Entry, Module};

type Semaphore = lanes::Semaphore<Context>;

/// The target. It loads the drivers when it is opened.
pub struct OpenCl {
    devices: Vec<Device>,
}

struct Device {
    description: Arc<Description>,
    lanes: LazyLanes<Context>,
}

impl Open for OpenCl {
    const NAME: &'static str = "opencl";

    fn open() -> Result<Self> {
        Self::of(drivers::platforms())
    }
}

impl OpenCl {
    /// A platform or a device that fails is left out. That is an error only if no other is left.
    pub(crate) fn of(platforms: &[Result<Platform>]) -> Result<Self> {
        let is_source_only = env::OPENCL_INPUT.choice(["any", "source"])? == "source";
        let (mut devices, mut problems) = (Vec::new(), Vec::new());
        for platform in platforms {
            let Ok(platform) =
                platform.as_ref().inspect_err(|error| problems.push(error.to_string()))
            else {
                continue;
            };
            let mut note = |error: Error| problems.push(format!("{}: {error}", platform.name));
            for id in platform.devices().map_err(&mut note).unwrap_or_default() {
                // SAFETY: the platform listed it.
                let described = unsafe { Description::new(platform, id) };
                if let Ok(Some(mut description)) = described.map_err(&mut note) {
                    description.spirv.retain(|_| !is_source_only);
                    builtins::drop_broken(&mut description);
                    let lanes = LazyLanes::default();
                    devices.push(Device { description: Arc::new(description), lanes });
                }
            }
        }
        if devices.is_empty() && !problems.is_empty() {
            return Err(Error::new(ErrorKind::Other, problems.join("; ")));
        }
        Ok(Self { devices })
    }

    fn description(&self, device: u32) -> &Description {
        &self.devices[device as usize].description
    }

    fn lanes(&self, device: u32) -> Result<&Arc<Lanes<Context>>> {
        let Device { description, lanes } = &self.devices[device as usize];
        lanes.get(|| Context::new(description.clone()).map(Arc::new))
    }

    fn context(&self, device: u32) -> Result<&Arc<Context>> {
        Ok(self.lanes(device)?.driver())
    }
}

// SAFETY: a checked kernel is written with a test before each access, and a dispatch is finished
// only once each of its events has ended.
unsafe impl Target for OpenCl {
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
        let buffer = Buffer::new(self.context(device)?.clone(), size as usize, kind)?;
        Ok(BufferHandle(into_handle(buffer)))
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
        Ok(unsafe { object::<Buffer>(buffer.0) }.address)
    }

    unsafe fn create_module(
        &self,
        device: u32,
        spirv: List<'_, u8>,
        specialization: List<'_, Specialization>,
        checked: bool,
    ) -> Result<ModuleHandle> {
        let module = Module::new(self.context(device)?.clone(), &spirv, &specialization, checked)?;
        Ok(ModuleHandle(into_handle(module)))
    }

    unsafe fn destroy_module(&self, module: ModuleHandle) -> Result<()> {
        // SAFETY: the handle is live, and of this type.
        unsafe { release::<Module>(module.0) }
    }

    unsafe fn create_kernel(
        &self,
        device: u32,
        module: ModuleHandle,
        name: List<'_, u8>,
    ) -> Result<KernelHandle> {
        let name = name.text();
        let missing = || Error::new(ErrorKind::Compile, format!("there is no kernel {name:?}"));
        let kernel = if module.0 == 0 {
            let mut builtins = builtins::of(self.description(device));
            let builtin = builtins.find(|builtin| builtin.name() == name).ok_or_else(missing)?;
            Kernel::Builtin(builtin, Arc::new(builtin.build(self.context(device)?)?))
        } else {
            // SAFETY: the handle is live, and of this type.
            let entry = Entry::new(unsafe { object(module.0) }, &name);
            Kernel::Entry(Arc::new(entry.ok_or_else(missing)?))
        };
        Ok(KernelHandle(into_handle(kernel)))
    }

    unsafe fn destroy_kernel(&self, kernel: KernelHandle) -> Result<()> {
        // SAFETY: the handle is live, and of this type.
        unsafe { release::<Kernel>(kernel.0) }
    }

    unsafe fn prepare(&self, launch: &Launch<'_>) -> Result<()> {
        // SAFETY: the launch is valid, and its handles are ours.
        unsafe {
            match &*object::<Kernel>(launch.kernel.0) {
                Kernel::Entry(entry) => {
                    Commands::new(&entry.module.context, &[Command::Launch(*launch)]).map(drop)
                }
                Kernel::Builtin(..) => Ok(()),
            }
        }
    }

    unsafe fn list(&self, kernel: KernelHandle, _: &[u32; 3], listing: Listing) -> Result<String> {
        // SAFETY: the handle is live, and of this type.
        match &*unsafe { object::<Kernel>(kernel.0) } {
            Kernel::Entry(entry) => entry.list(listing),
            Kernel::Builtin(..) if listing == Listing::Summary => Ok("built in\n".into()),
            Kernel::Builtin(..) => {
                Err(Error::new(ErrorKind::Unsupported, "a built-in kernel has no code to list"))
            }
        }
    }

    unsafe fn compiler(&self, device: u32) -> Result<String> {
        let device = self.description(device);
        if device.can(Capabilities::SPIRV) {
            return Ok(device.driver.clone());
        }
        let message = format!(
            "{} has no compiler for this device, or the device is big-endian or lacks 64-bit integers",
            device.driver
        );
        Err(Error::new(ErrorKind::Unsupported, message))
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

    unsafe fn wrap_buffer(&self, device: u32, address: *mut u8, size: u64) -> Result<BufferHandle> {
        // SAFETY: the bytes are valid until the buffer is destroyed.
        let buffer =
            unsafe { Buffer::wrap(self.context(device)?.clone(), address, size as usize) }?;
        Ok(BufferHandle(into_handle(buffer)))
    }

    unsafe fn flush(&self, region: &Region, to: Flush) -> Result<()> {
        // SAFETY: the handle is live and of this type, and the region is the host's to touch.
        unsafe {
            object::<Buffer>(region.buffer.0).flush(
                region.offset as usize,
                region.size as usize,
                to,
            )
        }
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
        let context = self.context(device)?.clone();
        let allocate = |size| Buffer::new(context, size as usize, MemoryKind::DeviceLocal);
        // SAFETY: the storage's handle is live, and ours.
        Ok(ImageHandle(into_handle(unsafe { Image::new(info, storage, allocate) }?)))
    }

    unsafe fn destroy_image(&self, image: ImageHandle) -> Result<()> {
        // SAFETY: the handle is live, and of this type.
        unsafe { release::<Image>(image.0) }
    }

    unsafe fn builtins(&self, device: u32) -> Result<String> {
        Ok(builtins::of(self.description(device)).map(Builtin::line).collect())
    }

    unsafe fn kernel_info(&self, kernel: KernelHandle) -> Result<KernelInfo> {
        // SAFETY: the handle is live, and of this type.
        match &*unsafe { object::<Kernel>(kernel.0) } {
            Kernel::Entry(entry) => entry.info(),
            Kernel::Builtin(..) => Ok(KernelInfo::default()),
        }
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
