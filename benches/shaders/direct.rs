//! Runs a shader straight on Vulkan, as a program with no runtime would: its commands are recorded
//! once, and each run is a submission and a wait for a fence.
//!
//! Only the large objects are destroyed; the process ends soon after.

use ash::vk;

use crate::Result;

pub struct Gpu {
    pub name: String,
    device: ash::Device,
    memory: vk::PhysicalDeviceMemoryProperties,
    queue: vk::Queue,
    pool: vk::CommandPool,
    fence: vk::Fence,
}

/// A shader with its buffers, ready to run.
pub struct Dispatch<'a> {
    gpu: &'a Gpu,
    commands: vk::CommandBuffer,
    buffers: Vec<Buffer<'a>>,
}

struct Buffer<'a> {
    gpu: &'a Gpu,
    raw: vk::Buffer,
    memory: vk::DeviceMemory,
    words: usize,
}

impl Gpu {
    /// The first device whose name starts with `name`.
    pub fn open(name: &str) -> Result<Self> {
        // SAFETY: the system's loader has this function and is never unloaded. Each call is given
        // live objects, and lists of the stated lengths.
        unsafe {
            let loader = Box::leak(Box::new(libloading::Library::new("libvulkan.so.1")?));
            let get_instance_proc_addr = *loader.get("vkGetInstanceProcAddr")?;
            let entry = ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr });
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
            let info = vk::InstanceCreateInfo::default().application_info(&application);
            let instance = entry.create_instance(&info, None)?;
            let named = |physical| {
                let properties = instance.get_physical_device_properties(physical);
                let own = properties.device_name_as_c_str().ok()?.to_str().ok()?;
                own.starts_with(name).then(|| (physical, own.to_owned()))
            };
            let found = instance.enumerate_physical_devices()?.into_iter().find_map(named);
            let (physical, name) = found.ok_or_else(|| format!("no Vulkan device is {name}"))?;
            let families = instance.get_physical_device_queue_family_properties(physical);
            let computes =
                |it: &vk::QueueFamilyProperties| it.queue_flags.contains(vk::QueueFlags::COMPUTE);
            let family = families.iter().position(computes).ok_or("no queue computes")? as u32;
            let queues = [vk::DeviceQueueCreateInfo::default()
                .queue_family_index(family)
                .queue_priorities(&[1.0])];
            let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
            let device = instance.create_device(physical, &info, None)?;
            let info = vk::CommandPoolCreateInfo::default().queue_family_index(family);
            Ok(Self {
                name,
                memory: instance.get_physical_device_memory_properties(physical),
                queue: device.get_device_queue(family, 0),
                pool: device.create_command_pool(&info, None)?,
                fence: device.create_fence(&Default::default(), None)?,
                device,
            })
        }
    }

    fn buffer(&self, words: usize, flags: vk::MemoryPropertyFlags) -> Result<Buffer<'_>> {
        use vk::BufferUsageFlags as Usage;
        let usage = Usage::STORAGE_BUFFER | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        let info = vk::BufferCreateInfo::default().size(4 * words as u64).usage(usage);
        // SAFETY: the memory is of a type and a size that the buffer asks for.
        unsafe {
            let raw = self.device.create_buffer(&info, None)?;
            let needs = self.device.get_buffer_memory_requirements(raw);
            let suits = |(index, ty): (usize, &vk::MemoryType)| {
                needs.memory_type_bits >> index & 1 == 1 && ty.property_flags.contains(flags)
            };
            let index = self.memory.memory_types.iter().enumerate().position(suits);
            let info = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(index.ok_or("no memory suits a buffer")? as u32);
            let memory = self.device.allocate_memory(&info, None)?;
            self.device.bind_buffer_memory(raw, memory, 0)?;
            Ok(Buffer { gpu: self, raw, memory, words })
        }
    }

    /// Commands whose writes are seen by all that follows, and by the host.
    fn record(&self, record: impl FnOnce(vk::CommandBuffer)) -> Result<vk::CommandBuffer> {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(self.pool)
            .command_buffer_count(1);
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE);
        let (all, flags) = (Stage::ALL_COMMANDS, Default::default());
        // SAFETY: the commands are new, and only this thread uses the pool.
        unsafe {
            let commands = self.device.allocate_command_buffers(&info)?[0];
            self.device.begin_command_buffer(commands, &Default::default())?;
            record(commands);
            self.device.cmd_pipeline_barrier(
                commands,
                all,
                all | Stage::HOST,
                flags,
                &[barrier],
                &[],
                &[],
            );
            self.device.end_command_buffer(commands)?;
            Ok(commands)
        }
    }

    fn run(&self, commands: vk::CommandBuffer) -> Result<()> {
        let all = [commands];
        let submission = vk::SubmitInfo::default().command_buffers(&all);
        // SAFETY: what the commands use outlives the wait, and the fence is left unsignalled.
        unsafe {
            self.device.queue_submit(self.queue, &[submission], self.fence)?;
            self.device.wait_for_fences(&[self.fence], true, u64::MAX)?;
            Ok(self.device.reset_fences(&[self.fence])?)
        }
    }

    /// `groups` of the shader `main`, whose bindings start as `data`.
    pub fn dispatch(
        &self,
        spirv: &[u8],
        groups: [u32; 2],
        data: &[Vec<u32>],
        push_constants: &[u32],
    ) -> Result<Dispatch<'_>> {
        const KIND: vk::DescriptorType = vk::DescriptorType::STORAGE_BUFFER;
        const STAGE: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE;
        const POINT: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;
        let upload = |words: &Vec<u32>| {
            let buffer = self.buffer(words.len(), vk::MemoryPropertyFlags::DEVICE_LOCAL)?;
            buffer.transfer(Some(words)).map(|_| buffer)
        };
        let buffers = data.iter().map(upload).collect::<Result<Vec<_>>>()?;
        let (device, count) = (&self.device, data.len() as u32);
        let code = ash::util::read_spv(&mut std::io::Cursor::new(spirv))?;
        let binding =
            vk::DescriptorSetLayoutBinding::default().descriptor_type(KIND).descriptor_count(1);
        let bindings =
            Vec::from_iter((0..count).map(|index| binding.binding(index).stage_flags(STAGE)));
        let ranges = [vk::PushConstantRange::default().stage_flags(STAGE).size(128)];
        let sizes = [vk::DescriptorPoolSize { ty: KIND, descriptor_count: count }];
        let whole = |it: &Buffer<'_>| {
            vk::DescriptorBufferInfo::default().buffer(it.raw).range(vk::WHOLE_SIZE)
        };
        let wholes = Vec::from_iter(buffers.iter().map(whole));
        // SAFETY: the layout is that of the shader, which is ours and stays within its buffers.
        unsafe {
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            let layouts = [device.create_descriptor_set_layout(&info, None)?];
            let info = vk::PipelineLayoutCreateInfo::default()
                .set_layouts(&layouts)
                .push_constant_ranges(&ranges);
            let layout = device.create_pipeline_layout(&info, None)?;
            let module = device
                .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&code), None)?;
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(STAGE)
                .module(module)
                .name(c"main");
            let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout);
            let pipelines = device.create_compute_pipelines(Default::default(), &[info], None);
            let pipeline = pipelines.map_err(|(_, error)| error)?[0];
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
            let pool = device.create_descriptor_pool(&info, None)?;
            let info = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(pool)
                .set_layouts(&layouts);
            let sets = device.allocate_descriptor_sets(&info)?;
            let write = vk::WriteDescriptorSet::default().dst_set(sets[0]).descriptor_type(KIND);
            device.update_descriptor_sets(&[write.buffer_info(&wholes)], &[]);
            let commands = self.record(|commands| {
                device.cmd_bind_pipeline(commands, POINT, pipeline);
                device.cmd_bind_descriptor_sets(commands, POINT, layout, 0, &sets, &[]);
                if !push_constants.is_empty() {
                    let bytes = raddle::bytemuck::cast_slice(push_constants);
                    device.cmd_push_constants(commands, layout, STAGE, 0, bytes);
                }
                device.cmd_dispatch(commands, groups[0], groups[1], 1);
            })?;
            Ok(Dispatch { gpu: self, commands, buffers })
        }
    }
}

