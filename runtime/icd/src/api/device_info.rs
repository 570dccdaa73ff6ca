//! What a device says of itself.

use opencl_sys::*;
use raddle::Capabilities;

use super::call::status;
use super::info::{Value, unknown, version};
use super::platform::{NUMERIC_VERSION, PROFILE, VERSION};
use super::pointer::Out;
use super::queue::QUEUE_FLAGS;
use crate::error::Result;
use crate::handle::{Handle, Object};
use crate::objects::device::{BASE_ALIGNMENT, Device};
use crate::objects::platform::PLATFORM;
use crate::objects::processor::Processor;

pub extern "C" fn clGetDeviceInfo(
    device: Handle<Device>,
    name: cl_device_info,
    room: usize,
    to: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    status(|| {
        let device = device.get()?;
        let tables = [identity, hardware, memory, images, queues, absent];
        let value = tables.iter().find_map(|table| table(&device, name));
        value.map_or_else(|| language(&device, name), Ok)?.reply(room, to, size)
    })
}

fn identity(device: &Object<Device>, name: cl_device_info) -> Option<Value> {
    let info = device.info();
    Some(match name {
        CL_DEVICE_TYPE => device.kind().into(),
        CL_DEVICE_NAME => info.name.as_str().into(),
        CL_DEVICE_VENDOR => info.vendor.as_str().into(),
        CL_DEVICE_VENDOR_ID => vendor_id(info.vendor.as_str()).into(),
        CL_DEVICE_PLATFORM => PLATFORM.handle().into(),
        CL_DEVICE_PROFILE => PROFILE.into(),
        CL_DEVICE_VERSION => VERSION.into(),
        CL_DEVICE_NUMERIC_VERSION => version(NUMERIC_VERSION).into(),
        CL_DRIVER_VERSION => env!("CARGO_PKG_VERSION").into(),
        // The form of a suite's version, with a date that names none.
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => "v0000-01-01-00".into(),
        CL_DEVICE_EXTENSIONS => Value::joined(device.extensions(), " "),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => Value::versioned(device.extensions()),
        CL_DEVICE_AVAILABLE => true.into(),
        CL_DEVICE_REFERENCE_COUNT => device.references().into(),
        CL_DEVICE_PARENT_DEVICE => device.parent.as_ref().into(),
        CL_DEVICE_PARTITION_TYPE => device.partition[..].into(),
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN => 0u64.into(),
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES => only(device.is_divisible(), info.compute_units),
        CL_DEVICE_PARTITION_PROPERTIES => match device.is_divisible() {
            true => [CL_DEVICE_PARTITION_EQUALLY, CL_DEVICE_PARTITION_BY_COUNTS][..].into(),
            false => [0isize][..].into(),
        },
        _ => return None,
    })
}

fn hardware(device: &Object<Device>, name: cl_device_info) -> Option<Value> {
    let (info, processor) = (device.info(), Processor::of(device));
    let (half, double) = (device.has(Capabilities::FLOAT16), device.has(Capabilities::FLOAT64));
    let lanes = |bytes: u32| (processor.vector_bytes() / bytes).max(1);
    Some(match name {
        CL_DEVICE_MAX_COMPUTE_UNITS => info.compute_units.into(),
        CL_DEVICE_MAX_CLOCK_FREQUENCY => processor.megahertz().into(),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => 3u32.into(),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => (info.max_group_size as usize).into(),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => [info.max_group_size as usize; 3][..].into(),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => (lanes(4) as usize).into(),
        CL_DEVICE_ADDRESS_BITS => 64u32.into(),
        CL_DEVICE_ENDIAN_LITTLE => true.into(),
        // Work-items are vectorized together, so a kernel gains nothing by vectors of its own.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT => {
            1u32.into()
        }
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE => only(double, 1u32),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF => only(half, 1u32),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR => lanes(1).min(16).into(),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT => lanes(2).min(16).into(),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_INT | CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => lanes(4).into(),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG => lanes(8).into(),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => only(double, lanes(8)),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => only(half, lanes(4)),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => only(processor.cache_bytes() > 0, CL_READ_WRITE_CACHE),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => processor.cache_bytes().into(),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => processor.line_bytes().into(),
        _ => return None,
    })
}

