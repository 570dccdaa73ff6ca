//! Rank 0's side of the job: who polls the link, and when.
//!
//! A thread that waits for a server polls for itself, so that a short wait wakes no other. The
//! *courier* polls for the rest. Where MPI allows no thread of ours, a dispatch runs to its end
//! within its call.

use std::cell::Cell;
use std::io::Write;
use std::sync::atomic::Ordering;
use std::sync::{Mutex, MutexGuard, OnceLock};
use std::thread::{self, Thread, ThreadId};
use std::time::Duration;

use raddle_mpi_wire::message::{Id, Question, ToServer, decode};
use raddle_mpi_wire::{Identity, Link, PULSE, Pace, Rank, lock};
use raddle_mux::{Error, ErrorKind, Result};
use serde::de::DeserializeOwned;

use crate::flight::{Errand, Flight, Flights, Moving};
use crate::fork;
use crate::objects::Semaphore;

/// How long the courier keeps out of the way of a program that comes to wait by itself.
const DEFERENCE: Duration = Duration::from_millis(1);

thread_local!(static IS_ON_ERRAND: Cell<bool> = const { Cell::new(false) });

/// Which threads may call MPI.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Callers {
    /// Any, and ours too.
    All,
    /// Any that has called the target, one at a time.
    Visitors,
    /// This one alone.
    Only(ThreadId),
}

pub struct Session {
    identity: Identity,
    /// From rank 1 on.
    servers: Vec<Identity>,
    callers: Callers,
    state: Mutex<State>,
    courier: OnceLock<Thread>,
}

struct State {
    /// `None` once the job has been left.
    link: Option<Link<Moving>>,
    flights: Flights,
    /// Errands are run one at a time, so that they keep their order.
    is_errand_running: bool,
    /// Whether a thread has come to wait since the courier last looked.
    was_helped: bool,
    is_courier_asleep: bool,
    /// Whether there has been a dispatch since then.
    has_news: bool,
}

type Guard<'a> = MutexGuard<'a, State>;

impl Session {
    pub fn new(link: Link<Moving>, callers: Callers) -> Self {
        let (identity, servers) = (link.identity().clone(), link.greeted().to_vec());
        let (flights, is_errand_running, was_helped, is_courier_asleep, has_news) =
            Default::default();
        let state = State {
            link: Some(link),
            flights,
            is_errand_running,
            was_helped,
            is_courier_asleep,
            has_news,
        };
        Self { identity, servers, callers, state: Mutex::new(state), courier: OnceLock::new() }
    }

    /// Starts its threads, if it may have any.
    pub fn start(&'static self) -> std::io::Result<()> {
        if self.callers == Callers::All {
            let named = |name: &str| thread::Builder::new().name(name.into());
            let courier = named("raddle-courier").spawn(|| self.carry())?;
            self.courier.get_or_init(|| courier.thread().clone());
            // The courier runs the program's callbacks, which may take any time.
            named("raddle-pulse").spawn(|| {
                while lock(&self.state).link.as_mut().map(Link::pulse).is_some() {
                    thread::sleep(PULSE);
                }
            })?;
        }
        Ok(())
    }

    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    pub fn servers(&self) -> &[Identity] {
        &self.servers
    }

    pub fn is_always_listening(&self) -> bool {
        self.callers == Callers::All
    }

