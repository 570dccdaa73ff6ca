//! Whether a driver may be given a shader as it is.
//!
//! A driver trusts its input, so only what is known to be plain passes. Nor does a shader that the
//! driver's habits would spoil.

use ash::vk;
use raddle_kernel::ir;
use raddle_kernel::reflect::{Binding, DescriptorKind, Signature};
use raddle_kernel::vulkan::{Habits, has_even_loops};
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
/// Nor for these: operations of any type, and broadcasts from any lane.
const ASSUMED_OF_SUB_GROUPS: [&str; 2] =
    ["shaderSubgroupExtendedTypes", "subgroupBroadcastDynamicId"];

/// How a shader is handed over.
#[derive(Clone, Copy)]
pub struct Terms {
    /// Whether it must be [watched](crate::watch), which takes a descriptor set.
    pub is_watched: bool,
    /// Whether it uses sub-groups, which are then the driver's.
    pub has_sub_groups: bool,
}

/// `None` if it may not be. `module` is what `ir` was read from, and `kernel` is in that.
pub fn terms(
    device: &Description,
    habits: Habits,
    module: &[u8],
    ir: &ir::Module,
    kernel: &ir::Kernel,
) -> Option<Terms> {
    let (shader, mut has_loops, mut has_sub_groups) = (&kernel.signature, false, false);
    let is_plain = |op, operands: &[u32]| match (Op::from_u32(op), operands) {
        (Some(Op::Capability), &[code]) => {
            Capability::from_u32(code).is_some_and(|it| match sub_group_feature(it) {
                Some(feature) => {
                    has_sub_groups = true;
                    device.sub_groups.contains(feature)
                }
                None => has(device, habits, it),
            })
        }
        (Some(Op::Extension), name) => EXTENSIONS.iter().any(|known| is_string(name, known)),
        (Some(Op::ExtInstImport), [_, name @ ..]) => is_string(name, "GLSL.std.450"),
        // These two need Vulkan 1.3.
        (Some(Op::ExecutionModeId), _) => false,
        (Some(Op::Variable), &[_, _, class, _]) => class != StorageClass::Workgroup as u32,
        (Some(Op::LoopMerge), _) => {
            has_loops = true;
            true
        }
        _ => true,
    };
    all_instructions(module, |minor| minor <= LAST_MINOR_VERSION, is_plain).then_some(())?;
    let is_watched = has_loops && !habits.finishes_loops;
    // An idle lane may never leave a loop, and so use up the turns.
    let has_full_rows =
        shader.required_local_size.is_some_and(|[x, ..]| x.is_multiple_of(device.driver.width));
    let is_possible = shader.is_shader
        && has_all(device, &ASSUMED)
        && (!has_sub_groups || has_all(device, &ASSUMED_OF_SUB_GROUPS))
        && is_within_limits(device, shader, is_watched.into())
        && (!is_watched || has_full_rows)
        && (!has_loops || habits.keeps_values || has_even_loops(ir, kernel));
    is_possible.then_some(Terms { is_watched, has_sub_groups })
}

fn sub_group_feature(capability: Capability) -> Option<vk::SubgroupFeatureFlags> {
    use vk::SubgroupFeatureFlags as Feature;
    Some(match capability {
        Capability::GroupNonUniform => Feature::BASIC,
        Capability::GroupNonUniformVote => Feature::VOTE,
        Capability::GroupNonUniformArithmetic => Feature::ARITHMETIC,
        Capability::GroupNonUniformBallot => Feature::BALLOT,
        Capability::GroupNonUniformShuffle => Feature::SHUFFLE,
        Capability::GroupNonUniformShuffleRelative => Feature::SHUFFLE_RELATIVE,
        Capability::GroupNonUniformClustered => Feature::CLUSTERED,
        Capability::GroupNonUniformQuad => Feature::QUAD,
        _ => return None,
    })
}

/// Images are not here, since ours are not the driver's.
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
        Float64 if habits.rounds_doubles => &["shaderFloat64"],
        Int64Atomics => &["shaderBufferInt64Atomics", "shaderSharedInt64Atomics"],
        StorageBuffer8BitAccess => &["storageBuffer8BitAccess"],
        StorageBuffer16BitAccess => &["storageBuffer16BitAccess"],
        UniformAndStorageBuffer8BitAccess => &["uniformAndStorageBuffer8BitAccess"],
        UniformAndStorageBuffer16BitAccess => &["uniformAndStorageBuffer16BitAccess"],
        _ => return false,
    };
    has_all(device, features)
}

fn has_all(device: &Description, features: &[&str]) -> bool {
    features.iter().all(|feature| device.features.contains(feature))
}

/// `ours` is how many more sets it will have, each of one storage buffer.
fn is_within_limits(device: &Description, shader: &Signature, ours: u32) -> bool {
    let (limits, mut storage, mut uniform) = (&device.limits, ours, 0);
    let fits = shader.parameters.iter().all(|parameter| match parameter.binding {
        Some(Binding::Descriptor { set, element: 0, kind, .. }) => {
            storage += u32::from(kind == DescriptorKind::StorageBuffer);
            uniform += u32::from(kind == DescriptorKind::UniformBuffer);
            set.saturating_add(ours) < limits.max_bound_descriptor_sets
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
