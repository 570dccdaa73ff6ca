//! Chooses how many work-items a region runs at once.

use std::fmt;

use raddle_kernel::analysis::{Cfg, Loops, uses};
use raddle_kernel::ir::{AtomicOp, Function, Op, Scope, Space, Type, Value};
use raddle_kernel::launch::SUB_GROUP_SIZE;

use super::cost::Costs;
use super::lower::has_collective;
use super::regions::{Region, Regions};
use super::schedule::Schedule;
use super::shapes::{Facts, Shapes};
use super::tile::Tile;
use crate::isa::Isa;

const NARROWEST: u32 = 4;
/// Lanes are counted in the bits of an `i64`.
const WIDEST: u32 = 64;
/// The most registers that one 32-bit value takes in a row, and in a tile.
const MAX_ROW_REGISTERS: u32 = 4;
const MAX_TILE_REGISTERS: u32 = 8;
/// The same in code that few groups run.
const MAX_RARE_REGISTERS: u32 = 2;
/// A tile takes several registers a value only while the kernel stays under this many operations,
/// which bounds the time to compile it.
const CODE_BUDGET: usize = 2400;
/// Code that few groups run stays scalar if it has more bounds checks, which are slow to compile.
const MAX_CHECKS: usize = 300;
/// The most accesses of a single lane in the code for a tile, for the same reason.
const MAX_LANE_ACCESSES: f64 = 2048.0;

/// The most registers that a value may take, given the time that compiling them costs. With 0 it
/// stays scalar.
#[derive(Clone, Copy)]
pub struct Effort(u32);

impl Effort {
    pub fn new(regions: &Regions, is_rare: bool) -> Self {
        let size: usize = regions.all.iter().map(|region| size_of(&region.function)).sum();
        let checks = regions.all.iter().flat_map(|region| {
            region
                .function
                .body()
                .filter(|&value| matches!(region.function[value].op, Op::Check { .. }))
        });
        if is_rare && checks.count() > MAX_CHECKS {
            return Self(0);
        }
        let most = if is_rare { MAX_RARE_REGISTERS } else { MAX_TILE_REGISTERS };
        Self((CODE_BUDGET / size.max(1)).clamp(1, most as usize) as u32)
    }
}

/// About how many simple operations a function has.
fn size_of(function: &Function) -> usize {
    let weight = |value: Value| match function[value].op {
        Op::Math(_) => 40,
        Op::Atomic { .. } | Op::Print => 16,
        Op::Check { .. } => 8,
        _ => 1,
    };
    function.body().map(weight).sum::<usize>() + 4 * function.reachable_blocks().len()
}

/// `None` if it has a loop, or prints, which may block.
pub fn most_operations(function: &Function) -> Option<u64> {
    let has_loop = !Loops::new(function, &Cfg::new(function)).all.is_empty();
    let prints = function.body().any(|value| function[value].op == Op::Print);
    (!has_loop && !prints).then(|| size_of(function) as u64)
}

/// Why a region is not vectorized.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    OneItem,
    PrivateMemory,
    MayWait,
    ManyChecks,
    Slower,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::OneItem => "a work-group has one work-item",
            Self::PrivateMemory => "its private variables are too large to hold for several work-items",
            Self::MayWait => "it loops on an atomic, so one work-item may be waiting for another",
            Self::ManyChecks => "it has so many bounds checks that vector code would take long to compile",
            Self::Slower => "vectors would be slower, as its work is mostly scattered accesses, atomics or uneven loops",
        })
    }
}

/// How a function is run.
pub struct Plan {
    pub tile: Tile,
    /// Why the tile has one work-item, if it has.
    pub reason: Option<Reason>,
    pub schedule: Schedule,
    pub shapes: Shapes,
    /// Whether anything uses each value, by its index.
    pub used: Vec<bool>,
}

impl Plan {
    pub fn with_tile(function: &Function, facts: Facts<'_>, tile: Tile) -> Self {
        let schedule = Schedule::new(function);
        let shapes = Shapes::new(function, &schedule, tile.among(), facts);
        let mut used = vec![false; function.value_count()];
        uses(function).for_each(|value| used[value.index()] = true);
        Self { tile, reason: None, schedule, shapes, used }
    }

