//! Dispatches on a device that lies behind a [`Driver`].
//!
//! A *lane* is one of the driver's in-order queues. A dispatch is enqueued at once, behind what it
//! waits for, and a wait for another lane is a wait for an event. So a chain never returns to the
//! host, and work with no order runs side by side. Whoever *retires* a dispatch waits for its events
//! and reports: a thread that is waiting for it anyway, or else the lane's own.
//!
//! The *steward* is the thread that holds what cannot be enqueued yet: commands that need the host,
//! and whatever waits for those or for a failure. So no queue is ever blocked on the host.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use smallvec::SmallVec;

use crate::counted::object;
use crate::{Completion, Error, ErrorKind, Point, Result, Timeline, lock};

/// Enough for a kernel and a transfer in each direction.
const LANES: usize = 3;
/// While waiting threads retire a lane's work, its own thread looks only this often. Waking it for
/// each dispatch would cost more than all else that we do for one.
const NAP: Duration = Duration::from_micros(250);
/// How many held dispatches may overtake the oldest. It bounds the steward's search.
const LOOK_AHEAD: usize = 64;
/// A driver may compile and run kernels on our threads. Pages that it does not reach cost nothing.
const STACK_BYTES: usize = 64 << 20;

/// A device behind a driver, as [`Lanes`] uses it.
pub trait Driver: Send + Sync + 'static {
    /// The name of the threads.
    const THREAD: &'static str;

    /// A queue that runs what it is sent in order.
    type Queue: Send + 'static;
    /// A moment in one queue, which the others can wait for.
    type Event: Send + Sync;
    /// A command buffer.
    type Commands: Send + Sync;
    /// What one dispatch holds until it has been [ended](Self::end).
    type Batch: Send;
    /// What the steward keeps from one [walk](Self::walk) to the next.
    type Staging: Default;

    /// A new queue.
    fn queue(&self) -> Result<Self::Queue>;

    /// Whether these commands can only be [walked](Self::walk).
    fn needs_host(&self, commands: &Self::Commands) -> bool;

    /// Enqueues commands behind the events `after`. Unless that fails, it gives their end too.
    ///
    /// # Safety
    /// All that the commands name stays valid until the batch has been ended.
    unsafe fn send(
        &self,
        queue: &Self::Queue,
        commands: &Self::Commands,
        after: &[&Self::Event],
    ) -> (Self::Batch, Option<Self::Event>);

    /// Waits until what was sent touches no more memory, and says how it went.
    fn end(
        &self,
        commands: &Self::Commands,
        batch: Self::Batch,
        end: Option<&Self::Event>,
    ) -> Result<()>;

    /// Runs commands to their end on this thread.
    ///
    /// # Safety
    /// All that the commands name is valid.
    unsafe fn walk(
        &self,
        queue: &Self::Queue,
        commands: &Self::Commands,
        staging: &mut Self::Staging,
    ) -> Result<()>;

    /// Notes that a dispatch of the commands has succeeded.
    fn succeeded(commands: &Self::Commands);
}

/// What the [counted](crate::counted) handle of a semaphore stands for.
pub type Semaphore<D> = Timeline<Arc<Ticket<D>>, Error>;

type Points<D> = SmallVec<[(Arc<Semaphore<D>>, u64); 2]>;

/// How far a dispatch has come, for those that wait for it.
pub struct Ticket<D: Driver> {
    lane: OnceLock<usize>,
    /// Its last event, if all of it has been enqueued.
    end: OnceLock<D::Event>,
    /// Whether the device is known to be done with it.
    has_run: AtomicBool,
    /// Whether it has been reported, and its signals settled.
    is_retired: AtomicBool,
}

impl<D: Driver> Ticket<D> {
    fn new() -> Arc<Self> {
        let (lane, end, has_run, is_retired) = Default::default();
        Arc::new(Self { lane, end, has_run, is_retired })
    }

    fn is_retired(&self) -> bool {
        self.is_retired.load(Ordering::Acquire)
    }
}

