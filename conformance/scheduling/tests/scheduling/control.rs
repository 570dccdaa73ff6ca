//! Priorities, deadlines, masks, dependencies, cancelling, pausing and the bounded queue.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use raddle::scheduler::{Config, DeviceState, Error, Event, Graph, Job, Strategy};
use raddle::{Recorder, Scheduler, Semaphore};
use raddle_scheduling::Disguise;

use crate::harness::{Rig, assert_says, workers};

const FAR: Duration = Duration::from_secs(3600);

/// A job that launches a kernel on a buffer of its own.
fn job(rig: &Rig) -> Job {
    rig.evens(&rig.buffer(0..8))
}

/// The order in which jobs end, on one device.
fn order_of(rig: &Rig, terms: &[fn(Job) -> Job]) -> Vec<usize> {
    let order = Arc::new(Mutex::new(Vec::new()));
    rig.scheduler.pause();
    for (index, terms) in terms.iter().enumerate() {
        let (mut recorder, order) = (Recorder::new(rig.scheduler.device()), order.clone());
        recorder.launch(&rig.axpy(&rig.buffer(0..16), &rig.buffer(0..16))).unwrap();
        recorder
            .call(move || {
                order.lock().unwrap().push(index);
                Ok(())
            })
            .unwrap();
        drop(rig.scheduler.submit(&terms(Job::commands(recorder))).unwrap());
    }
    assert_eq!(rig.launches(), [0]);
    rig.scheduler.resume();
    rig.scheduler.end_frame().wait().unwrap();
    order.lock().unwrap().clone()
}

#[test]
fn priority_comes_first_then_the_deadline_then_the_order_of_submission() {
    let terms: [fn(Job) -> Job; 6] = [
        |job| job.priority(-1),
        |job| job,
        |job| job.deadline(Instant::now() + 2 * FAR),
        |job| job,
        |job| job.deadline(Instant::now() + FAR),
        |job| job.priority(5),
    ];
    let rig = Rig::new(&[Disguise::CPU]);

    // The callbacks queue by the same rule, so they keep the order of their launches.
    assert_eq!(order_of(&rig, &terms), [5, 4, 2, 1, 3, 0]);
}

#[test]
fn a_job_that_has_not_begun_by_its_deadline_fails_without_running() {
    let rig = Rig::new(&[Disguise::GPU]);
    let (events, never) = (rig.scheduler.subscribe(), Semaphore::new());
    assert!(matches!(rig.try_run(&job(&rig).deadline(Instant::now())), Err(Error::Deadline)));
    let soon = || Instant::now() + Duration::from_millis(5);
    assert!(matches!(
        rig.try_run(&job(&rig).after(never.at(1)).deadline(soon())),
        Err(Error::Deadline)
    ));
    rig.scheduler.pause();
    assert!(matches!(rig.try_run(&job(&rig).deadline(soon())), Err(Error::Deadline)));
    assert_eq!(rig.launches(), [0]);
    assert_eq!(events.try_iter().filter(|it| matches!(it, Event::Deadline { .. })).count(), 3);
}

#[test]
fn a_mask_limits_the_devices_and_may_not_be_empty() {
    let rig = Rig::new(&[Disguise::GPU; 3]).under(Strategy::Sfr);
    let job = rig.evens(&rig.buffer(0..256));
    assert_eq!(
        workers(
            &rig.try_run(&job.clone().devices(&[rig.device(2).clone(), rig.device(0).clone()]))
                .unwrap()
        ),
        "a c"
    );
    assert!(matches!(rig.scheduler.submit(&job.clone().devices(&[])), Err(Error::EmptyMask)));
    let stranger = raddle::device("reference").unwrap();
    assert_says(
        rig.refusal(&job.clone().devices(std::slice::from_ref(&stranger))),
        &["reference:0 is not one", "a:0, b:0, c:0"],
    );
    assert_says(rig.refusal(&Job::commands(Recorder::new(&stranger))), &["belongs to reference:0"]);
}

