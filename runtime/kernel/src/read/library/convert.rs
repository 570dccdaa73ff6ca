//! Conversions between numbers, with saturation and every rounding mode.

use spirv::FPRoundingMode as Rounding;

use super::{Call, Scalars, bits_of, bits_type, fraction_bits, integer, is_negative};
use crate::ir::{BinaryOp, Builder, Conversion, Predicate, Type, UnaryOp, Value};
use crate::read::error::{Result, mistyped};

/// How to convert.
#[derive(Clone, Copy)]
pub struct Style {
    pub from_signed: bool,
    pub to_signed: bool,
    pub saturate: bool,
    /// By default toward zero to an integer, and to nearest even to a float.
    pub rounding: Option<Rounding>,
}

/// The component type, signedness and width of a type of OpenCL C, such as `uchar4`.
pub fn parse_type_name(name: &str) -> Option<(Type, bool, usize)> {
    let scalar = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let count = match &name[scalar.len()..] {
        "" => 1,
        digits => digits.parse().ok().filter(|count| [2, 3, 4, 8, 16].contains(count))?,
    };
    let ty = match scalar {
        "char" | "uchar" => Type::I8,
        "short" | "ushort" => Type::I16,
        "int" | "uint" => Type::I32,
        "long" | "ulong" => Type::I64,
        "half" => Type::F16,
        "float" => Type::F32,
        "double" => Type::F64,
        _ => return None,
    };
    Some((ty, !scalar.starts_with('u'), count))
}

/// A function's name without its suffix for a rounding mode, and that mode.
pub fn split_rounding(name: &str) -> (&str, Option<Rounding>) {
    match name.rsplit_once('_') {
        Some((name, "rte")) => (name, Some(Rounding::RTE)),
        Some((name, "rtz")) => (name, Some(Rounding::RTZ)),
        Some((name, "rtp")) => (name, Some(Rounding::RTP)),
        Some((name, "rtn")) => (name, Some(Rounding::RTN)),
        _ => (name, None),
    }
}

pub fn call(b: &mut Builder<'_>, call: &Call<'_>) -> Result<Option<Scalars>> {
    let Some((name, rounding)) = call.name.strip_prefix("convert_").map(split_rounding) else {
        return Ok(None);
    };
    let (name, saturate) = name.strip_suffix("_sat").map_or((name, false), |name| (name, true));
    let Some((to, to_signed, _)) = parse_type_name(name) else { return Ok(None) };
    let style = Style { from_signed: call.signed, to_signed, saturate, rounding };
    call.arg(0)?.iter().map(|&x| convert(b, to, x, style)).collect::<Result<_>>().map(Some)
}

pub fn convert(b: &mut Builder<'_>, to: Type, x: Value, style: Style) -> Result<Value> {
    let from = b.ty(x);
    if from == Type::Bool {
        let byte = b.resize(Type::I8, x, style.from_signed);
        convert(b, to, byte, style)
    } else if from.is_int() && to == Type::Bool {
        let bit = b.binary_with(BinaryOp::And, x, 1);
        Ok(b.compare_with(Predicate::Ne, bit, 0))
    } else if from.is_int() && to.is_int() {
        let x = if style.saturate {
            integer::clamp_to(b, to, x, [style.from_signed, style.to_signed])
        } else {
            x
        };
        Ok(b.resize(to, x, style.from_signed))
    } else if from.is_int() && to.is_float() {
        Ok(int_to_float(b, to, x, style))
    } else if from.is_float() && to.is_int() {
        Ok(float_to_int(b, to, x, style))
    } else if from.is_float() && to.is_float() {
        Ok(float_to_float(b, to, x, style.rounding))
    } else {
        Err(mistyped())
    }
}

fn float_to_int(b: &mut Builder<'_>, to: Type, x: Value, style: Style) -> Value {
    let x = widen(b, x);
    let x = match style.rounding {
        None | Some(Rounding::RTZ) => x,
        Some(Rounding::RTE) => b.unary(UnaryOp::RoundEven, x),
        Some(Rounding::RTP) => b.unary(UnaryOp::Ceil, x),
        Some(Rounding::RTN) => b.unary(UnaryOp::Floor, x),
    };
    let how = if style.to_signed { Conversion::FloatToSigned } else { Conversion::FloatToUnsigned };
    let mut result = b.convert(how, to, x);
    if style.saturate {
        // Both bounds are zero or powers of two, which any float type holds exactly.
        let (least, most) = integer::range(to, style.to_signed);
        let [low, high] = [least, most + 1].map(|bound| b.float(b.ty(x), bound as f64));
        for (predicate, left, right, value) in [
            (Predicate::FLe, high, x, most),
            (Predicate::FLe, x, low, least),
            (Predicate::FUnordered, x, x, 0),
        ] {
            let (outside, value) =
                (b.compare(predicate, left, right), b.constant(to, value as u64));
            result = b.select(outside, value, result);
        }
    }
    result
}

