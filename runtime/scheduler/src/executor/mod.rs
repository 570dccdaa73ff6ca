//! Runs all plans.
//!
//! Work begins as soon as the memory that it touches allows, and is reported in the order that its
//! semaphores ask for. So a program that orders everything still runs on many devices at once.
//!
//! All decisions are made in one [`State`], under one lock, and leave it as effects. The thread
//! that changed the state then performs those, so the executor needs no thread of its own.
//!
//! `nodes` orders commands with the help of `order`, `planning` asks a strategy, `parts` hands out
//! the pieces of its plan, and `residency` moves what they need. `accounts` notes how it went.

mod accounts;
mod claims;
mod deadlines;
mod effects;
mod faults;
mod habit;
mod learning;
mod merge;
mod node;
mod nodes;
mod order;
mod parts;
mod perform;
mod planning;
mod record;
mod residency;
mod run;
mod state;

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, Once, mpsc};

use raddle_core::{Point, Semaphore as HostSemaphore};
use raddle_mux::{Completion, Flush};
use smallvec::{SmallVec, smallvec};

use crate::division::Division;
use crate::events::Events;
use crate::member::Member;
use crate::objects::{Launch, Span, Store};
use crate::splitter::{self, Custom};
use crate::step::{Commands, Recorded, Step};
use crate::terms::{Admission, Cause, Terms};
use crate::{
    Config, DeviceState, Error, Result, Splitter, Statistics, Strategy, Trace, lock, profile,
};
use deadlines::Deadlines;
pub(crate) use deadlines::Timed;
use node::Points;
pub(crate) use node::Semaphore;
use nodes::Dispatch;
pub(crate) use perform::when_settled;
use state::State;

/// Gives seconds that never fall.
pub(crate) type Clock = Box<dyn Fn() -> f64 + Send + Sync>;

pub(crate) struct Executor {
    /// The devices, and then the clerk.
    pub members: Arc<[Member]>,
    pub strategy: Mutex<Strategy>,
    pub splitters: Mutex<Vec<Arc<dyn Splitter>>>,
    pub events: Arc<Events>,
    state: Mutex<State>,
    clock: Clock,
    deadlines: Deadlines,
    profile: Option<std::path::PathBuf>,
    profile_read: Once,
}

impl Executor {
    pub fn new(members: Arc<[Member]>, config: &Config, clock: Clock) -> Self {
        let events = Arc::<Events>::default();
        Self {
            state: Mutex::new(State::new(members.clone(), events.clone())),
            members,
            strategy: Mutex::new(config.strategy),
            splitters: Mutex::default(),
            events,
            clock,
            deadlines: Deadlines::default(),
            profile: config.profile.clone(),
            profile_read: Once::new(),
        }
    }

    /// The members but the clerk.
    pub fn devices(&self) -> &[Member] {
        &self.members[..self.members.len() - 1]
    }

    /// The seconds on its clock.
    pub fn now(&self) -> f64 {
        (self.clock)()
    }

    /// Changes the state, and does all that follows from it.
    fn update<T>(self: &Arc<Self>, change: impl FnOnce(&mut State) -> T) -> T {
        let now = (self.clock)();
        let mut state = lock(&self.state);
        state.now = now;
        let result = change(&mut state);
        state.advance();
        let (effects, garbage) =
            (std::mem::take(&mut state.effects), std::mem::take(&mut state.garbage));
        drop(state);
        // Memory is freed before more is asked for, and before work is reported as done.
        drop(garbage);
        self.perform_all(effects);
        result
    }

    pub fn dispatch(
        self: &Arc<Self>,
        commands: Arc<Commands>,
        waits: Points,
        signals: Points,
        done: Completion,
    ) {
        let job = lock(&commands.job).take();
        let strategy = job.as_ref().and_then(|job| job.terms.strategy);
        let strategy = strategy.unwrap_or_else(|| *lock(&self.strategy));
        // What a strategy will ask for under the lock is fetched before it is taken.
        match strategy {
            Strategy::AiDriven => self.profile_read.call_once(|| self.read_profile()),
            Strategy::Rep => self.devices().iter().for_each(|member| _ = member.arithmetic()),
            _ => {}
        }
        let launches = commands.steps.iter().filter_map(Step::launch);
        let divisions =
            launches.map(|launch| self.divide(launch, strategy, job.as_deref())).collect();
        let timed =
            job.as_ref().map(|job| &job.terms).filter(|terms| terms.deadline.is_some()).cloned();
        let dispatch = Dispatch { commands, divisions, strategy, job, waits, signals, done };
        self.update(|state| state.admit(dispatch));
        if let Some(terms) = timed
            && let Some(deadline) = terms.deadline
        {
            self.watch(deadline, terms);
        }
    }

