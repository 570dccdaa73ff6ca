//! A kernel with its grid and its arguments.

use std::sync::Arc;

use raddle_mux::{Capabilities, Grid, KernelHandle, List, MemoryKind, Target};

use crate::assignment::Assignment;
use crate::grid::Shape;
use crate::rerun::LastRun;
use crate::usage::Usage;
use crate::{
    Argument, Error, Kernel, Mode, Pending, Recorder, Region, Result, Size, argument, fork,
};

/// A kernel with its work-items and arguments, begun with [`Kernel::launch`]. It is checked when it
/// is run or recorded, which can be done many times.
#[derive(Clone, Debug)]
#[must_use = "a launch does nothing until it is run or recorded"]
pub struct Launch {
    kernel: Kernel,
    shape: Shape,
    arguments: Assignment,
    reached: Vec<Region>,
    last_run: LastRun,
}

impl Launch {
    pub(crate) fn new(kernel: Kernel, global: Size) -> Self {
        let shape = Shape { global, local: None, offset: None, groups: None };
        let arguments = Assignment::of(Vec::with_capacity(kernel.signature().parameters.len()));
        Self { kernel, shape, arguments, reached: Vec::new(), last_run: LastRun::default() }
    }

    fn changed(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self.last_run = LastRun::default();
        self
    }

    /// Sets the size of a work-group. Where it does not divide the global size, the last group is
    /// short.
    pub fn local(self, size: impl Into<Size>) -> Self {
        self.changed(|it| it.shape.local = Some(size.into()))
    }

    /// Sets the global id of the first work-item.
    pub fn offset(self, offset: impl Into<Size>) -> Self {
        self.changed(|it| it.shape.offset = Some(offset.into()))
    }

    /// Runs only `count` work-groups from `first` on. The kernel still sees the whole grid.
    pub fn groups(self, first: impl Into<Size>, count: impl Into<Size>) -> Self {
        self.changed(|it| it.shape.groups = Some((first.into(), count.into())))
    }

    /// Adds the next argument.
    pub fn arg(self, argument: impl Into<Argument>) -> Self {
        self.args([argument.into()])
    }

    /// Adds the next arguments.
    pub fn args(self, arguments: impl IntoIterator<Item = Argument>) -> Self {
        self.changed(|it| it.arguments.in_order.extend(arguments))
    }

    /// Sets the argument of the parameter with this name, in place of any that was set by name
    /// before. Those of [`arg`](Self::arg) go to the other parameters, in order.
    pub fn named(self, name: &str, argument: impl Into<Argument>) -> Self {
        self.changed(|it| it.arguments.set(it.kernel.signature(), name, argument.into()))
    }

    /// Sets a shader's push constants as if by name, from memory with their layout. A buffer's
    /// address among them is passed over, since it is given as a buffer.
    pub fn push_constants<T: bytemuck::Pod>(self, block: &[T]) -> Self {
        let block = bytemuck::cast_slice(block);
        self.changed(|it| it.arguments.set_push_constants(it.kernel.signature(), block))
    }

    /// Names [`Shared`](MemoryKind::Shared) memory that the kernel reaches through an
    /// [`Argument::pointer`], or through pointers that it finds in memory. The launch keeps it
    /// alive and is ordered on it, as if it were an argument, and can only run unchecked.
    pub fn reaches(self, memory: impl Into<Region>) -> Self {
        self.changed(|it| it.reached.push(memory.into()))
    }

    /// The kernel.
    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    /// The size of a work-group: the one that was set, or the one that is chosen.
    pub fn local_size(&self) -> Result<[u32; 3]> {
        let made = self.kernel.made(self.kernel.usual_mode())?;
        Ok(self.shape.resolve(&self.kernel, &made.info)?.local)
    }

    /// Checks the launch and compiles the kernel for it, so that running it need not.
    pub fn prepare(&self, mode: Mode) -> Result<()> {
        let valid = self.validate(mode)?;
        let lists = valid.raw_lists();
        if let Some(launch) = valid.raw(&lists) {
            fork::watch();
            // SAFETY: the launch is valid, and `valid` keeps its objects alive.
            self.kernel.device().optional(|target| unsafe { target.prepare(&launch) })?;
        }
        Ok(())
    }

    /// Starts the kernel, after earlier launches on the same buffers. An access out of bounds
    /// touches nothing, and fails the launch.
    pub fn run(&self) -> Result<Pending> {
        self.last_run.repeat_or(Mode::Checked, || {
            let mut recorder = Recorder::new(self.kernel.device());
            recorder.launch(self)?;
            Ok(recorder.finish())
        })
    }

    /// Like [`run`](Self::run), but with no checks. A module that has writable program-scope
    /// variables is checked all the same, unless it is [without checks](crate::Module::without_checks).
    ///
    /// # Safety
    /// The kernel's behaviour is defined for this grid and these arguments. Above all, each access
    /// is aligned, and stays within the allocation that its pointer came from. Memory that an
    /// [`Argument::pointer`] leads to is valid, and is left alone, until the launch has ended.
    pub unsafe fn run_unchecked(&self) -> Result<Pending> {
        self.last_run.repeat_or(Mode::Unchecked, || {
            let mut recorder = Recorder::new(self.kernel.device());
            // SAFETY: the caller vouches for the kernel.
            unsafe { recorder.launch_unchecked(self) }?;
            Ok(recorder.finish())
        })
    }

