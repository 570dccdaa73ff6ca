//! Each broken rule of valid usage gives its error, and changes nothing.

use raddle_core::{Argument, Buffer, Module, Recorder, Semaphore};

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
];

const BEFORE: [u32; 4] = [1, 2, 3, 4];

/// Runs a recording whose commands were all refused.
pub(super) fn changes_nothing(cx: &Context, recorder: Recorder, x: &Buffer<u32>) -> Outcome {
    cx.device.queue().submit(&recorder.finish(), &[], &[])?.wait()?;
    same("a buffer after calls that were refused", &BEFORE, &x.to_vec()?)
}

pub(super) fn start(cx: &Context) -> Outcome<(Recorder, Buffer<u32>)> {
    Ok((Recorder::new(&cx.device), Buffer::from_slice(&cx.device, &BEFORE)?))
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
    equal("the semaphore", 5, semaphore.value()?)?;
    changes_nothing(cx, recorder, &x)
}

fn bad_modules_are_refused(cx: &Context) -> Outcome {
    refused!("text", Module::new(&cx.device, b"kernel void k() {}"), Module)?;
    refused!("half a module", Module::new(&cx.device, &KERNELS[..KERNELS.len() / 2]), Module)?;
    let with = |constants: &[_]| Module::specialized(&cx.device, CONSTANTS, constants);
    refused!("two values", with(&[(7, 1u32.into()), (7, 2u32.into())]), ConstantTwice)?;
    refused!("a float for an integer", with(&[(7, 1f32.into())]), ConstantType)?;
    refused!("a part of a name", with(&[])?.kernel("sho"), NoSuchKernel)
}

fn bad_grids_run_nothing(cx: &Context) -> Outcome {
    let ((mut recorder, x), module) = (start(cx)?, Module::new(&cx.device, KERNELS)?);
    let kernel = module.kernel("advance")?;
    let mut record = |launch: raddle_core::Launch| recorder.launch(&launch.arg(&x).arg(1u32));
    refused!("no dimensions", record(kernel.launch([0; 0])), Grid)?;
    refused!("4 dimensions", record(kernel.launch([1; 4])), Grid)?;
    refused!("2^63 work-items", record(kernel.launch([1 << 32, 1 << 31])), Grid)?;
    refused!("ids past 2^64", record(kernel.launch(4).offset(usize::MAX - 1)), Grid)?;
    refused!("groups 1 and 2 of 2", record(kernel.launch(4).local(2).groups(1, 2)), Grid)?;
    refused!("groups of 0", record(kernel.launch(4).local(0)), LocalSize)?;
    let too_many = cx.device.info().max_group_size as usize + 1;
    refused!("groups past the limit", record(kernel.launch(4).local(too_many)), LocalSize)?;
    let in_twos = module.kernel("in_fours")?.launch(4).local(2).arg(&x);
    refused!("groups of 2, where 4 are required", recorder.launch(&in_twos), LocalSize)?;
    changes_nothing(cx, recorder, &x)
}

fn bad_arguments_run_nothing(cx: &Context) -> Outcome {
    let ((mut recorder, x), module) = (start(cx)?, Module::new(&cx.device, KERNELS)?);
    let (launch, mut record) =
        (module.kernel("advance")?.launch(1), |launch| recorder.launch(&launch));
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
