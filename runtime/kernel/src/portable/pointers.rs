//! Where each pointer may come from, and how it is aligned.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::MAX_ALIGNMENT;
use crate::analysis::{floating_uses, trailing_zeros};
use crate::ir::{Allocation, Conversion, Function, Op, Value};

/// With more origins than this, a pointer counts as having any.
const MAX_ORIGINS: usize = 8;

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

    /// Its origin if it has only one.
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
                alignment: origin.map_or(MAX_ALIGNMENT, &alignment),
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
            let step = 1 << trailing_zeros(function, bytes).min(MAX_ALIGNMENT.ilog2());
            Pointer { alignment: known[&base].alignment.min(step), ..known[&base].clone() }
        }
        (Op::Convert(Conversion::Bitcast), [source]) if let Some(same) = known.get(source) => {
            same.clone()
        }
        (Op::Select, [_, yes, no]) => known[yes].join(&known[no]),
        _ => Pointer::UNKNOWN,
    }
}
