//! The pure operations, on scalars and vectors alike. None can trap or make poison, so they run
//! on lanes that are off too.

use std::mem::offset_of;

use raddle_kernel::ir::{BinaryOp, Conversion, MathFn, Op, Predicate, Space, Type, UnaryOp, Value};
use smallvec::SmallVec;

use super::body::{Body, routine_name};
use super::writer::{Element, Operand, Ty, Writer};
use crate::abi::Launch;
use crate::compiler::shapes::Form;
use crate::isa::Isa;

impl Body<'_> {
    pub fn pure(&mut self, value: Value) -> Operand {
        if let Some(result) = self.on_halves(value) {
            return result;
        }
        let node = &self.function[value];
        let mut args: SmallVec<[Operand; 3]> = SmallVec::new();
        for (index, &arg) in node.args.iter().enumerate() {
            let may_stay_scalar = index == 0 && matches!(node.op, Op::Select | Op::PtrAdd);
            let stays = may_stay_scalar && self.form(arg) == Form::Uniform;
            args.push(if stays { self.held(arg) } else { self.held_like(arg, value) });
        }
        let from = self.function[node.args[0]].ty;
        match node.op {
            Op::Unary(op) => unary(self.w, op, args[0]),
            Op::Binary(op) => binary(self.w, op, args[0], args[1]),
            Op::Compare(predicate) => {
                let condition = self.w.compare(test_of(predicate), args[0], args[1]);
                self.mask_of(condition)
            }
            Op::Fma => self.w.operate("fma", &args),
            Op::Select => {
                let condition = self.condition_of(args[0]);
                self.w.select(condition, args[1], args[2])
            }
            Op::Convert(conversion) => {
                let x = if from == Type::Bool { self.condition_of(args[0]) } else { args[0] };
                convert(self.w, conversion, x, from, node.ty)
            }
            Op::Math(MathFn::Rsqrt) => reciprocal_root(self.w, self.isa, args[0]),
            Op::Math(function) => self.math(function, from, self.ty(value), &args),
            Op::PtrAdd => self.w.offset(args[0], args[1]),
            Op::PointsInto(space) => self.points_into(args[0], space),
            op => unreachable!("{op:?} has been lowered"),
        }
    }

    /// An operation that is done in floats and rounded to a half gives what that on halves does.
    fn on_halves(&mut self, value: Value) -> Option<Operand> {
        use BinaryOp::*;
        let function = self.function;
        let converted = |value: Value| {
            (function[value].op == Op::Convert(Conversion::Float)).then(|| function[value].args[0])
        };
        let is_half = |value: &Value| function[*value].ty == Type::F16;
        let wide =
            &function[converted(value).filter(|_| is_half(&value) && self.isa.has_halves())?];
        let Op::Binary(op @ (FAdd | FSub | FMul | FDiv)) = wide.op else { return None };
        let [x, y] = [0, 1].map(|index| converted(wide.args[index]).filter(is_half));
        let [x, y] = [x?, y?].map(|half| {
            let bits = self.held_like(half, value);
            self.w.reinterpret(bits, Element::Half)
        });
        let result = binary(self.w, op, x, y);
        Some(self.w.reinterpret(result, Element::Int(16)))
    }

    fn math(&mut self, function: MathFn, ty: Type, result: Ty, args: &[Operand]) -> Operand {
        let routine = (function, ty, result.lanes);
        self.calls.push(routine);
        let call = self.w.call(
            format_args!("fastcc {result} {}", routine_name(routine)),
            Some(result),
            args,
        );
        call.unwrap_or(args[0])
    }

    fn points_into(&mut self, pointer: Operand, space: Space) -> Operand {
        let around = self.surroundings.as_ref().expect("only kernels have generic pointers");
        let (launch, scratch, local_start) = (around.launch, around.scratch, around.local_start);
        let total = self.w.load_at(Ty::I64, launch, offset_of!(Launch, scratch_bytes));
        let [address, start, total] = [pointer, scratch, total].map(|x| {
            let bits = self.w.reinterpret(x, Element::Int(64));
            self.w.splat(bits, pointer.ty.lanes)
        });
        let offset = self.w.binary("sub", address, start);
        let in_scratch = self.w.compare("icmp ult", offset, total);
        let is_private = self.w.compare_with("icmp ult", offset, local_start);
        let condition = match space {
            Space::Private => is_private,
            Space::Local => self.w.binary("xor", in_scratch, is_private),
            _ => {
                let is_null = self.w.compare_with("icmp eq", address, 0);
                let is_other = self.w.binary("or", is_null, in_scratch);
                self.w.not(is_other)
            }
        };
        self.mask_of(condition)
    }
}

