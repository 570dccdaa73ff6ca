//! Command buffers, in the form that the device runs.

use std::sync::Arc;

use raddle_mux::{Argument, Command, Error, ErrorKind, Grid, Region, Result};

use crate::Driver;
use crate::kernel::{Bound, Kernel};

pub struct Commands(Vec<Step>);

/// A command with its handles resolved. The lists in a `Command` are only lent, so it owns copies.
enum Step {
    Copy { source: *const u8, destination: *mut u8, size: usize },
    Fill { destination: *mut u8, size: usize, pattern: Vec<u8> },
    Launch { kernel: Arc<Kernel>, grid: Grid, arguments: Vec<Bound> },
}

// SAFETY: only `run` uses the addresses, and the runtime keeps their memory alive until it is done.
unsafe impl Send for Commands {}
// SAFETY: as above, and the steps never change.
unsafe impl Sync for Commands {}

impl Commands {
    pub fn new(driver: &Driver, commands: &[Command<'_>]) -> Result<Self> {
        commands.iter().map(|&command| step(driver, command)).collect::<Result<_>>().map(Self)
    }

    /// Runs the steps in order, up to the first that fails.
    ///
    /// # Safety
    /// The runtime has dispatched them, and has not been told that they are done.
    pub unsafe fn run(&self) -> Result<()> {
        for step in &self.0 {
            // SAFETY: the runtime has checked each command, and keeps its memory alive.
            unsafe {
                match step {
                    Step::Copy { source, destination, size } => source.copy_to(*destination, *size),
                    Step::Fill { destination, size, pattern } => {
                        for at in (0..*size).step_by(pattern.len()) {
                            destination.add(at).copy_from(pattern.as_ptr(), pattern.len());
                        }
                    }
                    Step::Launch { kernel, grid, arguments } => kernel.run(grid, arguments)?,
                }
            }
        }
        Ok(())
    }
}

fn step(driver: &Driver, command: Command<'_>) -> Result<Step> {
    let copy = |source, destination, size| Step::Copy { source, destination, size: size as usize };
    Ok(match command {
        Command::Read { source, destination } => {
            copy(address(driver, source)?.cast_const(), destination, source.size)
        }
        Command::Write { source, destination } => {
            copy(source, address(driver, destination)?, destination.size)
        }
        Command::Copy { source, destination } => {
            copy(address(driver, source)?, address(driver, destination)?, source.size)
        }
        Command::Fill { destination, pattern } => Step::Fill {
            destination: address(driver, destination)?,
            size: destination.size as usize,
            pattern: pattern.to_vec(),
        },
        Command::Launch(launch) => Step::Launch {
            kernel: driver.kernels.get(launch.kernel.0)?,
            grid: launch.grid,
            arguments: launch.arguments.iter().map(|&a| bind(driver, a)).collect::<Result<_>>()?,
        },
        other => return Err(unsupported(other)),
    })
}

fn bind(driver: &Driver, argument: Argument<'_>) -> Result<Bound> {
    Ok(match argument {
        Argument::Value(bytes) => Bound::Value(bytes.to_vec()),
        Argument::Buffer(region) => Bound::Buffer(address(driver, region)?, region.size as usize),
        Argument::Null => Bound::Buffer(std::ptr::null_mut(), 0),
        Argument::Local(size) => Bound::Local(size as usize),
        other => return Err(unsupported(other)),
    })
}

fn address(driver: &Driver, region: Region) -> Result<*mut u8> {
    Ok(driver.buffers.get(region.buffer.0)?.address().wrapping_add(region.offset as usize))
}

/// The runtime sends the other kinds only to a device that declares their capabilities.
fn unsupported(what: impl std::fmt::Debug) -> Error {
    Error::new(ErrorKind::Unsupported, format!("this device does not take {what:?}"))
}
