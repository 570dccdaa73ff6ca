//! Checks the pool's interleavings, on loom's locks and threads. Loom fails one in which a thread
//! never ends, as after a lost wake-up, or in which two threads touch a cell with no order.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use loom::cell::Cell;
use loom::sync::mpsc::{Receiver, channel};
use threads::Pool;

#[expect(clippy::duplicate_mod, dead_code, reason = "it is built again on another `system`")]
#[path = "threads.rs"]
mod threads;

/// Any nap or spin may end at once.
mod system {
    pub use loom::sync::{Condvar, Mutex, MutexGuard};

    pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
        mutex.lock().unwrap()
    }

    pub fn spawn(worker: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
        loom::thread::spawn(worker);
        Ok(())
    }

    pub fn is_overdue(_: std::time::Instant) -> bool {
        true
    }

    pub fn nap<'a, T>(
        _: &Condvar,
        mutex: &'a Mutex<T>,
        state: MutexGuard<'a, T>,
        _: fn(&mut T) -> bool,
    ) -> MutexGuard<'a, T> {
        drop(state);
        loom::thread::yield_now();
        lock(mutex)
    }

    pub fn spin_until(_: impl Fn() -> bool) {}

    pub fn has_stack_to_work() -> bool {
        true
    }
}

/// Something that only one thread at a time may touch.
struct Plain(Cell<u32>);

// SAFETY: loom runs one thread at a time, and fails accesses that nothing orders.
unsafe impl Sync for Plain {}

impl Plain {
    fn append(&self, digit: u32) -> u32 {
        self.0.set(10 * self.0.get() + digit);
        self.0.get()
    }
}

fn check(threads: usize, run: impl Fn(&Arc<Pool>) + Send + Sync + 'static) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(2);
    model.check(move || {
        let pool = Arc::new(Pool::new(threads));
        run(&pool);
        pool.close();
    });
}

/// Queues a small task, and helps with it if `helps`.
fn submit<T: Send + 'static>(
    pool: &Pool,
    helps: bool,
    task: impl FnOnce(&Pool) -> T + Send + 'static,
) -> Receiver<T> {
    let ((sender, result), is_done) = (channel(), Arc::new(AtomicBool::new(false)));
    let flag = is_done.clone();
    let task = move |pool: &Pool| {
        sender.send(task(pool)).unwrap();
        flag.store(true, SeqCst);
    };
    pool.queue(true, Box::new(task)).unwrap();
    if helps {
        pool.help(&|| is_done.load(SeqCst));
    }
    result
}

#[test]
fn each_task_runs_in_its_turn_whoever_comes_to_help() {
    for helped in 0..8 {
        check(2, move |pool| {
            let digits = Arc::new(Plain(Cell::new(0)));
            let results = [1, 2, 3].map(|digit| {
                let digits = digits.clone();
                submit(pool, helped >> (digit - 1) & 1 == 1, move |_| digits.append(digit))
            });
            assert_eq!(results.map(|result| result.recv().unwrap()), [1, 12, 123]);
        });
    }
}

#[test]
fn a_job_outlasts_all_that_take_a_seat_in_it() {
    static SHARED: AtomicUsize = AtomicUsize::new(0);
    for helps in [false, true] {
        check(2, move |pool| {
            let seats = submit(pool, helps, |pool| {
                let seats = [(); 2].map(|()| Plain(Cell::new(0)));
                pool.share(2, &|seat| _ = seats[seat].append(1));
                seats.map(|seat| seat.0.get())
            });
            let [own, other] = seats.recv().unwrap();
            assert!(own == 1 && other <= 1);
            SHARED.fetch_add(other as usize, SeqCst);
        });
    }
    assert!(SHARED.load(SeqCst) > 0);
}

#[test]
fn a_task_that_runs_in_place_neither_meets_nor_strands_one_that_is_queued() {
    check(1, |pool| {
        let digits = Arc::new(Plain(Cell::new(0)));
        let (ours, theirs) = (pool.clone(), digits.clone());
        let other = loom::thread::spawn(move || {
            submit(&ours, false, move |_| theirs.append(1)).recv().unwrap();
        });
        let has_run = pool.run_if_idle(|_| _ = digits.append(1)).is_none();
        other.join().unwrap();
        assert_eq!(digits.0.get(), if has_run { 11 } else { 1 });
    });
}
