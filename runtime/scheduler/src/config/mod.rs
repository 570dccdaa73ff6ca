//! The scheduler's settings, and the file that holds them.

mod file;
mod keys;

use std::path::PathBuf;
use std::str::FromStr;

pub use file::ConfigFile;
pub use keys::ConfigKey;

use crate::{Error, Result, Strategy};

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
    /// How tasks choose between the CPU and a GPU.
    pub routing: RoutingConfig,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            strategy: Strategy::Auto,
            queue_limit: 1024,
            disabled: Vec::new(),
            ranking: Vec::new(),
            profile: None,
            routing: RoutingConfig::default(),
        }
    }
}

impl Config {
    /// The user's settings: those of the file at [`ConfigFile::default_path`], if there is one.
    pub fn load() -> Result<Self> {
        ConfigFile::default_path()
            .map_or(Ok(Self::default()), |path| ConfigFile::open(path)?.config())
    }

    /// The value of a key, as a file would give it.
    pub fn get(&self, key: &ConfigKey) -> String {
        (key.get)(self).to_string()
    }
}

/// How tasks choose between the CPU and a GPU.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RoutingConfig {
    /// The least bytes of a task for the GPU; 1 MiB by default.
    pub data_size_threshold: u64,
    /// The least operations a byte of a task for the GPU; 2 by default.
    pub compute_intensity_threshold: f64,
    /// Whether tasks are timed, and routed by their timings; not by default.
    pub enable_adaptive: bool,
    /// How many timings are kept; 100 by default.
    pub history_size: usize,
}

impl Default for RoutingConfig {
    fn default() -> Self {
        Self {
            data_size_threshold: 1 << 20,
            compute_intensity_threshold: 2.0,
            enable_adaptive: false,
            history_size: 100,
        }
    }
}

impl RoutingConfig {
    pub(crate) fn check(&self) -> Result<()> {
        let intensity = self.compute_intensity_threshold;
        if intensity.is_nan() || intensity < 0.0 {
            let problem = format!("is {intensity}, but must be a number of 0 or more");
            Err(Error::Setting { key: "compute_intensity_threshold".into(), problem })
        } else if self.history_size == 0 {
            Err(Error::Setting {
                key: "history_size".into(),
                problem: "is 0, but must be 1 or more".into(),
            })
        } else {
            Ok(())
        }
    }
}

impl FromStr for Strategy {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let name = if text.eq_ignore_ascii_case("single") { "single_gpu" } else { text };
        let is_meant =
            |it: &Self| it.name().eq_ignore_ascii_case(name) || name.parse() == Ok(it.number());
        Self::all().find(is_meant).ok_or_else(|| Error::NoSuchStrategy { name: text.into() })
    }
}

impl TryFrom<u32> for Strategy {
    type Error = Error;

    fn try_from(number: u32) -> Result<Self, Error> {
        number.to_string().parse()
    }
}
