//! Built-in variables, and the work-item functions that read them.

use smallvec::smallvec;
use spirv::BuiltIn;

use super::{Call, Scalars, vectors};
use crate::ir::{BinaryOp, Builder, Predicate, Query, Type, Value};
use crate::read::error::{COMPUTE_ONLY, Result, require, unsupported};

fn variable_of(function: &str) -> Option<BuiltIn> {
    use BuiltIn::*;
    Some(match function.strip_prefix("get_") {
        None => return function.strip_prefix("__spirv_BuiltIn")?.parse().ok(),
        Some("work_dim") => WorkDim,
        Some("global_size") => GlobalSize,
        Some("global_id") => GlobalInvocationId,
        Some("global_offset") => GlobalOffset,
        Some("global_linear_id") => GlobalLinearId,
        Some("local_size") => WorkgroupSize,
        Some("enqueued_local_size") => EnqueuedWorkgroupSize,
        Some("local_id") => LocalInvocationId,
        Some("local_linear_id") => LocalInvocationIndex,
        Some("num_groups") => NumWorkgroups,
        Some("group_id") => WorkgroupId,
        Some("sub_group_size") => SubgroupSize,
        Some("max_sub_group_size") => SubgroupMaxSize,
        Some("num_sub_groups") => NumSubgroups,
        Some("enqueued_num_sub_groups") => NumEnqueuedSubgroups,
        Some("sub_group_id") => SubgroupId,
        Some("sub_group_local_id") => SubgroupLocalInvocationId,
        Some("sub_group_eq_mask") => SubgroupEqMask,
        Some("sub_group_ge_mask") => SubgroupGeMask,
        Some("sub_group_gt_mask") => SubgroupGtMask,
        Some("sub_group_le_mask") => SubgroupLeMask,
        Some("sub_group_lt_mask") => SubgroupLtMask,
        Some(_) => return None,
    })
}

pub fn call(b: &mut Builder<'_>, call: &Call<'_>) -> Result<Option<Scalars>> {
    let Some(variable) = variable_of(call.name) else { return Ok(None) };
    let (ty, count) = call.result()?;
    require(count <= 4)?;
    let values: Scalars = if call.args.is_empty() {
        (0..count as u8).map(|index| component(b, variable, index)).collect::<Result<_>>()?
    } else if let Some(dimension) = call.known(b, 0) {
        smallvec![component(b, variable, dimension.min(3) as u8)?]
    } else {
        let dimension = call.single(b, 0, Type::is_int)?;
        let all = (0..4).map(|index| component(b, variable, index)).collect::<Result<Scalars>>()?;
        smallvec![vectors::pick(b, &all, dimension)]
    };
    Ok(Some(values.into_iter().map(|value| b.resize(ty, value, false)).collect()))
}

/// One component of a built-in variable, as an `I64`. The fourth of one that has three is what
/// OpenCL gives for a dimension that is out of range.
pub fn component(b: &mut Builder<'_>, variable: BuiltIn, index: u8) -> Result<Value> {
    use BuiltIn::*;
    let mut dimension = |query: fn(u8) -> Query, default| match index {
        0..3 => b.query(query(index)),
        _ => b.constant(Type::I64, default),
    };
    Ok(match variable {
        GlobalInvocationId => dimension(Query::GlobalId, 0),
        LocalInvocationId => dimension(Query::LocalId, 0),
        WorkgroupId => dimension(Query::GroupId, 0),
        GlobalOffset => dimension(Query::GlobalOffset, 0),
        GlobalSize => dimension(Query::GlobalSize, 1),
        WorkgroupSize => dimension(Query::LocalSize, 1),
        EnqueuedWorkgroupSize => dimension(Query::EnqueuedLocalSize, 1),
        NumWorkgroups => dimension(Query::GroupCount, 1),
        DeviceIndex => b.constant(Type::I64, 0),
        WorkDim => b.query(Query::Dimensions),
        LocalInvocationIndex => b.query(Query::LocalLinearId),
        GlobalLinearId => global_linear_id(b),
        SubgroupMaxSize => b.query(Query::SubGroupMaxSize),
        SubgroupSize => sub_group_size(b),
        SubgroupLocalInvocationId => lane(b),
        SubgroupId => {
            let (id, width) = (b.query(Query::LocalLinearId), b.query(Query::SubGroupMaxSize));
            b.binary(BinaryOp::UDiv, id, width)
        }
        NumSubgroups => sub_groups(b, Query::LocalSize),
        NumEnqueuedSubgroups => sub_groups(b, Query::EnqueuedLocalSize),
        SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask => {
            let mask = lane_mask(b, variable);
            mask_word(b, mask, index)
        }
        _ => return Err(unsupported(format!("the built-in variable {variable:?}"), COMPUTE_ONLY)),
    })
}

