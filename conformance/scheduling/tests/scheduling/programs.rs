//! Random programs must give what one device gives.

use std::process::Command;
use std::sync::Arc;

use fastrand::Rng;
use raddle::scheduler::{Config, Strategy};
use raddle::{Capabilities, Device, Scheduler};
use raddle_scheduling::programs::{check, expected, run, seeds};
use raddle_scheduling::{Disguise, Fault};

use crate::harness::{AMD_GPU, Rig};

#[path = "../../../../runtime/raddle/examples/sum/splitter.rs"]
#[expect(clippy::duplicate_mod, reason = "the example keeps its module private")]
pub mod splitter;

fn rig(disguises: &[Disguise]) -> Rig {
    let rig = Rig::new(disguises);
    rig.scheduler.register_splitter(Arc::new(splitter::Sum));
    rig
}

/// A CPU with a memory of its own, as `rep` needs for kernels with atomics.
const APART: Disguise = Disguise { memory: Disguise::GPU.memory, ..Disguise::CPU };

#[test]
fn every_strategy_gives_the_result_of_one_device_on_separate_memories() {
    for strategy in Strategy::all() {
        let rig = rig(&[APART, AMD_GPU, APART, Disguise { slowdown: 2.0, ..AMD_GPU }]);
        seeds(12).for_each(|seed| {
            check(&rig.scheduler, strategy, seed + 1000 * u64::from(strategy.number()))
        });
        let statistics = rig.scheduler.statistics();
        let workers = statistics.devices.iter().filter(|it| it.groups > 0).count();
        assert!(workers > 1 || matches!(strategy, Strategy::Ppl), "{strategy}: {statistics}");
        let splits =
            matches!(strategy, Strategy::Sfr | Strategy::Hybrid | Strategy::Rep | Strategy::Custom);
        assert!(!splits || statistics.split > 0, "{strategy}: {statistics}");
    }
}

#[test]
fn so_it_does_when_some_devices_share_the_hosts_memory_or_run_no_parts() {
    let whole_only =
        Disguise { lacks: Capabilities::GROUP_RANGES | Capabilities::BLOCK_COPIES, ..AMD_GPU };
    for disguises in
        [&[Disguise::CPU, AMD_GPU, Disguise::CPU, whole_only][..], &[Disguise::CPU, Disguise::CPU]]
    {
        let rig = rig(disguises);
        for strategy in Strategy::all().filter(|&it| disguises.len() > 2 || it != Strategy::Rld) {
            seeds(4).for_each(|seed| {
                check(&rig.scheduler, strategy, seed + 77 * u64::from(strategy.number()))
            });
        }
    }
}

#[test]
fn so_it_does_when_the_data_does_not_fit() {
    // The largest launch that must run whole needs 9.6 kB. The buffers are 19 kB.
    let small = Disguise { memory: Some(11_000), ..Disguise::GPU };
    let crowded = Disguise { memory: Some(40_000), taken: 25_000, ..Disguise::GPU };
    let rig = rig(&[small, crowded]);
    for strategy in [Strategy::RoundRobin, Strategy::Sfr, Strategy::Hybrid, Strategy::Auto] {
        seeds(10).for_each(|seed| {
            check(&rig.scheduler, strategy, seed + 31 * u64::from(strategy.number()))
        });
    }
    assert!(rig.scheduler.statistics().devices.iter().all(|it| it.evictions > 0));
    assert_eq!(rig.members.iter().map(|it| it.bytes_held()).sum::<u64>(), 0);
}

#[test]
fn a_program_that_loses_a_device_is_right_or_says_what_was_lost() {
    let (mut right, mut lost) = (0, 0);
    for seed in seeds(80) {
        let mut random = Rng::with_seed(seed);
        let strategy = [Strategy::Sfr, Strategy::Hybrid, Strategy::RoundRobin, Strategy::Custom]
            [random.usize(..4)];
        let rig = rig(&[Disguise::GPU, Disguise::CPU, Disguise::GPU]).under(strategy);
        let fault = Fault {
            after: random.u64(..6),
            counts_launches: random.bool(),
            runs_first: random.bool(),
        };
        rig.members[random.usize(..3)].plan(fault);
        match run(rig.scheduler.device(), Some(&rig.scheduler), seed, false) {
            Ok(found) => {
                assert!(found == expected(seed, false), "seed {seed}");
                right += 1;
            }
            Err(error) => {
                assert!(error.to_string().contains("were lost with"), "seed {seed}: {error}");
                lost += 1;
            }
        }
    }
    assert!(right > 10 && lost > 10, "{right} right, {lost} lost");
}

/// The variables are read once, so this runs in a process of its own. PoCL 3.1 can abort with two
/// devices of one kind.
#[test]
fn so_it_does_on_two_host_devices_and_two_of_pocl() {
    if std::env::var_os("RADDLE_HOST_DEVICES").is_none() {
        let status = Command::new(std::env::current_exe().unwrap())
            .args(["--exact", "programs::so_it_does_on_two_host_devices_and_two_of_pocl"])
            .envs([("RADDLE_HOST_DEVICES", "2"), ("POCL_DEVICES", "basic pthread")])
            .status();
        return assert!(status.unwrap().success());
    }
    let of = |target: &str| -> Vec<_> {
        raddle::devices().into_iter().filter(|it| it.target() == target).collect()
    };
    let is_pocl = |it: &Device| {
        ["basic", "pthread"].iter().any(|kind| it.info().name.as_str().starts_with(kind))
    };
    let (host, pocl) = (of("host"), of("opencl").into_iter().filter(is_pocl).collect::<Vec<_>>());
    assert_eq!((host.len(), pocl.len()), (2, 2), "install pocl-opencl-icd");
    assert_eq!(raddle::all().unwrap().devices(), host);
    for devices in [host.clone(), vec![host[0].clone(), pocl[0].clone()], pocl] {
        let scheduler = Scheduler::new(&devices, &Config::default()).unwrap();
        for (seed, strategy) in
            seeds(2).zip([Strategy::Sfr, Strategy::Hybrid, Strategy::Auto].into_iter().cycle())
        {
            check(&scheduler, strategy, seed / 2);
        }
        assert!(
            scheduler.statistics().devices.iter().all(|it| it.groups > 0),
            "{}",
            scheduler.statistics()
        );
    }
}
