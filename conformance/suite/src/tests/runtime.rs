//! What the runtime adds to a target, on the device under test.

use std::time::Duration;

use raddle_core::{Buffer, CommandBuffer, Device, Module, Recorder, Semaphore, wait_all, wait_any};

use crate::check::{Outcome, equal, fails, same};
use crate::direct::{KERNELS, noise};
use crate::{Context, Test, test};

pub(super) const TESTS: &[Test] = &[
    test!(a_chain_may_be_submitted_in_any_order, ["runtime.early-waits"]),
    test!(held_work_holds_up_no_other, ["runtime.early-waits", "runtime.timeouts"]),
    test!(a_semaphore_crosses_devices, ["runtime.devices"]),
    test!(failure_crosses_devices, ["runtime.failure"]),
    test!(work_keeps_its_objects, ["runtime.lifetimes"]),
    test!(empty_transfers_succeed, ["runtime.empty"]),
    test!(empty_launches_succeed, ["runtime.empty"], SPIRV),
    test!(plain_calls_keep_their_order, ["runtime.in-order"], SPIRV),
];

pub(super) fn recorded(
    device: &Device,
    record: impl FnOnce(&mut Recorder) -> raddle_core::Result<()>,
) -> Outcome<CommandBuffer> {
    let mut recorder = Recorder::new(device);
    record(&mut recorder)?;
    Ok(recorder.finish())
}

fn a_chain_may_be_submitted_in_any_order(cx: &Context) -> Outcome {
    const LENGTH: usize = 500;
    for seed in 0..4 {
        let (cells, semaphore) = (Buffer::<u8>::zeroed(&cx.device, LENGTH + 1)?, Semaphore::new());
        cells.write(0, &[1])?;
        let mut links: Vec<_> = (0..LENGTH).rev().collect();
        if seed > 0 {
            fastrand::Rng::with_seed(seed).shuffle(&mut links);
        }
        for link in links {
            let copy = recorded(&cx.device, |r| {
                r.copy(&cells.slice(link..=link)?, &cells.slice(link + 1..=link + 1)?)
            })?;
            let [wait, signal] = [link, link + 1].map(|value| [semaphore.at(value as u64)]);
            drop(cx.device.queue().submit(&copy, &wait, &signal)?);
        }
        semaphore.at(LENGTH as u64).wait()?;
        same(
            format_args!("a byte that each link of order {seed} passes on"),
            &[1; LENGTH + 1],
            &cells.to_vec()?,
        )?;
    }
    Ok(())
}

fn held_work_holds_up_no_other(cx: &Context) -> Outcome {
    let (cell, gate, queue) =
        (Buffer::<u8>::zeroed(&cx.device, 1)?, Semaphore::new(), cx.device.queue());
    let held = queue.submit(&recorded(&cx.device, |r| r.fill(&cell, 2u8))?, &[gate.at(2)], &[])?;
    queue.submit(&recorded(&cx.device, |r| r.fill(&cell, 1u8))?, &[], &[gate.at(1)])?.wait()?;
    equal("a poll of the value that was reached", true, gate.at(1).wait_timeout(Duration::ZERO)?)?;
    equal("a poll of held work", false, held.wait_timeout(Duration::ZERO)?)?;
    equal("a short wait for held work", false, held.wait_timeout(Duration::from_millis(5))?)?;
    let both = [held.point(), gate.at(1)];
    equal("a wait for either", Some(1), wait_any(&both, Duration::MAX)?)?;
    equal("a poll of both", false, wait_all(&both, Duration::ZERO)?)?;
    same("a byte that held work is to set", &[1], &cell.to_vec()?)?;
    gate.signal(2)?;
    equal("a long wait for freed work", true, held.wait_timeout(Duration::MAX)?)?;
    same("a byte that freed work has set", &[2], &cell.to_vec()?)
}

