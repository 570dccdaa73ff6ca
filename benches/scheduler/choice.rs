//! `auto`, once warm, beside the best single device.

use raddle::Device;
use raddle::scheduler::Strategy;
use raddle_scheduling::Disguise;
use raddle_workloads::{Set, Size, Workload};

use crate::timing::{APART, Timed, cores, heading, medians, row, scheduler, slowed};
use crate::{Options, Result, report};

const ROUNDS: usize = 9;
const WARM_LAUNCHES: usize = 20;

pub fn measure(options: &Options) -> Result<()> {
    let pairs = [
        ("two like cores", cores([Disguise::CPU, Disguise::CPU])),
        ("a slow device apart, and a core", cores([slowed(8.0, APART), Disguise::CPU])),
    ];
    for (name, devices) in &pairs {
        for (size, turn) in [(Size::Small, 0.01), (Size::Usual, 0.04)] {
            let mut rows = heading(&["Kernel", "Best device, µs", "Over it", "Over it, scheduled"]);
            for workload in options.workloads(size, &[Set::Core]) {
                rows.push(row(workload.name, compare(&workload, devices, turn)?));
            }
            report::print(&format!("The time of auto on {name}, at the size {size:?}"), &rows);
        }
    }
    Ok(())
}

/// The best device's microseconds; and `auto`'s time over that, and over that of a scheduler which
/// has only the best device.
fn compare(workload: &Workload, devices: &[Device], turn: f64) -> Result<[f64; 3]> {
    let mut singles = Vec::new();
    for device in devices {
        let direct = Timed::new(workload, device)?;
        direct.once()?;
        singles.push((direct.mean(turn)?, device));
    }
    let (_, best) = singles.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).ok_or("no device")?;
    let under_auto = |devices| Timed::new(workload, scheduler(devices, Strategy::Auto)?.device());
    let (direct, scheduled) =
        (Timed::new(workload, best)?, under_auto(std::slice::from_ref(best))?);
    let auto = under_auto(devices)?;
    Timed::agree(&[&direct, &scheduled, &auto])?;
    (0..WARM_LAUNCHES).try_for_each(|_| auto.once().map(drop))?;
    auto.mean(turn)?;
    medians(ROUNDS, || {
        let (direct, auto, scheduled) =
            (direct.mean(turn)?, auto.mean(turn)?, scheduled.mean(turn)?);
        Ok([direct * 1e6, auto / direct, auto / scheduled])
    })
}
