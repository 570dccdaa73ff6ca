//! Integer operators and functions, against arithmetic in 128 bits.

use crate::harness::ALL;
use crate::harness::numbers::{INT, Kind, Number, integers};
use crate::harness::table::{self, Expect, Table};

type Oracle = fn(Number, [i128; 3]) -> Option<i128>;

fn add(table: &mut Table, expression: &str, result: Number, oracle: Oracle) {
    let ty = table.ty;
    table.row(expression, result, move |x| {
        oracle(ty, x.map(|bits| ty.integer(bits))).map_or(Expect::Any, Expect::Integer)
    });
}

fn saturated(ty: Number, value: i128) -> Option<i128> {
    Some(value.clamp(ty.least(), ty.greatest()))
}

fn high_product(ty: Number, a: i128, b: i128) -> i128 {
    a.wrapping_mul(b) >> ty.bits
}

fn operators(ty: Number, width: usize) -> Table {
    let mut table = Table::new(ty, width, ty.triples());
    let rows: &[(&str, Oracle)] = &[
        ("a + b", |_, [a, b, _]| Some(a + b)),
        ("a - b", |_, [a, b, _]| Some(a - b)),
        ("a * b", |_, [a, b, _]| Some(a.wrapping_mul(b))),
        ("-a", |_, [a, ..]| Some(-a)),
        ("~a", |_, [a, ..]| Some(!a)),
        ("(a & b) | (a ^ c)", |_, [a, b, c]| Some((a & b) | (a ^ c))),
        // These have inputs with no defined result, which must not trap.
        ("a / b", |ty, [a, b, _]| a.checked_div(b).filter(|&q| q <= ty.greatest())),
        ("c % b", |ty, [_, b, c]| c.checked_rem(b).filter(|_| c / b <= ty.greatest())),
        ("a / (T)7", |_, [a, ..]| Some(a / 7)),
        ("a % (T)8", |_, [a, ..]| Some(a % 8)),
        ("a < b ? c : a", |_, [a, b, c]| Some(if a < b { c } else { a })),
    ];
    rows.iter().for_each(|&(expression, oracle)| add(&mut table, expression, ty, oracle));

    // A scalar is promoted to `int` before it is shifted; a vector is not.
    let bits = if width == 1 { ty.bits.max(INT.bits) } else { ty.bits };
    let count = move |b: u64| b % u64::from(bits);
    table.row("a << b", ty, move |[a, b, _]| Expect::Integer(ty.integer(a) << count(b)));
    table.row("a >> b", ty, move |[a, b, _]| Expect::Integer(ty.integer(a) >> count(b)));

    // Not on `b`: having divided by it, an optimizer takes it to be other than zero.
    type Condition = fn(i128, i128) -> bool;
    let conditions: [(&str, Condition); 9] = [
        ("a == c", |a, c| a == c),
        ("a != c", |a, c| a != c),
        ("a < c", |a, c| a < c),
        ("a <= c", |a, c| a <= c),
        ("a > c", |a, c| a > c),
        ("a >= c", |a, c| a >= c),
        ("a && c", |a, c| a != 0 && c != 0),
        ("a || c", |a, c| a != 0 || c != 0),
        ("!a", |a, _| a == 0),
    ];
    for (expression, holds) in conditions {
        table.condition(expression, move |[a, _, c]| holds(ty.integer(a), ty.integer(c)));
    }
    table
}

