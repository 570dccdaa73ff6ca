//! A task from its submission to its end.

use std::cell::OnceCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use raddle_core::{Pending, Point, Queue, Semaphore};

use super::gpu::{self, Obstacle};
use super::lane::{Errand, Lane, Refusal};
use super::request::Request;
use super::samples::Work;
use super::{GpuTaskConfig, Router, RoutingDecision, RoutingReason, RoutingStatistics, Side};
use crate::executor::{Executor, Timed, when_settled};
use crate::{Error, Event, Result, Submitted, Unavailable, lock};

pub type Gpu = gpu::Gpu<Run>;
pub type Track = gpu::Track<Run>;

/// Is given a queue on the GPU, and gives any job that it leaves running, or its failure.
pub type Body = Box<dyn FnOnce(Option<&Queue>) -> Result<Option<Submitted>, String> + Send>;

/// What a task and its future share.
pub struct Ticket {
    router: Arc<Router>,
    request: Request,
    /// The executor that it was first given to.
    gpu: Option<Arc<Gpu>>,
    expires: Option<Instant>,
    state: Mutex<State>,
    end: Semaphore,
    /// Set before its end is signalled.
    failure: OnceLock<Error>,
    /// What its body left running.
    left: OnceLock<(Vec<Pending>, Option<Submitted>)>,
}

struct State {
    phase: Phase,
    decision: RoutingDecision,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Waiting,
    Begun,
    Ended,
}

/// A body on its way to a side.
pub struct Run {
    pub ticket: Arc<Ticket>,
    side: Side,
    body: Body,
}

thread_local! {
    /// The lane that this thread belongs to.
    static LANE: OnceCell<Lane<Run>> = const { OnceCell::new() };
}

/// Waits for a task, and has another thread serve this one's lane meanwhile.
pub fn block<T>(wait: impl FnOnce() -> T) -> T {
    match LANE.try_with(|lane| lane.get().cloned()) {
        Ok(Some(lane)) if raddle_core::check_fork().is_ok() => lane.while_blocked(wait),
        _ => wait(),
    }
}

impl Ticket {
    pub fn new(
        router: Arc<Router>,
        request: Request,
        decision: RoutingDecision,
        gpu: Option<Arc<Gpu>>,
    ) -> Arc<Self> {
        let expires =
            request.limits.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let state = Mutex::new(State { phase: Phase::Waiting, decision });
        let (end, failure, left) = Default::default();
        Arc::new(Self { router, request, gpu, expires, state, end, failure, left })
    }

    pub fn end(&self) -> Point {
        self.end.at(1).for_waiting()
    }

    pub fn decision(&self) -> RoutingDecision {
        lock(&self.state).decision.clone()
    }

    /// The error for the program. Until it is taken, work on what the failed work wrote fails too.
    pub fn tell_failure(&self) -> Option<Error> {
        if let Some((work, job)) = self.left.get() {
            work.iter().for_each(|pending| _ = pending.wait_timeout(Duration::ZERO));
            job.iter().for_each(|job| _ = job.wait_timeout(Duration::ZERO));
        }
        self.failure.get().cloned()
    }

    pub fn title(&self) -> String {
        self.request.characteristics.title()
    }

    /// Has its limits kept even while nothing else happens.
    pub fn set_alarms(self: &Arc<Self>) {
        for at in [self.expires, self.request.limits.deadline].into_iter().flatten() {
            self.router.executor.watch(at, self.clone());
        }
    }

    /// Runs its CPU body here if that is still queued, which saves waking two threads. Not with a
    /// timeout, which must end the wait while the body runs on.
    pub fn help(self: &Arc<Self>) {
        if raddle_core::check_fork().is_ok() && self.expires.is_none() {
            self.take_back(Side::Cpu).into_iter().for_each(Run::begin);
        }
    }

    fn take_back(self: &Arc<Self>, side: Side) -> Option<Run> {
        let is_queued = matches!(&*lock(&self.state), State { phase: Phase::Waiting, decision } if decision.side == side);
        is_queued.then(|| self.track(side).lane.take(|run| Arc::ptr_eq(&run.ticket, self)))?
    }

    fn gpu(&self, side: Side) -> Option<&Arc<Gpu>> {
        self.gpu.as_ref().filter(|_| side == Side::Gpu)
    }

    fn track(&self, side: Side) -> &Track {
        self.gpu(side).map_or(&self.router.cpu, |gpu| &gpu.track)
    }

