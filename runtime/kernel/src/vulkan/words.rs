//! The 64-bit words that a shader is given, and how its arguments and queries are made of them.
//!
//! They are numbered: the five below, then the facts, then the place of each local argument.
//! Afterwards a word is a field of the argument [`WORDS`]; `Lane` is the invocation's index in its
//! group; and `GroupId` counts from the first group of the dispatch.

use super::layout::{Layout, OFFSET_BIAS, ZONE_SHIFT, local_room, zone};
use super::{Driver, Written};
use crate::analysis::floating_uses;
use crate::ir::BinaryOp::*;
use crate::ir::{Allocation, Builder, Function, Op, Query, Space, Type, Value};
use crate::passes::edit::replace_floating;
use crate::portable::Operand;
use crate::portable::interface::*;

pub const WORDS: u32 = u32::MAX;

/// These two differ among runs of one command buffer. They come first, and so are always pushed.
pub const REPORT: usize = 0;
pub const PRINTS: usize = 1;
/// The number 2, which the driver's compiler does not know to be that.
pub const TWO: usize = 2;
const VARIABLES: usize = 3;
const TABLES: usize = 4;
const FACTS: usize = 5;

/// What every device takes.
const LEAST_PUSH_BYTES: u32 = 128;

pub fn word(b: &mut Builder<'_>, number: usize) -> Value {
    b.function.floating(Op::ArgumentField { argument: WORDS, offset: 8 * number as u32 }, Type::I64)
}

pub fn fact(b: &mut Builder<'_>, number: usize) -> Value {
    word(b, FACTS + number)
}

/// The pointer `offset` bytes past the address in a word.
pub fn pointer(b: &mut Builder<'_>, number: usize, offset: u64) -> Value {
    let address = word(b, number);
    let start = b.bitcast(Type::Ptr(Space::Global), address);
    b.ptr_offset(start, offset)
}

/// Where a local or private allocation lies in its array, as an `I64`.
pub fn place(b: &mut Builder<'_>, layout: &Layout<'_>, allocation: Allocation) -> Value {
    match (layout.places.get(&allocation), allocation) {
        (None, Allocation::Argument(index)) => fact(b, layout.interface.count() + index as usize),
        (place, _) => b.constant(Type::I64, place.copied().unwrap_or(0)),
    }
}

pub fn lower(function: &mut Function, layout: &Layout<'_>) {
    let types = floating_uses(function).into_iter().map(|value| function[value].ty);
    // They are replaced in this same order.
    let mut types = Vec::from_iter(types).into_iter();
    replace_floating(function, |b, op| {
        let ty = types.next()?;
        let first_word = |index: u32| layout.interface.words[index as usize];
        Some(match op {
            Op::ArgumentSize(index) => fact(b, first_word(index) + BUFFER_SIZE),
            Op::ArgumentField { argument, offset } if argument != WORDS => {
                field(b, first_word(argument) + offset as usize / 8, u64::from(offset % 8), ty)
            }
            Op::Query(Query::Lane) => return None,
            Op::Query(query) => answer(b, layout, query),
            _ => {
                let address = address(b, layout, Allocation::of(op)?);
                b.bitcast(ty, address)
            }
        })
    });
}

fn address(b: &mut Builder<'_>, layout: &Layout<'_>, allocation: Allocation) -> Value {
    match (layout.space(allocation), allocation) {
        (Space::Global, Allocation::Argument(index)) => {
            fact(b, layout.interface.words[index as usize] + BUFFER_ADDRESS)
        }
        (Space::Global, Allocation::Global(id)) => {
            let (block, offset) = match layout.variables.offset(id) {
                Some(offset) => (word(b, VARIABLES), offset),
                None => (word(b, TABLES), layout.tables.offset(id).unwrap_or(0)),
            };
            b.binary_with(Add, block, offset)
        }
        (space, _) => {
            let place = place(b, layout, allocation);
            let raised = b.binary_with(Shl, place, 32);
            b.binary_with(Add, raised, zone(space) << ZONE_SHIFT | OFFSET_BIAS)
        }
    }
}

/// A field that starts `offset` bytes into a fact, and may reach into the next.
fn field(b: &mut Builder<'_>, number: usize, offset: u64, ty: Type) -> Value {
    let low = fact(b, number);
    let mut bits = b.binary_with(UShr, low, 8 * offset);
    if offset + ty.size() > 8 {
        let next = fact(b, number + 1);
        let high = b.binary_with(Shl, next, 64 - 8 * offset);
        bits = b.binary(Or, bits, high);
    }
    let bits = b.resize(Type::int_of_size(ty.size()), bits, false);
    b.bitcast(ty, bits)
}

