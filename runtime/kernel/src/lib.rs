//! Kernels as data: SPIR-V is read into one IR, which every target runs or compiles.
//!
//! Read [`ir`] first, then [`reflect`] (what a kernel takes) and [`launch`] (what it is given, and
//! how it can fail). [`source`] and [`link`] make SPIR-V, and [`read`] makes the IR of it.

pub mod access;
pub mod analysis;
pub mod cache;
mod float_mode;
mod globals;
pub mod image;
mod interpret;
pub mod ir;
pub mod launch;
mod link;
pub mod maths;
pub mod opencl_c;
pub mod passes;
pub mod portable;
pub mod printf;
mod read;
mod rebase;
pub mod reflect;
pub mod source;
mod storage;
pub mod vulkan;

pub use float_mode::DefaultFloatMode;
pub use globals::Globals;
pub use interpret::{Watcher, audit, interpret, interpret_watched};
pub use link::{LinkError, LinkOutput, link};
pub use read::{Place, ReadError, read, specialize};
#[doc(hidden)]
pub use rebase::rebase;
pub use storage::OutOfMemory;
