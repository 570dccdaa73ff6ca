//! What a change of the state leaves to be done once the lock is let go.

use std::any::Any;
use std::sync::Arc;

use raddle_core::{Pending, Point};
use raddle_mux::Completion;
use smallvec::SmallVec;

use super::claims::Claims;
use super::record::Assignment;
use super::residency::Transfer;
use super::run::{PartId, Run};
use crate::room::Seat;
use crate::step::Commands;
use crate::terms::NodeId;

pub(super) type Effects = SmallVec<[Effect; 2]>;

pub(super) enum Effect {
    Start(PartId, Assignment),
    Cancel(Pending),
    /// For this node, if any.
    Transfer(Box<Transfer>, Option<NodeId>),
    Report {
        end: NodeId,
        done: Completion,
        result: raddle_mux::Result<()>,
        seat: Option<Seat>,
    },
    /// Has a gate wait for its point.
    Watch(NodeId, Point),
    SaveProfile,
}

/// Something that must not be dropped under the lock.
#[expect(dead_code, reason = "each is only dropped")]
pub(super) enum Garbage {
    Run(Box<Run>),
    Claims(Box<Claims>),
    Commands(Arc<Commands>),
    Other(Box<dyn Any + Send>),
}

impl Garbage {
    pub fn other(value: impl Any + Send) -> Self {
        Self::Other(Box::new(value))
    }
}
