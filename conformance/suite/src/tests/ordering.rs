//! The order of dispatches. Each test puts slow work first, so that what fails to wait overtakes it.

use std::sync::mpsc;

use raddle_mux::{Argument, Command, Grid, Point, Region};

use crate::check::{Failure, Outcome, equal, same};
use crate::direct::{
    Direct, Done, Part, call, copy, fill, grid, launch, noise, offered, read, value,
};
use crate::{Context, Test, test};

pub(super) const TESTS: &[Test] = &[
    test!(a_completion_comes_once_and_last, ["dispatch.done", "memory.host"]),
    test!(dispatch_returns_before_the_work_ends, ["dispatch.returns"]),
    test!(a_wait_sees_what_was_written, ["order.waits", "order.signals"]),
    test!(every_wait_counts, ["order.waits"]),
    test!(every_signal_counts, ["order.signals", "order.progress"]),
    test!(empty_dispatches_pass_order_on, ["order.signals"]),
    test!(a_higher_signal_reaches_lower_values, ["order.values"]),
    test!(values_have_64_bits, ["order.values"]),
    test!(a_long_chain_runs_unattended, ["order.waits", "order.progress", "order.completions"]),
    test!(random_graphs_keep_their_order, ["order.waits", "order.signals", "order.completions"]),
    test!(unordered_writes_may_be_neighbours, ["memory.exact"]),
    test!(unordered_launches_may_be_neighbours, ["memory.exact"], SPIRV),
    test!(a_command_buffer_runs_each_time, ["commands.reuse"]),
    test!(a_launch_runs_each_time, ["commands.reuse"], SPIRV),
    test!(launches_and_transfers_keep_their_order, ["order.commands", "order.waits"], SPIRV),
    test!(helping_returns, ["help.returns"]),
];

/// Dispatches slow work that ends by setting `cell` to 1s.
pub(super) fn slowly_set(
    t: &Direct<'_>,
    cell: Region,
    waits: &[Point],
    signals: &[Point],
) -> raddle_mux::Result<Done> {
    t.submit(&[t.ballast()?, vec![fill(cell, &[1])]].concat(), waits, signals)
}

/// Fails unless `cell` is 1s for a dispatch that waits for `waits`.
fn is_set_after(t: &Direct<'_>, what: &str, cell: Region, waits: &[Point]) -> Outcome {
    let seen = t.host(&vec![9u8; cell.size as usize]);
    t.submit(&[read(cell, seen)], waits, &[])?.wait()?;
    same(what, &vec![1u8; cell.size as usize], &seen.get())
}

fn a_completion_comes_once_and_last(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let (cell, host, (sender, seen)) = (t.buffer(4)?, t.host(&[0u8; 4]), mpsc::channel());
    let commands =
        t.commands(&[t.ballast()?, vec![fill(cell, &[1]), read(cell, host)]].concat())?;
    t.dispatch_then(commands, &[], &[], move || drop(sender.send(host.get::<u8>())))?.wait()?;
    equal("the last read, as the completion sees it", Ok(vec![1; 4]), seen.recv())?;
    t.run(&[])?;
    t.close()
}

fn dispatch_returns_before_the_work_ends(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let ballast = t.ballast()?;
    // This thread may be kept waiting for a core, but not through ever longer work.
    for length in [1, 2, 4, 8, 16, 32, 64, 128] {
        let done = t.submit(&ballast.repeat(length), &[], &[])?;
        let was_running = done.calls() == 0;
        done.wait()?;
        if was_running {
            return Ok(());
        }
    }
    Err(Failure::new("long work, when `dispatch` returns", "unfinished", "finished, each time"))
}

fn a_wait_sees_what_was_written(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    for _ in 0..5 {
        let (cell, set) = (t.buffer(4)?, t.point()?);
        slowly_set(&t, cell, &[], &[set])?;
        is_set_after(&t, "bytes that were set before the signal", cell, &[set])?;
        is_set_after(&t, "the same bytes, at a second wait", cell, &[set])?;
    }
    t.close()
}

