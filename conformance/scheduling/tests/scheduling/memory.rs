//! Buffers that follow the work.

use raddle::Recorder;
use raddle::scheduler::{Job, Strategy};
use raddle_scheduling::Disguise;

use crate::harness::{Rig, assert_says, moved};

fn traffic(rig: &Rig) -> (u64, u64) {
    let devices = rig.scheduler.statistics().devices;
    devices.iter().fold((0, 0), |(to, from), it| (to + it.bytes_in, from + it.bytes_out))
}

#[test]
fn only_missing_bytes_move() {
    let rig = Rig::new(&[Disguise::GPU]);
    let (y, x) = (rig.buffer(0..1024), rig.buffer([1; 1024]));
    assert_eq!(moved(&rig.run(&rig.axpy(&y, &x))), 2 * 4096);
    assert_eq!(moved(&rig.run(&rig.axpy(&y, &x))), 0);
    x.write(100, &[2; 10]).unwrap();
    assert_eq!(moved(&rig.run(&rig.axpy(&y, &x))), 40);

    let before = traffic(&rig);
    for _ in 0..2 {
        assert_eq!(y.slice(99..101).unwrap().to_vec().unwrap(), [99 * 27 + 13, 100 * 27 + 14]);
        x.to_vec().unwrap();
    }
    assert_eq!(traffic(&rig), (before.0, before.1 + 8));
}

#[test]
fn devices_in_the_hosts_memory_move_nothing() {
    let rig = Rig::new(&[Disguise::CPU, Disguise::CPU]).under(Strategy::Sfr);
    let y = rig.buffer(0..1024);
    assert_eq!(rig.run(&rig.axpy(&y, &rig.buffer([1; 1024]))).unsplit, None);
    assert_eq!((y.to_vec().unwrap()[1023], traffic(&rig)), (3070, (0, 0)));
}

#[test]
fn copies_and_fills_run_where_their_data_lies() {
    let rig = Rig::new(&[Disguise::GPU]);
    let (y, x, z) = (rig.buffer(0..256), rig.buffer([1; 256]), rig.buffer([9; 256]));
    rig.run(&rig.axpy(&y, &x));
    let (before, mut recorder) = (traffic(&rig), Recorder::new(rig.scheduler.device()));
    recorder.copy(&y, &z).unwrap();
    recorder.fill(&y, 2u32).unwrap();
    recorder.launch(&rig.axpy(&z, &y)).unwrap();
    rig.try_run(&Job::commands(recorder)).unwrap();
    assert_eq!(traffic(&rig), before);
    assert_eq!(z.to_vec().unwrap(), Vec::from_iter((0..256).map(|i| 9 * i + 5)));
}

#[test]
fn data_larger_than_all_the_devices_runs_in_parts() {
    let small = Disguise { memory: Some(8192), ..Disguise::GPU };
    for strategy in [Strategy::Sfr, Strategy::Hybrid, Strategy::RoundRobin] {
        let rig = Rig::new(&[small.clone(), small.clone()]).under(strategy);
        let (y, x) = (rig.buffer(0..20_000), rig.buffer(1..20_001));
        for _ in 0..2 {
            assert!(rig.run(&rig.axpy(&y, &x)).shares.iter().map(|it| it.parts).sum::<u64>() >= 20);
        }
        assert_eq!(
            y.to_vec().unwrap(),
            Vec::from_iter((0..20_000).map(|i| 13 * i + 4)),
            "{strategy}"
        );
    }
}

#[test]
fn a_launch_that_cannot_be_cut_to_fit_goes_elsewhere_or_says_so() {
    let rig = Rig::new(&[Disguise { memory: Some(8192), ..Disguise::GPU }, Disguise::CPU])
        .under(Strategy::SingleGpu);
    let total = rig.buffer([0]);
    let sum = Job::launch(&rig.kernel("sum").launch(4000).arg(&total).arg(&rig.buffer([1; 4000])))
        .unwrap();
    assert_says(
        rig.refusal(&sum.clone().devices(&[rig.device(0).clone()])),
        &["\"sum\" needs 16004 bytes", "a:0", "atomics"],
    );
    rig.try_run(&sum).unwrap();
    assert_eq!((total.to_vec().unwrap(), rig.launches()), (vec![4000], vec![0, 1]));
}

#[test]
fn a_dropped_buffer_frees_its_replicas() {
    let rig = Rig::new(&[Disguise::GPU]);
    let y = rig.buffer(0..256);
    rig.run(&rig.axpy(&y, &rig.buffer(0..256)));
    assert_eq!(rig.members[0].bytes_held(), 1024);
}
