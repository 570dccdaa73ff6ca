//! What follows when a part or a transfer does not succeed, or a member goes away.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use raddle_mux::ErrorKind;

use super::claims::Claims;
use super::effects::Garbage;
use super::node::Node;
use super::residency::{Direction, Transfer};
use super::run::{Copies, Part, PartId};
use super::state::State;
use crate::bytes::length;
use crate::objects::Store;
use crate::terms::{Cause, NodeId};
use crate::{DeviceState, Error, Event, Result};

/// How a part or a transfer ended.
pub(super) enum Ending {
    /// Its member did not take it, so nothing of it ran.
    Refused(Error),
    /// Its member was given it at this time.
    Ran(f64, Result<()>),
}

impl State {
    pub fn part_ended(&mut self, id: PartId, ending: Ending, copies: Copies) {
        let Part { node, member, .. } = self.parts[&id];
        let (is_at_home, is_lost) =
            (self.members[member].is_at_home, self.lanes[member].state == DeviceState::Lost);
        let (error, has_run) = match ending {
            Ending::Ran(started, Ok(())) if is_at_home || !is_lost => {
                self.keep_variables(node, member);
                return self.part_succeeded(id, started, copies);
            }
            // Its results are gone with the member.
            Ending::Ran(_, Ok(())) => (None, true),
            Ending::Ran(_, Err(error)) => (Some(error), true),
            Ending::Refused(error) => (Some(error), false),
        };
        let part = self.take_part(id);
        let kind = error.as_ref().map_or(ErrorKind::DeviceLost, Error::kind);
        match (error, kind) {
            (Some(error), _) if member == self.clerk() => {
                self.discard(part);
                self.fail(node, &Cause::new(error));
            }
            (error, ErrorKind::DeviceLost) => {
                let harm = has_run.then(|| self.harm_done(&part)).flatten();
                self.retry(part, harm);
                error.into_iter().for_each(|cause| self.lose(member, cause));
                self.displace(node, member, None);
            }
            (_, ErrorKind::OutOfMemory) if !has_run && !is_at_home => {
                self.retry(part, None);
                self.shrink(member);
            }
            (error, _)
                if !has_run || matches!(kind, ErrorKind::Compile | ErrorKind::Unsupported) =>
            {
                self.retry(part, None);
                self.displace(node, member, error);
            }
            (error, _) => {
                self.keep_variables(node, member);
                let error = error.map(|error| self.explained(&part, error));
                self.spoil(part);
                error.into_iter().for_each(|error| self.fail(node, &Cause::new(error)));
            }
        }
    }

    /// A part that was held to stated bytes sees those as its whole buffer, and so does its fault.
    fn explained(&self, part: &Part, error: Error) -> Error {
        let Some((launch, division)) = self.run(part.node).launch() else { return error };
        let stated = |(index, _)| {
            Some(format!("{:?} of argument {index}", division.stated(&part.slabs, index)?))
        };
        let stated: Vec<_> = launch.memories().filter_map(stated).collect();
        if stated.is_empty() || error.kind() != ErrorKind::Fault {
            return error;
        }
        Error::BeyondStated {
            stated: stated.join(" and "),
            fault: raddle_mux::Error::from(error).message,
        }
    }

    fn keep_variables(&self, node: NodeId, member: usize) {
        if let Some(keeper) = self.run(node).launch().and_then(|(launch, _)| launch.kernel.keeper())
        {
            keeper.get_or_init(|| member);
        }
    }

    /// Why a part that may have begun on a lost member cannot run again, if it cannot.
    fn harm_done(&self, part: &Part) -> Option<Error> {
        let (run, member) = (self.run(part.node), &self.members[part.member]);
        let (launch, _) = run.launch()?;
        if launch.kernel.prints {
            let problem =
                format!("{} was lost, and to run it again might print twice", member.device);
            return Some(Error::NoDevice { kernel: launch.name(), problem });
        }
        // At home it worked in place, and may have changed its own input.
        let claims = member.is_at_home.then(|| Claims::new(run, &part.slabs, true))?;
        let reads = |store: &Store| {
            let mut of_store = launch.memories().filter(|(_, span)| span.store.is(store));
            of_store.any(|(index, _)| launch.shape.uses[index].usage().reads)
        };
        let claim = claims
            .list
            .iter()
            .find(|it| reads(&it.store) && !it.touch.writes.common(&it.touch.needs).is_empty())?;
        Some(self.data_lost(part.node, &claim.store, claim.touch.writes.span(), part.member))
    }

    /// Returns a part's slabs to its member's queue, or fails its run with `harm`.
    fn retry(&mut self, part: Part, harm: Option<Error>) {
        let Part { node, member, .. } = part;
        let slabs = part.slabs.clone();
        self.discard(part);
        match harm {
            Some(error) => self.fail(node, &Cause::new(error)),
            None if self.nodes[&node].doom.is_some() => self.settle(node),
            None => self.give_back(node, member, slabs),
        }
    }

    /// A part that failed may have written anything that it could. All members must still agree on
    /// what that is.
    fn spoil(&mut self, mut part: Part) {
        for claim in &mut part.claims.list {
            claim.touch.writes = self.residency.valid_writes(claim);
        }
        self.commit(part);
    }

