//! One command on its way through the executor.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use raddle_core::Pending;
use raddle_mux::cpu::Memory;
use smallvec::SmallVec;

use super::claims::Claims;
use crate::bytes::{ByteSet, length};
use crate::division::Division;
use crate::objects::Argument;
use crate::plan::Plan;
use crate::shape::Touch;
use crate::step::{Commands, Recorded, Step};
use crate::strategies::hybrid::Puller;
use crate::terms::{NodeId, Terms};
use crate::{Error, Strategy};

/// A node's place in a queue. The least goes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Ticket {
    priority: Reverse<i32>,
    /// `None` is last.
    deadline: Reverse<Option<Reverse<Instant>>>,
    /// The nanoseconds of the longest path that starts with it, where that has been measured.
    pub path: Reverse<u64>,
    pub node: NodeId,
}

pub(super) struct Run {
    pub commands: Arc<Commands>,
    pub step: usize,
    pub ticket: Ticket,
    /// The next launch on that path.
    pub heir: Option<NodeId>,
    pub terms: Option<Arc<Terms>>,
    /// `None` unless it is a launch.
    pub division: Option<Arc<Division>>,
    pub strategy: Strategy,
    pub turn: u64,
    pub frame: u64,

    pub plan: Option<Plan>,
    /// Whether its parts write to copies of some arguments.
    pub uses_copies: bool,
    /// The slabs that no part has, each for one member or for any puller. Other steps have one slab.
    pub left: SmallVec<[(Option<usize>, Range<u64>); 2]>,
    pub pullers: Vec<Puller>,
    /// The members that could not take it, and why.
    pub refusals: Vec<(usize, Error)>,
    /// Its parts and transfers that have not ended.
    pub outstanding: usize,

    pub tallies: SmallVec<[Tally; 2]>,
    /// Parts that have run, whose results do not count yet. Until they do, the old bytes stay valid
    /// elsewhere, so the parts can run again if their member is lost.
    pub held: Vec<Part>,
    /// The copies that parts have left, by their first slab.
    pub copies: Vec<(u64, Copies)>,
    pub is_merging: bool,
}

pub(super) type PartId = u64;

pub(super) struct Part {
    pub node: NodeId,
    pub member: usize,
    pub slabs: Range<u64>,
    /// Empty if all that it touches is at home and nowhere else.
    pub claims: Box<Claims>,
    /// Whether its claims have allocations, and room for its copies is set aside.
    pub has_room: bool,
    /// Set once its member has it.
    pub work: Option<Pending>,
    pub is_cancelled: bool,
}

/// Arguments, each with a part's own copy.
pub(super) type Copies = Vec<(usize, Arc<Memory>)>;

/// What one member has done for a run.
#[derive(Default)]
pub(super) struct Tally {
    pub member: usize,
    pub slabs: u64,
    pub parts: u64,
    pub seconds: f64,
    /// From the start of its first part to the end of its last.
    pub during: Range<f64>,
    pub bytes_in: u64,
    pub bytes_out: u64,
}

impl Run {
    pub fn new(
        node: NodeId,
        commands: Arc<Commands>,
        step: usize,
        terms: Option<Arc<Terms>>,
    ) -> Self {
        let (priority, deadline) =
            terms.as_ref().map_or((0, None), |it| (it.priority, it.deadline));
        let (priority, deadline) = (Reverse(priority), Reverse(deadline.map(Reverse)));
        Self {
            commands,
            step,
            ticket: Ticket { priority, deadline, path: Reverse(0), node },
            heir: None,
            terms,
            division: None,
            strategy: Strategy::Auto,
            turn: 0,
            frame: 0,
            plan: None,
            uses_copies: false,
            left: SmallVec::new(),
            pullers: Vec::new(),
            refusals: Vec::new(),
            outstanding: 0,
            tallies: SmallVec::new(),
            held: Vec::new(),
            copies: Vec::new(),
            is_merging: false,
        }
    }

    pub fn set_launch(
        &mut self,
        division: Arc<Division>,
        strategy: Strategy,
        turn: u64,
        frame: u64,
    ) {
        (self.division, self.strategy, self.turn, self.frame) =
            (Some(division), strategy, turn, frame);
    }

    pub fn step(&self) -> &Step {
        &self.commands.steps[self.step]
    }

    pub fn launch(&self) -> Option<(&Recorded, &Arc<Division>)> {
        self.step().launch().zip(self.division.as_ref())
    }

    /// Pairs of the host's addresses that it may read, and may write.
    pub fn addresses(&self) -> impl Iterator<Item = [Range<u64>; 2]> {
        let of_launch = self.launch().into_iter().flat_map(|(launch, division)| {
            let of_argument = move |(index, span): (usize, &crate::objects::Span)| {
                division.extent(launch, index, span).map(|bytes| span.store.addresses(&bytes))
            };
            // Program-scope variables go by the address of their keeper.
            let variables = launch.kernel.keeper().map(|it| std::ptr::from_ref(it).addr() as u64);
            launch.memories().map(of_argument).chain(variables.map(|at| [0..0, at..at + 1]))
        });
        of_launch.chain(self.division.is_none().then(|| self.step().addresses()))
    }

    pub fn tally(&mut self, member: usize) -> &mut Tally {
        let index = self.tallies.iter().position(|it| it.member == member).unwrap_or_else(|| {
            self.tallies.push(Tally { member, ..Tally::default() });
            self.tallies.len() - 1
        });
        &mut self.tallies[index]
    }
}

impl Claims {
    /// Those of a part, with the least windows that will do.
    pub fn new(run: &Run, slabs: &Range<u64>, is_at_home: bool) -> Self {
        let mut claims = Self::default();
        let Some((launch, division)) = run.launch() else {
            if let Step::Gather(span) = run.step() {
                claims.add(&span.store, true, Touch::reading(span.bytes.clone().into()), 0..0);
            }
            let [source, destination] = run.step().blocks();
            if let Some(block) = source {
                claims.add(&block.store, is_at_home, Touch::reading(block.bytes()), block.span());
            }
            if let Some(block) = destination {
                let touch = Touch { needs: ByteSet::default(), writes: block.bytes() };
                claims.add(&block.store, is_at_home, touch, block.span());
            }
            return claims;
        };
        for (index, span) in launch.memories() {
            if run.uses_copies && division.copied.contains(&index) {
                let needs = ByteSet::from(span.bytes.clone());
                let writes = if run.is_merging { needs.clone() } else { ByteSet::default() };
                claims.add(&span.store, true, Touch { needs, writes }, 0..0);
                claims.scratch += length(&span.bytes);
            } else if !run.is_merging {
                let touch = division.touch(launch, slabs, index, span);
                let is_movable = launch.kernel.takes_windows()
                    && matches!(launch.arguments[index], Argument::Buffer(_));
                let window = if is_movable { touch.span() } else { span.bytes.clone() };
                claims.add(&span.store, is_at_home, touch, window);
            }
        }
        claims
    }
}
