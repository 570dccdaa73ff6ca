//! Which thread does what, and when it sleeps.

use std::any::Any;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, PoisonError};
use std::time::Instant;

use super::system::{self, Condvar, Mutex, MutexGuard, has_stack_to_work, lock};
use crate::{Error, ErrorKind, Result};

/// After a task was left in vain, this many waits must come before another is.
pub(super) const DOUBT: u32 = 32;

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
    pub(crate) fn new(threads: usize) -> Self {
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
    pub(crate) fn queue(&self, is_small: bool, task: Task) -> Result<()> {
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
    pub(crate) fn run_if_idle<F: FnOnce(&Self)>(&self, task: F) -> Option<F> {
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
    pub(crate) fn close(&self) {
        let mut state = lock(&self.0.state);
        state.closed = true;
        let everyone = state.looking + state.asleep;
        self.call(state, everyone);
    }

    /// Works until `done`, which a queued task makes true, or until there is nothing to do.
    pub(crate) fn help(&self, done: &dyn Fn() -> bool) {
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

    /// How many workers there are, how many of them sleep, and how many threads look for work.
    #[cfg(test)]
    pub(super) fn census(&self) -> [usize; 3] {
        let state = lock(&self.0.state);
        [state.workers, state.asleep, state.looking]
    }

    /// The life of a worker.
    fn serve(&self) {
        let mut state = lock(&self.0.state);
        state.looking -= 1;
        let mut patient = true;
        loop {
            if state.left_at.take_if(|at| system::is_overdue(*at)).is_some() {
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
        let may_be_left = state.left_at.is_some() || state.was_helped && state.doubt == 0;
        state.asleep += 1;
        if may_be_left && !state.is_watched {
            (state.is_watched, state.was_helped) = (true, false);
            state = system::nap(&self.0.work_came, &self.0.state, state, |it| it.calls == 0);
            state.is_watched = false;
        } else {
            while state.calls == 0 {
                state = self.0.work_came.wait(state).unwrap_or_else(PoisonError::into_inner);
            }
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
        system::spawn(move || pool.serve())?;
        state.workers += 1;
        state.looking += 1;
        Ok(())
    }

    /// Lets go of the lock until the state changes, or for a short while. Says whether it changed.
    fn spin<'a>(&'a self, state: Guard<'a>) -> (Guard<'a>, bool) {
        let seen = self.0.changes.load(Ordering::Relaxed);
        drop(state);
        let changed = || self.0.changes.load(Ordering::Relaxed) != seen;
        system::spin_until(changed);
        (lock(&self.0.state), changed())
    }
}
