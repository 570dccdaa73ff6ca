//! Takes any function. Leaves every cycle with one way in.
//!
//! A cycle with several entries gets a new header, which is told which entry was meant and
//! branches there. No block is copied, so the function grows only by those headers.

use super::edit::homes;
use super::promote::add_temporary;
use super::{demote, edit, promote, remove_dead};
use crate::analysis::{Cfg, uses_in};
use crate::ir::{Block, Builder, Edge, Exit, Function, Predicate, Type, Value};

/// Gives every cycle one entry.
pub fn make_reducible(function: &mut Function) {
    let mut cfg = Cfg::new(function);
    if side_entered_header(&cfg).is_none() {
        return;
    }
    move_values_to_memory(function, &cfg.order);
    cfg = Cfg::new(function);
    while let Some(header) = side_entered_header(&cfg) {
        add_dispatcher(function, &cfg, header);
        cfg = Cfg::new(function);
    }
    promote(function);
    remove_dead(function);
}

/// The first block that an edge goes back to from a block that it does not dominate.
fn side_entered_header(cfg: &Cfg) -> Option<Block> {
    cfg.order.iter().copied().find(|&block| {
        let mut sources = cfg.predecessors(block).iter();
        sources.any(|&from| cfg.position(from) > cfg.position(block) && !cfg.dominates(block, from))
    })
}

/// Leaves no value that crosses from one block to another, so that edges can be moved freely.
pub(super) fn move_values_to_memory(function: &mut Function, blocks: &[Block]) {
    let homes = homes(function);
    let mut crossing: Vec<Value> = Vec::new();
    for &block in blocks {
        let used = uses_in(function, block);
        crossing
            .extend(used.filter(|value| homes[value.index()].is_some_and(|home| home != block)));
    }
    crossing.sort_unstable();
    crossing.dedup();
    demote(function, &crossing);

    let mut addresses: Vec<Vec<Value>> = vec![Vec::new(); function.block_count()];
    let mut replacements = edit::Replacements::default();
    for &block in &blocks[1..] {
        let params = std::mem::take(&mut function[block].params);
        edit::prepend(function, block, |builder| {
            for param in params {
                let ty = builder.ty(param);
                let address = add_temporary(builder.function, ty);
                replacements.insert(param, builder.load(ty, address));
                addresses[block.index()].push(address);
            }
        });
    }
    for &block in blocks {
        let mut exit = std::mem::take(&mut function[block].exit);
        for edge in exit.edges_mut().iter_mut().filter(|edge| !edge.args.is_empty()) {
            let passage = function.add_block();
            let mut builder = Builder::new(function, passage);
            for (&address, arg) in addresses[edge.to.index()].iter().zip(edge.args.drain(..)) {
                builder.store(address, arg);
            }
            builder.jump(edge.to, &[]);
            edge.to = passage;
        }
        function[block].exit = exit;
    }
    replacements.apply(function);
}

/// The blocks on a cycle through `header` that passes no earlier block, marked by index.
fn cycle_through(function: &Function, cfg: &Cfg, header: Block) -> Vec<bool> {
    let flood = |neighbours: &dyn Fn(Block) -> Vec<Block>| {
        let mut seen = vec![false; function.block_count()];
        let mut work = vec![header];
        while let Some(block) = work.pop() {
            if cfg.position(block) >= cfg.position(header)
                && !std::mem::replace(&mut seen[block.index()], true)
            {
                work.extend(neighbours(block));
            }
        }
        seen
    };
    let after = flood(&|block| function[block].exit.edges().iter().map(|edge| edge.to).collect());
    let before = flood(&|block| cfg.predecessors(block).to_vec());
    after.into_iter().zip(before).map(|(after, before)| after && before).collect()
}

fn add_dispatcher(function: &mut Function, cfg: &Cfg, header: Block) {
    let inside = cycle_through(function, cfg, header);
    let is_entry = |block: &Block| {
        inside[block.index()] && cfg.predecessors(*block).iter().any(|from| !inside[from.index()])
    };
    let entries: Vec<Block> = cfg.order.iter().copied().filter(is_entry).collect();
    // The choice is kept in memory too, since a later dispatcher may come in between.
    let choice = add_temporary(function, Type::I32);
    let dispatcher = function.add_block();
    let mut test = dispatcher;
    for (index, &entry) in entries.iter().enumerate() {
        // One for edges from outside and one for those from inside: a shared one would lie on the
        // cycle, and be a second way in.
        let choosers = [(); 2].map(|()| function.add_block());
        let mut builder = Builder::new(function, test);
        let number = builder.constant(Type::I32, index as u64);
        for chooser in choosers {
            builder.block = chooser;
            builder.store(choice, number);
            builder.jump(dispatcher, &[]);
        }
        builder.block = test;
        if index + 1 == entries.len() {
            builder.jump(entry, &[]);
        } else {
            test = builder.function.add_block();
            let chosen = builder.load(Type::I32, choice);
            let is_meant = builder.compare(Predicate::Eq, chosen, number);
            builder.exit(Exit::Branch(is_meant, [Edge::new(entry, &[]), Edge::new(test, &[])]));
        }
        for &source in cfg.predecessors(entry) {
            if entry == header || !inside[source.index()] {
                let chooser = choosers[usize::from(inside[source.index()])];
                edit::redirect(function, source, entry, chooser);
            }
        }
    }
}
