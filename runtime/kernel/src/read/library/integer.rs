//! The integer functions.

use smallvec::smallvec;

use super::{Call, Lanewise, Scalars, is_negative, sign_bit};
use crate::ir::BinaryOp::{self, *};
use crate::ir::{Builder, Predicate, Type, UnaryOp, Value};
use crate::read::error::{Result, require};

pub fn find(name: &str) -> Option<Lanewise> {
    let of = Lanewise::exact;
    Some(match name {
        "abs" => of("i", |b, x, signed| if signed { absolute(b, x[0]) } else { x[0] }),
        "abs_diff" => of("ii", |b, x, signed| {
            let high = b.binary(maximum(signed), x[0], x[1]);
            let low = b.binary(minimum(signed), x[0], x[1]);
            b.binary(Sub, high, low)
        }),
        "add_sat" => of("ii", add_sat),
        "sub_sat" => of("ii", sub_sat),
        "hadd" => of("ii", |b, x, signed| half_sum(b, x, signed, And, Add)),
        "rhadd" => of("ii", |b, x, signed| half_sum(b, x, signed, Or, Sub)),
        "min" => of("ii", |b, x, signed| b.binary(minimum(signed), x[0], x[1])),
        "max" => of("ii", |b, x, signed| b.binary(maximum(signed), x[0], x[1])),
        "clamp" => of("iii", |b, x, signed| {
            let raised = b.binary(maximum(signed), x[0], x[1]);
            b.binary(minimum(signed), raised, x[2])
        }),
        "clz" => of("i", |b, x, _| b.unary(UnaryOp::LeadingZeros, x[0])),
        "ctz" => of("i", |b, x, _| b.unary(UnaryOp::TrailingZeros, x[0])),
        "popcount" => of("i", |b, x, _| b.unary(UnaryOp::CountOnes, x[0])),
        "rotate" => of("ii", |b, x, _| b.binary(RotateLeft, x[0], x[1])),
        "mul_hi" => of("ii", |b, x, signed| b.binary(high_product(signed), x[0], x[1])),
        "mad_hi" => of("iii", |b, x, signed| multiply_add(b, high_product(signed), x)),
        "mad_sat" => of("iii", mad_sat),
        "mul24" => of("ii", |b, x, _| b.binary(Mul, x[0], x[1])),
        "mad24" => of("iii", |b, x, _| multiply_add(b, Mul, x)),
        "upsample" => of("ii", |b, x, _| {
            let narrow = b.ty(x[0]);
            let wide = Type::int_of_size(2 * narrow.size());
            let [high, low] = [x[0], x[1]].map(|half| b.resize(wide, half, false));
            let high = b.binary_with(Shl, high, narrow.bits().into());
            b.binary(Or, high, low)
        }),
        "bit_reverse" => of("i", reverse),
        "bitfield_insert" => of("iinn", insert_field),
        "bitfield_extract_signed" => of("inn", |b, x, _| extract_field(b, x, SShr)),
        "bitfield_extract_unsigned" => of("inn", |b, x, _| extract_field(b, x, UShr)),
        _ => return None,
    })
}

pub fn call(b: &mut Builder<'_>, call: &Call<'_>) -> Result<Option<Scalars>> {
    if !call.args.first().is_some_and(|first| b.ty(first[0]).is_int()) {
        return Ok(None);
    }
    if let Some(function) = find(call.name) {
        return function.apply(b, &call.args, call.signed).map(Some);
    }
    let (form, saturates) = match call.name.strip_prefix("dot_acc_sat") {
        Some(form) => (Some(form), true),
        None => (call.name.strip_prefix("dot"), false),
    };
    let signed = match form {
        Some("") => [call.signed, call.types.get(1).is_some_and(|ty| ty.signed)],
        Some("_4x8packed_uu_uint") => [false, false],
        Some("_4x8packed_ss_int") => [true, true],
        Some("_4x8packed_us_int") => [false, true],
        Some("_4x8packed_su_int") => [true, false],
        _ => return Ok(None),
    };
    let accumulator = saturates.then(|| call.single(b, 2, Type::is_int)).transpose()?;
    let vectors = [&call.arg(0)?[..], call.arg(1)?];
    Ok(Some(smallvec![dot(b, call.result()?.0, vectors, signed, accumulator)?]))
}

