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
    value: u64,
    failure: Option<Error>,
    /// The signals to come that raise it further than any before them.
    expected: VecDeque<(u64, Arc<Ticket>)>,
}

impl Semaphore {
    /// Notes that a dispatch is to signal `value`.
    pub fn expect(&self, value: u64, ticket: &Arc<Ticket>) {
        let mut state = lock(&self.0);
        if state.failure.is_none()
            && value > state.expected.back().map_or(state.value, |last| last.0)
        {
            state.expected.push_back((value, ticket.clone()));
        }
    }

    /// The dispatch that a wait for `value` must follow, unless the wait is settled.
    pub fn source(&self, value: u64) -> Option<Arc<Ticket>> {
        let state = lock(&self.0);
        let index = state.expected.partition_point(|expected| expected.0 < value);
        state.expected.get(index).filter(|_| state.value < value).map(|source| source.1.clone())
    }

    /// Why it will never reach `value`.
    pub fn failure(&self, value: u64) -> Option<Error> {
        let state = lock(&self.0);
        state.failure.as_ref().filter(|_| state.value < value).cloned()
    }

    pub fn settle(&self, value: u64, result: &Result<()>) {
        let state = &mut *lock(&self.0);
        match result {
            _ if state.failure.is_some() => {}
            Ok(()) => {
                state.value = state.value.max(value);
                while state.expected.pop_front_if(|expected| expected.0 <= state.value).is_some() {}
            }
            Err(error) => {
                state.failure = Some(error.clone());
                state.expected.clear();
            }
        }
    }
}
