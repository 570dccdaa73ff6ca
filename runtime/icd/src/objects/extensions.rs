//! The extensions and the features of OpenCL C that a device offers, for queries and compiles alike.

use raddle::{Capabilities, ChannelOrder, ChannelType, Format, ImageAccess, ImageKind, source};

use super::device::Device;

/// Major, minor and patch.
pub type Version = [u32; 3];

type Row = (&'static str, Version, fn(&Device) -> bool);

const V1: Version = [1, 0, 0];
const V3: Version = [3, 0, 0];

fn always(_: &Device) -> bool {
    true
}

fn compiles(device: &Device) -> bool {
    device.has(Capabilities::SPIRV)
}

fn has_sub_groups(device: &Device) -> bool {
    device.has(Capabilities::SUB_GROUPS)
}

fn writes_srgb(device: &Device) -> bool {
    let format = Format::new(ChannelOrder::Srgba, ChannelType::Unorm8);
    let access = format.and_then(|format| device.image_access(ImageKind::D2, format).ok());
    device.has_images() && access.is_some_and(|access| access.contains(ImageAccess::WRITE))
}

/// `cl_khr_subgroups` is not here, since it promises that the sub-groups of a group make progress
/// independently. Its functions come with `__opencl_c_subgroups`.
const EXTENSIONS: &[Row] = &[
    ("cl_khr_icd", V1, always),
    ("cl_khr_extended_versioning", V1, always),
    ("cl_khr_create_command_queue", V1, always),
    ("cl_khr_command_buffer", [0, 9, 8], always),
    ("cl_khr_il_program", V1, compiles),
    ("cl_khr_byte_addressable_store", V1, compiles),
    ("cl_khr_global_int32_base_atomics", V1, compiles),
    ("cl_khr_global_int32_extended_atomics", V1, compiles),
    ("cl_khr_local_int32_base_atomics", V1, compiles),
    ("cl_khr_local_int32_extended_atomics", V1, compiles),
    ("cl_khr_int64_base_atomics", V1, |device| device.has(Capabilities::INT64_ATOMICS)),
    ("cl_khr_int64_extended_atomics", V1, |device| device.has(Capabilities::INT64_ATOMICS)),
    ("cl_khr_fp16", V1, |device| device.has(Capabilities::FLOAT16)),
    ("cl_khr_fp64", V1, |device| device.has(Capabilities::FLOAT64)),
    ("cl_khr_3d_image_writes", V1, Device::has_images),
    ("cl_khr_depth_images", V1, Device::has_images),
    ("cl_khr_image2d_from_buffer", V1, Device::has_images),
    ("cl_khr_srgb_image_writes", V1, writes_srgb),
    ("cl_khr_expect_assume", V1, compiles),
    ("cl_khr_spirv_linkonce_odr", V1, compiles),
    ("cl_khr_spirv_no_integer_wrap_decoration", V1, compiles),
    ("cl_khr_subgroup_ballot", V1, has_sub_groups),
    ("cl_khr_subgroup_clustered_reduce", V1, has_sub_groups),
    ("cl_khr_subgroup_extended_types", V1, has_sub_groups),
    ("cl_khr_subgroup_non_uniform_arithmetic", V1, has_sub_groups),
    ("cl_khr_subgroup_non_uniform_vote", V1, has_sub_groups),
    ("cl_khr_subgroup_rotate", V1, has_sub_groups),
    ("cl_khr_subgroup_shuffle", V1, has_sub_groups),
    ("cl_khr_subgroup_shuffle_relative", V1, has_sub_groups),
];

const FEATURES: &[Row] = &[
    ("__opencl_c_int64", V3, compiles),
    ("__opencl_c_fp64", V3, |device| device.has(Capabilities::FLOAT64)),
    ("__opencl_c_atomic_order_acq_rel", V3, compiles),
    ("__opencl_c_atomic_order_seq_cst", V3, compiles),
    ("__opencl_c_atomic_scope_device", V3, compiles),
    ("__opencl_c_atomic_scope_all_devices", V3, compiles),
    ("__opencl_c_generic_address_space", V3, compiles),
    ("__opencl_c_program_scope_global_variables", V3, compiles),
    ("__opencl_c_work_group_collective_functions", V3, compiles),
    ("__opencl_c_subgroups", V3, has_sub_groups),
    ("__opencl_c_images", V3, Device::has_images),
    ("__opencl_c_3d_image_writes", V3, Device::has_images),
    ("__opencl_c_read_write_images", V3, Device::has_images),
];

impl Device {
    pub fn extensions(&self) -> impl Iterator<Item = (&'static str, Version)> {
        self.offered(EXTENSIONS)
    }

    pub fn features(&self) -> impl Iterator<Item = (&'static str, Version)> {
        self.offered(FEATURES)
    }

    /// The parts of OpenCL C that Raddle compiles, but that it does not offer.
    pub fn lacking_features(&self) -> impl Iterator<Item = &'static str> {
        let offered: Vec<_> = self.extensions().chain(self.features()).map(|row| row.0).collect();
        source::FEATURES.iter().copied().filter(move |feature| !offered.contains(feature))
    }

    fn offered(&self, rows: &'static [Row]) -> impl Iterator<Item = (&'static str, Version)> {
        rows.iter().filter(|row| row.2(self)).map(|&(name, version, _)| (name, version))
    }
}
