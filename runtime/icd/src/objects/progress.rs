//! How far a command has come, and its times.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use raddle::Point;

/// How far a command has come.
#[derive(Default)]
pub struct Progress {
    /// It runs once these are reached.
    pub waits: Vec<Point>,
    /// `None` if it was complete as soon as it was enqueued.
    pub end: Option<Point>,
    pub times: Option<Arc<Times>>,
}

/// Readings of [`now`].
pub struct Times {
    pub queued: u64,
    pub start: AtomicU64,
    pub end: AtomicU64,
}

/// The one clock of the host and all devices, in nanoseconds.
pub fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it only fills in `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

impl Times {
    pub fn new() -> Arc<Self> {
        Arc::new(Self { queued: now(), start: AtomicU64::new(0), end: AtomicU64::new(0) })
    }

    pub fn mark_start(&self) {
        self.start.store(now(), Ordering::Relaxed);
    }

    pub fn mark_end(&self) {
        self.end.store(now(), Ordering::Relaxed);
    }
}
