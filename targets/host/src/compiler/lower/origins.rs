//! Which allocation each pointer comes from.

use raddle_kernel::ir::{Allocation, Conversion, Function, Op, Value};
use raddle_kernel::passes::edit::floating_uses;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Unseen,
    /// The floating node that gives the allocation's address.
    One(Value),
    Several,
}

impl Origin {
    fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unseen, any) | (any, Self::Unseen) => any,
            _ if self == other => self,
            _ => Self::Several,
        }
    }
}

/// The origins of the pointers of a function.
pub struct Origins(Vec<Origin>);

impl Origins {
    pub fn new(function: &Function) -> Self {
        let mut origins = vec![Origin::Unseen; function.value_count()];
        for value in
            floating_uses(function).into_iter().chain(function[Function::ENTRY].params.clone())
        {
            let is_allocation = Allocation::of(function[value].op).is_some();
            origins[value.index()] =
                if is_allocation { Origin::One(value) } else { Origin::Several };
        }
        let blocks = function.reachable_blocks();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &blocks {
                for &value in
                    function[block].body.iter().filter(|&&value| function[value].ty.is_ptr())
                {
                    let sources =
                        sources(function, value).iter().map(|source| origins[source.index()]);
                    origins[value.index()] =
                        sources.reduce(Origin::join).unwrap_or(Origin::Several);
                }
                for edge in function[block].exit.edges() {
                    let passed = function[edge.to].params.iter().zip(&edge.args);
                    for (param, arg) in passed.filter(|(param, _)| function[**param].ty.is_ptr()) {
                        let joined = origins[param.index()].join(origins[arg.index()]);
                        changed |= std::mem::replace(&mut origins[param.index()], joined) != joined;
                    }
                }
            }
        }
        Self(origins)
    }

    /// The address of the one allocation that `pointer` can come from.
    pub fn of(&self, pointer: Value) -> Option<Value> {
        match self.0.get(pointer.index()) {
            Some(&Origin::One(allocation)) => Some(allocation),
            _ => None,
        }
    }
}

/// The pointers that the node `pointer` is derived from.
pub fn sources(function: &Function, pointer: Value) -> &[Value] {
    let node = &function[pointer];
    match node.op {
        Op::PtrAdd => &node.args[..1],
        Op::Convert(Conversion::Bitcast)
            if node.ty.is_ptr() && function[node.args[0]].ty.is_ptr() =>
        {
            &node.args
        }
        Op::Select if node.ty.is_ptr() => &node.args[1..],
        _ => &[],
    }
}
