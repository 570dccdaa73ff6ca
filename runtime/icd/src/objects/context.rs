//! Contexts.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use opencl_sys::*;
use raddle_mux::cpu::Memory as HostMemory;

use super::device::Device;
use crate::error::{Error, Listener, Result, ensure};
use crate::handle::{Kind, Object, Shared};
use crate::lock;

pub struct Context {
    pub devices: Vec<Shared<Device>>,
    /// One for each whole device among them.
    pub homes: Arc<[Home]>,
    pub properties: Vec<cl_context_properties>,
    listener: Option<Listener>,
    /// Shared virtual memory, by the address that the program was given, with its size.
    svm: Mutex<BTreeMap<usize, (usize, HostMemory)>>,
}

/// A device on which the context's buffers and modules are made.
pub struct Home {
    pub device: raddle::Device,
    pub shares_memory: bool,
}

impl Kind for Context {
    const NAME: &str = "context";
    const INVALID: cl_int = CL_INVALID_CONTEXT;

    fn listener(&self) -> Option<Listener> {
        self.listener
    }
}

impl Context {
    pub fn new(
        listed: &[Shared<Device>],
        properties: Vec<cl_context_properties>,
        listener: Option<Listener>,
    ) -> Shared<Self> {
        let (mut devices, mut homes) = (Vec::new(), Vec::<Home>::new());
        for device in listed {
            if !devices.contains(device) {
                devices.push(device.clone());
            }
            if !homes.iter().any(|home| home.device == *device.whole()) {
                let shares_memory = device.shares_memory();
                homes.push(Home { device: device.whole().clone(), shares_memory });
            }
        }
        let (homes, svm) = (homes.into(), Mutex::default());
        Object::new(Self { devices, homes, properties, listener, svm })
    }

    /// The place among [`homes`](Self::homes) of one of its devices.
    pub fn home_of(&self, device: &Device) -> usize {
        let place = self.homes.iter().position(|home| home.device == *device.whole());
        place.expect("the device is the context's")
    }

    /// The most bytes that any of its devices takes in one buffer.
    pub fn largest_allocation(&self) -> usize {
        let sizes = self.devices.iter().map(|device| device.info().max_buffer_bytes);
        sizes.max().unwrap_or(0).min(isize::MAX as u64) as usize
    }

    /// Allocates shared virtual memory, and gives its address.
    pub fn allocate_svm(&self, size: usize, alignment: usize) -> Result<*mut u8> {
        let memory = HostMemory::new(size + alignment)
            .map_err(|error| Error::new(CL_OUT_OF_HOST_MEMORY, error))?;
        let address = memory.address().map_addr(|address| address.next_multiple_of(alignment));
        lock(&self.svm).insert(address.addr(), (size, memory));
        Ok(address)
    }

    /// Frees shared virtual memory, if any starts at `address`.
    pub fn free_svm(&self, address: usize) {
        let freed = lock(&self.svm).remove(&address);
        drop(freed);
    }

    /// The bytes from `address` to the end of the shared virtual memory that it is in.
    pub fn svm_from(&self, address: usize) -> Option<usize> {
        let svm = lock(&self.svm);
        let (start, (size, _)) = svm.range(..=address).next_back()?;
        (start + size).checked_sub(address).filter(|&left| left > 0)
    }
}

impl Object<Context> {
    /// Fails unless `what`, which is of `context`, is of this one.
    pub fn check_owns(&self, context: &Self, what: &str) -> Result<()> {
        ensure!(self == context, CL_INVALID_CONTEXT, "{what} is of another context");
        Ok(())
    }
}