struct Dispatch<D: Driver> {
    ticket: Arc<Ticket<D>>,
    commands: Arc<D::Commands>,
    waits: Points<D>,
    /// The dispatches that settle those waits.
    sources: SmallVec<[Arc<Ticket<D>>; 2]>,
    signals: Points<D>,
    done: Completion,
    /// Whether the steward is to run it.
    is_walked: bool,
}

impl<D: Driver> Dispatch<D> {
    fn failed_wait(&self) -> Option<Error> {
        self.waits.iter().find_map(|(semaphore, value)| semaphore.failure(*value))
    }

    fn can_be_sent(&self) -> bool {
        // A source fails its semaphores before it is retired, so they are looked at second.
        !self.is_walked
            && self.sources.iter().all(|source| source.is_retired() || source.end.get().is_some())
            && self.failed_wait().is_none()
    }

    /// Its sources are retired.
    fn finish(self, result: Result<()>) {
        let result = self.failed_wait().map_or(result, Err);
        if result.is_ok() {
            D::succeeded(&self.commands);
        }
        drop(self.commands);
        self.signals
            .iter()
            .for_each(|(semaphore, value)| semaphore.decide(*value, result.as_ref().err()));
        self.done.finish(&result);
        self.signals.iter().for_each(|(semaphore, value)| semaphore.settle(*value));
        self.ticket.is_retired.store(true, Ordering::Release);
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Rest {
    #[default]
    Awake,
    Napping,
    Asleep,
}

struct Lane<D: Driver> {
    /// Made, with the lane's thread, when it is first needed.
    queue: Option<D::Queue>,
    sent: VecDeque<(Dispatch<D>, D::Batch)>,
    last: Option<Arc<Ticket<D>>>,
    /// The count of dispatches at which it was last given one.
    used_at: u64,
    /// Whether a thread has taken its oldest dispatch to retire.
    is_claimed: bool,
    /// Whether another thread has come to retire since its own last rested.
    was_helped: bool,
    rest: Rest,
}

impl<D: Driver> Default for Lane<D> {
    fn default() -> Self {
        let (queue, sent, last, used_at, is_claimed, was_helped, rest) = Default::default();
        Self { queue, sent, last, used_at, is_claimed, was_helped, rest }
    }
}

struct State<D: Driver> {
    lanes: [Lane<D>; LANES],
    held: VecDeque<Dispatch<D>>,
    count: u64,
    has_steward: bool,
    /// Threads that wait for another's claim to end.
    bystanders: usize,
}

/// The dispatches of one device. Its threads start with the first, and never end.
pub struct Lanes<D: Driver> {
    driver: Arc<D>,
    state: Mutex<State<D>>,
    lane_calls: [Condvar; LANES],
    steward_call: Condvar,
    claim_ended: Condvar,
}

type Guard<'a, D> = MutexGuard<'a, State<D>>;

fn sleep<'a, D: Driver>(on: &Condvar, state: Guard<'a, D>) -> Guard<'a, D> {
    on.wait(state).unwrap_or_else(PoisonError::into_inner)
}

impl<D: Driver> Lanes<D> {
    /// Lanes with no queue yet.
    pub fn new(driver: Arc<D>) -> Arc<Self> {
        let (lanes, held, count, has_steward, bystanders) = Default::default();
        let state = Mutex::new(State { lanes, held, count, has_steward, bystanders });
        let (lane_calls, steward_call, claim_ended) = Default::default();
        Arc::new(Self { driver, state, lane_calls, steward_call, claim_ended })
    }

    /// What they run on.
    pub fn driver(&self) -> &Arc<D> {
        &self.driver
    }

