//! Parts: they are cut from a plan as members become free, wait for their data, and run.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::atomic::Ordering;
use std::time::Instant;

use raddle_core::{Capabilities, Point};

use super::claims::Claims;
use super::effects::{Effect, Garbage};
use super::node::{Node, Semaphore, Task};
use super::record::Assignment;
use super::residency::Transfer;
use super::run::{Copies, Part, PartId, Run};
use super::state::State;
use crate::bytes::length;
use crate::plan::Placement;
use crate::step::Step;
use crate::strategies::hybrid;
use crate::terms::{Cause, NodeId};
use crate::{Error, Result};

impl State {
    pub fn fill_lanes(&mut self) {
        let clerk = self.clerk();
        for member in if self.is_paused { clerk } else { 0 }..=clerk {
            while let lane = &mut self.lanes[member]
                && lane.parts < lane.depth
                && let Some(&Reverse(ticket)) = lane.queue.peek()
            {
                let run = self.nodes.get_mut(&ticket.node).and_then(Node::run_mut);
                let (slabs, has_more) =
                    run.map_or((None, false), |run| (run.take(member), run.has_work_for(member)));
                if !has_more {
                    lane.queue.pop();
                    self.is_stirred |= !self.ready.is_empty();
                }
                if let Some(slabs) = slabs {
                    self.open_part(ticket.node, member, slabs);
                }
            }
        }
    }

    pub fn open_part(&mut self, node: NodeId, member: usize, mut slabs: Range<u64>) {
        let (run, is_at_home) = (self.run(node), self.members[member].is_at_home);
        let claims = if !is_at_home {
            let end = slabs.end;
            match self.fitted(run, member, &mut slabs) {
                Ok(claims) if slabs.end == end => Box::new(claims),
                Ok(claims) => {
                    self.give_back(node, member, slabs.end..end);
                    Box::new(claims)
                }
                Err(error) => {
                    self.run_mut(node).left.push((Some(member), slabs.start..end));
                    return self.displace(node, member, Some(error));
                }
            }
        } else if self.is_all_at_home(run) {
            Box::default()
        } else {
            Box::new(Claims::new(run, &slabs, true))
        };
        self.run_mut(node).outstanding += 1;
        self.lanes[member].parts += 1;
        let part =
            Part { node, member, slabs, claims, has_room: false, work: None, is_cancelled: false };
        self.parts.insert(self.next_part, part);
        self.staging.push(self.next_part);
        self.next_part += 1;
    }

    /// Returns slabs to their member's queue.
    pub fn give_back(&mut self, node: NodeId, member: usize, slabs: Range<u64>) {
        let run = self.run_mut(node);
        run.left.insert(0, (Some(member), slabs));
        let ticket = run.ticket;
        self.lanes[member].queue.push(Reverse(ticket));
        self.is_stirred = true;
    }

    /// The claims of as many of `slabs` as fit on a member. If not all do, they take half its room
    /// at most, so that the next part's data can move while they run.
    fn fitted(&self, run: &Run, member: usize, slabs: &mut Range<u64>) -> Result<Claims> {
        let (device, room) = (&self.members[member].device, self.residency.room(member));
        let largest = device.info().max_buffer_bytes;
        let cuttable = run.launch().filter(|(_, it)| it.obstacle.is_none() && it.copied.is_empty());
        let cuttable = cuttable
            .filter(|_| !run.uses_copies && self.members[member].has(Capabilities::GROUP_RANGES));
        let (mut claims, mut wanted) = (Claims::new(run, slabs, false), room);
        while let Some((_, division)) = cuttable.filter(|_| !claims.fit(wanted, largest))
            && length(slabs) > division.grain()
        {
            slabs.end = slabs.start + (length(slabs) / 2).next_multiple_of(division.grain());
            let halved = Claims::new(run, slabs, false);
            let is_no_help = halved.size() == claims.size() && claims.fit(room, largest);
            (claims, wanted) = (halved, if is_no_help { room } else { room / 2 });
        }
        if claims.fit(room, largest) {
            claims.widen(room, largest);
            return Ok(claims);
        }
        let cure = match run.launch().and_then(|(_, division)| division.obstacle) {
            Some(reason) => format!("it cannot be cut up, since {reason}"),
            None => "use smaller buffers, or state the ranges that its parts touch".into(),
        };
        let kernel = run.launch().map_or_else(String::new, |(launch, _)| launch.name());
        let room = if claims.size() > room { room } else { largest };
        Err(Error::DoesNotFit {
            kernel,
            bytes: claims.size(),
            device: device.to_string(),
            room,
            cure,
        })
    }

    /// Finds room and data for the parts that wait, and starts those that have both.
    pub fn stage(&mut self) {
        let mut index = 0;
        while let Some(&id) = self.staging.get(index) {
            let mut part = self.parts.remove(&id).expect("it is staging");
            let (node, outcome) = (part.node, self.supply(&mut part));
            self.parts.insert(id, part);
            match outcome {
                Ok(false) => index += 1,
                Ok(true) => self.start(index),
                Err(error) => {
                    self.fail(node, &Cause::new(error));
                    index = 0;
                }
            }
        }
    }

