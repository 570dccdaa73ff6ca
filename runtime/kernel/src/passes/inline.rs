//! Needs a verified module with no recursion. Leaves one function with no calls.

use rustc_hash::FxHashMap;

use super::edit::{Replacements, copy_blocks};
use crate::ir::{Block, Edge, Exit, Function, FunctionId, Module, Op, SlotId, Value};

/// The most nodes and blocks that a function may have once its calls are inlined.
const MAX_SIZE: usize = 4_000_000;

/// A variable above this size is shared by all the copies of its function, which never run at
/// once. A smaller one is copied too, so that each copy is promoted on its own merits.
const SHARED_SLOT_BYTES: u64 = 1024;

/// A function that inlining would make too large.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "it has more than {MAX_SIZE} operations once its calls are inlined; \
     turn repeated calls into loops, or split it into several kernels"
)]
pub struct TooLarge;

/// A copy of the function `id` with every call inlined.
pub fn inline(module: &Module, id: FunctionId) -> Result<Function, TooLarge> {
    let mut inliner = Inliner {
        module,
        function: module.functions[id.index()].clone(),
        replacements: Replacements::default(),
        shared_slots: FxHashMap::default(),
    };
    let mut work = inliner.function.reachable_blocks();
    while let Some(block) = work.pop() {
        inliner.inline_calls_in(block, &mut work)?;
    }
    inliner.replacements.apply(&mut inliner.function);
    Ok(inliner.function)
}

struct Inliner<'m> {
    module: &'m Module,
    function: Function,
    replacements: Replacements,
    shared_slots: FxHashMap<(FunctionId, SlotId), SlotId>,
}

impl Inliner<'_> {
    fn inline_calls_in(&mut self, mut block: Block, work: &mut Vec<Block>) -> Result<(), TooLarge> {
        let body = std::mem::take(&mut self.function[block].body);
        let exit = std::mem::take(&mut self.function[block].exit);
        let mut continuations: FxHashMap<Value, Block> = FxHashMap::default();
        for value in body {
            match self.function[value].op {
                Op::Call(callee) => {
                    if self.function.value_count() + self.function.block_count() > MAX_SIZE {
                        return Err(TooLarge);
                    }
                    let after = self.function.add_block();
                    let entry = self.copy_callee(callee, after, work);
                    self.function[block].exit =
                        Exit::Jump(Edge::new(entry, &self.function[value].args));
                    continuations.insert(value, after);
                    block = after;
                }
                Op::Result(index)
                    if let Some(&after) = continuations.get(&self.function[value].args[0]) =>
                {
                    self.replacements.insert(value, self.function[after].params[index as usize]);
                }
                _ => self.function[block].body.push(value),
            }
        }
        self.function[block].exit = exit;
        Ok(())
    }

    /// Copies the body of `id` so that it returns to `after`, and gives its first block.
    fn copy_callee(&mut self, id: FunctionId, after: Block, work: &mut Vec<Block>) -> Block {
        let callee = &self.module.functions[id.index()];
        for &ty in &callee.results {
            self.function.add_param(after, ty);
        }
        let blocks = callee.reachable_blocks();
        let copies = copy_blocks(callee, &blocks, &mut self.function, |function, value| {
            let op = match callee[value].op {
                Op::Slot(old) => {
                    let slot = &callee.slots[old.index()];
                    let mut add = || function.add_slot(slot.clone());
                    Op::Slot(if slot.size > SHARED_SLOT_BYTES {
                        *self.shared_slots.entry((id, old)).or_insert_with(add)
                    } else {
                        add()
                    })
                }
                other => other,
            };
            function.floating(op, callee[value].ty)
        });
        for copy in blocks.iter().map(|block| copies[block]) {
            if let Exit::Return(values) = &self.function[copy].exit {
                self.function[copy].exit = Exit::Jump(Edge::new(after, values));
            }
            work.push(copy);
        }
        copies[&Function::ENTRY]
    }
}
