//! The devices under a scheduler, as far as they never change.

use std::sync::{Arc, OnceLock};

use raddle_core::{Capabilities, Device, DeviceInfo, DeviceKind};
use raddle_mux::cpu::{self, CpuTarget, Engine, Launch, Pool, Progress};
use raddle_mux::{Error, ErrorKind, Listing, Open};

/// Operations a second of one compute unit, as a guess until something has been measured.
const CORE_SPEED: f64 = 2e10;
const GPU_UNIT_SPEED: f64 = 1e11;

/// Whether a device is given work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceState {
    /// It is.
    Enabled,
    /// It is not, but the data on it can still be fetched.
    Disabled,
    /// It has failed for good.
    Lost,
}

pub(crate) struct Member {
    pub device: Device,
    /// Whether its kernels work in the host's memory, so that nothing is moved for it.
    pub is_at_home: bool,
    pub is_gpu: bool,
    pub is_amd: bool,
    /// Its target, vendor and name.
    pub make: String,
    compiler: OnceLock<Option<String>>,
}

impl Member {
    pub fn new(device: Device) -> Self {
        let info = device.info();
        let coherent =
            Capabilities::WRAPPING | Capabilities::UNIFIED_MEMORY | Capabilities::SYSTEM_ADDRESSES;
        let vendor = info.vendor.as_str();
        Self {
            is_at_home: info.capabilities.contains(coherent),
            is_gpu: info.kind == DeviceKind::GPU,
            is_amd: vendor.contains("AMD") || vendor.contains("Advanced Micro Devices"),
            make: format!("{}/{vendor}/{}", device.target(), info.name),
            compiler: OnceLock::new(),
            device,
        }
    }

    /// Devices for which this is the same compute alike. The first call may load a compiler.
    pub fn arithmetic(&self) -> (&str, &str, Option<&str>) {
        let compiler = self.compiler.get_or_init(|| self.device.compiler().ok());
        (self.device.info().vendor.as_str(), self.device.info().name.as_str(), compiler.as_deref())
    }

    /// The member that runs no kernels: it copies, fills and calls back in the host's memory.
    pub fn clerk() -> raddle_core::Result<Self> {
        let target = CpuTarget::<Clerk>::open().expect("the clerk has nothing that can fail");
        Ok(Self::new(Device::of_target(Clerk::NAME, Arc::new(target))?.remove(0)))
    }

    pub fn has(&self, capabilities: Capabilities) -> bool {
        self.device.info().capabilities.contains(capabilities)
    }

    pub fn units(&self) -> u64 {
        self.device.info().compute_units.max(1).into()
    }

    pub fn guessed_speed(&self) -> f64 {
        self.units() as f64 * if self.is_gpu { GPU_UNIT_SPEED } else { CORE_SPEED }
    }

    /// The seconds that an empty launch takes at most, until one has been seen to take less.
    pub fn guessed_latency(&self) -> f64 {
        if self.is_at_home { 1e-5 } else { 3e-5 }
    }

    /// How many parts it is given at once. A second one's data moves while the first runs.
    pub fn depth(&self) -> usize {
        if self.is_at_home { 1 } else { 2 }
    }

    /// The bytes that the scheduler may keep on it. The rest is left to its driver and kernels.
    pub fn room(&self) -> u64 {
        let bytes = self.device.info().memory_bytes;
        bytes - bytes / 16
    }
}

enum Clerk {}

fn no_kernels<T>() -> raddle_mux::Result<T> {
    Err(Error::new(ErrorKind::Unsupported, "it only moves data"))
}

// SAFETY: it can make no module, so it runs no kernel.
unsafe impl Engine for Clerk {
    const NAME: &'static str = "scheduler";
    const EXTRAS: Capabilities = Capabilities::SYSTEM_ADDRESSES;
    type Module = Self;

    fn devices() -> raddle_mux::Result<Vec<DeviceInfo>> {
        let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
        Ok(vec![cpu::device_info("host memory", "Raddle", cores)])
    }

    fn compiler() -> raddle_mux::Result<String> {
        no_kernels()
    }

    fn load(_: &[u8], _: &[(u32, u64)], _: bool) -> raddle_mux::Result<Self> {
        no_kernels()
    }

    fn find(module: &Self, _: &str) -> Option<usize> {
        match *module {}
    }

    fn list(module: &Self, _: usize, _: [u32; 3], _: Listing) -> raddle_mux::Result<String> {
        match *module {}
    }

    unsafe fn run(launch: &Launch<'_, Self>, _: &Pool, _: &Progress) -> raddle_mux::Result<()> {
        match *launch.module {}
    }
}
