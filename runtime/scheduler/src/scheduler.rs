//! What programs hold.

use std::fmt;
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::Instant;

use raddle_core::{Device, Point};
use raddle_mux::counted::object;

use crate::combined::{Combined, NAME};
use crate::executor::{Clock, Executor};
use crate::member::Member;
use crate::room::Room;
use crate::routing::Router;
use crate::step::Commands;
use crate::terms::{Admission, Terms};
use crate::{
    Config, DeviceState, Error, Event, Graph, Job, Result, Splitter, Statistics, Strategy,
    Submitted, Trace, lock,
};

/// Makes some devices act as one [`device`](Self::device). Clones are the same scheduler.
///
/// It starts no thread until it is given work. That device and its work outlive it.
#[derive(Clone)]
pub struct Scheduler(Arc<Handle>);

struct Handle {
    executor: Arc<Executor>,
    device: Device,
    members: Vec<Device>,
    room: Arc<Room>,
    router: Arc<Router>,
}

impl Drop for Handle {
    fn drop(&mut self) {
        if raddle_core::check_fork().is_ok() {
            // Nothing could resume it later.
            self.executor.set_paused(false);
            self.executor.save_profile();
            self.router.retire();
        }
    }
}

impl Scheduler {
    /// A scheduler of these devices, which are ranked in this order unless `config` says otherwise.
    pub fn new(devices: &[Device], config: &Config) -> Result<Self> {
        let start = Instant::now();
        Self::with_clock(devices, config, Box::new(move || start.elapsed().as_secs_f64()))
    }

    /// One that takes its seconds from `clock`, for simulations.
    #[doc(hidden)]
    pub fn with_clock(devices: &[Device], config: &Config, clock: Clock) -> Result<Self> {
        let twice =
            devices.iter().enumerate().find(|(index, device)| devices[..*index].contains(device));
        let problem = match twice {
            Some((_, device)) => Some(format!("{device} is named twice; name each device once")),
            None if devices.is_empty() => Some("it was given no device".into()),
            None if config.queue_limit == 0 => Some("`queue_limit` is 0; make it 1 or more".into()),
            None => None,
        };
        if let Some(problem) = problem {
            return Err(Error::Devices { problem });
        }
        config.routing.check()?;
        let members = devices.iter().cloned().map(Member::new).chain([Member::clerk()?]);
        let executor = Arc::new(Executor::new(members.collect(), config, clock));
        let device = Device::of_target(NAME, Arc::new(Combined(executor.clone())))?.remove(0);
        let room = Room::new(config.queue_limit);
        let router = Router::new(executor.clone(), config.routing);
        let scheduler =
            Self(Arc::new(Handle { executor, device, members: devices.into(), room, router }));
        // A config serves many schedulers, so it may name devices that this one lacks.
        let named = |names: &[String]| -> Vec<_> {
            let is_named = |name: &str, it: &Device| {
                name.eq_ignore_ascii_case(it.target()) || name.eq_ignore_ascii_case(&it.to_string())
            };
            names
                .iter()
                .flat_map(|name| devices.iter().filter(|it| is_named(name, it)))
                .cloned()
                .collect()
        };
        scheduler.rank(&named(&config.ranking))?;
        named(&config.disabled).iter().try_for_each(|device| scheduler.disable(device))?;
        Ok(scheduler)
    }

    /// The device that stands for them all. Make buffers and modules on it, and launch as on any
    /// other, or [`submit`](Self::submit) jobs.
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// The devices that it was made of.
    pub fn devices(&self) -> &[Device] {
        &self.0.members
    }

    /// The strategy for work that names none.
    pub fn strategy(&self) -> Strategy {
        *lock(&self.0.executor.strategy)
    }

    /// Sets it, for work that is submitted from now on.
    pub fn set_strategy(&self, strategy: Strategy) {
        *lock(&self.0.executor.strategy) = strategy;
    }

    /// Queues a job, after waiting for room if `queue_limit` jobs are unfinished.
    pub fn submit(&self, job: &Job) -> Result<Submitted> {
        Ok(self.send(&[(job, &[])], true)?.remove(0))
    }

    /// Like [`submit`](Self::submit), but a full queue gives [`Error::Full`].
    pub fn try_submit(&self, job: &Job) -> Result<Submitted> {
        Ok(self.send(&[(job, &[])], false)?.remove(0))
    }

    /// Queues all the jobs of a graph or none, and gives their handles in the order in which they
    /// were added.
    pub fn submit_graph(&self, graph: &Graph) -> Result<Vec<Submitted>> {
        let sorted = graph.sorted()?;
        let batch: Vec<_> =
            sorted.iter().map(|(index, before)| (&graph.jobs[*index], &before[..])).collect();
        let mut submitted: Vec<_> =
            sorted.iter().map(|it| it.0).zip(self.send(&batch, true)?).collect();
        submitted.sort_by_key(|(index, _)| *index);
        Ok(submitted.into_iter().map(|(_, handle)| handle).collect())
    }

    /// Ends a frame. The point is reached when the frame's work has ended, and never before that of
    /// an earlier frame. It fails if some of that work did.
    pub fn end_frame(&self) -> Point {
        self.0.executor.end_frame()
    }

    /// Begins no more parts of launches until [`resume`](Self::resume). Those that have begun run
    /// to their end.
    pub fn pause(&self) {
        self.0.executor.set_paused(true);
    }

