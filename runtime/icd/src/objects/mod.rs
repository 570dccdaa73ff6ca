//! What handles stand for. Arguments reach these checked.

pub mod access;
pub mod binary;
pub mod callbacks;
pub mod command_buffer;
pub mod context;
pub mod device;
pub mod event;
pub mod extensions;
pub mod kernel;
pub mod memory;
pub mod platform;
pub mod processor;
pub mod program;
pub mod progress;
pub mod queue;
pub mod repeat;
mod residency;
pub mod storage;
pub mod work;
