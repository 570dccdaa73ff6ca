//! Losing a device.

use raddle::scheduler::{DeviceState, Error, Event, Job, Strategy};
use raddle_scheduling::{Disguise, Fault};

use crate::harness::{Rig, assert_says, workers};

fn in_launch(after: u64) -> Fault {
    Fault { after, counts_launches: true, runs_first: true }
}

#[test]
fn the_parts_of_a_lost_device_move_to_the_others_and_none_is_applied_twice() {
    // Under `hybrid` it has finished a part before it is lost.
    for (strategy, after) in [(Strategy::Sfr, 0), (Strategy::Hybrid, 1), (Strategy::RoundRobin, 0)]
    {
        let rig = Rig::new(&[Disguise::GPU, Disguise::GPU, Disguise::CPU]).under(strategy);
        let (y, x, events) =
            (rig.buffer(0..8192), rig.buffer([1; 8192]), rig.scheduler.subscribe());
        rig.members[0].plan(in_launch(after));
        let report = rig.run(&rig.axpy(&y, &x));
        assert!(!workers(&report).contains('a'), "{report:?}");
        assert_eq!(report.shares.iter().map(|it| it.groups).sum::<u64>(), 512);
        assert_eq!(y.to_vec().unwrap(), Vec::from_iter((0..8192).map(|i| 3 * i + 1)), "{strategy}");
        assert_eq!(rig.scheduler.state(rig.device(0)).unwrap(), DeviceState::Lost);
        let events: Vec<_> = events.try_iter().collect();
        assert!(
            matches!(&events[..], [Event::DeviceLost { device, .. }] if device == rig.device(0)),
            "{events:?}"
        );
        rig.run(&rig.axpy(&y, &x));
    }
}

#[test]
fn data_that_only_the_lost_device_had_is_named_until_it_is_written_again() {
    let rig = Rig::new(&[Disguise::GPU; 2]).under(Strategy::Sfr);
    let (y, x) = (rig.buffer(0..64), rig.buffer([1; 64]));
    rig.run(&rig.axpy(&y, &x));
    rig.members[1].plan(in_launch(0));
    let error = rig.try_run(&Job::launch(&rig.axpy(&y, &x)).unwrap()).unwrap_err();
    assert!(matches!(error, Error::DataLost { .. }), "{error}");
    assert_says(error, &["..256 of the buffer in argument 0 of \"axpy\"", "lost with b:0"]);
    assert_says(y.to_vec().unwrap_err(), &["of a buffer of 256 bytes", "lost with b:0"]);
    y.write(0, &[2; 64]).unwrap();
    rig.run(&rig.axpy(&y, &x));
    assert_eq!(y.to_vec().unwrap(), [7; 64]);
}

#[test]
fn a_part_that_worked_in_place_at_home_is_not_run_again() {
    let rig = Rig::new(&[Disguise::CPU; 3]).under(Strategy::Sfr);
    let out = rig.buffer([0; 96]);
    rig.members[0].plan(in_launch(0));
    rig.try_run(&rig.evens(&out)).unwrap();
    assert_eq!(out.to_vec().unwrap()[..4], [7, 0, 8, 0]);

    rig.members[1].plan(in_launch(0));
    assert_says(
        rig.refusal(&Job::launch(&rig.axpy(&out, &rig.buffer([1; 96]))).unwrap()),
        &["bytes 0..", "argument 0", "b:0"],
    );
}

#[test]
fn with_no_device_left_launches_fail_and_the_data_at_home_remains() {
    let rig = Rig::new(&[Disguise::GPU; 2]).under(Strategy::Hybrid);
    let y = rig.buffer(0..64);
    rig.members.iter().for_each(|member| {
        member.plan(Fault { after: 0, counts_launches: false, runs_first: false })
    });
    for _ in 0..2 {
        assert_says(rig.refusal(&rig.evens(&y)), &["a:0 is lost, b:0 is lost"]);
    }
    assert_eq!(
        (y.to_vec().unwrap(), rig.scheduler.statistics().launches),
        (Vec::from_iter(0..64), 0)
    );
}
