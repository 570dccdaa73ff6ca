//! The rules that choose a side, each at its boundary, and how timings move them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use raddle::scheduler::RoutingReason::*;
use raddle::scheduler::Side::{self, Cpu, Gpu};
use raddle::scheduler::{
    Config, FallbackPolicy, GpuExecutorConfig, RoutingReason, TaskCharacteristics,
};
use raddle::{Buffer, Module, Scheduler};

use super::{MIB, PATIENCE, assert_fails, bare, task, with_gpu};
use crate::harness::assert_says;

fn adapt(scheduler: &Scheduler) {
    let mut config = scheduler.get_scheduler_config();
    config.enable_adaptive = true;
    scheduler.update_scheduler_config(config).unwrap();
}

fn record(scheduler: &Scheduler, task: &TaskCharacteristics, side: Side, micros: &[u64]) {
    for &micros in micros {
        scheduler.record_performance(task, side, Duration::from_micros(micros)).unwrap();
    }
}

fn route(scheduler: &Scheduler, said: &TaskCharacteristics) -> (Side, RoutingReason) {
    let mut task =
        task(scheduler).data_size(said.data_size).compute_intensity(said.compute_intensity);
    if let Some(name) = &said.name {
        task = task.name(name);
    }
    let task = task.prefer_gpu(said.prefer_gpu);
    let foretold = task.preview().unwrap();
    assert_eq!(task.submit_auto().wait().unwrap(), (foretold.side, foretold.clone()));
    (foretold.side, foretold.reason)
}

#[test]
fn both_thresholds_must_be_met() {
    let (scheduler, _) = with_gpu(1000);
    for (size, intensity, prefer_gpu, expected) in [
        (MIB, 2.0, false, (Gpu, MeetsThresholds)),
        (MIB - 1, 2.0, false, (Cpu, BelowThresholds)),
        (MIB, 2.0f64.next_down(), false, (Cpu, BelowThresholds)),
        (u64::MAX, f64::MAX, false, (Gpu, MeetsThresholds)),
        (0, 0.0, true, (Gpu, Preferred)),
    ] {
        let mut said = TaskCharacteristics::new(size, intensity);
        said.prefer_gpu = prefer_gpu;
        assert_eq!(route(&scheduler, &said), expected, "{said:?}");
    }
    let mut config = scheduler.get_scheduler_config();
    (config.data_size_threshold, config.compute_intensity_threshold) = (10, 0.5);
    scheduler.update_scheduler_config(config).unwrap();
    assert_eq!(route(&scheduler, &TaskCharacteristics::new(10, 0.5)).0, Gpu);
}

#[test]
fn two_similar_samples_a_side_come_before_the_thresholds() {
    let like = |size, intensity| TaskCharacteristics::new(size, intensity).named("blur");
    let (ours, unnamed) = (like(1000, 1.0), TaskCharacteristics::new(1000, 1.0));
    let mut keen = ours.clone();
    keen.prefer_gpu = true;
    let (learned, unlearned) = ((Gpu, Predicted), (Cpu, BelowThresholds));
    let (slow, quick) = (&[90, 90][..], &[10, 10][..]);
    // The task, that of the samples, and their times on the CPU and on the GPU.
    for (said, sampled, cpu, gpu, expected) in [
        (&ours, ours.clone(), slow, quick, learned),
        (&ours, ours.clone(), &[90], quick, unlearned),
        (&ours, ours.clone(), slow, &[10], unlearned),
        (&ours, ours.clone(), slow, &[89, 89], learned),
        (&ours, ours.clone(), slow, slow, (Cpu, Predicted)),
        (&ours, like(2000, 1.0), slow, quick, learned),
        (&ours, like(2001, 1.0), slow, quick, unlearned),
        (&ours, like(500, 1.0), slow, quick, learned),
        (&ours, like(499, 1.0), slow, quick, unlearned),
        (&ours, like(1000, 1.5), slow, quick, learned),
        (&ours, like(1000, 1.501), slow, quick, unlearned),
        (&ours, like(1000, 0.5), slow, quick, learned),
        (&ours, like(1000, 0.499), slow, quick, unlearned),
        (&ours, unnamed.clone().named("sort"), slow, quick, unlearned),
        (&ours, unnamed.clone(), slow, quick, unlearned),
        (&unnamed, ours.clone(), slow, quick, learned),
        (&like(MIB, 2.0), like(MIB, 2.0), quick, slow, (Cpu, Predicted)),
        (&keen, ours.clone(), quick, slow, (Gpu, Preferred)),
    ] {
        let (scheduler, _) = with_gpu(1000);
        record(&scheduler, &sampled, Cpu, cpu);
        record(&scheduler, &sampled, Gpu, gpu);
        assert_ne!(route(&scheduler, said).1, Predicted, "it is not adaptive yet");
        adapt(&scheduler);
        assert_eq!(
            route(&scheduler, said),
            expected,
            "{said:?} after {sampled:?}: {cpu:?}, {gpu:?}"
        );
    }
}

