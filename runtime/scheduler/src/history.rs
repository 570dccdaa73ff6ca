//! What has been measured: of each kernel at each size, and of each link between memories.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::member::Member;
use crate::plan::{Bands, Plan, Sway};
use crate::{Reason, Strategy};

/// Past this many, all records are forgotten.
const MOST_RECORDS: usize = 4096;
/// Transfers from this size on show a link's speed, and smaller ones its latency.
const LARGE_TRANSFER: u64 = 64 << 10;
const GUESSED_BYTES_A_SECOND: f64 = 8e9;

/// How many samples an [`Estimate`] goes by.
pub(crate) const RECENT: usize = 5;

/// The lower median of the last few samples. A disturbed run does not move it, and a change of
/// speed moves it within three.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Estimate {
    recent: [f32; RECENT],
    samples: usize,
    median: f32,
}

impl Estimate {
    /// That of these samples, of which there are from 1 to [`RECENT`].
    pub fn of(samples: &[f64]) -> Self {
        let mut estimate = Self { samples: samples.len(), ..Self::default() };
        estimate.recent.iter_mut().zip(samples).for_each(|(slot, &sample)| *slot = sample as f32);
        estimate.find_median();
        estimate
    }

    pub fn add(&mut self, sample: f64) {
        self.recent[self.samples % self.recent.len()] = sample as f32;
        self.samples += 1;
        self.find_median();
    }

    /// Has all its samples count as one, so that the next can overrule them.
    pub fn age(&mut self) {
        if let Some(median) = self.get() {
            *self = Self::of(&[median]);
        }
    }

    fn find_median(&mut self) {
        let mut sorted = self.recent;
        let sorted = &mut sorted[..self.samples.min(self.recent.len())];
        sorted.sort_unstable_by(f32::total_cmp);
        self.median = sorted[(sorted.len() - 1) / 2];
    }

    pub fn get(&self) -> Option<f64> {
        (self.samples > 0).then_some(self.median.into())
    }

    pub fn samples(&self) -> usize {
        self.samples
    }
}

/// One way to run a kernel.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Trial {
    /// Seconds for a unit of work.
    pub pace: Estimate,
    /// [`Record::spent`] when it was last chosen.
    pub chosen_at: f64,
    /// For a split, the same for when it was last chosen twice running, as only the best plan is.
    pub led_at: Option<f64>,
}

/// The launches of one kernel whose work is within a factor of two.
#[derive(Clone, Debug, Default)]
pub(crate) struct Record {
    /// Each member running all of a launch.
    pub alone: Vec<Trial>,
    /// The pace of each member while it shared a launch. It may have shared a memory bus too.
    pub together: Vec<Estimate>,
    /// All the sharers, with a band each.
    pub banded: Trial,
    /// All the sharers, pulling chunks.
    pub pulled: Trial,
    /// How many members could share when those two were measured.
    pub sharers: usize,
    /// The latest bands.
    pub bands: Bands,
    pub sway: Sway,
    measured_on: Bands,
    /// The seconds that its launches were expected to take, in all.
    pub spent: f64,
    /// The pace of each member at the nearest other size, when this one was first seen.
    pub borrowed: Vec<Option<f64>>,
    pub habit: Option<Habit>,
}

/// A plan that later launches of its class may repeat.
#[derive(Clone, Debug)]
pub(crate) struct Habit {
    /// What it was made for.
    pub occasion: (Strategy, Option<Reason>),
    pub plan: Plan,
    pub seconds: f64,
    /// How many more launches may use it.
    pub left: u32,
}

impl Record {
    /// What is known of a member's pace, however it was learned.
    pub fn pace(&self, member: usize) -> Option<f64> {
        self.alone[member].pace.get().or(self.together[member].get())
    }

    /// Forgets the paces that were measured on other bands, whose slabs may have been other work.
    pub fn measure_on(&mut self, bands: &Bands) {
        if self.measured_on != *bands {
            bands.iter().for_each(|band| self.together[band.0] = Estimate::default());
            self.measured_on.clone_from(bands);
        }
    }
}

/// A kernel's identity, and the logarithm of its work.
pub(crate) type Class = (u64, i32);

pub(crate) fn class(kernel: u64, work: f64) -> Class {
    (kernel, (work as u128).max(1).ilog2() as i32)
}

