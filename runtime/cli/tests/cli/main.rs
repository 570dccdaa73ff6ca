//! The `raddle` command, as a user runs it.

mod bad_input;
mod broken;
mod check;
mod config;
mod conformance;
mod doctor;
mod driver;
mod header;
mod images;
mod kit;
mod libraries;
mod limits;
mod manual;
mod npy;
mod opencl;
mod pictures;
mod reports;
mod results;
mod run;
mod sandbox;
mod scheduling;
mod shaders;
mod source;
mod vulkan;
