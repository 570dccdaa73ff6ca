//! What a kernel is given when it runs on a CPU, and the ways in which it can fail.

use std::fmt;

use crate::image::{ImageLayout, Sampler};
use crate::ir::SourceLine;

/// Work-items in a sub-group. A sub-group is a run of linear local ids; the last may be short.
pub const SUB_GROUP_SIZE: u32 = 8;

/// The work-items of a launch, and the work-groups among them to run. Unused dimensions have
/// size 1 and offset 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    /// 1, 2 or 3.
    pub dimensions: u32,
    /// Work-items in the whole grid.
    pub global: [u64; 3],
    /// Work-items in a group. Where it does not divide `global`, the last group is short.
    pub local: [u32; 3],
    /// The global id of the first work-item.
    pub offset: [u64; 3],
    /// The first group to run.
    pub first_group: [u64; 3],
    /// How many groups to run.
    pub group_count: [u64; 3],
}

impl Grid {
    /// Groups in the whole grid.
    pub fn groups(&self) -> [u64; 3] {
        std::array::from_fn(|d| self.global[d].div_ceil(self.local[d].into()))
    }

    /// The size of one group, which is less than `local` if the group is short.
    pub fn size_of_group(&self, group: [u64; 3]) -> [u32; 3] {
        std::array::from_fn(|d| {
            let full = u64::from(self.local[d]);
            full.min(self.global[d] - group[d] * full) as u32
        })
    }
}

/// One argument, of the kind that its [`Parameter`](crate::reflect::Parameter) asks for.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Argument<'a> {
    /// The bytes of a value.
    Value(&'a [u8]),
    /// Memory that the kernel may read and write. A null buffer has size 0.
    Buffer {
        /// Its first byte.
        address: *mut u8,
        /// Its size in bytes.
        size: usize,
    },
    /// A pointer that is trusted, with no bounds. Once a launch has one, even null or past the
    /// kernel's last parameter, any pointer that lies in no allocation and is not null is trusted.
    /// Compiled code takes it only if it is unchecked.
    Address(*mut u8),
    /// This many bytes of local memory for each group.
    Local(usize),
    /// An image that the parameter's type [accepts](crate::image::ImageType::accepts).
    Image {
        /// Its first byte. The kernel may read and write [`ImageLayout::bytes`] from there, which
        /// is not `None`.
        address: *mut u8,
        /// Where its texels lie.
        layout: ImageLayout,
    },
    /// A sampler.
    Sampler(Sampler),
}

/// What a work-item did wrong, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// The kernel's name.
    pub kernel: String,
    /// The work-item's global id.
    pub work_item: [u64; 3],
    /// What it did.
    pub cause: Cause,
    /// Where it did that, if that is known.
    pub line: Option<Box<SourceLine>>,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kernel, work_item: [x, y, z], cause, line } = self;
        line.iter().try_for_each(|line| write!(f, "{line}: "))?;
        write!(f, "work-item ({x}, {y}, {z}) of kernel {kernel:?} {cause}")
    }
}

impl std::error::Error for Fault {}

impl Fault {
    /// A fault of `work_item` in `kernel`.
    pub fn new(kernel: &str, work_item: [u64; 3], cause: Cause) -> Self {
        Self { kernel: kernel.to_owned(), work_item, cause, line: None }
    }
}

