//! Arithmetic, logic, comparisons and conversions.

use smallvec::smallvec;
use spirv::{Decoration, FPRoundingMode, Op as Spv};

use super::{Body, Scalars};
use crate::ir::{BinaryOp, Builder, Predicate, Type, UnaryOp, Value};
use crate::read::error::{Result, require};
use crate::read::library::convert::{self, Style};
use crate::read::library::{Lanewise, float, geometric, glsl, integer, relational};
use crate::read::words::Instruction;

/// The instructions that are one operation of the IR on two operands.
fn binary_op(op: Spv) -> Option<BinaryOp> {
    use BinaryOp::*;
    Some(match op {
        Spv::IAdd => Add,
        Spv::ISub => Sub,
        Spv::IMul => Mul,
        Spv::UDiv => UDiv,
        Spv::SDiv => SDiv,
        Spv::UMod => URem,
        Spv::SRem => SRem,
        Spv::BitwiseAnd | Spv::LogicalAnd => And,
        Spv::BitwiseOr | Spv::LogicalOr => Or,
        Spv::BitwiseXor | Spv::LogicalNotEqual => Xor,
        Spv::ShiftLeftLogical => Shl,
        Spv::ShiftRightLogical => UShr,
        Spv::ShiftRightArithmetic => SShr,
        Spv::FAdd => FAdd,
        Spv::FSub => FSub,
        Spv::FMul | Spv::VectorTimesScalar => FMul,
        Spv::FDiv => FDiv,
        _ => return None,
    })
}

/// The comparisons that are one predicate: whether its operands are swapped, and whether its
/// result is negated.
fn comparison(op: Spv) -> Option<(Predicate, bool, bool)> {
    use Predicate::*;
    Some(match op {
        Spv::IEqual | Spv::LogicalEqual => (Eq, false, false),
        Spv::INotEqual => (Ne, false, false),
        Spv::ULessThan => (ULt, false, false),
        Spv::ULessThanEqual => (ULe, false, false),
        Spv::UGreaterThan => (ULt, true, false),
        Spv::UGreaterThanEqual => (ULe, true, false),
        Spv::SLessThan => (SLt, false, false),
        Spv::SLessThanEqual => (SLe, false, false),
        Spv::SGreaterThan => (SLt, true, false),
        Spv::SGreaterThanEqual => (SLe, true, false),
        Spv::FOrdEqual => (FEq, false, false),
        Spv::FUnordNotEqual => (FEq, false, true),
        Spv::FOrdLessThan => (FLt, false, false),
        Spv::FOrdLessThanEqual => (FLe, false, false),
        Spv::FOrdGreaterThan => (FLt, true, false),
        Spv::FOrdGreaterThanEqual => (FLe, true, false),
        Spv::FUnordGreaterThanEqual => (FLt, false, true),
        Spv::FUnordGreaterThan => (FLe, false, true),
        Spv::FUnordLessThanEqual => (FLt, true, true),
        Spv::FUnordLessThan => (FLe, true, true),
        Spv::Unordered => (FUnordered, false, false),
        Spv::Ordered => (FUnordered, false, true),
        _ => return None,
    })
}

/// The instructions that are expanded like built-in functions, and whether they are signed.
fn expansion(op: Spv, is_shader: bool) -> Option<(Lanewise, bool)> {
    let unsigned = |function: Option<Lanewise>| function.map(|function| (function, false));
    match op {
        Spv::SNegate => unsigned(Some(Lanewise::exact("i", |b, x, _| integer::negate(b, x[0])))),
        Spv::Not | Spv::LogicalNot => unsigned(Some(Lanewise::exact("b", |b, x, _| b.not(x[0])))),
        Spv::SMod => unsigned(Some(Lanewise::exact("ii", integer::modulo))),
        Spv::FNegate => unsigned(Some(Lanewise::exact("f", |b, x, _| float::negate(b, x[0])))),
        Spv::FRem if is_shader => {
            unsigned(Some(Lanewise::widened("ff", |b, x, _| glsl::remainder(b, x, UnaryOp::Trunc))))
        }
        Spv::FMod if is_shader => {
            unsigned(Some(Lanewise::widened("ff", |b, x, _| glsl::remainder(b, x, UnaryOp::Floor))))
        }
        Spv::FRem => unsigned(float::find("fmod")),
        Spv::FMod => unsigned(Some(Lanewise::widened("ff", float::modulo))),
        Spv::FmaKHR => unsigned(float::find("fma")),
        Spv::QuantizeToF16 => unsigned(Some(Lanewise::exact("f", float::quantize))),
        Spv::IsNan => unsigned(relational::find("isnan")),
        Spv::IsInf => unsigned(relational::find("isinf")),
        Spv::IsFinite => unsigned(relational::find("isfinite")),
        Spv::IsNormal => unsigned(relational::find("isnormal")),
        Spv::SignBitSet => unsigned(relational::find("signbit")),
        Spv::LessOrGreater | Spv::FOrdNotEqual => unsigned(relational::find("islessgreater")),
        Spv::FUnordEqual => unsigned(Some(Lanewise::widened("ff", |b, x, _| {
            let differ = relational::less_or_greater(b, x[0], x[1]);
            b.not(differ)
        }))),
        Spv::BitReverse => unsigned(integer::find("bit_reverse")),
        Spv::BitFieldInsert => unsigned(integer::find("bitfield_insert")),
        Spv::BitFieldSExtract => unsigned(integer::find("bitfield_extract_signed")),
        Spv::BitFieldUExtract => unsigned(integer::find("bitfield_extract_unsigned")),
        _ => None,
    }
}

