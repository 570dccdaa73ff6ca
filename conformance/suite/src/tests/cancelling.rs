//! Stopping work that would never end.

use std::time::Duration;

use raddle_mux::{Argument, ErrorKind};

use crate::check::{Outcome, fails};
use crate::direct::{Direct, call, fill, grid, launch};
use crate::{Context, Test, test};

pub(super) const TESTS: &[Test] =
    &[test!(an_endless_loop_is_stopped, ["cancel.stops", "cancel.contained"], SPIRV | CANCELLING)];

fn an_endless_loop_is_stopped(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    for kernel in t.kernels("spin")? {
        // The work has yet to begin, or is likely to be in its loop.
        for pause in [0, 50] {
            let (flag, [end, later]) = (t.buffer(4)?, [t.point()?, t.point()?]);
            let arguments = [Argument::Buffer(flag)];
            let commands = t.commands(&[launch(kernel, grid(&[64], &[8]), &arguments)])?;
            let endless = t.dispatch(commands, &[], &[end])?;
            std::thread::sleep(Duration::from_millis(pause));
            call!(t, cancel(t.index, end))?;
            fails("an endless dispatch", endless.wait(), "Cancelled", |error| {
                error.kind == ErrorKind::Cancelled
            })?;
            t.run(&[fill(flag, &[1])])?;
            t.dispatch(commands, &[], &[later])?.wait()?;
            call!(t, cancel(t.index, later))?;
            t.dispatch(commands, &[later], &[])?.wait()?;
        }
    }
    t.close()
}
