//! Command buffers with their handles resolved to addresses.

use std::any::Any;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use super::device::{Counter, Device};
use super::objects::{Image, Kernel, address, rows};
use super::transfer::Rows;
use super::{Argument, Call, Engine, Launch, Progress, object, transfer};
use crate::{Callback, Command, Error, ErrorKind, Grid, Result};

/// The most work-items, or words moved, of a command buffer that may well take less time than
/// waking a thread.
const SMALL: u64 = 1 << 16;
/// So many operations take less time than it does to hand them to another thread.
const BRIEF: u64 = 1 << 16;

/// The flag of work that cannot be cancelled.
pub(super) static NEVER: AtomicBool = AtomicBool::new(false);

pub(super) struct ResolvedLaunch<E: Engine> {
    kernel: Arc<Kernel<E>>,
    grid: Grid,
    arguments: Vec<Argument>,
    follows_addresses: bool,
    kept: OnceLock<Box<dyn Any + Send + Sync>>,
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
            crate::Argument::Image(image) => {
                // SAFETY: the caller vouches for the handle.
                let image = unsafe { object::<Image>(image.0) };
                let Rows { first, pitches } = image.rows([0; 3]);
                Argument::Image { address: first, info: image.info, pitches }
            }
            crate::Argument::Sampler(sampler) => Argument::Sampler(sampler),
            crate::Argument::Address(address) => Argument::Address(address),
        };
        let arguments: Vec<_> = launch.arguments.iter().map(resolve).collect();
        let has_address = arguments.iter().any(|argument| matches!(argument, Argument::Address(_)));
        Self {
            // SAFETY: the caller vouches for the handle.
            kernel: unsafe { object(launch.kernel.0) },
            grid: launch.grid,
            arguments,
            follows_addresses: has_address || !launch.reached.is_empty(),
            kept: OnceLock::new(),
        }
    }

    pub fn prepare(&self) -> Result<Option<u64>> {
        match &*self.kernel {
            Kernel::Compiled { module, index } => E::prepare(&self.view(module, *index, &NEVER)),
            Kernel::Builtin(_) => Ok(None),
        }
    }

    /// # Safety
    /// The launch was valid, and all its memory is still alive.
    unsafe fn run(&self, device: &Device, progress: &Progress, stop: &AtomicBool) -> Result<()> {
        let (pool, groups) = (&device.pool, self.grid.group_count.iter().product());
        match &*self.kernel {
            // SAFETY: the conditions are the same.
            Kernel::Compiled { module, index } => unsafe {
                E::run(&self.view(module, *index, stop), pool, progress)?;
            },
            Kernel::Builtin(builtin) => {
                let global = self.grid.global.map(|size| size as usize);
                let call = Call { name: builtin.name(), arguments: &self.arguments, global, pool };
                // SAFETY: the arguments of a valid launch suit the signature.
                unsafe { (builtin.run)(&call) }?;
                progress.add(groups);
            }
        }
        device.count(Counter::Launches, 1);
        device.count(Counter::WorkGroups, groups);
        Ok(())
    }

    fn view<'a>(
        &'a self,
        module: &'a E::Module,
        kernel: usize,
        is_cancelled: &'a AtomicBool,
    ) -> Launch<'a, E> {
        let Self { grid, arguments, follows_addresses, kept, .. } = self;
        Launch {
            module,
            kernel,
            grid,
            arguments,
            follows_addresses: *follows_addresses,
            kept,
            is_cancelled,
        }
    }
}

/// An extent is the bytes of a row, the rows of a slice, and the slices.
enum Step<E: Engine> {
    Copy { source: Rows, destination: Rows, extent: [usize; 3] },
    Fill { destination: Rows, extent: [usize; 3], pattern: Box<[u8]> },
    Launch(ResolvedLaunch<E>),
    Callback(Callback),
    Query { counter: u32, destination: *mut u64 },
}

