//! Control flow that differs among work-items.

use raddle_core::{Argument, Module};

use super::{Run, random};
use crate::check::{Outcome, same};
use crate::{Context, Test, test};

pub(super) const TESTS: &[Test] = &[
    test!(each_work_item_takes_its_own_path, ["flow.paths"], SPIRV),
    test!(a_loop_may_have_two_entries, ["flow.paths"], SPIRV),
    test!(a_path_that_is_not_taken_does_nothing, ["flow.untaken"], SPIRV),
    test!(each_call_of_printf_prints_once, ["flow.print"], SPIRV),
];

const ITEMS: usize = 3 * 37;

fn module(cx: &Context) -> Outcome<Module> {
    Ok(Module::new(&cx.device, include_bytes!("flow.spv"))?)
}

fn run<'a>(cx: &'a Context, kernel: &str, input: &[u32]) -> Outcome<Run<'a>> {
    Run::new(cx, &module(cx)?, kernel, ITEMS, 37)?.buffer(input)
}

fn each_work_item_takes_its_own_path(cx: &Context) -> Outcome {
    let classify = |x: u32| match x % 7 {
        0 => 100,
        1 => (x + 5) * 3 + 1,
        2 => x * 3 + 1,
        5 => x / 2,
        _ => (x ^ 9) + 1,
    };
    let expected = |&x: &u32| {
        let (mut sum, mut calls, mut last) = (0, 0, x % 9);
        'all: for i in (0..x % 9).filter(|i| x >> i & 3 != 0) {
            for j in i..6 {
                (sum, calls) = (sum + classify(x + j), calls + 1);
                if sum % 13 == 0 {
                    last = i;
                    break 'all;
                } else if sum % 5 == 0 {
                    break;
                }
            }
        }
        if x % 11 == 0 { 0 } else { sum + 1_000_000 * last + 10_000_000 * calls }
    };
    let input = random(ITEMS, 1000);
    run(cx, "branches", &input)?.gives(input.iter().map(expected))
}

fn a_loop_may_have_two_entries(cx: &Context) -> Outcome {
    let expected = |&start: &u32| {
        (0..=start % 5).fold(start, |x, turn| {
            let x = if turn == 0 && start & 8 != 0 { x } else { 3 * x + 1 };
            x ^ x >> 3
        })
    };
    let input = random(ITEMS, 1000);
    run(cx, "two_entries", &input)?.gives(input.iter().map(expected))
}

fn a_path_that_is_not_taken_does_nothing(cx: &Context) -> Outcome {
    let input = random(ITEMS, 300);
    let expected = input.iter().map(|&x| {
        let points_at_even = input.get(x as usize).is_some_and(|other| other % 2 == 0);
        60u32.checked_div(x % 3).map_or(0, |part| part + x) + 1000 * u32::from(points_at_even)
    });
    run(cx, "untaken", &input)?.arg(Argument::null()).gives(expected)
}

fn each_call_of_printf_prints_once(cx: &Context) -> Outcome {
    let run = Run::new(cx, &module(cx)?, "print", 6, 3)?;
    let text = cx.printed(|| same("1 + printf(...)", &[1u32, 0, 1, 0, 1, 0], &run.results(6)?))?;
    let mut lines: Vec<&str> = text.lines().collect();
    lines.sort_unstable();
    let expected = ["-2| 0.00|0xa|a|0,7|%", "0| 0.50|0xc|a|2,7|%", "2| 1.00|0xe|a|4,7|%"];
    same("the lines that were printed, sorted", &expected, &lines)
}
