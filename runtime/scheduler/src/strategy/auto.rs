//! The plan that is predicted to end soonest, with a bounded share of the time spent on finding
//! out whether another would be better.

use smallvec::SmallVec;

use super::{Bands, Candidate, Placement, Plan, Refusal, Situation, hybrid, sfr};
use crate::bytes::length;
use crate::history::Trial;
use crate::{Reason, Strategy};

/// The share of a kernel's time that may be lost to measuring known plans again.
const UPKEEP: f64 = 0.01;
/// The same for each plan that has not been tried twice, unless it is known to be hopeless.
const CURIOSITY: f64 = 0.25;
/// A split may have lost its lead to a passing disturbance. So it is tried again soon, and then at
/// intervals that grow by this factor.
const BACKOFF: f64 = 3.0;
/// That is, if the devices' summed speed is this many times the fastest one's.
const PROMISING: f64 = 1.2;
/// A plan that is this many times as slow as the best is so, even if it was measured cold.
const HOPELESS: f64 = 4.0;
/// Below this many seconds, a wrong guess costs too little to matter.
const BRIEF: f64 = 1e-3;
/// A split must save this share of the time, since it keeps other devices busy.
const WORTH_SPLITTING: f64 = 0.05;
/// A launch that lasts fewer latencies than this is never split.
const LEAST_LATENCIES: f64 = 4.0;
/// About how many chunks a member pulls.
const CHUNKS: f64 = 8.0;

/// One way to run the launch.
pub(super) struct Choice<'a> {
    /// The seconds until it would end.
    end: f64,
    /// Those of them that do not rest on its measurements.
    certain: f64,
    trial: &'a Trial,
    is_known: bool,
}

impl<'a> Choice<'a> {
    pub fn whole(situation: &Situation<'a>, candidate: &Candidate<'_>) -> Self {
        let (end, trial) = (situation.end_on(candidate), &situation.record.alone[candidate.index]);
        Self { end, certain: end - candidate.alone, trial, is_known: candidate.is_known }
    }

    fn shared(situation: &Situation<'_>, trial: &'a Trial, start: f64, predicted: f64) -> Self {
        let measured = trial.pace.get().map(|pace| pace * situation.work);
        let end = (start + measured.unwrap_or(predicted)) * (1.0 + WORTH_SPLITTING);
        Self { end, certain: start, trial, is_known: true }
    }
}

/// The index of the choice that ends soonest, unless enough time has been spent on the kernel to
/// pay for trying another.
pub(super) fn pick(situation: &Situation<'_>, choices: &[Choice<'_>]) -> usize {
    let by_end = |a: &usize, b: &usize| choices[*a].end.total_cmp(&choices[*b].end);
    let best = (0..choices.len()).min_by(by_end).unwrap_or(0);
    let soonest = choices[best].end;
    let speeds = || situation.candidates.iter().map(|it| 1.0 / it.alone);
    let is_due = |&index: &usize| {
        let Choice { end, certain, trial, is_known } = choices[index];
        // Trying even a plan that looks as good costs something, in cold caches if nothing else.
        let loss = (end - soonest).max(soonest / 4.0);
        let loss = if is_known || soonest > BRIEF { loss } else { loss.min(soonest.max(certain)) };
        let is_hopeless = if is_known { end } else { certain } > HOPELESS * soonest;
        let rested = situation.record.spent - trial.chosen_at;
        let has_appeal =
            trial.led_at.is_some_and(|led| rested >= BACKOFF * (trial.chosen_at - led))
                && speeds().sum::<f64>() > PROMISING * speeds().fold(0.0, f64::max);
        let is_open = (trial.pace.samples() < 2 || has_appeal) && !is_hopeless;
        let share = if is_open { CURIOSITY } else { UPKEEP / choices.len() as f64 };
        index != best && rested * share >= loss
    };
    (0..choices.len()).filter(is_due).min_by(by_end).unwrap_or(best)
}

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
