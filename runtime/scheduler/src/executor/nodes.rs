//! Unfinished work as a graph. Each command is a node, and so is the *end* of each dispatch.
//!
//! A command waits for those that it conflicts with in memory, and for *fences*: commands that are
//! seen from outside of memory, which keep their place among all that semaphores order them with.
//! An end waits for its commands, and for the ends that its dispatch waits for.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use raddle_mux::Completion;
use smallvec::SmallVec;

use super::effects::{Effect, Garbage};
use super::node::{End, Node, Nodes, Points, Semaphore, Task};
use super::order::Earlier;
use super::run::Run;
use super::state::State;
use crate::bytes::overlap;
use crate::division::Division;
use crate::objects::Store;
use crate::step::Commands;
use crate::terms::{Admission, Cause, NodeId, Terms};
use crate::{Error, Event, Result, Strategy};

pub(super) struct Dispatch {
    pub commands: Arc<Commands>,
    /// One for each launch.
    pub divisions: SmallVec<[Result<Arc<Division>>; 1]>,
    pub strategy: Strategy,
    pub job: Option<Box<Admission>>,
    pub waits: Points,
    pub signals: Points,
    pub done: Completion,
}

impl State {
    pub fn admit(&mut self, dispatch: Dispatch) {
        let Dispatch { commands, divisions, strategy, job, waits, signals, done } = dispatch;
        let first = self.next_node;
        let mut ends: Nodes =
            waits.iter().filter_map(|(semaphore, value)| semaphore.source(*value)).collect();
        let mut failed = waits.iter().find_map(|(semaphore, value)| semaphore.failure(*value));
        let mut fences = Nodes::new();
        for end in &ends {
            if let Some(Node { task: Task::End(end), .. }) = self.nodes.get(end) {
                fences.extend(end.fences.iter().copied().filter(|it| self.nodes.contains_key(it)));
            }
        }
        let (mut batch, mut terms_and_seat) = ((0, 1), None);
        if let Some(job) = job {
            let Admission { terms, after, follows, stated, seat, batch: place } = *job;
            fences.extend(follows.iter().filter_map(|it| Some(it.nodes.get()?.end - 1)));
            failed = failed.or_else(|| follows.iter().find_map(|it| it.failure.get().cloned()));
            for point in after {
                let gate = self.add(Task::Gate, &mut Earlier::new(), None);
                self.effects.push(Effect::Watch(gate, point));
                fences.push(gate);
            }
            self.garbage.extend((!stated.is_empty()).then(|| Garbage::other(stated)));
            (batch, terms_and_seat) = (place, Some((terms, Some(seat))));
        }
        fences.sort_unstable();
        fences.dedup();
        let terms = terms_and_seat.as_ref().map(|(terms, _)| terms.clone());

        let (mut divisions, mut since_fence) = (divisions.into_iter(), self.next_node);
        for (index, step) in commands.steps.iter().enumerate() {
            let id = self.next_node;
            let mut run = Box::new(Run::new(id, commands.clone(), index, terms.clone()));
            if step.launch().is_some() {
                match divisions.next().expect("each launch has one") {
                    Ok(division) => run.set_launch(
                        division,
                        strategy,
                        self.launches_admitted,
                        self.frame.number,
                    ),
                    Err(error) => failed = failed.or_else(|| Some(Cause::new(error))),
                }
                self.launches_admitted += 1;
            }
            let mut earlier: Earlier = fences.iter().map(|&fence| (fence, true)).collect();
            if step.is_fence() {
                earlier.extend(ends.drain(..).chain(since_fence..id).map(|node| (node, true)));
                (fences, since_fence) = ([id].into_iter().collect(), id + 1);
            }
            let spoiled = self.follow_memory(id, &run, &mut earlier);
            self.add(Task::Run(run), &mut earlier, failed.clone().or(spoiled));
        }

        let id = self.next_node;
        let mut earlier = ends
            .into_iter()
            .chain(fences.iter().copied())
            .chain(first..id)
            .map(|it| (it, true))
            .collect();
        signals.iter().for_each(|(semaphore, value)| semaphore.expect(*value, &id));
        let end = End {
            first,
            done: Some(done),
            waits,
            signals,
            fences,
            job: terms_and_seat,
            is_frame: false,
        };
        self.add(Task::End(end), &mut earlier, failed);
        self.order.sweep(|node| self.nodes.contains_key(&node));
        if let Some(terms) = terms {
            terms.nodes.get_or_init(|| first..id + 1);
        }
        self.garbage.push(Garbage::Commands(commands));
        match batch {
            (_, 1) => {}
            (0, _) => self.open_graphs += 1,
            (place, count) if place + 1 == count => {
                self.open_graphs -= 1;
                self.measure_paths();
            }
            _ => {}
        }
    }

