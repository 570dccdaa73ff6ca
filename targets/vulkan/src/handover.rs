//! Whether a driver may be given a shader as it is.
//!
//! A driver trusts its input, so only what is known to be plain passes. Nor does a shader that the
//! driver's habits would spoil.

use raddle_kernel::reflect::{Binding, DescriptorKind, Signature};
use raddle_kernel::vulkan::Habits;
use raddle_mux::written::{all_instructions, is_string};
use spirv::{Capability, Op, StorageClass};

use crate::describe::Description;

/// That of Vulkan 1.2.
const LAST_MINOR_VERSION: u32 = 5;

/// Those that Vulkan 1.2 took in.
const EXTENSIONS: [&str; 5] = [
    "SPV_KHR_storage_buffer_storage_class",
    "SPV_KHR_8bit_storage",
    "SPV_KHR_16bit_storage",
    "SPV_KHR_physical_storage_buffer",
    "SPV_KHR_vulkan_memory_model",
];

/// A module declares nothing for these: any layout of its blocks, and atomics of any scope.
const ASSUMED: [&str; 3] =
    ["scalarBlockLayout", "uniformBufferStandardLayout", "vulkanMemoryModelDeviceScope"];

/// `module` is one that the reader accepts, and `shader` is in it.
pub fn is_possible(
    device: &Description,
    habits: Habits,
    module: &[u8],
    shader: &Signature,
) -> bool {
    let runs_loops = habits.finishes_loops && habits.keeps_values;
    let is_plain = |op, operands: &[u32]| match (Op::from_u32(op), operands) {
        (Some(Op::Capability), &[code]) => {
            Capability::from_u32(code).is_some_and(|it| has(device, habits, it))
        }
        (Some(Op::Extension), name) => EXTENSIONS.iter().any(|known| is_string(name, known)),
        (Some(Op::ExtInstImport), [_, name @ ..]) => is_string(name, "GLSL.std.450"),
        // These two need Vulkan 1.3.
        (Some(Op::ExecutionModeId), _) => false,
        (Some(Op::Variable), &[_, _, class, _]) => class != StorageClass::Workgroup as u32,
        (Some(Op::LoopMerge), _) => runs_loops,
        _ => true,
    };
    shader.is_shader
        && ASSUMED.iter().all(|feature| device.features.contains(feature))
        && is_within_limits(device, shader)
        && all_instructions(module, |minor| minor <= LAST_MINOR_VERSION, is_plain)
}

/// Images and sub-groups are not here, since ours are not the driver's.
fn has(device: &Description, habits: Habits, capability: Capability) -> bool {
    use Capability::*;
    let features: &[&str] = match capability {
        Shader
        | Matrix
        | PhysicalStorageBufferAddresses
        | VulkanMemoryModel
        | VulkanMemoryModelDeviceScope => &[],
        Int64 if habits.compares_longs => &[],
        Int8 if habits.compares_longs => &["shaderInt8"],
        Int16 if habits.compares_longs => &["shaderInt16"],
        Float16 => &["shaderFloat16"],
        Float64 => &["shaderFloat64"],
        Int64Atomics => &["shaderBufferInt64Atomics", "shaderSharedInt64Atomics"],
        StorageBuffer8BitAccess => &["storageBuffer8BitAccess"],
        StorageBuffer16BitAccess => &["storageBuffer16BitAccess"],
        UniformAndStorageBuffer8BitAccess => &["uniformAndStorageBuffer8BitAccess"],
        UniformAndStorageBuffer16BitAccess => &["uniformAndStorageBuffer16BitAccess"],
        _ => return false,
    };
    features.iter().all(|feature| device.features.contains(feature))
}

fn is_within_limits(device: &Description, shader: &Signature) -> bool {
    let (limits, mut storage, mut uniform) = (&device.limits, 0, 0);
    let fits = shader.parameters.iter().all(|parameter| match parameter.binding {
        Some(Binding::Descriptor { set, element: 0, kind, .. }) => {
            storage += u32::from(kind == DescriptorKind::StorageBuffer);
            uniform += u32::from(kind == DescriptorKind::UniformBuffer);
            set < limits.max_bound_descriptor_sets
                && matches!(kind, DescriptorKind::StorageBuffer | DescriptorKind::UniformBuffer)
        }
        Some(Binding::PushConstant { offset, size }) => {
            offset.saturating_add(size) <= device.driver.push_bytes
        }
        _ => false,
    });
    let sides =
        shader.required_local_size.into_iter().flatten().zip(limits.max_compute_work_group_size);
    fits && storage <= limits.max_per_stage_descriptor_storage_buffers
        && uniform <= limits.max_per_stage_descriptor_uniform_buffers
        && storage + uniform <= limits.max_per_stage_resources
        && { sides }.all(|(side, most)| side <= most)
}
