//! All that can be worked out before a launch is known: the nodes that addresses and branches rest
//! on, the counters and tests of each loop, and which blocks cannot be avoided.

use rustc_hash::{FxHashMap, FxHashSet};

use super::sites::{Site, Sites, Size};
use super::{Features, Obstacle, Usage, cost};
use crate::analysis::{Cfg, Loops, floating_uses};
use crate::ir::{BinaryOp, Block, Conversion, Exit, Function, Module, Op, Query, Value};
use crate::passes::edit::homes;
use crate::passes::passed_on;
use crate::reflect::Signature;

/// The most nodes that a loop's test, or a counter's step, may be computed from.
const MAX_SLICE: usize = 64;
/// The most blocks that are searched for a way round another.
const MAX_DETOUR: usize = 256;

/// The edge with this index of a block's exit.
pub type EdgeId = (Block, usize);

pub struct Plan {
    pub function: Function,
    pub loops: Loops,
    /// The nodes that depend on the launch alone, and the work-item's ids, each after its arguments.
    pub prelude: Vec<Value>,
    /// In reverse postorder.
    pub blocks: Vec<BlockPlan>,
    /// By the index of the loop.
    pub cycles: Vec<Cycle>,
    /// For each parameter of a block that heads no loop: its block's place in `blocks`, and its own.
    pub params: FxHashMap<Value, (usize, usize)>,
    pub obstacles: Vec<Obstacle>,
    pub usage: Vec<Usage>,
}

pub struct BlockPlan {
    pub block: Block,
    /// The edges to it, but for one that closes a loop.
    pub entries: Vec<EdgeId>,
    /// The nearest dominator that lies in no loop that this block is outside.
    pub anchor: Block,
    /// Whether whoever reaches the anchor comes here next, or fails.
    pub is_unavoidable: bool,
    /// The loop that it heads.
    pub heads: Option<usize>,
    /// The parameters, and then the nodes, that need a form.
    pub params: Vec<Value>,
    pub nodes: Vec<Value>,
    pub sites: Vec<Site>,
    pub cost: Features,
}

#[derive(Default)]
pub struct Cycle {
    pub counters: Vec<Counter>,
    pub tests: Vec<Test>,
    pub exits: usize,
}

/// A parameter of a loop's header that each turn changes by the sum of some signed values.
pub struct Counter {
    pub param: Value,
    pub start: Value,
    pub step: Vec<(i128, Value)>,
}

/// A branch that each turn passes, and that may end the loop.
pub struct Test {
    pub block: Block,
    pub condition: Value,
    pub stays_if: bool,
    /// Whether the turn's work comes before it.
    pub is_last: bool,
    /// The values of the loop that the condition is computed from, but for the header's parameters.
    pub slice: Vec<Value>,
}

struct Planner<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    loops: &'a Loops,
    homes: Vec<Option<Block>>,
    /// The pure values that depend on the launch alone.
    uniform: FxHashSet<Value>,
}

impl Plan {
    /// `function` is the kernel of `signature`, in loop form and with no calls.
    pub fn new(module: &Module, signature: &Signature, function: Function) -> Self {
        let cfg = Cfg::new(&function);
        let loops = Loops::new(&function, &cfg);
        let mut planner = Planner {
            function: &function,
            cfg: &cfg,
            loops: &loops,
            homes: homes(&function),
            uniform: FxHashSet::default(),
        };
        let mut prelude = floating_uses(&function);
        planner.uniform.extend(prelude.iter().filter(|&&value| !is_id(function[value].op)));
        for value in function.body().filter(|&value| function[value].op.is_pure()) {
            if function[value].args.iter().all(|arg| planner.uniform.contains(arg)) {
                planner.uniform.insert(value);
                prelude.push(value);
            }
        }

        let mut sites = Sites::new(module, signature, &function);
        let varies = cost::varying_values(&function);
        let mut blocks: Vec<_> =
            cfg.order.iter().map(|&block| planner.block(block, &mut sites, &varies)).collect();
        let mut params = FxHashMap::default();
        for (place, plan) in blocks.iter().enumerate().filter(|(_, plan)| plan.heads.is_none()) {
            let own = function[plan.block].params.iter().enumerate();
            params.extend(own.map(|(index, &param)| (param, (place, index))));
        }
        let needed = planner.needed(&blocks);
        let has_form = |value: &Value| needed.contains(value) && takes_form(&function, *value);
        prelude.retain(has_form);
        for plan in &mut blocks {
            let data = &function[plan.block];
            plan.params = data.params.iter().copied().filter(has_form).collect();
            let varying =
                data.body.iter().copied().filter(|value| !planner.uniform.contains(value));
            plan.nodes = varying.filter(has_form).collect();
        }
        let bodies = loops.blocks(&cfg);
        let cycles = bodies.iter().enumerate();
        let cycles = cycles.map(|(id, body)| planner.cycle(id, body, &needed)).collect();
        let Sites { obstacles, usage, .. } = sites;
        Self { function, loops, prelude, blocks, cycles, params, obstacles, usage }
    }
}