/// The conversions: whether the source is signed, and whether the result is.
fn conversion(op: Spv) -> Option<(bool, bool)> {
    Some(match op {
        Spv::UConvert | Spv::ConvertUToF | Spv::ConvertFToU | Spv::FConvert => (false, false),
        Spv::SConvert | Spv::ConvertSToF | Spv::ConvertFToS => (true, true),
        Spv::SatConvertSToU => (true, false),
        Spv::SatConvertUToS => (false, true),
        _ => return None,
    })
}

impl Body<'_, '_> {
    /// Lowers an instruction of this family; false if it is of another.
    pub(super) fn arithmetic(&mut self, instruction: &Instruction<'_>) -> Result<bool> {
        let op = instruction.op;
        let scalars = if let Some(binary) = binary_op(op) {
            self.binary(instruction, binary)?
        } else if let Some((predicate, swapped, negated)) = comparison(op) {
            self.pairwise(instruction, |b, x, y| {
                let [x, y] = [x, y].map(|operand| comparable(b, operand, predicate));
                let (x, y) = if swapped { (y, x) } else { (x, y) };
                let holds = b.compare(predicate, x, y);
                if negated { b.not(holds) } else { holds }
            })?
        } else if let Some((from_signed, to_signed)) = conversion(op) {
            self.conversion(instruction, from_signed, to_signed)?
        } else if let Some((function, signed)) = expansion(op, self.reader.sections.is_shader) {
            let args = self.vectors(instruction.rest(2))?;
            function.apply(&mut self.b, &args, signed)?
        } else {
            match self.other_arithmetic(instruction)? {
                Some(scalars) => scalars,
                None => return Ok(false),
            }
        };
        self.define(instruction, scalars).map(|()| true)
    }

    /// The components of each of `ids`, which are scalars or vectors.
    pub(super) fn vectors(&mut self, ids: &[u32]) -> Result<Vec<Scalars>> {
        let vector = |&id: &u32| self.type_of(id)?.components().and_then(|_| self.scalars(id));
        ids.iter().map(vector).collect()
    }

    fn vector(&mut self, instruction: &Instruction<'_>, index: usize) -> Result<Scalars> {
        let id = instruction.word(index)?;
        self.type_of(id)?.components().and_then(|_| self.scalars(id))
    }

