//! Semaphores. They stay on this rank, so a chain of dispatches needs no word from rank 0.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use raddle_mpi_wire::message::Ticket;
use raddle_mux::{Result, cpu};

#[derive(Default)]
pub struct Semaphore {
    count: cpu::Semaphore,
    /// The highest signal that has been dispatched.
    pub promised: Cell<u64>,
    /// Dispatches, by the value that each waits for.
    waiters: RefCell<BTreeSet<(u64, Ticket)>>,
}

impl Semaphore {
    /// Whether it reached `value` or failed first. If neither has happened, `waiter` is noted.
    pub fn outcome_or_wait(&self, value: u64, waiter: Ticket) -> Option<Result<()>> {
        let outcome = self.count.outcome(value);
        if outcome.is_none() {
            self.waiters.borrow_mut().insert((value, waiter));
        }
        outcome
    }

    /// Takes in a signal, and gives `wake` each dispatch whose wait that settles.
    pub fn settle(&self, value: u64, result: &Result<()>, wake: impl Fn(Ticket)) {
        self.count.settle(value, result);
        let mut waiters = self.waiters.borrow_mut();
        while let Some(&(_, waiter)) =
            waiters.first().filter(|it| self.count.outcome(it.0).is_some())
        {
            waiters.pop_first();
            wake(waiter);
        }
    }
}
