//! Wraps a shader's entry point in a function that makes its variables from its arguments.

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, StorageClass};

use super::Body;
use crate::ir::{
    Exit, Function, FunctionId, GlobalId, Kernel, Op, Query, Scope, Space, Type, Value,
};
use crate::read::captures::{Capture, Captures};
use crate::read::declarations::{Declared, Meaning};
use crate::read::error::{COMPUTE_ONLY, Result, damaged, mistyped, unsupported};
use crate::read::interface::{Interface, Part, type_of_variable};
use crate::read::kernels::{field, leaves, required_local_size};
use crate::read::library::work_items;
use crate::read::sections::EntryPoint;
use crate::read::types::{Layout, Shape, stored};
use crate::read::words::Id;
use crate::read::{Note, Reader};
use crate::reflect::{DataType, Parameter, ParameterKind, Signature};

/// The kernel that calls `callee`. What its signature takes from the call graph is left out.
pub fn wrap_shader(
    reader: &mut Reader<'_>,
    entry: &EntryPoint<'_>,
    callee: FunctionId,
    captures: &Captures,
) -> Result<Kernel> {
    let local_size = required_local_size(reader, entry)?;
    let local_size = local_size.ok_or_else(|| damaged("the shader has no local size"))?;
    let used: FxHashSet<Id> = captures.in_order.iter().map(|(it, _)| it.variable).collect();
    let Interface { mut parameters, parts } = Interface::new(reader, &used)?;
    let is_rebased = reader.sections.note(Note::Rebased, "").is_some();
    let windows = if is_rebased { add_windows(&mut parameters) } else { FxHashMap::default() };
    let mut function = Function::new(&entry.name);
    let body = Body::new(reader, &mut function);
    let mut wrapper = Wrapper { body, parts, windows, shared_block: None };
    let args = captures.in_order.iter().map(|&(capture, _)| wrapper.supply(capture));
    let args = args.collect::<Result<Vec<_>>>()?;
    wrapper.body.b.push(Op::Call(callee), Type::Void, &args);
    wrapper.body.b.exit(Exit::Return(Vec::new()));
    reader.budget.spend(function.value_count() as u64)?;
    let signature = Signature {
        name: entry.name.clone(),
        parameters,
        required_local_size: Some(local_size),
        required_sub_group_size: entry.sub_group_size,
        is_shader: !is_rebased,
        ..Signature::default()
    };
    Ok(Kernel { signature, function: reader.add_function(function) })
}

struct Wrapper<'a, 'w> {
    body: Body<'a, 'w>,
    parts: FxHashMap<Id, Vec<Part>>,
    /// If it is rebased: for each buffer, the arguments that give its shift and its whole size.
    windows: FxHashMap<u32, [u32; 2]>,
    /// The blocks of shared memory are all views of this one variable.
    shared_block: Option<GlobalId>,
}

impl Wrapper<'_, '_> {
    fn supply(&mut self, capture: Capture) -> Result<Value> {
        let Capture { variable, element, is_size } = capture;
        let Some(&Declared { value: Meaning::Captured { class, initializer }, .. }) =
            self.body.reader.declared.get(&variable)
        else {
            return Err(mistyped());
        };
        let layout = type_of_variable(self.body.reader, variable)?;
        let parts = self.parts.get(&variable).map_or(&[][..], Vec::as_slice);
        match class {
            StorageClass::StorageBuffer | StorageClass::Uniform => {
                let argument = parts.get(element as usize).ok_or_else(mistyped)?.argument;
                Ok(self.buffer(argument, is_size))
            }
            StorageClass::Workgroup => Ok(self.shared(variable, &layout, initializer.is_some())),
            StorageClass::Private | StorageClass::PushConstant | StorageClass::UniformConstant => {
                let (name, parts) = (self.body.reader.sections.name(variable), parts.to_vec());
                let pointer = self.body.slot(name, layout.size, layout.align);
                parts.into_iter().try_for_each(|part| self.fetch(part, pointer))?;
                if let Some(constant) = initializer {
                    self.body.reader.constant(constant)?;
                    self.body.store_id(pointer, constant, false)?;
                }
                Ok(pointer)
            }
            _ => Err(unsupported(format!("a variable of the class {class:?}"), COMPUTE_ONLY)),
        }
    }

    /// Shared memory can have no initial value but zero.
    fn shared(&mut self, variable: Id, layout: &Layout, is_cleared: bool) -> Value {
        let reader = &mut *self.body.reader;
        let is_block = reader.sections.has(reader.types.id_of(layout), Decoration::Block);
        let name = reader.sections.name(variable);
        let mut add = || reader.add_global(name.clone(), Space::Local, 0, 1);
        let id = if is_block { *self.shared_block.get_or_insert_with(add) } else { add() };
        let global = &mut reader.module.globals[id.index()];
        (global.size, global.align) =
            (global.size.max(layout.size), global.align.max(layout.align));
        let b = &mut self.body.b;
        let pointer = b.function.floating(Op::Global(id), Type::Ptr(Space::Local));
        if is_cleared {
            let (own, all) =
                (b.query(Query::LocalLinearId), work_items::volume(b, Query::LocalSize));
            self.body.clear(pointer, layout, own, all);
            self.body.b.push(Op::Barrier(Scope::WorkGroup), Type::Void, &[]);
        }
        pointer
    }

    /// The address of a buffer argument, or its size.
    fn buffer(&mut self, argument: u32, is_size: bool) -> Value {
        let (b, window) = (&mut self.body.b, self.windows.get(&argument));
        if is_size {
            return match window {
                Some(&[_, size]) => field(b, size, 0, Type::I64),
                None => b.function.floating(Op::ArgumentSize(argument), Type::I64),
            };
        }
        let start = b.function.floating(Op::Argument(argument), Type::Ptr(Space::Global));
        let Some(&[shift, _]) = window else { return start };
        let shift = field(b, shift, 0, Type::I64);
        b.ptr_add(start, shift)
    }

    /// Stores an argument in the private variable at `base`.
    fn fetch(&mut self, Part { argument, offset, ty }: Part, base: Value) -> Result<()> {
        for (at, leaf) in leaves(self.body.reader, &ty)? {
            let value = match ty.shape {
                Shape::Image(_) => self.body.b.constant(leaf, argument.into()),
                Shape::Pointer(Space::Global, _) => self.buffer(argument, false),
                _ => field(&mut self.body.b, argument, at, stored(leaf)),
            };
            let pointer = self.body.b.ptr_offset(base, offset + at);
            self.body.b.store(pointer, value);
        }
        Ok(())
    }
}

/// Makes the parameters those of a [rebased](crate::rebase) kernel, and gives the two that each
/// buffer has gained.
fn add_windows(parameters: &mut Vec<Parameter>) -> FxHashMap<u32, [u32; 2]> {
    let is_buffer = |at: &u32| matches!(parameters[*at as usize].kind, ParameterKind::Buffer(_));
    let first = parameters.len() as u32;
    let buffers = Vec::from_iter((0..first).filter(is_buffer));
    parameters.iter_mut().for_each(|it| (it.binding, it.least_bytes) = (None, 0));
    let number = Parameter::new(None, ParameterKind::Value, DataType::Scalar(Type::I64));
    parameters.extend(vec![number; 2 * buffers.len()]);
    let added = (first..).map(|shift| [shift, shift + buffers.len() as u32]);
    buffers.iter().copied().zip(added).collect()
}
