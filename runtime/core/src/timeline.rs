//! The state of a semaphore.
//!
//! The host holds the true value. Each device that signals the semaphore has a *mirror*, a
//! semaphore of its target's, so that work can wait for earlier work there with no trip to the host.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Instant;

use raddle_mux::{Capabilities, SemaphoreHandle, Target};
use smallvec::SmallVec;

use super::sync::{Mutex, lock, thread};
use crate::device::{Owned, get_or_make};
use crate::{Device, Error, Result, callback, fork};

#[derive(Default)]
pub(crate) struct Timeline(Mutex<State>);

#[derive(Default)]
struct State {
    value: u64,
    failure: Option<Error>,
    /// Why the work that it marks the end of is to stop.
    cancellation: Option<Box<Error>>,
    /// Woken when their value is reached or has failed.
    waiters: Waiters,
    mirrors: SmallVec<[Mirror; 1]>,
    tickets: u64,
}

struct Mirror {
    device: Device,
    /// Made when the device is first to signal it.
    semaphore: Arc<OnceLock<Owned<SemaphoreHandle>>>,
    /// The highest signal that has been dispatched to the device.
    promised: u64,
    /// Also woken when their value is promised.
    waiters: Waiters,
}

/// A waiter's value, and then its place in the order of arrival.
pub(crate) type Ticket = (u64, u64);

type Waiters = BTreeMap<Ticket, Waker>;

/// How a wait stands, for work on one device.
pub(crate) enum Standing {
    Settled(Result<()>),
    /// The device can do the waiting.
    Promised(raddle_mux::Point),
    /// The waker will be woken.
    Held,
}

impl State {
    fn outcome(&self, value: u64) -> Option<Result<()>> {
        if self.value >= value { Some(Ok(())) } else { self.failure.clone().map(Err) }
    }

    fn mirror(&mut self, device: &Device) -> &mut Mirror {
        let index = self.mirrors.iter().position(|mirror| mirror.device == *device);
        let index = index.unwrap_or_else(|| {
            let (semaphore, promised, waiters) = Default::default();
            self.mirrors.push(Mirror { device: device.clone(), semaphore, promised, waiters });
            self.mirrors.len() - 1
        });
        &mut self.mirrors[index]
    }

    fn ticket(&mut self, value: u64) -> Ticket {
        self.tickets += 1;
        (value, self.tickets)
    }
}

impl Mirror {
    fn promise_of(&self, value: u64) -> Option<raddle_mux::Point> {
        let semaphore = self.semaphore.get().filter(|_| self.promised >= value)?.handle;
        Some(raddle_mux::Point { semaphore, value })
    }
}

/// Moves the waiters for `value` or less to `due`.
fn take_due(waiters: &mut Waiters, value: u64, due: &mut Vec<Waker>) {
    while let Some(entry) = waiters.first_entry().filter(|entry| entry.key().0 <= value) {
        due.push(entry.remove());
    }
}

impl Timeline {
    /// The value that it has reached, and the cause if it has failed since.
    pub fn reached(&self) -> (u64, Option<Error>) {
        let state = lock(&self.0);
        (state.value, state.failure.clone())
    }

    /// Whether it reached `value` or failed first; `None` if neither has happened.
    pub fn outcome(&self, value: u64) -> Option<Result<()>> {
        lock(&self.0).outcome(value)
    }

    /// Raises it to `value`, or fails it. Nothing changes once it has failed.
    pub fn settle(&self, value: u64, result: &Result<()>) {
        let mut due = Vec::new();
        let mut guard = lock(&self.0);
        let state = &mut *guard;
        if state.failure.is_some() {
            return;
        }
        match result {
            Ok(()) => state.value = state.value.max(value),
            Err(error) => state.failure = Some(error.clone()),
        }
        let settled = if result.is_ok() { state.value } else { u64::MAX };
        for mirror in &mut state.mirrors {
            take_due(&mut mirror.waiters, settled, &mut due);
        }
        take_due(&mut state.waiters, settled, &mut due);
        drop(guard);
        due.into_iter().for_each(Waker::wake);
    }

    /// The point that work on `device` signals to raise it to `value`. It fails if that work has
    /// been cancelled.
    pub fn mirrored(&self, device: &Device, value: u64) -> Result<raddle_mux::Point> {
        let mut state = lock(&self.0);
        if let Some(cause) = &state.cancellation {
            return Err((**cause).clone());
        }
        let cell = state.mirror(device).semaphore.clone();
        drop(state);
        // SAFETY: the index is the device's.
        let create = || device.create(|target| unsafe { target.create_semaphore(device.raw()) });
        Ok(raddle_mux::Point { semaphore: get_or_make(&cell, create)?.handle, value })
    }

    /// Notes that a signal of `value` has been dispatched to `device`.
    pub fn promise(&self, device: &Device, value: u64) {
        let mut due = Vec::new();
        let mut state = lock(&self.0);
        let mirror = state.mirror(device);
        mirror.promised = mirror.promised.max(value);
        take_due(&mut mirror.waiters, value, &mut due);
        let is_cancelled = state.cancellation.is_some();
        drop(state);
        if is_cancelled {
            self.stop_work();
        }
        due.into_iter().for_each(Waker::wake);
    }

