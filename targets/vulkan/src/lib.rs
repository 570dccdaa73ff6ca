//! The `vulkan` target: every device of Vulkan 1.2 or later.
//!
//! `loader` opens Vulkan, and `describe` asks what each device can do. `target` is the trait, on a
//! `context` for each device, with its `queue`s and `memory`. A `program` is the pipelines of the
//! shaders that we write, once `probe` has found the driver's habits; or, by `handover`, of
//! `native` ones, whose loops may need a `watch`. `commands` cuts a list, with `transfer` and
//! `launch`, into steps of the host's and each `segment` between them, which is recorded in a
//! `slot`. `staging` moves what the host cannot map.

mod commands;
mod context;
mod describe;
mod handover;
mod launch;
mod loader;
mod memory;
mod native;
mod probe;
mod program;
mod queue;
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
