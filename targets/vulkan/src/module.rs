//! Modules, and the pipelines that the driver builds of them.

use std::ffi::CStr;
use std::sync::{Arc, Mutex};

use ash::vk;
use raddle_kernel::cache::Store;
use raddle_kernel::ir;
use raddle_kernel::vulkan::{Habits, Variables};
use raddle_mux::{Error, ErrorKind, Result, Specialization, lock};

use crate::context::Context;
use crate::loader::During;
use crate::memory::Buffer;

/// The section of the kernel cache.
pub const CACHE: &str = "vulkan";

/// Gives the driver's habits, once a kernel needs them.
pub type FindHabits = fn(&Arc<Context>) -> Result<Habits>;

pub struct Module {
    pub context: Arc<Context>,
    pub ir: ir::Module,
    pub variables: Variables,
    pub store: Store,
    pub checked: bool,
    pub habits: FindHabits,
    /// The module as it came, specialized, if the driver might be given that.
    pub spirv: Option<Vec<u8>>,
    block: Mutex<Option<Buffer>>,
}

impl Module {
    pub fn new(
        context: Arc<Context>,
        spirv: &[u8],
        specialization: &[Specialization],
        checked: bool,
        habits: FindHabits,
    ) -> Result<Self> {
        let values = Vec::from_iter(specialization.iter().map(|value| (value.id, value.bits)));
        let ir = raddle_kernel::read(spirv, &values)
            .map_err(|error| Error::new(ErrorKind::Compile, error))?;
        let specialize = |spirv: Vec<u8>, &(id, bits): &(u32, u64)| {
            let size = ir.spec_constants.iter().find(|constant| constant.id == id)?.ty.size();
            raddle_kernel::specialize(&spirv, id, &bits.to_le_bytes()[..size as usize]).ok()
        };
        let is_plain = !checked
            && context.description.takes_shaders
            && ir.kernels.iter().any(|it| it.signature.is_shader);
        let spirv = is_plain.then(|| values.iter().try_fold(spirv.to_vec(), specialize)).flatten();
        Ok(Self { checked, spirv, ..Self::of(context, ir, habits) })
    }

    /// One that is unchecked, and is always written.
    pub fn of(context: Arc<Context>, ir: ir::Module, habits: FindHabits) -> Self {
        let (variables, store) = (Variables::new(&ir), Store::new(CACHE));
        Self {
            context,
            ir,
            variables,
            store,
            checked: false,
            habits,
            spirv: None,
            block: Mutex::default(),
        }
    }

    /// Where its variables and constants lie on the device.
    pub fn variables_address(&self) -> Result<u64> {
        let mut block = lock(&self.block);
        if block.is_none() && self.variables.size() > 0 {
            *block = Some(Buffer::holding(&self.context.gpu, self.variables.size(), |address| {
                self.variables
                    .initial(&self.ir, address)
                    .map_err(|error| Error::new(ErrorKind::OutOfMemory, error))
            })?);
        }
        Ok(block.as_ref().map_or(0, |block| block.address))
    }

    /// The driver's build of a shader, by way of what it saved the last time.
    ///
    /// # Safety
    /// The shader is valid for the device and the layout, and has an entry point of this name.
    pub unsafe fn build(
        &self,
        spirv: &[u32],
        name: &CStr,
        layout: vk::PipelineLayout,
    ) -> Result<vk::Pipeline> {
        let (device, description) = (&self.context.device, &self.context.description);
        let mut key = blake3::Hasher::new();
        let key = key
            .update(description.identity.as_bytes())
            .update(name.to_bytes_with_nul())
            .update(bytemuck::cast_slice(spirv))
            .finalize();
        let saved = self.store.load(key.as_bytes());
        let contents = vk::PipelineCacheCreateInfo::default()
            .initial_data(saved.as_deref().unwrap_or_default());
        // SAFETY: the caller vouches for the shader, and the saved bytes are what this very driver
        // gave. The pipeline needs neither object once it is made.
        unsafe {
            let shader = vk::ShaderModuleCreateInfo::default().code(spirv);
            let shader =
                device.create_shader_module(&shader, None).during("vkCreateShaderModule")?;
            let cache = device.create_pipeline_cache(&contents, None).unwrap_or_default();
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(vk::ShaderStageFlags::COMPUTE)
                .module(shader)
                .name(name);
            let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout);
            let made =
                device.create_compute_pipelines(cache, &[info], None).map_err(|(_, status)| status);
            if saved.is_none()
                && made.is_ok()
                && cache != vk::PipelineCache::null()
                && let Ok(contents) = device.get_pipeline_cache_data(cache)
            {
                self.store.store(key.as_bytes(), contents);
            }
            device.destroy_pipeline_cache(cache, None);
            device.destroy_shader_module(shader, None);
            Ok(made.during("vkCreateComputePipelines")?[0])
        }
    }
}
