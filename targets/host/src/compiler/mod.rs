//! Turns a kernel into vector code for one size of work-group. LLVM only selects instructions and
//! allocates registers.
//!
//! In order: `lower` makes one scalar function, `regions` cuts it at its barriers, `plan` picks a
//! tile of work-items for each region from its `shapes` and their `cost`, and `emit` writes it.

mod access_groups;
mod barriers;
mod chains;
mod cost;
mod crossing;
mod emit;
mod idle;
pub mod layout;
mod lower;
mod plan;
mod prefetches;
mod regions;
mod schedule;
mod shapes;
#[cfg(test)]
mod tests;
mod tile;

use std::fmt::Write;

use raddle_kernel::ir::{Function, Kernel, Module};
use raddle_kernel::passes::{TooLarge, images::Bindings};
use raddle_kernel::{OutOfMemory, ReadError};
use smallvec::SmallVec;

use crate::isa::{Isa, UnknownIsa};
use crate::llvm::{self, LlvmError};
use layout::Layout;
use plan::{Effort, Plan, Reason};
use regions::{Region, Regions};

/// Why there is no code for a kernel.
#[derive(Clone, Debug, thiserror::Error)]
pub enum CompileError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    OutOfMemory(#[from] OutOfMemory),
    #[error("kernel {0:?} cannot be compiled: {1}")]
    TooLarge(String, TooLarge),
    #[error(transparent)]
    UnknownIsa(#[from] UnknownIsa),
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
    /// Whether every buffer is below [`SMALL_ALLOCATION`](crate::abi::SMALL_ALLOCATION).
    pub small_buffers: bool,
    /// Whether no two buffers overlap.
    pub disjoint_buffers: bool,
    pub counts: Counts,
    pub bindings: Bindings,
}

/// The index and the value of some of the [`counting_arguments`].
pub type Counts = SmallVec<[(u32, u8); 4]>;

/// The indices of the arguments that count the turns of an inner loop.
pub fn counting_arguments(module: &Module, kernel: &Kernel) -> Result<Vec<u32>, CompileError> {
    lower::counting_arguments(module, kernel).map_err(|error| too_large(kernel, error))
}

fn too_large(kernel: &Kernel, error: TooLarge) -> CompileError {
    CompileError::TooLarge(kernel.signature.name.clone(), error)
}

/// Names the LLVM that kernels are compiled with, and the instructions that they may use.
pub fn availability() -> Result<String, CompileError> {
    Ok(format!("{}, for {}", llvm::describe()?, Isa::host()?.name()))
}

/// A kernel with all the choices made.
pub struct Vectorized<'i> {
    isa: &'i Isa,
    general: Version,
    /// The test for a group that lies away from every edge, and the version for it.
    interior: Option<(Function, Version)>,
    /// About the most that a work-item takes, if it has no loop.
    pub operations: Option<u64>,
}

/// One way to run a group.
struct Version {
    regions: Regions,
    plans: Vec<Plan>,
    layout: Layout,
}

impl<'i> Vectorized<'i> {
    pub fn new(
        module: &Module,
        kernel: &Kernel,
        checked: bool,
        variant: &Variant,
        isa: &'i Isa,
    ) -> Result<Self, CompileError> {
        let chosen = Self::planned(module, kernel, checked, variant, isa, Plan::choose)?;
        let is_scalar = |plan: &Plan| plan.reason == Some(Reason::Slower);
        if !variant.small_buffers || !chosen.versions().flat_map(|it| &it.plans).all(is_scalar) {
            return Ok(chosen);
        }
        // Offsets of 32 bits suit vectors. A scalar access scales an index of 64 for nothing.
        let wide = Variant { small_buffers: false, ..variant.clone() };
        Self::planned(module, kernel, checked, &wide, isa, |region, regions, _, _| {
            Plan::scalar(region, regions, Reason::Slower)
        })
    }

    fn planned(
        module: &Module,
        kernel: &Kernel,
        checked: bool,
        variant: &Variant,
        isa: &'i Isa,
        plan: fn(&Region, &Regions, &Isa, Effort) -> Plan,
    ) -> Result<Self, CompileError> {
        let lowered = lower::lower_kernel(module, kernel, checked, variant)
            .map_err(|error| too_large(kernel, error))?;
        let operations = plan::most_operations(&lowered.general.function);
        let version = |unit, is_rare| {
            let mut regions = regions::split(unit, checked);
            for region in &mut regions.all {
                chains::batch_chains(&mut region.function, isa.registers() as usize);
            }
            let effort = Effort::new(&regions, is_rare);
            let plan = |region| plan(region, &regions, isa, effort);
            let plans = regions.all.iter().map(plan).collect();
            Version { layout: Layout::new(&regions), regions, plans }
        };
        let interior = lowered.interior.map(|(test, unit)| (test, version(unit, false)));
        Ok(Self {
            isa,
            general: version(lowered.general, interior.is_some()),
            interior,
            operations,
        })
    }

    fn versions(&self) -> impl Iterator<Item = &Version> {
        self.interior.iter().map(|(_, version)| version).chain([&self.general])
    }

    /// The scratch memory that a group needs, beside its local arguments.
    pub fn scratch_bytes(&self) -> u64 {
        self.versions().map(|version| version.layout.bytes).max().unwrap_or(0)
    }

    pub fn llvm_ir(&self) -> String {
        emit::emit(self)
    }

    /// Our own IR of each region.
    pub fn ir(&self) -> String {
        let regions = self.versions().flat_map(|version| &version.regions.all);
        let test = self.interior.iter().map(|(test, _)| test);
        test.chain(regions.map(|region| &region.function)).map(Function::to_string).collect()
    }

    /// A line for each region: its vector width, or the reason for none.
    pub fn summary(&self) -> String {
        let mut text = String::new();
        for (version, heading) in self.versions().zip(["", "in groups at an edge, "]) {
            for (index, Plan { tile, reason, .. }) in version.plans.iter().enumerate() {
                text += heading;
                if version.plans.len() > 1 {
                    let _ = write!(text, "barrier region {index}: ");
                }
                let (width, isa) = (tile.width, self.isa.name());
                let _ = match (reason, tile.rows) {
                    (Some(reason), _) => writeln!(text, "not vectorized: {reason}"),
                    (None, 1) => writeln!(text, "vector width {width} ({isa})"),
                    (None, rows) => {
                        writeln!(text, "vector width {width} ({isa}), {rows} rows at once")
                    }
                };
            }
        }
        text
    }
}
