//! Work that has been submitted, and waiting for it.

use std::fmt;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use raddle_mux::Capabilities;

use crate::timeline::Watch;
use crate::{Device, Error, Point, Result, fork};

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
    pub(crate) fn new(end: Watch, meter: Meter) -> Self {
        Self { end, record: Arc::new(Record { meter, reported: AtomicBool::new(false) }) }
    }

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

    pub(crate) fn into_end(self) -> Watch {
        self.end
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

/// Commands whose work-groups are counted as they run.
pub(crate) trait Metered: Send + Sync {
    fn device(&self) -> &Device;
    fn groups_done(&self) -> u64;
}

/// The progress of one submission. It keeps no buffer alive.
pub(crate) struct Meter {
    commands: Weak<dyn Metered>,
    before: u64,
    seen: AtomicU64,
    groups: u64,
}

impl Meter {
    /// For `groups` more than the `before` that `commands` have run.
    pub fn new(commands: Weak<dyn Metered>, before: u64, groups: u64) -> Self {
        Self { commands, before, seen: AtomicU64::new(0), groups }
    }

    /// The device of the work, unless that has ended and its commands are gone.
    fn device(&self) -> Option<Device> {
        self.commands.upgrade().map(|commands| commands.device().clone())
    }

    fn read(&self) -> u64 {
        let now = self.commands.upgrade().map_or(0, |commands| commands.groups_done());
        let done = now.saturating_sub(self.before).min(self.groups);
        self.seen.fetch_max(done, Ordering::Relaxed).max(done)
    }
}
