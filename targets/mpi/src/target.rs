//! The calls of the trait, as messages.

use std::hash::BuildHasher;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Instant;

use raddle_mpi_wire::message::{Description, Id, Question, ToServer};
use raddle_mpi_wire::{Identity, lock};
use raddle_mux::counted::{into_handle, object, release};
use raddle_mux::{
    BufferHandle, Command, CommandsHandle, Completion, DeviceInfo, Error, ErrorKind, Format,
    ImageAccess, ImageHandle, ImageInfo, ImageKind, KernelHandle, KernelInfo, Launch, List,
    Listing, MemoryKind, ModuleHandle, Open, Pitched, Point, Result, SemaphoreHandle,
    Specialization, Target,
};
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::de::DeserializeOwned;

use crate::commands::{self, Commands};
use crate::flight::Flight;
use crate::job;
use crate::objects::{Device, Home, Image, Semaphore};
use crate::session::Session;

/// The target. It has no devices but on rank 0 of a job.
pub struct Mpi {
    session: Option<&'static Session>,
    listed: Vec<Device>,
    sub_devices: Mutex<FxHashMap<u32, Device>>,
}

impl Open for Mpi {
    const NAME: &'static str = "mpi";

    fn open() -> Result<Self> {
        let (session, mut listed) = (job::join()?, Vec::new());
        if let Some(session) = session {
            for server in session.servers() {
                let question = Question::Devices { will_pulse: session.is_always_listening() };
                let descriptions: Vec<Description> = session.ask(server.rank, question)?;
                listed.extend(descriptions.into_iter().zip(0..).map(|(description, id)| Device {
                    home: Home { rank: server.rank, family: id },
                    id,
                    info: seen_from(session.identity(), server, description.into()),
                }));
            }
        }
        Ok(Self { session, listed, sub_devices: Mutex::default() })
    }
}

/// The facts of a server's device, as rank 0 gives them.
fn seen_from(controller: &Identity, server: &Identity, mut info: DeviceInfo) -> DeviceInfo {
    // A UUID may be made of a place on the bus, which the next machine has too.
    if info.uuid != [0; 16] && server.machine != controller.machine {
        let machine = FxBuildHasher.hash_one(&server.machine).to_le_bytes();
        info.uuid.iter_mut().zip(machine).for_each(|(byte, other)| *byte ^= other);
    }
    info
}

impl Mpi {
    fn session(&self) -> &'static Session {
        self.session.expect("there is a device, so there is a session")
    }

    fn device(&self, index: u32) -> Device {
        self.listed.get(index as usize).copied().unwrap_or_else(|| lock(&self.sub_devices)[&index])
    }

    fn ask_of<T: DeserializeOwned>(
        &self,
        index: u32,
        question: impl FnOnce(u32) -> Question,
    ) -> Result<T> {
        let device = self.device(index);
        self.session().ask(device.home.rank, question(device.id))
    }

    /// # Safety
    /// `handle` is a live one of a module or a kernel.
    unsafe fn ask_about<T: DeserializeOwned>(&self, handle: Id, question: Question) -> Result<T> {
        // SAFETY: such a handle is a `Home`.
        self.session().ask(unsafe { object::<Home>(handle) }.rank, question)
    }

    /// Has a device make the object that `question` names.
    fn create<T>(
        &self,
        index: u32,
        ours: impl FnOnce(Home) -> T,
        question: impl FnOnce(Id, u32) -> Question,
    ) -> Result<Id> {
        let id = into_handle(ours(self.device(index).home));
        let made = self.ask_of(index, |device| question(id, device));
        // SAFETY: nobody else has the handle.
        made.map(|()| id).inspect_err(|_| _ = unsafe { release::<T>(id) })
    }

    /// # Safety
    /// `handle` is a live one of a `T`.
    unsafe fn destroy<T>(&self, handle: Id, home: fn(&T) -> Home) -> Result<()> {
        // SAFETY: the caller vouches for it. The server is told before the name can be used again.
        unsafe {
            self.session().queue(home(&object(handle)).rank, &ToServer::Destroy(handle));
            release::<T>(handle)
        }
    }
}

// SAFETY: the servers' targets keep the contract, and a flight is finished only once its server is
// done with it, and MPI with its memory.
unsafe impl Target for Mpi {
    unsafe fn device_count(&self) -> Result<u32> {
        Ok(self.listed.len() as u32)
    }

