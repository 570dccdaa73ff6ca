//! Work with instructions for the scheduler, and the handle to it once it is submitted.

use std::fmt;
use std::ops::Range;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use raddle_core::{Device, Launch, Pending, Point, Recorder};

use crate::executor::Executor;
use crate::terms::{StatedRange, Terms};
use crate::{Report, Result, Strategy, lock};

/// Commands for a scheduler's device, with how they are to be scheduled. It can be submitted many
/// times.
///
/// A job runs after the earlier work that writes what it touches, or touches what it writes. It
/// fails if such a writer did, unless the program had been told of that.
#[derive(Clone)]
#[must_use = "a job does nothing until it is submitted"]
pub struct Job {
    pub(crate) recorder: Recorder,
    pub(crate) strategy: Option<Strategy>,
    pub(crate) priority: i32,
    pub(crate) deadline: Option<Instant>,
    pub(crate) devices: Option<Vec<Device>>,
    pub(crate) after: Vec<Point>,
    pub(crate) stated: Vec<(usize, StatedRange)>,
}

impl Job {
    /// A job of one checked launch.
    pub fn launch(launch: &Launch) -> Result<Self> {
        let mut recorder = Recorder::new(launch.kernel().device());
        recorder.launch(launch)?;
        Ok(Self::commands(recorder))
    }

    /// A job of any commands.
    pub fn commands(recorder: Recorder) -> Self {
        let (strategy, priority, deadline, devices, after, stated) = Default::default();
        Self { recorder, strategy, priority, deadline, devices, after, stated }
    }

    /// Uses this strategy in place of the scheduler's.
    pub fn strategy(mut self, strategy: Strategy) -> Self {
        self.strategy = Some(strategy);
        self
    }

    /// Of the work that is ready, that of higher priority begins first. The default is 0.
    pub fn priority(mut self, priority: i32) -> Self {
        self.priority = priority;
        self
    }

    /// Within one priority, the earlier deadline begins first. A job that has not begun by its
    /// deadline fails without running, and one that has runs to its end.
    pub fn deadline(mut self, deadline: Instant) -> Self {
        self.deadline = Some(deadline);
        self
    }

    /// Keeps its launches to these of the scheduler's devices.
    pub fn devices(mut self, mask: &[Device]) -> Self {
        self.devices = Some(mask.into());
        self
    }

    /// Begins only when `point` is reached, and fails if it fails. It may be of any device.
    pub fn after(mut self, point: Point) -> Self {
        self.after.push(point);
        self
    }

    /// States which bytes of a buffer argument its launches touch, where the analysis cannot tell.
    /// `bytes` is given ranges of global ids, one for each dimension, and is called when the job is
    /// submitted. If the argument is written, the ranges must rise with the ids and not overlap.
    ///
    /// A checked launch fails if a part leaves its bytes. For an unchecked one, whoever recorded
    /// it vouches that none does.
    pub fn touches(
        mut self,
        argument: usize,
        bytes: impl Fn(&[Range<usize>; 3]) -> Range<usize> + Send + Sync + 'static,
    ) -> Self {
        self.stated.retain(|(index, _)| *index != argument);
        self.stated.push((argument, Arc::new(bytes)));
        self
    }
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job")
            .field("commands", &self.recorder)
            .field("strategy", &self.strategy)
            .field("priority", &self.priority)
            .finish_non_exhaustive()
    }
}

/// A job that has been submitted. Wait for it, or `.await` it. Dropping it does not stop the job.
#[derive(Clone)]
#[must_use = "the job may yet fail; wait for it, or for later work on what it writes"]
pub struct Submitted {
    pub(crate) pending: Pending,
    pub(crate) terms: Arc<Terms>,
    pub(crate) executor: Arc<Executor>,
}

impl Submitted {
    /// Blocks until the job has ended. The thread may run some of it meanwhile.
    pub fn wait(&self) -> Result<()> {
        self.told(self.pending.wait())
    }

    /// Blocks for `timeout` at most, and says whether the job has ended. A zero timeout polls.
    pub fn wait_timeout(&self, timeout: Duration) -> Result<bool> {
        self.told(self.pending.wait_timeout(timeout))
    }

    /// The moment at which it ends.
    pub fn point(&self) -> Point {
        self.pending.point()
    }

    /// How many of its work-groups are in parts that have ended, and how many there are.
    pub fn progress(&self) -> (u64, u64) {
        self.pending.progress()
    }

    /// Drops the parts that have not begun, stops those whose devices can, and says whether there
    /// were any. If so, the job fails with [`Error::Cancelled`](crate::Error::Cancelled) once all
    /// have ended.
    pub fn cancel(&self) -> bool {
        self.executor.cancel(&self.terms)
    }

    /// How each of its launches that has succeeded was run, in their order.
    pub fn reports(&self) -> Vec<Report> {
        let mut reports = lock(&self.terms.reports).clone();
        reports.sort_by_key(|(node, _)| *node);
        reports.into_iter().map(|(_, report)| report).collect()
    }

    /// Only a sentence crosses the trait, so the error is taken from the job.
    fn told<T>(&self, outcome: raddle_core::Result<T>) -> Result<T> {
        outcome.map_err(|error| match self.terms.failure.get() {
            Some(cause) if !matches!(error, raddle_core::Error::InCallback) => cause.tell(),
            _ => error.into(),
        })
    }
}

impl Future for Submitted {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        let outcome = ready!(Pin::new(&mut self.pending).poll(context));
        Poll::Ready(self.told(outcome))
    }
}

impl fmt::Debug for Submitted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Submitted").field("progress", &self.progress()).finish()
    }
}
