//! Semaphores for a queue that runs its dispatches one at a time. By the contract, a wait is
//! settled before its dispatch gets its turn, so nothing here blocks.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use crate::{Error, Result};

/// A count that only rises, until it fails.
#[derive(Default)]
pub struct Semaphore {
    value: AtomicU64,
    failure: OnceLock<Error>,
    /// Whether the dispatch that signals it last is to stop.
    pub is_cancelled: AtomicBool,
}

impl Semaphore {
    /// Whether it reached `value` or failed first; `None` if neither has happened.
    pub fn outcome(&self, value: u64) -> Option<Result<()>> {
        // The value does not rise after a failure, so it is read second.
        let failure = self.failure.get();
        if self.value.load(Ordering::Acquire) >= value {
            return Some(Ok(()));
        }
        failure.cloned().map(Err)
    }

    /// Takes in the signal of a dispatch that has ended with `result`.
    pub fn settle(&self, value: u64, result: &Result<()>) {
        match result {
            Ok(()) if self.failure.get().is_none() => {
                self.value.fetch_max(value, Ordering::Release);
            }
            Ok(()) => {}
            Err(error) => {
                self.failure.get_or_init(|| error.clone());
            }
        }
    }
}
