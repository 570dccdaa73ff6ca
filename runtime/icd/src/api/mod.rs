//! The entry points, which check their arguments as the specification says and convert them.

#![allow(non_snake_case, reason = "entry points have the names that OpenCL gives them")]

mod build;
mod call;
mod command;
mod info;
mod kernel;
mod kernel_info;
mod launch;
mod pointer;
mod program;
mod table;

pub use table::{DISPATCH, Dispatch};
