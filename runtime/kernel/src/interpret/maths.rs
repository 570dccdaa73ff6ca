//! The maths functions, computed in double precision. They share nothing with the routines that
//! compiled kernels use, so that each can be tested against the other.

use std::f64::consts::PI;

use crate::ir::{MathFn, Type, eval};

/// The bits of `function` of `first` and, if it takes two arguments, `second`. `ty` is the type of
/// the first.
pub(super) fn evaluate(function: MathFn, ty: Type, first: u64, second: u64) -> u64 {
    let (x, y, n) = (eval::to_f64(ty, first), eval::to_f64(ty, second), second as i32);
    let integer = |result: i32| u64::from(result as u32);
    let result = match function {
        MathFn::Acos => libm::acos(x),
        MathFn::Acosh if x < 1.0 => f64::NAN,
        MathFn::Acosh => libm::acosh(x),
        MathFn::Acospi => libm::acos(x) / PI,
        MathFn::Asin => libm::asin(x),
        MathFn::Asinh => libm::asinh(x),
        MathFn::Asinpi => libm::asin(x) / PI,
        MathFn::Atan => libm::atan(x),
        MathFn::Atan2 => libm::atan2(x, y),
        MathFn::Atan2pi => libm::atan2(x, y) / PI,
        MathFn::Atanh => libm::atanh(x),
        MathFn::Atanpi => libm::atan(x) / PI,
        MathFn::Cbrt => libm::cbrt(x),
        MathFn::Cos => libm::cos(x),
        MathFn::Cosh => libm::cosh(x),
        MathFn::Cospi => cospi(x),
        MathFn::Erf => libm::erf(x),
        MathFn::Erfc => libm::erfc(x),
        MathFn::Exp => libm::exp(x),
        MathFn::Exp2 => libm::exp2(x),
        MathFn::Exp10 => libm::pow(10.0, x),
        MathFn::Expm1 => libm::expm1(x),
        MathFn::Fmod => libm::fmod(x, y),
        MathFn::FrexpFraction => libm::frexp(x).0,
        MathFn::Hypot => libm::hypot(x, y),
        MathFn::Ldexp => libm::scalbn(x, n),
        MathFn::Lgamma => libm::lgamma(x),
        MathFn::Log => libm::log(x),
        MathFn::Log2 => libm::log2(x),
        MathFn::Log10 => libm::log10(x),
        MathFn::Log1p => libm::log1p(x),
        MathFn::Logb if x == 0.0 => f64::NEG_INFINITY,
        MathFn::Logb if !x.is_finite() => x.abs(),
        MathFn::Logb => libm::ilogb(x).into(),
        MathFn::Pow => pow(x, y),
        MathFn::Pown => libm::pow(x, n.into()),
        MathFn::Powr => powr(x, y),
        MathFn::Remainder => libm::remainder(x, y),
        MathFn::Rootn => rootn(x, n),
        MathFn::Rsqrt => 1.0 / x.sqrt(),
        MathFn::Sin => libm::sin(x),
        MathFn::Sinh => libm::sinh(x),
        MathFn::Sinpi => sinpi(x),
        MathFn::Tan => libm::tan(x),
        MathFn::Tanh => libm::tanh(x),
        MathFn::Tanpi => sinpi(x) / cospi(x),
        MathFn::Tgamma => libm::tgamma(x),
        MathFn::FrexpExponent => return integer(libm::frexp(x).1),
        MathFn::Ilogb => return integer(if x.is_nan() { i32::MAX } else { libm::ilogb(x) }),
        MathFn::LgammaSign => return integer(gamma_sign(x)),
        // OpenCL asks for the quotient's seven lowest bits, with its sign.
        MathFn::RemquoQuotient => return integer(libm::remquo(x, y).1 % 128),
    };
    eval::from_f64(ty, result)
}

/// The distance from `x` to the nearest even number, which is exact.
fn half_turns(x: f64) -> f64 {
    x - 2.0 * (0.5 * x).round_ties_even()
}

fn sinpi(x: f64) -> f64 {
    let turns = half_turns(x);
    let angle = turns.abs().min(1.0 - turns.abs());
    libm::sin(PI * angle).copysign(if angle == 0.0 { x } else { turns })
}

fn cospi(x: f64) -> f64 {
    let angle = half_turns(x).abs();
    if angle < 0.25 { libm::cos(PI * angle) } else { libm::sin(PI * (0.5 - angle)) }
}

/// `libm`'s is hundreds of ulps out for powers above 2^31, which only numbers next to 1 survive.
fn pow(x: f64, y: f64) -> f64 {
    let (plain, t) = (libm::pow(x, y), x.abs() - 1.0);
    let main = y * t;
    if !(y.abs() > 2f64.powi(31) && main.abs() < 800.0) || plain.is_nan() {
        return plain;
    }
    // y ln(1 + t) is main + rest, by a series that is done after three terms.
    let rest = y.mul_add(t, -main) + main * t * (t / 3.0 - 0.5);
    let sum = main + rest;
    (libm::exp(sum) * (1.0 + (rest - (sum - main)))).copysign(plain)
}

/// `pow`, but NaN wherever `exp(y * log(x))` is.
fn powr(x: f64, y: f64) -> f64 {
    if (y * libm::log(x)).is_nan() { f64::NAN } else { pow(x.abs(), y) }
}

fn rootn(x: f64, n: i32) -> f64 {
    if n == 0 || n % 2 == 0 && x < 0.0 {
        return f64::NAN;
    }
    let power = 1.0 / f64::from(n);
    let mut root = libm::pow(x.abs(), power);
    if root.is_normal() {
        // What the rounding of `power` lost is magnified by the logarithm.
        let lost = power.mul_add(-f64::from(n), 1.0) * power;
        root = root.mul_add(lost * libm::log(x.abs()), root);
    }
    if n % 2 == 0 { root } else { root.copysign(x) }
}

/// The sign of the gamma function, or 0 where it has none.
fn gamma_sign(x: f64) -> i32 {
    match x {
        _ if x > 0.0 => 1,
        _ if x.is_nan() || x == x.floor() => 0,
        _ if x.floor() % 2.0 == 0.0 => 1,
        _ => -1,
    }
}
