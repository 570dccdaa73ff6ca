//! Jobs that are submitted together.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::{Error, Job, Result};

/// Jobs that the scheduler sees all at once, so that it can begin with the longest path.
///
/// They count as submitted in the order in which they were added, but each after those that it is
/// [`order`](Self::order)ed after.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub(crate) jobs: Vec<Job>,
    orders: Vec<(usize, usize)>,
}

/// A job's place in its [`Graph`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct JobId(usize);

impl JobId {
    /// How many jobs were added before it.
    pub fn index(self) -> usize {
        self.0
    }
}

impl Graph {
    /// A graph with no jobs.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a job.
    pub fn add(&mut self, job: Job) -> JobId {
        self.jobs.push(job);
        JobId(self.jobs.len() - 1)
    }

    /// Has `then` wait for `first`, and fail if it fails.
    pub fn order(&mut self, first: JobId, then: JobId) {
        self.orders.push((first.0, then.0));
    }

    /// The jobs in an order of submission, each with the places in it of those that it waits for.
    pub(crate) fn sorted(&self) -> Result<Vec<(usize, Vec<usize>)>> {
        let count = self.jobs.len();
        let (mut before, mut after) = (vec![Vec::new(); count], vec![Vec::new(); count]);
        for &(first, then) in &self.orders {
            if first.max(then) >= count {
                return Err(Error::NoSuchJob { job: first.max(then) });
            }
            before[then].push(first);
            after[first].push(then);
        }
        let mut waiting: Vec<_> = before.iter().map(Vec::len).collect();
        let mut free: BinaryHeap<_> =
            (0..count).filter(|&job| waiting[job] == 0).map(Reverse).collect();
        let (mut sorted, mut places) = (Vec::new(), vec![0; count]);
        while let Some(Reverse(job)) = free.pop() {
            places[job] = sorted.len();
            sorted.push((job, before[job].iter().map(|&first| places[first]).collect()));
            for &then in &after[job] {
                waiting[then] -= 1;
                free.extend((waiting[then] == 0).then_some(Reverse(then)));
            }
        }
        let Some(stuck) = waiting.iter().position(|&count| count > 0) else { return Ok(sorted) };
        // Each stuck job waits for another, so `count` steps back lead into a cycle.
        let back = |&job: &usize| before[job].iter().copied().find(|&first| waiting[first] > 0);
        let start = std::iter::successors(Some(stuck), back).nth(count);
        let others =
            std::iter::successors(start, back).skip(1).take_while(|&job| Some(job) != start);
        let mut jobs: Vec<_> = others.chain(start).collect();
        jobs.sort_unstable();
        Err(Error::Cycle { jobs })
    }
}
