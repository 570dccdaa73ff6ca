//! Recording commands. Each is checked as it is recorded, and never again.

use std::fmt;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use bytemuck::Pod;
use raddle_mux::cpu::Memory;
use raddle_mux::{Command, CommandsHandle, List, Target};

use crate::device::{Owned, get_or_make};
use crate::launch::ValidLaunch;
use crate::region::{host_memory, host_vector};
use crate::usage::Usage;
use crate::{Buffer, Device, Error, Launch, Mode, Region, Result};

/// A command that owns what it refers to.
enum Step {
    Read { source: Region, destination: HostBytes },
    Write { source: HostBytes, destination: Region },
    Copy { source: Region, destination: Region },
    Fill { destination: Region, pattern: Box<[u8]> },
    Launch(ValidLaunch),
}

impl Step {
    /// The command, or `None` if it would do nothing. `arguments` are those of a launch.
    fn raw<'a>(&'a self, arguments: &'a [raddle_mux::Argument<'a>]) -> Option<Command<'a>> {
        let bytes = |region: &Region| (region.size() > 0).then(|| region.raw());
        Some(match self {
            Self::Read { source, destination } => {
                Command::Read { source: bytes(source)?, destination: destination.address }
            }
            Self::Write { source, destination } => {
                Command::Write { source: source.address, destination: bytes(destination)? }
            }
            Self::Copy { source, destination } => {
                Command::Copy { source: bytes(source)?, destination: destination.raw() }
            }
            Self::Fill { destination, pattern } => {
                Command::Fill { destination: bytes(destination)?, pattern: List::new(pattern) }
            }
            Self::Launch(launch) => Command::Launch(launch.raw(arguments)?),
        })
    }
}

/// The host's side of a read or a write.
struct HostBytes {
    address: *mut u8,
    /// `None` if whoever recorded the command keeps the bytes alive.
    _owner: Option<Arc<Memory>>,
}

// SAFETY: only the target uses the address, as the command allows.
unsafe impl Send for HostBytes {}
// SAFETY: as above.
unsafe impl Sync for HostBytes {}

impl From<Arc<Memory>> for HostBytes {
    fn from(memory: Arc<Memory>) -> Self {
        Self { address: memory.address(), _owner: Some(memory) }
    }
}

/// A command buffer that is being recorded. A command that is refused leaves it as it was.
pub struct Recorder {
    device: Device,
    steps: Vec<Step>,
    usages: Vec<Arc<Usage>>,
    groups: u64,
}

impl Recorder {
    /// An empty list of commands for `device`.
    pub fn new(device: &Device) -> Self {
        Self { device: device.clone(), steps: Vec::new(), usages: Vec::new(), groups: 0 }
    }

    /// Copies between two regions of one size that do not overlap.
    pub fn copy(
        &mut self,
        source: impl Into<Region>,
        destination: impl Into<Region>,
    ) -> Result<()> {
        let (source, destination) = (source.into(), destination.into());
        same_size(source.size(), destination.size())?;
        if source.overlaps(&destination) {
            return Err(Error::Overlap);
        }
        self.uses(&[&source, &destination])?;
        self.steps.push(Step::Copy { source, destination });
        Ok(())
    }

    /// Repeats the bytes of `pattern` over `destination`.
    pub fn fill(&mut self, destination: impl Into<Region>, pattern: impl Pod) -> Result<()> {
        let (destination, pattern) = (destination.into(), bytemuck::bytes_of(&pattern));
        if destination.size().checked_rem(pattern.len()) != Some(0) {
            return Err(Error::Pattern { size: destination.size(), pattern: pattern.len() });
        }
        self.uses(&[&destination])?;
        self.steps.push(Step::Fill { destination, pattern: pattern.into() });
        Ok(())
    }

    /// Writes `source`, as it is now, over all of `destination`.
    pub fn write<T: Pod>(&mut self, destination: &Buffer<T>, source: &[T]) -> Result<()> {
        let (destination, bytes) = (destination.region(), bytemuck::cast_slice::<T, u8>(source));
        same_size(bytes.len(), destination.size())?;
        let copy = Arc::new(host_memory(bytes.len())?);
        // SAFETY: the memory is new, and of this size.
        unsafe { copy.address().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        self.uses(&[&destination])?;
        self.steps.push(Step::Write { source: copy.into(), destination });
        Ok(())
    }

    /// Reads `source` to the host, each time that the command buffer runs.
    pub fn read<T: Pod>(&mut self, source: &Buffer<T>) -> Result<Readback<T>> {
        let source = source.region();
        let (memory, usage) = (Arc::new(host_memory(source.size())?), Arc::<Usage>::default());
        self.uses(&[&source])?;
        self.usages.push(usage.clone());
        self.steps.push(Step::Read { source, destination: memory.clone().into() });
        Ok(Readback { memory, usage, element: PhantomData })
    }

    /// # Safety
    /// `destination` is valid for writes of the region's size whenever the command runs.
    pub(crate) unsafe fn read_to(&mut self, source: &Region, destination: *mut u8) -> Result<()> {
        self.uses(&[source])?;
        let destination = HostBytes { address: destination, _owner: None };
        self.steps.push(Step::Read { source: source.clone(), destination });
        Ok(())
    }

    /// # Safety
    /// `source` is valid for reads of the region's size whenever the command runs.
    pub(crate) unsafe fn write_from(
        &mut self,
        destination: &Region,
        source: *const u8,
    ) -> Result<()> {
        self.uses(&[destination])?;
        let source = HostBytes { address: source.cast_mut(), _owner: None };
        self.steps.push(Step::Write { source, destination: destination.clone() });
        Ok(())
    }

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
        self.device.owns(launch.kernel().device(), "the kernel")?;
        let launch = launch.validate(mode)?;
        self.usages.extend(launch.usages().cloned());
        self.groups = self.groups.saturating_add(launch.groups());
        self.steps.push(Step::Launch(launch));
        Ok(())
    }

