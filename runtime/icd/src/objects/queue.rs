//! Queues, which give commands their order.
//!
//! A command goes to its device from the thread that enqueues it, with the ends of earlier commands
//! as its waits. So there is nothing to flush, and an in-order queue is one in which every command
//! is a barrier.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use opencl_sys::*;
use raddle::{Point, Semaphore};

use super::callbacks::after;
use super::context::Context;
use super::device::Device;
use super::progress::{Progress, Times};
use super::work::{Frozen, Work};
use crate::error::{Listener, Result};
use crate::handle::{Kind, Object, Shared};
use crate::lock;

pub struct Queue {
    pub context: Shared<Context>,
    pub device: Shared<Device>,
    /// The list that it was made with.
    pub properties: Vec<cl_queue_properties>,
    flags: AtomicU64,
    home: usize,
    open: Mutex<Open>,
}

/// The ends of commands that later ones may have to wait for. One that failed stays until the
/// program has been told, so that no later command reports success on what was never computed.
#[derive(Default)]
struct Open {
    barrier: Option<Point>,
    /// Those since the barrier.
    others: Vec<Point>,
}

/// A command's place among those of its queue.
pub struct Order {
    /// The ends of the events in its wait list.
    pub waits: Vec<Point>,
    /// Whether it waits for all earlier commands.
    pub follows_all: bool,
    /// Whether all later commands wait for it.
    pub is_barrier: bool,
    /// Whether its times could be asked for.
    pub has_event: bool,
}

impl Kind for Queue {
    const NAME: &str = "queue";
    const INVALID: cl_int = CL_INVALID_COMMAND_QUEUE;

    fn listener(&self) -> Option<Listener> {
        self.context.listener()
    }
}

/// Whether the program itself made work fail, and so needs no telling.
fn is_cancellation(cause: &raddle::Error) -> bool {
    matches!(cause, raddle::Error::Cancelled(_) | raddle::Error::Abandoned)
}

/// Whether later commands need not wait for `end`.
fn is_past(end: &Point) -> bool {
    end.outcome().is_some_and(|outcome| outcome.err().is_none_or(|cause| is_cancellation(&cause)))
}

impl Open {
    /// Adds to the waits of a new command those that the queue gives it.
    fn precede(&mut self, order: &mut Order) {
        order.waits.retain(|wait| !matches!(wait.outcome(), Some(Ok(()))));
        self.barrier.take_if(|end| is_past(end));
        order.waits.extend(self.barrier.clone());
        // Looking only when the list is full keeps the cost of a command constant.
        if order.follows_all || self.others.len() == self.others.capacity() {
            self.others.retain(|end| !is_past(end));
            self.others.reserve(self.others.len());
        }
        if order.follows_all {
            order.waits.extend_from_slice(&self.others);
        }
    }

    fn add(&mut self, order: &Order, end: Point) {
        if !order.is_barrier {
            return self.others.push(end);
        }
        self.barrier = Some(end);
        if order.follows_all {
            self.others.clear();
        }
    }
}

impl Queue {
    pub fn new(
        context: Shared<Context>,
        device: Shared<Device>,
        flags: cl_command_queue_properties,
        properties: Vec<cl_queue_properties>,
    ) -> Shared<Self> {
        let (home, flags, open) = (context.home_of(&device), flags.into(), Mutex::default());
        Object::new(Self { context, device, properties, flags, home, open })
    }

    pub fn flags(&self) -> cl_command_queue_properties {
        self.flags.load(Ordering::Relaxed)
    }

    pub fn set_flags(&self, flags: cl_command_queue_properties) {
        self.flags.store(flags, Ordering::Relaxed);
    }

    /// The place of an ordinary command.
    pub fn order(&self, waits: Vec<Point>, has_event: bool) -> Order {
        let in_order = self.flags() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0;
        Order { waits, follows_all: in_order, is_barrier: in_order, has_event }
    }

    /// No commands yet, for its device.
    pub fn work(&self) -> Work {
        Work::new(&self.device, self.home)
    }

    /// Does a command on this thread, if it has nothing to wait for. `command` is short, and does
    /// not call the program.
    pub fn run_now(&self, order: &Order, command: impl FnOnce()) -> Option<Progress> {
        let mut open = lock(&self.open);
        let mut trial = Order { waits: order.waits.clone(), ..*order };
        open.precede(&mut trial);
        if !trial.waits.is_empty() {
            return None;
        }
        let times = self.times(order).inspect(|times| times.mark_start());
        command();
        Some(Progress { times: times.inspect(|times| times.mark_end()), ..Progress::default() })
    }