pub fn minimum(signed: bool) -> BinaryOp {
    if signed { SMin } else { UMin }
}

pub fn maximum(signed: bool) -> BinaryOp {
    if signed { SMax } else { UMax }
}

fn high_product(signed: bool) -> BinaryOp {
    if signed { SMulHigh } else { UMulHigh }
}

pub fn negate(b: &mut Builder<'_>, x: Value) -> Value {
    let zero = b.constant(b.ty(x), 0);
    b.binary(Sub, zero, x)
}

pub fn absolute(b: &mut Builder<'_>, x: Value) -> Value {
    let negated = negate(b, x);
    b.binary(SMax, x, negated)
}

/// The remainder that has the divisor's sign.
pub fn modulo(b: &mut Builder<'_>, x: &[Value], _: bool) -> Value {
    let rest = b.binary(SRem, x[0], x[1]);
    let signs = b.binary(Xor, rest, x[1]);
    let (differ, nonzero) = (is_negative(b, signs), b.compare_with(Predicate::Ne, rest, 0));
    let (wrong, moved) = (b.binary(And, differ, nonzero), b.binary(Add, rest, x[1]));
    b.select(wrong, moved, rest)
}

fn multiply_add(b: &mut Builder<'_>, multiply: BinaryOp, x: &[Value]) -> Value {
    let product = b.binary(multiply, x[0], x[1]);
    b.binary(Add, product, x[2])
}

/// Half of a sum that may not fit: the shared or the joint bits, with half of those that differ.
fn half_sum(b: &mut Builder<'_>, x: &[Value], signed: bool, bits: BinaryOp, op: BinaryOp) -> Value {
    let (base, differ) = (b.binary(bits, x[0], x[1]), b.binary(Xor, x[0], x[1]));
    let half = b.binary_with(if signed { SShr } else { UShr }, differ, 1);
    b.binary(op, base, half)
}

/// All ones if `x` is negative, else zero.
fn sign_fill(b: &mut Builder<'_>, x: Value) -> Value {
    b.binary_with(SShr, x, (b.ty(x).bits() - 1).into())
}

/// The end of the signed range that lies on the side of `x`.
fn limit_toward(b: &mut Builder<'_>, x: Value) -> Value {
    let fill = sign_fill(b, x);
    b.binary_with(Xor, fill, sign_bit(b.ty(x)) - 1)
}

/// `result`, or the limit on the side of `x` if its sign differs from those of `x` and `y`.
fn saturate_sum(b: &mut Builder<'_>, result: Value, x: Value, y: Value) -> Value {
    let [from_x, from_y] = [x, y].map(|term| b.binary(Xor, result, term));
    let both = b.binary(And, from_x, from_y);
    let (overflows, limit) = (is_negative(b, both), limit_toward(b, x));
    b.select(overflows, limit, result)
}

fn add_sat(b: &mut Builder<'_>, x: &[Value], signed: bool) -> Value {
    if signed {
        let sum = b.binary(Add, x[0], x[1]);
        return saturate_sum(b, sum, x[0], x[1]);
    }
    let room = b.not(x[0]);
    let added = b.binary(UMin, room, x[1]);
    b.binary(Add, x[0], added)
}

fn sub_sat(b: &mut Builder<'_>, x: &[Value], signed: bool) -> Value {
    if signed {
        let (difference, flipped) = (b.binary(Sub, x[0], x[1]), b.not(x[1]));
        return saturate_sum(b, difference, x[0], flipped);
    }
    let raised = b.binary(UMax, x[0], x[1]);
    b.binary(Sub, raised, x[1])
}

fn mad_sat(b: &mut Builder<'_>, x: &[Value], signed: bool) -> Value {
    let ty = b.ty(x[0]);
    if ty != Type::I64 {
        let wide =
            [x[0], x[1], x[2]].map(|x| b.resize(Type::int_of_size(2 * ty.size()), x, signed));
        let exact = multiply_add(b, Mul, &wide);
        let clamped = clamp_to(b, ty, exact, [signed; 2]);
        return b.resize(ty, clamped, signed);
    }
    // The sum in 128 bits fits if its upper half only extends the lower.
    let low = multiply_add(b, Mul, x);
    let carry = b.compare(Predicate::ULt, low, x[2]);
    let carry = b.resize(ty, carry, false);
    let mut high = multiply_add(b, high_product(signed), &[x[0], x[1], carry]);
    let (extension, limit) = if signed {
        let addend_high = sign_fill(b, x[2]);
        high = b.binary(Add, high, addend_high);
        (sign_fill(b, low), limit_toward(b, high))
    } else {
        (b.constant(ty, 0), b.constant(ty, u64::MAX))
    };
    let fits = b.compare(Predicate::Eq, high, extension);
    b.select(fits, low, limit)
}

