//! A command buffer on its way to its device.
//!
//! It is held here until each of its waits is reached, or will be by work that the same device
//! already has. If a wait fails, it is held until the others are settled too, and then fails
//! without running. Failing sooner could cut off a value that earlier work has yet to signal.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::task::{Wake, Waker};

use raddle_mux::{Completion, List, Target};
use smallvec::SmallVec;

use crate::timeline::{Standing, Watch};
use crate::usage::Hold;
use crate::{CommandBuffer, Error, Point, Result, lock};

/// Most submissions have one signal, and one wait at most.
pub(crate) type Few<T> = SmallVec<[T; 1]>;

pub(crate) struct Submission {
    commands: CommandBuffer,
    waits: Few<Watch>,
    signals: Few<Point>,
    hold: Option<Hold>,
    /// How many of `waits` need no more attention from the host.
    passed: usize,
    /// Those of them that the device is to wait for.
    promised: Few<raddle_mux::Point>,
    failure: Option<Error>,
}

/// A submission, as the waker that moves it on.
struct Held(Mutex<Option<Submission>>);

impl Wake for Held {
    fn wake(self: Arc<Self>) {
        thread_local!(static DUE: RefCell<VecDeque<Arc<Held>>> = const { RefCell::new(VecDeque::new()) });

        // One submission frees the next, so a long chain is walked in a loop, by the outermost
        // call. The front of the queue is the one that is being advanced.
        let push = DUE.try_with(|due| {
            due.borrow_mut().push_back(self.clone());
            due.borrow().len()
        });
        match push {
            Ok(1) => DUE.with(|due| {
                let front = || due.borrow().front().cloned();
                while let Some(held) = front() {
                    held.advance();
                    due.borrow_mut().pop_front();
                }
            }),
            Ok(_) => {}
            // The thread is ending.
            Err(_) => self.advance(),
        }
    }
}

impl Held {
    fn advance(self: &Arc<Self>) {
        let mut slot = lock(&self.0);
        let waker = Waker::from(self.clone());
        if let Some(submission) = slot.take_if(|submission| submission.is_ready(&waker)) {
            drop(slot);
            submission.dispatch();
        }
    }
}

impl Submission {
    /// Sends valid work on its way. It will take a hold on its memory, if it has none yet.
    pub fn start(
        commands: CommandBuffer,
        waits: Few<Watch>,
        signals: Few<Point>,
        hold: Option<Hold>,
    ) {
        let hold = hold.or_else(|| waits.is_empty().then(|| Hold::if_free(commands.usages()))?);
        let submission =
            Self { commands, waits, signals, hold, passed: 0, promised: Few::new(), failure: None };
        // With nothing to wait for, it needs no waker.
        if submission.waits.is_empty() && submission.hold.is_some() {
            return submission.dispatch();
        }
        Arc::new(Held(Mutex::new(Some(submission)))).advance();
    }

    /// Says whether it can be dispatched or failed now. If not, `waker` will be woken.
    fn is_ready(&mut self, waker: &Waker) -> bool {
        while let Some(wait) = self.waits.get(self.passed) {
            let device = self.failure.is_none().then(|| self.commands.device());
            match wait.timeline.standing(wait.value, device, waker) {
                Standing::Held => return false,
                Standing::Promised(point) => self.promised.push(point),
                Standing::Settled(Err(cause)) if self.failure.is_none() => {
                    self.fail(cause);
                    continue;
                }
                Standing::Settled(_) => {}
            }
            self.passed += 1;
        }
        if self.failure.is_none() && self.hold.is_none() {
            self.hold = Hold::or_park(self.commands.usages(), waker);
        }
        self.failure.is_some() || self.hold.is_some()
    }

    /// From here on it is not to run, so the host must see each wait to its end.
    fn fail(&mut self, cause: Error) {
        self.failure = Some(cause);
        self.passed = 0;
    }

    /// Fails it, once the waits that were left to the device are settled.
    fn withdraw(mut self, cause: Error) {
        self.fail(cause);
        Waker::from(Arc::new(Held(Mutex::new(Some(self))))).wake();
    }

    fn dispatch(mut self) {
        if let Some(cause) = self.failure.take() {
            return self.finish(Err(cause));
        }
        let device = self.commands.device().clone();
        let mirror = |signal: &Point| signal.watch.timeline.mirrored(&device, signal.watch.value);
        let handles = self.commands.handle().and_then(|commands| {
            Ok((commands, self.signals.iter().map(mirror).collect::<Result<Few<_>>>()?))
        });
        let (commands, signals) = match handles {
            Ok(handles) => handles,
            Err(cause) => return self.withdraw(cause),
        };
        let waits = std::mem::take(&mut self.promised);
        let promises: Few<Watch> = self.signals.iter().map(|signal| signal.watch.clone()).collect();

        let mut unsent = Some(self);
        let result = device.call(|target| {
            let submission = unsent.take().expect("the target is called once");
            let done = Completion::new(move |result| {
                let result = result.map_err(|error| submission.failure(error));
                submission.finish(result);
            });
            let (waits, signals) = (List::new(&waits), List::new(&signals));
            // SAFETY: the commands are valid, and each wait was promised by this device. The
            // completion owns every object, and keeps the host out of the memory.
            unsafe { target.dispatch(device.raw(), commands, waits, signals, done) }
                .map_err(|error| raddle_mux::Error::new(raddle_mux::ErrorKind::DeviceLost, error))
        });
        match (result, unsent) {
            (Ok(()), _) => {
                promises.iter().for_each(|signal| signal.timeline.promise(&device, signal.value));
            }
            (Err(cause), Some(submission)) => submission.withdraw(cause),
            // The target has the completion, and reports through it.
            (Err(_), None) => {}
        }
    }

    /// Takes in the error with which the target ended it.
    fn failure(&self, error: raddle_mux::Error) -> Error {
        let end = self.signals.last().filter(|_| error.kind == raddle_mux::ErrorKind::Cancelled);
        let cancellation = end.and_then(|end| end.watch.timeline.cancellation());
        cancellation.unwrap_or_else(|| self.commands.failure(error))
    }

    fn finish(self, result: Result<()>) {
        let Self { commands, waits, signals, hold, .. } = self;
        // The host may have failed a wait that the device saw succeed. It has the first cause, too.
        let first_cause = waits.iter().find_map(|wait| wait.timeline.outcome(wait.value)?.err());
        let result = first_cause.map_or(result, Err);
        // Whoever sees a signal finds the memory free.
        drop((commands, hold));
        for signal in &signals {
            signal.watch.timeline.settle(signal.watch.value, &result);
        }
    }
}
