//! Each broken rule of valid usage gives its error, and changes nothing.

use raddle_core::{Argument, Buffer, Image, Launch, MemoryKind, Mode, Module, Recorder, Semaphore};
use raddle_kernel::image::{
    Addressing, ChannelOrder, ChannelType, Filter, Format, ImageKind, Sampler,
};

use super::modules::CONSTANTS;
use super::runtime::recorded;
use crate::check::{Outcome, equal, same};
use crate::direct::KERNELS;
use crate::{Context, Test, test};

pub(super) const TESTS: &[Test] = &[
    test!(objects_stay_with_their_device, ["usage.device"]),
    test!(buffers_have_a_limit, ["usage.size"]),
    test!(ranges_lie_within_their_buffer, ["usage.range"]),
    test!(bad_transfers_are_not_recorded, ["usage.sizes", "usage.overlap", "usage.pattern"]),
    test!(a_mapped_buffer_is_not_used, ["usage.mapped"], UNIFIED_MEMORY),
    test!(signals_only_rise, ["usage.signal"]),
    test!(bad_modules_are_refused, ["usage.module", "usage.constant", "usage.kernel"], SPIRV),
    test!(bad_grids_run_nothing, ["usage.grid", "usage.local"], SPIRV),
    test!(bad_arguments_run_nothing, ["usage.arguments", "usage.local", "usage.device"], SPIRV),
    test!(buffers_hold_whole_elements, ["usage.element"]),
    test!(device_local_memory_has_no_address, ["usage.address"]),
    test!(bad_blocks_are_not_recorded, ["usage.block", "usage.overlap", "usage.sizes"]),
    test!(bad_images_are_refused, ["usage.image", "usage.block"], IMAGES),
    test!(images_suit_their_parameters, ["usage.arguments"], SPIRV | IMAGES),
    test!(
        pointers_are_for_unchecked_launches,
        ["usage.pointer"],
        SPIRV | CHECKED | SHARED_ADDRESSES
    ),
    test!(builtins_are_found_by_name, ["usage.kernel"], BUILTINS),
    test!(counters_are_found_by_name, ["usage.counter"], COUNTERS),
    test!(parts_fit_their_device, ["usage.partition"], SUB_DEVICES),
];

const BEFORE: [u32; 4] = [1, 2, 3, 4];

/// Runs a recording whose commands were all refused.
fn changes_nothing(cx: &Context, recorder: Recorder, x: &Buffer<u32>) -> Outcome {
    cx.device.queue().submit(&recorder.finish(), &[], &[])?.wait()?;
    same("a buffer after calls that were refused", &BEFORE, &x.to_vec()?)
}

fn start(cx: &Context) -> Outcome<(Recorder, Buffer<u32>)> {
    Ok((Recorder::new(&cx.device), Buffer::from_slice(&cx.device, &BEFORE)?))
}

/// Records a launch that is to be refused, in the safest mode that the device has.
fn record_launch(
    cx: &Context,
    recorder: &mut Recorder,
    launch: &Launch,
) -> raddle_core::Result<()> {
    match cx.modes()[0] {
        Mode::Checked => recorder.launch(launch),
        // SAFETY: if it is recorded after all, the test fails before it runs.
        Mode::Unchecked => unsafe { recorder.launch_unchecked(launch) },
    }
}

fn objects_stay_with_their_device(cx: &Context) -> Outcome {
    let ((mut recorder, x), foreign) = (start(cx)?, Buffer::<u32>::zeroed(&cx.other, 4)?);
    refused!("a copy from another device", recorder.copy(&foreign, &x), WrongDevice)?;
    refused!("a fill on another device", recorder.fill(&foreign, 1u32), WrongDevice)?;
    let commands = recorded(&cx.device, |r| r.fill(&x, 0u32))?;
    refused!(
        "commands in another's queue",
        cx.other.queue().submit(&commands, &[], &[]),
        WrongDevice
    )?;
    changes_nothing(cx, recorder, &x)
}

fn buffers_have_a_limit(cx: &Context) -> Outcome {
    let words = cx.device.info().max_buffer_bytes as usize / 4;
    refused!("a buffer past the limit", Buffer::<u32>::zeroed(&cx.device, words + 1), TooLarge)?;
    refused!("a buffer past 2^64 bytes", Buffer::<u32>::zeroed(&cx.device, usize::MAX), TooLarge)
}

