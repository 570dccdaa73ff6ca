//! A real target's device of one core, made to look like another.

use std::cell::Cell;
use std::collections::HashMap;
use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use raddle::Device;
use raddle_mux::abi::Proxy;
use raddle_mux::{
    BufferHandle, Callback, Capabilities, Command, CommandsHandle, Completion, DeviceInfo,
    DeviceKind, Error, ErrorKind, Flush, Format, ImageAccess, ImageHandle, ImageInfo, ImageKind,
    KernelHandle, KernelInfo, Launch, List, Listing, MemoryKind, ModuleHandle, Name, Open, Pitched,
    Point, Region, Result, SemaphoreHandle, Specialization, Target,
};

/// What a device is made to look like.
#[derive(Clone, Debug)]
pub struct Disguise {
    /// Its kind.
    pub kind: DeviceKind,
    /// Its vendor.
    pub vendor: &'static str,
    /// Its product name.
    pub name: &'static str,
    /// The size of its own memory, or `None` to work in the host's.
    pub memory: Option<u64>,
    /// The bytes of that memory which something else has taken.
    pub taken: u64,
    /// How many times as long its launches take. The core spins for the difference.
    pub slowdown: f64,
    /// What it adds to each launch in the same way.
    pub launch_cost: Duration,
    /// The capabilities that it hides.
    pub lacks: Capabilities,
}

impl Disguise {
    /// A CPU in the host's memory, with nothing changed.
    pub const CPU: Self = Self {
        kind: DeviceKind::CPU,
        vendor: "Nobody",
        name: "disguised CPU",
        memory: None,
        taken: 0,
        slowdown: 1.0,
        launch_cost: Duration::ZERO,
        lacks: Capabilities::empty(),
    };

    /// A GPU with 4 GiB of its own.
    pub const GPU: Self =
        Self { kind: DeviceKind::GPU, name: "disguised GPU", memory: Some(4 << 30), ..Self::CPU };

    /// Opens `T` anew, and gives its first core as the device `NAME:0`.
    pub fn wear<T: Open>(self, name: &str) -> Disguised {
        let inner = Proxy::of(Arc::new(T::open().expect("the target opens")));
        // SAFETY: the device exists, and CPU targets can be divided.
        let core = unsafe { inner.create_sub_device(0, 0, 1) }.expect("the device can be divided");
        let (buffers, launching, fault, is_lost, launches) = Default::default();
        let wrapper = Arc::new(Wrapper {
            disguise: self,
            inner,
            core,
            buffers,
            launching,
            fault,
            is_lost,
            launches,
        });
        let device = Device::of_target(name, wrapper.clone()).expect("it is described").remove(0);
        Disguised { device, wrapper }
    }
}

/// A device in disguise.
#[derive(Clone)]
pub struct Disguised {
    /// The device.
    pub device: Device,
    wrapper: Arc<Wrapper>,
}

/// When a device is lost.
#[derive(Clone, Copy, Debug)]
pub struct Fault {
    /// How many more dispatches succeed.
    pub after: u64,
    /// Whether only those that launch a kernel count.
    pub counts_launches: bool,
    /// Whether the one that fails runs first.
    pub runs_first: bool,
}

impl Disguised {
    /// Has it be lost.
    pub fn plan(&self, fault: Fault) {
        *self.wrapper.fault.lock().unwrap() = Some(fault);
    }

    /// How many dispatches with a launch it has been given.
    pub fn launches(&self) -> u64 {
        self.wrapper.launches.load(Relaxed)
    }

    /// The size of its live buffers.
    pub fn bytes_held(&self) -> u64 {
        self.wrapper.buffers.lock().unwrap().values().sum()
    }
}

struct Wrapper {
    disguise: Disguise,
    inner: Proxy,
    core: u32,
    buffers: Mutex<HashMap<BufferHandle, u64>>,
    /// The command buffers that launch a kernel.
    launching: Mutex<Vec<CommandsHandle>>,
    fault: Mutex<Option<Fault>>,
    is_lost: AtomicBool,
    launches: AtomicU64,
}

impl Wrapper {
    fn inner_device(&self, _: u32) -> u32 {
        self.core
    }
}

thread_local!(static LAUNCHED: Cell<Option<Instant>> = const { Cell::new(None) });

unsafe extern "C" fn before_launch(_: *const c_void) -> bool {
    LAUNCHED.set(Some(Instant::now()));
    true
}

/// One thread runs all of a command buffer.
unsafe extern "C" fn after_launch(disguise: *const c_void) -> bool {
    // SAFETY: the wrapper outlives its command buffers.
    let Disguise { slowdown, launch_cost, .. } = unsafe { &*disguise.cast::<Disguise>() };
    let Some(start) = LAUNCHED.take() else { return false };
    let end = start + start.elapsed().mul_f64(*slowdown) + *launch_cost;
    while Instant::now() < end {
        std::hint::spin_loop();
    }
    true
}

