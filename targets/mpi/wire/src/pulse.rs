//! Finds a rank that has died, where the launcher lets the others live.
//!
//! Rank 0 sends each server a pulse, and another once that has come back. Silence is counted in
//! looks rather than by the clock, so a job that was suspended as a whole goes on.

use std::time::{Duration, Instant};

use raddle_mux::{Error, ErrorKind, Result, env};

use crate::requests::{Channel, Request, Tag};
use crate::{CONTROLLER, Identity};

/// How often a rank looks for pulses.
pub const PULSE: Duration = Duration::from_millis(250);
/// A pulse may wait for a look on each side.
const LOOKS_IN_FLIGHT: u32 = 3;

/// How long a rank may be silent, if there is a limit.
pub fn patience() -> Result<Option<Duration>> {
    let variable = env::MPI_TIMEOUT;
    let text = variable.get().unwrap_or(variable.default.into());
    let seconds = text.to_str().and_then(|text| text.parse().ok());
    match seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()) {
        Some(time) => Ok((!time.is_zero()).then_some(time)),
        None => {
            let problem = format!("{} is {text:?}; give seconds, or 0 for no limit", variable.name);
            Err(Error::new(ErrorKind::Configuration, problem))
        }
    }
}

pub(crate) struct Pulse {
    /// Those whom this rank hears from, each with the looks since it last did.
    watched: Vec<(Identity, u32)>,
    last_look: Instant,
    pub requests: Vec<(Request, Vec<u8>)>,
}

impl Pulse {
    pub fn new(watched: &[Identity]) -> Self {
        let watched = watched.iter().map(|identity| (identity.clone(), 0)).collect();
        Self { watched, last_look: Instant::now(), requests: Vec::new() }
    }

    /// Does nothing if the last look was recent.
    pub fn look(&mut self, channel: &mut Channel, patience: Option<Duration>) {
        if self.last_look.elapsed() < PULSE {
            return;
        }
        self.last_look = Instant::now();
        // A probe may take in messages without finding them, so it is asked twice.
        // SAFETY: the bytes are kept with the request.
        let mut accept = || unsafe { (0..2).find_map(|_| channel.accept(Some(Tag::Pulse))) };
        let mut heard = Vec::new();
        while let Some(arrival) = accept() {
            heard.push(arrival.from);
            self.requests.push((arrival.request, arrival.bytes));
        }
        heard.sort_unstable();
        for (identity, silence) in &mut self.watched {
            let has_spoken = heard.binary_search(&identity.rank).is_ok();
            // Rank 0 speaks first.
            let is_first = channel.rank == CONTROLLER && *silence == 0;
            *silence = if has_spoken { 1 } else { silence.saturating_add(1) };
            if has_spoken || is_first {
                // SAFETY: it has no bytes.
                let request = unsafe { channel.send(identity.rank, Tag::Pulse, [].as_ptr(), 0) };
                self.requests.push((request, Vec::new()));
            }
            let silence = PULSE * silence.saturating_sub(LOOKS_IN_FLIGHT);
            if let Some(patience) = patience.filter(|&patience| silence > patience) {
                channel.abort(format_args!(
                    "{identity} has been silent for {patience:?}, so it is taken for dead; if it \
                     was only stopped, raise {}",
                    env::MPI_TIMEOUT.name
                ));
            }
        }
        self.requests.retain_mut(|(request, _)| !channel.has_ended(request));
    }
}