    fn uses(&mut self, regions: &[&Region]) -> Result<()> {
        regions.iter().try_for_each(|region| self.device.owns(region.device(), "the buffer"))?;
        self.usages.extend(regions.iter().map(|region| region.usage().clone()));
        Ok(())
    }

    /// Freezes the commands.
    pub fn finish(mut self) -> CommandBuffer {
        self.usages.sort_unstable_by_key(Arc::as_ptr);
        self.usages.dedup_by_key(|usage| Arc::as_ptr(usage));
        CommandBuffer(Arc::new(Frozen { made: OnceLock::new(), recorded: self }))
    }
}

fn same_size(from: usize, to: usize) -> Result<()> {
    if from == to { Ok(()) } else { Err(Error::SizeMismatch { from, to }) }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Recorder({} commands for {})", self.steps.len(), self.device)
    }
}

/// A frozen list of commands, which keeps alive all that they use. It can be submitted many times.
#[derive(Clone)]
pub struct CommandBuffer(Arc<Frozen>);

struct Frozen {
    /// The target's form, made when it is first submitted.
    made: OnceLock<Owned<CommandsHandle>>,
    recorded: Recorder,
}

impl CommandBuffer {
    /// The device that it runs on.
    pub fn device(&self) -> &Device {
        &self.0.recorded.device
    }

    /// All the memory that it touches, each once.
    pub(crate) fn usages(&self) -> &[Arc<Usage>] {
        &self.0.recorded.usages
    }

    pub(crate) fn handle(&self) -> Result<CommandsHandle> {
        let Recorder { device, steps, .. } = &self.0.recorded;
        let make = || {
            let arguments = steps.iter().map(|step| match step {
                Step::Launch(launch) => launch.raw_arguments(),
                _ => Vec::new(),
            });
            let arguments: Vec<_> = arguments.collect();
            let commands: Vec<_> =
                steps.iter().zip(&arguments).filter_map(|(step, a)| step.raw(a)).collect();
            // SAFETY: each command was checked, and what it refers to outlives the handle.
            device.create(|target| unsafe {
                target.create_commands(device.index(), List::new(&commands))
            })
        };
        Ok(get_or_make(&self.0.made, make)?.handle)
    }

    /// Starts to count the work-groups of one more submission.
    pub(crate) fn meter(&self) -> Result<Meter> {
        let before = self.0.groups_done();
        self.handle()?;
        let (commands, groups) = (Arc::downgrade(&self.0), self.0.recorded.groups);
        Ok(Meter { commands, before, seen: AtomicU64::new(0), groups })
    }
}

impl Frozen {
    fn groups_done(&self) -> u64 {
        let Some(Owned { handle, device }) = self.made.get() else { return 0 };
        // SAFETY: the handle is live.
        device.call(|target| unsafe { target.groups_done(*handle) }).unwrap_or(0)
    }
}

impl fmt::Debug for CommandBuffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CommandBuffer({} commands for {})", self.0.recorded.steps.len(), self.device())
    }
}

/// The progress of one submission. It keeps no buffer alive.
pub(crate) struct Meter {
    commands: Weak<Frozen>,
    before: u64,
    seen: AtomicU64,
    pub groups: u64,
}

impl Meter {
    pub fn read(&self) -> u64 {
        let now = self.commands.upgrade().map_or(0, |commands| commands.groups_done());
        let done = now.saturating_sub(self.before).min(self.groups);
        self.seen.fetch_max(done, Ordering::Relaxed).max(done)
    }
}

/// Where [`Recorder::read`] puts its elements. They are zero until the command has run.
pub struct Readback<T> {
    memory: Arc<Memory>,
    usage: Arc<Usage>,
    element: PhantomData<fn() -> T>,
}

impl<T: Pod> Readback<T> {
    /// A copy of what was last read. Wait for the submission first: that says whether it worked.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let length = self.memory.size() / size_of::<T>();
        let mut elements = host_vector(length)?;
        let _mapping = self.usage.map(0..self.memory.size(), false)?;
        // SAFETY: the memory is aligned as a buffer of `T` is, and is not written while mapped.
        elements.extend_from_slice(unsafe {
            std::slice::from_raw_parts(self.memory.address().cast(), length)
        });
        Ok(elements)
    }
}

impl<T> fmt::Debug for Readback<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Readback({} bytes)", self.memory.size())
    }
}
