//! The contract between Raddle and a *target*: the code that drives one family of devices.
//!
//! Read [`Target`] first, then [`Command`]. [`abi`] carries the trait across a C boundary, and
//! [`cpu`] implements all of it but the running of kernels, for devices that share the host's
//! memory. [`env`](mod@env) lists the environment variables of the whole project.

pub mod abi;
mod command;
mod completion;
pub mod cpu;
mod device;
pub mod env;
mod error;
mod handle;
mod list;
mod target;

pub use command::{Argument, Command, Grid, Launch, Listing, Point, Region, Specialization};
pub use completion::Completion;
pub use device::{Capabilities, DeviceInfo, DeviceKind, Name};
pub use error::{Error, ErrorKind, Result};
pub use handle::{BufferHandle, CommandsHandle, KernelHandle, ModuleHandle, SemaphoreHandle};
pub use list::List;
pub use target::{Open, Target};
