//! Each node of a legalized function as its instructions.

use spirv::MemorySemantics as Order;
use spirv::Op as Code;

use super::assembler::Operand::{self, Named, Number};
use super::assembler::{Section, named};
use super::emit::Emitter;
use crate::ir::{
    AtomicOp, BinaryOp, Conversion, MathFn, Op, Predicate, Space, Type, UnaryOp, Value,
};

/// What barriers, fences and ordered atomics order.
const ALL_MEMORY: Order = Order::UNIFORM_MEMORY.union(Order::WORKGROUP_MEMORY);
const ACQUIRE: Order = Order::ACQUIRE.union(Order::MAKE_VISIBLE).union(ALL_MEMORY);
const RELEASE: Order = Order::RELEASE.union(Order::MAKE_AVAILABLE).union(ALL_MEMORY);
const BOTH: Order = Order::ACQUIRE_RELEASE
    .union(Order::MAKE_VISIBLE)
    .union(Order::MAKE_AVAILABLE)
    .union(ALL_MEMORY);

/// A core instruction, or one of `GLSL.std.450`.
enum Form {
    Core(Code),
    Extended(Operand),
}

/// The instruction for a maths function of floats, within Vulkan's bounds and where Vulkan defines it.
pub fn vulkans_own(function: MathFn) -> Option<Operand> {
    macro_rules! same {
        ($($name:ident)*) => {
            match function {
                $(MathFn::$name => Some(named!(GlslStd450Op::$name)),)*
                MathFn::Rsqrt => Some(named!(GlslStd450Op::InverseSqrt)),
                _ => None,
            }
        };
    }
    same!(Sin Cos Tan Asin Acos Atan Atan2 Sinh Cosh Tanh Asinh Acosh Atanh Pow Exp Exp2 Log Log2)
}

fn form(op: Op, ty: Type) -> Option<Form> {
    use BinaryOp::*;
    use Form::*;
    Some(match op {
        Op::Unary(op) => match op {
            UnaryOp::LeadingZeros => Extended(named!(GlslStd450Op::FindUMsb)),
            UnaryOp::TrailingZeros => return None,
            UnaryOp::CountOnes => Core(Code::BitCount),
            UnaryOp::FNeg => Core(Code::FNegate),
            UnaryOp::FAbs => Extended(named!(GlslStd450Op::FAbs)),
            UnaryOp::Sqrt => Extended(named!(GlslStd450Op::Sqrt)),
            UnaryOp::Floor => Extended(named!(GlslStd450Op::Floor)),
            UnaryOp::Ceil => Extended(named!(GlslStd450Op::Ceil)),
            UnaryOp::Trunc => Extended(named!(GlslStd450Op::Trunc)),
            UnaryOp::RoundEven => Extended(named!(GlslStd450Op::RoundEven)),
        },
        Op::Binary(UMin) => Extended(named!(GlslStd450Op::UMin)),
        Op::Binary(UMax) => Extended(named!(GlslStd450Op::UMax)),
        Op::Binary(SMin) => Extended(named!(GlslStd450Op::SMin)),
        Op::Binary(SMax) => Extended(named!(GlslStd450Op::SMax)),
        Op::Binary(op) => Core(match op {
            And if ty == Type::Bool => Code::LogicalAnd,
            Or if ty == Type::Bool => Code::LogicalOr,
            Xor if ty == Type::Bool => Code::LogicalNotEqual,
            And => Code::BitwiseAnd,
            Or => Code::BitwiseOr,
            Xor => Code::BitwiseXor,
            Add => Code::IAdd,
            Sub => Code::ISub,
            Mul => Code::IMul,
            UDiv => Code::UDiv,
            SDiv => Code::SDiv,
            URem => Code::UMod,
            Shl => Code::ShiftLeftLogical,
            UShr => Code::ShiftRightLogical,
            SShr => Code::ShiftRightArithmetic,
            FAdd => Code::FAdd,
            FSub => Code::FSub,
            FMul => Code::FMul,
            FDiv => Code::FDiv,
            _ => return None,
        }),
        Op::Compare(predicate) => Core(match predicate {
            Predicate::Eq => Code::IEqual,
            Predicate::Ne => Code::INotEqual,
            Predicate::ULt => Code::ULessThan,
            Predicate::ULe => Code::ULessThanEqual,
            Predicate::SLt => Code::SLessThan,
            Predicate::SLe => Code::SLessThanEqual,
            Predicate::FEq => Code::FOrdEqual,
            Predicate::FLt => Code::FOrdLessThan,
            Predicate::FLe => Code::FOrdLessThanEqual,
            Predicate::FUnordered => return None,
        }),
        Op::Convert(Conversion::Float) => Core(Code::FConvert),
        Op::Convert(Conversion::SignedToFloat) => Core(Code::ConvertSToF),
        Op::Convert(Conversion::UnsignedToFloat) => Core(Code::ConvertUToF),
        Op::Convert(Conversion::FloatToSigned) => Core(Code::ConvertFToS),
        Op::Convert(Conversion::FloatToUnsigned) => Core(Code::ConvertFToU),
        Op::Math(function) => Extended(vulkans_own(function)?),
        Op::Fma => Extended(named!(GlslStd450Op::Fma)),
        Op::Select => Core(Code::Select),
        Op::PtrAdd => Core(Code::IAdd),
        _ => return None,
    })
}

