//! The runtime's side of a target that declares nothing, or that panics.

use std::sync::atomic::{AtomicUsize, Ordering};

use raddle_core::{Buffer, Device, Error, Image, Module, Recorder, Registry};
use raddle_kernel::image::{Format, ImageKind};
use raddle_mux::{
    BufferHandle, Capabilities, Command, CommandsHandle, Completion, DeviceInfo, ErrorKind, List,
    MemoryKind, Open, Point, Result, SemaphoreHandle, Target,
};
use raddle_reference::Reference;

use crate::check::{Outcome, equal, fails};
use crate::direct::KERNELS;
use crate::{Context, Test, test};

pub(super) const TESTS: &[Test] = &[
    test!(a_panic_loses_the_device, ["abi.panic", "failure.lost"]),
    test!(what_is_not_declared_is_refused, ["usage.capability"]),
];

const FATAL_SIZE: usize = 13;

static BUFFERS: AtomicUsize = AtomicUsize::new(0);

/// The required calls of the reference, but for a panic at buffers of one size.
struct Fragile(Reference);

impl Open for Fragile {
    const NAME: &'static str = "fragile";

    fn open() -> Result<Self> {
        Reference::open().map(Self)
    }
}

macro_rules! forward {
    ($($call:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        unsafe fn $call(&self $(, $argument: $type)*) -> Result<$result> {
            // SAFETY: the conditions are the same.
            unsafe { self.0.$call($($argument),*) }
        }
    )*};
}

// SAFETY: the reference does the work.
unsafe impl Target for Fragile {
    forward! {
        device_count() -> u32;
        destroy_buffer(buffer: BufferHandle) -> ();
        create_semaphore(device: u32) -> SemaphoreHandle;
        destroy_semaphore(semaphore: SemaphoreHandle) -> ();
        create_commands(device: u32, commands: List<'_, Command<'_>>) -> CommandsHandle;
        destroy_commands(commands: CommandsHandle) -> ();
        dispatch(
            device: u32,
            commands: CommandsHandle,
            waits: List<'_, Point>,
            signals: List<'_, Point>,
            done: Completion
        ) -> ();
    }

    unsafe fn device_info(&self, device: u32) -> Result<DeviceInfo> {
        // SAFETY: the conditions are the same.
        let mut info = unsafe { self.0.device_info(device) }?;
        info.capabilities = Capabilities::empty();
        Ok(info)
    }

    unsafe fn create_buffer(
        &self,
        device: u32,
        size: u64,
        kind: MemoryKind,
    ) -> Result<BufferHandle> {
        BUFFERS.fetch_add(1, Ordering::SeqCst);
        assert!(size != FATAL_SIZE as u64, "an unlucky size");
        // SAFETY: the conditions are the same.
        unsafe { self.0.create_buffer(device, size, kind) }
    }
}

/// A new device that has no capabilities.
pub(super) fn plain_device() -> Outcome<Device> {
    let mut registry = Registry::new();
    registry.link::<Fragile>();
    Ok(registry.device("fragile")?)
}

fn a_panic_loses_the_device(_: &Context) -> Outcome {
    let device = plain_device()?;
    let earlier = Buffer::from_slice(&device, &[1u8])?;
    let is_lost = |error: &Error| {
        matches!(error, Error::Target { kind: ErrorKind::DeviceLost, message, .. }
            if message.contains("an unlucky size"))
    };
    let expected = "DeviceLost, with the panic's message";
    fails("a call that panics", Buffer::<u8>::zeroed(&device, FATAL_SIZE), expected, is_lost)?;
    let calls = BUFFERS.load(Ordering::SeqCst);
    fails("the next call", Buffer::<u8>::zeroed(&device, 1), expected, is_lost)?;
    fails("work on an earlier buffer", earlier.to_vec(), expected, is_lost)?;
    equal("calls that reached the target", calls, BUFFERS.load(Ordering::SeqCst))
}

fn what_is_not_declared_is_refused(_: &Context) -> Outcome {
    let device = plain_device()?;
    let (mut recorder, bytes) = (Recorder::new(&device), Format::all().next().expect("a format"));
    refused!("a module", Module::new(&device, KERNELS), Incapable)?;
    refused!("a built-in kernel", device.builtin("sort_u32"), Incapable)?;
    for kind in [MemoryKind::HostVisible, MemoryKind::Shared] {
        refused!(
            format_args!("{kind:?} memory"),
            Buffer::<u8>::zeroed_in(&device, 1, kind),
            Incapable
        )?;
    }
    refused!("an image", Image::new(&device, ImageKind::D1, bytes, 1), Incapable)?;
    refused!("a callback", recorder.call(|| Ok(())), Incapable)?;
    refused!("a timestamp", recorder.timestamp(), Incapable)?;
    refused!("a counter", recorder.counter("launches"), Incapable)?;
    refused!("a sub-device", device.partition(&[1]), Incapable)
}
