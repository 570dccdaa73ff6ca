//! `GLSL.std.450`, and matrices.

use std::array::from_fn;

use half::f16;
use raddle_core::Module;

use super::super::{Run, random};
use super::{near, run};
use crate::check::{Outcome, equal};
use crate::{Context, Test, test};

pub const TESTS: &[Test] = &[
    test!(the_functions_of_glsl_are_within_bounds, ["shader.functions"], SPIRV),
    test!(the_functions_that_glsl_cannot_name_work, ["shader.functions"], SPIRV),
    test!(doubles_are_packed_and_unpacked, ["shader.functions"], SPIRV | FLOAT64),
    test!(matrices_are_multiplied_and_inverted, ["shader.matrices"], SPIRV),
];

const ITEMS: usize = 32;
type Vector = [f64; 4];

/// Odd multiples of 1/128 between -2 and 2, so that no rounding meets a tie.
fn numbers(count: usize) -> Vec<f32> {
    random(count, 256).into_iter().map(|x| (2.0 * x as f32 - 255.0) / 128.0).collect()
}

fn the_functions_of_glsl_are_within_bounds(cx: &Context) -> Outcome {
    let lines = include_str!("functions.comp").lines();
    let rows = lines.filter_map(|line| line.trim().strip_suffix(')')?.split_once('('));
    let rows = Vec::from_iter(rows.filter(|(kind, _)| matches!(*kind, "REAL" | "EXACT")));
    let inputs = numbers(12 * ITEMS);
    let run = run(cx, include_bytes!("functions.spv"), ITEMS)?.buffer(&inputs)?;
    let found = run.results::<u32>(4 * ITEMS * rows.len())?;
    for (&(kind, row), found) in rows.iter().zip(found.chunks(4 * ITEMS)) {
        for (inputs, found) in inputs.chunks(12).zip(found.chunks(4)) {
            let input = Input(from_fn(|v| from_fn(|k| inputs[4 * v + k].into())));
            for (k, &found) in found.iter().enumerate() {
                let what = format_args!("component {k} of `{row}`, with a, b, c = {:?}", input.0);
                match kind {
                    "REAL" => near(what, input.real(row, k), f32::from_bits(found))?,
                    _ => equal(what, input.exact(row, k), found)?,
                }
            }
        }
    }
    Ok(())
}

/// The `a`, `b` and `c` of `functions.comp`.
struct Input([Vector; 3]);

fn dot(x: Vector, y: Vector) -> f64 {
    (0..4).map(|k| x[k] * y[k]).sum()
}

fn unit(x: Vector) -> Vector {
    x.map(|component| component / dot(x, x).sqrt())
}

impl Input {
    /// Component `k` of `n` and of `m`.
    fn integers(&self, k: usize) -> (i32, i32) {
        ((self.0[0][k] * 4.0) as i32, (self.0[1][k] * 1024.0) as i32)
    }

