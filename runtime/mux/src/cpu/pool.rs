//! The threads of one device.
//!
//! Tasks run one at a time, in order. The running task may open a *job* with a fixed number of
//! seats, which idle threads take. A thread that waits for a task works as the pool's own do, so a
//! small launch needs no other thread, and a large one runs on as many threads as there are cores.
//!
//! Waking a worker takes longer than a small task does. So while the program keeps coming to wait,
//! small tasks are *left* for it, and one worker looks now and then to see that none is forgotten.
//! A task that is sure to be brief is not queued at all, if the pool is idle.

use std::any::Any;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::lock;
use crate::{Error, ErrorKind, Result};

/// How long a thread looks for work before it sleeps: a few times the cost of waking it.
const SPIN: Duration = Duration::from_micros(100);
/// How long a task is left for a waiting thread, and how often a worker looks.
const GRACE: Duration = Duration::from_micros(20);
const NAP: Duration = Duration::from_micros(150);
/// After a task was left in vain, this many waits must come before another is.
const DOUBT: u32 = 32;
const WORKER_STACK: usize = 16 << 20;
/// The stack that a waiting thread must have left, to be given work.
const HELPER_STACK: usize = 1 << 20;

type Task = Box<dyn FnOnce(&Pool) + Send>;
type Work<'a> = &'a (dyn Fn(usize) + Sync);
type Guard<'a> = MutexGuard<'a, State>;

/// Threads that start when they are first needed, and sleep when there is no work.
pub struct Pool(Arc<Shared>);

struct Shared {
    threads: usize,
    state: Mutex<State>,
    /// Rises, under the lock, whenever a spinning thread should look at the state again.
    changes: AtomicU64,
    /// Where idle workers sleep.
    work_came: Condvar,
    /// Where the owner of a job sleeps until the others have left it.
    job_emptied: Condvar,
}

#[derive(Default)]
struct State {
    tasks: VecDeque<Task>,
    task_running: bool,
    job: Option<Job>,
    /// Workers that have been started.
    workers: usize,
    /// Workers that sleep and have not been called.
    asleep: usize,
    /// Wake-ups that no worker has answered yet.
    calls: usize,
    /// Threads that will look at the state without being woken.
    looking: usize,
    /// Those of the threads that spin which wait for work to end, rather than to come.
    awaiting: usize,
    /// Whether a worker that sleeps will wake by itself.
    is_watched: bool,
    /// Since when the first task has been left.
    left_at: Option<Instant>,
    /// Whether a thread has come to wait since the last nap began.
    was_helped: bool,
    /// How many waits must come before a task is left again.
    doubt: u32,
    /// Whether workers are to end, rather than sleep.
    closed: bool,
}

struct Job {
    work: Work<'static>,
    /// The seats that are still to be had.
    seats: std::ops::Range<usize>,
    /// Threads inside `work`, beside the owner.
    inside: usize,
    owner_asleep: bool,
    panic: Option<Box<dyn Any + Send>>,
}

impl Pool {
    pub(super) fn new(threads: usize) -> Self {
        Self(Arc::new(Shared {
            threads: threads.max(1),
            state: Mutex::default(),
            changes: AtomicU64::new(0),
            work_came: Condvar::new(),
            job_emptied: Condvar::new(),
        }))
    }

    /// How many threads may work at once.
    pub fn threads(&self) -> usize {
        self.0.threads
    }

    /// Calls `work(0)` on this thread and, meanwhile, `work(1)`, `work(2)`, ... on such others as
    /// are free, up to `seats` in all. Returns when all calls have.
    ///
    /// Only the first call is sure to be made, so each must go on until no work is left.
    pub fn share(&self, seats: usize, work: &(dyn Fn(usize) + Sync)) {
        let seats = 1..seats.min(self.threads());
        if seats.is_empty() {
            return work(0);
        }
        let mut state = lock(&self.0.state);
        if state.job.is_some() {
            drop(state);
            return work(0);
        }
        let wanted = seats.len();
        // SAFETY: the job is removed below, when no thread is inside it, and nothing on the way
        // there unwinds.
        let work = unsafe { std::mem::transmute::<Work<'_>, Work<'static>>(work) };
        state.job = Some(Job { work, seats, inside: 0, owner_asleep: false, panic: None });
        self.call(state, wanted);

        let panic = catch_unwind(AssertUnwindSafe(|| work(0))).err();

        let mut state = lock(&self.0.state);
        let mut patient = true;
        while let Some(job) = state.job.as_mut().filter(|job| job.inside > 0) {
            job.seats = 0..0;
            if patient {
                state.awaiting += 1;
                (state, patient) = self.spin(state);
                state.awaiting -= 1;
            } else {
                job.owner_asleep = true;
                state = self.0.job_emptied.wait(state).unwrap_or_else(PoisonError::into_inner);
            }
        }
        let job = state.job.take();
        drop(state);
        if let Some(panic) = panic.or(job.and_then(|job| job.panic)) {
            resume_unwind(panic);
        }
    }

