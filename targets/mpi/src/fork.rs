//! Notices a fork.

use std::sync::atomic::{AtomicBool, Ordering};

static IS_FORKED: AtomicBool = AtomicBool::new(false);

/// A forked child has none of our threads, may have their locks, and has no part in the job.
pub fn is_forked() -> bool {
    IS_FORKED.load(Ordering::Relaxed)
}

pub fn watch_for_forks() {
    extern "C" fn in_child() {
        IS_FORKED.store(true, Ordering::Relaxed);
    }
    // SAFETY: the handler only stores to an atomic.
    unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
}
