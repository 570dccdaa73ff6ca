//! What a device is and can do, in the contract's terms.

use std::ffi::CStr;

use ash::vk;
use raddle_kernel::vulkan::Driver;
use raddle_mux::{Capabilities as Can, DeviceInfo, DeviceKind, Error, ErrorKind, Name, Result};

/// Local memory that a shader keeps for itself, and loses to alignment.
const KEPT_LOCAL_BYTES: u64 = 512;
/// What the contract asks of a device that runs kernels.
const LEAST_LOCAL_BYTES: u64 = 16 << 10;
/// More push constants than this are no faster than memory.
const MAX_PUSH_BYTES: u32 = 256;
/// What a buffer may take beyond its size.
const PADDING: u64 = 64 << 10;

/// Vendors by their PCI ids, as their OpenCL drivers spell them.
const VENDORS: [(u32, &str); 8] = [
    (0x1002, "Advanced Micro Devices, Inc."),
    (0x1010, "Imagination Technologies"),
    (0x106b, "Apple"),
    (0x10de, "NVIDIA Corporation"),
    (0x13b5, "ARM"),
    (0x5143, "QUALCOMM"),
    (0x8086, "Intel(R) Corporation"),
    (0x1_0005, "Mesa"),
];

/// What every shader of ours needs.
const NEEDED: [&str; 3] = ["shaderInt64", "bufferDeviceAddress", "vulkanMemoryModel"];

/// The features of Vulkan 1.0, 1.1 and 1.2.
#[derive(Clone, Copy, Default)]
pub struct Features {
    pub first: vk::PhysicalDeviceFeatures,
    pub second: vk::PhysicalDeviceVulkan11Features<'static>,
    pub third: vk::PhysicalDeviceVulkan12Features<'static>,
}

