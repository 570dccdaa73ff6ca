//! Takes any function with no calls. Leaves it with constants folded, equal values shared, dead
//! code gone and control flow tidied. Every result stays the same, bit for bit.

use rustc_hash::FxHashMap;

use super::edit::Replacements;
use super::{debug_verify, flow, remove_dead};
use crate::analysis::{Bounds, Cfg};
use crate::ir::{BinaryOp, Block, Exit, Function, Module, Node, Op, Type, Value};

/// A bound on rounds. Most functions stop changing after three.
const ROUNDS: usize = 10;

/// How deeply one rule may call on others.
const MAX_NESTING: u32 = 16;

/// What the passes know beside the function itself.
#[derive(Clone, Copy)]
pub struct Context<'m> {
    /// The module whose variables the function names.
    pub module: &'m Module,
    /// What bounds the work-item's ids.
    #[doc(hidden)]
    pub bounds: Bounds,
}

impl<'m> Context<'m> {
    /// For a function of `module`, in groups of any size.
    pub fn new(module: &'m Module) -> Self {
        Self { module, bounds: Bounds::default() }
    }
}

/// Simplifies until nothing changes.
pub fn simplify(context: &Context<'_>, function: &mut Function) {
    for _ in 0..ROUNDS {
        let mut changed = fold_and_share(context, function);
        remove_dead(function);
        changed |= flow::flatten(function);
        changed |= flow::skip_empty_blocks(function);
        debug_verify(context.module, function, "simplify");
        if !changed {
            break;
        }
    }
}

/// Makes nodes at the end of a block, folding and sharing them. The rules are in `fold`.
pub(super) struct Folder<'a> {
    pub context: &'a Context<'a>,
    pub function: &'a mut Function,
    cfg: &'a Cfg,
    block: Block,
    known: FxHashMap<Node, (Value, Block)>,
    nesting: u32,
}

impl Folder<'_> {
    /// A value equal to the pure operation `op` on `args`.
    pub fn make(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.place(Node { op, ty, args: args.into() }, None)
    }

    fn place(&mut self, node: Node, existing: Option<Value>) -> Value {
        if self.nesting < MAX_NESTING {
            self.nesting += 1;
            let folded = self.fold(&node);
            self.nesting -= 1;
            if let Some(value) = folded {
                return value;
            }
        }
        if let Some(&(value, home)) = self.known.get(&node)
            && self.cfg.dominates(home, self.block)
        {
            return value;
        }
        let value =
            existing.unwrap_or_else(|| self.function.add_node(node.op, node.ty, &node.args));
        self.function[self.block].body.push(value);
        if node.op.is_pure() {
            self.known.insert(node, (value, self.block));
        }
        value
    }
}

/// One pass in reverse postorder, which follows only the edges that can be taken.
fn fold_and_share(context: &Context<'_>, function: &mut Function) -> bool {
    let cfg = Cfg::new(function);
    let mut entered = vec![false; function.block_count()];
    let mut visited = vec![false; function.block_count()];
    entered[Function::ENTRY.index()] = true;
    let known = FxHashMap::default();
    let mut folder =
        Folder { context, function, cfg: &cfg, block: Function::ENTRY, known, nesting: 0 };
    let mut replacements = Replacements::default();
    let mut changed = false;
    for &block in &cfg.order {
        let is_later = |from: Block| cfg.position(from) >= cfg.position(block);
        let sources = cfg.predecessors(block);
        let has_side_entry =
            sources.iter().any(|&from| is_later(from) && !cfg.dominates(block, from));
        if !entered[block.index()] && !has_side_entry {
            continue;
        }
        if !has_side_entry {
            let live =
                sources.iter().copied().filter(|&from| is_later(from) || visited[from.index()]);
            changed |= replace_trivial_params(folder.function, block, live, &mut replacements);
        }
        visited[block.index()] = true;
        folder.block = block;
        for value in std::mem::take(&mut folder.function[block].body) {
            replacements.apply_to(folder.function, value);
            let node = folder.function[value].clone();
            if folder.is_needless_check(&node) {
                continue;
            }
            let new = folder.place(node, Some(value));
            replacements.insert(value, new);
            changed |= new != value;
        }
        let mut exit = std::mem::take(&mut folder.function[block].exit);
        exit.map_uses(|value| replacements.resolve(value));
        changed |= fold_branch(folder.function, &mut exit);
        exit.edges().iter().for_each(|edge| entered[edge.to.index()] = true);
        folder.function[block].exit = exit;
    }
    changed
}

/// Replaces each parameter that is only ever given one value, beside itself.
fn replace_trivial_params(
    function: &Function,
    block: Block,
    sources: impl Iterator<Item = Block>,
    replacements: &mut Replacements,
) -> bool {
    let edges: Vec<_> = sources
        .flat_map(|from| function[from].exit.edges())
        .filter(|edge| edge.to == block)
        .collect();
    let mut changed = false;
    for (index, &param) in function[block].params.iter().enumerate() {
        let given = edges.iter().map(|edge| replacements.resolve(edge.args[index]));
        let mut others = given.filter(|&value| value != param);
        if let Some(first) = others.next()
            && others.all(|value| value == first)
        {
            replacements.insert(param, first);
            changed = true;
        }
    }
    changed
}

fn fold_branch(function: &Function, exit: &mut Exit) -> bool {
    let Exit::Branch(condition, edges) = exit else { return false };
    let node = &function[*condition];
    match node.op {
        Op::Const(bits) => *exit = Exit::Jump(edges[usize::from(bits == 0)].clone()),
        Op::Binary(BinaryOp::Xor) if function.as_constant(node.args[1]) == Some(1) => {
            *condition = node.args[0];
            edges.swap(0, 1);
        }
        _ => return false,
    }
    true
}
