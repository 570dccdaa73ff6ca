//! Times two ways to run each kernel, in turn, and gives the second over the first.

use raddle_workloads::{Size, Workload};

use crate::report::{self, geometric_mean, median, milliseconds};
use crate::runner::Runner;
use crate::{Options, Result};

/// Where a process's buffers happen to lie sways its times, so each side has several processes.
const PROCESSES: usize = 3;
const TURNS: usize = 6;
const SECONDS_A_TURN: f64 = 0.06;

pub fn compare(
    options: &Options,
    names: [&str; 2],
    start: impl Fn(&Workload) -> Result<[Runner; 2]>,
) -> Result<()> {
    let mut rows = vec![report::row("Kernel", names, "Ratio")];
    let mut ratios = Vec::new();
    for workload in options.workloads(Size::Usual) {
        eprintln!("{}", workload.name);
        let (expected, mut turns) = (workload.expected(), Vec::new());
        for _ in 0..PROCESSES {
            let [first, second] = start(&workload)?;
            let mut sides = [first.checked(&expected)?, second.checked(&expected)?];
            for _ in 0..TURNS {
                let [first, second] = sides.each_mut().map(|side| side.time(2, SECONDS_A_TURN));
                turns.push([median(first?), median(second?)]);
            }
        }
        let ratio = median(turns.iter().map(|[first, second]| second / first).collect());
        let times = [0, 1].map(|at| milliseconds(median(turns.iter().map(|it| it[at]).collect())));
        rows.push(report::row(workload.name, times, &format!("{ratio:.2}")));
        ratios.push(Some(ratio));
    }
    let mean = format!("{:.2}", geometric_mean(ratios).unwrap_or(f64::NAN));
    rows.push(report::row("Geometric mean", ["", ""], &mean));
    report::print("Median milliseconds a launch, and the median ratio of a turn", &rows);
    Ok(())
}
