//! The order in which a vector of work-items runs the blocks of a function.
//!
//! Lanes wait at blocks, and the earliest block that any lane waits at runs next. The order is
//! topological, and keeps together both each loop and the blocks that a block dominates. So lanes
//! meet again as soon as they can, and a block with no lanes is skipped with all that it dominates
//! (Moll and Hack, "Partial Control-Flow Linearization").

use raddle_kernel::analysis::{Cfg, Loops};
use raddle_kernel::ir::{Block, Function};

/// A place in the order.
pub type Position = u32;

/// Where lanes wait once they have returned: after every block.
pub const RETURNED: Position = Position::MAX;

/// The order of a function in loop form.
pub struct Schedule {
    pub order: Vec<Block>,
    pub loops: Loops,
    positions: Vec<Position>,
}

impl Schedule {
    pub fn new(function: &Function) -> Self {
        let cfg = Cfg::new(function);
        let loops = Loops::new(function, &cfg);
        // A block follows its dominator, or the whole of a loop that holds only the dominator.
        let mut followers: Vec<[Vec<Block>; 2]> = vec![Default::default(); function.block_count()];
        for &block in &cfg.order[1..] {
            let dominator = cfg.dominator(block);
            match loops.around(dominator).take_while(|&id| !loops.contains(id, block)).last() {
                Some(left) => followers[loops.all[left].header.index()][1].push(block),
                None => followers[dominator.index()][0].push(block),
            }
        }
        let mut order = Vec::new();
        let mut positions = vec![RETURNED; function.block_count()];
        let mut stack = vec![Function::ENTRY];
        while let Some(block) = stack.pop() {
            positions[block.index()] = order.len() as Position;
            order.push(block);
            stack.extend(followers[block.index()].iter().flatten().rev());
        }
        Self { order, loops, positions }
    }

    pub fn position(&self, block: Block) -> Position {
        self.positions[block.index()]
    }
}
