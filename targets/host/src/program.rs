//! A module on the host: its variables, and the code that has been made for its kernels.

use std::sync::Arc;

use raddle_kernel::cache::Store;
use raddle_kernel::ir::{GlobalId, Module};
use raddle_kernel::launch::{Argument, Grid};
use raddle_kernel::passes::images::Bindings;
use raddle_kernel::{DefaultFloatMode, Globals};

use crate::compiled::Compiled;
use crate::compiler::{CompileError, Counts, Local, Variant, Vectorized, counting_arguments};
use crate::isa::Isa;
use crate::llvm::{self, Output};
use crate::variants::Variants;

/// LLVM recurses deeply on large functions. Pages that it does not reach cost nothing.
const COMPILER_STACK_BYTES: usize = 64 << 20;

/// What [`Program::listing`] shows.
#[derive(Clone, Copy, Debug)]
pub enum Listing {
    Summary,
    Ir,
    Assembly,
}

pub struct Program {
    module: Module,
    pub globals: Globals,
    /// The address of each variable, for generated code.
    pub variables: Vec<usize>,
    pub store: Store,
    checked: bool,
    /// All that the code depends on, but for the kernel, the variant and the CPU.
    identity: blake3::Hash,
    /// By kernel.
    variants: Vec<Variants>,
}

impl Program {
    pub fn new(
        spirv: &[u8],
        specialization: &[(u32, u64)],
        checked: bool,
    ) -> Result<Self, CompileError> {
        llvm::guard_main_thread();
        let _mode = DefaultFloatMode::enter();
        let module = raddle_kernel::read(spirv, specialization)?;
        let globals = Globals::new(&module)?;
        let address = |index| globals.address(GlobalId::new(index)).expose_provenance();
        let variables = (0..module.globals.len()).map(address).collect();
        let description = format!("{} {specialization:?} {checked}\n", env!("COMPILER_DIGEST"));
        let identity =
            blake3::Hasher::new().update(description.as_bytes()).update(spirv).finalize();
        let variants = module.kernels.iter().map(|_| Variants::default()).collect();
        Ok(Self {
            module,
            globals,
            variables,
            store: Store::new("host"),
            checked,
            identity,
            variants,
        })
    }

    pub fn module(&self) -> &Module {
        &self.module
    }

    /// Compiles or loads the code for a launch's full groups, and for its short ones if it has any.
    pub fn prepare(
        &self,
        kernel: usize,
        grid: &Grid,
        arguments: &[Argument<'_>],
    ) -> Result<(Arc<Compiled>, Option<Arc<Compiled>>), CompileError> {
        // If this fails, so will compiling, which reports it.
        let find_counting = || {
            let find = || counting_arguments(&self.module, &self.module.kernels[kernel]);
            self.on_compiler_thread(kernel, find).unwrap_or_default()
        };
        let (full, short) = self.variants[kernel].choose(grid, arguments, find_counting);
        let full = self.compiled(kernel, full)?;
        let short = short.map(|short| self.compiled(kernel, short)).transpose()?;
        Ok((full, short))
    }

    fn compiled(&self, kernel: usize, variant: Variant) -> Result<Arc<Compiled>, CompileError> {
        let slot = self.variants[kernel].slot(&variant);
        slot.get_or_init(|| self.load_or_compile(kernel, variant).map(Arc::new)).clone()
    }

    /// A cache entry is the size of the scratch memory, then the object file.
    fn load_or_compile(&self, kernel: usize, variant: Variant) -> Result<Compiled, CompileError> {
        let isa = Isa::host()?;
        let description = format!("{kernel} {variant:?} {} {isa:?}", std::env::consts::ARCH);
        let key = blake3::keyed_hash(self.identity.as_bytes(), description.as_bytes());
        if let Some(compiled) =
            self.store.load(key.as_bytes()).and_then(|it| Compiled::load(&it, isa).ok())
        {
            return Ok(compiled);
        }
        let entry = self.with_vectorized(kernel, variant, |vectorized| {
            let object = llvm::compile(vectorized.llvm_ir(), isa, Output::Object)?;
            let facts = [vectorized.scratch_bytes(), vectorized.operations.unwrap_or(0)];
            Ok([facts.map(u64::to_le_bytes).as_flattened(), &object].concat())
        })?;
        let compiled = Compiled::load(&entry, isa)?;
        self.store.store(key.as_bytes(), entry);
        Ok(compiled)
    }

    fn with_vectorized<T: Send>(
        &self,
        kernel: usize,
        variant: Variant,
        finish: impl FnOnce(Vectorized<'_>) -> Result<T, CompileError> + Send,
    ) -> Result<T, CompileError> {
        self.on_compiler_thread(kernel, || {
            let kernel = &self.module.kernels[kernel];
            finish(Vectorized::new(&self.module, kernel, self.checked, &variant, Isa::host()?)?)
        })
    }

    /// The compiler has a thread of its own, which has the stack for it and contains a panic.
    fn on_compiler_thread<T: Send>(
        &self,
        kernel: usize,
        work: impl FnOnce() -> Result<T, CompileError> + Send,
    ) -> Result<T, CompileError> {
        let name = &self.module.kernels[kernel].signature.name;
        let internal = |why: String| CompileError::Internal(name.clone(), why);
        let compile = || {
            let _mode = DefaultFloatMode::enter();
            work()
        };
        std::thread::scope(|scope| {
            let builder = std::thread::Builder::new()
                .name("raddle-compiler".to_owned())
                .stack_size(COMPILER_STACK_BYTES);
            let thread = builder
                .spawn_scoped(scope, compile)
                .map_err(|error| CompileError::NoThread(error.to_string()))?;
            thread.join().map_err(|panic| match panic.downcast::<String>() {
                Ok(message) => internal(*message),
                Err(panic) => internal(
                    panic.downcast_ref::<&str>().copied().unwrap_or("it panicked").to_owned(),
                ),
            })?
        })
    }

    /// Shows what is made of a kernel for groups of this size.
    pub fn listing(
        &self,
        kernel: usize,
        local: [u32; 3],
        listing: Listing,
    ) -> Result<String, CompileError> {
        let bindings = Bindings::example(&self.module.kernels[kernel].signature);
        self.with_vectorized(
            kernel,
            Variant {
                local: Local::Exact(local),
                small_buffers: true,
                disjoint_buffers: true,
                counts: Counts::new(),
                bindings,
            },
            |vectorized| {
                Ok(match listing {
                    Listing::Summary => vectorized.summary(),
                    Listing::Ir => vectorized.ir(),
                    Listing::Assembly => {
                        let text =
                            llvm::compile(vectorized.llvm_ir(), Isa::host()?, Output::Assembly)?;
                        String::from_utf8_lossy(&text).into_owned()
                    }
                })
            },
        )
    }
}