#[test]
fn the_history_holds_as_many_samples_as_it_is_told() {
    let ((scheduler, _), said) = (with_gpu(1000), TaskCharacteristics::new(1000, 1.0));
    adapt(&scheduler);
    record(&scheduler, &said, Gpu, &[10, 10]);
    record(&scheduler, &said, Cpu, &[90; 500]);
    let mut config = scheduler.get_scheduler_config();
    for (size, expected) in [(100, Predicted), (4, Predicted), (3, BelowThresholds)] {
        config.history_size = size;
        scheduler.update_scheduler_config(config).unwrap();
        let decision = task(&scheduler).data_size(1000).compute_intensity(1.0).preview().unwrap();
        assert_eq!(decision.reason, expected, "{size}");
    }
}

#[test]
fn a_plain_closure_stays_on_the_cpu() {
    let (scheduler, _) = with_gpu(1000);
    let task = scheduler.cpu_task(|| Ok(7)).prefer_gpu(true).data_size(MIB).compute_intensity(9.0);
    let (value, decision) = task.preferred_executor("gpu").submit_auto().wait().unwrap();
    assert_eq!((value, decision.side, decision.reason, decision.executor), (7, Cpu, CpuOnly, None));
}

#[test]
fn settings_that_make_no_sense_are_refused() {
    let (scheduler, _) = with_gpu(1000);
    let usual = scheduler.get_scheduler_config();
    for intensity in [f64::NAN, -1.0] {
        let shown = &intensity.to_string();
        assert_fails(
            task(&scheduler).compute_intensity(intensity).submit_auto(),
            &["`compute_intensity`", shown],
        );
        let said = TaskCharacteristics::new(1, intensity);
        assert_says(
            scheduler.record_performance(&said, Cpu, Duration::ZERO).unwrap_err(),
            &[shown],
        );
        let mut config = usual;
        config.compute_intensity_threshold = intensity;
        assert_says(scheduler.update_scheduler_config(config).unwrap_err(), &["threshold", shown]);
    }
    let mut config = Config::default();
    config.routing.history_size = 0;
    assert_says(
        scheduler.update_scheduler_config(config.routing).unwrap_err(),
        &["`history_size` is 0"],
    );
    assert_says(
        Scheduler::new(scheduler.devices(), &config).unwrap_err(),
        &["`history_size` is 0"],
    );
    assert_eq!(scheduler.get_scheduler_config(), usual);
    assert_eq!(scheduler.recent_decisions()[0].reason, Invalid);
}

/// An adaptive scheduler whose clock moves only as its tasks say.
struct Timed(Scheduler, Arc<AtomicU64>);

impl Timed {
    fn new() -> Self {
        let (nanos, gpu) = (Arc::<AtomicU64>::default(), bare().1.device);
        let read = nanos.clone();
        let clock = Box::new(move || read.load(Relaxed) as f64 / 1e9);
        let scheduler =
            Scheduler::with_clock(std::slice::from_ref(&gpu), &Config::default(), clock).unwrap();
        scheduler.register_gpu_executor("gpu", &GpuExecutorConfig::new(&gpu)).unwrap();
        adapt(&scheduler);
        Self(scheduler, nanos)
    }

    /// Runs a task that takes this many nanoseconds on the CPU and on the GPU.
    fn run(&self, size: u64, [cpu, gpu]: [u64; 2]) -> (Side, RoutingReason) {
        let (first, second) = (self.1.clone(), self.1.clone());
        let task = self.0.cpu_gpu_task(
            move || Ok(first.fetch_add(cpu, Relaxed)),
            move |_| Ok(second.fetch_add(gpu, Relaxed)),
        );
        let (_, decision) =
            task.data_size(size).compute_intensity(4.0).submit_auto().wait().unwrap();
        (decision.side, decision.reason)
    }
}

#[test]
fn twenty_tasks_a_size_bring_it_within_five_percent_of_the_best() {
    let sizes: Vec<u64> = (10..=28).map(|bits| 1 << bits).collect();
    for (launch_cost, speedup) in [(20_000, 8), (300_000, 3), (20_000_000, 20)] {
        let (timed, mut rng) = (Timed::new(), fastrand::Rng::with_seed(speedup));
        let mut lost = vec![0.0; sizes.len()];
        for round in 0..120 {
            for (&size, lost) in sizes.iter().zip(&mut lost) {
                let times = [size, launch_cost + size / speedup];
                let (side, _) = timed.run(size, times.map(|time| time + rng.u64(0..=time / 10)));
                let excess = times[side as usize] as f64 / times[0].min(times[1]) as f64 - 1.0;
                *lost += if round < 20 { 0.0 } else { excess / 100.0 };
            }
        }
        assert!(lost.iter().all(|&lost| lost < 0.05), "{launch_cost}: {lost:?}");
    }
}

