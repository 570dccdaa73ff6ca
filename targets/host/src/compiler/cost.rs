//! Estimates the cycles that a region takes for each work-item, to rank tiles by.
//!
//! A block takes as long as its instructions need to issue, more if its values spill. A loop takes
//! at least as long as the chain that runs from one turn to the next, which is what more registers
//! a value and more rows make up for.

use raddle_kernel::analysis::Cfg;
use raddle_kernel::ir::{BinaryOp, Block, Exit, Function, MathFn, Op, Space, Type, UnaryOp, Value};
use raddle_kernel::passes::passed_on;
use rustc_hash::{FxHashMap, FxHashSet};

use super::access_groups::{AccessGroups, MAX_SHUFFLED_STRIDE};
use super::schedule::Schedule;
use super::shapes::{Form, Shapes};
use super::tile::Tile;
use crate::isa::Isa;

/// How often a loop is taken to go round.
const TURNS: f64 = 16.0;
/// Cycles to issue a plain instruction.
const SCALAR: f64 = 0.25;
const VECTOR: f64 = 0.4;
/// Cycles for each lane of a gather.
const SCATTERED: f64 = 1.8;
/// Cycles for a register of data that is used once, and so comes from far away.
const STREAMED: f64 = 2.0;
/// The lanes over which a likely stride is taken to hold.
const LIKELY_RUN: f64 = 512.0;
/// A core looks ahead by about the instructions that it issues in so many cycles. So it overlaps
/// the chains of shorter blocks by itself, and waits out those of longer ones.
const OVERLAPPED: f64 = 80.0;
/// The instructions of a maths routine, and the registers that it needs.
const MATH_SIZE: f64 = 30.0;
const MATH_REGISTERS: f64 = 5.0;

pub struct Costs<'a> {
    function: &'a Function,
    schedule: &'a Schedule,
    shapes: &'a Shapes,
    isa: &'a Isa,
    groups: AccessGroups,
    /// For each loop, the cycles from one turn to the next, and whether lanes leave it apart.
    loops: Vec<(f64, bool)>,
}

impl<'a> Costs<'a> {
    pub fn new(
        function: &'a Function,
        schedule: &'a Schedule,
        shapes: &'a Shapes,
        isa: &'a Isa,
    ) -> Self {
        let groups = AccessGroups::new(function, schedule, shapes, isa);
        let mut costs = Self {
            function,
            schedule,
            shapes,
            isa,
            groups,
            loops: vec![(0.0, false); schedule.loops.all.len()],
        };
        costs.measure_loops();
        costs
    }

    fn measure_loops(&mut self) {
        let (function, loops) = (self.function, &self.schedule.loops);
        let counters = self.counters();
        // Cycles since the start of a turn, for the values that depend on the turn before.
        let mut ready: Vec<Option<(usize, f64)>> = vec![None; function.value_count()];
        for &block in &self.schedule.order {
            let Some(id) = loops.innermost(block) else { continue };
            let (data, header) = (&function[block], loops.all[id].header);
            let time = |ready: &[Option<(usize, f64)>], value: &Value| {
                ready[value.index()].filter(|(of, _)| *of == id).map(|(_, time)| time)
            };
            if block == header {
                // What a counter feeds does not hold up the next turn.
                let carried = data.params.iter().filter(|param| !counters.contains(param));
                carried.for_each(|param| ready[param.index()] = Some((id, 0.0)));
            }
            for &value in &data.body {
                let start = function[value]
                    .args
                    .iter()
                    .filter_map(|arg| time(&ready, arg))
                    .reduce(f64::max);
                ready[value.index()] = start.map(|start| (id, start + self.latency(value)));
            }
            for edge in data.exit.edges() {
                self.loops[id].1 |= !loops.contains(id, edge.to) && self.is_ragged(&data.exit);
                for (param, arg) in function[edge.to].params.iter().zip(&edge.args) {
                    match time(&ready, arg) {
                        Some(time) if edge.to == header => {
                            self.loops[id].0 = self.loops[id].0.max(time)
                        }
                        Some(time) => ready[param.index()] = Some((id, time)),
                        None => {}
                    }
                }
            }
        }
    }

