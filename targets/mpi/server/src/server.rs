//! The loop that takes in messages and moves tasks on.

use std::pin::Pin;
use std::rc::Rc;
use std::sync::{Mutex, mpsc};
use std::task::Waker;

use raddle_mpi_wire::message::{
    self as wire, BufferRows, Id, Question, Ticket, ToServer, ToTarget, malformed,
};
use raddle_mpi_wire::{CONTROLLER, Link, Pace, Rank, lock};
use raddle_mux::{Error, ErrorKind, Result};
use rustc_hash::FxHashMap;

use crate::device::{Device, Traffic};
use crate::objects::{Buffer, Objects};
use crate::output::Output;
use crate::plan::{Commands, Plan};
use crate::semaphore::Semaphore;
use crate::task::{Context, Event, Points, Task, TaskId};

pub struct Server<'a> {
    context: Rc<Context<'a>>,
    events: mpsc::Receiver<(TaskId, Event)>,
    tasks: FxHashMap<TaskId, Pin<Box<dyn Future<Output = ()> + 'a>>>,
    loans: u64,
    objects: Objects,
    listed: Result<Vec<Rc<Device>>>,
}

impl<'a> Server<'a> {
    pub fn new(
        link: &'a Mutex<Link<TaskId>>,
        devices: raddle::Result<Vec<raddle::Device>>,
    ) -> Self {
        let output = Output::catch().unwrap_or_else(|error| {
            lock(link).abort(format_args!("what kernels print cannot be caught: {error}"))
        });
        let ((sender, events), (event, launching)) = (mpsc::channel(), Default::default());
        let context =
            Rc::new(Context { link, events: sender, output: output.into(), event, launching });
        let serve = |device: raddle::Device| match device.parent() {
            None => Ok(Rc::new(Device::new(device))),
            Some(_) => Err(format!("{device} is a sub-device; serve the whole one")),
        };
        let listed: Result<Vec<_>> = devices
            .map_err(|error| error.to_string())
            .and_then(|devices| devices.into_iter().map(serve).collect())
            .map_err(|problem| Error::new(ErrorKind::Configuration, problem));
        let mut objects = Objects::default();
        objects.devices.extend((0..).zip(listed.iter().flatten().cloned()));
        Self { context, events, tasks: FxHashMap::default(), loans: 0, objects, listed }
    }

    /// Returns when the program is over.
    pub fn run(mut self) {
        let mut pace = Pace::default();
        loop {
            while let Ok((task, event)) = self.events.try_recv() {
                self.wake(task, Some(event));
                pace.quicken();
            }
            let mut link = lock(self.context.link);
            link.flush();
            link.pulse();
            if let Some(task) = link.transferred() {
                drop(link);
                self.wake(task, Some(Event::Moved));
            } else if let Some((from, message, size)) = link.receive() {
                drop(link);
                if from == CONTROLLER {
                    self.listed
                        .iter()
                        .flatten()
                        .for_each(|it| it.count(Traffic::Messages, size as u64));
                    if let ToServer::Close = message {
                        break;
                    }
                }
                let taken = self.take_in(from, message);
                taken.unwrap_or_else(|error| lock(self.context.link).refuse(from, error));
            } else {
                let is_moving = link.is_moving();
                drop(link);
                let launching = self.context.launching.get();
                // Each look takes time from a kernel, whose end wakes this thread anyway.
                let only_launches = launching > 0 && launching == self.tasks.len();
                let nap = if only_launches { pace.long_nap() } else { pace.nap() };
                // A thread that gives way to a kernel loses its core for longer than one that sleeps.
                if is_moving || pace.is_eager() && launching == 0 {
                    std::thread::yield_now();
                } else if let Ok((task, event)) = self.events.recv_timeout(nap) {
                    self.wake(task, Some(event));
                    pace.quicken();
                }
                if !is_moving {
                    continue;
                }
            }
            pace.quicken();
        }
        self.context.output.borrow_mut().release();
        // A device or MPI may still be using what unfinished tasks hold.
        std::mem::forget(self.tasks);
    }

