//! Reads what stands outside functions: types, constants and variables.

use spirv::{BuiltIn, Decoration, Op, StorageClass};

use super::constants::{Constant, Scalar};
use super::error::{
    AVOID_EXTENSION, ReadError, Result, USE_LAUNCHES, damaged, mistyped, require, undefined,
    unsupported,
};
use super::types::{Layout, MatrixLayout, Shape, Ty, space_of};
use super::words::{self, Id, Instruction};
use super::{Reader, image_types};
use crate::ir::{Global, GlobalId, Space, Type};
use crate::reflect::SpecConstant;

/// How often the declarations that name later ones are tried again.
const MAX_ROUNDS: usize = 16;
const MAX_ALIGN: u64 = 1 << 16;

/// A value that is declared outside any function.
#[derive(Clone)]
pub struct Declared {
    pub ty: Ty,
    pub value: Meaning,
}

#[derive(Clone)]
pub enum Meaning {
    /// A constant, or the address of a variable.
    Constant(Constant),
    /// The address of a built-in variable.
    BuiltIn(BuiltIn),
    /// The address of a variable that another module would have to define.
    Import,
    /// The address of a shader's variable, which its entry point makes or is given.
    Captured { class: StorageClass, initializer: Option<Id> },
}

impl Reader<'_> {
    pub(super) fn declare_all(&mut self, specialization: &[(u32, u64)]) -> Result<()> {
        let declarations = &self.sections.declarations;
        // Pointer types come first, since they need nothing else and close cycles.
        let (mut pending, others): (Vec<&Instruction<'_>>, Vec<_>) =
            declarations.iter().partition(|instruction| instruction.op == Op::TypePointer);
        pending.extend(others);
        for round in 1.. {
            let (before, mut first_error) = (pending.len(), None);
            pending.retain(|instruction| {
                let outcome = self.declare(instruction, specialization);
                outcome
                    .map_err(|error| _ = first_error.get_or_insert(error.at(instruction)))
                    .is_err()
            });
            match first_error {
                None => break,
                Some(error) if pending.len() == before || round == MAX_ROUNDS => return Err(error),
                Some(_) => {}
            }
        }
        for variable in declarations.iter().filter(|instruction| instruction.op == Op::Variable) {
            self.initialize(variable).map_err(|error| error.at(variable))?;
        }

        let mut known: Vec<u32> = self.module.spec_constants.iter().map(|spec| spec.id).collect();
        known.sort_unstable();
        known.dedup();
        match specialization.iter().find(|(id, _)| known.binary_search(id).is_err()) {
            Some(&(id, _)) => Err(ReadError::UnknownSpecConstant { id, known }),
            None => Ok(()),
        }
    }

    fn declare(&mut self, instruction: &Instruction<'_>, given: &[(u32, u64)]) -> Result<()> {
        if let Some(ty) = self.read_type(instruction)? {
            return self.types.insert(instruction.word(0)?, ty);
        }
        let (ty, id) = (self.types.get(instruction.word(0)?)?, instruction.word(1)?);
        if self.declared.contains_key(&id) {
            return Err(damaged(format!("%{id} is defined twice")));
        }
        let value = match instruction.op {
            Op::Variable => self.read_variable(instruction, &ty)?,
            _ => Meaning::Constant(self.read_constant(instruction, &ty, given)?),
        };
        self.declared.insert(id, Declared { ty, value });
        Ok(())
    }

    /// `None` for an instruction that declares a value.
    fn read_type(&self, instruction: &Instruction<'_>) -> Result<Option<Ty>> {
        let (word, is_shader) = (|index| instruction.word(index), self.sections.is_shader);
        Ok(Some(match instruction.op {
            Op::TypeVoid | Op::TypeFunction | Op::TypeOpaque => Layout::empty(),
            Op::TypeBool => Layout::scalar(Type::Bool),
            // Copies are done at once, so an event holds nothing; it is as large as a pointer.
            Op::TypeEvent => Layout::scalar(Type::I64),
            Op::TypeInt => match word(1)? {
                bits @ (8 | 16 | 32 | 64) => Layout::scalar(Type::int_of_size((bits / 8).into())),
                bits => {
                    let cure = "use 8, 16, 32 or 64 bits, or build the module with -O0";
                    return Err(unsupported(format!("an integer of {bits} bits"), cure));
                }
            },
            Op::TypeFloat => Layout::scalar(match instruction.rest(1) {
                [16] => Type::F16,
                [32] => Type::F32,
                [64] => Type::F64,
                _ => return Err(unsupported("this format of float", "use half, float or double")),
            }),
            Op::TypeVector => Layout::vector(self.types.get(word(1)?)?, word(2)?, is_shader)?,
            Op::TypeMatrix => {
                let matrix = Layout::array(self.types.get(word(1)?)?, word(2)?.into())?;
                matrix.matrix().map(|_| matrix.clone())?
            }
            Op::TypeArray => self.read_array(instruction, self.number(word(2)?)?)?,
            Op::TypeRuntimeArray => self.read_array(instruction, 0)?,
            Op::TypeStruct => self.read_struct(word(0)?, instruction.rest(1))?,
            Op::TypePointer => Layout::pointer(space_of(word(1)?, is_shader)?, word(2)?),
            Op::TypeImage => {
                Layout::handle(Shape::Image(image_types::image_type(instruction, is_shader)?))
            }
            Op::TypeSampler => Layout::handle(Shape::Sampler),
            Op::TypeSampledImage => {
                let parts = vec![self.types.get(word(1)?)?, Layout::handle(Shape::Sampler)];
                Layout::structure(parts, false)?
            }
            Op::TypePipe | Op::TypeReserveId | Op::TypePipeStorage => {
                return Err(unsupported("a pipe", USE_LAUNCHES));
            }
            Op::TypeQueue | Op::TypeDeviceEvent => {
                return Err(unsupported("device-side enqueue", USE_LAUNCHES));
            }
            Op::Variable
            | Op::Undef
            | Op::ConstantNull
            | Op::ConstantTrue
            | Op::ConstantFalse
            | Op::Constant
            | Op::ConstantComposite
            | Op::ConstantSampler
            | Op::SpecConstantTrue
            | Op::SpecConstantFalse
            | Op::SpecConstant
            | Op::SpecConstantComposite
            | Op::SpecConstantOp => return Ok(None),
            _ => return Err(unsupported("this declaration", AVOID_EXTENSION)),
        }))
    }

    fn read_array(&self, instruction: &Instruction<'_>, count: u64) -> Result<Ty> {
        let element = self.types.get(instruction.word(1)?)?;
        match self.stride(instruction.word(0)?) {
            Some(stride) => Layout::strided(element, count, stride, false),
            None => Layout::array(element, count),
        }
    }

    /// The stride that a shader states for an array or a pointer type.
    pub(super) fn stride(&self, ty: Id) -> Option<u64> {
        let stated = self.sections.literal(ty, Decoration::ArrayStride);
        stated.filter(|_| self.sections.is_shader).map(u64::from)
    }

    fn read_struct(&self, id: Id, members: &[Id]) -> Result<Ty> {
        let decoration = |member, kind| self.sections.member_decoration(id, member, kind);
        let literal = |member, kind| Some(u64::from(*decoration(member, kind)?.first()?));
        let types = members.iter().map(|&member| self.types.get(member));
        if literal(0, Decoration::Offset).is_none() {
            let packed = self.sections.has(id, Decoration::CPacked);
            return Layout::structure(types.collect::<Result<_>>()?, packed);
        }
        let placed = types.zip(0..).map(|(ty, member)| {
            let offset = literal(member, Decoration::Offset)
                .ok_or_else(|| damaged(format!("member {member} has no offset")))?;
            let Some(stride) = literal(member, Decoration::MatrixStride) else {
                return Ok((ty?, offset));
            };
            let is_row_major = decoration(member, Decoration::RowMajor).is_some();
            Ok((ty?.with_matrices(MatrixLayout { stride, is_row_major })?, offset))
        });
        Layout::placed(placed.collect::<Result<_>>()?)
    }

    fn read_constant(
        &mut self,
        instruction: &Instruction<'_>,
        ty: &Ty,
        given: &[(u32, u64)],
    ) -> Result<Constant> {
        let default = match instruction.op {
            Op::ConstantTrue | Op::SpecConstantTrue => 1,
            Op::ConstantFalse | Op::SpecConstantFalse => 0,
            Op::Constant | Op::SpecConstant => words::number(instruction.rest(2))?,
            Op::ConstantSampler => image_types::sampler(instruction)?.bits().into(),
            Op::ConstantComposite | Op::SpecConstantComposite => {
                require(instruction.rest(2).len() as u64 == ty.member_count() && ty.depth > 0)?;
                let parts = instruction.rest(2).iter().map(|&part| {
                    let (part_ty, part) = self.constant(part)?;
                    require(part_ty.depth < ty.depth).map(|()| part)
                });
                return parts.collect::<Result<_>>().map(Constant::Composite);
            }
            Op::SpecConstantOp => return (self.evaluate)(self, instruction, ty),
            _ => return Ok(Constant::Zero),
        };
        let leaf = ty.leaf().ok_or_else(|| damaged("a number is given a composite type"))?;
        let fit =
            |bits: u64| if leaf == Type::Bool { (bits != 0).into() } else { bits & leaf.mask() };
        let (target, default) = (instruction.word(1)?, fit(default));
        let mut bits = default;
        if let Some(id) = self.sections.literal(target, Decoration::SpecId) {
            let name = self.sections.name(target);
            self.module.spec_constants.push(SpecConstant { id, name, ty: leaf, default });
            bits = given.iter().rfind(|given| given.0 == id).map_or(default, |given| fit(given.1));
        }
        Ok(Constant::Scalar(Scalar::Bits(bits)))
    }

    fn read_variable(&mut self, variable: &Instruction<'_>, pointer: &Layout) -> Result<Meaning> {
        let id = variable.word(1)?;
        let import = self.sections.import(id);
        let named = import.and_then(|name| name.strip_prefix("__spirv_BuiltIn")?.parse().ok());
        let decorated = self.sections.literal(id, Decoration::BuiltIn).and_then(BuiltIn::from_u32);
        if let Some(built_in) = decorated.or(named) {
            return Ok(Meaning::BuiltIn(built_in));
        }
        if import.is_some() {
            return Ok(Meaning::Import);
        }
        let ty = self.types.pointee(pointer)?;
        if self.sections.is_shader {
            let class = StorageClass::from_u32(variable.word(2)?).ok_or_else(mistyped)?;
            require(pointer.leaf() == Some(Type::Ptr(space_of(class as u32, true)?)))?;
            return Ok(Meaning::Captured { class, initializer: variable.operands.get(3).copied() });
        }
        let space = match pointer.leaf() {
            Some(Type::Ptr(space @ (Space::Local | Space::Global | Space::Constant))) => space,
            // LLVM leaves the tables that it makes itself in the private address space.
            Some(Type::Ptr(Space::Private)) if self.sections.has(id, Decoration::Constant) => {
                Space::Constant
            }
            _ => {
                let cure = "declare it global, constant or local";
                return Err(unsupported("a private variable outside any function", cure));
            }
        };
        let align = self.alignment(id, &ty)?;
        let global = self.add_global(self.sections.name(id), space, ty.size, align);
        Ok(Meaning::Constant(Constant::Scalar(Scalar::Address(global, 0))))
    }

    fn initialize(&mut self, variable: &Instruction<'_>) -> Result<()> {
        let Some(&initializer) = variable.operands.get(3) else { return Ok(()) };
        if let Ok((pointer, Constant::Scalar(Scalar::Address(global, _)))) =
            self.constant(variable.word(1)?)
            && self.module.globals[global.index()].space != Space::Local
        {
            let (ty, value) = self.constant(initializer)?;
            require(ty.size <= self.types.pointee(&pointer)?.size)?;
            value.initialize(&ty, global, &mut self.module.globals, &mut self.budget)?;
        }
        Ok(())
    }

    pub(super) fn add_global(
        &mut self,
        name: Option<String>,
        space: Space,
        size: u64,
        align: u64,
    ) -> GlobalId {
        let (initial, relocations) = (Vec::new(), Vec::new());
        self.module.globals.push(Global { name, space, size, align, initial, relocations });
        GlobalId::new(self.module.globals.len() - 1)
    }

    /// A constant variable that holds the constant `id`.
    pub(super) fn table(&mut self, id: Id) -> Result<GlobalId> {
        if let Some(&made) = self.table_globals.get(&id) {
            return Ok(made);
        }
        let (ty, value) = self.constant(id)?;
        let global = self.add_global(None, Space::Constant, ty.size, ty.align);
        value.initialize(&ty, global, &mut self.module.globals, &mut self.budget)?;
        self.table_globals.insert(id, global);
        Ok(global)
    }

    /// The alignment of the variable `id`, of type `ty`.
    pub(super) fn alignment(&self, id: Id, ty: &Layout) -> Result<u64> {
        let stated = self.sections.literal(id, Decoration::Alignment).map_or(1, u64::from).max(1);
        // Clang 22 writes 128 as -128, whose lowest bit is the same.
        let stated = 1 << stated.trailing_zeros();
        if stated > MAX_ALIGN {
            let cure = "use a power of two up to 65536";
            return Err(unsupported(format!("an alignment of {stated} bytes"), cure));
        }
        Ok(stated.max(ty.align))
    }

    pub(super) fn constant(&self, id: Id) -> Result<(Ty, Constant)> {
        match self.declared.get(&id) {
            Some(Declared { ty, value: Meaning::Constant(value) }) => {
                Ok((ty.clone(), value.clone()))
            }
            Some(Declared { value: Meaning::Import, .. }) => {
                Err(undefined(self.sections.import(id).unwrap_or_default(), false))
            }
            _ if self.sections.functions.contains_key(&id) => {
                Err(unsupported("a function pointer", "call functions by name"))
            }
            _ => Err(damaged(format!("%{id} is not defined where it is used"))),
        }
    }

    /// The value of an integer constant.
    pub(super) fn number(&self, id: Id) -> Result<u64> {
        match self.constant(id)?.1 {
            Constant::Zero => Ok(0),
            Constant::Scalar(Scalar::Bits(bits)) => Ok(bits),
            _ => Err(damaged(format!("%{id} is not a constant number"))),
        }
    }
}