    unsafe fn device_info(&self, device: u32) -> Result<DeviceInfo> {
        Ok(self.device(device).info)
    }

    unsafe fn create_buffer(&self, device: u32, size: u64, _: MemoryKind) -> Result<BufferHandle> {
        self.create(device, |home| home, |id, device| Question::CreateBuffer { id, device, size })
            .map(BufferHandle)
    }

    unsafe fn destroy_buffer(&self, buffer: BufferHandle) -> Result<()> {
        // SAFETY: the handle is live, and of this type.
        unsafe { self.destroy::<Home>(buffer.0, |home| *home) }?;
        // Another rank may be waiting for the memory.
        self.session().flush();
        Ok(())
    }

    unsafe fn create_semaphore(&self, device: u32) -> Result<SemaphoreHandle> {
        let home = self.device(device).home;
        let id = into_handle(Semaphore { home, settled: 0.into() });
        self.session().queue(home.rank, &ToServer::CreateSemaphore(id));
        Ok(SemaphoreHandle(id))
    }

    unsafe fn destroy_semaphore(&self, semaphore: SemaphoreHandle) -> Result<()> {
        // SAFETY: the handle is live, and of this type.
        unsafe { self.destroy::<Semaphore>(semaphore.0, |it| it.home) }
    }

    unsafe fn create_commands(
        &self,
        device: u32,
        commands: List<'_, Command<'_>>,
    ) -> Result<CommandsHandle> {
        let Device { home, id: device, .. } = self.device(device);
        // SAFETY: the commands' handles are live, and ours.
        let (commands, list) = unsafe { Commands::new(home, &commands) }?;
        let id = into_handle(commands);
        self.session().queue(home.rank, &ToServer::CreateCommands { id, device, list });
        Ok(CommandsHandle(id))
    }

    unsafe fn destroy_commands(&self, commands: CommandsHandle) -> Result<()> {
        // SAFETY: the handle is live, and of this type.
        unsafe { self.destroy::<Commands>(commands.0, |it| it.home) }
    }

    unsafe fn dispatch(
        &self,
        _: u32,
        commands: CommandsHandle,
        waits: List<'_, Point>,
        signals: List<'_, Point>,
        done: Completion,
    ) -> Result<()> {
        let named = |points: &[Point]| points.iter().map(|it| (it.semaphore.0, it.value)).collect();
        // SAFETY: the handles are live, and of these types.
        let flight = unsafe {
            let signals = signals.iter().map(|it| (object(it.semaphore.0), it.value)).collect();
            Flight {
                commands: object(commands.0),
                signals,
                done,
                sent: Instant::now(),
                transfers: 0,
            }
        };
        self.session().dispatch(flight, commands.0, named(&waits), named(&signals));
        Ok(())
    }

    unsafe fn create_module(
        &self,
        device: u32,
        spirv: List<'_, u8>,
        specialization: List<'_, Specialization>,
        checked: bool,
    ) -> Result<ModuleHandle> {
        let (spirv, values) =
            (spirv.to_vec(), specialization.iter().map(|it| (it.id, it.bits)).collect());
        let question = |id, device| Question::CreateModule { id, device, spirv, values, checked };
        self.create(device, |home| home, question).map(ModuleHandle)
    }

    unsafe fn destroy_module(&self, module: ModuleHandle) -> Result<()> {
        // SAFETY: the handle is live, and of this type.
        unsafe { self.destroy::<Home>(module.0, |home| *home) }
    }

    unsafe fn create_kernel(
        &self,
        device: u32,
        module: ModuleHandle,
        name: List<'_, u8>,
    ) -> Result<KernelHandle> {
        let (module, name) = (Some(module.0).filter(|&id| id != 0), name.to_vec());
        let question = |id, device| Question::CreateKernel { id, device, module, name };
        self.create(device, |home| home, question).map(KernelHandle)
    }

    unsafe fn destroy_kernel(&self, kernel: KernelHandle) -> Result<()> {
        // SAFETY: the handle is live, and of this type.
        unsafe { self.destroy::<Home>(kernel.0, |home| *home) }
    }

    unsafe fn prepare(&self, launch: &Launch<'_>) -> Result<()> {
        // SAFETY: the kernel is live.
        unsafe { self.ask_about(launch.kernel.0, Question::Prepare(commands::launch(launch)?)) }
    }

