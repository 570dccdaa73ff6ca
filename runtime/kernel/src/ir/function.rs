//! A function: arenas of nodes, blocks and private variables.

use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Block, Op, Remarks, SlotId, Type, Value};

/// One operation.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    /// What it does.
    pub op: Op,
    /// The type of its result.
    pub ty: Type,
    /// Its arguments.
    pub args: SmallVec<[Value; 4]>,
}

/// A transfer of control, with a value for each parameter of the block that it goes to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    /// Where it goes.
    pub to: Block,
    /// The values of that block's parameters.
    pub args: Vec<Value>,
}

impl Edge {
    /// An edge that passes `args` to `to`.
    pub fn new(to: Block, args: &[Value]) -> Self {
        Self { to, args: args.to_vec() }
    }
}

/// How a block ends.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Exit {
    /// Takes the edge.
    Jump(Edge),
    /// Takes the first edge if the condition is true, else the second.
    Branch(Value, [Edge; 2]),
    /// Leaves the function with these values.
    Return(Vec<Value>),
    /// Fails the launch.
    #[default]
    Unreachable,
}

impl Exit {
    /// The edges that it may take.
    pub fn edges(&self) -> &[Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_ref(edge),
            Self::Branch(_, edges) => edges,
            Self::Return(_) | Self::Unreachable => &[],
        }
    }

    /// The edges that it may take, to change.
    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_mut(edge),
            Self::Branch(_, edges) => edges,
            Self::Return(_) | Self::Unreachable => &mut [],
        }
    }

    /// The values that it uses itself, without those that its edges pass on.
    pub fn operands(&self) -> &[Value] {
        match self {
            Self::Branch(condition, _) => std::slice::from_ref(condition),
            Self::Return(values) => values,
            Self::Jump(_) | Self::Unreachable => &[],
        }
    }

    /// Every value that it uses or passes on.
    pub fn uses(&self) -> impl Iterator<Item = Value> + '_ {
        let passed = self.edges().iter().flat_map(|edge| &edge.args);
        self.operands().iter().chain(passed).copied()
    }

    /// Replaces every value that it uses or passes on.
    pub fn map_uses(&mut self, mut map: impl FnMut(Value) -> Value) {
        match self {
            Self::Branch(condition, _) => *condition = map(*condition),
            Self::Return(values) => values.iter_mut().for_each(|value| *value = map(*value)),
            Self::Jump(_) | Self::Unreachable => {}
        }
        for arg in self.edges_mut().iter_mut().flat_map(|edge| &mut edge.args) {
            *arg = map(*arg);
        }
    }
}

/// The contents of a block.
#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// Its parameters, which stand where other IRs have phis.
    pub params: Vec<Value>,
    /// Its nodes, in order.
    pub body: Vec<Value>,
    /// How it ends.
    pub exit: Exit,
}

/// A private variable. Its bytes are undefined when its function is entered.
#[derive(Clone, Debug)]
pub struct Slot {
    /// Its name, where the module kept it.
    pub name: Option<String>,
    /// Its size in bytes.
    pub size: u64,
    /// Its alignment, a power of two.
    pub align: u64,
}

/// A function. Blocks that cannot be reached from [`Function::ENTRY`], and nodes that are in no
/// block, are garbage that everything ignores.
#[derive(Clone, Debug)]
pub struct Function {
    /// Its name, for people.
    pub name: String,
    /// The types of the values that it returns.
    pub results: Vec<Type>,
    /// Its private variables, by [`SlotId`].
    pub slots: Vec<Slot>,
    pub(crate) remarks: Remarks,
    nodes: Vec<Node>,
    blocks: Vec<BlockData>,
    floating: FxHashMap<(Op, Type), Value>,
}

impl Function {
    /// The block where a function starts. No edge goes to it.
    pub const ENTRY: Block = Block::new(0);

    /// A function with an empty entry block.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            results: Vec::new(),
            slots: Vec::new(),
            remarks: Remarks::default(),
            nodes: Vec::new(),
            blocks: vec![BlockData::default()],
            floating: FxHashMap::default(),
        }
    }

    /// One more than the highest index of a value.
    pub fn value_count(&self) -> usize {
        self.nodes.len()
    }

    /// One more than the highest index of a block.
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// Adds an empty block.
    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default());
        Block::new(self.blocks.len() - 1)
    }

    /// Adds a parameter to `block`. Each edge to it must be given one more value.
    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let param = self.add_node(Op::Param, ty, &[]);
        self[block].params.push(param);
        param
    }

    /// Adds a private variable.
    pub fn add_slot(&mut self, slot: Slot) -> SlotId {
        self.slots.push(slot);
        SlotId::new(self.slots.len() - 1)
    }

    /// Adds a node that is in no block yet.
    pub fn add_node(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.nodes.push(Node { op, ty, args: args.into() });
        Value::new(self.nodes.len() - 1)
    }

    /// The function's one node for a floating operation.
    pub fn floating(&mut self, op: Op, ty: Type) -> Value {
        debug_assert!(op.is_floating());
        if let Some(&value) = self.floating.get(&(op, ty)) {
            return value;
        }
        let value = self.add_node(op, ty, &[]);
        self.floating.insert((op, ty), value);
        value
    }

    /// The constant whose bits are the low ones of `bits`.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.floating(Op::Const(bits & ty.mask()), ty)
    }

    /// The bits of `value`, if it is a constant.
    pub fn as_constant(&self, value: Value) -> Option<u64> {
        match self[value].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// The type that a load, a store or an atomic moves.
    pub fn accessed_type(&self, access: Value) -> Type {
        self[access].args.get(1).map_or(self[access].ty, |&stored| self[stored].ty)
    }

    /// The blocks that can be reached, in reverse postorder: each stands after its dominators.
    pub fn reachable_blocks(&self) -> Vec<Block> {
        let mut seen = vec![false; self.blocks.len()];
        let mut order = Vec::new();
        let mut stack = vec![(Self::ENTRY, 0)];
        while let Some((block, taken)) = stack.pop() {
            // The last edge is walked first, so that the first comes first in the order.
            match self[block].exit.edges().iter().rev().nth(taken) {
                Some(edge) => {
                    stack.push((block, taken + 1));
                    if !std::mem::replace(&mut seen[edge.to.index()], true) {
                        stack.push((edge.to, 0));
                    }
                }
                None => order.push(block),
            }
        }
        order.reverse();
        order
    }

    /// The nodes in the bodies of the blocks that can be reached, each after its arguments.
    pub fn body(&self) -> impl Iterator<Item = Value> + '_ {
        self.reachable_blocks().into_iter().flat_map(|block| self[block].body.iter().copied())
    }
}

impl Index<Value> for Function {
    type Output = Node;

    fn index(&self, value: Value) -> &Node {
        &self.nodes[value.index()]
    }
}

impl IndexMut<Value> for Function {
    fn index_mut(&mut self, value: Value) -> &mut Node {
        &mut self.nodes[value.index()]
    }
}

impl Index<Block> for Function {
    type Output = BlockData;

    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block.index()]
    }
}

impl IndexMut<Block> for Function {
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block.index()]
    }
}
