//! A device that is served, and what is counted of it.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use raddle_mux::abi::Proxy;
use raddle_mux::{Capabilities, DeviceInfo, Error, ErrorKind, Result, Target};

/// What the server counts, after the device's own counters.
#[derive(Clone, Copy)]
pub enum Traffic {
    FromHost,
    ToHost,
    FromPeers,
    ToPeers,
    Messages,
}

const COUNTERS: [(Traffic, &str); 5] = [
    (Traffic::FromHost, "bytes_from_host: bytes copied to it from the memory of rank 0"),
    (Traffic::ToHost, "bytes_to_host: bytes copied from it to the memory of rank 0"),
    (Traffic::FromPeers, "bytes_from_peers: bytes copied to it straight from other devices"),
    (Traffic::ToPeers, "bytes_to_peers: bytes copied from it straight to other devices"),
    (Traffic::Messages, "message_bytes: bytes of commands and modules that its rank was sent"),
];

/// Rank 0 cannot reach this process's memory.
const MEMORY_SHARING: Capabilities = Capabilities::HOST_VISIBLE
    .union(Capabilities::UNIFIED_MEMORY)
    .union(Capabilities::WRAPPING)
    .union(Capabilities::SHARED_ADDRESSES)
    .union(Capabilities::SYSTEM_ADDRESSES);
const THE_SERVERS_OWN: Capabilities =
    Capabilities::CALLBACKS.union(Capabilities::COUNTERS).union(Capabilities::PEER_COPIES);

/// A listed device, or a sub-device.
pub struct Device {
    /// What its target calls it.
    pub index: u32,
    parent: Option<Rc<Device>>,
    family: Rc<Family>,
}

/// What a device shares with its sub-devices.
struct Family {
    listed: raddle::Device,
    lost: OnceCell<Error>,
    traffic: [Cell<u64>; COUNTERS.len()],
}

impl Device {
    pub fn new(listed: raddle::Device) -> Self {
        let (index, (lost, traffic)) = (listed.index(), Default::default());
        Self { index, parent: None, family: Rc::new(Family { listed, lost, traffic }) }
    }

    pub fn part(self: &Rc<Self>, first: u32, units: u32) -> Result<Self> {
        // SAFETY: rank 0 has checked the units and the capability.
        let index =
            self.call(|target| unsafe { target.create_sub_device(self.index, first, units) })?;
        Ok(Self { index, parent: Some(self.clone()), family: self.family.clone() })
    }

    pub fn info(&self) -> &DeviceInfo {
        self.family.listed.info()
    }

    /// Its facts as rank 0 is to see them.
    pub fn offer(&self) -> DeviceInfo {
        let mut info = *self.info();
        info.capabilities = info.capabilities.difference(MEMORY_SHARING).union(THE_SERVERS_OWN);
        info.capabilities.remove(Capabilities::CANCELLING);
        info
    }

    /// Whether its buffers are plain memory of this process, which MPI can use in place.
    pub fn is_coherent(&self) -> bool {
        self.info().capabilities.contains(MEMORY_SHARING)
    }

    pub fn is_kin_of(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.family, &other.family)
    }

    /// Calls its target, unless it is lost.
    pub fn call<T>(&self, call: impl FnOnce(&Proxy) -> Result<T>) -> Result<T> {
        self.family.lost.get().map_or(Ok(()), |cause| Err(cause.clone()))?;
        call(self.family.listed.driver()).inspect_err(|error| self.note(error))
    }

    /// Takes in an error of its target's.
    pub fn note(&self, error: &Error) {
        if error.kind == ErrorKind::DeviceLost {
            self.family.lost.get_or_init(|| error.clone());
        }
    }

    /// The lines of its counters, and then those of the server's.
    pub fn counters(&self) -> Result<String> {
        let own = self.own_counters()?.iter().map(|it| format!("{}: {}\n", it.name, it.meaning));
        Ok(own.chain(COUNTERS.map(|(_, line)| format!("{line}\n"))).collect())
    }

    /// What the counter of this number counts, if it is one of the server's.
    pub fn traffic_counter(&self, counter: u32) -> Result<Option<Traffic>> {
        let Some(index) = (counter as usize).checked_sub(self.own_counters()?.len() + 1) else {
            return Ok(None);
        };
        let missing =
            || raddle_mpi_wire::message::malformed(format_args!("there is no counter {counter}"));
        Ok(Some(COUNTERS.get(index).ok_or_else(missing)?.0))
    }

    fn own_counters(&self) -> Result<&[raddle::Counter]> {
        self.family.listed.counters().map_err(|error| Error::new(ErrorKind::Other, error))
    }

    pub fn count(&self, traffic: Traffic, bytes: u64) {
        self.family.traffic[traffic as usize].update(|total| total + bytes);
    }

    pub fn counted(&self, traffic: Traffic) -> u64 {
        self.family.traffic[traffic as usize].get()
    }

    /// Makes an object with `create`, which gives a new handle that `destroy` frees.
    pub fn create<H: Copy>(
        self: &Rc<Self>,
        create: impl FnOnce(&Proxy) -> Result<H>,
        destroy: unsafe fn(&Proxy, H) -> Result<()>,
    ) -> Result<Owned<H>> {
        Ok(Owned { handle: self.call(create)?, device: self.clone(), destroy })
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        if self.parent.is_some() {
            // SAFETY: each object and sub-device of this one held it, so they are gone.
            let destroyed = unsafe { self.family.listed.driver().destroy_sub_device(self.index) };
            destroyed.unwrap_or_else(|error| self.note(&error));
        }
    }
}

/// An object of a target, destroyed on drop. A struct lists it before the objects that it refers
/// to, so that it goes first.
pub struct Owned<H: Copy> {
    pub handle: H,
    pub device: Rc<Device>,
    destroy: unsafe fn(&Proxy, H) -> Result<()>,
}

impl<H: Copy> Drop for Owned<H> {
    fn drop(&mut self) {
        // SAFETY: whatever refers to the object holds its owner.
        let destroyed = unsafe { (self.destroy)(self.device.family.listed.driver(), self.handle) };
        destroyed.unwrap_or_else(|error| self.device.note(&error));
    }
}