fn every_wait_counts(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    for slow in [0, 1, 4, 8] {
        let (cell, waits) =
            (t.buffer(4)?, (0..9).map(|_| t.point()).collect::<Result<Vec<_>, _>>()?);
        for (_, &quick) in waits.iter().enumerate().filter(|&(index, _)| index != slow) {
            t.submit(&[], &[], &[quick])?.wait()?;
        }
        slowly_set(&t, cell, &[], &[waits[slow]])?;
        is_set_after(&t, &format!("bytes that were set before wait {slow} of 9"), cell, &waits)?;
    }
    t.close()
}

fn every_signal_counts(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    for awaited in [0, 4, 8] {
        let (cell, signals) =
            (t.buffer(4)?, (0..9).map(|_| t.point()).collect::<Result<Vec<_>, _>>()?);
        slowly_set(&t, cell, &[], &signals)?;
        let what = format!("bytes that were set before signal {awaited} of 9");
        is_set_after(&t, &what, cell, &[signals[awaited]])?;
    }
    t.close()
}

fn empty_dispatches_pass_order_on(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let (cell, first, second, third) = (t.buffer(4)?, t.point()?, t.point()?, t.point()?);
    let empty = t.commands(&[])?;
    slowly_set(&t, cell, &[], &[first])?;
    t.dispatch(empty, &[first], &[second])?;
    t.dispatch(empty, &[second], &[third])?;
    is_set_after(&t, "bytes that were set before two empty dispatches", cell, &[third])?;
    t.close()
}

fn a_higher_signal_reaches_lower_values(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let (cell, semaphore) = (t.buffer(4)?, t.semaphore()?);
    slowly_set(&t, cell, &[], &[Point { semaphore, value: 10 }])?;
    for value in [1, 10, 9] {
        let what = format!("bytes that were set before a signal of 10, at a wait for {value}");
        is_set_after(&t, &what, cell, &[Point { semaphore, value }])?;
    }
    t.submit(&[], &[], &[Point { semaphore, value: 5 }])?.wait()?;
    is_set_after(&t, "the same, after a signal of 5", cell, &[Point { semaphore, value: 10 }])?;
    t.close()
}

fn values_have_64_bits(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let (semaphore, mut last) = (t.semaphore()?, None);
    for value in [7, (1 << 32) + 1, 1 << 53, (1 << 53) + 1, 1 << 63, u64::MAX] {
        let (cell, point) = (t.buffer(4)?, Point { semaphore, value });
        slowly_set(&t, cell, last.replace(point).as_slice(), &[point])?;
        is_set_after(
            &t,
            &format!("bytes that were set before a signal of {value}"),
            cell,
            &[point],
        )?;
    }
    t.close()
}

fn in_order(earlier: &Done, later: &Done, what: impl std::fmt::Display) -> Outcome {
    let order = if earlier.precedes(later) { "after" } else { "before" };
    equal(format_args!("the completion of {what}, against that of its signal"), "after", order)
}

fn a_long_chain_runs_unattended(cx: &Context) -> Outcome {
    const LENGTH: usize = 2000;
    let t = Direct::new(cx);
    let (cells, semaphore) = (t.buffer(LENGTH + 1)?, t.semaphore()?);
    let at = |link: usize| [Point { semaphore, value: link as u64 + 1 }];
    let pass_on = |link| t.commands(&[copy(cells.part(link, 1), cells.part(link + 1, 1))]);
    let links = (0..LENGTH).map(pass_on).collect::<Result<Vec<_>, _>>()?;
    let mut chain = vec![slowly_set(&t, cells.part(0, 1), &[], &at(0))?];
    for (link, commands) in links.into_iter().enumerate() {
        chain.push(t.dispatch(commands, &at(link), &at(link + 1))?);
    }
    chain.iter().try_for_each(Done::wait)?;
    same("a byte that each link passes on", &[1u8; LENGTH + 1], &t.contents(cells)?)?;
    (1..=LENGTH).try_for_each(|i| in_order(&chain[i - 1], &chain[i], format_args!("link {i}")))
}