    /// Adds what `run` conflicts with, and gives the failure that it inherits from a job that has
    /// ended.
    fn follow_memory(
        &mut self,
        id: NodeId,
        run: &Run,
        earlier: &mut Earlier,
    ) -> Option<Arc<Cause>> {
        let (known, mut spoiled) = (earlier.len(), None);
        for [reads, writes] in run.addresses() {
            if reads != writes {
                self.order.read(id, &reads, earlier, |node| self.nodes.contains_key(&node));
            }
            self.order.write(id, &writes, earlier);
            spoiled = spoiled.or_else(|| self.spoiled(&reads).or_else(|| self.spoiled(&writes)));
        }
        for (node, spreads) in &mut earlier[known..] {
            *spreads &= self
                .nodes
                .get(node)
                .is_some_and(|it| !it.doom.as_ref().is_some_and(|it| it.1.is_told()));
        }
        spoiled
    }

    /// A failure of a job that was to write some of these addresses, of which the program has not
    /// been told.
    pub fn spoiled(&mut self, addresses: &Range<u64>) -> Option<Arc<Cause>> {
        self.spoiled.retain(|(_, cause)| !cause.is_told());
        self.spoiled.iter().find(|(bytes, _)| overlap(bytes, addresses)).map(|it| it.1.clone())
    }

    pub fn forget(&mut self, store: &Store) {
        let addresses = store.addresses(&(0..store.size));
        self.spoiled.retain(|(bytes, _)| !overlap(bytes, &addresses));
        self.garbage.extend(self.residency.forget(store).map(Garbage::other));
    }

    /// Admits a step that brings bytes home. No dispatch uses them, so it waits for none.
    pub fn gather(&mut self, commands: Arc<Commands>, done: Completion) {
        let first = self.next_node;
        self.add(
            Task::Run(Box::new(Run::new(first, commands, 0, None))),
            &mut Earlier::new(),
            None,
        );
        let end = End { first, done: Some(done), ..End::default() };
        self.add(Task::End(end), &mut [(first, true)].into_iter().collect(), None);
    }

    pub fn end_frame(&mut self, done: Completion) {
        let (id, start) = (self.next_node, self.frame.start);
        // The node before the frame's first is the end of the last frame.
        let is_awaited = |(&node, it): (&NodeId, &Node)| {
            (node + 1 >= start && matches!(it.task, Task::End(_))).then_some((node, node >= start))
        };
        let mut earlier = match id - start < self.nodes.len() as u64 {
            true => (start.saturating_sub(1)..id)
                .filter_map(|it| is_awaited(self.nodes.get_key_value(&it)?))
                .collect(),
            false => self.nodes.iter().filter_map(is_awaited).collect(),
        };
        let failure = self.frame.failure.take();
        self.add(
            Task::End(End { first: id, done: Some(done), is_frame: true, ..End::default() }),
            &mut earlier,
            failure,
        );
        self.frame.number += 1;
        self.frame.start = id + 1;
    }

    fn add(&mut self, task: Task, earlier: &mut Earlier, failure: Option<Arc<Cause>>) -> NodeId {
        let id = self.next_node;
        self.next_node += 1;
        // Of two edges to one node, that which spreads failure is kept.
        earlier.sort_unstable_by(|a, b| b.cmp(a));
        earlier.dedup_by_key(|(node, _)| *node);
        let mut waiting = 0;
        for &(node, spreads) in earlier.iter() {
            if let Some(node) = self.nodes.get_mut(&node) {
                node.dependents.push((id, spreads));
                waiting += 1;
            }
        }
        let doom = failure.map(|cause| (id, cause));
        self.nodes.insert(id, Node { task, waiting, dependents: SmallVec::new(), doom });
        if waiting == 0 {
            self.due.push_back(id);
        }
        id
    }