fn reverse(b: &mut Builder<'_>, x: &[Value], _: bool) -> Value {
    (0..b.ty(x[0]).bits().ilog2()).fold(x[0], |x, level| {
        let width = 1u64 << level;
        let lower_of_each_pair = u64::MAX / ((1 << width) + 1);
        let low = b.binary_with(And, x, lower_of_each_pair);
        let high = b.binary_with(UShr, x, width);
        let (up, down) =
            (b.binary_with(Shl, low, width), b.binary_with(And, high, lower_of_each_pair));
        b.binary(Or, up, down)
    })
}

fn insert_field(b: &mut Builder<'_>, x: &[Value], _: bool) -> Value {
    let (ty, base) = (b.ty(x[0]), x[0]);
    let [offset, count] = [x[2], x[3]].map(|number| b.resize(ty, number, false));
    let (ones, spare) = (b.constant(ty, u64::MAX), negate(b, count));
    let mask = b.binary(UShr, ones, spare);
    let (mask, field) = (b.binary(Shl, mask, offset), b.binary(Shl, x[1], offset));
    let merged = super::relational::merge_bits(b, base, field, mask);
    let empty = b.compare_with(Predicate::Eq, count, 0);
    b.select(empty, base, merged)
}

fn extract_field(b: &mut Builder<'_>, x: &[Value], shift: BinaryOp) -> Value {
    let ty = b.ty(x[0]);
    let [offset, count] = [x[1], x[2]].map(|number| b.resize(ty, number, false));
    // Shift counts are taken modulo the width, so `-n` stands for `width - n`.
    let spare = negate(b, count);
    let above = b.binary(Sub, spare, offset);
    let top = b.binary(Shl, x[0], above);
    let field = b.binary(shift, top, spare);
    let empty = b.compare_with(Predicate::Eq, count, 0);
    b.select(empty, count, field)
}

/// The dot product of two vectors of integers, or of two words of four bytes each, added to an
/// accumulator with saturation.
pub fn dot(
    b: &mut Builder<'_>,
    ty: Type,
    vectors: [&[Value]; 2],
    signed: [bool; 2],
    accumulator: Option<Value>,
) -> Result<Value> {
    require(ty.is_int() && vectors[0].len() == vectors[1].len())?;
    let [xs, ys] = [0, 1].map(|side| {
        let components: Scalars = match *vectors[side] {
            [word] => [0, 8, 16, 24]
                .into_iter()
                .map(|shift| {
                    let moved = b.binary_with(UShr, word, shift);
                    b.resize(Type::I8, moved, false)
                })
                .collect(),
            _ => vectors[side].into(),
        };
        components.into_iter().map(|x| b.resize(ty, x, signed[side])).collect::<Scalars>()
    });
    let zero = b.constant(ty, 0);
    let sum = xs.into_iter().zip(ys).fold(zero, |sum, (x, y)| multiply_add(b, Mul, &[x, y, sum]));
    Ok(accumulator.map_or(sum, |start| add_sat(b, &[sum, start], signed != [false; 2])))
}

/// The least and the greatest value of an integer type.
pub fn range(ty: Type, signed: bool) -> (i128, i128) {
    let most = i128::from(ty.mask() >> u32::from(signed));
    (if signed { -most - 1 } else { 0 }, most)
}

/// The integer `x`, in its own type, brought into the range of `to`. `signed` is of each.
pub fn clamp_to(b: &mut Builder<'_>, to: Type, mut x: Value, signed: [bool; 2]) -> Value {
    let (from, to) = (range(b.ty(x), signed[0]), range(to, signed[1]));
    if to.0 > from.0 {
        x = b.binary_with(BinaryOp::SMax, x, to.0 as u64);
    }
    if to.1 < from.1 {
        x = b.binary_with(minimum(signed[0]), x, to.1 as u64);
    }
    x
}