/// A mistake. Those from `Race` on stop no launch, and only an [audit](crate::Oversight::audits)
/// finds them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// It reached outside the allocation that its pointer came from.
    OutOfBounds {
        /// The allocation, as [`Module::describe`](crate::ir::Module::describe) words it.
        allocation: String,
        /// The allocation's size in bytes.
        allocation_size: u64,
        /// Where the access starts, in bytes from the allocation's start.
        offset: i64,
        /// The size of the access in bytes.
        size: u64,
        /// Whether the access writes.
        writes: bool,
    },
    /// It used a null pointer, or one that points into no allocation of the launch.
    WildPointer,
    /// It wrote to a constant of the module, which is named.
    WriteToConstant(String),
    /// It reached code that the module marks as unreachable.
    Unreachable,
    /// It waits at one barrier while others of its group wait at another.
    DivergentBarrier,
    /// It made an atomic access that is not aligned, on a device that cannot.
    MisalignedAtomic,
    /// Its driver ended its loops before they were done.
    OutOfTurns,
    /// The launch was cancelled while it ran.
    Cancelled,
    /// There is no memory for its private or local variables.
    OutOfMemory(crate::OutOfMemory),
    /// It touched bytes that another work-item did, with nothing to order the two.
    Race {
        /// The allocation, and the place in it.
        memory: String,
        /// Whether it wrote.
        writes: bool,
        /// The other's global id.
        other: [u64; 3],
        /// Whether the other wrote.
        other_writes: bool,
        /// Where the other did that.
        other_line: Option<Box<SourceLine>>,
    },
    /// It used a value that came from private or local memory that had none.
    Uninitialized {
        /// The allocation, and the place in it.
        memory: String,
        /// Where it was read.
        read_at: Option<Box<SourceLine>>,
        /// How it was used.
        usage: &'static str,
    },
    /// It used an address that is not aligned as the module promises.
    Misaligned {
        /// The allocation, and the place in it.
        memory: String,
        /// What the address should be a multiple of.
        alignment: u64,
    },
    /// It waits for its group, of which one has returned.
    SkippedBarrier {
        /// The global id of that one.
        absent: [u64; 3],
    },
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = |writes: &bool| if *writes { "wrote" } else { "read" };
        let at = |line: &Option<Box<SourceLine>>| {
            line.iter().map(|it| format!(" at {it}")).collect::<String>()
        };
        match self {
            Self::Race { memory, writes, other: [x, y, z], other_writes, other_line } => write!(
                f,
                "{} {memory}, which work-item ({x}, {y}, {z}) {}{}, and nothing orders the two; \
                 use atomics, or within a group a barrier that fences this memory",
                verb(writes),
                verb(other_writes),
                at(other_line),
            ),
            Self::Uninitialized { memory, read_at, usage } => write!(
                f,
                "used an uninitialized value {usage}: {memory} was read{} before it was written",
                at(read_at),
            ),
            Self::Misaligned { memory, alignment } => write!(
                f,
                "accessed {memory}, whose address must be a multiple of {alignment}; mend the cast, \
                 or use vload and vstore"
            ),
            Self::SkippedBarrier { absent: [x, y, z] } => write!(
                f,
                "waits for its work-group, but work-item ({x}, {y}, {z}) has returned; all of a \
                 group must reach the same barriers"
            ),
            Self::OutOfBounds { allocation, allocation_size, offset, size, writes } => write!(
                f,
                "{} out of bounds at index {} of {allocation}: {size} bytes at offset {offset}, \
                 but it holds {allocation_size} bytes; make it larger, or guard the access",
                verb(writes),
                offset.div_euclid((*size).clamp(1, i64::MAX as u64) as i64),
            ),
            Self::WildPointer => f.write_str(
                "used a pointer that is null or points into none of its buffers and variables",
            ),
            Self::WriteToConstant(name) => write!(f, "wrote to {name}, which is constant"),
            Self::Unreachable => f.write_str(
                "reached code that the module marks unreachable; look for undefined behaviour, \
                 such as a function that ends with no return value",
            ),
            Self::MisalignedAtomic => f.write_str(
                "made an atomic access that is not aligned to its size; keep atomics out of packed \
                 structs",
            ),
            Self::OutOfTurns => f.write_str(
                "did not run to its end, since the driver ends a kernel's loops after so many \
                 turns in all (lavapipe: 65,535); give each work-item less to do, or run it on the host",
            ),
            Self::Cancelled => f.write_str("was cancelled"),
            Self::OutOfMemory(error) => write!(f, "could not run: {error}"),
            Self::DivergentBarrier => f.write_str(
                "waits at a different barrier than others of its work-group; all of a group must \
                 reach the same barriers",
            ),
        }
    }
}
