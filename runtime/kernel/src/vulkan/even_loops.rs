//! Whether the work-items of a sub-group leave each loop together.

use rustc_hash::FxHashSet;

use crate::analysis::{Cfg, Loops};
use crate::ir::{BinaryOp, Function, Kernel, Module, Op, Query, Value};
use crate::passes::{self, Context, passed_on};

/// Whether that is sure. Such a kernel needs no [`keeps_values`](super::Habits::keeps_values).
pub fn has_even_loops(module: &Module, kernel: &Kernel) -> bool {
    let _mode = crate::DefaultFloatMode::enter();
    let Ok(mut function) = passes::inline(module, kernel.function) else { return false };
    // Nothing is unrolled, since the driver may not. A round sees through one level of pointers.
    for _ in 0..2 {
        passes::promote(&mut function);
        passes::simplify(&Context::new(module), &mut function);
    }
    passes::make_reducible(&mut function);
    passes::put_in_loop_form(&mut function);
    let cfg = Cfg::new(&function);
    let loops = Loops::new(&function, &cfg);
    let mut tests = Vec::new();
    for &block in &cfg.order {
        let exit = &function[block].exit;
        let is_left = |&id: &usize| exit.edges().iter().any(|edge| !loops.contains(id, edge.to));
        for id in loops.around(block).filter(is_left) {
            let &[_, latch] = cfg.predecessors(loops.all[id].header) else { return false };
            // Otherwise only some might come to the test.
            if !cfg.dominates(block, latch) {
                return false;
            }
            tests.extend(exit.operands());
        }
    }
    are_uniform(&function, &cfg, &loops, tests)
}

/// Whether each value of `work` is the same in all of a sub-group, given that the loops are even.
fn are_uniform(function: &Function, cfg: &Cfg, loops: &Loops, mut work: Vec<Value>) -> bool {
    let homes = passes::edit::homes(function);
    let mut seen = FxHashSet::default();
    while let Some(value) = work.pop() {
        let node = &function[value];
        let is_query = |at: usize, query| function[node.args[at]].op == Op::Query(query);
        match node.op {
            _ if !seen.insert(value) => {}
            Op::Slot(_)
            | Op::Query(Query::GlobalId(_) | Query::LocalId(_))
            | Op::Query(Query::LocalLinearId | Query::Lane) => return false,
            op if op.is_floating() => {}
            // The sub-group's own id.
            Op::Binary(BinaryOp::UDiv)
                if is_query(0, Query::LocalLinearId) && is_query(1, Query::SubGroupMaxSize) => {}
            Op::Param => {
                let Some(home) = homes[value.index()] else { return false };
                let index = function[home].params.iter().position(|&param| param == value);
                let is_header =
                    loops.innermost(home).is_some_and(|it| loops.all[it].header == home);
                let Some(index) = index.filter(|_| is_header) else { return false };
                let sources = cfg.predecessors(home).iter();
                work.extend(sources.map(|&from| passed_on(function, cfg, from, index)));
            }
            op if op.is_pure() || op == (Op::Load { volatile: false }) => work.extend(&node.args),
            _ => return false,
        }
    }
    true
}
