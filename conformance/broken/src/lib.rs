//! The `broken` target wraps the reference. Each of its devices but the first two breaks one rule of the
//! specification, and the conformance suite must catch it.
//!
//! `flaws` lists them. They lie in `commands`, in `queue`, in `spirv`, and in the calls here.

mod commands;
mod flaws;
#[macro_use]
mod forward;
mod modest;
mod queue;
mod spirv;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, mpsc};

use raddle_mux::abi::Table;
use raddle_mux::cpu::Memory;
use raddle_mux::{
    BufferHandle, Command, CommandsHandle, Completion, DeviceInfo, Flush, Format, ImageAccess,
    ImageHandle, ImageInfo, ImageKind, KernelHandle, KernelInfo, Launch, List, Listing, MemoryKind,
    ModuleHandle, Name, Open, Pitched, Point, Region, Result, SemaphoreHandle, Specialization,
    Target,
};
use raddle_reference::Reference;

use commands::{Objects, Storage};
use flaws::Flaw::{self, *};
pub use flaws::{CASES, Case};
use queue::{Dispatch, Queue, Semaphore};

raddle_mux::export_target!(Broken);

/// Copied to `libpanicking.so`, this library is a target that panics when it is opened.
#[unsafe(no_mangle)]
extern "C" fn panicking_raddle_target() -> *const Table {
    static TABLE: Table = Table::of::<Broken<true>>();
    &TABLE
}

struct Broken<const PANICS: bool = false> {
    inner: Arc<Reference>,
    /// For each device and sub-device, the reference's index and our queue.
    devices: Mutex<Vec<(u32, Arc<Queue>)>>,
    buffers: Mutex<HashMap<BufferHandle, Buffer>>,
    builtins: Mutex<Vec<KernelHandle>>,
    commands: Mutex<HashMap<CommandsHandle, Arc<Commands>>>,
    semaphores: Mutex<HashMap<SemaphoreHandle, Arc<Semaphore>>>,
    semaphores_made: AtomicU64,
}

struct Buffer {
    size: u64,
    /// What is mapped in its place.
    decoy: Option<Memory>,
}

struct Commands {
    flaw: Flaw,
    is_empty: bool,
    has_run: AtomicBool,
    _storage: Storage,
}

impl<const PANICS: bool> Open for Broken<PANICS> {
    const NAME: &'static str = if PANICS { "panicking" } else { "broken" };

    fn open() -> Result<Self> {
        assert!(!PANICS, "the hardware is on fire");
        let (buffers, builtins, commands, semaphores, semaphores_made) = Default::default();
        Ok(Self {
            inner: Arc::new(Reference::open()?),
            devices: Mutex::new(CASES.iter().map(|case| (0, Queue::new(case.flaw))).collect()),
            buffers,
            builtins,
            commands,
            semaphores,
            semaphores_made,
        })
    }
}

impl<const PANICS: bool> Broken<PANICS> {
    fn queue(&self, device: u32) -> Arc<Queue> {
        self.devices.lock().unwrap()[device as usize].1.clone()
    }

    /// The reference's index for a device, and its flaw.
    fn device(&self, device: u32) -> (u32, Flaw) {
        let (index, queue) = &self.devices.lock().unwrap()[device as usize];
        (*index, queue.flaw)
    }

    fn inner_device(&self, device: u32) -> u32 {
        self.device(device).0
    }

    fn note(&self, buffer: BufferHandle, size: u64, decoy: Option<Memory>) -> BufferHandle {
        self.buffers.lock().unwrap().insert(buffer, Buffer { size, decoy });
        buffer
    }
}

impl<const PANICS: bool> Objects for Broken<PANICS> {
    fn size_of(&self, buffer: BufferHandle) -> u64 {
        self.buffers.lock().unwrap()[&buffer].size
    }

    unsafe fn contents(&self, buffer: BufferHandle) -> Vec<u8> {
        // SAFETY: the caller vouches for the buffer, and the host sees all of the reference's.
        unsafe {
            let address = self.inner.buffer_address(buffer).expect("the buffer has an address");
            std::slice::from_raw_parts(address, self.size_of(buffer) as usize).to_vec()
        }
    }

    fn is_builtin(&self, launch: &Launch<'_>) -> bool {
        self.builtins.lock().unwrap().contains(&launch.kernel)
    }
}

