//! Arithmetic and maths functions on floats.
//!
//! The true values are doubles from `libm`. They are far more exact than a float or a half needs;
//! doubles are allowed [`SLACK`] for their error.

use std::f64::consts::PI;

use super::numbers::{DOUBLE, FLOAT, HALF, Number};
use super::table::{Expect, Input, Tables};
use crate::check::Outcome;
use crate::{Context, Test, test};

pub(super) const TESTS: &[Test] = &[
    test!(float_arithmetic_is_exact, ["float.arithmetic", "float.exact", "float.unfused"], SPIRV),
    test!(double_arithmetic_is_exact, ["float.arithmetic", "float.exact"], SPIRV | FLOAT64),
    test!(half_arithmetic_is_exact, ["float.arithmetic", "float.exact"], SPIRV | FLOAT16),
    test!(float_functions_are_within_their_bounds, ["float.maths"], SPIRV),
    test!(double_functions_are_within_their_bounds, ["float.maths"], SPIRV | FLOAT64),
    test!(half_functions_are_within_their_bounds, ["float.maths"], SPIRV | FLOAT16),
];

/// In ulps of a double.
const SLACK: f64 = 2.0;

/// The tables that `floats.h` makes for a type.
pub fn tables(ty: Number) -> Tables {
    let spirv: &[u8] = match ty {
        HALF => include_bytes!("half.spv"),
        FLOAT => include_bytes!("float.spv"),
        _ => include_bytes!("double.spv"),
    };
    Tables { source: include_str!("floats.h"), spirv }
}

fn float_arithmetic_is_exact(cx: &Context) -> Outcome {
    tables(FLOAT).check(cx, "arithmetic", &[FLOAT], arithmetic)
}

fn double_arithmetic_is_exact(cx: &Context) -> Outcome {
    tables(DOUBLE).check(cx, "arithmetic", &[DOUBLE], arithmetic)
}

fn half_arithmetic_is_exact(cx: &Context) -> Outcome {
    tables(HALF).check(cx, "arithmetic", &[HALF], arithmetic)
}

fn float_functions_are_within_their_bounds(cx: &Context) -> Outcome {
    tables(FLOAT).check(cx, "maths", &[FLOAT], maths)
}

fn double_functions_are_within_their_bounds(cx: &Context) -> Outcome {
    tables(DOUBLE).check(cx, "maths", &[DOUBLE], maths)
}

fn half_functions_are_within_their_bounds(cx: &Context) -> Outcome {
    tables(HALF).check(cx, "maths", &[HALF], maths)
}

/// One of the bounds for a half, a float and a double.
fn bound(ty: Number, bounds: [f64; 3]) -> f64 {
    bounds[ty.bits as usize / 32]
}

fn arithmetic(row: &str, input @ Input { ty, bits, .. }: Input) -> Expect {
    let ([a, b, c], n) = (bits.map(|bits| ty.real(bits)), input.n());
    let flags = |all: &[bool]| {
        Expect::Integer(all.iter().rfold(0, |sum, &flag| 2 * sum + i128::from(flag)))
    };
    let is_ordinary = a.is_finite() && a != 0.0;
    let value = match row {
        "a + b" => a + b,
        "a - b" => a - b,
        "a * b" => a * b,
        "-a" => -a,
        "a / b" => return Expect::Real(ty, a / b, bound(ty, [1.0, 2.5, 0.0])),
        "sqrt(a)" => return Expect::Real(ty, a.sqrt(), bound(ty, [1.5, 3.0, 0.0])),
        "fma(a, b, c)" if ty == FLOAT => (a as f32).mul_add(b as f32, c as f32).into(),
        "fma(a, b, c)" => a.mul_add(b, c),
        "a * b - c" if (a * b).abs() < ty.smallest_normal() => return Expect::Any,
        "a * b - c" => ty.nearest(a * b) - c,
        _ if row.contains("<=") => return flags(&[a < b, a <= b, a > b, a >= b, a == b, a != b]),
        _ if row.starts_with("isnan") => {
            let is_unordered = a.is_nan() || b.is_nan();
            return flags(&[a.is_nan(), a.is_infinite(), a.is_finite(), is_ordinary, is_unordered]);
        }
        "fabs(a)" => a.abs(),
        "copysign(a, (T)n)" => a.copysign(n.into()),
        "floor(a)" => a.floor(),
        "ceil(a)" => a.ceil(),
        "trunc(a)" | "part" => a.trunc(),
        "rint(a)" => a.round_ties_even(),
        "round(a)" => a.round(),
        "fmin(a, b)" | "fmax(a, b)" if a == 0.0 && b == 0.0 => return Expect::Any,
        "fmin(a, b)" => a.min(b),
        "fmax(a, b)" => a.max(b),
        "fdim(a, b)" => libm::fdim(a, b),
        "step(a, b)" => [1.0, 0.0][usize::from(b < a)],
        "modf(a, &part)" => libm::modf(a).0,
        "frexp(a, &whole)" => libm::frexp(a).0,
        "whole" | "ilogb(a)" if !is_ordinary => return Expect::Any,
        "whole" => return Expect::Integer(libm::frexp(a).1.into()),
        "ilogb(a)" => return Expect::Integer(libm::ilogb(a).into()),
        "ldexp(a, n)" => libm::ldexp(a, n),
        "fmod(a, b)" => a % b,
        "remainder(a, b)" => libm::remainder(a, b),
        "nextafter(a, b)" if b.is_nan() || a == b => b,
        "nextafter(a, b)" if !is_ordinary => return Expect::Any,
        "nextafter(a, b)" => ty.real(if (b > a) == (a > 0.0) { bits[0] + 1 } else { bits[0] - 1 }),
        _ => unreachable!("`{row}` has no definition"),
    };
    Expect::Real(ty, value, 0.0)
}

