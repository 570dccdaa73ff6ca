//! Variables, loads, stores and copies.

use smallvec::smallvec;
use spirv::{BuiltIn, Decoration, MemoryAccess, Op as Spv};

use super::{Body, Local, Scalars};
use crate::ir::{BinaryOp, Op, Predicate, Slot, Space, Type, Value};
use crate::read::constants::Constant;
use crate::read::declarations::{Declared, Meaning};
use crate::read::error::{Result, require};
use crate::read::library::work_items;
use crate::read::types::{Layout, MAX_SCALARS, Ty, stored};
use crate::read::words::{Id, Instruction};

/// An aggregate with more scalars than this is moved as bytes.
const MAX_SPLIT: u64 = 64;

impl Body<'_, '_> {
    /// Lowers an instruction that makes or accesses memory; false if it is of another family.
    pub(super) fn memory(&mut self, instruction: &Instruction<'_>) -> Result<bool> {
        let first = self.b.function.value_count();
        match instruction.op {
            Spv::Variable
                if let Some(&constant) = self.reader.tables.get(&instruction.word(1)?) =>
            {
                let (ty, table) = (self.result_type(instruction)?, self.table(constant)?);
                self.bind(instruction.word(1)?, ty, Local::Scalars(smallvec![table]))?;
            }
            Spv::Store if self.reader.tables.contains_key(&instruction.word(0)?) => {}
            Spv::Variable => {
                let id = instruction.word(1)?;
                let ty = self.reader.types.pointee(&*self.result_type(instruction)?)?;
                let align = self.reader.alignment(id, &ty)?;
                let pointer = self.slot(self.reader.sections.name(id), ty.size, align);
                if let Some(&initial) = instruction.operands.get(3) {
                    self.store_id(pointer, initial, false)?;
                }
                self.define(instruction, smallvec![pointer])?;
            }
            Spv::Load => self.load_instruction(instruction)?,
            Spv::Store => {
                let pointer = self.single(instruction, 0, Type::is_ptr)?;
                let volatile = self.is_volatile(instruction, 0, 2)?;
                let value = instruction.word(1)?;
                match self.exact_layout(instruction.word(0)?, pointer)? {
                    Some(layout) => {
                        let scalars = self.scalars_as(&layout, value)?;
                        self.store(&layout, pointer, &scalars, volatile)?;
                    }
                    None => self.store_id(pointer, value, volatile)?,
                }
            }
            // The two sides may have different layouts.
            Spv::CopyMemory if self.reader.sections.is_shader => {
                let to = self.single(instruction, 0, Type::is_ptr)?;
                let from = self.single(instruction, 1, Type::is_ptr)?;
                let layout = self.layout_at(instruction.word(1)?)?;
                let volatile = self.is_volatile(instruction, 1, 2)?;
                let scalars = self.load(&layout, from, volatile)?;
                let layout = self.layout_at(instruction.word(0)?)?;
                let scalars = self.conform(&layout, scalars)?;
                let volatile = self.is_volatile(instruction, 0, 2)?;
                self.store(&layout, to, &scalars, volatile)?;
            }
            Spv::CopyMemory | Spv::CopyMemorySized => {
                let to = self.single(instruction, 0, Type::is_ptr)?;
                let from = self.single(instruction, 1, Type::is_ptr)?;
                let bytes = if instruction.op == Spv::CopyMemorySized {
                    self.index(instruction, 2, false)?
                } else {
                    let ty = self.reader.types.pointee(&*self.type_of(instruction.word(0)?)?)?;
                    self.b.constant(Type::I64, ty.size)
                };
                self.b.push(Op::Copy, Type::Void, &[to, from, bytes]);
            }
            _ => return Ok(false),
        }
        self.remark_on_alignment(instruction, first);
        Ok(true)
    }

