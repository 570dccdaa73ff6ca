//! Strategies. Each is a pure function from a [`Situation`] to a [`Plan`], in a file of its own.

mod afr;
mod auto;
mod compute_offload;
mod custom;
pub(crate) mod hybrid;
mod ppl;
mod rep;
mod rld;
mod round_robin;
mod sfr;
mod single_gpu;
mod situation;
mod task;

use std::fmt;
use std::str::FromStr;

use crate::Error;
pub(crate) use sfr::Sway;
pub(crate) use situation::{Bands, Candidate, Candidates, Placement, Plan, Situation};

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

/// Why a strategy cannot place a launch, and the cure.
pub(crate) type Refusal = &'static str;

type Planner = fn(&Situation<'_>) -> Result<Plan, Refusal>;

const TABLE: [(Strategy, &str, Planner); 13] = [
    (Strategy::RoundRobin, "round_robin", round_robin::plan),
    (Strategy::Afr, "afr", afr::plan),
    (Strategy::Sfr, "sfr", sfr::plan),
    (Strategy::Auto, "auto", auto::plan),
    (Strategy::ComputeOffload, "compute_offload", compute_offload::plan),
    (Strategy::Hybrid, "hybrid", hybrid::plan),
    (Strategy::SingleGpu, "single_gpu", single_gpu::plan),
    (Strategy::Task, "task", task::plan),
    // Its candidates come with the model's predictions, in place of guesses.
    (Strategy::AiDriven, "ai_driven", auto::plan),
    (Strategy::Rld, "rld", rld::plan),
    (Strategy::Rep, "rep", rep::plan),
    (Strategy::Ppl, "ppl", ppl::plan),
    (Strategy::Custom, "custom", custom::plan),
];

impl Strategy {
    /// All of them, in order of number.
    pub fn all() -> impl Iterator<Item = Self> {
        TABLE.iter().map(|row| row.0)
    }

    /// Its name, such as `round_robin`.
    pub fn name(self) -> &'static str {
        self.row().1
    }

    /// Its number.
    pub fn number(self) -> u32 {
        self as u32
    }

    pub(crate) fn plan(self, situation: &Situation<'_>) -> Result<Plan, Refusal> {
        self.row().2(situation)
    }

    pub(crate) fn list() -> String {
        TABLE.map(|(strategy, name, _)| format!("{name} ({})", strategy.number())).join(", ")
    }

    fn row(self) -> &'static (Self, &'static str, Planner) {
        &TABLE[(self as usize).min(TABLE.len() - 1)]
    }
}

impl FromStr for Strategy {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let name = if text.eq_ignore_ascii_case("single") { "single_gpu" } else { text };
        let is_meant =
            |it: &Self| it.name().eq_ignore_ascii_case(name) || name.parse() == Ok(it.number());
        Self::all().find(is_meant).ok_or_else(|| Error::NoSuchStrategy { name: text.into() })
    }
}

impl TryFrom<u32> for Strategy {
    type Error = Error;

    fn try_from(number: u32) -> Result<Self, Error> {
        number.to_string().parse()
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
