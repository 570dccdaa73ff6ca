//! What a scheduler tells those who subscribe.

use std::fmt;
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, SyncSender, TrySendError, sync_channel};
use std::time::Duration;

use raddle_core::Device;

use crate::{Error, lock};

/// The events that a subscriber may leave unread. It misses those that come meanwhile.
const BACKLOG: usize = 1024;

/// Something that went wrong.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// Work failed or was cancelled.
    Failed(Error),
    /// Work was turned away because a queue was full.
    Full(Error),
    /// A task was refused, and never ran.
    Rejected(Error),
    /// A task did not end within its timeout.
    TimedOut(Error),
    /// A job or a task was not run in time, or ended late.
    #[non_exhaustive]
    Deadline {
        /// How long ago its deadline passed.
        late: Duration,
    },
    /// A device can do no more work.
    #[non_exhaustive]
    DeviceLost {
        /// The device.
        device: Device,
        /// What it reported.
        cause: Error,
    },
    /// Something was passed over, such as a damaged profile.
    Warning(String),
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Failed(cause)
            | Self::Full(cause)
            | Self::Rejected(cause)
            | Self::TimedOut(cause) => cause.fmt(f),
            Self::Deadline { late } => write!(f, "a deadline was missed by {late:?}"),
            Self::DeviceLost { device, cause } => write!(f, "{device} was lost: {cause}"),
            Self::Warning(text) => f.write_str(text),
        }
    }
}

/// It runs none of the program's code, so it may be used under any lock.
#[derive(Default)]
pub(crate) struct Events(Mutex<Subscribers>);

#[derive(Default)]
struct Subscribers {
    senders: Vec<SyncSender<Event>>,
    /// Warnings from before anyone could subscribe.
    standing: Vec<String>,
}

impl Events {
    pub fn subscribe(&self) -> Receiver<Event> {
        let (sender, receiver) = sync_channel(BACKLOG);
        let mut subscribers = lock(&self.0);
        for warning in &subscribers.standing {
            let _ = sender.try_send(Event::Warning(warning.clone()));
        }
        subscribers.senders.push(sender);
        receiver
    }

    pub fn send(&self, event: &Event) {
        let is_heard = |sender: &SyncSender<_>| {
            !matches!(sender.try_send(event.clone()), Err(TrySendError::Disconnected(_)))
        };
        lock(&self.0).senders.retain(is_heard);
    }

    /// Tells present and future subscribers, once each.
    pub fn warn(&self, warning: String) {
        if !lock(&self.0).standing.contains(&warning) {
            self.send(&Event::Warning(warning.clone()));
            lock(&self.0).standing.push(warning);
        }
    }
}
