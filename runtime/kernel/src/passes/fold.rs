//! The rules by which [`simplify`](super::simplify) rewrites one node.
//!
//! They bring what unoptimized and optimized producers make of one expression to one form:
//! constants on the right, shifts to the left as products, and extensions as extensions.

use super::simplify::Folder;
use crate::analysis::{constant_offset, trailing_zeros};
use crate::ir::BinaryOp::{self, *};
use crate::ir::Conversion::{self, Bitcast, SignExtend, Truncate, ZeroExtend};
use crate::ir::{Node, Op, Predicate, Space, Type, Value, eval};

impl Folder<'_> {
    /// A simpler value equal to `node`, if a rule knows one.
    pub(super) fn fold(&mut self, node: &Node) -> Option<Value> {
        let constant = |value: Value| self.function.as_constant(value);
        if let Some(bits) = eval_pure(node, |value| self.function[value].ty, constant) {
            return Some(self.function.constant(node.ty, bits));
        }
        match (node.op, node.args.as_slice()) {
            (Op::Binary(op), &[x, y]) => self.fold_binary(op, node.ty, x, y),
            (Op::Compare(predicate), &[x, y]) => self.fold_compare(predicate, x, y),
            (Op::Select, &[condition, yes, no]) => self.fold_select(node.ty, condition, yes, no),
            (Op::Convert(conversion), &[x]) => self.fold_convert(conversion, node.ty, x),
            (Op::PtrAdd, &[pointer, bytes]) => self.fold_ptr_add(node.ty, pointer, bytes),
            (Op::Load { volatile: false }, &[pointer]) => self.fold_load(node.ty, pointer),
            _ => None,
        }
    }

    /// Whether `node` is a bounds check that cannot fail.
    pub(super) fn is_needless_check(&self, node: &Node) -> bool {
        let (Op::Check { .. }, &[offset, size, limit, _]) = (node.op, node.args.as_slice()) else {
            return false;
        };
        let end = self.upper(offset).checked_add(self.upper(size));
        end.zip(self.function.as_constant(limit)).is_some_and(|(end, limit)| end <= limit)
    }

    fn upper(&self, value: Value) -> u64 {
        self.context.bounds.upper(self.function, value)
    }

    fn ty(&self, value: Value) -> Type {
        self.function[value].ty
    }

    fn binary(&mut self, op: BinaryOp, x: Value, y: Value) -> Value {
        self.make(Op::Binary(op), self.ty(x), &[x, y])
    }

    fn binary_with(&mut self, op: BinaryOp, x: Value, bits: u64) -> Value {
        let y = self.function.constant(self.ty(x), bits);
        self.binary(op, x, y)
    }

    fn convert(&mut self, conversion: Conversion, ty: Type, x: Value) -> Value {
        self.make(Op::Convert(conversion), ty, &[x])
    }

    /// `(x, c)` if `value` is `x op c`.
    fn with_constant(&self, value: Value, op: BinaryOp) -> Option<(Value, u64)> {
        let node = &self.function[value];
        if node.op != Op::Binary(op) {
            return None;
        }
        Some((node.args[0], self.function.as_constant(node.args[1])?))
    }

    /// How `value` was converted, and from what.
    fn converted(&self, value: Value) -> Option<(Conversion, Value)> {
        match self.function[value].op {
            Op::Convert(conversion) => Some((conversion, self.function[value].args[0])),
            _ => None,
        }
    }

    fn fold_binary(&mut self, op: BinaryOp, ty: Type, x: Value, y: Value) -> Option<Value> {
        if ty.is_float() {
            return None;
        }
        let regroups = matches!(op, Add | Mul | And | Or | Xor | UMin | UMax | SMin | SMax);
        if regroups && self.function.as_constant(x).is_some() {
            return Some(self.binary(op, y, x));
        }
        let shares_no_bit =
            |low, high| 64 - self.upper(low).leading_zeros() <= trailing_zeros(self.function, high);
        let constant = self.function.as_constant(y);
        match op {
            And | Or | UMin | UMax | SMin | SMax if x == y => Some(x),
            Sub | Xor if x == y => Some(self.function.constant(ty, 0)),
            Or if ty != Type::Bool && shares_no_bit(y, x) => Some(self.binary(Add, x, y)),
            _ if regroups
                && let Some(bits) = constant
                && let Some((inner, first)) = self.with_constant(x, op) =>
            {
                Some(self.binary_with(op, inner, eval::binary(op, ty, first, bits)))
            }
            _ => self.fold_with_constant(op, ty, x, constant?),
        }
    }

    fn fold_with_constant(&mut self, op: BinaryOp, ty: Type, x: Value, bits: u64) -> Option<Value> {
        let all = ty.mask();
        let count = bits % u64::from(ty.bits());
        let is_natural = || self.upper(x) <= all >> 1;
        Some(match op {
            Add | Sub | Or | Xor if bits == 0 => x,
            Mul | And if bits == 0 => self.function.constant(ty, 0),
            Or if bits == all => self.function.constant(ty, all),
            Mul | UDiv | SDiv if bits == 1 => x,
            Shl | UShr | SShr | RotateLeft if count == 0 => x,
            Sub => self.binary_with(Add, x, bits.wrapping_neg()),
            Shl => self.binary_with(Mul, x, 1 << count),
            And if self.possible_bits(x) & !bits == 0 => x,
            And if ty == Type::I64 && bits == Type::I32.mask() => {
                let low = self.convert(Truncate, Type::I32, x);
                self.convert(ZeroExtend, ty, low)
            }
            UDiv if bits.is_power_of_two() => {
                self.binary_with(UShr, x, bits.trailing_zeros().into())
            }
            URem if bits.is_power_of_two() => self.binary_with(And, x, bits - 1),
            UMin | URem if self.upper(x) < bits => x,
            UDiv if self.upper(x) < bits => self.function.constant(ty, 0),
            UShr if self.upper(x) >> count == 0 => self.function.constant(ty, 0),
            SDiv if bits <= all >> 1 && is_natural() => self.binary_with(UDiv, x, bits),
            SRem if bits <= all >> 1 && is_natural() => self.binary_with(URem, x, bits),
            // Optimizers write a sign extension of the low half as a shift up and a shift down.
            SShr if ty == Type::I64 && count <= 32 && trailing_zeros(self.function, x) >= 32 => {
                let high = self.high_half(x, 4)?;
                let extended = self.convert(SignExtend, ty, high);
                self.binary_with(Mul, extended, 1 << (32 - count))
            }
            _ => return None,
        })
    }

    /// The bits that may be set in `value`.
    fn possible_bits(&self, value: Value) -> u64 {
        let below_top = u64::MAX.checked_shr(self.upper(value).leading_zeros()).unwrap_or(0);
        below_top & u64::MAX.checked_shl(trailing_zeros(self.function, value)).unwrap_or(0)
    }

    /// The upper half of an `I64` whose lower half is zero, computed in 32 bits.
    fn high_half(&mut self, value: Value, depth: u32) -> Option<Value> {
        let node = self.function[value].clone();
        if depth == 0 || trailing_zeros(self.function, value) < 32 {
            return None;
        }
        match (node.op, node.args.as_slice()) {
            (Op::Const(bits), _) => Some(self.function.constant(Type::I32, bits >> 32)),
            (Op::Binary(op @ (Add | Sub)), &[x, y]) => {
                let (x, y) = (self.high_half(x, depth - 1)?, self.high_half(y, depth - 1)?);
                Some(self.binary(op, x, y))
            }
            (Op::Binary(Mul), &[x, y]) => {
                [(x, y), (y, x)].into_iter().find_map(|(factor, shifted)| {
                    let high = self.high_half(shifted, depth - 1)?;
                    let low = self.convert(Truncate, Type::I32, factor);
                    Some(self.binary(Mul, low, high))
                })
            }
            _ => None,
        }
    }

    fn fold_compare(&mut self, predicate: Predicate, x: Value, y: Value) -> Option<Value> {
        use Predicate::*;
        let ty = self.ty(x);
        if ty.is_float() {
            return None;
        }
        if x == y {
            return Some(
                self.function.constant(Type::Bool, matches!(predicate, Eq | ULe | SLe).into()),
            );
        }
        if matches!(predicate, Eq | Ne) && self.function.as_constant(x).is_some() {
            return Some(self.make(Op::Compare(predicate), Type::Bool, &[y, x]));
        }
        if let (Eq | Ne, Some((first, cases)), Some((second, others))) =
            (predicate, self.two_valued(x), self.two_valued(y))
            && cases == others
            && cases[0] != cases[1]
        {
            let differ = self.binary(BinaryOp::Xor, first, second);
            return Some(self.binary_with(BinaryOp::Xor, differ, (predicate == Eq).into()));
        }
        let bits = self.function.as_constant(y)?;
        if let Some((condition, cases)) = self.two_valued(x) {
            let [yes, no] = cases.map(|case| {
                self.function.constant(Type::Bool, eval::compare(predicate, ty, case, bits).into())
            });
            return Some(self.make(Op::Select, Type::Bool, &[condition, yes, no]));
        }
        let is_below =
            self.upper(x) < bits && (bits <= ty.mask() >> 1 || !matches!(predicate, SLt | SLe));
        is_below.then(|| self.function.constant(Type::Bool, (predicate != Eq).into()))
    }

    /// The condition and the two constants, if `value` is one constant or another.
    fn two_valued(&self, value: Value) -> Option<(Value, [u64; 2])> {
        let node = &self.function[value];
        let &condition = node.args.first().filter(|&&arg| self.ty(arg) == Type::Bool)?;
        let constant = |index: usize| self.function.as_constant(node.args[index]);
        match node.op {
            Op::Convert(ZeroExtend) => Some((condition, [1, 0])),
            Op::Convert(SignExtend) => Some((condition, [node.ty.mask(), 0])),
            Op::Select => Some((condition, [constant(1)?, constant(2)?])),
            _ => None,
        }
    }

    fn fold_select(&mut self, ty: Type, condition: Value, yes: Value, no: Value) -> Option<Value> {
        if let Some(bits) = self.function.as_constant(condition) {
            return Some(if bits == 0 { no } else { yes });
        }
        if yes == no {
            return Some(yes);
        }
        if let Some((opposite, 1)) = self.with_constant(condition, Xor) {
            return Some(self.make(Op::Select, ty, &[opposite, no, yes]));
        }
        Some(match (ty, self.function.as_constant(yes), self.function.as_constant(no)) {
            (Type::Bool, Some(1), _) => self.binary(Or, condition, no),
            (Type::Bool, _, Some(0)) => self.binary(And, condition, yes),
            (Type::Bool, Some(0), _) => {
                let opposite = self.binary_with(Xor, condition, 1);
                self.binary(And, opposite, no)
            }
            (_, Some(1), Some(0)) if ty.is_int() => self.convert(ZeroExtend, ty, condition),
            (_, Some(bits), Some(0)) if ty.is_int() && bits == ty.mask() => {
                self.convert(SignExtend, ty, condition)
            }
            _ => return None,
        })
    }

    fn fold_convert(&mut self, conversion: Conversion, ty: Type, x: Value) -> Option<Value> {
        let from = self.ty(x);
        if from == ty {
            return Some(x);
        }
        if conversion == SignExtend && self.upper(x) <= from.mask() >> 1 {
            return Some(self.convert(ZeroExtend, ty, x));
        }
        if matches!(conversion, Conversion::SignedToFloat | Conversion::UnsignedToFloat)
            && from.bits() < 32
        {
            let extension =
                if conversion == Conversion::SignedToFloat { SignExtend } else { ZeroExtend };
            let wide = self.convert(extension, Type::I32, x);
            return Some(self.convert(Conversion::SignedToFloat, ty, wide));
        }
        let (first, source) = self.converted(x)?;
        let source_ty = self.ty(source);
        let resize = |extension| match ty.bits().cmp(&source_ty.bits()) {
            std::cmp::Ordering::Less => Truncate,
            _ => extension,
        };
        let direct = match (first, conversion) {
            (ZeroExtend, ZeroExtend | SignExtend) => ZeroExtend,
            (SignExtend, SignExtend) => SignExtend,
            (ZeroExtend | SignExtend | Truncate, Truncate) => resize(first),
            (Truncate, ZeroExtend) if self.upper(source) <= from.mask() => resize(ZeroExtend),
            (Truncate, ZeroExtend) if source_ty == ty && ty != Type::I64 => {
                return Some(self.binary_with(And, source, from.mask()));
            }
            // A pointer that passed through an integer is looked up anew, so that pair stays.
            (Bitcast, Bitcast) if from.is_ptr() && source_ty.is_ptr() => Bitcast,
            (Bitcast, Bitcast) if !ty.is_ptr() && !source_ty.is_ptr() => Bitcast,
            _ => return None,
        };
        Some(self.convert(direct, ty, source))
    }

    fn fold_ptr_add(&mut self, ty: Type, pointer: Value, bytes: Value) -> Option<Value> {
        let bits = self.function.as_constant(bytes)?;
        if bits == 0 {
            return Some(pointer);
        }
        let inner = &self.function[pointer];
        let (Op::PtrAdd, &[base, first]) = (inner.op, inner.args.as_slice()) else { return None };
        let total = self.function.as_constant(first)?.wrapping_add(bits);
        let total = self.function.constant(Type::I64, total);
        Some(self.make(Op::PtrAdd, ty, &[base, total]))
    }

    fn fold_load(&mut self, ty: Type, pointer: Value) -> Option<Value> {
        let (base, offset) = constant_offset(self.function, pointer);
        let Op::Global(id) = self.function[base].op else { return None };
        let global = &self.context.module.globals[id.index()];
        let end = offset.checked_add(ty.size()).filter(|&end| end <= global.size)?;
        if global.space != Space::Constant || !global.relocations.is_empty() {
            return None;
        }
        let byte = |at: u64| u64::from(global.initial.get(at as usize).copied().unwrap_or(0));
        Some(
            self.function
                .constant(ty, (offset..end).rev().fold(0, |bits, at| bits << 8 | byte(at))),
        )
    }
}

/// The bits that an exact operation gives, if `known` has those of all its arguments.
pub(super) fn eval_pure(
    node: &Node,
    type_of: impl Fn(Value) -> Type,
    known: impl Fn(Value) -> Option<u64>,
) -> Option<u64> {
    Some(match (node.op, node.args.as_slice()) {
        (Op::Unary(op), &[x]) => eval::unary(op, node.ty, known(x)?),
        (Op::Binary(op), &[x, y]) => eval::binary(op, node.ty, known(x)?, known(y)?),
        (Op::Compare(test), &[x, y]) => {
            eval::compare(test, type_of(x), known(x)?, known(y)?).into()
        }
        (Op::Fma, &[x, y, z]) => eval::fma(node.ty, known(x)?, known(y)?, known(z)?),
        (Op::Convert(conversion), &[x]) => {
            eval::convert(conversion, type_of(x), node.ty, known(x)?)
        }
        (Op::Select, &[condition, yes, no]) => {
            let (yes, no) = (known(yes)?, known(no)?);
            if known(condition)? == 0 { no } else { yes }
        }
        _ => return None,
    })
}
