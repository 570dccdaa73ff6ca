//! Checks a semaphore's interleavings, on loom's locks and threads. Loom fails one in which a thread
//! never ends, as after a lost wake-up.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::task::{Wake, Waker};

use loom::thread::spawn;
use raddle_mux::{
    BufferHandle, Capabilities, Command, CommandsHandle, Completion, DeviceInfo, List, MemoryKind,
    Point, SemaphoreHandle, Target,
};
use timeline::{Standing, Timeline, Watch};

use crate::{Device, Error};

#[expect(clippy::duplicate_mod, dead_code, reason = "it is built again on another `sync`")]
#[path = "timeline.rs"]
mod timeline;

mod sync {
    pub use loom::sync::Mutex;

    pub fn lock<T>(mutex: &Mutex<T>) -> loom::sync::MutexGuard<'_, T> {
        mutex.lock().unwrap()
    }

    /// Loom's own `unpark` also wakes a thread that waits for a lock.
    pub mod thread {
        use std::sync::Arc;

        #[derive(Clone, Default)]
        pub struct Thread(Arc<loom::sync::Notify>);

        impl Thread {
            pub fn unpark(&self) {
                self.0.notify();
            }
        }

        loom::thread_local!(static CURRENT: Thread = Thread::default());

        pub fn current() -> Thread {
            CURRENT.with(Thread::clone)
        }

        pub fn park() {
            current().0.wait();
        }

        pub fn park_timeout(_: std::time::Duration) {}
    }
}

/// Counts how often it is woken or, as a target, told to cancel.
#[derive(Default)]
struct Tally(AtomicUsize);

impl Wake for Tally {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, SeqCst);
    }
}

macro_rules! answers {
    ($($call:ident($($argument:ty),*) -> $result:ty = $answer:expr;)*) => {$(
        unsafe fn $call(&self $(, _: $argument)*) -> raddle_mux::Result<$result> {
            Ok($answer)
        }
    )*};
}

// SAFETY: it is given no work.
unsafe impl Target for Tally {
    answers! {
        device_count() -> u32 = 1;
        create_buffer(u32, u64, MemoryKind) -> BufferHandle = BufferHandle(1);
        destroy_buffer(BufferHandle) -> () = ();
        create_semaphore(u32) -> SemaphoreHandle = SemaphoreHandle(1);
        destroy_semaphore(SemaphoreHandle) -> () = ();
        create_commands(u32, List<'_, Command<'_>>) -> CommandsHandle = CommandsHandle(1);
        destroy_commands(CommandsHandle) -> () = ();
        dispatch(u32, CommandsHandle, List<'_, Point>, List<'_, Point>, Completion) -> () = ();
    }

    unsafe fn device_info(&self, _: u32) -> raddle_mux::Result<DeviceInfo> {
        let mut info = raddle_mux::cpu::device_info("model", "", 1);
        info.capabilities = Capabilities::CANCELLING;
        Ok(info)
    }

    unsafe fn cancel(&self, _: u32, _: Point) -> raddle_mux::Result<()> {
        self.0.fetch_add(1, SeqCst);
        Ok(())
    }
}

/// Runs `body` in each interleaving, with a new semaphore and a device that counts its cancels.
fn check(body: fn(Arc<Timeline>, Device, Arc<Tally>)) {
    let cancels = Arc::new(Tally::default());
    let device = Device::of_target("model", cancels.clone()).unwrap().remove(0);
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(3);
    model.check(move || {
        cancels.0.store(0, SeqCst);
        body(Arc::default(), device.clone(), cancels.clone());
    });
}

fn meanwhile(
    timeline: &Arc<Timeline>,
    act: impl FnOnce(&Timeline) + 'static,
) -> loom::thread::JoinHandle<()> {
    let timeline = timeline.clone();
    spawn(move || act(&timeline))
}

#[test]
fn a_waiter_wakes_to_the_lasting_outcome_of_a_race_between_a_signal_and_a_failure() {
    check(|timeline, _, _| {
        let others = [
            meanwhile(&timeline, |it| {
                [1, 2].into_iter().for_each(|value| it.settle(value, &Ok(())))
            }),
            meanwhile(&timeline, |it| it.settle(0, &Err(Error::Abandoned))),
        ];
        let seen = Watch::new(timeline.clone(), 2).wait().is_ok();
        others.into_iter().for_each(|other| other.join().unwrap());
        assert_eq!(timeline.outcome(2).unwrap().is_ok(), seen);
    });
}

#[test]
fn work_that_is_held_is_woken_once_by_a_promise_or_by_the_signal() {
    check(|timeline, device, _| {
        let (wakes, theirs) = (Arc::new(Tally::default()), device.clone());
        let others = [
            meanwhile(&timeline, move |it| {
                it.mirrored(&theirs, 1).unwrap();
                it.promise(&theirs, 1);
            }),
            meanwhile(&timeline, |it| it.settle(1, &Ok(()))),
        ];
        let standing = timeline.standing(1, Some(&device), &Waker::from(wakes.clone()));
        others.into_iter().for_each(|other| other.join().unwrap());
        assert_eq!(wakes.0.load(SeqCst), usize::from(matches!(standing, Standing::Held)));
    });
}

#[test]
fn work_that_is_cancelled_as_it_is_dispatched_is_kept_back_or_stopped() {
    check(|timeline, device, cancels| {
        let other = meanwhile(&timeline, |it| it.cancel(Error::Abandoned));
        let is_sent = timeline.mirrored(&device, 1).map(|_| timeline.promise(&device, 1)).is_ok();
        other.join().unwrap();
        assert_eq!(cancels.0.load(SeqCst) > 0, is_sent);
    });
}
