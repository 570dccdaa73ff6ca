//! The platform, and the devices that it offers.

use std::collections::HashSet;
use std::io::Write;
use std::sync::{LazyLock, OnceLock};

use opencl_sys::*;
use raddle::env;

use super::device::Device;
use crate::error::Listener;
use crate::handle::{Kind, Object, Shared};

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
    let asked = env::DEVICES.get().map(|names| names.to_string_lossy().into_owned());
    let all_but = |left_out: &[&str]| {
        let registry = raddle::registry();
        let others = registry.targets().filter(|name| *name != "host" && !left_out.contains(name));
        named("host").into_iter().chain(others.flat_map(|name| registry.devices_of(name))).collect()
    };
    match asked.as_deref() {
        None => all_but(&["reference", "opencl"]),
        Some("all") => all_but(&["reference"]),
        Some(names) => {
            let mut seen = HashSet::new();
            let devices = names.split(',').map(str::trim).flat_map(named);
            devices.filter(|device| seen.insert(device.to_string())).collect()
        }
    }
}

/// The device `TARGET:INDEX`, or all those of `TARGET`.
fn named(name: &str) -> Vec<raddle::Device> {
    match raddle::device(name) {
        Ok(device) if name.contains(':') => vec![device],
        Ok(_) => raddle::registry().devices_of(name),
        Err(problem) => {
            // There is no context yet whose callback could be told.
            let _ = writeln!(std::io::stderr(), "Raddle's OpenCL driver: {problem}");
            Vec::new()
        }
    }
}
