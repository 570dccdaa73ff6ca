//! A semaphore as the dispatches that are to signal it, for targets that run several at once.

use std::collections::VecDeque;
use std::sync::Mutex;

use crate::lock;

/// A semaphore whose signals come from dispatches known as `S`, and which fails with a `C`.
///
/// A signal is [expected](Self::expect) when it is dispatched, [decided](Self::decide) just before
/// its dispatch is reported, and [settled](Self::settle) just after.
#[derive(Debug)]
pub struct Timeline<S, C>(Mutex<State<S, C>>);

#[derive(Debug)]
struct State<S, C> {
    /// These two are decided before a dispatch is reported, since the program may then signal more.
    value: u64,
    failure: Option<C>,
    /// The value as of the dispatches that have been reported. A wait for more follows its source.
    reported: u64,
    /// The signals to come that raise it further than any before them.
    expected: VecDeque<(u64, S)>,
}

impl<S, C> Default for Timeline<S, C> {
    fn default() -> Self {
        Self(Mutex::new(State { value: 0, failure: None, reported: 0, expected: VecDeque::new() }))
    }
}

impl<S: Clone, C: Clone> Timeline<S, C> {
    /// Notes that `source` is to signal `value`.
    pub fn expect(&self, value: u64, source: &S) {
        let mut state = lock(&self.0);
        if state.failure.is_none()
            && value > state.expected.back().map_or(state.reported, |last| last.0)
        {
            state.expected.push_back((value, source.clone()));
        }
    }

    /// The dispatch that a wait for `value` must follow, unless the wait is settled.
    pub fn source(&self, value: u64) -> Option<S> {
        let state = lock(&self.0);
        let index = state.expected.partition_point(|expected| expected.0 < value);
        state.expected.get(index).filter(|_| state.reported < value).map(|source| source.1.clone())
    }

    /// Why it will never reach `value`.
    pub fn failure(&self, value: u64) -> Option<C> {
        let state = lock(&self.0);
        state.failure.as_ref().filter(|_| state.value < value).cloned()
    }

    /// Takes in a signal whose dispatch is about to be reported.
    pub fn decide(&self, value: u64, failure: Option<&C>) {
        let state = &mut *lock(&self.0);
        match failure {
            _ if state.failure.is_some() => {}
            None => state.value = state.value.max(value),
            Some(cause) => state.failure = Some(cause.clone()),
        }
    }

    /// Notes that it has been.
    pub fn settle(&self, value: u64) {
        let state = &mut *lock(&self.0);
        state.reported = state.reported.max(value.min(state.value));
        while state.expected.pop_front_if(|first| first.0 <= state.reported).is_some() {}
        if let Ok(index) = state.expected.binary_search_by_key(&value, |expected| expected.0) {
            state.expected.remove(index);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_holds_against_a_signal_that_comes_while_it_is_reported() {
        let timeline = Timeline::<char, &str>::default();
        timeline.expect(5, &'a');
        timeline.decide(5, None);
        timeline.expect(10, &'b');
        timeline.decide(10, Some(&"no"));
        timeline.expect(20, &'c');
        timeline.decide(20, None);
        assert_eq!(timeline.source(5), Some('a'));
        timeline.settle(20);
        assert_eq!(timeline.source(6), Some('b'));
        [10, 5].into_iter().for_each(|value| timeline.settle(value));
        let failures = [5, 6, 20].map(|value| timeline.failure(value));
        assert_eq!(failures, [None, Some("no"), Some("no")]);
        assert_eq!(timeline.source(6), None);
    }

    #[test]
    fn a_signal_that_is_settled_is_no_source() {
        let timeline = Timeline::<char, &str>::default();
        timeline.expect(1, &'a');
        timeline.expect(2, &'b');
        timeline.decide(2, Some(&"no"));
        timeline.settle(2);
        assert_eq!([1, 2].map(|value| timeline.source(value)), [Some('a'), None]);
    }
}
