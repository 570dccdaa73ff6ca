//! Devices to test and measure the scheduler on.
//!
//! A [`Disguise`] runs real kernels, but with its own memory, another identity, a slower speed or a
//! fault. A [`Simulation`] runs none, and only keeps a clock. [`programs`] are random work for them.

#[macro_use]
#[path = "../../broken/src/forward.rs"]
mod forward;

mod disguise;
pub mod programs;
mod simulation;

pub use disguise::{Disguise, Disguised, Fault};
pub use simulation::{Controller, Simulated, Simulation};
