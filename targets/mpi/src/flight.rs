//! Dispatches that are on a server, and what they ask of the host meanwhile.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use raddle_mpi_wire::message::{Outcome, Slot, Ticket, ToServer, ToTarget, malformed};
use raddle_mpi_wire::{Link, Rank};
use raddle_mux::{Callback, Completion, Error, Result};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::commands::{Commands, HostSide};
use crate::forecast::Forecast;
use crate::objects::Semaphore;

type Answer = Outcome<Vec<u8>>;

pub struct Flight {
    pub commands: Arc<Commands>,
    pub signals: SmallVec<[(Arc<Semaphore>, u64); 1]>,
    pub done: Completion,
    pub sent: Instant,
    /// Its transfers that MPI has not let go of.
    pub transfers: u32,
}

impl Flight {
    /// Hold no lock.
    pub fn finish(self, result: &Result<()>) {
        let Self { commands, signals, done, .. } = self;
        if result.is_ok() {
            commands.groups_done.fetch_add(commands.groups, Ordering::Relaxed);
        }
        done.finish(result);
        for (semaphore, value) in signals {
            let settled = if result.is_ok() { value } else { u64::MAX };
            semaphore.settled.fetch_max(settled, Ordering::Release);
        }
    }
}

/// The token of a transfer.
pub struct Moving {
    ticket: Ticket,
    /// Whether its server waits to hear that it has arrived.
    is_delivery: bool,
}

/// Something to be done with no lock held.
pub enum Errand {
    Print(Vec<u8>),
    Call { ticket: Ticket, callback: Callback },
    Finish(Flight, Result<()>),
}

/// An errand that is waiting its turn.
enum Due {
    Print(Vec<u8>),
    Call(Ticket, Slot),
    Finish(Ticket, Outcome),
}

/// All that has been asked of the servers, and is not over.
#[derive(Default)]
pub struct Flights {
    flights: FxHashMap<Ticket, Flight>,
    /// The questions, each with its answer once that has come.
    questions: FxHashMap<Ticket, (Rank, Option<Answer>)>,
    /// In the order in which the servers spoke, which is that of the completions.
    due: VecDeque<(Rank, Due)>,
    tickets: Ticket,
    forecast: Forecast,
}

impl Flights {
    pub fn is_empty(&self) -> bool {
        self.flights.is_empty() && self.due.is_empty()
    }

    pub fn has_errands(&self) -> bool {
        !self.due.is_empty()
    }

    /// For how long nothing is expected of any server, if that can be told.
    pub fn lull(&self) -> Option<Duration> {
        let now = Instant::now();
        let mut times = self
            .flights
            .values()
            .map(|flight| self.forecast.time_left(&flight.commands, flight.sent, now));
        times
            .try_fold(Duration::MAX, |least, time| Some(least.min(time?)))
            .filter(|_| self.due.is_empty())
    }

    pub fn add(&mut self, flight: Flight) -> Ticket {
        self.tickets += 1;
        self.flights.insert(self.tickets, flight);
        self.tickets
    }

    pub fn ask(&mut self, rank: Rank) -> Ticket {
        self.tickets += 1;
        self.questions.insert(self.tickets, (rank, None));
        self.tickets
    }

    pub fn take_answer(&mut self, ticket: Ticket) -> Option<Answer> {
        let answer = self.questions.get_mut(&ticket)?.1.take()?;
        self.questions.remove(&ticket);
        Some(answer)
    }

    /// Takes all the dispatches, oldest first.
    pub fn abandon(&mut self) -> Vec<Flight> {
        self.due.clear();
        let mut flights: Vec<_> = self.flights.drain().collect();
        flights.sort_unstable_by_key(|(ticket, _)| *ticket);
        flights.into_iter().map(|(_, flight)| flight).collect()
    }

    /// Sends what is queued, and takes in what has come. Says whether anything is going on.
    pub fn poll(&mut self, link: &mut Link<Moving>) -> bool {
        let mut is_active = false;
        link.flush();
        if let Some((from, message, _)) = link.receive() {
            self.take_in(link, from, message).unwrap_or_else(|error| link.refuse(from, error));
            is_active = true;
        }
        while let Some(Moving { ticket, is_delivery }) = link.transferred() {
            let flight = self.flights.get_mut(&ticket).expect("a flight outlives its transfers");
            flight.transfers -= 1;
            if is_delivery {
                link.queue(
                    flight.commands.home.rank,
                    &ToServer::Resume { ticket, outcome: Ok(()) },
                );
                link.flush();
            }
            is_active = true;
        }
        is_active || link.is_moving()
    }

