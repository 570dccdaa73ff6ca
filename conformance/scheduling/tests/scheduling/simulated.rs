//! Strategies that go by speed, on a simulated clock.

use raddle::scheduler::{Config, Graph, Job, Report, Strategy};
use raddle::{Buffer, DeviceKind, Launch, Module};
use raddle_scheduling::{Simulated, Simulation};

use crate::harness::{module, moved};

/// The seconds of a work-item at speed 1.
const ITEM: f64 = 1e-7;

struct World {
    simulation: Simulation,
    module: Module,
}

impl World {
    fn new(devices: &[Simulated], config: &Config) -> Self {
        let simulation = Simulation::new(devices, config, |_, grid| {
            let groups = grid.group_count.iter().product::<u64>();
            ITEM * (groups * u64::from(grid.local.iter().product::<u32>())) as f64
        });
        Self { module: module(simulation.scheduler.device()), simulation }
    }

    fn of(speeds: &[f64], strategy: Strategy) -> Self {
        let mut config = Config::default();
        config.strategy = strategy;
        Self::new(&speeds.iter().map(|&speed| Simulated::gpu(speed)).collect::<Vec<_>>(), &config)
    }

    fn buffer(&self, length: usize) -> Buffer<u32> {
        Buffer::zeroed(self.simulation.scheduler.device(), length).unwrap()
    }

    fn axpy(&self, y: &Buffer<u32>, x: &Buffer<u32>) -> Launch {
        self.module.kernel("axpy").unwrap().launch(y.len()).local(256).arg(y).arg(x).arg(1u32)
    }

    fn fresh(&self, items: usize) -> Launch {
        self.axpy(&self.buffer(items), &self.buffer(items))
    }

    fn run(&self, launch: &Launch) -> (f64, Report) {
        let job = self.simulation.scheduler.submit(&Job::launch(launch).unwrap()).unwrap();
        (self.simulation.run_until(&job.point()).unwrap(), job.reports().remove(0))
    }

    /// The mean time of a launch, after it has run as often before.
    fn warm(&self, launch: &Launch, times: usize) -> f64 {
        let mean = || (0..times).map(|_| self.run(launch).0).sum::<f64>() / times as f64;
        (mean(), mean()).1
    }
}

fn groups(report: &Report) -> Vec<u64> {
    report.shares.iter().map(|it| it.groups).collect()
}

#[test]
fn unlike_devices_reach_nine_tenths_of_their_summed_speed() {
    for count in [2, 8, 64] {
        let speeds: Vec<_> = (0..count).map(|n| 1.0 + (n * 5 % 8) as f64).collect();
        let items = count << 20;
        let ideal = items as f64 * ITEM / speeds.iter().sum::<f64>();
        for strategy in [Strategy::Sfr, Strategy::Hybrid, Strategy::Auto] {
            let world = World::of(&speeds, strategy);
            let time = world.warm(&world.fresh(items), 4);
            assert!(ideal / time > 0.9, "{strategy} on {count}: {}", ideal / time);
        }
    }
}

#[test]
fn hybrid_needs_no_history_even_beside_a_very_slow_device() {
    let world = World::of(&[1.0, 0.02, 3.0], Strategy::Hybrid);
    let (time, report) = world.run(&world.fresh(1 << 24));
    assert!(f64::from(1 << 24) * ITEM / 4.02 / time > 0.9, "{time} {report:?}");
}

#[test]
fn hybrid_finds_its_data_again() {
    let world = World::of(&[1.0, 2.0, 5.0], Strategy::Hybrid);
    let launch = world.fresh(1 << 22);
    world.warm(&launch, 2);
    let bytes = moved(&world.run(&launch).1);
    assert!(bytes < (8 << 22) / 20, "{bytes}");
}