#[test]
fn work_that_waits_for_a_disabled_device_goes_to_the_others() {
    let mut config = Config::default();
    (config.disabled, config.ranking, config.strategy) =
        (vec!["B".into(), "absent".into()], vec!["c:0".into()], Strategy::RoundRobin);
    let rig = Rig::configured(&[Disguise::GPU; 3], &config);
    assert_eq!(rig.scheduler.state(rig.device(1)).unwrap(), DeviceState::Disabled);
    let out = rig.buffer([0; 8]);
    assert_eq!(workers(&rig.try_run(&rig.evens(&out)).unwrap()), "c");
    [2, 0].iter().for_each(|&index| rig.scheduler.disable(rig.device(index)).unwrap());
    assert_eq!(out.to_vec().unwrap(), [7, 0, 8, 0, 9, 0, 10, 0]);
    assert_says(
        rig.refusal(&job(&rig)),
        &["no device can run \"evens\"", "c:0 is disabled, a:0 is disabled"],
    );

    (0..3).for_each(|index| rig.scheduler.enable(rig.device(index)).unwrap());
    let jobs: Vec<_> = (0..60).map(|_| rig.scheduler.submit(&job(&rig)).unwrap()).collect();
    rig.scheduler.disable(rig.device(1)).unwrap();
    jobs.iter().for_each(|job| job.wait().unwrap());
    assert_eq!(rig.launches().iter().sum::<u64>(), 61);
}

#[test]
fn a_cancelled_job_ends_at_once_and_fails_only_what_needs_its_results() {
    let rig = Rig::new(&[Disguise::GPU]);
    let (y, x, z) = (rig.buffer([1; 16]), rig.buffer([1; 16]), rig.buffer([1; 16]));
    let zeros = rig.buffer([0; 16]);
    rig.scheduler.pause();
    let submit =
        |to, from| rig.scheduler.submit(&Job::launch(&rig.axpy(to, from)).unwrap()).unwrap();
    let [first, second, reader, overwriter] =
        [submit(&y, &x), submit(&y, &x), submit(&z, &y), submit(&x, &zeros)];
    assert!(second.cancel());
    assert!(matches!(second.wait(), Err(Error::Cancelled)));
    let later = submit(&y, &x);
    rig.scheduler.resume();
    assert!(matches!(reader.wait(), Err(Error::Cancelled)));
    [&first, &overwriter, &later].iter().for_each(|job| job.wait().unwrap());
    assert!(!first.cancel());
    assert_eq!([y, z].map(|it| it.to_vec().unwrap()[0]), [3 * 4 + 3, 1]);
}

#[test]
fn a_failure_that_nobody_waited_for_reaches_the_next_reader_once() {
    for disguise in [Disguise::GPU, Disguise::CPU] {
        let rig = Rig::new(&[disguise]);
        let y = rig.buffer(0..32);
        let failed =
            rig.scheduler.submit(&Job::launch(&rig.axpy(&y, &rig.buffer(0..8))).unwrap()).unwrap();
        failed.point().wait().unwrap_err();
        assert_says(y.to_vec().unwrap_err(), &["argument 1"]);
        y.to_vec().unwrap();
    }
}

#[test]
fn a_job_waits_for_points_of_any_device() {
    let (rig, gate) = (Rig::new(&[Disguise::GPU]), Semaphore::new());
    let out = rig.buffer([0; 2]);
    let gated = rig.scheduler.submit(&rig.evens(&out).after(gate.at(1))).unwrap();
    let next = rig.scheduler.submit(&job(&rig).after(gated.point())).unwrap();
    rig.try_run(&job(&rig)).unwrap();
    assert_eq!((rig.launches(), next.wait_timeout(Duration::ZERO).unwrap()), (vec![1], false));
    gate.signal(1).unwrap();
    assert_eq!(out.to_vec().unwrap(), [7, 0]);
    next.wait().unwrap();
}

#[test]
fn a_long_chain_of_failures_does_not_overflow_the_stack() {
    let mut config = Config::default();
    config.queue_limit = usize::MAX;
    let (rig, gate) = (Rig::configured(&[Disguise::CPU], &config), Semaphore::new());
    let nothing = Job::commands(Recorder::new(rig.scheduler.device()));
    let last = (0..20_000).fold(gate.at(1), |point, _| {
        rig.scheduler.submit(&nothing.clone().after(point)).unwrap().point()
    });
    gate.fail("no");
    last.wait().unwrap_err();
}

