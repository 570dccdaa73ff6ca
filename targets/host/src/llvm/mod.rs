//! Machine code by way of a libLLVM that is loaded at run time.
//!
//! `library` finds it, and `backend` turns text into an object file. `loader` makes that runnable
//! with no LLVM, so that a cached kernel needs none; `jit` does so for the CPUs that it cannot.

mod backend;
mod exit;
mod jit;
mod library;
mod loader;
mod symbols;

pub use backend::{Output, compile};
pub use exit::guard_main_thread;

use crate::abi::Entry;
use crate::isa::{Isa, Level};

/// Why LLVM gave no code.
#[derive(Clone, Debug, thiserror::Error)]
pub enum LlvmError {
    #[error(
        "the host device compiles kernels with libLLVM 15 or later, and none was found{0}; install one \
         (such as the package libllvm22), name its file in RADDLE_LLVM, or use the reference device, \
         which needs none"
    )]
    NotFound(String),
    #[error(
        "RADDLE_LLVM names {0:?}, which cannot be used: {1}; name a libLLVM of version 15 or \
         later, unset it, or use the reference device"
    )]
    Unusable(String, String),
    #[error("{0} failed ({1}); the reference device can run the kernel without it")]
    Failed(&'static str, String),
    #[error("the process is exiting, so no kernel is compiled any more")]
    Exiting,
}

/// Names the library that is used.
pub fn describe() -> Result<String, LlvmError> {
    library::Llvm::get().map(|llvm| llvm.description.clone())
}

/// Machine code in memory.
pub struct Code {
    pub entry: Entry,
    _memory: Box<dyn Send + Sync>,
}

impl Code {
    /// Makes runnable an object file that [`compile`] made for `isa`.
    pub fn load(object: &[u8], isa: &Isa) -> Result<Self, LlvmError> {
        let (address, memory): (usize, Box<dyn Send + Sync>) =
            if isa.level == Level::Generic || !cfg!(target_os = "linux") {
                let (address, session) = jit::load(object)?;
                (address, Box::new(session))
            } else {
                let (address, pages) = loader::load(object)
                    .map_err(|why| LlvmError::Failed("loading machine code", why))?;
                (address, Box::new(pages))
            };
        // SAFETY: this is the address of the entry point, which the emitter gave this signature.
        let entry = unsafe {
            std::mem::transmute::<*const (), Entry>(std::ptr::with_exposed_provenance(address))
        };
        Ok(Self { entry, _memory: memory })
    }
}
