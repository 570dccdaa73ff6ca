//! Lowers the instructions of one function.
//!
//! This file keeps the values; the others each lower one family of instructions.

mod arithmetic;
mod calls;
mod composites;
mod entry;
mod flow;
mod glsl;
pub mod images;
mod matrices;
mod memory;
mod pointers;
mod synchronization;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;
use spirv::{BuiltIn, Op as Spv};

use super::Reader;
use super::captures::{Capture, Captures};
use super::constants::{self, Constant, Scalar};
use super::declarations::{Declared, Meaning};
use super::error::{AVOID_EXTENSION, Result, damaged, mistyped, require, unsupported};
use super::library::Scalars;
use super::types::{Layout, Ty};
use super::words::{Id, Instruction};
use crate::ir::{self, Builder, Function, Op, Type, Value};
pub use entry::wrap_shader;
use pointers::Pointee;

/// A value that a function has computed.
#[derive(Clone)]
enum Local {
    Scalars(Scalars),
    /// A large aggregate, which is kept in a private variable that nothing else writes.
    InMemory(Value),
}

struct Body<'a, 'w> {
    reader: &'a mut Reader<'w>,
    b: Builder<'a>,
    locals: FxHashMap<Id, (Ty, Local)>,
    /// The sums, differences and products that the module lets be fused.
    contractible: FxHashSet<Value>,
    captures: Captures,
    /// What is known of a shader's pointers that their types do not say.
    pointees: FxHashMap<Id, Pointee>,
    /// The private copy of each built-in variable whose address is taken, by its size too.
    built_ins: FxHashMap<(BuiltIn, u64), Value>,
    /// The fences that matter only within the work-group, and that a barrier makes needless.
    group_fences: FxHashSet<Value>,
}

pub struct Lowered {
    pub function: Function,
    /// The nodes that may be contracted.
    pub contractible: FxHashSet<Value>,
    pub captures: Captures,
}

/// Lowers the function `id`.
pub fn lower(reader: &mut Reader<'_>, id: Id) -> Result<Lowered> {
    let name = reader.sections.function_name(id);
    let text = reader.sections.function(id)?;
    let mut function = Function::new(&name);
    let mut body = Body::new(reader, &mut function);
    body.function(text).map_err(|error| error.in_function(&name))?;
    let Body { contractible, captures, .. } = body;
    Ok(Lowered { function, contractible, captures })
}

/// The value of an `OpSpecConstantOp`: its operation is lowered like any other, and then folded.
pub fn evaluate(reader: &mut Reader<'_>, outer: &Instruction<'_>, ty: &Layout) -> Result<Constant> {
    let op = Spv::from_u32(outer.word(2)?).ok_or_else(|| damaged("its operation is unknown"))?;
    let operands = [&outer.operands[..2], outer.rest(3)].concat();
    let inner = Instruction { op, operands: &operands, offset: outer.offset };
    let mut function = Function::new("constant");
    let mut body = Body::new(reader, &mut function);
    let known = body.byte_offset(&inner)?
        || body.arithmetic(&inner)?
        || body.composite(&inner)?
        || body.address(&inner)?;
    if !known {
        return Err(damaged(format!("{} cannot make a constant", inner.name())));
    }
    let results = body.scalars(outer.word(1)?)?;
    reader.budget.spend(function.value_count() as u64)?;
    ir::verify(&reader.module, &function).map_err(|_| mistyped())?;
    Constant::from_scalars(ty, &constants::fold(&function, &results)?)
}

impl<'a, 'w> Body<'a, 'w> {
    fn new(reader: &'a mut Reader<'w>, function: &'a mut Function) -> Self {
        let b = Builder::new(function, Function::ENTRY);
        let (locals, contractible, captures, pointees, built_ins, group_fences) =
            Default::default();
        Self { reader, b, locals, contractible, captures, pointees, built_ins, group_fences }
    }

    /// Lowers any instruction that neither starts nor ends a block.
    fn instruction(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        let known = self.memory(instruction)?
            || self.address(instruction)?
            || self.arithmetic(instruction)?
            || self.composite(instruction)?
            || self.matrix(instruction)?
            || self.call(instruction)?
            || self.synchronization(instruction)?
            || self.image(instruction)?;
        match instruction.op {
            _ if known => Ok(()),
            Spv::LoopMerge
            | Spv::SelectionMerge
            | Spv::LoopControlINTEL
            | Spv::LifetimeStart
            | Spv::LifetimeStop
            | Spv::AssumeTrueKHR => Ok(()),
            _ => Err(unsupported("this instruction", AVOID_EXTENSION)),
        }
    }

