//! The last pass. Leaves arithmetic on 32 and 64 bits alone, with shifts and divisors that SPIR-V
//! defines, and bits counted in 32. A device needs no narrow integers and no halves for it.
//!
//! Afterwards `LeadingZeros` is the place of the highest bit, or -1. So nothing may fold it again.

use super::Options;
use super::words::{self, TWO};
use crate::ir::BinaryOp::{self, *};
use crate::ir::Conversion::{self, *};
use crate::ir::UnaryOp::{Ceil, Floor, RoundEven, Trunc};
use crate::ir::{Builder, Function, Op, Predicate, Type, UnaryOp, Value};
use crate::passes::edit::{Rewrite, rewrite};

pub fn legalize(function: &mut Function, options: &Options) {
    rewrite(function, |b, value| {
        let node = b.function[value].clone();
        Rewrite::Replace(match (node.op, &node.args[..]) {
            (Op::Unary(op), &[x]) if node.ty.is_int() => count_bits(b, op, x),
            (Op::Unary(op @ (Floor | Ceil | Trunc | RoundEven)), &[x])
                if node.ty == Type::F64 && !options.driver.habits.rounds_doubles =>
            {
                round_double(b, op, x)
            }
            (Op::Binary(FAdd | FSub | FMul | FDiv) | Op::Fma, args) => {
                let args = args.iter().map(|&arg| hide_zero(b, arg)).collect();
                b.function[value].args = args;
                return Rewrite::Keep;
            }
            (Op::Binary(And | Or | Xor), _) => return Rewrite::Keep,
            (Op::Binary(op), &[x, y]) if node.ty.is_int() => integer(b, op, x, y),
            (Op::Binary(op @ (FMin | FMax)), &[x, y]) => {
                let (less, more) = if op == FMin { (y, x) } else { (x, y) };
                let is_better = b.compare(Predicate::FLt, less, more);
                let is_nan = b.compare(Predicate::FUnordered, x, x);
                let takes_y = b.binary(Or, is_better, is_nan);
                b.select(takes_y, y, x)
            }
            (Op::Binary(CopySign), &[x, y]) => {
                let bits = Type::int_of_size(node.ty.size());
                let [x, y] = [x, y].map(|number| b.bitcast(bits, number));
                let [size, sign] = [(x, bits.mask() >> 1), (y, !(bits.mask() >> 1))]
                    .map(|(number, mask)| b.binary_with(And, number, mask));
                let both = b.binary(Or, size, sign);
                b.bitcast(node.ty, both)
            }
            (Op::Compare(test @ (Predicate::SLt | Predicate::SLe)), &[x, y])
                if b.ty(x) == Type::I64 && !options.driver.habits.compares_longs =>
            {
                let [x, y] = [x, y].map(|number| b.binary_with(Xor, number, 1 << 63));
                b.compare(
                    if test == Predicate::SLt { Predicate::ULt } else { Predicate::ULe },
                    x,
                    y,
                )
            }
            (Op::Compare(test @ (Predicate::SLt | Predicate::SLe)), &[x, y]) => {
                let [x, y] = [x, y].map(|number| widen(b, number, true));
                b.compare(test, x, y)
            }
            (Op::Convert(Float), &[x]) if node.ty == Type::F16 => to_half(b, x),
            (Op::Convert(Float), &[x]) if b.ty(x) == Type::F16 => from_half(b, x),
            (Op::Convert(how @ (SignedToFloat | UnsignedToFloat)), &[x]) => {
                let x = widen(b, x, how == SignedToFloat);
                b.convert(how, node.ty, x)
            }
            (Op::Convert(how @ (FloatToSigned | FloatToUnsigned)), &[x]) => {
                to_integer(b, how, node.ty, x, options.checked)
            }
            _ => return Rewrite::Keep,
        })
    });
}

