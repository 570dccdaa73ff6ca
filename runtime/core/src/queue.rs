//! Submitting work.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::submission::{Few, Submission};
use crate::timeline::Watch;
use crate::tracking::Log;
use crate::usage::Hold;
use crate::{CommandBuffer, Device, Error, Pending, Point, Result, Semaphore, fork, lock};

/// Where command buffers are submitted to a device.
#[derive(Clone, Debug)]
pub struct Queue {
    device: Device,
    log: Option<Log>,
}

impl Queue {
    /// Its device.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Runs `commands` once all of `waits` are reached, and then raises each semaphore in `signals`.
    /// It may compile their kernels, but waits for no work, and a wait may be submitted before its
    /// signal.
    ///
    /// The commands take effect as if in order. Submissions have no order but that of their
    /// semaphores, and signals to one semaphore must be ordered by waits. If a command or a wait
    /// fails, so do the result and the semaphores in `signals`, once every wait is settled.
    pub fn submit(
        &self,
        commands: &CommandBuffer,
        waits: &[Point],
        signals: &[Point],
    ) -> Result<Pending> {
        let (pending, end) = self.admit(commands)?;
        if signals.iter().any(Point::is_wait_only) {
            return Err(Error::WaitOnly);
        }
        for Watch { timeline, value, .. } in signals.iter().map(|signal| &signal.watch) {
            let awaited = waits.iter().filter(|wait| Arc::ptr_eq(&wait.watch.timeline, timeline));
            let reached = awaited.map(|wait| wait.watch.value).fold(timeline.reached().0, u64::max);
            if *value <= reached {
                return Err(Error::Signal { value: *value, reached });
            }
        }
        let waits = waits.iter().map(|wait| wait.watch.clone()).collect();
        // The result is settled last, so that whoever waited for it finds the others raised.
        let signals = signals.iter().cloned().chain([end]).collect();
        Submission::start(commands.clone(), waits, signals, None);
        self.log.iter().for_each(|log| log.add(&pending));
        Ok(pending)
    }

    /// Submits all of `batch` with no waits, or none of it. It has reached the target, in order and
    /// with no pause, when this returns.
    #[doc(hidden)]
    pub fn submit_in_turn(&self, batch: &[CommandBuffer]) -> Result<Vec<Pending>> {
        let admitted = batch.iter().map(|commands| self.admit(commands));
        let admitted = admitted.collect::<Result<Vec<_>>>()?;
        let usages: Vec<_> = batch.iter().flat_map(CommandBuffer::usages).cloned().collect();
        let mut hold = Hold::or_block(&usages)?;
        let start = |(commands, (pending, end)): (&CommandBuffer, _)| {
            let hold = hold.take_first(commands.usages().len());
            Submission::start(commands.clone(), Few::new(), [end].into(), Some(hold));
            pending
        };
        Ok(batch.iter().zip(admitted).map(start).collect())
    }

    /// Runs `commands` after whatever was run in this way on any of the same memory. A failure
    /// there passes on to it, unless the program has already been told.
    pub(crate) fn run(&self, commands: CommandBuffer) -> Result<Pending> {
        let (pending, end) = self.admit(&commands)?;
        let hold = Hold::or_block(commands.usages())?;
        let order = lock(self.device.order());
        let earlier: SmallVec<[_; 4]> =
            commands.usages().iter().filter_map(|u| u.follow(&pending)).collect();
        drop(order);
        let waits = earlier.into_iter().filter(|work| !work.is_reported()).map(Pending::into_end);
        Submission::start(commands, waits.collect(), [end].into(), Some(hold));
        Log::current(&self.device).inspect(|log| log.add(&pending));
        Ok(pending)
    }

    /// Checks `commands`, and makes the point that will mark their end.
    fn admit(&self, commands: &CommandBuffer) -> Result<(Pending, Point)> {
        self.device.owns(commands.device(), "the command buffer")?;
        self.device.status()?;
        commands.usages().iter().try_for_each(|usage| usage.check_unmapped_here())?;
        fork::watch();
        let end = Semaphore::new().at(1);
        Ok((Pending::new(end.watch.clone(), commands.meter()?), end))
    }
}

impl Device {
    /// Its queue.
    pub fn queue(&self) -> Queue {
        Queue { device: self.clone(), log: None }
    }

    /// Calls `body` with a queue. Gives the work that was submitted to that queue meanwhile, or begun
    /// on this device by calls such as [`Launch::run`](crate::Launch::run) on this thread; but not
    /// work that has succeeded, or whose failure the program has been told of.
    #[doc(hidden)]
    pub fn track<R>(&self, body: impl FnOnce(&Queue) -> R) -> (R, Vec<Pending>) {
        Log::collect(self, |log| body(&Queue { device: self.clone(), log: Some(log) }))
    }
}