impl Dispatch<'_> {
    pub fn run(&self) -> Result<()> {
        self.gpu.run(self.commands)
    }

    /// The words of the first buffer.
    pub fn results(&self) -> Result<Vec<u32>> {
        self.buffers[0].transfer(None)
    }
}

impl Buffer<'_> {
    /// Writes `new` if there is any, and gives the contents.
    fn transfer(&self, new: Option<&[u32]>) -> Result<Vec<u32>> {
        use vk::MemoryPropertyFlags as Flags;
        let (gpu, size) = (self.gpu, 4 * self.words as u64);
        let staging = gpu.buffer(self.words, Flags::HOST_VISIBLE | Flags::HOST_COHERENT)?;
        let (from, to) =
            if new.is_some() { (staging.raw, self.raw) } else { (self.raw, staging.raw) };
        let whole = [vk::BufferCopy::default().size(size)];
        // SAFETY: both buffers have this size, and the host keeps out of the mapping during the copy.
        unsafe {
            let mapped = gpu.device.map_memory(staging.memory, 0, size, Default::default())?;
            let words = || std::slice::from_raw_parts_mut(mapped.cast::<u32>(), self.words);
            new.inspect(|new| words().copy_from_slice(new));
            gpu.run(
                gpu.record(|commands| gpu.device.cmd_copy_buffer(commands, from, to, &whole))?,
            )?;
            Ok(words().to_vec())
        }
    }
}

impl Drop for Buffer<'_> {
    fn drop(&mut self) {
        // SAFETY: each run is waited for, so nothing is using them.
        unsafe {
            self.gpu.device.destroy_buffer(self.raw, None);
            self.gpu.device.free_memory(self.memory, None);
        }
    }
}
