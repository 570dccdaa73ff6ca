//! GPU executors: a name, a device, and a lane for the bodies of its tasks.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use raddle_core::Device;
use smallvec::SmallVec;

use super::lane::{Errand, Lane, Refusal};
use super::request::Request;
use crate::executor::Executor;
use crate::{DeviceState, Error, Event, Unavailable};

/// How a GPU executor is set up.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GpuExecutorConfig {
    /// Any device, whether or not it is a GPU or one of the scheduler's.
    pub device: Device,
    /// The most tasks that may be queued or active.
    pub capacity: usize,
}

impl GpuExecutorConfig {
    /// An executor on `device`, with a capacity of 1,000.
    pub fn new(device: &Device) -> Self {
        Self { device: device.clone(), capacity: 1000 }
    }

    /// Sets the capacity.
    #[must_use]
    pub fn capacity(self, capacity: usize) -> Self {
        Self { capacity, ..self }
    }
}

/// Why a GPU executor was not registered.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RegisterError {
    /// It has no name.
    #[error("a GPU executor needs a name")]
    EmptyName,
    /// An executor of this name is running.
    #[error("a GPU executor named {0:?} is running; stop it, or choose another name")]
    NameTaken(String),
    /// It could take no task.
    #[error("the GPU executor's capacity is 0; make it 1 or more")]
    ZeroCapacity,
    /// Its device cannot work, for this reason.
    #[error("the GPU executor's device cannot work: {0}")]
    Device(Box<raddle_core::Error>),
}

/// A lane, and when the device work of its last task ended. Work that was queued behind that began
/// then.
pub struct Track<E> {
    pub lane: Lane<E>,
    pub free_since: Mutex<f64>,
}

impl<E: Errand> Track<E> {
    pub fn new(threads: usize, capacity: usize) -> Self {
        Self { lane: Lane::new(threads, capacity), free_since: Mutex::new(0.0) }
    }
}

pub struct Gpu<E> {
    pub name: String,
    pub device: Device,
    pub track: Track<E>,
    /// Its device's place among the scheduler's.
    member: Option<usize>,
    has_told_of_loss: AtomicBool,
}

/// Why a task cannot go to a GPU.
pub struct Obstacle {
    pub why: Unavailable,
    problem: String,
}

impl Obstacle {
    pub fn into_error(self, task: String) -> Error {
        Error::NoGpu { task, why: self.why, problem: self.problem }
    }

    pub fn unnamed() -> Self {
        let problem = "its policy requires an executor; name one with `preferred_executor`".into();
        Self { why: Unavailable::Unnamed, problem }
    }
}

impl<E: Errand> Gpu<E> {
    pub fn new(name: &str, config: &GpuExecutorConfig, executor: &Executor) -> Self {
        Self {
            name: name.into(),
            device: config.device.clone(),
            track: Track::new(1, config.capacity),
            member: executor.devices().iter().position(|member| member.device == config.device),
            has_told_of_loss: AtomicBool::new(false),
        }
    }

    /// Whether its device may be given work. The first to find it lost tells the subscribers.
    pub fn health(&self, executor: &Executor) -> Result<(), Obstacle> {
        let (name, device) = (&self.name, &self.device);
        let state = self.member.map(|member| executor.state_of(member));
        if let Err(cause) = device.status() {
            let problem = format!("the executor {name:?} is in error: {cause}");
            // The scheduler has told of the losses that it knows.
            if state != Some(DeviceState::Lost)
                && !self.has_told_of_loss.swap(true, Ordering::Relaxed)
            {
                executor
                    .events
                    .send(&Event::DeviceLost { device: device.clone(), cause: cause.into() });
            }
            return Err(Obstacle { why: Unavailable::Failed, problem });
        }
        match state {
            Some(DeviceState::Disabled) => {
                let problem = format!("{device}, the device of the executor {name:?}, is disabled");
                Err(Obstacle { why: Unavailable::Stopped, problem })
            }
            _ => Ok(()),
        }
    }

    fn can_take(&self, request: &Request, executor: &Executor) -> Result<(), Obstacle> {
        if request.is_launch && self.member.is_none() {
            let Self { name, device, .. } = self;
            let problem = format!(
                "{device}, the device of the executor {name:?}, is not one of the scheduler's; \
                 make the scheduler with it"
            );
            return Err(Obstacle { why: Unavailable::Unregistered, problem });
        }
        self.health(executor)?;
        self.track.lane.vacancy().map_err(|refusal| self.obstacle(refusal))
    }

    pub fn obstacle(&self, refusal: Refusal) -> Obstacle {
        let (name, capacity) = (&self.name, self.track.lane.capacity());
        let (why, problem) = match refusal {
            Refusal::Stopped => (Unavailable::Stopped, "is stopped".into()),
            Refusal::Full => (Unavailable::Full, format!("is full, at its capacity of {capacity}")),
            Refusal::NoThread(cause) => {
                (Unavailable::Failed, format!("cannot start a thread: {cause}"))
            }
        };
        Obstacle { why, problem: format!("the executor {name:?} {problem}") }
    }
}

/// The one of `gpus` that a task may go to now.
pub fn candidate<E: Errand>(
    gpus: &[Arc<Gpu<E>>],
    request: &Request,
    executor: &Executor,
) -> Result<Arc<Gpu<E>>, Obstacle> {
    let named = request.executor.as_deref();
    let (mut able, mut obstacles) = (SmallVec::<[_; 2]>::new(), Vec::new());
    for gpu in gpus.iter().filter(|gpu| named.is_none_or(|name| name == gpu.name)) {
        match gpu.can_take(request, executor) {
            Ok(()) => able.push(gpu.clone()),
            Err(obstacle) => obstacles.push(obstacle),
        }
    }
    let (why, problem) = match (&able[..], obstacles.first(), named) {
        ([only], ..) => return Ok(only.clone()),
        ([_, _, ..], ..) => (
            Unavailable::Unnamed,
            format!("{} could each take it; name one with `preferred_executor`", list(&able)),
        ),
        ([], Some(first), _) => {
            let problems: Vec<_> = obstacles.iter().map(|obstacle| &*obstacle.problem).collect();
            (first.why, problems.join("; "))
        }
        ([], None, Some(name)) => (Unavailable::Unregistered, unknown(gpus, name)),
        ([], None, None) => (Unavailable::Unregistered, "no GPU executor is registered".into()),
    };
    Err(Obstacle { why, problem })
}

pub fn unknown<E>(gpus: &[Arc<Gpu<E>>], name: &str) -> String {
    match gpus {
        [] => format!("there is no GPU executor {name:?}, nor any other"),
        _ => format!("there is no GPU executor {name:?}, only {}", list(gpus)),
    }
}

fn list<E>(gpus: &[Arc<Gpu<E>>]) -> String {
    gpus.iter().map(|gpu| format!("{:?}", gpu.name)).collect::<Vec<_>>().join(", ")
}