    /// Drops the parts of a run that have not begun, and fails it once the others have ended.
    pub fn fail(&mut self, id: NodeId, cause: &Arc<Cause>) {
        let Some(node) = self.nodes.get_mut(&id) else { return };
        node.doom(id, cause);
        self.run_mut(id).left.clear();
        self.unstage(|part| part.node == id).into_iter().for_each(|part| self.discard(part));
        self.settle(id);
    }

    fn unstage(&mut self, picks: impl Fn(&Part) -> bool) -> Vec<Part> {
        let picked: Vec<_> = self.staging.extract_if(.., |id| picks(&self.parts[id])).collect();
        picked.into_iter().map(|id| self.take_part(id)).collect()
    }

    /// Has what a run had left for a member planned again. With a `refusal`, the member is not asked
    /// again.
    pub fn displace(&mut self, id: NodeId, member: usize, refusal: Option<Error>) {
        let Some(run) = self.nodes.get_mut(&id).and_then(Node::run_mut) else { return };
        let mut had_some = run.pullers.iter().any(|it| it.member == member);
        for (owner, _) in run.left.iter_mut().filter(|(owner, _)| *owner == Some(member)) {
            (*owner, had_some) = (None, true);
        }
        run.refusals.extend(refusal.map(|error| (member, error)));
        if had_some && !run.left.is_empty() {
            run.pullers.clear();
            self.place(id);
            self.is_stirred = true;
        }
    }

    pub fn set_enabled(&mut self, member: usize, is_enabled: bool) {
        if self.lanes[member].state != DeviceState::Lost {
            self.lanes[member].state =
                if is_enabled { DeviceState::Enabled } else { DeviceState::Disabled };
            if !is_enabled {
                self.vacate(member);
            }
        }
    }

    /// Takes from a member all that it has not begun.
    fn vacate(&mut self, member: usize) {
        self.unstage(|part| part.member == member)
            .into_iter()
            .for_each(|part| self.retry(part, None));
        for Reverse(ticket) in std::mem::take(&mut self.lanes[member].queue) {
            self.displace(ticket.node, member, None);
        }
    }

    fn lose(&mut self, member: usize, cause: Error) {
        if std::mem::replace(&mut self.lanes[member].state, DeviceState::Lost) != DeviceState::Lost
        {
            self.events
                .send(&Event::DeviceLost { device: self.members[member].device.clone(), cause });
            self.garbage.push(Garbage::other(self.residency.lose(member)));
        }
        for part in self.take_held(member) {
            let Some(run) = self.nodes.get_mut(&part.node).and_then(Node::run_mut) else {
                continue;
            };
            if run.is_merging {
                // Its copies are being merged, so only what it wrote in place is gone.
                self.commit(part);
                continue;
            }
            run.copies.retain(|(start, _)| *start != part.slabs.start);
            run.tally(member).slabs -= length(&part.slabs);
            let groups = run.launch().map_or(0, |(launch, _)| launch.shape.groups_in(&part.slabs));
            run.commands.groups_done.fetch_sub(groups, Ordering::Relaxed);
            self.retry(part, None);
        }
        self.vacate(member);
    }

    /// Keeps less on a member that ran out of memory, and cuts its waiting parts to fit.
    fn shrink(&mut self, member: usize) {
        self.residency.shrink(member);
        self.unstage(|part| part.member == member)
            .into_iter()
            .for_each(|part| self.retry(part, None));
    }

    pub fn transfer_ended(
        &mut self,
        transfer: Box<Transfer>,
        node: Option<NodeId>,
        ending: Ending,
    ) {
        let member = transfer.allocation.member;
        self.residency.transfer_ended(&transfer, matches!(ending, Ending::Ran(_, Ok(()))));
        match ending {
            Ending::Ran(started, Ok(())) => self.transfer_succeeded(&transfer, node, started),
            Ending::Refused(error) | Ending::Ran(_, Err(error)) => {
                match (&transfer.direction, error.kind()) {
                    (direction, ErrorKind::OutOfMemory) if direction.is_inward() => {
                        self.shrink(member)
                    }
                    // The way through the home will show whether either member is at fault.
                    (Direction::Direct(source), kind) if kind != ErrorKind::DeviceLost => {
                        if self.history.cut_direct(source.member, member) {
                            let [from, to] =
                                [source.member, member].map(|it| &self.members[it].device);
                            self.events.warn(format!(
                                "data will go from {from} to {to} by way of the host, since a \
                                 direct copy failed: {error}"
                            ));
                        }
                    }
                    // A member that cannot move data is of no more use.
                    _ => self.lose(member, error),
                }
            }
        }
        self.garbage.push(Garbage::other(transfer));
        if let Some(node) = node {
            self.run_mut(node).outstanding -= 1;
            self.settle(node);
        }
    }

    pub fn data_lost(
        &self,
        node: NodeId,
        store: &Store,
        bytes: Range<u64>,
        member: usize,
    ) -> Error {
        let launch = self.run(node).step().launch();
        let argument = launch
            .and_then(|it| Some((it, it.memories().find(|(_, span)| span.store.is(store))?.0)));
        let buffer = match argument {
            Some((launch, index)) => {
                format!("the buffer in argument {index} of {:?}", launch.name())
            }
            None => format!("a buffer of {} bytes", store.size),
        };
        Error::DataLost { buffer, bytes, device: self.members[member].device.to_string() }
    }
}