    fn real(&self, row: &str, k: usize) -> f64 {
        let [x, y, z] = self.0;
        let (a, b, c, p, n) = (x[k], y[k], z[k], x[k].abs(), self.integers(k).0);
        let word = (x[0] as f32).to_bits() ^ self.integers(0).1.cast_unsigned().wrapping_mul(40503);
        let (byte, short) = ((word >> (8 * k)) as u8, (word >> (16 * (k % 2))) as u16);
        match row {
            "round(a)" => a.round(),
            "roundEven(n * 0.5)" => (f64::from(n) * 0.5).round_ties_even(),
            "trunc(a)" => a.trunc(),
            "floor(a)" => a.floor(),
            "ceil(a)" => a.ceil(),
            "fract(a)" => a - a.floor(),
            "sign(vec4(n))" => n.signum().into(),
            "radians(a)" => a.to_radians(),
            "degrees(a)" => a.to_degrees(),
            "sin(a)" => a.sin(),
            "cos(a)" => a.cos(),
            "tan(a / 2)" => (a / 2.0).tan(),
            "asin(a / 2)" => (a / 2.0).asin(),
            "acos(a / 2)" => (a / 2.0).acos(),
            "atan(a)" => a.atan(),
            "atan(a, b)" => a.atan2(b),
            "sinh(a)" => a.sinh(),
            "cosh(a)" => a.cosh(),
            "tanh(a)" => a.tanh(),
            "asinh(a)" => a.asinh(),
            "acosh(p + 1)" => (p + 1.0).acosh(),
            "atanh(a / 4)" => (a / 4.0).atanh(),
            "pow(p, b)" => p.powf(b),
            "exp(a)" => a.exp(),
            "log(p)" => p.ln(),
            "exp2(a)" => a.exp2(),
            "log2(p)" => p.log2(),
            "sqrt(p)" => p.sqrt(),
            "inversesqrt(p)" => p.sqrt().recip(),
            "mod(a, 0.75)" => a.rem_euclid(0.75),
            "modf(a, whole) + 8 * whole" => a.fract() + 8.0 * a.trunc(),
            "frexp(a, power) + 8 * power" => libm::frexp(a).0 + 8.0 * f64::from(libm::frexp(a).1),
            "ldexp(b, n)" => libm::ldexp(b, n),
            "min(a, b) + 8 * max(a, c)" => a.min(b) + 8.0 * a.max(c),
            "clamp(b, -p, p)" => b.clamp(-p, p),
            "mix(a, b, c)" => a * (1.0 - c) + b * c,
            "step(a, b)" => (b >= a).into(),
            "smoothstep(-p, p, b)" => {
                let t = ((b + p) / (2.0 * p)).clamp(0.0, 1.0);
                t * t * (3.0 - 2.0 * t)
            }
            "fma(a, b, c)" => a * b + c,
            "length(a)" => dot(x, x).sqrt(),
            "distance(a, b)" => (dot(x, x) - 2.0 * dot(x, y) + dot(y, y)).sqrt(),
            "normalize(a)" => unit(x)[k],
            "vec4(cross(a.xyz, b.xyz), 0)" if k == 3 => 0.0,
            "vec4(cross(a.xyz, b.xyz), 0)" => {
                x[(k + 1) % 3] * y[(k + 2) % 3] - x[(k + 2) % 3] * y[(k + 1) % 3]
            }
            "faceforward(a, b, c)" => [-a, a][usize::from(dot(z, y) < 0.0)],
            "reflect(a, b)" => a - 2.0 * dot(x, y) * b,
            "refract(normalize(a), normalize(b), 1.25)" => {
                let along = dot(unit(x), unit(y));
                let rest = 1.0 - 1.25 * 1.25 * (1.0 - along * along);
                let bent = 1.25 * unit(x)[k] - (1.25 * along + rest.sqrt()) * unit(y)[k];
                if rest < 0.0 { 0.0 } else { bent }
            }
            "unpackSnorm4x8(word)" => (f64::from(byte.cast_signed()) / 127.0).max(-1.0),
            "unpackUnorm4x8(word)" => f64::from(byte) / 255.0,
            "vec4(unpackSnorm2x16(word), unpackUnorm2x16(word))" => match k {
                0 | 1 => (f64::from(short.cast_signed()) / 32767.0).max(-1.0),
                _ => f64::from(short) / 65535.0,
            },
            "unpackHalf2x16(packHalf2x16(a.xy)).yxxy" => x[[1, 0, 0, 1][k]],
            _ => panic!("`{row}` has no oracle"),
        }
    }

    fn exact(&self, row: &str, k: usize) -> u32 {
        let ((n, m), x) = (self.integers(k), self.0[0]);
        let (unsigned_n, unsigned_m) = (n.cast_unsigned(), m.cast_unsigned());
        let pack = |count: usize, field: &dyn Fn(f64) -> i32| {
            let bits = 32 / count;
            (0..count).map(|k| (field(x[k]) as u32 & u32::MAX >> (32 - bits)) << (bits * k)).sum()
        };
        let normalized = |count, least: f64, unit: f64| {
            pack(count, &|x| (x.clamp(least, 1.0) * unit).round() as i32)
        };
        let highest = |bits: u32| bits.checked_ilog2().unwrap_or(u32::MAX);
        match row {
            "packSnorm4x8(a)" => normalized(4, -1.0, 127.0),
            "packUnorm4x8(a)" => normalized(4, 0.0, 255.0),
            "packSnorm2x16(a.xy)" => normalized(2, -1.0, 32767.0),
            "packUnorm2x16(a.xy)" => normalized(2, 0.0, 65535.0),
            "packHalf2x16(a.xy)" => pack(2, &|x| f16::from_f64(x).to_bits().into()),
            "abs(n) + 16 * sign(n)" => (n.abs() + 16 * n.signum()).cast_unsigned(),
            "min(n, m) + 3 * max(n, m)" => (n.min(m) + 3 * n.max(m)).cast_unsigned(),
            "min(uvec4(n), uvec4(m)) + 3 * max(uvec4(n), uvec4(m))" => {
                unsigned_n.max(unsigned_m).wrapping_mul(3).wrapping_add(unsigned_n.min(unsigned_m))
            }
            "clamp(n, -2, 3)" => n.clamp(-2, 3).cast_unsigned(),
            "clamp(uvec4(n), 2u, 5u)" => unsigned_n.clamp(2, 5),
            "findLSB(n)" => highest(unsigned_n & unsigned_n.wrapping_neg()),
            "findMSB(n)" => highest(n.max(!n).cast_unsigned()),
            "findMSB(uvec4(n))" => highest(unsigned_n),
            _ => panic!("`{row}` has no oracle"),
        }
    }
}