    /// Says whether the part has all that it needs.
    fn supply(&mut self, part: &mut Part) -> Result<bool> {
        if !part.has_room && !self.members[part.member].is_at_home {
            part.has_room = self.residency.acquire(part.member, &mut part.claims, false);
            if !part.has_room {
                self.commit_held(part.member);
                part.has_room = self.residency.acquire(part.member, &mut part.claims, true);
                self.send_transfers(None);
                self.garbage.extend(self.residency.evicted.drain(..).map(|allocation| {
                    self.statistics.devices[part.member].evictions += 1;
                    Garbage::other(allocation)
                }));
            }
            if !part.has_room {
                return Ok(false);
            }
        }
        let mut is_ready = Ok(true);
        for claim in &part.claims.list {
            match self.residency.fetch(claim, &self.history) {
                Ok(is_there) => is_ready = is_ready.map(|all| all && is_there),
                Err((bytes, member)) => {
                    is_ready = Err(self.data_lost(part.node, &claim.store, bytes, member))
                }
            }
        }
        self.send_transfers(Some(part.node));
        is_ready
    }

    fn send_transfers(&mut self, node: Option<NodeId>) {
        let transfers = std::mem::take(&mut self.residency.transfers);
        if let Some(node) = node.filter(|_| !transfers.is_empty()) {
            self.run_mut(node).outstanding += transfers.len();
        }
        self.effects.extend(transfers.into_iter().map(|it| Effect::Transfer(Box::new(it), node)));
    }

    /// Starts the part that has this place among those that are staging.
    fn start(&mut self, index: usize) {
        let id = self.staging[index];
        let node = self.parts[&id].node;
        if let Some(terms) = self.run(node).terms.clone() {
            let is_late = || terms.deadline.is_some_and(|deadline| Instant::now() > deadline);
            if !terms.has_begun.load(Ordering::Relaxed) && is_late() {
                // That takes it out of staging.
                return self.expire(&terms);
            }
            terms.has_begun.store(true, Ordering::Relaxed);
        }
        self.staging.remove(index);
        let part = &self.parts[&id];
        for claim in part.claims.list.iter().filter(|claim| claim.is_at_home) {
            self.residency.written_at_home(&claim.store, &claim.touch.writes);
        }
        let run = self.nodes.get_mut(&node).and_then(Node::run_mut).expect("a part has a run");
        if let Step::Gather(_) = run.step() {
            self.drop_part(id);
            return self.settle(node);
        }
        self.effects.push(Effect::Start(id, Assignment::new(run, part)));
    }

    /// Takes in a part that has run.
    pub fn part_succeeded(&mut self, id: PartId, started: f64, copies: Copies) {
        let part = self.take_part(id);
        let (node, now) = (part.node, self.now);
        let started =
            started.max(std::mem::replace(&mut self.lanes[part.member].part_ended, now)).min(now);
        self.account_part(&part, started..now);
        let is_at_home = self.members[part.member].is_at_home;
        let run = self.run_mut(node);
        if let Some(puller) = run.pullers.iter_mut().find(|it| it.member == part.member)
            && let Some(seen) = &mut puller.seen
        {
            let (before, slabs) = (*seen as f64, length(&part.slabs) as f64);
            let seconds = (now - started - puller.latency).max((now - started) / 2.0).max(1e-9);
            puller.pace = (puller.pace * before + seconds) / (before + slabs);
            *seen += length(&part.slabs);
        }
        if run.uses_copies && !run.is_merging {
            run.copies.push((part.slabs.start, copies));
        }
        if is_at_home {
            self.discard(part);
        } else {
            run.held.push(part);
        }
        self.settle(node);
    }

    /// Ends a part's stay on its member's lane.
    pub fn take_part(&mut self, id: PartId) -> Part {
        let mut part = self.parts.remove(&id).expect("a part ends once");
        self.lanes[part.member].parts -= 1;
        self.run_mut(part.node).outstanding -= 1;
        if part.has_room {
            self.residency.free(part.member, std::mem::take(&mut part.claims.scratch));
        }
        self.is_stirred = true;
        part
    }

    /// Removes a part that has changed nothing on its member.
    pub fn drop_part(&mut self, id: PartId) {
        let part = self.take_part(id);
        self.discard(part);
    }

    pub fn discard(&mut self, part: Part) {
        part.claims.list.iter().for_each(|claim| self.residency.unpin(claim));
        if !part.claims.list.is_empty() {
            self.garbage.push(Garbage::Claims(part.claims));
        }
    }

    /// Makes a part's results the only valid copy of those bytes.
    pub fn commit(&mut self, part: Part) {
        part.claims.list.iter().for_each(|claim| self.residency.written_on_member(claim));
        self.discard(part);
    }

