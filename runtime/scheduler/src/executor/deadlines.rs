//! Fails jobs that are still waiting at their deadline. Its thread runs only while there are any.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Condvar, Mutex, PoisonError, Weak};
use std::time::Instant;

use super::{Executor, NodeId};
use crate::job::Terms;
use crate::lock;

#[derive(Default)]
pub(super) struct Deadlines(Arc<(Mutex<Pending>, Condvar)>);

#[derive(Default)]
struct Pending {
    jobs: BTreeMap<(Instant, NodeId), Weak<Terms>>,
    /// How many there were when those that had begun were last dropped.
    swept: usize,
    has_thread: bool,
}

impl Deadlines {
    pub fn watch(&self, executor: &Arc<Executor>, terms: &Arc<Terms>) {
        let is_waiting = |terms: &Terms| !terms.has_begun.load(Ordering::Relaxed);
        let (Some(deadline), Some(nodes), true) =
            (terms.deadline, terms.nodes.get(), is_waiting(terms))
        else {
            return;
        };
        let mut pending = lock(&self.0.0);
        if pending.jobs.len() > 2 * pending.swept {
            pending.jobs.retain(|_, terms| terms.upgrade().is_some_and(|terms| is_waiting(&terms)));
            pending.swept = pending.jobs.len();
        }
        pending.jobs.insert((deadline, nodes.start), Arc::downgrade(terms));
        self.0.1.notify_one();
        if !pending.has_thread {
            let (shared, executor) = (self.0.clone(), Arc::downgrade(executor));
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
        let terms = first.remove();
        drop(pending);
        if let (Some(executor), Some(terms)) = (executor.upgrade(), terms.upgrade()) {
            executor.update(|state| state.expire(&terms));
        }
        pending = lock(shared);
    }
    pending.has_thread = false;
}
