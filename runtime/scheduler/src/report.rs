//! How one launch was run.

use std::fmt;
use std::time::Duration;

use raddle_core::Device;
use raddle_kernel::access::Obstacle;

use crate::Strategy;

/// How one launch was run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The kernel's name.
    pub kernel: String,
    /// The strategy that it ran under.
    pub strategy: Strategy,
    /// The strategy whose plan it got. Only `auto`, `ai_driven`, `compute_offload`, `rld` and
    /// `custom` use the plans of others.
    pub plan: Strategy,
    /// What each device did, leaving out those that did nothing.
    pub shares: Vec<Share>,
    /// Why it was not split, if one device ran all of it.
    pub unsplit: Option<Reason>,
    /// Whether parts wrote to copies of an argument, which were then merged.
    pub is_merged: bool,
}

/// One device's part in a launch.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Share {
    /// The device.
    pub device: Device,
    /// The work-groups that it ran.
    pub groups: u64,
    /// How many parts those were.
    pub parts: u64,
    /// How long they took.
    pub busy: Duration,
    /// The bytes that were moved to it.
    pub bytes_in: u64,
    /// The bytes that were moved from it to the host.
    pub bytes_out: u64,
}

/// Why a launch was not split. Arguments count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Reason {
    /// It has atomics on global memory.
    Atomics,
    /// It follows pointers that cannot be traced to an argument.
    UnknownPointers,
    /// It calls `printf`.
    Printf,
    /// Its module has writable program-scope variables.
    ProgramVariables,
    /// It is too large to analyse.
    TooLarge,
    /// One part might read, in this argument, what another writes.
    SharedWrites(usize),
    /// It writes memory through the first of these arguments that the second names too.
    Aliases(usize, usize),
    /// It writes this image.
    WritesImage(usize),
    /// It is a built-in kernel.
    Builtin,
    /// It has one work-group.
    OneGroup,
    /// Only one device could take a part of it.
    OneDevice,
    /// One device was predicted to be quicker.
    NoGain,
    /// The strategy places whole launches.
    Strategy,
    /// `single_gpu` found no GPU, and used the fastest device.
    NoGpu,
}

impl Reason {
    /// A name for it in lower case, with no argument in it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Atomics => "atomics",
            Self::UnknownPointers => "unknown_pointers",
            Self::Printf => "printf",
            Self::ProgramVariables => "program_variables",
            Self::TooLarge => "too_large",
            Self::SharedWrites(_) => "shared_writes",
            Self::Aliases(..) => "aliases",
            Self::WritesImage(_) => "writes_image",
            Self::Builtin => "builtin",
            Self::OneGroup => "one_group",
            Self::OneDevice => "one_device",
            Self::NoGain => "no_gain",
            Self::Strategy => "strategy",
            Self::NoGpu => "no_gpu",
        }
    }

    pub(crate) fn of(obstacle: Obstacle) -> Self {
        match obstacle {
            Obstacle::GlobalAtomic => Self::Atomics,
            Obstacle::UnknownPointer => Self::UnknownPointers,
            Obstacle::Printf => Self::Printf,
            Obstacle::ProgramVariable => Self::ProgramVariables,
            _ => Self::TooLarge,
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Atomics => Obstacle::GlobalAtomic.fmt(f),
            Self::UnknownPointers => Obstacle::UnknownPointer.fmt(f),
            Self::Printf => Obstacle::Printf.fmt(f),
            Self::ProgramVariables => Obstacle::ProgramVariable.fmt(f),
            Self::TooLarge => Obstacle::TooLarge.fmt(f),
            Self::SharedWrites(argument) => {
                write!(f, "one part might read what another writes in argument {argument}")
            }
            Self::Aliases(written, other) => {
                write!(f, "argument {written} is written, and overlaps argument {other}")
            }
            Self::WritesImage(argument) => write!(f, "it writes the image in argument {argument}"),
            Self::Builtin => f.write_str("it is a built-in kernel"),
            Self::OneGroup => f.write_str("it has one work-group"),
            Self::OneDevice => f.write_str("only one device could take a part of it"),
            Self::NoGain => f.write_str("one device was predicted to be quicker"),
            Self::Strategy => f.write_str("the strategy places whole launches"),
            Self::NoGpu => f.write_str("there is no GPU, so the fastest device ran it"),
        }
    }
}
