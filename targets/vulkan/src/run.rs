//! The dispatches of a shader that we wrote.

use std::sync::Arc;

use ash::vk;

use crate::context::Context;
use crate::kernel::Code;
use crate::module::Module;

pub struct Run {
    pub code: Arc<Code>,
    pub module: Arc<Module>,
    /// The address of the module's variables.
    pub variables: u64,
    /// The groups of each, and its push constants.
    pub dispatches: Vec<([u32; 3], Vec<u64>)>,
}

impl Run {
    /// # Safety
    /// `commands` are being recorded. The addresses are those of the buffers that the shader needs.
    pub unsafe fn record(
        &self,
        context: &Context,
        commands: vk::CommandBuffer,
        report: u64,
        prints: u64,
    ) {
        let (device, written) = (&context.device, &self.code.written);
        // SAFETY: the pipeline has the context's layout, and the counts are within the limits.
        unsafe {
            device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, self.code.pipeline);
            for ([x, y, z], words) in &self.dispatches {
                let mut words = words.clone();
                for (word, address) in
                    [(written.report_word(), report), (written.print_word(), prints)]
                {
                    word.into_iter().for_each(|word| words[word] = address);
                }
                if !words.is_empty() {
                    let bytes = bytemuck::cast_slice(&words);
                    device.cmd_push_constants(
                        commands,
                        context.layout,
                        vk::ShaderStageFlags::COMPUTE,
                        0,
                        bytes,
                    );
                }
                device.cmd_dispatch(commands, *x, *y, *z);
            }
        }
    }
}
