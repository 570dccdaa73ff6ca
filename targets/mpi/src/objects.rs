//! What handles stand for. A handle is also the name that the object's server knows it by.

use std::sync::atomic::AtomicU64;

use raddle_mpi_wire::Rank;
use raddle_mpi_wire::message::DeviceId;
use raddle_mux::DeviceInfo;

/// A device of a server, or a sub-device.
#[derive(Clone, Copy)]
pub struct Device {
    pub home: Home,
    pub id: DeviceId,
    pub info: DeviceInfo,
}

/// Where an object lives. It is all that is kept of a buffer, a module or a kernel.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Home {
    pub rank: Rank,
    /// The listed device that its own is, or is a part of.
    pub family: DeviceId,
}

pub struct Image {
    pub home: Home,
    pub texel_bytes: u64,
}

/// Its server keeps its value.
pub struct Semaphore {
    pub home: Home,
    /// Waits for this value or less have been reported as reached or failed.
    pub settled: AtomicU64,
}
