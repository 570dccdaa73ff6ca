//! The maths and common functions.

use super::{
    Call, Lanewise, Scalars, bits_of, bits_type, convert, each_lane, fraction_bits, is_negative,
    relational, sign_bit,
};
use crate::ir::BinaryOp::{self, *};
use crate::ir::UnaryOp::{self, *};
use crate::ir::{Builder, MathFn, Predicate, Type, Value, eval};
use crate::read::error::{Result, mistyped};

/// The functions that are made of exact operations.
pub fn find(name: &str) -> Option<Lanewise> {
    let (exact, wide) = (Lanewise::exact, Lanewise::widened);
    Some(match name {
        "fabs" => exact("f", |b, x, _| change_sign(b, x[0], FAbs)),
        "sqrt" => wide("f", |b, x, _| b.unary(Sqrt, x[0])),
        "floor" => wide("f", |b, x, _| b.unary(Floor, x[0])),
        "ceil" => wide("f", |b, x, _| b.unary(Ceil, x[0])),
        "trunc" => wide("f", |b, x, _| b.unary(Trunc, x[0])),
        "rint" => wide("f", |b, x, _| b.unary(RoundEven, x[0])),
        "round" => wide("f", round),
        "copysign" => wide("ff", |b, x, _| b.binary(CopySign, x[0], x[1])),
        "fmin" | "min" => wide("ff", |b, x, _| b.binary(FMin, x[0], x[1])),
        "fmax" | "max" => wide("ff", |b, x, _| b.binary(FMax, x[0], x[1])),
        "minmag" => wide("ff", |b, x, _| by_magnitude(b, x, FMin)),
        "maxmag" => wide("ff", |b, x, _| by_magnitude(b, x, FMax)),
        "fmod" => wide("ff", |b, x, _| b.math(MathFn::Fmod, x)),
        "clamp" => wide("fff", |b, x, _| clamp(b, x[0], x[1], x[2])),
        "fma" => exact("fff", fused),
        "mad" => exact("fff", multiply_add),
        "fdim" => wide("ff", |b, x, _| {
            let (difference, zero) = (b.binary(FSub, x[0], x[1]), b.constant(b.ty(x[0]), 0));
            let not_above = b.compare(Predicate::FLe, x[0], x[1]);
            b.select(not_above, zero, difference)
        }),
        "nextafter" => exact("ff", next_after),
        "nan" => exact("i", nan),
        "degrees" => wide("f", |b, x, _| with(b, FMul, x[0], 180.0 / std::f64::consts::PI)),
        "radians" => wide("f", |b, x, _| with(b, FMul, x[0], std::f64::consts::PI / 180.0)),
        "mix" => wide("fff", |b, x, _| {
            let span = b.binary(FSub, x[1], x[0]);
            b.fma(span, x[2], x[0])
        }),
        "step" => wide("ff", |b, x, _| {
            let [zero, one] = [0.0, 1.0].map(|number| b.float(b.ty(x[0]), number));
            let below = b.compare(Predicate::FLt, x[1], x[0]);
            b.select(below, zero, one)
        }),
        "smoothstep" => wide("fff", smooth_step),
        "sign" => wide("f", sign),
        _ => return None,
    })
}

pub fn call(b: &mut Builder<'_>, call: &Call<'_>) -> Result<Option<Scalars>> {
    let relaxed = call.name.strip_prefix("native_").or_else(|| call.name.strip_prefix("half_"));
    let function = match relaxed {
        Some("recip") => Some(Lanewise::widened("f", |b, x, _| reciprocal(b, x[0]))),
        Some("divide") => Some(Lanewise::widened("ff", |b, x, _| b.binary(FDiv, x[0], x[1]))),
        _ => find(relaxed.unwrap_or(call.name)),
    };
    if let Some(function) = function {
        return function.apply(b, &call.args, false).map(Some);
    }
    if let Some([returned, stored]) = with_two_results(call.name) {
        let (pointer, args) = call.args.split_last().ok_or_else(mistyped)?;
        let second = stored.apply(b, args, false)?;
        super::vectors::store(b, pointer[0], &second);
        return returned.apply(b, args, false).map(Some);
    }
    let name = relaxed.unwrap_or(call.name);
    let Some(&math) = MathFn::ALL.iter().find(|math| math.name() == name) else { return Ok(None) };
    let takes = match math.signature(Type::F32).0[..] {
        [_] => "f",
        [_, Type::I32] => "fn",
        _ => "ff",
    };
    each_lane(b, takes, true, &call.args, |b, x| b.math(math, x)).map(Some)
}

