//! The commands of a launch's last run, which spare the next one its checks and its recording.

use std::fmt;
use std::sync::Mutex;

use crate::timeline::Watch;
use crate::{CommandBuffer, Mode, Pending, Result, fork, lock};

#[derive(Default)]
pub(crate) struct LastRun(Mutex<Option<(Mode, CommandBuffer, Watch)>>);

impl LastRun {
    /// Runs the last run's commands again, or else those that `record` gives.
    pub fn repeat_or(
        &self,
        mode: Mode,
        record: impl FnOnce() -> Result<CommandBuffer>,
    ) -> Result<Pending> {
        fork::check()?;
        let last = lock(&self.0).take();
        // Progress is counted for each command buffer, so only a run that is complete can share it.
        let is_spare = |(was, _, end): &(Mode, _, Watch)| {
            *was == mode && matches!(end.timeline.outcome(end.value), Some(Ok(())))
        };
        let commands = last.filter(is_spare).map_or_else(record, |last| Ok(last.1))?;
        let pending = commands.device().queue().run(commands.clone())?;
        let replaced = lock(&self.0).replace((mode, commands, pending.end().clone()));
        drop(replaced);
        Ok(pending)
    }
}

/// A copy of a launch has not run.
impl Clone for LastRun {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl fmt::Debug for LastRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}