    /// Goes on after [`pause`](Self::pause).
    pub fn resume(&self) {
        self.0.executor.set_paused(false);
    }

    /// Gives a device no more parts. Those that were waiting for it go to the others.
    pub fn disable(&self, device: &Device) -> Result<()> {
        self.member(device).map(|member| self.0.executor.set_enabled(member, false))
    }

    /// Gives a device work again, unless it is lost.
    pub fn enable(&self, device: &Device) -> Result<()> {
        self.member(device).map(|member| self.0.executor.set_enabled(member, true))
    }

    /// Whether a device is given work.
    pub fn state(&self, device: &Device) -> Result<DeviceState> {
        self.member(device).map(|member| self.0.executor.state_of(member))
    }

    /// Moves these devices to the front of the ranking. The first is the primary device. Rank sets
    /// the order of turns and bands, and breaks ties.
    pub fn rank(&self, first: &[Device]) -> Result<()> {
        self.members(first).map(|members| self.0.executor.rank(&members))
    }

    /// Adds a splitter for the `custom` strategy, even if it has been added before.
    pub fn register_splitter(&self, splitter: Arc<dyn Splitter>) {
        lock(&self.0.executor.splitters).push(splitter);
    }

    /// Removes one registration of this very splitter. Launches that it has split still use it.
    pub fn unregister_splitter<S: Splitter + ?Sized>(&self, splitter: &Arc<S>) -> Result<()> {
        let mut splitters = lock(&self.0.executor.splitters);
        let is_it = |known: &Arc<dyn Splitter>| {
            std::ptr::addr_eq(Arc::as_ptr(known), Arc::as_ptr(splitter))
        };
        let index = splitters.iter().position(is_it).ok_or(Error::SplitterNotFound)?;
        splitters.remove(index);
        Ok(())
    }

    /// Failures and warnings from now on, after the warnings so far. A subscriber that leaves
    /// 1,024 unread misses those that come next.
    pub fn subscribe(&self) -> Receiver<Event> {
        self.0.executor.events.subscribe()
    }

    /// What it has done so far.
    pub fn statistics(&self) -> Statistics {
        self.0.executor.statistics()
    }

    /// Begins a new timeline.
    pub fn start_trace(&self) {
        self.0.executor.swap_trace(true);
    }

    /// Ends the timeline and gives it, if one was begun.
    pub fn take_trace(&self) -> Option<Trace> {
        self.0.executor.swap_trace(false)
    }

    /// Writes what `ai_driven` has learned to the config's profile. That is also done every few
    /// seconds while it learns, and when the scheduler is dropped. A failure is a warning.
    pub fn save_profile(&self) {
        self.0.executor.save_profile();
    }

    pub(crate) fn router(&self) -> &Arc<Router> {
        &self.0.router
    }

    fn member(&self, device: &Device) -> Result<usize> {
        raddle_core::check_fork()?;
        self.devices().iter().position(|member| member == device).ok_or_else(|| {
            let known = self.devices().iter().map(Device::to_string).collect();
            Error::NotAMember { device: device.to_string(), known }
        })
    }

    fn members(&self, devices: &[Device]) -> Result<Vec<usize>> {
        devices.iter().map(|device| self.member(device)).collect()
    }

    /// Submits jobs, each with the places of the earlier ones that it waits for.
    fn send(&self, batch: &[(&Job, &[usize])], may_wait: bool) -> Result<Vec<Submitted>> {
        let Handle { executor, device, room, .. } = &*self.0;
        let terms = batch.iter().map(|(job, _)| self.terms(job)).collect::<Result<Vec<_>>>()?;
        // Each submission has a command buffer of its own, to carry its terms.
        let commands: Vec<_> = batch.iter().map(|(job, _)| job.recorder.clone().finish()).collect();
        let handles =
            commands.iter().map(|it| it.handle_on(device)).collect::<Result<Vec<_>, _>>()?;
        let seats = room.take(batch.len(), may_wait);
        let seats = seats.inspect_err(|full| executor.events.send(&Event::Full(full.clone())))?;
        for (place, (&(job, before), seat)) in batch.iter().zip(seats).enumerate() {
            let admission = Admission {
                terms: terms[place].clone(),
                after: job.after.clone(),
                follows: before.iter().map(|&first| terms[first].clone()).collect(),
                stated: job.stated.clone(),
                seat,
                batch: (place, batch.len()),
            };
            // SAFETY: the handle is a live one of our own target's.
            *lock(&unsafe { object::<Commands>(handles[place].0) }.job) = Some(Box::new(admission));
        }
        let handle = |(pending, terms)| Submitted { pending, terms, executor: executor.clone() };
        Ok(device.queue().submit_in_turn(&commands)?.into_iter().zip(terms).map(handle).collect())
    }

    fn terms(&self, job: &Job) -> Result<Arc<Terms>> {
        let mask = job.devices.as_deref().map(|devices| self.members(devices)).transpose()?;
        if mask.as_ref().is_some_and(Vec::is_empty) {
            return Err(Error::EmptyMask);
        }
        let Job { strategy, priority, deadline, .. } = *job;
        let (nodes, has_begun, failure, reports) = Default::default();
        Ok(Arc::new(Terms {
            strategy,
            priority,
            deadline,
            mask,
            nodes,
            has_begun,
            failure,
            reports,
        }))
    }
}

impl fmt::Debug for Scheduler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Scheduler({:?} under {})", self.devices(), self.strategy())
    }
}
