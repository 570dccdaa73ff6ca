//! One rank's end of the job's connections.
//!
//! Messages to a rank are gathered into a batch, which crosses as one of MPI's. The bytes of a
//! transfer cross beside them, straight from and into their memory. A message announces them, and
//! its receiver makes room at once, so that both sides agree on their order with no more names.

use std::collections::{HashMap, VecDeque};
use std::fmt::Display;
use std::time::Duration;

use raddle_mux::Result;
use raddle_mux::cpu::Memory;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::message::{decode, encode, malformed};
use crate::pulse::Pulse;
use crate::requests::{Arrival, Channel, PIECE, Request, Tag};
use crate::{Identity, Rank, Rows, greeting};

/// A connection to every other rank. Each transfer has a token `T`, which tells of its end.
pub struct Link<T> {
    channel: Channel,
    identity: Identity,
    heard: Vec<Identity>,
    patience: Option<Duration>,
    pulse: Pulse,
    is_watching: bool,
    /// For each rank, its next batch; and the ranks whose batch is not empty.
    outboxes: Vec<Vec<u8>>,
    addressees: Vec<Rank>,
    sending: VecDeque<(Request, Vec<u8>)>,
    arrival: Option<Arrival>,
    /// The pieces so far of batches that are larger than one.
    unfinished: HashMap<Rank, Vec<u8>>,
    /// The batch that is being read, with its sender and the bytes of it that are left.
    inbox: (Vec<u8>, Rank, usize),
    transfers: Vec<Transfer<T>>,
}

struct Transfer<T> {
    token: T,
    /// Those that have not ended, the first one last, each with its size.
    pieces: Vec<(Request, usize)>,
    /// Where rows with gaps cross from or to.
    packed: Option<Memory>,
    /// The sender and the destination, if this rank receives.
    inward: Option<(Rank, Rows)>,
}

impl<T> Link<T> {
    /// Opens it, together with every other rank. The error is that their versions differ.
    ///
    /// # Safety
    /// MPI is running until the link is closed, and the link is used only on threads that may call
    /// MPI. It is not dropped while it is open.
    pub unsafe fn open(patience: Option<Duration>) -> Result<Self> {
        // SAFETY: the conditions are the same.
        let mut channel = unsafe { Channel::open(patience) };
        let (identity, heard) = greeting::exchange(&mut channel, patience)?;
        Ok(Self {
            outboxes: vec![Vec::new(); channel.ranks as usize],
            addressees: Vec::new(),
            sending: VecDeque::new(),
            arrival: None,
            unfinished: HashMap::new(),
            inbox: Default::default(),
            transfers: Vec::new(),
            pulse: Pulse::new(&heard),
            is_watching: true,
            channel,
            identity,
            heard,
            patience,
        })
    }

    /// This rank.
    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    /// On rank 0, the servers in order of rank. On a server, rank 0.
    pub fn greeted(&self) -> &[Identity] {
        &self.heard
    }

    /// How many ranks the job has.
    pub fn ranks(&self) -> Rank {
        self.channel.ranks
    }

    /// Adds a message to a rank's batch. It does not call MPI, so any thread may do this.
    pub fn queue(&mut self, to: Rank, message: &impl Serialize) {
        let outbox = &mut self.outboxes[to as usize];
        self.addressees.extend(outbox.is_empty().then_some(to));
        *outbox = encode(message, std::mem::take(outbox));
    }

    /// Sends the batches. A piece that is full says that another follows.
    pub fn flush(&mut self) {
        while let Some(to) = self.addressees.pop() {
            let batch = std::mem::take(&mut self.outboxes[to as usize]);
            for start in (0..=batch.len()).step_by(PIECE) {
                let piece = &batch[start..batch.len().min(start + PIECE)];
                // SAFETY: the batch is kept with its last piece, and they are let go in order.
                let request =
                    unsafe { self.channel.send(to, Tag::Batch, piece.as_ptr(), piece.len()) };
                self.sending.push_back((request, Vec::new()));
            }
            self.sending.back_mut().expect("a batch has a piece").1 = batch;
        }
    }

    /// The next message, with its sender and its size. One that cannot be read ends the job, since
    /// nobody can tell who is waiting for it.
    pub fn receive<M: DeserializeOwned>(&mut self) -> Option<(Rank, M, usize)> {
        while self.inbox.2 == 0 {
            self.take_batch()?;
        }
        let (batch, from, left) = &self.inbox;
        let (from, bytes) = (*from, &batch[batch.len() - left..]);
        let (message, rest) = decode(bytes).unwrap_or_else(|error| self.refuse(from, error));
        let size = bytes.len() - rest.len();
        self.inbox.2 -= size;
        Some((from, message, size))
    }

    fn take_batch(&mut self) -> Option<()> {
        while self.sending.pop_front_if(|(request, _)| self.channel.has_ended(request)).is_some() {}
        if self.arrival.is_none() {
            // SAFETY: the arrival is kept until it has ended.
            self.arrival = unsafe { self.channel.accept(Some(Tag::Batch)) };
        }
        let Arrival { from, mut bytes, .. } =
            self.arrival.take_if(|arrival| self.channel.has_ended(&mut arrival.request))?;
        let is_last = bytes.len() < PIECE;
        if let Some(mut earlier) = self.unfinished.remove(&from) {
            earlier.append(&mut bytes);
            bytes = earlier;
        }
        if is_last {
            let left = bytes.len();
            self.inbox = (bytes, from, left);
        } else {
            self.unfinished.insert(from, bytes);
        }
        Some(())
    }

