//! A forked child has none of its parent's threads, and may have their locks. Once work has begun,
//! such a child is refused before it takes a lock or calls a target.

use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Error, Result};

static FORKED: AtomicBool = AtomicBool::new(false);

/// Notes that work is about to begin.
pub(crate) fn watch() {
    extern "C" fn in_child() {
        FORKED.store(true, Ordering::Relaxed);
    }
    static WATCHING: Once = Once::new();
    // SAFETY: the handler only stores to an atomic.
    WATCHING.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(in_child)) });
}

/// Fails in such a child.
pub fn check() -> Result<()> {
    if FORKED.load(Ordering::Relaxed) { Err(Error::Forked) } else { Ok(()) }
}
