//! One of Vulkan's command buffers, with what a run of it writes to. Slots are used again, and never
//! destroyed.

use std::sync::Mutex;

use ash::vk;
use raddle_mux::{Result, lock};

use crate::loader::During;
use crate::memory::Buffer;
use crate::watch::Flag;

pub struct Slot {
    /// Its own, so that threads record with no lock.
    pool: vk::CommandPool,
    pub commands: vk::CommandBuffer,
    /// These three hold zeros between runs.
    pub report: Option<Buffer>,
    pub prints: Option<Buffer>,
    pub flag: Option<Flag>,
    pub queries: vk::QueryPool,
    query_count: u32,
}

/// The idle slots for one family of queues.
pub struct Slots {
    family: u32,
    idle: Mutex<Vec<Slot>>,
}

impl Slots {
    pub fn new(family: u32) -> Self {
        Self { family, idle: Mutex::default() }
    }

    pub fn take(&self, device: &ash::Device) -> Result<Slot> {
        if let Some(slot) = lock(&self.idle).pop() {
            return Ok(slot);
        }
        // SAFETY: the device has a queue of this family, and no other thread has the pool.
        unsafe {
            let info = vk::CommandPoolCreateInfo::default().queue_family_index(self.family);
            let pool = device.create_command_pool(&info, None).during("vkCreateCommandPool")?;
            let info =
                vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            let made = device
                .allocate_command_buffers(&info)
                .inspect_err(|_| device.destroy_command_pool(pool, None));
            let (commands, queries) =
                (made.during("vkAllocateCommandBuffers")?[0], vk::QueryPool::null());
            Ok(Slot {
                pool,
                commands,
                report: None,
                prints: None,
                flag: None,
                queries,
                query_count: 0,
            })
        }
    }

    /// Takes back a slot that is not pending.
    pub fn give(&self, slot: Slot) {
        lock(&self.idle).push(Slot { prints: None, ..slot });
    }
}

impl Slot {
    /// Has it hold at least `count` timestamps. It is not pending.
    pub fn reserve_queries(&mut self, device: &ash::Device, count: u32) -> Result<()> {
        if count > self.query_count {
            let info = vk::QueryPoolCreateInfo::default()
                .query_type(vk::QueryType::TIMESTAMP)
                .query_count(count);
            // SAFETY: nothing that is pending names the old pool, which may be null.
            unsafe {
                let queries = device.create_query_pool(&info, None).during("vkCreateQueryPool")?;
                device.destroy_query_pool(std::mem::replace(&mut self.queries, queries), None);
            }
            self.query_count = count;
        }
        Ok(())
    }

    /// Records anew. What `record` adds follows all that its queue was given before, and the host
    /// sees what it writes.
    ///
    /// # Safety
    /// The slot is not pending.
    pub unsafe fn record(
        &self,
        device: &ash::Device,
        record: impl FnOnce(vk::CommandBuffer),
    ) -> Result<()> {
        // SAFETY: the pool is this slot's alone, and its one command buffer is not pending.
        unsafe {
            device
                .reset_command_pool(self.pool, vk::CommandPoolResetFlags::empty())
                .during("vkResetCommandPool")?;
            device
                .begin_command_buffer(self.commands, &Default::default())
                .during("vkBeginCommandBuffer")?;
            barrier(device, self.commands);
            record(self.commands);
            order(device, self.commands, vk::PipelineStageFlags::HOST, vk::AccessFlags::HOST_READ);
            device.end_command_buffer(self.commands).during("vkEndCommandBuffer")
        }
    }
}

/// Has all later commands follow all earlier ones.
///
/// # Safety
/// `commands` are being recorded.
pub unsafe fn barrier(device: &ash::Device, commands: vk::CommandBuffer) {
    let access = vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE;
    // SAFETY: the conditions are the same.
    unsafe { order(device, commands, vk::PipelineStageFlags::ALL_COMMANDS, access) }
}

/// # Safety
/// As for [`barrier`].
unsafe fn order(
    device: &ash::Device,
    commands: vk::CommandBuffer,
    stage: vk::PipelineStageFlags,
    access: vk::AccessFlags,
) {
    let memory = [vk::MemoryBarrier::default()
        .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
        .dst_access_mask(access)];
    let (all, none) = (vk::PipelineStageFlags::ALL_COMMANDS, vk::DependencyFlags::empty());
    // SAFETY: the caller vouches for the commands, and every family has these stages.
    unsafe { device.cmd_pipeline_barrier(commands, all, stage, none, &memory, &[], &[]) }
}
