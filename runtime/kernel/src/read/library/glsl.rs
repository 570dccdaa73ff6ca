//! The instructions of `GLSL.std.450` on scalars and vectors.

use spirv::GlslStd450Op as Glsl;

use super::{Lanewise, Scalars, convert, float, geometric};
use crate::ir::BinaryOp::*;
use crate::ir::{Builder, Conversion, MathFn, Predicate, Type, UnaryOp, Value};
use crate::read::error::{Result, mistyped, require};

/// The function of OpenCL C that does the same, and whether its integers are signed.
pub fn twin(op: Glsl) -> Option<(&'static str, bool)> {
    let name = match op {
        Glsl::SAbs => return Some(("abs", true)),
        Glsl::SMin => return Some(("min", true)),
        Glsl::SMax => return Some(("max", true)),
        Glsl::SClamp => return Some(("clamp", true)),
        Glsl::Round | Glsl::RoundEven => "rint",
        Glsl::Trunc => "trunc",
        Glsl::FAbs => "fabs",
        Glsl::FSign => "sign",
        Glsl::Floor => "floor",
        Glsl::Ceil => "ceil",
        Glsl::Radians => "radians",
        Glsl::Degrees => "degrees",
        Glsl::Sin => "sin",
        Glsl::Cos => "cos",
        Glsl::Tan => "tan",
        Glsl::Asin => "asin",
        Glsl::Acos => "acos",
        Glsl::Atan => "atan",
        Glsl::Sinh => "sinh",
        Glsl::Cosh => "cosh",
        Glsl::Tanh => "tanh",
        Glsl::Asinh => "asinh",
        Glsl::Acosh => "acosh",
        Glsl::Atanh => "atanh",
        Glsl::Atan2 => "atan2",
        Glsl::Pow => "pow",
        Glsl::Exp => "exp",
        Glsl::Log => "log",
        Glsl::Exp2 => "exp2",
        Glsl::Log2 => "log2",
        Glsl::Sqrt => "sqrt",
        Glsl::InverseSqrt => "rsqrt",
        Glsl::FMin | Glsl::NMin | Glsl::UMin => "min",
        Glsl::FMax | Glsl::NMax | Glsl::UMax => "max",
        Glsl::FClamp | Glsl::NClamp | Glsl::UClamp => "clamp",
        Glsl::Step => "step",
        Glsl::SmoothStep => "smoothstep",
        Glsl::Fma => "mad",
        Glsl::Length => "fast_length",
        Glsl::Distance => "fast_distance",
        Glsl::Normalize => "fast_normalize",
        Glsl::Cross => "cross",
        _ => return None,
    };
    Some((name, false))
}

/// The instructions that treat each component alone, and that OpenCL C lacks or defines otherwise.
pub fn lanewise(op: Glsl) -> Option<Lanewise> {
    let (exact, wide) = (Lanewise::exact, Lanewise::widened);
    Some(match op {
        Glsl::SSign => exact("i", |b, x, _| {
            let raised = b.binary_with(SMax, x[0], u64::MAX);
            b.binary_with(SMin, raised, 1)
        }),
        Glsl::Fract => wide("f", |b, x, _| {
            let whole = b.unary(UnaryOp::Floor, x[0]);
            b.binary(FSub, x[0], whole)
        }),
        // In this form it is exact at both ends.
        Glsl::FMix => wide("fff", |b, x, _| {
            let one = b.float(b.ty(x[0]), 1.0);
            let rest = b.binary(FSub, one, x[2]);
            let first = b.binary(FMul, x[0], rest);
            b.fma(x[1], x[2], first)
        }),
        Glsl::Ldexp => wide("fn", |b, x, _| {
            let exponent = super::integer::clamp_to(b, Type::I32, x[1], [true; 2]);
            let exponent = b.resize(Type::I32, exponent, true);
            b.math(MathFn::Ldexp, &[x[0], exponent])
        }),
        Glsl::FindILsb => exact("i", |b, x, _| {
            let (place, none) =
                (b.unary(UnaryOp::TrailingZeros, x[0]), b.constant(b.ty(x[0]), u64::MAX));
            let is_zero = b.compare_with(Predicate::Eq, x[0], 0);
            b.select(is_zero, none, place)
        }),
        Glsl::FindUMsb => exact("i", |b, x, _| highest_bit(b, x[0])),
        Glsl::FindSMsb => exact("i", |b, x, _| {
            let sign = b.binary_with(SShr, x[0], (b.ty(x[0]).bits() - 1).into());
            let differing = b.binary(Xor, x[0], sign);
            highest_bit(b, differing)
        }),
        _ => return None,
    })
}

/// -1 if there is none.
fn highest_bit(b: &mut Builder<'_>, x: Value) -> Value {
    let top = b.constant(b.ty(x), (b.ty(x).bits() - 1).into());
    let zeros = b.unary(UnaryOp::LeadingZeros, x);
    b.binary(Sub, top, zeros)
}

/// Vulkan defines `OpFMod` and `OpFRem` by this formula, rather than exactly.
pub fn remainder(b: &mut Builder<'_>, x: &[Value], rounding: UnaryOp) -> Value {
    let quotient = b.binary(FDiv, x[0], x[1]);
    let whole = b.unary(rounding, quotient);
    let taken = b.binary(FMul, x[1], whole);
    b.binary(FSub, x[0], taken)
}