    /// The state, for a thread that may call MPI while there is a link.
    fn enter(&self) -> Result<Guard<'_>> {
        match self.callers {
            _ if fork::is_forked() => Err(forked()),
            Callers::Only(main) if main != thread::current().id() => Err(wrong_thread()),
            _ => Some(lock(&self.state)).filter(|state| state.link.is_some()).ok_or_else(job_left),
        }
    }

    /// Has a message go with the next batch.
    pub fn queue(&self, rank: Rank, message: &ToServer) {
        if !fork::is_forked() {
            lock(&self.state).link.iter_mut().for_each(|link| link.queue(rank, message));
        }
    }

    /// Sends the batches now, if this thread may.
    pub fn flush(&self) {
        if let Ok(mut state) = self.enter() {
            state.link.iter_mut().for_each(Link::flush);
        }
    }

    /// Waits for the answer. It runs no errand meanwhile, so an errand may ask too.
    pub fn ask<T: DeserializeOwned>(&self, rank: Rank, question: Question) -> Result<T> {
        let mut state = self.enter()?;
        let ticket = state.flights.ask(rank);
        if let Some(link) = &mut state.link {
            link.queue(rank, &ToServer::Ask { ticket, question });
        }
        let mut pace = Pace::default();
        let answer = loop {
            let (is_active, has_errands) = (self.poll(&mut state), state.flights.has_errands());
            let answer = state.flights.take_answer(ticket);
            drop(state);
            if has_errands {
                self.call_courier();
            }
            match answer {
                Some(answer) => break answer,
                None if is_active => pace.quicken(),
                None => {}
            }
            pace.rest();
            state = self.enter()?;
        };
        let answer = answer.map_err(Error::from).and_then(|bytes| Ok(decode(&bytes)?.0));
        answer.map_err(|error| self.blame(rank, error))
    }

    pub fn dispatch(
        &self,
        flight: Flight,
        commands: Id,
        waits: Vec<(Id, u64)>,
        signals: Vec<(Id, u64)>,
    ) {
        let mut state = match self.enter() {
            Ok(state) => state,
            Err(error) => return flight.finish(&Err(error)),
        };
        let (rank, ticket) = (flight.commands.home.rank, state.flights.add(flight));
        if let Some(link) = &mut state.link {
            link.queue(rank, &ToServer::Dispatch { ticket, commands, waits, signals });
            link.flush();
        }
        state.has_news = true;
        let needs_courier = state.is_courier_asleep || !state.was_helped;
        drop(state);
        if self.callers != Callers::All {
            self.see_all_through();
        } else if needs_courier {
            self.call_courier();
        }
    }

    /// Polls for as long as an answer is likely to come at once, and leaves the rest to the courier.
    pub fn help(&self, semaphore: &Semaphore, value: u64) {
        let mut pace = Pace::default();
        while semaphore.settled.load(Ordering::Acquire) < value {
            let Ok(mut state) = self.enter() else { return };
            state.was_helped = pace.is_eager();
            if !state.was_helped {
                drop(state);
                return self.call_courier();
            }
            // A callback might be one that waits for this very thread to go on.
            if self.take_turn(state, false) { pace.quicken() } else { thread::yield_now() }
        }
    }

    /// In place of a courier. An errand that dispatches leaves that work to the call that runs it.
    fn see_all_through(&self) {
        let mut pace = Pace::default();
        while !IS_ON_ERRAND.get()
            && let Ok(state) = self.enter()
            && !state.flights.is_empty()
        {
            if self.take_turn(state, true) { pace.quicken() } else { pace.rest() }
        }
    }

    /// The life of the courier.
    fn carry(&self) {
        let mut pace = Pace::default();
        while let Ok(mut state) = self.enter() {
            if std::mem::take(&mut state.has_news) {
                pace.quicken();
            }
            let was_helped = std::mem::take(&mut state.was_helped);
            state.is_courier_asleep = !was_helped && state.flights.is_empty();
            if was_helped {
                drop(state);
                thread::park_timeout(DEFERENCE);
            } else if state.is_courier_asleep {
                drop(state);
                thread::park();
            } else if !self.take_turn(state, true) {
                let lull = lock(&self.state).flights.lull();
                match lull {
                    Some(lull) => thread::park_timeout(lull.min(pace.long_nap())),
                    None => pace.rest(),
                }
                continue;
            }
            pace.quicken();
        }
    }

    fn call_courier(&self) {
        self.courier.get().into_iter().for_each(Thread::unpark);
    }

    fn poll(&self, state: &mut State) -> bool {
        let State { link: Some(link), flights, .. } = state else { return false };
        if self.callers != Callers::All {
            link.pulse();
        }
        flights.poll(link)
    }

    /// Polls once, and runs one errand. Says whether anything is going on.
    fn take_turn(&self, mut guard: Guard<'_>, may_call: bool) -> bool {
        let is_active = self.poll(&mut guard);
        let state = &mut *guard;
        let link = state.link.as_ref().filter(|_| !state.is_errand_running);
        let Some((rank, errand)) = link.and_then(|link| state.flights.next_errand(link, may_call))
        else {
            drop(guard);
            if is_active {
                // The other side of a transfer may need this core.
                thread::yield_now();
            }
            return is_active;
        };
        state.is_errand_running = true;
        drop(guard);
        IS_ON_ERRAND.set(true);
        self.run(rank, errand);
        IS_ON_ERRAND.set(false);
        lock(&self.state).is_errand_running = false;
        true
    }

    fn run(&self, rank: Rank, errand: Errand) {
        match errand {
            Errand::Print(text) => {
                // As for a kernel of this process, a closed output fails no launch.
                let mut output = std::io::stdout().lock();
                let _ = output.write_all(&text).and_then(|()| output.flush());
            }
            Errand::Call { ticket, callback } => {
                // SAFETY: it is valid while its command buffer is dispatched, and no lock is held.
                let outcome = match unsafe { (callback.call)(callback.context) } {
                    true => Ok(()),
                    false => Err(Error::new(ErrorKind::Callback, "a callback failed").into()),
                };
                self.queue(rank, &ToServer::Resume { ticket, outcome });
                self.flush();
            }
            Errand::Finish(flight, result) => {
                flight.finish(&result.map_err(|it| self.blame(rank, it)))
            }
        }
    }

    fn blame(&self, rank: Rank, error: Error) -> Error {
        Error::new(error.kind, format!("{}: {error}", self.servers[rank as usize - 1]))
    }

    /// Tells the servers that the program is over, and closes the link. Gives the dispatches that
    /// were not finished.
    pub fn leave(&self) -> Vec<Flight> {
        let mut state = lock(&self.state);
        if let Some(mut link) = state.link.take() {
            self.servers.iter().for_each(|server| link.queue(server.rank, &ToServer::Close));
            link.close();
        }
        self.call_courier();
        state.flights.abandon()
    }
}

pub fn job_left() -> Error {
    Error::new(ErrorKind::DeviceLost, "MPI has been finalized; finish Raddle's work before that")
}

fn forked() -> Error {
    let problem =
        "this process is a fork of rank 0, and has no part in the job; use another device";
    Error::new(ErrorKind::DeviceLost, problem)
}

pub fn wrong_thread() -> Error {
    let problem = "the program started MPI for its main thread alone, but Raddle needs it on another; \
                   start MPI with `MPI_THREAD_MULTIPLE`, or leave that to Raddle";
    Error::new(ErrorKind::Configuration, problem)
}