    /// Takes the parts that have run on a member and are not committed.
    pub fn take_held(&mut self, member: usize) -> Vec<Part> {
        let runs = self.nodes.values_mut().filter_map(Node::run_mut);
        runs.flat_map(|run| run.held.extract_if(.., |part| part.member == member)).collect()
    }

    fn commit_held(&mut self, member: usize) {
        self.take_held(member).into_iter().for_each(|part| self.commit(part));
    }

    pub fn transfer_succeeded(&mut self, transfer: &Transfer, node: Option<NodeId>, started: f64) {
        let member = transfer.allocation.member;
        let last = std::mem::replace(&mut self.lanes[member].transfer_ended, self.now);
        self.account_transfer(transfer, started.max(last).min(self.now)..self.now);
        if let Some(node) = node {
            let tally = self.run_mut(node).tally(member);
            let total = if transfer.direction.is_inward() {
                &mut tally.bytes_in
            } else {
                &mut tally.bytes_out
            };
            *total += transfer.bytes.count();
        }
    }

    /// Ends a run if nothing is left of it, or else begins its merge if only that is.
    pub fn settle(&mut self, id: NodeId) {
        let is_doomed = self.nodes[&id].doom.is_some();
        let run = self.run_mut(id);
        if run.outstanding > 0 || !run.left.is_empty() {
            return;
        }
        if run.uses_copies && !run.is_merging && !is_doomed {
            run.is_merging = true;
            return self.place(id);
        }
        std::mem::take(&mut run.held).into_iter().for_each(|part| self.commit(part));
        self.finish(id);
    }

    /// Stops the parts of a run on those members that can, and says whether there were any.
    pub fn interrupt(&mut self, id: NodeId) -> bool {
        let mut has_any = false;
        for part in self.parts.values_mut().filter(|part| part.node == id) {
            if self.members[part.member].has(Capabilities::CANCELLING) {
                (part.is_cancelled, has_any) = (true, true);
                self.effects.extend(part.work.clone().map(Effect::Cancel));
            }
        }
        has_any
    }

    pub fn has_all_begun(&self, id: NodeId) -> bool {
        let run = self.run(id);
        run.outstanding > 0
            && run.left.is_empty()
            && self.staging.iter().all(|part| self.parts[part].node != id)
    }

    /// A part that a member has, of the dispatch that is to bring a semaphore to `value`.
    pub fn running_part(&self, semaphore: &Semaphore, value: u64) -> Option<(PartId, Point)> {
        let id = semaphore.source(value)?;
        let Task::End(end) = &self.nodes.get(&id)?.task else { return None };
        let ours = self.parts.iter().filter(|(_, part)| (end.first..id).contains(&part.node));
        // Those that work at home are the ones that a thread can help.
        let ours = ours.filter(|(_, part)| self.members[part.member].is_at_home);
        let (id, work) =
            ours.filter_map(|(id, part)| Some((id, part.work.as_ref()?))).max_by_key(|it| *it.0)?;
        Some((*id, work.point()))
    }
}

impl Run {
    fn has_work_for(&self, member: usize) -> bool {
        let pulls = self.pullers.iter().any(|it| it.member == member);
        self.left.iter().any(|(owner, _)| owner.map_or(pulls, |owner| owner == member))
    }

    /// The next slabs for a member: its own, or else a chunk of those for any puller.
    fn take(&mut self, member: usize) -> Option<Range<u64>> {
        if let Some(index) = self.left.iter().position(|(owner, _)| *owner == Some(member)) {
            return Some(self.left.remove(index).1);
        }
        let at = self.pullers.iter().position(|it| it.member == member)?;
        let unowned = || self.left.iter().enumerate().filter(|(_, (owner, _))| owner.is_none());
        let own = unowned().find(|(_, (_, slabs))| Some(slabs.start) == self.pullers[at].next);
        let is_own = own.is_some();
        let (index, _) = own.or_else(|| unowned().max_by_key(|(_, (_, slabs))| length(slabs)))?;
        let (launch, division) = self.launch()?;
        let was_pulled = matches!(self.plan.as_ref()?.placement, Placement::Pull(..));
        let is_proved = division.obstacle.is_none() && division.copied.is_empty();
        if self.uses_copies || !was_pulled && (!is_proved || self.pullers.len() == 1) {
            return Some(self.left.remove(index).1);
        }
        let left = self.left.iter().filter(|it| it.0.is_none()).map(|it| length(&it.1)).sum();
        let size = hybrid::chunk(&self.pullers, &self.pullers[at], left, launch.shape.slabs());
        if size == 0 {
            self.pullers.remove(at);
            return None;
        }
        let (grain, free) = (division.grain(), &mut self.left[index].1);
        let chunk;
        if is_own {
            chunk = free.start..free.end.min(free.start + size.next_multiple_of(grain));
            free.start = chunk.end;
        } else {
            chunk = free.start.max(free.end.saturating_sub(size) / grain * grain)..free.end;
            free.end = chunk.start;
        }
        self.pullers[at].next = (is_own && !free.is_empty()).then_some(free.start);
        if free.is_empty() {
            self.left.remove(index);
        }
        Some(chunk)
    }
}
