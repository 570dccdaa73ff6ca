//! The program's own way to split launches. `spec/splitters.md` is the contract.

pub mod c;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use raddle_core::Device;

use crate::bytes::length;
use crate::objects::{Argument, Launch};
use crate::plan::Bands;
use crate::room::as_callback;
use crate::{Error, Result};

/// Why a splitter could not do its job.
pub type SplitterError = Box<dyn std::error::Error + Send + Sync>;

/// Cuts launches into parts under the `custom` strategy, and merges their results.
///
/// Its methods are called on any thread with no lock held. They may submit work, but not wait for
/// it. An error or a panic fails the launch.
pub trait Splitter: Send + Sync + 'static {
    /// Whether it takes this launch. Splitters are asked in the order of registration.
    fn analyze(&self, work: &Work<'_>) -> bool;

    /// Adds parts that cover each of the launch's slabs once.
    fn split(&self, work: &Work<'_>, parts: &mut Parts) -> Result<(), SplitterError>;

    /// Makes the result of each private argument from the parts' copies of it. It is called once,
    /// after all parts have succeeded.
    fn merge(&self, work: &Work<'_>, outputs: &mut [Output<'_>]) -> Result<(), SplitterError>;
}

/// A launch, as a [`Splitter`] sees it. It is cut along one axis, and a *slab* is the work-groups
/// that have one index on that axis.
pub struct Work<'a> {
    launch: &'a Launch,
    devices: &'a [Device],
}

impl Work<'_> {
    /// The kernel's name.
    pub fn kernel(&self) -> &str {
        &self.launch.kernel.name
    }

    /// The work-items of the grid in each dimension.
    pub fn global(&self) -> [u64; 3] {
        self.launch.shape.grid.global
    }

    /// The work-items of a group in each dimension.
    pub fn local(&self) -> [u32; 3] {
        self.launch.shape.grid.local
    }

    /// The dimension along which it is cut, from 0.
    pub fn axis(&self) -> usize {
        self.launch.shape.axis
    }

    /// How many slabs it has.
    pub fn slabs(&self) -> u64 {
        self.launch.shape.slabs()
    }

    /// The devices that may take parts, in order of rank. There is one or more.
    pub fn devices(&self) -> &[Device] {
        self.devices
    }

    /// The bytes of an argument, if it is a value.
    pub fn value(&self, argument: usize) -> Option<&[u8]> {
        match self.launch.arguments.get(argument)? {
            Argument::Value(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// The size in bytes of an argument, if it is a buffer.
    pub fn buffer_size(&self, argument: usize) -> Option<u64> {
        match self.launch.arguments.get(argument)? {
            Argument::Buffer(span) => Some(length(&span.bytes)),
            _ => None,
        }
    }
}

/// The builder that [`Splitter::split`] is lent. What it is given is checked afterwards.
#[derive(Debug)]
pub struct Parts {
    bands: Bands,
    private: Vec<usize>,
}

impl Parts {
    /// Adds a part for the device that has this index in [`Work::devices`]. One with no slabs is
    /// left out.
    pub fn add(&mut self, device: usize, slabs: Range<u64>) {
        self.bands.push((device, slabs));
    }

    /// Gives each part its own copy of a buffer argument, as it was before the launch.
    pub fn make_private(&mut self, argument: usize) {
        self.private.push(argument);
    }
}

/// One private argument, for [`Splitter::merge`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Output<'a> {
    /// The argument's index.
    pub argument: usize,
    /// The buffer, as it was before the launch.
    pub result: &'a mut [u8],
    /// What each part left in its copy, in order of their slabs. Each is aligned to 128 bytes.
    pub parts: Vec<&'a [u8]>,
}

/// What a splitter made of a launch.
pub(crate) struct Custom {
    splitter: Arc<dyn Splitter>,
    devices: Vec<Device>,
    pub bands: Bands,
    /// In rising order.
    pub private: Vec<usize>,
}

impl Custom {
    /// Has the first of `splitters` that takes `launch` split it over `members`.
    pub fn new(
        splitters: &[Arc<dyn Splitter>],
        launch: &Launch,
        (members, devices): (Vec<usize>, Vec<Device>),
    ) -> Result<Option<Self>> {
        let work = Work { launch, devices: &devices };
        for splitter in splitters {
            if call(launch, "analyze", || Ok(splitter.analyze(&work)))? {
                let mut parts = Parts { bands: Bands::new(), private: Vec::new() };
                call(launch, "split", || splitter.split(&work, &mut parts))?;
                let Parts { mut bands, private } = parts
                    .checked(&work)
                    .map_err(|problem| Error::Splitter { kernel: launch.name(), problem })?;
                bands.iter_mut().for_each(|(device, _)| *device = members[*device]);
                return Ok(Some(Self { splitter: splitter.clone(), devices, bands, private }));
            }
        }
        Ok(None)
    }

    pub fn merge(&self, launch: &Launch, outputs: &mut [Output<'_>]) -> Result<()> {
        call(launch, "merge", || {
            self.splitter.merge(&Work { launch, devices: &self.devices }, outputs)
        })
    }
}

impl Parts {
    fn checked(mut self, work: &Work<'_>) -> Result<Self, String> {
        let (slabs, devices) = (work.slabs(), work.devices.len());
        self.bands.retain(|(_, band)| band.start != band.end);
        self.bands.sort_by_key(|(_, band)| band.start);
        let mut covered = 0;
        for (device, band) in &self.bands {
            if *device >= devices {
                return Err(format!(
                    "gave a part to device {device}, but there are {devices}, from 0"
                ));
            } else if band.start > band.end || band.end > slabs {
                return Err(format!(
                    "made a part of the slabs {band:?}, which are not within 0..{slabs}"
                ));
            } else if band.start < covered {
                return Err(format!(
                    "put the slabs {:?} in two parts",
                    band.start..covered.min(band.end)
                ));
            } else if band.start > covered {
                return Err(format!("left the slabs {:?} in no part", covered..band.start));
            }
            covered = band.end;
        }
        if covered < slabs {
            return Err(format!("left the slabs {:?} in no part", covered..slabs));
        }
        self.private.sort_unstable();
        self.private.dedup();
        match self.private.iter().find(|&&argument| work.buffer_size(argument).is_none()) {
            Some(argument) => {
                Err(format!("made argument {argument} private, which is not a buffer"))
            }
            None => Ok(self),
        }
    }
}

fn call<T>(
    launch: &Launch,
    name: &str,
    method: impl FnOnce() -> Result<T, SplitterError>,
) -> Result<T> {
    let described = || method().map_err(|error| format!("failed in `{name}`: {error}"));
    let outcome =
        as_callback(|| catch_unwind(AssertUnwindSafe(described))).unwrap_or_else(|panic| {
            Err(format!("panicked in `{name}`: {}", raddle_mux::panic_message(&*panic)))
        });
    outcome.map_err(|problem| Error::Splitter { kernel: launch.name(), problem })
}