fn test_of(predicate: Predicate) -> &'static str {
    match predicate {
        Predicate::Eq => "icmp eq",
        Predicate::Ne => "icmp ne",
        Predicate::ULt => "icmp ult",
        Predicate::ULe => "icmp ule",
        Predicate::SLt => "icmp slt",
        Predicate::SLe => "icmp sle",
        Predicate::FEq => "fcmp oeq",
        Predicate::FLt => "fcmp olt",
        Predicate::FLe => "fcmp ole",
        Predicate::FUnordered => "fcmp uno",
    }
}

fn unary(w: &mut Writer, op: UnaryOp, x: Operand) -> Operand {
    let zero_is_defined = Ty::BOOL.constant(0);
    match op {
        UnaryOp::LeadingZeros => w.operate("ctlz", &[x, zero_is_defined]),
        UnaryOp::TrailingZeros => w.operate("cttz", &[x, zero_is_defined]),
        UnaryOp::CountOnes => w.operate("ctpop", &[x]),
        UnaryOp::FNeg => w.value(x.ty, format_args!("fneg {x:#}")),
        UnaryOp::FAbs => w.operate("fabs", &[x]),
        UnaryOp::Sqrt => w.operate("sqrt", &[x]),
        UnaryOp::Floor => w.operate("floor", &[x]),
        UnaryOp::Ceil => w.operate("ceil", &[x]),
        UnaryOp::Trunc => w.operate("trunc", &[x]),
        // Kernels always run in the default rounding mode.
        UnaryOp::RoundEven => w.operate("rint", &[x]),
        _ => unreachable!("{op:?} has no code"),
    }
}

pub fn binary(w: &mut Writer, op: BinaryOp, x: Operand, y: Operand) -> Operand {
    use BinaryOp::*;
    let shift = |w: &mut Writer, name: &str| {
        let count = w.binary_with("and", y, (y.ty.bits() - 1).into());
        w.binary(name, x, count)
    };
    match op {
        Add => w.binary("add", x, y),
        Sub => w.binary("sub", x, y),
        Mul => w.multiply(x, y),
        And => w.binary("and", x, y),
        Or => w.binary("or", x, y),
        Xor => w.binary("xor", x, y),
        FAdd => w.binary("fadd", x, y),
        FSub => w.binary("fsub", x, y),
        FMul => w.binary("fmul", x, y),
        FDiv => w.binary("fdiv", x, y),
        Shl => shift(w, "shl"),
        UShr => shift(w, "lshr"),
        SShr => shift(w, "ashr"),
        RotateLeft => w.operate("fshl", &[x, x, y]),
        UMin => w.operate("umin", &[x, y]),
        UMax => w.operate("umax", &[x, y]),
        SMin => w.operate("smin", &[x, y]),
        SMax => w.operate("smax", &[x, y]),
        CopySign => w.operate("copysign", &[x, y]),
        UMulHigh | SMulHigh => w.multiply_high(x, y, op == SMulHigh),
        UDiv | SDiv => divide(w, x, y, op == SDiv),
        URem | SRem => {
            let quotient = divide(w, x, y, op == SRem);
            let divisor = nonzero(w, y);
            let whole = w.binary("mul", quotient, divisor);
            w.binary("sub", x, whole)
        }
        FMin | FMax => {
            let y_is_beyond =
                if op == FMin { w.compare("fcmp olt", y, x) } else { w.compare("fcmp olt", x, y) };
            let chosen = w.select(y_is_beyond, y, x);
            let x_is_nan = w.compare("fcmp uno", x, x);
            w.select(x_is_nan, y, chosen)
        }
        _ => unreachable!("{op:?} has no code"),
    }
}

/// A root and a division take ten times as long as the CPU's estimate with a step of Newton's.
fn reciprocal_root(w: &mut Writer, isa: &Isa, x: Operand) -> Operand {
    let constant = |number: f64| match x.ty.element {
        Element::Float => x.ty.constant((number as f32).to_bits().into()),
        _ => x.ty.constant(number.to_bits()),
    };
    if x.ty.element != Element::Float || !isa.estimates_roots() {
        let root = unary(w, UnaryOp::Sqrt, x);
        return w.binary("fdiv", constant(1.0), root);
    }
    let estimate = estimate_reciprocal_root(w, x);
    let root = w.binary("fmul", x, estimate);
    let negated = unary(w, UnaryOp::FNeg, root);
    let miss = w.operate("fma", &[negated, estimate, constant(1.0)]);
    let half = w.binary("fmul", estimate, constant(0.5));
    let refined = w.operate("fma", &[half, miss, estimate]);
    // For zero and infinity the estimate is exact, and the step is NaN.
    let is_ordinary = w.compare("fcmp ord", root, root);
    w.select(is_ordinary, refined, estimate)
}