#[test]
fn it_does_not_flap_between_equal_sides() {
    let (timed, mut rng) = (Timed::new(), fastrand::Rng::with_seed(1));
    let decisions = (0..1000).map(|_| timed.run(MIB, [0; 2].map(|_| rng.u64(1000..1030))));
    let mut chosen: Vec<_> =
        decisions.filter(|(_, reason)| *reason != Probe).map(|(side, _)| side).collect();
    assert!(chosen.len() > 940, "{} were no probes", chosen.len());
    chosen.dedup();
    assert_eq!(chosen, [Gpu]);
}

#[test]
fn it_follows_a_change_of_speed_on_either_side() {
    let timed = Timed::new();
    // The times, the tasks that it may take to notice them, and the better side.
    for (times, within, side) in
        [([300, 100], 8, Gpu), ([300, 900], 4, Cpu), ([300, 100], 120, Gpu), ([50, 100], 120, Cpu)]
    {
        (0..within).for_each(|_| _ = timed.run(MIB, times));
        let right = (0..20).filter(|_| timed.run(MIB, times).0 == side).count();
        assert!(right >= 19, "{right} of 20 at {times:?}");
    }
}

#[test]
fn a_probe_never_fails_a_task() {
    let timed = Timed::new();
    timed.0.stop_gpu_executor("gpu").unwrap();
    assert!((0..20).all(|_| timed.run(16, [1, 1]) == (Cpu, BelowThresholds)));
}

#[test]
fn a_launch_is_routed_by_what_its_kernel_does() {
    let (scheduler, gpu) = with_gpu(1000);
    let source = "kernel void steps(global uint *x, int count) {
        uint v = x[get_global_id(0)];
        for (int i = 0; i < count; i++) v = v * 3 + 1;
        x[get_global_id(0)] = v; }";
    let kernel = Module::from_source(scheduler.device(), source).unwrap().kernel("steps").unwrap();
    let mut config = scheduler.get_scheduler_config();
    (config.data_size_threshold, config.compute_intensity_threshold) = (1024, 10.0);
    scheduler.update_scheduler_config(config).unwrap();
    let x = Buffer::<u32>::zeroed(scheduler.device(), 1000).unwrap();
    let (mut expected, mut on_gpu) = (0u32, 0);
    for (items, count, side) in [(256, 50, Gpu), (255, 50, Cpu), (256, 1, Cpu), (1000, 50, Gpu)] {
        let task = scheduler.launch_task(&kernel.launch(items).arg(&x).arg(count)).unwrap();
        assert_eq!(task.characteristics().data_size, 4 * items as u64);
        let routed = task.submit_auto();
        expected = (0..count).fold(expected, |v, _| v.wrapping_mul(3).wrapping_add(1));
        assert_eq!(x.to_vec().unwrap()[0], expected, "a read follows the launch");
        let (_, decision) = routed.wait().unwrap();
        on_gpu += u64::from(side == Gpu);
        assert_eq!(
            (decision.side, decision.name.as_deref(), gpu.launches()),
            (side, Some("steps"), on_gpu)
        );
    }
    let steps = |items| scheduler.launch_task(&kernel.launch(items).arg(&x).arg(50)).unwrap();
    assert_fails(
        steps(2000).submit_auto(),
        &["\"steps\" failed on the GPU \"gpu\"", "out of bounds"],
    );
    steps(1000).submit_auto().wait().expect("the program knows of the failure");
    let unheeded = steps(2000).submit_auto();
    assert!(unheeded.wait_timeout(PATIENCE));
    assert_says(x.to_vec().unwrap_err(), &["out of bounds"]);

    scheduler.stop_gpu_executor("gpu").unwrap();
    scheduler.register_gpu_executor("far", &GpuExecutorConfig::new(&bare().1.device)).unwrap();
    assert_fails(steps(1000).submit_auto(), &["\"far\", is not one of the scheduler's"]);
    assert!(steps(1000).fallback(FallbackPolicy::AllowCpu).preview().unwrap().fell_back);
}

#[test]
fn a_launch_is_not_tried_on_a_side_that_has_no_device() {
    let (scheduler, _) = with_gpu(1000);
    let source = "kernel void one(global int *x) { x[get_global_id(0)] = 1; }";
    let kernel = Module::from_source(scheduler.device(), source).unwrap().kernel("one").unwrap();
    let launch = kernel.launch(4).arg(&Buffer::<i32>::zeroed(scheduler.device(), 4).unwrap());
    let task = || scheduler.launch_task(&launch).unwrap();
    adapt(&scheduler);
    scheduler.disable(&scheduler.devices()[0]).unwrap();
    assert_fails(task().submit_auto(), &["enabled devices is a GPU"]);
    for _ in 0..5 {
        let large = task().data_size(MIB).compute_intensity(2.0);
        assert_eq!(large.submit_auto().wait().unwrap().1.reason, MeetsThresholds);
    }
}
