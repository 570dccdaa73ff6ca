//! `ai_driven` beside `auto`, on kernels that neither has run. It has learned from the core set.

use raddle::Scheduler;
use raddle::scheduler::{Config, Strategy};
use raddle_scheduling::Disguise;
use raddle_workloads::{Set, Size, Workload};

use crate::timing::{Timed, cores, heading, medians, row, scheduler, slowed};
use crate::{Options, Result, report};

const ROUNDS: usize = 3;
const LESSONS: usize = 4;
/// The launches that count as early.
const EARLY: usize = 5;

pub fn measure(options: &Options) -> Result<()> {
    let devices =
        cores([Disguise { name: "slow CPU", ..slowed(4.0, Disguise::CPU) }, Disguise::CPU]);
    let (folder, mut config) = (tempfile::tempdir()?, Config::default());
    let (learned, copy) = (folder.path().join("learned"), folder.path().join("copy"));
    (config.strategy, config.profile) = (Strategy::AiDriven, Some(learned.clone()));
    let pupil = Scheduler::new(&devices, &config)?;
    for workload in [Size::Small, Size::Usual].iter().flat_map(|&it| Workload::all(it)) {
        if workload.set == Set::Core {
            let timed = Timed::new(&workload, pupil.device())?;
            (0..LESSONS).try_for_each(|_| timed.once().map(drop))?;
        }
    }
    pupil.save_profile();
    config.profile = Some(copy.clone());

    let opener = Workload::all(Size::Small).remove(0);
    let mut rows =
        heading(&["Size", "First launch", "Least", "Most", "First five", "Least", "Most"]);
    for size in [Size::Small, Size::Usual] {
        let mut ratios = Vec::new();
        for workload in options.workloads(size, &[Set::Wider, Set::HeldOut]) {
            let early = |scheduler: &Scheduler| -> Result<[f64; 2]> {
                // A scheduler's very first launch reads the profile.
                Timed::new(&opener, scheduler.device())?.once()?;
                let timed = Timed::new(&workload, scheduler.device())?;
                let times = (0..EARLY).map(|_| timed.once()).collect::<Result<Vec<_>>>()?;
                Ok([times[0], times.iter().sum()])
            };
            ratios.push(medians(ROUNDS, || {
                // It must not learn from the round before.
                std::fs::copy(&learned, &copy)?;
                let auto = early(&scheduler(&devices, Strategy::Auto)?)?;
                let driven = early(&Scheduler::new(&devices, &config)?)?;
                Ok([driven[0] / auto[0], driven[1] / auto[1]])
            })?);
        }
        let summary = |index: usize| {
            let all = || ratios.iter().map(|it| it[index]);
            let mean = report::geometric_mean(all().map(Some)).unwrap_or(f64::NAN);
            [mean, all().fold(f64::MAX, f64::min), all().fold(0.0, f64::max)]
        };
        rows.push(row(format!("{size:?}"), [summary(0), summary(1)].concat()));
    }
    report::print("The time of ai_driven over that of auto, with geometric means", &rows);
    Ok(())
}
