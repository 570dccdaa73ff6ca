//! Holds back `exit` while a thread is in LLVM, whose destructors would pull its state away.
//!
//! `exit` first drops its thread's locals, and then runs its handlers from the latest. LLVM adds
//! handlers as it is loaded and as its parts are first used, and those come before any of ours. So
//! the main thread waits in a local's destructor. Another thread's locals are dropped when it merely
//! ends, so for such a one there are only handlers, which the first few uses each add again.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use super::LlvmError;

const REGISTRATIONS: u32 = 16;

static USERS: AtomicU32 = AtomicU32::new(0);
static IS_EXITING: AtomicBool = AtomicBool::new(false);

extern "C" fn wait_for_users() {
    IS_EXITING.store(true, SeqCst);
    while USERS.load(SeqCst) != 0 {
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// If this is the main thread, has its `exit` wait before it runs any handler.
pub extern "C" fn guard_main_thread() {
    struct Guard;

    impl Drop for Guard {
        fn drop(&mut self) {
            // Otherwise the program's own handlers may still compile.
            if USERS.load(SeqCst) != 0 {
                wait_for_users();
            }
        }
    }

    thread_local!(static GUARD: Guard = const { Guard });
    #[cfg(target_os = "linux")]
    // SAFETY: neither call has conditions.
    if unsafe { libc::syscall(libc::SYS_gettid) == libc::getpid().into() } {
        _ = GUARD.try_with(|_| ());
    }
}

/// For a main thread that never makes a module.
#[cfg(target_os = "linux")]
#[used]
// SAFETY: the section holds such functions, and this one needs nothing that is set up later.
#[unsafe(link_section = ".init_array")]
static WHEN_LOADED: extern "C" fn() = guard_main_thread;

pub struct InUse;

impl InUse {
    pub fn enter() -> Result<Self, LlvmError> {
        static REGISTERED: AtomicU32 = AtomicU32::new(0);
        extern "C" fn forget_users() {
            USERS.store(0, SeqCst);
        }
        USERS.fetch_add(1, SeqCst);
        let guard = Self;
        if IS_EXITING.load(SeqCst) {
            return Err(LlvmError::Exiting);
        }
        if REGISTERED
            .fetch_update(SeqCst, SeqCst, |count| (count < REGISTRATIONS).then_some(count + 1))
            .is_ok()
        {
            // SAFETY: both handlers touch only atomics, and our code is never unloaded.
            unsafe {
                libc::atexit(wait_for_users);
                libc::pthread_atfork(None, None, Some(forget_users));
            }
        }
        Ok(guard)
    }
}

impl Drop for InUse {
    fn drop(&mut self) {
        USERS.fetch_sub(1, SeqCst);
    }
}
