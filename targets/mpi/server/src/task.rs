//! Work that takes several turns of the server's loop: a dispatch, or a loan of bytes to a peer.
//!
//! Each is a future that waits only for its next [`Event`], so the loop polls it as one comes.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::atomic::Ordering;
use std::sync::{Mutex, MutexGuard, mpsc};
use std::task::Poll;

use raddle_mpi_wire::message::{Ticket, ToServer, ToTarget, malformed};
use raddle_mpi_wire::{CONTROLLER, Link, Rank, Rows, lock};
use raddle_mux::cpu::Memory;
use raddle_mux::{CommandsHandle, Completion, Error, ErrorKind, List, Place, Result, Target};

use crate::device::{Device, Owned, Traffic};
use crate::objects::{Block, Buffer};
use crate::output::Output;
use crate::plan::{self, Commands, Run, Step, UNREAD};
use crate::semaphore::Semaphore;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TaskId {
    Dispatch(Ticket),
    /// They are numbered here.
    Loan(u64),
}

pub enum Event {
    /// The semaphore that it waits for is settled.
    Settled,
    /// The device has run its commands.
    Ran(Result<()>),
    /// Its transfer has ended.
    Moved,
    /// A rank has sent `Supply`.
    Supplied(Rank),
    /// A rank has sent `Resume`.
    Resumed(Rank, Result<()>),
}

/// What all tasks use.
pub struct Context<'a> {
    pub link: &'a Mutex<Link<TaskId>>,
    pub events: mpsc::Sender<(TaskId, Event)>,
    pub output: RefCell<Output>,
    /// The event of the task that is being polled.
    pub event: Cell<Option<Event>>,
    /// How many runs of kernels the devices have.
    pub launching: Cell<usize>,
}

pub type Points = Vec<(Rc<Semaphore>, u64)>;

pub struct Task<'a> {
    pub id: TaskId,
    pub context: Rc<Context<'a>>,
}

