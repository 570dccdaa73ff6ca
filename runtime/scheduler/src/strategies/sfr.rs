//! One band for each device, sized so that all end together.
//!
//! A device's speed is known only on its own band. Where some slabs are more work than others, a cut
//! that is placed by it overshoots, so cuts that turn back move less far the next time.

use smallvec::SmallVec;

use super::{Bands, Candidate, Placement, Plan, Refusal, Situation, task};
use crate::Strategy;
use crate::bytes::length;
use crate::plan::are_alike;

/// Moving a cut moves data, so the last bands are kept unless new ones save this share of the time.
const WORTH_MOVING: f64 = 0.03;
pub(super) fn plan(situation: &Situation<'_>) -> Result<Plan, Refusal> {
    Ok(match situation.sharers() {
        Ok(sharers) => Plan::shared(Placement::Bands(bands(situation, &sharers)), Strategy::Sfr),
        Err(reason) => Plan::whole(task::soonest(situation), Strategy::Sfr, reason),
    })
}

pub(super) fn bands(situation: &Situation<'_>, sharers: &[Candidate<'_>]) -> Bands {
    // Until it has been measured, each has a band however small the launch.
    if sharers.iter().any(|it| !it.is_known) {
        return situation.cut(sharers.iter().map(|it| (it.index, 1.0 / it.together)));
    }
    let new = balanced(situation, sharers.iter().map(|it| (it.index, it.latency, it.together)));
    let old = &situation.record.bands;
    let still_fits = old.last().is_some_and(|(_, last)| last.end == situation.slabs)
        && old.iter().all(|(_, band)| band.start.is_multiple_of(situation.grain));
    let time = |bands| time(situation, sharers, bands);
    if still_fits && time(old) * (1.0 - WORTH_MOVING) <= time(&new) {
        return old.clone();
    } else if !still_fits || !are_alike(old, &new) {
        return new;
    }
    let step = 0.5f64.powf(situation.record.sway.halvings);
    situation.cut(old.iter().zip(&new).map(|((member, old), (_, new))| {
        (*member, length(old) as f64 * (1.0 - step) + length(new) as f64 * step)
    }))
}

/// The time of the slowest band, with no transfers.
pub(super) fn time(situation: &Situation<'_>, sharers: &[Candidate<'_>], bands: &Bands) -> f64 {
    let of_band = |(member, band): &(usize, _)| {
        let share = length(band) as f64 / situation.slabs as f64;
        let sharer = sharers.iter().find(|it| it.index == *member);
        sharer.map_or(f64::INFINITY, |it| it.latency + share * it.together)
    };
    bands.iter().map(of_band).fold(0.0, f64::max)
}

/// Bands that end together, for members that each start late and would take some time for all.
pub(super) fn balanced(
    situation: &Situation<'_>,
    members: impl Iterator<Item = (usize, f64, f64)> + Clone,
) -> Bands {
    let mut by_start: SmallVec<[_; 4]> = members.clone().collect();
    by_start.sort_by(|a, b| a.1.total_cmp(&b.1));
    let (mut speed, mut missed, mut end) = (0.0, 0.0, f64::INFINITY);
    for (_, start, all) in by_start {
        if start < end {
            speed += 1.0 / all;
            missed += start / all;
            end = (1.0 + missed) / speed;
        }
    }
    let share = move |start: f64, all: f64| ((end - start) / all).max(f64::MIN_POSITIVE);
    situation.cut(members.map(|(member, start, all)| (member, share(start, all))))
}