    /// Lanes that count in step toward one bound part only on the last turn.
    fn is_ragged(&self, exit: &Exit) -> bool {
        let mut compared = exit.operands().iter().flat_map(|&test| &self.function[test].args);
        self.shapes.diverges(exit)
            && compared.any(|&value| self.shapes.of(value).form == Form::Varying)
    }

    /// The integers to which each turn of a loop just adds.
    fn counters(&self) -> FxHashSet<Value> {
        let function = self.function;
        let (cfg, mut counters) = (Cfg::new(function), FxHashSet::default());
        for header in self.schedule.loops.all.iter().map(|each| each.header) {
            let &[_, latch] = cfg.predecessors(header) else { continue };
            for (index, param) in function[header].params.iter().enumerate() {
                let next = &function[passed_on(function, &cfg, latch, index)];
                if matches!(next.op, Op::Binary(BinaryOp::Add) | Op::PtrAdd)
                    && next.args.contains(param)
                {
                    counters.insert(*param);
                }
            }
        }
        counters
    }

    /// `columns` is the length of a row of the group, if it is known.
    pub fn per_item(&self, tile: Tile, columns: Option<u32>) -> f64 {
        let loops = &self.schedule.loops;
        let lanes = f64::from(tile.width * tile.rows);
        let has_tail = tile.width > 1 && columns.is_none_or(|columns| columns % tile.width != 0);
        let mut turns = vec![0.0; loops.all.len()];
        let mut total = 1.0;
        for &block in &self.schedule.order {
            let cost = self.of_block(block, tile, has_tail);
            *loops.innermost(block).map_or(&mut total, |id| &mut turns[id]) += cost;
        }
        for (id, each) in loops.all.iter().enumerate() {
            let (chain, diverges) = self.loops[id];
            // A vector goes round as often as its slowest lane.
            let waste = if diverges { 1.0 + 0.03 * lanes.log2().powi(2) } else { 1.0 };
            let cost = TURNS * waste * turns[id].hypot(chain);
            *each.parent.map_or(&mut total, |parent| &mut turns[parent]) += cost;
        }
        let filled = columns.map_or(1.0, |columns| {
            f64::from(columns) / f64::from(columns.next_multiple_of(tile.width))
        });
        total / lanes / filled
    }

    /// How many loads and stores of a single lane the code for `tile` has.
    pub fn lane_accesses(&self, tile: Tile) -> f64 {
        let is_by_lane = |&access: &Value| {
            let node = &self.function[access];
            let longest = match node.op {
                Op::Load { volatile: false } => MAX_SHUFFLED_STRIDE,
                Op::Store { volatile: false } => 1,
                _ => return false,
            };
            let size = self.function.accessed_type(access).size();
            match self.shapes.of(node.args[0]).form.stride() {
                Some(stride) if (-1..=longest).contains(&(stride / size as i64)) => false,
                Some(_) => !self.groups.contains(access),
                None => self.isa.has_slow_gather || !self.isa.has_gather(size),
            }
        };
        let rows = self.function.body().filter(is_by_lane).map(|access| self.rows(access, tile));
        rows.sum::<f64>() * f64::from(tile.width)
    }