#[derive(Clone, Copy)]
pub(crate) struct Link {
    /// The least time that a part has taken.
    pub launch_latency: f64,
    latency: Estimate,
    seconds_a_byte: Estimate,
    guessed_latency: f64,
}

impl Link {
    fn to(member: &Member) -> Self {
        Self {
            launch_latency: member.guessed_latency(),
            latency: Estimate::default(),
            seconds_a_byte: Estimate::default(),
            guessed_latency: member.guessed_latency(),
        }
    }

    /// The seconds that a transfer takes.
    pub fn time(&self, bytes: u64) -> f64 {
        let pace = self.seconds_a_byte.get().unwrap_or(1.0 / GUESSED_BYTES_A_SECOND);
        if bytes == 0 { 0.0 } else { self.latency() + bytes as f64 * pace }
    }

    pub fn note(&mut self, bytes: u64, seconds: f64) {
        if bytes < LARGE_TRANSFER {
            self.latency.add(seconds);
        } else {
            self.seconds_a_byte.add((seconds - self.latency()).max(seconds / 2.0) / bytes as f64);
        }
    }

    fn latency(&self) -> f64 {
        self.latency.get().unwrap_or(self.guessed_latency)
    }
}

pub(crate) struct History {
    records: FxHashMap<Class, Record>,
    members: Arc<[Member]>,
    /// Between each member and the home.
    pub links: Vec<Link>,
    /// From one member to a peer, once that has been used. `None` if it has failed.
    direct: FxHashMap<(usize, usize), Option<Link>>,
}

impl History {
    pub fn new(members: Arc<[Member]>) -> Self {
        let (records, direct) = Default::default();
        Self { records, links: members.iter().map(Link::to).collect(), members, direct }
    }

    /// The link over which one member copies straight from another, if it can. Until it has been
    /// measured, it is taken to be like that from the home.
    pub fn direct(&self, from: usize, to: usize) -> Option<&Link> {
        let are_peers = self.members[to].device.is_peer_of(&self.members[from].device);
        are_peers
            .then(|| self.direct.get(&(from, to)).map_or(Some(&self.links[to]), Option::as_ref))?
    }

    pub fn note_direct(&mut self, from: usize, to: usize, bytes: u64, seconds: f64) {
        let link = self.direct.entry((from, to)).or_insert(Some(self.links[to]));
        link.iter_mut().for_each(|link| link.note(bytes, seconds));
    }

    /// Gives up a direct link, and says whether that is news.
    pub fn cut_direct(&mut self, from: usize, to: usize) -> bool {
        !matches!(self.direct.insert((from, to), None), Some(None))
    }

    /// The record of a class, which is begun if there is none.
    pub fn open(&mut self, class: Class) -> &mut Record {
        if !self.records.contains_key(&class) {
            let members = self.links.len();
            let borrowed = (0..members).map(|member| self.nearest(class, member)).collect();
            if self.records.len() >= MOST_RECORDS {
                self.records.clear();
            }
            let (alone, together) =
                (vec![Trial::default(); members], vec![Estimate::default(); members]);
            self.records.insert(class, Record { alone, together, borrowed, ..Record::default() });
        }
        self.records.get_mut(&class).expect("it was just made")
    }

    pub fn find(&self, class: Class) -> Option<&Record> {
        self.records.get(&class)
    }

    /// The record of a class that has just been opened.
    pub fn get(&self, class: Class) -> &Record {
        &self.records[&class]
    }

    /// Launches of much less work say little, since their time is mostly latency.
    fn nearest(&self, (kernel, size): Class, member: usize) -> Option<f64> {
        let near = [1, -1, 2, -2, 3, -3, 4, 5, 6].into_iter();
        near.filter_map(|step| self.records.get(&(kernel, size + step)))
            .find_map(|r| r.pace(member))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_estimate_ignores_one_slow_run_and_follows_a_change() {
        let mut estimate = Estimate::default();
        let seen = [9.0, 1.0, 1.0, 50.0, 1.0, 1.0, 1.0, 1.0, 1.0, 4.0, 4.0, 4.0].map(|sample| {
            estimate.add(sample);
            estimate.get().unwrap()
        });
        assert_eq!(seen, [9.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 4.0]);
    }
}
