//! Asynchronous copies. The work-items share the copy out at once, and waiting is a barrier.

use smallvec::smallvec;

use super::{Call, Scalars, atomics, work_items};
use crate::ir::{BinaryOp, Builder, Query, Scope, Space, Type, Value};
use crate::read::error::{Result, mistyped};
use crate::read::types::stored;

pub struct AsyncCopy {
    pub scope: Scope,
    pub to: Value,
    pub from: Value,
    /// Elements to copy, an `I64`.
    pub count: Value,
    /// Elements from one to the next on the side that is not local, an `I64`.
    pub stride: Value,
    /// The type and number of an element's components.
    pub element: (Type, usize),
}

impl AsyncCopy {
    pub fn lower(&self, b: &mut Builder<'_>) {
        let (first, step) = match self.scope {
            Scope::WorkGroup => {
                (b.query(Query::LocalLinearId), work_items::volume(b, Query::LocalSize))
            }
            Scope::SubGroup => (work_items::lane(b), work_items::sub_group_size(b)),
        };
        // OpenCL copies a vector of three as one of four.
        let (ty, components) = (stored(self.element.0), self.element.1.next_power_of_two() as u64);
        let gathers = b.ty(self.to) == Type::Ptr(Space::Local);
        b.count(first, self.count, step, |b, index| {
            let strided = b.binary(BinaryOp::Mul, index, self.stride);
            let (to, from) = if gathers { (index, strided) } else { (strided, index) };
            let to = b.ptr_index(self.to, to, components * ty.size());
            let from = b.ptr_index(self.from, from, components * ty.size());
            let offsets = (0..components).map(|component| component * ty.size());
            let load = |offset| {
                let from = b.ptr_offset(from, offset);
                (offset, b.load(ty, from))
            };
            for (offset, value) in offsets.map(load).collect::<Vec<_>>() {
                let to = b.ptr_offset(to, offset);
                b.store(to, value);
            }
        });
    }
}

pub fn call(b: &mut Builder<'_>, call: &Call<'_>) -> Result<Option<Scalars>> {
    let stride = match call.name {
        "prefetch" => return Ok(Some(Scalars::new())),
        "wait_group_events" => {
            atomics::barrier(b, Scope::WorkGroup, false);
            return Ok(Some(Scalars::new()));
        }
        "async_work_group_copy" => b.constant(Type::I64, 1),
        "async_work_group_strided_copy" => call.size(b, 3)?,
        _ => return Ok(None),
    };
    let element = call.types.first().filter(|element| element.ty != Type::Void);
    let copy = AsyncCopy {
        scope: Scope::WorkGroup,
        to: call.single(b, 0, Type::is_ptr)?,
        from: call.single(b, 1, Type::is_ptr)?,
        count: call.size(b, 2)?,
        stride,
        element: element.map(|element| (element.ty, element.components)).ok_or_else(mistyped)?,
    };
    copy.lower(b);
    Ok(Some(smallvec![b.constant(call.result()?.0, 1)]))
}
