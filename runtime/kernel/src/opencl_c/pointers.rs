//! Pointers as numbers.
//!
//! Each allocation has an address of our own making, so a pointer means the same in any space, in
//! memory and in another launch. One that can come from only one allocation is held as its offset
//! there. Any other is held as its address, and each access tests which allocation that lies in.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::analysis::trailing_zeros;
use crate::ir::{
    Allocation, Conversion, Function, Global, GlobalId, Module, Op, Relocation, Space, Value,
};
use crate::passes::edit::floating_uses;

/// An address has its zone in the bits from here up. Buffers lie in zone 0.
pub const ZONE_SHIFT: u32 = 60;
const VARIABLE_ZONE: u64 = 1;
pub const LOCAL_ZONE: u64 = 2;
pub const PRIVATE_ZONE: u64 = 3;

/// An allocation that is no buffer takes less than this many bytes, and has a lower code than this.
pub const MAX_SIZE: u64 = 1 << 36;
pub const MAX_CODE: u64 = 1 << 24;

/// All that is declared is made of `ulong`s, and no access is wider.
pub const FULL_ALIGNMENT: u64 = 8;

/// With more origins than this, a pointer counts as having any.
const MAX_ORIGINS: usize = 8;

/// The address of anything but a buffer.
pub fn fixed_address(allocation: Allocation, space: Space) -> u64 {
    let zone = match space {
        Space::Private => PRIVATE_ZONE,
        Space::Local => LOCAL_ZONE,
        _ => VARIABLE_ZONE,
    };
    zone << ZONE_SHIFT | (allocation.code() % MAX_CODE * MAX_SIZE)
}

/// How many of a variable's first bytes may start as other than zero.
pub fn initial_size(global: &Global) -> u64 {
    let ends = global.relocations.iter().map(|relocation| relocation.at + 8);
    ends.fold(global.initial.len() as u64, u64::max)
}

/// Puts a variable's first value, with its pointers, into at least [`initial_size`] zeros.
pub fn initialize(module: &Module, id: GlobalId, bytes: &mut [u8]) {
    let global = &module.globals[id.index()];
    bytes[..global.initial.len()].copy_from_slice(&global.initial);
    for &Relocation { at, target, addend } in &global.relocations {
        let start = fixed_address(Allocation::Global(target), module.globals[target.index()].space);
        bytes[at as usize..][..8].copy_from_slice(&start.wrapping_add_signed(addend).to_le_bytes());
    }
}

/// What is known of a pointer.
#[derive(Clone, PartialEq, Eq)]
pub struct Pointer {
    /// Where it may come from, if that is known. `None` among them stands for null.
    pub origins: Option<SmallVec<[Option<Allocation>; 2]>>,
    /// A power of two that divides the place that it points to.
    pub alignment: u64,
}

impl Pointer {
    const UNKNOWN: Self = Self { origins: None, alignment: 1 };

    /// Its origin if it has only one, and so is held as an offset.
    pub fn origin(&self) -> Option<Option<Allocation>> {
        if let Some(&[only]) = self.origins.as_deref() { Some(only) } else { None }
    }

    fn join(&self, other: &Self) -> Self {
        let origins =
            self.origins.clone().zip(other.origins.as_ref()).and_then(|(mut all, more)| {
                all.extend(more.iter().copied());
                all.sort_unstable_by_key(|origin| origin.map(Allocation::code));
                all.dedup();
                (all.len() <= MAX_ORIGINS).then_some(all)
            });
        Self { origins, alignment: self.alignment.min(other.alignment) }
    }
}

/// Follows each pointer of `function` from its allocation, which has the given `alignment`.
pub fn trace(
    function: &Function,
    alignment: impl Fn(Allocation) -> u64,
) -> FxHashMap<Value, Pointer> {
    let mut known = FxHashMap::default();
    for value in floating_uses(function).into_iter().filter(|&value| function[value].ty.is_ptr()) {
        let origin = Allocation::of(function[value].op);
        let pointer = match origin.is_some() || function.as_constant(value) == Some(0) {
            true => Pointer {
                origins: Some(smallvec![origin]),
                alignment: origin.map_or(FULL_ALIGNMENT, &alignment),
            },
            false => Pointer::UNKNOWN,
        };
        known.insert(value, pointer);
    }
    let (blocks, mut changed) = (function.reachable_blocks(), true);
    while std::mem::take(&mut changed) {
        for &block in &blocks {
            for &value in function[block].body.iter().filter(|&&value| function[value].ty.is_ptr())
            {
                known.insert(value, derive(function, value, &known));
            }
            for edge in function[block].exit.edges() {
                for (&param, arg) in function[edge.to].params.iter().zip(&edge.args) {
                    let Some(passed) = known.get(arg) else { continue };
                    let joined = known.get(&param).unwrap_or(passed).join(passed);
                    changed |= known.insert(param, joined.clone()) != Some(joined);
                }
            }
        }
    }
    known
}

fn derive(function: &Function, value: Value, known: &FxHashMap<Value, Pointer>) -> Pointer {
    let node = &function[value];
    match (node.op, &node.args[..]) {
        (Op::PtrAdd, &[base, bytes]) => {
            let step = 1 << trailing_zeros(function, bytes).min(FULL_ALIGNMENT.ilog2());
            Pointer { alignment: known[&base].alignment.min(step), ..known[&base].clone() }
        }
        (Op::Convert(Conversion::Bitcast), [source]) if let Some(same) = known.get(source) => {
            same.clone()
        }
        (Op::Select, [_, yes, no]) => known[yes].join(&known[no]),
        _ => Pointer::UNKNOWN,
    }
}
