//! Takes out of loops what is the same on each turn, and keeps in a register a location that a loop
//! updates, as in `c[i] += ...`.
//!
//! An access moves only if the loop is sure to make it. So a loop that tests before its first turn
//! is first rotated: one copy of the test guards it, and the other ends each turn.

use raddle_kernel::analysis::{Cfg, Loops};
use raddle_kernel::ir::{Block, Builder, Function, Op, Slot, Space, Type, Value};
use raddle_kernel::passes::edit::{add_forwarder, copy_blocks, homes, prepend, redirect};
use raddle_kernel::passes::{demote, promote, put_in_loop_form};
use rustc_hash::FxHashSet;

use super::aliases::{Access, Aliases, Location};

/// Each access of a loop is compared with every other, so a loop with more is left alone.
const MAX_ACCESSES: usize = 256;
/// A node moves once for each loop around it, so loops nested more deeply are left alone.
const MAX_DEPTH: u32 = 8;
/// The most nodes in a test that is copied.
const MAX_TEST: usize = 32;

pub fn hoist_invariants(function: &mut Function, disjoint_buffers: bool) {
    put_in_loop_form(function);
    rotate_loops(function, disjoint_buffers);
    put_in_loop_form(function);
    add_landings(function);
    let nest = Nest::new(function, disjoint_buffers);
    let mut homes = homes(function);
    for (id, blocks) in nest.loops.blocks(&nest.cfg).iter().enumerate() {
        if let Some(each) = Loop::new(function, &nest, id, blocks) {
            each.hoist(function, &mut homes);
            each.keep_in_registers(function, &homes);
        }
    }
    promote(function);
}

fn rotate_loops(function: &mut Function, disjoint_buffers: bool) {
    let (nest, homes) = (Nest::new(function, disjoint_buffers), homes(function));
    let all = nest.loops.blocks(&nest.cfg);
    let loops =
        all.iter().enumerate().filter_map(|(id, blocks)| Loop::new(function, &nest, id, blocks));
    let chosen: Vec<(Block, Block)> = loops
        .filter(|each| each.gains_by_rotation(function, &homes))
        .map(|each| (each.before, each.blocks[0]))
        .collect();
    if chosen.is_empty() {
        return;
    }
    let defined = |&(_, header): &(Block, Block)| {
        function[header].params.iter().chain(&function[header].body).copied()
    };
    let values: Vec<Value> =
        chosen.iter().flat_map(defined).filter(|&value| function[value].ty != Type::Void).collect();
    demote(function, &values);
    let source = function.clone();
    for (before, header) in chosen {
        let copies = copy_blocks(&source, &[header], function, |_, value| value);
        redirect(function, before, header, copies[&header]);
    }
    promote(function);
}

/// Gives each edge that leaves a loop a block of its own.
fn add_landings(function: &mut Function) {
    let cfg = Cfg::new(function);
    let loops = Loops::new(function, &cfg);
    for &block in &cfg.order {
        let Some(id) = loops.innermost(block) else { continue };
        let mut exit = std::mem::take(&mut function[block].exit);
        for edge in exit.edges_mut().iter_mut().filter(|edge| !loops.contains(id, edge.to)) {
            edge.to = add_forwarder(function, edge.to);
        }
        function[block].exit = exit;
    }
}

struct Nest {
    cfg: Cfg,
    loops: Loops,
    aliases: Aliases,
}

impl Nest {
    fn new(function: &Function, disjoint_buffers: bool) -> Self {
        let cfg = Cfg::new(function);
        let loops = Loops::new(function, &cfg);
        Self { cfg, loops, aliases: Aliases::new(function, disjoint_buffers) }
    }
}

/// A loop in which the work-item has memory to itself.
struct Loop<'a> {
    nest: &'a Nest,
    id: usize,
    blocks: &'a [Block],
    before: Block,
    latch: Block,
    /// The source and the target of each edge that leaves it.
    exits: Vec<(Block, Block)>,
    accesses: Vec<(Block, Value, Access)>,
}

impl<'a> Loop<'a> {
    fn new(function: &Function, nest: &'a Nest, id: usize, blocks: &'a [Block]) -> Option<Self> {
        let &[before, latch] = nest.cfg.predecessors(blocks[0]) else { return None };
        let (mut exits, mut accesses) = (Vec::new(), Vec::new());
        for &block in blocks {
            if nest.loops.depth(block) > MAX_DEPTH {
                return None;
            }
            let targets = function[block].exit.edges().iter().map(|edge| edge.to);
            exits.extend(targets.filter(|&to| !nest.loops.contains(id, to)).map(|to| (block, to)));
            for &value in &function[block].body {
                match nest.aliases.access(function, value) {
                    Some(Access::Anything) => return None,
                    access => accesses.extend(access.map(|access| (block, value, access))),
                }
            }
        }
        let is_small = accesses.len().max(exits.len()) <= MAX_ACCESSES;
        is_small.then_some(Self { nest, id, blocks, before, latch, exits, accesses })
    }

