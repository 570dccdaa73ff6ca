//! How much of two ranks' summed speed a split launch reaches.

use raddle::scheduler::Strategy;
use raddle_scheduling::Disguise;
use raddle_workloads::{Set, Size, Workload};

use crate::timing::{TURN, Timed, both_at_once, cores, heading, medians, row, scheduler};
use crate::{Result, report};

const ROUNDS: usize = 15;

/// The summed speed is that of the same two cores within this process, so it has none of MPI's costs.
pub fn measure() -> Result<()> {
    let (remote, local) =
        (raddle::named(&["mpi:0", "mpi:1"])?, cores([Disguise::CPU, Disguise::CPU]));
    let mut rows = heading(&["Kernel", "Ideal, ms", "sfr", "hybrid", "auto"]);
    for workload in
        Workload::all(Size::Usual).iter().filter(|it| it.set == Set::Core && it.compute_bound)
    {
        let (first, second) = (Timed::new(workload, &local[0])?, Timed::new(workload, &local[1])?);
        let [sfr, hybrid, auto] = [Strategy::Sfr, Strategy::Hybrid, Strategy::Auto]
            .map(|it| Timed::new(workload, scheduler(&remote, it)?.device()));
        let shared = [sfr?, hybrid?, auto?];
        Timed::agree(&[&first, &shared[0], &shared[1], &shared[2]])?;
        shared.iter().try_for_each(|it| it.mean(4.0 * TURN).map(drop))?;
        let shares = medians(ROUNDS, || {
            let ideal = both_at_once([&first, &second])?;
            let [sfr, hybrid, auto] = shared.each_ref().map(|it| it.mean(TURN));
            Ok([ideal * 1e3, ideal / sfr?, ideal / hybrid?, ideal / auto?])
        })?;
        rows.push(row(workload.name, shares));
    }
    report::print("The share of two one-core ranks' summed speed", &rows);
    Ok(())
}