/// The functions that return one result and store another through their last argument.
pub fn with_two_results(name: &str) -> Option<[Lanewise; 2]> {
    use MathFn::*;
    macro_rules! maths {
        ($takes:literal, $($function:ident),+) => {
            [$(Lanewise::widened($takes, |b, x, _| b.math($function, x))),+]
        };
    }
    Some(match name {
        "sincos" => maths!("f", Sin, Cos),
        "frexp" => maths!("f", FrexpFraction, FrexpExponent),
        "lgamma_r" => maths!("f", Lgamma, LgammaSign),
        "remquo" => maths!("ff", Remainder, RemquoQuotient),
        "fract" => [Lanewise::exact("f", fract), find("floor")?],
        "modf" => [Lanewise::widened("f", |b, x, _| past(b, x[0], Trunc)), find("trunc")?],
        _ => return None,
    })
}

/// `x op number`.
pub fn with(b: &mut Builder<'_>, op: BinaryOp, x: Value, number: f64) -> Value {
    let y = b.float(b.ty(x), number);
    b.binary(op, x, y)
}

pub fn reciprocal(b: &mut Builder<'_>, x: Value) -> Value {
    let one = b.float(b.ty(x), 1.0);
    b.binary(FDiv, one, x)
}

pub fn negate(b: &mut Builder<'_>, x: Value) -> Value {
    change_sign(b, x, FNeg)
}

/// `FNeg` or `FAbs`, on a half's own bits so that a NaN keeps the others.
fn change_sign(b: &mut Builder<'_>, x: Value, op: UnaryOp) -> Value {
    if b.ty(x) != Type::F16 {
        return b.unary(op, x);
    }
    let (bits, sign) = (bits_of(b, x), sign_bit(Type::F16));
    let bits =
        if op == FNeg { b.binary_with(Xor, bits, sign) } else { b.binary_with(And, bits, !sign) };
    b.bitcast(Type::F16, bits)
}

pub fn clamp(b: &mut Builder<'_>, x: Value, low: Value, high: Value) -> Value {
    let raised = b.binary(FMax, x, low);
    b.binary(FMin, raised, high)
}

fn fused(b: &mut Builder<'_>, x: &[Value], _: bool) -> Value {
    if b.ty(x[0]) != Type::F16 {
        return b.fma(x[0], x[1], x[2]);
    }
    // A float would round the sum twice. A double holds each sum that lies near a tie exactly.
    let [x, y, z] = [x[0], x[1], x[2]].map(|x| convert::float_to_float(b, Type::F64, x, None));
    let sum = b.fma(x, y, z);
    convert::float_to_float(b, Type::F16, sum, None)
}

/// The quicker of the two ways that OpenCL allows. Fusing halves takes doubles.
fn multiply_add(b: &mut Builder<'_>, x: &[Value], _: bool) -> Value {
    if b.ty(x[0]) != Type::F16 {
        return b.fma(x[0], x[1], x[2]);
    }
    [(FMul, x[1]), (FAdd, x[2])].into_iter().fold(x[0], |left, (op, right)| {
        let [left, right] = [left, right].map(|half| convert::widen(b, half));
        let wide = b.binary(op, left, right);
        convert::float_to_float(b, Type::F16, wide, None)
    })
}

/// Ties away from zero. Adding a half itself would carry the number just below a half up to 1.
fn round(b: &mut Builder<'_>, x: &[Value], _: bool) -> Value {
    let ty = b.ty(x[0]);
    let almost_half = b.constant(ty, eval::from_f64(ty, 0.5) - 1);
    let nudge = b.binary(CopySign, almost_half, x[0]);
    let nudged = b.binary(FAdd, x[0], nudge);
    b.unary(Trunc, nudged)
}

fn by_magnitude(b: &mut Builder<'_>, x: &[Value], op: BinaryOp) -> Value {
    let sizes = [x[0], x[1]].map(|x| b.unary(FAbs, x));
    let mut result = b.binary(op, x[0], x[1]);
    for (small, large) in [(0, 1), (1, 0)] {
        let less = b.compare(Predicate::FLt, sizes[small], sizes[large]);
        result = b.select(less, x[if op == FMin { small } else { large }], result);
    }
    result
}

/// How far `x` lies past its value rounded by `rounding`. Where that is zero, as it is taken to be
/// for an infinity, it has the sign of `x`, but for `fract` of a negative whole number.
fn past(b: &mut Builder<'_>, x: Value, rounding: UnaryOp) -> Value {
    let (whole, zero) = (b.unary(rounding, x), b.constant(b.ty(x), 0));
    let (rest, infinite) = (b.binary(FSub, x, whole), relational::is_infinite(b, x));
    if rounding == Trunc {
        let rest = b.select(infinite, zero, rest);
        return b.binary(CopySign, rest, x);
    }
    let is_zero = b.compare(Predicate::FEq, x, zero);
    let (special, signed_zero) = (b.binary(Or, infinite, is_zero), b.binary(CopySign, zero, x));
    b.select(special, signed_zero, rest)
}