    /// Has the work that it marks the end of stop, now or when it is dispatched.
    pub fn cancel(&self, cause: Error) {
        lock(&self.0).cancellation.get_or_insert_with(|| Box::new(cause));
        self.stop_work();
    }

    pub fn cancellation(&self) -> Option<Error> {
        lock(&self.0).cancellation.as_deref().cloned()
    }

    fn stop_work(&self) {
        let able = self.promised(1).filter(|(device, _)| device.has(Capabilities::CANCELLING));
        if let Some((device, end)) = able {
            // SAFETY: the end of some work is its last signal, and nothing else may signal it. A
            // target that has panicked may still be running it, so a lost device is told too.
            let _ = unsafe { device.driver().cancel(device.raw(), end) };
        }
    }

    /// A device that has been given a signal of `value` and has yet to make it, if there is one.
    fn promised(&self, value: u64) -> Option<(Device, raddle_mux::Point)> {
        let state = lock(&self.0);
        let promise = |mirror: &Mirror| Some((mirror.device.clone(), mirror.promise_of(value)?));
        state.outcome(value).is_none().then(|| state.mirrors.iter().find_map(promise))?
    }

    /// How a wait for `value` stands. With no `device`, no promise will do.
    pub fn standing(&self, value: u64, device: Option<&Device>, waker: &Waker) -> Standing {
        let mut state = lock(&self.0);
        if let Some(outcome) = state.outcome(value) {
            return Standing::Settled(outcome);
        }
        let ticket = state.ticket(value);
        let waiters = match device.map(|device| state.mirror(device)) {
            Some(mirror) => match mirror.promise_of(value) {
                Some(point) => return Standing::Promised(point),
                None => &mut mirror.waiters,
            },
            None => &mut state.waiters,
        };
        waiters.insert(ticket, waker.clone());
        Standing::Held
    }

    /// Lends this thread to a device that is to signal `value`, if there is one.
    fn help(&self, value: u64) {
        if let Some((device, until)) = self.promised(value) {
            // SAFETY: the signal has been dispatched, and the mirror lives as long as `self`. If
            // the call fails, the work still ends, and says how.
            let _ = device.optional(|target| unsafe { target.help(device.raw(), until) });
        }
    }
}

/// One party's wait for a value. Dropping it takes its waker back.
pub(crate) struct Watch {
    pub timeline: Arc<Timeline>,
    pub value: u64,
    ticket: Option<Ticket>,
}

impl Watch {
    pub fn new(timeline: Arc<Timeline>, value: u64) -> Self {
        Self { timeline, value, ticket: None }
    }

    pub fn poll(&mut self, context: &Context<'_>) -> Poll<Result<()>> {
        fork::check()?;
        // Wakers are the program's code, so none is cloned or dropped under the lock.
        let waker = context.waker().clone();
        let mut state = lock(&self.timeline.0);
        if let Some(outcome) = state.outcome(self.value) {
            self.ticket = None;
            return Poll::Ready(outcome);
        }
        let ticket = *self.ticket.get_or_insert_with(|| state.ticket(self.value));
        let replaced = state.waiters.insert(ticket, waker);
        drop(state);
        drop(replaced);
        Poll::Pending
    }

    /// Blocks until the value is settled, and works for its device meanwhile.
    pub fn wait(&self) -> Result<()> {
        fork::check()?;
        if callback::current().is_none() {
            self.timeline.help(self.value);
        }
        self.wait_until(None).map(drop)
    }

    /// Blocks until the value is settled, or says `false` at `deadline`.
    pub fn wait_until(&self, deadline: Option<Instant>) -> Result<bool> {
        fork::check()?;
        if let Some(outcome) = self.timeline.outcome(self.value) {
            return outcome.map(|()| true);
        }
        let mut watch = self.clone();
        Ok(block_on(deadline, |context| watch.poll(context))?.is_some())
    }
}

/// Polls until there is an outcome, or gives `None` at `deadline`.
pub(crate) fn block_on<T>(
    deadline: Option<Instant>,
    mut poll: impl FnMut(&Context<'_>) -> Poll<Result<T>>,
) -> Result<Option<T>> {
    struct Unpark(thread::Thread);

    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }

    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    loop {
        if let Poll::Ready(outcome) = poll(&Context::from_waker(&waker)) {
            return outcome.map(Some);
        }
        match deadline.map(|deadline| deadline.checked_duration_since(Instant::now())) {
            None => {
                callback::check_may_block()?;
                thread::park();
            }
            Some(Some(left)) => thread::park_timeout(left),
            Some(None) => return Ok(None),
        }
    }
}

impl Clone for Watch {
    fn clone(&self) -> Self {
        Self::new(self.timeline.clone(), self.value)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        if let Some(ticket) = self.ticket.filter(|_| fork::check().is_ok()) {
            let waker = lock(&self.timeline.0).waiters.remove(&ticket);
            drop(waker);
        }
    }
}