fn ranges_lie_within_their_buffer(cx: &Context) -> Outcome {
    let (recorder, x) = start(cx)?;
    refused!("a slice past the end", x.slice(2..5), Range)?;
    refused!("a slice whose end wraps", x.slice(..=usize::MAX), Range)?;
    refused!("a write past the end", x.write(3, &[0, 0]), Range)?;
    refused!("a read past the end", x.read(usize::MAX, &mut [0]), Range)?;
    changes_nothing(cx, recorder, &x)
}

fn bad_transfers_are_not_recorded(cx: &Context) -> Outcome {
    let (mut recorder, x) = start(cx)?;
    refused!(
        "a copy of 4 bytes to 8",
        recorder.copy(&x.slice(..1)?, &x.slice(2..)?),
        SizeMismatch
    )?;
    refused!("a write of 4 bytes to 16", recorder.write(&x, &[0]), SizeMismatch)?;
    refused!("a copy onto itself", recorder.copy(&x.slice(..2)?, &x.slice(1..3)?), Overlap)?;
    refused!("a fill of 16 bytes by 3", recorder.fill(&x, [0u8; 3]), Pattern)?;
    refused!("a fill with no pattern", recorder.fill(&x, [0u8; 0]), Pattern)?;
    changes_nothing(cx, recorder, &x)
}

fn a_mapped_buffer_is_not_used(cx: &Context) -> Outcome {
    let (recorder, x) = start(cx)?;
    let clear = recorded(&cx.device, |r| r.fill(&x, 0u32))?;
    x.map(|_| {
        refused!("a write", x.write(0, &[0]), Mapped)?;
        refused!("a submission", cx.device.queue().submit(&clear, &[], &[]), Mapped)
    })??;
    changes_nothing(cx, recorder, &x)
}

fn signals_only_rise(cx: &Context) -> Outcome {
    let ((recorder, x), semaphore, queue) = (start(cx)?, Semaphore::new(), cx.device.queue());
    let (clear, at) = (recorded(&cx.device, |r| r.fill(&x, 0u32))?, |value| [semaphore.at(value)]);
    semaphore.signal(5)?;
    refused!("the host's signal of 5 after 5", semaphore.signal(5), Signal)?;
    refused!("a signal of 4 after 5", queue.submit(&clear, &[], &at(4)), Signal)?;
    refused!("a signal of 7 that waits for 7", queue.submit(&clear, &at(7), &at(7)), Signal)?;
    let end = queue.submit(&Recorder::new(&cx.device).finish(), &at(6), &[])?.point();
    refused!("a signal of other work's end", queue.submit(&clear, &[], &[end]), WaitOnly)?;
    equal("the semaphore", 5, semaphore.value()?)?;
    changes_nothing(cx, recorder, &x)
}

fn bad_modules_are_refused(cx: &Context) -> Outcome {
    refused!("text", Module::new(&cx.device, b"kernel void k() {}"), Module)?;
    refused!("half a module", Module::new(&cx.device, &KERNELS[..KERNELS.len() / 2]), Module)?;
    refused!("a module linked with itself", Module::link(&cx.device, &[KERNELS, KERNELS]), Link)?;
    let with = |constants: &[_]| Module::specialized(&cx.device, CONSTANTS, constants);
    refused!("two values", with(&[(7, 1u32.into()), (7, 2u32.into())]), ConstantTwice)?;
    refused!("a float for an integer", with(&[(7, 1f32.into())]), ConstantType)?;
    refused!("a part of a name", with(&[])?.kernel("sho"), NoSuchKernel)
}

