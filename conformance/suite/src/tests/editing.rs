//! What the runtime builds of a target's command buffers, modules and callbacks.

use std::time::Duration;

use raddle_core::{Buffer, Error, Module, Recorder, Semaphore};

use super::fragile::plain_device;
use super::modules::CONSTANTS;
use super::runtime::recorded;
use crate::check::{Outcome, fails, same};
use crate::direct::{KERNELS, noise};
use crate::{Context, Test, test};

pub(super) const TESTS: &[Test] = &[
    test!(every_device_copies_blocks, ["runtime.blocks"]),
    test!(a_copy_takes_new_arguments, ["runtime.edit", "usage.edit"], SPIRV | CHECKED),
    test!(a_saved_module_runs_anywhere, ["runtime.saved", "usage.saved"], SPIRV),
    test!(a_callback_gives_its_cause, ["runtime.callback"], CALLBACKS),
    test!(a_callback_does_not_wait, ["usage.callback"], CALLBACKS),
];

fn every_device_copies_blocks(cx: &Context) -> Outcome {
    let bytes = noise(1, 7 * 5 * 3);
    let expected: Vec<_> = [1, 2]
        .iter()
        .flat_map(|z| [3, 4].map(|y| &bytes[35 * z + 7 * y + 2..][..4]))
        .flatten()
        .copied()
        .collect();
    for device in [&cx.device, &plain_device()?] {
        let source =
            Buffer::from_slice(device, &bytes)?.block([7, 5, 3])?.part([2, 3, 1], [4, 2, 2])?;
        let destination = Buffer::<u8>::zeroed(device, 100)?.pitched([4, 2, 2], [9, 50])?;
        let copy = recorded(device, |r| r.copy_block(&source, &destination))?;
        device.queue().submit(&copy, &[], &[])?.wait()?;
        same(
            format_args!("a block that was copied on {device}"),
            &expected,
            &destination.to_vec()?,
        )?;
    }
    Ok(())
}

fn a_copy_takes_new_arguments(cx: &Context) -> Outcome {
    let kernel = Module::new(&cx.device, KERNELS)?.kernel("advance")?;
    let (x, y) =
        (Buffer::from_slice(&cx.device, &[1u32; 16])?, Buffer::<u32>::zeroed(&cx.device, 16)?);
    let original =
        recorded(&cx.device, |r| r.launch(&kernel.launch(16).local(16).arg(&x).arg(1u32)))?;
    let mut copy = original.edit();
    copy.set_argument(0, 0, &y)?;
    copy.set_argument(0, 1, 7u32)?;
    refused!("an argument of launch 1 of 1", copy.set_argument(1, 1, 9u32), NoSuchLaunch)?;
    refused!("argument 2 of 2", copy.set_argument(0, 2, 9u32), NoSuchArgument)?;
    refused!("a float for an integer", copy.set_argument(0, 1, 9f32), Argument)?;
    for commands in [copy.finish(), original] {
        cx.device.queue().submit(&commands, &[], &[])?.wait()?;
    }
    same("the buffer of the original", &[4; 16], &x.to_vec()?)?;
    same("the buffer of the copy", &[7; 16], &y.to_vec()?)
}

fn a_saved_module_runs_anywhere(cx: &Context) -> Outcome {
    let shows = |what: &str, module: &Module| {
        let out = Buffer::<u64>::zeroed(module.device(), 2)?;
        cx.run(&module.kernel("show")?.launch(1).arg(&out))?;
        same(format_args!("the constants of {what}"), &[5, 22], &out.to_vec()?)
    };
    let module = Module::specialized(&cx.device, CONSTANTS, &[(7, 5u32.into())])?;
    shows("a module", &module)?;
    let mut saved = module.save()?;
    shows("a loaded module", &Module::load(&cx.device, &saved)?)?;
    for device in [&cx.device, &cx.other] {
        // SAFETY: the bytes are those that `save` gave.
        shows("one with its code", &unsafe { Module::load_compiled(device, &saved) }?)?;
    }
    refused!("SPIR-V", Module::load(&cx.device, CONSTANTS), Saved)?;
    refused!("a cut-off file", Module::load(&cx.device, &saved[..saved.len() - 1]), Saved)?;
    saved[100] ^= 1;
    refused!("a damaged file", Module::load(&cx.device, &saved), Saved)
}

fn a_callback_gives_its_cause(cx: &Context) -> Outcome {
    let (commands, semaphore) =
        (recorded(&cx.device, |r| r.call(|| Err("no paper".into())))?, Semaphore::new());
    drop(cx.device.queue().submit(&commands, &[], &[semaphore.at(1)])?);
    let later =
        cx.device.queue().submit(&Recorder::new(&cx.device).finish(), &[semaphore.at(1)], &[])?;
    fails(
        "work that waits for a callback's error",
        later.wait(),
        "Callback: no paper",
        |error| matches!(error, Error::Callback(cause) if cause == "no paper"),
    )
}

fn a_callback_does_not_wait(cx: &Context) -> Outcome {
    let (never, (sender, seen)) = (Semaphore::new(), std::sync::mpsc::channel());
    let wait = move || Ok(sender.send(never.at(1).wait_timeout(Duration::MAX))?);
    cx.device.queue().submit(&recorded(&cx.device, |r| r.call(wait))?, &[], &[])?.wait()?;
    refused!("a wait in a callback", seen.try_recv().unwrap_or(Ok(false)), InCallback)
}
