//! Picks one way to run a launch, with a bounded share of the time spent on finding out whether
//! another would be better.

use super::{Candidate, Situation};
use crate::history::Trial;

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
pub(super) const BRIEF: f64 = 1e-3;
/// A split must save this share of the time, since it keeps other devices busy.
pub(super) const WORTH_SPLITTING: f64 = 0.05;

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

    pub fn shared(situation: &Situation<'_>, trial: &'a Trial, start: f64, predicted: f64) -> Self {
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
