//! How failure spreads, and where it stops.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use raddle_mux::{Argument, Command, Error, ErrorKind, Point};

use super::ordering::slowly_set;
use crate::check::{Failure, Outcome, equal, fails, same};
use crate::direct::{Direct, fill, grid, launch, value};
use crate::{Context, Test, test};

/// Runs each scenario with each way to make a command fail, since a device may have only one.
macro_rules! scenarios {
    ($($scenario:ident $rules:tt;)*) => {
        scenarios!(@ BY_FAULT by_fault with_fault (SPIRV | CHECKED) $($scenario $rules)*);
        scenarios!(@ BY_CALLBACK by_callback with_callback (CALLBACKS) $($scenario $rules)*);
    };
    (@ $list:ident $module:ident $with:ident $needs:tt $($scenario:ident $rules:tt)*) => {
        pub(super) use $module::TESTS as $list;

        mod $module {
            pub(crate) const TESTS: &[crate::Test] = &[$(scenarios!(@test $scenario $rules $needs)),*];

            $(fn $scenario(cx: &crate::Context) -> crate::Outcome {
                super::$with(cx, super::$scenario)
            })*
        }
    };
    (@test $scenario:ident $rules:tt ($($needs:tt)*)) => {
        crate::test!($scenario, $rules, $($needs)*)
    };
}

scenarios! {
    earlier_commands_have_run ["failure.command", "dispatch.done"];
    failure_spreads_along_waits ["failure.spreads"];
    a_later_wait_fails_too ["failure.spreads"];
    reached_values_stay_reached ["failure.keeps"];
    a_failed_dispatch_still_waits ["failure.settles"];
    other_work_goes_on ["failure.contained"];
}

pub(super) const TESTS: &[Test] = &[
    test!(the_first_cause_is_kept, ["failure.first"], SPIRV | CHECKED),
    test!(a_callback_can_fail, ["callback.fails"], CALLBACKS),
    test!(callbacks_after_a_failure_are_skipped, ["callback.skipped"], CALLBACKS),
];

/// A test, given a command that fails and the error that it gives.
type Scenario = fn(&Direct<'_>, Command<'_>, Error) -> Outcome;

fn cause_of(t: &Direct<'_>, command: Command<'_>) -> Outcome<Error> {
    t.run(&[command])
        .err()
        .ok_or_else(|| Failure::new("a command that fails", "an error", "success"))
}

fn with_fault(cx: &Context, scenario: Scenario) -> Outcome {
    let t = Direct::new(cx);
    let arguments = [Argument::Buffer(t.buffer(4)?), value(&1i64), value(&0u32)];
    let bad = launch(t.kernel("poke")?, grid(&[16], &[16]), &arguments);
    scenario(&t, bad, cause_of(&t, bad)?)?;
    t.close()
}

fn with_callback(cx: &Context, scenario: Scenario) -> Outcome {
    let t = Direct::new(cx);
    let bad = t.callback(|| false);
    scenario(&t, bad, cause_of(&t, bad)?)?;
    t.close()
}

fn earlier_commands_have_run(t: &Direct<'_>, bad: Command<'_>, cause: Error) -> Outcome {
    let (before, after) = (t.buffer(4)?, t.buffer(4)?);
    let result = t.run(&[fill(before, &[1]), bad, fill(after, &[2])]);
    equal("a dispatch whose second command of three fails", Err(cause), result)?;
    same("bytes that were set before the failure", &[1u8; 4], &t.contents(before)?)
}

fn failure_spreads_along_waits(t: &Direct<'_>, bad: Command<'_>, cause: Error) -> Outcome {
    let (left, right, further, good) = (t.point()?, t.point()?, t.point()?, t.point()?);
    let (empty, cell) = (t.commands(&[])?, t.buffer(4)?);
    t.dispatch(empty, &[], &[good])?;
    t.submit(&[t.ballast()?, vec![bad]].concat(), &[], &[left, right])?;
    let dispatches = [
        ("the first failed signal", t.submit(&[fill(cell, &[1])], &[left], &[further])?),
        ("the second failed signal", t.dispatch(empty, &[right], &[])?),
        ("a dispatch that waited for a failure", t.dispatch(empty, &[further], &[])?),
        ("a success and a failure", t.dispatch(empty, &[good, left], &[])?),
        ("a failure and a success", t.dispatch(empty, &[left, good], &[])?),
    ];
    dispatches.into_iter().try_for_each(|(what, done)| {
        equal(format_args!("a dispatch that waits for {what}"), Err(cause.clone()), done.wait())
    })
}