fn is_id(op: Op) -> bool {
    use Query::*;
    matches!(op, Op::Query(GlobalId(_) | LocalId(_) | GroupId(_) | LocalLinearId | Lane))
}

fn takes_form(function: &Function, value: Value) -> bool {
    function[value].ty.is_int() || function[value].ty.is_ptr()
}

/// The arguments that the form of `value`, or the facts of a condition, are made from.
fn inputs(function: &Function, value: Value) -> impl Iterator<Item = Value> + '_ {
    let node = &function[value];
    let args = node.args.iter().copied();
    args.filter(|&arg| node.op.is_pure() && !function[arg].ty.is_float())
}

impl Planner<'_> {
    fn block(&self, block: Block, sites: &mut Sites<'_>, varies: &[bool]) -> BlockPlan {
        let (function, cfg, loops) = (self.function, self.cfg, self.loops);
        let mut sources = cfg.predecessors(block).to_vec();
        sources.dedup();
        sources.retain(|&from| !cfg.dominates(block, from));
        let entries = sources.into_iter().flat_map(|from| {
            let edges = function[from].exit.edges().iter().enumerate();
            edges.filter(|(_, edge)| edge.to == block).map(move |(index, _)| (from, index))
        });
        let mut anchor = cfg.dominator(block);
        while let Some(id) = loops.innermost(anchor).filter(|&id| !loops.contains(id, block)) {
            anchor = cfg.dominator(loops.all[id].header);
        }
        let (mut own, mut counted) = (Vec::new(), Vec::new());
        for &value in &function[block].body {
            let found = sites.of(value);
            let first = |writes| found.iter().find(|site| site.writes == writes).copied();
            counted.extend([false, true].into_iter().filter_map(first));
            own.extend(found);
        }
        BlockPlan {
            block,
            entries: entries.collect(),
            anchor,
            is_unavoidable: self.is_unavoidable(anchor, block),
            heads: loops.innermost(block).filter(|&id| loops.all[id].header == block),
            params: Vec::new(),
            nodes: Vec::new(),
            sites: own,
            cost: cost::of_block(function, block, &counted, varies),
        }
    }

    fn is_unavoidable(&self, anchor: Block, block: Block) -> bool {
        let (mut seen, mut work) = (FxHashSet::default(), vec![anchor]);
        while let Some(from) = work.pop() {
            let exit = &self.function[from].exit;
            if matches!(exit, Exit::Return(_)) || seen.len() > MAX_DETOUR {
                return false;
            }
            for to in exit.edges().iter().map(|edge| edge.to).filter(|&to| to != block) {
                if to == anchor || !self.cfg.dominates(anchor, to) {
                    return false;
                }
                work.extend(seen.insert(to).then_some(to));
            }
        }
        true
    }

    /// The values that addresses, sizes and branches are computed from.
    fn needed(&self, blocks: &[BlockPlan]) -> FxHashSet<Value> {
        let function = self.function;
        let mut work: Vec<Value> = Vec::new();
        let mut passed: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
        for plan in blocks {
            let exit = &function[plan.block].exit;
            work.extend(exit.operands());
            for site in &plan.sites {
                work.extend(site.pointer);
                work.extend(if let Size::Computed(size) = site.size { Some(size) } else { None });
            }
            for edge in exit.edges() {
                for (&param, &arg) in function[edge.to].params.iter().zip(&edge.args) {
                    passed.entry(param).or_default().push(arg);
                }
            }
        }
        let mut needed = FxHashSet::default();
        while let Some(value) = work.pop() {
            if needed.insert(value) {
                work.extend(inputs(function, value));
                work.extend(passed.get(&value).into_iter().flatten());
            }
        }
        needed
    }

    fn cycle(&self, id: usize, body: &[Block], needed: &FxHashSet<Value>) -> Cycle {
        let (function, cfg, loops) = (self.function, self.cfg, self.loops);
        let header = body[0];
        let mut cycle = Cycle::default();
        let &[before, latch] = cfg.predecessors(header) else { return cycle };
        for (index, &param) in function[header].params.iter().enumerate() {
            if needed.contains(&param)
                && takes_form(function, param)
                && let Some(step) = self.step(param, passed_on(function, cfg, latch, index))
            {
                let start = function[before].exit.edges()[0].args[index];
                cycle.counters.push(Counter { param, start, step });
            }
        }
        for &block in body {
            let exit = &function[block].exit;
            let leaving = exit.edges().iter().filter(|edge| !loops.contains(id, edge.to)).count();
            cycle.exits += leaving;
            if let Exit::Branch(condition, edges) = exit
                && leaving == 1
                && loops.innermost(block) == Some(id)
                && cfg.dominates(block, latch)
                && let Some(slice) = self.slice(id, *condition)
            {
                let stays_if = loops.contains(id, edges[0].to);
                let is_last =
                    edges[usize::from(!stays_if)].to == latch && function[latch].body.is_empty();
                cycle.tests.push(Test { block, condition: *condition, stays_if, is_last, slice });
            }
        }
        cycle
    }

    /// What is added to `param` to make `next`, if that is the same for the whole launch.
    fn step(&self, param: Value, mut next: Value) -> Option<Vec<(i128, Value)>> {
        use Conversion::*;
        let (function, mut step) = (self.function, Vec::new());
        for _ in 0..MAX_SLICE {
            if next == param {
                return Some(step);
            }
            let node = &function[next];
            let (inner, added) = match (node.op, node.args.as_slice()) {
                _ if node.ty.bits() < function[param].ty.bits() => return None,
                (Op::Convert(Truncate | ZeroExtend | SignExtend), &[x]) => (x, None),
                (Op::Convert(Bitcast), &[x]) if node.ty.is_ptr() && function[x].ty.is_ptr() => {
                    (x, None)
                }
                (Op::Binary(BinaryOp::Add) | Op::PtrAdd, &[x, y]) if self.uniform.contains(&y) => {
                    (x, Some((1, y)))
                }
                (Op::Binary(BinaryOp::Add), &[x, y]) if self.uniform.contains(&x) => {
                    (y, Some((1, x)))
                }
                (Op::Binary(BinaryOp::Sub), &[x, y]) if self.uniform.contains(&y) => {
                    (x, Some((-1, y)))
                }
                _ => return None,
            };
            step.extend(added);
            next = inner;
        }
        None
    }

    fn slice(&self, id: usize, condition: Value) -> Option<Vec<Value>> {
        let (function, header) = (self.function, self.loops.all[id].header);
        let is_inside = |value: Value| {
            self.homes[value.index()].is_some_and(|home| self.loops.contains(id, home))
                && !self.uniform.contains(&value)
                && !function[header].params.contains(&value)
        };
        let (mut order, mut seen) = (Vec::new(), FxHashSet::default());
        let mut work = vec![(condition, false)];
        while let Some((value, has_inputs)) = work.pop() {
            if has_inputs {
                order.extend(takes_form(function, value).then_some(value));
            } else if is_inside(value) && seen.insert(value) {
                work.push((value, true));
                work.extend(inputs(function, value).map(|input| (input, false)));
            }
            if seen.len() > MAX_SLICE {
                return None;
            }
        }
        Some(order)
    }
}
