//! Dispatches on a device.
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

use raddle_mux::{Completion, Error, ErrorKind, Result};
use smallvec::SmallVec;

use crate::commands::{Batch, Commands};
use crate::context::Context;
use crate::lock;
use crate::objects::{Event, Queue};
use crate::semaphore::Semaphore;

/// Enough for a kernel and a transfer in each direction.
const LANES: usize = 3;
/// While waiting threads retire a lane's work, its own thread looks only this often. Waking it for
/// each dispatch would cost more than all else that we do for one.
const NAP: Duration = Duration::from_micros(250);
/// How many held dispatches may overtake the oldest. It bounds the steward's search.
const LOOK_AHEAD: usize = 64;
/// A driver may compile and run kernels on our threads. Pages that it does not reach cost nothing.
const STACK_BYTES: usize = 64 << 20;

pub type Points = SmallVec<[(Arc<Semaphore>, u64); 2]>;

/// How far a dispatch has come, for those that wait for it.
#[derive(Default)]
pub struct Ticket {
    lane: OnceLock<usize>,
    /// Its last event, if all of it has been enqueued.
    end: OnceLock<Event>,
    /// Whether the device is known to be done with it.
    has_run: AtomicBool,
    /// Whether it has been reported, and its signals settled.
    is_retired: AtomicBool,
}

impl Ticket {
    fn is_retired(&self) -> bool {
        self.is_retired.load(Ordering::Acquire)
    }
}

struct Dispatch {
    ticket: Arc<Ticket>,
    commands: Arc<Commands>,
    waits: Points,
    /// The dispatches that settle those waits.
    sources: SmallVec<[Arc<Ticket>; 2]>,
    signals: Points,
    done: Completion,
    /// Whether the steward is to run it.
    is_walked: bool,
}

impl Dispatch {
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
            self.commands.count_groups();
        }
        drop(self.commands);
        self.signals.iter().for_each(|(semaphore, value)| semaphore.decide(*value, &result));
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

#[derive(Default)]
struct Lane {
    /// Made, with the lane's thread, when it is first needed.
    queue: Option<Queue>,
    sent: VecDeque<(Dispatch, Batch)>,
    last: Option<Arc<Ticket>>,
    /// The count of dispatches at which it was last given one.
    used_at: u64,
    /// Whether a thread has taken its oldest dispatch to retire.
    is_claimed: bool,
    /// Whether another thread has come to retire since its own last rested.
    was_helped: bool,
    rest: Rest,
}

#[derive(Default)]
struct State {
    lanes: [Lane; LANES],
    held: VecDeque<Dispatch>,
    count: u64,
    has_steward: bool,
    /// Threads that wait for another's claim to end.
    bystanders: usize,
}

pub struct Lanes {
    pub context: Arc<Context>,
    state: Mutex<State>,
    lane_calls: [Condvar; LANES],
    steward_call: Condvar,
    claim_ended: Condvar,
}

type Guard<'a> = MutexGuard<'a, State>;

fn sleep<'a>(on: &Condvar, state: Guard<'a>) -> Guard<'a> {
    on.wait(state).unwrap_or_else(PoisonError::into_inner)
}

impl Lanes {
    pub fn new(context: Arc<Context>) -> Self {
        let (state, lane_calls, steward_call, claim_ended) = Default::default();
        Self { context, state, lane_calls, steward_call, claim_ended }
    }

    /// # Safety
    /// All that the commands name stays valid until `done` is finished.
    pub unsafe fn dispatch(
        self: &Arc<Self>,
        commands: Arc<Commands>,
        waits: Points,
        signals: Points,
        done: Completion,
    ) -> Result<()> {
        let (ticket, mut state) = (Arc::<Ticket>::default(), lock(&self.state));
        if !state.has_steward {
            let queue = self.context.queue()?;
            self.spawn(move |lanes| lanes.steward(&queue))?;
            state.has_steward = true;
        }
        let sources = waits.iter().filter_map(|(it, value)| it.source(*value)).collect();
        signals.iter().for_each(|(semaphore, value)| semaphore.expect(*value, &ticket));
        let is_walked = commands.needs_host || self.context.device.is_synchronous;
        let dispatch = Dispatch { ticket, commands, waits, sources, signals, done, is_walked };
        if dispatch.can_be_sent() {
            self.send(&mut state, dispatch);
        } else {
            self.hold(&mut state, dispatch);
        }
        Ok(())
    }

