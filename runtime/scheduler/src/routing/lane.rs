//! A bounded queue of errands, with the threads that run them.
//!
//! Each errand leaves in one way: it is refused, run, taken back, or handed over by `stop`. The
//! model checker runs this file as it is, with a `sync` of its own.

use std::collections::VecDeque;
use std::sync::{Arc, PoisonError};

use super::sync::{Condvar, Mutex, MutexGuard, thread};

pub trait Errand: Send + 'static {
    /// It must not panic, and must see to it that [`Lane::leave`] is called.
    fn run(self);
}

#[derive(Debug, PartialEq, Eq)]
pub enum Refusal {
    Stopped,
    Full,
    /// With what the system said.
    NoThread(String),
}

pub struct Lane<E>(Arc<Shared<E>>);

struct Shared<E> {
    state: Mutex<State<E>>,
    changed: Condvar,
    most_threads: usize,
    capacity: usize,
}

struct State<E> {
    queue: VecDeque<E>,
    /// The errands that are queued or active.
    load: usize,
    threads: usize,
    idle: usize,
    /// The threads whose errands wait for others. They do not count toward `most_threads`.
    blocked: usize,
    is_stopped: bool,
    /// Whether threads end when they have nothing to do.
    is_retired: bool,
}

impl<E> Clone for Lane<E> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<E: Errand> Lane<E> {
    pub fn new(most_threads: usize, capacity: usize) -> Self {
        let (queue, load, threads, idle, blocked, is_stopped, is_retired) = Default::default();
        let state =
            Mutex::new(State { queue, load, threads, idle, blocked, is_stopped, is_retired });
        Self(Arc::new(Shared { state, changed: Condvar::new(), most_threads, capacity }))
    }

    pub fn capacity(&self) -> usize {
        self.0.capacity
    }

    /// Whether it would take an errand now.
    pub fn vacancy(&self) -> Result<(), Refusal> {
        self.0.vacancy(&self.0.lock())
    }

    /// Counts an errand that the caller will run itself.
    pub fn enter(&self) -> Result<(), Refusal> {
        let mut state = self.0.lock();
        self.0.vacancy(&state).map(|()| state.load += 1)
    }

    pub fn push(&self, errand: E) -> Result<(), (E, Refusal)> {
        let mut state = self.0.lock();
        if let Err(refusal) = self.0.vacancy(&state) {
            return Err((errand, refusal));
        }
        if state.queue.len() >= state.idle
            && let Err(error) = self.add_thread(&mut state)
            && state.threads == state.blocked
        {
            return Err((errand, Refusal::NoThread(error.to_string())));
        }
        state.load += 1;
        state.queue.push_back(errand);
        self.0.changed.notify_one();
        Ok(())
    }

    /// For one of its errands: another thread serves the queue while this one is in `wait`, since
    /// what it waits for may be in there.
    pub fn while_blocked<T>(&self, wait: impl FnOnce() -> T) -> T {
        let mut state = self.0.lock();
        state.blocked += 1;
        if state.queue.len() > state.idle {
            let _ = self.add_thread(&mut state);
        }
        drop(state);
        let outcome = wait();
        self.0.lock().blocked -= 1;
        self.0.changed.notify_one();
        outcome
    }

    /// Unless it has all that it may.
    fn add_thread(&self, state: &mut State<E>) -> std::io::Result<()> {
        if state.threads < self.0.most_threads + state.blocked {
            let shared = self.0.clone();
            thread::Builder::new().name("raddle-task".into()).spawn(move || shared.serve())?;
            state.threads += 1;
        }
        Ok(())
    }

    /// Takes an errand out of the queue, for the caller to run.
    pub fn take(&self, is_it: impl Fn(&E) -> bool) -> Option<E> {
        let mut state = self.0.lock();
        let at = state.queue.iter().position(is_it)?;
        state.queue.remove(at)
    }

    /// Notes that an active errand has ended.
    pub fn leave(&self) {
        self.0.lock().load -= 1;
    }

    /// Refuses errands from now on, and gives those that had not begun.
    pub fn stop(&self) -> VecDeque<E> {
        let mut state = self.0.lock();
        (state.is_stopped, state.is_retired) = (true, true);
        state.load -= state.queue.len();
        self.0.changed.notify_all();
        std::mem::take(&mut state.queue)
    }

    /// Lets its threads end once the queue is empty.
    pub fn retire(&self) {
        self.0.lock().is_retired = true;
        self.0.changed.notify_all();
    }
}

impl<E: Errand> Shared<E> {
    fn lock(&self) -> MutexGuard<'_, State<E>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn vacancy(&self, state: &State<E>) -> Result<(), Refusal> {
        match state {
            State { is_stopped: true, .. } => Err(Refusal::Stopped),
            State { load, .. } if *load >= self.capacity => Err(Refusal::Full),
            _ => Ok(()),
        }
    }

    fn serve(&self) {
        let mut state = self.lock();
        while state.threads <= self.most_threads + state.blocked {
            if let Some(errand) = state.queue.pop_front() {
                drop(state);
                errand.run();
                state = self.lock();
            } else if state.is_retired {
                break;
            } else {
                state.idle += 1;
                state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
                state.idle -= 1;
            }
        }
        state.threads -= 1;
        // It may have been woken for an errand.
        self.changed.notify_one();
    }
}