    /// This calls the program, so it is done before the lock is taken.
    fn divide(
        &self,
        launch: &Recorded,
        strategy: Strategy,
        job: Option<&Admission>,
    ) -> Result<Arc<Division>> {
        let mut custom = None;
        if strategy == Strategy::Custom {
            let mut splitters = lock(&self.splitters).clone();
            splitters.extend(splitter::c::registered());
            if splitters.is_empty() {
                let problem = "no splitter is registered; register one, or use another strategy";
                return Err(Error::Strategy { strategy, kernel: launch.name(), problem });
            }
            let members =
                lock(&self.state).able(launch, job.map(|job| &*job.terms), &[])?.into_vec();
            let devices =
                members.iter().map(|&member| self.members[member].device.clone()).collect();
            custom = Custom::new(&splitters, launch, (members, devices))?.map(Box::new);
        }
        let stated = job.map_or(&[][..], |job| &job.stated);
        let is_plain = stated.is_empty() && custom.is_none();
        if let Some(division) = launch.plain_division.get().filter(|_| is_plain) {
            return Ok(division.clone());
        }
        let division = Arc::new(Division::new(launch, stated, custom)?);
        if is_plain {
            launch.plain_division.get_or_init(|| division.clone());
        }
        Ok(division)
    }

    /// Compiles a launch on each member that might be given it.
    pub fn prepare(&self, launch: &Launch) -> Result<()> {
        let able = lock(&self.state).able(launch, None, &[])?;
        let mut outcomes: Vec<_> =
            able.iter().map(|&at| record::prepare(at, &self.members[at], launch)).collect();
        outcomes.swap_remove(outcomes.iter().position(Result::is_ok).unwrap_or(0))
    }

    /// Works on the parts of the dispatch that is to signal `value`, while it has any.
    pub fn help(&self, semaphore: &Semaphore, value: u64) {
        let mut helped = None;
        loop {
            let next = lock(&self.state).running_part(semaphore, value);
            let Some((part, point)) = next.filter(|(part, _)| helped != Some(*part)) else {
                return;
            };
            // The executor hears of a failure by itself.
            let _ = point.wait();
            helped = Some(part);
        }
    }

    pub fn flush(self: &Arc<Self>, span: Span, to: Flush) -> raddle_mux::Result<()> {
        span.store.streak.store(0, Ordering::Relaxed);
        let mut state = lock(&self.state);
        if to == Flush::ToDevice {
            state.residency.written_at_home(&span.store, &span.bytes.clone().into());
            return Ok(());
        }
        if let Some(cause) = state.spoiled(&span.store.addresses(&span.bytes)) {
            return Err(cause.tell().into());
        }
        if !state.residency.knows(&span.store) {
            return Ok(());
        }
        drop(state);
        let (sender, outcome) = mpsc::channel();
        let done = Completion::new(move |result| _ = sender.send(result));
        self.update(|state| {
            state.gather(Arc::new(Commands::of(smallvec![Step::Gather(span)])), done)
        });
        outcome.recv().expect("a completion is called")
    }

    /// Frees what the members hold of a store that is being destroyed.
    pub fn forget(self: &Arc<Self>, store: &Store) {
        self.update(|state| state.forget(store));
    }

    pub fn cancel(self: &Arc<Self>, terms: &Terms) -> bool {
        raddle_core::check_fork().is_ok()
            && self.update(|state| state.cancel(terms, &Cause::told(Error::Cancelled)))
    }

    pub fn cancel_dispatch(self: &Arc<Self>, semaphore: &Semaphore, value: u64) {
        self.update(|state| state.cancel_dispatch(semaphore, value));
    }

    pub fn end_frame(self: &Arc<Self>) -> Point {
        let semaphore = HostSemaphore::new();
        let point = semaphore.at(1);
        let done = Completion::new(move |result| match result {
            Ok(()) => _ = semaphore.signal(1),
            Err(error) => semaphore.fail(error.message),
        });
        if raddle_core::check_fork().is_ok() {
            self.update(|state| state.end_frame(done));
        }
        point
    }

    pub fn set_paused(self: &Arc<Self>, is_paused: bool) {
        if raddle_core::check_fork().is_ok() {
            self.update(|state| state.is_paused = is_paused);
        }
    }

    pub fn set_enabled(self: &Arc<Self>, member: usize, is_enabled: bool) {
        self.update(|state| state.set_enabled(member, is_enabled));
    }

    pub fn state_of(&self, member: usize) -> DeviceState {
        lock(&self.state).lanes[member].state
    }

    pub fn rank(&self, first: &[usize]) {
        let place = |member: &usize| first.iter().position(|it| it == member).unwrap_or(usize::MAX);
        lock(&self.state).ranking.sort_by_key(place);
    }

    pub fn statistics(&self) -> Statistics {
        lock(&self.state).statistics.clone()
    }

    pub fn swap_trace(&self, starts_anew: bool) -> Option<Trace> {
        let name = |member: &Member| format!("{} ({})", member.device, member.device.info().name);
        let new = starts_anew.then(|| Trace::new(self.members.iter().map(name).collect()));
        std::mem::replace(&mut lock(&self.state).trace, new)
    }

    fn read_profile(&self) {
        match self.profile.as_deref().map(profile::load) {
            Some(Ok(models)) => lock(&self.state).learner.adopt(&models),
            Some(Err(warning)) => self.events.warn(warning),
            None => {}
        }
    }

    pub fn save_profile(&self) {
        let Some(path) = &self.profile else { return };
        let models = lock(&self.state).learner.unsaved();
        if let Some(Err(warning)) = models.map(|models| profile::save(path, models)) {
            self.events.warn(warning);
        }
    }
}

type Members = SmallVec<[usize; 4]>;
