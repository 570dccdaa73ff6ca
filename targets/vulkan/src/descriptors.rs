//! Descriptor sets, with a pool of their own.

use std::sync::Arc;

use ash::vk;
use raddle_mux::Result;

use crate::gpu::Gpu;
use crate::loader::During;

/// A set, a binding, its type, and its region.
pub type Descriptor = (u32, u32, vk::DescriptorType, vk::DescriptorBufferInfo);

pub struct Descriptors {
    gpu: Arc<Gpu>,
    pool: vk::DescriptorPool,
    pub sets: Vec<vk::DescriptorSet>,
}

impl Descriptors {
    /// # Safety
    /// There is a descriptor for each binding of the layouts, whose region suits it.
    pub unsafe fn new(
        gpu: &Arc<Gpu>,
        layouts: &[vk::DescriptorSetLayout],
        descriptors: &[Descriptor],
    ) -> Result<Self> {
        let mut made =
            Self { gpu: gpu.clone(), pool: vk::DescriptorPool::null(), sets: Vec::new() };
        let device = &gpu.device;
        if layouts.is_empty() {
            return Ok(made);
        }
        let sizes = Vec::from_iter(
            descriptors.iter().map(|it| vk::DescriptorPoolSize { ty: it.2, descriptor_count: 1 }),
        );
        // SAFETY: the pool has room for just these sets, and the caller vouches for the rest.
        unsafe {
            let info = vk::DescriptorPoolCreateInfo::default()
                .max_sets(layouts.len() as u32)
                .pool_sizes(&sizes);
            made.pool =
                device.create_descriptor_pool(&info, None).during("vkCreateDescriptorPool")?;
            let info = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(made.pool)
                .set_layouts(layouts);
            made.sets =
                device.allocate_descriptor_sets(&info).during("vkAllocateDescriptorSets")?;
            let writes = descriptors.iter().map(|(set, binding, ty, region)| {
                let write = vk::WriteDescriptorSet::default()
                    .dst_set(made.sets[*set as usize])
                    .dst_binding(*binding);
                write.descriptor_type(*ty).buffer_info(std::slice::from_ref(region))
            });
            device.update_descriptor_sets(&Vec::from_iter(writes), &[]);
        }
        Ok(made)
    }
}

impl Drop for Descriptors {
    fn drop(&mut self) {
        // SAFETY: no unfinished work names the sets. The pool may be null.
        unsafe { self.gpu.device.destroy_descriptor_pool(self.pool, None) }
    }
}
