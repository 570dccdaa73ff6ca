//! Targets that offer little, and targets that panic.

use raddle::{
    Buffer, Capabilities, Device, DeviceInfo, DeviceKind, Error, Format, Image, ImageKind, Listing,
    MemoryKind, Module, Recorder, Registry, Semaphore, TargetErrorKind,
};
use raddle_mux::Result;
use raddle_mux::cpu::{Builtin, CpuTarget, Engine, Launch, Pool, Progress};

use crate::blocks::agree_with_a_model;
use crate::harness::{SPIRV, refused};

/// GPUs with built-in kernels, and no other capability or limit but the size of a buffer. Two share
/// a UUID, and two have none.
struct Small<const OPENS: bool>;

// SAFETY: it runs no module.
unsafe impl<const OPENS: bool> Engine for Small<OPENS> {
    const NAME: &'static str = if OPENS { "small" } else { "broken" };
    const BUILTINS: &'static [Builtin] = &[
        Builtin::new("explode()", |_| panic!("bang")),
        Builtin::new("ones(global uchar *x)", |call| {
            // SAFETY: the type is that of the signature.
            unsafe { call.output::<u8>(0, &call.global) }.map(|x| x.fill(1))
        }),
    ];

    type Module = ();

    fn devices() -> Result<Vec<DeviceInfo>> {
        assert!(OPENS, "no driver");
        let mut info = DeviceInfo::default();
        info.max_buffer_bytes = 1 << 20;
        (info.kind, info.vendor) = (DeviceKind::GPU, raddle_mux::Name::new("Nobody"));
        let with_uuid = |byte| {
            info.uuid = [byte; 16];
            info
        };
        Ok([1, 0, 1, 0, 2].map(with_uuid).to_vec())
    }

    fn compiler() -> Result<String> {
        Ok("none".into())
    }

    fn load(_: &[u8], _: &[(u32, u64)], _: bool) -> Result<()> {
        unreachable!("it does not declare SPIRV")
    }

    fn find((): &(), _: &str) -> Option<usize> {
        None
    }

    fn list((): &(), _: usize, _: [u32; 3], _: Listing) -> Result<String> {
        unreachable!("it has no modules")
    }

    unsafe fn run(_: &Launch<'_, Self>, _: &Pool, _: &Progress) -> Result<()> {
        unreachable!("it has no modules")
    }
}

fn small() -> Device {
    let mut registry = Registry::new();
    registry.link::<CpuTarget<Small<true>>>();
    registry.device("small").unwrap()
}

#[test]
fn devices_with_one_uuid_count_once() {
    let mut registry = Registry::new();
    registry.link::<CpuTarget<Small<true>>>();
    let all = registry.devices();
    assert_eq!(raddle::distinct(&all), [0, 1, 3, 4].map(|index| all[index].clone()));
}

#[test]
fn a_gpu_that_two_targets_see_counts_once_even_if_one_gives_no_uuid() {
    let [first, second] = ["opencl", "vulkan"].map(|name| {
        let target = <CpuTarget<Small<true>> as raddle_mux::Open>::open().unwrap();
        Device::of_target(name, std::sync::Arc::new(target)).unwrap()
    });
    assert_eq!(raddle::distinct(&[first[0].clone(), second[2].clone()]), first[..1]);
    let devices = [&first[1], &second[0], &second[4]].map(Device::clone);
    assert_eq!(raddle::distinct(&devices), [first[1].clone(), second[4].clone()]);
}

#[test]
fn blocks_are_copied_row_by_row_for_a_device_that_cannot() -> raddle::Result<()> {
    assert_eq!(small().info().capabilities, Capabilities::BUILTINS);
    agree_with_a_model(&small())
}

#[test]
fn built_in_kernels_alone_are_enough_for_a_safe_launch() -> raddle::Result<()> {
    let device = small();
    let x = Buffer::wrap(&device, vec![7u8; 4])?;
    drop(device.builtin("ones")?.launch(3).arg(&x).run()?);
    assert_eq!(x.memory_kind(), MemoryKind::DeviceLocal);
    assert_eq!(x.into_vec()?, [1, 1, 1, 7]);
    Ok(())
}

#[test]
fn what_a_device_does_not_declare_is_refused() {
    let (device, format) = (small(), Format::all().next().unwrap());
    let mut recorder = Recorder::new(&device);
    let outcomes = [
        Module::new(&device, &SPIRV).map(drop),
        Buffer::<u8>::zeroed_in(&device, 1, MemoryKind::HostVisible).map(drop),
        Buffer::<u8>::zeroed_in(&device, 1, MemoryKind::Shared).map(drop),
        // SAFETY: there are no elements.
        unsafe { Buffer::<u8>::wrap_raw(&device, std::ptr::dangling_mut(), 0, ()) }.map(drop),
        Image::new(&device, ImageKind::D1, format, 1).map(drop),
        recorder.call(|| Ok(())),
        recorder.timestamp().map(drop),
        recorder.counter("launches").map(drop),
        device.partition(&[1]).map(drop),
    ];
    assert!(outcomes.iter().all(|o| matches!(o, Err(Error::Incapable { .. }))), "{outcomes:#?}");
    assert!(device.image_formats(ImageKind::D2).unwrap().is_empty());
    assert!(device.counters().unwrap().is_empty());
}

#[test]
fn a_target_that_panics_as_it_opens_is_reported_and_the_others_work() {
    let mut registry = Registry::new();
    registry.link::<CpuTarget<Small<false>>>();
    registry.link::<CpuTarget<Small<true>>>();
    registry.link::<CpuTarget<Small<true>>>();
    let problems: Vec<_> = registry.problems().iter().map(Error::to_string).collect();
    let [twice, panic] = &problems[..] else { panic!("{problems:?}") };
    assert!(twice.contains("\"small\" is built in already"), "{twice}");
    assert_eq!(panic, "broken: the target panicked: no driver");
    assert_eq!(Vec::from_iter(registry.devices().iter().map(Device::target)), ["small"; 5]);
}

#[test]
fn a_panic_in_a_launch_loses_the_device_and_leaves_nobody_waiting() -> raddle::Result<()> {
    let (device, gate) = (small(), Semaphore::new());
    let held = device.queue().submit(&Recorder::new(&device).finish(), &[gate.at(1)], &[])?;
    let outcome = device.builtin("explode")?.launch(1).run()?.wait();
    assert!(matches!(outcome, Err(Error::Target { kind: TargetErrorKind::DeviceLost, .. })));
    gate.signal(1)?;
    refused(held.wait(), &["small:0", "panicked: bang"]);
    refused(Buffer::<u8>::zeroed(&device, 1), &["panicked: bang"]);
    Ok(())
}