/// Each node has four cells. It marks the first, and copies the marks of three earlier nodes.
fn random_graphs_keep_their_order(cx: &Context) -> Outcome {
    const NODES: usize = 200;
    let t = Direct::new(cx);
    let (ballast, marks) = (t.ballast()?, noise(1, NODES));
    for seed in 0..5 {
        let (mut random, cells) = (fastrand::Rng::with_seed(seed), t.buffer(4 * NODES)?);
        let cell = |node: usize, index: usize| cells.part(4 * node + index, 1);
        let (mut expected, mut nodes) = (vec![0; 4 * NODES], Vec::new());
        for node in 0..NODES {
            let parents: Vec<_> = (0..random.usize(..=node.min(3)))
                .map(|_| random.usize(node.saturating_sub(12)..node))
                .collect();
            let mut commands: Vec<Command<'_>> = Vec::new();
            for (&parent, index) in parents.iter().zip(1..) {
                commands.push(copy(cell(parent, 0), cell(node, index)));
                expected[4 * node + index] = marks[parent];
            }
            // The ballast's bytes mean nothing, so nodes may race for them.
            commands.extend(&ballast[..if node % 50 == 0 { 32 } else { random.usize(..8) / 7 }]);
            commands.push(fill(cell(node, 0), &marks[node..=node]));
            expected[4 * node] = marks[node];
            nodes.push((t.commands(&commands)?, parents, t.point()?));
        }
        let dispatch = |(commands, parents, end): &(_, Vec<usize>, Point)| {
            let waits: Vec<_> = parents.iter().map(|&parent| nodes[parent].2).collect();
            t.dispatch(*commands, &waits, &[*end])
        };
        let dones = nodes.iter().map(dispatch).collect::<Result<Vec<_>, _>>()?;
        dones.iter().try_for_each(Done::wait)?;
        let what = format!("the marks that the nodes of graph {seed} saw, four to a node");
        same(what, &expected, &t.contents(cells)?)?;
        for (node, (_, parents, _)) in nodes.iter().enumerate() {
            for &parent in parents {
                in_order(
                    &dones[parent],
                    &dones[node],
                    format_args!("node {node} of graph {seed}"),
                )?;
            }
        }
    }
    Ok(())
}

fn unordered_writes_may_be_neighbours(cx: &Context) -> Outcome {
    let (t, bytes) = (Direct::new(cx), noise(1, 512));
    let buffer = t.buffer(bytes.len())?;
    let set = |at| t.submit(&[fill(buffer.part(at, 1), &bytes[at..=at])], &[], &[]);
    let dones = (0..bytes.len()).map(set).collect::<Result<Vec<_>, _>>()?;
    dones.iter().try_for_each(Done::wait)?;
    same("bytes that were each set by a dispatch", &bytes, &t.contents(buffer)?)
}

/// Stripes of one buffer go in turn to a launch that is given the stripe, to a launch that is given
/// the whole buffer, and to a transfer.
fn unordered_launches_may_be_neighbours(cx: &Context) -> Outcome {
    const STRIPE: usize = 1001;
    const STRIPES: u32 = 30;
    let t = Direct::new(cx);
    let (kernel, whole) = (t.kernel("advance")?, grid(&[STRIPE as u64], &[16]));
    for _ in 0..5 {
        let x = t.buffer(4 * STRIPE * STRIPES as usize)?;
        let set = |number: u32| {
            let first = STRIPE * (number as usize - 1);
            let (stripe, moved) =
                (x.part(4 * first, 4 * STRIPE), Grid { offset: [first as u64, 0, 0], ..whole });
            match number % 3 {
                0 => t.commands(&[fill(stripe, &number.to_ne_bytes())]),
                1 => t.commands(&[launch(
                    kernel,
                    whole,
                    &[Argument::Buffer(stripe), value(&number)],
                )]),
                _ => t.commands(&[launch(kernel, moved, &[Argument::Buffer(x), value(&number)])]),
            }
        };
        let commands = (1..=STRIPES).map(set).collect::<Result<Vec<_>, _>>()?;
        let dones = commands.into_iter().map(|commands| t.dispatch(commands, &[], &[]));
        dones.collect::<Result<Vec<_>, _>>()?.iter().try_for_each(Done::wait)?;
        let expected: Vec<_> = (1..=STRIPES).flat_map(|number| [number; STRIPE]).collect();
        same("stripes that unordered launches and fills each set", &expected, &t.contents(x)?)?;
    }
    Ok(())
}

