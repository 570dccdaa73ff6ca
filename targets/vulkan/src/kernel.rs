//! Kernels, with a build for each sort of launch.

use std::sync::{Arc, Mutex, OnceLock};

use ash::vk;
use raddle_kernel::ir;
use raddle_kernel::passes::images::Bindings;
use raddle_kernel::portable::MAX_ALIGNMENT;
use raddle_kernel::reflect::Signature;
use raddle_kernel::vulkan::{self, Options, WriteError, Written};
use raddle_mux::{Error, ErrorKind, Listing, Result, lock};

use crate::context::Context;
use crate::handover;
use crate::memory::Buffer;
use crate::module::Module;
use crate::native::Shader;

/// A shader that the driver has built.
pub struct Code {
    pub pipeline: vk::Pipeline,
    pub written: Written,
    pub tables: Option<Buffer>,
    context: Arc<Context>,
}

impl Drop for Code {
    fn drop(&mut self) {
        // SAFETY: each command buffer that names the pipeline holds this.
        unsafe { self.context.device.destroy_pipeline(self.pipeline, None) }
    }
}

/// An entry point of a module.
pub struct Kernel {
    pub module: Arc<Module>,
    index: usize,
    /// The driver's build of it as it came, if there can be one.
    native: OnceLock<Option<Arc<Shader>>>,
    /// A build for each sort of launch so far.
    variants: Mutex<Vec<(Options, Arc<Code>)>>,
}

impl Kernel {
    pub fn new(module: Arc<Module>, name: &str) -> Result<Self> {
        let index = module.ir.kernels.iter().position(|kernel| kernel.signature.name == name);
        let index = index.ok_or_else(|| {
            Error::new(ErrorKind::Compile, format!("there is no kernel {name:?}"))
        })?;
        Ok(Self { module, index, native: OnceLock::new(), variants: Mutex::default() })
    }

    fn ir(&self) -> &ir::Kernel {
        &self.module.ir.kernels[self.index]
    }

    pub fn signature(&self) -> &Signature {
        &self.ir().signature
    }

    pub fn name(&self) -> &str {
        &self.signature().name
    }

    /// If the driver fails on the shader as it came, it still gets the written one.
    pub fn native(&self) -> Option<&Arc<Shader>> {
        let (context, spirv) = (&self.module.context, self.module.spirv.as_ref()?);
        let build = || {
            let habits = (self.module.habits)(context).ok()?;
            let terms =
                handover::terms(&context.description, habits, spirv, &self.module.ir, self.ir())?;
            let words = Vec::from_iter(spirv.as_chunks().0.iter().copied().map(u32::from_ne_bytes));
            // SAFETY: those are its terms.
            unsafe { Shader::new(&self.module, words, self.signature(), terms) }.ok().map(Arc::new)
        };
        self.native.get_or_init(build).as_ref()
    }

    /// Those for whole groups of size `local`, on aligned buffers.
    pub fn options(&self, local: [u32; 3], bindings: Bindings) -> Result<Options> {
        let Module { context, checked, habits, .. } = &*self.module;
        let mut options = Options::new(context.description.driver, *checked, local);
        options.driver.habits = habits(context)?;
        (options.alignment, options.bindings) = (MAX_ALIGNMENT, bindings);
        Ok(options)
    }

    pub fn code(&self, options: Options) -> Result<Arc<Code>> {
        let mut variants = lock(&self.variants);
        if let Some((_, code)) = variants.iter().find(|(known, _)| *known == options) {
            return Ok(code.clone());
        }
        let code = Arc::new(self.compile(&options)?);
        variants.push((options, code.clone()));
        Ok(code)
    }

    fn compile(&self, options: &Options) -> Result<Code> {
        let (context, name) = (self.module.context.clone(), self.name());
        let written = vulkan::write(&self.module.ir, self.ir(), options).map_err(refusal)?;
        if let Some(lacking) =
            written.features.iter().find(|it| !context.description.features.contains(it))
        {
            let message = format!(
                "kernel {name:?} needs the feature {lacking}, which the device lacks; run it on the host"
            );
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        self.check_local_memory(written.local_bytes)?;
        let tables = (!written.tables.is_empty())
            .then(|| Buffer::of(&context.gpu, &written.tables))
            .transpose()?;
        // SAFETY: the writer keeps to the features that it names, and to the context's layout.
        let pipeline =
            unsafe { self.module.build(&written.spirv, vulkan::ENTRY_POINT, context.layout) };
        let pipeline = pipeline.map_err(|error| {
            let kind = if error.kind == ErrorKind::Other { ErrorKind::Compile } else { error.kind };
            Error::new(kind, format!("kernel {name:?} was not built: {error}"))
        })?;
        Ok(Code { pipeline, written, tables, context })
    }

    pub fn check_local_memory(&self, needed: u64) -> Result<()> {
        let there = self.module.context.description.driver.local_bytes;
        if needed <= there {
            return Ok(());
        }
        let message = format!(
            "kernel {:?} needs {needed} bytes of local memory, with those for its group operations, \
             but the device has {there}; use less, or smaller groups",
            self.name()
        );
        Err(Error::new(ErrorKind::OutOfMemory, message))
    }

    pub fn list(&self, local: [u32; 3], listing: Listing) -> Result<String> {
        let options = self.options(local, Bindings::example(&self.ir().signature))?;
        if listing != Listing::Summary {
            let [ir, spirv] =
                vulkan::list(&self.module.ir, self.ir(), &options).map_err(refusal)?;
            return Ok(if listing == Listing::Ir { ir } else { spirv });
        }
        let driver = &self.module.context.description.driver_name;
        if self.native().is_some() {
            return Ok(format!("built by {driver} from the shader as it is\n"));
        }
        let code = self.code(options)?;
        let mut text = format!(
            "built by {driver} from {} bytes of written SPIR-V\n",
            4 * code.written.spirv.len()
        );
        if !code.written.features.is_empty() {
            text += &format!("needs {}\n", code.written.features.join(", "));
        }
        Ok(text)
    }
}

fn refusal(error: WriteError) -> Error {
    let is_large = matches!(error, WriteError::TooLarge(..));
    Error::new(if is_large { ErrorKind::Compile } else { ErrorKind::Unsupported }, error)
}
