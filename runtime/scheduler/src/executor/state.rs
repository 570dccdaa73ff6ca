//! All that the executor knows, and the loop that moves it on.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::effects::{Effects, Garbage};
use super::learning::Learner;
use super::node::Node;
use super::order::Order;
use super::residency::Residency;
use super::run::{Part, PartId, Run, Ticket};
use crate::events::Events;
use crate::history::History;
use crate::member::Member;
use crate::terms::{Cause, NodeId};
use crate::{DeviceState, DeviceStatistics, Statistics, Trace};

/// How many steps the clerk is given at once. It runs them one at a time.
const CLERK_DEPTH: usize = 4;

pub(super) struct State {
    pub members: Arc<[Member]>,
    pub events: Arc<Events>,
    pub now: f64,
    /// To be performed once the lock is let go.
    pub effects: Effects,
    /// To be dropped before that, since dropping may call a member or the program.
    pub garbage: SmallVec<[Garbage; 2]>,

    pub nodes: FxHashMap<NodeId, Node>,
    pub next_node: NodeId,
    pub order: Order,
    /// Nodes that wait for no other, and have not begun.
    pub due: VecDeque<NodeId>,
    /// The host's addresses that failed jobs were to write.
    pub spoiled: Vec<(Range<u64>, Arc<Cause>)>,
    pub frame: Frame,
    pub launches_admitted: u64,

    /// Launches that are ready to be planned.
    pub ready: BinaryHeap<Reverse<Ticket>>,
    /// How many graphs are being admitted. Nothing is planned meanwhile.
    pub open_graphs: usize,
    pub is_paused: bool,
    /// One for each member.
    pub lanes: Vec<Lane>,
    /// The members but the clerk, the primary one first.
    pub ranking: Vec<usize>,

    pub parts: FxHashMap<PartId, Part>,
    pub next_part: PartId,
    /// The parts that wait for room or for data, oldest first.
    pub staging: Vec<PartId>,
    pub residency: Residency,
    /// Whether [`advance`](Self::advance) has to go round again.
    pub is_stirred: bool,

    pub history: History,
    pub learner: Learner,
    pub statistics: Statistics,
    pub trace: Option<Trace>,
}

#[derive(Default)]
pub(super) struct Frame {
    pub number: u64,
    /// Its first node.
    pub start: NodeId,
    /// The first failure among its work that has ended.
    pub failure: Option<Arc<Cause>>,
}

/// The work of one member.
pub(super) struct Lane {
    pub state: DeviceState,
    /// Nodes that may have a part for it.
    pub queue: BinaryHeap<Reverse<Ticket>>,
    /// How many parts it has, and may have.
    pub parts: usize,
    pub depth: usize,
    /// When its planned work is expected to end.
    pub free_at: f64,
    /// The next launch on the longest path that passes through it. Shorter paths keep clear.
    pub kept_for: Option<NodeId>,
    /// When its last part ended, and its last transfer. What was queued behind one began then.
    pub part_ended: f64,
    pub transfer_ended: f64,
}

impl Lane {
    pub fn is_enabled(&self) -> bool {
        self.state == DeviceState::Enabled
    }

    pub fn is_idle(&self) -> bool {
        self.parts == 0 && self.queue.is_empty()
    }
}

impl State {
    pub fn new(members: Arc<[Member]>, events: Arc<Events>) -> Self {
        let clerk = members.len() - 1;
        let lane = |(index, member): (usize, &Member)| Lane {
            state: DeviceState::Enabled,
            queue: BinaryHeap::new(),
            parts: 0,
            depth: if index == clerk { CLERK_DEPTH } else { member.depth() },
            free_at: 0.0,
            kept_for: None,
            part_ended: 0.0,
            transfer_ended: 0.0,
        };
        let devices = members[..clerk].iter().map(|it| DeviceStatistics::new(it.device.clone()));
        Self {
            events,
            now: 0.0,
            effects: Effects::new(),
            garbage: SmallVec::new(),
            nodes: FxHashMap::default(),
            next_node: 0,
            order: Order::default(),
            due: VecDeque::new(),
            spoiled: Vec::new(),
            frame: Frame::default(),
            launches_admitted: 0,
            ready: BinaryHeap::new(),
            open_graphs: 0,
            is_paused: false,
            lanes: members.iter().enumerate().map(lane).collect(),
            ranking: (0..clerk).collect(),
            parts: FxHashMap::default(),
            next_part: 0,
            staging: Vec::new(),
            residency: Residency::new(&members),
            is_stirred: false,
            history: History::new(members.clone()),
            learner: Learner::new(&members),
            statistics: Statistics { devices: devices.collect(), ..Statistics::default() },
            trace: None,
            members,
        }
    }

    pub fn clerk(&self) -> usize {
        self.members.len() - 1
    }

    /// The run of a node that has parts or transfers, or has yet to be given them.
    pub fn run(&self, id: NodeId) -> &Run {
        self.nodes.get(&id).and_then(Node::run).expect("a run outlives its parts and transfers")
    }

    pub fn run_mut(&mut self, id: NodeId) -> &mut Run {
        self.nodes
            .get_mut(&id)
            .and_then(Node::run_mut)
            .expect("a run outlives its parts and transfers")
    }

    /// Does all that can be done without waiting.
    pub fn advance(&mut self) {
        loop {
            self.is_stirred = false;
            while let Some(node) = self.due.pop_front() {
                self.begin(node);
            }
            self.plan_ready();
            self.fill_lanes();
            self.stage();
            if self.due.is_empty() && !self.is_stirred {
                break;
            }
        }
        if self.nodes.is_empty() {
            self.order.rest();
            self.residency.rest(&self.members);
        }
    }
}
