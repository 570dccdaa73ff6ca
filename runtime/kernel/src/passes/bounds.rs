//! Needs a kernel with no calls. Leaves a `Check` before every access, against the allocation that
//! the pointer came from.
//!
//! Beside each pointer runs its offset in its allocation, that allocation's size and its code. A
//! pointer that is loaded, or made from an integer, gets them by a search among the allocations
//! that it could point into. So no kernel is refused, and none reaches outside its launch.

use super::shadow::{Shadow, Shadows, cast_shadows};
use crate::analysis::floating_uses;
use crate::ir::{
    Allocation, AtomicOp, BinaryOp, Builder, Conversion, Function, GlobalId, Module, Op, Predicate,
    Space, Type, Value,
};
use crate::reflect::{ParameterKind, Signature};

/// Guards every access of `function`, which is the kernel that `signature` describes.
pub fn check_bounds(module: &Module, signature: &Signature, function: &mut Function) {
    let mut reachable: Vec<Value> = floating_uses(function);
    for (index, parameter) in signature.parameters.iter().enumerate() {
        let space = match parameter.kind {
            ParameterKind::Buffer(space) => space,
            ParameterKind::Local => Space::Local,
            ParameterKind::Value | ParameterKind::Image(_) | ParameterKind::Sampler => continue,
        };
        reachable.push(function.floating(Op::Argument(index as u32), Type::Ptr(space)));
    }
    // Another kernel may have left a pointer to any of these in memory.
    for (index, global) in
        module.globals.iter().enumerate().filter(|(_, g)| g.space != Space::Local)
    {
        reachable
            .push(function.floating(Op::Global(GlobalId::new(index)), Type::Ptr(global.space)));
    }
    reachable.retain(|&value| Allocation::of(function[value].op).is_some());
    reachable.sort_unstable();
    reachable.dedup();
    cast_shadows(function, &mut Checker { module, reachable });
}

/// A pointer's offset, the bytes that may be read, the bytes that may be written, and the code of
/// its allocation.
type Extent = [Value; 4];

struct Checker<'m> {
    module: &'m Module,
    /// The addresses of all the allocations that a pointer of unknown origin may belong to.
    reachable: Vec<Value>,
}

impl Checker<'_> {
    /// The extent of a pointer to the start of `allocation`.
    fn start_of(&self, builder: &mut Builder<'_>, allocation: Allocation) -> Extent {
        let [zero, code] = [0, allocation.code()].map(|bits| builder.constant(Type::I64, bits));
        let (size, writable) = match allocation {
            Allocation::Argument(index) => {
                (builder.function.floating(Op::ArgumentSize(index), Type::I64), true)
            }
            Allocation::Slot(id) => {
                (builder.constant(Type::I64, builder.function.slots[id.index()].size), true)
            }
            Allocation::Global(id) => {
                let global = &self.module.globals[id.index()];
                (builder.constant(Type::I64, global.size), global.space != Space::Constant)
            }
        };
        [zero, size, if writable { size } else { zero }, code]
    }

    /// The extent in the allocation that holds `pointer` or ends at it, and reaches furthest.
    fn search(&self, builder: &mut Builder<'_>, pointer: Value) -> Extent {
        let address = builder.bitcast(Type::I64, pointer);
        let zero = builder.constant(Type::I64, 0);
        let (mut best, mut best_room) = ([address, zero, zero, zero], zero);
        for &base in &self.reachable {
            let Some(allocation) = Allocation::of(builder.function[base].op) else { continue };
            let mut extent = self.start_of(builder, allocation);
            let start = builder.bitcast(Type::I64, base);
            extent[0] = builder.binary(BinaryOp::Sub, address, start);
            let room = builder.binary(BinaryOp::Sub, extent[1], extent[0]);
            let is_within = builder.compare(Predicate::ULe, extent[0], extent[1]);
            let is_further = builder.compare(Predicate::ULe, best_room, room);
            let is_better = builder.binary(BinaryOp::And, is_within, is_further);
            best = std::array::from_fn(|i| builder.select(is_better, extent[i], best[i]));
            best_room = builder.select(is_better, room, best_room);
        }
        best
    }
}

impl Shadow<4> for Checker<'_> {
    const TYPE: Type = Type::I64;

    fn follows(&self, function: &Function, value: Value) -> bool {
        function[value].ty.is_ptr()
    }

    fn derive(&mut self, builder: &mut Builder<'_>, pointer: Value, known: &Shadows<4>) -> Extent {
        let node = builder.function[pointer].clone();
        match node.op {
            Op::PtrAdd => {
                let [offset, readable, writable, code] = known[&node.args[0]];
                [builder.binary(BinaryOp::Add, offset, node.args[1]), readable, writable, code]
            }
            Op::Convert(Conversion::Bitcast) if let Some(&extent) = known.get(&node.args[0]) => {
                extent
            }
            Op::Const(_) => [builder.constant(Type::I64, 0); 4],
            op if let Some(allocation) = Allocation::of(op) => self.start_of(builder, allocation),
            _ => self.search(builder, pointer),
        }
    }

    fn visit(&mut self, builder: &mut Builder<'_>, value: Value, known: &Shadows<4>) {
        let node = builder.function[value].clone();
        let check = |builder: &mut Builder<'_>, pointer: Value, size: Value, writes: bool| {
            let [offset, readable, writable, code] = known[&pointer];
            let limit = if writes { writable } else { readable };
            builder.push(Op::Check { writes }, Type::Void, &[offset, size, limit, code]);
        };
        let writes = match node.op {
            Op::Load { .. } | Op::Atomic { op: AtomicOp::Load, .. } => false,
            Op::Store { .. } | Op::Atomic { .. } => true,
            Op::Copy => {
                check(builder, node.args[1], node.args[2], false);
                return check(builder, node.args[0], node.args[2], true);
            }
            _ => return,
        };
        let size = builder.constant(Type::I64, builder.function.accessed_type(value).size());
        check(builder, node.args[0], size, writes);
    }
}
