//! Needs a kernel with no calls, after any bounds checks. Leaves barriers of the work-group as its
//! only collective operations; the others pass their values through local memory.

use super::launch::SCRATCH_BYTES;
use crate::ir::{
    BinaryOp, Builder, Function, GroupOp, Op, Predicate, Query, Reduction, Scope, Space, Type,
    Value, eval,
};
use crate::passes::edit::{Rewrite, rewrite};

/// The local argument with the index `scratch` has a cell for each work-item.
pub fn lower(function: &mut Function, scratch: u32) {
    rewrite(function, |b, value| {
        let node = b.function[value].clone();
        let op = match node.op {
            Op::Barrier(Scope::SubGroup) => return Rewrite::Remove,
            Op::Group(Scope::SubGroup, op) => return Rewrite::Replace(alone(b, op, node.args[0])),
            Op::Group(_, op) => op,
            _ => return Rewrite::Keep,
        };
        let base = b.function.floating(Op::Argument(scratch), Type::Ptr(Space::Local));
        let cells = Cells { base, ty: node.ty };
        let own = b.query(Query::LocalLinearId);
        let [x, y, z] = [0, 1, 2].map(|d| b.query(Query::LocalSize(d)));
        let plane = b.binary(BinaryOp::Mul, x, y);
        let count = b.binary(BinaryOp::Mul, plane, z);
        let last = b.binary_with(BinaryOp::Sub, count, 1);
        cells.set(b, own, node.args[0]);
        barrier(b);
        let result = match op {
            GroupOp::Combine(op, reduction) => {
                let is_first = b.compare_with(Predicate::Eq, own, 0);
                cells.scan(b, op, is_first, count);
                barrier(b);
                match reduction {
                    Reduction::All => cells.get(b, last),
                    Reduction::Inclusive => cells.get(b, own),
                    Reduction::Exclusive => {
                        let raised = b.binary_with(BinaryOp::UMax, own, 1);
                        let before = b.binary_with(BinaryOp::Sub, raised, 1);
                        let sum = cells.get(b, before);
                        let identity = b.constant(node.ty, eval::identity(op, node.ty));
                        b.select(is_first, identity, sum)
                    }
                }
            }
            // Only a sub-group has ballots.
            GroupOp::Shuffle | GroupOp::Ballot => {
                let source = b.binary(BinaryOp::UMin, node.args[1], last);
                cells.get(b, source)
            }
        };
        barrier(b);
        Rewrite::Replace(result)
    });
}

/// The operation in a sub-group of one work-item.
fn alone(b: &mut Builder<'_>, op: GroupOp, own: Value) -> Value {
    match op {
        GroupOp::Combine(op, Reduction::Exclusive) => {
            b.constant(b.ty(own), eval::identity(op, b.ty(own)))
        }
        GroupOp::Combine(..) | GroupOp::Shuffle => own,
        GroupOp::Ballot => b.resize(Type::I64, own, false),
    }
}

fn barrier(b: &mut Builder<'_>) {
    b.push(Op::Barrier(Scope::WorkGroup), Type::Void, &[]);
}

/// A value of type `ty` for each work-item.
struct Cells {
    base: Value,
    ty: Type,
}

impl Cells {
    fn get(&self, b: &mut Builder<'_>, index: Value) -> Value {
        let cell = b.ptr_index(self.base, index, SCRATCH_BYTES);
        if self.ty != Type::Bool {
            return b.load(self.ty, cell);
        }
        let byte = b.load(Type::I8, cell);
        b.compare_with(Predicate::Ne, byte, 0)
    }

    fn set(&self, b: &mut Builder<'_>, index: Value, value: Value) {
        let cell = b.ptr_index(self.base, index, SCRATCH_BYTES);
        let value = if self.ty == Type::Bool { b.resize(Type::I8, value, false) } else { value };
        b.store(cell, value);
    }

    /// The first work-item combines them in order, so that floats round as on any other device.
    fn scan(&self, b: &mut Builder<'_>, op: BinaryOp, is_first: Value, count: Value) {
        let one = b.constant(Type::I64, 1);
        let end = b.select(is_first, count, one);
        b.count(one, end, one, |b, index| {
            let before = b.binary(BinaryOp::Sub, index, one);
            let (sum, next) = (self.get(b, before), self.get(b, index));
            let sum = b.binary(op, sum, next);
            self.set(b, index, sum);
        });
    }
}
