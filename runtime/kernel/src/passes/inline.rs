//! Needs a verified module with no recursion. Leaves one function with no calls.

use rustc_hash::FxHashMap;

use super::edit::{Replacements, copy_blocks};
use crate::analysis::{Cfg, Loops};
use crate::ir::{Block, Edge, Exit, Function, FunctionId, Module, Op, SlotId, Value};

/// The most nodes and blocks that a function may have once its calls are inlined.
const MAX_SIZE: usize = 4_000_000;

/// A variable above this size is shared by all the copies of its function, which never run at
/// once. A smaller one is copied too, so that each copy is promoted on its own merits.
const SHARED_SLOT_BYTES: u64 = 1024;

/// The deepest nest of loops. Compiling takes time in the square of that.
const MAX_LOOP_DEPTH: u32 = 128;

/// A function that inlining would make too large.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TooLarge {
    /// It would have too many operations.
    #[error(
        "it has more than {MAX_SIZE} operations once its calls are inlined; \
         turn repeated calls into loops, or split it into several kernels"
    )]
    Operations,
    /// Its loops would lie too deep.
    #[error(
        "it has loops more than {MAX_LOOP_DEPTH} deep once its calls are inlined; \
         make one loop of several"
    )]
    Loops,
}

/// A copy of the function `id` with every call inlined.
pub fn inline(module: &Module, id: FunctionId) -> Result<Function, TooLarge> {
    if inlined_size(module, id) > MAX_SIZE {
        return Err(TooLarge::Operations);
    }
    let mut inliner = Inliner {
        module,
        function: module.functions[id.index()].clone(),
        replacements: Replacements::default(),
        shared_slots: FxHashMap::default(),
    };
    let mut work = inliner.function.reachable_blocks();
    while let Some(block) = work.pop() {
        inliner.inline_calls_in(block, &mut work);
    }
    inliner.replacements.apply(&mut inliner.function);
    let function = inliner.function;
    let loops = Loops::new(&function, &Cfg::new(&function));
    if loops.all.iter().any(|it| it.depth > MAX_LOOP_DEPTH) {
        return Err(TooLarge::Loops);
    }
    Ok(function)
}

/// The nodes and blocks of `root` and of a copy for each call. A few functions can stand for
/// billions, so they are counted before any is made.
fn inlined_size(module: &Module, root: FunctionId) -> usize {
    let mut sizes = FxHashMap::<FunctionId, usize>::default();
    let mut work = vec![root];
    while let Some(&id) = work.last() {
        if sizes.contains_key(&id) {
            work.pop();
            continue;
        }
        let (function, waiting) = (&module.functions[id.index()], work.len());
        let mut size = function.value_count() + function.block_count();
        for value in function.body() {
            if let Op::Call(callee) = function[value].op {
                match sizes.get(&callee) {
                    Some(&more) => size = size.saturating_add(more),
                    None => work.push(callee),
                }
            }
        }
        if work.len() == waiting {
            sizes.insert(id, size);
        }
    }
    sizes[&root]
}

struct Inliner<'m> {
    module: &'m Module,
    function: Function,
    replacements: Replacements,
    shared_slots: FxHashMap<(FunctionId, SlotId), SlotId>,
}

impl Inliner<'_> {
    fn inline_calls_in(&mut self, mut block: Block, work: &mut Vec<Block>) {
        let body = std::mem::take(&mut self.function[block].body);
        let exit = std::mem::take(&mut self.function[block].exit);
        let mut continuations: FxHashMap<Value, Block> = FxHashMap::default();
        for value in body {
            match self.function[value].op {
                Op::Call(callee) => {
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
