//! Gives each work-item its part of the private variables that are left in memory.
//!
//! An array whose address stays in sight, and whose accesses all have one size, is interleaved:
//! the same element of neighbouring work-items is then one vector.

use raddle_kernel::analysis::{Origins, floating_uses, pointer_sources, trailing_zeros};
use raddle_kernel::ir::{BinaryOp, Function, Op, Query, Scope, Value};
use raddle_kernel::launch::SUB_GROUP_SIZE;
use raddle_kernel::passes::edit::{Rewrite, replace_floating, rewrite};

use super::{Unit, add_variable, address_of, has_collective};

/// How many lanes may run at once, by the most private bytes that each then holds. Wider vectors
/// would push the variables out of the caches.
const LANES_BY_SIZE: [(u64, u32); 3] = [(512, 32), (2048, 16), (256 << 10, 8)];

/// Who has a part of its own.
#[derive(Clone, Copy)]
pub enum Owner {
    /// Each work-item of the group, since they stop at barriers.
    Item,
    /// Each of this many lanes, since a work-item ends before its lane takes the next.
    Lane(u32),
}

pub fn lower_private(unit: &mut Unit) {
    let function = &unit.function;
    let size = |value: Value| match function[value].op {
        Op::Slot(id) => function.slots[id.index()].size.max(1),
        _ => 0,
    };
    let bytes = floating_uses(function).into_iter().map(size).fold(0, u64::saturating_add);
    if bytes == 0 {
        return;
    }
    if has_collective(function, Scope::WorkGroup) {
        return share_out(unit, Owner::Item);
    }
    let fewest = if has_collective(function, Scope::SubGroup) { SUB_GROUP_SIZE } else { 1 };
    let lanes =
        LANES_BY_SIZE.iter().find(|(most, _)| bytes <= *most).map_or(fewest, |&(_, lanes)| lanes);
    unit.lane_limit = Some(lanes);
    share_out(unit, Owner::Lane(lanes));
}

pub fn share_out(unit: &mut Unit, owner: Owner) {
    let Unit { module, function, geometry, .. } = unit;
    let parts = u64::from(match owner {
        Owner::Item => geometry.most_items(),
        Owner::Lane(lanes) => lanes,
    });
    let origins = Origins::new(function);
    let elements = element_sizes(function, &origins);
    rewrite(function, |builder, value| {
        let slot = slot_of(builder.function, &origins, value);
        if builder.function[value].op == Op::PtrAdd
            && slot.is_some_and(|slot| elements[slot].is_some())
        {
            let bytes = builder.function[value].args[1];
            builder.function[value].args[1] = builder.binary_with(BinaryOp::Mul, bytes, parts);
        }
        Rewrite::Keep
    });
    replace_floating(function, |builder, op| {
        let Op::Slot(id) = op else { return None };
        let slot = &builder.function.slots[id.index()];
        let stride = elements[id.index()].unwrap_or(slot.size.next_multiple_of(slot.align));
        let variable = add_variable(
            module,
            slot.size.next_multiple_of(slot.align).saturating_mul(parts),
            slot.align,
        );
        let start = address_of(builder, variable);
        let part = match owner {
            Owner::Item => geometry.linear_id(builder),
            Owner::Lane(_) => builder.query(Query::Lane),
        };
        Some(builder.ptr_index(start, part, stride))
    });
}

fn slot_of(function: &Function, origins: &Origins, pointer: Value) -> Option<usize> {
    match function[origins.of(pointer)?].op {
        Op::Slot(id) => Some(id.index()),
        _ => None,
    }
}

/// For each variable that can be interleaved, the size of its elements.
fn element_sizes(function: &Function, origins: &Origins) -> Vec<Option<u64>> {
    // Each size is a power of two, so a set of them is their sum. An escape adds every size.
    let mut sizes = vec![0u64; function.slots.len()];
    let mut alignment: Vec<u32> =
        function.slots.iter().map(|slot| slot.size.trailing_zeros()).collect();
    let slot_of = |pointer: Value| slot_of(function, origins, pointer);
    for block in function.reachable_blocks() {
        for &value in &function[block].body {
            let node = &function[value];
            for (index, &arg) in node.args.iter().enumerate() {
                let Some(slot) = slot_of(arg) else { continue };
                match node.op {
                    Op::Load { .. } | Op::Store { .. } if index == 0 => {
                        sizes[slot] |= function.accessed_type(value).size();
                    }
                    Op::PtrAdd => {
                        alignment[slot] =
                            alignment[slot].min(trailing_zeros(function, node.args[1]))
                    }
                    _ if pointer_sources(function, value).contains(&arg)
                        && slot_of(value) == Some(slot) => {}
                    _ => sizes[slot] = u64::MAX,
                }
            }
        }
        for edge in function[block].exit.edges() {
            for (&param, &arg) in function[edge.to].params.iter().zip(&edge.args) {
                if let Some(slot) = slot_of(arg).filter(|&slot| slot_of(param) != Some(slot)) {
                    sizes[slot] = u64::MAX;
                }
            }
        }
    }
    let element = |(size, zeros): (u64, u32)| {
        (size.is_power_of_two() && size.ilog2() <= zeros).then_some(size)
    };
    sizes.into_iter().zip(alignment).map(element).collect()
}