    /// The plan for one of `regions`.
    pub fn choose(region: &Region, regions: &Regions, isa: &Isa, effort: Effort) -> Self {
        // A row that ends early is mostly short.
        let effort = if region.first_idle.is_some() { Effort(effort.0.min(1)) } else { effort };
        match choose_tile(&region.function, regions, isa, effort) {
            Ok(tile) => Self::with_tile(&region.function, regions.facts(), tile),
            Err(reason) => Self::scalar(region, regions, reason),
        }
    }

    pub fn scalar(region: &Region, regions: &Regions, reason: Reason) -> Self {
        let plan = Self::with_tile(&region.function, regions.facts(), Tile::SCALAR);
        Self { reason: Some(reason), ..plan }
    }
}

fn choose_tile(
    function: &Function,
    regions: &Regions,
    isa: &Isa,
    Effort(registers): Effort,
) -> Result<Tile, Reason> {
    if has_collective(function, Scope::SubGroup) {
        return Ok(Tile { width: SUB_GROUP_SIZE, rows: 1 });
    }
    let schedule = Schedule::new(function);
    let [columns, rows] = [0, 1].map(|dimension| regions.geometry.extent(dimension));
    if columns == Some(1) {
        return Err(Reason::OneItem);
    } else if regions.lane_limit == Some(1) {
        return Err(Reason::PrivateMemory);
    } else if registers == 0 {
        return Err(Reason::ManyChecks);
    } else if may_wait(function, &schedule) {
        return Err(Reason::MayWait);
    }
    let most_lanes = regions.lane_limit.unwrap_or(u32::MAX).min(registers * isa.lanes());
    let widest = columns
        .map_or(isa.lanes(), u32::next_power_of_two)
        .clamp(NARROWEST, WIDEST.min(MAX_ROW_REGISTERS * isa.lanes()));
    let powers = |least: u32, most: u32| {
        std::iter::successors(Some(least), |n| Some(n * 2)).take_while(move |&n| n <= most)
    };
    let most_rows =
        rows.filter(|_| !depends_on_order(function)).map_or(1, |rows| 1 << rows.trailing_zeros());
    let has_doubles = function.body().any(|value| function[value].ty == Type::F64);
    let filling = (isa.lanes() >> u32::from(has_doubles)).max(NARROWEST);
    let narrowest = filling.min(widest).min(most_lanes);
    let mut tiles = vec![Tile::SCALAR];
    for rows in powers(1, most_rows) {
        tiles.extend(
            powers(narrowest, widest.min(most_lanes / rows)).map(|width| Tile { width, rows }),
        );
    }
    let mut best = (f64::INFINITY, Tile::SCALAR);
    for alike in tiles.chunk_by(|x, y| x.among() == y.among()) {
        let shapes = Shapes::new(function, &schedule, alike[0].among(), regions.facts());
        let costs = Costs::new(function, &schedule, &shapes, isa);
        for &tile in alike {
            if tile != Tile::SCALAR && costs.lane_accesses(tile) > MAX_LANE_ACCESSES {
                continue;
            }
            let cost = costs.per_item(tile, columns);
            // A larger tile is more code to compile, so it must be clearly better.
            if cost < best.0 * 0.93 {
                best = (cost, tile);
            }
        }
    }
    if best.1 == Tile::SCALAR { Err(Reason::Slower) } else { Ok(best.1) }
}

/// In a vector, a lane that holds a lock cannot go on while another spins for it.
fn may_wait(function: &Function, schedule: &Schedule) -> bool {
    let mut in_loops = schedule
        .order
        .iter()
        .filter(|&&block| schedule.loops.depth(block) > 0)
        .flat_map(|&block| &function[block].body);
    in_loops.any(|&value| {
        matches!(
            function[value].op,
            Op::Atomic { op: AtomicOp::Exchange | AtomicOp::CompareExchange, .. }
        )
    })
}

/// Rows that run together take their turns out of order, which a work-group's operations must not.
fn depends_on_order(function: &Function) -> bool {
    function.body().any(|value| match function[value].op {
        Op::Atomic { .. } => function[function[value].args[0]].ty == Type::Ptr(Space::Private),
        op => op == Op::Print,
    })
}