    /// Retires the work of a lane up to `ticket`. It returns at once if that is in no lane.
    pub fn help(&self, ticket: &Ticket) {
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
        let (lanes, thread) =
            (self.clone(), std::thread::Builder::new().name("raddle-opencl".into()));
        thread.stack_size(STACK_BYTES).spawn(move || work(lanes)).map(drop).map_err(|error| {
            Error::new(ErrorKind::OutOfMemory, format!("no thread can be started: {error}"))
        })
    }

    fn hold(&self, state: &mut State, dispatch: Dispatch) {
        state.held.push_back(dispatch);
        self.steward_call.notify_one();
    }

    /// The lane that ends with one of its sources, or an idle one, or the one that has had longest.
    fn choose(lanes: &[Lane], dispatch: &Dispatch) -> usize {
        let rank = |lane: &Lane| match &lane.last {
            Some(last) if dispatch.sources.iter().any(|source| Arc::ptr_eq(source, last)) => 0,
            Some(last) if !last.has_run.load(Ordering::Relaxed) => 2 + lane.used_at,
            _ => 1,
        };
        (0..LANES).min_by_key(|&index| rank(&lanes[index])).unwrap_or(0)
    }

    fn send(self: &Arc<Self>, state: &mut State, dispatch: Dispatch) {
        let index = Self::choose(&state.lanes, &dispatch);
        if state.lanes[index].queue.is_none() {
            let start = |queue| self.spawn(move |lanes| lanes.attend(index)).map(|()| queue);
            state.lanes[index].queue = self.context.queue().and_then(start).ok();
        }
        let Some(queue) = &state.lanes[index].queue else {
            return self.hold(state, Dispatch { is_walked: true, ..dispatch });
        };
        let is_elsewhere =
            |source: &&Arc<Ticket>| !source.is_retired() && source.lane.get() != Some(&index);
        let events = dispatch.sources.iter().filter(is_elsewhere).filter_map(|it| it.end.get());
        let (events, mut batch) = (Vec::from_iter(events), Batch::default());
        if !events.is_empty() || dispatch.commands.is_empty() {
            match queue.mark(events) {
                Ok(mark) => batch.events.push(mark),
                Err(error) => batch.refusal = Some(error),
            }
        }
        if batch.refusal.is_none() {
            // SAFETY: the dispatch is not finished before the batch has been ended.
            unsafe { dispatch.commands.send(&self.context, queue, &mut batch) };
        }
        if batch.refusal.is_none()
            && let Some(end) = batch.events.pop()
        {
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
    fn retire<'a>(&'a self, mut state: Guard<'a>, index: usize) -> Guard<'a> {
        let Some((dispatch, batch)) = state.lanes[index].sent.pop_front() else { return state };
        state.lanes[index].is_claimed = true;
        drop(state);
        let result = dispatch.commands.end(&self.context, batch, dispatch.ticket.end.get());
        dispatch.ticket.has_run.store(true, Ordering::Relaxed);
        dispatch.sources.iter().for_each(|source| self.help(source));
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
    fn steward(self: &Arc<Self>, queue: &Queue) {
        let (mut state, mut staging) = (lock(&self.state), None);
        let is_due =
            |it: &Dispatch| it.can_be_sent() || it.sources.iter().all(|source| source.is_retired());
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
            dispatch.sources.iter().for_each(|source| self.help(source));
            let result = match dispatch.failed_wait() {
                Some(cause) => Err(cause),
                // SAFETY: the dispatch is not finished yet.
                None => unsafe { dispatch.commands.walk(&self.context, queue, &mut staging) },
            };
            dispatch.finish(result);
            state = lock(&self.state);
        }
    }
}
