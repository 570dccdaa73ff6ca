//! The result of each exact operation, on values held as bits. The interpreter and the constant
//! folder both use it.

use half::f16;

use super::{AtomicOp, BinaryOp, Conversion, Predicate, Type, UnaryOp};

/// The number that the bits of a float type stand for.
pub fn to_f64(ty: Type, bits: u64) -> f64 {
    match ty {
        Type::F16 => f16::from_bits(bits as u16).to_f64(),
        Type::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// The bits of the value of a float type that is nearest to `number`.
pub fn from_f64(ty: Type, number: f64) -> u64 {
    match ty {
        Type::F16 => f16::from_f32(round_to_odd(number)).to_bits().into(),
        Type::F32 => (number as f32).to_bits().into(),
        _ => number.to_bits(),
    }
}

/// Narrows so that a second rounding, to fewer bits still, gives the correctly rounded result.
fn round_to_odd(number: f64) -> f32 {
    let near = number as f32;
    if f64::from(near) == number || number.is_nan() {
        return near;
    }
    let overshot = f64::from(near).abs() > number.abs();
    f32::from_bits((near.to_bits() - u32::from(overshot)) | 1)
}

fn sign_bit(ty: Type) -> u64 {
    1 << (ty.bits() - 1)
}

/// `op x`.
#[inline]
pub fn unary(op: UnaryOp, ty: Type, x: u64) -> u64 {
    // A double has more than twice a float's digits, so rounding twice is harmless here.
    let float = |function: fn(f64) -> f64| from_f64(ty, function(to_f64(ty, x)));
    match op {
        UnaryOp::LeadingZeros => (x.leading_zeros() - (64 - ty.bits())).into(),
        UnaryOp::TrailingZeros => x.trailing_zeros().min(ty.bits()).into(),
        UnaryOp::CountOnes => x.count_ones().into(),
        UnaryOp::FNeg => x ^ sign_bit(ty),
        UnaryOp::FAbs => x & !sign_bit(ty),
        UnaryOp::Sqrt => float(f64::sqrt),
        UnaryOp::Floor => float(f64::floor),
        UnaryOp::Ceil => float(f64::ceil),
        UnaryOp::Trunc => float(f64::trunc),
        UnaryOp::RoundEven => float(f64::round_ties_even),
    }
}

/// `x op y`.
#[inline]
pub fn binary(op: BinaryOp, ty: Type, x: u64, y: u64) -> u64 {
    use BinaryOp::*;
    let (signed_x, signed_y) = (ty.signed(x), ty.signed(y));
    let signed_divisor = if y == 0 { 1 } else { signed_y };
    let count = y as u32 & (ty.bits() - 1);
    let floats = || (to_f64(ty, x), to_f64(ty, y));
    let float = |function: fn(f64, f64) -> f64| from_f64(ty, function(floats().0, floats().1));
    let pick_y = |test: fn(f64, f64) -> bool| if test(floats().0, floats().1) { y } else { x };
    let bits = match op {
        Add => x.wrapping_add(y),
        Sub => x.wrapping_sub(y),
        Mul => x.wrapping_mul(y),
        UMulHigh => ((u128::from(x) * u128::from(y)) >> ty.bits()) as u64,
        SMulHigh => ((i128::from(signed_x) * i128::from(signed_y)) >> ty.bits()) as u64,
        UDiv => x / y.max(1),
        SDiv => signed_x.wrapping_div(signed_divisor) as u64,
        URem => x % y.max(1),
        SRem => signed_x.wrapping_rem(signed_divisor) as u64,
        And => x & y,
        Or => x | y,
        Xor => x ^ y,
        Shl => x << count,
        UShr => x >> count,
        SShr => (signed_x >> count) as u64,
        RotateLeft => x << count | x >> ((ty.bits() - count) % ty.bits()),
        UMin => x.min(y),
        UMax => x.max(y),
        SMin => signed_x.min(signed_y) as u64,
        SMax => signed_x.max(signed_y) as u64,
        FAdd => float(|x, y| x + y),
        FSub => float(|x, y| x - y),
        FMul => float(|x, y| x * y),
        FDiv => float(|x, y| x / y),
        FMin => pick_y(|x, y| y < x || x.is_nan()),
        FMax => pick_y(|x, y| x < y || x.is_nan()),
        CopySign => x & !sign_bit(ty) | y & sign_bit(ty),
    };
    bits & ty.mask()
}

/// `x predicate y`, for arguments of type `ty`.
#[inline]
pub fn compare(predicate: Predicate, ty: Type, x: u64, y: u64) -> bool {
    match predicate {
        Predicate::Eq => x == y,
        Predicate::Ne => x != y,
        Predicate::ULt => x < y,
        Predicate::ULe => x <= y,
        Predicate::SLt => ty.signed(x) < ty.signed(y),
        Predicate::SLe => ty.signed(x) <= ty.signed(y),
        Predicate::FEq => to_f64(ty, x) == to_f64(ty, y),
        Predicate::FLt => to_f64(ty, x) < to_f64(ty, y),
        Predicate::FLe => to_f64(ty, x) <= to_f64(ty, y),
        Predicate::FUnordered => to_f64(ty, x).is_nan() || to_f64(ty, y).is_nan(),
    }
}

/// `x * y + z`, rounded once.
#[inline]
pub fn fma(ty: Type, x: u64, y: u64, z: u64) -> u64 {
    if ty == Type::F32 {
        let [x, y, z] = [x, y, z].map(|bits| f32::from_bits(bits as u32));
        x.mul_add(y, z).to_bits().into()
    } else {
        let [x, y, z] = [x, y, z].map(f64::from_bits);
        x.mul_add(y, z).to_bits()
    }
}

/// `x`, of type `from`, converted to `to`. A float that is out of an integer's range saturates.
#[inline]
pub fn convert(conversion: Conversion, from: Type, to: Type, x: u64) -> u64 {
    let bits = match conversion {
        Conversion::Truncate | Conversion::ZeroExtend | Conversion::Bitcast => x,
        Conversion::SignExtend => from.signed(x) as u64,
        Conversion::Float => from_f64(to, to_f64(from, x)),
        Conversion::SignedToFloat if to == Type::F32 => (from.signed(x) as f32).to_bits().into(),
        Conversion::SignedToFloat => (from.signed(x) as f64).to_bits(),
        Conversion::UnsignedToFloat if to == Type::F32 => (x as f32).to_bits().into(),
        Conversion::UnsignedToFloat => (x as f64).to_bits(),
        Conversion::FloatToSigned => {
            let most = (to.mask() >> 1) as i64;
            (to_f64(from, x) as i64).clamp(-most - 1, most) as u64
        }
        Conversion::FloatToUnsigned => (to_f64(from, x) as u64).min(to.mask()),
    };
    bits & to.mask()
}

/// What an atomic stores, if anything, where it finds `old`. `operand` gives its operands from 0 on.
#[inline]
pub fn atomic(op: AtomicOp, ty: Type, old: u64, operand: impl Fn(usize) -> u64) -> Option<u64> {
    match op {
        AtomicOp::Load => None,
        AtomicOp::Store | AtomicOp::Exchange => Some(operand(0)),
        AtomicOp::CompareExchange => (old == operand(0)).then(|| operand(1)),
        AtomicOp::Update(op) => Some(binary(op, ty, old, operand(0))),
    }
}

/// What an exclusive scan by `op` gives its first work-item.
pub fn identity(op: BinaryOp, ty: Type) -> u64 {
    match op {
        BinaryOp::Mul => 1,
        BinaryOp::And | BinaryOp::UMin => ty.mask(),
        BinaryOp::SMin => ty.mask() >> 1,
        BinaryOp::SMax => sign_bit(ty),
        BinaryOp::FMul => from_f64(ty, 1.0),
        BinaryOp::FMin => from_f64(ty, f64::INFINITY),
        BinaryOp::FMax => from_f64(ty, f64::NEG_INFINITY),
        _ => 0,
    }
}
