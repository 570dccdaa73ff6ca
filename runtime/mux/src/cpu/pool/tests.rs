//! The pool on real threads.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Barrier, Mutex, mpsc};

use super::threads::{DOUBT, Pool};
use crate::lock;

/// Runs `task` on the pool, helping if `help`, and returns its result.
fn run<T: Send + 'static>(
    pool: &Pool,
    help: bool,
    task: impl FnOnce(&Pool) -> T + Send + 'static,
) -> T {
    let (sender, receiver) = mpsc::channel();
    let done = Arc::new(AtomicBool::new(false));
    let flag = done.clone();
    pool.queue(
        true,
        Box::new(move |pool| {
            sender.send(task(pool)).unwrap();
            flag.store(true, Ordering::Release);
        }),
    )
    .unwrap();
    if help {
        pool.help(&|| done.load(Ordering::Acquire));
    }
    receiver.recv().unwrap()
}

#[test]
fn no_thread_starts_before_the_first_task() {
    let pool = Pool::new(4);
    assert_eq!(pool.census()[0], 0);
    run(&pool, false, |_| ());
    assert_eq!(pool.census()[0], 1);
}

#[test]
fn every_seat_is_taken_once_with_or_without_a_helper() {
    for threads in [1, 2, 3, 8] {
        let pool = Pool::new(threads);
        for round in 0..40 {
            let mut seats = run(&pool, round % 2 == 0, move |pool| {
                let (seats, all_here) = (Mutex::new(Vec::new()), Barrier::new(threads));
                pool.share(usize::MAX, &|seat| {
                    lock(&seats).push(seat);
                    all_here.wait();
                });
                seats.into_inner().unwrap()
            });
            seats.sort_unstable();
            assert_eq!(seats, Vec::from_iter(0..threads), "round {round}");
        }
    }
}

#[test]
fn tasks_run_in_order_though_helpers_come_and_go() {
    let pool = Pool::new(3);
    let turn = Arc::new(AtomicUsize::new(0));
    for index in 0..3000 {
        let task_turn = turn.clone();
        pool.queue(
            index % 5 > 0,
            Box::new(move |pool| {
                pool.share(3, &|_| ());
                let _ = task_turn.compare_exchange(
                    index,
                    index + 1,
                    Ordering::AcqRel,
                    Ordering::Acquire,
                );
            }),
        )
        .unwrap();
        if index % 7 == 0 {
            pool.help(&|| turn.load(Ordering::Acquire) + 3 > index);
        }
    }
    assert_eq!(run(&pool, false, move |_| turn.load(Ordering::Acquire)), 3000);
}

#[test]
fn a_task_that_was_left_runs_though_nobody_comes() {
    for threads in [1, 2] {
        let pool = Pool::new(threads);
        for round in 0..50 {
            (0..2 * DOUBT).for_each(|_| run(&pool, true, |_| ()));
            assert_eq!(run(&pool, false, move |_| round), round);
        }
    }
}

#[test]
fn a_task_runs_in_place_only_when_none_is_ahead_of_it() {
    let (pool, (sender, receiver)) = (Pool::new(2), mpsc::channel());
    let outer = |pool: &Pool| {
        assert!(pool.run_if_idle(|_| ()).is_some());
        let later = sender.clone();
        pool.queue(true, Box::new(move |_| later.send(2).unwrap())).unwrap();
        sender.send(1).unwrap();
    };
    assert!(pool.run_if_idle(outer).is_none());
    assert_eq!([receiver.recv(), receiver.recv()], [Ok(1), Ok(2)]);
}

#[test]
fn idle_workers_all_go_to_sleep() {
    let pool = Pool::new(4);
    run(&pool, false, |pool| {
        let all_here = Barrier::new(4);
        pool.share(4, &|_| _ = all_here.wait());
    });
    while pool.census()[1] < 4 {
        std::thread::yield_now();
    }
    assert_eq!(pool.census()[2], 0);
}

#[test]
fn closing_ends_every_worker() {
    let pool = Pool::new(4);
    run(&pool, false, |pool| {
        let all_here = Barrier::new(4);
        pool.share(4, &|_| _ = all_here.wait());
    });
    pool.close();
    while pool.census()[0] > 0 {
        std::thread::yield_now();
    }
    assert_eq!(pool.census(), [0; 3]);
}

#[test]
fn a_panic_in_any_seat_reaches_the_owner_and_spares_the_pool() {
    let pool = Pool::new(2);
    for bad_seat in [0, 1, 0, 1] {
        let caught = run(&pool, false, move |pool| {
            let both_here = Barrier::new(2);
            let work = |seat| {
                both_here.wait();
                if seat == bad_seat {
                    resume_unwind(Box::new(seat));
                }
            };
            catch_unwind(AssertUnwindSafe(|| pool.share(2, &work))).unwrap_err()
        });
        assert_eq!(caught.downcast_ref(), Some(&bad_seat));
    }
}

#[test]
fn a_thread_with_a_small_stack_is_given_no_work() {
    let waiter = std::thread::Builder::new().stack_size(128 << 10).spawn(|| {
        let pool = Pool::new(2);
        for _ in 0..200 {
            let runner = run(&pool, true, |_| std::thread::current().id());
            assert_ne!(runner, std::thread::current().id());
        }
    });
    waiter.unwrap().join().unwrap();
}
