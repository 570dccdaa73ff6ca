//! The plan that is predicted to end soonest, or one that is due to be measured.

use smallvec::SmallVec;

use super::choice::{BRIEF, Choice, WORTH_SPLITTING, pick};
use super::{Bands, Candidate, Placement, Plan, Refusal, Situation, hybrid, sfr};
use crate::bytes::length;
use crate::{Reason, Strategy};

/// A launch that lasts fewer latencies than this is never split.
const LEAST_LATENCIES: f64 = 4.0;
/// About how many chunks a member pulls.
const CHUNKS: f64 = 8.0;

pub(super) fn plan(situation: &Situation<'_>) -> Result<Plan, Refusal> {
    let candidates = situation.candidates;
    let worthwhile = |sharers: SmallVec<[Candidate<'_>; 4]>| {
        let least =
            |time: fn(&Candidate<'_>) -> f64| sharers.iter().map(time).fold(f64::MAX, f64::min);
        least(|it| it.alone) > LEAST_LATENCIES * least(|it| it.latency)
    };
    let sharers = match situation.sharers() {
        Ok(sharers) if worthwhile(sharers.clone()) => sharers,
        other => {
            let reason = other.err().unwrap_or(Reason::NoGain);
            return Ok(Plan::whole(super::task::soonest(situation), Strategy::Task, reason));
        }
    };
    let can_pull = hybrid::can_pull(situation, &sharers);
    let pull = || Plan::shared(hybrid::pull(situation, &sharers), Strategy::Hybrid);
    // Pulling needs no knowledge, and measures them all. Where it moves no data, it is safer than
    // a prediction from other kernels or sizes too.
    let is_free = sharers.iter().all(|it| it.member.is_at_home);
    let is_unmeasured = |it: &Candidate<'_>| situation.record.pace(it.index).is_none();
    if can_pull
        && sharers.iter().any(|it| !it.is_known || is_free && is_unmeasured(it))
        && sharers.iter().all(|it| it.alone > BRIEF / 8.0)
    {
        return Ok(pull());
    }

    let mut choices: SmallVec<[_; 6]> =
        candidates.iter().map(|it| Choice::whole(situation, it)).collect();
    let (bands, start) = best_bands(situation, &sharers);
    let time = sfr::time(situation, &sharers, &bands);
    let record = situation.record;
    if bands.len() > 1 {
        choices.push(Choice::shared(situation, &record.banded, start, time));
        if can_pull {
            let (start, time) = pulling(situation, &sharers);
            choices.push(Choice::shared(situation, &record.pulled, start, time));
        }
    }
    let chosen = pick(situation, &choices);
    Ok(match candidates.get(chosen) {
        Some(candidate) => Plan::whole(candidate, Strategy::Task, Reason::NoGain),
        None if chosen == candidates.len() => Plan::shared(Placement::Bands(bands), Strategy::Sfr),
        None => pull(),
    })
}

/// The bands of `sfr`, or smaller ones for the members that are busy or lack the data; and the time
/// that waiting and transfers add to them.
fn best_bands(situation: &Situation<'_>, sharers: &[Candidate<'_>]) -> (Bands, f64) {
    let share = |band: &_| length(band) as f64 / situation.slabs as f64;
    let priced = |bands: Bands| {
        let moving = |(member, band): &(usize, std::ops::Range<u64>)| {
            (situation.transfers)(*member, band.clone())
        };
        let moving: SmallVec<[f64; 4]> = bands.iter().map(moving).collect();
        let ends = bands.iter().zip(&moving).flat_map(|((member, band), moving)| {
            let sharer = sharers.iter().find(|it| it.index == *member);
            sharer.map(|it| it.busy + moving + it.latency + share(band) * it.together)
        });
        (ends.fold(0.0, f64::max), moving, bands)
    };
    let (end, moving, plain) = priced(sfr::bands(situation, sharers));
    let delay = |bands: &Bands, end: f64| end - sfr::time(situation, sharers, bands);
    if delay(&plain, end) < end * WORTH_SPLITTING {
        let delay = delay(&plain, end);
        return (plain, delay);
    }
    let slowed = |it: &Candidate<'_>| {
        let at = plain.iter().position(|(member, _)| *member == it.index);
        let moving_all = match at {
            Some(at) => moving[at] / share(&plain[at].1),
            None => (situation.transfers)(it.index, 0..situation.slabs),
        };
        (it.index, it.busy + it.latency, it.together + moving_all)
    };
    let slowed: SmallVec<[_; 4]> = sharers.iter().map(slowed).collect();
    let (other_end, _, other) = priced(sfr::balanced(situation, slowed.iter().copied()));
    let (bands, end) = if other_end < end { (other, other_end) } else { (plain, end) };
    let delay = delay(&bands, end);
    (bands, delay)
}

/// The time that waiting and transfers add to pulling, and that of the kernels. Chunks may fall
/// anywhere, so each member is taken to lack as much of its chunks' data as it does of the whole launch's.
fn pulling(situation: &Situation<'_>, sharers: &[Candidate<'_>]) -> (f64, f64) {
    let jointly = |time: &dyn Fn(&Candidate<'_>) -> f64| {
        1.0 / sharers.iter().map(|it| 1.0 / time(it)).sum::<f64>()
    };
    let kernels = jointly(&|it| it.together);
    let all = jointly(&|it| it.together + (situation.transfers)(it.index, 0..situation.slabs));
    let most = |time: fn(&Candidate<'_>) -> f64| sharers.iter().map(time).fold(0.0, f64::max);
    (most(|it| it.busy) + all - kernels, kernels + CHUNKS * most(|it| it.latency))
}