fn memory(device: &Object<Device>, name: cl_device_info) -> Option<Value> {
    const SVM: cl_device_svm_capabilities = CL_DEVICE_SVM_COARSE_GRAIN_BUFFER
        | CL_DEVICE_SVM_FINE_GRAIN_BUFFER
        | CL_DEVICE_SVM_FINE_GRAIN_SYSTEM
        | CL_DEVICE_SVM_ATOMICS;
    let info = device.info();
    Some(match name {
        CL_DEVICE_GLOBAL_MEM_SIZE => info.memory_bytes.into(),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => info.max_buffer_bytes.into(),
        // Programs size their tiles by it, and on a CPU those should stay in a core's own cache.
        CL_DEVICE_LOCAL_MEM_SIZE if device.kind() == CL_DEVICE_TYPE_CPU => {
            info.max_local_bytes.min(256 << 10).into()
        }
        CL_DEVICE_LOCAL_MEM_SIZE => info.max_local_bytes.into(),
        CL_DEVICE_LOCAL_MEM_TYPE if device.kind() == CL_DEVICE_TYPE_GPU => CL_LOCAL.into(),
        CL_DEVICE_LOCAL_MEM_TYPE => CL_GLOBAL.into(),
        // Targets state no such limits, so these are what programs may count on anywhere.
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => info.max_local_bytes.max(64 << 10).into(),
        CL_DEVICE_MAX_CONSTANT_ARGS => 8u32.into(),
        CL_DEVICE_MAX_PARAMETER_SIZE => 1024usize.into(),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => (BASE_ALIGNMENT as u32 * 8).into(),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => (BASE_ALIGNMENT as u32).into(),
        CL_DEVICE_HOST_UNIFIED_MEMORY => device.shares_memory().into(),
        CL_DEVICE_ERROR_CORRECTION_SUPPORT => false.into(),
        CL_DEVICE_SVM_CAPABILITIES => only(device.has_svm(), SVM),
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => 0u32.into(),
        _ => return None,
    })
}

fn images(device: &Object<Device>, name: cl_device_info) -> Option<Value> {
    let (info, has) = (device.info(), device.has_images());
    Some(match name {
        CL_DEVICE_IMAGE_SUPPORT => has.into(),
        CL_DEVICE_IMAGE2D_MAX_WIDTH | CL_DEVICE_IMAGE2D_MAX_HEIGHT => {
            only(has, info.max_image_side as usize)
        }
        CL_DEVICE_IMAGE3D_MAX_WIDTH
        | CL_DEVICE_IMAGE3D_MAX_HEIGHT
        | CL_DEVICE_IMAGE3D_MAX_DEPTH => only(has, info.max_volume_side as usize),
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => only(has, info.max_image_layers as usize),
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => only(has, info.max_buffer_texels as usize),
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => only(has, 1u32),
        CL_DEVICE_MAX_READ_IMAGE_ARGS => only(has, 128u32),
        CL_DEVICE_MAX_WRITE_IMAGE_ARGS | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => only(has, 64u32),
        CL_DEVICE_MAX_SAMPLERS => only(has, 16u32),
        _ => return None,
    })
}

fn queues(device: &Object<Device>, name: cl_device_info) -> Option<Value> {
    Some(match name {
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES
        | CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR => QUEUE_FLAGS.into(),
        CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR => 0u64.into(),
        CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR => {
            CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR.into()
        }
        CL_DEVICE_EXECUTION_CAPABILITIES => match device.runs_host_code() {
            true => (CL_EXEC_KERNEL | CL_EXEC_NATIVE_KERNEL).into(),
            false => CL_EXEC_KERNEL.into(),
        },
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => 1usize.into(),
        CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => true.into(),
        _ => return None,
    })
}