    fn take_in(&mut self, link: &mut Link<Moving>, from: Rank, message: ToTarget) -> Result<()> {
        match message {
            ToTarget::Answer { ticket, outcome } => match self.questions.get_mut(&ticket) {
                Some((asked, answer)) if *asked == from => *answer = Some(outcome),
                _ => return Err(malformed(format_args!("it was not asked question {ticket}"))),
            },
            ToTarget::Fetch { ticket, slot } => {
                let (flight, HostSide::Source(rows)) = self.host_side(from, ticket, slot)? else {
                    return Err(wrong_slot(slot, "a source"));
                };
                flight.transfers += 1;
                let token = Moving { ticket, is_delivery: false };
                // SAFETY: the command is running, and its flight is not finished before the transfer.
                unsafe { link.send_bytes(from, &ToServer::Supply { ticket }, rows, token) };
            }
            ToTarget::Deliver { ticket, slot } => {
                let (flight, HostSide::Destination(rows)) = self.host_side(from, ticket, slot)?
                else {
                    return Err(wrong_slot(slot, "a destination"));
                };
                flight.transfers += 1;
                // SAFETY: as above.
                unsafe { link.receive_bytes(from, rows, Moving { ticket, is_delivery: true }) };
            }
            ToTarget::Reading { ticket, slot, value } => {
                let (_, HostSide::Reading(destination)) = self.host_side(from, ticket, slot)?
                else {
                    return Err(wrong_slot(slot, "a query"));
                };
                // SAFETY: it is aligned, and valid while its command buffer is dispatched.
                unsafe { destination.write(value) };
            }
            ToTarget::Call { ticket, slot } => self.due.push_back((from, Due::Call(ticket, slot))),
            ToTarget::Printed(text) => self.due.push_back((from, Due::Print(text))),
            ToTarget::Done { ticket, outcome } => {
                self.due.push_back((from, Due::Finish(ticket, outcome)))
            }
        }
        Ok(())
    }

    fn flight(&mut self, rank: Rank, ticket: Ticket) -> Result<&mut Flight> {
        let flight = self.flights.get_mut(&ticket).filter(|it| it.commands.home.rank == rank);
        flight.ok_or_else(|| malformed(format_args!("it has no dispatch {ticket}")))
    }

    fn host_side(
        &mut self,
        rank: Rank,
        ticket: Ticket,
        slot: Slot,
    ) -> Result<(&mut Flight, HostSide)> {
        let flight = self.flight(rank, ticket)?;
        let side = flight.commands.host_sides.get(slot as usize).copied();
        Ok((flight, side.ok_or_else(|| wrong_slot(slot, "in use"))?))
    }

    /// The next errand, unless it has to wait for MPI, or is a callback that this thread should not
    /// call. It comes with the rank that asked for it.
    pub fn next_errand(&mut self, link: &Link<Moving>, may_call: bool) -> Option<(Rank, Errand)> {
        let (rank, due) = self.due.front()?;
        let (rank, is_call) = (*rank, matches!(due, Due::Call(..)));
        if let &(Due::Call(ticket, _) | Due::Finish(ticket, _)) = due {
            let flight = self.flight(rank, ticket).unwrap_or_else(|error| link.refuse(rank, error));
            if flight.transfers > 0 || is_call && !may_call {
                return None;
            }
        }
        let errand = match self.due.pop_front()?.1 {
            Due::Print(text) => Errand::Print(text),
            Due::Call(ticket, slot) => match self.host_side(rank, ticket, slot) {
                Ok((_, HostSide::Callback(callback))) => Errand::Call { ticket, callback },
                _ => link.refuse(rank, wrong_slot(slot, "a callback")),
            },
            Due::Finish(ticket, outcome) => {
                let flight = self.flights.remove(&ticket)?;
                self.forecast.note(&flight.commands, flight.sent);
                Errand::Finish(flight, outcome.map_err(Error::from))
            }
        };
        Some((rank, errand))
    }
}

fn wrong_slot(slot: Slot, wanted: &str) -> Error {
    malformed(format_args!("slot {slot} is not {wanted}"))
}
