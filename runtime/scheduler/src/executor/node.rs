//! A piece of unfinished work, and what it waits for.

use std::sync::Arc;

use raddle_mux::{Completion, Timeline};
use smallvec::SmallVec;

use super::run::Run;
use crate::room::Seat;
use crate::terms::{Cause, NodeId, Terms};

pub(super) type Nodes = SmallVec<[NodeId; 2]>;

pub(super) type Points = SmallVec<[(Arc<Semaphore>, u64); 1]>;

/// Its sources are ends. It is locked only under the state's lock.
pub(crate) type Semaphore = Timeline<NodeId, Arc<Cause>>;

pub(super) struct Node {
    pub task: Task,
    /// How many others it waits for.
    pub waiting: u32,
    /// Those that wait for it, each with whether it inherits a failure.
    pub dependents: SmallVec<[(NodeId, bool); 2]>,
    /// Why it fails, with the node where that began. The lowest is the first cause.
    pub doom: Option<(NodeId, Arc<Cause>)>,
}

pub(super) enum Task {
    Run(Box<Run>),
    /// It waits for a point of any device.
    Gate,
    End(End),
}

#[derive(Default)]
pub(super) struct End {
    /// The first node of its dispatch.
    pub first: NodeId,
    pub done: Option<Completion>,
    pub waits: Points,
    pub signals: Points,
    /// What the commands of those that wait for it must follow.
    pub fences: Nodes,
    pub job: Option<(Arc<Terms>, Option<Seat>)>,
    pub is_frame: bool,
}

impl Node {
    pub fn doom(&mut self, origin: NodeId, cause: &Arc<Cause>) {
        if self.doom.as_ref().is_none_or(|(first, _)| origin < *first) {
            self.doom = Some((origin, cause.clone()));
        }
    }

    pub fn run(&self) -> Option<&Run> {
        if let Task::Run(run) = &self.task { Some(run) } else { None }
    }

    pub fn run_mut(&mut self) -> Option<&mut Run> {
        if let Task::Run(run) = &mut self.task { Some(run) } else { None }
    }
}
