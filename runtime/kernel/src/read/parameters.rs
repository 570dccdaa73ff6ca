//! Finds the names of a kernel's parameters, and the types that its pointers point to.
//!
//! LLVM's pointers have no pointee, so clang often declares a buffer as bytes and casts it at each
//! use; and producers move a kernel's code to another function, which may alone keep the names.

use rustc_hash::FxHashMap;
use spirv::Op;

use super::Reader;
use super::error::Result;
use super::notes::Note;
use super::sections::EntryPoint;
use super::types::{Layout, Shape, Ty, stored};
use super::words::Id;
use crate::ir::Type;
use crate::reflect::DataType;

/// The most types that one description holds.
pub const MAX_PARTS: u64 = 1024;
const MAX_DEPTH: u32 = 16;
/// How many functions of one kernel are searched.
const MAX_FUNCTIONS: usize = 4;

/// What a module tells of each parameter of a kernel.
pub struct Hints(Vec<Hint>);

#[derive(Clone, Default)]
struct Hint {
    name: Option<String>,
    /// The pointee as the source spelled it.
    spelled: Option<DataType>,
    /// The first type other than a byte that the pointer is indexed or accessed as.
    used_as: Option<Ty>,
    /// Whether single bytes are loaded or stored through it.
    used_as_bytes: bool,
}

/// What an id holds: a parameter's pointer, moved or not, or the address of such a pointer.
#[derive(Clone, Copy)]
enum Origin {
    Parameter(usize),
    Holder(usize),
}

impl Hints {
    pub fn gather(reader: &mut Reader<'_>, entry: &EntryPoint<'_>) -> Result<Self> {
        let sections = reader.sections;
        let parameters = &sections.function(entry.function)?.parameters;
        let mut hints = Self(vec![Hint::default(); parameters.len()]);
        let spelled = sections.note_by_parameter(Note::Types, &entry.name);
        let mut origins = FxHashMap::default();
        for (hint, spelling) in hints.0.iter_mut().zip(spelled) {
            hint.spelled = spelling.strip_suffix('*').and_then(parse_spelling);
        }
        for (index, &(_, id)) in parameters.iter().enumerate() {
            hints.0[index].name = sections.name(id);
            origins.insert(id, Origin::Parameter(index));
        }
        let mut functions = vec![entry.function];
        for next in 0..MAX_FUNCTIONS {
            let Some(&function) = functions.get(next) else { break };
            hints.search(reader, function, &mut origins, &mut functions)?;
        }
        Ok(hints)
    }

    fn search(
        &mut self,
        reader: &mut Reader<'_>,
        function: Id,
        origins: &mut FxHashMap<Id, Origin>,
        functions: &mut Vec<Id>,
    ) -> Result<()> {
        use Origin::{Holder, Parameter};
        let sections = reader.sections;
        let text = sections.function(function)?;
        reader.budget.spend(text.body.len() as u64 / 4)?;
        let mut types: FxHashMap<Id, Id> = text.parameters.iter().map(|p| (p.1, p.0)).collect();
        let is_wrapper = text.body.iter().filter(|i| i.op == Op::FunctionCall).count() == 1;
        for instruction in &text.body {
            let origin = |id: &Id| origins.get(id).copied();
            let pointee = |id: &Id| {
                let pointer = reader.types.get(*types.get(id)?).ok()?;
                reader.types.pointee(&pointer).ok()
            };
            let (ty, id, found) = match (instruction.op, instruction.operands) {
                (Op::Store, [pointer, value, ..]) => {
                    match (origin(pointer), origin(value)) {
                        (Some(Parameter(index)), _) => self.0[index].note(pointee(pointer), true),
                        (None, Some(Parameter(index))) => {
                            _ = origins.insert(*pointer, Holder(index))
                        }
                        _ => {}
                    }
                    continue;
                }
                (Op::Load, [ty, id, pointer, ..]) => match origin(pointer) {
                    Some(Holder(index)) => (ty, id, Some(Parameter(index))),
                    Some(Parameter(index)) => {
                        self.0[index].note(pointee(pointer), true);
                        continue;
                    }
                    None => continue,
                },
                (Op::Bitcast | Op::PtrCastToGeneric, [ty, id, from]) => (ty, id, origin(from)),
                (Op::PtrAccessChain | Op::InBoundsPtrAccessChain, [ty, id, base, rest @ ..]) => {
                    if let Some(Parameter(index)) = origin(base) {
                        self.0[index].note(pointee(base), false);
                    }
                    (ty, id, origin(base).filter(|_| rest.len() == 1))
                }
                (Op::FunctionCall, [_, _, callee, args @ ..]) => {
                    let Ok(text) = sections.function(*callee) else { continue };
                    for (position, (arg, &(_, id))) in args.iter().zip(&text.parameters).enumerate()
                    {
                        if let Some(&Parameter(index)) = origins.get(arg) {
                            origins.insert(id, Parameter(index));
                            let hint = &mut self.0[index];
                            if is_wrapper && hint.name.is_none() && position == index {
                                let wraps = sections.function_name(*callee)
                                    == sections.function_name(function);
                                hint.name = sections.name(id).filter(|_| wraps);
                            }
                        }
                    }
                    if !text.body.is_empty() {
                        functions.push(*callee);
                    }
                    continue;
                }
                _ => continue,
            };
            if let Some(found) = found {
                origins.insert(*id, found);
                types.insert(*id, *ty);
            }
        }
        Ok(())
    }

