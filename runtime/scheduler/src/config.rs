//! The scheduler's settings.

use std::path::PathBuf;

use crate::Strategy;

/// How a [`Scheduler`](crate::Scheduler) starts out.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Config {
    /// The strategy for work that names none.
    pub strategy: Strategy,
    /// The most unfinished jobs, past which submitting waits.
    pub queue_limit: usize,
    /// Devices that get no work until they are enabled, each as `TARGET` or `TARGET:INDEX`.
    pub disabled: Vec<String>,
    /// Devices that are preferred, the primary one first, named in the same way.
    pub ranking: Vec<String>,
    /// The file in which `ai_driven` keeps what it has learned. With none, it keeps nothing.
    pub profile: Option<PathBuf>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            strategy: Strategy::Auto,
            queue_limit: 1024,
            disabled: Vec::new(),
            ranking: Vec::new(),
            profile: None,
        }
    }
}