fn global_linear_id(b: &mut Builder<'_>) -> Value {
    let [x, y, z] = [0, 1, 2].map(|dimension| {
        let id = b.query(Query::GlobalId(dimension));
        let offset = b.query(Query::GlobalOffset(dimension));
        b.binary(BinaryOp::Sub, id, offset)
    });
    linear(b, &[x, y, z], Query::GlobalSize)
}

/// An id of one to three `I64`s as one number, in a box of these sizes.
pub fn linear(b: &mut Builder<'_>, id: &[Value], size: fn(u8) -> Query) -> Value {
    let last = id.len() - 1;
    (0..last).rev().fold(id[last], |above, dimension| {
        let size = b.query(size(dimension as u8));
        let rows = b.binary(BinaryOp::Mul, above, size);
        b.binary(BinaryOp::Add, rows, id[dimension])
    })
}

/// The product of a size's three dimensions.
pub fn volume(b: &mut Builder<'_>, size: fn(u8) -> Query) -> Value {
    let [x, y, z] = [0, 1, 2].map(|dimension| b.query(size(dimension)));
    let area = b.binary(BinaryOp::Mul, x, y);
    b.binary(BinaryOp::Mul, area, z)
}

fn sub_groups(b: &mut Builder<'_>, size: fn(u8) -> Query) -> Value {
    let (items, width) = (volume(b, size), b.query(Query::SubGroupMaxSize));
    let last = b.binary_with(BinaryOp::Sub, items, 1);
    let last_group = b.binary(BinaryOp::UDiv, last, width);
    b.binary_with(BinaryOp::Add, last_group, 1)
}

/// The work-item's id in its sub-group.
pub fn lane(b: &mut Builder<'_>) -> Value {
    let (id, width) = (b.query(Query::LocalLinearId), b.query(Query::SubGroupMaxSize));
    b.binary(BinaryOp::URem, id, width)
}

pub fn sub_group_size(b: &mut Builder<'_>) -> Value {
    let (id, own) = (b.query(Query::LocalLinearId), lane(b));
    let first = b.binary(BinaryOp::Sub, id, own);
    let (items, width) = (volume(b, Query::LocalSize), b.query(Query::SubGroupMaxSize));
    let left = b.binary(BinaryOp::Sub, items, first);
    b.binary(BinaryOp::UMin, left, width)
}

/// A bit for each work-item of the sub-group.
pub fn all_lanes(b: &mut Builder<'_>) -> Value {
    let size = sub_group_size(b);
    low_bits(b, size)
}

/// A mask of the lowest `count` bits, which are 1 to 64.
pub fn low_bits(b: &mut Builder<'_>, count: Value) -> Value {
    let (width, ones) = (b.constant(Type::I64, 64), b.constant(Type::I64, u64::MAX));
    let spare = b.binary(BinaryOp::Sub, width, count);
    b.binary(BinaryOp::UShr, ones, spare)
}

/// One of the five masks that compare the ids in a sub-group with the work-item's own.
pub fn lane_mask(b: &mut Builder<'_>, mask: BuiltIn) -> Value {
    let (one, own) = (b.constant(Type::I64, 1), lane(b));
    let equal = b.binary(BinaryOp::Shl, one, own);
    let less = b.binary(BinaryOp::Sub, equal, one);
    let excluded = match mask {
        BuiltIn::SubgroupEqMask => return equal,
        BuiltIn::SubgroupLtMask => return less,
        BuiltIn::SubgroupLeMask => return b.binary(BinaryOp::Or, less, equal),
        BuiltIn::SubgroupGeMask => less,
        _ => b.binary(BinaryOp::Or, less, equal),
    };
    let all = all_lanes(b);
    b.binary(BinaryOp::Xor, all, excluded)
}

/// A mask has four words of 32 bits; the one with this index is in the result's low bits.
pub fn mask_word(b: &mut Builder<'_>, mask: Value, index: u8) -> Value {
    match index {
        0 => mask,
        1 => b.binary_with(BinaryOp::UShr, mask, 32),
        _ => b.constant(Type::I64, 0),
    }
}

/// Whether the bit of `mask` with this index is set.
pub fn has_bit(b: &mut Builder<'_>, mask: Value, index: Value) -> Value {
    let moved = b.binary(BinaryOp::UShr, mask, index);
    let bit = b.binary_with(BinaryOp::And, moved, 1);
    b.compare_with(Predicate::Ne, bit, 0)
}
