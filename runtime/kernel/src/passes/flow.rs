//! Tidies control flow. Takes any function, and makes no new way into a loop.

use super::edit::Replacements;
use crate::analysis::{Cfg, uses};
use crate::ir::{BinaryOp, Block, Builder, Edge, Exit, Function, Op, UnaryOp, Value};

/// The most work that is done for nothing to be rid of a branch, in simple operations.
const SPECULATION_BUDGET: u32 = 12;

/// Joins straight runs of blocks and turns small `if`s into selects. Says whether it did either.
pub(super) fn flatten(function: &mut Function) -> bool {
    let blocks = function.reachable_blocks();
    let mut entries = vec![0u32; function.block_count()];
    for edge in blocks.iter().flat_map(|&block| function[block].exit.edges()) {
        entries[edge.to.index()] += 1;
    }
    let mut flattener =
        Flattener { function, entries, replacements: Replacements::default(), changed: false };
    // Inner `if`s come later in the order, and must become selects before the outer can.
    for &block in blocks.iter().rev() {
        flattener.select_instead_of_branch(block);
    }
    for &block in &blocks {
        while flattener.absorb_successor(block) {}
    }
    flattener.replacements.apply(flattener.function);
    flattener.changed
}

struct Flattener<'f> {
    function: &'f mut Function,
    /// How many edges go to each block.
    entries: Vec<u32>,
    replacements: Replacements,
    changed: bool,
}

impl Flattener<'_> {
    fn absorb_successor(&mut self, block: Block) -> bool {
        match &self.function[block].exit {
            Exit::Jump(edge) if self.entries[edge.to.index()] == 1 && edge.to != block => {
                let edge = edge.clone();
                self.function[block].exit = self.absorb(block, &edge);
                true
            }
            _ => false,
        }
    }

    /// Moves the body of the block that `edge` alone leads to into `block`, and gives its exit.
    fn absorb(&mut self, block: Block, edge: &Edge) -> Exit {
        let absorbed = std::mem::take(&mut self.function[edge.to]);
        for (&param, &arg) in absorbed.params.iter().zip(&edge.args) {
            self.replacements.insert(param, arg);
        }
        self.function[block].body.extend(absorbed.body);
        self.changed = true;
        absorbed.exit
    }

    /// Follows `edge` through blocks that it alone leads to and that are cheap to run for nothing.
    /// Gives each block on the way, the edge's own first, with the cost of getting there.
    fn cheap_path(&self, edge: &Edge) -> Vec<(Block, u32)> {
        let mut path = vec![(edge.to, 0)];
        while let Some(&(block, so_far)) = path.last()
            && self.entries[block.index()] == 1
            && path.len() <= SPECULATION_BUDGET as usize
            && let Exit::Jump(next) = &self.function[block].exit
            && let Some(cost) = self.speculation_cost(&self.function[block].body)
        {
            path.push((next.to, so_far + cost));
        }
        path
    }

    fn speculation_cost(&self, body: &[Value]) -> Option<u32> {
        use BinaryOp::*;
        body.iter().try_fold(0, |total, &value| {
            let cost = match self.function[value].op {
                Op::Math(_) => return None,
                Op::Binary(UDiv | SDiv | URem | SRem | FDiv) | Op::Unary(UnaryOp::Sqrt) => 8,
                op if op.is_pure() => 1,
                _ => return None,
            };
            Some(total + cost).filter(|&total| total <= SPECULATION_BUDGET)
        })
    }

    fn select_instead_of_branch(&mut self, block: Block) {
        let Exit::Branch(condition, edges) = self.function[block].exit.clone() else { return };
        let ends = edges.each_ref().map(|edge| self.cheap_path(edge).pop());
        let [Some((join, yes_cost)), Some((other_join, no_cost))] = ends else { return };
        if join != other_join || yes_cost + no_cost > SPECULATION_BUDGET {
            return;
        }
        let [yes, no] = edges.map(|mut edge| {
            while edge.to != join {
                edge = self.absorb(block, &edge).edges()[0].clone();
            }
            edge.args
        });
        let mut builder = Builder::new(self.function, block);
        let merge = |(&yes, &no)| if yes == no { yes } else { builder.select(condition, yes, no) };
        let args: Vec<Value> = yes.iter().zip(&no).map(merge).collect();
        builder.jump(join, &args);
        self.entries[join.index()] -= 1;
        self.changed = true;
    }
}

/// Points edges past blocks that only jump on. Says whether there were any.
pub(super) fn skip_empty_blocks(function: &mut Function) -> bool {
    let cfg = Cfg::new(function);
    let mut use_counts = vec![0usize; function.value_count()];
    uses(function).for_each(|value| use_counts[value.index()] += 1);
    let mut changed = false;
    for &block in cfg.order[1..].iter().rev() {
        let data = &function[block];
        let Exit::Jump(onward) = &data.exit else { continue };
        // An empty loop header stays: two loops that shared one would no longer reconverge apart.
        let is_header =
            cfg.predecessors(block).iter().any(|&from| cfg.position(from) >= cfg.position(block));
        let passed_on = |param: &Value| onward.args.iter().filter(|&arg| arg == param).count();
        if !data.body.is_empty()
            || is_header
            || data.params.iter().any(|param| use_counts[param.index()] != passed_on(param))
        {
            continue;
        }
        let (params, onward) = (data.params.clone(), onward.clone());
        onward.args.iter().for_each(|arg| use_counts[arg.index()] -= 1);
        for &source in cfg.predecessors(block) {
            for edge in function[source].exit.edges_mut().iter_mut().filter(|edge| edge.to == block)
            {
                let bind = |arg: &Value| {
                    params.iter().position(|p| p == arg).map_or(*arg, |i| edge.args[i])
                };
                let new = Edge { to: onward.to, args: onward.args.iter().map(bind).collect() };
                edge.args.iter().for_each(|arg| use_counts[arg.index()] -= 1);
                new.args.iter().for_each(|arg| use_counts[arg.index()] += 1);
                *edge = new;
            }
        }
        changed = true;
    }
    changed
}
