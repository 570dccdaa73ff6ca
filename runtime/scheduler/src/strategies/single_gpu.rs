//! The one GPU that measures fastest.

use super::choice::{self, Choice};
use super::{Candidate, Plan, Refusal, Situation};
use crate::{Reason, Strategy};

pub(super) fn plan(situation: &Situation<'_>) -> Result<Plan, Refusal> {
    let has_gpu = situation.candidates.iter().any(|it| it.member.is_gpu);
    let rivals = situation.those(|it| it.member.is_gpu == has_gpu);
    // Only speed counts, and each is measured before any is trusted.
    let by_speed = Situation { transfers: &|_, _| 0.0, ..*situation };
    let idle = |it: &Candidate<'_>| Choice::whole(&by_speed, &Candidate { busy: 0.0, ..*it });
    let untried = rivals.iter().position(|it| !it.is_known && it.busy == 0.0);
    let fastest = || {
        choice::pick(situation, &rivals.iter().map(idle).collect::<smallvec::SmallVec<[_; 4]>>())
    };
    let reason = if has_gpu { Reason::Strategy } else { Reason::NoGpu };
    Ok(Plan::whole(&rivals[untried.unwrap_or_else(fastest)], Strategy::SingleGpu, reason))
}
