//! The platform, and the devices that it offers.

use std::sync::{LazyLock, OnceLock};

use opencl_sys::*;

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

fn offered() -> Vec<raddle::Device> {
    raddle::bypass_opencl_loader();
    raddle::registry().devices_of("host")
}
