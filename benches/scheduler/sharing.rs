//! How much of its devices' summed speed a split launch reaches.

use raddle::scheduler::{Config, Strategy};
use raddle::{Buffer, Module};
use raddle_scheduling::{Disguise, Simulated, Simulation};
use raddle_workloads::{Set, Size};

use crate::timing::{TURN, Timed, both_at_once, cores, heading, medians, row, scheduler, slowed};
use crate::{Options, Result, report};

const STRATEGIES: [Strategy; 3] = [Strategy::Sfr, Strategy::Hybrid, Strategy::Auto];
const ROUNDS: usize = 15;

pub fn real(options: &Options) -> Result<()> {
    let mut rows = heading(&[
        "Kernel, speeds",
        "sfr",
        "hybrid",
        "auto",
        "Summed speed, over that of each alone",
    ]);
    for workload in
        options.workloads(Size::Usual, &[Set::Core]).iter().filter(|it| it.compute_bound)
    {
        for slowdown in [1.0, 3.0] {
            let devices = cores([slowed(slowdown, Disguise::CPU), Disguise::CPU]);
            let (slow, fast) =
                (Timed::new(workload, &devices[0])?, Timed::new(workload, &devices[1])?);
            let shared =
                STRATEGIES.map(|it| Timed::new(workload, scheduler(&devices, it)?.device()));
            let [sfr, hybrid, auto] = shared;
            let shared = [sfr?, hybrid?, auto?];
            Timed::agree(&[&fast, &shared[0], &shared[1], &shared[2]])?;
            shared.iter().try_for_each(|it| it.mean(4.0 * TURN).map(drop))?;
            let shares = medians(ROUNDS, || {
                let apart = 1.0 / (1.0 / slow.mean(TURN)? + 1.0 / fast.mean(TURN)?);
                let ideal = both_at_once([&slow, &fast])?;
                let [sfr, hybrid, auto] = shared.each_ref().map(|it| it.mean(TURN));
                Ok([ideal / sfr?, ideal / hybrid?, ideal / auto?, apart / ideal])
            })?;
            rows.push(row(format!("{}, 1:{slowdown}", workload.name), shares));
        }
    }
    report::print("The share of two one-core devices' summed speed", &rows);
    Ok(())
}

pub fn simulated() -> Result<()> {
    /// The seconds of a work-item at speed 1, and how many there are for each device.
    const ITEM: f64 = 1e-7;
    const ITEMS: usize = 1 << 20;
    const WARM: usize = 10;
    let source = "kernel void twice(global float *x) { x[get_global_id(0)] *= 2; }";
    let mut rows = heading(&["Devices, strategy", "First launch", "Warm"]);
    for count in [2, 8, 64] {
        let devices: Vec<_> = (0..count).map(|n| Simulated::gpu((1 + n * 5 % 8) as f64)).collect();
        let ideal = (count * ITEMS) as f64 * ITEM / devices.iter().map(|it| it.speed).sum::<f64>();
        for strategy in STRATEGIES {
            let simulation = Simulation::new(&devices, &Config::default(), |_, grid| {
                ITEM * (grid.group_count[0] * u64::from(grid.local[0])) as f64
            });
            simulation.scheduler.set_strategy(strategy);
            let device = simulation.scheduler.device();
            let x = Buffer::<f32>::zeroed(device, count * ITEMS)?;
            let launch = Module::from_source(device, source)?.kernel("twice")?.launch(x.len());
            let launch = launch.local(256).arg(&x);
            let times = (0..2 * WARM).map(|_| simulation.run_until(&launch.run()?.point()));
            let times = times.collect::<raddle::Result<Vec<_>>>()?;
            let warm = times[WARM..].iter().sum::<f64>() / WARM as f64;
            rows.push(row(format!("{count}, {strategy}"), [ideal / times[0], ideal / warm]));
        }
    }
    report::print("Simulated: the share of the summed speed", &rows);
    Ok(())
}
