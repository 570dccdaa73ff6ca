//! Kernels of the kinds that compilers for CPUs get wrong, on both targets, against plain Rust.

mod barriers;
mod harness;
mod masks;
mod numbers;
mod sizes;
