//! A command buffer as a list of the driver's calls, and one run of them.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use raddle_mux::counted::object;
use raddle_mux::lanes::Driver;
use raddle_mux::{Callback, Command, Error, ErrorKind, Place, Result};
use smallvec::SmallVec;

use crate::builtins::Builtin;
use crate::context::Context;
use crate::launch;
use crate::objects::{Event, Mem, Queue};
use crate::program::{Code, Entry};
use crate::recording::{Recording, Step};
use crate::run::Report;
use crate::staging::Staging;
use crate::transfer::Spot;

pub enum Kernel {
    Entry(Arc<Entry>),
    Builtin(&'static Builtin, Arc<Code>),
}

impl Recording<'_> {
    /// # Safety
    /// The command is valid, and its handles are ours.
    unsafe fn add(&mut self, command: &Command<'_>) -> Result<()> {
        // SAFETY: the conditions are the same.
        unsafe {
            match *command {
                Command::Read { source, destination } => {
                    self.copy(Spot::of(source), Spot::Host(destination), source.size as usize);
                }
                Command::Write { source, destination } => {
                    self.copy(
                        Spot::Host(source.cast_mut()),
                        Spot::of(destination),
                        destination.size as usize,
                    );
                }
                Command::Copy { source, destination } => {
                    self.copy(Spot::of(source), Spot::of(destination), source.size as usize);
                }
                Command::Fill { destination, pattern } => {
                    self.fill(Spot::of(destination), destination.size as usize, &pattern)?;
                }
                Command::CopyBlock { source, destination, extent } => {
                    self.copy_block(source, destination, extent)?
                }
                Command::FillImage { image, origin, extent, texel } => {
                    self.fill_image(Place::Image { image, origin }, extent, &texel)?
                }
                Command::Launch(launch) => match &*object::<Kernel>(launch.kernel.0) {
                    Kernel::Entry(entry) => launch::record(self, entry, &launch)?,
                    Kernel::Builtin(builtin, code) => builtin.record(self, code, &launch)?,
                },
                Command::Callback(callback) => self.steps.push(Step::Callback(callback)),
                Command::Query { counter: 0, destination } => {
                    self.steps.push(Step::Timestamp(destination))
                }
                _ => {
                    return Err(Error::new(
                        ErrorKind::Unsupported,
                        "an OpenCL device has no such command",
                    ));
                }
            }
        }
        Ok(())
    }
}

pub struct Commands {
    steps: Vec<Step>,
    _kept: Vec<Mem>,
    /// Whether it can only be [walked](Self::walk).
    needs_host: bool,
    groups: u64,
    pub groups_done: AtomicU64,
}

// SAFETY: its addresses and objects are used only in a dispatch, whose caller keeps them alive.
unsafe impl Send for Commands {}
// SAFETY: as above; the steps never change.
unsafe impl Sync for Commands {}

/// Steps that the driver has been given. Each has an event, since any may fail alone.
#[derive(Default)]
pub struct Batch {
    events: SmallVec<[Event; 2]>,
    /// Why there are no more of them.
    refusal: Option<Error>,
    /// The event of each timestamp, and where it goes.
    timestamps: Vec<(usize, *mut u64)>,
    report: Option<Report>,
}

// SAFETY: as for `Commands`.
unsafe impl Send for Batch {}

