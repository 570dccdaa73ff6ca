//! Writes a kernel's regions as LLVM IR, vectorized as their plans say.
//!
//! `kernel` writes the loops over groups and work-items, `flow` the blocks within, and `body` hands
//! each node to the file for its kind.

mod atomics;
mod body;
mod fences;
mod flow;
mod guess;
mod instructions;
mod kernel;
mod masks;
mod maths;
mod memory;
mod ops;
mod prefetch;
mod reports;
mod strided;
mod writer;

use super::Vectorized;

/// The text of a module that lacks only what the back end adds.
pub fn emit(kernel: &Vectorized<'_>) -> String {
    let mut w = writer::Writer::default();
    let calls = kernel::define_entry(&mut w, kernel);
    maths::define_routines(&mut w, kernel.isa, &calls);
    reports::define_report(&mut w);
    w.finish()
}