    /// Adds a task, which must not panic.
    pub(super) fn queue(&self, is_small: bool, task: Task) -> Result<()> {
        let mut state = lock(&self.0.state);
        if state.workers == 0 {
            self.start_worker(&mut state).map_err(|error| {
                Error::new(ErrorKind::DeviceLost, format!("no thread could be started: {error}"))
            })?;
        }
        state.tasks.push_back(task);
        if state.task_running {
            // Its thread takes this one next, or calls another.
        } else if is_small && state.doubt == 0 && (state.is_watched || state.looking > 0) {
            state.left_at.get_or_insert_with(Instant::now);
        } else {
            self.call(state, 1);
        }
        Ok(())
    }

    /// Runs a task, which must not panic, on this thread. Gives it back if others are ahead of it.
    pub(super) fn run_if_idle<F: FnOnce(&Self)>(&self, task: F) -> Option<F> {
        let mut state = lock(&self.0.state);
        if state.task_running || !state.tasks.is_empty() || !has_stack_to_work() {
            return Some(task);
        }
        state.task_running = true;
        drop(state);
        task(self);
        let mut state = lock(&self.0.state);
        state.task_running = false;
        let wanted = usize::from(!state.tasks.is_empty());
        if wanted + state.awaiting > 0 {
            self.call(state, wanted);
        }
        None
    }

    /// Lets the workers end, once no task is left. It does not wait for them.
    pub(super) fn close(&self) {
        let mut state = lock(&self.0.state);
        state.closed = true;
        let everyone = state.looking + state.asleep;
        self.call(state, everyone);
    }

    /// Works until `done`, which a queued task makes true, or until there is nothing to do.
    pub(super) fn help(&self, done: &dyn Fn() -> bool) {
        if !has_stack_to_work() {
            return;
        }
        let mut state = lock(&self.0.state);
        (state.was_helped, state.doubt) = (true, state.doubt.saturating_sub(1));
        let mut patient = true;
        // Checked under the lock, so that work that comes after the awaited task is never taken.
        while !done() {
            let worked;
            state.left_at = None;
            (state, worked) = self.work(state);
            if worked {
                patient = true;
            } else if patient && state.workers - state.asleep < self.threads() {
                (state.looking, state.awaiting) = (state.looking + 1, state.awaiting + 1);
                (state, patient) = self.spin(state);
                (state.looking, state.awaiting) = (state.looking - 1, state.awaiting - 1);
            } else {
                break;
            }
        }
        // Others may have counted on this thread.
        let seats = state.job.as_ref().map_or(0, |job| job.seats.len());
        let wanted = seats + usize::from(!state.task_running && !state.tasks.is_empty());
        if wanted > 0 {
            self.call(state, wanted);
        }
    }

    /// The life of a worker.
    fn serve(&self) {
        let mut state = lock(&self.0.state);
        state.looking -= 1;
        let mut patient = true;
        loop {
            if state.left_at.take_if(|at| at.elapsed() > GRACE).is_some() {
                state.doubt = DOUBT;
            }
            let worked;
            (state, worked) = self.work(state);
            // Spinning leaves one core to the program.
            let may_spin = state.workers - state.asleep < self.threads();
            if worked {
                patient = true;
            } else if state.closed {
                state.workers -= 1;
                return;
            } else if patient && may_spin {
                state.looking += 1;
                (state, patient) = self.spin(state);
                state.looking -= 1;
            } else {
                (state, patient) = self.sleep(state);
            }
        }
    }

