//! The wire format of an MPI job: what the target on rank 0 and the servers on the other ranks say
//! to each other.
//!
//! [`message`] has the messages, and a [`Link`] carries them, with the bytes of transfers beside
//! them. `greeting` opens a link, and `pulse` ends the job when a rank falls silent. [`library`]
//! starts and ends MPI itself.
//!
//! It is for those two alone, and may change in any release.

mod greeting;
pub mod library;
mod link;
pub mod message;
mod pace;
mod pulse;
mod requests;
mod rows;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use greeting::{Identity, VERSION};
pub use link::Link;
pub use pace::Pace;
pub use pulse::{PULSE, patience};
pub use rows::Rows;

/// A process of the job.
pub type Rank = u32;

/// The rank that runs the program.
pub const CONTROLLER: Rank = 0;

/// No lock of a link is held across a program's code, so poison means nothing.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
