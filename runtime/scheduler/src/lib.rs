//! Makes many devices act as one. Programs import it as `raddle::scheduler`.
//!
//! A [`Scheduler`] is itself a target with one device, so buffers, kernels and queues are used as
//! on any other. A [`Job`] adds a priority, a deadline and the like. A [`Task`] has a body for the
//! CPU and one for a GPU, and `routing` chooses between them.
//!
//! Beneath that, `combined` turns commands into steps, and `shape` and `division` say what a launch
//! touches and how it may be cut. A [`Strategy`] is a pure function from that and the `history` to
//! a plan. The `executor` runs all plans, and keeps track of which `member` holds which bytes.

mod bytes;
mod combined;
mod config;
mod division;
mod error;
mod events;
mod executor;
mod graph;
mod history;
mod job;
mod member;
mod model;
mod objects;
mod plan;
mod profile;
mod report;
mod room;
mod routing;
mod scheduler;
mod shape;
mod splitter;
mod statistics;
mod step;
mod strategies;
mod strategy;
mod tasks;
mod terms;
mod trace;

pub use config::{Config, ConfigFile, ConfigKey, RoutingConfig};
pub use error::{Error, Result, Unavailable};
pub use events::Event;
pub use graph::{Graph, JobId};
pub use job::{Job, Submitted};
pub use member::DeviceState;
pub use report::{Reason, Report, Share};
pub use routing::{
    FallbackPolicy, GpuExecutorConfig, GpuTaskConfig, RegisterError, Routed, RoutingDecision,
    RoutingReason, RoutingStatistics, Side, Task, TaskCharacteristics, TaskResult,
};
pub use scheduler::Scheduler;
pub use splitter::{Output, Parts, Splitter, SplitterError, Work, c};
pub use statistics::{DeviceStatistics, Statistics};
pub use strategy::Strategy;
pub use trace::Trace;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// No lock here is held across a program's code, so poison means nothing.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
