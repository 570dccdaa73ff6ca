//! Where the slabs of a launch are to run.

use std::ops::Range;

use smallvec::SmallVec;

use crate::{Reason, Strategy};

/// For each of some members, a range of slabs. Together they cover the launch, in rising order.
pub(crate) type Bands = SmallVec<[(usize, Range<u64>); 4]>;

#[derive(Clone, Debug)]
pub(crate) enum Placement {
    Whole(usize),
    /// Whole, and one work-item after another.
    InOrder(usize),
    Bands(Bands),
    /// These members take chunks as they become free, first from their own bands.
    Pull(SmallVec<[usize; 4]>, Bands),
}

#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub placement: Placement,
    /// The strategy that made it.
    pub maker: Strategy,
    /// What to report if one member runs it all.
    pub unsplit: Reason,
}

/// Each turn halves later moves, at most this often.
const MOST_HALVINGS: f64 = 4.0;

/// The halvings that a move onward takes back. With a whole one, cuts can swing for ever.
const RECOVERY: f64 = 0.25;

/// How the cuts of a kernel have been moving.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sway {
    last: SmallVec<[f64; 4]>,
    pub halvings: f64,
}

impl Sway {
    pub fn note(&mut self, old: &Bands, new: &Bands) {
        if !are_alike(old, new) {
            *self = Self::default();
        } else if old != new {
            let moves = old.iter().zip(new).map(|(old, new)| new.1.end as f64 - old.1.end as f64);
            let moves: SmallVec<_> = moves.collect();
            let has_turned = moves.iter().zip(&self.last).map(|(a, b)| a * b).sum::<f64>() < 0.0;
            self.halvings = match has_turned {
                true => MOST_HALVINGS.min(self.halvings + 1.0),
                false => (self.halvings - RECOVERY).max(0.0),
            };
            self.last = moves;
        }
    }
}

/// Whether they differ only in where they are cut.
pub(crate) fn are_alike(old: &Bands, new: &Bands) -> bool {
    let end = |bands: &Bands| bands.last().map(|band| band.1.end);
    end(old) == end(new) && old.iter().map(|it| it.0).eq(new.iter().map(|it| it.0))
}
