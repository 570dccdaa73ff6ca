//! Frozen lists of commands.

use std::fmt;
use std::sync::{Arc, OnceLock};

use raddle_mux::{CommandsHandle, ErrorKind, List, Target};

use crate::device::{Owned, get_or_make};
use crate::pending::{Meter, Metered};
use crate::step::Step;
use crate::usage::Usage;
use crate::valid_launch::RawLists;
use crate::{Device, Error, Recorder, Result, lock};

/// A frozen list of commands, which keeps alive all that they use. It can be submitted many times.
#[derive(Clone)]
pub struct CommandBuffer(Arc<Frozen>);

struct Frozen {
    /// The target's form, made when it is first submitted.
    made: OnceLock<Owned<CommandsHandle>>,
    recorded: Recorder,
    usages: Vec<Arc<Usage>>,
    groups: u64,
}

impl Recorder {
    /// Freezes the commands.
    pub fn finish(self) -> CommandBuffer {
        CommandBuffer::new(self)
    }
}

impl CommandBuffer {
    fn new(recorded: Recorder) -> Self {
        let (mut usages, mut groups) = (Vec::new(), 0u64);
        for step in &recorded.steps {
            step.usages(&mut usages);
            if let Step::Launch(launch) = step {
                groups = groups.saturating_add(launch.groups());
            }
        }
        usages.sort_unstable_by_key(Arc::as_ptr);
        usages.dedup_by_key(|usage| Arc::as_ptr(usage));
        Self(Arc::new(Frozen { made: OnceLock::new(), recorded, usages, groups }))
    }

    /// A copy of its commands, to be [given new arguments](Recorder::set_argument) or more
    /// commands. This one stays as it is, and both use the same readbacks and queries.
    pub fn edit(&self) -> Recorder {
        self.0.recorded.clone()
    }

    /// The device that it runs on.
    pub fn device(&self) -> &Device {
        &self.0.recorded.device
    }

    /// All the memory that it touches, each once.
    pub(crate) fn usages(&self) -> &[Arc<Usage>] {
        &self.0.usages
    }

    /// What `device`, which must be its own, calls it. The first call may compile its kernels.
    #[doc(hidden)]
    pub fn handle_on(&self, device: &Device) -> Result<CommandsHandle> {
        device.owns(self.device(), "the command buffer")?;
        self.handle()
    }

    pub(crate) fn handle(&self) -> Result<CommandsHandle> {
        let Recorder { device, steps, .. } = &self.0.recorded;
        let make = || {
            let lists = steps.iter().map(|step| match step {
                Step::Launch(launch) => launch.raw_lists(),
                _ => RawLists::default(),
            });
            let lists: Vec<_> = lists.collect();
            let mut commands = Vec::with_capacity(steps.len());
            for (step, lists) in steps.iter().zip(&lists) {
                step.lower(device, lists, &mut commands);
            }
            // SAFETY: each command was checked, and what it refers to outlives the handle.
            device.create(|target| unsafe {
                target.create_commands(device.raw(), List::new(&commands))
            })
        };
        Ok(get_or_make(&self.0.made, make)?.handle)
    }

    /// Takes in the error with which the target ended a dispatch of it.
    pub(crate) fn failure(&self, error: raddle_mux::Error) -> Error {
        match &self.0.recorded.callback_failure {
            Some(reason) if error.kind == ErrorKind::Callback => {
                Error::Callback(lock(reason).clone())
            }
            _ => self.device().failure(error),
        }
    }

    /// Starts to count the work-groups of one more submission.
    pub(crate) fn meter(&self) -> Result<Meter> {
        let before = self.0.groups_done();
        self.handle()?;
        Ok(Meter::new(Arc::<Frozen>::downgrade(&self.0), before, self.0.groups))
    }
}

impl Metered for Frozen {
    fn device(&self) -> &Device {
        &self.recorded.device
    }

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
