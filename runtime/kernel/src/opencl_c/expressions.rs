//! The pure operations, as expressions on operands that are variables or literals.
//!
//! An integer is unsigned, and its result is cut to its width where it is assigned. A half is held
//! as its bits.

use crate::ir::{BinaryOp, Conversion, MathFn, Predicate, Type, UnaryOp};

pub fn type_name(ty: Type) -> &'static str {
    match ty {
        Type::Void => "void",
        Type::Bool => "bool",
        Type::I8 => "uchar",
        Type::I16 | Type::F16 => "ushort",
        Type::I32 => "uint",
        Type::I64 | Type::Ptr(_) => "ulong",
        Type::F32 => "float",
        Type::F64 => "double",
    }
}

/// The signed twin of an integer type.
pub fn signed_name(ty: Type) -> &'static str {
    type_name(ty).trim_start_matches('u')
}

pub fn signed(ty: Type, x: &str) -> String {
    format!("as_{}({x})", signed_name(ty))
}

pub fn literal(ty: Type, bits: u64) -> String {
    match ty {
        Type::F32 => format!("as_float({bits:#x}u)"),
        Type::F64 => format!("as_double({bits:#x}UL)"),
        Type::I32 => format!("{bits}u"),
        Type::I64 | Type::Ptr(_) if bits >> 32 == 0 => format!("{bits}UL"),
        Type::I64 | Type::Ptr(_) => format!("{bits:#x}UL"),
        _ => format!("(({}){bits})", type_name(ty)),
    }
}

pub fn unary(op: UnaryOp, ty: Type, x: &str) -> String {
    let function = match op {
        UnaryOp::LeadingZeros => "clz",
        UnaryOp::TrailingZeros => {
            return format!("popcount(({})(~{x} & ({x} - 1)))", type_name(ty));
        }
        UnaryOp::CountOnes => "popcount",
        UnaryOp::FNeg => "-",
        UnaryOp::FAbs => "fabs",
        UnaryOp::Sqrt => "sqrt",
        UnaryOp::Floor => "floor",
        UnaryOp::Ceil => "ceil",
        UnaryOp::Trunc => "trunc",
        UnaryOp::RoundEven => "rint",
    };
    format!("{function}({x})")
}

pub fn binary(op: BinaryOp, ty: Type, x: &str, y: &str) -> String {
    use BinaryOp::*;
    let (name, [sx, sy]) = (type_name(ty), [x, y].map(|operand| signed(ty, operand)));
    // C would make an `int` of a narrow integer, and that must not overflow.
    let wide = if ty.bits() < 32 { format!("(uint){x}") } else { x.to_owned() };
    let count = format!("({y} & {})", ty.bits() - 1);
    match op {
        Add | FAdd => format!("{x} + {y}"),
        Sub | FSub => format!("{x} - {y}"),
        Mul | FMul => format!("{wide} * {y}"),
        FDiv => format!("{x} / {y}"),
        UMulHigh => format!("mul_hi({x}, {y})"),
        SMulHigh => format!("mul_hi({sx}, {sy})"),
        UDiv => format!("{x} / ({y} ? {y} : 1)"),
        URem => format!("{x} % ({y} ? {y} : 1)"),
        // Neither 0 nor -1 is divided by.
        SDiv => {
            format!("({name})({sx} / (({name})({y} + 1) > 1 ? {sy} : 1)) * ({sy} == -1 ? -1 : 1)")
        }
        SRem => format!("{sx} % (({name})({y} + 1) > 1 ? {sy} : 1)"),
        And => format!("{x} & {y}"),
        Or => format!("{x} | {y}"),
        Xor => format!("{x} ^ {y}"),
        Shl => format!("{wide} << {count}"),
        UShr => format!("{x} >> {count}"),
        SShr => format!("{sx} >> {count}"),
        RotateLeft => format!("rotate({x}, {y})"),
        UMin => format!("min({x}, {y})"),
        UMax => format!("max({x}, {y})"),
        SMin => format!("min({sx}, {sy})"),
        SMax => format!("max({sx}, {sy})"),
        FMin => format!("({y} < {x}) | isnan({x}) ? {y} : {x}"),
        FMax => format!("({x} < {y}) | isnan({x}) ? {y} : {x}"),
        CopySign => format!("copysign({x}, {y})"),
    }
}

pub fn compare(predicate: Predicate, ty: Type, x: &str, y: &str) -> String {
    use Predicate::*;
    match predicate {
        Eq | FEq => format!("{x} == {y}"),
        Ne => format!("{x} != {y}"),
        ULt | FLt => format!("{x} < {y}"),
        ULe | FLe => format!("{x} <= {y}"),
        SLt => format!("{} < {}", signed(ty, x), signed(ty, y)),
        SLe => format!("{} <= {}", signed(ty, x), signed(ty, y)),
        FUnordered => format!("isunordered({x}, {y})"),
    }
}

/// A float that is out of an integer's range is undefined in C, unless the conversion `saturates`.
pub fn convert(conversion: Conversion, from: Type, to: Type, x: &str, saturates: bool) -> String {
    let (name, suffix) = (type_name(to), if saturates { "_sat" } else { "" });
    match conversion {
        Conversion::Float if from == Type::F16 => format!("from_half({x})"),
        Conversion::Float if to == Type::F16 => format!("to_half({x})"),
        Conversion::SignExtend if from == Type::Bool => format!("-({name}){x}"),
        Conversion::Truncate | Conversion::ZeroExtend | Conversion::Float => format!("({name}){x}"),
        Conversion::SignExtend => format!("({name}){}", signed(from, x)),
        Conversion::SignedToFloat => format!("convert_{name}({})", signed(from, x)),
        Conversion::UnsignedToFloat => format!("convert_{name}({x})"),
        Conversion::FloatToSigned => format!("convert_{}{suffix}({x})", signed_name(to)),
        Conversion::FloatToUnsigned => format!("convert_{name}{suffix}({x})"),
        Conversion::Bitcast => format!("as_{name}({x})"),
    }
}

/// The functions that convert halves, which need no extension.
pub const HALF_FUNCTIONS: &str = "\
float from_half(ushort bits) {
    ushort cell;
    *(private ushort_a *)&cell = bits;
    return vload_half(0, (const private half *)&cell);
}
ushort to_half(float number) {
    ushort cell;
    vstore_half_rte(number, 0, (private half *)&cell);
    return *(private ushort_a *)&cell;
}
";

/// It may use the `int` named `second`.
pub fn math(function: MathFn, operands: &[String]) -> String {
    let all = operands.join(", ");
    match function {
        MathFn::FrexpFraction => format!("frexp({all}, &second)"),
        MathFn::FrexpExponent => format!("(frexp({all}, &second), second)"),
        MathFn::LgammaSign => format!("(lgamma_r({all}, &second), second)"),
        MathFn::RemquoQuotient => format!("(remquo({all}, &second), second % 128)"),
        MathFn::Ldexp | MathFn::Pown | MathFn::Rootn => {
            format!("{}({}, as_int({}))", function.name(), operands[0], operands[1])
        }
        _ => format!("{}({all})", function.name()),
    }
}
