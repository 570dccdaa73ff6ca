//! Integer operators and functions, against arithmetic in 128 bits.

use super::numbers::INTEGERS;
use super::table::{Expect, Input, Tables};
use crate::check::Outcome;
use crate::{Context, Test, test};

pub(super) const TESTS: &[Test] = &[
    test!(operators_wrap_and_never_trap, ["integer.operators", "integer.division"], SPIRV),
    test!(functions_are_exact, ["integer.functions"], SPIRV),
];

const TABLES: Tables =
    Tables { source: include_str!("integers.cl"), spirv: include_bytes!("integers.spv") };

fn operators_wrap_and_never_trap(cx: &Context) -> Outcome {
    TABLES.check(cx, "operators", &INTEGERS, |row, Input { ty, bits, .. }| {
        let [a, b, c] = bits.map(|bits| ty.wrap(bits.into()));
        let count = b & i128::from(ty.bits - 1);
        let flags = |all: &[bool]| all.iter().rfold(0, |sum, &flag| 2 * sum + i128::from(flag));
        let is_undefined = b == 0 || a / b > ty.range().1;
        Expect::Integer(ty.wrap(match row {
            "(T)(a + b)" => a + b,
            "(T)(a - b)" => a - b,
            "(T)(a * b)" => a.wrapping_mul(b),
            "(T)-a" => -a,
            "(T)(a / b)" | "(T)(a % b)" if is_undefined => return Expect::Any,
            "(T)(a / b)" => a / b,
            "(T)(a % b)" => a % b,
            "(T)(a / 7 + a % 8)" => a / 7 + a % 8,
            "(T)(a & b | ~a ^ c)" => a & b | !a ^ c,
            _ if row.contains("<<") => a << count,
            _ if row.contains(">>") => a >> count,
            _ if row.contains("<=") => flags(&[a < b, a <= b, a > b, a >= b, a == b, a != b]),
            _ if row.contains("&&") => flags(&[a != 0 && b != 0, a != 0 || c != 0, a == 0]),
            _ => unreachable!("`{row}` has no definition"),
        }))
    })
}

fn functions_are_exact(cx: &Context) -> Outcome {
    TABLES.check(cx, "functions", &INTEGERS, |row, Input { ty, bits, .. }| {
        let [a, b, c] = bits.map(|bits| ty.wrap(bits.into()));
        let (pattern, high) = (a & ((1 << ty.bits) - 1), a.wrapping_mul(b) >> ty.bits);
        let name = row.trim_start_matches("(T)").split('(').next().unwrap_or(row);
        Expect::Integer(ty.wrap(match name {
            "abs" => a.abs(),
            "abs_diff" => (a - b).abs(),
            "add_sat" => ty.saturate(a + b),
            "sub_sat" => ty.saturate(a - b),
            "mad_sat" => ty.saturate(a.saturating_mul(b).saturating_add(c)),
            "hadd" => (a + b) >> 1,
            "rhadd" => (a + b + 1) >> 1,
            "clamp" => a.clamp(b.min(c), b.max(c)),
            "mul_hi" => high,
            "mad_hi" => high + c,
            "clz" => (pattern.leading_zeros() + ty.bits - 128).into(),
            "ctz" => a.trailing_zeros().min(ty.bits).into(),
            "popcount" => pattern.count_ones().into(),
            "rotate" => {
                let moved = pattern << b.rem_euclid(ty.bits.into());
                moved | moved >> ty.bits
            }
            "bitselect" => a & !c | b & c,
            "select" => [a, b][usize::from(c != 0)],
            "mad24" => ((a as i32 >> 8).wrapping_mul(b as i32 >> 8).wrapping_add(c as i32)).into(),
            _ => unreachable!("`{row}` has no definition"),
        }))
    })
}
