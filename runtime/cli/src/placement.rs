//! From `--device` to one device, or to a scheduler of several.

use raddle::scheduler::Config;
use raddle::{Device, Scheduler};

use crate::outcome::{Result, wrong};

pub struct Placement {
    pub device: Device,
    pub scheduler: Option<Scheduler>,
}

pub fn is_all(name: &str) -> bool {
    matches!(name, "all" | "all:0")
}

/// The devices that `names` come to, each once.
pub fn devices(names: &[String]) -> Result<Vec<Device>> {
    let devices = raddle::named(names)?;
    if devices.is_empty() {
        return Err(wrong!("there is no device but `reference`; name that with --device"));
    }
    Ok(devices)
}

impl Placement {
    /// With no `names`, it is `all` if a scheduler is wanted, and otherwise `host`.
    pub fn new(names: &[String], wants_scheduler: bool) -> Result<Self> {
        let usual = [if wants_scheduler { "all" } else { "host" }.to_owned()];
        let devices = devices(if names.is_empty() { &usual } else { names })?;
        match &devices[..] {
            [only] if !wants_scheduler && !names.iter().any(|name| is_all(name)) => {
                Ok(Self { device: only.clone(), scheduler: None })
            }
            _ => {
                let config = Config::load()?;
                crate::config::warn_of_unknown_targets(&config);
                let scheduler = Scheduler::new(&devices, &config)?;
                Ok(Self { device: scheduler.device().clone(), scheduler: Some(scheduler) })
            }
        }
    }
}