    fn of_block(&self, block: Block, tile: Tile, has_tail: bool) -> f64 {
        let data = &self.function[block];
        let others_wait = !self.shapes.waiting(self.schedule.position(block)).is_empty();
        let mask_registers = self.registers(Type::I32, tile) * f64::from(tile.rows);
        let mut cycles = 2.0 * SCALAR;
        for &value in &data.body {
            let mut own = self.of_node(
                value,
                tile,
                others_wait || has_tail,
                self.schedule.loops.depth(block) > 0,
            );
            if others_wait && tile.rows > 1 && !self.function[value].op.is_pure() {
                own += 1.0;
            }
            cycles += own * self.rows(value, tile);
        }
        if self.shapes.diverges(&data.exit) {
            let passed = data.exit.edges().iter().map(|edge| edge.args.len()).sum::<usize>();
            cycles += 2.0 + VECTOR * mask_registers * (2 + passed) as f64;
        }
        let needed = self.pressure(block, tile) + if others_wait { mask_registers } else { 0.0 };
        let spilled = (needed - f64::from(self.isa.registers())).max(0.0);
        let waited = self.longest_chain(block) * (cycles / OVERLAPPED).min(1.0);
        (cycles * (1.0 + 3.0 * spilled / needed.max(1.0))).hypot(waited)
    }

    /// The cycles of the longest run of arithmetic in which each step needs the one before.
    fn longest_chain(&self, block: Block) -> f64 {
        let mut ready: FxHashMap<Value, f64> = FxHashMap::default();
        for &value in &self.function[block].body {
            let node = &self.function[value];
            if node.op.is_pure() {
                let start = node.args.iter().filter_map(|arg| ready.get(arg).copied());
                ready.insert(value, start.fold(0.0, f64::max) + self.latency(value));
            }
        }
        ready.into_values().fold(0.0, f64::max)
    }

    /// Cycles to issue one row of a node.
    fn of_node(&self, value: Value, tile: Tile, is_masked: bool, in_loop: bool) -> f64 {
        use BinaryOp::*;
        let node = &self.function[value];
        let (lanes, is_vector) = (f64::from(tile.width), self.is_vector(value));
        let widest = node
            .args
            .iter()
            .map(|&arg| self.function[arg].ty)
            .chain([node.ty])
            .max_by_key(|ty| ty.bits());
        let registers = self.registers(widest.unwrap_or(node.ty), tile);
        let plain = if is_vector {
            VECTOR * registers
        } else if node.ty.is_float() {
            VECTOR
        } else {
            SCALAR
        };
        let by_constant = || self.function.as_constant(node.args[1]).is_some();
        match node.op {
            Op::Address(_) => SCALAR,
            Op::Load { volatile } | Op::Store { volatile } => {
                let is_streamed = is_vector
                    && !in_loop
                    && self.function[node.args[0]].ty == Type::Ptr(Space::Global);
                let traffic = if is_streamed {
                    STREAMED * self.registers(self.function.accessed_type(value), tile)
                } else {
                    0.0
                };
                self.of_access(value, tile, is_masked, volatile) + traffic
            }
            Op::Atomic { .. } => {
                let is_plain = matches!(
                    self.function[node.args[0]].ty,
                    Type::Ptr(Space::Local | Space::Private)
                );
                lanes * if is_plain { 1.5 } else { 8.0 }
            }
            Op::Print => lanes * 100.0,
            Op::Check { .. } if self.shapes.of(node.args[0]).form == Form::Varying => {
                1.0 + 3.0 * plain
            }
            Op::Check { .. } => 1.0,
            Op::Math(MathFn::Rsqrt) if node.ty == Type::F32 && self.isa.estimates_roots() => {
                8.0 * plain
            }
            Op::Math(_) => MATH_SIZE * plain,
            // The vector of an address that is likely regular is seldom computed.
            _ if matches!(self.shapes.of(value).form, Form::Likely(_)) => 2.0 * SCALAR,
            Op::Binary(FDiv) | Op::Unary(UnaryOp::Sqrt) => 8.0 * plain,
            Op::Binary(UDiv | SDiv | URem | SRem) if by_constant() => 5.0 * plain,
            Op::Binary(UDiv | SDiv | URem | SRem | UMulHigh | SMulHigh)
                if is_vector && node.ty == Type::I64 =>
            {
                8.0 * lanes
            }
            Op::Binary(UDiv | SDiv | URem | SRem) => 30.0 * plain,
            Op::Binary(Mul) if is_vector && node.ty == Type::I64 => 5.0 * plain,
            _ => plain,
        }
    }