/// `FaceForward`, `Reflect` or `Refract`.
pub fn optics(b: &mut Builder<'_>, op: Glsl, mut args: Vec<Scalars>) -> Result<Scalars> {
    match op {
        Glsl::FaceForward => geometric::apply(b, &args, 3, face_forward),
        Glsl::Reflect => geometric::apply(b, &args, 2, |b, x| {
            let along = geometric::sum_of_products(b, &x[1], &x[0]);
            let factor = float::with(b, FMul, along, -2.0);
            x[0].iter()
                .zip(&x[1])
                .map(|(&incident, &normal)| b.fma(factor, normal, incident))
                .collect()
        }),
        _ => {
            let [incident, _, ratio] = &mut args[..] else { return Err(mistyped()) };
            let own = convert::float_to_float(b, b.ty(incident[0]), ratio[0], None);
            *ratio = Scalars::from_elem(own, incident.len());
            geometric::apply(b, &args, 3, refract)
        }
    }
}

fn face_forward(b: &mut Builder<'_>, x: &[Scalars]) -> Scalars {
    let along = geometric::sum_of_products(b, &x[2], &x[1]);
    let faces = b.compare_with(Predicate::FLt, along, 0);
    let turned = x[0].iter().map(|&normal| {
        let flipped = float::negate(b, normal);
        b.select(faces, normal, flipped)
    });
    turned.collect()
}

fn refract(b: &mut Builder<'_>, x: &[Scalars]) -> Scalars {
    let (ratio, along) = (x[2][0], geometric::sum_of_products(b, &x[1], &x[0]));
    let [zero, one] = [0.0, 1.0].map(|number| b.float(b.ty(ratio), number));
    let [along_squared, ratio_squared] = [along, ratio].map(|x| b.binary(FMul, x, x));
    let across = b.binary(FSub, one, along_squared);
    let bent = b.binary(FMul, ratio_squared, across);
    let rest = b.binary(FSub, one, bent);
    let (is_reflected, root) =
        (b.compare(Predicate::FLt, rest, zero), b.unary(UnaryOp::Sqrt, rest));
    let factor = b.fma(ratio, along, root);
    let components = x[0].iter().zip(&x[1]).map(|(&incident, &normal)| {
        let (first, second) = (b.binary(FMul, ratio, incident), b.binary(FMul, factor, normal));
        let refracted = b.binary(FSub, first, second);
        b.select(is_reflected, zero, refracted)
    });
    components.collect()
}

/// What each field of a packed word is.
#[derive(Clone, Copy)]
pub struct Field {
    pub ty: Type,
    /// The least value that it stands for, if it is normalized. The greatest is 1.
    least: Option<f64>,
}

impl Field {
    /// That of an instruction which packs or unpacks, and whether it packs.
    pub fn of(op: Glsl) -> Option<(Self, bool)> {
        let (ty, least, packs) = match op {
            Glsl::PackSnorm4x8 => (Type::I8, Some(-1.0), true),
            Glsl::PackUnorm4x8 => (Type::I8, Some(0.0), true),
            Glsl::PackSnorm2x16 => (Type::I16, Some(-1.0), true),
            Glsl::PackUnorm2x16 => (Type::I16, Some(0.0), true),
            Glsl::PackHalf2x16 => (Type::F16, None, true),
            Glsl::PackDouble2x32 => (Type::I32, None, true),
            Glsl::UnpackSnorm4x8 => (Type::I8, Some(-1.0), false),
            Glsl::UnpackUnorm4x8 => (Type::I8, Some(0.0), false),
            Glsl::UnpackSnorm2x16 => (Type::I16, Some(-1.0), false),
            Glsl::UnpackUnorm2x16 => (Type::I16, Some(0.0), false),
            Glsl::UnpackHalf2x16 => (Type::F16, None, false),
            Glsl::UnpackDouble2x32 => (Type::I32, None, false),
            _ => return None,
        };
        Some((Self { ty, least }, packs))
    }

    fn is_signed(self) -> bool {
        self.least.is_some_and(|least| least < 0.0)
    }

    /// The field that stands for 1.
    fn unit(self) -> i64 {
        (self.ty.mask() >> u32::from(self.is_signed())) as i64
    }

    pub fn encode(self, b: &mut Builder<'_>, x: Value) -> Result<Value> {
        require(b.ty(x) == if self.ty == Type::I32 { Type::I32 } else { Type::F32 })?;
        let Some(least) = self.least else {
            return Ok(convert::float_to_float(b, self.ty, x, None));
        };
        let [low, high] = [least, 1.0].map(|bound| b.float(Type::F32, bound));
        let clamped = float::clamp(b, x, low, high);
        let scaled = float::with(b, FMul, clamped, self.unit() as f64);
        let rounded = b.unary(UnaryOp::RoundEven, scaled);
        let whole = b.convert(Conversion::FloatToSigned, Type::I32, rounded);
        Ok(b.resize(self.ty, whole, false))
    }

    pub fn decode(self, b: &mut Builder<'_>, field: Value) -> Value {
        let Some(least) = self.least else { return convert::widen(b, field) };
        let whole = b.resize(Type::I32, field, self.is_signed());
        let scaled = b.fraction(whole, self.ty.bits(), self.unit());
        if self.is_signed() { float::with(b, FMax, scaled, least) } else { scaled }
    }
}
