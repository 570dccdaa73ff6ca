//! The `opencl` target: every device of every OpenCL driver.
//!
//! `drivers` finds the platforms, whose functions are an `api`, and `describe` asks what each device
//! can do. `target` is the trait, on a `context` for each device. A `program` is the driver's build
//! of OpenCL C that we write or, by `handover`, of the module itself. `commands` turns a list into
//! a `recording` of the driver's calls, with `transfer`, `staging`, `launch` and `builtins`, for the
//! mux's lanes to run.

mod api;
mod builtins;
mod commands;
mod context;
mod describe;
mod drivers;
mod handover;
mod launch;
mod memory;
mod objects;
mod program;
mod recording;
mod run;
mod staging;
mod target;
#[cfg(test)]
mod tests;
mod transfer;

use raddle_mux::lock;

pub use drivers::bypass_loader;
pub use target::OpenCl;

raddle_mux::export_target!(OpenCl);