impl Task<'_> {
    pub async fn dispatch(
        self,
        ticket: Ticket,
        commands: Result<Rc<Commands>>,
        waits: Result<Points>,
        signals: Points,
    ) {
        let result = async {
            self.pass(ticket, &waits?).await?;
            let commands = commands?;
            let plan = commands.0.as_ref().map_err(Error::clone)?;
            for step in &plan.steps {
                self.take(ticket, &plan.device, step).await?;
            }
            Ok(())
        };
        let result: Result<()> = result.await;
        self.tell(&ToTarget::Done { ticket, outcome: result.clone().map_err(Into::into) });
        let wake =
            |waiter| _ = self.context.events.send((TaskId::Dispatch(waiter), Event::Settled));
        signals.iter().for_each(|(semaphore, value)| semaphore.settle(*value, &result, wake));
    }

    /// Sends a block of a buffer to the dispatch `ticket` of the rank `to`, or why it cannot.
    pub async fn lend(self, to: Rank, ticket: Ticket, found: Result<(Block, Rc<Buffer>)>) {
        let result = async {
            let (block, buffer) = found?;
            let device = &buffer.owned.device;
            let _staging = self.send(device, block, to, &ToServer::Supply { ticket }).await?;
            // The peer's dispatch may be reported before the transfer is seen to end here.
            device.count(Traffic::ToPeers, block.size());
            self.expect(|event| matches!(event, Event::Moved)).await;
            Result::Ok(())
        };
        if let Err(error) = result.await {
            self.link().queue(to, &ToServer::Resume { ticket, outcome: Err(error.into()) });
        }
    }

    /// Waits until each point is settled, and gives the first failure.
    async fn pass(&self, ticket: Ticket, waits: &Points) -> Result<()> {
        let mut result = Ok(());
        for (semaphore, value) in waits {
            let outcome = loop {
                match semaphore.outcome_or_wait(*value, ticket) {
                    Some(outcome) => break outcome,
                    None => self.expect(|event| matches!(event, Event::Settled)).await,
                }
            };
            result = result.and(outcome);
        }
        result
    }

    async fn take(&self, ticket: Ticket, device: &Rc<Device>, step: &Step) -> Result<()> {
        match *step {
            Step::Run(Run { ref commands, ref readings, launches }) => {
                self.context.launching.update(|count| count + usize::from(launches));
                let result = self.run(commands).await;
                self.context.launching.update(|count| count - usize::from(launches));
                for &(slot, ref reading) in readings {
                    let value = reading.load(Ordering::Relaxed);
                    if value != UNREAD {
                        self.tell(&ToTarget::Reading { ticket, slot, value });
                    }
                }
                let printed =
                    if launches { self.context.output.borrow_mut().take() } else { Vec::new() };
                if !printed.is_empty() {
                    self.tell(&ToTarget::Printed(printed));
                }
                result?
            }
            Step::Fetch(slot, block) => {
                self.receive(device, block, CONTROLLER, &ToTarget::Fetch { ticket, slot }).await?;
                device.count(Traffic::FromHost, block.size());
            }
            Step::Borrow(rank, source, block) => {
                self.receive(
                    device,
                    block,
                    rank,
                    &ToServer::Lend { ticket, source, extent: block.bytes },
                )
                .await?;
                device.count(Traffic::FromPeers, block.size());
            }
            Step::Deliver(block, slot) => {
                let _staging = self
                    .send(device, block, CONTROLLER, &ToTarget::Deliver { ticket, slot })
                    .await?;
                // Later commands may use the host's bytes, so rank 0 says when they are there.
                let (mut has_moved, mut has_arrived) = (false, false);
                while !(has_moved && has_arrived) {
                    match self.next().await {
                        Event::Moved => has_moved = true,
                        Event::Resumed(CONTROLLER, Ok(())) => has_arrived = true,
                        other => self.reject(other),
                    }
                }
                device.count(Traffic::ToHost, block.size());
            }
            Step::Call(slot) => {
                self.tell(&ToTarget::Call { ticket, slot });
                match self.next().await {
                    Event::Resumed(CONTROLLER, outcome) => outcome?,
                    other => self.reject(other),
                }
            }
            Step::Count(traffic, slot) => {
                self.tell(&ToTarget::Reading { ticket, slot, value: device.counted(traffic) })
            }
        }
        Ok(())
    }

    async fn run(&self, Owned { handle, device, .. }: &Owned<CommandsHandle>) -> Result<()> {
        let (id, events, mut is_sent) = (self.id, self.context.events.clone(), false);
        let sent = device.call(|target| {
            let done = Completion::new(move |result| _ = events.send((id, Event::Ran(result))));
            is_sent = true;
            // SAFETY: the commands are the device's, and are kept until `done` has been called.
            unsafe { target.dispatch(device.index, *handle, List::new(&[]), List::new(&[]), done) }
                .map_err(|error| Error::new(ErrorKind::DeviceLost, error))
        });
        if !is_sent {
            return sent;
        }
        match self.next().await {
            Event::Ran(result) => sent.and(result).inspect_err(|error| device.note(error)),
            other => self.reject(other),
        }
    }

    /// Has the device copy between a block and staging memory.
    async fn stage(
        &self,
        device: &Rc<Device>,
        source: Place,
        destination: Place,
        block: Block,
    ) -> Result<()> {
        // SAFETY: the caller keeps both sides while this runs.
        let commands =
            unsafe { plan::commands(device, &[plan::copy(source, destination, block.extent)]) }?;
        self.run(&commands).await
    }

    /// Begins to send a block. What it gives must be kept until [`Event::Moved`].
    async fn send(
        &self,
        device: &Rc<Device>,
        block: Block,
        to: Rank,
        announcement: &impl serde::Serialize,
    ) -> Result<Option<Memory>> {
        let (staging, rows) = reach(block)?;
        if staging.is_some() {
            self.stage(device, block.place, on_host(rows), block).await?;
        }
        // SAFETY: the task keeps the buffer, and its caller the staging memory.
        unsafe { self.link().send_bytes(to, announcement, rows, self.id) };
        Ok(staging)
    }

    /// Asks a rank for the bytes of a block, and puts them there.
    async fn receive(
        &self,
        device: &Rc<Device>,
        block: Block,
        from: Rank,
        request: &impl serde::Serialize,
    ) -> Result<()> {
        let (staging, rows) = reach(block)?;
        self.link().queue(from, request);
        match self.next().await {
            Event::Supplied(rank) if rank == from => {}
            Event::Resumed(rank, Err(cause)) if rank == from => {
                return Err(Error::new(
                    ErrorKind::Other,
                    format!("rank {from} could not send its bytes: {cause}"),
                ));
            }
            other => self.reject(other),
        }
        // SAFETY: the task keeps the buffer and the staging memory until the bytes have moved.
        unsafe { self.link().receive_bytes(from, rows, self.id) };
        self.expect(|event| matches!(event, Event::Moved)).await;
        if staging.is_some() {
            self.stage(device, on_host(rows), block.place, block).await?;
        }
        Ok(())
    }

    async fn next(&self) -> Event {
        std::future::poll_fn(|_| self.context.event.take().map_or(Poll::Pending, Poll::Ready)).await
    }

    /// Waits for an event that has nothing more to say.
    async fn expect(&self, is_it: fn(&Event) -> bool) {
        let event = self.next().await;
        if !is_it(&event) {
            self.reject(event);
        }
    }

    fn reject(&self, event: Event) -> ! {
        let (Event::Supplied(from) | Event::Resumed(from, _)) = event else {
            unreachable!("the server's own events come only when they are waited for")
        };
        self.link().refuse(from, malformed(format_args!("{:?} was not waiting for it", self.id)))
    }

    fn tell(&self, message: &ToTarget) {
        self.link().queue(CONTROLLER, message);
    }

    fn link(&self) -> MutexGuard<'_, Link<TaskId>> {
        lock(self.context.link)
    }
}

/// The rows through which MPI reaches a block, with their memory if that is not the block's own.
fn reach(block: Block) -> Result<(Option<Memory>, Rows)> {
    if let Some(rows) = block.in_place {
        return Ok((None, rows));
    }
    let staging = Memory::new(block.size() as usize)?;
    let rows = Rows::packed(staging.address(), block.bytes);
    Ok((Some(staging), rows))
}

fn on_host(rows: Rows) -> Place {
    Place::Host { address: rows.first, pitches: rows.pitches }
}
