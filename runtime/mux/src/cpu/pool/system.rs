//! What the pool needs of the system. The model has its own in place of this.

use std::sync::PoisonError;
pub use std::sync::{Condvar, Mutex, MutexGuard};
use std::time::{Duration, Instant};

pub(super) use crate::lock;

/// How long a thread looks for work before it sleeps: a few times the cost of waking it.
const SPIN: Duration = Duration::from_micros(100);
/// How long a task is left for a waiting thread, and how often a worker looks.
const GRACE: Duration = Duration::from_micros(20);
const NAP: Duration = Duration::from_micros(150);
const WORKER_STACK: usize = 16 << 20;
/// The stack that a waiting thread must have left, to be given work.
const HELPER_STACK: usize = 1 << 20;

pub fn spawn(worker: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
    std::thread::Builder::new()
        .name("raddle".into())
        .stack_size(WORKER_STACK)
        .spawn(worker)
        .map(drop)
}

pub fn is_overdue(left_at: Instant) -> bool {
    left_at.elapsed() > GRACE
}

/// Sleeps while `is_idle`, for a short time at most.
pub fn nap<'a, T>(
    bed: &Condvar,
    _: &'a Mutex<T>,
    state: MutexGuard<'a, T>,
    is_idle: fn(&mut T) -> bool,
) -> MutexGuard<'a, T> {
    bed.wait_timeout_while(state, NAP, is_idle).unwrap_or_else(PoisonError::into_inner).0
}

/// Spins for a short time at most.
pub fn spin_until(changed: impl Fn() -> bool) {
    let start = Instant::now();
    while !changed() && start.elapsed() < SPIN {
        std::hint::spin_loop();
    }
}

pub fn has_stack_to_work() -> bool {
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