fn fract(b: &mut Builder<'_>, x: &[Value], _: bool) -> Value {
    let (ty, wide) = (b.ty(x[0]), convert::widen(b, x[0]));
    let rest = past(b, wide, Floor);
    let almost_one = b.float(b.ty(wide), eval::to_f64(ty, eval::from_f64(ty, 1.0) - 1));
    let too_high = b.compare(Predicate::FLt, almost_one, rest);
    let rest = b.select(too_high, almost_one, rest);
    convert::float_to_float(b, ty, rest, None)
}

fn next_after(b: &mut Builder<'_>, x: &[Value], _: bool) -> Value {
    let (ty, int) = (b.ty(x[0]), bits_type(b.ty(x[0])));
    let [from, to] = [x[0], x[1]].map(|x| convert::widen(b, x));
    let (up, negative) = (b.compare(Predicate::FLt, from, to), is_negative(b, x[0]));
    let outward = b.binary(Xor, up, negative);
    let [one, minus_one, least_negative] =
        [1, u64::MAX, sign_bit(ty) | 1].map(|bits| b.constant(int, bits));
    let (bits, step) = (bits_of(b, x[0]), b.select(outward, one, minus_one));
    let (moved, least) = (b.binary(Add, bits, step), b.select(up, one, least_negative));
    let is_zero = b.compare_with(Predicate::FEq, from, 0);
    let next = b.select(is_zero, least, moved);
    let (next, equal) = (b.bitcast(ty, next), b.compare(Predicate::FEq, from, to));
    let next = b.select(equal, x[1], next);
    let (unordered, nan) = (b.compare(Predicate::FUnordered, from, to), b.float(ty, f64::NAN));
    b.select(unordered, nan, next)
}

fn nan(b: &mut Builder<'_>, x: &[Value], _: bool) -> Value {
    let ty = match b.ty(x[0]) {
        Type::I16 => Type::F16,
        Type::I32 => Type::F32,
        _ => Type::F64,
    };
    let payload = (1 << (fraction_bits(ty) - 1)) - 1;
    let code = b.binary_with(And, x[0], payload);
    let bits = b.binary_with(Or, code, (sign_bit(ty) - 1) & !payload);
    b.bitcast(ty, bits)
}

fn smooth_step(b: &mut Builder<'_>, x: &[Value], _: bool) -> Value {
    let [zero, one, minus_two, three] = [0.0, 1.0, -2.0, 3.0].map(|n| b.float(b.ty(x[0]), n));
    let (along, span) = (b.binary(FSub, x[2], x[0]), b.binary(FSub, x[1], x[0]));
    let t = b.binary(FDiv, along, span);
    let t = clamp(b, t, zero, one);
    let (square, slope) = (b.binary(FMul, t, t), b.fma(minus_two, t, three));
    b.binary(FMul, square, slope)
}

fn sign(b: &mut Builder<'_>, x: &[Value], _: bool) -> Value {
    let (x, ty) = (x[0], b.ty(x[0]));
    let (zero, one) = (b.constant(ty, 0), b.float(ty, 1.0));
    let (unit, is_zero) = (b.binary(CopySign, one, x), b.compare(Predicate::FEq, x, zero));
    let (sign, is_nan) = (b.select(is_zero, x, unit), b.compare(Predicate::FUnordered, x, x));
    b.select(is_nan, zero, sign)
}

/// The remainder that has the divisor's sign.
pub fn modulo(b: &mut Builder<'_>, x: &[Value], _: bool) -> Value {
    let rest = b.math(MathFn::Fmod, x);
    let signed = b.binary(CopySign, rest, x[1]);
    let (right, moved) = (b.compare(Predicate::FEq, rest, signed), b.binary(FAdd, rest, x[1]));
    b.select(right, signed, moved)
}

/// `x` with a half's precision and range, and no subnormal values.
pub fn quantize(b: &mut Builder<'_>, x: &[Value], _: bool) -> Value {
    let (x, ty) = (x[0], b.ty(x[0]));
    let half = convert::float_to_float(b, Type::F16, x, None);
    let back = convert::float_to_float(b, ty, half, None);
    let (size, least) = (b.unary(FAbs, back), b.float(ty, 2f64.powi(-14)));
    let (tiny, zero) = (b.compare(Predicate::FLt, size, least), b.constant(ty, 0));
    let zero = b.binary(CopySign, zero, x);
    b.select(tiny, zero, back)
}
