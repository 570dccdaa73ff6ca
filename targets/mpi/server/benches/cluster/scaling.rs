//! A cluster on a simulated clock. The scheduler's own work is real, and takes the time that it does.

use raddle::scheduler::{Config, Strategy};
use raddle::{Buffer, DeviceKind};
use raddle_scheduling::programs::module;
use raddle_scheduling::{Controller, Simulated, Simulation};

use crate::costs::Costs;
use crate::timing::{heading, row};
use crate::{Result, report};

const DEVICES: [usize; 4] = [4, 16, 64, 256];
/// Each device's part of a launch.
const WIDTH: usize = 4096;
const ROWS: usize = 1024;
const WARM: usize = 10;

pub fn simulate(costs: Costs) -> Result<()> {
    let mut rows = heading(&["Launch, each device's part", "4 devices", "16", "64", "256"]);
    for (name, is_stencil) in [("Bands apart", false), ("A stencil", true)] {
        for part in [1e-3, 1e-2, 1e-1, 1.0] {
            let shares = DEVICES.map(|count| Ok(part / step(&costs, count, part, is_stencil)?));
            let shares = shares.into_iter().collect::<Result<Vec<_>>>()?;
            rows.push(row(format!("{name}, {} ms", part * 1e3), shares));
        }
    }
    report::print("Simulated: the share of the summed speed, under sfr", &rows);
    Ok(())
}

/// The mean seconds of a launch whose parts take `part` seconds, once as many have run before.
fn step(costs: &Costs, count: usize, part: f64, is_stencil: bool) -> Result<f64> {
    let Costs { launch: latency, dispatch, bytes_a_second } = *costs;
    let (height, device) =
        (count * ROWS, Simulated { speed: 1.0, latency, bytes_a_second, kind: DeviceKind::CPU });
    let controller = Controller { dispatch, bytes_a_second, is_timed: true };
    let simulation = Simulation::of_cluster(
        &vec![device; count],
        controller,
        &Config::default(),
        move |_, grid| {
            let items = grid.group_count.iter().product::<u64>() * u64::from(grid.local[0]);
            part * items as f64 / (WIDTH * ROWS) as f64
        },
    );
    simulation.scheduler.set_strategy(Strategy::Sfr);
    let device = simulation.scheduler.device();
    let (module, a, b) = (
        module(device),
        Buffer::<u32>::zeroed(device, WIDTH * height)?,
        Buffer::<u32>::zeroed(device, WIDTH * height)?,
    );
    let (blur, axpy) =
        (module.kernel("blur")?.launch([WIDTH, height]), module.kernel("axpy")?.launch(a.len()));
    let launches = [(&a, &b), (&b, &a)].map(|(to, from)| match is_stencil {
        true => blur.clone().local([256, 1]).arg(to).arg(from).arg(WIDTH as i32).arg(height as i32),
        false => axpy.clone().local(256).arg(to).arg(from).arg(1u32),
    });
    let mean = || -> Result<f64> {
        let start = simulation.now();
        for launch in launches.iter().cycle().take(WARM) {
            simulation.run_until(&launch.run()?.point())?;
        }
        Ok((simulation.now() - start) / WARM as f64)
    };
    mean().and_then(|_| mean())
}
