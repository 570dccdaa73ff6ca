//! The state of one function in one work-item.

use std::cell::OnceCell;
use std::ops::{Index, IndexMut};

use smallvec::SmallVec;

use super::memory::{Datum, Variables};
use super::{Ids, Launch};
use crate::analysis::Cfg;
use crate::ir::{Block, Edge, Function, FunctionId, Module, Node, Op, Query, Value};
use crate::launch::{Argument, Cause, Grid};

/// The plan of each function, made when it is first called.
pub(super) struct Plans<'a> {
    module: &'a Module,
    plans: Vec<OnceCell<Plan>>,
}

impl<'a> Plans<'a> {
    pub fn new(module: &'a Module) -> Self {
        Self { module, plans: module.functions.iter().map(|_| OnceCell::new()).collect() }
    }

    fn get(&self, id: FunctionId) -> &Plan {
        self.plans[id.index()].get_or_init(|| Plan::new(&self.module.functions[id.index()]))
    }
}

/// What all the frames of one function need to know of it.
struct Plan {
    cfg: Cfg,
    /// The floating nodes that it uses, whose values hold for as long as a frame does.
    fixed: Vec<Value>,
    /// The other floating nodes that it uses.
    queries: Vec<(Value, Query)>,
    /// For each block, the headers of the loops that it is in, outermost first.
    loops: OnceCell<Vec<Vec<Block>>>,
}

impl Plan {
    fn new(function: &Function) -> Self {
        let cfg = Cfg::new(function);
        let (mut fixed, mut queries) = (Vec::new(), Vec::new());
        let mut seen = vec![false; function.value_count()];
        for &block in &cfg.order {
            let args = function[block].body.iter().flat_map(|&value| &function[value].args);
            for value in args.copied().chain(function[block].exit.uses()) {
                match function[value].op {
                    _ if std::mem::replace(&mut seen[value.index()], true) => {}
                    Op::Query(query) => queries.push((value, query)),
                    op if op.is_floating() => fixed.push(value),
                    _ => {}
                }
            }
        }
        Self { cfg, fixed, queries, loops: OnceCell::new() }
    }

    fn find_loops(&self, block_count: usize) -> Vec<Vec<Block>> {
        let mut loops = vec![Vec::new(); block_count];
        for &header in &self.cfg.order {
            let mut inside = self.cfg.predecessors(header).to_vec();
            inside.retain(|&source| self.cfg.dominates(header, source));
            while let Some(block) = inside.pop() {
                if loops[block.index()].last() != Some(&header) {
                    loops[block.index()].push(header);
                    if block != header {
                        inside.extend(self.cfg.predecessors(block));
                    }
                }
            }
        }
        loops
    }
}

/// A function's values and private variables, and the node that it is at. Nothing is recursive, so
/// a work-item needs one frame a function, and uses it for every call.
pub(super) struct Frame<'a> {
    pub id: FunctionId,
    pub function: &'a Function,
    pub block: Block,
    /// The index of the current node in the block's body.
    pub next: usize,
    pub variables: Variables,
    plan: &'a Plan,
    values: Vec<Datum>,
    /// For the header of each loop, the times that the loop has gone round since it was entered.
    turns: Vec<u64>,
}

