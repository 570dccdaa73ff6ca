//! Sizes, ids, shared memory and sub-groups.

use raddle_core::{Buffer, Constant, Launch, Module};

use super::super::{Run, random};
use super::run;
use crate::check::{Outcome, holds, same};
use crate::{Context, Test, test};

pub const TESTS: &[Test] = &[
    test!(constants_size_the_group_and_arrays, ["shader.size", "shader.grid"], SPIRV),
    test!(a_range_of_a_shaders_groups_runs, ["shader.grid"], SPIRV | GROUP_RANGES),
    test!(a_constant_may_be_named_as_the_size, ["shader.size"], SPIRV),
    test!(whole_groups_share_memory_and_count, ["shader.shared", "shader.grid"], SPIRV),
    test!(a_shaders_sub_groups_work_together, ["shader.sub-groups"], SPIRV | SUB_GROUPS),
];

/// Runs some groups of `sizes.comp`, whose grid is rounded up to 3 by 2 groups of 5 by 3.
fn check_ids(cx: &Context, part: fn(Launch) -> Launch, runs: fn(u32, u32) -> bool) -> Outcome {
    let constants = [(0, Constant::from(5u32)), (1, 4u32.into()), (2, true.into())];
    let module = Module::specialized(&cx.device, include_bytes!("sizes.spv"), &constants)?;
    let launch = part(module.kernel("main")?.launch([11, 6]));
    let expected = (0..15 * 6).flat_map(|i| {
        let ([column, row], [x, y]) = ([i % 15 / 5, i / 45], [i % 5, i / 15 % 3]);
        let ids = [20_000 + 100 * row + column, 100 * y + x, 5 * y + x, 2 * (7 - y)];
        if runs(column, row) { ids } else { [0; 4] }
    });
    Run { cx, launch, inputs: Vec::new() }.gives(expected)
}

fn constants_size_the_group_and_arrays(cx: &Context) -> Outcome {
    check_ids(cx, |launch| launch, |_, _| true)
}

fn a_range_of_a_shaders_groups_runs(cx: &Context) -> Outcome {
    check_ids(cx, |launch| launch.groups([1, 1], [2, 1]), |column, row| column > 0 && row == 1)
}

fn a_constant_may_be_named_as_the_size(cx: &Context) -> Outcome {
    let module =
        Module::specialized(&cx.device, include_bytes!("assembled.spv"), &[(0, 5u32.into())])?;
    let run = Run { cx, launch: module.kernel("sized")?.launch(5), inputs: Vec::new() };
    run.gives([0f32, 1.0, 2.0, 3.0, 4.0, 0.0])
}

fn whole_groups_share_memory_and_count(cx: &Context) -> Outcome {
    const ITEMS: usize = 41;
    let values = random(ITEMS, 1000);
    let padded = [&values[..], &[0; 7]].concat();
    let results = (0..ITEMS).map(|i| {
        let (group, own) = (&padded[i / 12 * 12..][..12], i % 12);
        let alike = group.iter().filter(|&&value| value as usize % 3 == own % 3).count();
        group[11 - own] + 1000 * alike as u32
    });
    let totals =
        [values.iter().sum(), values.iter().fold(0, |most, &x| x.max(most)).wrapping_neg()];
    run(cx, include_bytes!("shared.spv"), ITEMS)?
        .buffer(&values)?
        .gives(totals.into_iter().chain(results))
}

fn a_shaders_sub_groups_work_together(cx: &Context) -> Outcome {
    const ITEMS: usize = 128;
    let values = random(ITEMS, 1000);
    let run = run(cx, include_bytes!("sub_groups.spv"), ITEMS)?.buffer(&values)?;
    let out = Buffer::<[u32; 10]>::zeroed(&cx.device, ITEMS)?;
    cx.run(&run.onto(&out))?;
    let found = out.to_vec()?;
    let size = found[0][0] as usize;
    holds("the size of a sub-group", size, "a power of two", |size| size.is_power_of_two())?;
    let of_item = |group: &[u32], own: usize| {
        let in_quad = |other: usize| if size >= 4 { group[other] } else { 0 };
        [
            size as u32,
            (ITEMS / size) as u32,
            group.iter().sum(),
            group[..own].iter().fold(0, |most, &x| x.max(most)),
            group[0],
            group[size - 1 - own],
            group.iter().map(|x| x % 2).sum(),
            u32::from(group.iter().any(|&x| x > 900)) + 2 * u32::from(own == 0),
            in_quad(own ^ 2),
            in_quad(own | 3),
        ]
    };
    let expected =
        values.chunks(size).flat_map(|group| (0..size).map(move |own| of_item(group, own)));
    same("the results", &Vec::from_iter(expected), &found)
}
