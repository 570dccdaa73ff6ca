//! Sets of a buffer's bytes.

use std::ops::Range;

use smallvec::SmallVec;

/// Runs of bytes that rise, are not empty and do not touch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct ByteSet(SmallVec<[Range<u64>; 2]>);

/// `count` runs of one length that start `pitch` bytes apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Rows {
    pub start: u64,
    pub length: u64,
    pub pitch: u64,
    pub count: u64,
}

pub(crate) fn overlap<T: Ord>(a: &Range<T>, b: &Range<T>) -> bool {
    (&a.start).max(&b.start) < (&a.end).min(&b.end)
}

/// The least range that holds both. An empty one counts for nothing.
pub(crate) fn hull(a: Range<u64>, b: Range<u64>) -> Range<u64> {
    match (a.is_empty(), b.is_empty()) {
        (_, true) => a,
        (true, _) => b,
        _ => a.start.min(b.start)..a.end.max(b.end),
    }
}

pub(crate) fn length(range: &Range<u64>) -> u64 {
    range.end.saturating_sub(range.start)
}

pub(crate) fn shifted(range: &Range<u64>, by: u64) -> Range<u64> {
    range.start + by..range.end + by
}

impl ByteSet {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn count(&self) -> u64 {
        self.0.iter().map(length).sum()
    }

    pub fn runs(&self) -> &[Range<u64>] {
        &self.0
    }

    pub fn span(&self) -> Range<u64> {
        self.0.first().zip(self.0.last()).map_or(0..0, |(first, last)| first.start..last.end)
    }

    pub fn add(&mut self, other: &Self) {
        if !other.is_empty() {
            *self = self.combine(other, |ours, theirs| ours || theirs);
        }
    }

    pub fn remove(&mut self, other: &Self) {
        if overlap(&self.span(), &other.span()) {
            *self = self.without(other);
        }
    }

    pub fn without(&self, other: &Self) -> Self {
        self.combine(other, |ours, theirs| ours && !theirs)
    }

    pub fn common(&self, other: &Self) -> Self {
        self.combine(other, |ours, theirs| ours && theirs)
    }

    /// Its runs, with those that are evenly spaced joined, so that each is one command.
    pub fn rows(&self) -> Vec<Rows> {
        let mut all = Vec::<Rows>::new();
        for run in &self.0 {
            let (start, length) = (run.start, length(run));
            match all.last_mut().filter(|rows| rows.length == length) {
                Some(rows) if rows.count == 1 => (rows.pitch, rows.count) = (start - rows.start, 2),
                Some(rows) if start == rows.start + rows.count * rows.pitch => rows.count += 1,
                _ => all.push(Rows { start, length, pitch: length, count: 1 }),
            }
        }
        all
    }

    /// Sweeps over the edges of both sets. A position is inside a set after an odd number of them.
    fn combine(&self, other: &Self, keeps: impl Fn(bool, bool) -> bool) -> Self {
        let edge = |set: &Self, index: usize| {
            set.0.get(index / 2).map(|run| if index % 2 == 1 { run.end } else { run.start })
        };
        let (mut ours, mut theirs, mut start, mut result) = (0, 0, None, Self::default());
        loop {
            let (a, b) = (edge(self, ours), edge(other, theirs));
            let Some(at) = a.into_iter().chain(b).min() else { return result };
            ours += usize::from(a == Some(at));
            theirs += usize::from(b == Some(at));
            if keeps(ours % 2 == 1, theirs % 2 == 1) {
                start.get_or_insert(at);
            } else if let Some(start) = start.take() {
                result.0.push(start..at);
            }
        }
    }
}

impl From<Range<u64>> for ByteSet {
    fn from(run: Range<u64>) -> Self {
        Self((!run.is_empty()).then_some(run).into_iter().collect())
    }
}

/// The runs may be in any order, and may overlap.
impl FromIterator<Range<u64>> for ByteSet {
    fn from_iter<I: IntoIterator<Item = Range<u64>>>(runs: I) -> Self {
        let mut runs: SmallVec<[Range<u64>; 2]> =
            runs.into_iter().filter(|run| !run.is_empty()).collect();
        runs.sort_by_key(|run| run.start);
        runs.dedup_by(|next, kept| {
            let joins = next.start <= kept.end;
            if joins {
                kept.end = kept.end.max(next.end);
            }
            joins
        });
        Self(runs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_bits(bits: u64) -> ByteSet {
        (0..64).rev().filter(|at| bits >> at & 1 == 1).map(|at| at..at + 1).collect()
    }

    #[test]
    fn sets_agree_with_masks_of_bits() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let [a, b] = [(); 2].map(|()| random.u64(..) >> random.u32(..64) << random.u32(..32));
            let (ours, theirs) = (of_bits(a), of_bits(b));
            let [mut sum, mut rest] = [ours.clone(), ours.clone()];
            sum.add(&theirs);
            rest.remove(&theirs);
            let found = [sum, rest, ours.common(&theirs)];
            assert_eq!(found, [a | b, a & !b, a & b].map(of_bits), "{a:#x} and {b:#x}");
            assert_eq!(ours.count(), u64::from(a.count_ones()));
            let runs = ours.rows().into_iter().flat_map(|rows| {
                (0..rows.count)
                    .map(move |n| shifted(&(0..rows.length), rows.start + n * rows.pitch))
            });
            assert_eq!(runs.collect::<Vec<_>>(), ours.runs(), "{a:#x}");
        }
    }

    #[test]
    fn a_column_is_one_command() {
        let column: ByteSet = (0..1000).map(|row| row * 400 + 8..row * 400 + 24).collect();
        assert_eq!(column.rows(), [Rows { start: 8, length: 16, pitch: 400, count: 1000 }]);
    }
}