impl<'a> Frame<'a> {
    pub fn new(launch: &mut Launch<'a>, id: FunctionId) -> Result<Self, Cause> {
        let function = &launch.module.functions[id.index()];
        let plan = launch.plans.get(id);
        let variables = launch.memory.add_private(&function.slots)?;
        let mut values = vec![Datum::default(); function.value_count()];
        for &value in &plan.fixed {
            let Node { op, ty, .. } = function[value];
            values[value.index()] = match op {
                Op::Const(bits) if ty.is_ptr() => launch.memory.pointer_at(bits, []),
                Op::Const(bits) => Datum::number(bits),
                Op::Slot(slot) => variables.pointer(slot),
                Op::Global(global) => launch.memory.global(global)?,
                Op::Argument(index) => match launch.arguments[index as usize] {
                    Argument::Address(at) => Datum::trusted(at.expose_provenance() as u64),
                    _ => launch.memory.argument(index),
                },
                Op::ArgumentSize(index) => Datum::number(match launch.arguments[index as usize] {
                    Argument::Value(bytes) => bytes.len() as u64,
                    Argument::Buffer { size, .. } | Argument::Local(size) => size as u64,
                    Argument::Address(_) | Argument::Image { .. } | Argument::Sampler(_) => 0,
                }),
                Op::ArgumentField { argument, .. }
                    if let Argument::Sampler(sampler) = launch.arguments[argument as usize] =>
                {
                    Datum::number(sampler.bits().into())
                }
                Op::ArgumentField { argument, offset } => {
                    let Argument::Value(bytes) = launch.arguments[argument as usize] else {
                        panic!("argument {argument} must be a value");
                    };
                    let field = &bytes[offset as usize..][..ty.size() as usize];
                    let bits = field.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
                    if ty.is_ptr() {
                        launch.memory.pointer_at(bits, [])
                    } else {
                        Datum::number(bits)
                    }
                }
                _ => unreachable!("{op:?} has no fixed value"),
            };
        }
        let turns = vec![0; function.block_count()];
        Ok(Self { id, function, block: Function::ENTRY, next: 0, variables, plan, values, turns })
    }

    /// Starts a call.
    pub fn enter(&mut self, grid: &Grid, ids: &Ids, args: &[Datum]) {
        (self.block, self.next) = (Function::ENTRY, 0);
        self.variables.clear();
        for &(value, query) in &self.plan.queries {
            self[value] = Datum::number(ids.answer(grid, query));
        }
        self.set_params(args);
    }

    /// Leaves the current block by `edge`.
    pub fn take(&mut self, edge: &Edge) {
        let goes_round = self.plan.cfg.dominates(edge.to, self.block);
        let turns = &mut self.turns[edge.to.index()];
        *turns = if goes_round { *turns + 1 } else { 0 };
        (self.block, self.next) = (edge.to, 0);
        if !edge.args.is_empty() {
            // All are read before any is written: an argument may be one of the parameters.
            self.set_params(&self.read(&edge.args));
        }
    }

    fn set_params(&mut self, args: &[Datum]) {
        for (&param, &arg) in self.function[self.block].params.iter().zip(args) {
            self[param] = arg;
        }
    }

    pub fn read(&self, values: &[Value]) -> SmallVec<[Datum; 8]> {
        values.iter().map(|&value| self[value]).collect()
    }

    /// The current node, when the frame is not at the end of its block.
    pub fn node(&self) -> &'a Node {
        &self.function[self.function[self.block].body[self.next]]
    }

    /// Gives the current node its value, and moves to the next.
    pub fn finish_node(&mut self, result: Datum) {
        self.values[self.function[self.block].body[self.next].index()] = result;
        self.next += 1;
    }

    /// Gives the `Result` nodes that stand next their values.
    pub fn take_results(&mut self, results: &[Datum]) {
        let function = self.function;
        for &value in &function[self.block].body[self.next..] {
            let Op::Result(index) = function[value].op else { break };
            self.finish_node(results[index as usize]);
        }
    }

    /// How far the call has come, as pairs that sort in program order with the loops unrolled.
    pub fn progress(&self) -> impl Iterator<Item = (usize, u64)> {
        let loops = self.plan.loops.get_or_init(|| self.plan.find_loops(self.turns.len()));
        let position = |block| self.plan.cfg.position(block);
        let turn = move |&header: &Block| (position(header), self.turns[header.index()]);
        let here = (position(self.block), self.next as u64);
        loops[self.block.index()].iter().map(turn).chain([here])
    }
}

impl Index<Value> for Frame<'_> {
    type Output = Datum;

    fn index(&self, value: Value) -> &Datum {
        &self.values[value.index()]
    }
}

impl IndexMut<Value> for Frame<'_> {
    fn index_mut(&mut self, value: Value) -> &mut Datum {
        &mut self.values[value.index()]
    }
}
