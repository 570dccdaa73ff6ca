//! The values that are used.

use crate::ir::{Block, Function, Value};

/// Every value that `function` uses, once for each use.
pub fn uses(function: &Function) -> impl Iterator<Item = Value> + '_ {
    function.reachable_blocks().into_iter().flat_map(|block| uses_in(function, block))
}

/// Every value that `block` uses, once for each use.
pub fn uses_in(function: &Function, block: Block) -> impl Iterator<Item = Value> + '_ {
    let in_body = function[block].body.iter().flat_map(|&value| &function[value].args);
    in_body.copied().chain(function[block].exit.uses())
}

/// The floating nodes that `function` uses, in order.
pub fn floating_uses(function: &Function) -> Vec<Value> {
    let mut used: Vec<Value> = uses(function).filter(|&v| function[v].op.is_floating()).collect();
    used.sort_unstable();
    used.dedup();
    used
}
