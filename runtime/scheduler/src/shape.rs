//! What a launch touches, and along which axis it is cut. A *slab* is the work-groups that have one
//! index on that axis, and a part is a range of slabs.

use std::ops::Range;

use raddle_kernel::access::{Given, Independence, Ranges, Strided, Summary, Usage};
use raddle_mux::Grid;

use crate::bytes::{ByteSet, hull, length, overlap, shifted};
use crate::model::{self, Counts};

/// Past this many runs, moving the gaps between them is cheaper than leaving them out.
const MANY_RUNS: u64 = 1 << 14;
/// An axis with this many slabs can be shared out finely enough.
const ENOUGH_SLABS: u64 = 32;

/// All that follows from a kernel, a grid, the values and the sizes of the buffers.
pub(crate) struct Shape {
    pub grid: Grid,
    pub axis: usize,
    /// One for each argument.
    pub uses: Vec<Use>,
    pub counts: Counts,
    pub work: f64,
    /// `None` for a built-in kernel.
    ranges: Option<Ranges>,
}

/// What the whole launch does with one argument. Offsets are from the argument's start.
pub(crate) struct Use {
    pub reads: Range<u64>,
    pub writes: Range<u64>,
    pub independence: Independence,
}

/// What a part does with a buffer.
#[derive(Clone, Debug, Default)]
pub(crate) struct Touch {
    /// The bytes that must be there first: those that it may read, or may leave unwritten.
    pub needs: ByteSet,
    pub writes: ByteSet,
}

impl Touch {
    /// All of `bytes`, some of which may be used in these ways.
    pub fn of(bytes: Range<u64>, usage: Usage) -> Self {
        let bytes = |is_used: bool| if is_used { bytes.clone().into() } else { ByteSet::default() };
        Self { needs: bytes(usage.reads || usage.writes), writes: bytes(usage.writes) }
    }

    pub fn reading(needs: ByteSet) -> Self {
        Self { needs, writes: ByteSet::default() }
    }

    pub fn span(&self) -> Range<u64> {
        hull(self.needs.span(), self.writes.span())
    }
}

impl Use {
    pub fn usage(&self) -> Usage {
        Usage { reads: !self.reads.is_empty(), writes: !self.writes.is_empty() }
    }
}

impl Shape {
    pub fn new(summary: &Summary, grid: Grid, arguments: &[Given<'_>]) -> Self {
        let ranges = summary.bind(&grid.into(), arguments);
        let verdict = |axis| (0..arguments.len()).map(|n| ranges.independence(axis, n)).max();
        // Outer axes give longer runs of bytes.
        let merit = |&axis: &usize| {
            let slabs = grid.group_count[axis];
            (slabs > 1, std::cmp::Reverse(verdict(axis)), slabs.min(ENOUGH_SLABS))
        };
        let axis = (0..grid.dimensions as usize).max_by_key(merit).unwrap_or(0);
        let of_argument = |argument| {
            let all = ranges.footprint(grid.first_group, grid.group_count, argument);
            let independence = ranges.independence(axis, argument);
            Use { reads: span(&all.may_read), writes: span(&all.may_write), independence }
        };
        let uses = (0..arguments.len()).map(of_argument).collect();
        let each = ranges.features();
        let each = [
            each.operations,
            each.maths_calls,
            each.bytes_loaded,
            each.bytes_stored,
            each.barriers,
            each.divergent_branches,
        ];
        Self::complete(grid, axis, uses, each, Some(ranges))
    }

    /// That of a built-in kernel, which may touch all of each argument.
    pub fn opaque(grid: Grid, arguments: &[Given<'_>], is_written: &[bool]) -> Self {
        let of_argument = |(argument, &is_written): (&Given<'_>, &bool)| {
            let size = if let Given::Memory(size) = *argument { size } else { 0 };
            let writes = 0..if is_written { size } else { 0 };
            Use { reads: 0..size, writes, independence: Independence::ReadsOthersWrites }
        };
        let uses = arguments.iter().zip(is_written).map(of_argument).collect();
        Self::complete(grid, 0, uses, [0.0; 6], None)
    }

    fn complete(
        grid: Grid,
        axis: usize,
        uses: Vec<Use>,
        each: [f64; 6],
        ranges: Option<Ranges>,
    ) -> Self {
        let side =
            |d: usize| grid.global[d].min(grid.group_count[d].saturating_mul(grid.local[d].into()));
        let items = (side(0) * side(1) * side(2)) as f64;
        let touched = uses.iter().map(|it| length(&hull(it.reads.clone(), it.writes.clone())));
        let [a, b, c, d, e, f] = each.map(|count| (count * items).min(1e24));
        let counts = [1.0, items, a, b, c, d, e, f, touched.sum::<u64>() as f64];
        Self { grid, axis, uses, counts, work: model::work(&counts), ranges }
    }

    pub fn slabs(&self) -> u64 {
        self.grid.group_count[self.axis]
    }

    pub fn groups_in(&self, slabs: &Range<u64>) -> u64 {
        self.groups(slabs).1.iter().product()
    }

    /// The first work-group of a part, and its size in groups.
    pub fn groups(&self, slabs: &Range<u64>) -> ([u64; 3], [u64; 3]) {
        let (mut first, mut count) = (self.grid.first_group, self.grid.group_count);
        first[self.axis] += slabs.start;
        count[self.axis] = length(slabs);
        (first, count)
    }

    /// What a part does with an argument that starts `base` bytes into its buffer.
    pub fn touch(&self, slabs: &Range<u64>, argument: usize, base: u64) -> Touch {
        let whole = &self.uses[argument];
        let Some(ranges) = &self.ranges else {
            return Touch::of(shifted(&whole.reads, base), whole.usage());
        };
        let footprint = |slabs: &Range<u64>| {
            let (first, count) = self.groups(slabs);
            ranges.footprint(first, count, argument)
        };
        let ours = footprint(slabs);
        let boxes = ours.may_read.iter().chain(&ours.may_write).chain(&ours.must_write);
        if boxes.map(Strided::run_count).fold(0, u64::saturating_add) > MANY_RUNS {
            let [reads, writes] = [&ours.may_read, &ours.may_write].map(|boxes| span(boxes));
            let stands_apart = |others: Range<u64>| {
                others.is_empty() || {
                    let theirs = footprint(&others);
                    let (their_reads, their_writes) =
                        (span(&theirs.may_read), span(&theirs.may_write));
                    !(overlap(&writes, &their_reads)
                        || overlap(&writes, &their_writes)
                        || overlap(&reads, &their_writes))
                }
            };
            if stands_apart(0..slabs.start) && stands_apart(slabs.end..self.slabs()) {
                let [reads, writes] = [reads, writes].map(|bytes| shifted(&bytes, base));
                return Touch {
                    needs: [reads, writes.clone()].into_iter().collect(),
                    writes: writes.into(),
                };
            }
        }
        let bytes = |boxes: &[Strided]| -> ByteSet {
            boxes.iter().flat_map(Strided::runs).map(|run| shifted(&run, base)).collect()
        };
        let writes = bytes(&ours.may_write);
        let mut needs = writes.without(&bytes(&ours.must_write));
        needs.add(&bytes(&ours.may_read));
        Touch { needs, writes }
    }
}

fn span(boxes: &[Strided]) -> Range<u64> {
    boxes.iter().map(Strided::span).fold(0..0, hull)
}
