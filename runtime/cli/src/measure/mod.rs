//! `raddle bench` and `raddle calibrate`, and the kernel that both of them time.

pub mod bench;
pub mod calibrate;

use std::time::{Duration, Instant};

use raddle::{Buffer, Device, Kernel, Module};

use crate::outcome::Result;

/// Something is timed at least this often after a first run, and for at least this long.
const LEAST_RUNS: u32 = 2;
const LEAST_TIME: Duration = Duration::from_millis(20);
/// Work that takes this many seconds is made no larger.
const LONG: f64 = 0.05;
const LEAST_BYTES: usize = 4 << 10;

#[derive(clap::Args)]
struct Extent {
    /// The most data to measure with
    #[arg(long, value_name = "MIB", default_value = "64", value_parser = clap::value_parser!(u16).range(1..=4096))]
    size: u16,
}

impl Extent {
    /// Sizes in bytes that `devices` can hold, each four times the last.
    fn sizes(&self, devices: &[&Device]) -> Vec<usize> {
        let limits = devices.iter().map(|device| device.info().max_buffer_bytes);
        let most = limits.fold(u64::from(self.size) << 20, u64::min);
        std::iter::successors(Some(LEAST_BYTES), |size| Some(size * 4))
            .take_while(|&size| size as u64 <= most)
            .collect()
    }
}

/// The seconds of the fastest run of `work`. The first, which may compile or allocate, is left out.
fn fastest(mut work: impl FnMut() -> raddle::Result<()>) -> Result<f64> {
    work()?;
    let (start, mut runs, mut least) = (Instant::now(), 0, Duration::MAX);
    while runs < LEAST_RUNS || start.elapsed() < LEAST_TIME {
        let before = Instant::now();
        work()?;
        (runs, least) = (runs + 1, least.min(before.elapsed()));
    }
    Ok(least.as_secs_f64().max(1e-9))
}

struct Churn(Kernel);

impl Churn {
    fn new(device: &Device) -> Result<Self> {
        Ok(Self(Module::new(device, include_bytes!("churn.spv"))?.kernel("churn")?))
    }

    fn run(&self, x: &Buffer<f32>, rounds: u32) -> raddle::Result<()> {
        // SAFETY: each work-item touches its own element alone.
        unsafe { self.0.launch(x.len()).arg(x).arg(rounds).run_unchecked() }?.wait()
    }

    /// The operations that so many rounds do on each byte.
    fn intensity(rounds: u32) -> f64 {
        f64::from(rounds) / 2.0
    }
}
