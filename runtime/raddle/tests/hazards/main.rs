//! Kernels of the kinds that compilers for CPUs get wrong, on both targets, against plain Rust.

mod aliasing;
mod barriers;
mod edges;
mod harness;
mod masks;
mod numbers;
mod sizes;
