//! The platform, and the devices that it offers.

use std::collections::HashSet;
use std::fmt::Display;
use std::io::Write;
use std::sync::{LazyLock, OnceLock};

use opencl_sys::*;
use raddle::scheduler::Config;
use raddle::{Scheduler, env};

use super::device::Device;
use crate::error::Listener;
use crate::handle::{Kind, Object, Shared};

/// The name of the combined device.
const ALL: &str = "all";

pub static PLATFORM: LazyLock<Shared<Platform>> =
    LazyLock::new(|| Object::new(Platform::default()));

#[derive(Default)]
pub struct Platform {
    devices: OnceLock<Vec<Shared<Device>>>,
}

impl Kind for Platform {
    const NAME: &str = "platform";
    const INVALID: cl_int = CL_INVALID_PLATFORM;

    fn listener(&self) -> Option<Listener> {
        None
    }
}

impl Platform {
    /// Its devices, the default one first.
    pub fn devices(&self) -> &[Shared<Device>] {
        self.devices.get_or_init(|| offered().into_iter().map(Device::root).collect())
    }
}

/// The devices that `RADDLE_DEVICES` asks for.
fn offered() -> Vec<raddle::Device> {
    // The loader may be calling this while it starts.
    raddle::bypass_opencl_loader();
    raddle::audit(warn);
    let asked = env::DEVICES.get().map(|names| names.to_string_lossy().into_owned());
    let asked = asked.as_deref().map(|names| Vec::from_iter(names.split(',').map(str::trim)));
    let all_but = |left_out: &[&str]| -> Vec<_> {
        let registry = raddle::registry();
        let others = registry.targets().filter(|name| *name != "host" && !left_out.contains(name));
        named("host").into_iter().chain(others.flat_map(|name| registry.devices_of(name))).collect()
    };
    let of_several =
        |devices: &[_]| (devices.len() > 1).then(|| combined(&raddle::distinct(devices)))?;
    match asked.as_deref() {
        None => {
            let devices = all_but(&["reference", "opencl", "vulkan"]);
            let last = of_several(&devices);
            devices.into_iter().chain(last).collect()
        }
        Some([ALL]) => {
            let mut devices = all_but(&["reference"]);
            // Vulkan adds only the hardware that nothing else reaches.
            let distinct = raddle::distinct(&devices);
            devices.retain(|device| device.target() != "vulkan" || distinct.contains(device));
            of_several(&devices).into_iter().chain(devices).collect()
        }
        Some(names) => {
            let mut seen = HashSet::new();
            let devices = names.iter().filter(|&&name| name != ALL).flat_map(|name| named(name));
            let devices: Vec<_> =
                devices.filter(|device| seen.insert(device.to_string())).collect();
            let first = if names.contains(&ALL) { combined(&devices) } else { None };
            first.into_iter().chain(devices).collect()
        }
    }
}

/// The device `TARGET:INDEX`, or all those of `TARGET`.
fn named(name: &str) -> Vec<raddle::Device> {
    match raddle::device(name).map_err(warn) {
        Ok(device) if name.contains(':') => vec![device],
        Ok(_) => raddle::registry().devices_of(name),
        Err(()) => Vec::new(),
    }
}

/// The device that stands for `members`. Its scheduler lives as long as the process.
fn combined(members: &[raddle::Device]) -> Option<raddle::Device> {
    let scheduler = Config::load().and_then(|config| Scheduler::new(members, &config));
    let scheduler = scheduler.map_err(warn).ok()?;
    Some(Box::leak(Box::new(scheduler)).device().clone())
}

/// Says why a device is missing, or what the reference device has found. No call fails for either.
fn warn(problem: impl Display) {
    let _ = writeln!(std::io::stderr(), "Raddle's OpenCL driver: {problem}");
}
