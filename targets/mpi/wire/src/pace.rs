//! How to wait. MPI can only be polled, and its own waits keep a core busy.

use std::time::{Duration, Instant};

/// After activity, more is likely. So a thread looks without sleeping for this long.
const SPIN: Duration = Duration::from_micros(100);
/// A nap is this much of the time since then, which bounds the share of a wait that it adds.
const NAP_DIVISOR: u32 = 16;
const SHORTEST_NAP: Duration = Duration::from_micros(20);
const LONGEST_NAP: Duration = Duration::from_millis(4);

/// The time since a polling thread last found something to do.
#[derive(Debug)]
pub struct Pace(Instant);

impl Default for Pace {
    fn default() -> Self {
        Self(Instant::now())
    }
}

impl Pace {
    /// Notes activity.
    pub fn quicken(&mut self) {
        *self = Self::default();
    }

    /// Whether it is too soon to sleep.
    pub fn is_eager(&self) -> bool {
        self.0.elapsed() < SPIN
    }

    /// How long to sleep before the next look.
    pub fn nap(&self) -> Duration {
        (self.0.elapsed() / NAP_DIVISOR).clamp(SHORTEST_NAP, LONGEST_NAP)
    }

    /// The same, while kernels are running and nothing else is expected.
    pub fn long_nap(&self) -> Duration {
        self.nap().max(LONGEST_NAP / 2)
    }

    /// Lets time pass until the next look, or until the thread is unparked.
    pub fn rest(&self) {
        if self.is_eager() {
            std::thread::yield_now()
        } else {
            std::thread::park_timeout(self.nap())
        }
    }
}
