//! The soak.

use std::process::ExitCode;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use raddle_stress::faulty::{Fault, Plan};
use raddle_stress::sequence::{ARRANGEMENTS, STEP_BYTES, World};

const THREADS: usize = 16;
const STEPS_IN_A_ROUND: usize = 100;
/// A round that takes this long has hung.
const PATIENCE: Duration = Duration::from_secs(120);
/// Memory is flat if the last third of the run has at most so many more bytes than the second.
const SLACK: u64 = 4 << 20;

fn main() -> ExitCode {
    let words: Vec<_> = std::env::args().skip(1).collect();
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["soak", seconds] if let Ok(seconds) = seconds.parse() => {
            soak(Duration::from_secs(seconds))
        }
        _ => {
            eprintln!("Usage: stress soak SECONDS");
            ExitCode::from(2)
        }
    }
}

/// Rounds take turns: on devices that last and never fail, on ones that last and now and then have
/// no memory, and on new ones that are lost or panic too.
fn soak(length: Duration) -> ExitCode {
    let (heartbeat, beats) = channel();
    std::thread::spawn(move || while beats.recv_timeout(PATIENCE).inspect_err(hang).is_ok() {});
    let chance = |odds: u32, faults: &'static [Fault]| {
        Plan::new(move |call| {
            fastrand::choice(faults).copied().filter(|_| call > 30 && fastrand::u32(..odds) == 0)
        })
    };
    let lasting = |plan| (0..ARRANGEMENTS).map(move |it| World::new(it, &plan).ok());
    let sound: Vec<_> = lasting(Plan::new(|_| None)).collect();
    // A scheduler gives up a device that has no memory for a transfer, so those would not last.
    let shortages = chance(500, &[Fault::OutOfMemory]);
    let short: Vec<_> = lasting(shortages.clone()).take(3).collect();
    let (start, mut random) = (Instant::now(), fastrand::Rng::with_seed(0));
    let (mut steps, mut faults, mut peaks) = (0, 0, [0; 3]);
    for round in (0..).take_while(|_| start.elapsed() < length) {
        let plan = chance(3000, &[Fault::OutOfMemory, Fault::Lost, Fault::Panic]);
        let mut bytes = [0; THREADS * STEPS_IN_A_ROUND * STEP_BYTES];
        random.fill(&mut bytes);
        let world = match round % 3 {
            0 => &sound[round / 3 % sound.len()],
            1 => &short[round / 3 % short.len()],
            _ => &World::new((round / 3) as u8, &plan).ok(),
        };
        let lists: Vec<_> = bytes.chunks(bytes.len() / THREADS).collect();
        steps += world.as_ref().map_or(0, |world| world.run(&lists));
        faults += plan.injected();
        let third = (3.0 * start.elapsed().div_duration_f64(length)).min(2.0) as usize;
        peaks[third] = peaks[third].max(resident_bytes());
        heartbeat.send(()).unwrap();
    }
    println!("{steps} steps succeeded, beside {} faults", faults + shortages.injected());
    println!("Most resident KiB in each third: {:?}", peaks.map(|bytes| bytes >> 10));
    ExitCode::from(u8::from(peaks[2] > peaks[1] + SLACK))
}

fn hang(error: &RecvTimeoutError) {
    if *error == RecvTimeoutError::Timeout {
        eprintln!("A round has hung");
        std::process::abort();
    }
}

fn resident_bytes() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    line.trim().trim_end_matches(" kB").parse::<u64>().unwrap() << 10
}
