//! Which values live across a barrier, and how each gets over.

use raddle_kernel::analysis::{Cfg, uses_in};
use raddle_kernel::ir::{BinaryOp, Block, Function, Op, UnaryOp, Value};
use raddle_kernel::passes::edit::homes;
use rustc_hash::FxHashSet;

/// The most operations that are done again to spare a value its store and its load.
const RECOMPUTE_BUDGET: u8 = 24;

/// What the region after a barrier needs.
#[derive(Default)]
pub struct Crossing {
    /// The values that it loads.
    pub kept: Vec<Value>,
    /// The values that it computes again, each after its arguments.
    pub recomputed: Vec<Value>,
}

/// The crossing of each barrier. `starts` are the blocks that follow the barriers, and `is_shared`
/// tells the values that are kept once for the whole group, and so cost next to nothing.
pub fn crossings(
    function: &Function,
    starts: &[Block],
    is_shared: impl Fn(Value) -> bool,
) -> Vec<Crossing> {
    let recomputable = recomputable(function, is_shared);
    let crossing = |live: Vec<Value>| {
        let mut crossing = Crossing::default();
        let mut seen = FxHashSet::default();
        let mut work: Vec<(Value, bool)> = live.into_iter().map(|value| (value, false)).collect();
        while let Some((value, has_arguments)) = work.pop() {
            if has_arguments {
                crossing.recomputed.push(value);
            } else if function[value].op.is_floating() || !seen.insert(value) {
                continue;
            } else if recomputable[value.index()] {
                work.push((value, true));
                work.extend(function[value].args.iter().map(|&arg| (arg, false)));
            } else {
                crossing.kept.push(value);
            }
        }
        crossing
    };
    live_into(function, starts).into_iter().map(crossing).collect()
}

fn recomputable(function: &Function, is_shared: impl Fn(Value) -> bool) -> Vec<bool> {
    use BinaryOp::*;
    let mut costs: Vec<Option<u8>> = vec![None; function.value_count()];
    for value in function.body() {
        let node = &function[value];
        let reads_float = node.args.iter().any(|&arg| function[arg].ty.is_float());
        let own = match node.op {
            // A NaN, or a float out of range, may give another integer the second time. A pointer
            // that was kept would then escape the check that was computed again.
            _ if reads_float && !node.ty.is_float() => continue,
            Op::Math(_) | Op::Unary(UnaryOp::Sqrt) | Op::Binary(FDiv) => continue,
            Op::Binary(UDiv | SDiv | URem | SRem) => RECOMPUTE_BUDGET / 3,
            Op::Convert(_) => 0,
            op if op.is_pure() => 1,
            _ => continue,
        };
        let cost_of = |arg: Value| {
            costs[arg.index()].or((function[arg].op.is_floating() || is_shared(arg)).then_some(0))
        };
        let cost = node.args.iter().try_fold(own, |total, &arg| Some(total + cost_of(arg)?));
        costs[value.index()] = cost.filter(|&cost| cost <= RECOMPUTE_BUDGET);
    }
    costs.iter().map(Option::is_some).collect()
}

/// The values that are live at the start of each of `starts`.
fn live_into(function: &Function, starts: &[Block]) -> Vec<Vec<Value>> {
    let cfg = Cfg::new(function);
    let homes = homes(function);
    let mut uses: Vec<(Value, Block)> = Vec::new();
    for &block in &cfg.order {
        let is_from_outside =
            |value: &Value| homes[value.index()].is_some_and(|home| home != block);
        uses.extend(uses_in(function, block).filter(is_from_outside).map(|value| (value, block)));
    }
    uses.sort_unstable();
    let mut start_index = vec![None; function.block_count()];
    starts.iter().enumerate().for_each(|(index, start)| start_index[start.index()] = Some(index));
    let mut live = vec![Vec::new(); starts.len()];
    let mut last_seen: Vec<Option<Value>> = vec![None; function.block_count()];
    let mut work = Vec::new();
    for (value, block) in uses {
        work.push(block);
        while let Some(block) = work.pop() {
            if homes[value.index()] == Some(block)
                || last_seen[block.index()].replace(value) == Some(value)
            {
                continue;
            }
            if let Some(index) = start_index[block.index()] {
                live[index].push(value);
            }
            work.extend(cfg.predecessors(block));
        }
    }
    live
}
