//! When a launch is likely to end. Each look at the link takes time from the kernels that share a
//! core with it, so the courier looks seldom until then.

use std::time::{Duration, Instant};

use raddle_mpi_wire::Rank;
use raddle_mpi_wire::message::Id;
use rustc_hash::FxHashMap;

use crate::commands::Commands;

/// A launch is looked for from this share of its expected time on.
const EARLINESS: f64 = 0.9;
/// And this much sooner. A sleep ends late, which would else add to the next forecast each time.
const OVERSLEEP: Duration = Duration::from_micros(250);
/// Past this many kernels, all are forgotten.
const MOST_KERNELS: usize = 1 << 14;

#[derive(Default)]
pub struct Forecast {
    /// For each kernel, the seconds that a work-group took the last time.
    paces: FxHashMap<Id, f64>,
    /// When each rank last ended a launch. One that was queued behind it began then.
    ended: FxHashMap<Rank, Instant>,
}

impl Forecast {
    fn start(&self, commands: &Commands, sent: Instant) -> Instant {
        let ended = self.ended.get(&commands.home.rank);
        ended.map_or(sent, |&ended| ended.max(sent))
    }

    /// Takes in a flight that has just ended.
    pub fn note(&mut self, commands: &Commands, sent: Instant) {
        let Some(kernel) = commands.only_kernel else { return };
        if self.paces.len() >= MOST_KERNELS {
            self.paces.clear();
        }
        let (start, now) = (self.start(commands, sent), Instant::now());
        self.paces.insert(kernel, (now - start).as_secs_f64() / commands.groups as f64);
        self.ended.insert(commands.home.rank, now);
    }

    /// The time until a flight may well end, if that is known and has not passed.
    pub fn time_left(&self, commands: &Commands, sent: Instant, now: Instant) -> Option<Duration> {
        let pace = self.paces.get(&commands.only_kernel?)?;
        let seconds = EARLINESS * pace * commands.groups as f64;
        Duration::try_from_secs_f64(seconds)
            .ok()?
            .checked_sub(now - self.start(commands, sent) + OVERSLEEP)
    }
}
