//! One task with two bodies: plain Rust for the CPU, and a kernel for an OpenCL device.
//!
//! `cargo run -p raddle --example route`

use std::sync::Arc;

use raddle::scheduler::{Config, FallbackPolicy, GpuExecutorConfig, Side, TaskResult};
use raddle::{Buffer, Module, Scheduler};

const ROUNDS: u32 = 16;
const SOURCE: &str = "
kernel void scramble(global uint *x, uint rounds) {
    uint v = x[get_global_id(0)];
    for (uint i = 0; i < rounds; i++) v = v * 1664525 + 1013904223;
    x[get_global_id(0)] = v;
}";

fn scramble(numbers: &[u32]) -> Vec<u32> {
    let round = |v: u32, _| v.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
    numbers.iter().map(|&v| (0..ROUNDS).fold(v, round)).collect()
}

pub(crate) fn main() -> TaskResult<()> {
    let gpu = raddle::device("opencl")?;
    let kernel = Module::from_source(&gpu, SOURCE)?.kernel("scramble")?;
    let scheduler = Scheduler::new(&[raddle::device("host")?], &Config::default())?;
    scheduler.register_gpu_executor("opencl", &GpuExecutorConfig::new(&gpu))?;

    let run = |count: u32| -> TaskResult<Side> {
        let numbers: Arc<[u32]> = (0..count).collect();
        let (for_cpu, for_gpu, kernel) = (numbers.clone(), numbers.clone(), kernel.clone());
        let task = scheduler.cpu_gpu_task(
            move || Ok(scramble(&for_cpu)),
            move |queue| {
                let x = Buffer::from_slice(queue.device(), &for_gpu)?;
                kernel.launch(x.len()).arg(&x).arg(ROUNDS).run()?.wait()?;
                Ok(x.to_vec()?)
            },
        );
        let task = task
            .name("scramble")
            .data_size(4 * u64::from(count))
            .compute_intensity(f64::from(2 * ROUNDS) / 4.0)
            .fallback(FallbackPolicy::AllowCpu);
        let (result, decision) = task.submit_auto().wait()?;
        println!("{count} numbers ran {decision}");
        assert!(result == scramble(&numbers));
        Ok(decision.side)
    };
    assert_eq!(run(1000)?, Side::Cpu);
    assert_eq!(run(300_000)?, Side::Gpu);
    scheduler.stop_gpu_executor("opencl")?;
    assert_eq!(run(300_000)?, Side::Cpu);
    Ok(())
}
