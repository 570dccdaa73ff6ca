//! A scheduler's calls for routing.

use std::time::Duration;

use raddle_core::{Launch, Queue};
use raddle_mux::counted::object;

use crate::step::{Commands, Step};
use crate::{
    GpuExecutorConfig, GpuTaskConfig, Job, RegisterError, Result, Routed, RoutingConfig,
    RoutingDecision, RoutingStatistics, Scheduler, Side, Task, TaskCharacteristics, TaskResult,
    model,
};

/// Tasks that run on the CPU or on a GPU.
impl Scheduler {
    /// A task with a body for each side, of which one runs, once.
    ///
    /// The GPU body is given the queue of the executor's device. The task ends with the work that
    /// the body leaves running: what it submitted to that queue, and what it began on that device
    /// from its own thread, as with [`Launch::run`](raddle_core::Launch::run).
    pub fn cpu_gpu_task<T: Send + 'static>(
        &self,
        cpu: impl FnOnce() -> TaskResult<T> + Send + 'static,
        gpu: impl FnOnce(&Queue) -> TaskResult<T> + Send + 'static,
    ) -> Task<T> {
        Task::new(self.router(), move |queue| match queue {
            Some(queue) => gpu(queue),
            None => cpu(),
        })
    }

    /// A task that runs on the CPU, whatever else is said of it.
    pub fn cpu_task<T: Send + 'static>(
        &self,
        body: impl FnOnce() -> TaskResult<T> + Send + 'static,
    ) -> Task<T> {
        Task::new(self.router(), move |_| body()).cpu_only()
    }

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
            let mask = match queue {
                Some(queue) => vec![queue.device().clone()],
                None => scheduler.router().cpu_side(),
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

    /// Submits a task of one body, which is given a queue on the GPU and none on the CPU. If the GPU
    /// is chosen, it goes to `executor` or fails: it never falls back.
    pub fn submit_auto_legacy<T: Send + 'static>(
        &self,
        characteristics: &TaskCharacteristics,
        executor: &str,
        body: impl FnOnce(Option<&Queue>) -> TaskResult<T> + Send + 'static,
        config: &GpuTaskConfig,
    ) -> Routed<T> {
        Task::new(self.router(), body)
            .preferred_executor(executor)
            .described(characteristics, config)
            .submit_auto()
    }

    /// Adds a GPU executor. It takes the place of one of that name that is stopped or in error.
    pub fn register_gpu_executor(
        &self,
        name: &str,
        config: &GpuExecutorConfig,
    ) -> Result<(), RegisterError> {
        self.router().register(name, config)
    }

    /// Stops a GPU executor. Its tasks that have begun run to their end. The others fall back or
    /// fail, as their policies say.
    pub fn stop_gpu_executor(&self, name: &str) -> Result<()> {
        self.router().stop(name)
    }

    /// The settings that tasks are routed by.
    pub fn get_scheduler_config(&self) -> RoutingConfig {
        self.router().config()
    }

    /// Changes them, for the tasks that are submitted from now on.
    pub fn update_scheduler_config(&self, config: RoutingConfig) -> Result<()> {
        self.router().set_config(config)
    }

    /// Adds the time that such a task took on one side to the history.
    pub fn record_performance(
        &self,
        task: &TaskCharacteristics,
        side: Side,
        time: Duration,
    ) -> Result<()> {
        self.router().record(task, side, time)
    }

    /// The decisions of the last 100 tasks to end, the latest last.
    pub fn recent_decisions(&self) -> Vec<RoutingDecision> {
        self.router().recent()
    }

    /// How its tasks have ended so far.
    pub fn routing_statistics(&self) -> RoutingStatistics {
        self.router().statistics()
    }
}