    unsafe fn list(
        &self,
        kernel: KernelHandle,
        local: &[u32; 3],
        listing: Listing,
    ) -> Result<String> {
        let question = Question::List { kernel: kernel.0, local: *local, listing: listing as u32 };
        // SAFETY: the kernel is live.
        unsafe { self.ask_about(kernel.0, question) }
    }

    unsafe fn compiler(&self, device: u32) -> Result<String> {
        self.ask_of(device, Question::Compiler)
    }

    /// It is asked at each submission, so it counts only the dispatches that are finished.
    unsafe fn groups_done(&self, commands: CommandsHandle) -> Result<u64> {
        // SAFETY: the handle is live, and of this type.
        Ok(unsafe { object::<Commands>(commands.0) }.groups_done.load(Ordering::Relaxed))
    }

    unsafe fn help(&self, _: u32, until: Point) -> Result<()> {
        // SAFETY: the handle is live, and of this type.
        self.session().help(&*unsafe { object(until.semaphore.0) }, until.value);
        Ok(())
    }

    unsafe fn image_access(
        &self,
        device: u32,
        kind: ImageKind,
        format: &Format,
    ) -> Result<ImageAccess> {
        let shape = ImageInfo { kind, format: *format, size: [1; 3] }.into();
        self.ask_of(device, |device| Question::ImageAccess { device, shape })
            .map(ImageAccess::from_bits_truncate)
    }

    unsafe fn create_image(
        &self,
        device: u32,
        info: &ImageInfo,
        storage: Option<&Pitched>,
    ) -> Result<ImageHandle> {
        let (shape, storage) = ((*info).into(), storage.copied().map(commands::buffer_rows));
        let ours = |home| Image { home, texel_bytes: info.format.bytes.into() };
        self.create(device, ours, |id, device| Question::CreateImage { id, device, shape, storage })
            .map(ImageHandle)
    }

    unsafe fn destroy_image(&self, image: ImageHandle) -> Result<()> {
        // SAFETY: the handle is live, and of this type.
        unsafe { self.destroy::<Image>(image.0, |it| it.home) }?;
        self.session().flush();
        Ok(())
    }

    unsafe fn builtins(&self, device: u32) -> Result<String> {
        self.ask_of(device, Question::Builtins)
    }

    unsafe fn counters(&self, device: u32) -> Result<String> {
        self.ask_of(device, Question::Counters)
    }

    unsafe fn kernel_info(&self, kernel: KernelHandle) -> Result<KernelInfo> {
        let mut info = KernelInfo::default();
        // SAFETY: the kernel is live.
        [info.max_group_size, info.group_size_multiple, info.sub_group_size] =
            unsafe { self.ask_about::<[u32; 3]>(kernel.0, Question::KernelInfo(kernel.0)) }?;
        Ok(info)
    }

    unsafe fn save_code(&self, module: ModuleHandle) -> Result<Vec<u8>> {
        // SAFETY: the module is live.
        unsafe { self.ask_about(module.0, Question::SaveCode(module.0)) }
    }

    unsafe fn load_code(&self, module: ModuleHandle, code: List<'_, u8>) -> Result<()> {
        // SAFETY: the module is live.
        unsafe {
            self.ask_about(module.0, Question::LoadCode { module: module.0, code: code.to_vec() })
        }
    }

    unsafe fn create_sub_device(&self, device: u32, first: u32, units: u32) -> Result<u32> {
        // Each opening of the target has the same servers, so the numbers are the process's. They
        // fall, to keep clear of the listed devices.
        static NEXT: AtomicU32 = AtomicU32::new(u32::MAX);
        let is_free = |id: &u32| *id as usize >= self.listed.len();
        let id = NEXT
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |id| is_free(&id).then(|| id - 1));
        let id = id.map_err(|_| Error::new(ErrorKind::Other, "no more sub-devices can be made"))?;
        self.ask_of::<()>(device, |device| Question::CreateSubDevice { id, device, first, units })?;
        let mut part = Device { id, ..self.device(device) };
        part.info.compute_units = units;
        lock(&self.sub_devices).insert(id, part);
        Ok(id)
    }

    unsafe fn destroy_sub_device(&self, device: u32) -> Result<()> {
        if let Some(Device { home, id, .. }) = lock(&self.sub_devices).remove(&device) {
            self.session().queue(home.rank, &ToServer::DestroySubDevice(id));
        }
        Ok(())
    }
}
