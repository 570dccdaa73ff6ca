//! The clock and the counters.

use std::collections::HashSet;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use raddle_mux::Command;

use crate::check::{Outcome, equal, holds};
use crate::direct::{Direct, Host, Part, call};
use crate::{Context, Test, test};

pub(super) const TESTS: &[Test] = &[
    test!(the_clock_brackets_work, ["query.clock", "query.written"], TIMESTAMPS),
    test!(the_clock_counts_nanoseconds, ["query.clock"], TIMESTAMPS),
    test!(a_callback_sees_earlier_queries, ["query.written"], TIMESTAMPS | CALLBACKS),
    test!(counters_are_listed, ["counter.listed"], COUNTERS),
    test!(counters_never_fall, ["query.counters", "query.written"], COUNTERS),
];

const UNWRITTEN: u64 = u64::MAX;

fn query(counter: u32, values: Host, index: usize) -> Command<'static> {
    Command::Query { counter, destination: values.part(8 * index, 8).address().cast() }
}

/// What a counter reads before and after some work, in each of two dispatches.
fn readings(t: &Direct<'_>, counter: u32) -> Outcome<Vec<u64>> {
    let values = t.host(&[UNWRITTEN; 2]);
    let (before, after) = (query(counter, values, 0), query(counter, values, 1));
    let commands = t.commands(&[vec![before], t.ballast()?, vec![after]].concat())?;
    let mut readings = Vec::new();
    for _ in 0..2 {
        values.set(&[UNWRITTEN; 2]);
        t.dispatch(commands, &[], &[])?.wait()?;
        readings.extend(values.get::<u64>());
    }
    let what = format!("counter {counter} around two runs of some work");
    holds(what, &readings, "all written, and none less than the last", |readings| {
        readings.is_sorted() && !readings.contains(&UNWRITTEN)
    })?;
    Ok(readings)
}

fn the_clock_brackets_work(cx: &Context) -> Outcome {
    let readings = readings(&Direct::new(cx), 0)?;
    holds("the clock around 64 MiB of copies", &readings[..2], "it rises", |pair| pair[0] < pair[1])
}

/// However slow the machine, the span lies between the sleep and the whole test.
fn the_clock_counts_nanoseconds(cx: &Context) -> Outcome {
    const SLEEP: Duration = Duration::from_millis(20);
    let t = Direct::new(cx);
    let (values, start) = (t.host(&[UNWRITTEN; 2]), Instant::now());
    t.run(&[query(0, values, 0)])?;
    std::thread::sleep(SLEEP);
    t.run(&[query(0, values, 1)])?;
    let (allowed, values) = (SLEEP / 2..=2 * start.elapsed(), values.get::<u64>());
    let span = Duration::from_nanos(values[1].wrapping_sub(values[0]));
    holds("the time between two readings", span, format_args!("{allowed:?}"), |span| {
        allowed.contains(span)
    })
}

fn a_callback_sees_earlier_queries(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let (values, (sender, seen)) = (t.host(&[UNWRITTEN]), mpsc::channel());
    t.run(&[query(0, values, 0), t.callback(move || sender.send(values.get::<u64>()).is_ok())])?;
    equal("the reading that a callback saw", Ok(values.get()), seen.try_recv())
}

fn counters_are_listed(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let (text, mut names) = (call!(t, counters(t.index))?, HashSet::new());
    holds("the counters", &text, "at least one", |text| !text.is_empty())?;
    text.lines().try_for_each(|line| {
        holds("a line of `counters`", line, "a new name, a colon and a meaning", |line| {
            line.split_once(':').is_some_and(|(name, meaning)| {
                !name.trim().is_empty() && !meaning.trim().is_empty() && names.insert(name.trim())
            })
        })
    })
}

fn counters_never_fall(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let count = call!(t, counters(t.index))?.lines().count() as u32;
    (1..=count).try_for_each(|counter| readings(&t, counter).map(drop))
}
