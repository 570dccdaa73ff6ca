//! Heat spreading along a rod: one command buffer, submitted many times in an order that a
//! semaphore gives, timed by the device and reporting through a callback.
//!
//! `cargo run -p raddle --example heat`

use raddle::{Buffer, Module, Recorder, Semaphore};

const SOURCE: &str = "
    kernel void diffuse(global float *next, global const float *now) {
        size_t i = get_global_id(0);
        next[i] = 0.25f * now[i - 1] + 0.5f * now[i] + 0.25f * now[i + 1];
    }";
const CELLS: usize = 1001;
const ROUNDS: u64 = 5;

pub(crate) fn main() -> raddle::Result<()> {
    let device = raddle::device("host")?;
    let diffuse = Module::from_source(&device, SOURCE)?.kernel("diffuse")?;
    let (a, b) = (Buffer::<f32>::zeroed(&device, CELLS)?, Buffer::<f32>::zeroed(&device, CELLS)?);
    let middle = a.slice(CELLS / 2..=CELLS / 2)?;
    middle.fill(100.0)?;

    let mut recorder = Recorder::new(&device);
    let start = recorder.timestamp()?;
    for (next, now) in [(&b, &a), (&a, &b)].repeat(10) {
        recorder.launch(&diffuse.launch(CELLS - 2).offset(1).arg(next).arg(now))?;
    }
    let end = recorder.timestamp()?;
    let peak = recorder.read(&middle)?;
    recorder.call(move || {
        let (peak, nanoseconds) = (peak.to_vec()?[0], end.get()? - start.get()?);
        println!("20 steps in {} µs; the middle is at {peak:.2}", nanoseconds / 1000);
        Ok(())
    })?;
    let round = recorder.finish();

    // Each round waits for the one before it on the device. The host waits once.
    let (queue, done) = (device.queue(), Semaphore::new());
    for count in 0..ROUNDS {
        drop(queue.submit(&round, &[done.at(count)], &[done.at(count + 1)])?);
    }
    done.at(ROUNDS).wait()?;

    let total: f32 = a.map(|cells| cells.iter().sum())?;
    assert!((total - 100.0).abs() < 0.01, "heat is conserved, but there is {total}");
    Ok(())
}
