//! The flaws that lie in order and failure. The reference runs dispatches as they came, which would
//! hide most of them, so each device has a queue of its own, which runs the newest ready one first.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, Once};
use std::time::Duration;

use raddle_mux::{Completion, Error, ErrorKind, Result};

use crate::flaws::Flaw::{self, *};

#[derive(Default)]
pub struct Semaphore(Mutex<(u64, Option<Error>)>);

pub type Point = (Arc<Semaphore>, u64);

pub struct Dispatch {
    pub run: Box<dyn FnOnce() -> Result<()> + Send>,
    pub is_empty: bool,
    pub waits: Vec<Point>,
    pub signals: Vec<Point>,
    pub done: Completion,
}

pub struct Queue {
    pub flaw: Flaw,
    pending: Mutex<Vec<Dispatch>>,
    arrived: Condvar,
    thread: Once,
    has_failed: AtomicBool,
}

impl Queue {
    pub fn new(flaw: Flaw) -> Arc<Self> {
        let (pending, arrived, has_failed) = Default::default();
        Arc::new(Self { flaw, pending, arrived, thread: Once::new(), has_failed })
    }

    pub fn push(self: &Arc<Self>, mut dispatch: Dispatch) {
        match self.flaw {
            IgnoresWaits => dispatch.waits.clear(),
            HeedsTwoWaits => dispatch.waits.truncate(2),
            HurriesEmpty if dispatch.is_empty => dispatch.waits.clear(),
            DropsSignals => dispatch.signals.truncate(4),
            SignalsEarly => self.signal(&dispatch.signals, &Ok(())),
            NarrowValues => {
                let points = dispatch.waits.iter_mut().chain(&mut dispatch.signals);
                points.for_each(|(_, value)| *value &= 0xffff_ffff);
            }
            Blocks => return self.run(dispatch),
            _ => {}
        }
        self.pending.lock().unwrap().push(dispatch);
        self.arrived.notify_one();
        if self.flaw != NeedsHelp {
            self.start();
        }
    }

    pub fn start(self: &Arc<Self>) {
        self.thread.call_once(|| {
            let queue = self.clone();
            std::thread::spawn(move || queue.serve());
        });
    }

    fn serve(&self) -> ! {
        // Work gathers during a pause, so that what is free to overtake does.
        let pause = match self.flaw {
            IgnoresWaits | HeedsTwoWaits | SignalsEarly | HurriesEmpty | NarrowValues
            | FailsEarly => Duration::from_millis(40),
            _ => Duration::from_micros(100),
        };
        loop {
            drop(self.arrived.wait_while(self.pending.lock().unwrap(), |p| !self.has_ready(p)));
            std::thread::sleep(pause);
            while let Some(dispatch) = self.newest_ready() {
                self.run(dispatch);
            }
        }
    }

    fn has_ready(&self, pending: &[Dispatch]) -> bool {
        pending.iter().any(|dispatch| self.is_ready(dispatch))
    }

    fn newest_ready(&self) -> Option<Dispatch> {
        let mut pending = self.pending.lock().unwrap();
        pending.iter().rposition(|dispatch| self.is_ready(dispatch)).map(|at| pending.remove(at))
    }

    fn is_ready(&self, dispatch: &Dispatch) -> bool {
        let mut outcomes = dispatch.waits.iter().map(|wait| self.outcome(wait));
        self.flaw == FailsEarly && outcomes.clone().any(|outcome| matches!(outcome, Some(Err(_))))
            || outcomes.all(|outcome| outcome.is_some())
    }

    fn outcome(&self, (semaphore, value): &Point) -> Option<Result<()>> {
        let (reached, failure) = &*semaphore.0.lock().unwrap();
        let is_reached = match self.flaw {
            WaitsForEqual => reached == value,
            ForgetsValues => reached >= value && failure.is_none(),
            _ => reached >= value,
        };
        if is_reached { Some(Ok(())) } else { failure.clone().map(Err) }
    }

    fn signal(&self, signals: &[Point], result: &Result<()>) {
        for (semaphore, value) in signals {
            let (reached, failure) = &mut *semaphore.0.lock().unwrap();
            match result {
                _ if failure.is_some() => {}
                Err(cause) if self.flaw != SignalsFailure => *failure = Some(cause.clone()),
                _ => *reached = *value.max(reached),
            }
        }
    }

    fn run(&self, Dispatch { run, waits, signals, done, .. }: Dispatch) {
        let vague = || Error::new(ErrorKind::Other, "something failed");
        let waited = waits.iter().filter_map(|wait| self.outcome(wait)).collect::<Result<()>>();
        let result = match self.flaw {
            FinishesEarly => {
                done.finish(&waited);
                return self.signal(&signals, &waited.and_then(|()| run()));
            }
            RunsNothing => waited,
            HidesFailure => waited.map(|()| drop(run())),
            RewordsFailure => waited.map_err(|_| vague()).and_then(|()| run()),
            KeepsLastCause => run().and(waited),
            StaysFailed if self.has_failed.load(Ordering::Relaxed) => Err(vague()),
            IgnoresCallbacks => waited.and_then(|()| run()).or_else(|error| match error.kind {
                ErrorKind::Callback => Ok(()),
                _ => Err(error),
            }),
            _ => waited.and_then(|()| run()),
        };
        self.has_failed.fetch_or(result.is_err(), Ordering::Relaxed);
        self.signal(&signals, &result);
        let _lock = (self.flaw == LocksCompletions).then(|| self.pending.lock());
        if self.flaw == FinishesTwice {
            // SAFETY: it is not sound, which is the flaw.
            unsafe { std::ptr::read(&done) }.finish(&result);
        }
        done.finish(&result);
    }
}
