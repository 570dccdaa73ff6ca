//! A semaphore as the dispatches that are to signal it.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use raddle_mux::{Error, Result};

use crate::lanes::Ticket;
use crate::lock;

#[derive(Default)]
pub struct Semaphore(Mutex<State>);

#[derive(Default)]
struct State {
    /// These two are decided before a dispatch is reported, since the program may then signal more.
    value: u64,
    failure: Option<Error>,
    /// The value as of the dispatches that have been reported. A wait for more follows its source.
    reported: u64,
    /// The signals to come that raise it further than any before them.
    expected: VecDeque<(u64, Arc<Ticket>)>,
}

impl Semaphore {
    /// Notes that a dispatch is to signal `value`.
    pub fn expect(&self, value: u64, ticket: &Arc<Ticket>) {
        let mut state = lock(&self.0);
        if state.failure.is_none()
            && value > state.expected.back().map_or(state.reported, |last| last.0)
        {
            state.expected.push_back((value, ticket.clone()));
        }
    }

    /// The dispatch that a wait for `value` must follow, unless the wait is settled.
    pub fn source(&self, value: u64) -> Option<Arc<Ticket>> {
        let state = lock(&self.0);
        let index = state.expected.partition_point(|expected| expected.0 < value);
        state.expected.get(index).filter(|_| state.reported < value).map(|source| source.1.clone())
    }

    /// Why it will never reach `value`.
    pub fn failure(&self, value: u64) -> Option<Error> {
        let state = lock(&self.0);
        state.failure.as_ref().filter(|_| state.value < value).cloned()
    }

    /// Takes in a signal whose dispatch is about to be reported.
    pub fn decide(&self, value: u64, result: &Result<()>) {
        let state = &mut *lock(&self.0);
        match result {
            _ if state.failure.is_some() => {}
            Ok(()) => state.value = state.value.max(value),
            Err(error) => state.failure = Some(error.clone()),
        }
    }

    /// Notes that it has been.
    pub fn settle(&self, value: u64) {
        let state = &mut *lock(&self.0);
        state.reported = state.reported.max(value.min(state.value));
        let is_over = |it: &mut (u64, _)| it.0 <= state.reported || it.0 == value;
        while state.expected.pop_front_if(is_over).is_some() {}
    }
}

#[cfg(test)]
mod tests {
    use raddle_mux::ErrorKind;

    use super::*;

    #[test]
    fn a_failure_holds_against_a_signal_that_comes_while_it_is_reported() {
        let (semaphore, tickets) = (Semaphore::default(), <[Arc<Ticket>; 3]>::default());
        let cause = Error::new(ErrorKind::Callback, "no");
        semaphore.expect(5, &tickets[0]);
        semaphore.decide(5, &Ok(()));
        semaphore.expect(10, &tickets[1]);
        semaphore.decide(10, &Err(cause.clone()));
        semaphore.expect(20, &tickets[2]);
        semaphore.decide(20, &Ok(()));
        assert!(Arc::ptr_eq(&semaphore.source(5).unwrap(), &tickets[0]));
        semaphore.settle(20);
        assert!(Arc::ptr_eq(&semaphore.source(6).unwrap(), &tickets[1]));
        [10, 5].into_iter().for_each(|value| semaphore.settle(value));
        let failures = [5, 6, 20].map(|value| semaphore.failure(value));
        assert_eq!(failures, [None, Some(cause.clone()), Some(cause)]);
        assert!(semaphore.source(6).is_none());
    }
}