fn a_semaphore_crosses_devices(cx: &Context) -> Outcome {
    let (semaphore, mut turns) = (Semaphore::new(), Vec::new());
    for (device, turn) in [&cx.device, &cx.device, &cx.other].into_iter().cycle().zip(1..=60) {
        let (wait, signal) = (semaphore.at(turn), semaphore.at(turn + 1));
        turns.push(device.queue().submit(&Recorder::new(device).finish(), &[wait], &[signal])?);
    }
    equal("the value before the host's signal", 0, semaphore.value()?)?;
    semaphore.signal(1)?;
    turns.iter().try_for_each(|turn| turn.wait())?;
    equal("the value after 60 turns", 61, semaphore.value()?)
}

fn failure_crosses_devices(cx: &Context) -> Outcome {
    let cell = Buffer::<u8>::zeroed(&cx.device, 1)?;
    let (here, there) =
        (recorded(&cx.device, |r| r.fill(&cell, 1u8))?, Recorder::new(&cx.other).finish());
    let (first, second, third) = (Semaphore::new(), Semaphore::new(), Semaphore::new());
    drop(cx.device.queue().submit(&here, &[first.at(1)], &[second.at(1)])?);
    drop(cx.other.queue().submit(&there, &[second.at(1)], &[third.at(1)])?);
    first.fail("the first cause");
    first.fail("the second");
    fails("a wait two devices on", third.at(1).wait(), "the first cause", |error| {
        error.to_string() == "the first cause"
    })?;
    let orphan = cx.device.queue().submit(&here, &[Semaphore::new().at(1)], &[])?;
    refused!("work that nothing can free", orphan.wait(), Abandoned)?;
    same("a byte that failed work was to set", &[0], &cell.to_vec()?)
}

fn work_keeps_its_objects(cx: &Context) -> Outcome {
    let (bytes, gate, mut recorder) =
        (noise(1, 1 << 20), Semaphore::new(), Recorder::new(&cx.device));
    let copy = {
        let (first, second) =
            (Buffer::from_slice(&cx.device, &bytes)?, Buffer::<u8>::zeroed(&cx.device, 1 << 20)?);
        recorder.copy(&first, &second)?;
        recorder.read(&second)?
    };
    let pending = cx.device.queue().submit(&recorder.finish(), &[gate.at(1)], &[])?;
    let _usurper = Buffer::from_slice(&cx.device, &noise(2, 1 << 20))?;
    gate.signal(1)?;
    pending.wait()?;
    same("bytes that went through two dropped buffers", &bytes, &copy.to_vec()?)
}

fn empty_transfers_succeed(cx: &Context) -> Outcome {
    let (some, none) =
        (Buffer::from_slice(&cx.device, &[1u8, 2])?, Buffer::<u8>::zeroed(&cx.device, 0)?);
    let commands = recorded(&cx.device, |r| {
        r.copy(&none, &some.slice(2..)?)?;
        r.fill(&some.slice(1..1)?, 9u8)?;
        r.write(&none, &[])?;
        r.read(&none).map(drop)
    })?;
    cx.device.queue().submit(&commands, &[], &[])?.wait()?;
    same("a buffer after empty transfers", &[1, 2], &some.to_vec()?)
}

fn empty_launches_succeed(cx: &Context) -> Outcome {
    let (kernel, x) = (
        Module::new(&cx.device, KERNELS)?.kernel("advance")?,
        Buffer::from_slice(&cx.device, &[1u32])?,
    );
    cx.run(&kernel.launch(0).arg(&x).arg(1u32))?;
    cx.run(&kernel.launch([1, 0]).arg(&x).arg(1u32))?;
    same("a buffer after empty launches", &[1], &x.to_vec()?)
}

fn plain_calls_keep_their_order(cx: &Context) -> Outcome {
    let (kernel, x) = (
        Module::new(&cx.device, KERNELS)?.kernel("advance")?,
        Buffer::<u32>::zeroed(&cx.device, 256)?,
    );
    let advance = |by: u32| {
        // SAFETY: there is an element for each work-item.
        unsafe { kernel.launch(256).local(16).arg(&x).arg(by).run_unchecked() }.map(drop)
    };
    advance(9)?;
    x.fill(1)?;
    advance(1)?;
    advance(2)?;
    x.map_mut(|x| x.iter_mut().for_each(|x| *x += 1))?;
    advance(3)?;
    same("launches, a fill and a mapping, with no wait between", &[48; 256], &x.to_vec()?)
}