    fn of_access(&self, access: Value, tile: Tile, is_masked: bool, volatile: bool) -> f64 {
        let (ty, node) = (self.function.accessed_type(access), &self.function[access]);
        let (lanes, registers, size) =
            (f64::from(tile.width), self.registers(ty, tile), ty.size() as i64);
        let is_store = node.ty == Type::Void;
        let form = self.shapes.of(node.args[0]).form;
        let step = form.stride().filter(|stride| stride % size == 0).map(|stride| stride / size);
        let each = if is_store { 0.8 } else { 0.5 };
        let test = match form {
            Form::Likely(_) => 0.5 + SCATTERED * lanes * lanes / LIKELY_RUN,
            _ if is_masked => 0.5,
            _ => 0.0,
        };
        match step {
            _ if form == Form::Uniform => each,
            _ if volatile => 2.0 * lanes,
            Some(-1 | 1) => test + each * registers,
            Some(step @ 0..=MAX_SHUFFLED_STRIDE) if !is_store => test + step as f64 * registers,
            _ if self.groups.contains(access) => test + 2.0 * registers,
            _ if form.is_scalar() && !is_masked => 1.2 * each * lanes,
            _ if is_store && is_masked => 2.0 * lanes,
            _ => SCATTERED * lanes,
        }
    }

    /// The most vector registers that are in use at once in `block`.
    fn pressure(&self, block: Block, tile: Tile) -> f64 {
        let data = &self.function[block];
        let size = |value: Value| match self.function[value].ty {
            _ if self.shapes.of(value).form != Form::Varying => 0.0,
            ty => self.registers(ty, tile) * self.rows(value, tile),
        };
        let mut live: FxHashMap<Value, f64> =
            data.exit.uses().map(|value| (value, size(value))).collect();
        let mut now: f64 = live.values().sum();
        let mut most = now;
        for &value in data.body.iter().rev() {
            if matches!(self.function[value].op, Op::Math(_)) {
                most = most.max(now + MATH_REGISTERS * size(value));
            }
            now -= live.remove(&value).unwrap_or(0.0);
            for &arg in &self.function[value].args {
                if live.insert(arg, size(arg)).is_none() {
                    now += size(arg);
                }
            }
            most = most.max(now);
        }
        most + 2.0
    }

    fn is_vector(&self, value: Value) -> bool {
        !self.shapes.of(value).form.is_scalar()
    }

    fn rows(&self, value: Value, tile: Tile) -> f64 {
        if self.shapes.of(value).by_row { tile.rows.into() } else { 1.0 }
    }

    /// The registers that a row of `ty` takes.
    fn registers(&self, ty: Type, tile: Tile) -> f64 {
        let bits = if ty.bits() <= 1 { 32 } else { ty.bits() };
        (tile.width * bits).div_ceil(32 * self.isa.lanes()).into()
    }

    fn latency(&self, value: Value) -> f64 {
        use BinaryOp::*;
        match self.function[value].op {
            Op::Math(MathFn::Rsqrt) => 24.0,
            Op::Math(_) => 80.0,
            Op::Binary(FDiv | UDiv | SDiv | URem | SRem) | Op::Unary(UnaryOp::Sqrt) => 13.0,
            // An address that the last turn computed often misses the cache, and a gather waits
            // for the slowest of its lanes.
            Op::Load { .. } if self.is_vector(value) => 100.0,
            Op::Load { .. } => 30.0,
            Op::Binary(Mul) if self.is_vector(value) => self.isa.multiply_latency(),
            Op::Fma | Op::Binary(FAdd | FSub | FMul | Mul) => 4.0,
            _ => 1.0,
        }
    }
}