// SAFETY: the inner target keeps the contract, and a loss is reported only once it is done.
#[expect(clippy::undocumented_unsafe_blocks, reason = "each passes its own conditions on")]
unsafe impl Target for Wrapper {
    forward! {
        destroy_semaphore(semaphore: SemaphoreHandle) -> (),
        buffer_address(buffer: BufferHandle) -> *mut u8,
        destroy_module(module: ModuleHandle) -> (),
        destroy_kernel(kernel: KernelHandle) -> (),
        kernel_info(kernel: KernelHandle) -> KernelInfo,
        prepare(launch: &Launch<'_>) -> (),
        list(kernel: KernelHandle, local: &[u32; 3], listing: Listing) -> String,
        flush(region: &Region, to: Flush) -> (),
        destroy_image(image: ImageHandle) -> (),
        ;
        create_semaphore() -> SemaphoreHandle,
        wrap_buffer(address: *mut u8, size: u64) -> BufferHandle,
        create_module(spirv: List<'_, u8>, values: List<'_, Specialization>, checked: bool) -> ModuleHandle,
        create_kernel(module: ModuleHandle, name: List<'_, u8>) -> KernelHandle,
        compiler() -> String,
        image_access(kind: ImageKind, format: &Format) -> ImageAccess,
        create_image(info: &ImageInfo, storage: Option<&Pitched>) -> ImageHandle,
        builtins() -> String,
        help(until: Point) -> (),
    }

    unsafe fn device_count(&self) -> Result<u32> {
        Ok(1)
    }

    unsafe fn device_info(&self, _: u32) -> Result<DeviceInfo> {
        let Disguise { kind, vendor, name, memory, lacks, .. } = self.disguise;
        let mut info = unsafe { self.inner.device_info(self.core) }?;
        (info.kind, info.vendor, info.name) = (kind, Name::new(vendor), Name::new(name));
        info.capabilities -=
            lacks | Capabilities::SUB_DEVICES | Capabilities::COUNTERS | Capabilities::CANCELLING;
        if let Some(bytes) = memory {
            (info.memory_bytes, info.max_buffer_bytes) = (bytes, bytes);
            info.capabilities -= Capabilities::HOST_VISIBLE
                | Capabilities::UNIFIED_MEMORY
                | Capabilities::WRAPPING
                | Capabilities::SHARED_ADDRESSES
                | Capabilities::SYSTEM_ADDRESSES;
        }
        Ok(info)
    }

    unsafe fn create_buffer(&self, _: u32, size: u64, kind: MemoryKind) -> Result<BufferHandle> {
        let mut buffers = self.buffers.lock().unwrap();
        let wanted = buffers.values().sum::<u64>() + self.disguise.taken + size;
        if self.disguise.memory.is_some_and(|bytes| wanted > bytes) {
            return Err(Error::new(ErrorKind::OutOfMemory, "its memory is full"));
        }
        let buffer = unsafe { self.inner.create_buffer(self.core, size, kind) }?;
        buffers.insert(buffer, size);
        Ok(buffer)
    }

    unsafe fn destroy_buffer(&self, buffer: BufferHandle) -> Result<()> {
        self.buffers.lock().unwrap().remove(&buffer);
        unsafe { self.inner.destroy_buffer(buffer) }
    }

    unsafe fn create_commands(
        &self,
        _: u32,
        commands: List<'_, Command<'_>>,
    ) -> Result<CommandsHandle> {
        let is_launch = |command: &Command<'_>| matches!(command, Command::Launch(_));
        let is_slowed = self.disguise.slowdown > 1.0 || !self.disguise.launch_cost.is_zero();
        let call =
            |call| Command::Callback(Callback { context: (&raw const self.disguise).cast(), call });
        let mut list = Vec::new();
        for &command in commands.iter() {
            match is_slowed && is_launch(&command) {
                true => list.extend([call(before_launch), command, call(after_launch)]),
                false => list.push(command),
            }
        }
        let handle = unsafe { self.inner.create_commands(self.core, List::new(&list)) }?;
        self.launching.lock().unwrap().extend(commands.iter().any(is_launch).then_some(handle));
        Ok(handle)
    }

    unsafe fn destroy_commands(&self, commands: CommandsHandle) -> Result<()> {
        self.launching.lock().unwrap().retain(|&other| other != commands);
        unsafe { self.inner.destroy_commands(commands) }
    }

    unsafe fn dispatch(
        &self,
        _: u32,
        commands: CommandsHandle,
        waits: List<'_, Point>,
        signals: List<'_, Point>,
        done: Completion,
    ) -> Result<()> {
        let launches = self.launching.lock().unwrap().contains(&commands);
        self.launches.fetch_add(launches.into(), Relaxed);
        let mut runs = !self.is_lost.load(Relaxed);
        match self.fault.lock().unwrap().as_mut().filter(|fault| launches || !fault.counts_launches)
        {
            Some(Fault { after: 0, runs_first, .. }) => {
                runs = !self.is_lost.swap(true, Relaxed) && *runs_first
            }
            Some(Fault { after, .. }) => *after -= 1,
            None => {}
        }
        let lost = Err(Error::new(ErrorKind::DeviceLost, "it fell off the bus"));
        if !runs {
            done.finish(&lost);
            return lost;
        }
        let done = if self.is_lost.load(Relaxed) {
            Completion::new(move |_| done.finish(&lost))
        } else {
            done
        };
        unsafe { self.inner.dispatch(self.core, commands, waits, signals, done) }
    }
}

impl Drop for Wrapper {
    fn drop(&mut self) {
        // SAFETY: each object of the device held the wrapper, so they are gone.
        let _ = unsafe { self.inner.destroy_sub_device(self.core) };
    }
}
