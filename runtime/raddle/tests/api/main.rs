//! The Rust API on both CPU targets, linked in and loaded through the C ABI.

mod bad_input;
mod blocks;
mod builtins;
mod callbacks;
mod cancelling;
mod commands;
mod examples;
mod harness;
mod images;
mod launches;
mod loading;
mod memory;
mod modules;
mod order;
mod process;
mod small_target;