fn is_real(ty: Type) -> bool {
    matches!(ty, Type::F32 | Type::F64)
}

impl Emitter<'_> {
    /// Gives the node's result, if it has one.
    pub fn instruction(&mut self, value: Value) -> Option<Operand> {
        let (function, node) = (self.function, &self.function[value]);
        let args = Vec::from_iter(node.args.iter().map(|&arg| self.get(arg)));
        let (ty, from) = (node.ty, node.args.first().map_or(node.ty, |&arg| function[arg].ty));
        if let Some(form) = form(node.op, ty) {
            let result = match form {
                Form::Core(code) => self.make(code, ty, &args),
                Form::Extended(name) => {
                    self.make(Code::ExtInst, ty, &[&[self.glsl, name], &args[..]].concat())
                }
            };
            // It keeps a driver from regrouping, as well as from fusing.
            if is_real(ty) || is_real(from) {
                let operands = [result, named!(Decoration::NoContraction)];
                self.assembler.state(Section::Decorations, Code::Decorate, &operands);
            }
            return Some(result);
        }
        Some(match node.op {
            Op::Compare(_) => {
                let each = [0, 1].map(|index| self.make(Code::IsNan, ty, &[args[index]]));
                self.make(Code::LogicalOr, ty, &each)
            }
            Op::Convert(Conversion::Bitcast) if is_real(ty) == is_real(from) => args[0],
            Op::Convert(Conversion::Bitcast) => self.make(Code::Bitcast, ty, &args),
            Op::Convert(how) => self.resize(args[0], from, ty, how == Conversion::SignExtend),
            Op::Address(_) => {
                let space =
                    if ty == Type::Ptr(Space::Local) { Space::Local } else { Space::Private };
                let shift = self.constant(Type::I32, self.layout.cell(space).size().ilog2().into());
                let index = self.make(Code::ShiftRightLogical, Type::I32, &[args[1], shift]);
                self.cell(space, index)
            }
            Op::Load { .. } | Op::Store { .. } | Op::Atomic { .. } => {
                return self.access(value, &args);
            }
            Op::Fence => {
                let operands = [self.scope(Space::Global), self.order(BOTH)];
                self.state(Code::MemoryBarrier, &operands);
                return None;
            }
            Op::Barrier(_) => {
                let (group, order) = (self.scope(Space::Local), self.order(BOTH));
                self.state(Code::ControlBarrier, &[group, group, order]);
                return None;
            }
            op => unreachable!("no pass before the emitter leaves {op:?}"),
        })
    }

    fn resize(&mut self, mut x: Operand, from: Type, to: Type, signed: bool) -> Operand {
        if from == Type::Bool {
            let cases = [if signed { to.mask() } else { 1 }, 0].map(|bits| self.constant(to, bits));
            return self.make(Code::Select, to, &[x, cases[0], cases[1]]);
        }
        if signed && from.bits() < 32 {
            let spare = self.constant(Type::I32, (32 - from.bits()).into());
            x = self.make(Code::ShiftLeftLogical, Type::I32, &[x, spare]);
            x = self.make(Code::ShiftRightArithmetic, Type::I32, &[x, spare]);
        }
        if from == Type::I64 || to == Type::I64 {
            x = self.make(if signed { Code::SConvert } else { Code::UConvert }, to, &[x]);
        }
        if to.bits() < 32 {
            let mask = self.constant(to, to.mask());
            x = self.make(Code::BitwiseAnd, to, &[x, mask]);
        }
        x
    }

    /// All who may share memory of `space`.
    fn scope(&mut self, space: Space) -> Operand {
        let scope =
            if space == Space::Local { spirv::Scope::Workgroup } else { spirv::Scope::QueueFamily };
        self.constant(Type::I32, scope as u64)
    }

    fn order(&mut self, order: Order) -> Operand {
        self.constant(Type::I32, order.bits().into())
    }

    /// The type that an integer has in memory.
    fn stored(&mut self, ty: Type) -> Operand {
        match ty {
            Type::I8 => {
                self.need(("storageBuffer8BitAccess", named!(Capability::StorageBuffer8BitAccess)))
            }
            Type::I16 => self
                .need(("storageBuffer16BitAccess", named!(Capability::StorageBuffer16BitAccess))),
            _ => {}
        }
        self.integer(ty.bits())
    }

    pub fn device_pointer(&mut self, address: Operand, ty: Type) -> Operand {
        let stored = self.stored(ty);
        let pointer = self.pointer(named!(StorageClass::PhysicalStorageBuffer), stored);
        self.assembler.make(Section::Code, Code::ConvertUToPtr, Some(pointer), &[address])
    }

    fn access(&mut self, value: Value, args: &[Operand]) -> Option<Operand> {
        let (node, ty) = (&self.function[value], self.function.accessed_type(value));
        let (space, pointer) = match self.function[node.args[0]] {
            crate::ir::Node { op: Op::Address(_), ty: Type::Ptr(space), .. } => (space, args[0]),
            _ => (Space::Global, self.device_pointer(args[0], ty)),
        };
        let (writes, volatile) = match node.op {
            Op::Atomic { op, relaxed } => {
                return self.atomic(op, relaxed, space, ty, pointer, &args[1..]);
            }
            op => (
                args.len() > 1,
                matches!(op, Op::Load { volatile: true } | Op::Store { volatile: true }),
            ),
        };
        let size = Number(ty.size() as u32);
        let manner = match (space, volatile, writes) {
            (Space::Private, ..) => Vec::new(),
            (_, false, _) => vec![Named(0x22, "Aligned|NonPrivatePointer"), size],
            (_, true, false) => {
                vec![
                    Named(0x33, "Volatile|Aligned|MakePointerVisible|NonPrivatePointer"),
                    size,
                    self.scope(space),
                ]
            }
            (_, true, true) => {
                vec![
                    Named(0x2b, "Volatile|Aligned|MakePointerAvailable|NonPrivatePointer"),
                    size,
                    self.scope(space),
                ]
            }
        };
        let (stored, is_narrow) = (Some(self.stored(ty)), ty.bits() < 32);
        if writes {
            let bits = match is_narrow {
                true => self.assembler.make(Section::Code, Code::UConvert, stored, &args[1..]),
                false => args[1],
            };
            self.state(Code::Store, &[&[pointer, bits], &manner[..]].concat());
            return None;
        }
        let bits = self.assembler.make(
            Section::Code,
            Code::Load,
            stored,
            &[&[pointer], &manner[..]].concat(),
        );
        Some(if is_narrow { self.make(Code::UConvert, ty, &[bits]) } else { bits })
    }

    fn atomic(
        &mut self,
        op: AtomicOp,
        relaxed: bool,
        space: Space,
        ty: Type,
        pointer: Operand,
        operands: &[Operand],
    ) -> Option<Operand> {
        if ty == Type::I64 {
            let name = if space == Space::Local {
                "shaderSharedInt64Atomics"
            } else {
                "shaderBufferInt64Atomics"
            };
            self.need((name, named!(Capability::Int64Atomics)));
        }
        let (code, order) = match op {
            AtomicOp::Load => (Code::AtomicLoad, ACQUIRE),
            AtomicOp::Store => (Code::AtomicStore, RELEASE),
            AtomicOp::Exchange => (Code::AtomicExchange, BOTH),
            AtomicOp::CompareExchange => (Code::AtomicCompareExchange, BOTH),
            AtomicOp::Update(op) => {
                let code = match op {
                    BinaryOp::Add => Code::AtomicIAdd,
                    BinaryOp::Sub => Code::AtomicISub,
                    BinaryOp::And => Code::AtomicAnd,
                    BinaryOp::Or => Code::AtomicOr,
                    BinaryOp::Xor => Code::AtomicXor,
                    BinaryOp::UMin => Code::AtomicUMin,
                    BinaryOp::UMax => Code::AtomicUMax,
                    BinaryOp::SMin => Code::AtomicSMin,
                    BinaryOp::SMax => Code::AtomicSMax,
                    _ => unreachable!("an atomic {op:?} has become a loop"),
                };
                (code, BOTH)
            }
        };
        let [order, on_failure] =
            [order, ACQUIRE].map(|it| if relaxed { Order::empty() } else { it });
        let mut all = vec![pointer, self.scope(space), self.order(order)];
        if op == AtomicOp::CompareExchange {
            all.push(self.order(on_failure));
        }
        // SPIR-V has the expected value last.
        all.extend(operands.iter().rev());
        if op == AtomicOp::Store {
            self.state(code, &all);
            return None;
        }
        Some(self.make(code, ty, &all))
    }
}
