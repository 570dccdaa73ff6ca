//! Sends a task to the CPU or to a GPU, with a fallback that the task states.
//!
//! This file chooses the side, with the help of `samples`. `task` is what programs hold, `run` takes
//! a task to its end, `gpu` knows which executor may have it, and a `lane` queues its body.

mod decision;
mod gpu;
mod lane;
#[cfg(test)]
mod model;
mod request;
mod run;
mod samples;
mod task;

mod sync {
    pub use std::sync::{Condvar, Mutex, MutexGuard};
    pub use std::thread;
}

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use raddle_core::Device;

pub use decision::{
    FallbackPolicy, RoutingDecision, RoutingReason, RoutingStatistics, Side, TaskCharacteristics,
};
pub use gpu::{GpuExecutorConfig, RegisterError};
pub use request::GpuTaskConfig;
pub use task::{Routed, Task, TaskResult};

use crate::executor::Executor;
use crate::{DeviceState, Error, Result, RoutingConfig, lock};
use gpu::Obstacle;
use lane::Refusal;
use request::Request;
use run::{Body, Gpu, Run, Ticket, Track};
use samples::{Evidence, Samples, Work};

/// How many decisions are remembered.
const RECENT_DECISIONS: usize = 100;

pub(crate) struct Router {
    executor: Arc<Executor>,
    cpu: Track,
    state: Mutex<State>,
}

struct State {
    config: RoutingConfig,
    gpus: Vec<Arc<Gpu>>,
    samples: Samples,
    recent: VecDeque<RoutingDecision>,
    statistics: RoutingStatistics,
}

impl State {
    /// The four rules, in order; and what the second one went by.
    fn choose(
        &self,
        task: &TaskCharacteristics,
        executor: Option<&str>,
    ) -> (Side, RoutingReason, Option<Evidence>) {
        let config = &self.config;
        if task.prefer_gpu {
            return (Side::Gpu, RoutingReason::Preferred, None);
        }
        let evidence =
            config.enable_adaptive.then(|| self.samples.evidence(&Work::new(task, executor)));
        if let Some(side) = evidence.as_ref().and_then(Evidence::faster) {
            (side, RoutingReason::Predicted, evidence)
        } else if task.data_size >= config.data_size_threshold
            && task.compute_intensity >= config.compute_intensity_threshold
        {
            (Side::Gpu, RoutingReason::MeetsThresholds, evidence)
        } else {
            (Side::Cpu, RoutingReason::BelowThresholds, evidence)
        }
    }
}

