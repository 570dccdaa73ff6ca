//! A command buffer as steps of the device's and of the host's, and one run of them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use raddle_mux::counted::object;
use raddle_mux::lanes::Driver;
use raddle_mux::{Callback, Command, Error, ErrorKind, Pitched, Place, Region, Result};

use crate::context::Context;
use crate::launch;
use crate::memory::Buffer;
use crate::queue::{Event, Queue};
use crate::recording::{Recording, Step};
use crate::segment::{Batch, Operation, Segment};
use crate::staging::Staging;

impl Recording<'_> {
    /// # Safety
    /// The command is valid, and its handles are ours.
    unsafe fn add(&mut self, command: &Command<'_>) -> Result<()> {
        let buffer = |region: Region| Place::Buffer(Pitched { region, pitches: [0; 2] });
        let host = |address| Place::Host { address, pitches: [0; 2] };
        // SAFETY: the conditions are the same.
        unsafe {
            match *command {
                Command::Read { source, destination } => {
                    self.copy(buffer(source), host(destination), [source.size, 1, 1]);
                }
                Command::Write { source, destination } => {
                    self.copy(
                        host(source.cast_mut()),
                        buffer(destination),
                        [destination.size, 1, 1],
                    );
                }
                Command::Copy { source, destination } => {
                    self.copy(buffer(source), buffer(destination), [source.size, 1, 1]);
                }
                Command::CopyBlock { source, destination, extent } => {
                    self.copy(source, destination, extent)
                }
                Command::Fill { destination, pattern } => {
                    self.fill(buffer(destination), [destination.size, 1, 1], &pattern)?;
                }
                Command::FillImage { image, origin, extent, texel } => {
                    self.fill(Place::Image { image, origin }, extent, &texel)?;
                }
                Command::Launch(launch) => launch::record(self, &object(launch.kernel.0), &launch)?,
                Command::Callback(callback) => self.on_host(Step::Callback(callback)),
                Command::Query { counter: 0, destination } => {
                    self.operations.push(Operation::Timestamp(destination));
                }
                _ => {
                    return Err(Error::new(
                        ErrorKind::Unsupported,
                        "a Vulkan device has no such command",
                    ));
                }
            }
        }
        Ok(())
    }
}

pub struct Commands {
    /// There is at least one.
    steps: Vec<Step>,
    _kept: Vec<Buffer>,
    groups: u64,
    pub groups_done: AtomicU64,
}

// SAFETY: its addresses and objects are used only in a dispatch, whose caller keeps them alive.
unsafe impl Send for Commands {}
// SAFETY: as above; the steps never change.
unsafe impl Sync for Commands {}

impl Commands {
    /// # Safety
    /// The commands are valid, and their handles are ours.
    pub unsafe fn new(context: &Arc<Context>, commands: &[Command<'_>]) -> Result<Self> {
        let (mut recording, mut groups) = (Recording::new(context), 0u64);
        for command in commands {
            // SAFETY: the conditions are the same.
            unsafe { recording.add(command) }?;
            if let Command::Launch(launch) = command {
                groups = groups.wrapping_add(launch.grid.group_count.iter().product());
            }
        }
        let (steps, _kept) = recording.finish();
        Ok(Self { steps, _kept, groups, groups_done: AtomicU64::new(0) })
    }

    /// All of it, if the host has no part.
    fn segment(&self) -> Option<&Segment> {
        if let [Step::Device(only)] = &self.steps[..] { Some(only) } else { None }
    }
}

const IS_SENT: &str = "what needs the host is walked";

impl Driver for Context {
    const THREAD: &'static str = "raddle-vulkan";

    type Queue = Queue;
    type Event = Event;
    type Commands = Commands;
    type Batch = Batch;
    type Staging = Staging;

    fn queue(&self) -> Result<Queue> {
        Context::queue(self)
    }

    fn needs_host(&self, commands: &Commands) -> bool {
        commands.segment().is_none()
    }

    unsafe fn send(
        &self,
        queue: &Queue,
        commands: &Commands,
        after: &[&Event],
    ) -> (Batch, Option<Event>) {
        // SAFETY: the conditions are the same.
        let batch = unsafe { commands.segment().expect(IS_SENT).send(queue, after) };
        let end = batch.as_ref().ok().map(|&(_, end)| end);
        (batch, end)
    }

    fn end(&self, commands: &Commands, batch: Batch, _: Option<&Event>) -> Result<()> {
        commands.segment().expect(IS_SENT).end(batch)
    }

    unsafe fn walk(&self, queue: &Queue, commands: &Commands, staging: &mut Staging) -> Result<()> {
        self.lost.get().cloned().map_or(Ok(()), Err)?;
        // SAFETY: the caller vouches for what each step names, and each ends here.
        commands.steps.iter().try_for_each(|step| unsafe {
            match step {
                Step::Device(segment) => segment.end(segment.send(queue, &[])),
                Step::Callback(Callback { context, call }) if call(*context) => Ok(()),
                Step::Callback(_) => Err(Error::new(ErrorKind::Callback, "a callback failed")),
                Step::Copy(copy) => staging.copy(copy),
            }
        })
    }

    fn succeeded(commands: &Commands) {
        commands.groups_done.fetch_add(commands.groups, Ordering::Relaxed);
    }
}
