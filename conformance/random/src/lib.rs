//! Seeded random kernels, for comparing a device with the reference.
//!
//! A [`Case`] is a kernel with its launch and inputs. It has no race and no undefined behaviour, so
//! any two devices that run the same SPIR-V must agree on every bit but those of a NaN. [`compare`]
//! holds them to that. The `raddle-random` program does so for many seeds, on all cores.

mod case;
mod compare;
mod generate;
mod tree;
mod types;

pub use case::{Case, Shape};
pub use compare::{Failure, Outcome, compare};
