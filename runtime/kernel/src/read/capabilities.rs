//! Which addressing models and capabilities a module may declare.

use spirv::{AddressingModel, Capability};

use super::error::{AVOID_EXTENSION, ONE_LEVEL, Result, USE_LAUNCHES, damaged, unsupported};

/// Whether a module with this addressing model is of Vulkan's flavour rather than OpenCL's.
pub fn is_for_shaders(model: u32) -> Result<bool> {
    match AddressingModel::from_u32(model) {
        Some(AddressingModel::Physical64) => Ok(false),
        Some(AddressingModel::Logical | AddressingModel::PhysicalStorageBuffer64) => Ok(true),
        Some(AddressingModel::Physical32) => Err(unsupported(
            "a module with 32-bit pointers (Physical32)",
            "compile it for the spirv64 target",
        )),
        None => Err(damaged(format!("the addressing model {model} is unknown"))),
    }
}

pub fn check_capability(number: u32) -> Result<()> {
    use Capability::*;
    let Some(capability) = Capability::from_u32(number) else {
        return Err(unsupported(format!("capability {number}"), AVOID_EXTENSION));
    };
    let (feature, cure) = match capability {
        Addresses
        | Linkage
        | Kernel
        | Vector16
        | Float16Buffer
        | Float16
        | Float64
        | Int64
        | Int64Atomics
        | Int16
        | Int8
        | Groups
        | GenericPointer
        | ImageBasic
        | ImageReadWrite
        | LiteralSampler
        | Sampled1D
        | Image1D
        | SampledBuffer
        | ImageBuffer
        | GroupNonUniform
        | GroupNonUniformVote
        | GroupNonUniformArithmetic
        | GroupNonUniformBallot
        | GroupNonUniformShuffle
        | GroupNonUniformShuffleRelative
        | GroupNonUniformClustered
        | GroupNonUniformRotateKHR
        | GroupUniformArithmeticKHR
        | AtomicFloat32AddEXT
        | AtomicFloat64AddEXT
        | AtomicFloat32MinMaxEXT
        | AtomicFloat64MinMaxEXT
        | BitInstructions
        | DotProduct
        | DotProductInputAll
        | DotProductInput4x8Bit
        | DotProductInput4x8BitPacked
        | FMAKHR => return Ok(()),
        // These bring only hints, what is done anyway, or what is refused where it is used.
        ExpectAssumeKHR
        | OptNoneEXT
        | UniformDecoration
        | FloatControls2
        | DenormPreserve
        | SignedZeroInfNanPreserve
        | RoundingModeRTE
        | SubgroupDispatch
        | Matrix
        | UnstructuredLoopControlsINTEL
        | ArbitraryPrecisionIntegersALTERA => return Ok(()),
        Shader
        | StorageBuffer16BitAccess
        | UniformAndStorageBuffer16BitAccess
        | StoragePushConstant16
        | StorageBuffer8BitAccess
        | UniformAndStorageBuffer8BitAccess
        | StoragePushConstant8
        | VariablePointers
        | VariablePointersStorageBuffer
        | PhysicalStorageBufferAddresses
        | VulkanMemoryModel
        | VulkanMemoryModelDeviceScope
        | WorkgroupMemoryExplicitLayoutKHR
        | WorkgroupMemoryExplicitLayout8BitAccessKHR
        | WorkgroupMemoryExplicitLayout16BitAccessKHR
        | GroupNonUniformQuad
        | SubgroupBallotKHR
        | SubgroupVoteKHR
        | DeviceGroup
        | ImageQuery
        | ImageGatherExtended
        | StorageImageExtendedFormats
        | StorageImageReadWithoutFormat
        | StorageImageWriteWithoutFormat
        | MinLod
        | ShaderNonUniform
        | UniformBufferArrayDynamicIndexing
        | SampledImageArrayDynamicIndexing
        | StorageBufferArrayDynamicIndexing
        | StorageImageArrayDynamicIndexing
        | UniformTexelBufferArrayDynamicIndexing
        | StorageTexelBufferArrayDynamicIndexing
        | UniformBufferArrayNonUniformIndexing
        | SampledImageArrayNonUniformIndexing
        | StorageBufferArrayNonUniformIndexing
        | StorageImageArrayNonUniformIndexing
        | UniformTexelBufferArrayNonUniformIndexing
        | StorageTexelBufferArrayNonUniformIndexing => return Ok(()),
        // These too are refused where they are used: graphics may share a module with compute.
        RuntimeDescriptorArray
        | Geometry
        | Tessellation
        | ClipDistance
        | CullDistance
        | SampleRateShading
        | DerivativeControl
        | InterpolationFunction
        | DrawParameters
        | MultiView
        | StorageInputOutput16
        | DemoteToHelperInvocation => return Ok(()),
        ImageMipmap => ("an image with mipmaps (capability ImageMipmap)".into(), ONE_LEVEL),
        Pipes | PipeStorage => (format!("a pipe (capability {capability:?})"), USE_LAUNCHES),
        DeviceEnqueue => ("device-side enqueue (capability DeviceEnqueue)".into(), USE_LAUNCHES),
        FunctionPointersINTEL | IndirectReferencesINTEL => {
            (format!("a function pointer (capability {capability:?})"), "call functions by name")
        }
        _ => (format!("capability {capability:?}"), AVOID_EXTENSION),
    };
    Err(unsupported(feature, cure))
}
