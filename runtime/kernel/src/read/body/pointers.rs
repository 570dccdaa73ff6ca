//! The arithmetic of pointers.

use std::rc::Rc;

use smallvec::smallvec;
use spirv::{Decoration, Op as Spv, StorageClass};

use super::{Body, Local, Scalars};
use crate::ir::{BinaryOp, Predicate, Space, Type, Value};
use crate::read::captures::Capture;
use crate::read::declarations::{Declared, Meaning};
use crate::read::error::{Result, damaged, mistyped, unsupported};
use crate::read::interface::descriptor_count;
use crate::read::library::{self, images::Image, vectors};
use crate::read::types::{Layout, Shape, Ty, space_of};
use crate::read::words::{Id, Instruction};

/// What a shader's pointer has picked up on its way from its variable.
#[derive(Clone, Default)]
pub struct Pointee {
    /// Its layout, if that is not its type's: a matrix has that of the member which holds it.
    pub layout: Option<Ty>,
    /// Whether other work-groups may see or change it at any time.
    pub is_volatile: bool,
    /// If it is a texel, which only atomics reach: its image and its coordinates.
    pub texel: Option<(Image, Scalars)>,
    /// If it is a whole block: its variable, and its index among that one's descriptors.
    block: Option<(Id, Value)>,
}

/// The decorations that let other work-groups in on memory.
const SHARING: [Decoration; 2] = [Decoration::Volatile, Decoration::Coherent];

