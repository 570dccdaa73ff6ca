//! The timings of recent tasks, and what they say of the next.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::{Side, TaskCharacteristics};
use crate::history::{Estimate, RECENT};

/// The samples that a side needs before it is predicted.
const ENOUGH: usize = 2;
/// A side stays chosen until the other is predicted to take less than this share of its time.
const STICKINESS: f64 = 0.96;
/// The share of the time that may be lost to measuring the slower side again.
const UPKEEP: f64 = 0.02;

/// A task, as far as timings go. Names are hashed.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    name: Option<u64>,
    executor: Option<u64>,
    size: u64,
    intensity: f64,
}

impl Work {
    pub fn new(task: &TaskCharacteristics, executor: Option<&str>) -> Self {
        let [name, executor] = [task.name.as_deref(), executor]
            .map(|name| name.map(|name| FxBuildHasher.hash_one(name)));
        Self { name, executor, size: task.data_size, intensity: task.compute_intensity }
    }

    fn is_like(&self, sample: &Self) -> bool {
        sample.size <= self.size.saturating_mul(2)
            && self.size <= sample.size.saturating_mul(2)
            && (sample.intensity - self.intensity).abs() <= self.intensity / 2.0
            && (self.name.is_none() || self.name == sample.name)
            && self.executor.zip(sample.executor).is_none_or(|(ours, theirs)| ours == theirs)
    }

    /// Whether a similar sample is so close that a fixed cost in it would hardly be scaled.
    fn is_near(&self, sample: &Self) -> bool {
        self.size.abs_diff(sample.size) <= self.size / 4
    }

    /// How many times the work of a similar sample it is.
    fn scale(&self, sample: &Self) -> f64 {
        let denser = if sample.intensity > 0.0 { self.intensity / sample.intensity } else { 1.0 };
        self.size.max(1) as f64 / sample.size.max(1) as f64 * denser
    }
}

struct Sample {
    work: Work,
    side: Side,
    seconds: f64,
    /// Whether the router put the task on this side as the better one.
    was_chosen: bool,
    /// How many later samples there are of the same work on the same side.
    successors: usize,
    /// The tasks that have been chosen for this side since the other was tried, and their seconds.
    streak: (usize, f64),
}

/// Oldest first.
#[derive(Default)]
pub struct Samples(Vec<Sample>);

/// What the samples say of one side. Times are scaled to the work in hand, and the latest is first.
#[derive(Default)]
struct Record {
    similar: SmallVec<[f64; RECENT]>,
    near: SmallVec<[f64; RECENT]>,
    /// The index of the latest near sample.
    latest: Option<usize>,
}

pub struct Evidence {
    sides: [Record; 2],
    predicted: [Option<f64>; 2],
    /// The side that was last chosen for such work.
    incumbent: Option<Side>,
}

impl Samples {
    pub fn add(&mut self, work: Work, side: Side, seconds: f64, was_chosen: bool, limit: usize) {
        let mut streak = (0, 0.0);
        for earlier in &mut self.0 {
            let theirs = &earlier.work;
            if work.is_like(theirs) && work.is_near(theirs) && work.name == theirs.name {
                let before = std::mem::take(&mut earlier.streak);
                if earlier.side == side {
                    earlier.successors += 1;
                    streak = before;
                }
            }
        }
        if was_chosen {
            streak = (streak.0 + 1, streak.1 + seconds);
        }
        self.0.retain(|sample| sample.successors < RECENT);
        self.0.push(Sample { work, side, seconds, was_chosen, successors: 0, streak });
        self.trim(limit);
    }

    /// Those that can be spared go first, so that the side in use does not crowd out the other.
    pub fn trim(&mut self, limit: usize) {
        while self.0.len() > limit {
            let spare = self.0.iter().position(|sample| sample.successors >= ENOUGH);
            self.0.remove(spare.unwrap_or(0));
        }
    }

    pub fn evidence(&self, work: &Work) -> Evidence {
        let (mut sides, mut incumbent) = (<[Record; 2]>::default(), None);
        for (index, sample) in
            self.0.iter().enumerate().rev().filter(|(_, it)| work.is_like(&it.work))
        {
            let (record, seconds) =
                (&mut sides[sample.side as usize], sample.seconds * work.scale(&sample.work));
            record.similar.extend((record.similar.len() < RECENT).then_some(seconds));
            if work.is_near(&sample.work) {
                record.near.extend((record.near.len() < RECENT).then_some(seconds));
                record.latest.get_or_insert(index);
                incumbent = incumbent.or(sample.was_chosen.then_some(sample.side));
            }
        }
        let predicted = sides.each_ref().map(|record| {
            let times =
                [&record.near, &record.similar].into_iter().find(|times| times.len() >= ENOUGH);
            Estimate::of(times?).get()
        });
        Evidence { sides, predicted, incumbent }
    }

    /// Whether it is time to try the other side than `chosen`.
    pub fn is_probe_due(&self, evidence: &Evidence, chosen: Side) -> bool {
        let (ours, theirs) = (chosen as usize, chosen.other() as usize);
        let Some(latest) = evidence.sides[ours].latest else { return false };
        let ((tasks, spent), tried) = (self.0[latest].streak, &evidence.sides[theirs].near);
        match (evidence.predicted[ours], evidence.predicted[theirs]) {
            (Some(time), Some(other)) if tried.len() >= ENOUGH => {
                let has_improved = tried[0] < time * STICKINESS;
                tasks > 0 && (has_improved || spent * UPKEEP >= (other - time).max(time / 2.0))
            }
            _ => tasks >= ENOUGH,
        }
    }

    /// Notes that the other side than `chosen` is being tried, so that the next task need not.
    pub fn begin_probe(&mut self, evidence: &Evidence, chosen: Side) {
        if let Some(latest) = evidence.sides[chosen as usize].latest {
            self.0[latest].streak = (0, 0.0);
        }
    }
}

impl Evidence {
    /// The side with the lower predicted time, if both have one. The CPU wins a tie.
    pub fn faster(&self) -> Option<Side> {
        let weighed = |side: Side| {
            Some(
                self.predicted[side as usize]?
                    * if self.incumbent == Some(side) { STICKINESS } else { 1.0 },
            )
        };
        Some(if weighed(Side::Gpu)? < weighed(Side::Cpu)? { Side::Gpu } else { Side::Cpu })
    }
}
