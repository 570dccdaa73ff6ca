//! A device in front of another, any of whose calls may fail.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use raddle::Device;
use raddle_mux::{
    BufferHandle, Callback, Capabilities, Command, CommandsHandle, Completion, DeviceInfo, Error,
    ErrorKind, Flush, KernelHandle, KernelInfo, Launch, List, MemoryKind, ModuleHandle, Point,
    Region, Result, SemaphoreHandle, Specialization, Target,
};

/// How a call fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// It has no memory for this one call.
    OutOfMemory,
    /// It says that the device is lost.
    Lost,
    /// It panics.
    Panic,
}

/// Which calls fail, of all the devices that share it.
pub struct Plan {
    calls: AtomicU64,
    injected: AtomicU64,
    fault_of: Box<dyn Fn(u64) -> Option<Fault> + Send + Sync>,
}

impl Plan {
    /// `fault_of` is given each call's number.
    pub fn new(fault_of: impl Fn(u64) -> Option<Fault> + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { calls: 0.into(), injected: 0.into(), fault_of: Box::new(fault_of) })
    }

    /// How many calls have failed.
    pub fn injected(&self) -> u64 {
        self.injected.load(Relaxed)
    }

    /// The device `name:0`, which is `inner` but for the faults.
    pub fn in_front_of(self: &Arc<Self>, inner: Device, name: &str) -> Device {
        unsafe extern "C" fn fail(_: *const c_void) -> bool {
            false
        }
        let failing = [Command::Callback(Callback { context: std::ptr::null(), call: fail })];
        // SAFETY: the devices that are used here have callbacks.
        let failing = unsafe { inner.driver().create_commands(inner.index(), List::new(&failing)) };
        let faulty = Faulty { plan: self.clone(), inner, failing: failing.unwrap() };
        Device::of_target(name, Arc::new(faulty)).unwrap().remove(0)
    }

    fn next_call(&self) -> Result<()> {
        let Some(fault) = (self.fault_of)(self.calls.fetch_add(1, Relaxed)) else { return Ok(()) };
        self.injected.fetch_add(1, Relaxed);
        match fault {
            Fault::OutOfMemory => Err(Error::new(ErrorKind::OutOfMemory, "an injected shortage")),
            Fault::Lost => Err(Error::new(ErrorKind::DeviceLost, "an injected loss")),
            // This way prints nothing.
            Fault::Panic => std::panic::resume_unwind(Box::new("an injected panic")),
        }
    }
}

struct Faulty {
    plan: Arc<Plan>,
    inner: Device,
    /// What runs in place of a dispatch that has no memory, so that its signals fail.
    failing: CommandsHandle,
}

/// The first calls fail before they do anything, and the second name a device too. The last take
/// effect first, since nobody will make them again.
macro_rules! calls {
    (
        $($call:ident($($argument:ident: $type:ty),*) -> $result:ty,)*;
        $($on_device:ident($($more:ident: $more_type:ty),*) -> $answer:ty,)*;
        $($destroy:ident($handle:ty),)*
    ) => {
        $(unsafe fn $call(&self $(, $argument: $type)*) -> Result<$result> {
            self.plan.next_call()?;
            // SAFETY: the conditions are the same.
            unsafe { self.inner.driver().$call($($argument),*) }
        })*
        $(unsafe fn $on_device(&self, _: u32 $(, $more: $more_type)*) -> Result<$answer> {
            self.plan.next_call()?;
            // SAFETY: the conditions are the same.
            unsafe { self.inner.driver().$on_device(self.inner.index() $(, $more)*) }
        })*
        $(unsafe fn $destroy(&self, handle: $handle) -> Result<()> {
            // SAFETY: the conditions are the same.
            unsafe { self.inner.driver().$destroy(handle) }.and_then(|()| self.plan.next_call())
        })*
    };
}

// SAFETY: the inner device keeps the contract, and a dispatch that is not passed on touches nothing.
unsafe impl Target for Faulty {
    calls! {
        buffer_address(buffer: BufferHandle) -> *mut u8,
        kernel_info(kernel: KernelHandle) -> KernelInfo,
        prepare(launch: &Launch<'_>) -> (),
        flush(region: &Region, to: Flush) -> (),
        groups_done(commands: CommandsHandle) -> u64,
        ;
        create_buffer(size: u64, kind: MemoryKind) -> BufferHandle,
        wrap_buffer(address: *mut u8, size: u64) -> BufferHandle,
        create_semaphore() -> SemaphoreHandle,
        create_commands(commands: List<'_, Command<'_>>) -> CommandsHandle,
        create_module(spirv: List<'_, u8>, values: List<'_, Specialization>, checked: bool) -> ModuleHandle,
        create_kernel(module: ModuleHandle, name: List<'_, u8>) -> KernelHandle,
        help(until: Point) -> (),
        ;
        destroy_buffer(BufferHandle),
        destroy_semaphore(SemaphoreHandle),
        destroy_commands(CommandsHandle),
        destroy_module(ModuleHandle),
        destroy_kernel(KernelHandle),
    }

    unsafe fn device_count(&self) -> Result<u32> {
        Ok(1)
    }

    unsafe fn device_info(&self, _: u32) -> Result<DeviceInfo> {
        let mut info = *self.inner.info();
        info.capabilities -= Capabilities::IMAGES
            | Capabilities::BUFFER_IMAGES
            | Capabilities::BUILTINS
            | Capabilities::COUNTERS
            | Capabilities::SUB_DEVICES;
        Ok(info)
    }

    unsafe fn cancel(&self, _: u32, end: Point) -> Result<()> {
        // SAFETY: the conditions are the same.
        unsafe { self.inner.driver().cancel(self.inner.index(), end) }
    }

    unsafe fn dispatch(
        &self,
        _: u32,
        commands: CommandsHandle,
        waits: List<'_, Point>,
        signals: List<'_, Point>,
        done: Completion,
    ) -> Result<()> {
        let (commands, done) = match self.plan.next_call() {
            Ok(()) => (commands, done),
            Err(lost) if lost.kind == ErrorKind::DeviceLost => {
                done.finish(&Err(lost.clone()));
                return Err(lost);
            }
            Err(shortage) => (self.failing, Completion::new(move |_| done.finish(&Err(shortage)))),
        };
        // SAFETY: the conditions are the same.
        unsafe { self.inner.driver().dispatch(self.inner.index(), commands, waits, signals, done) }
    }
}

impl Drop for Faulty {
    fn drop(&mut self) {
        // SAFETY: each dispatch held the device, so they have ended.
        let _ = unsafe { self.inner.driver().destroy_commands(self.failing) };
    }
}