    /// [`Target::dispatch`](crate::Target::dispatch).
    ///
    /// # Safety
    /// Each semaphore is a live [`Semaphore`] of these lanes. All that the commands name stays valid
    /// until `done` is finished.
    pub unsafe fn dispatch(
        self: &Arc<Self>,
        commands: Arc<D::Commands>,
        waits: &[Point],
        signals: &[Point],
        done: Completion,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the handles.
        let resolve = |point: &Point| (unsafe { object(point.semaphore.0) }, point.value);
        let [waits, signals]: [Points<D>; 2] =
            [waits, signals].map(|points| points.iter().map(resolve).collect());
        let (ticket, mut state) = (Ticket::new(), lock(&self.state));
        if !state.has_steward {
            let queue = self.driver.queue()?;
            self.spawn(move |lanes| lanes.steward(&queue))?;
            state.has_steward = true;
        }
        let sources = waits.iter().filter_map(|(it, value)| it.source(*value)).collect();
        signals.iter().for_each(|(semaphore, value)| semaphore.expect(*value, &ticket));
        let is_walked = self.driver.needs_host(&commands);
        let dispatch = Dispatch { ticket, commands, waits, sources, signals, done, is_walked };
        if dispatch.can_be_sent() {
            self.send(&mut state, dispatch);
        } else {
            self.hold(&mut state, dispatch);
        }
        Ok(())
    }

    /// [`Target::help`](crate::Target::help).
    ///
    /// # Safety
    /// The semaphore is a live [`Semaphore`] of these lanes.
    pub unsafe fn help(&self, until: Point) {
        // SAFETY: the caller vouches for the handle.
        let semaphore = unsafe { object::<Semaphore<D>>(until.semaphore.0) };
        if let Some(source) = semaphore.source(until.value) {
            self.retire_through(&source);
        }
    }

    /// Retires the work of a lane up to `ticket`. It returns at once if that is in no lane.
    fn retire_through(&self, ticket: &Ticket<D>) {
        let Some(&index) = ticket.lane.get().filter(|_| !ticket.is_retired()) else { return };
        let mut state = lock(&self.state);
        while !ticket.is_retired() {
            state.lanes[index].was_helped = true;
            if state.lanes[index].is_claimed {
                state.bystanders += 1;
                state = sleep(&self.claim_ended, state);
                state.bystanders -= 1;
            } else {
                state = self.retire(state, index);
            }
        }
        let lane = &mut state.lanes[index];
        if !lane.sent.is_empty() && std::mem::take(&mut lane.rest) != Rest::Awake {
            self.lane_calls[index].notify_one();
        }
    }

    fn spawn(self: &Arc<Self>, work: impl FnOnce(Arc<Self>) + Send + 'static) -> Result<()> {
        let (lanes, thread) = (self.clone(), std::thread::Builder::new().name(D::THREAD.into()));
        thread.stack_size(STACK_BYTES).spawn(move || work(lanes)).map(drop).map_err(|error| {
            Error::new(ErrorKind::OutOfMemory, format!("no thread can be started: {error}"))
        })
    }

    fn hold(&self, state: &mut State<D>, dispatch: Dispatch<D>) {
        state.held.push_back(dispatch);
        self.steward_call.notify_one();
    }

    /// The lane that ends with one of its sources, or an idle one, or the one that has had longest.
    fn choose(lanes: &[Lane<D>], dispatch: &Dispatch<D>) -> usize {
        let rank = |lane: &Lane<D>| match &lane.last {
            Some(last) if dispatch.sources.iter().any(|source| Arc::ptr_eq(source, last)) => 0,
            Some(last) if !last.has_run.load(Ordering::Relaxed) => 2 + lane.used_at,
            _ => 1,
        };
        (0..LANES).min_by_key(|&index| rank(&lanes[index])).unwrap_or(0)
    }

    fn send(self: &Arc<Self>, state: &mut State<D>, dispatch: Dispatch<D>) {
        let index = Self::choose(&state.lanes, &dispatch);
        if state.lanes[index].queue.is_none() {
            let start = |queue| self.spawn(move |lanes| lanes.attend(index)).map(|()| queue);
            state.lanes[index].queue = self.driver.queue().and_then(start).ok();
        }
        let Some(queue) = &state.lanes[index].queue else {
            return self.hold(state, Dispatch { is_walked: true, ..dispatch });
        };
        let is_elsewhere =
            |source: &&Arc<Ticket<D>>| !source.is_retired() && source.lane.get() != Some(&index);
        let events = dispatch.sources.iter().filter(is_elsewhere).filter_map(|it| it.end.get());
        let events = SmallVec::<[_; 4]>::from_iter(events);
        // SAFETY: the dispatch is not finished before the batch has been ended.
        let (batch, end) = unsafe { self.driver.send(queue, &dispatch.commands, &events) };
        drop(events);
        if let Some(end) = end {
            dispatch.ticket.end.get_or_init(|| end);
        }
        dispatch.ticket.lane.get_or_init(|| index);
        state.count += 1;
        let lane = &mut state.lanes[index];
        (lane.last, lane.used_at) = (Some(dispatch.ticket.clone()), state.count);
        lane.sent.push_back((dispatch, batch));
        if lane.rest == Rest::Asleep {
            lane.rest = Rest::Awake;
            self.lane_calls[index].notify_one();
        }
    }

