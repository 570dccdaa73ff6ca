//! Work-items that return while others of their group go on to a barrier. That breaks OpenCL's
//! rules, but real kernels do it, and a driver may then hang or miscompile.

use rustc_hash::FxHashSet;

use crate::analysis::{Cfg, Loops};
use crate::ir::{Block, Exit, Function, Op, Query, Value};

/// Whether `function` seems to have any. It follows the plain ways in which work-items come to
/// differ, and proves nothing.
pub fn has_leavers(function: &Function) -> bool {
    let cfg = Cfg::new(function);
    let mut before_barrier = vec![false; function.block_count()];
    let is_barrier = |value: &Value| matches!(function[*value].op, Op::Barrier(_));
    let mut work = cfg.order.clone();
    work.retain(|&block| function[block].body.iter().any(is_barrier));
    while let Some(block) = work.pop() {
        if !std::mem::replace(&mut before_barrier[block.index()], true) {
            work.extend(cfg.predecessors(block));
        }
    }
    let parts_ways = |block: &&Block| match &function[**block].exit {
        Exit::Branch(_, [a, b]) => before_barrier[a.to.index()] != before_barrier[b.to.index()],
        _ => false,
    };
    let mut partings = cfg.order.iter().filter(parts_ways).peekable();
    if partings.peek().is_none() {
        return false;
    }
    let mut differences = Differences {
        function,
        loops: Loops::new(function, &cfg),
        values: FxHashSet::default(),
        blocks: FxHashSet::default(),
    };
    for _ in 0..ROUNDS {
        cfg.order.iter().for_each(|&block| differences.visit(&cfg, block));
    }
    partings.any(|block| differences.splits(*block) || differences.blocks.contains(block))
}

/// Each round follows a difference through one more turn of a loop.
const ROUNDS: usize = 4;

struct Differences<'a> {
    function: &'a Function,
    loops: Loops,
    /// Those that differ among work-items.
    values: FxHashSet<Value>,
    /// Those that only some work-items enter.
    blocks: FxHashSet<Block>,
}

impl Differences<'_> {
    fn differs(&self, value: Value) -> bool {
        use Query::*;
        self.values.contains(&value)
            || matches!(
                self.function[value].op,
                Op::Query(GlobalId(_) | LocalId(_) | LocalLinearId)
                    | Op::Slot(_)
                    | Op::Atomic { .. }
            )
    }

    fn splits(&self, block: Block) -> bool {
        matches!(self.function[block].exit, Exit::Branch(condition, _) if self.differs(condition))
    }

    fn visit(&mut self, cfg: &Cfg, block: Block) {
        let function = self.function;
        if block != Function::ENTRY {
            let above = cfg.dominator(block);
            if self.splits(above) {
                self.values.extend(&function[block].params);
            }
            // All come to the block after a loop, if at different times.
            let leaves_loop = self.loops.depth(block) < self.loops.depth(above);
            let is_arm = self.splits(above) && cfg.predecessors(block) == [above] && !leaves_loop;
            if is_arm || self.blocks.contains(&above) {
                self.blocks.insert(block);
            }
        }
        for &value in &function[block].body {
            if function[value].args.iter().any(|&arg| self.differs(arg)) {
                self.values.insert(value);
            }
        }
        for edge in function[block].exit.edges() {
            for (&param, &arg) in function[edge.to].params.iter().zip(&edge.args) {
                if self.differs(arg) {
                    self.values.insert(param);
                }
            }
        }
    }
}
