//! Boxes of bytes.

use std::ops::Range;

use smallvec::SmallVec;

use super::form::{Interval, gcd};

/// How many steps a [`Strided`] has.
pub const MAX_STEPS: usize = 3;
/// How many of the latest boxes are searched for one that a new one can join.
const RECALL: usize = 8;

/// Runs of bytes, at `start` plus a multiple of each step's stride that is below its count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Strided {
    /// The first byte.
    pub start: u64,
    /// The bytes in each run.
    pub run: u64,
    /// Each stride reaches past all that the steps before it cover. Those that are not used come
    /// last, with a stride of 0 and a count of 1.
    pub steps: [Step; MAX_STEPS],
}

/// One dimension of a [`Strided`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    /// In bytes.
    pub stride: u64,
    /// At least 1.
    pub count: u64,
}

impl Strided {
    /// From its first byte to past its last.
    pub fn span(&self) -> Range<u64> {
        let reach: u64 = self.steps.iter().map(|step| step.stride * (step.count - 1)).sum();
        self.start..self.start + reach + self.run
    }

    /// How many bytes it holds.
    pub fn bytes(&self) -> u64 {
        self.run * self.run_count()
    }

    /// How many runs it has. That can be one for each work-item.
    pub fn run_count(&self) -> u64 {
        self.steps.iter().map(|step| step.count).product()
    }

    /// Its runs, in rising order.
    pub fn runs(&self) -> impl Iterator<Item = Range<u64>> + use<> {
        let Self { start, run, steps: [inner, middle, outer] } = *self;
        let along = |from: u64, step: Step| (0..step.count).map(move |at| from + at * step.stride);
        along(start, outer)
            .flat_map(move |from| along(from, middle))
            .flat_map(move |from| along(from, inner))
            .map(move |from| from..from + run)
    }
}

/// A [`Strided`] that may lie anywhere and have any number of steps, each a stride and a count.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Nest {
    start: i128,
    run: i128,
    steps: SmallVec<[(i128, i128); MAX_STEPS]>,
}

impl Nest {
    pub fn plain(start: i128, run: i128) -> Self {
        Self { start, run, steps: SmallVec::new() }
    }

    /// A box that holds `size` bytes at `start` plus any multiples of the strides that lie in their
    /// ranges, and whether it holds no more.
    pub fn new(
        start: i128,
        size: i128,
        terms: impl IntoIterator<Item = (i128, Interval)>,
    ) -> (Self, bool) {
        let mut nest = Self::plain(start, size);
        let mut steps: SmallVec<[(i128, i128); 4]> = SmallVec::new();
        for (stride, range) in terms {
            nest.start += stride * if stride < 0 { range.high } else { range.low };
            steps.extend(
                (stride != 0 && range.count() > 1).then_some((stride.abs(), range.count())),
            );
        }
        steps.sort_unstable();
        let mut is_exact = true;
        steps.into_iter().for_each(|(stride, count)| is_exact &= nest.repeat(stride, count));
        while nest.steps.len() > MAX_STEPS {
            let (stride, count) = nest.steps.remove(0);
            nest.run += stride * (count - 1);
            is_exact = false;
        }
        (nest, is_exact)
    }

    fn extent(&self) -> i128 {
        self.run + self.steps.iter().map(|(stride, count)| stride * (count - 1)).sum::<i128>()
    }

    /// Takes in `count` copies of itself, `stride` apart, and says whether it took in no more.
    fn repeat(&mut self, mut stride: i128, mut count: i128) -> bool {
        let mut is_exact = true;
        loop {
            let extent = self.extent();
            match self.steps.last_mut() {
                None if stride <= self.run => self.run += stride * (count - 1),
                Some((inner, times)) if stride % *inner == 0 && stride <= *inner * *times => {
                    *times += stride / *inner * (count - 1);
                }
                Some(&mut (inner, times)) if stride < extent => {
                    let common = gcd(inner, stride);
                    count = (inner * (times - 1) + stride * (count - 1)) / common + 1;
                    (stride, is_exact) = (common, false);
                    self.steps.pop();
                    continue;
                }
                _ => self.steps.push((stride, count)),
            }
            return is_exact;
        }
    }

    /// Adds boxes that hold just its bytes within `bytes`.
    pub fn clip(mut self, bytes: Interval, boxes: &mut Vec<Self>) {
        let own = Interval::new(self.start, self.start + self.extent() - 1);
        let kept = own.meet(bytes);
        if kept.is_empty() {
            return;
        }
        if kept == own {
            return boxes.push(self);
        }
        let Some((stride, count)) = self.steps.pop() else {
            return boxes.push(Self::plain(kept.low, kept.count()));
        };
        // The copies from `first` to `last` lie wholly inside. One on each side may lie partly so.
        let first = (kept.low - self.start + stride - 1) / stride;
        let last = (kept.high + 1 - self.start - self.extent()).div_euclid(stride);
        let copy = |index: i128| Self { start: self.start + index * stride, ..self.clone() };
        if first > 0 {
            copy(first - 1).clip(bytes, boxes);
        }
        if first <= last {
            let mut inside = copy(first);
            inside.steps.extend((first < last).then_some((stride, last - first + 1)));
            boxes.push(inside);
        }
        if (first..count).contains(&(last + 1)) {
            copy(last + 1).clip(bytes, boxes);
        }
    }

    /// Grows to take in `later`, which starts no sooner, if one box can hold just the two.
    fn absorb(&mut self, later: &Self) -> bool {
        let gap = later.start - self.start;
        if self.steps.is_empty() && gap + later.extent() <= self.run {
            return true;
        }
        if self.steps == later.steps && gap <= self.run {
            let steps =
                self.steps.iter().map(|&(stride, count)| (stride, Interval::new(0, count - 1)));
            let (wider, is_exact) = Self::new(self.start, self.run.max(gap + later.run), steps);
            if is_exact {
                *self = wider;
            }
            return is_exact;
        }
        let (Some(((stride, count), inner)), true) =
            (self.steps.split_last_mut(), self.run == later.run)
        else {
            return false;
        };
        let added = match later.steps.split_last() {
            _ if later.steps[..] == *inner => 1,
            Some((&(other, added), within)) if other == *stride && within == inner => added,
            _ => return false,
        };
        let follows = gap % *stride == 0 && gap / *stride <= *count;
        if follows {
            *count = (gap / *stride + added).max(*count);
        }
        follows
    }
}

/// The same bytes in fewer boxes. They have been clipped to an argument.
pub fn merged(mut boxes: Vec<Nest>) -> Vec<Strided> {
    loop {
        let before = boxes.len();
        boxes.sort_by_key(|nest| (nest.start, nest.steps.len()));
        for nest in std::mem::take(&mut boxes) {
            if !boxes.iter_mut().rev().take(RECALL).any(|earlier| earlier.absorb(&nest)) {
                boxes.push(nest);
            }
        }
        if boxes.len() == before {
            break;
        }
    }
    let strided = |nest: &Nest| Strided {
        start: nest.start as u64,
        run: nest.run as u64,
        steps: std::array::from_fn(|at| {
            let (stride, count) = nest.steps.get(at).copied().unwrap_or((0, 1));
            Step { stride: stride as u64, count: count as u64 }
        }),
    };
    boxes.iter().map(strided).collect()
}
