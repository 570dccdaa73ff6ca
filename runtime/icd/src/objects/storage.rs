//! The bytes of a buffer or an image, on the host and on each device of its context.
//!
//! Devices that share the host's memory all work on the host's bytes. Each of the others has a copy
//! of its own, which is made when it is first used.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use opencl_sys::*;
use raddle::{Buffer, Point, Recorder};
use raddle_mux::cpu::Memory as HostMemory;

use super::access::Access;
use super::context::Home;
use super::residency::Residency;
use crate::error::{Error, Result};
use crate::lock;

/// The host's place in a [`Residency`]. That of a home with its own memory is its index plus 1.
const HOST: usize = 0;

/// Where a memory object's first contents come from.
#[derive(Clone, Copy)]
pub enum Source {
    Nowhere,
    Copied(*const u8),
    /// The program's memory is the host's side of the object.
    Used(*mut u8),
}

pub struct Storage {
    homes: Arc<[Home]>,
    size: usize,
    host: Arc<Host>,
    buffers: Box<[OnceLock<Buffer<u8>>]>,
    /// `None` if commands can only ever use one copy.
    residency: Option<Mutex<Residency>>,
}

struct Host {
    address: *mut u8,
    _memory: Option<HostMemory>,
}

// SAFETY: it only hands out the address.
unsafe impl Send for Host {}
// SAFETY: as above.
unsafe impl Sync for Host {}

impl Storage {
    /// # Safety
    /// A source has `size` bytes. If it is used, they stay valid while the storage is in use.
    pub unsafe fn new(homes: &Arc<[Home]>, size: usize, source: Source) -> Result<Arc<Self>> {
        let host = match source {
            Source::Used(address) => Host { address, _memory: None },
            _ => {
                let memory = HostMemory::new(size)
                    .map_err(|error| Error::new(CL_MEM_OBJECT_ALLOCATION_FAILURE, error))?;
                Host { address: memory.address(), _memory: Some(memory) }
            }
        };
        let contents = match source {
            Source::Nowhere => None,
            Source::Copied(address) => Some(address),
            Source::Used(address) => Some(address.cast_const()),
        };
        let has_copies = homes.len() > 1 && homes.iter().any(|home| !home.shares_memory);
        let residency = || Residency::new(size, homes.len() + 1, contents.map(|_| HOST));
        let storage = Self {
            homes: homes.clone(),
            size,
            host: Arc::new(host),
            buffers: homes.iter().map(|_| OnceLock::new()).collect(),
            residency: has_copies.then(|| Mutex::new(residency())),
        };
        match (contents, source) {
            (Some(address), _) if !has_copies && !homes[0].shares_memory => {
                // SAFETY: the caller vouches for the bytes.
                storage.on(0)?.write(0, unsafe { std::slice::from_raw_parts(address, size) })?;
            }
            // SAFETY: as above, and the host's memory is new and of this size.
            (_, Source::Copied(from)) => unsafe {
                from.copy_to_nonoverlapping(storage.host(), size)
            },
            _ => {}
        }
        Ok(Arc::new(storage))
    }

    /// Its first byte on the host, which is where it is mapped.
    pub fn host(&self) -> *mut u8 {
        self.host.address
    }

    /// Whether commands must [`fetch`](Self::fetch) what they use.
    pub fn migrates(&self) -> bool {
        self.residency.is_some()
    }

    /// All of it, as a buffer of one of its homes.
    pub fn on(&self, home: usize) -> raddle::Result<&Buffer<u8>> {
        if let Some(buffer) = self.buffers[home].get() {
            return Ok(buffer);
        }
        let Home { device, shares_memory } = &self.homes[home];
        let buffer = if *shares_memory {
            // SAFETY: the bytes live as long as their owner, and OpenCL has the program order its
            // own accesses and those of its commands.
            unsafe { Buffer::wrap_raw(device, self.host(), self.size, self.host.clone()) }?
        } else {
            Buffer::zeroed(device, self.size)?
        };
        Ok(self.buffers[home].get_or_init(|| buffer))
    }

    /// Starts to bring `bytes` up to date on `home` or the host, for a command whose waits are over, and adds
    /// what it must still wait for. If it writes, the other copies are out of date from now on.
    pub fn fetch(
        &self,
        home: Option<usize>,
        bytes: Range<usize>,
        access: Access,
        waits: &mut Vec<Point>,
    ) -> raddle::Result<()> {
        let Some(residency) = &self.residency else { return Ok(()) };
        let place =
            home.filter(|&home| !self.homes[home].shares_memory).map_or(HOST, |home| home + 1);
        let mut residency = lock(residency);
        for segment in residency.segments(bytes) {
            let bytes = segment.bytes.clone();
            if !segment.is_at(place) && access != Access::Replace {
                let from = segment.source();
                if from != HOST {
                    let read = self.carry(from - 1, bytes.clone(), true, segment.arrival(from))?;
                    segment.send_to(HOST, read);
                }
                if place != HOST {
                    segment.send_to(
                        place,
                        self.carry(place - 1, bytes, false, segment.arrival(HOST))?,
                    );
                }
            }
            waits.extend_from_slice(segment.arrival(place));
            if access != Access::Read {
                segment.keep_only(place);
            }
        }
        residency.tidy();
        Ok(())
    }

    /// Copies `bytes` between the host and a home with its own memory.
    fn carry(
        &self,
        home: usize,
        bytes: Range<usize>,
        to_host: bool,
        waits: &[Point],
    ) -> raddle::Result<Point> {
        let device = &self.homes[home].device;
        let (address, size) = (self.host().wrapping_add(bytes.start), bytes.len());
        let block = self.on(home)?.slice(bytes)?.block(size)?;
        let mut recorder = Recorder::new(device);
        recorder.keep(self.host.clone());
        // SAFETY: the commands keep the host's bytes, and whoever uses them next waits for the copy.
        unsafe {
            match to_host {
                true => recorder.read_raw(&block, address, [size; 2]),
                false => recorder.write_raw(&block, address, [size; 2]),
            }
        }?;
        Ok(device.queue().submit(&recorder.finish(), waits, &[])?.point())
    }
}