    /// Starts on a node that waits for no other.
    pub fn begin(&mut self, id: NodeId) {
        let Some(node) = self.nodes.get_mut(&id) else { return };
        match &mut node.task {
            Task::Gate => {}
            Task::Run(_) if node.doom.is_some() => self.finish(id),
            Task::Run(_) => self.place(id),
            Task::End(end) => {
                if let Some(cause) = end.waits.iter().find_map(|(it, value)| it.failure(*value)) {
                    node.doom = Some((0, cause));
                }
                let cause = node.doom.as_ref().map(|(_, cause)| cause);
                end.signals.iter().for_each(|(semaphore, value)| semaphore.decide(*value, cause));
                let late = end
                    .job
                    .as_ref()
                    .and_then(|it| Instant::now().checked_duration_since(it.0.deadline?));
                if let Some(late) = late {
                    self.events.send(&Event::Deadline { late });
                }
                if let Some(cause) = cause.filter(|_| !end.is_frame) {
                    match &end.job {
                        Some((terms, _)) => _ = terms.failure.set(cause.clone()),
                        // From here on, `core` passes it to whoever uses the dispatch's buffers.
                        None => _ = cause.tell(),
                    }
                    self.events.send(&Event::Failed(cause.error.clone()));
                }
                let result = cause.map_or(Ok(()), |cause| Err(cause.error.clone().into()));
                let seat = end.job.as_mut().and_then(|(_, seat)| seat.take());
                self.effects.extend(end.done.take().map(|done| Effect::Report {
                    end: id,
                    done,
                    result,
                    seat,
                }));
            }
        }
    }

    /// Ends a node, which has failed if it is doomed.
    pub fn finish(&mut self, id: NodeId) {
        let Some(Node { task, dependents, doom, .. }) = self.nodes.remove(&id) else { return };
        for (dependent, spreads) in dependents {
            self.release(dependent, doom.as_ref().filter(|_| spreads));
        }
        let cause = doom.map(|(_, cause)| cause);
        match task {
            Task::Gate => {}
            Task::Run(run) => {
                if let Some(cause) =
                    cause.as_ref().filter(|it| run.terms.is_some() && !it.is_told())
                {
                    for [_, writes] in run.addresses() {
                        if !writes.is_empty()
                            && self.spoiled.iter().all(|it| it.0 != writes || it.1.is_told())
                        {
                            self.spoiled.push((writes, cause.clone()));
                        }
                    }
                }
                self.close(id, run, cause.is_none());
            }
            Task::End(end) => {
                end.signals.iter().for_each(|(semaphore, value)| semaphore.settle(*value));
                if id >= self.frame.start && self.frame.failure.is_none() {
                    self.frame.failure = cause;
                }
            }
        }
    }

    fn release(&mut self, id: NodeId, doom: Option<&(NodeId, Arc<Cause>)>) {
        let Some(node) = self.nodes.get_mut(&id) else { return };
        if let Some((origin, cause)) = doom {
            node.doom(*origin, cause);
        }
        node.waiting -= 1;
        if node.waiting == 0 {
            self.due.push_back(id);
        }
    }

    pub fn gate_settled(&mut self, id: NodeId, outcome: raddle_core::Result<()>) {
        if let (Some(gate), Err(error)) = (self.nodes.get_mut(&id), outcome) {
            gate.doom(id, &Cause::new(error.into()));
        }
        self.finish(id);
    }

    /// Fails what of a job has not begun or can be stopped, and says whether there was any.
    pub fn cancel(&mut self, terms: &Terms, cause: &Arc<Cause>) -> bool {
        terms.nodes.get().is_some_and(|nodes| self.cancel_nodes(nodes.clone(), cause))
    }

    /// The same for the dispatch that is to bring a semaphore to `value`.
    pub fn cancel_dispatch(&mut self, semaphore: &Semaphore, value: u64) {
        if let Some(id) = semaphore.source(value)
            && let Some(Node { task: Task::End(end), .. }) = self.nodes.get(&id)
        {
            self.cancel_nodes(end.first..id + 1, &Cause::new(Error::Cancelled));
        }
    }

    fn cancel_nodes(&mut self, nodes: Range<NodeId>, cause: &Arc<Cause>) -> bool {
        let (end, mut stopped_any) = (nodes.end - 1, false);
        for id in nodes {
            let is_interrupted = self.interrupt(id);
            let Some(node) = self.nodes.get_mut(&id).filter(|it| it.doom.is_none()) else {
                continue;
            };
            match &node.task {
                Task::End(_) => continue,
                Task::Gate => {
                    node.doom(id, cause);
                    self.finish(id);
                }
                // Later nodes rely on it to wait for earlier ones, so it stays. The job need not.
                Task::Run(_) if node.waiting > 0 => {
                    node.doom(id, cause);
                    node.dependents.retain(|(dependent, _)| *dependent != end);
                    self.release(end, Some(&(id, cause.clone())));
                }
                Task::Run(_) => match self.has_all_begun(id) && !is_interrupted {
                    true => continue,
                    false => self.fail(id, cause),
                },
            }
            stopped_any = true;
        }
        stopped_any
    }

    /// Fails a job whose deadline has passed, unless some of it has begun.
    pub fn expire(&mut self, terms: &Terms) {
        if !terms.has_begun.load(Ordering::Relaxed) {
            self.cancel(terms, &Cause::new(Error::Deadline));
        }
    }
}