impl<E: Engine> Step<E> {
    /// # Safety
    /// The command's handles are live ones of a `CpuTarget<E>`.
    unsafe fn new(command: &Command<'_>) -> Self {
        let row = |first| Rows { first, pitches: [0; 2] };
        let in_bytes = |[x, y, z]: [u64; 3], unit| [x as usize * unit, y as usize, z as usize];
        let copy = |source, destination, size: u64| Self::Copy {
            source: row(source),
            destination: row(destination),
            extent: [size as usize, 1, 1],
        };
        // SAFETY: the caller vouches for the handles.
        unsafe {
            match *command {
                Command::Read { source, destination } => {
                    copy(address(source), destination, source.size)
                }
                Command::Write { source, destination } => {
                    copy(source.cast_mut(), address(destination), destination.size)
                }
                Command::Copy { source, destination } => {
                    copy(address(source), address(destination), source.size)
                }
                Command::CopyBlock { source, destination, extent } => {
                    let [(source, from), (destination, to)] = [rows(source), rows(destination)];
                    Self::Copy { source, destination, extent: in_bytes(extent, from.max(to)) }
                }
                Command::Fill { destination, pattern } => Self::Fill {
                    destination: row(address(destination)),
                    extent: [destination.size as usize, 1, 1],
                    pattern: pattern.as_slice().into(),
                },
                Command::FillImage { image, origin, extent, texel } => Self::Fill {
                    destination: object::<Image>(image.0).rows(origin),
                    extent: in_bytes(extent, texel.len()),
                    pattern: texel.as_slice().into(),
                },
                Command::Launch(launch) => Self::Launch(ResolvedLaunch::new(&launch)),
                Command::Callback(callback) => Self::Callback(callback),
                Command::Query { counter, destination } => Self::Query { counter, destination },
            }
        }
    }

    fn items(&self) -> u64 {
        match self {
            Self::Copy { extent, .. } | Self::Fill { extent, .. } => {
                extent.iter().product::<usize>() as u64 / 4
            }
            Self::Launch(ResolvedLaunch { grid, .. }) => grid
                .group_count
                .into_iter()
                .chain(grid.local.map(u64::from))
                .fold(1, u64::saturating_mul),
            Self::Callback(_) | Self::Query { .. } => 1,
        }
    }

    /// # Safety
    /// The command was valid, and all its memory is still alive.
    unsafe fn run(&self, device: &Device, progress: &Progress, stop: &AtomicBool) -> Result<()> {
        if stop.load(Ordering::Relaxed) {
            return Err(Error::cancelled());
        }
        let wrote = |[x, y, z]: [usize; 3]| device.count(Counter::BytesWritten, (x * y * z) as u64);
        // SAFETY: each step's own conditions are those of a valid command.
        unsafe {
            match *self {
                Self::Copy { source, destination, extent } => {
                    transfer::copy(&device.pool, source, destination, extent);
                    wrote(extent);
                }
                Self::Fill { destination, extent, ref pattern } => {
                    transfer::fill(&device.pool, destination, extent, pattern);
                    wrote(extent);
                }
                Self::Launch(ref launch) => launch.run(device, progress, stop)?,
                Self::Callback(Callback { context, call }) => {
                    if !call(context) {
                        return Err(Error::new(ErrorKind::Callback, "a callback failed"));
                    }
                }
                Self::Query { counter, destination } => destination.write(device.query(counter)),
            }
        }
        Ok(())
    }
}

pub(super) struct Commands<E: Engine> {
    steps: Vec<Step<E>>,
    pub is_small: bool,
    /// Whether it is sure to take no more than [`BRIEF`] operations.
    pub is_brief: bool,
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
        // SAFETY: the caller vouches for the handles.
        let steps = commands.iter().map(|command| unsafe { Step::new(command) });
        let steps: Vec<_> = steps.collect();
        let is_small = steps.iter().map(Step::items).fold(0, u64::saturating_add) <= SMALL;
        // Compiling here leaves the queue free, and leaves no compiler running behind a program
        // that exits. A failure comes again when the launch runs.
        let operations = |step: &Step<E>| match step {
            Step::Launch(launch) => launch.prepare().ok().flatten().unwrap_or(u64::MAX),
            Step::Callback(_) => u64::MAX,
            _ => step.items().saturating_mul(4),
        };
        let is_brief = steps.iter().map(operations).fold(0, u64::saturating_add) <= BRIEF;
        Self { steps, is_small, is_brief, progress: Progress::default() }
    }

    /// Runs the steps in order, up to the first that fails, or until `stop` is set.
    ///
    /// # Safety
    /// The commands were valid, and all their memory is still alive.
    pub unsafe fn run(&self, device: &Device, stop: &AtomicBool) -> Result<()> {
        // SAFETY: the conditions are the same.
        self.steps.iter().try_for_each(|step| unsafe { step.run(device, &self.progress, stop) })
    }
}
