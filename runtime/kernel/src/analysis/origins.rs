//! Which allocations each pointer may come from.

use smallvec::{SmallVec, smallvec};

use super::floating_uses;
use crate::ir::{Allocation, Conversion, Function, Op, Value};

/// A pointer with more origins than this counts as unknown.
const MAX_ORIGINS: usize = 16;

/// The floating nodes that a pointer may be derived from, in order, or `None` for anything.
type Origin = Option<SmallVec<[Value; 2]>>;

fn join(first: Origin, second: &Origin) -> Origin {
    let mut all = first?;
    all.extend_from_slice(second.as_ref()?);
    all.sort_unstable();
    all.dedup();
    (all.len() <= MAX_ORIGINS).then_some(all)
}

/// The origins of the pointers of a function.
pub struct Origins {
    origins: Vec<Origin>,
    nulls: Vec<Value>,
}

impl Origins {
    /// Follows each pointer of `function` back through sums, casts, selects and block parameters.
    pub fn new(function: &Function) -> Self {
        let mut origins: Vec<Origin> = vec![Some(SmallVec::new()); function.value_count()];
        let mut nulls = Vec::new();
        for value in
            floating_uses(function).into_iter().chain(function[Function::ENTRY].params.clone())
        {
            let is_null = function[value].ty.is_ptr() && function[value].op == Op::Const(0);
            nulls.extend(is_null.then_some(value));
            let is_known = is_null || Allocation::of(function[value].op).is_some();
            origins[value.index()] = is_known.then(|| smallvec![value]);
        }
        let blocks = function.reachable_blocks();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &blocks {
                for &value in
                    function[block].body.iter().filter(|&&value| function[value].ty.is_ptr())
                {
                    let sources = pointer_sources(function, value);
                    let none = (!sources.is_empty()).then(SmallVec::new);
                    origins[value.index()] =
                        sources.iter().map(|source| &origins[source.index()]).fold(none, join);
                }
                for edge in function[block].exit.edges() {
                    let passed = function[edge.to].params.iter().zip(&edge.args);
                    for (param, arg) in passed.filter(|(param, _)| function[**param].ty.is_ptr()) {
                        let joined = join(origins[param.index()].clone(), &origins[arg.index()]);
                        changed |= origins[param.index()] != joined;
                        origins[param.index()] = joined;
                    }
                }
            }
        }
        Self { origins, nulls }
    }

    /// The addresses of the allocations that `pointer` can come from, and null if it can come from
    /// that. `None` if it may have been loaded or made from an integer.
    pub fn all_of(&self, pointer: Value) -> Option<&[Value]> {
        self.origins.get(pointer.index())?.as_deref()
    }

    /// The address of the one allocation that `pointer` can come from.
    pub fn of(&self, pointer: Value) -> Option<Value> {
        match self.all_of(pointer)? {
            &[only] if !self.nulls.contains(&only) => Some(only),
            _ => None,
        }
    }
}

/// The pointers that the node `pointer` is derived from.
pub fn pointer_sources(function: &Function, pointer: Value) -> &[Value] {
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
