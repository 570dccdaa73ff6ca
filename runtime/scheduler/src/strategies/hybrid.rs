//! Devices pull chunks as they become free, and the chunks shrink as the work runs out.
//!
//! Each begins at a band of its own, so that it finds its data again at the next launch. When that
//! is used up, it takes from the far end of the longest that is left.

use super::{Candidate, Placement, Plan, Refusal, Situation, sfr};
use crate::Strategy;

/// A chunk lasts at least this many times its member's latency.
const LEAST_LATENCIES: f64 = 4.0;
/// Some slabs may be far more work than others, so a member holds at most this much of its share of
/// the launch, provided that a chunk lasts so many latencies.
const LARGEST: f64 = 1.0 / 16.0;
const AMPLE_LATENCIES: f64 = 40.0;
/// The first chunk of a member that was never measured is this much of an even share.
const FIRST_TASTE: f64 = 1.0 / 256.0;
/// After that, each is at most this many times what the member has been seen to do.
const GROWTH: u64 = 4;

pub(super) fn plan(situation: &Situation<'_>) -> Result<Plan, Refusal> {
    match situation.sharers() {
        Ok(sharers) if can_pull(situation, &sharers) => {
            Ok(Plan::shared(pull(situation, &sharers), Strategy::Hybrid))
        }
        _ => sfr::plan(situation).map(|plan| Plan { maker: Strategy::Hybrid, ..plan }),
    }
}

/// Every part that needs copies costs a transfer of whole arguments, so those get one band each.
pub(super) fn can_pull(situation: &Situation<'_>, sharers: &[Candidate<'_>]) -> bool {
    !situation.has_unproved_writes || sharers.iter().all(|it| it.member.is_at_home)
}

pub(super) fn pull(situation: &Situation<'_>, sharers: &[Candidate<'_>]) -> Placement {
    Placement::Pull(sharers.iter().map(|it| it.index).collect(), sfr::bands(situation, sharers))
}

/// A member that is pulling chunks of one launch.
#[derive(Clone, Debug)]
pub(crate) struct Puller {
    pub member: usize,
    /// Its seconds for a slab.
    pub pace: f64,
    pub latency: f64,
    /// The slabs that keep all its compute units busy.
    pub least: u64,
    /// `None` if its pace was known beforehand, or else the slabs that it has been seen to run.
    pub seen: Option<u64>,
    /// How many chunks it holds at once.
    pub depth: usize,
    /// The first slab that is left of its own band.
    pub next: Option<u64>,
}

/// How many of the `left` slabs a member takes next, out of `slabs` in all. It is 0 if the others
/// would be done sooner without it, which never holds for the fastest.
pub(crate) fn chunk(pullers: &[Puller], puller: &Puller, left: u64, slabs: u64) -> u64 {
    // A guess may be wrong by far, so one that has shown nothing is taken to be like this one.
    let pace = |it: &Puller| if it.seen == Some(0) { puller.pace } else { it.pace };
    let speed: f64 = pullers.iter().map(|it| 1.0 / pace(it)).sum();
    let fair = left as f64 / puller.pace / speed;
    let size = match puller.seen {
        Some(0) => (slabs as f64 * FIRST_TASTE / pullers.len() as f64) as u64,
        seen => {
            let lasting = |latencies: f64| latencies * puller.latency / puller.pace;
            let (share, depth) = (slabs as f64 / puller.pace / speed, puller.depth as f64);
            let most = (share * LARGEST / depth).max(lasting(AMPLE_LATENCIES));
            let size = (fair / (2.0 * depth)).min(most);
            let size = size.max(lasting(LEAST_LATENCIES).min(fair)).ceil() as u64;
            size.min(seen.map_or(u64::MAX, |seen| seen.saturating_mul(GROWTH)))
        }
    };
    let size = size.max(puller.least).min(left);
    let has_better = pullers.iter().any(|it| it.pace < puller.pace && it.seen != Some(0));
    let without_it = left as f64 / (speed - 1.0 / puller.pace);
    let is_late = puller.seen != Some(0) && puller.latency + size as f64 * puller.pace > without_it;
    if has_better && is_late { 0 } else { size }
}