fn int_to_float(b: &mut Builder<'_>, to: Type, x: Value, style: Style) -> Value {
    use BinaryOp::*;
    if to == Type::F16 {
        // What a float cannot hold exactly is far past a half's range, in any mode.
        let float = int_to_float(b, Type::F32, x, Style { rounding: None, ..style });
        return float_to_float(b, to, float, style.rounding);
    }
    let (from, digits, signed) = (b.ty(x), fraction_bits(to) + 1, style.from_signed);
    let rounding = style.rounding.unwrap_or(Rounding::RTE);
    if rounding == Rounding::RTE || from.bits() <= digits {
        let how = if signed { Conversion::SignedToFloat } else { Conversion::UnsignedToFloat };
        return b.convert(how, to, x);
    }
    // Cut the magnitude to the digits that fit, and step away from zero if the mode asks.
    let magnitude = if signed { integer::absolute(b, x) } else { x };
    let zeros = b.unary(UnaryOp::LeadingZeros, magnitude);
    let zeros = b.binary_with(UMin, zeros, (from.bits() - digits).into());
    let spare = b.constant(from, from.mask() >> digits);
    let spare = b.binary(UShr, spare, zeros);
    let lost = b.binary(And, magnitude, spare);
    let kept = b.binary(Xor, magnitude, lost);
    let mut result = b.convert(Conversion::UnsignedToFloat, to, kept);
    let negative = if signed { is_negative(b, x) } else { b.constant(Type::Bool, 0) };
    if rounding != Rounding::RTZ {
        let inexact = b.compare_with(Predicate::Ne, lost, 0);
        let outward = if rounding == Rounding::RTN { negative } else { b.not(negative) };
        let away = b.binary(And, inexact, outward);
        result = step(b, result, Add, away);
    }
    let negated = b.unary(UnaryOp::FNeg, result);
    b.select(negative, negated, result)
}

/// Where `condition` holds, the neighbour of `x` further from zero (`Add`) or nearer (`Sub`).
fn step(b: &mut Builder<'_>, x: Value, direction: BinaryOp, condition: Value) -> Value {
    let (bits, one) = (bits_of(b, x), b.resize(bits_type(b.ty(x)), condition, false));
    let moved = b.binary(direction, bits, one);
    b.bitcast(b.ty(x), moved)
}

/// A half as a float; any other value as it is.
pub fn widen(b: &mut Builder<'_>, x: Value) -> Value {
    if b.ty(x) == Type::F16 { b.convert(Conversion::Float, Type::F32, x) } else { x }
}

pub fn float_to_float(b: &mut Builder<'_>, to: Type, x: Value, mode: Option<Rounding>) -> Value {
    let x = match (b.ty(x), to) {
        (from, _) if from == to => return x,
        (Type::F16, Type::F64) => widen(b, x),
        (Type::F64, Type::F16) => round_to_odd(b, x),
        _ => x,
    };
    let near = b.convert(Conversion::Float, to, x);
    let mode = mode.unwrap_or(Rounding::RTE);
    if mode == Rounding::RTE || to.bits() > b.ty(x).bits() {
        return near;
    }
    let (overshot, fell_short) = compare_magnitudes(b, near, x);
    if mode == Rounding::RTZ {
        return step(b, near, BinaryOp::Sub, overshot);
    }
    let (inner, outer) =
        (step(b, near, BinaryOp::Sub, overshot), step(b, near, BinaryOp::Add, fell_short));
    let negative = is_negative(b, near);
    match mode {
        Rounding::RTP => b.select(negative, inner, outer),
        _ => b.select(negative, outer, inner),
    }
}

/// Whether the narrowed value `near` is further from zero than `x`, and whether it is nearer.
fn compare_magnitudes(b: &mut Builder<'_>, near: Value, x: Value) -> (Value, Value) {
    let back = b.convert(Conversion::Float, b.ty(x), near);
    let [back, x] = [back, x].map(|value| b.unary(UnaryOp::FAbs, value));
    (b.compare(Predicate::FLt, x, back), b.compare(Predicate::FLt, back, x))
}

/// A double as a float whose last bit is set if it is inexact, so that it can be rounded again.
fn round_to_odd(b: &mut Builder<'_>, x: Value) -> Value {
    let near = b.convert(Conversion::Float, Type::F32, x);
    let (overshot, fell_short) = compare_magnitudes(b, near, x);
    let inner = step(b, near, BinaryOp::Sub, overshot);
    let inexact = b.binary(BinaryOp::Or, overshot, fell_short);
    let (bits, sticky) = (bits_of(b, inner), b.resize(Type::I32, inexact, false));
    let odd = b.binary(BinaryOp::Or, bits, sticky);
    b.bitcast(Type::F32, odd)
}
