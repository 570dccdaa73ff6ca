//! The runtime's side of a target that declares nothing, or that panics.

use std::sync::atomic::{AtomicUsize, Ordering};

use raddle_core::{Argument, Buffer, Device, Error, Image, Mode, Module, Recorder, Registry};
use raddle_kernel::image::{Format, ImageKind};
use raddle_mux::{
    BufferHandle, Capabilities, Command, CommandsHandle, Completion, DeviceInfo, ErrorKind,
    KernelHandle, List, MemoryKind, ModuleHandle, Open, Point, Result, SemaphoreHandle,
    Specialization, Target,
};
use raddle_reference::Reference;

use crate::check::{Outcome, equal, fails};
use crate::direct::KERNELS;
use crate::{Context, Test, test};

pub(super) const TESTS: &[Test] = &[
    test!(a_panic_loses_the_device, ["abi.panic", "failure.lost"]),
    test!(what_is_not_declared_is_refused, ["usage.capability"]),
    test!(spirv_alone_brings_no_more, ["usage.capability"]),
];

const FATAL_SIZE: usize = 13;

static BUFFERS: AtomicUsize = AtomicUsize::new(0);

/// The reference with fewer capabilities, and a panic at buffers of one size.
struct Fragile<const CAPABILITIES: u64>(Reference);

impl<const CAPABILITIES: u64> Open for Fragile<CAPABILITIES> {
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
unsafe impl<const CAPABILITIES: u64> Target for Fragile<CAPABILITIES> {
    forward! {
        device_count() -> u32;
        destroy_buffer(buffer: BufferHandle) -> ();
        create_semaphore(device: u32) -> SemaphoreHandle;
        destroy_semaphore(semaphore: SemaphoreHandle) -> ();
        create_commands(device: u32, commands: List<'_, Command<'_>>) -> CommandsHandle;
        destroy_commands(commands: CommandsHandle) -> ();
        create_module(
            device: u32,
            spirv: List<'_, u8>,
            specialization: List<'_, Specialization>,
            checked: bool
        ) -> ModuleHandle;
        destroy_module(module: ModuleHandle) -> ();
        create_kernel(device: u32, module: ModuleHandle, name: List<'_, u8>) -> KernelHandle;
        destroy_kernel(kernel: KernelHandle) -> ();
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
        info.capabilities = Capabilities::from_bits_retain(CAPABILITIES);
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

fn device<const CAPABILITIES: u64>() -> Outcome<Device> {
    let mut registry = Registry::new();
    registry.link::<Fragile<CAPABILITIES>>();
    Ok(registry.device("fragile")?)
}

/// A new device that has no capabilities.
pub(super) fn plain_device() -> Outcome<Device> {
    device::<0>()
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
    refused!("a sub-device", device.partition(&[1]), Incapable)?;
    let mut byte = [0u8];
    // SAFETY: the byte outlives any buffer of it.
    let wrapped = unsafe { Buffer::wrap_raw(&device, byte.as_mut_ptr(), 1, ()) };
    refused!("wrapping", wrapped, Incapable)?;
    let row = Buffer::<u8>::zeroed(&device, bytes.size())?.block(bytes.size())?;
    refused!("an image in a buffer", Image::over(&row, ImageKind::D1Buffer, bytes), Incapable)
}

fn spirv_alone_brings_no_more(_: &Context) -> Outcome {
    let device = device::<{ Capabilities::SPIRV.bits() }>()?;
    let (kernel, x) =
        (Module::new(&device, KERNELS)?.kernel("advance")?, Buffer::<u32>::zeroed(&device, 2)?);
    let (launch, by_address) = (kernel.launch(2).local(1), Argument::pointer(&0u32));
    let whole = launch.clone().arg(&x).arg(1u32);
    refused!("a checked launch", whole.prepare(Mode::Checked), Incapable)?;
    refused!("a range of groups", whole.groups(0, 1).prepare(Mode::Unchecked), Incapable)?;
    refused!("a raw pointer", launch.arg(by_address).arg(1u32).prepare(Mode::Unchecked), Incapable)
}
