//! Cuts a kernel at its barriers into regions, each a function that every work-item of the group
//! runs before any runs the next (Karrenberg and Hack, "Improving Performance of OpenCL on CPUs").
//!
//! Across a barrier, what is cheap is computed again, what the group agrees on is kept in one
//! cell, and the rest is kept in one array for each value.

use raddle_kernel::ir::{
    BinaryOp, Block, Builder, Edge, Exit, Function, GlobalId, Module, Op, Predicate, Scope, Space,
    Type, Value,
};
use raddle_kernel::passes::edit::copy_blocks;
use raddle_kernel::passes::{self, Context};
use rustc_hash::FxHashMap;

use super::barriers::Barriers;
use super::crossing::{Crossing, crossings};
use super::idle::find_first_idle;
use super::lower::{Geometry, Unit, add_variable, address_of, has_collective};
use super::schedule::Schedule;
use super::shapes::{Among, Facts, Shape, Shapes};
use crate::abi::DIVERGENT_BARRIER;

/// A kernel as regions. The group starts with the first.
pub struct Regions {
    /// The variables of the unit, and those that carry values over barriers.
    pub module: Module,
    pub geometry: Geometry,
    pub lane_limit: Option<u32>,
    pub all: Vec<Region>,
    /// The variables of one value that are held in registers, with their types.
    pub cells: Vec<(GlobalId, Type)>,
    /// The cell that a region leaves the index of the next in. It is 0 when the region starts.
    pub next: GlobalId,
    /// The likely stride of the values in an array.
    pub hints: FxHashMap<GlobalId, i64>,
}

pub struct Region {
    /// In loop form.
    pub function: Function,
    /// The regions that may follow, with 0 for the end of the group.
    pub successors: Vec<u32>,
    /// Cells to copy, from the first to the second, once all work-items have run the region. Until
    /// then the old value must stay for those that have not.
    pub commits: Vec<(GlobalId, GlobalId)>,
    /// The local id from which the rest of a row need not run, as a value of the entry block.
    pub first_idle: Option<Value>,
}

impl Regions {
    pub fn facts(&self) -> Facts<'_> {
        Facts { bounds: self.geometry.bounds(), hints: &self.hints }
    }
}

/// Where a value is kept across barriers.
#[derive(Clone, Copy)]
enum Home {
    Cell { written: GlobalId, read: GlobalId },
    Array(GlobalId),
}

/// Checked code keeps no loaded value in a cell: after a race, a pointer and its bounds could then
/// come from different work-items.
pub fn split(unit: Unit, checked: bool) -> Regions {
    let Unit { mut module, mut function, geometry, lane_limit } = unit;
    let next = add_variable(&mut module, 4, 4);
    let (all, cells, hints) = (Vec::new(), vec![(next, Type::I32)], FxHashMap::default());
    let mut regions = Regions { module, geometry, lane_limit, all, cells, next, hints };
    if !has_collective(&function, Scope::WorkGroup) {
        let first_idle = find_first_idle(&mut function, &regions.cells);
        regions.all.push(Region { function, successors: vec![0], commits: Vec::new(), first_idle });
        return regions;
    }
    let barriers = Barriers::cut(&mut function, !checked, regions.facts());
    let is_shared =
        |value: Value| barriers.is_in_step && barriers.shapes.of(value) == Shape::UNIFORM;
    let mut crossings = crossings(&function, &barriers.starts, is_shared);
    crossings.insert(0, Crossing::default());
    let homes = find_homes(&mut regions, &function, &crossings, is_shared);
    let items = u64::from(geometry.most_items());
    let alive = barriers.is_ragged.then(|| add_variable(&mut regions.module, 4 * items, 4));

    let original = function.clone();
    let mut carried: Vec<Value> =
        crossings.iter().flat_map(|c| c.kept.iter().chain(&c.recomputed)).copied().collect();
    carried.sort_unstable();
    carried.dedup();
    let temporaries = passes::demote(&mut function, &carried);
    // For now a region returns the index of the next, and the values that it is to keep.
    for (index, &end) in barriers.ends.iter().enumerate() {
        let mut builder = Builder::new(&mut function, end);
        let mut results = vec![builder.constant(Type::I32, index as u64 + 1)];
        let kept = crossings[index + 1].kept.iter();
        results.extend(kept.map(|value| builder.load(original[*value].ty, temporaries[value])));
        builder.exit(Exit::Return(results));
    }
    let first = function.add_block();
    function[first] = std::mem::take(&mut function[Function::ENTRY]);
    let mut cutter = Cutter { regions, function, original, crossings, homes, temporaries, alive };
    for (index, start) in std::iter::once(first).chain(barriers.starts).enumerate() {
        let region = cutter.cut_out(index, start);
        cutter.regions.all.push(region);
    }
    cutter.regions
}

