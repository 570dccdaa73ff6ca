//! Finds the counters of loops.

use raddle_kernel::analysis::{Cfg, Loops};
use raddle_kernel::ir::{BinaryOp, Exit, Function, Op, Predicate, Value};
use raddle_kernel::passes::{edit::homes, passed_on};
use rustc_hash::FxHashMap;

/// A parameter of a loop's header that rises by `step` from `start`, while it is below `bound`.
#[derive(Clone, Copy)]
pub struct Induction {
    pub start: Value,
    pub step: Value,
    pub bound: Value,
    pub signed: bool,
    /// Whether it also takes the bound's value.
    pub is_inclusive: bool,
    /// Whether the loop ends only if it meets the bound exactly. Then the step is 1.
    pub tests_equality: bool,
}

/// The counters of a function in loop form. Each is tested at the head of its loop, or once it has
/// been stepped.
pub fn inductions(function: &Function, cfg: &Cfg, loops: &Loops) -> FxHashMap<Value, Induction> {
    let (mut found, homes) = (FxHashMap::default(), homes(function));
    for &block in &cfg.order {
        let (Some(id), Exit::Branch(test, edges)) = (loops.innermost(block), &function[block].exit)
        else {
            continue;
        };
        let header = loops.all[id].header;
        let stays = edges.each_ref().map(|edge| loops.contains(id, edge.to));
        let (&[before, latch], Op::Compare(predicate)) =
            (cfg.predecessors(header), function[*test].op)
        else {
            continue;
        };
        if stays[0] == stays[1] || !cfg.dominates(block, latch) {
            continue;
        }
        let [x, y] = [0, 1].map(|index| function[*test].args[index]);
        let signed = matches!(predicate, Predicate::SLt | Predicate::SLe);
        let (tested, bound, is_inclusive, tests_equality) = match (predicate, stays[0]) {
            (Predicate::Ne, true) | (Predicate::Eq, false) => (x, y, false, true),
            (Predicate::SLt | Predicate::ULt, true) => (x, y, false, false),
            (Predicate::SLe | Predicate::ULe, true) => (x, y, true, false),
            (Predicate::SLt | Predicate::ULt, false) => (y, x, true, false),
            (Predicate::SLe | Predicate::ULe, false) => (y, x, false, false),
            _ => continue,
        };
        // A bound that moves could pass the counter without meeting it.
        let is_fixed =
            |value: Value| homes[value.index()].is_none_or(|home| !loops.contains(id, home));
        for (index, &param) in function[header].params.iter().enumerate() {
            let [start, next] = [before, latch].map(|from| passed_on(function, cfg, from, index));
            // Outside its loop, another loop's counter has left its range.
            let loop_of = |value: Value| loops.innermost(homes[value.index()]?);
            if [start, next].into_iter().filter_map(loop_of).any(|of| !loops.contains(of, header)) {
                continue;
            }
            let step = match (function[next].op, function[next].args.as_slice()) {
                (Op::Binary(BinaryOp::Add), &[first, step] | &[step, first]) if first == param => {
                    step
                }
                _ => continue,
            };
            let meets_bound = function.as_constant(step) == Some(1) && is_fixed(bound);
            if (tested == next || tested == param && block == header)
                && (!tests_equality || meets_bound)
            {
                found.insert(
                    param,
                    Induction { start, step, bound, signed, is_inclusive, tests_equality },
                );
            }
        }
    }
    found
}
