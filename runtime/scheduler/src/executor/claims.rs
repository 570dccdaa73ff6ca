//! What a part needs of each buffer, and how much of a launch fits on a member at once.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use raddle_core::Buffer;
use smallvec::SmallVec;

use crate::bytes::{hull, length};
use crate::objects::Store;
use crate::shape::Touch;

/// Windows start and end on multiples of this, so that they keep a buffer's alignment.
const ALIGNMENT: u64 = 128;

/// A replica's memory on its member. It is allocated when it is first used, with no lock held.
pub(super) struct Allocation {
    pub member: usize,
    pub window: Range<u64>,
    pub buffer: OnceLock<Buffer<u8>>,
}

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
    pub fn add(&mut self, store: &Arc<Store>, is_at_home: bool, touch: Touch, window: Range<u64>) {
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
