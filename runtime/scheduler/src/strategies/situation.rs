//! What a strategy is told, and what it answers.

use std::ops::Range;

use raddle_core::Capabilities;
use smallvec::SmallVec;

use crate::history::Record;
use crate::member::Member;
use crate::plan::{Bands, Placement, Plan};
use crate::{Reason, Strategy};

pub(crate) type Candidates<'a> = SmallVec<[Candidate<'a>; 4]>;

/// A member that may take the launch. Times are predictions, in seconds.
#[derive(Clone, Copy)]
pub(crate) struct Candidate<'a> {
    pub index: usize,
    pub member: &'a Member,
    /// Its time for all of the launch.
    pub alone: f64,
    /// The same, at the pace that it keeps while it shares a launch.
    pub together: f64,
    /// Whether those times are more than guesses.
    pub is_known: bool,
    /// Its time for a part of no size.
    pub latency: f64,
    /// How long it is busy with the work that it has.
    pub busy: f64,
}

#[derive(Clone, Copy)]
pub(crate) struct Situation<'a> {
    /// One or more, in order of rank.
    pub candidates: &'a [Candidate<'a>],
    /// The member of first rank, which need not be a candidate.
    pub primary: usize,
    pub slabs: u64,
    /// Cuts fall on multiples of this.
    pub grain: u64,
    /// Why the launch cannot be cut.
    pub obstacle: Option<Reason>,
    /// Whether its groups may write the same bytes, so that each part needs copies.
    pub has_unproved_writes: bool,
    /// A splitter's parts.
    pub custom: Option<&'a Bands>,
    /// How many launches were submitted before it.
    pub turn: u64,
    /// How many frames were ended before it.
    pub frame: u64,
    pub work: f64,
    pub record: &'a Record,
    /// The time to move the data of some slabs to a member, and its results back.
    pub transfers: &'a dyn Fn(usize, Range<u64>) -> f64,
}

impl<'a> Situation<'a> {
    pub fn those(&self, keeps: impl Fn(&Candidate<'a>) -> bool) -> Candidates<'a> {
        self.candidates.iter().copied().filter(keeps).collect()
    }

    /// The candidates that could share the launch, or why it must run whole.
    pub fn sharers(&self) -> Result<Candidates<'a>, Reason> {
        let sharers = self.those(|it| it.member.has(Capabilities::GROUP_RANGES));
        match self.obstacle {
            Some(reason) => Err(reason),
            None if sharers.len() < 2 => Err(Reason::OneDevice),
            None => Ok(sharers),
        }
    }

    /// When a candidate would have run all of the launch.
    pub fn end_on(&self, candidate: &Candidate<'_>) -> f64 {
        candidate.busy + (self.transfers)(candidate.index, 0..self.slabs) + candidate.alone
    }

    /// Bands in proportion to weights, of which some are above 0.
    pub fn cut(&self, weights: impl Iterator<Item = (usize, f64)> + Clone) -> Bands {
        let total: f64 = weights.clone().map(|(_, weight)| weight).sum();
        let (mut bands, mut start, mut sum) = (Bands::new(), 0, 0.0);
        let pieces = self.slabs.div_ceil(self.grain) as f64;
        for (member, weight) in weights {
            sum += weight;
            let end = ((sum / total * pieces).round() as u64).saturating_mul(self.grain);
            let end = if sum == total { self.slabs } else { end.min(self.slabs) };
            if end > start {
                bands.push((member, start..end));
                start = end;
            }
        }
        bands
    }
}

impl Plan {
    pub fn whole(candidate: &Candidate<'_>, maker: Strategy, unsplit: Reason) -> Self {
        Self { placement: Placement::Whole(candidate.index), maker, unsplit }
    }

    pub fn shared(placement: Placement, maker: Strategy) -> Self {
        Self { placement, maker, unsplit: Reason::NoGain }
    }
}
