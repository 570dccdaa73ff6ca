//! Conversions between the types of numbers. A row's name says what it must do.

use super::floats::tables;
use super::numbers::{DOUBLE, Exact, FLOAT, HALF, Number, Rounding};
use super::table::{Expect, Input, Tables};
use crate::check::Outcome;
use crate::{Context, Test, test};

pub(super) const TESTS: &[Test] = &[
    test!(integers_and_floats_convert, ["convert.integers", "convert.rounding"], SPIRV),
    test!(doubles_convert, ["convert.rounding"], SPIRV | FLOAT64),
    test!(halves_convert, ["convert.rounding"], SPIRV | FLOAT16),
];

fn check(cx: &Context, ty: Number, source: &'static str, from: &[&str]) -> Outcome {
    tables(ty).check(cx, "to_integers", &[ty], converted)?;
    let from: Vec<Number> = from.iter().filter_map(|name| Number::named(name)).collect();
    Tables { source, ..tables(ty) }.check(cx, "widths", &from, converted)
}

fn integers_and_floats_convert(cx: &Context) -> Outcome {
    check(cx, FLOAT, include_str!("float.cl"), &["char", "ushort", "int", "uint", "long", "ulong"])
}

fn doubles_convert(cx: &Context) -> Outcome {
    check(cx, DOUBLE, include_str!("double.cl"), &["long", "ulong", "float", "double"])
}

fn halves_convert(cx: &Context) -> Outcome {
    check(cx, HALF, include_str!("half.cl"), &["int", "ulong", "half", "float"])
}

fn converted(row: &str, Input { ty: from, bits: [bits, ..], .. }: Input) -> Expect {
    let to = row.split(['_', '(']).nth(1).and_then(Number::named).expect("the row names a type");
    let rounding = match row.split_once("_rt").map(|(_, mode)| &mode[..1]) {
        Some("e") => Rounding::Even,
        Some("p") => Rounding::Up,
        Some("n") => Rounding::Down,
        None if to.is_float() => Rounding::Even,
        _ => Rounding::Zero,
    };
    let saturates = row.contains("_sat");
    let exact = match from.is_float().then(|| from.real(bits)) {
        None => Exact(from.wrap(bits.into()), 0),
        Some(x) if to.is_float() && (x == 0.0 || !x.is_finite()) => {
            return Expect::Real(to, x, 0.0);
        }
        Some(x) if x.is_nan() => return if saturates { Expect::Integer(0) } else { Expect::Any },
        Some(x) => Exact::of(x.clamp(f64::MIN, f64::MAX)),
    };
    if to.is_float() {
        return Expect::Real(to, to.round(exact, rounding), 0.0);
    }
    let whole = exact.in_units(0, rounding);
    match to.saturate(whole) {
        bounded if saturates || bounded == whole => Expect::Integer(bounded),
        _ if from.is_float() => Expect::Any,
        _ => Expect::Integer(to.wrap(whole)),
    }
}
