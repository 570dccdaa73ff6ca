//! Kernels as data: SPIR-V is read into one IR, which every target runs or compiles.
//!
//! Read [`ir`] first, then [`reflect`] (what a kernel takes) and [`launch`] (what it is given, and
//! how it can fail).

pub mod analysis;
pub mod ir;
pub mod launch;
pub mod reflect;
pub mod source;
