//! How each kernel is launched.

use crate::Workload;
use crate::data::Contents::{self, Doubles, Floats};
use crate::data::{Argument, Array};

const K: usize = 1 << 10;
const M: usize = 1 << 20;
const UNIT: Contents = Floats(0.0, 1.0);

/// A group of workloads whose speed is reported together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Set {
    /// Short kernels, each of which shows one pattern.
    Core,
    /// Kernels of more kinds, as they are written for GPUs.
    Wider,
    /// More of those, on which the compiler is never tuned.
    HeldOut,
}

impl Set {
    /// Every set.
    pub const ALL: [Self; 3] = [Self::Core, Self::Wider, Self::HeldOut];

    /// Its name on a command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Core => "core",
            Self::Wider => "wider",
            Self::HeldOut => "held-out",
        }
    }
}

impl std::str::FromStr for Set {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|set| set.name() == name);
        found.ok_or_else(|| format!("the sets are {}", Self::ALL.map(Self::name).join(", ")))
    }
}

/// How much data a workload has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// A few work-groups: little enough for an interpreter.
    Small,
    /// The size at which speed is measured.
    Usual,
    /// Ten times the data of that.
    Tenfold,
}

impl Size {
    fn length(self, small: usize, usual: usize) -> usize {
        match self {
            Self::Small => small,
            Self::Usual => usual,
            Self::Tenfold => usual * 10,
        }
    }

    /// An amount that does not grow with the data.
    fn fixed(self, small: usize, usual: usize) -> usize {
        if self == Self::Small { small } else { usual }
    }

    /// The side of a square.
    fn side(self, small: usize, usual: usize) -> usize {
        match self {
            Self::Tenfold => (usual * usual * 10).isqrt().next_multiple_of(64),
            _ => self.length(small, usual),
        }
    }
}

fn buffer(words: usize, contents: Contents) -> Argument {
    Argument::Buffer(Array { words, contents, seed: 0 })
}

fn doubles(count: usize, low: f64, high: f64) -> Argument {
    buffer(2 * count, Doubles(low, high))
}

fn int(value: usize) -> Argument {
    Argument::Int(value.try_into().expect("every size fits an int"))
}

/// A workload of the calling module's `SET`, with its `oracle` of the same name.
macro_rules! workload {
    ($name:ident, $global:expr, $local:expr, $arguments:expr) => {
        Workload {
            name: stringify!($name),
            source: include_str!(concat!("../../../../kernels/", stringify!($name), ".cl")),
            set: SET,
            needs_opencl_c_3: false,
            compute_bound: false,
            global: $global.to_vec(),
            local: $local.to_vec(),
            arguments: seeded($arguments.to_vec()),
            results: 1,
            oracle: oracle::$name,
        }
    };
}

mod core;
mod held_out;
mod wider;

fn seeded(mut arguments: Vec<Argument>) -> Vec<Argument> {
    for (seed, argument) in (1..).zip(&mut arguments) {
        if let Argument::Buffer(array) = argument {
            array.seed = seed;
        }
    }
    arguments
}

impl Workload {
    /// All the workloads, at one size.
    pub fn all(size: Size) -> Vec<Self> {
        [core::all, wider::all, held_out::all].into_iter().flat_map(|set| set(size)).collect()
    }
}
