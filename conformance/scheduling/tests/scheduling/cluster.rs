//! Devices that copy from each other, on a simulated clock.

use raddle::scheduler::{Config, Event, Strategy};
use raddle::{Buffer, Launch};
use raddle_scheduling::programs::module;
use raddle_scheduling::{Controller, Simulated, Simulation};

const WIDTH: usize = 4096;
/// The rows for each device, and the seconds that they take.
const ROWS: usize = 256;
const STEP: f64 = 0.1;

/// A stencil that goes back and forth between two buffers.
struct Stencil {
    simulation: Simulation,
    launches: [Launch; 2],
}

impl Stencil {
    fn new(devices: usize, strategy: Strategy) -> Self {
        let controller = Controller { dispatch: 5e-6, bytes_a_second: 12e9, is_timed: false };
        let simulation = Simulation::of_cluster(
            &vec![Simulated::gpu(1.0); devices],
            controller,
            &Config::default(),
            |_, grid| STEP * (grid.group_count[1] * u64::from(grid.local[1])) as f64 / ROWS as f64,
        );
        simulation.scheduler.set_strategy(strategy);
        let (device, height) = (simulation.scheduler.device(), devices * ROWS);
        let [a, b] = [(); 2].map(|()| Buffer::<u32>::zeroed(device, WIDTH * height).unwrap());
        let blur = module(device).kernel("blur").unwrap().launch([WIDTH, height]).local([64, 1]);
        let launches = [(&a, &b), (&b, &a)]
            .map(|(to, from)| blur.clone().arg(to).arg(from).arg(WIDTH as i32).arg(height as i32));
        Self { simulation, launches }
    }

    /// The seconds of a step each way, with the bytes that went straight, and through the host.
    fn round(&self) -> (f64, [u64; 2]) {
        let moved = || {
            let devices = self.simulation.scheduler.statistics().devices;
            let direct: u64 = devices.iter().map(|it| it.bytes_direct).sum();
            [direct, devices.iter().map(|it| it.bytes_in + it.bytes_out).sum::<u64>() - direct]
        };
        let step = |it: &Launch| self.simulation.run_until(&it.run().unwrap().point()).unwrap();
        let (before, seconds, after) = (moved(), self.launches.iter().map(step).sum(), moved());
        (seconds, [0, 1].map(|way| after[way] - before[way]))
    }
}

fn edge_bytes(devices: usize) -> u64 {
    (2 * 2 * (devices - 1) * WIDTH * size_of::<u32>()) as u64
}

#[test]
fn a_stencil_scales_and_sends_its_edges_straight_to_the_neighbours() {
    for (devices, strategy) in [(2, Strategy::Sfr), (16, Strategy::Sfr), (256, Strategy::Sfr)] {
        let stencil = Stencil::new(devices, strategy);
        stencil.round();
        let (seconds, moved) = stencil.round();
        assert_eq!(moved, [edge_bytes(devices), 0], "{strategy} on {devices}");
        assert!(2.0 * STEP / seconds > 0.9, "{strategy} on {devices}: {seconds}");
    }
}

#[test]
fn data_goes_by_way_of_the_host_once_a_direct_copy_has_failed() {
    let stencil = Stencil::new(2, Strategy::Sfr);
    stencil.round();
    let events = stencil.simulation.scheduler.subscribe();
    stencil.simulation.cut_direct_links();
    for _ in 0..2 {
        assert_eq!(stencil.round().1, [0, 2 * edge_bytes(2)]);
    }
    let events: Vec<_> = events.try_iter().collect();
    let is_warning =
        |it: &Event| matches!(it, Event::Warning(_)) && it.to_string().contains("the cable is cut");
    assert!(events.len() == 2 && events.iter().all(is_warning), "{events:?}");
}
