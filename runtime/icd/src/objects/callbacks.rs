//! Running code when work has ended.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::{Arc, Mutex, mpsc};
use std::task::{Context, Poll, Wake, Waker};

use raddle::Point;

use crate::lock;

type Job = Box<dyn FnOnce() + Send>;

/// Calls `then` once all of `points` are settled, with a failure if any has one. It may run on a
/// device's thread, so it must not wait.
pub fn after(points: Vec<Point>, then: impl FnOnce(raddle::Result<()>) + Send + 'static) {
    Arc::new(After(Mutex::new(Some(Waiting { points, outcome: Ok(()), then: Box::new(then) }))))
        .wake();
}

struct After(Mutex<Option<Waiting>>);

struct Waiting {
    points: Vec<Point>,
    outcome: raddle::Result<()>,
    then: Box<dyn FnOnce(raddle::Result<()>) + Send>,
}

impl Waiting {
    fn is_over(&mut self, waker: &Waker) -> bool {
        while let Some(point) = self.points.last_mut() {
            match Pin::new(point).poll(&mut Context::from_waker(waker)) {
                Poll::Pending => return false,
                Poll::Ready(Err(cause)) => self.outcome = Err(cause),
                Poll::Ready(Ok(())) => {}
            }
            self.points.pop();
        }
        true
    }
}

impl Wake for After {
    fn wake(self: Arc<Self>) {
        let waker = Waker::from(self.clone());
        let over = lock(&self.0).take_if(|waiting| waiting.is_over(&waker));
        if let Some(Waiting { outcome, then, .. }) = over {
            in_turn(Box::new(|| then(outcome)));
        }
    }
}

/// Runs `job` now, or after the one that this thread is in. One command's failure fails the next,
/// and a long chain must not use up the stack.
fn in_turn(job: Job) {
    thread_local!(static DUE: RefCell<Option<VecDeque<Job>>> = const { RefCell::new(None) });

    match DUE.try_with(|due| due.borrow().is_some()) {
        Ok(true) => DUE.with_borrow_mut(|due| due.get_or_insert_default().push_back(job)),
        Ok(false) => {
            DUE.set(Some(VecDeque::new()));
            job();
            while let Some(job) = DUE.with_borrow_mut(|due| due.as_mut()?.pop_front()) {
                job();
            }
            DUE.set(None);
        }
        // The thread is ending.
        Err(_) => job(),
    }
}

/// Runs the program's callback on a thread that does nothing else, so that it may call anything.
pub fn post(callback: impl FnOnce() + Send + 'static) {
    /// With the process that has the thread, which a forked child has not.
    static SENDER: Mutex<Option<(u32, mpsc::Sender<Job>)>> = Mutex::new(None);

    let (process, mut sender) = (std::process::id(), lock(&SENDER));
    if sender.as_ref().is_none_or(|(owner, _)| *owner != process) {
        let (new, jobs) = mpsc::channel::<Job>();
        let thread = std::thread::Builder::new().name("raddle-events".into()).stack_size(8 << 20);
        let started = thread.spawn(|| jobs.into_iter().for_each(|job| job()));
        *sender = started.ok().map(|_| (process, new));
    }
    let known = sender.clone();
    drop(sender);
    match known {
        Some((_, sender)) => sender.send(Box::new(callback)).unwrap_or_else(|unsent| unsent.0()),
        // The system has no thread to give.
        None => callback(),
    }
}
