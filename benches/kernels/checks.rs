//! What bounds checks cost, through Raddle's driver.

use raddle_workloads::Size;

use crate::report::{self, geometric_mean, median, milliseconds};
use crate::runner::Runner;
use crate::{Options, Result, opencl};

/// Where a process's buffers happen to lie sways its times, so each side has several processes.
const PROCESSES: usize = 2;
const TURNS: usize = 5;
const SECONDS_A_TURN: f64 = 0.05;

pub fn measure(options: &Options) -> Result<()> {
    let icd = opencl::raddle()?;
    let mut rows = vec![report::row("Kernel", ["Unchecked", "Checked"], "Ratio")];
    let mut ratios = Vec::new();
    for workload in options.workloads(Size::Usual) {
        eprintln!("{}", workload.name);
        let (expected, mut turns) = (workload.expected(), Vec::new());
        for _ in 0..PROCESSES {
            let start = |check| {
                let runner = Runner::driver(&workload, &icd, options.producer, |command| {
                    command.env("RADDLE_CHECK", check);
                });
                runner?.checked(&expected)
            };
            let mut sides = [start("0")?, start("1")?];
            for _ in 0..TURNS {
                let [off, on] = sides.each_mut().map(|side| side.time(2, SECONDS_A_TURN));
                turns.push([median(off?), median(on?)]);
            }
        }
        let ratio = median(turns.iter().map(|[off, on]| on / off).collect());
        let times = [0, 1].map(|at| milliseconds(median(turns.iter().map(|it| it[at]).collect())));
        rows.push(report::row(workload.name, times, &format!("{ratio:.2}")));
        ratios.push(Some(ratio));
    }
    let mean = format!("{:.2}", geometric_mean(ratios).unwrap_or(f64::NAN));
    rows.push(report::row("Geometric mean", ["", ""], &mean));
    report::print("Median milliseconds a launch, and the median ratio of a turn", &rows);
    Ok(())
}
