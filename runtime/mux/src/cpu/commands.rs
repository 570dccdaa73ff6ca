//! Command buffers with their handles resolved to addresses.

use std::sync::Arc;

use super::{Argument, Engine, Launch, Memory, Pool, Progress, object, transfer};
use crate::{Command, Grid, Region, Result};

pub(super) struct Kernel<E: Engine> {
    pub module: Arc<E::Module>,
    pub index: usize,
}

pub(super) struct ResolvedLaunch<E: Engine> {
    kernel: Arc<Kernel<E>>,
    grid: Grid,
    arguments: Vec<Argument>,
}

impl<E: Engine> ResolvedLaunch<E> {
    /// # Safety
    /// The launch's handles are live ones of a `CpuTarget<E>`.
    pub unsafe fn new(launch: &crate::Launch<'_>) -> Self {
        let resolve = |argument: &crate::Argument<'_>| match *argument {
            crate::Argument::Value(bytes) => Argument::Value(bytes.as_slice().into()),
            crate::Argument::Buffer(region) => {
                // SAFETY: the caller vouches for the handle.
                Argument::Buffer { address: unsafe { address(region) }, size: region.size as usize }
            }
            crate::Argument::Null => Argument::Buffer { address: std::ptr::null_mut(), size: 0 },
            crate::Argument::Local(size) => Argument::Local(size as usize),
            _ => unreachable!("the device declares no capability for {argument:?}"),
        };
        Self {
            // SAFETY: the caller vouches for the handle.
            kernel: unsafe { object(launch.kernel.0) },
            grid: launch.grid,
            arguments: launch.arguments.iter().map(resolve).collect(),
        }
    }

    pub fn view(&self) -> Launch<'_, E> {
        let Kernel { module, index } = &*self.kernel;
        Launch { module, kernel: *index, grid: &self.grid, arguments: &self.arguments }
    }
}

enum Step<E: Engine> {
    Copy { source: *const u8, destination: *mut u8, size: usize },
    Fill { destination: *mut u8, size: usize, pattern: Box<[u8]> },
    Launch(ResolvedLaunch<E>),
}

pub(super) struct Commands<E: Engine> {
    steps: Vec<Step<E>>,
    pub progress: Progress,
}

// SAFETY: its addresses are used only by `run`, whose caller keeps their memory alive.
unsafe impl<E: Engine> Send for Commands<E> {}
// SAFETY: as above; the steps never change.
unsafe impl<E: Engine> Sync for Commands<E> {}

impl<E: Engine> Commands<E> {
    /// # Safety
    /// The commands' handles are live ones of a `CpuTarget<E>`.
    pub unsafe fn new(commands: &[Command<'_>]) -> Self {
        let copy = |source, destination, size| Step::Copy { source, destination, size };
        // SAFETY: the caller vouches for the handles.
        let steps = commands.iter().map(|command| unsafe {
            match *command {
                Command::Read { source, destination } => {
                    copy(address(source).cast_const(), destination, source.size as usize)
                }
                Command::Write { source, destination } => {
                    copy(source, address(destination), destination.size as usize)
                }
                Command::Copy { source, destination } => {
                    copy(address(source), address(destination), source.size as usize)
                }
                Command::Fill { destination, pattern } => Step::Fill {
                    destination: address(destination),
                    size: destination.size as usize,
                    pattern: pattern.as_slice().into(),
                },
                Command::Launch(launch) => Step::Launch(ResolvedLaunch::new(&launch)),
                _ => unreachable!("the device declares no capability for {command:?}"),
            }
        });
        Self { steps: steps.collect(), progress: Progress::default() }
    }

    /// Runs the steps in order, up to the first that fails.
    ///
    /// # Safety
    /// The commands were valid, and all their memory is still alive.
    pub unsafe fn run(&self, pool: &Pool) -> Result<()> {
        // SAFETY: each step's own conditions are those of a valid command.
        self.steps.iter().try_for_each(|step| unsafe {
            match step {
                Step::Copy { source, destination, size } => {
                    transfer::copy(pool, *source, *destination, *size);
                }
                Step::Fill { destination, size, pattern } => {
                    transfer::fill(pool, *destination, *size, pattern);
                }
                Step::Launch(launch) => E::run(&launch.view(), pool, &self.progress)?,
            }
            Ok(())
        })
    }
}

/// # Safety
/// The region's buffer is a live one of a `CpuTarget`.
unsafe fn address(region: Region) -> *mut u8 {
    // SAFETY: such a handle is a `Memory`.
    unsafe { object::<Memory>(region.buffer.0) }.address().wrapping_add(region.offset as usize)
}
