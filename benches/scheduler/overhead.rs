//! What scheduling adds to a launch of one work-item.

use std::time::Instant;

use raddle::scheduler::Strategy;
use raddle::{Buffer, Device, Module};

use crate::timing::{heading, medians, row, scheduler};
use crate::{Result, report};

const ROUNDS: usize = 7;
const SOURCE: &str = "kernel void count(global ulong *x) { ++*x; }";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Manner {
    /// One launch is run and waited for, again and again.
    Repeated,
    /// Each is a new launch, and is waited for.
    New,
    /// Only the last is waited for.
    Stream,
}

pub fn measure() -> Result<()> {
    let devices = raddle::device("host")?.partition(&[1, 1])?;
    let mut rows = heading(&["Launches", "Direct", "Scheduled", "Added"]);
    for manner in [Manner::Repeated, Manner::New, Manner::Stream] {
        for count in [10_000, 100_000] {
            let figures = medians(ROUNDS, || {
                let direct = microseconds(&devices[0], count, manner)?;
                let all = scheduler(&devices, Strategy::Auto)?;
                let scheduled = microseconds(all.device(), count, manner)?;
                Ok([direct, scheduled, scheduled - direct])
            })?;
            rows.push(row(format!("{count}, {manner:?}"), figures));
        }
    }
    report::print("Microseconds a launch, under auto on two devices", &rows);
    Ok(())
}

fn microseconds(device: &Device, count: u64, manner: Manner) -> Result<f64> {
    let x = Buffer::<u64>::zeroed(device, 1)?;
    let launch = Module::from_source(device, SOURCE)?.kernel("count")?.launch(1).arg(&x);
    launch.run()?.wait()?;
    let start = Instant::now();
    for left in (0..count).rev() {
        let pending = if manner == Manner::New { launch.clone().run() } else { launch.run() }?;
        if manner != Manner::Stream || left == 0 {
            pending.wait()?;
        }
    }
    let seconds = start.elapsed().as_secs_f64();
    assert_eq!(x.to_vec()?, [count + 1]);
    Ok(seconds * 1e6 / count as f64)
}