    /// Sleeps until it is called or, if tasks may be left, for a nap. Says whether it was called.
    fn sleep<'a>(&'a self, mut state: Guard<'a>) -> (Guard<'a>, bool) {
        let is_uncalled = |state: &mut State| state.calls == 0;
        let may_be_left = state.left_at.is_some() || state.was_helped && state.doubt == 0;
        state.asleep += 1;
        if may_be_left && !state.is_watched {
            (state.is_watched, state.was_helped) = (true, false);
            let woken = self.0.work_came.wait_timeout_while(state, NAP, is_uncalled);
            state = woken.unwrap_or_else(PoisonError::into_inner).0;
            state.is_watched = false;
        } else {
            let woken = self.0.work_came.wait_while(state, is_uncalled);
            state = woken.unwrap_or_else(PoisonError::into_inner);
        }
        let was_called = state.calls > 0;
        if was_called {
            (state.calls, state.looking) = (state.calls - 1, state.looking - 1);
        } else {
            state.asleep -= 1;
        }
        (state, was_called)
    }

    /// Takes a seat in the job, or runs the next task. Says whether there was either.
    fn work<'a>(&'a self, mut state: Guard<'a>) -> (Guard<'a>, bool) {
        if let Some(job) = &mut state.job
            && let Some(seat) = job.seats.next()
        {
            job.inside += 1;
            let work = job.work;
            drop(state);
            let panic = catch_unwind(AssertUnwindSafe(|| work(seat))).err();
            state = lock(&self.0.state);
            let job = state.job.as_mut().expect("the owner waits for those inside");
            // One call has returned, so no work is left for latecomers.
            job.seats = 0..0;
            job.inside -= 1;
            job.panic = job.panic.take().or(panic);
            if job.inside == 0 && job.owner_asleep {
                self.0.job_emptied.notify_one();
            }
        } else if !state.task_running
            && state.left_at.is_none()
            && let Some(task) = state.tasks.pop_front()
        {
            state.task_running = true;
            drop(state);
            task(self);
            state = lock(&self.0.state);
            state.task_running = false;
        } else {
            return (state, false);
        }
        if state.awaiting > 0 {
            self.0.changes.fetch_add(1, Ordering::Relaxed);
        }
        (state, true)
    }

    /// Sees to it that `wanted` threads will look at the state, as far as there are any.
    fn call(&self, mut state: Guard<'_>, wanted: usize) {
        state.left_at = None;
        let woken = wanted.saturating_sub(state.looking).min(state.asleep);
        state.asleep -= woken;
        state.calls += woken;
        state.looking += woken;
        // If the system refuses a thread, the others do its share.
        while state.looking < wanted
            && state.workers < self.threads()
            && self.start_worker(&mut state).is_ok()
        {}
        self.0.changes.fetch_add(1, Ordering::Relaxed);
        drop(state);
        for _ in 0..woken {
            self.0.work_came.notify_one();
        }
    }

    fn start_worker(&self, state: &mut State) -> std::io::Result<()> {
        let pool = Self(self.0.clone());
        let thread = std::thread::Builder::new().name("raddle".into()).stack_size(WORKER_STACK);
        thread.spawn(move || pool.serve())?;
        state.workers += 1;
        state.looking += 1;
        Ok(())
    }

    /// Lets go of the lock until the state changes, or for a short while. Says whether it changed.
    fn spin<'a>(&'a self, state: Guard<'a>) -> (Guard<'a>, bool) {
        let seen = self.0.changes.load(Ordering::Relaxed);
        drop(state);
        let start = Instant::now();
        let changed = || self.0.changes.load(Ordering::Relaxed) != seen;
        while !changed() && start.elapsed() < SPIN {
            std::hint::spin_loop();
        }
        (lock(&self.0.state), changed())
    }
}

fn has_stack_to_work() -> bool {
    stack_left().is_some_and(|bytes| bytes >= HELPER_STACK)
}

/// The bytes of stack below the caller, if that is known.
#[cfg(target_os = "linux")]
fn stack_left() -> Option<usize> {
    fn bounds() -> std::ops::Range<usize> {
        let mut attributes = std::mem::MaybeUninit::uninit();
        let (mut low, mut size) = (std::ptr::null_mut(), 0);
        // SAFETY: the attributes are read and destroyed only once they have been filled in.
        unsafe {
            if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
                libc::pthread_attr_getstack(attributes.as_ptr(), &mut low, &mut size);
                libc::pthread_attr_destroy(attributes.as_mut_ptr());
            }
        }
        low.addr()..low.addr() + size
    }
    thread_local!(static BOUNDS: std::ops::Range<usize> = bounds());

    let marker = 0u8;
    let here = (&raw const marker).addr();
    // A coroutine runs on a stack of its own, whose size we cannot know.
    BOUNDS.with(|bounds| bounds.contains(&here).then(|| here - bounds.start))
}

#[cfg(not(target_os = "linux"))]
fn stack_left() -> Option<usize> {
    None
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, AtomicUsize};
    use std::sync::{Barrier, mpsc};

    use super::*;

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
        assert_eq!(lock(&pool.0.state).workers, 0);
        run(&pool, false, |_| ());
        assert_eq!(lock(&pool.0.state).workers, 1);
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
        while lock(&pool.0.state).asleep < 4 {
            std::thread::yield_now();
        }
        assert_eq!(lock(&pool.0.state).looking, 0);
    }

    #[test]
    fn closing_ends_every_worker() {
        let pool = Pool::new(4);
        run(&pool, false, |pool| {
            let all_here = Barrier::new(4);
            pool.share(4, &|_| _ = all_here.wait());
        });
        pool.close();
        while Arc::strong_count(&pool.0) > 1 {
            std::thread::yield_now();
        }
        assert_eq!(lock(&pool.0.state).workers, 0);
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
}
