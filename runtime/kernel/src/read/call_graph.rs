//! Who calls whom: refuses recursion, and sums up what each kernel needs.

use rustc_hash::FxHashSet;

use super::Budget;
use super::error::{Result, unsupported};
use crate::ir::{Function, FunctionId, Global, GlobalId, Kernel, Module, Op, Query, Space};

pub struct CallGraph(Vec<Summary>);

/// What one function does itself.
#[derive(Default)]
struct Summary {
    callees: Vec<FunctionId>,
    globals: Vec<GlobalId>,
    observes_groups: bool,
    /// Its own, and then those of the deepest chain of calls from it too.
    private_bytes: u64,
}

impl Summary {
    fn of(function: &Function) -> Self {
        let mut summary = Self::default();
        let mut seen = vec![false; function.value_count()];
        for block in function.reachable_blocks() {
            let body = &function[block].body;
            let args = body.iter().flat_map(|&value| &function[value].args);
            for value in body.iter().chain(args).copied().chain(function[block].exit.uses()) {
                if !std::mem::replace(&mut seen[value.index()], true) {
                    summary.note(function[value].op);
                }
            }
        }
        summary.private_bytes = total(function.slots.iter().map(|slot| (slot.size, slot.align)));
        summary
    }

    fn note(&mut self, op: Op) {
        use Query::{Dimensions, GlobalId, GlobalOffset, GlobalSize};
        match op {
            Op::Call(callee) => self.callees.push(callee),
            Op::Global(global) => self.globals.push(global),
            Op::Query(GlobalId(_) | GlobalSize(_) | GlobalOffset(_) | Dimensions) => {}
            Op::Query(_) | Op::Barrier(_) | Op::Group(..) => self.observes_groups = true,
            _ => {}
        }
    }
}

/// The bytes that variables of these sizes and alignments take in a row.
fn total(variables: impl Iterator<Item = (u64, u64)>) -> u64 {
    variables.fold(0, |end, (size, align)| {
        end.checked_next_multiple_of(align).map_or(u64::MAX, |start| start.saturating_add(size))
    })
}

impl CallGraph {
    pub fn new(module: &Module) -> Result<Self> {
        #[derive(Clone, Copy, PartialEq)]
        enum State {
            New,
            Open,
            Done,
        }
        let mut summaries: Vec<Summary> = module.functions.iter().map(Summary::of).collect();
        let mut states = vec![State::New; summaries.len()];
        for root in 0..summaries.len() {
            let mut stack = vec![(root, 0)];
            while let Some((function, taken)) = stack.pop() {
                if states[function] == State::Done {
                    continue;
                }
                states[function] = State::Open;
                let callees = &summaries[function].callees;
                let Some(callee) = callees.get(taken).map(|callee| callee.index()) else {
                    let below = callees.iter().map(|id| summaries[id.index()].private_bytes).max();
                    let bytes = &mut summaries[function].private_bytes;
                    *bytes = bytes.saturating_add(below.unwrap_or(0));
                    states[function] = State::Done;
                    continue;
                };
                if states[callee] == State::Open {
                    let feature = format!("recursion through {:?}", module.functions[callee].name);
                    let error = unsupported(feature, "OpenCL and Vulkan forbid it, so use a loop");
                    return Err(error.in_function(&module.functions[function].name));
                }
                stack.extend([(function, taken + 1), (callee, 0)]);
            }
        }
        Ok(Self(summaries))
    }

    /// `root` and all that it may call.
    pub fn reached_from(&self, root: FunctionId, budget: &mut Budget) -> Result<Vec<FunctionId>> {
        let mut seen = FxHashSet::from_iter([root]);
        let (mut reached, mut next) = (vec![root], 0);
        while let Some(function) = reached.get(next) {
            let summary = &self.0[function.index()];
            budget.spend((summary.callees.len() + summary.globals.len()) as u64)?;
            reached.extend(summary.callees.iter().filter(|&&callee| seen.insert(callee)));
            next += 1;
        }
        Ok(reached)
    }

    /// Adds to a kernel's signature what the functions that it reaches need.
    pub fn fill_signature(&self, kernel: &mut Kernel, reached: &[FunctionId], globals: &[Global]) {
        let summaries = || reached.iter().map(|function| &self.0[function.index()]);
        let mut locals: Vec<GlobalId> = summaries().flat_map(|s| &s.globals).copied().collect();
        locals.retain(|id| globals[id.index()].space == Space::Local);
        locals.sort_unstable();
        locals.dedup();
        let signature = &mut kernel.signature;
        signature.local_bytes =
            total(locals.iter().map(|id| (globals[id.index()].size, globals[id.index()].align)));
        signature.private_bytes = self.0[kernel.function.index()].private_bytes;
        signature.observes_groups |= !locals.is_empty() || summaries().any(|s| s.observes_groups);
    }
}
