//! MPI jobs whose ranks all run on this machine.

mod bad_input;
mod command;
mod devices;
mod impostors;
mod job;
mod own_mpi;