fn answer(b: &mut Builder<'_>, layout: &Layout<'_>, query: Query) -> Value {
    let local = layout.options.local.map(u64::from);
    let of = |b: &mut Builder<'_>, first: usize, d: u8| fact(b, first + usize::from(d));
    match query {
        Query::GlobalId(d) => {
            let (group, first) = (b.query(Query::GroupId(d)), of(b, FIRST_ID, d));
            let before = b.binary_with(Mul, group, local[usize::from(d)]);
            let (start, id) = (b.binary(Add, first, before), answer(b, layout, Query::LocalId(d)));
            b.binary(Add, start, id)
        }
        Query::LocalId(d) => {
            let (inner, outer) = local.split_at(d.into());
            let lane = b.query(Query::Lane);
            let lane = b.resize(Type::I32, lane, false);
            let mut id = b.binary_with(UDiv, lane, inner.iter().product());
            if outer[0] == 1 || outer[1..].iter().any(|&side| side > 1) {
                id = b.binary_with(URem, id, outer[0]);
            }
            b.resize(Type::I64, id, false)
        }
        Query::GroupId(d) => {
            let (group, first) = (b.query(query), of(b, FIRST_GROUP, d));
            b.binary(Add, first, group)
        }
        Query::LocalSize(d) if layout.options.short[usize::from(d)] => {
            let (group, size) = (answer(b, layout, Query::GroupId(d)), of(b, GLOBAL_SIZE, d));
            let before = b.binary_with(Mul, group, local[usize::from(d)]);
            let left = b.binary(Sub, size, before);
            b.binary_with(UMin, left, local[usize::from(d)])
        }
        Query::LocalSize(d) | Query::EnqueuedLocalSize(d) => {
            b.constant(Type::I64, local[usize::from(d)])
        }
        Query::GlobalSize(d) => of(b, GLOBAL_SIZE, d),
        Query::GroupCount(d) => of(b, GROUP_COUNT, d),
        Query::GlobalOffset(d) => of(b, OFFSET, d),
        Query::Dimensions => fact(b, 0),
        Query::LocalLinearId if layout.options.short[..2].contains(&true) => {
            let outermost = answer(b, layout, Query::LocalId(2));
            [1, 0].into_iter().fold(outermost, |outer, d| {
                let [size, id] =
                    [Query::LocalSize(d), Query::LocalId(d)].map(|it| answer(b, layout, it));
                let before = b.binary(Mul, outer, size);
                b.binary(Add, before, id)
            })
        }
        Query::LocalLinearId | Query::Lane => b.query(Query::Lane),
        Query::SubGroupMaxSize => b.constant(Type::I64, crate::portable::SUB_GROUP_SIZE.into()),
    }
}

/// The numbers of the words that `function` reads, and how many of them are pushed as they are.
pub fn used(function: &Function, driver: &Driver, has_loops: bool) -> (Vec<u32>, usize) {
    let number = |value: Value| match function[value].op {
        Op::ArgumentField { offset, .. } => Some(offset / 8),
        _ => None,
    };
    let mut used: Vec<u32> = floating_uses(function).into_iter().filter_map(number).collect();
    used.extend((has_loops && !driver.habits.keeps_values).then_some(TWO as u32));
    used.sort_unstable();
    used.dedup();
    let room = driver.push_bytes.max(LEAST_PUSH_BYTES) as usize / 8;
    let pushed = if used.len() <= room { used.len() } else { room - 1 };
    (used, pushed)
}

impl Written {
    /// Its words for a dispatch with these [`facts`](crate::portable::Interface::facts), given the
    /// addresses of the module's variables and of its own tables.
    pub fn words(
        &self,
        facts: &[u64],
        operands: &[Operand<'_>],
        variables: u64,
        tables: u64,
    ) -> Vec<u64> {
        let place =
            |index: usize| operands[..index].iter().map(local_room).sum::<u64>() + self.local_bytes;
        let word = |&number: &u32| match number as usize {
            REPORT | PRINTS => 0,
            TWO => 2,
            VARIABLES => variables,
            TABLES => tables,
            number => match (number - FACTS).checked_sub(self.interface.count()) {
                None => facts.get(number - FACTS).copied().unwrap_or(0),
                Some(index) => place(index),
            },
        };
        self.used.iter().map(word).collect()
    }

    /// Which pushed word is to hold the address of [`REPORT_BYTES`](super::REPORT_BYTES), if any.
    pub fn report_word(&self) -> Option<usize> {
        self.used.binary_search(&(REPORT as u32)).ok()
    }

    /// Which pushed word is to hold the address of [`PRINT_BYTES`](super::PRINT_BYTES), if any.
    pub fn print_word(&self) -> Option<usize> {
        self.used.binary_search(&(PRINTS as u32)).ok()
    }
}
