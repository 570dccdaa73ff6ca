//! Variables, loads, stores, copies and the arithmetic of pointers.

use smallvec::smallvec;
use spirv::{BuiltIn, Decoration, MemoryAccess, Op as Spv};

use super::{Body, Local, Scalars};
use crate::ir::{BinaryOp, Op, Predicate, Slot, Space, Type, Value};
use crate::read::constants::Constant;
use crate::read::declarations::{Declared, Meaning};
use crate::read::error::{Result, damaged, require};
use crate::read::library::{self, work_items};
use crate::read::types::{Layout, Shape, space_of, stored};
use crate::read::words::{Id, Instruction};

/// An aggregate with more scalars than this is moved as bytes.
const MAX_SPLIT: u64 = 64;

impl Body<'_, '_> {
    /// Lowers an instruction that makes or accesses memory; false if it is of another family.
    pub(super) fn memory(&mut self, instruction: &Instruction<'_>) -> Result<bool> {
        match instruction.op {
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
                self.store_id(pointer, instruction.word(1)?, volatile)?;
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
        Ok(true)
    }

    fn is_volatile(
        &self,
        instruction: &Instruction<'_>,
        pointer: usize,
        mask: usize,
    ) -> Result<bool> {
        let mask = instruction.operands.get(mask).copied().unwrap_or(0);
        Ok(mask & MemoryAccess::VOLATILE.bits() != 0
            || self.reader.sections.has(instruction.word(pointer)?, Decoration::Volatile))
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
        let local = if ty.scalars > MAX_SPLIT && ty.components().is_err() {
            Local::InMemory(self.private_copy(pointer, ty.size, ty.align))
        } else {
            let volatile = self.is_volatile(instruction, 2, 3)?;
            Local::Scalars(self.load(&ty, pointer, volatile)?)
        };
        self.bind(instruction.word(1)?, ty, local)
    }

    fn built_in(&mut self, built_in: BuiltIn, ty: &Layout) -> Result<Scalars> {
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
        let slot = self.slot(None, ty.size, ty.align);
        self.store(&ty, slot, &scalars, false)?;
        Ok(slot)
    }

    fn slot(&mut self, name: Option<String>, size: u64, align: u64) -> Value {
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

    fn store(&mut self, ty: &Layout, to: Value, scalars: &[Value], volatile: bool) -> Result<()> {
        for ((offset, leaf), &value) in self.leaves(ty)?.into_iter().zip(scalars) {
            let address = self.b.ptr_offset(to, offset);
            let value =
                if leaf == Type::Bool { self.b.resize(Type::I8, value, false) } else { value };
            self.b.push(Op::Store { volatile }, Type::Void, &[address, value]);
        }
        Ok(())
    }

    fn store_id(&mut self, pointer: Value, id: Id, volatile: bool) -> Result<()> {
        let ty = self.type_of(id)?;
        match self.locals.get(&id) {
            Some(&(_, Local::InMemory(from))) => self.copy(pointer, from, ty.size),
            None if ty.scalars > MAX_SPLIT => match self.reader.constant(id)?.1 {
                Constant::Zero => self.clear(pointer, &ty),
                constant => {
                    let global = self.reader.add_global(None, Space::Constant, ty.size, ty.align);
                    let reader = &mut *self.reader;
                    constant.initialize(
                        &ty,
                        global,
                        &mut reader.module.globals,
                        &mut reader.budget,
                    )?;
                    let from =
                        self.b.function.floating(Op::Global(global), Type::Ptr(Space::Constant));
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

    fn clear(&mut self, pointer: Value, ty: &Layout) {
        let unit = ty.align.min(8);
        let [start, end, step] = [0, ty.size, unit].map(|bytes| self.b.constant(Type::I64, bytes));
        self.b.count(start, end, step, |b, offset| {
            let (address, zero) =
                (b.ptr_add(pointer, offset), b.constant(Type::int_of_size(unit), 0));
            b.store(address, zero);
        });
    }

    /// Lowers an instruction that computes with pointers; false if it is of another family.
    pub(super) fn address(&mut self, instruction: &Instruction<'_>) -> Result<bool> {
        let value = match instruction.op {
            Spv::AccessChain | Spv::InBoundsAccessChain => self.access_chain(instruction, false)?,
            Spv::PtrAccessChain | Spv::InBoundsPtrAccessChain => {
                self.access_chain(instruction, true)?
            }
            // `define` casts it to the result's space.
            Spv::PtrCastToGeneric | Spv::GenericCastToPtr => {
                self.single(instruction, 2, Type::is_ptr)?
            }
            Spv::GenericCastToPtrExplicit => {
                let pointer = self.single(instruction, 2, Type::is_ptr)?;
                library::cast_or_null(&mut self.b, pointer, space_of(instruction.word(3)?)?)
            }
            Spv::GenericPtrMemSemantics => {
                use spirv::MemorySemantics as Semantics;
                let pointer = self.single(instruction, 2, Type::is_ptr)?;
                let flags = [Semantics::WORKGROUP_MEMORY, Semantics::CROSS_WORKGROUP_MEMORY];
                library::fence_flags(&mut self.b, pointer, flags.map(|flag| flag.bits().into()))
            }
            Spv::PtrEqual | Spv::PtrNotEqual | Spv::PtrDiff => self.relate_pointers(instruction)?,
            Spv::SizeOf => {
                let ty = self.reader.types.pointee(&*self.type_of(instruction.word(2)?)?)?;
                self.b.constant(self.result_type(instruction)?.components()?.0, ty.size)
            }
            _ => return Ok(false),
        };
        self.define(instruction, smallvec![value]).map(|()| true)
    }

    /// Clang 22 writes the constant "`n` bytes into a variable" as a chain to its member `n`, which
    /// gives a pointer to a byte. False for any other instruction, and if that member is a byte.
    pub(super) fn byte_offset(&mut self, instruction: &Instruction<'_>) -> Result<bool> {
        let (Spv::PtrAccessChain | Spv::InBoundsPtrAccessChain, &[_, _, base, first, second]) =
            (instruction.op, instruction.operands)
        else {
            return Ok(false);
        };
        let is_byte = |ty: &Layout| ty.leaf() == Some(Type::I8);
        let (types, bytes) = (&self.reader.types, self.reader.number(second)?);
        let member = types.pointee(&*self.type_of(base)?)?.member(bytes);
        if self.reader.number(first)? != 0
            || !is_byte(&*types.pointee(&*self.result_type(instruction)?)?)
            || member.is_ok_and(|member| is_byte(&member.ty))
        {
            return Ok(false);
        }
        let base = self.single(instruction, 2, Type::is_ptr)?;
        let pointer = self.b.ptr_offset(base, bytes);
        self.define(instruction, smallvec![pointer]).map(|()| true)
    }

    fn relate_pointers(&mut self, instruction: &Instruction<'_>) -> Result<Value> {
        let x = self.single(instruction, 2, Type::is_ptr)?;
        let y = self.single(instruction, 3, Type::is_ptr)?;
        let [x, y] = [x, y].map(|pointer| self.b.bitcast(Type::I64, pointer));
        Ok(match instruction.op {
            Spv::PtrEqual => self.b.compare(Predicate::Eq, x, y),
            Spv::PtrNotEqual => self.b.compare(Predicate::Ne, x, y),
            _ => {
                let ty = self.reader.types.pointee(&*self.type_of(instruction.word(2)?)?)?;
                let bytes = self.b.binary(BinaryOp::Sub, x, y);
                let elements = self.b.binary_with(BinaryOp::SDiv, bytes, ty.size);
                self.b.resize(self.result_type(instruction)?.components()?.0, elements, true)
            }
        })
    }

    /// With `steps_over`, the first index counts whole pointees.
    fn access_chain(&mut self, instruction: &Instruction<'_>, steps_over: bool) -> Result<Value> {
        let mut pointer = self.single(instruction, 2, Type::is_ptr)?;
        let mut ty = self.reader.types.pointee(&*self.type_of(instruction.word(2)?)?)?;
        let mut offset = 0u64;
        for position in 3..instruction.operands.len() {
            let index = self.index(instruction, position, true)?;
            let known = self.b.function.as_constant(index);
            let (next, stride) = match (&ty.shape, known) {
                _ if steps_over && position == 3 => (ty.clone(), ty.size),
                (Shape::Row { element, stride, .. }, _) => (element.clone(), *stride),
                (Shape::Struct(_), Some(index)) => {
                    let member = ty.member(index)?;
                    (offset, ty) = (offset.wrapping_add(member.offset), member.ty);
                    continue;
                }
                _ => return Err(damaged("an index does not fit the type that it goes into")),
            };
            match known {
                Some(index) => offset = offset.wrapping_add(index.wrapping_mul(stride)),
                None if stride == 1 => pointer = self.b.ptr_add(pointer, index),
                None => pointer = self.b.ptr_index(pointer, index, stride),
            }
            ty = next;
        }
        Ok(self.b.ptr_offset(pointer, offset))
    }
}