fn bad_grids_run_nothing(cx: &Context) -> Outcome {
    let ((mut recorder, x), module) = (start(cx)?, Module::new(&cx.device, KERNELS)?);
    let kernel = module.kernel("advance")?;
    let mut record = |launch: Launch| record_launch(cx, &mut recorder, &launch.arg(&x).arg(1u32));
    refused!("no dimensions", record(kernel.launch([0; 0])), Grid)?;
    refused!("4 dimensions", record(kernel.launch([1; 4])), Grid)?;
    refused!("2^63 work-items", record(kernel.launch([1 << 32, 1 << 31])), Grid)?;
    refused!("ids past 2^64", record(kernel.launch(4).offset(usize::MAX - 1)), Grid)?;
    refused!("groups 1 and 2 of 2", record(kernel.launch(4).local(2).groups(1, 2)), Grid)?;
    refused!("groups of 0", record(kernel.launch(4).local(0)), LocalSize)?;
    let too_many = cx.device.info().max_group_size as usize + 1;
    refused!("groups past the limit", record(kernel.launch(4).local(too_many)), LocalSize)?;
    let in_twos = module.kernel("in_fours")?.launch(4).local(2).arg(&x);
    refused!(
        "groups of 2, where 4 are required",
        record_launch(cx, &mut recorder, &in_twos),
        LocalSize
    )?;
    changes_nothing(cx, recorder, &x)
}

fn bad_arguments_run_nothing(cx: &Context) -> Outcome {
    let ((mut recorder, x), module) = (start(cx)?, Module::new(&cx.device, KERNELS)?);
    let (launch, mut record) =
        (module.kernel("advance")?.launch(1), |launch| record_launch(cx, &mut recorder, &launch));
    let with = |first: Argument, second: Argument| launch.clone().args([first, second]);
    refused!("too few", record(launch.clone().arg(&x)), ArgumentCount)?;
    refused!("too many", record(launch.clone().arg(&x).arg(1u32).arg(1u32)), ArgumentCount)?;
    refused!("a number for a buffer", record(with(1u64.into(), 1u32.into())), Argument)?;
    refused!("a float for an integer", record(with((&x).into(), 1f32.into())), Argument)?;
    refused!("3 bytes for 4", record(with((&x).into(), Argument::bytes(&[0; 3]))), Argument)?;
    let askew = x.cast::<u8>()?.slice(1..)?.region();
    refused!("a buffer at an odd offset", record(with(askew.into(), 1u32.into())), Argument)?;
    let foreign = Buffer::<u32>::zeroed(&cx.other, 1)?;
    refused!("another's buffer", record(with((&foreign).into(), 1u32.into())), WrongDevice)?;

    let stage = module.kernel("stage")?.launch(1).arg(&x).arg(Argument::local::<u8>(1));
    let with_local = |bytes| stage.clone().arg(Argument::local::<u8>(bytes)).arg(0u32);
    refused!("no local memory", record(with_local(0)), Argument)?;
    let all = cx.device.info().max_local_bytes as usize;
    refused!("too much local memory", record(with_local(all)), TooLarge)?;
    changes_nothing(cx, recorder, &x)
}

fn buffers_hold_whole_elements(cx: &Context) -> Outcome {
    let (_, x) = start(cx)?;
    refused!("16 bytes as elements of 3", x.cast::<[u8; 3]>(), Element)?;
    refused!("words at an odd offset", x.cast::<u8>()?.slice(1..5)?.cast::<u32>(), Element)?;
    refused!("elements of no size", Buffer::<()>::zeroed(&cx.device, 1), Element)
}

fn device_local_memory_has_no_address(cx: &Context) -> Outcome {
    let x = Buffer::<u8>::zeroed_in(&cx.device, 1, MemoryKind::DeviceLocal)?;
    refused!("the address", x.address(), DeviceLocal)
}

fn bad_blocks_are_not_recorded(cx: &Context) -> Outcome {
    let (mut recorder, x) = start(cx)?;
    refused!("5 elements of 4", x.block([5, 1]), Block)?;
    refused!("rows that overlap", x.pitched([2, 2], [1, 4]), Block)?;
    refused!("a pitch that wraps", x.pitched([1, 2], [usize::MAX, 0]), Block)?;
    let whole = x.block([2, 2])?;
    refused!("a part outside", whole.part([1, 1], [2, 1]), Block)?;
    let (row, column) = (whole.part([0, 0], [2, 1])?, whole.part([1, 0], [1, 2])?);
    refused!("a copy of a row to a column", recorder.copy_block(&row, &column), Block)?;
    refused!("a copy onto itself", recorder.copy_block(&column, &column), Overlap)?;
    refused!("a write of 1 element to 2", recorder.write_block(&row, &[0u32]), SizeMismatch)?;
    changes_nothing(cx, recorder, &x)
}

fn rgba(channel_type: ChannelType) -> Format {
    Format::new(ChannelOrder::Rgba, channel_type).expect("the format is a required one")
}

