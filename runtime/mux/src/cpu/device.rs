//! The devices of a CPU target, with their sub-devices and counters.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use super::{Pool, lock};
use crate::DeviceInfo;

/// A counter's number in a query.
#[derive(Clone, Copy)]
pub(super) enum Counter {
    Launches = 1,
    WorkGroups = 2,
    BytesWritten = 3,
}

/// [`Target::counters`](crate::Target::counters), in the order of [`Counter`].
pub(super) const COUNTERS: &str = "\
    launches: launches that have succeeded\n\
    work_groups: the work-groups of those launches\n\
    bytes_written: bytes written by reads, writes, copies and fills\n";

pub(super) struct Device {
    pub info: DeviceInfo,
    pub pool: Pool,
    counts: [AtomicU64; 3],
}

impl Device {
    fn new(info: DeviceInfo) -> Arc<Self> {
        let pool = Pool::new(info.compute_units as usize);
        Arc::new(Self { info, pool, counts: Default::default() })
    }

    pub fn count(&self, counter: Counter, amount: u64) {
        self.counts[counter as usize - 1].fetch_add(amount, Relaxed);
    }

    /// The value of a counter, or of the clock that all the target's devices share.
    pub fn query(&self, counter: u32) -> u64 {
        static START: OnceLock<Instant> = OnceLock::new();
        match counter {
            // It starts at 1, since 0 is what a query holds before it has run.
            0 => START.get_or_init(Instant::now).elapsed().as_nanos() as u64 + 1,
            _ => self.counts[counter as usize - 1].load(Relaxed),
        }
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        self.pool.close();
    }
}

pub(super) struct Devices {
    listed: Vec<Arc<Device>>,
    /// Sub-devices, whose indices follow those of the others.
    parts: Mutex<Vec<Option<Arc<Device>>>>,
}

impl Devices {
    pub fn new(listed: impl Iterator<Item = DeviceInfo>) -> Self {
        Self { listed: listed.map(Device::new).collect(), parts: Mutex::default() }
    }

    pub fn listed(&self) -> u32 {
        self.listed.len() as u32
    }

    pub fn get(&self, index: u32) -> Arc<Device> {
        match index.checked_sub(self.listed()) {
            None => self.listed[index as usize].clone(),
            Some(part) => lock(&self.parts)[part as usize].clone().expect("the sub-device is live"),
        }
    }

    pub fn add_part(&self, parent: u32, compute_units: u32) -> u32 {
        let part = Device::new(DeviceInfo { compute_units, ..self.get(parent).info });
        let mut parts = lock(&self.parts);
        let slot = parts.iter().position(Option::is_none).unwrap_or_else(|| {
            parts.push(None);
            parts.len() - 1
        });
        parts[slot] = Some(part);
        self.listed() + slot as u32
    }

    pub fn remove_part(&self, index: u32) {
        lock(&self.parts)[(index - self.listed()) as usize] = None;
    }
}