fn a_command_buffer_runs_each_time(cx: &Context) -> Outcome {
    let (t, mut expected) = (Direct::new(cx), noise(1, 64));
    let (ring, spare, semaphore) = (t.buffer_of(&expected)?, t.buffer(64)?, t.semaphore()?);
    let rotate = t.commands(&[
        copy(ring.part(1, 63), spare.part(0, 63)),
        copy(ring.part(0, 1), spare.part(63, 1)),
        copy(spare, ring),
    ])?;
    let at = |value| [Point { semaphore, value }];
    let mut last = t.submit(&t.ballast()?, &[], &at(1))?;
    for turn in 1..=40 {
        last = t.dispatch(rotate, &at(turn), &at(turn + 1))?;
    }
    last.wait()?;
    t.dispatch(rotate, &[], &[])?.wait()?;
    expected.rotate_left(41);
    same("a ring that was turned 41 times", &expected, &t.contents(ring)?)
}

fn a_launch_runs_each_time(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let (x, semaphore) = (t.buffer(256)?, t.semaphore()?);
    let arguments = [Argument::Buffer(x), value(&2u32)];
    let advance = t.commands(&[launch(t.kernel("advance")?, grid(&[64], &[16]), &arguments)])?;
    let at = |value| Point { semaphore, value };
    let mut last = t.submit(&t.ballast()?, &[], &[at(1)])?;
    for turn in 1..=10 {
        // A semaphore may be named more than once.
        last = t.dispatch(advance, &[at(1), at(turn), at(turn)], &[at(turn + 1), at(turn + 1)])?;
    }
    last.wait()?;
    same("the result of 10 dispatches of one launch", &[3u32.pow(10) - 1; 64], &t.contents(x)?)
}

fn launches_and_transfers_keep_their_order(cx: &Context) -> Outcome {
    const ITEMS: usize = 1024;
    let t = Direct::new(cx);
    let (kernel, grid, semaphore) =
        (t.kernel("advance")?, grid(&[ITEMS as u64], &[16]), t.semaphore()?);
    let (x, y, mut expected) = (t.buffer(4 * ITEMS)?, t.buffer(4 * ITEMS)?, 0u32);
    let at = |turn: u32| [Point { semaphore, value: turn.into() }];
    t.submit(&t.ballast()?, &[], &at(1))?;
    for turn in 1..=10u32 {
        let [on_x, on_y] = [x, y].map(|buffer| [Argument::Buffer(buffer), value(&turn)]);
        let [on_x, on_y] = [launch(kernel, grid, &on_x), launch(kernel, grid, &on_y)];
        t.submit(
            &[on_x, on_x, copy(x, y), fill(x, &[0]), on_y, copy(y, x)],
            &at(turn),
            &at(turn + 1),
        )?;
        expected = expected.wrapping_mul(27).wrapping_add(13 * turn);
    }
    t.submit(&[], &at(11), &[])?.wait()?;
    same("the result of 30 launches among copies", &[expected; ITEMS], &t.contents(x)?)
}

fn helping_returns(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let (cell, first, second) = (t.buffer(4)?, t.point()?, t.point()?);
    slowly_set(&t, cell, &[], &[first])?;
    t.submit(&[], &[first], &[second])?;
    for until in [second, second, first] {
        offered(call!(t, help(t.index, until)))?;
    }
    is_set_after(&t, "bytes that were set with help", cell, &[second])?;
    t.close()
}