/// To 14 bits, and alike at every width.
fn estimate_reciprocal_root(w: &mut Writer, x: Operand) -> Operand {
    match x.ty.lanes {
        1 => {
            let four = w.splat(x, 4);
            let estimates = estimate_reciprocal_root(w, four);
            w.lane(estimates, 0)
        }
        2 => {
            let four = w.shuffle([x; 2], 0..4);
            let estimates = estimate_reciprocal_root(w, four);
            w.shuffle([estimates; 2], 0..2)
        }
        lanes @ ..=16 => {
            let args = [x, x.ty.constant(0), Ty::int(lanes.max(8)).constant(u64::MAX)];
            let name = format_args!("x86.avx512.rsqrt14.ps.{}", 32 * lanes);
            w.intrinsic(name, Some(x.ty), &args).unwrap_or(x)
        }
        lanes => {
            let halves = [0, lanes / 2].map(|first| {
                let half = w.shuffle([x; 2], first..first + lanes / 2);
                estimate_reciprocal_root(w, half)
            });
            w.shuffle(halves, 0..lanes)
        }
    }
}

fn nonzero(w: &mut Writer, divisor: Operand) -> Operand {
    let is_zero = w.compare_with("icmp eq", divisor, 0);
    w.select(is_zero, divisor.ty.constant(1), divisor)
}

fn divide(w: &mut Writer, x: Operand, y: Operand, signed: bool) -> Operand {
    // No CPU has vector division of integers, but a float with enough digits divides them exactly.
    let in_floats = x.ty.lanes > 1 && x.ty.bits() <= 32 && y.as_constant().is_none();
    let quotient = |w: &mut Writer, divisor: Operand| {
        if !in_floats {
            return w.binary(if signed { "sdiv" } else { "udiv" }, x, divisor);
        }
        let float = if x.ty.bits() == 32 { Element::Double } else { Element::Float };
        let [top, bottom] =
            [x, divisor].map(|part| w.cast(if signed { "sitofp" } else { "uitofp" }, part, float));
        let exact = w.binary("fdiv", top, bottom);
        w.cast(if signed { "fptosi" } else { "fptoui" }, exact, x.ty.element)
    };
    let divisor = nonzero(w, y);
    if !signed {
        return quotient(w, divisor);
    }
    // The least integer over -1 would overflow.
    let negates = w.compare_with("icmp eq", y, u64::MAX);
    let divisor = w.select(negates, y.ty.constant(1), divisor);
    let (divided, negated) = (quotient(w, divisor), w.binary("sub", x.ty.constant(0), x));
    w.select(negates, negated, divided)
}

pub fn convert(
    w: &mut Writer,
    conversion: Conversion,
    x: Operand,
    from: Type,
    to: Type,
) -> Operand {
    let element = Ty::of(to).element;
    match conversion {
        Conversion::Truncate | Conversion::ZeroExtend => w.resize(x, to.bits(), false),
        Conversion::SignExtend => w.resize(x, to.bits(), true),
        Conversion::Bitcast => w.reinterpret(x, element),
        Conversion::SignedToFloat => w.cast("sitofp", x, element),
        Conversion::UnsignedToFloat => w.cast("uitofp", x, element),
        Conversion::FloatToSigned | Conversion::FloatToUnsigned => {
            let name = if conversion == Conversion::FloatToSigned { "fptosi" } else { "fptoui" };
            let poison_if_out_of_range = w.cast(name, x, element);
            w.value(poison_if_out_of_range.ty, format_args!("freeze {poison_if_out_of_range:#}"))
        }
        Conversion::Float if from == Type::F16 => {
            let half = w.reinterpret(x, Element::Half);
            w.cast("fpext", half, element)
        }
        Conversion::Float if to == Type::F16 => {
            let half = w.cast("fptrunc", x, Element::Half);
            w.reinterpret(half, element)
        }
        Conversion::Float => w.cast(if to == Type::F64 { "fpext" } else { "fptrunc" }, x, element),
        _ => unreachable!("{conversion:?} has no code"),
    }
}
