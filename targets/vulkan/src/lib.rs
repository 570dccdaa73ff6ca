//! The `vulkan` target: every device of Vulkan 1.2 or later.
//!
//! `loader` opens Vulkan, and `describe` asks what each device can do. `target` is the trait, on a
//! `context` for each `gpu`, with its `queue`s and `memory`. A `kernel` is the pipelines of the
//! shaders that we write, once `probe` has found the driver's habits; or, by `handover`, of
//! `native` ones, whose loops may need a `watch`. `commands` cuts a list, with `transfer` and
//! `launch`, into steps of the host's and each `segment` between them, which is recorded in a
//! `slot`. `staging` moves what the host cannot map.

mod commands;
mod context;
mod describe;
mod descriptors;
mod errand;
mod gpu;
mod handover;
mod kernel;
mod launch;
mod loader;
mod memory;
mod module;
mod native;
mod probe;
mod queue;
mod recording;
mod rows;
mod run;
mod segment;
mod slot;
mod staging;
mod target;
#[cfg(test)]
mod tests;
mod transfer;
mod watch;

pub use target::Vulkan;

raddle_mux::export_target!(Vulkan);
