//! The objects of the scheduler's own device.

pub(crate) mod info;
mod kernel;
mod launch;
mod store;

pub(crate) use kernel::{Kernel, Module};
pub(crate) use launch::{Argument, Launch};
pub(crate) use store::{Picture, Span, Store};
