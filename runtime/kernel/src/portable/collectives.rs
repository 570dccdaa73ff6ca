//! Needs a kernel with no calls, after any bounds checks. Leaves barriers of the work-group as its
//! only collective operations; the others pass their values through local memory.

use crate::ir::{
    BinaryOp, Builder, Edge, Exit, Function, GroupOp, Op, Predicate, Query, Reduction, Scope,
    Space, Type, Value, eval,
};
use crate::passes::edit::{Rewrite, prepend, rewrite};

const CELL_BYTES: u64 = 8;

/// The local memory that group operations take for each work-item of the group.
pub const SCRATCH_BYTES: u64 = CELL_BYTES + 1;

/// The local argument with the index `scratch` has a cell for each work-item, and then a byte for
/// each, which says whether it takes part. One that has returned does not.
pub fn lower(function: &mut Function, scratch: u32) {
    if function.body().any(|value| matches!(function[value].op, Op::Group(Scope::WorkGroup, _))) {
        prepend(function, Function::ENTRY, |b| {
            Cells::new(b, scratch, Type::Void).take_part(b, false)
        });
    }
    rewrite(function, |b, value| {
        let node = b.function[value].clone();
        let op = match node.op {
            Op::Barrier(Scope::SubGroup) => return Rewrite::Remove,
            Op::Group(Scope::SubGroup, op) => return Rewrite::Replace(alone(b, op, node.args[0])),
            Op::Group(_, op) => op,
            _ => return Rewrite::Keep,
        };
        let cells = Cells::new(b, scratch, node.ty);
        let (own, last) =
            (b.query(Query::LocalLinearId), b.binary_with(BinaryOp::Sub, cells.count, 1));
        cells.set(b, own, node.args[0]);
        cells.take_part(b, true);
        barrier(b);
        let result = match op {
            GroupOp::Combine(op, reduction) => {
                let first = cells.first(b);
                let is_first = b.compare(Predicate::Eq, own, first);
                cells.scan(b, op, is_first, own);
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
        cells.take_part(b, false);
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
    count: Value,
    ty: Type,
}

impl Cells {
    fn new(b: &mut Builder<'_>, scratch: u32, ty: Type) -> Self {
        let base = b.function.floating(Op::Argument(scratch), Type::Ptr(Space::Local));
        let [x, y, z] = [0, 1, 2].map(|d| b.query(Query::LocalSize(d)));
        let plane = b.binary(BinaryOp::Mul, x, y);
        Self { base, count: b.binary(BinaryOp::Mul, plane, z), ty }
    }

    fn mark(&self, b: &mut Builder<'_>, index: Value) -> Value {
        let marks = b.ptr_index(self.base, self.count, CELL_BYTES);
        b.ptr_add(marks, index)
    }

    fn take_part(&self, b: &mut Builder<'_>, does: bool) {
        let own = b.query(Query::LocalLinearId);
        let (mark, byte) = (self.mark(b, own), b.constant(Type::I8, does.into()));
        b.store(mark, byte);
    }

    fn takes_part(&self, b: &mut Builder<'_>, index: Value) -> Value {
        let mark = self.mark(b, index);
        let byte = b.load(Type::I8, mark);
        b.compare_with(Predicate::Ne, byte, 0)
    }

    /// The first work-item that takes part. The one that asks does, so the search ends.
    fn first(&self, b: &mut Builder<'_>) -> Value {
        let [search, found] = [(); 2].map(|()| b.function.add_block());
        let (index, zero) = (b.function.add_param(search, Type::I64), b.constant(Type::I64, 0));
        b.jump(search, &[zero]);
        b.block = search;
        let (is_there, next) = (self.takes_part(b, index), b.binary_with(BinaryOp::Add, index, 1));
        b.exit(Exit::Branch(is_there, [Edge::new(found, &[]), Edge::new(search, &[next])]));
        b.block = found;
        index
    }

    fn get(&self, b: &mut Builder<'_>, index: Value) -> Value {
        let cell = b.ptr_index(self.base, index, CELL_BYTES);
        if self.ty != Type::Bool {
            return b.load(self.ty, cell);
        }
        let byte = b.load(Type::I8, cell);
        b.compare_with(Predicate::Ne, byte, 0)
    }

    fn set(&self, b: &mut Builder<'_>, index: Value, value: Value) {
        let cell = b.ptr_index(self.base, index, CELL_BYTES);
        let value = if self.ty == Type::Bool { b.resize(Type::I8, value, false) } else { value };
        b.store(cell, value);
    }

    /// The first work-item combines them in order, so that floats round as on any other device.
    fn scan(&self, b: &mut Builder<'_>, op: BinaryOp, is_first: Value, own: Value) {
        let one = b.constant(Type::I64, 1);
        let start = b.binary(BinaryOp::Add, own, one);
        let end = b.select(is_first, self.count, start);
        b.count(start, end, one, |b, index| {
            let before = b.binary(BinaryOp::Sub, index, one);
            let (sum, next) = (self.get(b, before), self.get(b, index));
            let (more, is_there) = (b.binary(op, sum, next), self.takes_part(b, index));
            let sum = b.select(is_there, more, sum);
            self.set(b, index, sum);
        });
    }
}