fn the_functions_that_glsl_cannot_name_work(cx: &Context) -> Outcome {
    let module = Module::new(&cx.device, include_bytes!("assembled.spv"))?;
    let run = Run::new(cx, &module, "others", 1, 1)?.buffer(&[6.25, f32::NAN])?;
    run.gives([6.25f32, 6.0, 0.25, 6.25 / 8.0, 3.0])
}

fn doubles_are_packed_and_unpacked(cx: &Context) -> Outcome {
    run(cx, include_bytes!("doubles.spv"), 1)?.buffer(&[1.5f64])?.gives([3f64.next_up(), 4.0])
}

/// By columns.
type Matrix = [Vector; 4];

/// A matrix of a smaller shape, in the corner of the identity.
fn matrix([columns, rows]: [usize; 2], at: impl Fn(usize, usize) -> f64) -> Matrix {
    from_fn(|c| from_fn(|r| if c < columns && r < rows { at(c, r) } else { (c == r).into() }))
}

/// That of the first `size` rows and columns, by elimination. The diagonal dominates.
fn determinant(mut a: Matrix, size: usize) -> f64 {
    for pivot in 0..size {
        for column in pivot + 1..size {
            a[column] =
                from_fn(|r| a[column][r] - a[pivot][r] * a[column][pivot] / a[pivot][pivot]);
        }
    }
    (0..size).map(|k| a[k][k]).product()
}

fn matrices_are_multiplied_and_inverted(cx: &Context) -> Outcome {
    let mut inputs = numbers(32 * ITEMS);
    inputs.chunks_mut(16).for_each(|it| it.iter_mut().step_by(5).for_each(|x| *x += 9.0));
    let run = run(cx, include_bytes!("matrices.spv"), ITEMS)?.buffer(&inputs)?;
    let found = run.results::<f32>(9 * 16 * ITEMS)?;
    for (inputs, found) in inputs.chunks(32).zip(found.chunks(9 * 16)) {
        let [a, b] = [0, 16].map(|start| matrix([4, 4], |c, r| inputs[start + 4 * c + r].into()));
        let product =
            |c: usize, r: usize, terms| (0..terms).map(|k: usize| a[k][r] * b[c][k]).sum();
        let identity = matrix([0, 0], |_, _| 0.0);
        let expected = [
            matrix([4, 4], |c, r| product(c, r, 4)),
            matrix([4, 2], |c, r| product(c, r, 3)),
            matrix([3, 2], |c, r| 3.0 * a[r][c]),
            matrix([2, 3], |c, r| a[0][r] * b[1][c]),
            matrix([4, 4], |c, r| match (c, r) {
                (0, 0..2) => product(0, r, 3),
                (1, 0..3) => b[0][0] * a[r][0] + b[0][1] * a[r][1],
                _ => 0.0,
            }),
            matrix([4, 4], |c, r| if c == 0 && r < 3 { determinant(a, r + 2) } else { 0.0 }),
            identity,
            identity,
            identity,
        ];
        for (at, (&expected, &found)) in
            expected.as_flattened().as_flattened().iter().zip(found).enumerate()
        {
            near(format_args!("number {} of matrix {}", at % 16, at / 16), expected, found)?;
        }
    }
    Ok(())
}
