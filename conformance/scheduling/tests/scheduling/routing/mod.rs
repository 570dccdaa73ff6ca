//! Tasks that run on the CPU or on a GPU.

mod choice;
mod endings;
mod fallback;

use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use raddle::scheduler::{Config, GpuExecutorConfig, Routed, Side, Task};
use raddle::{Device, Scheduler};
use raddle_reference::Reference;
use raddle_scheduling::{Disguise, Disguised, Fault};

const MIB: u64 = 1 << 20;
/// Far longer than anything here takes.
const PATIENCE: Duration = Duration::from_secs(120);

/// A scheduler of a CPU and a GPU, with no executor.
fn bare() -> (Scheduler, Disguised) {
    let [cpu, gpu] = [(Disguise::CPU, "cpu"), (Disguise::GPU, "gpu")]
        .map(|(it, name)| it.wear::<Reference>(name));
    (Scheduler::new(&[cpu.device, gpu.device.clone()], &Config::default()).unwrap(), gpu)
}

/// The same, with the executor `gpu` of this capacity.
fn with_gpu(capacity: usize) -> (Scheduler, Disguised) {
    let (scheduler, gpu) = bare();
    let config = GpuExecutorConfig::new(&gpu.device).capacity(capacity);
    scheduler.register_gpu_executor("gpu", &config).unwrap();
    (scheduler, gpu)
}

/// A task that gives the side of the body that ran.
fn task(scheduler: &Scheduler) -> Task<Side> {
    scheduler.cpu_gpu_task(|| Ok(Side::Cpu), |_| Ok(Side::Gpu))
}

/// A task whose GPU body has begun, and runs until the sender is dropped.
fn occupy(scheduler: &Scheduler) -> (Routed<()>, Sender<()>) {
    let ((began, has_begun), (release, released)) = (channel(), channel());
    let body = move |_: &_| {
        began.send(())?;
        _ = released.recv();
        Ok(())
    };
    let routed = scheduler.cpu_gpu_task(|| Ok(()), body).prefer_gpu(true).submit_auto();
    has_begun.recv_timeout(PATIENCE).unwrap();
    (routed, release)
}

fn use_device(device: &Device) -> raddle::Result<()> {
    device.queue().submit(&raddle::Recorder::new(device).finish(), &[], &[])?.wait()
}

fn lose(gpu: &Disguised) {
    gpu.plan(Fault { after: 0, counts_launches: false, runs_first: false });
    use_device(&gpu.device).unwrap_err();
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(routed: Routed<T>, phrases: &[&str]) {
    crate::harness::assert_says(routed.wait().unwrap_err(), phrases);
}

#[path = "../../../../../runtime/raddle/examples/route.rs"]
mod example;

#[test]
fn the_example_runs_both_bodies() {
    example::main().unwrap();
}
