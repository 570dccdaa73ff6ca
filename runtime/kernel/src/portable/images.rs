//! Images as buffers. Drivers differ on formats, borders and filters, and some have no images at
//! all, so a written kernel computes what the host's does.

use crate::image::SRGB_TO_LINEAR;
use crate::ir::{BinaryOp, Function, Global, GlobalId, Module, Op, Space, Type};
use crate::passes::edit::replace_floating;
use crate::passes::images::{Bindings, DESCRIPTOR_BYTES, PITCHES_AT, lower_images};
use crate::reflect::{DataType, Parameter, ParameterKind, Signature};

/// The kernel's parameters with a buffer for each image, and then a value for their descriptors.
pub fn signature(kernel: &Signature) -> Signature {
    let (mut signature, mut size) = (kernel.clone(), 0);
    for parameter in &mut signature.parameters {
        if let ParameterKind::Image(_) = parameter.kind {
            parameter.kind = ParameterKind::Buffer(Space::Global);
            size += u64::from(DESCRIPTOR_BYTES);
        }
    }
    signature.parameters.push(Parameter::new(
        None,
        ParameterKind::Value,
        DataType::Opaque { size },
    ));
    signature
}

/// Lowers any images and samplers of `function`, and adds the table that they need to `module`.
pub fn lower(
    module: &mut Module,
    kernel: &Signature,
    bindings: &Bindings,
    function: &mut Function,
) {
    if !lower_images(kernel, bindings, function) {
        return;
    }
    let globals = &mut module.globals;
    let (descriptors, table) = (kernel.parameters.len() as u32, GlobalId::new(globals.len()));
    let initial = Vec::from_iter(SRGB_TO_LINEAR.iter().flat_map(|number| number.to_le_bytes()));
    let (space, size) = (Space::Constant, initial.len() as u64);
    globals.push(Global { name: None, space, size, align: 4, initial, relocations: Vec::new() });
    replace_floating(function, |b, op| match op {
        Op::Argument(index) if index == descriptors + 1 => {
            let table = b.function.floating(Op::Global(table), Type::Ptr(space));
            Some(b.bitcast(Type::Ptr(Space::Global), table))
        }
        // A pitch is whole texels. This says so, and so their accesses are known to be aligned.
        Op::ArgumentField { argument, offset }
            if argument == descriptors && offset % DESCRIPTOR_BYTES >= PITCHES_AT =>
        {
            let format = bindings.formats().nth((offset / DESCRIPTOR_BYTES) as usize)?;
            let pitch = b.function.floating(op, Type::I64);
            Some(b.binary_with(BinaryOp::And, pitch, u64::MAX << format.size().trailing_zeros()))
        }
        _ => None,
    });
}