fn maths(row: &str, input @ Input { ty, bits, .. }: Input) -> Expect {
    let ([a, b, _], n) = (bits.map(|bits| ty.real(bits)), f64::from(input.n()));
    let (value, bounds) = match row.split('(').next().unwrap_or(row) {
        "acos" => (libm::acos(a), [2.0, 4.0, 4.0]),
        "acosh" => (if a < 1.0 { f64::NAN } else { libm::acosh(a) }, [2.0, 4.0, 4.0]),
        "acospi" => (libm::acos(a) / PI, [2.0, 5.0, 5.0]),
        "asin" => (libm::asin(a), [2.0, 4.0, 4.0]),
        "asinh" => (libm::asinh(a), [2.0, 4.0, 4.0]),
        "asinpi" => (libm::asin(a) / PI, [2.0, 5.0, 5.0]),
        "atan" => (libm::atan(a), [2.0, 5.0, 5.0]),
        "atanh" => (libm::atanh(a), [2.0, 5.0, 5.0]),
        "atanpi" => (libm::atan(a) / PI, [2.0, 5.0, 5.0]),
        "atan2" => (libm::atan2(a, b), [2.0, 6.0, 6.0]),
        "atan2pi" => (libm::atan2(a, b) / PI, [2.0, 6.0, 6.0]),
        "cbrt" => (libm::cbrt(a), [2.0; 3]),
        "cos" => (libm::cos(a), [2.0, 4.0, 4.0]),
        "cosh" => (libm::cosh(a), [2.0, 4.0, 4.0]),
        "cospi" => (cospi(a), [2.0, 4.0, 4.0]),
        "erf" => (libm::erf(a), [4.0, 16.0, 16.0]),
        "erfc" => (libm::erfc(a), [4.0, 16.0, 16.0]),
        "exp" => (libm::exp(a), [2.0, 3.0, 3.0]),
        "exp2" => (libm::exp2(a), [2.0, 3.0, 3.0]),
        "exp10" => (libm::pow(10.0, a), [2.0, 3.0, 3.0]),
        "expm1" => (libm::expm1(a), [2.0, 3.0, 3.0]),
        "hypot" => (libm::hypot(a, b), [2.0, 4.0, 4.0]),
        "log" => (libm::log(a), [2.0, 3.0, 3.0]),
        "log2" => (libm::log2(a), [2.0, 3.0, 3.0]),
        "log10" => (libm::log10(a), [2.0, 3.0, 3.0]),
        "log1p" => (libm::log1p(a), [2.0; 3]),
        "pow" => (libm::pow(a, b), [4.0, 16.0, 16.0]),
        "pown" => (libm::pow(a, n), [4.0, 16.0, 16.0]),
        "powr" if a < 0.0 => (f64::NAN, [0.0; 3]),
        "powr" if a > 0.0 && a.is_finite() && b.is_finite() => (libm::pow(a, b), [4.0, 16.0, 16.0]),
        "rootn" if n == 0.0 || a < 0.0 && n % 2.0 == 0.0 => (f64::NAN, [0.0; 3]),
        // Further out, the rounding of `1 / n` would show.
        "rootn" if (0.01..100.0).contains(&a.abs()) => {
            (libm::pow(a.abs(), 1.0 / n).copysign(a), [4.0, 16.0, 16.0])
        }
        "tanpi" if cospi(a) != 0.0 => (sinpi(a) / cospi(a), [2.0, 6.0, 6.0]),
        "powr" | "rootn" | "tanpi" => return Expect::Any,
        "rsqrt" => (1.0 / a.sqrt(), [1.0, 2.0, 2.0]),
        "sin" => (libm::sin(a), [2.0, 4.0, 4.0]),
        "sinh" => (libm::sinh(a), [2.0, 4.0, 4.0]),
        "sinpi" => (sinpi(a), [2.0, 4.0, 4.0]),
        "tan" => (libm::tan(a), [2.5, 5.0, 5.0]),
        "tanh" => (libm::tanh(a), [2.0, 5.0, 5.0]),
        "tgamma" => (libm::tgamma(a), [4.0, 16.0, 16.0]),
        _ => unreachable!("`{row}` has no definition"),
    };
    Expect::Real(ty, value, bound(ty, bounds) + bound(ty, [0.0, 0.0, SLACK]))
}

/// Whole turns are taken off first, which is exact.
fn sinpi(x: f64) -> f64 {
    let whole = x.round();
    libm::sin((x - whole) * PI) * if whole % 2.0 == 0.0 { 1.0 } else { -1.0 }
}

fn cospi(x: f64) -> f64 {
    let turn = libm::remainder(x, 2.0).abs();
    if turn < 0.25 { libm::cos(turn * PI) } else { sinpi(0.5 - turn) }
}
