//! Fails jobs and tasks that are still waiting at their deadline. Its thread runs only while there are any.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Condvar, Mutex, PoisonError, Weak};
use std::time::Instant;

use super::Executor;
use crate::lock;
use crate::terms::Terms;

/// Work that has a deadline.
pub(crate) trait Timed: Send + Sync {
    /// Whether the deadline may yet matter.
    fn is_waiting(&self) -> bool;

    fn expire(self: Arc<Self>, executor: &Arc<Executor>);
}

impl Timed for Terms {
    fn is_waiting(&self) -> bool {
        self.nodes.get().is_some() && !self.has_begun.load(Ordering::Relaxed)
    }

    fn expire(self: Arc<Self>, executor: &Arc<Executor>) {
        executor.update(|state| state.expire(&self));
    }
}

#[derive(Default)]
pub(super) struct Deadlines(Arc<(Mutex<Pending>, Condvar)>);

#[derive(Default)]
struct Pending {
    jobs: BTreeMap<(Instant, u64), Weak<dyn Timed>>,
    arrivals: u64,
    /// How many there were when those that had begun were last dropped.
    swept: usize,
    has_thread: bool,
}

impl Executor {
    /// Has `work` expire at `deadline`.
    pub fn watch(self: &Arc<Self>, deadline: Instant, work: Arc<dyn Timed>) {
        if !work.is_waiting() {
            return;
        }
        // Dropping the last handle to some work may run the program's code, so these outlive the lock.
        let mut seen = Vec::new();
        let mut pending = lock(&self.deadlines.0.0);
        if pending.jobs.len() > 2 * pending.swept {
            pending.jobs.retain(|_, work| {
                let work = work.upgrade();
                let is_waiting = work.as_ref().is_some_and(|work| work.is_waiting());
                seen.extend(work);
                is_waiting
            });
            pending.swept = pending.jobs.len();
        }
        pending.arrivals += 1;
        let key = (deadline, pending.arrivals);
        pending.jobs.insert(key, Arc::downgrade(&work));
        self.deadlines.0.1.notify_one();
        if !pending.has_thread {
            let (shared, executor) = (self.deadlines.0.clone(), Arc::downgrade(self));
            let thread = std::thread::Builder::new().name("raddle-deadlines".into());
            // Without one, a late job still fails when it would have begun.
            pending.has_thread =
                thread.spawn(move || serve(&shared.0, &shared.1, &executor)).is_ok();
        }
    }
}

impl Drop for Deadlines {
    fn drop(&mut self) {
        if raddle_core::check_fork().is_ok() {
            lock(&self.0.0).jobs.clear();
            self.0.1.notify_one();
        }
    }
}

fn serve(shared: &Mutex<Pending>, changed: &Condvar, executor: &Weak<Executor>) {
    let mut pending = lock(shared);
    while let Some(first) = pending.jobs.first_entry() {
        if let Some(left) = first.key().0.checked_duration_since(Instant::now()) {
            pending = changed.wait_timeout(pending, left).unwrap_or_else(PoisonError::into_inner).0;
            continue;
        }
        let work = first.remove();
        drop(pending);
        if let (Some(executor), Some(work)) = (executor.upgrade(), work.upgrade()) {
            work.expire(&executor);
        }
        pending = lock(shared);
    }
    pending.has_thread = false;
}