#[test]
fn sfr_follows_a_change_of_speed_and_otherwise_leaves_its_cuts_alone() {
    let world = World::of(&[1.0, 3.0], Strategy::Sfr);
    let launch = world.fresh(1000 * 256);
    assert_eq!(groups(&world.run(&launch).1), [500, 500]);
    assert_eq!(groups(&world.run(&launch).1), [250, 750]);
    world.simulation.set_speed(0, 1.02);
    (0..8).for_each(|_| assert_eq!(moved(&world.run(&launch).1), 0));
    world.simulation.set_speed(0, 9.0);
    world.warm(&launch, 2);
    let shares = groups(&world.run(&launch).1);
    assert!(shares[0].abs_diff(750) < 5, "{shares:?}");
}

#[test]
fn devices_share_work_that_lies_in_the_middle_of_a_launch() {
    let cases = [&[1.0, 3.0][..], &[4.0, 1.0], &[1.0, 2.0, 1.0, 3.0]];
    let strategies = [Strategy::Sfr, Strategy::Hybrid, Strategy::Auto];
    for (speeds, strategy) in cases.into_iter().flat_map(|it| strategies.map(|how| (it, how))) {
        let cost = |group: u64| if (300..700).contains(&group) { 1e-3 } else { 2e-5 };
        let devices: Vec<_> = speeds.iter().map(|&speed| Simulated::gpu(speed)).collect();
        let simulation = Simulation::new(&devices, &Config::default(), move |_, grid| {
            (grid.first_group[0]..).take(grid.group_count[0] as usize).map(cost).sum()
        });
        simulation.scheduler.set_strategy(strategy);
        let world = World { module: module(simulation.scheduler.device()), simulation };
        let ideal = (0..1000).map(cost).sum::<f64>() / speeds.iter().sum::<f64>();
        let share = ideal / world.warm(&world.fresh(1000 * 256), 20);
        assert!(share > 0.8, "{strategy} on {speeds:?}: {share}");
    }
}

#[test]
fn auto_splits_again_after_the_whole_machine_was_slow() {
    let (world, items) = (World::of(&[1.0, 3.0], Strategy::Auto), 1 << 22);
    let launch = world.fresh(items);
    let set =
        |pace: f64| (0..2).for_each(|at| world.simulation.set_speed(at, [1.0, 3.0][at] * pace));
    world.warm(&launch, 20);
    set(0.5);
    // By now its fastest device, as last measured, looks better than both.
    (0..20).find(|_| world.run(&launch).1.shares.len() == 1);
    set(1.0);
    let share = items as f64 * ITEM / 4.0 / world.warm(&launch, 20);
    assert!(share > 0.9, "{share}");
}

#[test]
fn single_gpu_finds_the_fastest_gpu_by_measuring() {
    let devices = [
        Simulated::gpu(1.0),
        Simulated { kind: DeviceKind::CPU, ..Simulated::gpu(9.0) },
        Simulated::gpu(3.0),
        Simulated::gpu(2.0),
    ];
    let world = World::new(&devices, &Config::default());
    world.simulation.scheduler.set_strategy(Strategy::SingleGpu);
    let launch = world.fresh(1 << 16);
    let places: Vec<_> = (0..60)
        .map(|_| {
            world.run(&launch).1.shares.iter().find(|it| it.groups > 0).unwrap().device.index()
        })
        .collect();
    assert_eq!(places[..4], [0, 2, 3, 2]);
    assert!(
        !places.contains(&1) && places[30..].iter().filter(|&&it| it == 2).count() >= 29,
        "{places:?}"
    );
}

#[test]
fn auto_is_never_much_slower_than_the_best_device_alone() {
    let quick = Simulated {
        kind: DeviceKind::CPU,
        latency: 2e-6,
        bytes_a_second: 1e12,
        ..Simulated::gpu(1.0)
    };
    for far in [
        Simulated::gpu(20.0),
        Simulated { latency: 1e-3, ..Simulated::gpu(4.0) },
        Simulated::gpu(0.01),
    ] {
        for items in [256, 1 << 12, 1 << 16, 1 << 22] {
            let time = |devices: &[Simulated]| {
                let world = World::new(devices, &Config::default());
                world.warm(&world.fresh(items), 100)
            };
            let (both, best) = (time(&[far, quick]), time(&[far]).min(time(&[quick])));
            assert!(both < 1.05 * best, "{items} items, {far:?}: {}", both / best);
        }
    }
}