    /// Notes what a load or a store promises of its address, at its first access from `first` on.
    fn remark_on_alignment(&mut self, instruction: &Instruction<'_>, first: usize) {
        let (mask, alignment) = match (instruction.op, instruction.operands) {
            (Spv::Load, &[_, _, _, mask, alignment, ..]) => (mask, alignment),
            (Spv::Store, &[_, _, mask, alignment, ..]) => (mask, alignment),
            _ => return,
        };
        let function = &mut *self.b.function;
        let is_access =
            |&node: &Value| matches!(function[node].op, Op::Load { .. } | Op::Store { .. });
        let access = (first..function.value_count()).map(Value::new).find(is_access);
        let is_promised = mask & MemoryAccess::ALIGNED.bits() != 0 && alignment > 1;
        function.remarks.alignments.extend(access.zip(is_promised.then_some(alignment)));
    }

    fn is_volatile(
        &mut self,
        instruction: &Instruction<'_>,
        pointer: usize,
        mask: usize,
    ) -> Result<bool> {
        const COHERENT: MemoryAccess =
            MemoryAccess::MAKE_POINTER_AVAILABLE.union(MemoryAccess::MAKE_POINTER_VISIBLE);
        let pointer = instruction.word(pointer)?;
        let mask = instruction.operands.get(mask).copied().unwrap_or(0);
        // Within a group, its barriers see to what is coherent.
        let is_global = self.type_of(pointer)?.leaf() == Some(Type::Ptr(Space::Global));
        Ok(mask & MemoryAccess::VOLATILE.bits() != 0
            || self.reader.sections.has(pointer, Decoration::Volatile)
            || is_global && (mask & COHERENT.bits() != 0 || self.pointee(pointer).is_volatile))
    }

    /// The layout that a shader's store must keep to scalar by scalar, if a copy of the value's
    /// bytes will not do: it is not that of the value, or it has gaps that must stay as they are.
    fn exact_layout(&mut self, id: Id, pointer: Value) -> Result<Option<Ty>> {
        if !self.reader.sections.is_shader {
            return Ok(None);
        }
        let layout = self.layout_at(id)?;
        let is_exact = self.pointee(id).layout.is_some()
            || self.b.ty(pointer) == Type::Ptr(Space::Global)
                && (MAX_SPLIT..=MAX_SCALARS).contains(&layout.scalars)
                && self.leaves(&layout)?.iter().map(|leaf| leaf.1.size()).sum::<u64>()
                    < layout.size;
        Ok(is_exact.then_some(layout))
    }

    fn load_instruction(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        let ty = self.result_type(instruction)?;
        if let Some(&Declared { value: Meaning::BuiltIn(built_in), .. }) =
            self.reader.declared.get(&instruction.word(2)?)
        {
            let scalars = self.built_in(built_in, &ty)?;
            return self.define(instruction, scalars);
        }
        let pointer = self.single(instruction, 2, Type::is_ptr)?;
        let volatile = self.is_volatile(instruction, 2, 3)?;
        let local = if let Some(layout) = self.pointee(instruction.word(2)?).layout {
            let scalars = self.load(&layout, pointer, volatile)?;
            return self.define(instruction, scalars);
        } else if ty.scalars > MAX_SPLIT && ty.components().is_err() {
            Local::InMemory(self.private_copy(pointer, ty.size, ty.align))
        } else {
            Local::Scalars(self.load(&ty, pointer, volatile)?)
        };
        self.bind(instruction.word(1)?, ty, local)
    }

    fn built_in(&mut self, built_in: BuiltIn, ty: &Layout) -> Result<Scalars> {
        let built_in = match built_in {
            // In Vulkan a short sub-group has the full size, and idle members.
            BuiltIn::SubgroupSize if self.reader.sections.is_shader => BuiltIn::SubgroupMaxSize,
            other => other,
        };
        let leaves = self.leaves(ty)?;
        require(leaves.len() <= 4 && leaves.iter().all(|(_, leaf)| leaf.is_int()))?;
        let components = leaves.into_iter().zip(0..).map(|((_, leaf), component)| {
            let value = work_items::component(&mut self.b, built_in, component)?;
            Ok(self.b.resize(leaf, value, false))
        });
        components.collect()
    }