    /// Applies `lower` to the components of two operands. The second may be one for all.
    fn pairwise(
        &mut self,
        instruction: &Instruction<'_>,
        mut lower: impl FnMut(&mut Builder<'_>, Value, Value) -> Value,
    ) -> Result<Scalars> {
        let (xs, ys) = (self.vector(instruction, 2)?, self.vector(instruction, 3)?);
        require(ys.len() == xs.len() || ys.len() == 1)?;
        Ok(xs.iter().zip(ys.iter().cycle()).map(|(&x, &y)| lower(&mut self.b, x, y)).collect())
    }

    fn binary(&mut self, instruction: &Instruction<'_>, op: BinaryOp) -> Result<Scalars> {
        use BinaryOp::*;
        let scalars = self.pairwise(instruction, |b, x, y| match (op, b.ty(x)) {
            (Shl | UShr | SShr, ty) if b.ty(y).is_int() => {
                let count = b.resize(ty, y, false);
                b.binary(op, x, count)
            }
            (_, Type::F16) => {
                let [x, y] = [x, y].map(|half| convert::widen(b, half));
                let wide = b.binary(op, x, y);
                convert::float_to_float(b, Type::F16, wide, None)
            }
            // LLVM computes on its one-bit integers too.
            (Add | Sub, Type::Bool) => b.binary(Xor, x, y),
            (Mul, Type::Bool) => b.binary(And, x, y),
            _ => b.binary(op, x, y),
        })?;
        if matches!(op, FAdd | FSub | FMul) && self.may_contract(instruction.word(1)?) {
            self.contractible.extend(&scalars);
        }
        Ok(scalars)
    }

    pub(super) fn may_contract(&self, id: u32) -> bool {
        use spirv::FPFastMathMode as Mode;
        let sections = self.reader.sections;
        let mode = sections.literal(id, Decoration::FPFastMathMode);
        !sections.has(id, Decoration::NoContraction)
            && mode.is_none_or(|mode| mode & (Mode::FAST | Mode::ALLOW_CONTRACT).bits() != 0)
    }

    fn conversion(
        &mut self,
        instruction: &Instruction<'_>,
        from_signed: bool,
        to_signed: bool,
    ) -> Result<Scalars> {
        let (sections, id) = (self.reader.sections, instruction.word(1)?);
        let style = Style {
            from_signed,
            to_signed,
            saturate: from_signed != to_signed || sections.has(id, Decoration::SaturatedConversion),
            rounding: sections
                .literal(id, Decoration::FPRoundingMode)
                .and_then(FPRoundingMode::from_u32),
        };
        let (to, _) = self.result_type(instruction)?.components()?;
        let from = self.vector(instruction, 2)?;
        from.into_iter().map(|x| convert::convert(&mut self.b, to, x, style)).collect()
    }

    fn other_arithmetic(&mut self, instruction: &Instruction<'_>) -> Result<Option<Scalars>> {
        use BinaryOp::*;
        let op = instruction.op;
        Ok(Some(match op {
            Spv::ConvertPtrToU | Spv::ConvertUToPtr | Spv::BitCount => {
                let (to, _) = self.result_type(instruction)?.components()?;
                let from = self.vector(instruction, 2)?;
                let b = &mut self.b;
                let results = from.into_iter().map(|x| match op {
                    Spv::ConvertUToPtr => {
                        let address = b.resize(Type::I64, x, false);
                        b.bitcast(to, address)
                    }
                    Spv::ConvertPtrToU => {
                        let address = b.bitcast(Type::I64, x);
                        b.resize(to, address, false)
                    }
                    _ => {
                        let ones = b.unary(UnaryOp::CountOnes, x);
                        b.resize(to, ones, false)
                    }
                });
                results.collect()
            }
            Spv::Any | Spv::All => {
                let flags = self.vector(instruction, 2)?;
                // Clang 22 gives these the integers of `any` and `all` as they are.
                smallvec![relational::top_bits(&mut self.b, &flags, op == Spv::Any)]
            }
            Spv::Dot => {
                let args = self.vectors(instruction.rest(2))?;
                geometric::dot(&mut self.b, &args)?
            }
            Spv::IAddCarry | Spv::ISubBorrow | Spv::UMulExtended | Spv::SMulExtended => {
                let low = match op {
                    Spv::IAddCarry => Add,
                    Spv::ISubBorrow => Sub,
                    _ => Mul,
                };
                let mut both = self.pairwise(instruction, |b, x, y| b.binary(low, x, y))?;
                both.extend(self.pairwise(instruction, |b, x, y| match op {
                    Spv::UMulExtended => b.binary(UMulHigh, x, y),
                    Spv::SMulExtended => b.binary(SMulHigh, x, y),
                    _ => {
                        let room = if op == Spv::IAddCarry { b.not(x) } else { x };
                        let overflows = b.compare(Predicate::ULt, room, y);
                        b.resize(b.ty(x), overflows, false)
                    }
                })?);
                both
            }
            Spv::SDot | Spv::SDotAccSat => self.integer_dot(instruction, [true, true])?,
            Spv::UDot | Spv::UDotAccSat => self.integer_dot(instruction, [false, false])?,
            Spv::SUDot | Spv::SUDotAccSat => self.integer_dot(instruction, [true, false])?,
            _ => return Ok(None),
        }))
    }

    fn integer_dot(&mut self, instruction: &Instruction<'_>, signed: [bool; 2]) -> Result<Scalars> {
        let (ty, _) = self.result_type(instruction)?.components()?;
        let vectors = [self.vector(instruction, 2)?, self.vector(instruction, 3)?];
        let accumulator = match instruction.op {
            Spv::SDot | Spv::UDot | Spv::SUDot => None,
            _ => Some(self.single(instruction, 4, Type::is_int)?),
        };
        Ok(smallvec![integer::dot(
            &mut self.b,
            ty,
            [&vectors[0], &vectors[1]],
            signed,
            accumulator
        )?])
    }
}

/// `x` in a type that the IR compares.
fn comparable(b: &mut Builder<'_>, x: Value, predicate: Predicate) -> Value {
    match b.ty(x) {
        Type::Bool => b.resize(Type::I8, x, matches!(predicate, Predicate::SLt | Predicate::SLe)),
        Type::Ptr(_) => b.bitcast(Type::I64, x),
        _ => convert::widen(b, x),
    }
}