#[test]
fn auto_counts_transfers() {
    let near = Simulated { kind: DeviceKind::CPU, bytes_a_second: 1e12, ..Simulated::gpu(1.0) };
    let world = World::new(
        &[near, Simulated { bytes_a_second: 1e7, ..Simulated::gpu(100.0) }],
        &Config::default(),
    );
    let (items, alone) = (1 << 18, f64::from(1 << 18) * ITEM);
    // Fresh data each time is not worth sending, but data that is used again and again is.
    let fresh = || (0..40).map(|_| world.run(&world.fresh(items)).0).sum::<f64>() / 40.0;
    let ratio = (fresh(), fresh()).1 / alone;
    assert!(ratio < 1.05, "{ratio}");
    assert!(world.warm(&world.fresh(items), 100) < alone / 20.0);
}

#[test]
fn task_keeps_chains_where_their_data_lies_and_begins_with_the_longest() {
    let world = World::of(&[1.0, 1.0], Strategy::Task);
    let items = 1 << 16;
    world.warm(&world.fresh(items), 8);
    let (mut graph, chain) = (Graph::new(), world.fresh(items));
    (0..6).for_each(|_| _ = graph.add(Job::launch(&world.fresh(items)).unwrap()));
    (0..6).for_each(|_| _ = graph.add(Job::launch(&chain).unwrap()));
    let jobs = world.simulation.scheduler.submit_graph(&graph).unwrap();
    let time = world.simulation.run_until(&world.simulation.scheduler.end_frame()).unwrap();
    let launches = time / (items as f64 * ITEM);
    assert!(launches < 6.5, "{launches}");
    assert!(jobs[7..].iter().all(|job| moved(&job.reports()[0]) == 0));
}

#[test]
fn launches_that_a_program_orders_still_run_side_by_side() {
    let world = World::of(&[1.0; 4], Strategy::RoundRobin);
    let (items, x) = (1 << 16, world.buffer(1 << 16));
    let launches: Vec<_> =
        (0..8).map(|_| world.axpy(&world.buffer(items), &x).run().unwrap()).collect();
    let time = world.simulation.run_until(&launches[7].point()).unwrap();
    assert!(time < 2.1 * items as f64 * ITEM, "{time}");
}

#[test]
fn transfers_overlap_kernels() {
    // Each launch's data takes as long to arrive as the launch takes to run.
    let world = World::new(
        &[Simulated { bytes_a_second: 8.0 / ITEM, ..Simulated::gpu(1.0) }],
        &Config::default(),
    );
    let items = 1 << 16;
    (0..20).for_each(|_| drop(world.fresh(items).run().unwrap()));
    let time = world.simulation.run_until(&world.simulation.scheduler.end_frame()).unwrap();
    assert!(time < 22.0 * items as f64 * ITEM, "{time}");
}

#[test]
fn ai_driven_places_a_kernel_that_it_has_not_seen_by_what_an_earlier_process_learned() {
    let (folder, mut config) = (tempfile::tempdir().unwrap(), Config::default());
    (config.strategy, config.profile) =
        (Strategy::AiDriven, Some(folder.path().join("profile.json")));
    let devices = [Simulated::gpu(1.0), Simulated::gpu(8.0)];
    let world = World::new(&devices, &config);
    [1 << 12, 1 << 15, 1 << 18].iter().for_each(|&items| _ = world.warm(&world.fresh(items), 4));
    drop(world);

    let first_place = |strategy| {
        let world = World::new(&devices, &config);
        world.simulation.scheduler.set_strategy(strategy);
        let sum = world
            .module
            .kernel("sum")
            .unwrap()
            .launch(1 << 16)
            .arg(&world.buffer(1))
            .arg(&world.buffer(1 << 16));
        world.run(&sum).1.shares[0].device.index()
    };
    assert_eq!([Strategy::Auto, Strategy::AiDriven].map(first_place), [0, 1]);
}
