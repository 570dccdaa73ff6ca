//! Adaptive routing beside always choosing the right side, and the time of one decision.
//!
//! The CPU body is plain Rust. The GPU is one core of the host with a launch cost added, whose
//! vector code is the faster.

#[expect(dead_code, reason = "the other benchmarks use the rest")]
#[path = "kernels/report.rs"]
mod report;

use std::hint::black_box;
use std::time::{Duration, Instant};

use raddle::scheduler::{Config, GpuExecutorConfig, Side, TaskCharacteristics, TaskResult};
use raddle::{Buffer, Kernel, Module, Scheduler};
use raddle_scheduling::Disguise;

use report::median;

const LAUNCH_COST: Duration = Duration::from_micros(300);
const ROUNDS: u32 = 12;
const SOURCE: &str = "
kernel void scramble(global uint *x, uint rounds) {
    uint v = x[get_global_id(0)];
    for (uint i = 0; i < rounds; i++) v = (v ^ v >> 7) * 1664525;
    x[get_global_id(0)] = v;
}";
/// The tasks of each size that routing learns from.
const LEARNING: usize = 20;
/// The least tasks that are then measured, and the least time that they take.
const MEASURED: usize = 100;
const MEASURED_SECONDS: f64 = 0.5;
/// How often each side is timed, to find the right one.
const TRIALS: usize = 5;

fn scheduler(kernel: &Kernel, is_adaptive: bool) -> TaskResult<Scheduler> {
    let mut config = Config::default();
    config.routing.enable_adaptive = is_adaptive;
    let scheduler = Scheduler::new(std::slice::from_ref(kernel.device()), &config)?;
    scheduler.register_gpu_executor("gpu", &GpuExecutorConfig::new(kernel.device()))?;
    Ok(scheduler)
}

/// Runs a task on `side`, or else wherever it is routed. Gives its side and its seconds.
fn run(
    scheduler: &Scheduler,
    kernel: &Kernel,
    x: &Buffer<u32>,
    side: Option<Side>,
) -> TaskResult<(Side, f64)> {
    let (launch, data, start) =
        (kernel.launch(x.len()).arg(x).arg(ROUNDS), x.clone(), Instant::now());
    let scramble =
        |v: &mut u32| (0..ROUNDS).for_each(|_| *v = (*v ^ *v >> 7).wrapping_mul(1_664_525));
    let task = scheduler.cpu_gpu_task(
        move || Ok(data.map_mut(|all| all.iter_mut().for_each(scramble))?),
        move |_| Ok(launch.run()?.wait()?),
    );
    let task = task.name("scramble");
    let task = match side {
        Some(side) => task.prefer_gpu(side == Side::Gpu),
        None => task.data_size(4 * x.len() as u64).compute_intensity(f64::from(3 * ROUNDS) / 4.0),
    };
    let ((), decision) = task.submit_auto().wait()?;
    Ok((decision.side, start.elapsed().as_secs_f64()))
}

fn main() -> TaskResult<()> {
    let gpu = Disguise { launch_cost: LAUNCH_COST, memory: None, ..Disguise::GPU }
        .wear::<raddle_host::Host>("gpu")
        .device;
    let kernel = Module::from_source(&gpu, SOURCE)?.kernel("scramble")?;
    let (fixed, adaptive) = (scheduler(&kernel, false)?, scheduler(&kernel, true)?);
    let heading = ["KiB", "CPU, ms", "GPU, ms", "Sent to the GPU", "Time over the right side's"];
    let mut rows = vec![heading.map(String::from).to_vec()];
    for kibibytes in (0..=18).map(|bits| 1usize << bits) {
        let x = Buffer::from_slice(&gpu, &vec![1; kibibytes * 256])?;
        let trial = |side| {
            (0..TRIALS)
                .map(|_| Ok(run(&fixed, &kernel, &x, Some(side))?.1))
                .collect::<TaskResult<_>>()
        };
        let times = [median(trial(Side::Cpu)?), median(trial(Side::Gpu)?)];
        let quickest = times[0].min(times[1]);
        // A few trials cannot tell between sides that are close, so both are then measured on.
        let rivals =
            [Side::Cpu, Side::Gpu].into_iter().filter(|&it| times[it as usize] < 2.0 * quickest);
        let mut turns: Vec<_> = rivals.map(Some).chain([None]).map(|side| (side, 0.0)).collect();
        (0..LEARNING).try_for_each(|_| run(&adaptive, &kernel, &x, None).map(drop))?;
        let (rounds, mut on_gpu) = (MEASURED.max((MEASURED_SECONDS / quickest) as usize), 0);
        for _ in 0..rounds {
            for (side, total) in &mut turns {
                let scheduler = if side.is_some() { &fixed } else { &adaptive };
                let (chosen, seconds) = run(scheduler, &kernel, &x, *side)?;
                on_gpu += usize::from(side.is_none() && chosen == Side::Gpu);
                *total += seconds / rounds as f64;
            }
            turns.reverse();
        }
        let least = |is_routed: bool| {
            let those = turns.iter().filter(|turn| turn.0.is_none() == is_routed);
            those.map(|turn| turn.1).fold(f64::MAX, f64::min)
        };
        let [cpu, gpu] = times.map(report::milliseconds);
        let share = format!("{:.0}%", 100.0 * on_gpu as f64 / rounds as f64);
        let ratio = format!("{:.2}", least(true) / least(false));
        rows.push(vec![kibibytes.to_string(), cpu, gpu, share, ratio]);
    }
    report::print(&format!("Adaptive routing, with a launch cost of {LAUNCH_COST:?}"), &rows);

    for size in (0..100).map(|index| 1024 << (index / 10)) {
        for side in [Side::Cpu, Side::Gpu] {
            adaptive.record_performance(
                &TaskCharacteristics::new(size, 9.0).named("scramble"),
                side,
                Duration::from_nanos(if side == Side::Cpu { 2 * size } else { size }),
            )?;
        }
    }
    // It goes to the GPU, so an executor is looked for too.
    let task = adaptive.cpu_gpu_task(|| Ok(()), |_| Ok(()));
    let task = task.name("scramble").data_size(64 << 10).compute_intensity(9.0);
    assert_eq!(task.preview()?.side, Side::Gpu);
    let batch = |_| {
        let start = Instant::now();
        (0..10_000).for_each(|_| _ = black_box(black_box(&task).preview()));
        start.elapsed().as_secs_f64() / 10_000.0
    };
    println!(
        "\nA decision from a full history takes {:.0} ns.",
        median((0..51).map(batch).collect()) * 1e9
    );
    Ok(())
}
