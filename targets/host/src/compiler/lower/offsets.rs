//! Addresses small allocations by 32-bit offsets.
//!
//! A valid access to an allocation of under 2 GiB is fixed by the low 32 bits of its offset. So
//! the extensions in `a[(long) i]` drop out, and with them the doubt whether `i` wraps between two
//! lanes; a gather needs half as many registers for its indices; and constants become
//! displacements. A `uchar` or `short` index keeps its extension, and the doubt.

use raddle_kernel::analysis::Origins;
use raddle_kernel::ir::{BinaryOp, Builder, Conversion, Function, Module, Op, Type, Value};
use raddle_kernel::passes::shadow::{Shadow, Shadows, cast_shadows};
use rustc_hash::FxHashMap;

use super::Unit;
use crate::abi::SMALL_ALLOCATION;

/// A displacement is nearer to zero than this.
const MAX_DISPLACEMENT: u32 = 1 << 20;

/// `small_buffers` says that every argument is small.
pub fn narrow_offsets(unit: &mut Unit, small_buffers: bool) {
    let origins = Origins::new(&unit.function);
    let mut narrower =
        Narrower { module: &unit.module, origins, small_buffers, sums: FxHashMap::default() };
    cast_shadows(&mut unit.function, &mut narrower);
}

/// The companion of an `I64` is its low half, and that of a pointer is the low half of its offset.
struct Narrower<'m> {
    module: &'m Module,
    origins: Origins,
    small_buffers: bool,
    /// The `I32` values that are another value plus a constant.
    sums: FxHashMap<Value, (Value, u32)>,
}

impl Narrower<'_> {
    fn small_allocation(&self, function: &Function, pointer: Value) -> Option<Value> {
        self.origins.of(pointer).filter(|&allocation| match function[allocation].op {
            Op::Global(id) => self.module.globals[id.index()].size < SMALL_ALLOCATION,
            _ => self.small_buffers,
        })
    }

    fn split(&self, builder: &mut Builder<'_>, value: Value) -> (Value, u32) {
        match builder.function.as_constant(value) {
            Some(bits) => (builder.constant(Type::I32, 0), bits as u32),
            None => self.sums.get(&value).copied().unwrap_or((value, 0)),
        }
    }

    /// Notes whether the `I32` node `value` has a constant part, and builds the rest of it.
    fn note(&mut self, builder: &mut Builder<'_>, value: Value) {
        let node = builder.function[value].clone();
        let (Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul)), &[x, y]) =
            (node.op, &node.args[..])
        else {
            return;
        };
        let [(x_rest, x_part), (y_rest, y_part)] = [x, y].map(|arg| self.split(builder, arg));
        let (y_rest, part) = match (op, builder.function.as_constant(y)) {
            (BinaryOp::Add, _) => (y_rest, x_part.wrapping_add(y_part)),
            (BinaryOp::Sub, _) => (y_rest, x_part.wrapping_sub(y_part)),
            (_, Some(factor)) => (y, x_part.wrapping_mul(factor as u32)),
            (_, None) => return,
        };
        if x_part != 0 || y_part != 0 && op != BinaryOp::Mul {
            self.sums.insert(value, (builder.binary(op, x_rest, y_rest), part));
        }
    }

    fn binary(&mut self, builder: &mut Builder<'_>, op: BinaryOp, x: Value, y: Value) -> Value {
        let value = builder.binary(op, x, y);
        self.note(builder, value);
        value
    }
}

impl Shadow<1> for Narrower<'_> {
    const TYPE: Type = Type::I32;

    fn follows(&self, function: &Function, value: Value) -> bool {
        function[value].ty == Type::I64 || self.small_allocation(function, value).is_some()
    }

    fn derive(
        &mut self,
        builder: &mut Builder<'_>,
        value: Value,
        known: &Shadows<1>,
    ) -> [Value; 1] {
        use BinaryOp::*;
        let node = builder.function[value].clone();
        let low = |index: usize| known[&node.args[index]][0];
        [match node.op {
            Op::Const(bits) => builder.constant(Type::I32, bits),
            Op::PtrAdd => self.binary(builder, Add, low(0), low(1)),
            Op::Convert(_) if node.ty.is_ptr() => low(0),
            _ if node.ty.is_ptr() => builder.constant(Type::I32, 0),
            Op::Binary(op @ (Add | Sub | Mul | And | Or | Xor)) => {
                self.binary(builder, op, low(0), low(1))
            }
            Op::Convert(extension @ (Conversion::ZeroExtend | Conversion::SignExtend)) => {
                builder.resize(Type::I32, node.args[0], extension == Conversion::SignExtend)
            }
            _ => builder.resize(Type::I32, value, false),
        }]
    }

    fn visit(&mut self, builder: &mut Builder<'_>, value: Value, known: &Shadows<1>) {
        let node = builder.function[value].clone();
        match node.op {
            Op::Binary(_) if node.ty == Type::I32 => self.note(builder, value),
            Op::Convert(Conversion::Truncate) if let Some(&[low]) = known.get(&node.args[0]) => {
                // Its users then share the 32-bit arithmetic, and the 64-bit may die.
                if node.ty == Type::I32 {
                    self.sums.extend(self.sums.get(&low).copied().map(|sum| (value, sum)));
                    builder.function[value].op = Op::Convert(Conversion::Bitcast);
                }
                builder.function[value].args[0] = low;
            }
            Op::Load { .. } | Op::Store { .. } | Op::Atomic { .. } => {
                let Some(allocation) = self.small_allocation(builder.function, node.args[0]) else {
                    return;
                };
                let [whole] = known[&node.args[0]];
                let (offset, displacement) = match self.split(builder, whole) {
                    (rest, part) if (part as i32).unsigned_abs() < MAX_DISPLACEMENT => {
                        (rest, part as i32)
                    }
                    _ => (whole, 0),
                };
                let ty = builder.ty(allocation);
                builder.function[value].args[0] =
                    builder.push(Op::Address(displacement), ty, &[allocation, offset]);
            }
            _ => {}
        }
    }
}
