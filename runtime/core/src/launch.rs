//! A kernel with its grid and its arguments.

use std::sync::Arc;

use raddle_mux::{Grid, KernelHandle, List, Target};

use crate::grid::Shape;
use crate::usage::Usage;
use crate::{Argument, Kernel, Mode, Pending, Recorder, Region, Result, Size, argument, fork};

/// A kernel with its work-items and arguments, begun with [`Kernel::launch`]. It is checked when it
/// is run or recorded, which can be done many times.
#[derive(Clone, Debug)]
#[must_use = "a launch does nothing until it is run or recorded"]
pub struct Launch {
    kernel: Kernel,
    shape: Shape,
    arguments: Vec<Argument>,
}

impl Launch {
    pub(crate) fn new(kernel: Kernel, global: Size) -> Self {
        let shape = Shape { global, local: None, offset: None, groups: None };
        Self { kernel, shape, arguments: Vec::new() }
    }

    /// Sets the size of a work-group. Where it does not divide the global size, the last group is
    /// short.
    pub fn local(mut self, size: impl Into<Size>) -> Self {
        self.shape.local = Some(size.into());
        self
    }

    /// Sets the global id of the first work-item.
    pub fn offset(mut self, offset: impl Into<Size>) -> Self {
        self.shape.offset = Some(offset.into());
        self
    }

    /// Runs only `count` work-groups from `first` on. The kernel still sees the whole grid.
    pub fn groups(mut self, first: impl Into<Size>, count: impl Into<Size>) -> Self {
        self.shape.groups = Some((first.into(), count.into()));
        self
    }

    /// Adds the next argument.
    pub fn arg(self, argument: impl Into<Argument>) -> Self {
        self.args([argument.into()])
    }

    /// Adds the next arguments.
    pub fn args(mut self, arguments: impl IntoIterator<Item = Argument>) -> Self {
        self.arguments.extend(arguments);
        self
    }

    /// The kernel.
    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    /// The size of a work-group: the one that was set, or the one that is chosen.
    pub fn local_size(&self) -> Result<[u32; 3]> {
        Ok(self.shape.resolve(&self.kernel)?.local)
    }

    /// Checks the launch and compiles the kernel for it, so that running it need not.
    pub fn prepare(&self, mode: Mode) -> Result<()> {
        let valid = self.validate(mode)?;
        let arguments = valid.raw_arguments();
        if let Some(launch) = valid.raw(&arguments) {
            fork::watch();
            // SAFETY: the launch is valid, and `valid` keeps its objects alive.
            self.kernel.device().optional(|target| unsafe { target.prepare(&launch) })?;
        }
        Ok(())
    }

    /// Starts the kernel, after earlier launches on the same buffers. An access out of bounds
    /// touches nothing, and fails the launch.
    pub fn run(&self) -> Result<Pending> {
        let mut recorder = Recorder::new(self.kernel.device());
        recorder.launch(self)?;
        self.kernel.device().queue().run(recorder.finish())
    }

    /// Like [`run`](Self::run), but with no checks. A module that has writable program-scope
    /// variables is checked all the same.
    ///
    /// # Safety
    /// The kernel's behaviour is defined for this grid and these arguments. Above all, each access
    /// is aligned, and stays within the allocation that its pointer came from.
    pub unsafe fn run_unchecked(&self) -> Result<Pending> {
        let mut recorder = Recorder::new(self.kernel.device());
        // SAFETY: the caller vouches for the kernel.
        unsafe { recorder.launch_unchecked(self) }?;
        self.kernel.device().queue().run(recorder.finish())
    }

    pub(crate) fn validate(&self, mode: Mode) -> Result<ValidLaunch> {
        argument::check(&self.kernel, &self.arguments)?;
        Ok(ValidLaunch {
            grid: self.shape.resolve(&self.kernel)?,
            handle: self.kernel.handle(mode)?,
            kernel: self.kernel.clone(),
            arguments: self.arguments.clone(),
        })
    }
}

/// A launch that its target may be given.
pub(crate) struct ValidLaunch {
    kernel: Kernel,
    handle: KernelHandle,
    grid: Grid,
    arguments: Vec<Argument>,
}

impl ValidLaunch {
    pub fn groups(&self) -> u64 {
        self.grid.group_count.iter().fold(1, |groups, &count| groups.saturating_mul(count))
    }

    pub fn usages(&self) -> impl Iterator<Item = &Arc<Usage>> {
        let buffers = self.arguments.iter().filter_map(Argument::region).map(Region::usage);
        buffers.chain(self.kernel.variables())
    }

    pub fn raw_arguments(&self) -> Vec<raddle_mux::Argument<'_>> {
        self.arguments.iter().map(Argument::raw).collect()
    }

    /// The command, or `None` if it has no work-items.
    pub fn raw<'a>(
        &self,
        arguments: &'a [raddle_mux::Argument<'a>],
    ) -> Option<raddle_mux::Launch<'a>> {
        let launch = raddle_mux::Launch {
            kernel: self.handle,
            grid: self.grid,
            arguments: List::new(arguments),
            reached: List::new(&[]),
        };
        (self.groups() > 0).then_some(launch)
    }
}
