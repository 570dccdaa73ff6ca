//! All that is said of a task.

use std::time::{Duration, Instant};

use super::{FallbackPolicy, TaskCharacteristics};
use crate::Result;

/// The limits of a task that is submitted by
/// [`submit_auto_legacy`](crate::Scheduler::submit_auto_legacy), on either side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct GpuTaskConfig {
    /// As [`Task::timeout`](super::Task::timeout).
    pub timeout: Option<Duration>,
    /// As [`Task::deadline`](super::Task::deadline).
    pub deadline: Option<Instant>,
}

#[derive(Debug, Default)]
pub struct Request {
    pub characteristics: TaskCharacteristics,
    pub executor: Option<String>,
    pub policy: FallbackPolicy,
    pub limits: GpuTaskConfig,
    pub is_cpu_only: bool,
    /// Whether its body only submits a job. It then runs at once, and so keeps the program's order.
    pub is_launch: bool,
}

impl Request {
    pub fn check(&self) -> Result<()> {
        raddle_core::check_fork()?;
        self.characteristics.check()
    }
}