    /// The blocks that run on every whole turn.
    fn spine(&self) -> impl Iterator<Item = Block> + '_ {
        self.blocks.iter().copied().filter(|&block| self.nest.cfg.dominates(block, self.latch))
    }

    /// Whether `block` runs whenever the loop is entered.
    fn surely_runs(&self, block: Block) -> bool {
        let mut ends = self.exits.iter().map(|&(from, _)| from).chain([self.latch]);
        ends.all(|end| self.nest.cfg.dominates(block, end))
    }

    fn is_outside(&self, homes: &[Option<Block>], value: Value) -> bool {
        let home = homes.get(value.index()).copied().flatten();
        home.is_none_or(|home| !self.nest.loops.contains(self.id, home))
    }

    fn is_unchanged(&self, location: Location) -> bool {
        !self.accesses.iter().any(|&(.., access)| self.nest.aliases.changes(access, location))
    }

    /// Whether all that may touch `location` are plain loads and stores of exactly that.
    fn is_apart(&self, location: Location) -> bool {
        self.accesses.iter().all(|&(.., access)| {
            is_at(access, location) || !self.nest.aliases.touches(access, location)
        })
    }

    fn gains_by_rotation(&self, function: &Function, homes: &[Option<Block>]) -> bool {
        let header = self.blocks[0];
        if function[header].body.len() > MAX_TEST || self.exits.iter().all(|exit| exit.0 != header)
        {
            return false;
        }
        let mut invariant = FxHashSet::default();
        for block in self.spine() {
            for &value in &function[block].body {
                let is_invariant =
                    |arg: &Value| self.is_outside(homes, *arg) || invariant.contains(arg);
                let node = &function[value];
                let is_movable = match self.nest.aliases.access(function, value) {
                    None => node.op.is_pure() && node.args.iter().all(is_invariant),
                    _ if !is_invariant(&node.args[0]) => false,
                    Some(Access::Load(location)) => self.is_unchanged(location),
                    Some(Access::Store(location)) => self.is_apart(location),
                    _ => false,
                };
                if is_movable && !node.op.is_pure() && block != header {
                    return true;
                }
                invariant.extend(is_movable.then_some(value));
            }
        }
        false
    }

    fn hoist(&self, function: &mut Function, homes: &mut [Option<Block>]) {
        for block in self.spine() {
            let surely_runs = self.surely_runs(block);
            for value in std::mem::take(&mut function[block].body) {
                let node = &function[value];
                // What `keep_in_registers` has added has no home, and stays.
                let has_home = |value: Value| value.index() < homes.len();
                let moves = has_home(value)
                    && node.args.iter().all(|&arg| has_home(arg) && self.is_outside(homes, arg))
                    && match self.nest.aliases.access(function, value) {
                        Some(Access::Load(location)) => surely_runs && self.is_unchanged(location),
                        _ => node.op.is_pure(),
                    };
                if moves {
                    homes[value.index()] = Some(self.before);
                }
                function[if moves { self.before } else { block }].body.push(value);
            }
        }
    }

    fn keep_in_registers(&self, function: &mut Function, homes: &[Option<Block>]) {
        let mut kept: Vec<Location> = Vec::new();
        for &(block, store, access) in &self.accesses {
            let (Access::Store(location), pointer) = (access, function[store].args[0]) else {
                continue;
            };
            if kept.contains(&location)
                || pointer.index() >= homes.len()
                || !self.is_outside(homes, pointer)
                || !self.surely_runs(block)
                || !self.is_apart(location)
            {
                continue;
            }
            kept.push(location);
            let (ty, size) = (location.ty, location.ty.size());
            let slot = function.add_slot(Slot { name: None, size, align: size });
            let register = function.floating(Op::Slot(slot), Type::Ptr(Space::Private));
            let copy = |builder: &mut Builder<'_>, from, to| {
                let contents = builder.load(ty, from);
                builder.store(to, contents);
            };
            if self.accesses.iter().any(|&(.., access)| access == Access::Load(location)) {
                copy(&mut Builder::new(function, self.before), pointer, register);
            }
            for &(_, value, _) in self.accesses.iter().filter(|each| is_at(each.2, location)) {
                function[value].args[0] = register;
            }
            for &(_, landing) in &self.exits {
                prepend(function, landing, |builder| copy(builder, register, pointer));
            }
        }
    }
}

fn is_at(access: Access, location: Location) -> bool {
    access == Access::Load(location) || access == Access::Store(location)
}