    pub(crate) fn validate(&self, mode: Mode) -> Result<ValidLaunch> {
        let arguments = self.arguments.resolve(self.kernel.signature())?;
        argument::check(&self.kernel, &arguments, mode)?;
        check_addresses(&self.kernel, &arguments, &self.reached, mode)?;
        let made = self.kernel.made(mode)?;
        Ok(ValidLaunch {
            grid: self.shape.resolve(&self.kernel, &made.info)?,
            handle: made.kernel.handle,
            kernel: self.kernel.clone(),
            arguments,
            reached: self.reached.clone(),
        })
    }
}

/// Fails unless the launch may follow the addresses that it is given, if it is given any.
fn check_addresses(
    kernel: &Kernel,
    arguments: &[Argument],
    reached: &[Region],
    mode: Mode,
) -> Result<()> {
    if reached.is_empty() && arguments.iter().all(|argument| argument.address().is_none()) {
        return Ok(());
    }
    let device = kernel.device();
    let refuse = |problem: &str| {
        Err(Error::Pointer { kernel: kernel.signature().name.clone(), problem: problem.into() })
    };
    device.require(Capabilities::SHARED_ADDRESSES, "follow the host's pointers", "pass buffers")?;
    if kernel.is_builtin() {
        return refuse("a built-in kernel is always checked; pass buffers");
    } else if mode == Mode::Checked {
        return refuse("they have no bounds to check; pass buffers, or run it unchecked");
    } else if kernel.is_checked(mode) {
        return refuse(
            "its module has writable program-scope variables, and so is checked; pass buffers, or \
             use `Module::without_checks`",
        );
    }
    for region in reached {
        device.shares(region.device(), "the buffer")?;
        if region.memory_kind() != MemoryKind::Shared {
            return refuse(
                "a buffer that it reaches is not shared; make it in `MemoryKind::Shared`",
            );
        }
    }
    let is_reached = |address: usize| {
        let start = |region: &Region| region.address().map_or(0, <*mut u8>::addr);
        reached.iter().any(|region| address.wrapping_sub(start(region)) <= region.size())
    };
    match arguments.iter().position(|argument| argument.address().is_some_and(|a| !is_reached(a))) {
        Some(index) if !device.has(Capabilities::SYSTEM_ADDRESSES) => refuse(&format!(
            "argument {index} points into no buffer that it reaches; name that one with `reaches`"
        )),
        _ => Ok(()),
    }
}

/// A launch that its target may be given.
#[derive(Clone)]
pub(crate) struct ValidLaunch {
    kernel: Kernel,
    handle: KernelHandle,
    grid: Grid,
    arguments: Vec<Argument>,
    reached: Vec<Region>,
}

/// What the command of a launch points to.
#[derive(Default)]
pub(crate) struct RawLists<'a> {
    arguments: Vec<raddle_mux::Argument<'a>>,
    reached: Vec<raddle_mux::Region>,
}

impl ValidLaunch {
    /// The same launch with one other argument, in `mode`.
    pub fn with_argument(&self, index: usize, argument: Argument, mode: Mode) -> Result<Self> {
        let Self { kernel, mut arguments, reached, .. } = self.clone();
        let parameters = arguments.len();
        let missing =
            || Error::NoSuchArgument { kernel: kernel.signature().name.clone(), index, parameters };
        *arguments.get_mut(index).ok_or_else(missing)? = argument;
        let (shape, last_run) = (Shape::of(&self.grid), LastRun::default());
        Launch { kernel, shape, arguments: Assignment::of(arguments), reached, last_run }
            .validate(mode)
    }

    pub fn groups(&self) -> u64 {
        self.grid.group_count.iter().fold(1, |groups, &count| groups.saturating_mul(count))
    }

    pub fn usages(&self) -> impl Iterator<Item = &Arc<Usage>> {
        let arguments = self.arguments.iter().filter_map(Argument::usage);
        arguments.chain(self.reached.iter().map(Region::usage)).chain(self.kernel.variables())
    }

    pub fn raw_lists(&self) -> RawLists<'_> {
        RawLists {
            arguments: self.arguments.iter().map(Argument::raw).collect(),
            reached: self.reached.iter().map(Region::raw).collect(),
        }
    }

    /// The command, or `None` if it has no work-items.
    pub fn raw<'a>(&self, lists: &'a RawLists<'a>) -> Option<raddle_mux::Launch<'a>> {
        let launch = raddle_mux::Launch {
            kernel: self.handle,
            grid: self.grid,
            arguments: List::new(&lists.arguments),
            reached: List::new(&lists.reached),
        };
        (self.groups() > 0).then_some(launch)
    }
}
