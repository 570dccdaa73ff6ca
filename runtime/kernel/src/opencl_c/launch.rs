//! What a written kernel is launched with.

use std::array::from_fn;
use std::collections::BTreeSet;

use super::addresses::initialize;
use super::expressions::literal;
use crate::OutOfMemory;
use crate::ir::{GlobalId, Module, Query, Space, Type};
use crate::launch::Grid;
use crate::portable::SUB_GROUP_SIZE;
use crate::portable::interface::{
    FIRST_GROUP, FIRST_ID, GLOBAL_SIZE, GROUP_COUNT, LOCAL_SIZE, OFFSET,
};

/// What a parameter of a written kernel takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Takes {
    /// The argument with this index: local memory, or the whole buffer of a region or an image.
    Argument(u32),
    /// This word of [the facts](crate::portable::Interface::facts).
    Fact(u32),
    /// A buffer of [the facts](crate::portable::Interface::facts), if they would not fit among the parameters.
    Facts,
    /// Local memory of [`SCRATCH_BYTES`](crate::portable::SCRATCH_BYTES) for each work-item.
    Scratch,
    /// The module's one buffer that started as its [`initial_variables`].
    Variables,
    /// A buffer of [`REPORT_WORDS`](crate::portable::REPORT_WORDS) zeros. Launches may share one.
    Report,
}

/// Groups of one size, which are enqueued together, with no offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Part {
    /// The work-items to enqueue.
    pub global: [u64; 3],
    /// The size of their groups.
    pub local: [u32; 3],
    /// The first of those groups in the whole grid.
    pub first_group: [u64; 3],
}

/// The groups of `grid` that are to run, as up to 8 parts: short groups need their own.
pub fn parts(grid: &Grid) -> Vec<Part> {
    let runs: [[(u64, u64); 2]; 3] = from_fn(|d| {
        let (first, count) = (grid.first_group[d], grid.group_count[d]);
        let full = (grid.global[d] / u64::from(grid.local[d])).saturating_sub(first).min(count);
        [(first, full), (first + full, count - full)]
    });
    let part = |corner: usize| {
        let run: [(u64, u64); 3] = from_fn(|d| runs[d][corner >> d & 1]);
        let first_group = run.map(|(first, _)| first);
        run.iter().all(|&(_, count)| count > 0).then(|| {
            let local = grid.size_of_group(first_group);
            Part { global: from_fn(|d| run[d].1 * u64::from(local[d])), local, first_group }
        })
    };
    (0..8).filter_map(part).collect()
}

/// The first contents of the buffer that holds the module's global variables. It is never empty.
pub fn initial_variables(module: &Module) -> Result<Vec<u8>, OutOfMemory> {
    let end =
        |(id, offset): (GlobalId, u64)| offset.saturating_add(module.globals[id.index()].size);
    let size = variable_offsets(module).map(end).fold(1, u64::max);
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size as usize).map_err(|_| OutOfMemory { bytes: size })?;
    bytes.resize(size as usize, 0);
    for (id, offset) in variable_offsets(module) {
        initialize(module, id, &mut bytes[offset as usize..]);
    }
    Ok(bytes)
}

/// Where each global variable lies in that buffer.
pub(super) fn variable_offsets(module: &Module) -> impl Iterator<Item = (GlobalId, u64)> {
    let globals = module.globals.iter().enumerate().filter(|(_, it)| it.space == Space::Global);
    globals.scan(0u64, |end, (index, global)| {
        let offset = *end;
        *end = offset.saturating_add(global.size.max(1).next_multiple_of(8));
        Some((GlobalId::new(index), offset))
    })
}

const FACT: &str = "fact";

pub(super) fn fact(word: usize) -> String {
    format!("{FACT}{word}")
}

/// The words that `text` names, of the first `count`.
pub(super) fn facts_in(text: &str, count: usize) -> BTreeSet<usize> {
    let names = text.split(|letter: char| !letter.is_ascii_alphanumeric());
    names
        .filter_map(|name| name.strip_prefix(FACT)?.parse().ok())
        .filter(|&word| word < count)
        .collect()
}

/// What a work-item function gives for the whole grid.
pub(super) fn answer(query: Query, plain: bool) -> String {
    let of = |first: usize, d: u8| fact(first + usize::from(d));
    match query {
        Query::GlobalId(d) if plain => format!("get_global_id({d})"),
        Query::GroupId(d) if plain => format!("get_group_id({d})"),
        Query::GlobalSize(d) if plain => format!("get_global_size({d})"),
        Query::EnqueuedLocalSize(d) if plain => format!("get_local_size({d})"),
        Query::GroupCount(d) if plain => format!("get_num_groups({d})"),
        Query::GlobalOffset(_) if plain => literal(Type::I64, 0),
        Query::GlobalId(d) => format!("{} + get_global_id({d})", of(FIRST_ID, d)),
        Query::LocalId(d) => format!("get_local_id({d})"),
        Query::GroupId(d) => format!("{} + get_group_id({d})", of(FIRST_GROUP, d)),
        Query::GlobalSize(d) => of(GLOBAL_SIZE, d),
        Query::LocalSize(d) => format!("get_local_size({d})"),
        Query::EnqueuedLocalSize(d) => of(LOCAL_SIZE, d),
        Query::GroupCount(d) => of(GROUP_COUNT, d),
        Query::GlobalOffset(d) => of(OFFSET, d),
        Query::Dimensions => fact(0),
        Query::LocalLinearId => {
            "get_local_id(0) + get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2))".into()
        }
        Query::SubGroupMaxSize => literal(Type::I64, SUB_GROUP_SIZE.into()),
        Query::Lane => literal(Type::I64, 0),
    }
}
