//! One thread that runs dispatches as they came.
//!
//! The runtime dispatches a wait only after its signal, so each wait is settled by the time that
//! its dispatch gets its turn. Semaphores need only remember how.

use std::sync::{Arc, Mutex, OnceLock, mpsc};

use raddle_mux::{Completion, Error, ErrorKind, Result};

use crate::commands::Commands;

#[derive(Default)]
pub struct Semaphore(Mutex<State>);

#[derive(Default)]
struct State {
    value: u64,
    failure: Option<Error>,
}

impl Semaphore {
    /// Gives the cause, if it failed before it reached `value`.
    fn check(&self, value: u64) -> Result<()> {
        let state = self.0.lock().unwrap();
        state.failure.clone().filter(|_| state.value < value).map_or(Ok(()), Err)
    }

    /// Raises it to `value`, or fails it. Nothing changes once it has failed.
    fn settle(&self, value: u64, result: &Result<()>) {
        let mut state = self.0.lock().unwrap();
        match result {
            _ if state.failure.is_some() => {}
            Ok(()) => state.value = state.value.max(value),
            Err(cause) => state.failure = Some(cause.clone()),
        }
    }
}

pub struct Dispatch {
    pub commands: Arc<Commands>,
    pub waits: Vec<(Arc<Semaphore>, u64)>,
    pub signals: Vec<(Arc<Semaphore>, u64)>,
    /// If it is dropped, as in a panic, it tells the runtime that the device is lost.
    pub done: Completion,
}

impl Dispatch {
    fn run(self) {
        let waited = self.waits.iter().try_for_each(|(semaphore, value)| semaphore.check(*value));
        // SAFETY: `done` is not yet finished.
        let result = waited.and_then(|()| unsafe { self.commands.run() });
        for (semaphore, value) in &self.signals {
            semaphore.settle(*value, &result);
        }
        // With a second thread, a dispatch that waits for this one could now finish first, against
        // `order.completions`: call `done` before the signals then.
        // No lock is held, since the runtime may call the target from here.
        self.done.finish(&result);
    }
}

/// Its thread starts with the first dispatch.
#[derive(Default)]
pub struct Queue(OnceLock<mpsc::Sender<Dispatch>>);

impl Queue {
    pub fn push(&self, dispatch: Dispatch) -> Result<()> {
        let sender = self.0.get_or_init(|| {
            let (sender, dispatches) = mpsc::channel();
            std::thread::spawn(move || dispatches.into_iter().for_each(Dispatch::run));
            sender
        });
        sender
            .send(dispatch)
            .map_err(|_| Error::new(ErrorKind::DeviceLost, "the queue has stopped"))
    }
}
