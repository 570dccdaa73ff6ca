//! Where each allocation lies.
//!
//! Buffers, and the module's variables and constants, have device addresses. Vulkan has no pointers
//! into other memory, so all local memory is one array of *cells*, and all private memory another.
//! A pointer into those has its zone in the top 4 bits, then the place of its allocation in the
//! array, and in the low half its own offset there.

use rustc_hash::FxHashMap;

use super::{Lacking, Options};
use crate::OutOfMemory;
use crate::analysis::floating_uses;
use crate::ir::{Allocation, Function, GlobalId, Module, Op, Space, Type, Value};
use crate::portable::pointers::{self, Pointer};
use crate::portable::{Interface, MAX_ALIGNMENT, Operand, SCRATCH_BYTES, scratch_argument};
use crate::reflect::{ParameterKind, Signature};

pub const ZONE_SHIFT: u64 = 60;
/// The offset of an allocation's first byte, so that a pointer just before it is still its own.
pub const OFFSET_BIAS: u64 = 1 << 31;
/// An array is smaller than this.
pub const MAX_ARRAY_BYTES: u64 = 1 << 28;

/// The local cell that counts the work-items that have ended.
pub const ENDED: u64 = 0;
/// Where, in either array, the accesses of a work-item that has failed go.
pub const SPARE: u64 = 8;
const FIRST_FREE: u64 = 16;

/// No device address has these top bits: they are all equal.
pub fn zone(space: Space) -> u64 {
    if space == Space::Private { 3 } else { 2 }
}

/// The local memory that the arguments of a launch take.
pub fn local_argument_bytes(operands: &[Operand<'_>]) -> u64 {
    operands.iter().map(local_room).fold(0, u64::saturating_add)
}

pub fn local_room(operand: &Operand<'_>) -> u64 {
    if let Operand::Local(size) = *operand { room(size) } else { 0 }
}

fn room(size: u64) -> u64 {
    size.max(1).checked_next_multiple_of(MAX_ALIGNMENT).unwrap_or(u64::MAX)
}

/// The global and constant variables of a module, as one block of memory. A gap follows each, so
/// that a pointer just past one is not a pointer into the next.
#[derive(Clone, Debug)]
pub struct Variables {
    /// In order.
    offsets: Vec<(GlobalId, u64)>,
    size: u64,
}

impl Variables {
    /// Those of `module`.
    pub fn new(module: &Module) -> Self {
        Self::after(module, 0)
    }

    fn after(module: &Module, first: usize) -> Self {
        let (mut offsets, mut size) = (Vec::new(), 0u64);
        let globals = module.globals.iter().enumerate().skip(first);
        for (index, global) in globals.filter(|(_, global)| global.space != Space::Local) {
            let align = global.align.max(MAX_ALIGNMENT);
            let offset = size.checked_next_multiple_of(align).unwrap_or(u64::MAX);
            offsets.push((GlobalId::new(index), offset));
            size = offset.saturating_add(global.size).saturating_add(1);
        }
        Self { offsets, size }
    }

    /// The size of the block, which is 0 if there are none.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The first contents of the block, if it lies at `address`.
    pub fn initial(&self, module: &Module, address: u64) -> Result<Vec<u8>, OutOfMemory> {
        let mut bytes = Vec::new();
        bytes
            .try_reserve_exact(self.size as usize)
            .map_err(|_| OutOfMemory { bytes: self.size })?;
        bytes.resize(self.size as usize, 0);
        for &(id, offset) in &self.offsets {
            let start = |target| address.wrapping_add(self.offset(target).unwrap_or(0));
            module.globals[id.index()].initialize(&mut bytes[offset as usize..], start);
        }
        Ok(bytes)
    }

    pub(super) fn offset(&self, id: GlobalId) -> Option<u64> {
        self.offsets.binary_search_by_key(&id, |it| it.0).ok().map(|index| self.offsets[index].1)
    }

    /// The string at `offset`, if that lies in a constant.
    pub(super) fn string_at(&self, module: &Module, offset: u64) -> Option<Vec<u8>> {
        let index = self.offsets.partition_point(|it| it.1 <= offset).checked_sub(1)?;
        let (id, start) = self.offsets[index];
        let global = &module.globals[id.index()];
        let bytes = global.initial.iter().skip((offset - start) as usize);
        (global.space == Space::Constant && offset - start < global.size)
            .then(|| bytes.copied().take_while(|&byte| byte != 0).collect())
    }
}

/// All that the later steps know of a kernel's memory.
pub struct Layout<'a> {
    pub module: &'a Module,
    pub signature: &'a Signature,
    pub interface: &'a Interface,
    pub options: &'a Options,
    pub variables: Variables,
    /// The constants that the source module lacks.
    pub tables: Variables,
    /// Where each allocation lies in its array, but for the kernel's own local arguments.
    pub places: FxHashMap<Allocation, u64>,
    /// Where those arguments start.
    pub fixed_local_bytes: u64,
    pub local_bytes: u64,
    pub private_bytes: u64,
    /// It has 64 bits only if an atomic needs that, since narrower stores then cost more.
    pub local_cell: Type,
    pub pointers: FxHashMap<Value, Pointer>,
}

