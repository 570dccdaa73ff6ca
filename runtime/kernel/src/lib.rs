//! Kernels as data: SPIR-V is read into one IR, which every target runs or compiles.
//!
//! Read [`ir`] first, then [`reflect`] (what a kernel takes) and [`launch`] (what it is given, and
//! how it can fail). [`source`] and [`link`] make SPIR-V, and [`read`] makes the IR of it.
//!
//! What this documentation does not show is shared with Raddle's own crates, and may change.

#[doc(hidden)]
pub mod access;
#[doc(hidden)]
pub mod analysis;
#[doc(hidden)]
pub mod cache;
mod float_mode;
mod globals;
pub mod image;
mod interpret;
pub mod ir;
pub mod launch;
mod link;
pub mod maths;
#[doc(hidden)]
pub mod opencl_c;
pub mod passes;
#[doc(hidden)]
pub mod portable;
#[doc(hidden)]
pub mod printf;
mod read;
mod rebase;
pub mod reflect;
pub mod source;
mod storage;
mod types;
#[doc(hidden)]
pub mod vulkan;

pub use float_mode::DefaultFloatMode;
pub use globals::Globals;
pub use interpret::interpret;
#[doc(hidden)]
pub use interpret::{Oversight, interpret_overseen};
pub use link::{LinkError, LinkOutput, link};
#[doc(hidden)]
pub use read::module_bytes;
pub use read::{Place, ReadError, read, specialize};
#[doc(hidden)]
pub use rebase::rebase;
pub use storage::OutOfMemory;
