//! A shader that the driver has built as it came, and its launches, which take descriptors.

use std::ffi::CString;
use std::sync::Arc;

use ash::vk;
use raddle_kernel::launch::Grid;
use raddle_kernel::portable::Operand;
use raddle_kernel::reflect::{Binding, DescriptorKind, Signature};
use raddle_mux::written::Arguments;
use raddle_mux::{Error, ErrorKind, Result};

use crate::context::Context;
use crate::descriptors::{Descriptor, Descriptors};
use crate::handover::Terms;
use crate::loader::During;
use crate::memory::Buffer;
use crate::module::Module;
use crate::watch::{self, Flag};

const STAGE: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE;

fn descriptor_type(kind: DescriptorKind) -> vk::DescriptorType {
    match kind {
        DescriptorKind::UniformBuffer => vk::DescriptorType::UNIFORM_BUFFER,
        _ => vk::DescriptorType::STORAGE_BUFFER,
    }
}

pub struct Shader {
    pub name: String,
    pub terms: Terms,
    context: Arc<Context>,
    pipeline: vk::Pipeline,
    layout: vk::PipelineLayout,
    sets: Vec<vk::DescriptorSetLayout>,
}

impl Shader {
    /// # Safety
    /// `spirv`, which has this shader, may be handed over on these terms.
    pub unsafe fn new(
        module: &Module,
        mut spirv: Vec<u32>,
        signature: &Signature,
        terms: Terms,
    ) -> Result<Self> {
        let (context, mut sets) = (module.context.clone(), Vec::<Vec<_>>::new());
        for parameter in &signature.parameters {
            if let Some(Binding::Descriptor { set, binding, kind, .. }) = parameter.binding {
                sets.resize(sets.len().max(set as usize + 1), Vec::new());
                let binding =
                    vk::DescriptorSetLayoutBinding::default().binding(binding).stage_flags(STAGE);
                sets[set as usize]
                    .push(binding.descriptor_type(descriptor_type(kind)).descriptor_count(1));
            }
        }
        if terms.is_watched {
            spirv = watch::watched(&spirv, &signature.name, sets.len() as u32)
                .ok_or_else(|| Error::new(ErrorKind::Compile, "its loops cannot be watched"))?;
            sets.push(vec![watch::binding()]);
        }
        let name = CString::new(&*signature.name)
            .map_err(|error| Error::new(ErrorKind::Compile, error))?;
        let (pipeline, layout) = Default::default();
        let mut shader = Self {
            name: signature.name.clone(),
            terms,
            context,
            pipeline,
            layout,
            sets: Vec::new(),
        };
        // SAFETY: the sets are within the device's limits, and are those of the shader.
        unsafe {
            for bindings in &sets {
                let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(bindings);
                let set = shader.context.device.create_descriptor_set_layout(&info, None);
                shader.sets.push(set.during("vkCreateDescriptorSetLayout")?);
            }
            shader.layout = shader.context.gpu.layout(&shader.sets)?;
            shader.pipeline = module.build(&spirv, &name, shader.layout)?;
        }
        Ok(shader)
    }
}

impl Drop for Shader {
    fn drop(&mut self) {
        let device = &self.context.device;
        // SAFETY: each command buffer that names them holds this. Any may be null.
        unsafe {
            device.destroy_pipeline(self.pipeline, None);
            device.destroy_pipeline_layout(self.layout, None);
            self.sets.iter().for_each(|&set| device.destroy_descriptor_set_layout(set, None));
        }
    }
}

/// A launch as one dispatch of Vulkan's.
pub struct Plain {
    groups: [u32; 3],
    descriptors: Vec<Descriptor>,
    constants: Vec<u8>,
}