fn bad_images_are_refused(cx: &Context) -> Outcome {
    let ((mut recorder, x), bytes) = (start(cx)?, rgba(ChannelType::U8));
    let plane = |format, size: [usize; 3]| Image::new(&cx.device, ImageKind::D2, format, size);
    let too_wide = cx.device.info().max_image_side as usize + 1;
    for size in [[0, 1, 1], [1, 1, 2], [too_wide, 1, 1]] {
        refused!(format_args!("a plane of {size:?}"), plane(bytes, size), Image)?;
    }
    refused!(
        "a D1Buffer with no buffer",
        Image::new(&cx.device, ImageKind::D1Buffer, bytes, 1),
        Image
    )?;
    let (image, signed) =
        (plane(bytes, [2, 2, 1])?.block(), plane(rgba(ChannelType::I8), [2, 2, 1])?.block());
    signed.write(&[1u8; 16])?;
    refused!("a copy between formats", recorder.copy_block(&signed, &image), Image)?;
    refused!("a fill of integers with floats", recorder.fill_image(&image, [1f32; 4]), Image)?;
    refused!(
        "a fill of a buffer with a colour",
        recorder.fill_image(&x.block(4)?, [1u32; 4]),
        Block
    )?;
    refused!("a part outside", image.part([0, 2], [1, 1]), Block)?;
    changes_nothing(cx, recorder, &x)?;
    same("an image after calls that were refused", &[0u8; 16], &image.to_vec()?)
}

fn images_suit_their_parameters(cx: &Context) -> Outcome {
    let (mut recorder, x) = start(cx)?;
    let launch =
        Module::new(&cx.device, include_bytes!("texel.spv"))?.kernel("texel")?.launch(1).arg(&x);
    let image = |kind| Image::new(&cx.device, kind, rgba(ChannelType::U8), [2, 1]);
    let (plane, rows) = (image(ImageKind::D2)?, image(ImageKind::D1Array)?);
    let sampler = |addressing| Sampler { normalized: false, addressing, filter: Filter::Nearest };
    let with = |image: Argument, addressing| launch.clone().arg(image).arg(sampler(addressing));
    refused!(
        "an array for a plane",
        record_launch(cx, &mut recorder, &with((&rows).into(), Addressing::Clamp)),
        Argument
    )?;
    refused!(
        "a buffer for a plane",
        record_launch(cx, &mut recorder, &with((&x).into(), Addressing::Clamp)),
        Argument
    )?;
    refused!(
        "repeating by texels",
        record_launch(cx, &mut recorder, &with((&plane).into(), Addressing::Repeat)),
        Argument
    )?;
    changes_nothing(cx, recorder, &x)
}

fn pointers_are_for_unchecked_launches(cx: &Context) -> Outcome {
    let (mut recorder, x) = start(cx)?;
    let shared = Buffer::<u32>::zeroed_in(&cx.device, 1, MemoryKind::Shared)?;
    let launch = Module::new(&cx.device, KERNELS)?.kernel("advance")?.launch(1);
    let by_address =
        launch.clone().arg(Argument::pointer(shared.address()?)).arg(1u32).reaches(&shared);
    refused!("a checked launch with a pointer", recorder.launch(&by_address), Pointer)?;
    let astray = launch.arg(&x).arg(1u32).reaches(&x);
    // SAFETY: there is an element for the work-item.
    let recorded = unsafe { recorder.launch_unchecked(&astray) };
    refused!("reaching memory that is not shared", recorded, Pointer)?;
    changes_nothing(cx, recorder, &x)?;
    same("shared memory after launches that were refused", &[0], &shared.to_vec()?)
}

fn builtins_are_found_by_name(cx: &Context) -> Outcome {
    refused!("a name that is none", cx.device.builtin("no such kernel"), NoSuchBuiltin)
}

fn counters_are_found_by_name(cx: &Context) -> Outcome {
    refused!("a name that is none", Recorder::new(&cx.device).counter("a:b"), NoSuchCounter)
}

fn parts_fit_their_device(cx: &Context) -> Outcome {
    let all = cx.device.info().compute_units;
    for units in [&[][..], &[0], &[all, 1], &[u32::MAX, 2]] {
        refused!(format_args!("parts of {units:?}"), cx.device.partition(units), Partition)?;
    }
    Ok(())
}
