//! What commands bring back to the host.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;
use raddle_mux::cpu::Memory;

use crate::Result;
use crate::callback::{self, RecordingId};
use crate::region::{host_memory, host_vector};
use crate::step::HostBytes;
use crate::usage::Usage;

/// Where [`Recorder::read`](crate::Recorder::read) puts its elements. They are zero until the
/// command has run.
#[derive(Clone)]
pub struct Readback<T> {
    memory: Arc<Memory>,
    usage: Arc<Usage>,
    recording: RecordingId,
    element: PhantomData<fn() -> T>,
}

impl<T: Pod> Readback<T> {
    /// Room for `bytes`, which are whole elements.
    pub(crate) fn new(bytes: usize, recording: RecordingId) -> Result<Self> {
        let memory = Arc::new(host_memory(bytes)?);
        Ok(Self { memory, usage: Arc::default(), recording, element: PhantomData })
    }

    pub(crate) fn bytes(&self) -> HostBytes {
        HostBytes::owned(self.memory.clone(), Some(self.usage.clone()))
    }

    /// A copy of what was last read. Wait for the submission first: that says whether it worked. A
    /// later callback of the same command buffer may call this too.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let size = self.memory.size();
        let mut elements = host_vector::<T>(size / size_of::<T>())?;
        let is_between_commands = callback::current() == Some(self.recording);
        let _mapping =
            if is_between_commands { None } else { Some(self.usage.map(0..size, false)?) };
        // SAFETY: the vector has room, any bits are a valid `T`, and the command is not running.
        unsafe {
            self.memory.address().copy_to_nonoverlapping(elements.as_mut_ptr().cast(), size);
            elements.set_len(size / size_of::<T>());
        }
        Ok(elements)
    }
}

impl<T> fmt::Debug for Readback<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Readback({} bytes)", self.memory.size())
    }
}

/// Where a command puts the value of a device's clock, or of one of its counters.
#[derive(Clone, Debug)]
pub struct Query(pub(crate) Readback<u64>);

impl Query {
    /// The value when the command last ran, or 0 if it has not. Wait for the submission first.
    pub fn get(&self) -> Result<u64> {
        Ok(self.0.to_vec()?[0])
    }
}
