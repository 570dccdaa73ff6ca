//! Devices to measure on, and launches timed in turn.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use raddle::scheduler::{Config, Strategy};
use raddle::{Buffer, Device, Launch, Module, Scheduler};
use raddle_host::Host;
use raddle_scheduling::Disguise;
use raddle_workloads::Workload;

use crate::Result;
use crate::report::median;

/// The seconds for which one side is timed in its turn.
pub const TURN: f64 = 0.12;

/// One core with a memory of its own and a launch cost, as a GPU has.
pub const APART: Disguise = Disguise { launch_cost: Duration::from_micros(20), ..Disguise::GPU };

/// Each on one core of the host.
pub fn cores<const N: usize>(disguises: [Disguise; N]) -> [Device; N] {
    disguises.map(|disguise| disguise.wear::<Host>("core").device)
}

pub fn slowed(slowdown: f64, disguise: Disguise) -> Disguise {
    Disguise { slowdown, ..disguise }
}

pub fn scheduler(devices: &[Device], strategy: Strategy) -> Result<Scheduler> {
    let mut config = Config::default();
    (config.strategy, config.profile) = (strategy, None);
    Ok(Scheduler::new(devices, &config)?)
}

/// A workload on one device, compiled and unchecked.
pub struct Timed {
    launch: Launch,
    results: Vec<Buffer<u8>>,
}

impl Timed {
    pub fn new(workload: &Workload, device: &Device) -> Result<Self> {
        let (launch, results) = workload.bind(&Module::from_source(device, workload.source)?)?;
        launch.prepare(raddle::Mode::Unchecked)?;
        Ok(Self { launch, results })
    }

    /// The seconds of one launch.
    pub fn once(&self) -> Result<f64> {
        let start = Instant::now();
        // SAFETY: the workloads' tests run these launches checked.
        unsafe { self.launch.run_unchecked() }?.wait()?;
        Ok(start.elapsed().as_secs_f64())
    }

    /// The mean of one launch or more, which take about `seconds` together.
    pub fn mean(&self, seconds: f64) -> Result<f64> {
        let (mut total, mut count) = (0.0, 0.0);
        while total < seconds {
            (total, count) = (total + self.once()?, count + 1.0);
        }
        Ok(total / count)
    }

    /// Launches each once, and holds all to the results of the first.
    pub fn agree(all: &[&Self]) -> Result<()> {
        let results = |timed: &Self| -> Result<Vec<Vec<u8>>> {
            timed.once()?;
            Ok(timed.results.iter().map(Buffer::to_vec).collect::<raddle::Result<_>>()?)
        };
        let expected = results(all[0])?;
        for timed in &all[1..] {
            if results(timed)? != expected {
                let name = &timed.launch.kernel().signature().name;
                return Err(format!("{name} gives another result than on one device").into());
            }
        }
        Ok(())
    }
}

/// The time of a launch at the summed speed of two devices that are both busy, each with launches of
/// its own. Virtual CPUs may share a core, so each may be faster alone.
pub fn both_at_once(sides: [&Timed; 2]) -> Result<f64> {
    let measuring = AtomicUsize::new(sides.len());
    let speed = |side: &Timed| -> Result<f64> {
        let time = side.mean(TURN);
        measuring.fetch_sub(1, Ordering::Relaxed);
        while measuring.load(Ordering::Relaxed) > 0 {
            side.once()?;
        }
        Ok(1.0 / time?)
    };
    std::thread::scope(|scope| {
        let other = scope.spawn(|| speed(sides[1]));
        Ok(1.0 / (speed(sides[0])? + other.join().map_err(|_| "a thread panicked")??))
    })
}

/// Each figure's median over some rounds.
pub fn medians<const N: usize>(
    rounds: usize,
    mut round: impl FnMut() -> Result<[f64; N]>,
) -> Result<[f64; N]> {
    let rounds = (0..rounds).map(|_| round()).collect::<Result<Vec<_>>>()?;
    Ok(std::array::from_fn(|index| median(rounds.iter().map(|it| it[index]).collect())))
}

pub fn row(first: impl ToString, figures: impl IntoIterator<Item = f64>) -> Vec<String> {
    [first.to_string()]
        .into_iter()
        .chain(figures.into_iter().map(|it| format!("{it:.2}")))
        .collect()
}

pub fn heading(names: &[&str]) -> Vec<Vec<String>> {
    vec![names.iter().map(|name| name.to_string()).collect()]
}
