//! Bindings, push constants, layouts and addresses.

use half::f16;
use raddle_core::{Argument, Buffer, Error, Launch, MemoryKind, Mode, Module};

use super::super::random;
use super::{run, shader};
use crate::check::{Outcome, fails, same};
use crate::{Context, Test, test};

pub const TESTS: &[Test] = &[
    test!(arguments_go_by_set_and_binding, ["shader.arguments", "shader.length"], SPIRV),
    test!(arguments_go_by_name, ["shader.arguments", "usage.name"], SPIRV),
    test!(what_a_shader_cannot_take_is_refused, ["usage.binding"], SPIRV),
    test!(blocks_keep_their_layouts, ["shader.layout", "shader.length"], SPIRV),
    test!(narrow_numbers_leave_their_neighbours, ["shader.narrow"], SPIRV),
    test!(a_pushed_reference_takes_a_buffer, ["shader.addresses"], SPIRV),
    test!(references_in_memory_are_followed, ["shader.addresses"], SPIRV | SHARED_ADDRESSES),
    test!(variables_are_private_and_start_anew, ["shader.variables"], SPIRV),
    test!(a_shader_is_kept_within_its_buffers, ["shader.checked"], SPIRV | CHECKED),
];

/// No group of 8 divides it.
const ITEMS: usize = 22;
const ARGUMENTS: &[u8] = include_bytes!("arguments.spv");

/// The arguments of `arguments.comp` after the first, with their names, and its results.
struct Bound {
    arguments: Vec<(&'static str, Argument)>,
    expected: Vec<u32>,
}

impl Bound {
    fn new(cx: &Context) -> Outcome<Self> {
        let buffer = |words: &[u32]| Buffer::from_slice(&cx.device, words);
        let (words, second) = (random(ITEMS, 1000), random(ITEMS + 64, 1000));
        let arguments = vec![
            ("couples", (&buffer(&words)?).into()),
            ("0.5", (&Buffer::<f32>::zeroed(&cx.device, 1)?).into()),
            ("pair[0]", (&buffer(&[0; 80])?.slice(64..69)?).into()),
            ("Pair[1]", (&buffer(&second)?.slice(64..)?).into()),
            ("settings", (&buffer(&[3])?).into()),
            ("first", 7u32.into()),
            ("triple", [1u32, 2, 3].into()),
            ("after", 4u32.into()),
            ("table", Argument::value(&[5u32, 6, 7])),
        ];
        let expected = (0..ITEMS).flat_map(|i| {
            let third = i as u32 % 3;
            [
                3 * words[i] + 7,
                words[i | 1],
                second[64 + i] + 5,
                1 + third + 400 + 10_000 * (5 + third),
            ]
        });
        Ok(Self { arguments, expected: expected.collect() })
    }

