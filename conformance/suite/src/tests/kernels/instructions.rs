//! Instructions that other producers of SPIR-V use.

use super::numbers::{FLOAT, UINT};
use super::table::{Expect, GROUP, Input, Tables};
use crate::check::Outcome;
use crate::{Context, Test, test};

pub(super) const TESTS: &[Test] = &[test!(each_has_its_meaning, ["spirv.instructions"], SPIRV)];

fn each_has_its_meaning(cx: &Context) -> Outcome {
    let (source, spirv) = (include_str!("instructions.spvasm"), include_bytes!("instructions.spv"));
    Tables { source, spirv }.check(cx, "instructions", &[UINT], meaning)
}

fn meaning(row: &str, Input { bits, index, .. }: Input) -> Expect {
    let [a, b, c] = bits.map(|bits| bits as u32);
    let [sa, sb] = [a, b].map(|bits| i64::from(bits as i32));
    let [x, y] = [sa, sb].map(|signed| (signed >> 20) as f64 / 4.0);
    let real = |value| Expect::Real(FLOAT, value, 0.0);
    let signed_high = ((sa * sb) >> 32) as u32;
    let value = match row {
        "OpSMod" | "OpSRem" if sb == 0 || sa / sb > i32::MAX.into() => return Expect::Any,
        "OpSMod" => ((sa % sb + sb) % sb) as u32,
        "OpSRem" => (sa % sb) as u32,
        "OpBitCount" => a.count_ones(),
        "OpSatConvertSToU" => sa.max(0) as u32,
        "OpSatConvertUToS" => a.min(i32::MAX as u32),
        "OpIAddCarry" => a.overflowing_add(b).1.into(),
        "OpISubBorrow" => (a < b).into(),
        "OpUMulExtended" => ((u64::from(a) * u64::from(b)) >> 32) as u32,
        "OpSMulExtended" => signed_high,
        "FPRoundingMode RTP" => x.ceil() as i32 as u32,
        "SaturatedConversion" => x as u32,
        // SPIR-V leaves open the result for a divisor of zero, and the sign of a zero.
        "OpFMod" | "OpFRem" if y == 0.0 || x % y == 0.0 => return Expect::Any,
        "OpFMod" => return real(x - y * (x / y).floor()),
        "OpFRem" => return real(x % y),
        "OpDot" => return real(x * x + y * y),
        "OpFUnordLessThan" => (x == 0.0).into(),
        "OpVectorExtractDynamic" => [a, b, c][c as usize % 3],
        "OpVectorInsertDynamic" => [b, 1, b][c as usize % 3],
        "s_abs_diff" => sa.abs_diff(sb) as u32,
        "u_add_sat" => a.saturating_add(b),
        "s_mad_hi" => signed_high.wrapping_add(c),
        "fmax" => return real(x.max(y)),
        "OpGroupIAdd" => (index % GROUP) as u32,
        "OpAtomicIIncrement" => GROUP as u32,
        "OpSwitch" => u32::from(bits[1] == 1) + 2 * u32::from(bits[1] == u64::MAX),
        "OpPhi" => [a, b, a][c as usize % 3],
        _ => unreachable!("`{row}` has no definition"),
    };
    Expect::Integer(value.into())
}
