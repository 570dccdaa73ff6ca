//! The entry points, which check their arguments as the specification says and convert them.

#![allow(non_snake_case, reason = "entry points have the names that OpenCL gives them")]

mod absent;
mod build;
mod call;
mod command;
mod command_buffer;
mod context;
mod device;
mod device_info;
mod event;
mod image;
mod info;
mod kernel;
mod kernel_info;
mod launch;
mod map;
mod memory;
mod part;
mod platform;
mod pointer;
mod program;
mod queue;
mod record;
mod sampler;
mod svm;
mod table;
mod transfer;