    fn in_order(&self) -> impl Iterator<Item = Argument> {
        self.arguments.iter().map(|(_, argument)| argument.clone())
    }
}

fn arguments_go_by_set_and_binding(cx: &Context) -> Outcome {
    let bound = Bound::new(cx)?;
    let run = bound.in_order().fold(run(cx, ARGUMENTS, ITEMS)?, |run, argument| run.arg(argument));
    run.gives(bound.expected)
}

fn arguments_go_by_name(cx: &Context) -> Outcome {
    let (bound, start) = (Bound::new(cx)?, shader(cx, ARGUMENTS)?.launch(ITEMS));
    let backwards = bound.arguments.iter().rev();
    let named = backwards.fold(start.clone(), |launch, (name, it)| launch.named(name, it.clone()));
    let block = [7u32, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7];
    let pushed = |block: &[u32], out: &Buffer<u32>| {
        start.clone().push_constants(block).arg(out).args(bound.in_order().take(5))
    };
    let [first, second] = [(); 2].map(|()| Buffer::<u32>::zeroed(&cx.device, 4 * ITEMS));
    let (first, second) = (first?, second?);
    cx.run(&named.clone().arg(&first))?;
    same("the results, with arguments by name", &bound.expected, &first.to_vec()?)?;
    cx.run(&pushed(&block, &second))?;
    same("the results, with the push constants as a block", &bound.expected, &second.to_vec()?)?;
    let prepare = |launch: Launch| launch.prepare(cx.modes()[0]);
    refused!("a name that is not there", prepare(named.named("result", &first)), NoSuchParameter)?;
    refused!("too few push constants", prepare(pushed(&block[..10], &first)), Argument)
}

fn what_a_shader_cannot_take_is_refused(cx: &Context) -> Outcome {
    let (bound, out) = (Bound::new(cx)?, Buffer::<u32>::zeroed(&cx.device, 4 * ITEMS)?);
    let start = shader(cx, ARGUMENTS)?.launch(ITEMS).arg(&out);
    let says = |what: &str, result: Result<(), Error>, words: &str| {
        fails(what, result, format_args!("an error with {words:?}"), |error| {
            error.to_string().contains(words)
        })
    };
    let with_settings = |argument: Argument| {
        let others = bound.in_order().enumerate().filter(|(at, _)| *at != 4).map(|it| it.1);
        start.clone().args(others).named("settings", argument).prepare(cx.modes()[0])
    };
    let short = |count| start.clone().args(bound.in_order().take(count)).prepare(cx.modes()[0]);
    refused!("a missing binding", short(4), Unbound)?;
    says("a missing binding", short(4), "(\"settings\") of \"main\", set 1, binding 0")?;
    says("a missing push constant", short(7), "(\"after\")")?;
    refused!("a null binding", with_settings(Argument::null()), Unbound)?;
    let small = with_settings((&out.slice(..0)?).into());
    refused!("a buffer that is too small", small.clone(), Argument)?;
    says("a buffer that is too small", small, "at least 4 bytes, at set 1, binding 0")?;

    const ENTRY_POINT: u32 = 15;
    const FRAGMENT: u32 = 4;
    let mut words: Vec<u32> = bytemuck::pod_collect_to_vec(ARGUMENTS);
    let mut at = 5;
    while words[at] & 0xffff != ENTRY_POINT {
        at += words[at] as usize >> 16;
    }
    words[at + 1] = FRAGMENT;
    let graphics = Module::new(&cx.device, bytemuck::cast_slice(&words)).map(drop);
    says("a fragment shader", graphics, "graphics shader \"main\", of the fragment stage")
}

/// Each word of the inputs holds its own index.
fn blocks_keep_their_layouts(cx: &Context) -> Outcome {
    const PADDING: f32 = -1.0;
    let counting = |count: u16| Vec::from_iter((0..count).map(f32::from));
    let (across, down, spaced) = (16, 24, 32);
    let mut expected = Vec::new();
    for i in 0..4u16 {
        let picked = [
            4 * i,
            across + 4 * (i % 2) + i % 3,
            across + 4 + 2,
            across + 4 + i % 3,
            down + 4 * (i / 2) + i % 2,
            spaced + 8 * i + 6,
            1 + 3 * i + 1,
            5,
        ];
        expected.extend(picked.map(f32::from));
    }
    let is_member = |word: u16| matches!(word % 8, 0 | 4..7);
    let copied =
        (0..160).map(|word| if is_member(word) { (spaced + word).into() } else { PADDING });
    expected.extend(copied.chain([1.0, 4.0, 2.0, 5.0, 3.0, 6.0]));
    let run = run(cx, include_bytes!("layouts.spv"), 4)?;
    let run = run.buffer(&counting(spaced + 160))?.buffer(&counting(1 + 3 * 5 + 2))?;
    cx.modes().iter().try_for_each(|&mode| {
        let out = Buffer::from_slice(&cx.device, &vec![PADDING; expected.len()])?;
        cx.run_in(mode, &run.onto(&out))?;
        same(format_args!("the words of the block ({mode:?})"), &expected, &out.to_vec()?)
    })
}

fn narrow_numbers_leave_their_neighbours(cx: &Context) -> Outcome {
    let steps = |i: u8| [i, 0u8.wrapping_sub(i), 100];
    let block = |i: u8, scale: f32, result: u8| {
        let ([low, high], [a, b, c]) = (f16::from_f32(scale).to_le_bytes(), steps(i));
        [low, high, a, b, c, result, 9, 200 + i]
    };
    let blocks = Vec::from_iter((0..ITEMS as u8).map(|i| block(i, 0.25, 0)));
    let blocks = Buffer::from_slice(&cx.device, &blocks)?;
    cx.run(&shader(cx, include_bytes!("narrow.spv"))?.launch(ITEMS).arg(&blocks))?;
    let expected = (0..ITEMS as u8)
        .map(|i| block(i, 0.25 * f32::from(steps(i)[usize::from(i % 3)].cast_signed()), 200 + i));
    same("the blocks", &Vec::from_iter(expected), &blocks.to_vec()?)
}

fn a_pushed_reference_takes_a_buffer(cx: &Context) -> Outcome {
    let input = random(3 * ITEMS, 1000);
    let run = run(cx, include_bytes!("addresses.spv"), ITEMS)?.arg(3u32).buffer(&input)?;
    run.gives(input.iter().step_by(3).copied())
}

fn references_in_memory_are_followed(cx: &Context) -> Outcome {
    let nodes = Buffer::<[u64; 2]>::zeroed_in(&cx.device, 3, MemoryKind::Shared)?;
    let first = nodes.address()?.addr() as u64;
    nodes.write(0, &[[first + 32, 10], [first, 20], [first + 16, 30]])?;
    let (out, start) =
        (Buffer::<u32>::zeroed(&cx.device, 4)?, Buffer::from_slice(&cx.device, &[first])?);
    let launch = shader(cx, include_bytes!("chain.spv"))?.launch(4).arg(&out).arg(&start);
    cx.run_in(Mode::Unchecked, &launch.reaches(nodes.region()))?;
    same("the values along the chain", &[10, 30, 20, 10], &out.to_vec()?)
}

fn variables_are_private_and_start_anew(cx: &Context) -> Outcome {
    let expected = (0..ITEMS).map(|i| {
        let (mut counts, mut sum) = ([1, 2, 3], 0);
        for k in 0..=i % 4 {
            sum += counts[i * k % 3];
            counts[i * k % 3] += 1;
        }
        let changed = if i % 2 == i % 3 { 0 } else { 7 + i % 2 };
        let square = (1 + 3 * (i % 2) + i % 3).pow(2);
        (101 + i % 4 + 1000 * sum + 100_000 * square + 10_000_000 * changed) as u32
    });
    let run = run(cx, include_bytes!("variables.spv"), ITEMS)?;
    run.results::<u32>(ITEMS)?;
    run.gives(expected)
}

fn a_shader_is_kept_within_its_buffers(cx: &Context) -> Outcome {
    let whole = Buffer::<u32>::zeroed(&cx.device, ITEMS)?;
    let launch = shader(cx, include_bytes!("variables.spv"))?.launch(ITEMS);
    let outcome = launch.arg(&whole.slice(..ITEMS - 1)?).run()?.wait();
    fails("a write past the region", outcome, "a fault at index 21 of \"results\"", |error| {
        error.to_string().contains("index 21 of argument 0 (\"results\")")
    })?;
    same("the word past the region", &[0], &whole.to_vec()?[ITEMS - 1..])
}
