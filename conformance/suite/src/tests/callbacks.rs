//! Calls of the host from a command buffer.

use std::sync::mpsc;

use raddle_mux::{List, Target};

use crate::check::{Failure, Outcome, equal, same};
use crate::direct::{Direct, Done, fill, read, write};
use crate::{Context, Test, test};

pub(super) const TESTS: &[Test] = &[
    test!(a_callback_runs_between_its_neighbours, ["callback.order"], CALLBACKS),
    test!(a_callback_waits_its_turn, ["callback.order", "order.waits"], CALLBACKS),
    test!(a_callback_may_call_the_target, ["callback.unlocked"], CALLBACKS),
];

fn a_callback_runs_between_its_neighbours(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let (buffer, host) = (t.buffer_of(&[1u32])?, t.host(&[0u32]));
    let triple = t.callback(move || {
        host.set(&[3 * host.get::<u32>()[0]]);
        true
    });
    let round = [read(buffer, host), triple, write(host, buffer)];
    let commands = t.commands(&[t.ballast()?, round.repeat(2)].concat())?;
    for expected in [9u32, 81] {
        t.dispatch(commands, &[], &[])?.wait()?;
        same("a number that two callbacks triple", &[expected], &t.contents(buffer)?)?;
    }
    Ok(())
}

fn a_callback_waits_its_turn(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let (buffer, host, point) = (t.buffer_of(&[7u32])?, t.host(&[0u32]), t.point()?);
    let (sender, seen) = mpsc::channel();
    let look = t.commands(&[t.callback(move || sender.send(host.get::<u32>()[0]).is_ok())])?;
    t.submit(&[t.ballast()?, vec![read(buffer, host)]].concat(), &[], &[point])?;
    t.dispatch(look, &[point], &[])?.wait()?;
    equal("what the calls of a callback saw", vec![7], seen.try_iter().collect())?;
    t.close()
}

fn a_callback_may_call_the_target(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let (buffer, device, (sender, outcome)) = (t.buffer(4)?, cx.device.clone(), mpsc::channel());
    let follow_up = t.commands(&[fill(buffer, &[2])])?;
    let inside = move || {
        let (target, (done, completion)) = (device.driver(), Done::new(|| ()));
        // SAFETY: the semaphore is unused, and the test keeps `follow_up` until `done`.
        unsafe {
            target.destroy_semaphore(target.create_semaphore(device.index())?)?;
            target.dispatch(
                device.index(),
                follow_up,
                List::new(&[]),
                List::new(&[]),
                completion,
            )?;
        }
        raddle_mux::Result::Ok(done)
    };
    t.run(&[t.callback(move || sender.send(inside()).is_ok())])?;
    let missed = |_| Failure::new("the callback", "it is called", "it was not");
    outcome.try_recv().map_err(missed)??.wait()?;
    same("bytes that were set from a callback", &[2u8; 4], &t.contents(buffer)?)
}
