//! The `host` target: kernels as vector code on all the CPU's cores.
//!
//! `engine` is the target. A `program` gets code for each launch from the kernel cache, or
//! from the `compiler` by way of `llvm`; the launch is then a `job`, whose groups `balance` deals to
//! threads. The `builtins` are Rust.

mod abi;
mod balance;
mod builtins;
mod compiled;
mod compiler;
mod devices;
mod engine;
mod isa;
mod job;
mod llvm;
mod program;
mod variants;

pub use engine::Compiler;

/// The target.
pub type Host = raddle_mux::cpu::CpuTarget<Compiler>;

raddle_mux::export_target!(Host);
