//! Turns copies of memory into loads and stores.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::edit::{Rewrite, rewrite};
use crate::analysis::{constant_offset, trailing_zeros};
use crate::ir::{BinaryOp, Builder, Function, Op, Type, Value};

/// The largest copy that becomes straight code.
const MAX_SPLIT_BYTES: u64 = 512;

/// How many copies a variable's layout is carried over, from one that is accessed by field.
const HOPS: usize = 4;

/// The types that are known to lie at offsets from each base pointer.
type Layouts = FxHashMap<Value, BTreeMap<u64, Type>>;

/// Splits each small copy of a known size along the fields that the function accesses, so that its
/// variables can be promoted. Says whether there was any.
pub(super) fn split_small_copies(function: &mut Function) -> bool {
    let mut layouts = Layouts::default();
    let mut copies = Vec::new();
    for value in function.body() {
        match function[value].op {
            Op::Load { .. } | Op::Store { .. } => {
                let (base, offset) = constant_offset(function, function[value].args[0]);
                layouts.entry(base).or_default().insert(offset, function.accessed_type(value));
            }
            Op::Copy if small_size(function, value).is_some() => copies.push(value),
            _ => {}
        }
    }
    for &copy in copies.iter().cycle().take(copies.len() * HOPS) {
        let fields = known_fields(function, &layouts, copy);
        for &pointer in &function[copy].args[..2] {
            let (base, start) = constant_offset(function, pointer);
            let layout = layouts.entry(base).or_default();
            for (&offset, &ty) in &fields {
                layout.entry(start.wrapping_add(offset)).or_insert(ty);
            }
        }
    }
    rewrite(function, |builder, value| {
        let Some(size) = small_size(builder.function, value) else { return Rewrite::Keep };
        let fields = cover(&known_fields(builder.function, &layouts, value), size);
        let (to, from) = (builder.function[value].args[0], builder.function[value].args[1]);
        let mut load = |&(offset, ty): &(u64, Type)| {
            let source = builder.ptr_offset(from, offset);
            (offset, builder.load(ty, source))
        };
        for (offset, field) in fields.iter().map(&mut load).collect::<Vec<_>>() {
            let target = builder.ptr_offset(to, offset);
            builder.store(target, field);
        }
        Rewrite::Remove
    });
    !copies.is_empty()
}

fn small_size(function: &Function, value: Value) -> Option<u64> {
    let size = function[value].args.get(2).filter(|_| function[value].op == Op::Copy)?;
    function.as_constant(*size).filter(|&size| size <= MAX_SPLIT_BYTES)
}

/// The fields that either side of `copy` is known to have, by offset within the copy.
fn known_fields(function: &Function, layouts: &Layouts, copy: Value) -> BTreeMap<u64, Type> {
    let size = small_size(function, copy).unwrap_or(0);
    let mut fields = BTreeMap::new();
    for &pointer in &function[copy].args[..2] {
        let (base, start) = constant_offset(function, pointer);
        let Some(layout) = layouts.get(&base) else { continue };
        let within = layout.range(start..start.saturating_add(size));
        fields.extend(within.map(|(offset, &ty)| (offset - start, ty)));
    }
    fields
}

/// Fields that cover `size` bytes: the known ones, and words between them.
fn cover(known: &BTreeMap<u64, Type>, size: u64) -> Vec<(u64, Type)> {
    let mut fields = Vec::new();
    let mut offset = 0;
    while offset < size {
        let ty = known
            .get(&offset)
            .copied()
            .filter(|ty| offset + ty.size() <= size)
            .unwrap_or_else(|| {
                let next = known.range(offset + 1..).next().map_or(size, |(&next, _)| next);
                Type::int_of_size(1 << (next - offset).ilog2().min(offset.trailing_zeros()).min(2))
            });
        fields.push((offset, ty));
        offset += ty.size();
    }
    fields
}

/// Turns every copy that is left into a loop.
pub fn lower_copies(function: &mut Function) {
    rewrite(function, |builder, value| {
        let node = &builder.function[value];
        let (Op::Copy, &[to, from, size]) = (node.op, node.args.as_slice()) else {
            return Rewrite::Keep;
        };
        copy_in_a_loop(builder, to, from, size);
        Rewrite::Remove
    });
}

fn copy_in_a_loop(builder: &mut Builder<'_>, to: Value, from: Value, size: Value) {
    let unit = Type::int_of_size(1 << trailing_zeros(builder.function, size).min(2));
    let count = builder.binary_with(BinaryOp::UDiv, size, unit.size());
    let [zero, one] = [0, 1].map(|bits| builder.constant(Type::I64, bits));
    builder.count(zero, count, one, |builder, index| {
        let source = builder.ptr_index(from, index, unit.size());
        let target = builder.ptr_index(to, index, unit.size());
        let word = builder.load(unit, source);
        builder.store(target, word);
    });
}
