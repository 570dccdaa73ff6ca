//! What a part needs of each buffer, and how much of a launch fits on a member at once.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::residency::Allocation;
use super::run::Run;
use crate::bytes::{ByteSet, hull, length};
use crate::shape::Touch;
use crate::target::{Argument, Step, Store};

/// Windows start and end on multiples of this, so that they keep a buffer's alignment.
const ALIGNMENT: u64 = 128;

pub(super) struct Claim {
    pub store: Arc<Store>,
    /// Whether the part finds the bytes at home, rather than on its member.
    pub is_at_home: bool,
    pub touch: Touch,
    /// The bytes that the member's allocation must hold.
    pub window: Range<u64>,
    /// That allocation, once it has been found.
    pub allocation: Option<Arc<Allocation>>,
}

#[derive(Default)]
pub(super) struct Claims {
    /// One for each store and place.
    pub list: SmallVec<[Claim; 3]>,
    /// The bytes of the part's own copies.
    pub scratch: u64,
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

    fn add(&mut self, store: &Arc<Store>, is_at_home: bool, touch: Touch, window: Range<u64>) {
        let window = window.start / ALIGNMENT * ALIGNMENT
            ..window.end.max(1).next_multiple_of(ALIGNMENT).min(store.size);
        match self.list.iter_mut().find(|it| it.store.is(store) && it.is_at_home == is_at_home) {
            Some(claim) => {
                claim.touch.needs.add(&touch.needs);
                claim.touch.writes.add(&touch.writes);
                claim.window = hull(claim.window.clone(), window);
            }
            None => {
                // An allocation has a byte or more.
                let window = if window.is_empty() { 0..store.size.min(ALIGNMENT) } else { window };
                self.list.push(Claim {
                    store: store.clone(),
                    is_at_home,
                    touch,
                    window,
                    allocation: None,
                });
            }
        }
    }

    pub fn on_member(&self) -> impl Iterator<Item = &Claim> {
        self.list.iter().filter(|claim| !claim.is_at_home)
    }

    /// The bytes that they take on the member.
    pub fn size(&self) -> u64 {
        self.on_member().map(|claim| length(&claim.window)).sum::<u64>() + self.scratch
    }

    pub fn fit(&self, room: u64, largest: u64) -> bool {
        self.size() <= room && self.on_member().all(|claim| length(&claim.window) <= largest)
    }

    /// Claims whole buffers if they fit, since later parts can then use the same allocations.
    pub fn widen(&mut self, room: u64, largest: u64) {
        let sizes = || self.on_member().map(|claim| claim.store.size);
        if sizes().sum::<u64>() + self.scratch <= room && sizes().all(|size| size <= largest) {
            self.list.iter_mut().for_each(|claim| claim.window = 0..claim.store.size);
        }
    }
}
