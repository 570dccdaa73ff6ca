//! The relational functions.

use smallvec::smallvec;

use super::{Call, Lanewise, Scalars, bits_of, fraction_bits, is_negative, sign_bit};
use crate::ir::BinaryOp::*;
use crate::ir::Predicate::*;
use crate::ir::{Builder, Type, Value, eval};
use crate::read::error::Result;

/// The tests of floats, which give a `Bool`.
pub fn find(name: &str) -> Option<Lanewise> {
    let (exact, wide) = (Lanewise::exact, Lanewise::widened);
    Some(match name {
        "isequal" => wide("ff", |b, x, _| b.compare(FEq, x[0], x[1])),
        "isnotequal" => wide("ff", |b, x, _| {
            let equal = b.compare(FEq, x[0], x[1]);
            b.not(equal)
        }),
        "isgreater" => wide("ff", |b, x, _| b.compare(FLt, x[1], x[0])),
        "isgreaterequal" => wide("ff", |b, x, _| b.compare(FLe, x[1], x[0])),
        "isless" => wide("ff", |b, x, _| b.compare(FLt, x[0], x[1])),
        "islessequal" => wide("ff", |b, x, _| b.compare(FLe, x[0], x[1])),
        "islessgreater" => wide("ff", |b, x, _| less_or_greater(b, x[0], x[1])),
        "isunordered" => wide("ff", |b, x, _| b.compare(FUnordered, x[0], x[1])),
        "isordered" => wide("ff", |b, x, _| {
            let unordered = b.compare(FUnordered, x[0], x[1]);
            b.not(unordered)
        }),
        "isnan" => wide("f", |b, x, _| b.compare(FUnordered, x[0], x[0])),
        "isinf" => exact("f", |b, x, _| is_infinite(b, x[0])),
        "isfinite" => exact("f", |b, x, _| {
            let size = magnitude_bits(b, x[0]);
            b.compare_with(SLt, size, infinity(b.ty(x[0])))
        }),
        "isnormal" => exact("f", |b, x, _| {
            let ty = b.ty(x[0]);
            let (size, least) = (magnitude_bits(b, x[0]), 1 << fraction_bits(ty));
            let above = b.binary_with(Sub, size, least);
            b.compare_with(ULt, above, infinity(ty) - least)
        }),
        "signbit" => exact("f", |b, x, _| is_negative(b, x[0])),
        _ => return None,
    })
}

pub fn call(b: &mut Builder<'_>, call: &Call<'_>) -> Result<Option<Scalars>> {
    let flags = match call.name {
        "any" | "all" => smallvec![top_bits(b, call.arg(0)?, call.name == "any")],
        "bitselect" => {
            return Lanewise::exact("aaa", bit_select).apply(b, &call.args, false).map(Some);
        }
        "select" => {
            // A vector's condition is the top bit of each component; a scalar's is any bit.
            let select = Lanewise::exact("aan", |b, x, is_vector| {
                let second =
                    if is_vector { is_negative(b, x[2]) } else { b.compare_with(Ne, x[2], 0) };
                b.select(second, x[1], x[0])
            });
            return select.apply(b, &call.args, call.arg(2)?.len() > 1).map(Some);
        }
        name => match find(name) {
            Some(test) => test.apply(b, &call.args, false)?,
            None => return Ok(None),
        },
    };
    // True is 1 in a scalar, and -1 in a vector.
    let (ty, count) = call.result()?;
    Ok(Some(flags.into_iter().map(|flag| b.resize(ty, flag, count > 1)).collect()))
}

/// Whether the top bit is set in `any` component, or else in all. There is at least one.
pub fn top_bits(b: &mut Builder<'_>, components: &[Value], any: bool) -> Value {
    let join = if any { Or } else { And };
    let joined = components[1..].iter().fold(components[0], |x, &y| b.binary(join, x, y));
    if b.ty(joined) == Type::Bool { joined } else { is_negative(b, joined) }
}

fn infinity(ty: Type) -> u64 {
    eval::from_f64(ty, f64::INFINITY)
}

fn magnitude_bits(b: &mut Builder<'_>, x: Value) -> Value {
    let bits = bits_of(b, x);
    b.binary_with(And, bits, sign_bit(b.ty(x)) - 1)
}

pub fn is_infinite(b: &mut Builder<'_>, x: Value) -> Value {
    let size = magnitude_bits(b, x);
    b.compare_with(Eq, size, infinity(b.ty(x)))
}

pub fn less_or_greater(b: &mut Builder<'_>, x: Value, y: Value) -> Value {
    let (less, greater) = (b.compare(FLt, x, y), b.compare(FLt, y, x));
    b.binary(Or, less, greater)
}

/// The bits of `y` where `mask` is set, and of `x` elsewhere.
pub fn merge_bits(b: &mut Builder<'_>, x: Value, y: Value, mask: Value) -> Value {
    let differ = b.binary(Xor, x, y);
    let changes = b.binary(And, differ, mask);
    b.binary(Xor, x, changes)
}

fn bit_select(b: &mut Builder<'_>, args: &[Value], _: bool) -> Value {
    let [x, y, mask] = [args[0], args[1], args[2]].map(|x| bits_of(b, x));
    let merged = merge_bits(b, x, y, mask);
    b.bitcast(b.ty(args[0]), merged)
}