fn functions(ty: Number, width: usize) -> Table {
    let mut table = Table::new(ty, width, ty.triples());
    let rows: &[(&str, Oracle)] = &[
        ("add_sat(a, b)", |ty, [a, b, _]| saturated(ty, a + b)),
        ("sub_sat(a, b)", |ty, [a, b, _]| saturated(ty, a - b)),
        ("mad_sat(a, b, c)", |ty, [a, b, c]| saturated(ty, a.saturating_mul(b).saturating_add(c))),
        ("hadd(a, b)", |_, [a, b, _]| Some((a + b) >> 1)),
        ("rhadd(a, b)", |_, [a, b, _]| Some((a + b + 1) >> 1)),
        ("min(a, b)", |_, [a, b, _]| Some(a.min(b))),
        ("max(a, b)", |_, [a, b, _]| Some(a.max(b))),
        ("clamp(a, b, c)", |_, [a, b, c]| (b <= c).then(|| a.clamp(b, c))),
        ("mul_hi(a, b)", |ty, [a, b, _]| Some(high_product(ty, a, b))),
        ("mad_hi(a, b, c)", |ty, [a, b, c]| Some(high_product(ty, a, b) + c)),
        ("clz(a)", |ty, [a, ..]| Some((ty.wrap(a).leading_zeros() + ty.bits - 64).into())),
        ("ctz(a)", |ty, [a, ..]| Some(a.trailing_zeros().min(ty.bits).into())),
        ("popcount(a)", |ty, [a, ..]| Some(ty.wrap(a).count_ones().into())),
        ("rotate(a, b)", |ty, [a, b, _]| {
            let moved = i128::from(ty.wrap(a)) << b.rem_euclid(ty.bits.into());
            Some(moved | moved >> ty.bits)
        }),
        ("bitselect(a, b, c)", |_, [a, b, c]| Some(a & !c | b & c)),
    ];
    rows.iter().for_each(|&(expression, oracle)| add(&mut table, expression, ty, oracle));
    add(&mut table, "abs(a)", ty.unsigned(), |_, [a, ..]| Some(a.abs()));
    add(&mut table, "abs_diff(a, b)", ty.unsigned(), |_, [a, b, _]| Some((a - b).abs()));
    table.row("select(a, b, c)", ty, move |[a, b, c]| {
        let second = if width == 1 { c != 0 } else { ty.signed().integer(c) < 0 };
        Expect::Bits(if second { b } else { a })
    });
    if ty.bits < 64 {
        let expression = format!("upsample(a, as_{}(b))", ty.unsigned().name(width));
        let wide = Number { bits: 2 * ty.bits, ..ty };
        add(&mut table, &expression, wide, |ty, [a, b, _]| {
            Some(a << ty.bits | i128::from(ty.wrap(b)))
        });
    }
    if ty.bits == 32 {
        add(&mut table, "mul24(a >> 8, b >> 8)", ty, |_, [a, b, _]| Some((a >> 8) * (b >> 8)));
        add(&mut table, "mad24(a >> 8, b >> 8, c)", ty, |_, [a, b, c]| {
            Some((a >> 8) * (b >> 8) + c)
        });
    }
    table
}

/// Widths such that each occurs with a signed and an unsigned type.
fn vector_width(ty: Number) -> usize {
    match (ty.bits, ty.kind) {
        (8, _) => 4,
        (16, Kind::Signed) | (32, Kind::Unsigned) => 3,
        _ => 2,
    }
}

#[test]
fn scalar_operators_wrap_and_compare_by_sign() {
    table::check(ALL, integers().map(|ty| operators(ty, 1)));
}

#[test]
fn vector_operators_work_on_each_component() {
    table::check(ALL, integers().map(|ty| operators(ty, vector_width(ty))));
}

#[test]
fn scalar_functions_are_exact() {
    table::check(ALL, integers().map(|ty| functions(ty, 1)));
}

#[test]
fn vector_functions_are_exact() {
    table::check(ALL, integers().map(|ty| functions(ty, vector_width(ty))));
}

#[test]
fn a_scalar_argument_serves_every_component() {
    let mut table = Table::new(INT, 16, INT.triples());
    add(&mut table, "max(a, -3)", INT, |_, [a, ..]| Some(a.max(-3)));
    add(&mut table, "clamp(a, -3, 30)", INT, |_, [a, ..]| Some(a.clamp(-3, 30)));
    table::check(ALL, [table]);
}