    fn type_of(&self, id: Id) -> Result<Ty> {
        match (self.locals.get(&id), self.reader.declared.get(&id)) {
            (Some((ty, _)), _) | (_, Some(Declared { ty, .. })) => Ok(ty.clone()),
            _ => self.reader.constant(id).map(|(ty, _)| ty),
        }
    }

    fn result_type(&self, instruction: &Instruction<'_>) -> Result<Ty> {
        self.reader.types.get(instruction.word(0)?)
    }

    fn leaves(&mut self, ty: &Layout) -> Result<Vec<(u64, Type)>> {
        ty.leaves(&mut self.reader.budget)
    }

    fn scalars(&mut self, id: Id) -> Result<Scalars> {
        match self.locals.get(&id).cloned() {
            Some((_, Local::Scalars(scalars))) => {
                self.reader.budget.spend(scalars.len() as u64 / 4)?;
                Ok(scalars)
            }
            Some((ty, Local::InMemory(pointer))) => self.load(&ty, pointer, false),
            None => match self.reader.declared.get(&id).cloned() {
                Some(Declared { ty, value: Meaning::BuiltIn(built_in) }) => {
                    Ok(smallvec![self.copy_of_built_in(built_in, &ty)?])
                }
                Some(Declared { ty, value: Meaning::Captured { .. } }) => {
                    Ok(smallvec![match self.reader.tables.get(&id) {
                        Some(&constant) => self.table(constant)?,
                        None => self.capture(Capture::address(id, 0), ty.components()?.0),
                    }])
                }
                _ => {
                    let (ty, constant) = self.reader.constant(id)?;
                    let scalars = constant.scalars(&ty, &mut self.reader.budget)?;
                    scalars.into_iter().map(|(ty, scalar)| self.constant(ty, scalar)).collect()
                }
            },
        }
    }

    fn capture(&mut self, capture: Capture, ty: Type) -> Value {
        self.captures.get(self.b.function, capture, ty)
    }

    fn constant(&mut self, ty: Type, scalar: Scalar) -> Result<Value> {
        match scalar {
            Scalar::Bits(bits) => Ok(self.b.constant(ty, bits)),
            Scalar::Address(global, offset) => {
                require(ty.is_ptr() || ty == Type::I64)?;
                let space = self.reader.module.globals[global.index()].space;
                let base = self.b.function.floating(Op::Global(global), Type::Ptr(space));
                let pointer = self.b.ptr_offset(base, offset);
                Ok(self.b.bitcast(ty, pointer))
            }
        }
    }

    /// The scalars of the operand with this index.
    fn operand(&mut self, instruction: &Instruction<'_>, index: usize) -> Result<Scalars> {
        self.scalars(instruction.word(index)?)
    }

    /// An operand that is one scalar, of a type that `fits`.
    fn single(
        &mut self,
        instruction: &Instruction<'_>,
        index: usize,
        fits: fn(Type) -> bool,
    ) -> Result<Value> {
        match self.operand(instruction, index)?[..] {
            [value] if fits(self.b.ty(value)) => Ok(value),
            _ => Err(mistyped()),
        }
    }

    /// An integer operand, as an `I64`.
    fn index(
        &mut self,
        instruction: &Instruction<'_>,
        index: usize,
        signed: bool,
    ) -> Result<Value> {
        let value = self.single(instruction, index, Type::is_int)?;
        Ok(super::library::widen_index(&mut self.b, value, signed))
    }

    /// Checks that `scalars` are those of a `ty`. Producers are loose with the address spaces of
    /// pointers, so these are cast.
    fn conform(&mut self, ty: &Layout, mut scalars: Scalars) -> Result<Scalars> {
        require(scalars.len() as u64 == ty.scalars)?;
        for (value, (_, leaf)) in scalars.iter_mut().zip(self.leaves(ty)?) {
            require(self.b.ty(*value) == leaf || self.b.ty(*value).is_ptr() && leaf.is_ptr())?;
            *value = self.b.bitcast(leaf, *value);
        }
        Ok(scalars)
    }

    /// The scalars of `id`, which must be a `ty`.
    fn scalars_as(&mut self, ty: &Layout, id: Id) -> Result<Scalars> {
        let scalars = self.scalars(id)?;
        self.conform(ty, scalars)
    }

    /// Gives an instruction its result.
    fn define(&mut self, instruction: &Instruction<'_>, scalars: Scalars) -> Result<()> {
        let ty = self.result_type(instruction)?;
        let scalars = self.conform(&ty, scalars)?;
        self.bind(instruction.word(1)?, ty, Local::Scalars(scalars))
    }

    fn bind(&mut self, id: Id, ty: Ty, local: Local) -> Result<()> {
        match self.locals.insert(id, (ty, local)) {
            Some(_) => Err(damaged(format!("%{id} is defined twice"))),
            None => Ok(()),
        }
    }
}
