//! Needs a reducible function. Leaves each loop with two edges to its header, one from a block
//! before it and one from its last block, both plain jumps; and lets a value leave its loop only
//! as the argument of an edge. [`simplify`](super::simplify) undoes this.

use rustc_hash::FxHashMap;

use super::edit::{add_forwarder, homes, prepend, redirect};
use super::promote::{add_temporary, load_uses};
use super::{flow, promote, remove_dead};
use crate::analysis::{Cfg, Loops, uses_in};
use crate::ir::{Block, Edge, Exit, Function, Value};

/// Puts every loop in that form.
pub fn put_in_loop_form(function: &mut Function) {
    // Each round takes a value out of one more loop.
    while pass_values_out(function) {}
    flow::skip_empty_blocks(function);
    let cfg = Cfg::new(function);
    for header in Loops::new(function, &cfg).all.iter().map(|each| each.header) {
        let sources = cfg.predecessors(header).iter();
        let (back, forward): (Vec<Block>, _) =
            sources.partition(|&&from| cfg.dominates(header, from));
        for sources in [forward, back] {
            if matches!(sources[..], [only] if matches!(function[only].exit, Exit::Jump(_))) {
                continue;
            }
            let funnel = add_forwarder(function, header);
            sources.iter().for_each(|&source| redirect(function, source, header, funnel));
        }
    }
}

/// The value that `from`, one of the two blocks that jump to a header, gives its parameter `index`.
/// If `from` only passes on what its one source gave it, that.
pub fn passed_on(function: &Function, cfg: &Cfg, from: Block, index: usize) -> Value {
    let passed = function[from].exit.edges()[0].args[index];
    let own = function[from].params.iter().position(|&param| param == passed);
    let (Some(own), &[source]) = (own, cfg.predecessors(from)) else { return passed };
    let edge = function[source].exit.edges().iter().find(|edge| edge.to == from);
    edge.map_or(passed, |edge| edge.args[own])
}

/// Passes each value that is used outside its innermost loop over that loop's exits.
fn pass_values_out(function: &mut Function) -> bool {
    let cfg = Cfg::new(function);
    let loops = Loops::new(function, &cfg);
    let homes = homes(function);
    let loop_of = |value: Value| loops.innermost(homes.get(value.index()).copied().flatten()?);
    let leaves =
        |block: Block, value: Value| loop_of(value).is_some_and(|id| !loops.contains(id, block));

    let mut leaving: Vec<Value> = Vec::new();
    for &block in &cfg.order {
        leaving.extend(uses_in(function, block).filter(|&value| leaves(block, value)));
    }
    if leaving.is_empty() {
        return false;
    }
    leaving.sort_unstable();
    leaving.dedup();
    let mut by_loop: Vec<Vec<Value>> = vec![Vec::new(); loops.all.len()];
    let mut addresses: FxHashMap<Value, Value> = FxHashMap::default();
    for value in leaving {
        by_loop[loop_of(value).expect("it leaves a loop")].push(value);
        addresses.insert(value, add_temporary(function, function[value].ty));
    }
    load_uses(function, |block, value| leaves(block, value).then(|| addresses[&value]));

    for &block in &cfg.order {
        let mut exit = std::mem::take(&mut function[block].exit);
        for edge in exit.edges_mut() {
            let left = loops.around(block).take_while(|&id| !loops.contains(id, edge.to));
            let is_defined = |value: &&Value| {
                homes[value.index()].is_some_and(|home| cfg.dominates(home, block))
            };
            let values: Vec<Value> =
                left.flat_map(|id| &by_loop[id]).filter(is_defined).copied().collect();
            if !values.is_empty() {
                land_and_store(function, edge, &values, &addresses);
            }
        }
        function[block].exit = exit;
    }
    promote(function);
    remove_dead(function);
    true
}

/// Puts a block on `edge` that takes `values` too, and stores each at its address.
fn land_and_store(
    function: &mut Function,
    edge: &mut Edge,
    values: &[Value],
    addresses: &FxHashMap<Value, Value>,
) {
    let landing = add_forwarder(function, edge.to);
    edge.to = landing;
    edge.args.extend(values);
    prepend(function, landing, |builder| {
        for value in values {
            let param = builder.function.add_param(landing, builder.ty(*value));
            builder.store(addresses[value], param);
        }
    });
}