/// lavapipe takes `x + 0` for `x` and `x * 0` for 0, which loses signs and NaNs.
fn hide_zero(b: &mut Builder<'_>, x: Value) -> Value {
    let ty = b.ty(x);
    let is_zero = |bits: &u64| bits & ty.mask() >> 1 == 0;
    let Some(bits) = b.function.as_constant(x).filter(is_zero) else { return x };
    let two = words::word(b, TWO);
    let hidden = b.binary_with(Xor, two, bits ^ 2);
    let hidden = b.resize(Type::int_of_size(ty.size()), hidden, false);
    b.bitcast(ty, hidden)
}

fn widen(b: &mut Builder<'_>, x: Value, signed: bool) -> Value {
    match (b.ty(x), b.function.as_constant(x)) {
        (Type::I32 | Type::I64, _) => x,
        (ty, Some(bits)) => {
            b.constant(Type::I32, if signed { ty.signed(bits) as u64 } else { bits })
        }
        (_, None) => b.resize(Type::I32, x, signed),
    }
}

fn count_bits(b: &mut Builder<'_>, op: UnaryOp, x: Value) -> Value {
    let (ty, mut x) = (b.ty(x), widen(b, x, false));
    if op == UnaryOp::TrailingZeros {
        let (zeros, below) = (b.binary_with(Xor, x, ty.mask()), b.binary_with(Sub, x, 1));
        x = b.binary(And, zeros, below);
    }
    let high = (ty == Type::I64).then(|| {
        let high = b.binary_with(UShr, x, 32);
        b.resize(Type::I32, high, false)
    });
    let low = b.resize(Type::I32, x, false);
    let count = if op == UnaryOp::LeadingZeros {
        let mut top = b.unary(op, low);
        if let Some(high) = high {
            let (is_low, upper) = (b.compare_with(Predicate::Eq, high, 0), b.unary(op, high));
            let upper = b.binary_with(Add, upper, 32);
            top = b.select(is_low, top, upper);
        }
        let last = b.constant(Type::I32, (ty.bits() - 1).into());
        b.binary(Sub, last, top)
    } else {
        let ones = b.unary(UnaryOp::CountOnes, low);
        high.map_or(ones, |high| {
            let more = b.unary(UnaryOp::CountOnes, high);
            b.binary(Add, ones, more)
        })
    };
    b.resize(ty, count, false)
}

/// In integers: the fraction is dropped, after adding what makes it carry if it should.
fn round_double(b: &mut Builder<'_>, op: UnaryOp, x: Value) -> Value {
    const SIGN: u64 = 1 << 63;
    let bits = b.bitcast(Type::I64, x);
    let (size, sign) = (b.binary_with(And, bits, !SIGN), b.binary_with(And, bits, SIGN));
    let [zero, half, one, significand] =
        [0, 0.5f64.to_bits(), 1f64.to_bits(), (1 << 52) - 1].map(|it| b.constant(Type::I64, it));
    let past_one = b.binary(Sub, size, one);
    let exponent = b.binary_with(UShr, past_one, 52);
    let whole_bits = b.binary_with(UMin, exponent, 52);
    let fraction = b.binary(UShr, significand, whole_bits);
    // What is added from 1 on, and whether a smaller number becomes 1.
    let (added, becomes_one) = match op {
        Trunc => (zero, b.constant(Type::Bool, 0)),
        RoundEven => {
            let whole = b.binary_with(Sub, whole_bits, 52);
            let places = b.binary(Sub, zero, whole);
            let (kept, under_half) =
                (b.binary(UShr, size, places), b.binary_with(UShr, fraction, 1));
            let is_odd = b.binary_with(And, kept, 1);
            let nearly_half = b.binary(Add, under_half, is_odd);
            (b.binary(And, nearly_half, fraction), b.compare(Predicate::ULt, half, size))
        }
        _ => {
            let grows = b.compare_with(Predicate::Eq, sign, if op == Floor { SIGN } else { 0 });
            let is_some = b.compare(Predicate::ULt, zero, size);
            (b.select(grows, fraction, zero), b.binary(And, grows, is_some))
        }
    };
    let (carried, whole) = (b.binary(Add, size, added), b.binary_with(Xor, fraction, u64::MAX));
    let (large, small) = (b.binary(And, carried, whole), b.select(becomes_one, one, zero));
    let size = if_below(b, size, 1f64.to_bits(), small, large);
    let bits = b.binary(Or, size, sign);
    b.bitcast(Type::F64, bits)
}

