//! What all the calls that enqueue have in common: the wait list, the event, and blocking.

use opencl_sys::*;

use super::pointer::{In, Out};
use crate::error::{Error, Result};
use crate::handle::{Handle, Shared};
use crate::objects::event::Event;
use crate::objects::progress::Progress;
use crate::objects::queue::{Order, Queue};
use crate::objects::work::{Frozen, Work};

pub type WaitList<'a> = In<'a, Handle<Event>>;
pub type NewEvent = Out<Handle<Event>>;

/// A command that is about to be enqueued.
pub struct Command<'a> {
    queue: &'a Shared<Queue>,
    kind: cl_command_type,
    order: Order,
    event: NewEvent,
    blocks: bool,
}

impl<'a> Command<'a> {
    /// Takes the last three arguments of a call.
    pub fn new(
        queue: &'a Shared<Queue>,
        kind: cl_command_type,
        count: cl_uint,
        list: WaitList<'_>,
        event: NewEvent,
    ) -> Result<Self> {
        let mut waits = Vec::new();
        for handle in list.list(count, CL_INVALID_EVENT_WAIT_LIST, "the wait list")? {
            let event = handle.get_or(CL_INVALID_EVENT_WAIT_LIST)?;
            queue.context.check_owns(&event.context, "an event of the wait list")?;
            waits.extend(event.progress.end.clone());
        }
        Ok(Self { queue, kind, order: queue.order(waits, !event.is_null()), event, blocks: false })
    }

    pub fn queue(&self) -> &'a Shared<Queue> {
        self.queue
    }

    pub fn is_timed(&self) -> bool {
        self.queue.is_timed(&self.order)
    }

    /// Has the call return only once the command has ended, unless `blocks` is false.
    pub fn blocking(self, blocks: cl_bool) -> Self {
        Self { blocks: blocks != CL_FALSE, ..self }
    }

    /// Orders it more strictly than an out-of-order queue would.
    pub fn fence(mut self, follows_all: bool, is_barrier: bool) -> Self {
        self.order.follows_all |= follows_all;
        self.order.is_barrier |= is_barrier;
        self
    }

    /// Enqueues what `record` gives.
    pub fn run(self, record: impl FnOnce(&mut Work) -> Result<()>) -> Result<()> {
        self.conclude(|queue, order| queue.enqueue(order, record))
    }

    /// Like [`run`](Self::run), but if there is nothing to wait for, a `shortcut` that has the same
    /// effect is taken on this thread.
    pub fn run_or(
        self,
        shortcut: Option<impl FnOnce()>,
        record: impl FnOnce(&mut Work) -> Result<()>,
    ) -> Result<()> {
        self.conclude(|queue, order| match shortcut.and_then(|now| queue.run_now(&order, now)) {
            Some(done) => Ok(done),
            None => queue.enqueue(order, record),
        })
    }

    /// Enqueues it with nothing to do but wait.
    pub fn mark(self) -> Result<()> {
        self.run_or(Some(|| ()), |_| Ok(()))
    }

    pub fn replay(self, work: &Frozen) -> Result<()> {
        self.conclude(|queue, order| queue.replay(order, work))
    }

    fn conclude(self, start: impl FnOnce(&Queue, Order) -> Result<Progress>) -> Result<()> {
        let progress = start(self.queue, self.order)?;
        if let Some(end) = progress.end.as_ref().filter(|_| self.blocks) {
            self.queue.wait(end).map_err(|error| {
                let has_failed = |wait: &raddle::Point| matches!(wait.outcome(), Some(Err(_)));
                match progress.waits.iter().any(has_failed) {
                    true => Error { code: CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, ..error },
                    false => error,
                }
            })?;
        }
        if !self.event.is_null() {
            self.event.set(Event::new(self.queue.clone(), self.kind, progress).give());
        }
        Ok(())
    }
}
