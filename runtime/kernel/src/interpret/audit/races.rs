//! Finds two accesses to one byte, by different work-items and with nothing to order them, of which
//! one writes and one is not atomic.
//!
//! Each byte has the stamp of one write and of one read. Work-items run in turn, so the earliest
//! access that nothing has ordered yet stands for all the others.

use rustc_hash::FxHashMap;

use super::Site;
use crate::interpret::memory::Place;
use crate::ir::{Fences, Space};
use crate::launch::SUB_GROUP_SIZE;

const PAGE: u64 = 1024;
/// A page has a cell for each word, until something touches a part of one.
const WORD: u64 = 4;

/// Counts the operations that order accesses. It is 0 in a stamp of no access.
type Time = u32;

#[derive(Clone, Copy, Default)]
pub struct Stamp {
    /// The group's place in the order in which they run.
    pub group: u32,
    pub item: u16,
    pub way: u8,
    pub site: Site,
    time: Time,
}

impl Stamp {
    pub const READ: u8 = 0;
    pub const WRITE: u8 = 1;
    pub const ATOMIC: u8 = 2;
}

#[derive(Clone, Copy, Default)]
struct Cell {
    write: Stamp,
    read: Stamp,
}

#[derive(Default)]
pub struct Races {
    pages: FxHashMap<u64, Vec<Cell>>,
    order: Order,
}

/// What is known to come before the accesses of the running group.
#[derive(Default)]
struct Order {
    now: Time,
    /// For local and for global memory, the time of the last barrier: the group's, and then that
    /// of each sub-group.
    barriers: Vec<[Time; 2]>,
    /// Whether each work-item has had a fence, and whether any has since the last barrier.
    has_fenced: Vec<bool>,
    is_fenced: bool,
    /// For each group so far, the time of its last atomic write that lets out earlier accesses.
    releases: Vec<Time>,
    /// The time of the running group's last atomic read.
    acquired: Time,
}

impl Order {
    fn tick(&mut self) -> Time {
        self.now = self.now.saturating_add(1);
        self.now
    }

    /// Atomics are not told apart by their address, so they may hide a race, but never make one up.
    fn precedes(&self, old: Stamp, new: Stamp, space: Space) -> bool {
        let sub_group = |stamp: Stamp| 1 + usize::from(stamp.item) / SUB_GROUP_SIZE as usize;
        let is_behind =
            |barrier: usize| old.time < self.barriers[barrier][usize::from(space == Space::Global)];
        let is_in_order = match old.group == new.group {
            true => {
                old.item == new.item
                    || is_behind(0)
                    || sub_group(old) == sub_group(new) && is_behind(sub_group(new))
            }
            false => space == Space::Local,
        };
        old.time == 0
            || is_in_order
            || old.time < self.releases[old.group as usize].min(self.acquired)
    }
}

impl Races {
    pub fn start_group(&mut self, items: u32) {
        let order = &mut self.order;
        order.barriers = vec![[0; 2]; 1 + items.div_ceil(SUB_GROUP_SIZE) as usize];
        (order.has_fenced, order.is_fenced, order.acquired) =
            (vec![false; items as usize], false, 0);
        order.releases.push(0);
        order.tick();
    }

    /// A barrier of the whole group, or of the sub-group of `member`.
    pub fn barrier(&mut self, member: Option<u64>, fences: Fences) {
        let (now, order) = (self.order.tick(), &mut self.order);
        let index = member.map_or(0, |item| 1 + item as usize / SUB_GROUP_SIZE as usize);
        for (time, is_named) in order.barriers[index].iter_mut().zip([fences.local, fences.global])
        {
            if is_named || order.is_fenced {
                *time = now;
            }
        }
        if member.is_none() && std::mem::take(&mut order.is_fenced) {
            order.has_fenced.fill(true);
        }
    }

    pub fn fence(&mut self, item: u64) {
        (self.order.has_fenced[item as usize], self.order.is_fenced) = (true, true);
    }

    pub fn atomic(&mut self, item: u64, reads: bool, writes: bool, relaxed: bool) {
        let (now, order) = (self.order.tick(), &mut self.order);
        if reads {
            order.acquired = now;
        }
        let is_release = writes && (!relaxed || order.has_fenced[item as usize]);
        order.releases.last_mut().filter(|_| is_release).into_iter().for_each(|time| *time = now);
    }

    /// Notes an access, and gives an earlier one that it races with. Two writes of one value do not.
    pub fn touch(
        &mut self,
        place: Place,
        item: u64,
        site: Site,
        way: u8,
        changes_nothing: bool,
    ) -> Option<Stamp> {
        let order = &self.order;
        let group = (order.releases.len() - 1) as u32;
        let new = Stamp { group, item: item as u16, way, site, time: order.now };
        let is_open = |old: Stamp| !order.precedes(old, new, place.space);
        let races = |old: Stamp| is_open(old) && old.way & way & Stamp::ATOMIC == 0;
        let (mut address, end, mut rival) = (place.address, place.address + place.size, None);
        while address < end {
            let words = || vec![Cell::default(); (PAGE / WORD) as usize];
            let page = self.pages.entry(address / PAGE).or_insert_with(words);
            if !(address | end).is_multiple_of(WORD) && page.len() < PAGE as usize {
                *page = page.iter().flat_map(|&cell| [cell; WORD as usize]).collect();
            }
            let step = PAGE / page.len() as u64;
            let Cell { write, read } = &mut page[(address % PAGE / step) as usize];
            let writes = way & Stamp::WRITE != 0;
            rival = rival.or(Some(*write).filter(|&old| races(old) && !changes_nothing));
            rival = rival.or(Some(*read).filter(|&old| writes && races(old)));
            let own = if writes { write } else { read };
            // A plain access races with more than an atomic one does.
            if !is_open(*own) || own.way > way {
                *own = new;
            }
            address += step;
        }
        rival
    }
}
