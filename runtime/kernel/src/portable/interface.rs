//! The words that tell a written kernel of its launch, and those in which it reports a fault.

use std::array::from_fn;

use crate::ir::{Allocation, Function, Module, Slot, Space};
use crate::launch::{Cause, Fault, Grid};
use crate::passes::images::Descriptors;
use crate::reflect::{Parameter, ParameterKind, Signature};

/// The 64-bit words of a report: the launch's number plus 1, the global id, then the code of the
/// allocation, the offset, the size, the limit and whether it wrote.
pub const REPORT_WORDS: usize = 9;

/// Codes that no allocation has.
pub(crate) const UNREACHABLE: u64 = 4;
pub(crate) const MISALIGNED: u64 = 8;
pub(crate) const OUT_OF_TURNS: u64 = 12;

/// What the facts say of one argument.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Operand<'a> {
    /// The bytes of a value.
    Value(&'a [u8]),
    /// A region of a buffer, or the texels of an image. A null one is all zeros.
    Buffer {
        /// Where the kernel is told that the whole buffer starts: aligned as it really is, such that
        /// no two buffers meet. For OpenCL C, all end below 2⁶⁰. A pointer that is kept in memory
        /// stays good for later launches in which its buffer is an argument with the same base.
        base: u64,
        /// The region's first byte in the buffer.
        offset: u64,
        /// Its size in bytes.
        size: u64,
    },
    /// This many bytes of local memory.
    Local(u64),
    /// A sampler, which is in the code.
    Sampler,
}

/// Where the facts hold each of these, as three words. The number of dimensions is word 0.
pub(crate) const FIRST_ID: usize = 1;
pub(crate) const FIRST_GROUP: usize = 4;
pub(crate) const GLOBAL_SIZE: usize = 7;
pub(crate) const LOCAL_SIZE: usize = 10;
pub(crate) const GROUP_COUNT: usize = 13;
pub(crate) const OFFSET: usize = 16;
/// What a fault is reported under.
pub(crate) const LAUNCH: usize = 19;
const ARGUMENTS: usize = 20;

/// The words of a buffer, from its first.
pub(crate) const BUFFER_SIZE: usize = 0;
pub(crate) const BUFFER_ADDRESS: usize = 1;
pub(crate) const BUFFER_OFFSET: usize = 2;

/// The first word of each argument, and then the end.
fn argument_words(signature: &Signature) -> Vec<usize> {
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

/// The number of the first launch that had a fault, if any had.
pub fn faulty_launch(report: &[u64; REPORT_WORDS]) -> Option<u32> {
    (report[0] as u32).checked_sub(1)
}

/// What a written kernel is told of its launch, as numbered words or *facts*, and what it reports.
#[derive(Clone, Debug)]
pub struct Interface {
    signature: Signature,
    slots: Vec<Slot>,
    /// The first word of each argument, and then the end.
    pub(crate) words: Vec<usize>,
}

impl Interface {
    pub(crate) fn new(signature: &Signature, function: &Function) -> Self {
        let (words, slots) = (argument_words(signature), function.slots.clone());
        Self { signature: signature.clone(), slots, words }
    }

    /// How many facts there are.
    pub(crate) fn count(&self) -> usize {
        self.words[self.words.len() - 1]
    }

    /// The facts of the part of a launch that starts at `first_group`, for arguments that suit the
    /// kernel. A fault is reported under `number`, which is not `u32::MAX`.
    pub fn facts(
        &self,
        grid: &Grid,
        first_group: [u64; 3],
        operands: &[Operand<'_>],
        images: &Descriptors,
        number: u32,
    ) -> Vec<u64> {
        let local = grid.local.map(u64::from);
        let first_id = from_fn(|d| grid.offset[d].wrapping_add(first_group[d] * local[d]));
        let sizes = [first_id, first_group, grid.global, local, grid.groups(), grid.offset];
        let mut words = Vec::with_capacity(self.count());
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
            (OUT_OF_TURNS, _) => Cause::OutOfTurns,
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

pub(crate) fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))
}