    /// The address of a private variable that holds a built-in variable's value.
    pub(super) fn copy_of_built_in(
        &mut self,
        built_in: BuiltIn,
        pointer: &Layout,
    ) -> Result<Value> {
        let ty = self.reader.types.pointee(pointer)?;
        let scalars = self.built_in(built_in, &ty)?;
        let known = self.built_ins.get(&(built_in, ty.size)).copied();
        let slot = known.unwrap_or_else(|| self.slot(None, ty.size, ty.align));
        self.built_ins.insert((built_in, ty.size), slot);
        self.store(&ty, slot, &scalars, false)?;
        Ok(slot)
    }

    /// The address of a copy of the constant `id`.
    pub(super) fn table(&mut self, id: Id) -> Result<Value> {
        let global = self.reader.table(id)?;
        Ok(self.b.function.floating(Op::Global(global), Type::Ptr(Space::Constant)))
    }

    pub(super) fn slot(&mut self, name: Option<String>, size: u64, align: u64) -> Value {
        let slot = self.b.function.add_slot(Slot { name, size, align });
        self.b.function.floating(Op::Slot(slot), Type::Ptr(Space::Private))
    }

    /// The address of a new private variable that holds the `size` bytes at `pointer`.
    pub(super) fn private_copy(&mut self, pointer: Value, size: u64, align: u64) -> Value {
        let copy = self.slot(None, size, align);
        self.copy(copy, pointer, size);
        copy
    }

    fn copy(&mut self, to: Value, from: Value, size: u64) {
        let bytes = self.b.constant(Type::I64, size);
        self.b.push(Op::Copy, Type::Void, &[to, from, bytes]);
    }

    pub(super) fn load(&mut self, ty: &Layout, pointer: Value, volatile: bool) -> Result<Scalars> {
        let loads = self.leaves(ty)?.into_iter().map(|(offset, leaf)| {
            let address = self.b.ptr_offset(pointer, offset);
            let value = self.b.push(Op::Load { volatile }, stored(leaf), &[address]);
            if leaf == Type::Bool { self.b.compare_with(Predicate::Ne, value, 0) } else { value }
        });
        Ok(loads.collect())
    }

    pub(super) fn store(
        &mut self,
        ty: &Layout,
        to: Value,
        scalars: &[Value],
        volatile: bool,
    ) -> Result<()> {
        for ((offset, leaf), &value) in self.leaves(ty)?.into_iter().zip(scalars) {
            let address = self.b.ptr_offset(to, offset);
            let value =
                if leaf == Type::Bool { self.b.resize(Type::I8, value, false) } else { value };
            self.b.push(Op::Store { volatile }, Type::Void, &[address, value]);
        }
        Ok(())
    }

    pub(super) fn store_id(&mut self, pointer: Value, id: Id, volatile: bool) -> Result<()> {
        let ty = self.type_of(id)?;
        match self.locals.get(&id) {
            Some(&(_, Local::InMemory(from))) => self.copy(pointer, from, ty.size),
            None if ty.scalars > MAX_SPLIT => match self.reader.constant(id)?.1 {
                Constant::Zero => {
                    let [first, step] = [0, 1].map(|units| self.b.constant(Type::I64, units));
                    self.clear(pointer, &ty, first, step);
                }
                _ => {
                    let from = self.table(id)?;
                    self.copy(pointer, from, ty.size);
                }
            },
            _ => {
                let scalars = self.scalars(id)?;
                self.store(&ty, pointer, &scalars, volatile)?;
            }
        }
        Ok(())
    }

    /// Takes a `ty` as words, and sets to zero the one at `first` and each `step`-th after it.
    pub(super) fn clear(&mut self, pointer: Value, ty: &Layout, first: Value, step: Value) {
        let unit = 1 << (ty.align | ty.size | 8).trailing_zeros();
        let [start, step] =
            [first, step].map(|words| self.b.binary_with(BinaryOp::Mul, words, unit));
        let end = self.b.constant(Type::I64, ty.size);
        self.b.count(start, end, step, |b, offset| {
            let (address, zero) =
                (b.ptr_add(pointer, offset), b.constant(Type::int_of_size(unit), 0));
            b.store(address, zero);
        });
    }
}