impl Plain {
    /// `None` unless it is all of a grid of whole groups, within the device's limits, and on regions
    /// that do not overlap: a driver takes its descriptors not to.
    pub fn new(
        context: &Context,
        signature: &Signature,
        grid: &Grid,
        arguments: &Arguments<'_, Buffer>,
    ) -> Option<Self> {
        let limits = &context.description.limits;
        let is_plain = |d: usize| {
            grid.offset[d] == 0
                && grid.group_count[d] <= limits.max_compute_work_group_count[d].into()
                && grid.group_count[d] * u64::from(grid.local[d]) == grid.global[d]
        };
        (0..3).all(is_plain).then_some(())?;
        let groups = grid.group_count.map(|count| count as u32);
        let (mut plain, mut spans) =
            (Self { groups, descriptors: Vec::new(), constants: Vec::new() }, Vec::new());
        for ((parameter, operand), buffer) in
            signature.parameters.iter().zip(&arguments.operands).zip(&arguments.buffers)
        {
            if let Operand::Buffer { base, offset, size } = *operand {
                spans.push((base + offset, size));
            }
            match (parameter.binding?, *operand) {
                (
                    Binding::Descriptor { set, binding, kind, .. },
                    Operand::Buffer { offset, size, .. },
                ) => {
                    let (alignment, most) = match kind {
                        DescriptorKind::UniformBuffer => (
                            limits.min_uniform_buffer_offset_alignment,
                            limits.max_uniform_buffer_range,
                        ),
                        _ => (
                            limits.min_storage_buffer_offset_alignment,
                            limits.max_storage_buffer_range,
                        ),
                    };
                    (offset.is_multiple_of(alignment) && (1..=most.into()).contains(&size))
                        .then_some(())?;
                    let region = vk::DescriptorBufferInfo {
                        buffer: buffer.as_ref()?.raw,
                        offset,
                        range: size,
                    };
                    plain.descriptors.push((set, binding, descriptor_type(kind), region));
                }
                (Binding::PushConstant { offset, size }, Operand::Value(bytes)) => {
                    plain.push(offset, bytes.get(..size as usize)?)
                }
                // A reference may state an alignment of up to that of any vector.
                (
                    Binding::PushConstant { offset: at, .. },
                    Operand::Buffer { base, offset, .. },
                ) if offset.is_multiple_of(32) => {
                    plain.push(at, &(base + offset).to_le_bytes());
                }
                _ => return None,
            }
        }
        spans.sort_unstable();
        spans.is_sorted_by(|a, b| a.0 + a.1 <= b.0).then_some(plain)
    }

    fn push(&mut self, offset: u32, bytes: &[u8]) {
        let end = offset as usize + bytes.len();
        self.constants.resize(self.constants.len().max(end.next_multiple_of(4)), 0);
        self.constants[offset as usize..end].copy_from_slice(bytes);
    }
}

/// A plain launch with its descriptor sets.
pub struct NativeRun {
    pub shader: Arc<Shader>,
    launch: Plain,
    descriptors: Descriptors,
}

impl NativeRun {
    /// `launch` is one of this shader.
    pub fn new(shader: Arc<Shader>, launch: Plain) -> Result<Self> {
        let layouts = &shader.sets[..shader.sets.len() - usize::from(shader.terms.is_watched)];
        // SAFETY: a plain launch has a region that suits each of the shader's bindings.
        let descriptors =
            unsafe { Descriptors::new(&shader.context.gpu, layouts, &launch.descriptors) }?;
        Ok(Self { shader, launch, descriptors })
    }

    /// # Safety
    /// `commands` are being recorded. There is a flag if the shader is watched.
    pub unsafe fn record(&self, commands: vk::CommandBuffer, flag: Option<&Flag>) {
        let (Shader { context, pipeline, layout, .. }, [x, y, z]) =
            (&*self.shader, self.launch.groups);
        let (device, point) = (&context.device, vk::PipelineBindPoint::COMPUTE);
        let flag = flag.filter(|_| self.shader.terms.is_watched).map(Flag::set);
        let sets = Vec::from_iter(self.descriptors.sets.iter().copied().chain(flag));
        // SAFETY: the sets and the constants are those of the layout, and the counts are within limits.
        unsafe {
            device.cmd_bind_pipeline(commands, point, *pipeline);
            if !sets.is_empty() {
                device.cmd_bind_descriptor_sets(commands, point, *layout, 0, &sets, &[]);
            }
            if !self.launch.constants.is_empty() {
                device.cmd_push_constants(commands, *layout, STAGE, 0, &self.launch.constants);
            }
            device.cmd_dispatch(commands, x, y, z);
        }
    }
}
