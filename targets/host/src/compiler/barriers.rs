//! Finds a kernel's barriers, and what the work-items of a group agree on when they reach them.

use raddle_kernel::analysis::Cfg;
use raddle_kernel::ir::{Block, Builder, Function, Op, Scope, Type};
use raddle_kernel::passes::edit::{Rewrite, prepend, rewrite};

use super::schedule::{RETURNED, Schedule};
use super::shapes::{Among, Facts, Shapes};

/// The regions together may be this many times as large as the kernel before barriers are added.
const MAX_GROWTH: usize = 3;
/// A kernel counts as at least this large, in blocks.
const SMALL_KERNEL: usize = 50;

/// The barriers of a function. Each has become a jump.
pub struct Barriers {
    /// The block that ends at each barrier.
    pub ends: Vec<Block>,
    /// The block that follows each, and nothing else.
    pub starts: Vec<Block>,
    /// The shapes of values over a whole group.
    pub shapes: Shapes,
    /// Whether some work-items may have returned, or wait elsewhere, when others reach a barrier.
    pub is_ragged: bool,
    /// Whether those that wait at a barrier all came the same way, so that they agree on every
    /// value that is uniform over the group.
    pub is_in_step: bool,
}

impl Barriers {
    /// Cuts the blocks of `function`, which is in loop form and stays so.
    pub fn cut(function: &mut Function, trusts_loads: bool, facts: Facts<'_>) -> Self {
        let (mut ends, mut starts) = (Vec::new(), Vec::new());
        let analyse = |function: &Function| {
            let schedule = Schedule::new(function);
            (Shapes::new(function, &schedule, Among::Group { trusts_loads }, facts), schedule)
        };
        cut_at_barriers(function, &mut ends, &mut starts);
        let (mut shapes, mut schedule) = analyse(function);
        if regions_overlap_much(function, &ends, &starts) {
            add_barriers_at_joins(function, &schedule, &shapes);
            cut_at_barriers(function, &mut ends, &mut starts);
            (shapes, schedule) = analyse(function);
        }
        let leads_to_barrier = leading_to(function, &ends);
        let mut others =
            ends.iter().flat_map(|&end| shapes.waiting(schedule.position(end))).copied();
        let is_ragged = others.clone().next().is_some();
        let is_in_step = others
            .all(|at| at == RETURNED || !leads_to_barrier[schedule.order[at as usize].index()]);
        Self { ends, starts, shapes, is_ragged, is_in_step }
    }
}

fn cut_at_barriers(function: &mut Function, ends: &mut Vec<Block>, starts: &mut Vec<Block>) {
    rewrite(function, |builder: &mut Builder<'_>, value| {
        if builder.function[value].op != Op::Barrier(Scope::WorkGroup) {
            return Rewrite::Keep;
        }
        let start = builder.function.add_block();
        builder.jump(start, &[]);
        starts.push(start);
        builder.block = start;
        Rewrite::Remove
    });
    let cfg = Cfg::new(function);
    *ends = starts.iter().map(|&start| cfg.predecessors(start)[0]).collect();
}

/// A run of `n` conditional barriers has `n` regions that each hold the rest of the run.
fn regions_overlap_much(function: &Function, ends: &[Block], starts: &[Block]) -> bool {
    let mut budget = MAX_GROWTH * function.reachable_blocks().len().max(SMALL_KERNEL);
    let mut is_end = vec![false; function.block_count()];
    ends.iter().for_each(|end| is_end[end.index()] = true);
    let mut seen_from = vec![None; function.block_count()];
    for &start in starts {
        let mut work = vec![start];
        while let Some(block) = work.pop() {
            if seen_from[block.index()].replace(start) == Some(start) {
                continue;
            }
            let Some(left) = budget.checked_sub(1) else { return true };
            budget = left;
            if !is_end[block.index()] {
                work.extend(function[block].exit.edges().iter().map(|edge| edge.to));
            }
        }
    }
    false
}

/// A barrier does no harm where the whole group is sure to arrive together. It ends the overlap
/// where a path that has passed a barrier joins one that has not.
fn add_barriers_at_joins(function: &mut Function, schedule: &Schedule, shapes: &Shapes) {
    let cfg = Cfg::new(function);
    for &block in &schedule.order {
        let sources = cfg.predecessors(block);
        let is_join = sources.len() > 1 && sources.iter().all(|&from| !cfg.dominates(block, from));
        if is_join && shapes.waiting(schedule.position(block)).is_empty() {
            prepend(function, block, |builder| {
                builder.push(Op::Barrier(Scope::WorkGroup), Type::Void, &[])
            });
        }
    }
}

/// Marks, by index, the blocks from which one of `targets` can be reached.
fn leading_to(function: &Function, targets: &[Block]) -> Vec<bool> {
    let cfg = Cfg::new(function);
    let mut marked = vec![false; function.block_count()];
    let mut work = targets.to_vec();
    while let Some(block) = work.pop() {
        if !std::mem::replace(&mut marked[block.index()], true) {
            work.extend(cfg.predecessors(block));
        }
    }
    marked
}
