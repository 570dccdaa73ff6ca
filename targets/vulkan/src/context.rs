//! What a device has once it is used: the things that all work shares. It lives as long as the
//! process.

use std::ops::Deref;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use ash::vk;
use raddle_kernel::vulkan::Habits;
use raddle_mux::Result;

use crate::describe::Description;
use crate::gpu::Gpu;
use crate::queue::{Queue, SharedQueue};
use crate::slot::Slots;

/// One for each lane.
const MAX_COMPUTE_QUEUES: u32 = 3;

pub struct Context {
    pub gpu: Arc<Gpu>,
    /// That of every shader of ours: push constants alone.
    pub layout: vk::PipelineLayout,
    /// For transfers that their caller waits for, on the transfer queue if there is one.
    pub errands: Queue,
    pub errand_slots: Slots,
    pub slots: Slots,
    pub habits: OnceLock<Habits>,
    computing: Vec<SharedQueue>,
    queues_made: AtomicUsize,
    /// The first reading of its clock, and when that was.
    first_tick: OnceLock<(u64, Instant)>,
}

impl Deref for Context {
    type Target = Gpu;

    fn deref(&self) -> &Gpu {
        &self.gpu
    }
}

impl Context {
    pub fn new(description: Arc<Description>) -> Result<Self> {
        let count = description.compute.queues.min(MAX_COMPUTE_QUEUES);
        let gpu = Arc::new(Gpu::new(description, count)?);
        let (device, Description { compute, transfer, .. }) = (&gpu.device, &*gpu.description);
        // SAFETY: there are no sets.
        let layout = unsafe { gpu.layout(&[]) }?;
        // SAFETY: the device was made with each queue that is asked for.
        let shared =
            |family, index| Arc::new(Mutex::new(unsafe { device.get_device_queue(family, index) }));
        let computing = Vec::from_iter((0..count).map(|index| shared(compute.index, index)));
        let errands = transfer
            .map_or(computing[computing.len() - 1].clone(), |family| shared(family.index, 0));
        let (habits, queues_made, first_tick) = Default::default();
        Ok(Self {
            errands: Queue::new(device, errands)?,
            errand_slots: Slots::new(transfer.unwrap_or(*compute).index),
            slots: Slots::new(compute.index),
            gpu,
            layout,
            habits,
            computing,
            queues_made,
            first_tick,
        })
    }

    /// A new queue that computes. They share out those of the device.
    pub fn queue(&self) -> Result<Queue> {
        let turn = self.queues_made.fetch_add(1, Ordering::Relaxed) % self.computing.len();
        Queue::new(&self.device, self.computing[turn].clone())
    }

    /// A recent reading of the device's clock, in nanoseconds. A narrow clock wraps within hours,
    /// and the host's tells how often it has.
    pub fn nanoseconds(&self, ticks: u64) -> u64 {
        let (period, bits) = self.description.clock;
        let (first, at) = *self.first_tick.get_or_init(|| (ticks, Instant::now()));
        let (span, expected) =
            (2f64.powi(bits as i32), first as f64 + at.elapsed().as_nanos() as f64 / period);
        let wraps = ((expected - ticks as f64) / span).round().max(0.0);
        let since = (i128::from(ticks) - i128::from(first)) as f64 + wraps * span;
        ((first as f64 * period) as u64).saturating_add_signed((since * period) as i64)
    }
}
