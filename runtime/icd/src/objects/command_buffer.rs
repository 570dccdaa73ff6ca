//! The command buffers of `cl_khr_command_buffer`. Each is one of Raddle's own.

use std::sync::{Mutex, OnceLock};

use opencl_sys::*;

use super::queue::Queue;
use super::work::{Frozen, Work};
use crate::error::{Listener, Result, refuse};
use crate::handle::{Kind, Object, Shared};
use crate::lock;

pub struct CommandBuffer {
    pub queue: Shared<Queue>,
    pub properties: Vec<cl_command_buffer_properties_khr>,
    /// The work so far, and the number of its commands. That of each is its sync point.
    recording: Mutex<Option<(Work, cl_sync_point_khr)>>,
    finalized: OnceLock<Frozen>,
}

impl Kind for CommandBuffer {
    const NAME: &str = "command buffer";
    const INVALID: cl_int = CL_INVALID_COMMAND_BUFFER_KHR;

    fn listener(&self) -> Option<Listener> {
        self.queue.listener()
    }
}

impl CommandBuffer {
    pub fn new(
        queue: Shared<Queue>,
        properties: Vec<cl_command_buffer_properties_khr>,
    ) -> Shared<Self> {
        let recording = Mutex::new(Some((queue.work(), 0)));
        Object::new(Self { queue, properties, recording, finalized: OnceLock::new() })
    }

    /// Adds a command that follows the sync points in `waits`, and gives its own.
    pub fn record(
        &self,
        waits: &[cl_sync_point_khr],
        record: impl FnOnce(&Shared<Queue>, &mut Work) -> Result<()>,
    ) -> Result<cl_sync_point_khr> {
        let mut recording = lock(&self.recording);
        let Some((work, count)) = &mut *recording else {
            refuse!(CL_INVALID_OPERATION, "the command buffer has been finalized");
        };
        if let Some(point) = waits.iter().find(|point| !(1..=*count).contains(point)) {
            refuse!(CL_INVALID_SYNC_POINT_WAIT_LIST_KHR, "no command has the sync point {point}");
        }
        work.attempt(|work| record(&self.queue, work))?;
        *count += 1;
        Ok(*count)
    }

    pub fn finalize(&self) -> Result<()> {
        let Some((work, _)) = lock(&self.recording).take() else {
            refuse!(CL_INVALID_OPERATION, "the command buffer has been finalized");
        };
        self.finalized.get_or_init(|| work.finish());
        Ok(())
    }

    pub fn finalized(&self) -> Option<&Frozen> {
        self.finalized.get()
    }
}