/// Pipes, and queues on the device.
fn absent(_: &Object<Device>, name: cl_device_info) -> Option<Value> {
    Some(match name {
        CL_DEVICE_PIPE_SUPPORT
        | CL_DEVICE_MAX_PIPE_ARGS
        | CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS
        | CL_DEVICE_PIPE_MAX_PACKET_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE
        | CL_DEVICE_MAX_ON_DEVICE_QUEUES
        | CL_DEVICE_MAX_ON_DEVICE_EVENTS => 0u32.into(),
        CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES | CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES => 0u64.into(),
        _ => return None,
    })
}

/// What its kernels may use.
fn language(device: &Device, name: cl_device_info) -> Result<Value> {
    const FLOATS: cl_device_fp_config = CL_FP_DENORM
        | CL_FP_INF_NAN
        | CL_FP_FMA
        | CL_FP_ROUND_TO_NEAREST
        | CL_FP_ROUND_TO_ZERO
        | CL_FP_ROUND_TO_INF;
    const ATOMICS: cl_device_atomic_capabilities = CL_DEVICE_ATOMIC_ORDER_RELAXED
        | CL_DEVICE_ATOMIC_ORDER_ACQ_REL
        | CL_DEVICE_ATOMIC_ORDER_SEQ_CST
        | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
        | CL_DEVICE_ATOMIC_SCOPE_DEVICE
        | CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES;
    let (info, compiles) = (device.info(), device.has(Capabilities::SPIRV));
    let builtins = || device.builtins().map(|list| list.iter().map(|k| (&k.name[..], [1, 0, 0])));
    let spirv = (0..=6).filter(|_| compiles).map(|minor| ("SPIR-V", [1, minor, 0]));
    Ok(match name {
        CL_DEVICE_COMPILER_AVAILABLE
        | CL_DEVICE_LINKER_AVAILABLE
        | CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT
        | CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT
        | CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => compiles.into(),
        CL_DEVICE_OPENCL_C_VERSION => "OpenCL C 1.2 Raddle".into(),
        CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => version([1, 2, 0]).into(),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => {
            Value::versioned([[1, 0, 0], [1, 1, 0], [1, 2, 0], [3, 0, 0]].map(|v| ("OpenCL C", v)))
        }
        CL_DEVICE_OPENCL_C_FEATURES => Value::versioned(device.features()),
        CL_DEVICE_IL_VERSION => {
            let names = spirv.map(|(name, [major, minor, _])| format!("{name}_{major}.{minor}"));
            Vec::from_iter(names).join(" ").into()
        }
        CL_DEVICE_ILS_WITH_VERSION => Value::versioned(spirv),
        CL_DEVICE_BUILT_IN_KERNELS => Value::joined(builtins()?, ";"),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => Value::versioned(builtins()?),
        CL_DEVICE_SINGLE_FP_CONFIG if device.shares_memory() => {
            (FLOATS | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT).into()
        }
        CL_DEVICE_SINGLE_FP_CONFIG => FLOATS.into(),
        CL_DEVICE_HALF_FP_CONFIG => only(device.has(Capabilities::FLOAT16), FLOATS),
        CL_DEVICE_DOUBLE_FP_CONFIG => only(device.has(Capabilities::FLOAT64), FLOATS),
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => ATOMICS.into(),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => (ATOMICS | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM).into(),
        CL_DEVICE_MAX_NUM_SUB_GROUPS => {
            only(device.has(Capabilities::SUB_GROUPS), info.max_group_size / 8)
        }
        CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => false.into(),
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            only(compiles, 64usize << 10)
        }
        CL_DEVICE_PRINTF_BUFFER_SIZE => (1usize << 20).into(),
        _ => return Err(unknown(name)),
    })
}

/// `value` if the device has the feature, and otherwise 0.
fn only<T: Default + Into<Value>>(has: bool, value: T) -> Value {
    if has { value.into() } else { T::default().into() }
}

/// The maker's number on the PCI bus, or 0.
fn vendor_id(vendor: &str) -> cl_uint {
    const MAKERS: [(&str, cl_uint); 4] =
        [("Intel", 0x8086), ("AMD", 0x1022), ("Advanced Micro", 0x1002), ("NVIDIA", 0x10DE)];
    MAKERS.iter().find(|(name, _)| vendor.contains(name)).map_or(0, |&(_, id)| id)
}
