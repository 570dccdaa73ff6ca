//! A task before it is submitted, and its future afterwards.

use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use raddle_core::{Point, Queue};

use super::request::{GpuTaskConfig, Request};
use super::run::{Body, Ticket, block};
use super::{FallbackPolicy, Router, RoutingDecision, TaskCharacteristics};
use crate::{Error, Result, lock};

/// What a task's body returns.
pub type TaskResult<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Work that can run on the CPU or on a GPU, with what its side is chosen by.
#[must_use = "a task does nothing until it is submitted"]
pub struct Task<T> {
    router: Arc<Router>,
    request: Request,
    body: Body,
    value: Arc<Mutex<Option<T>>>,
}

impl<T: Send + 'static> Task<T> {
    /// A task whose `body` is given a queue on the GPU, and none on the CPU.
    pub(crate) fn new(
        router: &Arc<Router>,
        body: impl FnOnce(Option<&Queue>) -> TaskResult<T> + Send + 'static,
    ) -> Self {
        let value = Arc::new(Mutex::new(None));
        let slot = value.clone();
        let body = Box::new(move |queue: Option<&Queue>| {
            let made = body(queue).map_err(|error| error.to_string())?;
            *lock(&slot) = Some(made);
            Ok(None)
        });
        Self { router: router.clone(), request: Request::default(), body, value }
    }

    pub(crate) fn cpu_only(mut self) -> Self {
        self.request.is_cpu_only = true;
        self
    }

    pub(crate) fn described(mut self, task: &TaskCharacteristics, limits: &GpuTaskConfig) -> Self {
        (self.request.characteristics, self.request.limits) = (task.clone(), *limits);
        self
    }
}

impl Task<()> {
    /// A task whose `body` only submits a job, and gives it.
    pub(crate) fn of_launch(
        router: &Arc<Router>,
        characteristics: TaskCharacteristics,
        body: Body,
    ) -> Self {
        let request = Request { characteristics, is_launch: true, ..Request::default() };
        Self { router: router.clone(), request, body, value: Arc::new(Mutex::new(Some(()))) }
    }
}

impl<T> Task<T> {
    /// Names it in errors and decisions, and keeps its timings apart from those of other tasks.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.request.characteristics.name = Some(name.into());
        self
    }

    /// The bytes that it works on. The default is 0.
    pub fn data_size(mut self, bytes: u64) -> Self {
        self.request.characteristics.data_size = bytes;
        self
    }

    /// Its operations for each of those bytes. The default is 0.
    pub fn compute_intensity(mut self, intensity: f64) -> Self {
        self.request.characteristics.compute_intensity = intensity;
        self
    }

    /// Whether to choose the GPU whatever the timings and thresholds say.
    pub fn prefer_gpu(mut self, prefer: bool) -> Self {
        self.request.characteristics.prefer_gpu = prefer;
        self
    }

    /// The only GPU executor that it may go to. That does not choose the GPU.
    pub fn preferred_executor(mut self, name: impl Into<String>) -> Self {
        self.request.executor = Some(name.into());
        self
    }

    /// What happens if the GPU is chosen but cannot take it.
    pub fn fallback(mut self, policy: FallbackPolicy) -> Self {
        self.request.policy = policy;
        self
    }

    /// It fails if it has not ended this long after it was submitted. A body that has begun runs on,
    /// and its value is dropped.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.request.limits.timeout = Some(timeout);
        self
    }

    /// It fails without running if it has not begun by then. If it has, it runs to its end.
    pub fn deadline(mut self, deadline: Instant) -> Self {
        self.request.limits.deadline = Some(deadline);
        self
    }

    /// What its side will be chosen by.
    pub fn characteristics(&self) -> &TaskCharacteristics {
        &self.request.characteristics
    }

    /// What would be decided if it were submitted now, or why it would be rejected.
    pub fn preview(&self) -> Result<RoutingDecision> {
        self.router.preview(&self.request)
    }

    /// Chooses its side and queues it there. If it is refused, the future is ready with the error.
    pub fn submit_auto(self) -> Routed<T> {
        let ticket = self.router.submit(self.request, self.body);
        Routed { end: ticket.end(), ticket, value: self.value }
    }
}

impl<T> fmt::Debug for Task<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Task").field(&self.request).finish()
    }
}

/// A task that has been submitted. Wait for it, or `.await` it on any runtime. Dropping it does not
/// stop the task.
#[must_use = "the task may yet fail"]
pub struct Routed<T> {
    ticket: Arc<Ticket>,
    end: Point,
    value: Arc<Mutex<Option<T>>>,
}

impl<T> Routed<T> {
    /// Blocks until the task has ended. The thread may run its CPU body meanwhile. A task's body
    /// may call this: the tasks that are queued behind that one then go on.
    pub fn wait(self) -> Result<(T, RoutingDecision)> {
        self.ticket.help();
        self.outcome(self.end.outcome().unwrap_or_else(|| block(|| self.end.wait())))
    }

    /// Blocks for `timeout` at most, and says whether the task has ended, well or badly. A zero
    /// timeout polls.
    pub fn wait_timeout(&self, timeout: Duration) -> bool {
        let has_ended = || self.end.outcome().is_some();
        if !timeout.is_zero() && !has_ended() {
            let _ = block(|| self.end.wait_timeout(timeout));
        }
        has_ended()
    }

    /// The moment at which it ends, for other work to wait for.
    pub fn point(&self) -> Point {
        self.end.clone()
    }

    /// What has been decided so far. It changes if a queued task falls back.
    pub fn decision(&self) -> RoutingDecision {
        self.ticket.decision()
    }

    fn outcome(&self, ended: raddle_core::Result<()>) -> Result<(T, RoutingDecision)> {
        ended.map_err(|error| self.ticket.tell_failure().unwrap_or_else(|| Error::from(error)))?;
        let value = lock(&self.value).take().expect("a future is not polled once it is ready");
        Ok((value, self.decision()))
    }
}

impl<T> Future for Routed<T> {
    type Output = Result<(T, RoutingDecision)>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let ended = ready!(Pin::new(&mut self.end).poll(context));
        Poll::Ready(self.outcome(ended))
    }
}

impl<T> fmt::Debug for Routed<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Routed").field(&self.end.outcome()).finish()
    }
}
