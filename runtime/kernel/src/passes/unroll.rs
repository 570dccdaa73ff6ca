//! Needs a reducible function. Leaves small loops of a known count peeled that many times, for
//! [`simplify`](super::simplify) to straighten. Indices into private arrays then become constants.

use rustc_hash::FxHashMap;

use super::edit::{copy_blocks, redirect};
use super::fold::eval_pure;
use super::{passed_on, put_in_loop_form};
use crate::analysis::{Cfg, Loops};
use crate::ir::{Block, Exit, Function, Op, Value};

const MAX_TURNS: usize = 64;
/// The most nodes that a loop may become.
const BUDGET: usize = 400;
/// The same, for a loop that indexes a private array which might then live in registers.
const BUDGET_WITH_ARRAY: usize = 3000;
/// The largest such array, in bytes.
const MAX_ARRAY: u64 = 512;
/// A function of this many nodes is made no larger.
const MAX_FUNCTION: usize = 30_000;

/// Peels the innermost loops that qualify, and says whether there were any.
pub(super) fn unroll(function: &mut Function) -> bool {
    put_in_loop_form(function);
    let cfg = Cfg::new(function);
    let loops = Loops::new(function, &cfg);
    if loops.all.is_empty() {
        return false;
    }
    let source = function.clone();
    let mut room = MAX_FUNCTION.saturating_sub(source.body().count());
    let mut holds_peeled = vec![false; loops.all.len()];
    for (id, blocks) in loops.blocks(&cfg).iter().enumerate() {
        let &[before, latch] = cfg.predecessors(blocks[0]) else { continue };
        let has_inner = blocks.iter().any(|&block| loops.innermost(block) != Some(id));
        let (size, budget) = size_and_budget(&source, blocks, has_inner);
        let most = (budget.min(room) / size).min(MAX_TURNS);
        if holds_peeled[id] || most == 0 {
            continue;
        }
        let Some(turns) = count_turns(&source, &cfg, blocks, [before, latch], most) else {
            continue;
        };
        let mut entry = before;
        for _ in 0..=turns {
            let copies = copy_blocks(&source, blocks, function, |_, value| value);
            redirect(function, entry, blocks[0], copies[&blocks[0]]);
            entry = copies[&latch];
            redirect(function, entry, copies[&blocks[0]], blocks[0]);
        }
        room -= size * turns;
        loops.around(blocks[0]).for_each(|around| holds_peeled[around] = true);
    }
    holds_peeled.contains(&true)
}

fn size_and_budget(function: &Function, blocks: &[Block], has_inner: bool) -> (usize, usize) {
    let mut size = blocks.len();
    let mut budget = if has_inner { 0 } else { BUDGET };
    for &value in blocks.iter().flat_map(|&block| &function[block].body) {
        let node = &function[value];
        size += match node.op {
            Op::Barrier(_) | Op::Group(..) | Op::Print => return (1, 0),
            Op::Math(_) | Op::Atomic { .. } => 40,
            Op::PtrAdd | Op::Convert(_) => 0,
            _ => 1,
        };
        if node.op == Op::PtrAdd && is_small_array(function, node.args[0]) {
            budget = BUDGET_WITH_ARRAY;
        }
    }
    (size, budget)
}

fn is_small_array(function: &Function, pointer: Value) -> bool {
    let bases = std::iter::successors(Some(pointer), |&p| function[p].args.first().copied());
    bases.take(4).any(|base| {
        matches!(function[base].op, Op::Slot(id) if function.slots[id.index()].size <= MAX_ARRAY)
    })
}

/// Runs the loop on its constants, and gives how often it goes round if that is at most `most`.
/// The answer need only be a good guess: peeling is right for any count.
fn count_turns(
    function: &Function,
    cfg: &Cfg,
    blocks: &[Block],
    [before, latch]: [Block; 2],
    most: usize,
) -> Option<usize> {
    let mut known: FxHashMap<Value, u64> = FxHashMap::default();
    let look_up = |known: &FxHashMap<Value, u64>, value| {
        function.as_constant(value).or(known.get(&value).copied())
    };
    for turn in 0..=most {
        let from = if turn == 0 { before } else { latch };
        // For each block that the turn may reach, the arguments on which all edges to it agree.
        let mut reached: FxHashMap<Block, Vec<Option<u64>>> = FxHashMap::default();
        let passed = (0..function[blocks[0]].params.len())
            .map(|index| passed_on(function, cfg, from, index));
        reached.insert(blocks[0], passed.map(|arg| look_up(&known, arg)).collect());
        known.clear();
        for &block in blocks {
            let Some(args) = reached.get(&block) else { continue };
            let params = function[block].params.iter().zip(args);
            let heads_inner_loop = block != blocks[0]
                && cfg.predecessors(block).iter().any(|&from| cfg.dominates(block, from));
            if !heads_inner_loop {
                known.extend(params.filter_map(|(&param, &bits)| Some((param, bits?))));
            }
            for &value in &function[block].body {
                if let Some(bits) =
                    eval_pure(&function[value], |v| function[v].ty, |v| look_up(&known, v))
                {
                    known.insert(value, bits);
                }
            }
            let taken = match &function[block].exit {
                Exit::Branch(condition, edges) if let Some(bits) = look_up(&known, *condition) => {
                    std::slice::from_ref(&edges[usize::from(bits == 0)])
                }
                exit => exit.edges(),
            };
            for edge in taken {
                let args: Vec<_> = edge.args.iter().map(|&arg| look_up(&known, arg)).collect();
                let agreed = reached.entry(edge.to).or_insert_with(|| args.clone());
                agreed
                    .iter_mut()
                    .zip(args)
                    .for_each(|(old, new)| *old = old.filter(|_| *old == new));
            }
        }
        if !reached.contains_key(&latch) {
            return Some(turn);
        }
    }
    None
}
