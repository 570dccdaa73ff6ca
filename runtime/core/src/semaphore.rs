//! Timeline semaphores, as programs hold them.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use crate::timeline::{Timeline, Watch, block_on};
use crate::{Error, Result, fork};

/// A count that starts at 0 and only rises. It orders work on any devices, and the host.
///
/// One that fails keeps the values that it reached, and fails all later ones with the first cause.
/// Clones are the same semaphore. When the last clone and the last work that would signal it are
/// gone, it fails with [`Error::Abandoned`].
#[derive(Clone, Default)]
pub struct Semaphore(Arc<Signaller>);

/// Held by all that could signal a timeline. Those that only wait hold the timeline alone.
#[derive(Default)]
struct Signaller(Arc<Timeline>);

impl Drop for Signaller {
    fn drop(&mut self) {
        if fork::check().is_ok() {
            self.0.settle(0, &Err(Error::Abandoned));
        }
    }
}

impl Semaphore {
    /// A semaphore at 0.
    pub fn new() -> Self {
        Self::default()
    }

    /// The moment at which it reaches `value`.
    pub fn at(&self, value: u64) -> Point {
        Point { watch: Watch::new(self.timeline().clone(), value), semaphore: Some(self.clone()) }
    }

    /// Its value now, or the cause of its failure.
    pub fn value(&self) -> Result<u64> {
        fork::check()?;
        let (value, failure) = self.timeline().reached();
        failure.map_or(Ok(value), Err)
    }

    /// Raises it to `value`, from the host.
    pub fn signal(&self, value: u64) -> Result<()> {
        let reached = self.value()?;
        if value <= reached {
            return Err(Error::Signal { value, reached });
        }
        self.timeline().settle(value, &Ok(()));
        Ok(())
    }

    /// Fails it, and all that waits for its later values, with [`Error::Cancelled`].
    pub fn fail(&self, reason: impl Into<String>) {
        self.fail_with(Error::Cancelled(reason.into()));
    }

    /// Like [`fail`](Self::fail), to pass on the failure of other work.
    pub fn fail_with(&self, cause: Error) {
        if fork::check().is_ok() {
            self.timeline().settle(0, &Err(cause));
        }
    }

    fn timeline(&self) -> &Arc<Timeline> {
        &self.0.0
    }
}

impl fmt::Debug for Semaphore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Semaphore").field(&self.value()).finish()
    }
}

/// The moment at which a semaphore reaches a value. It can be awaited.
#[derive(Clone)]
pub struct Point {
    pub(crate) watch: Watch,
    /// `None` at the end of some work, which nothing else may signal.
    semaphore: Option<Semaphore>,
}

impl Point {
    pub(crate) fn wait_only(watch: Watch) -> Self {
        Self { watch, semaphore: None }
    }

    /// The same moment, which cannot be signalled.
    #[doc(hidden)]
    #[must_use]
    pub fn for_waiting(self) -> Self {
        Self::wait_only(self.watch)
    }

    pub(crate) fn is_wait_only(&self) -> bool {
        self.semaphore.is_none()
    }

    /// Blocks until it is reached, or has failed. The thread may run the device's work meanwhile.
    pub fn wait(&self) -> Result<()> {
        self.watch.wait()
    }

    /// Whether it was reached or has failed, or `None` if neither has happened yet.
    pub fn outcome(&self) -> Option<Result<()>> {
        fork::check().map_or_else(
            |forked| Some(Err(forked)),
            |()| self.watch.timeline.outcome(self.watch.value),
        )
    }

    /// Blocks for `timeout` at most, and says whether it was reached. A zero timeout polls.
    pub fn wait_timeout(&self, timeout: Duration) -> Result<bool> {
        self.watch.wait_until(Instant::now().checked_add(timeout))
    }
}

impl Future for Point {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        self.watch.poll(context)
    }
}

impl fmt::Debug for Point {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Point").field(&self.watch.value).finish()
    }
}

/// Blocks until one of `points` is reached, and gives the index of the first that is. It gives
/// `None` after `timeout`, or at once if there are no points; [`Duration::MAX`] waits for ever.
///
/// If one fails while none is reached, that is the result.
pub fn wait_any(points: &[Point], timeout: Duration) -> Result<Option<usize>> {
    if points.is_empty() {
        return Ok(None);
    }
    let mut watches: Vec<_> = points.iter().map(|point| point.watch.clone()).collect();
    block_on(Instant::now().checked_add(timeout), |context| {
        let mut failure = None;
        for (index, watch) in watches.iter_mut().enumerate() {
            match watch.poll(context) {
                Poll::Ready(Ok(())) => return Poll::Ready(Ok(index)),
                Poll::Ready(Err(cause)) => failure = failure.or(Some(cause)),
                Poll::Pending => {}
            }
        }
        failure.map_or(Poll::Pending, |cause| Poll::Ready(Err(cause)))
    })
}

/// Blocks until each of `points` is reached or has failed, and gives the first failure in the list.
/// It says `false` if some are still open after `timeout`; [`Duration::MAX`] waits for ever.
pub fn wait_all(points: &[Point], timeout: Duration) -> Result<bool> {
    let (deadline, mut failure) = (Instant::now().checked_add(timeout), None);
    for Point { watch, .. } in points {
        match if deadline.is_some() {
            watch.wait_until(deadline)
        } else {
            watch.wait().map(|()| true)
        } {
            Ok(true) => {}
            Ok(false) => return Ok(false),
            Err(Error::InCallback) => return Err(Error::InCallback),
            Err(cause) => failure = failure.or(Some(cause)),
        }
    }
    failure.map_or(Ok(true), Err)
}
