//! Whether one launch may be cut, given its buffers and what its job or a splitter says of it.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use raddle_kernel::access::Independence;
use smallvec::SmallVec;

use crate::bytes::{hull, length, overlap, shifted};
use crate::objects::{Argument, Launch, Span};
use crate::shape::Touch;
use crate::splitter::Custom;
use crate::terms::StatedRange;
use crate::{Error, Reason, Result};

/// The most pieces for which a stated range is asked. Parts are whole pieces.
const MOST_PIECES: u64 = 1024;

#[derive(Default)]
pub(crate) struct Division {
    /// Why it cannot be cut.
    pub obstacle: Option<Reason>,
    /// The arguments of which parts need copies of their own, to be merged.
    pub copied: SmallVec<[usize; 2]>,
    /// For some arguments, the bytes that each piece touches.
    stated: Vec<(usize, Vec<Range<u64>>)>,
    /// The slabs of a piece, or 0 if nothing is stated.
    piece: u64,
    pub custom: Option<Box<Custom>>,
}

impl Division {
    pub fn new(
        launch: &Launch,
        stated: &[(usize, StatedRange)],
        custom: Option<Box<Custom>>,
    ) -> Result<Self> {
        let mut division = Self { custom, ..Self::default() };
        for (argument, range) in stated {
            division.piece = launch.shape.slabs().div_ceil(MOST_PIECES);
            let pieces = ask(launch, *argument, range, division.piece).map_err(|problem| {
                Error::Stated { kernel: launch.name(), argument: *argument, problem }
            })?;
            division.stated.push((*argument, pieces));
        }
        division.obstacle = division.find_copies(launch).err();
        if let Some(reason) = division.obstacle.filter(|&reason| reason != Reason::OneGroup) {
            if division
                .custom
                .as_ref()
                .is_some_and(|it| it.bands.len() > 1 || !it.private.is_empty())
            {
                let problem = format!("split it, but it must run whole: {reason}");
                return Err(Error::Splitter { kernel: launch.name(), problem });
            }
            division.copied.clear();
        }
        Ok(division)
    }

    /// The least number of slabs that parts are made of.
    pub fn grain(&self) -> u64 {
        self.piece.max(1)
    }

    /// The bytes of an argument that a part is said to keep to.
    pub fn stated(&self, slabs: &Range<u64>, argument: usize) -> Option<Range<u64>> {
        let (_, pieces) = self.stated.iter().find(|(index, _)| *index == argument)?;
        let (first, end) = (slabs.start / self.piece, slabs.end.div_ceil(self.piece));
        Some(pieces[first as usize..end as usize].iter().cloned().fold(0..0, hull))
    }

    /// What a part does with the buffer of an argument.
    pub fn touch(
        &self,
        launch: &Launch,
        slabs: &Range<u64>,
        argument: usize,
        span: &Span,
    ) -> Touch {
        match self.stated(slabs, argument) {
            Some(bytes) => {
                Touch::of(shifted(&bytes, span.bytes.start), launch.shape.uses[argument].usage())
            }
            None => launch.shape.touch(slabs, argument, span.bytes.start),
        }
    }

    /// The bytes of an argument's buffer that the whole launch may read, and may write.
    pub fn extent(&self, launch: &Launch, argument: usize, span: &Span) -> [Range<u64>; 2] {
        let whole = &launch.shape.uses[argument];
        let stated = self.stated(&(0..launch.shape.slabs()), argument);
        let [reads, writes] = match stated {
            _ if self.copied.contains(&argument) => return [(); 2].map(|()| span.bytes.clone()),
            Some(bytes) if whole.writes.is_empty() => [bytes, 0..0],
            Some(bytes) => [bytes.clone(), bytes],
            None => [whole.reads.clone(), whole.writes.clone()],
        };
        [reads, writes].map(|bytes| shifted(&bytes, span.bytes.start))
    }

    /// Notes the arguments to be copied, and says whether that is enough.
    fn find_copies(&mut self, launch: &Launch) -> Result<(), Reason> {
        self.copied.extend(self.custom.iter().flat_map(|custom| custom.private.iter().copied()));
        // An atomic is a read and a write, so once the program has spoken the arguments decide.
        let is_advised = self.custom.is_some() || !self.stated.is_empty();
        match launch.kernel.obstacle {
            Some(Reason::Atomics) if is_advised => {}
            Some(reason) => return Err(reason),
            None => {}
        }
        for (index, _) in launch.memories() {
            let whole = &launch.shape.uses[index];
            let is_settled =
                self.copied.contains(&index) || self.stated.iter().any(|it| it.0 == index);
            match whole.independence {
                _ if is_settled || whole.writes.is_empty() => {}
                _ if matches!(launch.arguments[index], Argument::Image(_)) => {
                    return Err(Reason::WritesImage(index));
                }
                Independence::Disjoint => {}
                Independence::WritesUnproved => self.copied.push(index),
                Independence::ReadsOthersWrites => return Err(Reason::SharedWrites(index)),
            }
        }
        for (index, span) in launch.memories() {
            let [_, writes] = self.extent(launch, index, span);
            let collides = |&(other, theirs): &(usize, &Span)| {
                other != index
                    && span.store.is(&theirs.store)
                    && self.extent(launch, other, theirs).iter().any(|it| overlap(it, &writes))
            };
            if let Some((other, _)) = launch.memories().find(collides) {
                return Err(Reason::Aliases(index, other));
            }
        }
        if launch.shape.slabs() > 1 { Ok(()) } else { Err(Reason::OneGroup) }
    }
}

/// Asks for the bytes of each piece, and checks them.
fn ask(
    launch: &Launch,
    argument: usize,
    range: &StatedRange,
    piece: u64,
) -> Result<Vec<Range<u64>>, String> {
    let Some(Argument::Buffer(span)) = launch.arguments.get(argument) else {
        return Err("is of no use, since that is not a buffer; arguments count from 0".into());
    };
    let (shape, size) = (&launch.shape, length(&span.bytes));
    let grid = &shape.grid;
    let (mut pieces, mut written_to) = (Vec::new(), 0);
    for start in (0..shape.slabs()).step_by(piece as usize) {
        let (first, count) = shape.groups(&(start..shape.slabs().min(start + piece)));
        let items: [Range<usize>; 3] = std::array::from_fn(|d| {
            let id = |group: u64| {
                (grid.offset[d] + group.saturating_mul(grid.local[d].into()).min(grid.global[d]))
                    as usize
            };
            id(first[d])..id(first[d] + count[d])
        });
        let asked = catch_unwind(AssertUnwindSafe(|| range(&items)));
        let items = &items[..grid.dimensions as usize];
        let bytes = asked.map_err(|_| format!("panicked for the work-items {items:?}"))?;
        let bytes = bytes.start as u64..bytes.end as u64;
        if bytes.start > bytes.end || bytes.end > size {
            return Err(format!(
                "is {bytes:?} for the work-items {items:?}, which does not lie within its {size} bytes"
            ));
        }
        if !bytes.is_empty() && !shape.uses[argument].writes.is_empty() {
            if bytes.start < written_to {
                return Err(format!(
                    "is {bytes:?} for the work-items {items:?}, but earlier ones reach byte \
                     {written_to}; the ranges of a written argument must rise and not overlap"
                ));
            }
            written_to = bytes.end;
        }
        pieces.push(bytes);
    }
    Ok(pieces)
}
