//! Tools for changing a function.

use rustc_hash::FxHashMap;

use crate::analysis::floating_uses;
use crate::ir::{Block, Builder, Edge, Exit, Function, Op, Value};

/// Values that stand in for others.
#[derive(Default)]
pub struct Replacements(Vec<Option<Value>>);

impl Replacements {
    /// Lets `new` stand in for `old`.
    pub fn insert(&mut self, old: Value, new: Value) {
        if self.0.len() <= old.index() {
            self.0.resize(old.index() + 1, None);
        }
        if self.resolve(new) != old {
            self.0[old.index()] = Some(self.resolve(new));
        }
    }

    /// What stands in for `value`, or itself.
    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(&Some(next)) = self.0.get(value.index()) {
            value = next;
        }
        value
    }

    /// Replaces the arguments of one node.
    pub fn apply_to(&self, function: &mut Function, value: Value) {
        function[value].args.iter_mut().for_each(|arg| *arg = self.resolve(*arg));
    }

    /// Replaces every use in the function.
    pub fn apply(&self, function: &mut Function) {
        for block in function.reachable_blocks() {
            for index in 0..function[block].body.len() {
                self.apply_to(function, function[block].body[index]);
            }
            function[block].exit.map_uses(|value| self.resolve(value));
        }
    }
}

/// What becomes of a node in [`rewrite`].
pub enum Rewrite {
    /// It stays, after whatever was built.
    Keep,
    /// It goes, and this value stands in for it.
    Replace(Value),
    /// It goes. Nothing uses it.
    Remove,
}

/// Visits each node after its arguments, with a builder at its place. The visitor may start new
/// blocks; the rest of the old block follows wherever it leaves the builder.
pub fn rewrite(function: &mut Function, mut visit: impl FnMut(&mut Builder<'_>, Value) -> Rewrite) {
    let mut replacements = Replacements::default();
    for block in function.reachable_blocks() {
        let body = std::mem::take(&mut function[block].body);
        let mut exit = std::mem::take(&mut function[block].exit);
        let mut builder = Builder::new(function, block);
        for value in body {
            replacements.apply_to(builder.function, value);
            match visit(&mut builder, value) {
                Rewrite::Keep => builder.function[builder.block].body.push(value),
                Rewrite::Replace(new) => replacements.insert(value, new),
                Rewrite::Remove => {}
            }
        }
        exit.map_uses(|value| replacements.resolve(value));
        builder.exit(exit);
    }
}

/// The block that defines each value, by the value's index.
pub fn homes(function: &Function) -> Vec<Option<Block>> {
    let mut homes = vec![None; function.value_count()];
    for block in function.reachable_blocks() {
        for value in function[block].params.iter().chain(&function[block].body) {
            homes[value.index()] = Some(block);
        }
    }
    homes
}

/// Runs `build` with a builder at the start of `block`. It must stay in that block.
pub fn prepend<T>(
    function: &mut Function,
    block: Block,
    build: impl FnOnce(&mut Builder<'_>) -> T,
) -> T {
    let rest = std::mem::take(&mut function[block].body);
    let result = build(&mut Builder::new(function, block));
    function[block].body.extend(rest);
    result
}

/// Replaces each floating node for which `build` computes a value, at the start of the function.
/// What `build` itself uses is left as it is.
pub fn replace_floating(
    function: &mut Function,
    mut build: impl FnMut(&mut Builder<'_>, Op) -> Option<Value>,
) {
    let used = floating_uses(function);
    let rest = std::mem::take(&mut function[Function::ENTRY].body);
    let mut builder = Builder::new(function, Function::ENTRY);
    let mut replacements = Replacements::default();
    for value in used {
        let op = builder.function[value].op;
        if let Some(new) = build(&mut builder, op) {
            replacements.insert(value, new);
        }
    }
    let prologue = std::mem::replace(&mut function[Function::ENTRY].body, rest);
    replacements.apply(function);
    function[Function::ENTRY].body.splice(0..0, prologue);
}

/// Adds an empty block with the parameters of `target`, which passes them on to it.
pub fn add_forwarder(function: &mut Function, target: Block) -> Block {
    let block = function.add_block();
    let params = function[target].params.clone();
    let args = params.iter().map(|&param| function.add_param(block, function[param].ty)).collect();
    function[block].exit = Exit::Jump(Edge { to: target, args });
    block
}

/// Points the edges from `source` to `old` at `new`.
pub fn redirect(function: &mut Function, source: Block, old: Block, new: Block) {
    let edges = function[source].exit.edges_mut().iter_mut();
    edges.filter(|edge| edge.to == old).for_each(|edge| edge.to = new);
}

/// Copies `blocks` of `source` into `target`, and says which copy is whose. Each value in them
/// must be defined before it is used. `outside` gives the stand-in for a value that they do not
/// define, floating ones included; an edge that leaves them keeps its block.
pub fn copy_blocks(
    source: &Function,
    blocks: &[Block],
    target: &mut Function,
    mut outside: impl FnMut(&mut Function, Value) -> Value,
) -> FxHashMap<Block, Block> {
    let copies: FxHashMap<Block, Block> = blocks.iter().map(|&b| (b, target.add_block())).collect();
    let mut values: FxHashMap<Value, Value> = FxHashMap::default();
    for block in blocks {
        let (data, copy) = (&source[*block], copies[block]);
        for &param in &data.params {
            values.insert(param, target.add_param(copy, source[param].ty));
        }
        for &value in &data.body {
            let mut node = source[value].clone();
            for arg in &mut node.args {
                *arg = *values.entry(*arg).or_insert_with(|| outside(target, *arg));
            }
            values.insert(value, Builder::new(target, copy).push(node.op, node.ty, &node.args));
        }
        let mut exit = data.exit.clone();
        exit.map_uses(|value| *values.entry(value).or_insert_with(|| outside(target, value)));
        for edge in exit.edges_mut() {
            edge.to = copies.get(&edge.to).copied().unwrap_or(edge.to);
        }
        target[copy].exit = exit;
    }
    copies
}
