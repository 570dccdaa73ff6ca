//! Wraps each entry point in a function that fetches its arguments.

use spirv::Op as Spv;

use super::Reader;
use super::constants::Scalar;
use super::error::{Result, damaged, mistyped, too_large, unsupported};
use super::notes::Note;
use super::parameters::{self, Hints};
use super::sections::EntryPoint;
use super::types::{Layout, MAX_SCALARS, Shape, stored};
use super::words::Id;
use crate::ir::{
    Builder, Exit, Function, FunctionId, Kernel, Op, Predicate, Slot, Space, Type, Value,
};
use crate::reflect::{DataType, Parameter, ParameterKind, Signature};

/// The kernel that calls `callee`. What its signature takes from the call graph is left out.
pub fn wrap(reader: &mut Reader<'_>, entry: &EntryPoint<'_>, callee: FunctionId) -> Result<Kernel> {
    let mut function = Function::new(&entry.name);
    let mut b = Builder::new(&mut function, Function::ENTRY);
    let sections = reader.sections;
    let mut signature = Signature {
        name: entry.name.clone(),
        required_local_size: required_local_size(reader, entry)?,
        required_sub_group_size: entry.sub_group_size,
        attributes: sections.note(Note::Attributes, &entry.name).unwrap_or_default().into(),
        uniform_groups: sections.note(Note::UniformGroups, &entry.name).is_some(),
        ..Signature::default()
    };
    let [mut type_names, mut qualifiers] =
        [Note::Types, Note::Qualifiers].map(|note| sections.note_by_parameter(note, &entry.name));
    let text = reader.sections.function(entry.function)?;
    let hints = Hints::gather(reader, entry)?;
    let mut args = Vec::new();
    for (index, &(ty, id)) in text.parameters.iter().enumerate() {
        let (ty, argument) = (reader.types.get(ty)?, index as u32);
        let name = hints.name(index);
        let (kind, data) = match ty.leaf() {
            _ if let Shape::Image(image) = ty.shape => {
                args.push(b.constant(Type::I64, argument.into()));
                (ParameterKind::Image(image), DataType::Opaque { size: 0 })
            }
            _ if let Shape::Sampler = ty.shape => {
                args.push(field(&mut b, argument, 0, Type::I64));
                (ParameterKind::Sampler, DataType::Opaque { size: 0 })
            }
            Some(Type::Ptr(space @ (Space::Global | Space::Constant | Space::Local))) => {
                args.push(b.function.floating(Op::Argument(argument), Type::Ptr(space)));
                signature.observes_groups |= space == Space::Local;
                let kind = match space {
                    Space::Local => ParameterKind::Local,
                    _ => ParameterKind::Buffer(space),
                };
                (kind, hints.pointee(index, &*reader.types.pointee(&ty)?))
            }
            Some(Type::Ptr(Space::Private)) if reader.sections.is_by_value(id) => {
                let ty = reader.types.pointee(&ty)?;
                args.push(copy_argument(reader, &mut b, (argument, id), &ty, name.clone())?);
                (ParameterKind::Value, parameters::describe(&ty))
            }
            Some(Type::Ptr(space)) => {
                return Err(unsupported(
                    format!("a {space} pointer as parameter {index} of a kernel"),
                    "make it a global, constant or local pointer",
                ));
            }
            _ => {
                for (offset, leaf) in leaves(reader, &ty)? {
                    let field = field(&mut b, argument, offset, stored(leaf));
                    let is_bool = leaf == Type::Bool;
                    args.push(if is_bool {
                        b.compare_with(Predicate::Ne, field, 0)
                    } else {
                        field
                    });
                }
                (ParameterKind::Value, parameters::describe(&ty))
            }
        };
        reader.budget.spend(1 + ty.scalars.min(parameters::MAX_PARTS))?;
        let type_name = type_names.next().map(str::to_owned);
        let qualifiers = qualifiers.next().unwrap_or_default().to_owned();
        signature.parameters.push(Parameter {
            type_name,
            qualifiers,
            ..Parameter::new(name, kind, data)
        });
    }
    b.push(Op::Call(callee), Type::Void, &args);
    b.exit(Exit::Return(Vec::new()));
    Ok(Kernel { signature, function: reader.add_function(function) })
}

pub fn field(b: &mut Builder<'_>, argument: u32, offset: u64, ty: Type) -> Value {
    b.function.floating(Op::ArgumentField { argument, offset: offset as u32 }, ty)
}

/// The scalars of an argument that is passed by value.
pub fn leaves(reader: &mut Reader<'_>, ty: &Layout) -> Result<Vec<(u64, Type)>> {
    if ty.size > MAX_SCALARS {
        return Err(too_large(format!(
            "an argument of {} bytes is passed by value, and the limit is {MAX_SCALARS}",
            ty.size
        )));
    }
    reader.budget.spend(ty.size)?;
    ty.leaves(&mut reader.budget)
}

/// Copies an argument to a private variable. The padding goes too: a union may keep data there.
fn copy_argument(
    reader: &mut Reader<'_>,
    b: &mut Builder<'_>,
    (argument, id): (u32, Id),
    ty: &Layout,
    name: Option<String>,
) -> Result<Value> {
    let slot = b.function.add_slot(Slot { name, size: ty.size, align: reader.alignment(id, ty)? });
    let base = b.function.floating(Op::Slot(slot), Type::Ptr(Space::Private));
    let mut copy = |offset: u64, ty: Type| {
        let (pointer, value) = (b.ptr_offset(base, offset), field(b, argument, offset, ty));
        b.store(pointer, value);
        offset + ty.size()
    };
    let fields = leaves(reader, ty)?.into_iter().map(|(offset, ty)| (offset, Some(stored(ty))));
    let mut end = 0;
    for (offset, ty) in fields.chain([(ty.size, None)]) {
        while end < offset {
            let bytes = 1 << (offset - end).ilog2().min(end.trailing_zeros()).min(2);
            end = copy(end, Type::int_of_size(bytes));
        }
        end = ty.map_or(end, |ty| copy(offset, ty));
    }
    Ok(base)
}

/// A constant that is decorated as the built-in `WorkgroupSize` overrides any execution mode.
pub fn required_local_size(
    reader: &mut Reader<'_>,
    entry: &EntryPoint<'_>,
) -> Result<Option<[u32; 3]>> {
    let (place, numbers) = match (reader.group_size, entry.local_size) {
        (Some(constant), _) => {
            let (ty, value) = reader.constant(constant.word(1)?)?;
            let scalars = value.scalars(&ty, &mut reader.budget)?.into_iter();
            let numbers = scalars.map(|scalar| match scalar {
                (_, Scalar::Bits(bits)) => Ok(bits),
                _ => Err(mistyped()),
            });
            (constant, numbers.collect::<Result<Vec<_>>>())
        }
        (None, Some(mode)) => {
            let numbers = mode.rest(2).iter().map(|&word| match mode.op {
                Spv::ExecutionModeId => reader.number(word),
                _ => Ok(word.into()),
            });
            (mode, numbers.collect())
        }
        (None, None) => return Ok(None),
    };
    let valid = |number: u64| {
        let size = u32::try_from(number).ok().filter(|&size| size > 0);
        size.ok_or_else(|| damaged(format!("a local size is {number}")))
    };
    let size = numbers.and_then(|numbers| match numbers[..] {
        [x, y, z] => Ok([valid(x)?, valid(y)?, valid(z)?]),
        _ => Err(mistyped()),
    });
    size.map(Some).map_err(|error| error.at(&place))
}
