//! The control-flow graph: order, predecessors and dominators.

use crate::ir::{Block, Function};

const UNREACHED: u32 = u32::MAX;

/// The control-flow graph of the blocks that can be reached.
pub struct Cfg {
    /// The blocks in reverse postorder.
    pub order: Vec<Block>,
    position: Vec<u32>,
    predecessors: Vec<Vec<Block>>,
    dominator: Vec<Block>,
    children: Vec<Vec<Block>>,
    /// Each block's interval in a preorder walk of the dominator tree.
    span: Vec<(u32, u32)>,
}

impl Cfg {
    /// Analyses `function`.
    pub fn new(function: &Function) -> Self {
        let count = function.block_count();
        let mut cfg = Self {
            order: function.reachable_blocks(),
            position: vec![UNREACHED; count],
            predecessors: vec![Vec::new(); count],
            dominator: vec![Function::ENTRY; count],
            children: vec![Vec::new(); count],
            span: vec![(0, 1); count],
        };
        for (position, &block) in cfg.order.iter().enumerate() {
            cfg.position[block.index()] = position as u32;
            for edge in function[block].exit.edges() {
                cfg.predecessors[edge.to.index()].push(block);
            }
        }
        cfg.find_dominators();
        cfg.number_tree();
        cfg
    }

    /// Cooper, Harvey and Kennedy's iteration.
    fn find_dominators(&mut self) {
        let mut known = vec![false; self.position.len()];
        known[Function::ENTRY.index()] = true;
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &self.order[1..] {
                // Latest first: each walk up the tree then starts where the last one ended.
                let sources = self.predecessors(block).iter().rev().copied();
                let common = sources
                    .filter(|source| known[source.index()])
                    .reduce(|a, b| self.common_dominator(a, b))
                    .unwrap_or(Function::ENTRY);
                changed |= !known[block.index()] || self.dominator[block.index()] != common;
                known[block.index()] = true;
                self.dominator[block.index()] = common;
            }
        }
    }

    fn number_tree(&mut self) {
        for &block in self.order[1..].iter().rev() {
            self.span[self.dominator[block.index()].index()].1 += self.span[block.index()].1;
        }
        for &block in &self.order[1..] {
            self.children[self.dominator[block.index()].index()].push(block);
        }
        for &block in &self.order {
            let mut next = self.span[block.index()].0 + 1;
            for child in &self.children[block.index()] {
                let size = self.span[child.index()].1;
                self.span[child.index()] = (next, next + size);
                next += size;
            }
        }
    }

    /// Whether `block` can be reached.
    pub fn reaches(&self, block: Block) -> bool {
        self.position[block.index()] != UNREACHED
    }

    /// The place of `block` in [`order`](Self::order).
    pub fn position(&self, block: Block) -> usize {
        self.position[block.index()] as usize
    }

    /// The block that each edge to `block` comes from, in order.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[block.index()]
    }

    /// The immediate dominator of `block`; for the entry, itself.
    pub fn dominator(&self, block: Block) -> Block {
        self.dominator[block.index()]
    }

    /// The blocks whose immediate dominator is `block`, in order.
    pub fn children(&self, block: Block) -> &[Block] {
        &self.children[block.index()]
    }

    /// Whether every path to `block` passes `above`. A block dominates itself.
    pub fn dominates(&self, above: Block, block: Block) -> bool {
        let (start, end) = self.span[above.index()];
        (start..end).contains(&self.span[block.index()].0)
    }

    /// The nearest block that dominates both.
    pub fn common_dominator(&self, mut a: Block, mut b: Block) -> Block {
        while a != b {
            if self.position(a) > self.position(b) {
                a = self.dominator(a);
            } else {
                b = self.dominator(b);
            }
        }
        a
    }
}