fn integer(b: &mut Builder<'_>, op: BinaryOp, x: Value, y: Value) -> Value {
    let (ty, signed) = (b.ty(x), matches!(op, SMulHigh | SDiv | SRem | SShr | SMin | SMax));
    let (bits, [x, y]) = (u64::from(ty.bits()), [x, y].map(|number| widen(b, number, signed)));
    let count = |b: &mut Builder<'_>, count: Value| match b.function.as_constant(count) {
        Some(known) => b.constant(b.ty(count), known % bits),
        None => b.binary_with(And, count, bits - 1),
    };
    let result = match op {
        Shl | UShr | SShr => {
            let count = count(b, y);
            b.binary(op, x, count)
        }
        RotateLeft => {
            let zero = b.constant(b.ty(y), 0);
            let back = b.binary(Sub, zero, y);
            let [up, down] = [(Shl, y), (UShr, back)].map(|(op, by)| {
                let by = count(b, by);
                b.binary(op, x, by)
            });
            b.binary(Or, up, down)
        }
        UMulHigh | SMulHigh if ty == Type::I64 => high_product(b, signed, x, y),
        UMulHigh | SMulHigh => {
            let [x, y] = [x, y].map(|number| b.resize(Type::I64, number, signed));
            let product = b.binary(Mul, x, y);
            b.binary_with(UShr, product, bits)
        }
        UDiv | URem | SDiv | SRem => divide(b, op, x, y),
        _ => b.binary(op, x, y),
    };
    b.resize(ty, result, false)
}

fn high_product(b: &mut Builder<'_>, signed: bool, x: Value, y: Value) -> Value {
    let halves = |b: &mut Builder<'_>, it| {
        [b.binary_with(And, it, u32::MAX.into()), b.binary_with(UShr, it, 32)]
    };
    let ([x0, x1], [y0, y1]) = (halves(b, x), halves(b, y));
    let multiply_add = |b: &mut Builder<'_>, x, y, more| {
        let product = b.binary(Mul, x, y);
        b.binary(Add, product, more)
    };
    let lowest = b.binary(Mul, x0, y0);
    let carry = b.binary_with(UShr, lowest, 32);
    let first = multiply_add(b, x1, y0, carry);
    let [low, high] = halves(b, first);
    let second = multiply_add(b, x0, y1, low);
    let carry = b.binary_with(UShr, second, 32);
    let carries = b.binary(Add, high, carry);
    let unsigned = multiply_add(b, x1, y1, carries);
    [(x, y), (y, x)].into_iter().filter(|_| signed).fold(unsigned, |result, (one, other)| {
        let sign = b.binary_with(SShr, one, 63);
        let excess = b.binary(And, sign, other);
        b.binary(Sub, result, excess)
    })
}

/// Neither 0 nor, with a sign, -1 is divided by. Vulkan has no remainder of negative numbers.
fn divide(b: &mut Builder<'_>, op: BinaryOp, x: Value, y: Value) -> Value {
    let ty = b.ty(x);
    let is_safe = b.function.as_constant(y).is_some_and(|bits| bits != 0 && bits != ty.mask());
    let divisor = match op {
        _ if is_safe => y,
        UDiv | URem => b.binary_with(UMax, y, 1),
        _ => {
            let (next, one) = (b.binary_with(Add, y, 1), b.constant(ty, 1));
            let is_unsafe = b.compare(Predicate::ULe, next, one);
            b.select(is_unsafe, one, y)
        }
    };
    let result = b.binary(if op == SRem { SDiv } else { op }, x, divisor);
    match op {
        SRem => {
            let whole = b.binary(Mul, result, divisor);
            b.binary(Sub, x, whole)
        }
        SDiv if !is_safe => {
            let (negates, zero) = (b.compare_with(Predicate::Eq, y, ty.mask()), b.constant(ty, 0));
            let negated = b.binary(Sub, zero, x);
            b.select(negates, negated, result)
        }
        _ => result,
    }
}