/// Runs a command buffer of the reference to its end.
///
/// # Safety
/// As for [`Target::dispatch`].
unsafe fn run(inner: &Reference, device: u32, commands: CommandsHandle) -> Result<()> {
    let (sender, outcome) = mpsc::channel();
    let done = Completion::new(move |result| drop(sender.send(result)));
    // SAFETY: the conditions are the same.
    unsafe { inner.dispatch(device, commands, List::new(&[]), List::new(&[]), done) }?;
    outcome.recv().expect("a completion is called")
}

// SAFETY: the first two devices keep the contract, by way of the reference. The others are meant not
// to, and are for the suite's worker processes alone.
#[expect(clippy::undocumented_unsafe_blocks, reason = "each passes its own conditions on")]
unsafe impl<const PANICS: bool> Target for Broken<PANICS> {
    forward! {
        destroy_module(module: ModuleHandle) -> (),
        prepare(launch: &Launch<'_>) -> (),
        list(kernel: KernelHandle, local: &[u32; 3], listing: Listing) -> String,
        flush(region: &Region, to: Flush) -> (),
        destroy_image(image: ImageHandle) -> (),
        save_code(module: ModuleHandle) -> Vec<u8>,
        load_code(module: ModuleHandle, code: List<'_, u8>) -> (),
        ;
        compiler() -> String,
        image_access(kind: ImageKind, format: &Format) -> ImageAccess,
        create_image(info: &ImageInfo, storage: Option<&Pitched>) -> ImageHandle,
        builtins() -> String,
        counters() -> String,
        destroy_sub_device() -> (),
    }

    unsafe fn device_count(&self) -> Result<u32> {
        Ok(CASES.len() as u32)
    }

    unsafe fn device_info(&self, device: u32) -> Result<DeviceInfo> {
        let (index, flaw) = self.device(device);
        let mut info = unsafe { self.inner.device_info(index) }?;
        info.capabilities.remove(raddle_mux::Capabilities::CANCELLING);
        info.name = Name::new(CASES[flaw as usize].name);
        match flaw {
            Modest => modest::describe(&mut info),
            SmallGroups => info.max_group_size = 64,
            WholeSubDevices if index != 0 => info.compute_units += 1,
            _ => {}
        }
        Ok(info)
    }

    unsafe fn create_sub_device(&self, device: u32, first: u32, units: u32) -> Result<u32> {
        let (parent, flaw) = self.device(device);
        let index = unsafe { self.inner.create_sub_device(parent, first, units) }?;
        let mut devices = self.devices.lock().unwrap();
        devices.push((index, Queue::new(flaw)));
        Ok(devices.len() as u32 - 1)
    }

    unsafe fn create_buffer(
        &self,
        device: u32,
        size: u64,
        kind: MemoryKind,
    ) -> Result<BufferHandle> {
        let (index, flaw) = self.device(device);
        assert!(flaw != Modest || modest::has_room(size, kind), "{size} bytes of {kind:?}");
        let kind = if flaw == DirtyBuffers { MemoryKind::HostVisible } else { kind };
        let buffer = unsafe { self.inner.create_buffer(index, size, kind) }?;
        if flaw == DirtyBuffers {
            unsafe { self.inner.buffer_address(buffer)?.add(size as usize - 1).write(1) };
        }
        let decoy = (flaw == MapsACopy).then(|| Memory::new(size as usize)).transpose()?;
        Ok(self.note(buffer, size, decoy))
    }

    unsafe fn wrap_buffer(&self, device: u32, address: *mut u8, size: u64) -> Result<BufferHandle> {
        match self.device(device) {
            (_, WrapsNothing) => unsafe {
                self.create_buffer(device, size, MemoryKind::HostVisible)
            },
            (index, _) => {
                Ok(self.note(unsafe { self.inner.wrap_buffer(index, address, size) }?, size, None))
            }
        }
    }

    unsafe fn buffer_address(&self, buffer: BufferHandle) -> Result<*mut u8> {
        let decoy = self.buffers.lock().unwrap()[&buffer].decoy.as_ref().map(Memory::address);
        decoy.map_or_else(|| unsafe { self.inner.buffer_address(buffer) }, Ok)
    }

    unsafe fn destroy_buffer(&self, buffer: BufferHandle) -> Result<()> {
        self.buffers.lock().unwrap().remove(&buffer);
        unsafe { self.inner.destroy_buffer(buffer) }
    }

    unsafe fn create_module(
        &self,
        device: u32,
        spirv: List<'_, u8>,
        specialization: List<'_, Specialization>,
        checked: bool,
    ) -> Result<ModuleHandle> {
        let ((index, flaw), mut values) = (self.device(device), specialization.to_vec());
        assert!(flaw != Modest || !checked, "a checked module");
        if flaw == NarrowConstants {
            values.iter_mut().for_each(|value| value.bits &= 0xffff_ffff);
        }
        let spirv = spirv::break_module(flaw, &spirv);
        unsafe { self.inner.create_module(index, List::new(&spirv), List::new(&values), checked) }
    }

    unsafe fn create_kernel(
        &self,
        device: u32,
        module: ModuleHandle,
        name: List<'_, u8>,
    ) -> Result<KernelHandle> {
        let kernel = unsafe { self.inner.create_kernel(self.inner_device(device), module, name) }?;
        self.builtins.lock().unwrap().extend((module.0 == 0).then_some(kernel));
        Ok(kernel)
    }

    unsafe fn kernel_info(&self, kernel: KernelHandle) -> Result<KernelInfo> {
        let mut info = unsafe { self.inner.kernel_info(kernel) }?;
        // The device's limit may be lower than the reference's.
        info.max_group_size = 0;
        Ok(info)
    }

    unsafe fn destroy_kernel(&self, kernel: KernelHandle) -> Result<()> {
        self.builtins.lock().unwrap().retain(|&builtin| builtin != kernel);
        unsafe { self.inner.destroy_kernel(kernel) }
    }

    unsafe fn create_commands(
        &self,
        device: u32,
        commands: List<'_, Command<'_>>,
    ) -> Result<CommandsHandle> {
        let ((index, flaw), mut storage) = (self.device(device), Storage::default());
        let list = unsafe { commands::break_list(flaw, &commands, self, &mut storage) };
        let handle = unsafe { self.inner.create_commands(index, List::new(&list)) }?;
        if flaw == RunsWhenRecorded {
            unsafe { run(&self.inner, index, handle) }?;
        }
        let (is_empty, has_run) = (list.is_empty(), AtomicBool::new(false));
        let commands = Arc::new(Commands { flaw, is_empty, has_run, _storage: storage });
        self.commands.lock().unwrap().insert(handle, commands);
        Ok(handle)
    }

    unsafe fn destroy_commands(&self, commands: CommandsHandle) -> Result<()> {
        let _ours = self.commands.lock().unwrap().remove(&commands);
        unsafe { self.inner.destroy_commands(commands) }
    }

    unsafe fn groups_done(&self, commands: CommandsHandle) -> Result<u64> {
        let flaw = self.commands.lock().unwrap()[&commands].flaw;
        if flaw == CountsNothing { Ok(0) } else { unsafe { self.inner.groups_done(commands) } }
    }

    unsafe fn create_semaphore(&self, _: u32) -> Result<SemaphoreHandle> {
        let handle = SemaphoreHandle(self.semaphores_made.fetch_add(1, Ordering::Relaxed) + 1);
        self.semaphores.lock().unwrap().insert(handle, Arc::default());
        Ok(handle)
    }

    unsafe fn destroy_semaphore(&self, semaphore: SemaphoreHandle) -> Result<()> {
        self.semaphores.lock().unwrap().remove(&semaphore);
        Ok(())
    }

    unsafe fn dispatch(
        &self,
        device: u32,
        commands: CommandsHandle,
        waits: List<'_, Point>,
        signals: List<'_, Point>,
        done: Completion,
    ) -> Result<()> {
        let resolve = |points: List<'_, Point>| {
            let semaphores = self.semaphores.lock().unwrap();
            points.iter().map(|point| (semaphores[&point.semaphore].clone(), point.value)).collect()
        };
        let ours = self.commands.lock().unwrap()[&commands].clone();
        let skips = ours.flaw == RunsOnce && ours.has_run.swap(true, Ordering::Relaxed);
        let (inner, index) = (self.inner.clone(), self.inner_device(device));
        self.queue(device).push(Dispatch {
            run: Box::new(
                move || if skips { Ok(()) } else { unsafe { run(&inner, index, commands) } },
            ),
            is_empty: ours.is_empty,
            waits: resolve(waits),
            signals: resolve(signals),
            done,
        });
        Ok(())
    }

    unsafe fn help(&self, device: u32, _: Point) -> Result<()> {
        self.queue(device).start();
        Ok(())
    }
}
