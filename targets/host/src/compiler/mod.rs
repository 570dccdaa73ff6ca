//! Turns a kernel into vector code for one size of work-group. LLVM only selects instructions and
//! allocates registers.
//!
//! In order: `lower` makes one scalar function, `regions` cuts it at its barriers, `plan` picks a
//! tile of work-items for each region from its `shapes` and their `cost`, and `emit` writes it.

pub mod abi;
mod barriers;
mod cost;
mod crossing;
mod emit;
pub mod isa;
pub mod layout;
mod lower;
mod plan;
mod regions;
mod schedule;
mod shapes;

use std::fmt::Write;

use raddle_kernel::ir::{Kernel, Module};
use raddle_kernel::passes::{TooLarge, images::Bindings};
use raddle_kernel::{OutOfMemory, ReadError};

use crate::llvm::{self, LlvmError};
use isa::Isa;
use layout::Layout;
use plan::Plan;
use regions::Regions;

/// Why there is no code for a kernel.
#[derive(Clone, Debug, thiserror::Error)]
pub enum CompileError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    OutOfMemory(#[from] OutOfMemory),
    #[error("kernel {0:?} cannot be compiled: {1}")]
    TooLarge(String, TooLarge),
    #[error("RADDLE_HOST_ISA is {0:?}; set it to avx512, avx2, sse or generic, or unset it")]
    UnknownIsa(String),
    #[error(transparent)]
    Llvm(#[from] LlvmError),
    #[error(
        "the compiler failed on kernel {0:?} ({1}), which is a fault in Raddle; the reference device can run it"
    )]
    Internal(String, String),
    #[error(
        "the compiler's thread cannot be started: {0}; raise the limit on threads or on virtual memory"
    )]
    NoThread(String),
}

/// The size of the work-groups that code is made for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Local {
    Exact([u32; 3]),
    /// Any size of at most this many work-items.
    AtMost(u32),
}

/// What code may assume of its launch.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    pub local: Local,
    /// Whether every buffer is below [`abi::SMALL_ALLOCATION`].
    pub small_buffers: bool,
    pub bindings: Bindings,
}

/// Names the LLVM that kernels are compiled with, and the instructions that they may use.
pub fn availability() -> Result<String, CompileError> {
    Ok(format!("{}, for {}", llvm::describe()?, Isa::host()?.name()))
}

/// A kernel with all the choices made.
pub struct Vectorized<'i> {
    isa: &'i Isa,
    regions: Regions,
    plans: Vec<Plan>,
    layout: Layout,
}

impl<'i> Vectorized<'i> {
    pub fn new(
        module: &Module,
        kernel: &Kernel,
        checked: bool,
        variant: Variant,
        isa: &'i Isa,
    ) -> Result<Self, CompileError> {
        let unit = lower::lower_kernel(module, kernel, checked, variant)
            .map_err(|error| CompileError::TooLarge(kernel.signature.name.clone(), error))?;
        let regions = regions::split(unit, checked);
        let size = regions.all.iter().map(|region| region.function.body().count()).sum();
        let plans = regions
            .all
            .iter()
            .map(|region| Plan::choose(&region.function, &regions, isa, size))
            .collect();
        let layout = Layout::new(&regions);
        Ok(Self { isa, regions, plans, layout })
    }

    /// The scratch memory that a group needs, beside its local arguments.
    pub fn scratch_bytes(&self) -> u64 {
        self.layout.bytes
    }

    pub fn llvm_ir(&self) -> String {
        emit::emit(self.isa, &self.regions, &self.plans, &self.layout)
    }

    /// Our own IR of each region.
    pub fn ir(&self) -> String {
        self.regions.all.iter().map(|region| region.function.to_string()).collect()
    }

    /// A line for each region: its vector width, or the reason for none.
    pub fn summary(&self) -> String {
        let mut text = String::new();
        for (index, Plan { tile, reason, .. }) in self.plans.iter().enumerate() {
            if self.plans.len() > 1 {
                let _ = write!(text, "barrier region {index}: ");
            }
            let _ = match (reason, tile.rows) {
                (Some(reason), _) => writeln!(text, "not vectorized: {reason}"),
                (None, 1) => writeln!(text, "vector width {} ({})", tile.width, self.isa.name()),
                (None, rows) => writeln!(
                    text,
                    "vector width {} ({}), {rows} rows at once",
                    tile.width,
                    self.isa.name()
                ),
            };
        }
        text
    }
}
