//! The `mpi` target: on rank 0 of an MPI job, the devices that the other ranks serve.
//!
//! `target` turns each call into a message, with the help of `commands`. A `session` sends those,
//! and follows each dispatch to its `flight`'s end. `job` joins the job, and leaves it as the
//! program ends.

mod commands;
mod flight;
mod forecast;
mod fork;
mod job;
mod objects;
mod session;
mod target;

pub use target::Mpi;

raddle_mux::export_target!(Mpi);