fn find_homes(
    regions: &mut Regions,
    function: &Function,
    crossings: &[Crossing],
    is_shared: impl Fn(Value) -> bool,
) -> FxHashMap<Value, Home> {
    let in_a_row = Shapes::new(function, &Schedule::new(function), Among::Row, regions.facts());
    let mut homes = FxHashMap::default();
    for &value in crossings.iter().flat_map(|crossing| &crossing.kept) {
        homes.entry(value).or_insert_with(|| {
            let ty = stored_type(function[value].ty);
            let mut add = |count: u32| {
                add_variable(&mut regions.module, ty.size() * u64::from(count), ty.size())
            };
            if is_shared(value) {
                let (written, read) = (add(1), add(1));
                regions.cells.extend([(written, ty), (read, ty)]);
                return Home::Cell { written, read };
            }
            let array = add(regions.geometry.most_items());
            if ty == function[value].ty && !ty.is_float() {
                regions
                    .hints
                    .extend(in_a_row.of(value).form.stride().map(|stride| (array, stride)));
            }
            Home::Array(array)
        });
    }
    homes
}

fn stored_type(ty: Type) -> Type {
    if ty == Type::Bool { Type::I32 } else { ty }
}

struct Cutter {
    regions: Regions,
    /// The kernel, with each value that crosses a barrier in a temporary variable.
    function: Function,
    original: Function,
    /// By the index of the region that they lead into.
    crossings: Vec<Crossing>,
    homes: FxHashMap<Value, Home>,
    temporaries: FxHashMap<Value, Value>,
    /// In a ragged kernel, an array that says which work-items have not returned.
    alive: Option<GlobalId>,
}

impl Cutter {
    fn cut_out(&mut self, index: usize, start: Block) -> Region {
        Builder::new(&mut self.function, Function::ENTRY).jump(start, &[]);
        let source = &self.function;
        let mut function = Function::new(format!("{}, region {index}", source.name));
        function.slots = source.slots.clone();
        let float = |function: &mut Function, value: Value| {
            function.floating(source[value].op, source[value].ty)
        };
        let copies = copy_blocks(source, &source.reachable_blocks()[1..], &mut function, float);

        let builder = &mut Builder::new(&mut function, Function::ENTRY);
        self.skip_those_that_returned(builder, index);
        let crossing = &self.crossings[index];
        let mut arrived: FxHashMap<Value, Value> =
            crossing.kept.iter().map(|&value| (value, self.load(builder, value))).collect();
        for &value in &crossing.recomputed {
            let mut node = self.original[value].clone();
            for arg in &mut node.args {
                *arg = arrived.get(arg).copied().unwrap_or_else(|| float(builder.function, *arg));
            }
            arrived.insert(value, builder.push(node.op, node.ty, &node.args));
        }
        for value in crossing.kept.iter().chain(&crossing.recomputed) {
            let temporary = float(builder.function, self.temporaries[value]);
            builder.store(temporary, arrived[value]);
        }
        builder.jump(copies[&start], &[]);
        passes::promote(&mut function);

        let mut region =
            Region { function, successors: Vec::new(), commits: Vec::new(), first_idle: None };
        for block in region.function.reachable_blocks() {
            self.leave(&mut region, block, &arrived);
        }
        region.successors.sort_unstable();
        region.successors.dedup();
        region.commits.sort_unstable();
        region.commits.dedup();
        let context =
            Context { module: &self.regions.module, bounds: self.regions.geometry.bounds() };
        passes::simplify(&context, &mut region.function);
        passes::make_reducible(&mut region.function);
        passes::put_in_loop_form(&mut region.function);
        if self.alive.is_none() {
            region.first_idle = find_first_idle(&mut region.function, &self.regions.cells);
        }
        passes::debug_verify(context.module, &region.function, "cutting out a region");
        region
    }

