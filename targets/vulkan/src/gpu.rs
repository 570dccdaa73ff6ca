//! Vulkan's device and its memory. They live as long as the process.

use std::sync::{Arc, Mutex, OnceLock};

use ash::vk;
use gpu_allocator::AllocationSizes;
use gpu_allocator::vulkan::{Allocator, AllocatorCreateDesc};
use raddle_mux::{Error, ErrorKind, Result};

use crate::describe::{Description, Features};
use crate::loader::During;

/// The blocks that smaller buffers are cut from.
const BLOCK_BYTES: u64 = 64 << 20;

pub struct Gpu {
    pub description: Arc<Description>,
    pub device: ash::Device,
    pub allocator: Mutex<Allocator>,
    /// Why it can do no more work.
    pub lost: OnceLock<Error>,
}

impl Gpu {
    /// With `computing` of its queues that compute, and one for transfers if it has such.
    pub fn new(description: Arc<Description>, computing: u32) -> Result<Self> {
        let Description { instance, physical, compute, transfer, .. } = &*description;
        let priorities = vec![1.0; computing.min(compute.queues) as usize];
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
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: instance.clone(),
            device: device.clone(),
            physical_device: *physical,
            debug_settings: Default::default(),
            buffer_device_address: description.features.contains(&"bufferDeviceAddress"),
            allocation_sizes: AllocationSizes::new(BLOCK_BYTES, BLOCK_BYTES),
        });
        let allocator = Mutex::new(allocator.map_err(|error| Error::new(ErrorKind::Other, error))?);
        Ok(Self { description, device, allocator, lost: OnceLock::new() })
    }

    /// A layout of these sets, and of all the push constants that we use.
    ///
    /// # Safety
    /// The sets are the device's, and within its limits.
    pub unsafe fn layout(&self, sets: &[vk::DescriptorSetLayout]) -> Result<vk::PipelineLayout> {
        let (stage_flags, size) =
            (vk::ShaderStageFlags::COMPUTE, self.description.driver.push_bytes);
        let pushed = [vk::PushConstantRange { stage_flags, offset: 0, size }];
        let info =
            vk::PipelineLayoutCreateInfo::default().set_layouts(sets).push_constant_ranges(&pushed);
        // SAFETY: the caller vouches for the sets, and the device takes that many constants.
        unsafe { self.device.create_pipeline_layout(&info, None) }.during("vkCreatePipelineLayout")
    }
}