impl Router {
    pub fn new(executor: Arc<Executor>, config: RoutingConfig) -> Arc<Self> {
        let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get());
        let (gpus, samples, recent, statistics) = Default::default();
        let state = Mutex::new(State { config, gpus, samples, recent, statistics });
        Arc::new(Self { executor, cpu: Track::new(threads, usize::MAX), state })
    }

    /// Lets the threads end once their tasks have.
    pub fn retire(&self) {
        self.cpu.lane.retire();
        lock(&self.state).gpus.iter().for_each(|gpu| gpu.track.lane.retire());
    }

    pub fn register(&self, name: &str, config: &GpuExecutorConfig) -> Result<(), RegisterError> {
        if name.trim().is_empty() {
            return Err(RegisterError::EmptyName);
        } else if config.capacity == 0 {
            return Err(RegisterError::ZeroCapacity);
        }
        config.device.status().map_err(|cause| RegisterError::Device(Box::new(cause)))?;
        let mut state = lock(&self.state);
        let at = state.gpus.iter().position(|gpu| gpu.name == name);
        let is_running = |gpu: &Gpu| {
            gpu.track.lane.vacancy() != Err(Refusal::Stopped) && gpu.device.status().is_ok()
        };
        if at.is_some_and(|at| is_running(&state.gpus[at])) {
            return Err(RegisterError::NameTaken(name.into()));
        }
        let replaced = at.map(|at| state.gpus.remove(at));
        state.gpus.push(Arc::new(Gpu::new(name, config, &self.executor)));
        drop(state);
        replaced.inspect(|gpu| gpu.track.lane.retire());
        Ok(())
    }

    pub fn stop(&self, name: &str) -> Result<()> {
        raddle_core::check_fork()?;
        let state = lock(&self.state);
        let gpu = state.gpus.iter().find(|gpu| gpu.name == name).cloned();
        let gpu = gpu.ok_or_else(|| Error::NoSuchExecutor(gpu::unknown(&state.gpus, name)))?;
        drop(state);
        gpu.track
            .lane
            .stop()
            .into_iter()
            .for_each(|run| run.turn_away(gpu.obstacle(Refusal::Stopped)));
        Ok(())
    }

    pub fn config(&self) -> RoutingConfig {
        lock(&self.state).config
    }

    pub fn set_config(&self, config: RoutingConfig) -> Result<()> {
        config.check()?;
        let mut state = lock(&self.state);
        state.config = config;
        state.samples.trim(config.history_size);
        Ok(())
    }

    pub fn record(&self, task: &TaskCharacteristics, side: Side, time: Duration) -> Result<()> {
        task.check()?;
        let State { config, samples, .. } = &mut *lock(&self.state);
        samples.add(Work::new(task, None), side, time.as_secs_f64(), false, config.history_size);
        Ok(())
    }

    pub fn recent(&self) -> Vec<RoutingDecision> {
        lock(&self.state).recent.iter().cloned().collect()
    }

    pub fn statistics(&self) -> RoutingStatistics {
        lock(&self.state).statistics
    }

    /// The devices that are the CPU side of a launch.
    pub fn cpu_side(&self) -> Vec<Device> {
        self.cpus(&lock(&self.state))
    }

    fn cpus(&self, state: &State) -> Vec<Device> {
        let members = self.executor.devices().iter().enumerate();
        let (of_executors, others): (Vec<_>, Vec<_>) = members
            .filter(|(at, it)| !it.is_gpu && self.executor.state_of(*at) == DeviceState::Enabled)
            .map(|(_, it)| it.device.clone())
            .partition(|device| state.gpus.iter().any(|gpu| gpu.device == *device));
        if others.is_empty() { of_executors } else { others }
    }

    fn submit(self: &Arc<Self>, request: Request, body: Body) -> Arc<Ticket> {
        if let Err(error) = request.check() {
            let decision =
                RoutingDecision::new(&request.characteristics, Side::Cpu, RoutingReason::Invalid);
            let ticket = Ticket::new(self.clone(), request, decision, None);
            ticket.reject(error);
            return ticket;
        }
        let (decision, gpu) = self.decide(&request, true);
        let (side, taker) = (decision.side, gpu.as_ref().ok().cloned().flatten());
        let ticket = Ticket::new(self.clone(), request, decision, taker);
        let run = Run::new(ticket.clone(), side, body);
        match gpu {
            Ok(_) => run.send(),
            Err(obstacle) => run.turn_away(obstacle),
        }
        // Not before it is queued, or it could expire and then hold a place.
        ticket.set_alarms();
        ticket
    }

    fn preview(&self, request: &Request) -> Result<RoutingDecision> {
        request.check()?;
        let (mut decision, gpu) = self.decide(request, false);
        if let Err(obstacle) = gpu {
            decision.turn_away(obstacle.why, request.policy);
            if decision.side == Side::Gpu {
                return Err(obstacle.into_error(request.characteristics.title()));
            }
        }
        Ok(decision)
    }

    /// Also gives the executor, if the side is the GPU.
    fn decide(
        &self,
        request: &Request,
        will_run: bool,
    ) -> (RoutingDecision, Result<Option<Arc<Gpu>>, Obstacle>) {
        let (mut state, named) = (lock(&self.state), request.executor.as_deref());
        let candidate =
            |state: &State| gpu::candidate(&state.gpus, request, &self.executor).map(Some);
        let decided = |side, reason, gpu: Result<Option<Arc<Gpu>>, _>| {
            let mut decision = RoutingDecision::new(&request.characteristics, side, reason);
            decision.executor = gpu.iter().flatten().next().map(|gpu| gpu.name.clone());
            (decision, gpu)
        };
        if request.is_cpu_only {
            return decided(Side::Cpu, RoutingReason::CpuOnly, Ok(None));
        } else if request.policy == FallbackPolicy::RequireRequestedBackend {
            let gpu = if named.is_some() { candidate(&state) } else { Err(Obstacle::unnamed()) };
            return decided(Side::Gpu, RoutingReason::Required, gpu);
        }
        let (side, reason, evidence) = state.choose(&request.characteristics, named);
        // Unless both sides are at hand, a probe would either raise an error or hide one.
        if let Some(evidence) =
            evidence.filter(|evidence| state.samples.is_probe_due(evidence, side))
            && let Ok(gpu) = candidate(&state)
            && !(request.is_launch && self.cpus(&state).is_empty())
        {
            if will_run {
                state.samples.begin_probe(&evidence, side);
            }
            let gpu = gpu.filter(|_| side == Side::Cpu);
            return decided(side.other(), RoutingReason::Probe, Ok(gpu));
        }
        decided(side, reason, if side == Side::Gpu { candidate(&state) } else { Ok(None) })
    }

    fn note_time(&self, work: Work, side: Side, seconds: f64, was_chosen: bool) {
        let State { config, samples, .. } = &mut *lock(&self.state);
        if config.enable_adaptive {
            samples.add(work, side, seconds, was_chosen, config.history_size);
        }
    }

    fn note_end(&self, decision: RoutingDecision, counter: fn(&mut RoutingStatistics) -> &mut u64) {
        let State { recent, statistics, .. } = &mut *lock(&self.state);
        *counter(statistics) += 1;
        statistics.fell_back += u64::from(decision.fell_back);
        if recent.len() == RECENT_DECISIONS {
            recent.pop_front();
        }
        recent.push_back(decision);
    }
}
