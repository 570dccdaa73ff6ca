//! The names and numbers of the strategies.

use std::fmt;

/// A way to place launches on devices. It is parsed from its name, in any letter case, or from its
/// number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[repr(u32)]
pub enum Strategy {
    /// Whole launches go to the devices in turn.
    RoundRobin = 0,
    /// Alternate frames: all launches between two frame marks go to one device, in turn.
    Afr = 1,
    /// Split frame: each launch is cut into one band a device, sized by measured speed.
    Sfr = 2,
    /// Picks the plan of `task`, `sfr` or `hybrid` by predicted time, transfers included.
    #[default]
    Auto = 3,
    /// As `auto`, but leaves the primary device free.
    ComputeOffload = 4,
    /// All devices pull shrinking chunks.
    Hybrid = 5,
    /// The GPU that measures fastest or, with none, the fastest device. Also named `single`.
    SingleGpu = 6,
    /// Each whole launch goes where it would end soonest, given where its data lies.
    Task = 7,
    /// As `auto`, with a learned model that predicts for kernels that have not been measured.
    AiDriven = 8,
    /// As `auto`, on AMD's GPUs alone.
    Rld = 9,
    /// A fixed plan on devices of one make, for results that never differ by a bit.
    Rep = 10,
    /// Built-in kernels alone, each on a device that has it, AMD's first.
    Ppl = 11,
    /// The plan of a registered [`Splitter`](crate::Splitter).
    Custom = 100,
}

const NAMES: [(Strategy, &str); 13] = [
    (Strategy::RoundRobin, "round_robin"),
    (Strategy::Afr, "afr"),
    (Strategy::Sfr, "sfr"),
    (Strategy::Auto, "auto"),
    (Strategy::ComputeOffload, "compute_offload"),
    (Strategy::Hybrid, "hybrid"),
    (Strategy::SingleGpu, "single_gpu"),
    (Strategy::Task, "task"),
    (Strategy::AiDriven, "ai_driven"),
    (Strategy::Rld, "rld"),
    (Strategy::Rep, "rep"),
    (Strategy::Ppl, "ppl"),
    (Strategy::Custom, "custom"),
];

impl Strategy {
    /// All of them, in order of number.
    pub fn all() -> impl Iterator<Item = Self> {
        NAMES.iter().map(|row| row.0)
    }

    /// Its name, such as `round_robin`.
    pub fn name(self) -> &'static str {
        NAMES[(self as usize).min(NAMES.len() - 1)].1
    }

    /// Its number.
    pub fn number(self) -> u32 {
        self as u32
    }

    pub(crate) fn list() -> String {
        NAMES.map(|(strategy, name)| format!("{name} ({})", strategy.number())).join(", ")
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
