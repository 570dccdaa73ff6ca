//! The bound on unfinished jobs.

use std::cell::Cell;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use crate::{Error, Result, lock};

thread_local!(static IN_CALLBACK: Cell<bool> = const { Cell::new(false) });

/// Runs the program's code on the scheduler's behalf. Jobs may be waiting for it to return, so
/// what it submits is let past the bound.
pub(crate) fn as_callback<T>(call: impl FnOnce() -> T) -> T {
    struct Restore(bool);

    impl Drop for Restore {
        fn drop(&mut self) {
            IN_CALLBACK.set(self.0);
        }
    }

    let _restore = Restore(IN_CALLBACK.replace(true));
    call()
}

pub(crate) struct Room {
    limit: usize,
    seats: Mutex<Seats>,
    freed: Condvar,
}

#[derive(Default)]
struct Seats {
    taken: usize,
    sleepers: usize,
}

/// One job's place in the queue.
pub(crate) struct Seat(Arc<Room>);

impl Room {
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { limit, seats: Mutex::default(), freed: Condvar::new() })
    }

    /// Takes `count` seats at once. An empty queue has room for any number.
    pub fn take(
        self: &Arc<Self>,
        count: usize,
        may_wait: bool,
    ) -> Result<impl Iterator<Item = Seat>> {
        let mut seats = lock(&self.seats);
        while seats.taken > 0 && seats.taken + count > self.limit {
            if !may_wait {
                return Err(Error::Full { limit: self.limit });
            } else if IN_CALLBACK.get() {
                break;
            }
            seats.sleepers += 1;
            seats = self.freed.wait(seats).unwrap_or_else(PoisonError::into_inner);
            seats.sleepers -= 1;
        }
        seats.taken += count;
        let taken: smallvec::SmallVec<[_; 1]> = (0..count).map(|_| Seat(self.clone())).collect();
        Ok(taken.into_iter())
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut seats = lock(&self.0.seats);
        seats.taken -= 1;
        if seats.sleepers > 0 {
            self.0.freed.notify_all();
        }
    }
}