#[test]
fn a_graph_runs_in_its_order_and_a_cycle_is_named() {
    let rig = Rig::new(&[Disguise::GPU; 2]).under(Strategy::Task);
    let (y, mut graph) = (rig.buffer([0; 16]), Graph::new());
    let ids =
        [1, 2, 3, 4].map(|n| graph.add(Job::launch(&rig.axpy(&y, &rig.buffer([n; 16]))).unwrap()));
    [(3, 0), (2, 1), (0, 2)].iter().for_each(|&(first, then)| graph.order(ids[first], ids[then]));
    rig.scheduler.submit_graph(&graph).unwrap()[1].wait().unwrap();
    assert_eq!(y.to_vec().unwrap()[0], ((4 * 3 + 1) * 3 + 3) * 3 + 2);

    let mut small = Graph::new();
    small.order(ids[0], ids[3]);
    assert_says(rig.scheduler.submit_graph(&small).unwrap_err(), &["no job 3"]);
    graph.order(ids[2], ids[3]);
    assert_says(rig.scheduler.submit_graph(&graph).unwrap_err(), &["[0, 2, 3]", "cycle"]);
    assert_eq!(rig.launches().iter().sum::<u64>(), 4);
}

#[test]
fn a_full_queue_pushes_back() {
    let mut config = Config::default();
    config.queue_limit = 2;
    let rig = Rig::configured(&[Disguise::GPU], &config);
    rig.scheduler.pause();
    let queued = [(); 2].map(|()| rig.scheduler.try_submit(&job(&rig)).unwrap());
    assert_says(rig.scheduler.try_submit(&job(&rig)).unwrap_err(), &["2 jobs are unfinished"]);
    std::thread::scope(|scope| {
        let blocked = scope.spawn(|| {
            let job = rig.scheduler.submit(&job(&rig)).unwrap();
            (rig.launches()[0], job.wait())
        });
        rig.scheduler.resume();
        assert!(matches!(blocked.join().unwrap(), (1.., Ok(()))));
    });
    queued.iter().for_each(|job| job.wait().unwrap());
}

#[test]
fn work_outlives_a_scheduler_that_was_paused() {
    let rig = Rig::new(&[Disguise::GPU]);
    let out = rig.buffer([0; 2]);
    rig.scheduler.pause();
    drop(rig.scheduler.submit(&rig.evens(&out)).unwrap());
    drop(rig);
    assert_eq!(out.to_vec().unwrap(), [7, 0]);
}

#[test]
fn a_scheduler_needs_devices_and_room() {
    let (device, mut config) = (raddle::device("reference").unwrap(), Config::default());
    assert_says(Scheduler::new(&[], &config).unwrap_err(), &["no device"]);
    assert_says(
        Scheduler::new(&[device.clone(), device.clone()], &config).unwrap_err(),
        &["reference:0 is named twice"],
    );
    config.queue_limit = 0;
    assert_says(Scheduler::new(&[device], &config).unwrap_err(), &["queue_limit"]);
}

#[test]
fn many_threads_share_one_scheduler() {
    let rig = Rig::new(&[Disguise::GPU, Disguise::CPU, Disguise::GPU]);
    let x = rig.buffer([1; 64]);
    std::thread::scope(|scope| {
        for strategy in [Strategy::Sfr, Strategy::Hybrid, Strategy::RoundRobin, Strategy::Auto] {
            let (rig, x) = (&rig, &x);
            scope.spawn(move || {
                let y = rig.buffer([0; 64]);
                let job = Job::launch(&rig.axpy(&y, x)).unwrap().strategy(strategy);
                let expected = (0..100).fold(0u32, |y, _| {
                    drop(rig.scheduler.submit(&job).unwrap());
                    y.wrapping_mul(3).wrapping_add(1)
                });
                assert_eq!(y.to_vec().unwrap(), [expected; 64], "{strategy}");
            });
        }
    });
}
