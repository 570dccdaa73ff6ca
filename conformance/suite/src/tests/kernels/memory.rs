//! Layouts, address spaces and indices.

use raddle_core::{Argument, Buffer, Module};

use super::{Run, random};
use crate::check::Outcome;
use crate::{Context, Test, test};

pub(super) const TESTS: &[Test] = &[
    test!(structs_are_laid_out_as_in_opencl_c, ["pointer.layout"], SPIRV),
    test!(private_and_constant_arrays_take_any_index, ["pointer.arrays"], SPIRV),
    test!(a_generic_pointer_knows_its_space, ["pointer.generic"], SPIRV),
    test!(narrow_indices_wrap, ["pointer.indices"], SPIRV),
    test!(groups_copy_to_and_from_local_memory, ["pointer.copies"], SPIRV),
];

const ITEMS: usize = 3 * 21;

fn run<'a>(cx: &'a Context, kernel: &str) -> Outcome<Run<'a>> {
    Run::new(cx, &Module::new(&cx.device, include_bytes!("memory.spv"))?, kernel, ITEMS, 21)
}

fn structs_are_laid_out_as_in_opencl_c(cx: &Context) -> Outcome {
    const SIZES: [usize; 2] = [48, 7];
    let [wide, narrow] =
        SIZES.map(|size| Vec::from_iter(random(size * ITEMS, 256).iter().map(|&x| x as u8)));
    let field = |bytes: &[u8], at: usize, size: usize| {
        bytes[at..at + size].iter().rfold(0, |bits, &byte| bits << 8 | u32::from(byte))
    };
    let both = wide.chunks(SIZES[0]).zip(narrow.chunks(SIZES[1])).enumerate();
    let expected = both.flat_map(|(i, (p, t))| {
        [
            [field(p, 0, 1), field(p, 24, 4), field(p, 32 + 2 * (i % 2), 2), field(p, 44, 4)],
            [field(t, 0, 1), field(t, 1, 4), field(t, 5, 2), (SIZES[0] + 256 * SIZES[1]) as u32],
        ]
    });
    let untyped = |bytes: &[u8]| -> Outcome<Argument> {
        Ok(Buffer::from_slice(&cx.device, bytes)?.region().with_element(None).into())
    };
    run(cx, "layouts")?.arg(untyped(&wide)?).arg(untyped(&narrow)?).gives(expected.flatten())
}

fn private_and_constant_arrays_take_any_index(cx: &Context) -> Outcome {
    let input = random(ITEMS, u32::MAX);
    let expected = input.iter().map(|&x| {
        let count =
            |digit| (0..8).filter(|i| x >> (4 * i) & 15 == digit).map(|i| i * i + 1).sum::<u32>();
        count(x & 15) + 1000 * count(3) + 1_000_000 * (x % 2 * 4 + x % 3).pow(2)
    });
    run(cx, "arrays")?.buffer(&input)?.gives(expected)
}

fn a_generic_pointer_knows_its_space(cx: &Context) -> Outcome {
    let by_space = [[5u32, 20_101], [0, 20_152], [0, 25_104]];
    run(cx, "spaces")?.gives((0..ITEMS).flat_map(|i| by_space[i % 3]))
}

fn narrow_indices_wrap(cx: &Context) -> Outcome {
    let input = random(256, 1000);
    [100, 230].into_iter().try_for_each(|start| {
        let expected = (start..start + ITEMS).map(|i| {
            input[i % 256] + input[(i + 128) % 256] + input[if i < 256 { 255 } else { 0 }]
        });
        run(cx, "wrapping")?.buffer(&input)?.arg(start as u32).gives(expected)
    })
}

fn groups_copy_to_and_from_local_memory(cx: &Context) -> Outcome {
    let input = random(150, 1000);
    let expected = (0..150).map(|i| input[i / 50 + 3 * (i % 50)] + i as u32 % 50);
    run(cx, "copies")?.buffer(&input)?.gives(expected)
}