fn a_later_wait_fails_too(t: &Direct<'_>, bad: Command<'_>, cause: Error) -> Outcome {
    let point = t.point()?;
    equal("the dispatch", Err(cause.clone()), t.submit(&[bad], &[], &[point])?.wait())?;
    t.run(&[])?;
    equal("a wait for what had already failed", Err(cause), t.submit(&[], &[point], &[])?.wait())
}

fn reached_values_stay_reached(t: &Direct<'_>, bad: Command<'_>, cause: Error) -> Outcome {
    let semaphore = t.semaphore()?;
    let at = |value| [Point { semaphore, value }];
    t.submit(&[], &[], &at(5))?;
    equal("the dispatch", Err(cause.clone()), t.submit(&[bad], &at(5), &at(10))?.wait())?;
    t.submit(&[], &[], &at(20))?.wait()?;
    for value in [1, 5, 6, 10, 20] {
        let expected = if value <= 5 { Ok(()) } else { Err(cause.clone()) };
        let what = format!("a wait for {value}, of a semaphore that failed between 5 and 10");
        equal(what, expected, t.submit(&[], &at(value), &[])?.wait())?;
    }
    Ok(())
}

fn a_failed_dispatch_still_waits(t: &Direct<'_>, bad: Command<'_>, cause: Error) -> Outcome {
    let (failed, slow, empty) = (t.point()?, t.point()?, t.commands(&[])?);
    equal("the dispatch", Err(cause.clone()), t.submit(&[bad], &[], &[failed])?.wait())?;
    let earlier = slowly_set(t, t.buffer(4)?, &[], &[slow])?;
    let later = t.dispatch(empty, &[failed, slow], &[])?;
    equal("a dispatch that waits for a failure and slow work", Err(cause), later.wait())?;
    equal("whether the slow work was finished first", true, earlier.precedes(&later))
}

fn other_work_goes_on(t: &Direct<'_>, bad: Command<'_>, cause: Error) -> Outcome {
    let (cell, failed, set) = (t.buffer(4)?, t.point()?, t.point()?);
    let (failing, shared) = (t.commands(&[t.ballast()?, vec![bad]].concat())?, t.commands(&[])?);
    t.dispatch(failing, &[], &[failed])?;
    let dependent = t.dispatch(shared, &[failed], &[])?;
    t.submit(&[fill(cell, &[1])], &[], &[set])?;
    equal("work beside a failure", Ok(()), t.dispatch(shared, &[set], &[])?.wait())?;
    equal("work that waits for it", Err(cause.clone()), dependent.wait())?;
    same("bytes that were set beside a failure", &[1u8; 4], &t.contents(cell)?)?;
    equal(
        "a command buffer that failed by its wait, again",
        Ok(()),
        t.dispatch(shared, &[], &[])?.wait(),
    )?;
    equal(
        "the command buffer that failed, again",
        Err(cause),
        t.dispatch(failing, &[], &[])?.wait(),
    )
}

fn the_first_cause_is_kept(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let (x, point) = (Argument::Buffer(t.buffer(4)?), t.point()?);
    let (to_write, to_read) = ([x, value(&1i64), value(&0u32)], [x, x, value(&2i64)]);
    let writes = launch(t.kernel("poke")?, grid(&[16], &[16]), &to_write);
    let reads = launch(t.kernel("peek")?, grid(&[1], &[1]), &to_read);
    for (first, second) in [(writes, reads), (reads, writes)] {
        equal("a dispatch of two faults", Err(cause_of(&t, first)?), t.run(&[first, second]))?;
    }
    let cause = cause_of(&t, writes)?;
    t.submit(&[writes], &[], &[point])?;
    equal("a fault that waits for another", Err(cause), t.submit(&[reads], &[point], &[])?.wait())?;
    t.close()
}

fn a_callback_can_fail(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let result = t.run(&[t.callback(|| true), t.callback(|| false)]);
    fails("a callback that gives false", result, "Callback", |e| e.kind == ErrorKind::Callback)
}

fn callbacks_after_a_failure_are_skipped(cx: &Context) -> Outcome {
    let (t, calls) = (Direct::new(cx), Arc::new(AtomicUsize::new(0)));
    let (counted, point) = (calls.clone(), t.point()?);
    let count = t.callback(move || counted.fetch_add(1, Ordering::SeqCst) < usize::MAX);
    t.submit(&[t.callback(|| false), count], &[], &[point])?;
    t.submit(&[count], &[point], &[])?;
    t.close()?;
    equal("calls after a failed command and a failed wait", 0, calls.load(Ordering::SeqCst))
}