    fn skip_those_that_returned(&self, builder: &mut Builder<'_>, index: usize) {
        let Some(alive) = self.alive else { return };
        let flag = self.element(builder, alive, Type::I32);
        if index == 0 {
            let yes = builder.constant(Type::I32, 1);
            return builder.store(flag, yes);
        }
        let flag = builder.load(Type::I32, flag);
        let is_alive = builder.compare_with(Predicate::Ne, flag, 0);
        let [on, off] = [(); 2].map(|()| builder.function.add_block());
        builder.function[off].exit = Exit::Return(Vec::new());
        builder.exit(Exit::Branch(is_alive, [Edge::new(on, &[]), Edge::new(off, &[])]));
        builder.block = on;
    }

    /// If `block` ends the region, makes it store what it has returned so far.
    fn leave(&self, region: &mut Region, block: Block, arrived: &FxHashMap<Value, Value>) {
        let Exit::Return(results) = &mut region.function[block].exit else { return };
        let results = std::mem::take(results);
        let builder = &mut Builder::new(&mut region.function, block);
        let Some((&next, values)) = results.split_first() else {
            if let Some(alive) = self.alive {
                let (flag, no) =
                    (self.element(builder, alive, Type::I32), builder.constant(Type::I32, 0));
                builder.store(flag, no);
            }
            return region.successors.push(0);
        };
        let index = builder.function.as_constant(next).unwrap_or(0);
        region.successors.push(index as u32);
        if self.alive.is_some() {
            self.check_that_others_agree(builder, next);
        }
        let pointer = cell(builder, self.regions.next);
        builder.store(pointer, next);
        for (kept, &value) in self.crossings[index as usize].kept.iter().zip(values) {
            if arrived.get(kept) == Some(&value) {
                continue;
            }
            let value = if builder.ty(value) == Type::Bool {
                builder.resize(Type::I32, value, true)
            } else {
                value
            };
            let pointer = match self.homes[kept] {
                Home::Cell { written, read } => {
                    region.commits.push((written, read));
                    cell(builder, written)
                }
                Home::Array(array) => self.element(builder, array, builder.ty(value)),
            };
            builder.store(pointer, value);
        }
    }

    fn check_that_others_agree(&self, builder: &mut Builder<'_>, next: Value) {
        let pointer = cell(builder, self.regions.next);
        let chosen = builder.load(Type::I32, pointer);
        let is_chosen = builder.compare_with(Predicate::Ne, chosen, 0);
        let is_other = builder.compare(Predicate::Ne, chosen, next);
        let disagrees = builder.binary(BinaryOp::And, is_chosen, is_other);
        // An offset of 1 lies outside 0 bytes.
        let offset = builder.resize(Type::I64, disagrees, false);
        let [zero, code] = [0, DIVERGENT_BARRIER].map(|bits| builder.constant(Type::I64, bits));
        builder.push(Op::Check { writes: false }, Type::Void, &[offset, zero, zero, code]);
    }

    fn load(&self, builder: &mut Builder<'_>, value: Value) -> Value {
        let ty = self.original[value].ty;
        let pointer = match self.homes[&value] {
            Home::Cell { read, .. } => cell(builder, read),
            Home::Array(array) => self.element(builder, array, stored_type(ty)),
        };
        let loaded = builder.load(stored_type(ty), pointer);
        if ty == Type::Bool { builder.compare_with(Predicate::SLt, loaded, 0) } else { loaded }
    }

    /// A pointer to the work-item's own element of `array`, for one access.
    fn element(&self, builder: &mut Builder<'_>, array: GlobalId, ty: Type) -> Value {
        let id = self.regions.geometry.linear_id(builder);
        let id = builder.resize(Type::I32, id, false);
        let offset = builder.binary_with(BinaryOp::Mul, id, ty.size());
        pointer_into(builder, array, offset)
    }
}

fn cell(builder: &mut Builder<'_>, id: GlobalId) -> Value {
    let zero = builder.constant(Type::I32, 0);
    pointer_into(builder, id, zero)
}

fn pointer_into(builder: &mut Builder<'_>, id: GlobalId, offset: Value) -> Value {
    let start = address_of(builder, id);
    builder.push(Op::Address(0), Type::Ptr(Space::Private), &[start, offset])
}
