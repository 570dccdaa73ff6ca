//! All of a target but its kernels, for devices that run on the host's cores and in its memory.
//!
//! Implement [`Engine`], and [`CpuTarget`] is the target: it supplies buffers ([`Memory`]),
//! images, transfers, callbacks, queries, semaphores, sub-devices, and a queue on a [`Pool`] of
//! threads.

mod argument;
mod builtin;
mod commands;
mod device;
mod engine;
mod memory;
mod objects;
mod pool;
mod semaphore;
mod target;
mod transfer;

pub use argument::Argument;
pub use builtin::{Builtin, Call};
pub use engine::{Engine, Launch, Progress, device_info};
pub use memory::Memory;
pub use pool::Pool;
pub use semaphore::Semaphore;
pub use target::CpuTarget;

use crate::counted::{into_handle, object, release};
use crate::lock;
