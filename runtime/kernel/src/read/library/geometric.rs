//! The geometric functions.

use smallvec::smallvec;

use super::{Call, Scalars, convert, float, relational};
use crate::ir::BinaryOp::*;
use crate::ir::{Builder, Predicate, Type, UnaryOp, Value};
use crate::read::error::{Result, require};

type Expand = fn(&mut Builder<'_>, &[Scalars]) -> Scalars;

pub fn call(b: &mut Builder<'_>, call: &Call<'_>) -> Result<Option<Scalars>> {
    let (arity, expand): (usize, Expand) = match call.name {
        "dot" => return dot(b, &call.args).map(Some),
        "cross" => {
            require(matches!(call.arg(0)?.len(), 3 | 4))?;
            (2, cross)
        }
        "length" => (1, |b, x| smallvec![length(b, &x[0])]),
        "fast_length" => (1, |b, x| smallvec![fast_length(b, &x[0])]),
        "distance" => (2, |b, x| {
            let between = difference(b, x);
            smallvec![length(b, &between)]
        }),
        "fast_distance" => (2, |b, x| {
            let between = difference(b, x);
            smallvec![fast_length(b, &between)]
        }),
        "normalize" => (1, normalize),
        "fast_normalize" => (1, |b, x| fast_normalize(b, &x[0])),
        _ => return Ok(None),
    };
    apply(b, &call.args, arity, expand).map(Some)
}

/// Checks that `args` are vectors of one float type, and expands a function of them.
pub fn apply(
    b: &mut Builder<'_>,
    args: &[Scalars],
    arity: usize,
    expand: Expand,
) -> Result<Scalars> {
    require(args.len() == arity && args.iter().all(|arg| arg.len() == args[0].len()))?;
    let ty = b.ty(args[0][0]);
    require(ty.is_float() && args.iter().flatten().all(|&x| b.ty(x) == ty))?;
    let widen = |arg: &Scalars| arg.iter().map(|&x| convert::widen(b, x)).collect();
    let wide: Vec<Scalars> = args.iter().map(widen).collect();
    Ok(expand(b, &wide).into_iter().map(|x| convert::float_to_float(b, ty, x, None)).collect())
}

pub fn dot(b: &mut Builder<'_>, args: &[Scalars]) -> Result<Scalars> {
    apply(b, args, 2, |b, x| smallvec![sum_of_products(b, &x[0], &x[1])])
}

pub fn sum_of_products(b: &mut Builder<'_>, xs: &[Value], ys: &[Value]) -> Value {
    let first = b.binary(FMul, xs[0], ys[0]);
    xs.iter().zip(ys).skip(1).fold(first, |sum, (&x, &y)| b.fma(x, y, sum))
}

fn difference(b: &mut Builder<'_>, args: &[Scalars]) -> Scalars {
    args[0].iter().zip(&args[1]).map(|(&x, &y)| b.binary(FSub, x, y)).collect()
}

/// Not fused, so that the cross product of a vector with itself is exactly zero.
fn cross(b: &mut Builder<'_>, args: &[Scalars]) -> Scalars {
    let (x, y) = (&args[0], &args[1]);
    let mut result = Scalars::from_elem(b.constant(b.ty(x[0]), 0), x.len());
    for (place, (i, j)) in [(1, 2), (2, 0), (0, 1)].into_iter().enumerate() {
        let (left, right) = (b.binary(FMul, x[i], y[j]), b.binary(FMul, x[j], y[i]));
        result[place] = b.binary(FSub, left, right);
    }
    result
}

fn fast_length(b: &mut Builder<'_>, xs: &[Value]) -> Value {
    let squares = sum_of_products(b, xs, xs);
    b.unary(UnaryOp::Sqrt, squares)
}

fn largest_magnitude(b: &mut Builder<'_>, xs: &[Value]) -> Value {
    let first = b.unary(UnaryOp::FAbs, xs[0]);
    xs[1..].iter().fold(first, |most, &x| {
        let size = b.unary(UnaryOp::FAbs, x);
        let larger = b.compare(Predicate::FLt, most, size);
        b.select(larger, size, most)
    })
}

/// A power of two that brings `largest` to where squares neither overflow nor underflow, and its
/// reciprocal.
fn safe_scale(b: &mut Builder<'_>, largest: Value) -> [Value; 2] {
    let ty = b.ty(largest);
    let (high, down, low, up) =
        if ty == Type::F32 { (60, -70, -40, 100) } else { (500, -600, -400, 700) };
    let power = |b: &mut Builder<'_>, exponent: i32| b.float(ty, libm::ldexp(1.0, exponent));
    let (high, low) = (power(b, high), power(b, low));
    let huge = b.compare(Predicate::FLt, high, largest);
    let tiny = b.compare(Predicate::FLt, largest, low);
    [1, -1].map(|sign| {
        let [down, up, one] = [down, up, 0].map(|exponent| power(b, sign * exponent));
        let not_huge = b.select(tiny, up, one);
        b.select(huge, down, not_huge)
    })
}

fn length(b: &mut Builder<'_>, xs: &[Value]) -> Value {
    let largest = largest_magnitude(b, xs);
    if xs.len() == 1 {
        return largest;
    }
    let [scale, back] = safe_scale(b, largest);
    let scaled: Scalars = xs.iter().map(|&x| b.binary(FMul, x, scale)).collect();
    let length = fast_length(b, &scaled);
    b.binary(FMul, length, back)
}

/// 1 for a vector of zeros, so that normalizing leaves it as it is.
fn nonzero_length(b: &mut Builder<'_>, xs: &[Value]) -> Value {
    let length = fast_length(b, xs);
    let (is_zero, one) = (b.compare_with(Predicate::FEq, length, 0), b.float(b.ty(length), 1.0));
    b.select(is_zero, one, length)
}

fn fast_normalize(b: &mut Builder<'_>, xs: &[Value]) -> Scalars {
    let length = nonzero_length(b, xs);
    if let &[x] = xs {
        return smallvec![b.binary(FDiv, x, length)];
    }
    let factor = float::reciprocal(b, length);
    xs.iter().map(|&x| b.binary(FMul, x, factor)).collect()
}

/// If any component is infinite, those count as 1 and the others as 0.
fn normalize(b: &mut Builder<'_>, args: &[Scalars]) -> Scalars {
    let largest = largest_magnitude(b, &args[0]);
    let ([scale, _], any_infinite) = (safe_scale(b, largest), relational::is_infinite(b, largest));
    let [zero, one] = [0.0, 1.0].map(|number| b.float(b.ty(largest), number));
    let scale = b.select(any_infinite, zero, scale);
    let scaled = args[0].iter().map(|&x| {
        let (finite, unit) = (b.binary(FMul, x, scale), b.binary(CopySign, one, x));
        let infinite = relational::is_infinite(b, x);
        b.select(infinite, unit, finite)
    });
    let scaled: Scalars = scaled.collect();
    let length = nonzero_length(b, &scaled);
    if let &[x] = &scaled[..] {
        return smallvec![b.binary(FDiv, x, length)];
    }
    // Scaling down would lose a small component, so there it comes after the division.
    let (factor, is_small) = (float::reciprocal(b, length), b.compare(Predicate::FLt, scale, one));
    let shrinks = b.binary(Xor, is_small, any_infinite);
    let last = b.select(shrinks, scale, one);
    let unit = |(&x, &scaled): (&Value, &Value)| {
        let x = b.select(shrinks, x, scaled);
        let divided = b.binary(FMul, x, factor);
        b.binary(FMul, divided, last)
    };
    args[0].iter().zip(&scaled).map(unit).collect()
}