impl Features {
    /// Those that we use, by their names.
    fn used(&mut self) -> [(&'static str, &mut vk::Bool32); 19] {
        let Self { first, second, third } = self;
        [
            ("timelineSemaphore", &mut third.timeline_semaphore),
            ("shaderInt64", &mut first.shader_int64),
            ("bufferDeviceAddress", &mut third.buffer_device_address),
            ("vulkanMemoryModel", &mut third.vulkan_memory_model),
            ("shaderFloat64", &mut first.shader_float64),
            ("storageBuffer16BitAccess", &mut second.storage_buffer16_bit_access),
            ("storageBuffer8BitAccess", &mut third.storage_buffer8_bit_access),
            ("shaderBufferInt64Atomics", &mut third.shader_buffer_int64_atomics),
            ("shaderSharedInt64Atomics", &mut third.shader_shared_int64_atomics),
            // Only a shader that is handed over needs these.
            ("shaderInt8", &mut third.shader_int8),
            ("shaderInt16", &mut first.shader_int16),
            ("shaderFloat16", &mut third.shader_float16),
            ("scalarBlockLayout", &mut third.scalar_block_layout),
            ("uniformBufferStandardLayout", &mut third.uniform_buffer_standard_layout),
            (
                "uniformAndStorageBuffer8BitAccess",
                &mut third.uniform_and_storage_buffer8_bit_access,
            ),
            (
                "uniformAndStorageBuffer16BitAccess",
                &mut second.uniform_and_storage_buffer16_bit_access,
            ),
            ("shaderSubgroupExtendedTypes", &mut third.shader_subgroup_extended_types),
            ("subgroupBroadcastDynamicId", &mut third.subgroup_broadcast_dynamic_id),
            ("vulkanMemoryModelDeviceScope", &mut third.vulkan_memory_model_device_scope),
        ]
    }

    pub fn named(names: &[&str]) -> Self {
        let mut features = Self::default();
        features.used().into_iter().for_each(|(name, is_on)| *is_on = names.contains(&name).into());
        features
    }
}

/// A family of queues.
#[derive(Clone, Copy)]
pub struct Family {
    pub index: u32,
    pub queues: u32,
}

#[derive(Clone)]
pub struct Description {
    pub instance: ash::Instance,
    pub physical: vk::PhysicalDevice,
    pub info: DeviceInfo,
    /// The driver's name and version.
    pub driver_name: String,
    /// What differs whenever the device or its driver does.
    pub identity: String,
    /// Without its habits.
    pub driver: Driver,
    /// The features that it has of those that we use.
    pub features: Vec<&'static str>,
    /// The extensions that must be turned on.
    pub extensions: Vec<&'static CStr>,
    /// Why it runs no kernels, if it does not.
    pub refusal: Option<Error>,
    pub limits: vk::PhysicalDeviceLimits,
    /// What its own sub-groups can do.
    pub sub_groups: vk::SubgroupFeatureFlags,
    /// Whether it may be given shaders as they are.
    pub takes_shaders: bool,
    pub compute: Family,
    /// One that only transfers, and so does that beside kernels.
    pub transfer: Option<Family>,
    /// The nanoseconds of a tick of its clock, and the bits in which it counts them.
    pub clock: (f64, u32),
}

fn text(name: std::result::Result<&CStr, impl Sized>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}

impl Description {
    /// # Safety
    /// `physical` is a device of `instance`.
    pub unsafe fn new(instance: &ash::Instance, physical: vk::PhysicalDevice) -> Result<Self> {
        // SAFETY: the caller vouches for the device.
        let (properties, families, memory, extensions) = unsafe {
            (
                instance.get_physical_device_properties(physical),
                instance.get_physical_device_queue_family_properties(physical),
                instance.get_physical_device_memory_properties(physical),
                instance.enumerate_device_extension_properties(physical).unwrap_or_default(),
            )
        };
        let (name, limits) = (text(properties.device_name_as_c_str()), properties.limits);
        let unsupported = |why: &str| Error::new(ErrorKind::Unsupported, format!("{name} {why}"));
        if properties.api_version < vk::API_VERSION_1_2 {
            return Err(unsupported("has a driver for less than Vulkan 1.2; install a newer one"));
        }
        let family = |has: vk::QueueFlags, lacks: vk::QueueFlags| {
            let suits = |it: &vk::QueueFamilyProperties| {
                it.queue_flags.contains(has) && !it.queue_flags.intersects(lacks)
            };
            let index = families.iter().position(suits)?;
            Some(Family { index: index as u32, queues: families[index].queue_count })
        };
        let (computes, draws) = (vk::QueueFlags::COMPUTE, vk::QueueFlags::GRAPHICS);
        let compute = family(computes, vk::QueueFlags::empty())
            .ok_or_else(|| unsupported("has no queue that computes"))?;
        let has_extension =
            |name| extensions.iter().any(|it| it.extension_name_as_c_str() == Ok(name));

        let mut offered = Features::default();
        let (mut second, mut third) = (
            vk::PhysicalDeviceVulkan11Properties::default(),
            vk::PhysicalDeviceVulkan12Properties::default(),
        );
        let (mut nvidia, mut amd) = (
            vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV::default(),
            vk::PhysicalDeviceShaderCoreProperties2AMD::default(),
        );
        // SAFETY: the device has Vulkan 1.2, and each extension whose structure is in the chain.
        unsafe {
            let mut all = vk::PhysicalDeviceFeatures2::default()
                .push_next(&mut offered.second)
                .push_next(&mut offered.third);
            instance.get_physical_device_features2(physical, &mut all);
            offered.first = all.features;
            let mut all = vk::PhysicalDeviceProperties2::default()
                .push_next(&mut second)
                .push_next(&mut third);
            if has_extension(ash::nv::shader_sm_builtins::NAME) {
                all = all.push_next(&mut nvidia);
            }
            if has_extension(ash::amd::shader_core_properties2::NAME) {
                all = all.push_next(&mut amd);
            }
            instance.get_physical_device_properties2(physical, &mut all);
        }
        let features =
            Vec::from_iter(offered.used().into_iter().filter(|it| *it.1 != 0).map(|it| it.0));
        let mut driver = driver(&limits, &third);
        (driver.has_doubles, driver.width) =
            (features.contains(&"shaderFloat64"), second.subgroup_size);
        let refusal = match NEEDED.iter().find(|feature| !features.contains(feature)) {
            Some(feature) => Some(format!("lacks the feature {feature}, so it runs no kernels")),
            None if driver.local_bytes < LEAST_LOCAL_BYTES + KEPT_LOCAL_BYTES => Some(format!(
                "has a maxComputeSharedMemorySize of only {}, so it runs no kernels",
                driver.local_bytes
            )),
            None => None,
        };

        let mut info = identify(&properties, &memory);
        info.uuid = second.device_uuid;
        info.compute_units =
            info.compute_units.max(nvidia.shader_sm_count).max(amd.active_compute_unit_count);
        info.max_buffer_bytes =
            info.memory_bytes.min(second.max_memory_allocation_size).saturating_sub(PADDING);
        let clock =
            (limits.timestamp_period.into(), families[compute.index as usize].timestamp_valid_bits);
        let (runs, has) = (refusal.is_none(), |feature| features.contains(&feature));
        let capabilities = [
            (Can::HOST_VISIBLE | Can::BLOCK_COPIES | Can::CALLBACKS, true),
            (Can::TIMESTAMPS, clock.1 > 0),
            (Can::SPIRV | Can::CHECKED | Can::GROUP_RANGES, runs),
            // A shader of ours needs nothing of the device for these.
            (Can::SUB_GROUPS, runs),
            (Can::FLOAT16, runs && has("storageBuffer16BitAccess")),
            (
                Can::IMAGES | Can::BUFFER_IMAGES,
                runs && has("storageBuffer16BitAccess") && has("storageBuffer8BitAccess"),
            ),
            (Can::FLOAT64, runs && has("shaderFloat64")),
            (
                Can::INT64_ATOMICS,
                runs && has("shaderBufferInt64Atomics") && has("shaderSharedInt64Atomics"),
            ),
        ];
        info.capabilities |= capabilities.iter().filter(|it| it.1).map(|it| it.0).collect();
        let driver_name = format!(
            "{} {}",
            text(third.driver_name_as_c_str()),
            text(third.driver_info_as_c_str())
        );
        let version =
            (properties.device_id, properties.driver_version, properties.pipeline_cache_uuid);
        Ok(Self {
            instance: instance.clone(),
            physical,
            info,
            identity: format!("{name:?} {driver_name:?} {version:?}\n"),
            driver_name,
            driver,
            features,
            extensions: Vec::from_iter(
                Some(ash::khr::portability_subset::NAME).filter(|&it| has_extension(it)),
            ),
            refusal: refusal.map(|why| unsupported(&why)),
            limits,
            sub_groups: second.subgroup_supported_operations,
            takes_shaders: true,
            compute,
            transfer: family(vk::QueueFlags::TRANSFER, computes | draws),
            clock,
        })
    }
}

/// All that Vulkan 1.0 says of a device.
fn identify(
    properties: &vk::PhysicalDeviceProperties,
    memory: &vk::PhysicalDeviceMemoryProperties,
) -> DeviceInfo {
    use vk::MemoryPropertyFlags as Is;
    let (mut info, limits) = (DeviceInfo::default(), &properties.limits);
    info.name = Name::new(&text(properties.device_name_as_c_str()));
    let vendor = VENDORS.iter().find(|vendor| vendor.0 == properties.vendor_id);
    info.vendor =
        Name::new(&vendor.map_or(format!("{:#x}", properties.vendor_id), |it| it.1.into()));
    (info.kind, info.compute_units) = match properties.device_type {
        vk::PhysicalDeviceType::CPU => (
            DeviceKind::CPU,
            std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32),
        ),
        vk::PhysicalDeviceType::OTHER => (DeviceKind::OTHER, 1),
        _ => (DeviceKind::GPU, 1),
    };
    let own = memory
        .memory_heaps_as_slice()
        .iter()
        .filter(|it| it.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
    info.memory_bytes = own.map(|heap| heap.size).max().unwrap_or(0);
    let unified = Is::DEVICE_LOCAL | Is::HOST_VISIBLE | Is::HOST_COHERENT | Is::HOST_CACHED;
    if memory.memory_types_as_slice().iter().any(|it| it.property_flags.contains(unified)) {
        info.capabilities = Can::UNIFIED_MEMORY;
    }
    info.max_local_bytes =
        u64::from(limits.max_compute_shared_memory_size).saturating_sub(KEPT_LOCAL_BYTES);
    // Vulkan has no query for these.
    (info.max_private_bytes, info.max_group_private_bytes) = (16 << 10, 16 << 20);
    info.max_group_size =
        limits.max_compute_work_group_invocations.min(limits.max_compute_work_group_size[0]);
    raddle_mux::written::limit_images(&mut info);
    info
}

fn driver(
    limits: &vk::PhysicalDeviceLimits,
    floats: &vk::PhysicalDeviceVulkan12Properties<'_>,
) -> Driver {
    // Otherwise a mode must be given to halves too.
    let if_alone = |independence, is_offered| {
        independence == vk::ShaderFloatControlsIndependence::ALL && is_offered != 0
    };
    let mut driver = Driver::default();
    driver.keeps_specials = [
        floats.shader_signed_zero_inf_nan_preserve_float32 != 0,
        floats.shader_signed_zero_inf_nan_preserve_float64 != 0,
    ];
    driver.rounds_to_even =
        [floats.shader_rounding_mode_rte_float32, floats.shader_rounding_mode_rte_float64]
            .map(|is_offered| if_alone(floats.rounding_mode_independence, is_offered));
    driver.keeps_subnormal_doubles =
        if_alone(floats.denorm_behavior_independence, floats.shader_denorm_preserve_float64);
    driver.push_bytes = limits.max_push_constants_size.min(MAX_PUSH_BYTES);
    driver.local_bytes = limits.max_compute_shared_memory_size.into();
    driver
}
