//! Builds the work-group's operations from barriers, and the sub-group's from ballots and shuffles.
//!
//! Values are combined one by one in order of id, as the IR asks. In a work-group that order is
//! the order in which atomics on private memory are done.

use raddle_kernel::ir::{
    AtomicOp, BinaryOp, Builder, GroupOp, Module, Op, Predicate, Reduction, Scope, Type, Value,
    eval,
};
use raddle_kernel::launch::SUB_GROUP_SIZE;
use raddle_kernel::passes::edit::{Rewrite, rewrite};

use super::{Geometry, Unit, add_variable, address_of};

pub fn lower_collectives(unit: &mut Unit) {
    let Unit { module, function, geometry, .. } = unit;
    let mut group = WorkGroup { module, geometry };
    rewrite(function, |builder, value| {
        let node = builder.function[value].clone();
        let Op::Group(scope, op) = node.op else { return Rewrite::Keep };
        if scope == Scope::SubGroup {
            let GroupOp::Combine(op, reduction) = op else { return Rewrite::Keep };
            return Rewrite::Replace(combine_in_sub_group(
                builder,
                geometry,
                op,
                reduction,
                node.args[0],
            ));
        }
        let is_bool = node.ty == Type::Bool;
        let x = if is_bool { builder.resize(Type::I32, node.args[0], true) } else { node.args[0] };
        let result = match op {
            GroupOp::Combine(op, reduction) => group.combine(builder, op, reduction, x),
            _ => group.shuffle(builder, x, node.args[1]),
        };
        Rewrite::Replace(if is_bool {
            builder.compare_with(Predicate::Ne, result, 0)
        } else {
            result
        })
    });
}

fn combine_in_sub_group(
    builder: &mut Builder<'_>,
    geometry: &Geometry,
    op: BinaryOp,
    reduction: Reduction,
    x: Value,
) -> Value {
    let ty = builder.ty(x);
    let yes = builder.constant(Type::Bool, 1);
    let present = builder.push(Op::Group(Scope::SubGroup, GroupOp::Ballot), Type::I64, &[yes]);
    let linear = geometry.linear_id(builder);
    let linear = builder.resize(Type::I32, linear, false);
    let own = builder.binary_with(BinaryOp::URem, linear, SUB_GROUP_SIZE.into());
    let mut total = builder.constant(ty, eval::identity(op, ty));
    let mut result = total;
    for lane in 0..u64::from(SUB_GROUP_SIZE) {
        let is_own = builder.compare_with(Predicate::Eq, own, lane);
        if reduction == Reduction::Exclusive {
            result = builder.select(is_own, total, result);
        }
        let id = builder.constant(Type::I64, lane);
        let theirs = builder.push(Op::Group(Scope::SubGroup, GroupOp::Shuffle), ty, &[x, id]);
        let [is_present, follows_another] = [1 << lane, (1 << lane) - 1].map(|bits| {
            let among = builder.binary_with(BinaryOp::And, present, bits);
            builder.compare_with(Predicate::Ne, among, 0)
        });
        let combined = builder.binary(op, total, theirs);
        let next = builder.select(follows_another, combined, theirs);
        total = builder.select(is_present, next, total);
        if reduction == Reduction::Inclusive {
            result = builder.select(is_own, total, result);
        }
    }
    if reduction == Reduction::All { total } else { result }
}

struct WorkGroup<'a> {
    module: &'a mut Module,
    geometry: &'a Geometry,
}

impl WorkGroup<'_> {
    fn add_array(&mut self, builder: &mut Builder<'_>, ty: Type, length: u32) -> Value {
        address_of(builder, add_variable(self.module, ty.size() * u64::from(length), ty.size()))
    }

    fn shuffle(&mut self, builder: &mut Builder<'_>, x: Value, id: Value) -> Value {
        let (ty, items) = (builder.ty(x), self.geometry.most_items());
        let array = self.add_array(builder, ty, items);
        barrier(builder);
        let own = self.geometry.linear_id(builder);
        let own = builder.ptr_index(array, own, ty.size());
        builder.store(own, x);
        barrier(builder);
        let id = builder.binary_with(BinaryOp::UMin, id, u64::from(items) - 1);
        let theirs = builder.ptr_index(array, id, ty.size());
        builder.load(ty, theirs)
    }

    fn combine(
        &mut self,
        builder: &mut Builder<'_>,
        op: BinaryOp,
        reduction: Reduction,
        x: Value,
    ) -> Value {
        let ty = builder.ty(x);
        let [total, count] = [ty, Type::I32].map(|ty| self.add_array(builder, ty, 1));
        let identity = builder.constant(ty, eval::identity(op, ty));
        let start = match op {
            BinaryOp::FAdd => builder.float(ty, -0.0),
            BinaryOp::FMin | BinaryOp::FMax => builder.float(ty, f64::NAN),
            _ => identity,
        };
        let [zero, one] = [0, 1].map(|bits| builder.constant(Type::I32, bits));
        barrier(builder);
        builder.store(total, start);
        builder.store(count, zero);
        barrier(builder);
        let before = update(builder, op, total, x);
        let scanned = match reduction {
            Reduction::All => None,
            Reduction::Inclusive => Some(builder.binary(op, before, x)),
            Reduction::Exclusive if start == identity => Some(before),
            Reduction::Exclusive => {
                let place = update(builder, BinaryOp::Add, count, one);
                let is_first = builder.compare(Predicate::Eq, place, zero);
                Some(builder.select(is_first, identity, before))
            }
        };
        barrier(builder);
        scanned.unwrap_or_else(|| builder.load(ty, total))
    }
}

fn barrier(builder: &mut Builder<'_>) {
    builder.push(Op::Barrier(Scope::WorkGroup), Type::Void, &[]);
}

fn update(builder: &mut Builder<'_>, op: BinaryOp, pointer: Value, x: Value) -> Value {
    builder.push(
        Op::Atomic { op: AtomicOp::Update(op), relaxed: true },
        builder.ty(x),
        &[pointer, x],
    )
}