    pub fn name(&self, index: usize) -> Option<String> {
        self.0[index].name.clone()
    }

    /// What a pointer that is declared as pointing to `declared` points to.
    pub fn pointee(&self, index: usize, declared: &Layout) -> DataType {
        let hint = &self.0[index];
        match (&hint.spelled, &hint.used_as) {
            (Some(spelled), _) => spelled.clone(),
            _ if declared.leaf() != Some(Type::I8) => describe(declared),
            (_, Some(ty)) => describe(ty),
            _ if hint.used_as_bytes => DataType::Scalar(Type::I8),
            _ => DataType::Opaque { size: 0 },
        }
    }
}

impl Hint {
    fn note(&mut self, pointee: Option<Ty>, accessed: bool) {
        match pointee {
            Some(ty) if ty.leaf() == Some(Type::I8) => self.used_as_bytes |= accessed,
            Some(ty) => _ = self.used_as.get_or_insert(ty),
            None => {}
        }
    }
}

/// A scalar or vector type of OpenCL C, such as `uint` or `float4`.
fn parse_spelling(spelling: &str) -> Option<DataType> {
    let (ty, _, count) = super::library::parse_type_name(spelling)?;
    Some(if count == 1 { DataType::Scalar(ty) } else { DataType::Vector(ty, count as u32) })
}

/// A type as callers see it.
pub fn describe(ty: &Layout) -> DataType {
    describe_within(ty, MAX_DEPTH, &mut { MAX_PARTS })
}

/// `element`, as one of an array with this stride.
pub fn spaced(element: DataType, stride: u64) -> DataType {
    match element {
        _ if element.size() == stride => element,
        DataType::Vector(ty, count) if ty.size() * u64::from(count) == stride => {
            DataType::Array(Box::new(DataType::Scalar(ty)), count.into())
        }
        DataType::Struct { fields, .. } => DataType::Struct { fields, size: stride },
        DataType::Opaque { .. } => DataType::Opaque { size: stride },
        _ => DataType::Struct { fields: vec![(0, element)], size: stride },
    }
}

fn describe_within(ty: &Layout, depth: u32, parts: &mut u64) -> DataType {
    let opaque = DataType::Opaque { size: ty.size };
    match (&ty.shape, ty.components()) {
        (Shape::Row { .. }, Ok((leaf, count))) => DataType::Vector(stored(leaf), count as u32),
        (_, Ok((leaf, _))) => DataType::Scalar(stored(leaf)),
        _ if depth == 0 => opaque,
        // A row-major matrix is its rows.
        (Shape::Row { element, count, stride, .. }, _)
            if let Shape::Row { element: number, count: rows, stride: pitch, .. } =
                &element.shape
                && *stride < element.size =>
        {
            let row = DataType::Array(Box::new(describe_within(number, 0, parts)), *count);
            DataType::Array(Box::new(spaced(row, *pitch)), *rows)
        }
        (Shape::Row { element, count, stride, .. }, _) if *parts > 0 => {
            *parts -= 1;
            let element = spaced(describe_within(element, depth - 1, parts), *stride);
            DataType::Array(Box::new(element), *count)
        }
        (Shape::Struct(members), _) if members.len() as u64 <= *parts => {
            *parts -= members.len() as u64;
            let fields =
                members.iter().map(|m| (m.offset, describe_within(&m.ty, depth - 1, parts)));
            DataType::Struct { fields: fields.collect(), size: ty.size }
        }
        _ => opaque,
    }
}
