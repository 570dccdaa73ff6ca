//! Vectors: their components, their loads and stores, and geometry.

use std::array::from_fn;

use half::f16;
use raddle_core::Module;

use super::numbers::{Exact, FLOAT, HALF, Rounding};
use super::{Run, random};
use crate::check::{Outcome, holds};
use crate::{Context, Test, test};

pub(super) const TESTS: &[Test] = &[
    test!(operations_work_on_each_component, ["vector.components"], SPIRV),
    test!(three_components_take_three_places_or_four, ["vector.memory"], SPIRV),
    test!(halves_are_loaded_and_rounded, ["vector.halves"], SPIRV),
    test!(geometric_functions_are_close, ["vector.geometry"], SPIRV),
];

const ITEMS: usize = 39;

fn run<'a>(cx: &'a Context, kernel: &str) -> Outcome<Run<'a>> {
    Run::new(cx, &Module::new(&cx.device, include_bytes!("vectors.spv"))?, kernel, ITEMS, 13)
}

fn operations_work_on_each_component(cx: &Context) -> Outcome {
    let input: Vec<i32> = random(16 * ITEMS, u32::MAX).into_iter().map(u32::cast_signed).collect();
    let expected = input.chunks(16).flat_map(|v| {
        let (a, b) = ([v[0], v[2], v[4], v[6]], [v[15], v[13], v[11], v[9]]);
        let joined = |i: usize| v[2 + i] << 16 | v[4 + i] & 0xffff;
        let negative = b.iter().filter(|&&x| x < 0).count();
        [
            from_fn(|i| -i32::from(a[i] < b[i])),
            from_fn(|i| if a[i] < b[i] { a[i].wrapping_mul(b[i]) } else { a[i] >> (b[i] & 31) }),
            from_fn(|i| [a, b].as_flattened()[v[4 + i] as usize % 8]),
            [b[2], a[1], a[2], b[1]],
            v[1].to_le_bytes().map(|byte| (byte as i8).into()),
            [(negative > 0).into(), (negative == 4).into(), joined(0), joined(1)],
        ]
    });
    run(cx, "components")?.buffer(&input)?.gives(expected.flatten())
}

fn three_components_take_three_places_or_four(cx: &Context) -> Outcome {
    let shorts = |count| Vec::from_iter(random(count, 10_000).into_iter().map(|x| x as i16));
    let (packed, padded) = (shorts(3 * ITEMS + 1), shorts(4 * ITEMS));
    let both = packed[1..].chunks(3).zip(padded.chunks(4));
    let expected = both.flat_map(|(u, v)| [u[2] + v[0], u[0] + v[1], u[1] + v[2]]);
    run(cx, "threes")?.buffer(&packed)?.buffer(&padded)?.gives(expected)
}

fn halves_are_loaded_and_rounded(cx: &Context) -> Outcome {
    let mut floats = Vec::from_iter(random(ITEMS, 1 << 22).iter().map(|&x| x as f32 / 97.0 - 2e4));
    floats[..4].copy_from_slice(&[2049.0, -2051.0, 65520.0, -1e9]);
    let stored = Vec::from_iter(random(4 * ITEMS, 0x7800).iter().map(|&x| x as u16 + 0x400));
    let expected = floats.iter().zip(stored.chunks(4)).flat_map(|(&x, v)| {
        let rounded = [Rounding::Even, Rounding::Zero, Rounding::Up, Rounding::Down]
            .map(|mode| f16::from_f64(HALF.round(Exact::of(x.into()), mode)).to_bits());
        [rounded, [v[2], v[1], v[0], 0]]
    });
    run(cx, "halves")?.buffer(&floats)?.buffer(&stored)?.gives(expected.flatten())
}

fn geometric_functions_are_close(cx: &Context) -> Outcome {
    let input = Vec::from_iter(random(6 * ITEMS, 2000).iter().map(|&x| x as f32 / 8.0 - 125.0));
    let found: Vec<f32> = run(cx, "geometry")?.buffer(&input)?.results(9 * ITEMS)?;
    for (input, found) in input.chunks(6).zip(found.chunks(9)) {
        let [u, v]: [[f64; 3]; 2] = from_fn(|which| from_fn(|i| input[3 * which + i].into()));
        let length = |w: [f64; 3]| w.iter().map(|x| x * x).sum::<f64>().sqrt();
        let cross = |i: usize| u[(i + 1) % 3] * v[(i + 2) % 3] - u[(i + 2) % 3] * v[(i + 1) % 3];
        // The products and their sums are exact for these inputs.
        let expected = (0..3)
            .map(|i| ("cross", cross(i), 0.5))
            .chain((0..3).map(|i| ("normalize", u[i] / length(u), 5.0)))
            .chain([
                ("dot", (0..3).map(|i| u[i] * v[i]).sum(), 0.5),
                ("length", length(u), 4.25),
                ("distance", length(from_fn(|i| u[i] - v[i])), 8.5),
            ]);
        for ((name, value, ulps), &found) in expected.zip(found) {
            let (what, wanted) =
                (format!("{name} of {u:?} and {v:?}"), format!("{value}, within {ulps} ulps"));
            holds(what, found, wanted, |&found| FLOAT.is_near(found.into(), value, ulps))?;
        }
    }
    Ok(())
}
