//! A kernel with its grid and its arguments.

use raddle_mux::Target;

use crate::assignment::Assignment;
use crate::grid::Shape;
use crate::rerun::LastRun;
use crate::step::Step;
use crate::valid_launch::ValidLaunch;
use crate::{Argument, Kernel, Mode, Pending, Recorder, Region, Result, Size, fork};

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
    fn new(kernel: Kernel, global: Size) -> Self {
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

    /// Names [`Shared`](crate::MemoryKind::Shared) memory that the kernel reaches through an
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

    fn validate(&self, mode: Mode) -> Result<ValidLaunch> {
        let arguments = self.arguments.resolve(self.kernel.signature())?;
        ValidLaunch::new(self.kernel.clone(), &self.shape, arguments, self.reached.clone(), mode)
    }
}

impl Kernel {
    /// Begins to describe a launch of `global` work-items, in 1 to 3 dimensions.
    pub fn launch(&self, global: impl Into<Size>) -> Launch {
        Launch::new(self.clone(), global.into())
    }
}

impl Recorder {
    /// Runs a kernel, with every access checked.
    pub fn launch(&mut self, launch: &Launch) -> Result<()> {
        self.add_launch(launch, Mode::Checked)
    }

    /// Runs a kernel with no checks.
    ///
    /// # Safety
    /// As for [`Launch::run_unchecked`], each time that the command buffer runs.
    pub unsafe fn launch_unchecked(&mut self, launch: &Launch) -> Result<()> {
        self.add_launch(launch, Mode::Unchecked)
    }

    fn add_launch(&mut self, launch: &Launch, mode: Mode) -> Result<()> {
        self.device.shares(launch.kernel().device(), "the kernel")?;
        self.steps.push(Step::Launch(launch.validate(mode)?));
        Ok(())
    }
}
