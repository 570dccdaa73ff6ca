//! What a device is and can do, in the contract's terms.

use std::collections::BTreeSet;

use bytemuck::Pod;
use opencl_sys::*;
use raddle_mux::{Capabilities as Can, DeviceInfo, DeviceKind, Name, Result};

use crate::api::ask;
use crate::drivers::{OCLGRIND, Platform, version};

/// Local memory that a written kernel keeps for itself, and that drivers lose to alignment.
const KEPT_LOCAL_BYTES: u64 = 512;

pub const POCL: &str = "Portable Computing Language";
const INTEL: &str = "Intel(R) OpenCL";

/// Intel's driver for CPUs calls a function for `fma`, where its compiler has the instruction.
const INLINE_FMA: &str = "\
#ifdef __has_builtin
#if __has_builtin(__builtin_elementwise_fma)
#define fma __builtin_elementwise_fma
#endif
#endif
";

#[derive(Clone)]
pub struct Description {
    pub platform: Platform,
    pub id: cl_device_id,
    pub info: DeviceInfo,
    /// The platform and the driver's version.
    pub driver: String,
    /// Its extensions, and its optional features of OpenCL C.
    pub features: BTreeSet<String>,
    /// The minor versions of SPIR-V 1 that it takes.
    pub spirv: Vec<u32>,
    pub builtins: Vec<String>,
    pub max_group_sides: [usize; 3],
    pub local_bytes: u64,
    pub parameter_bytes: usize,
    pub divides_exactly: bool,
    /// What to put before a written kernel.
    pub preamble: &'static str,
    /// Whether the driver runs a command on the thread that enqueues or flushes it.
    pub is_synchronous: bool,
}

// SAFETY: any thread may use a device.
unsafe impl Send for Description {}
// SAFETY: as above.
unsafe impl Sync for Description {}

struct Asker<'a>(&'a Platform, cl_device_id);

impl Asker<'_> {
    fn value<T: Pod>(&self, what: cl_device_info) -> Result<T> {
        // SAFETY: the device is the platform's.
        unsafe { ask!(value, self.0.api, clGetDeviceInfo(self.1, what)) }
    }

    fn list<T: Pod>(&self, what: cl_device_info) -> Result<Vec<T>> {
        // SAFETY: the device is the platform's.
        unsafe { ask!(list, self.0.api, clGetDeviceInfo(self.1, what)) }
    }

    fn text(&self, what: cl_device_info) -> Result<String> {
        // SAFETY: the device is the platform's.
        unsafe { ask!(text, self.0.api, clGetDeviceInfo(self.1, what)) }
    }

    /// What a driver does not know of, it lacks.
    fn has(&self, what: cl_device_info) -> bool {
        self.value::<cl_bool>(what).is_ok_and(|answer| answer != CL_FALSE)
    }

    fn features(&self, version: (u32, u32)) -> Result<BTreeSet<String>> {
        let extensions = self.text(CL_DEVICE_EXTENSIONS)?;
        let mut all: BTreeSet<_> = extensions.split_whitespace().map(String::from).collect();
        if version.0 == 2 {
            all.insert("__opencl_c_generic_address_space".into());
        } else if version.0 > 2 {
            let entries: Vec<u8> = self.list(CL_DEVICE_OPENCL_C_FEATURES).unwrap_or_default();
            let names = entries.chunks_exact(size_of::<cl_name_version>()).filter_map(|entry| {
                std::ffi::CStr::from_bytes_until_nul(&entry[size_of::<cl_version>()..]).ok()
            });
            all.extend(names.map(|name| name.to_string_lossy().into_owned()));
        }
        Ok(all)
    }

    fn spirv(&self, version: (u32, u32)) -> Vec<u32> {
        if version < (2, 1) || self.value(CL_DEVICE_ADDRESS_BITS) != Ok(64u32) {
            return Vec::new();
        }
        let forms = self.text(CL_DEVICE_IL_VERSION).unwrap_or_default();
        forms.split(' ').filter_map(|form| form.strip_prefix("SPIR-V_1.")?.parse().ok()).collect()
    }

    fn kind(&self) -> Result<DeviceKind> {
        let kinds = CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU;
        Ok(match self.value::<cl_device_type>(CL_DEVICE_TYPE)? & kinds {
            CL_DEVICE_TYPE_CPU => DeviceKind::CPU,
            CL_DEVICE_TYPE_GPU => DeviceKind::GPU,
            // A simulator claims to be both.
            _ => DeviceKind::OTHER,
        })
    }

    fn limits(&self) -> Result<DeviceInfo> {
        let mut info = DeviceInfo::default();
        info.name = Name::new(&self.text(CL_DEVICE_NAME)?);
        info.vendor = Name::new(&self.text(CL_DEVICE_VENDOR)?);
        info.kind = self.kind()?;
        info.compute_units = self.value::<u32>(CL_DEVICE_MAX_COMPUTE_UNITS)?.max(1);
        info.memory_bytes = self.value(CL_DEVICE_GLOBAL_MEM_SIZE)?;
        info.max_buffer_bytes = info.memory_bytes.min(self.value(CL_DEVICE_MAX_MEM_ALLOC_SIZE)?);
        info.max_local_bytes =
            self.value::<u64>(CL_DEVICE_LOCAL_MEM_SIZE)?.saturating_sub(KEPT_LOCAL_BYTES);
        // OpenCL has no query for these. A CPU's driver may keep a whole group's on one stack.
        (info.max_private_bytes, info.max_group_private_bytes) =
            if info.kind == DeviceKind::CPU { (1 << 20, 1 << 20) } else { (64 << 10, 64 << 20) };
        info.max_group_size =
            self.value::<usize>(CL_DEVICE_MAX_WORK_GROUP_SIZE)?.clamp(1, 1 << 16) as u32;
        raddle_mux::written::limit_images(&mut info);
        Ok(info)
    }
}