impl Commands {
    /// # Safety
    /// The commands are valid, and their handles are ours.
    pub unsafe fn new(context: &Context, commands: &[Command<'_>]) -> Result<Self> {
        let (steps, mut groups) = (Vec::with_capacity(commands.len()), 0u64);
        let mut recording = Recording { context, steps, kept: Vec::new() };
        for command in commands {
            // SAFETY: the conditions are the same.
            unsafe { recording.add(command) }?;
            if let Command::Launch(launch) = command {
                groups = groups.wrapping_add(launch.grid.group_count.iter().product());
            }
        }
        let Recording { steps, kept, .. } = recording;
        let needs_host = steps.iter().any(Step::needs_host);
        Ok(Self { steps, _kept: kept, needs_host, groups, groups_done: AtomicU64::new(0) })
    }

    /// # Safety
    /// All that the commands name stays valid until the batch has been [ended](Self::end).
    unsafe fn send_steps(
        &self,
        context: &Context,
        queue: &Queue,
        steps: Range<usize>,
        batch: &mut Batch,
    ) {
        let Batch { events, timestamps, report, .. } = batch;
        let sent = self.steps[steps].iter().try_for_each(|step| {
            let event = match step {
                Step::Transfer(enqueue) => enqueue(queue)?,
                Step::Run(run) => {
                    if run.checked.is_some() && report.is_none() {
                        *report = Some(Report::take(context)?);
                    }
                    // SAFETY: the caller keeps the arguments alive.
                    unsafe { run.enqueue(queue, report.as_ref()) }?
                }
                Step::Timestamp(destination) => {
                    let mark = queue.mark([])?;
                    timestamps.push((events.len(), *destination));
                    mark
                }
                Step::Fail(error) => return Err(error.clone()),
                Step::Callback(_) | Step::Staged(_) => unreachable!("such a list is walked"),
            };
            events.push(event);
            Ok(())
        });
        // SAFETY: the batch keeps the report until its events have ended.
        let fetched = report.as_mut().map(|report| unsafe { report.fetch(queue) }).transpose();
        let fetched = fetched.map(|event| events.extend(event)).inspect_err(|_| *report = None);
        batch.refusal = sent.and(fetched).and(queue.flush()).err();
    }

    /// Waits until a batch touches no more memory, and says how it went. Its `last` event may have
    /// been taken from it.
    fn end(&self, context: &Context, batch: Batch, last: Option<&Event>) -> Result<()> {
        let Batch { events, refusal, timestamps, report } = batch;
        let (last, earlier) = match (last, events.split_last()) {
            (Some(last), _) => (last, &events[..]),
            (None, Some(split)) => split,
            (None, None) => return refusal.map_or(Ok(()), Err),
        };
        let ended = last.wait();
        let outcomes = earlier.iter().map(Event::outcome).chain([ended]);
        outcomes.fold(Ok(()), Result::and).map_err(|error| context.diagnose(error))?;
        for (index, destination) in timestamps {
            let time = earlier.get(index).unwrap_or(last).end_time()?;
            // SAFETY: the room is aligned, and valid until the command buffer is destroyed.
            unsafe { destination.write(time) };
        }
        report.map_or(Ok(()), |report| report.read(context, |at| self.steps.get(at)?.as_run()))?;
        refusal.map_or(Ok(()), Err)
    }

    /// Runs it to its end on this thread, with a wait for the device before each step of the host's.
    ///
    /// # Safety
    /// All that the commands name is valid.
    unsafe fn walk(
        &self,
        context: &Context,
        queue: &Queue,
        staging: &mut Option<Staging>,
    ) -> Result<()> {
        let mut start = 0;
        while start < self.steps.len() {
            // SAFETY: the caller vouches for what each step names, and each ends here.
            unsafe {
                match &self.steps[start] {
                    Step::Callback(Callback { context, call }) if !call(*context) => {
                        return Err(Error::new(ErrorKind::Callback, "a callback failed"));
                    }
                    Step::Callback(_) => {}
                    Step::Staged(staged) => {
                        let staging = match staging {
                            Some(staging) => staging,
                            None => staging.insert(Staging::new(context)?),
                        };
                        staging.transfer(queue, staged).map_err(|error| context.diagnose(error))?;
                    }
                    _ => {
                        let count =
                            self.steps[start..].iter().take_while(|it| !it.needs_host()).count();
                        let mut batch = Batch::default();
                        self.send_steps(context, queue, start..start + count, &mut batch);
                        self.end(context, batch, None)?;
                        start += count - 1;
                    }
                }
            }
            start += 1;
        }
        Ok(())
    }
}

impl Driver for Context {
    const THREAD: &'static str = "raddle-opencl";

    type Queue = Queue;
    type Event = Event;
    type Commands = Commands;
    type Batch = Batch;
    type Staging = Option<Staging>;

    fn queue(&self) -> Result<Queue> {
        Context::queue(self)
    }

    fn needs_host(&self, commands: &Commands) -> bool {
        commands.needs_host || self.device.is_synchronous
    }

    unsafe fn send(
        &self,
        queue: &Queue,
        commands: &Commands,
        after: &[&Event],
    ) -> (Batch, Option<Event>) {
        let mut batch = Batch::default();
        if !after.is_empty() || commands.steps.is_empty() {
            match queue.mark(after.iter().copied()) {
                Ok(mark) => batch.events.push(mark),
                Err(error) => batch.refusal = Some(error),
            }
        }
        if batch.refusal.is_none() {
            // SAFETY: the conditions are the same.
            unsafe { commands.send_steps(self, queue, 0..commands.steps.len(), &mut batch) };
        }
        let end = if batch.refusal.is_none() { batch.events.pop() } else { None };
        (batch, end)
    }

    fn end(&self, commands: &Commands, batch: Batch, end: Option<&Event>) -> Result<()> {
        commands.end(self, batch, end)
    }

    unsafe fn walk(
        &self,
        queue: &Queue,
        commands: &Commands,
        staging: &mut Option<Staging>,
    ) -> Result<()> {
        // SAFETY: the conditions are the same.
        unsafe { commands.walk(self, queue, staging) }
    }

    fn succeeded(commands: &Commands) {
        commands.groups_done.fetch_add(commands.groups, Ordering::Relaxed);
    }
}