    /// Ends it with `error` before it has begun.
    pub fn reject(&self, error: Error) {
        self.settle(Phase::Waiting, Err((Event::Rejected(error.clone()), error)), |counts| {
            &mut counts.rejected
        });
    }

    /// Ends it, if it has come no further than `phase`.
    fn settle(
        &self,
        phase: Phase,
        outcome: Result<(), (Event, Error)>,
        counter: fn(&mut RoutingStatistics) -> &mut u64,
    ) {
        let mut state = lock(&self.state);
        if state.phase != phase && state.phase != Phase::Waiting {
            return;
        }
        state.phase = Phase::Ended;
        let decision = state.decision.clone();
        drop(state);
        if raddle_core::check_fork().is_ok() {
            self.router.note_end(decision, counter);
            if let Err((event, _)) = &outcome {
                self.router.executor.events.send(event);
            }
        }
        match outcome {
            Ok(()) => _ = self.end.signal(1),
            Err((_, error)) => self.end.fail(self.failure.get_or_init(|| error).to_string()),
        }
    }

    /// Ends it if a limit has passed.
    fn keep_limits(&self) {
        let GpuTaskConfig { timeout, deadline } = self.request.limits;
        let late = |limit: Option<Instant>| Instant::now().checked_duration_since(limit?);
        if let (Some(_), Some(timeout)) = (late(self.expires), timeout) {
            let error = Error::TimedOut { task: self.title(), timeout };
            self.settle(Phase::Begun, Err((Event::TimedOut(error.clone()), error)), |counts| {
                &mut counts.timed_out
            });
        } else if let Some(late) = late(deadline) {
            self.settle(
                Phase::Waiting,
                Err((Event::Deadline { late }, Error::Deadline)),
                |counts| &mut counts.timed_out,
            );
        }
    }

    /// Takes in that its body, and the work that that left running, have ended.
    fn finish(&self, side: Side, started: f64, outcome: Result<(), String>) {
        let (router, track, gpu) = (&self.router, self.track(side), self.gpu(side));
        let now = router.executor.now();
        let waited_until = match gpu.is_some() || self.request.is_launch {
            true => std::mem::replace(&mut *lock(&track.free_since), now),
            false => started,
        };
        track.lane.leave();
        if let Some(late) =
            self.request.limits.deadline.and_then(|at| Instant::now().checked_duration_since(at))
        {
            router.executor.events.send(&Event::Deadline { late });
        }
        if let Err(cause) = outcome {
            gpu.inspect(|gpu| _ = gpu.health(&router.executor));
            let place = gpu.map_or("the CPU".into(), |gpu| format!("the GPU {:?}", gpu.name));
            let error = Error::Task { task: self.title(), place, cause };
            return self.settle(
                Phase::Begun,
                Err((Event::Failed(error.clone()), error)),
                |counts| &mut counts.failed,
            );
        }
        if !self.request.is_cpu_only {
            let state = lock(&self.state);
            let was_chosen = !state.decision.fell_back && state.decision.reason.is_estimate();
            drop(state);
            let work = Work::new(&self.request.characteristics, gpu.map(|gpu| &*gpu.name));
            router.note_time(work, side, (now - started.max(waited_until)).max(0.0), was_chosen);
        }
        let counter: fn(&mut RoutingStatistics) -> &mut u64 = match side {
            Side::Cpu => |counts| &mut counts.cpu,
            Side::Gpu => |counts| &mut counts.gpu,
        };
        self.settle(Phase::Begun, Ok(()), counter);
    }
}

impl RoutingReason {
    fn is_estimate(self) -> bool {
        matches!(self, Self::Predicted | Self::MeetsThresholds | Self::BelowThresholds)
    }
}

impl Timed for Ticket {
    fn is_waiting(&self) -> bool {
        lock(&self.state).phase != Phase::Ended
    }

    fn expire(self: Arc<Self>, _: &Arc<Executor>) {
        // One that is still queued gives up its place.
        match [Side::Gpu, Side::Cpu].into_iter().find_map(|side| self.take_back(side)) {
            Some(run) => run.begin(),
            None => self.keep_limits(),
        }
    }
}

impl Run {
    pub fn new(ticket: Arc<Ticket>, side: Side, body: Body) -> Self {
        Self { ticket, side, body }
    }