    /// Enqueues the commands that `record` gives.
    pub fn enqueue(
        &self,
        order: Order,
        record: impl FnOnce(&mut Work) -> Result<()>,
    ) -> Result<Progress> {
        let (mut work, times) = (self.work(), self.times(&order));
        let marked = times.as_ref().filter(|_| self.device.runs_host_code());
        let mark = |work: &mut Work, mark: fn(&Times)| match marked.cloned() {
            Some(times) => work.call(move || mark(&times)),
            None => Ok(()),
        };
        mark(&mut work, Times::mark_start)?;
        record(&mut work)?;
        mark(&mut work, Times::mark_end)?;
        let unmarked = times.clone().filter(|_| marked.is_none());
        Ok(Progress { times, ..self.start(order, &work.finish(), unmarked)? })
    }

    /// Enqueues commands that were recorded earlier.
    pub fn replay(&self, order: Order, work: &Frozen) -> Result<Progress> {
        let times = self.times(&order);
        Ok(Progress { times: times.clone(), ..self.start(order, work, times)? })
    }

    /// Blocks until all its commands so far have ended.
    pub fn finish(&self) -> Result<()> {
        let open = lock(&self.open);
        let (others, barrier) = (open.others.clone(), open.barrier.clone());
        drop(open);
        let outcomes = barrier.iter().chain(&others).map(Point::wait);
        let failures = outcomes.filter_map(Result::err).filter(|cause| !is_cancellation(cause));
        failures.reduce(|first, _| first).map_or(Ok(()), |cause| {
            self.forget_ended();
            Err(cause.into())
        })
    }

    /// Blocks until one of its commands has ended.
    pub fn wait(&self, end: &Point) -> Result<()> {
        Ok(end.wait().inspect_err(|_| self.forget_ended())?)
    }

    /// Lets later commands run, now that the program has been told of a failure.
    pub fn forget_ended(&self) {
        let mut open = lock(&self.open);
        open.barrier.take_if(|end| end.outcome().is_some());
        open.others.retain(|end| end.outcome().is_none());
    }

    pub fn is_timed(&self, order: &Order) -> bool {
        order.has_event && self.flags() & CL_QUEUE_PROFILING_ENABLE != 0
    }

    fn times(&self, order: &Order) -> Option<Arc<Times>> {
        self.is_timed(order).then(Times::new)
    }

    /// Sends `work` on its way. The host marks the `times`, if there are any.
    fn start(
        &self,
        mut order: Order,
        work: &Frozen,
        times: Option<Arc<Times>>,
    ) -> Result<Progress> {
        let mut open = lock(&self.open);
        open.precede(&mut order);
        let end = if work.fetches.is_empty() && times.is_none() {
            let end = self.device.queue().submit(&work.commands, &order.waits, &[])?.point();
            open.add(&order, end.clone());
            end
        } else {
            let end = Semaphore::new();
            open.add(&order, end.at(1));
            drop(open);
            defer(order.waits.clone(), work.clone(), times, end.clone());
            end.at(1)
        };
        Ok(Progress { waits: order.waits, end: Some(end), times: None })
    }
}

/// Keeps `work` on the host until its waits are over. Only then is it known which device has the
/// latest contents of its memory.
fn defer(waits: Vec<Point>, work: Frozen, times: Option<Arc<Times>>, end: Semaphore) {
    after(waits, move |outcome| {
        let submitted = outcome.and_then(|()| {
            let mut copies = Vec::new();
            for fetch in &work.fetches {
                fetch.storage.fetch(fetch.home, fetch.bytes.clone(), fetch.access, &mut copies)?;
            }
            times.iter().for_each(|times| times.mark_start());
            work.commands.device().queue().submit(&work.commands, &copies, &[])
        });
        match submitted {
            Ok(pending) => after(vec![pending.point()], move |outcome| {
                drop(work);
                times.iter().for_each(|times| times.mark_end());
                outcome.and_then(|()| end.signal(1)).unwrap_or_else(|cause| end.fail_with(cause));
            }),
            Err(cause) => end.fail_with(cause),
        }
    });
}
