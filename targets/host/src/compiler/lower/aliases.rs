//! Which accesses may touch the same bytes.

use raddle_kernel::analysis::{Origins, constant_offset};
use raddle_kernel::ir::{Function, Op, Space, Type, Value};

/// The bytes of one access.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Location {
    /// The node that names the allocation, if only one is possible.
    origin: Option<(Op, Type)>,
    base: Value,
    offset: u64,
    pub ty: Type,
}

/// What a node does to memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Load(Location),
    Store(Location),
    /// An atomic that no other thread can see.
    Update(Location),
    /// It may let other work-items' writes in, or ours out.
    Anything,
}

pub struct Aliases {
    origins: Origins,
    disjoint_buffers: bool,
}

impl Aliases {
    pub fn new(function: &Function, disjoint_buffers: bool) -> Self {
        Self { origins: Origins::new(function), disjoint_buffers }
    }

    pub fn access(&self, function: &Function, value: Value) -> Option<Access> {
        let node = &function[value];
        let location = || {
            let (base, offset) = constant_offset(function, node.args[0]);
            let origin = self.origins.of(node.args[0]).map(|at| (function[at].op, function[at].ty));
            Location { origin, base, offset, ty: function.accessed_type(value) }
        };
        let is_unshared =
            || matches!(function[node.args[0]].ty, Type::Ptr(Space::Local | Space::Private));
        match node.op {
            Op::Load { volatile: false } => Some(Access::Load(location())),
            Op::Store { volatile: false } => Some(Access::Store(location())),
            Op::Atomic { relaxed: true, .. } if is_unshared() => Some(Access::Update(location())),
            op => op.has_effect().then_some(Access::Anything),
        }
    }

    /// Whether `access` may touch `location`. A pointer that both are based on must have one value.
    pub fn touches(&self, access: Access, location: Location) -> bool {
        let (Access::Load(other) | Access::Store(other) | Access::Update(other)) = access else {
            return true;
        };
        if other.base == location.base {
            let distance = other.offset.wrapping_sub(location.offset);
            return distance < location.ty.size() || distance.wrapping_neg() < other.ty.size();
        }
        let is_buffer = |(op, ty)| matches!(op, Op::Argument(_)) && ty != Type::Ptr(Space::Local);
        other.origin.zip(location.origin).is_none_or(|(x, y)| {
            x.0 == y.0 || !self.disjoint_buffers && is_buffer(x) && is_buffer(y)
        })
    }

    /// Whether `access` may change `location`.
    pub fn changes(&self, access: Access, location: Location) -> bool {
        !matches!(access, Access::Load(_)) && self.touches(access, location)
    }
}