    /// The error is that of a message that cannot be answered.
    fn take_in(&mut self, from: Rank, message: ToServer) -> Result<()> {
        match message {
            ToServer::Supply { ticket } => self.pass_on(ticket, Event::Supplied(from))?,
            ToServer::Resume { ticket, outcome } => {
                self.pass_on(ticket, Event::Resumed(from, outcome.map_err(Error::from)))?
            }
            ToServer::Lend { ticket, source, extent } => self.lend(from, ticket, source, extent),
            _ if from != CONTROLLER => return Err(malformed("only rank 0 may send it")),
            ToServer::Ask { ticket, question } => {
                if let Question::Devices { will_pulse } = question {
                    lock(self.context.link).set_watching(will_pulse);
                }
                let outcome = self.objects.answer(question, &self.listed).map_err(Into::into);
                lock(self.context.link).queue(from, &ToTarget::Answer { ticket, outcome });
            }
            ToServer::CreateSemaphore(id) => self.objects.insert(id, Semaphore::default()),
            ToServer::CreateCommands { id, device, list } => {
                let ranks = lock(self.context.link).ranks();
                let plan = |device| Plan::new(self.objects.finder(&device), &list, ranks);
                let plan = self.objects.device(device).and_then(plan);
                self.objects.insert(id, Commands(plan));
            }
            ToServer::Destroy(id) => self.objects.remove(id),
            ToServer::DestroySubDevice(id) => drop(self.objects.devices.remove(&id)),
            ToServer::Dispatch { ticket, commands, waits, signals } => {
                let id = TaskId::Dispatch(ticket);
                if self.tasks.contains_key(&id) {
                    return Err(malformed(format_args!("dispatch {ticket} has come twice")));
                }
                let (waits, signals) = (self.promised(&waits), self.points(&signals));
                let waits =
                    waits.and_then(|waits| signals.as_ref().map(|_| waits).map_err(Error::clone));
                let signals = signals.unwrap_or_default();
                signals.iter().for_each(|(it, value)| it.promised.update(|old| old.max(*value)));
                self.begin(
                    id,
                    self.task(id).dispatch(ticket, self.objects.get(commands), waits, signals),
                );
            }
            ToServer::Close => unreachable!("the loop has ended"),
        }
        Ok(())
    }

    fn points(&self, points: &[(Id, u64)]) -> Result<Points> {
        points.iter().map(|&(id, value)| Ok((self.objects.get(id)?, value))).collect()
    }

    /// Any other wait would last for ever.
    fn promised(&self, waits: &[(Id, u64)]) -> Result<Points> {
        let waits = self.points(waits)?;
        match waits.iter().find(|(semaphore, value)| semaphore.promised.get() < *value) {
            Some((_, value)) => Err(malformed(format_args!("no dispatch is to signal {value}"))),
            None => Ok(waits),
        }
    }

    fn lend(&mut self, to: Rank, ticket: Ticket, source: BufferRows, extent: [u64; 3]) {
        let found = self.objects.get::<Buffer>(source.buffer).and_then(|buffer| {
            let mut finder = self.objects.finder(&buffer.owned.device);
            Ok((finder.block(wire::Place::Buffer(source), extent, 1)?, buffer.clone()))
        });
        self.loans += 1;
        let id = TaskId::Loan(self.loans);
        self.begin(id, self.task(id).lend(to, ticket, found));
    }

    fn task(&self, id: TaskId) -> Task<'a> {
        Task { id, context: self.context.clone() }
    }

    fn begin(&mut self, id: TaskId, task: impl Future<Output = ()> + 'a) {
        self.tasks.insert(id, Box::pin(task));
        self.wake(id, None);
    }

    /// Gives a dispatch what another rank has said.
    fn pass_on(&mut self, ticket: Ticket, event: Event) -> Result<()> {
        let id = TaskId::Dispatch(ticket);
        if !self.tasks.contains_key(&id) {
            return Err(malformed(format_args!("there is no dispatch {ticket}")));
        }
        self.wake(id, Some(event));
        Ok(())
    }

    fn wake(&mut self, id: TaskId, event: Option<Event>) {
        self.context.event.set(event);
        let task = self.tasks.get_mut(&id).expect("a task outlives its events");
        if task.as_mut().poll(&mut std::task::Context::from_waker(Waker::noop())).is_ready() {
            self.tasks.remove(&id);
        }
    }
}
