//! A kernel's launch as a task.

use raddle_core::{Device, Launch, Queue};
use raddle_mux::counted::object;

use super::{Router, State, Task, TaskCharacteristics};
use crate::target::{Commands, Step};
use crate::{DeviceState, Job, Result, Scheduler, lock, model};

impl Scheduler {
    /// A task of one checked launch on the scheduler's [`device`](Self::device). Its name is the
    /// kernel's, its size the bytes that it touches, and its intensity what the kernel does to them.
    ///
    /// The CPU side is the scheduler's devices that are not GPUs, less those of executors if that
    /// leaves any. An executor takes it only if its device is one of the scheduler's too. Once
    /// submitted, it is ordered with other work as a [`Job`] is.
    pub fn launch_task(&self, launch: &Launch) -> Result<Task<()>> {
        let job = Job::launch(launch)?;
        let commands = job.recorder.clone().finish();
        // SAFETY: the handle is a live one of our own target's.
        let ours = unsafe { object::<Commands>(commands.handle_on(self.device())?.0) };
        let counts = ours.steps.iter().find_map(Step::launch).map(|launch| launch.shape.counts);
        let (bytes, operations) = counts.as_ref().map_or((0.0, 0.0), model::bytes_and_operations);
        let characteristics = TaskCharacteristics::new(bytes as u64, operations / bytes.max(1.0))
            .named(&launch.kernel().signature().name);

        let scheduler = self.clone();
        let body = move |queue: Option<&Queue>| {
            let router = scheduler.router();
            let mask = match queue {
                Some(queue) => vec![queue.device().clone()],
                None => router.cpus(&lock(&router.state)),
            };
            if mask.is_empty() {
                return Err(
                    "each of the scheduler's enabled devices is a GPU; give it `host` too".into()
                );
            }
            scheduler.submit(&job.devices(&mask)).map(Some).map_err(|error| error.to_string())
        };
        Ok(Task::of_launch(self.router(), characteristics, Box::new(body)))
    }
}

impl Router {
    /// The CPU side of a launch.
    pub(super) fn cpus(&self, state: &State) -> Vec<Device> {
        let members = self.executor.devices().iter().enumerate();
        let (of_executors, others): (Vec<_>, Vec<_>) = members
            .filter(|(at, it)| !it.is_gpu && self.executor.state_of(*at) == DeviceState::Enabled)
            .map(|(_, it)| it.device.clone())
            .partition(|device| state.gpus.iter().any(|gpu| gpu.device == *device));
        if others.is_empty() { of_executors } else { others }
    }
}
