//! Strategies. Each is a pure function from a [`Situation`] to a [`Plan`], in a file of its own.

mod afr;
mod auto;
mod choice;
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

use crate::Strategy;
use crate::plan::{Bands, Placement, Plan};
pub(crate) use situation::{Candidate, Candidates, Situation};

/// Why a strategy cannot place a launch, and the cure.
pub(crate) type Refusal = &'static str;

impl Strategy {
    pub(crate) fn plan(self, situation: &Situation<'_>) -> Result<Plan, Refusal> {
        match self {
            Self::RoundRobin => round_robin::plan(situation),
            Self::Afr => afr::plan(situation),
            Self::Sfr => sfr::plan(situation),
            Self::Auto => auto::plan(situation),
            Self::ComputeOffload => compute_offload::plan(situation),
            Self::Hybrid => hybrid::plan(situation),
            Self::SingleGpu => single_gpu::plan(situation),
            Self::Task => task::plan(situation),
            // Its candidates come with the model's predictions, in place of guesses.
            Self::AiDriven => auto::plan(situation),
            Self::Rld => rld::plan(situation),
            Self::Rep => rep::plan(situation),
            Self::Ppl => ppl::plan(situation),
            Self::Custom => custom::plan(situation),
        }
    }
}