impl Description {
    /// `None` if the device is not available.
    ///
    /// # Safety
    /// `id` is a device of `platform`.
    pub unsafe fn new(platform: &Platform, id: cl_device_id) -> Result<Option<Self>> {
        let device = Asker(platform, id);
        let version = version(&device.text(CL_DEVICE_VERSION)?)?;
        if !device.has(CL_DEVICE_AVAILABLE) {
            return Ok(None);
        }
        let (mut info, features) = (device.limits()?, device.features(version)?);
        let builtins = device.text(CL_DEVICE_BUILT_IN_KERNELS).unwrap_or_default();
        let builtins: Vec<_> = builtins.split(';').map(|name| name.trim().to_owned()).collect();
        let has = |feature| features.contains(feature);
        let compiles = device.has(CL_DEVICE_COMPILER_AVAILABLE)
            && device.has(CL_DEVICE_ENDIAN_LITTLE)
            && (device.text(CL_DEVICE_PROFILE)? == "FULL_PROFILE" || has("cles_khr_int64"));
        let atomics = has("cl_khr_int64_base_atomics") && has("cl_khr_int64_extended_atomics");
        let capabilities = [
            (Can::BLOCK_COPIES | Can::CALLBACKS | Can::TIMESTAMPS, true),
            (Can::SPIRV | Can::CHECKED | Can::GROUP_RANGES, compiles),
            // A written kernel needs nothing of the device for these.
            (Can::FLOAT16 | Can::SUB_GROUPS | Can::IMAGES | Can::BUFFER_IMAGES, compiles),
            (Can::FLOAT64, compiles && has("cl_khr_fp64")),
            (Can::INT64_ATOMICS, compiles && atomics),
            (
                Can::HOST_VISIBLE | Can::UNIFIED_MEMORY | Can::WRAPPING,
                device.has(CL_DEVICE_HOST_UNIFIED_MEMORY),
            ),
        ];
        info.capabilities = capabilities.iter().filter(|it| it.1).map(|it| it.0).collect();
        if has("cl_khr_device_uuid") {
            info.uuid = device.value(CL_DEVICE_UUID_KHR).unwrap_or_default();
        }
        let sides: Vec<usize> = device.list(CL_DEVICE_MAX_WORK_ITEM_SIZES)?;
        let floats: cl_device_fp_config = device.value(CL_DEVICE_SINGLE_FP_CONFIG)?;
        let is_named = |start| info.name.as_str().starts_with(start);
        Ok(Some(Self {
            driver: format!("{} {}", platform.name, device.text(CL_DRIVER_VERSION)?),
            spirv: device.spirv(version),
            max_group_sides: std::array::from_fn(|d| sides.get(d).copied().unwrap_or(1)),
            local_bytes: device.value(CL_DEVICE_LOCAL_MEM_SIZE)?,
            parameter_bytes: device.value(CL_DEVICE_MAX_PARAMETER_SIZE)?,
            divides_exactly: floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0,
            preamble: if platform.name == INTEL && info.kind == DeviceKind::CPU {
                INLINE_FMA
            } else {
                ""
            },
            is_synchronous: platform.name == OCLGRIND
                || platform.name == POCL && (is_named("basic") || is_named("cpu-minimal")),
            platform: platform.clone(),
            id,
            info,
            features,
            builtins,
        }))
    }

    pub fn can(&self, capability: Can) -> bool {
        self.info.capabilities.contains(capability)
    }
}
