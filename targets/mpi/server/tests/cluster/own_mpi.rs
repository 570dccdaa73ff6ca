//! Programs that start MPI themselves, and are the same program on every rank.

use mpi::Threading;
use mpi::traits::{Communicator, Destination, Source};
use raddle::scheduler::{Config, Strategy};
use raddle::{Buffer, Device, Recorder, Scheduler};
use raddle_scheduling::programs::{check, module};

use crate::devices::remote;
use crate::job::{Job, THIS_TEST};

/// Runs `body` on rank 0, with a message of the program's own waiting there, and then ends MPI.
fn with_mpi(level: Threading, body: impl FnOnce(&[Device; 2])) {
    let (universe, given) = mpi::initialize_with_threading(level).unwrap();
    let world = universe.world();
    assert_eq!(given, level);
    if world.rank() > 0 {
        (0..4).for_each(|tag| world.process_at_rank(0).send_with_tag(&(tag + 10), tag));
        return raddle_server::serve(|| raddle::named(&["reference"])).unwrap();
    }
    let devices = remote();
    body(&devices);
    for (rank, tag) in (1..3).flat_map(|rank| (0..4).map(move |tag| (rank, tag))) {
        assert_eq!(world.process_at_rank(rank).receive_with_tag::<i32>(tag).0, tag + 10);
    }
    let kept = Buffer::from_slice(&devices[0], &[1u8]).unwrap();
    drop(universe);
    assert!(kept.to_vec().unwrap_err().to_string().contains("MPI has been finalized"));
}

fn on_three_ranks<F: FnOnce()>(body: F) {
    if let Some(ending) = Job::new().of_test(&format!("-n 3 {THIS_TEST}"), body) {
        assert_eq!(ending.expect(0, &[]).out.matches("1 passed").count(), 3);
    }
}

fn has_threads_for_mpi() -> bool {
    let mut threads = std::fs::read_dir("/proc/self/task").unwrap();
    threads.any(|it| {
        std::fs::read_to_string(it.unwrap().path().join("comm"))
            .is_ok_and(|it| it.starts_with("raddle-"))
    })
}

fn shares_a_program(devices: &[Device; 2]) {
    check(&Scheduler::new(devices, &Config::default()).unwrap(), Strategy::Sfr, 1);
}

#[test]
fn with_every_thread_allowed_all_is_as_usual() {
    on_three_ranks(|| {
        with_mpi(Threading::Multiple, |devices| {
            shares_a_program(devices);
            assert!(has_threads_for_mpi());
        })
    });
}

#[test]
fn with_one_thread_at_a_time_the_target_starts_none() {
    on_three_ranks(|| {
        with_mpi(Threading::Serialized, |devices| {
            shares_a_program(devices);
            assert!(!has_threads_for_mpi());
        })
    });
}

#[test]
fn with_the_main_thread_alone_others_are_refused() {
    on_three_ranks(|| {
        with_mpi(Threading::Funneled, |[first, second]| {
            let (x, y) = (
                Buffer::<u32>::zeroed(first, 4).unwrap(),
                Buffer::<u32>::zeroed(second, 4).unwrap(),
            );
            drop(module(first).kernel("evens").unwrap().launch(2).arg(&x).arg(7u32).run().unwrap());
            let mut recorder = Recorder::new(second);
            recorder.copy(&x, &y).unwrap();
            recorder.call(|| Ok(())).unwrap();
            let pending = second.queue().submit(&recorder.finish(), &[], &[]).unwrap();
            assert!(pending.wait_timeout(std::time::Duration::ZERO).unwrap());

            let refusal = std::thread::spawn(move || x.to_vec().unwrap_err()).join().unwrap();
            assert!(refusal.to_string().contains("MPI_THREAD_MULTIPLE"), "{refusal}");
            assert_eq!(y.to_vec().unwrap(), [7, 0, 8, 0]);
            assert!(!has_threads_for_mpi());
        })
    });
}
