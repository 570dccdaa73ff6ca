//! Whether a driver may be given a module as it is.
//!
//! A driver may end the process on what it does not know, so only what is known to be plain passes.

use raddle_mux::written::{all_instructions, is_string};
use spirv::{BuiltIn, Capability, Decoration, Op, OpenclStd100Op};

use crate::describe::Description;

/// `module` is one that the reader accepts.
pub fn is_possible(device: &Description, module: &[u8]) -> bool {
    let mut has_body = true;
    let is_plain = |op, operands: &[u32]| match (Op::from_u32(op), operands) {
        (Some(Op::Capability), &[code]) => {
            Capability::from_u32(code).is_some_and(|it| has(device, it))
        }
        (Some(Op::Extension), name) => is_string(name, "SPV_KHR_no_integer_wrap_decoration"),
        (Some(Op::ExtInstImport), [_, name @ ..]) => is_string(name, "OpenCL.std"),
        // Drivers differ on what it returns.
        (Some(Op::ExtInst), &[_, _, _, which, ..]) => which != OpenclStd100Op::printf as u32,
        (Some(Op::Decorate), &[_, decoration, which])
            if decoration == Decoration::BuiltIn as u32 =>
        {
            BuiltIn::from_u32(which).is_some_and(|it| !is_of_sub_groups(it))
        }
        (Some(op @ (Op::Function | Op::Label)), _) => {
            has_body = op == Op::Label;
            true
        }
        // An import is a built-in function that only our reader resolves.
        (Some(Op::FunctionEnd), _) => has_body,
        _ => true,
    };
    all_instructions(module, |minor| device.spirv.contains(&minor), is_plain)
}

/// Images and sub-groups are not here, since ours are not the driver's.
fn has(device: &Description, capability: Capability) -> bool {
    use Capability::*;
    let feature = match capability {
        Addresses | Linkage | Kernel | Vector16 | Float16Buffer | Int8 | Int16 | Int64 => {
            return true;
        }
        Float16 => "cl_khr_fp16",
        Float64 => "cl_khr_fp64",
        Int64Atomics => "cl_khr_int64_extended_atomics",
        GenericPointer => "__opencl_c_generic_address_space",
        _ => return false,
    };
    device.features.contains(feature)
}

fn is_of_sub_groups(builtin: BuiltIn) -> bool {
    use BuiltIn::*;
    matches!(
        builtin,
        SubgroupSize
            | SubgroupMaxSize
            | NumSubgroups
            | NumEnqueuedSubgroups
            | SubgroupId
            | SubgroupLocalInvocationId
    )
}
