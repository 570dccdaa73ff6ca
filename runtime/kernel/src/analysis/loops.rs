//! The nest of natural loops. A cycle with two entries is not one; `passes::make_reducible`
//! removes those.

use super::Cfg;
use crate::ir::{Block, Function};

/// A natural loop.
#[derive(Clone, Debug)]
pub struct Loop {
    /// The block that dominates it.
    pub header: Block,
    /// The loop around it, as an index into [`Loops::all`].
    pub parent: Option<usize>,
    /// 1 for an outermost loop.
    pub depth: u32,
}

/// The loops of a function.
pub struct Loops {
    /// Every loop, each before the one around it.
    pub all: Vec<Loop>,
    innermost: Vec<Option<usize>>,
}

impl Loops {
    /// Finds the loops of `function`.
    pub fn new(function: &Function, cfg: &Cfg) -> Self {
        let mut all: Vec<Loop> = Vec::new();
        let mut innermost: Vec<Option<usize>> = vec![None; function.block_count()];
        for &header in cfg.order.iter().rev() {
            let sources = cfg.predecessors(header).iter().copied();
            let mut work: Vec<Block> =
                sources.filter(|&from| cfg.dominates(header, from)).collect();
            if work.is_empty() {
                continue;
            }
            let id = all.len();
            all.push(Loop { header, parent: None, depth: 1 });
            innermost[header.index()] = Some(id);
            while let Some(block) = work.pop() {
                let Some(mut inner) = innermost[block.index()] else {
                    innermost[block.index()] = Some(id);
                    work.extend(cfg.predecessors(block));
                    continue;
                };
                while let Some(parent) = all[inner].parent {
                    inner = parent;
                }
                if inner != id {
                    all[inner].parent = Some(id);
                    work.extend(cfg.predecessors(all[inner].header));
                }
            }
        }
        for id in (0..all.len()).rev() {
            all[id].depth = all[id].parent.map_or(1, |parent| all[parent].depth + 1);
        }
        Self { all, innermost }
    }

    /// The innermost loop that holds `block`.
    pub fn innermost(&self, block: Block) -> Option<usize> {
        self.innermost.get(block.index()).copied().flatten()
    }

    /// The loops that hold `block`, from the inside out.
    pub fn around(&self, block: Block) -> impl Iterator<Item = usize> + '_ {
        std::iter::successors(self.innermost(block), |&id| self.all[id].parent)
    }

    /// Whether the loop `id` holds `block`.
    pub fn contains(&self, id: usize, block: Block) -> bool {
        self.around(block).any(|around| around == id)
    }

    /// How many loops hold `block`.
    pub fn depth(&self, block: Block) -> u32 {
        self.innermost(block).map_or(0, |id| self.all[id].depth)
    }

    /// The blocks of each loop, those of inner loops included, in reverse postorder.
    pub fn blocks(&self, cfg: &Cfg) -> Vec<Vec<Block>> {
        let mut blocks = vec![Vec::new(); self.all.len()];
        for &block in &cfg.order {
            self.around(block).for_each(|id| blocks[id].push(block));
        }
        blocks
    }
}
