//! Tells how far long work has come, on standard error.

use std::io::IsTerminal;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::outcome::remark;

/// Work that is over sooner says nothing.
const PATIENCE: Duration = Duration::from_secs(1);

/// Gives how many work-groups of a launch have run, and how many there are.
type Meter = Box<dyn Fn() -> (u64, u64) + Send>;

pub struct Progress {
    launches: u32,
    /// The launch that is running, and how many came before it.
    current: Mutex<Option<(Meter, u32)>>,
}

impl Progress {
    /// Reports while `work` runs this many launches.
    pub fn during<T>(launches: u32, work: impl FnOnce(&Self) -> T) -> T {
        let progress = &Self { launches, current: Mutex::default() };
        std::thread::scope(|scope| {
            let (_working, done) = channel();
            // The work matters more than a report on it.
            let _ = std::thread::Builder::new().spawn_scoped(scope, move || progress.report(&done));
            work(progress)
        })
    }

    /// Follows the launch that is now running.
    pub fn follow(&self, meter: impl Fn() -> (u64, u64) + Send + 'static) {
        let mut current = self.current.lock().unwrap_or_else(PoisonError::into_inner);
        *current = Some((Box::new(meter), current.as_ref().map_or(0, |(_, before)| before + 1)));
    }

    fn report(&self, done: &Receiver<()>) {
        const WIPE: &str = "\r\x1b[K";
        let (start, terminal) = (Instant::now(), std::io::stderr().is_terminal());
        let mut pause = PATIENCE;
        while done.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
            let line = self.line(start.elapsed());
            if terminal {
                remark(format_args!("{WIPE}{line}"));
                pause = Duration::from_millis(200);
            } else {
                remark(format_args!("{line}\n"));
                pause = (pause * 2).min(Duration::from_secs(30));
            }
        }
        if terminal && pause != PATIENCE {
            remark(format_args!("{WIPE}"));
        }
    }

    fn line(&self, elapsed: Duration) -> String {
        let current = self.current.lock().unwrap_or_else(PoisonError::into_inner);
        let ((done, groups), before) =
            current.as_ref().map_or(((0, 0), 0), |(meter, before)| (meter(), *before));
        let share =
            (f64::from(before) + done as f64 / groups.max(1) as f64) / f64::from(self.launches);
        let mut line = format!("{:.0}%: {done} of {groups} work-groups", (share * 100.0).floor());
        if self.launches > 1 {
            line += &format!(" in launch {} of {}", before + 1, self.launches);
        }
        line += &format!(" after {} s", elapsed.as_secs());
        if share > 0.0 {
            line += &format!(", about {:.0} s left", elapsed.as_secs_f64() * (1.0 - share) / share);
        }
        line
    }
}
