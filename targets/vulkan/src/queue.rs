//! Submitting and waiting. Each queue counts its submissions on a timeline semaphore.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use ash::vk;
use raddle_mux::{Error, ErrorKind, Result, lock};

use crate::gpu::Gpu;
use crate::loader::During;

/// How often a waiting thread looks whether another has found the device lost.
const PATIENCE_NANOSECONDS: u64 = 500_000_000;

/// A queue of the device's, which one thread at a time may submit to.
pub type SharedQueue = Arc<Mutex<vk::Queue>>;

/// Submissions that run in order, as each starts with a barrier.
pub struct Queue {
    shared: SharedQueue,
    timeline: vk::Semaphore,
    /// It changes only under the lock of `shared`.
    submitted: AtomicU64,
}

/// The end of a submission.
#[derive(Clone, Copy)]
pub struct Event {
    timeline: vk::Semaphore,
    value: u64,
}

impl Queue {
    pub fn new(device: &ash::Device, shared: SharedQueue) -> Result<Self> {
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        // SAFETY: every device of Vulkan 1.2 has timeline semaphores, and they were turned on.
        let timeline =
            unsafe { device.create_semaphore(&info, None) }.during("vkCreateSemaphore")?;
        Ok(Self { shared, timeline, submitted: AtomicU64::new(0) })
    }

    /// # Safety
    /// The commands are recorded for this queue's family, and are not pending. They, and all that
    /// they name, stay valid until the event has been waited for.
    pub unsafe fn submit(
        &self,
        gpu: &Gpu,
        commands: Option<vk::CommandBuffer>,
        after: &[&Event],
    ) -> Result<Event> {
        gpu.lost.get().cloned().map_or(Ok(()), Err)?;
        let (timelines, values): (Vec<_>, Vec<_>) =
            after.iter().map(|it| (it.timeline, it.value)).unzip();
        let (stages, queue) =
            (vec![vk::PipelineStageFlags::ALL_COMMANDS; after.len()], lock(&self.shared));
        let (own, next) = ([self.timeline], [self.submitted.load(Ordering::Relaxed) + 1]);
        let mut points = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&values)
            .signal_semaphore_values(&next);
        let info = vk::SubmitInfo::default()
            .wait_semaphores(&timelines)
            .wait_dst_stage_mask(&stages)
            .command_buffers(commands.as_slice())
            .signal_semaphores(&own)
            .push_next(&mut points);
        // SAFETY: the queue is locked, each wait's signal has been submitted, and the caller vouches
        // for the commands.
        let submitted = unsafe { gpu.device.queue_submit(*queue, &[info], vk::Fence::null()) };
        submitted.during("vkQueueSubmit").map_err(|error| match error.kind {
            // That alone leaves all as it was.
            ErrorKind::OutOfMemory => error,
            _ => lose(gpu, error),
        })?;
        self.submitted.store(next[0], Ordering::Relaxed);
        Ok(Event { timeline: self.timeline, value: next[0] })
    }
}

impl Event {
    /// Returns once the submission touches no more memory, or the device is lost.
    pub fn wait(&self, gpu: &Gpu) -> Result<()> {
        let (timelines, values) = ([self.timeline], [self.value]);
        let info = vk::SemaphoreWaitInfo::default().semaphores(&timelines).values(&values);
        loop {
            // SAFETY: a queue's semaphore is never destroyed.
            match unsafe { gpu.device.wait_semaphores(&info, PATIENCE_NANOSECONDS) } {
                Err(vk::Result::TIMEOUT) => gpu.lost.get().cloned().map_or(Ok(()), Err)?,
                ended => {
                    return ended.during("vkWaitSemaphores").map_err(|error| lose(gpu, error));
                }
            }
        }
    }
}

/// Gives the first cause for which the device was lost.
fn lose(gpu: &Gpu, cause: Error) -> Error {
    gpu.lost.get_or_init(|| Error::new(ErrorKind::DeviceLost, cause)).clone()
}
