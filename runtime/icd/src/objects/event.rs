//! Events, and the times of their commands.

use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

use opencl_sys::*;
use raddle::{Point, Semaphore};

use super::callbacks;
use super::context::Context;
use super::progress::Progress;
use super::queue::Queue;
use crate::error::{Error, Listener, Result, ensure};
use crate::handle::{Handle, Kind, Object, Shared};
use crate::user_data::UserData;

pub type Callback = unsafe extern "C" fn(Handle<Event>, cl_int, UserData);

pub struct Event {
    pub context: Shared<Context>,
    pub command: cl_command_type,
    pub progress: Progress,
    origin: Origin,
}

enum Origin {
    Queue(Shared<Queue>),
    User { semaphore: Semaphore, status: AtomicI32 },
}

impl Kind for Event {
    const NAME: &str = "event";
    const INVALID: cl_int = CL_INVALID_EVENT;

    fn listener(&self) -> Option<Listener> {
        self.context.listener()
    }
}

impl Event {
    pub fn new(queue: Shared<Queue>, command: cl_command_type, progress: Progress) -> Shared<Self> {
        let context = queue.context.clone();
        Object::new(Self { context, command, progress, origin: Origin::Queue(queue) })
    }

    pub fn user(context: Shared<Context>) -> Shared<Self> {
        let semaphore = Semaphore::new();
        let progress = Progress { end: Some(semaphore.at(1)), ..Progress::default() };
        let origin = Origin::User { semaphore, status: AtomicI32::new(CL_SUBMITTED) };
        Object::new(Self { context, command: CL_COMMAND_USER, progress, origin })
    }

    pub fn queue(&self) -> Option<&Shared<Queue>> {
        if let Origin::Queue(queue) = &self.origin { Some(queue) } else { None }
    }

    /// Completes a user event, or fails it with a negative status.
    pub fn set(&self, new: cl_int) -> Result<()> {
        let Origin::User { semaphore, status } = &self.origin else {
            return Err(Error::new(CL_INVALID_EVENT, "the event is a command's, not a user event"));
        };
        ensure!(new <= CL_COMPLETE, CL_INVALID_VALUE, "{new} is neither CL_COMPLETE nor negative");
        let first = status.compare_exchange(CL_SUBMITTED, new, Ordering::AcqRel, Ordering::Acquire);
        ensure!(first.is_ok(), CL_INVALID_OPERATION, "the event's status has been set before");
        match new {
            CL_COMPLETE => semaphore.signal(1)?,
            _ => semaphore.fail(format!("a user event was set to the error {new}")),
        }
        Ok(())
    }

    pub fn status(&self) -> cl_int {
        let is_reached = |point: &Point| matches!(point.outcome(), Some(Ok(())));
        match (self.progress.end.as_ref().map_or(Some(Ok(())), Point::outcome), &self.origin) {
            (Some(Ok(())), _) => CL_COMPLETE,
            (Some(Err(_)), Origin::User { status, .. }) => status.load(Ordering::Acquire),
            (Some(Err(cause)), Origin::Queue(queue)) => {
                queue.forget_ended();
                Error::from(cause).code
            }
            (None, Origin::Queue(_)) if self.progress.waits.iter().all(is_reached) => CL_RUNNING,
            (None, _) => CL_SUBMITTED,
        }
    }

    pub fn wait(&self) -> Result<()> {
        match (&self.progress.end, self.queue()) {
            (Some(end), Some(queue)) => queue.wait(end),
            (Some(end), None) => Ok(end.wait()?),
            (None, _) => Ok(()),
        }
    }
}

impl Object<Event> {
    /// Calls `function` once the event has reached `status`, or has failed.
    pub fn on_status(self: Arc<Self>, status: cl_int, function: Callback, data: UserData) {
        let is_due = self.status() <= status;
        let end = Vec::from_iter(self.progress.end.clone());
        let starts_earlier = status == CL_RUNNING && self.queue().is_some();
        let waits = if starts_earlier { self.progress.waits.clone() } else { end.clone() };
        let call = move || {
            let now = self.status();
            // SAFETY: the program gave this function and its data for this.
            unsafe { function(self.handle(), if now < 0 { now } else { status }, data) }
        };
        if is_due {
            return call();
        }
        callbacks::after(waits, |outcome| match outcome {
            Ok(()) => callbacks::post(call),
            Err(_) => callbacks::after(end, |_| callbacks::post(call)),
        });
    }
}
