//! Who is using a piece of memory: work on the device, or the host through a mapping. They exclude
//! each other.
//!
//! Work counts only from when nothing but the device stands between it and its end. So the host
//! never waits for work that itself waits for the host.

use std::ops::Range;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::task::Waker;
use std::thread::{self, ThreadId};

use smallvec::SmallVec;

use crate::{Error, Pending, Result, callback, fork, lock};

#[derive(Default)]
pub(crate) struct Usage {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// Submissions that hold it.
    work: usize,
    /// Mappings, with those that wait for the work to end.
    claims: Vec<Claim>,
    /// Submissions to wake when there are no more claims.
    parked: Vec<Waker>,
    /// Threads asleep on `changed`.
    sleepers: usize,
    /// The latest work that is ordered by the program's calls, rather than by semaphores.
    latest: Option<Pending>,
}

#[derive(Clone, PartialEq)]
struct Claim {
    thread: ThreadId,
    bytes: Range<usize>,
    writes: bool,
}

impl Claim {
    fn excludes(&self, other: &Self) -> bool {
        let overlap = self.bytes.start < other.bytes.end && other.bytes.start < self.bytes.end;
        overlap && (self.writes || other.writes)
    }
}

impl Usage {
    /// Waits until the host may read `bytes` or, if `writes`, change them. It gives the failure of
    /// earlier work that the program has not yet been told of.
    pub fn map(&self, bytes: Range<usize>, writes: bool) -> Result<Mapping<'_>> {
        fork::check()?;
        let latest = lock(&self.state).latest.clone();
        if let Some(latest) = latest.filter(|latest| !latest.is_reported()) {
            latest.wait()?;
        }
        let claim = Claim { thread: thread::current().id(), bytes, writes };
        let mut state = lock(&self.state);
        let mut own = state.claims.iter().filter(|other| other.thread == claim.thread);
        if own.any(|other| other.excludes(&claim)) {
            return Err(Error::Mapped);
        }
        if state.work > 0 || state.claims.iter().any(|other| other.excludes(&claim)) {
            callback::check_may_block()?;
        }
        state = self.sleep_while(state, |state| state.claims.iter().any(|c| c.excludes(&claim)));
        state.claims.push(claim.clone());
        drop(self.sleep_while(state, |state| state.work > 0));
        Ok(Mapping { usage: self, claim })
    }

    /// Fails if work that this thread waited for could never begin.
    pub fn check_unmapped_here(&self) -> Result<()> {
        let here = |claim: &Claim| claim.thread == thread::current().id();
        if lock(&self.state).claims.iter().any(here) { Err(Error::Mapped) } else { Ok(()) }
    }

    /// Makes `work` the latest, and returns the one that it must follow.
    pub fn follow(&self, work: &Pending) -> Option<Pending> {
        lock(&self.state).latest.replace(work.clone())
    }

    fn sleep_while<'a>(
        &self,
        mut state: MutexGuard<'a, State>,
        busy: impl Fn(&State) -> bool,
    ) -> MutexGuard<'a, State> {
        while busy(&state) {
            state.sleepers += 1;
            state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
            state.sleepers -= 1;
        }
        state
    }

    fn notify(&self, state: &State) {
        if state.sleepers > 0 {
            self.changed.notify_all();
        }
    }
}

/// The host's hold on some bytes.
pub(crate) struct Mapping<'a> {
    usage: &'a Usage,
    claim: Claim,
}

impl Drop for Mapping<'_> {
    fn drop(&mut self) {
        if fork::check().is_err() {
            return;
        }
        let mut state = lock(&self.usage.state);
        if let Some(index) = state.claims.iter().position(|claim| *claim == self.claim) {
            state.claims.swap_remove(index);
        }
        let parked =
            if state.claims.is_empty() { std::mem::take(&mut state.parked) } else { vec![] };
        self.usage.notify(&state);
        drop(state);
        parked.into_iter().for_each(Waker::wake);
    }
}

/// A submission's hold on all the memory that it uses.
pub(crate) struct Hold(SmallVec<[Arc<Usage>; 4]>);

impl Hold {
    pub fn if_free(usages: &[Arc<Usage>]) -> Option<Self> {
        Self::try_all(usages, None).ok()
    }

    /// Takes all of `usages`. If one is mapped, it takes none, and `waker` is woken later.
    pub fn or_park(usages: &[Arc<Usage>], waker: &Waker) -> Option<Self> {
        Self::try_all(usages, Some(waker)).ok()
    }

    /// Takes all of `usages`, as soon as no other thread has any of them mapped.
    pub fn or_block(usages: &[Arc<Usage>]) -> Result<Self> {
        loop {
            match Self::try_all(usages, None) {
                Ok(hold) => return Ok(hold),
                Err(mapped) => {
                    callback::check_may_block()?;
                    drop(mapped.sleep_while(lock(&mapped.state), |s| !s.claims.is_empty()));
                }
            }
        }
    }

    /// Hands over its first `count` usages.
    pub fn take_first(&mut self, count: usize) -> Self {
        Self(self.0.drain(..count).collect())
    }

    fn try_all<'a>(usages: &'a [Arc<Usage>], waker: Option<&Waker>) -> Result<Self, &'a Usage> {
        let mut hold = Self(SmallVec::with_capacity(usages.len()));
        for usage in usages {
            let mut state = lock(&usage.state);
            if !state.claims.is_empty() {
                state.parked.extend(waker.cloned());
                return Err(usage);
            }
            state.work += 1;
            hold.0.push(usage.clone());
        }
        Ok(hold)
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        for usage in &self.0 {
            let mut state = lock(&usage.state);
            state.work -= 1;
            if state.work == 0 {
                usage.notify(&state);
            }
        }
    }
}
