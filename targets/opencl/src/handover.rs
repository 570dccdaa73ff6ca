//! Whether a driver may be given a module as it is.
//!
//! A driver may end the process on what it does not know, so only what is known to be plain passes.

use spirv::{BuiltIn, Capability, Decoration, Op, OpenclStd100Op};

use crate::describe::Description;

const HEADER_WORDS: usize = 5;

/// `module` is one that the reader accepts.
pub fn is_possible(device: &Description, module: &[u8]) -> bool {
    let words = Vec::from_iter(module.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word)));
    if words[0] != spirv::MAGIC_NUMBER || !device.spirv.contains(&(words[1] >> 8 & 0xff)) {
        return false;
    }
    let (mut rest, mut has_body) = (&words[HEADER_WORDS..], true);
    while let Some(&first) = rest.first() {
        let instruction;
        (instruction, rest) = rest.split_at((first >> 16) as usize);
        let names = |at: usize, name: &str| {
            let bytes = bytemuck::cast_slice(instruction.get(at..).unwrap_or_default());
            std::ffi::CStr::from_bytes_until_nul(bytes)
                .is_ok_and(|it| it.to_bytes() == name.as_bytes())
        };
        let is_plain = match (Op::from_u32(first & 0xffff), &instruction[1..]) {
            (Some(Op::Capability), &[code]) => {
                Capability::from_u32(code).is_some_and(|it| has(device, it))
            }
            (Some(Op::Extension), _) => names(1, "SPV_KHR_no_integer_wrap_decoration"),
            (Some(Op::ExtInstImport), _) => names(2, "OpenCL.std"),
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
        if !is_plain {
            return false;
        }
    }
    true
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