    /// Sees the oldest dispatch of a lane that is not claimed to its end.
    fn retire<'a>(&'a self, mut state: Guard<'a, D>, index: usize) -> Guard<'a, D> {
        let Some((dispatch, batch)) = state.lanes[index].sent.pop_front() else { return state };
        state.lanes[index].is_claimed = true;
        drop(state);
        let result = self.driver.end(&dispatch.commands, batch, dispatch.ticket.end.get());
        dispatch.ticket.has_run.store(true, Ordering::Relaxed);
        dispatch.sources.iter().for_each(|source| self.retire_through(source));
        dispatch.finish(result);

        let mut state = lock(&self.state);
        state.lanes[index].is_claimed = false;
        if state.bystanders > 0 {
            self.claim_ended.notify_all();
        }
        if !state.held.is_empty() {
            self.steward_call.notify_one();
        }
        state
    }

    /// The life of a lane's thread.
    fn attend(&self, index: usize) {
        let (mut state, call) = (lock(&self.state), &self.lane_calls[index]);
        loop {
            let lane = &mut state.lanes[index];
            lane.rest = Rest::Awake;
            state = if !lane.is_claimed && !lane.sent.is_empty() {
                self.retire(state, index)
            } else if std::mem::take(&mut lane.was_helped) {
                lane.rest = Rest::Napping;
                call.wait_timeout(state, NAP).unwrap_or_else(PoisonError::into_inner).0
            } else {
                lane.rest = Rest::Asleep;
                sleep(call, state)
            };
        }
    }

    /// The life of the steward.
    fn steward(self: &Arc<Self>, queue: &D::Queue) {
        let (mut state, mut staging) = (lock(&self.state), D::Staging::default());
        let is_due = |it: &Dispatch<D>| {
            it.can_be_sent() || it.sources.iter().all(|source| source.is_retired())
        };
        loop {
            let due = state.held.iter().take(LOOK_AHEAD).position(is_due);
            let Some(dispatch) = due.and_then(|index| state.held.remove(index)) else {
                state = sleep(&self.steward_call, state);
                continue;
            };
            if dispatch.can_be_sent() {
                self.send(&mut state, dispatch);
                continue;
            }
            drop(state);
            // A wait may have failed just now, while another is not settled yet.
            dispatch.sources.iter().for_each(|source| self.retire_through(source));
            let result = match dispatch.failed_wait() {
                Some(cause) => Err(cause),
                // SAFETY: the dispatch is not finished yet.
                None => unsafe { self.driver.walk(queue, &dispatch.commands, &mut staging) },
            };
            dispatch.finish(result);
            state = lock(&self.state);
        }
    }
}

/// The lanes of a device, which are made when it is first used.
pub struct LazyLanes<D: Driver> {
    lanes: OnceLock<Arc<Lanes<D>>>,
    starting: Mutex<()>,
}

impl<D: Driver> Default for LazyLanes<D> {
    fn default() -> Self {
        Self { lanes: OnceLock::new(), starting: Mutex::default() }
    }
}

impl<D: Driver> LazyLanes<D> {
    /// The lanes, on the driver that `start` gave the first time that it succeeded.
    pub fn get(&self, start: impl FnOnce() -> Result<Arc<D>>) -> Result<&Arc<Lanes<D>>> {
        let _alone = self.lanes.get().is_none().then(|| lock(&self.starting));
        match self.lanes.get() {
            Some(lanes) => Ok(lanes),
            None => start().map(|driver| self.lanes.get_or_init(|| Lanes::new(driver))),
        }
    }
}