    /// Hands it to its side.
    pub fn send(self) {
        let ticket = self.ticket.clone();
        let lane = &ticket.track(self.side).lane;
        let sent = match ticket.request.is_launch {
            true => match lane.enter() {
                Ok(()) => return self.begin(),
                Err(refusal) => Err((self, refusal)),
            },
            false => lane.push(self),
        };
        match sent {
            Err((run, refusal)) if let Some(gpu) = ticket.gpu(run.side) => {
                run.turn_away(gpu.obstacle(refusal))
            }
            Err((_, Refusal::NoThread(cause))) => {
                let cause = format!("no thread could be started: {cause}");
                ticket.reject(Error::Task { task: ticket.title(), place: "the CPU".into(), cause });
            }
            // The CPU's lane is never stopped or full.
            _ => {}
        }
    }

    /// Does what its policy says of a GPU that cannot take it.
    pub fn turn_away(self, obstacle: Obstacle) {
        let (ticket, why) = (self.ticket.clone(), obstacle.why);
        let mut state = lock(&ticket.state);
        if state.phase == Phase::Ended {
            drop(state);
            return self.discard();
        }
        state.decision.turn_away(why, ticket.request.policy);
        let RoutingDecision { side, unavailable, .. } = state.decision;
        drop(state);
        let error = obstacle.into_error(ticket.title());
        if unavailable == Some(Unavailable::Full) {
            ticket.router.executor.events.send(&Event::Full(error.clone()));
        }
        if side == Side::Cpu {
            return Self { side, ..self }.send();
        }
        ticket.reject(error);
        self.discard();
    }

    /// A body that is never called may yet panic as it is dropped, which must harm no other task.
    fn discard(self) {
        let _ = catch_unwind(AssertUnwindSafe(|| drop(self)));
    }

    /// Runs one that its lane counts as active.
    fn begin(self) {
        let (ticket, side) = (self.ticket.clone(), self.side);
        let gpu = ticket.gpu(side);
        ticket.keep_limits();
        if let Some(Err(obstacle)) =
            gpu.filter(|_| ticket.is_waiting()).map(|gpu| gpu.health(&ticket.router.executor))
        {
            ticket.track(side).lane.leave();
            return self.turn_away(obstacle);
        }
        let mut state = lock(&ticket.state);
        if state.phase == Phase::Ended {
            drop(state);
            ticket.track(side).lane.leave();
            return self.discard();
        }
        state.phase = Phase::Begun;
        drop(state);

        let started = ticket.router.executor.now();
        let call = |queue: Option<&Queue>| {
            let panicked =
                |panic: Box<_>| Err(format!("it panicked: {}", raddle_mux::panic_message(&*panic)));
            catch_unwind(AssertUnwindSafe(|| (self.body)(queue))).unwrap_or_else(panicked)
        };
        let (outcome, work) = match gpu {
            Some(gpu) => gpu.device.track(|queue| call(Some(queue))),
            None => (call(None), Vec::new()),
        };
        let (work, job) = ticket.left.get_or_init(|| (work, outcome.clone().ok().flatten()));
        let ends = work.iter().map(Pending::point).chain(job.iter().map(Submitted::point));
        when_all_settled(ends.collect(), outcome.map(drop), move |outcome| {
            ticket.finish(side, started, outcome)
        });
    }
}

impl Errand for Run {
    fn run(self) {
        LANE.with(|lane| _ = lane.get_or_init(|| self.ticket.track(self.side).lane.clone()));
        // The thread must outlast a panic in the program's waker.
        let _ = catch_unwind(AssertUnwindSafe(|| self.begin()));
    }
}

/// Calls `then` with the first failure, which may be `outcome`, once all of `work` has ended.
fn when_all_settled(
    work: Vec<Point>,
    outcome: Result<(), String>,
    then: impl FnOnce(Result<(), String>) + Send + 'static,
) {
    if work.is_empty() {
        return then(outcome);
    }
    let shared = Arc::new((AtomicUsize::new(work.len()), Mutex::new((outcome, Some(then)))));
    for end in work {
        let shared = shared.clone();
        when_settled(end, move |ended| {
            let mut state = lock(&shared.1);
            if let (Ok(()), Err(error)) = (&state.0, ended) {
                state.0 = Err(error.to_string());
            }
            let is_last = shared.0.fetch_sub(1, Ordering::AcqRel) == 1;
            if let Some(then) = state.1.take_if(|_| is_last) {
                let outcome = state.0.clone();
                drop(state);
                then(outcome);
            }
        });
    }
}
