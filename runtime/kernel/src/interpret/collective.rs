//! Barriers and group operations, once all who take part have arrived.

use super::memory::Datum;
use super::work_item::WorkItem;
use crate::ir::{BinaryOp, GroupOp, Op, Reduction, Scope, Type, eval};
use crate::launch::SUB_GROUP_SIZE;

/// Does the node that all of `items` wait at, and lets them go on. They are in order of their ids.
pub(super) fn meet(items: &mut [&mut WorkItem<'_>]) {
    let node = items[0].frame().node();
    let results = match node.op {
        Op::Group(scope, op) => operate(scope, op, node.ty, items),
        _ => vec![Datum::default(); items.len()],
    };
    for (item, result) in items.iter_mut().zip(results) {
        item.resume(result);
    }
}

fn operate(scope: Scope, op: GroupOp, ty: Type, items: &[&mut WorkItem<'_>]) -> Vec<Datum> {
    let operand = |item: &WorkItem<'_>, index| item.frame()[item.frame().node().args[index]];
    let id = |item: &WorkItem<'_>| match scope {
        Scope::WorkGroup => item.ids.linear,
        Scope::SubGroup => item.ids.linear % u64::from(SUB_GROUP_SIZE),
    };
    match op {
        GroupOp::Combine(op, reduction) => {
            let values = items.iter().map(|item| operand(item, 0).bits).collect();
            combine(op, reduction, ty, values).into_iter().map(Datum::number).collect()
        }
        GroupOp::Shuffle => {
            let from = |source| match items.binary_search_by_key(&source, |item| id(item)) {
                Ok(index) => operand(items[index], 0),
                Err(_) => Datum::default(),
            };
            items.iter().map(|item| from(operand(item, 1).bits)).collect()
        }
        GroupOp::Ballot => {
            let votes = items.iter().map(|item| operand(item, 0).bits << id(item)).sum();
            vec![Datum::number(votes); items.len()]
        }
    }
}

fn combine(op: BinaryOp, reduction: Reduction, ty: Type, mut values: Vec<u64>) -> Vec<u64> {
    for index in 1..values.len() {
        values[index] = eval::binary(op, ty, values[index - 1], values[index]);
    }
    match reduction {
        Reduction::All => vec![values[values.len() - 1]; values.len()],
        Reduction::Inclusive => values,
        Reduction::Exclusive => {
            values.rotate_right(1);
            values[0] = eval::identity(op, ty);
            values
        }
    }
}
