//! Replaces a work-item's ids by those of the loops that run a group, and known sizes by constants.
//!
//! Afterwards `LocalId` means the counter of a loop.

use raddle_kernel::analysis::Bounds;
use raddle_kernel::ir::{BinaryOp, Builder, Function, Op, Query, Type, Value};
use raddle_kernel::launch::SUB_GROUP_SIZE;
use raddle_kernel::passes::edit::replace_floating;

use crate::compiler::Local;

/// A row shorter than this would leave most of a vector empty.
const SHORTEST_ROW: u32 = 4;

/// The loops that run the work-items of a group.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    local: Local,
    /// Whether there is one loop, over linear ids, in place of one for each dimension.
    pub is_flat: bool,
}

impl Geometry {
    pub fn new(local: Local, has_sub_groups: bool) -> Self {
        let is_flat = match local {
            Local::Exact([x, y, z]) => {
                y * z > 1 && (x < SHORTEST_ROW || has_sub_groups && x % SUB_GROUP_SIZE != 0)
            }
            Local::AtMost(_) => has_sub_groups,
        };
        Self { local, is_flat }
    }

    /// The most work-items that a group has.
    pub fn most_items(&self) -> u32 {
        match self.local {
            Local::Exact(size) => size.iter().product(),
            Local::AtMost(items) => items,
        }
    }

    /// How often the loop of a dimension runs, if that is known now.
    pub fn extent(&self, dimension: usize) -> Option<u32> {
        match self.local {
            _ if self.is_flat && dimension > 0 => Some(1),
            Local::Exact(_) if self.is_flat => Some(self.most_items()),
            Local::Exact(size) => Some(size[dimension]),
            Local::AtMost(_) => None,
        }
    }

    pub fn bounds(&self) -> Bounds {
        Bounds {
            local_size: Some(std::array::from_fn(|d| self.extent(d).unwrap_or(self.most_items()))),
        }
    }

    /// The linear local id, as an `I64`.
    pub fn linear_id(&self, builder: &mut Builder<'_>) -> Value {
        let mut linear = builder.constant(Type::I64, 0);
        for dimension in (0..if self.is_flat { 1 } else { 3 }).rev() {
            let size = self.local_size(builder, dimension);
            let before = builder.binary(BinaryOp::Mul, linear, size);
            let counter = self.counter(builder, dimension);
            linear = builder.binary(BinaryOp::Add, before, counter);
        }
        linear
    }

    fn counter(&self, builder: &mut Builder<'_>, dimension: u8) -> Value {
        match self.extent(dimension.into()) {
            Some(1) => builder.constant(Type::I64, 0),
            _ => builder.query(Query::LocalId(dimension)),
        }
    }

    /// The size of this group.
    fn local_size(&self, builder: &mut Builder<'_>, dimension: u8) -> Value {
        self.known_or(builder, dimension, Query::LocalSize(dimension))
    }

    fn known_or(&self, builder: &mut Builder<'_>, dimension: u8, query: Query) -> Value {
        match self.local {
            Local::Exact(size) => builder.constant(Type::I64, size[usize::from(dimension)].into()),
            Local::AtMost(_) => builder.query(query),
        }
    }

    fn local_id(&self, builder: &mut Builder<'_>, dimension: u8) -> Value {
        if !self.is_flat {
            return self.counter(builder, dimension);
        }
        let linear = self.counter(builder, 0);
        let mut id = builder.resize(Type::I32, linear, false);
        for step in 0..=dimension {
            let size = self.local_size(builder, step);
            let size = builder.resize(Type::I32, size, false);
            id = builder.binary(
                if step < dimension { BinaryOp::UDiv } else { BinaryOp::URem },
                id,
                size,
            );
        }
        builder.resize(Type::I64, id, false)
    }
}

pub fn lower_ids(function: &mut Function, geometry: &Geometry) {
    replace_floating(function, |builder, op| {
        let Op::Query(query) = op else { return None };
        let value = match query {
            Query::GlobalId(d) => {
                let (group, offset) =
                    (builder.query(Query::GroupId(d)), builder.query(Query::GlobalOffset(d)));
                let size = geometry.known_or(builder, d, Query::EnqueuedLocalSize(d));
                let before = builder.binary(BinaryOp::Mul, group, size);
                let first = builder.binary(BinaryOp::Add, offset, before);
                let id = geometry.local_id(builder, d);
                builder.binary(BinaryOp::Add, first, id)
            }
            Query::LocalId(d) => geometry.local_id(builder, d),
            Query::LocalLinearId => geometry.linear_id(builder),
            Query::LocalSize(d) | Query::EnqueuedLocalSize(d) => {
                geometry.known_or(builder, d, query)
            }
            Query::SubGroupMaxSize => builder.constant(Type::I64, SUB_GROUP_SIZE.into()),
            _ => return None,
        };
        // A node of its own, so that one replacement is not taken for another query's.
        Some(builder.binary_with(BinaryOp::Add, value, 0))
    });
}