/// Out of range, a driver's result may differ between a check and its access. So if `checked`, the
/// float is first brought into range.
fn to_integer(
    b: &mut Builder<'_>,
    how: Conversion,
    ty: Type,
    mut x: Value,
    checked: bool,
) -> Value {
    let wide = if ty == Type::I64 { ty } else { Type::I32 };
    if checked {
        let span = 2f64.powi(wide.bits() as i32);
        let ends = if how == FloatToSigned { [-span / 2.0, span / 2.0] } else { [0.0, span] };
        let [least, end] = ends.map(|number| b.float(b.ty(x), number));
        for (less, more) in [(least, x), (x, end)] {
            let is_within = b.compare(Predicate::FLt, less, more);
            x = b.select(is_within, x, least);
        }
    }
    let result = b.convert(how, wide, x);
    b.resize(ty, result, false)
}

/// What a float's biased exponent has more than a half's, in its place.
const REBIAS: u64 = (127 - 15) << 23;
/// The bits of fraction that a float has more.
const DROPPED: u64 = 13;

/// `if size < limit { below } else { otherwise }`.
fn if_below(b: &mut Builder<'_>, size: Value, limit: u64, below: Value, otherwise: Value) -> Value {
    let is_below = b.compare_with(Predicate::ULt, size, limit);
    b.select(is_below, below, otherwise)
}

fn from_half(b: &mut Builder<'_>, half: Value) -> Value {
    let bits = b.bitcast(Type::I16, half);
    let bits = b.resize(Type::I32, bits, false);
    let (size, sign) = (b.binary_with(And, bits, 0x7fff), b.binary_with(And, bits, 0x8000));
    let (count, unit) =
        (b.convert(UnsignedToFloat, Type::F32, size), b.float(Type::F32, 2f64.powi(-24)));
    let subnormal = b.binary(FMul, count, unit);
    let (subnormal, raised) = (b.bitcast(Type::I32, subnormal), b.binary_with(Shl, size, DROPPED));
    let (normal, special) =
        (b.binary_with(Add, raised, REBIAS), b.binary_with(Add, raised, 2 * REBIAS));
    let large = if_below(b, size, 0x7c00, normal, special);
    let (size, sign) = (if_below(b, size, 0x400, subnormal, large), b.binary_with(Shl, sign, 16));
    let bits = b.binary(Or, size, sign);
    b.bitcast(Type::F32, bits)
}

fn to_half(b: &mut Builder<'_>, number: Value) -> Value {
    let bits = b.bitcast(Type::I32, number);
    let (size, top) = (b.binary_with(And, bits, 0x7fff_ffff), b.binary_with(UShr, bits, 16));
    // Beside 0.5, a float's last digit is that of a subnormal half.
    let (magnitude, rounder) = (b.bitcast(Type::F32, size), b.float(Type::F32, 0.5));
    let rounded = b.binary(FAdd, magnitude, rounder);
    let rounded = b.bitcast(Type::I32, rounded);
    let subnormal = b.binary_with(Sub, rounded, 0.5f32.to_bits().into());
    let kept = b.binary_with(UShr, size, DROPPED);
    let (is_odd, rebiased) =
        (b.binary_with(And, kept, 1), b.binary_with(Sub, size, REBIAS - 0xfff));
    let nearest = b.binary(Add, rebiased, is_odd);
    let normal = b.binary_with(UShr, nearest, DROPPED);
    let (normal, nan) = (b.binary_with(UMin, normal, 0x7c00), b.constant(Type::I32, 0x7e00));
    let large = if_below(b, size, 0x7f80_0001, normal, nan);
    let size = if_below(b, size, REBIAS + (1 << 23), subnormal, large);
    let sign = b.binary_with(And, top, 0x8000);
    let bits = b.binary(Or, size, sign);
    let bits = b.resize(Type::I16, bits, false);
    b.bitcast(Type::F16, bits)
}
