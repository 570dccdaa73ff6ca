//! Chooses what the code for a launch may assume, and keeps the code of each such variant.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use raddle_kernel::launch::{Argument, Grid};
use raddle_kernel::passes::images::Bindings;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::abi::SMALL_ALLOCATION;
use crate::compiled::Compiled;
use crate::compiler::{CompileError, Counts, Local, Variant};

/// A kernel is compiled for at most this many exact local sizes. Others share general code.
const MAX_EXACT_SIZES: usize = 8;
/// The same for the values of the arguments that count a loop's turns.
const MAX_COUNTS: usize = 4;
/// A loop of more turns gains little from knowing them.
const MAX_TURNS: u8 = 32;
/// A smaller launch would not repay code for its own counts.
const MIN_ITEMS_FOR_COUNTS: u64 = 1 << 16;
/// Beside short groups, which need general code, fewer full ones than this are not worth their own.
const MIN_FULL_GROUPS: u64 = 16;
/// General code is made for powers of two from this size up.
const SMALLEST_BOUND: u32 = 256;

pub type Slot = Arc<OnceLock<Result<Arc<Compiled>, CompileError>>>;

/// The variants of one kernel.
#[derive(Default)]
pub struct Variants {
    slots: Mutex<FxHashMap<Variant, Slot>>,
    counting_arguments: OnceLock<Vec<u32>>,
}

impl Variants {
    /// The variant for the full groups of a launch, and that for its short ones if it has any.
    /// `find_counting` is called at most once, for the arguments that count a loop's turns.
    pub fn choose(
        &self,
        grid: &Grid,
        arguments: &[Argument<'_>],
        find_counting: impl FnOnce() -> Vec<u32>,
    ) -> (Variant, Option<Variant>) {
        let items: u32 = grid.local.iter().product();
        let general = Variant {
            local: Local::AtMost(items.next_power_of_two().max(SMALLEST_BOUND)),
            small_buffers: !arguments.iter().any(is_large),
            disjoint_buffers: are_disjoint(arguments),
            counts: Counts::new(),
            bindings: Bindings::of(arguments),
        };
        let full_in = |d: usize| {
            let full = grid.global[d] / u64::from(grid.local[d]);
            full.saturating_sub(grid.first_group[d]).min(grid.group_count[d])
        };
        let has_short = (0..3).any(|d| full_in(d) < grid.group_count[d]);
        let full_groups = (0..3).map(full_in).fold(1, u64::saturating_mul);
        let short = has_short.then(|| general.clone());
        if has_short && full_groups < MIN_FULL_GROUPS {
            return (general, short);
        }
        let exact = Variant { local: Local::Exact(grid.local), ..general.clone() };
        if full_groups.saturating_mul(items.into()) >= MIN_ITEMS_FOR_COUNTS {
            let counted =
                Variant { counts: self.counts(arguments, find_counting), ..exact.clone() };
            if !counted.counts.is_empty() && self.has_room_for(&counted, MAX_COUNTS) {
                return (counted, short);
            }
        }
        (if self.has_room_for(&exact, MAX_EXACT_SIZES) { exact } else { general }, short)
    }

    pub fn slot(&self, variant: &Variant) -> Slot {
        let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        match slots.get(variant) {
            Some(slot) => slot.clone(),
            None => slots.entry(variant.clone()).or_default().clone(),
        }
    }

    fn counts(
        &self,
        arguments: &[Argument<'_>],
        find_counting: impl FnOnce() -> Vec<u32>,
    ) -> Counts {
        let small = |(index, argument): (u32, &Argument<'_>)| match *argument {
            Argument::Value(&[low @ 1..=MAX_TURNS, ref high @ ..])
                if high.len() < 8 && high.iter().all(|&byte| byte == 0) =>
            {
                Some((index, low))
            }
            _ => None,
        };
        let mut counts: Counts = (0..).zip(arguments).filter_map(small).collect();
        if !counts.is_empty() {
            let counting = self.counting_arguments.get_or_init(find_counting);
            counts.retain(|(index, _)| counting.contains(index));
        }
        counts
    }

    fn has_room_for(&self, variant: &Variant, most: usize) -> bool {
        let slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        let is_rival = |known: &&Variant| {
            matches!(known.local, Local::Exact(_))
                && known.counts.is_empty() == variant.counts.is_empty()
                && known.bindings == variant.bindings
        };
        slots.contains_key(variant) || slots.keys().filter(is_rival).count() < most
    }
}

fn is_large(argument: &Argument<'_>) -> bool {
    match *argument {
        Argument::Buffer { size, .. } => size as u64 >= SMALL_ALLOCATION,
        Argument::Image { layout, .. } => layout.bytes() >= Some(SMALL_ALLOCATION),
        Argument::Address(_) => true,
        _ => false,
    }
}

fn are_disjoint(arguments: &[Argument<'_>]) -> bool {
    let mut spans: SmallVec<[(usize, usize); 12]> = SmallVec::new();
    for argument in arguments {
        match *argument {
            Argument::Buffer { address, size } => spans.push((address.addr(), size)),
            Argument::Address(_) => return false,
            _ => {}
        }
    }
    spans.sort_unstable();
    spans.windows(2).all(|pair| pair[0].1 <= pair[1].0 - pair[0].0)
}