impl Body<'_, '_> {
    /// Lowers an instruction that computes with pointers; false if it is of another family.
    pub(super) fn address(&mut self, instruction: &Instruction<'_>) -> Result<bool> {
        let value = match instruction.op {
            Spv::AccessChain | Spv::InBoundsAccessChain => {
                return self.access_chain(instruction, false).map(|()| true);
            }
            Spv::PtrAccessChain | Spv::InBoundsPtrAccessChain => {
                return self.access_chain(instruction, true).map(|()| true);
            }
            Spv::CopyObject
                if self.reader.sections.is_shader
                    && matches!(self.result_type(instruction)?.shape, Shape::Pointer(..)) =>
            {
                let pointee = self.pointee(instruction.word(2)?);
                self.pointees.insert(instruction.word(1)?, pointee);
                self.single(instruction, 2, Type::is_ptr)?
            }
            Spv::ImageTexelPointer => {
                let Shape::Image(ty) = self.layout_at(instruction.word(2)?)?.shape else {
                    return Err(mistyped());
                };
                let variable = self.single(instruction, 2, Type::is_ptr)?;
                let image = Image { ty, handle: self.b.load(Type::I64, variable) };
                let texel = Some((image, self.operand(instruction, 3)?));
                self.pointees.insert(instruction.word(1)?, Pointee { texel, ..Pointee::default() });
                self.b.constant(Type::Ptr(Space::Private), 0)
            }
            Spv::ArrayLength => self.array_length(instruction)?,
            // `define` casts it to the result's space.
            Spv::PtrCastToGeneric | Spv::GenericCastToPtr => {
                self.single(instruction, 2, Type::is_ptr)?
            }
            Spv::GenericCastToPtrExplicit => {
                let pointer = self.single(instruction, 2, Type::is_ptr)?;
                library::cast_or_null(&mut self.b, pointer, space_of(instruction.word(3)?, false)?)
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
                let step = self.step_of(instruction.word(2)?)?;
                let bytes = self.b.binary(BinaryOp::Sub, x, y);
                let elements = self.b.binary_with(BinaryOp::SDiv, bytes, step);
                self.b.resize(self.result_type(instruction)?.components()?.0, elements, true)
            }
        })
    }

    /// The bytes from what a pointer points to, to the next such thing.
    fn step_of(&self, pointer: Id) -> Result<u64> {
        let (types, ty) = (&self.reader.types, self.type_of(pointer)?);
        Ok(self.reader.stride(types.id_of(&ty)).unwrap_or(types.pointee(&ty)?.size))
    }

    pub(super) fn pointee(&mut self, pointer: Id) -> Pointee {
        let Some(&Declared { value: Meaning::Captured { class, .. }, .. }) =
            self.reader.declared.get(&pointer)
        else {
            return self.pointees.get(&pointer).cloned().unwrap_or_default();
        };
        let is_buffer = matches!(class, StorageClass::StorageBuffer | StorageClass::Uniform);
        Pointee {
            layout: None,
            texel: None,
            is_volatile: SHARING.iter().any(|&kind| self.reader.sections.has(pointer, kind)),
            block: is_buffer.then(|| (pointer, self.b.constant(Type::I64, 0))),
        }
    }

    /// How what `pointer` points to lies in memory.
    pub(super) fn layout_at(&self, pointer: Id) -> Result<Ty> {
        match self.pointees.get(&pointer).and_then(|pointee| pointee.layout.clone()) {
            Some(layout) => Ok(layout),
            None => self.reader.types.pointee(&*self.type_of(pointer)?),
        }
    }

    /// With `steps_over`, the first index counts whole pointees.
    fn access_chain(&mut self, instruction: &Instruction<'_>, steps_over: bool) -> Result<()> {
        let base = instruction.word(2)?;
        let (mut ty, mut pointee) = (self.layout_at(base)?, self.pointee(base));
        let (mut pointer, mut offset) = (self.single(instruction, 2, Type::is_ptr)?, 0u64);
        for position in 3..instruction.operands.len() {
            let index = self.index(instruction, position, true)?;
            let known = self.b.function.as_constant(index);
            let (next, stride) = match (&ty.shape, known, pointee.block.take()) {
                _ if steps_over && position == 3 => (ty.clone(), self.step_of(base)?),
                (Shape::Row { element, .. }, _, Some((variable, _))) => {
                    pointee.block = Some((variable, index));
                    pointer =
                        self.of_block(variable, index, Capture::address, self.b.ty(pointer))?;
                    ty = element.clone();
                    continue;
                }
                (Shape::Row { element, stride, .. }, ..) => (element.clone(), *stride),
                (Shape::Struct(_), Some(index), _) => {
                    let (member, id) = (ty.member(index)?, self.reader.types.id_of(&ty));
                    let has = |kind| self.reader.sections.member_decoration(id, index as u32, kind);
                    pointee.is_volatile |= SHARING.iter().any(|&kind| has(kind).is_some());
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
        let pointer = self.b.ptr_offset(pointer, offset);
        if !self.reader.sections.is_shader {
            return self.define(instruction, smallvec![pointer]);
        }
        let (id, result) = (instruction.word(1)?, self.result_type(instruction)?);
        let declared = self.reader.types.pointee(&result)?;
        pointee.layout = (!Rc::ptr_eq(&ty, &declared)).then_some(ty);
        self.pointees.insert(id, pointee);
        match self.b.ty(pointer) {
            // It points into a table, and only loads and chains use it.
            Type::Ptr(Space::Constant) => self.bind(id, result, Local::Scalars(smallvec![pointer])),
            _ => self.define(instruction, smallvec![pointer]),
        }
    }

    /// The address or the size of the buffer with this index, among those of `variable`.
    fn of_block(
        &mut self,
        variable: Id,
        index: Value,
        part: fn(Id, u32) -> Capture,
        ty: Type,
    ) -> Result<Value> {
        let count = descriptor_count(self.reader, variable)?;
        let all = Vec::from_iter((0..count).map(|at| self.capture(part(variable, at), ty)));
        Ok(vectors::pick(&mut self.b, &all, index))
    }

    /// How many elements of a block's last array its buffer has room for.
    fn array_length(&mut self, instruction: &Instruction<'_>) -> Result<Value> {
        let block = instruction.word(2)?;
        let Some((variable, index)) = self.pointee(block).block else {
            let cure = "take the length where the buffer is named";
            return Err(unsupported("the length of an array in a block that is passed on", cure));
        };
        let array = self.layout_at(block)?.member(instruction.word(3)?.into())?;
        let Shape::Row { stride, .. } = array.ty.shape else { return Err(mistyped()) };
        let (ty, _) = self.result_type(instruction)?.components()?;
        let size = self.of_block(variable, index, Capture::size, Type::I64)?;
        let end = self.b.binary_with(BinaryOp::UMax, size, array.offset);
        let room = self.b.binary_with(BinaryOp::Sub, end, array.offset);
        let length = self.b.binary_with(BinaryOp::UDiv, room, stride);
        let length = self.b.binary_with(BinaryOp::UMin, length, ty.mask());
        Ok(self.b.resize(ty, length, false))
    }
}
