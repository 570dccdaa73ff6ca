//! Devices to test and measure the scheduler on.
//!
//! A [`Disguise`] runs real kernels, but with its own memory, another identity, a slower speed or a
//! fault. A [`Simulation`] runs none, and only keeps a clock.

#[macro_use]
#[path = "../../broken/src/forward.rs"]
mod forward;

mod disguise;
mod simulation;

pub use disguise::{Disguise, Disguised, Fault};
pub use simulation::{Simulated, Simulation};
