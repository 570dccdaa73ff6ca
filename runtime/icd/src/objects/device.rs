//! Devices and sub-devices.

use std::ops::Deref;

use opencl_sys::*;
use raddle::{Capabilities, DeviceKind};

use crate::error::{Listener, Result};
use crate::handle::{Kind, Object, Shared};

/// What the start of every buffer and sub-buffer is a multiple of: the size of `long16`.
pub const BASE_ALIGNMENT: usize = 128;

pub struct Device {
    device: raddle::Device,
    pub parent: Option<Shared<Device>>,
    /// The properties that made it, if it is a sub-device.
    pub partition: Vec<cl_device_partition_property>,
}

impl Kind for Device {
    const NAME: &str = "device";
    const INVALID: cl_int = CL_INVALID_DEVICE;

    fn listener(&self) -> Option<Listener> {
        None
    }
}

impl Deref for Device {
    type Target = raddle::Device;

    fn deref(&self) -> &raddle::Device {
        &self.device
    }
}

impl Device {
    pub fn root(device: raddle::Device) -> Shared<Self> {
        Object::new(Self { device, parent: None, partition: Vec::new() })
    }

    /// Sub-devices of `parent` with these numbers of compute units.
    pub fn divide(
        parent: &Shared<Self>,
        units: &[u32],
        partition: &[cl_device_partition_property],
    ) -> Result<Vec<Shared<Self>>> {
        let part = |device| {
            Object::new(Self { device, parent: Some(parent.clone()), partition: partition.into() })
        };
        Ok(parent.device.partition(units)?.into_iter().map(part).collect())
    }

    /// The whole device that it is, or is a part of. What is made there, all the parts can use.
    pub fn whole(&self) -> &raddle::Device {
        self.parent.as_ref().map_or(&self.device, |parent| parent.whole())
    }

    /// Such as `host:0`.
    pub fn name(&self) -> String {
        self.device.to_string()
    }

    pub fn has(&self, capabilities: Capabilities) -> bool {
        self.info().capabilities.contains(capabilities)
    }

    pub fn kind(&self) -> cl_device_type {
        match self.info().kind {
            DeviceKind::CPU => CL_DEVICE_TYPE_CPU,
            DeviceKind::GPU => CL_DEVICE_TYPE_GPU,
            _ if self.has(Capabilities::SPIRV) => CL_DEVICE_TYPE_ACCELERATOR,
            _ => CL_DEVICE_TYPE_CUSTOM,
        }
    }

    /// Whether it works in the host's own memory, so that nothing need be copied or flushed.
    pub fn shares_memory(&self) -> bool {
        self.has(Capabilities::WRAPPING | Capabilities::SYSTEM_ADDRESSES)
    }

    /// Whether the host's functions can run among its commands, on the memory that they use.
    pub fn runs_host_code(&self) -> bool {
        self.shares_memory() && self.has(Capabilities::CALLBACKS)
    }

    pub fn has_svm(&self) -> bool {
        self.runs_host_code() && self.has(Capabilities::SHARED_ADDRESSES)
    }

    pub fn is_divisible(&self) -> bool {
        self.has(Capabilities::SUB_DEVICES) && self.info().compute_units > 1
    }

    /// The driver keeps every image in a buffer.
    pub fn has_images(&self) -> bool {
        self.has(Capabilities::IMAGES | Capabilities::BUFFER_IMAGES)
    }
}
