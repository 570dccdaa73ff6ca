//! What a written kernel is launched with.

use std::array::from_fn;
use std::collections::BTreeSet;

use super::pointers::initialize;
use super::{Written, expressions::literal};
use crate::OutOfMemory;
use crate::ir::{Allocation, GlobalId, Module, Query, Space, Type};
use crate::launch::{Cause, Fault, Grid};
use crate::passes::images::Descriptors;
use crate::reflect::{Parameter, ParameterKind, Signature};

/// The local memory of [`Takes::Scratch`] for each work-item of the group.
pub const SCRATCH_BYTES: u64 = 9;

/// The 64-bit words of [`Takes::Report`]: the launch's number plus 1, the global id, then the code of the allocation,
/// the offset, the size, the limit and whether it wrote.
pub const REPORT_WORDS: usize = 9;

/// Codes that no allocation has.
pub(super) const UNREACHABLE: u64 = 4;
pub(super) const MISALIGNED: u64 = 8;

/// What a parameter of a written kernel takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Takes {
    /// The argument with this index: local memory, or the whole buffer of a region or an image.
    Argument(u32),
    /// This word of [`Written::facts`].
    Fact(u32),
    /// A buffer of [`Written::facts`], if they would not fit among the parameters.
    Facts,
    /// Local memory of [`SCRATCH_BYTES`] for each work-item.
    Scratch,
    /// The module's one buffer that started as its [`initial_variables`].
    Variables,
    /// A buffer of [`REPORT_WORDS`] zeros, for [`faulty_launch`]. Launches may share one.
    Report,
}

/// What the facts say of one argument.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Operand<'a> {
    /// The bytes of a value.
    Value(&'a [u8]),
    /// A region of a buffer, or the texels of an image. A null one is all zeros.
    Buffer {
        /// Where the kernel is told that the whole buffer starts: aligned as it really is, such that
        /// no two buffers meet and all end below 2⁶⁰. A pointer that is kept in memory stays good for
        /// later launches in which its buffer is an argument with the same base.
        base: u64,
        /// The region's first byte in the buffer.
        offset: u64,
        /// Its size in bytes.
        size: u64,
    },
    /// This many bytes of local memory.
    Local(u64),
    /// A sampler, which is in the text.
    Sampler,
}

/// Groups of one size, which are enqueued together, with no offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Part {
    /// The work-items to enqueue.
    pub global: [u64; 3],
    /// The size of their groups.
    pub local: [u32; 3],
    first_group: [u64; 3],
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

/// The index that the scratch memory has as an argument in the IR.
pub(super) fn scratch_argument(signature: &Signature) -> u32 {
    signature.parameters.len() as u32
}

/// Where the facts hold each of these, as three words. The number of dimensions is word 0.
const FIRST_ID: usize = 1;
const FIRST_GROUP: usize = 4;
const GLOBAL_SIZE: usize = 7;
const LOCAL_SIZE: usize = 10;
const GROUP_COUNT: usize = 13;
const OFFSET: usize = 16;
/// What a fault is reported under.
pub(super) const LAUNCH: usize = 19;
const ARGUMENTS: usize = 20;

/// The words of a buffer, from its first.
pub(super) const BUFFER_SIZE: usize = 0;
pub(super) const BUFFER_ADDRESS: usize = 1;
pub(super) const BUFFER_OFFSET: usize = 2;

/// The first word of each argument, and then the end.
pub(super) fn argument_words(signature: &Signature) -> Vec<usize> {
    let words = |parameter: &Parameter| match parameter.kind {
        ParameterKind::Value => parameter.data.size().div_ceil(8) as usize,
        ParameterKind::Buffer(_) => 3,
        ParameterKind::Local => 1,
        ParameterKind::Image(_) | ParameterKind::Sampler => 0,
    };
    let ends = signature.parameters.iter().scan(ARGUMENTS, |end, parameter| {
        *end += words(parameter);
        Some(*end)
    });
    [ARGUMENTS].into_iter().chain(ends).collect()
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
        Query::SubGroupMaxSize => literal(Type::I64, super::SUB_GROUP_SIZE.into()),
        Query::Lane => literal(Type::I64, 0),
    }
}

/// The number of the first launch that had a fault, if any had.
pub fn faulty_launch(report: &[u64; REPORT_WORDS]) -> Option<u32> {
    (report[0] as u32).checked_sub(1)
}

impl Written {
    /// The facts of one part of a launch whose arguments suit the kernel. A fault is reported under
    /// `number`, which is not `u32::MAX`.
    pub fn facts(
        &self,
        grid: &Grid,
        part: &Part,
        operands: &[Operand<'_>],
        images: &Descriptors,
        number: u32,
    ) -> Vec<u64> {
        let local = grid.local.map(u64::from);
        let first_id = from_fn(|d| grid.offset[d].wrapping_add(part.first_group[d] * local[d]));
        let sizes = [first_id, part.first_group, grid.global, local, grid.groups(), grid.offset];
        let mut words = Vec::with_capacity(self.words[self.words.len() - 1]);
        words.push(grid.dimensions.into());
        words.extend(sizes.as_flattened());
        words.push(u64::from(number) + 1);
        for (operand, &end) in operands.iter().zip(&self.words[1..]) {
            match *operand {
                Operand::Value(bytes) => words.extend(bytes.chunks(8).map(little_endian)),
                Operand::Buffer { base, offset, size } => {
                    words.extend([size, base + offset, offset])
                }
                Operand::Local(size) => words.push(size),
                Operand::Sampler => {}
            }
            words.resize(end, 0);
        }
        words.extend(images.bytes().chunks(8).map(little_endian));
        words
    }

    /// The fault in a report whose [`faulty_launch`] is of this kernel, which is one of `module`.
    pub fn fault(&self, module: &Module, report: &[u64; REPORT_WORDS]) -> Fault {
        let &[_, x, y, z, code, offset, size, limit, writes] = report;
        let exists = |allocation: &Allocation| match *allocation {
            Allocation::Argument(index) => (index as usize) < self.signature.parameters.len(),
            Allocation::Global(id) => id.index() < module.globals.len(),
            Allocation::Slot(id) => id.index() < self.slots.len(),
        };
        let describe = |allocation| module.describe(allocation, &self.signature, &self.slots);
        let cause = match (code, Allocation::from_code(code).filter(exists)) {
            (UNREACHABLE, _) => Cause::Unreachable,
            (MISALIGNED, _) => Cause::MisalignedAtomic,
            (_, None) => Cause::WildPointer,
            (_, Some(allocation @ Allocation::Global(id)))
                if writes != 0 && module.globals[id.index()].space == Space::Constant =>
            {
                Cause::WriteToConstant(describe(allocation))
            }
            (_, Some(allocation)) => Cause::OutOfBounds {
                allocation: describe(allocation),
                allocation_size: limit,
                offset: offset as i64,
                size,
                writes: writes != 0,
            },
        };
        Fault::new(&self.signature.name, [x, y, z], cause)
    }
}

pub(super) fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))
}
