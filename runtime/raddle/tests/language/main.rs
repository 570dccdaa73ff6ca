//! The kernel language, held to values that are worked out in Rust.
//!
//! Each test builds its kernels with several producers of SPIR-V and runs them on every CPU device.
//! It needs `clang-22`, `clang-15`, `llvm-spirv-15` and `spirv-as`.

mod harness;

mod atomics;
mod control_flow;
mod conversions;
mod damage;
mod floats;
mod groups;
mod images;
mod instructions;
mod integers;
mod linking;
mod memory;
mod printing;
mod reflection;
mod refusals;
mod sub_groups;
mod vectors;
mod work_items;