impl<'a> Layout<'a> {
    pub fn new(
        source: &Module,
        module: &'a Module,
        signature: &'a Signature,
        interface: &'a Interface,
        function: &Function,
        options: &'a Options,
    ) -> Result<Self, Lacking> {
        let mut layout = Self {
            module,
            signature,
            interface,
            options,
            variables: Variables::new(source),
            tables: Variables::after(module, source.globals.len()),
            places: FxHashMap::default(),
            fixed_local_bytes: FIRST_FREE,
            local_bytes: 0,
            private_bytes: FIRST_FREE,
            local_cell: Type::I32,
            pointers: FxHashMap::default(),
        };
        let used = floating_uses(function);
        for allocation in used.iter().filter_map(|&value| Allocation::of(function[value].op)) {
            layout.place(function, allocation);
        }
        let wanted = layout.fixed_local_bytes.saturating_add(room(options.local_argument_bytes));
        layout.local_bytes = wanted.min(options.driver.local_bytes & !(MAX_ALIGNMENT - 1));
        layout.local_bytes = layout.local_bytes.max(layout.fixed_local_bytes);
        if layout.local_bytes.max(layout.private_bytes) >= MAX_ARRAY_BYTES {
            return Err("256 MiB of local or private memory");
        }
        let of_buffers = 1 << (options.alignment | MAX_ALIGNMENT).trailing_zeros();
        layout.pointers = pointers::trace(function, |allocation| match allocation {
            Allocation::Argument(_) if layout.space(allocation) == Space::Global => of_buffers,
            _ => MAX_ALIGNMENT,
        });
        let is_wide_local_atomic = |value: Value| {
            matches!(function[value].op, Op::Atomic { .. })
                && function.accessed_type(value).size() == 8
                && layout.spaces(function, function[value].args[0]).contains(&Space::Local)
        };
        if function.body().any(is_wide_local_atomic) {
            layout.local_cell = Type::I64;
        }
        Ok(layout)
    }

    fn place(&mut self, function: &Function, allocation: Allocation) {
        let (end, size) = match allocation {
            Allocation::Slot(id) => (&mut self.private_bytes, function.slots[id.index()].size),
            Allocation::Global(id) if self.space(allocation) == Space::Local => {
                (&mut self.fixed_local_bytes, self.module.globals[id.index()].size)
            }
            Allocation::Argument(index) if index == scratch_argument(self.signature) => {
                (&mut self.fixed_local_bytes, self.options.items() * SCRATCH_BYTES)
            }
            _ => return,
        };
        self.places.entry(allocation).or_insert_with(|| {
            let start = *end;
            *end = start.saturating_add(room(size));
            start
        });
    }

    /// `Global` for all that has a device address.
    pub fn space(&self, allocation: Allocation) -> Space {
        let is_local = match allocation {
            Allocation::Slot(_) => return Space::Private,
            Allocation::Global(id) => self.module.globals[id.index()].space == Space::Local,
            Allocation::Argument(index) => {
                let parameter = self.signature.parameters.get(index as usize);
                parameter.is_none_or(|parameter| parameter.kind == ParameterKind::Local)
            }
        };
        if is_local { Space::Local } else { Space::Global }
    }

    /// The spaces that `pointer` may point into, with `Global` last.
    pub fn spaces(&self, function: &Function, pointer: Value) -> Vec<Space> {
        let origins = &self.pointers[&pointer].origins;
        let is_possible = |&space: &Space| match (origins, function[pointer].ty) {
            (Some(origins), _) => origins.iter().flatten().any(|&it| self.space(it) == space),
            // A check holds a pointer to some allocation, but not to the space that its type names.
            (_, ty) if self.options.checked || ty == Type::Ptr(Space::Generic) => self.has(space),
            (_, Type::Ptr(Space::Constant)) => space == Space::Global,
            (_, ty) => ty == Type::Ptr(space),
        };
        [Space::Private, Space::Local, Space::Global].into_iter().filter(is_possible).collect()
    }

    fn has(&self, space: Space) -> bool {
        let takes_local =
            || self.signature.parameters.iter().any(|it| it.kind == ParameterKind::Local);
        match space {
            Space::Private => self.private_bytes > FIRST_FREE,
            Space::Local => self.fixed_local_bytes > FIRST_FREE || takes_local(),
            _ => true,
        }
    }

    /// The spaces whose arrays hold any of the kernel's memory, each with its size.
    pub fn arrays(&self) -> impl Iterator<Item = (Space, u64)> {
        let all = [(Space::Private, self.private_bytes), (Space::Local, self.local_bytes)];
        all.into_iter().filter(|&(space, _)| self.has(space))
    }

    /// The type of the cells of a space that is an array.
    pub fn cell(&self, space: Space) -> Type {
        if space == Space::Local { self.local_cell } else { Type::I32 }
    }
}
