//! Finds the arguments that say how often an inner loop goes round, and puts in their values.
//!
//! A radius or a number of dimensions is small and seldom changes. Once it is known its loop
//! unrolls, and strides that it scales are constants.

use raddle_kernel::analysis::{Cfg, Loops, floating_uses};
use raddle_kernel::ir::{Block, Function, Op, Value};
use raddle_kernel::passes::edit::Replacements;
use raddle_kernel::passes::{passed_on, put_in_loop_form};
use rustc_hash::FxHashSet;

/// The most values that a loop's tests may be computed from.
const MAX_SLICE: usize = 32;

/// The indices of the integer arguments that alone decide the turns of an innermost loop.
pub fn counting_arguments(function: &mut Function) -> Vec<u32> {
    put_in_loop_form(function);
    let cfg = Cfg::new(function);
    let loops = Loops::new(function, &cfg);
    let outer: FxHashSet<usize> = loops.all.iter().filter_map(|each| each.parent).collect();
    let mut arguments = Vec::new();
    for (id, blocks) in loops.blocks(&cfg).iter().enumerate().filter(|(id, _)| !outer.contains(id))
    {
        let mut body = blocks.iter().flat_map(|&block| &function[block].body);
        if body
            .any(|&value| matches!(function[value].op, Op::Barrier(_) | Op::Group(..) | Op::Print))
        {
            continue;
        }
        let exits = blocks.iter().map(|&block| &function[block].exit);
        let leaving =
            exits.filter(|exit| exit.edges().iter().any(|edge| !loops.contains(id, edge.to)));
        let tests = leaving.flat_map(|exit| exit.operands()).copied().collect();
        arguments.extend(sources(function, &cfg, blocks[0], tests).into_iter().flatten());
    }
    arguments.sort_unstable();
    arguments.dedup();
    arguments
}

/// The arguments that `work` is computed from, if it depends on nothing else but constants.
fn sources(
    function: &Function,
    cfg: &Cfg,
    header: Block,
    mut work: Vec<Value>,
) -> Option<Vec<u32>> {
    let (mut seen, mut arguments) = (FxHashSet::default(), Vec::new());
    while let Some(value) = work.pop() {
        if !seen.insert(value) {
            continue;
        }
        let node = &function[value];
        match node.op {
            _ if seen.len() > MAX_SLICE => return None,
            Op::Const(_) => {}
            Op::ArgumentField { argument, offset: 0 } if node.ty.is_int() => {
                arguments.push(argument)
            }
            Op::Param => {
                let index = function[header].params.iter().position(|&param| param == value)?;
                work.extend(
                    cfg.predecessors(header)
                        .iter()
                        .map(|&from| passed_on(function, cfg, from, index)),
                );
            }
            op if op.is_pure() => work.extend(&node.args),
            _ => return None,
        }
    }
    Some(arguments)
}

/// `known` holds the index and the value of integer arguments.
pub fn put_in_arguments(function: &mut Function, known: &[(u32, u8)]) {
    let mut replacements = Replacements::default();
    for value in floating_uses(function) {
        if let Op::ArgumentField { argument, offset: 0 } = function[value].op
            && let Some(&(_, count)) = known.iter().find(|known| known.0 == argument)
        {
            replacements.insert(value, function.constant(function[value].ty, count.into()));
        }
    }
    replacements.apply(function);
}
