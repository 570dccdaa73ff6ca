//! What the executor knows of a job, and tells of it.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use raddle_core::Point;

use crate::room::Seat;
use crate::{Error, Report, Strategy};

pub(crate) type StatedRange = Arc<dyn Fn(&[Range<usize>; 3]) -> Range<usize> + Send + Sync>;

/// What the executor is given with a job's dispatch.
pub(crate) struct Admission {
    pub terms: Arc<Terms>,
    pub after: Vec<Point>,
    /// Jobs that it waits for.
    pub follows: Vec<Arc<Terms>>,
    pub stated: Vec<(usize, StatedRange)>,
    pub seat: Seat,
    /// Its place among the jobs that are submitted together, and their number.
    pub batch: (usize, usize),
}

/// One submission of a job.
pub(crate) struct Terms {
    pub strategy: Option<Strategy>,
    pub priority: i32,
    pub deadline: Option<Instant>,
    /// The members that it allows.
    pub mask: Option<Vec<usize>>,
    /// Its nodes, once it has been dispatched. The last is its end.
    pub nodes: OnceLock<Range<NodeId>>,
    pub has_begun: AtomicBool,
    /// Set before its end is reported.
    pub failure: OnceLock<Arc<Cause>>,
    /// Each with its launch's node.
    pub reports: Mutex<Vec<(NodeId, Report)>>,
}

impl Terms {
    pub fn allows(&self, member: usize) -> bool {
        self.mask.as_ref().is_none_or(|mask| mask.contains(&member))
    }
}

/// Nodes are numbered as they come, and wait only for lower numbers.
pub(crate) type NodeId = u64;

/// A failure, which all that it spreads to share.
pub(crate) struct Cause {
    pub error: Error,
    is_told: AtomicBool,
}

impl Cause {
    pub fn new(error: Error) -> Arc<Self> {
        Arc::new(Self { error, is_told: AtomicBool::new(false) })
    }

    /// One that the program knows of already.
    pub fn told(error: Error) -> Arc<Self> {
        Arc::new(Self { error, is_told: AtomicBool::new(true) })
    }

    /// The error for the program. Work that it submits from now on does not inherit it.
    pub fn tell(&self) -> Error {
        self.is_told.store(true, Ordering::Relaxed);
        self.error.clone()
    }

    pub fn is_told(&self) -> bool {
        self.is_told.load(Ordering::Relaxed)
    }
}