    /// Sends `announcement`, and then the bytes of `source`.
    ///
    /// # Safety
    /// They are valid for reads until `token` comes back, or the link has been closed.
    pub unsafe fn send_bytes(
        &mut self,
        to: Rank,
        announcement: &impl Serialize,
        source: Rows,
        token: T,
    ) {
        self.queue(to, announcement);
        self.flush();
        let (packed, crossing) = self.packed(source);
        if packed.is_some() {
            // SAFETY: the new memory has the source's size.
            unsafe { source.copy_to(crossing) };
        }
        // SAFETY: the caller vouches for the source, and the transfer keeps the packed bytes.
        let pieces = in_pieces(crossing, |first, size| unsafe {
            self.channel.send(to, Tag::Bytes, first, size)
        });
        self.transfers.push(Transfer { token, pieces, packed, inward: None });
    }

    /// Takes in the bytes that the latest message has announced.
    ///
    /// # Safety
    /// `destination` is valid for writes until `token` comes back, or the link has been closed.
    pub unsafe fn receive_bytes(&mut self, from: Rank, destination: Rows, token: T) {
        let (packed, crossing) = self.packed(destination);
        // SAFETY: as in `send_bytes`.
        let pieces = in_pieces(crossing, |first, size| unsafe {
            self.channel.receive(from, Tag::Bytes, first, size)
        });
        self.transfers.push(Transfer { token, pieces, packed, inward: Some((from, destination)) });
    }

    /// The rows that cross for `rows`, with their memory if that is another.
    fn packed(&self, rows: Rows) -> (Option<Memory>, Rows) {
        if rows.is_packed() {
            return (None, rows);
        }
        let memory = Memory::new(rows.bytes() as usize).unwrap_or_else(|error| self.abort(error));
        let packed = Rows::packed(memory.address(), rows.extent);
        (Some(memory), packed)
    }

    /// The token of a transfer that has ended.
    pub fn transferred(&mut self) -> Option<T> {
        let index = self.transfers.iter_mut().position(|it| it.has_ended(&mut self.channel))?;
        let Transfer { token, packed, inward, .. } = self.transfers.swap_remove(index);
        if let (Some(packed), Some((_, destination))) = (packed, inward) {
            // SAFETY: the destination is valid until its token has come back.
            unsafe { Rows::packed(packed.address(), destination.extent).copy_to(destination) };
        }
        Some(token)
    }

    /// Whether bytes are on their way. They may move only while MPI is called.
    pub fn is_moving(&self) -> bool {
        !self.transfers.is_empty() || self.arrival.is_some() || !self.sending.is_empty()
    }

    /// Shows that this rank lives, and ends the job when one that it watches has been silent for
    /// too long. It is to be called every [`PULSE`](crate::PULSE) or more often.
    pub fn pulse(&mut self) {
        self.pulse.look(&mut self.channel, self.patience.filter(|_| self.is_watching));
    }

    /// Sets whether the silence of those that it has greeted means anything. At first it does.
    pub fn set_watching(&mut self, is_watching: bool) {
        self.is_watching = is_watching;
    }

    /// Ends the job, over a message that no rank of this version sends.
    pub fn refuse(&self, from: Rank, error: impl Display) -> ! {
        refuse(&self.channel, from, error)
    }

    /// Says why, and ends the job.
    pub fn abort(&self, why: impl Display) -> ! {
        self.channel.abort(why)
    }

    /// Closes it, together with every other rank. What is on its way is dropped.
    pub fn close(mut self) {
        self.flush();
        let arrival = self.arrival.map(|it| (it.request, it.bytes));
        let messages = self.sending.into_iter().chain(self.pulse.requests).chain(arrival);
        let (mut requests, _bytes): (Vec<_>, Vec<_>) = messages.unzip();
        requests
            .extend(self.transfers.iter_mut().flat_map(|it| it.pieces.drain(..)).map(|it| it.0));
        self.channel.close(requests, self.patience);
    }
}

impl<T> Transfer<T> {
    fn has_ended(&mut self, channel: &mut Channel) -> bool {
        while let Some((request, size)) = self.pieces.last_mut() {
            match self.inward {
                None if !channel.has_ended(request) => return false,
                None => {}
                Some((from, _)) => match channel.received(request) {
                    None => return false,
                    Some(came) if came == *size => {}
                    Some(came) => refuse(
                        channel,
                        from,
                        malformed(format!("{came} bytes came in place of {size}")),
                    ),
                },
            }
            self.pieces.pop();
        }
        true
    }
}

fn refuse(channel: &Channel, from: Rank, error: impl Display) -> ! {
    channel.abort(format_args!("from rank {from}, {error}"))
}

/// Begins a request for each piece of some packed rows. Gives them with their sizes, the first last.
fn in_pieces(
    rows: Rows,
    mut begin: impl FnMut(*mut u8, usize) -> Request,
) -> Vec<(Request, usize)> {
    let total = rows.bytes() as usize;
    let piece = |start: usize| {
        let size = PIECE.min(total - start);
        (begin(rows.first.wrapping_add(start), size), size)
    };
    let mut pieces: Vec<_> = (0..total).step_by(PIECE).map(piece).collect();
    pieces.reverse();
    pieces
}
