//! Submitting work, and waiting for it.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use raddle_mux::Capabilities;
use smallvec::SmallVec;

use crate::commands::Meter;
use crate::submission::{Few, Submission};
use crate::timeline::Watch;
use crate::tracking::Log;
use crate::usage::Hold;
use crate::{CommandBuffer, Device, Error, Point, Result, Semaphore, fork, lock};

/// Where command buffers are submitted to a device.
#[derive(Clone, Debug)]
pub struct Queue {
    device: Device,
    log: Option<Log>,
}

impl Queue {
    pub(crate) fn new(device: Device) -> Self {
        Self { device, log: None }
    }

    pub(crate) fn logged(self, log: Log) -> Self {
        Self { log: Some(log), ..self }
    }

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
        let waits = earlier.into_iter().filter(|work| !work.is_reported()).map(|work| work.end);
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
        let record =
            Arc::new(Record { meter: commands.meter()?, reported: AtomicBool::new(false) });
        let end = Semaphore::new().at(1);
        Ok((Pending { end: end.watch.clone(), record }, end))
    }
}

/// Work that has been submitted. Wait for it, or `.await` it. Dropping it does not stop the work.
#[derive(Clone)]
#[must_use = "the work may yet fail; wait for it, or for later work on its buffers"]
pub struct Pending {
    end: Watch,
    record: Arc<Record>,
}

struct Record {
    meter: Meter,
    /// Whether the program has been told how the work ended.
    reported: AtomicBool,
}

impl Pending {
    /// Blocks until the work has ended. The thread may run some of it meanwhile.
    pub fn wait(&self) -> Result<()> {
        self.report(self.end.wait())
    }

    /// Blocks for `timeout` at most, and says whether the work has ended. A zero timeout polls.
    pub fn wait_timeout(&self, timeout: Duration) -> Result<bool> {
        match self.end.wait_until(Instant::now().checked_add(timeout)) {
            Ok(false) => Ok(false),
            ended => self.report(ended),
        }
    }

    /// Has the work stop soon, even within an endless loop, and fail with [`Error::Cancelled`],
    /// unless it ends first. What it has written so far stays. Work that waits for other work does
    /// not run, but ends only after that does. The device needs
    /// [`CANCELLING`](Capabilities::CANCELLING).
    pub fn cancel(&self) -> Result<()> {
        self.cancel_because("the work was cancelled".into())
    }

    /// Blocks until the work has ended, and [cancels](Self::cancel) it if that takes longer than
    /// `timeout`.
    pub fn wait_or_cancel(&self, timeout: Duration) -> Result<()> {
        if !self.wait_timeout(timeout)? {
            self.cancel_because(format!("the work was cancelled after {timeout:?}, its timeout"))?;
        }
        self.wait()
    }

    fn cancel_because(&self, reason: String) -> Result<()> {
        fork::check()?;
        let Some(device) = self.record.meter.device() else { return Ok(()) };
        device.require(Capabilities::CANCELLING, "stop its work", "wait for it to end")?;
        self.end.timeline.cancel(Error::Cancelled(reason));
        Ok(())
    }

    /// The moment at which it ends, to be waited for by other work, or with
    /// [`wait_any`](crate::wait_any) and [`wait_all`](crate::wait_all).
    pub fn point(&self) -> Point {
        Point::wait_only(self.end.clone())
    }

    /// About how many of its work-groups have run, and how many there are.
    pub fn progress(&self) -> (u64, u64) {
        let meter = &self.record.meter;
        let succeeded =
            fork::check().is_ok() && matches!(self.end.timeline.outcome(1), Some(Ok(())));
        (if succeeded { meter.groups } else { meter.read() }, meter.groups)
    }

    pub(crate) fn is_reported(&self) -> bool {
        self.record.reported.load(Ordering::Acquire)
    }

    /// Whether it is still running, or has failed unknown to the program.
    pub(crate) fn matters(&self) -> bool {
        !self.is_reported() && !matches!(self.point().outcome(), Some(Ok(())))
    }

    pub(crate) fn end(&self) -> &Watch {
        &self.end
    }

    fn report<T>(&self, outcome: Result<T>) -> Result<T> {
        if !matches!(outcome, Err(Error::InCallback)) {
            self.record.reported.store(true, Ordering::Release);
        }
        outcome
    }
}

impl Future for Pending {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        let outcome = ready!(self.end.poll(context));
        Poll::Ready(self.report(outcome))
    }
}

impl fmt::Debug for Pending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pending").field("progress", &self.progress()).finish()
    }
}
