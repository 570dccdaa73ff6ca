//! Barriers, and what work-groups and sub-groups do together.

use raddle_core::Module;

use super::{Run, random};
use crate::check::{Outcome, holds};
use crate::{Context, Test, test};

pub(super) const TESTS: &[Test] = &[
    test!(barriers_work_in_loops_branches_and_calls, ["barrier.waits", "barrier.keeps"], SPIRV),
    test!(a_barrier_orders_global_memory, ["barrier.waits"], SPIRV),
    test!(work_groups_reduce_scan_and_vote, ["group.collectives"], SPIRV),
    test!(sub_groups_reduce_scan_and_vote, ["group.sub-groups"], SPIRV | SUB_GROUPS),
];

/// Work-items in a grid and in a group. The first grid ends with a short group.
const GRIDS: [(usize, usize); 2] = [(45, 13), (256, 128)];

/// Runs `kernel` on each grid. `expected` is given the inputs, and the size of a group.
fn check<T: bytemuck::Pod + PartialEq + std::fmt::Debug>(
    cx: &Context,
    kernel: &str,
    expected: impl Fn(&[i32], usize) -> Vec<T>,
) -> Outcome {
    let module = Module::new(&cx.device, include_bytes!("groups.spv"))?;
    GRIDS.into_iter().try_for_each(|(global, local)| {
        let input = numbers(global);
        Run::new(cx, &module, kernel, global, local)?.buffer(&input)?.gives(expected(&input, local))
    })
}

fn numbers(count: usize) -> Vec<i32> {
    random(count, 1000).into_iter().map(|x| x as i32 - 500).collect()
}

fn barriers_work_in_loops_branches_and_calls(cx: &Context) -> Outcome {
    let of_group = |(group, input): (usize, &[i32])| {
        let (mut values, mut sums) = (input.to_vec(), vec![0; input.len()]);
        for turn in 0..=2 * group as i32 + 1 {
            for inner in (0..=turn % 2).filter(|_| turn % 3 != 1) {
                values.rotate_left(1);
                values.iter_mut().for_each(|x| *x += inner);
            }
            sums.iter_mut().zip(&values).for_each(|(sum, x)| *sum += ((x & 3) + 1) * x);
        }
        sums
    };
    check(cx, "turns", |input, local| input.chunks(local).enumerate().flat_map(of_group).collect())
}

fn a_barrier_orders_global_memory(cx: &Context) -> Outcome {
    check(cx, "mirror", |input, local| {
        let mut out = input.to_vec();
        out[local..2 * local].fill(0);
        let reversed: Vec<i32> =
            out.chunks(local).flat_map(|group| group.iter().rev()).copied().collect();
        [out, reversed].concat()
    })
}

fn votes(values: &[i32], limit: i32) -> i32 {
    i32::from(values.iter().any(|&x| x > limit)) + 2 * i32::from(values.iter().all(|&x| x > -limit))
}

fn work_groups_reduce_scan_and_vote(cx: &Context) -> Outcome {
    let of_item = |group: &[i32], l: usize| {
        [
            group.iter().sum(),
            group.iter().fold(i32::MAX, |least, &x| least.min(x)),
            group.iter().fold(0, |most, &x| (x as u32).max(most)) as i32,
            group[..=l].iter().sum(),
            group[..l].iter().sum(),
            group[..l].iter().fold(i32::MIN, |most, &x| most.max(x)),
            group[group.len() / 2],
            votes(group, 450),
        ]
    };
    check(cx, "collectives", |input, local| {
        let groups = input.chunks(local);
        groups.flat_map(|group| (0..group.len()).flat_map(move |l| of_item(group, l))).collect()
    })
}

fn sub_groups_reduce_scan_and_vote(cx: &Context) -> Outcome {
    const RESULTS: usize = 13;
    let module = Module::new(&cx.device, include_bytes!("sub_groups.spv"))?;
    for (global, local) in [(39, 13), (256, 128)] {
        let input = numbers(global);
        let run = Run::new(cx, &module, "collectives", global, local)?.buffer(&input)?;
        let most: i32 = run.results(RESULTS * global)?[0];
        holds("get_max_sub_group_size()", most, "from 1 to 128", |most| (1..=128).contains(most))?;
        let mut expected = Vec::new();
        for group in input.chunks(local) {
            for (sub_group, id) in group.chunks(most as usize).zip(0..) {
                let size = sub_group.len();
                expected.extend((0..size).map(|lane| -> [i32; RESULTS] {
                    let evens = sub_group.iter().filter(|&x| x % 2 == 0);
                    [
                        most,
                        local.div_ceil(most as usize) as i32,
                        id,
                        size as i32,
                        lane as i32,
                        sub_group.iter().sum(),
                        sub_group[..=lane].iter().fold(i32::MAX, |least, &x| least.min(x)),
                        sub_group[size - 1],
                        votes(sub_group, 400),
                        sub_group[(lane + 3) % size],
                        sub_group.iter().rfold(0, |bits, &x| bits << 1 | i32::from(x < 0)),
                        if sub_group[lane] % 2 == 0 { evens.sum() } else { 0 },
                        sub_group[0],
                    ]
                }));
            }
        }
        run.gives(expected.into_iter().flatten())?;
    }
    Ok(())
}
