//! What is said of a task, and what is decided about it.

use std::fmt;

use crate::{Error, Result, Unavailable};

/// Where a task runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    /// Its CPU body, on one of the scheduler's threads or on one that waits for it.
    Cpu,
    /// Its GPU body, with the queue of an executor's device.
    Gpu,
}

impl Side {
    pub(super) fn other(self) -> Self {
        if self == Self::Cpu { Self::Gpu } else { Self::Cpu }
    }
}

/// What a task's side is chosen by.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct TaskCharacteristics {
    /// With one, only the timings of tasks of that name count.
    pub name: Option<String>,
    /// The bytes that it works on.
    pub data_size: u64,
    /// Its operations for each of those bytes.
    pub compute_intensity: f64,
    /// Whether to choose the GPU whatever the rest says.
    pub prefer_gpu: bool,
}

impl TaskCharacteristics {
    /// Those of a task with no name and no preference.
    pub fn new(data_size: u64, compute_intensity: f64) -> Self {
        Self { data_size, compute_intensity, ..Self::default() }
    }

    /// Gives them a name.
    #[must_use]
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    pub(super) fn check(&self) -> Result<()> {
        let intensity = self.compute_intensity;
        if intensity.is_finite() && intensity >= 0.0 {
            return Ok(());
        }
        let problem = format!(
            "is {intensity}; give the operations for each byte, a finite number of 0 or more"
        );
        Err(Error::Setting { key: "compute_intensity".into(), problem })
    }

    pub(super) fn title(&self) -> String {
        self.name.as_ref().map_or("a task".into(), |name| format!("the task {name:?}"))
    }
}

/// What happens when the GPU is chosen but cannot take the task.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum FallbackPolicy {
    /// The task fails.
    #[default]
    NoFallback,
    /// Its CPU body runs.
    AllowCpu,
    /// The GPU is always chosen, and the task fails unless the executor that it names takes it.
    RequireRequestedBackend,
}

/// Why a side was chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RoutingReason {
    /// The task has no GPU body.
    CpuOnly,
    /// Its policy is [`FallbackPolicy::RequireRequestedBackend`].
    Required,
    /// It prefers the GPU.
    Preferred,
    /// Similar tasks were faster on this side.
    Predicted,
    /// This side was due to be measured.
    Probe,
    /// It meets both thresholds.
    MeetsThresholds,
    /// It does not.
    BelowThresholds,
    /// None was, since the task was rejected first, as for an intensity that is not a number.
    Invalid,
}

/// Where a task went, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RoutingDecision {
    /// The task's name.
    pub name: Option<String>,
    /// The side that it ran on or, if it was rejected, was meant for.
    pub side: Side,
    /// The GPU executor that took it.
    pub executor: Option<String>,
    /// Why the side was chosen. After a fallback, why the GPU was.
    pub reason: RoutingReason,
    /// Whether it ran on the CPU since the GPU could not take it.
    pub fell_back: bool,
    /// What kept it from the GPU, whether it fell back or was rejected.
    pub unavailable: Option<Unavailable>,
}

impl RoutingDecision {
    pub(super) fn new(task: &TaskCharacteristics, side: Side, reason: RoutingReason) -> Self {
        let name = task.name.clone();
        Self { name, side, executor: None, reason, fell_back: false, unavailable: None }
    }

    /// Takes in that no GPU can have the task. Its side is then the CPU unless it must fail.
    pub(super) fn turn_away(&mut self, why: Unavailable, policy: FallbackPolicy) {
        self.executor = None;
        // A probe was the router's own idea, so it must cost the task nothing.
        let is_probe = self.reason == RoutingReason::Probe;
        if !is_probe {
            self.unavailable = Some(why);
            self.fell_back = policy == FallbackPolicy::AllowCpu && why != Unavailable::Unnamed;
        }
        if is_probe || self.fell_back {
            self.side = Side::Cpu;
        }
    }
}

impl fmt::Display for RoutingDecision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reason = match self.reason {
            RoutingReason::CpuOnly => "it has no GPU body",
            RoutingReason::Required => "it requires that executor",
            RoutingReason::Preferred => "it prefers the GPU",
            RoutingReason::Predicted => "similar tasks were faster there",
            RoutingReason::Probe => "that side was due to be measured",
            RoutingReason::MeetsThresholds => "it meets both thresholds",
            RoutingReason::BelowThresholds => "it is below a threshold",
            RoutingReason::Invalid => return f.write_str("rejected before a side was chosen"),
        };
        let obstacle = self.unavailable.map(|why| match why {
            Unavailable::Unregistered => "is not registered",
            Unavailable::Stopped => "is stopped",
            Unavailable::Failed => "is in error",
            Unavailable::Full => "is full",
            Unavailable::Unnamed => "was not named",
        });
        match (obstacle, &self.executor) {
            (Some(obstacle), _) if self.fell_back => {
                write!(f, "on the CPU, since the GPU {obstacle}")
            }
            (Some(obstacle), _) => write!(f, "rejected, since the GPU {obstacle}"),
            (None, Some(executor)) => write!(f, "on the GPU {executor:?}, since {reason}"),
            (None, None) => write!(f, "on the CPU, since {reason}"),
        }
    }
}

/// How the tasks of a scheduler have ended so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RoutingStatistics {
    /// Those that succeeded on the CPU.
    pub cpu: u64,
    /// Those that succeeded on a GPU.
    pub gpu: u64,
    /// Those whose body or queued work failed.
    pub failed: u64,
    /// Those that were refused, and never ran.
    pub rejected: u64,
    /// Those that ran out of time, or had not begun by their deadline.
    pub timed_out: u64,
    /// Of them all, those that fell back to the CPU.
    pub fell_back: u64,
}
