//! What a device has once it is used: Vulkan's device, and the things that all work shares. It lives
//! as long as the process.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use ash::vk;
use gpu_allocator::AllocationSizes;
use gpu_allocator::vulkan::{Allocator, AllocatorCreateDesc};
use raddle_kernel::vulkan::Habits;
use raddle_mux::{Error, ErrorKind, Result};

use crate::describe::{Description, Features};
use crate::loader::During;
use crate::queue::{Queue, SharedQueue};
use crate::slot::Slots;

/// One for each lane.
const MAX_COMPUTE_QUEUES: u32 = 3;
/// The blocks that smaller buffers are cut from.
const BLOCK_BYTES: u64 = 64 << 20;

pub struct Context {
    pub description: Arc<Description>,
    pub device: ash::Device,
    pub allocator: Mutex<Allocator>,
    /// That of every shader of ours: push constants alone.
    pub layout: vk::PipelineLayout,
    /// For transfers that their caller waits for, on the transfer queue if there is one.
    pub errands: Queue,
    pub errand_slots: Slots,
    pub slots: Slots,
    pub habits: OnceLock<Habits>,
    /// Why it can do no more work.
    pub lost: OnceLock<Error>,
    computing: Vec<SharedQueue>,
    queues_made: AtomicUsize,
    /// The first reading of its clock, and when that was.
    first_tick: OnceLock<(u64, Instant)>,
}

impl Context {
    pub fn new(description: Arc<Description>) -> Result<Self> {
        let Description { instance, physical, compute, transfer, .. } = &*description;
        let priorities = vec![1.0; compute.queues.min(MAX_COMPUTE_QUEUES) as usize];
        let wanted = |family, count| {
            vk::DeviceQueueCreateInfo::default()
                .queue_family_index(family)
                .queue_priorities(&priorities[..count])
        };
        let mut queues = vec![wanted(compute.index, priorities.len())];
        queues.extend(transfer.map(|family| wanted(family.index, 1)));
        let Features { first, mut second, mut third } = Features::named(&description.features);
        let extensions = Vec::from_iter(description.extensions.iter().map(|name| name.as_ptr()));
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions)
            .enabled_features(&first)
            .push_next(&mut second)
            .push_next(&mut third);
        // SAFETY: the device has these queues, features and extensions.
        let device =
            unsafe { instance.create_device(*physical, &info, None) }.during("vkCreateDevice")?;
        // SAFETY: there are no sets.
        let layout = unsafe { layout(&device, &description, &[]) }?;
        // SAFETY: the device was made with each queue that is asked for.
        let shared =
            |family, index| Arc::new(Mutex::new(unsafe { device.get_device_queue(family, index) }));
        let computing =
            Vec::from_iter((0..priorities.len() as u32).map(|index| shared(compute.index, index)));
        let errands = transfer
            .map_or(computing[computing.len() - 1].clone(), |family| shared(family.index, 0));
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: instance.clone(),
            device: device.clone(),
            physical_device: *physical,
            debug_settings: Default::default(),
            buffer_device_address: description.features.contains(&"bufferDeviceAddress"),
            allocation_sizes: AllocationSizes::new(BLOCK_BYTES, BLOCK_BYTES),
        });
        let (habits, lost, queues_made, first_tick) = Default::default();
        Ok(Self {
            allocator: Mutex::new(allocator.map_err(|error| Error::new(ErrorKind::Other, error))?),
            errands: Queue::new(&device, errands)?,
            errand_slots: Slots::new(transfer.unwrap_or(*compute).index),
            slots: Slots::new(compute.index),
            description: description.clone(),
            device,
            layout,
            habits,
            lost,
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

/// A layout of these sets, and of all the push constants that we use.
///
/// # Safety
/// The sets are the device's, and within its limits.
pub unsafe fn layout(
    device: &ash::Device,
    description: &Description,
    sets: &[vk::DescriptorSetLayout],
) -> Result<vk::PipelineLayout> {
    let (stage_flags, size) = (vk::ShaderStageFlags::COMPUTE, description.driver.push_bytes);
    let pushed = [vk::PushConstantRange { stage_flags, offset: 0, size }];
    let info =
        vk::PipelineLayoutCreateInfo::default().set_layouts(sets).push_constant_ranges(&pushed);
    // SAFETY: the caller vouches for the sets, and the device takes that many constants.
    unsafe { device.create_pipeline_layout(&info, None) }.during("vkCreatePipelineLayout")
}
