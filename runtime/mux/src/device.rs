//! What a device says of itself.

use std::fmt;

/// A device's identity and limits. Fields are only ever added at the end, and 0 in a new field
/// means what an older target would have meant.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
#[repr(C)]
pub struct DeviceInfo {
    /// Its product name.
    pub name: Name,
    /// Who made it.
    pub vendor: Name,
    /// What sort of device it is.
    pub kind: DeviceKind,
    /// How many work-groups it can run at once.
    pub compute_units: u32,
    /// The optional parts of the contract that it keeps.
    pub capabilities: Capabilities,
    /// The size of its memory.
    pub memory_bytes: u64,
    /// The size of its largest buffer.
    pub max_buffer_bytes: u64,
    /// The most local memory of a work-group.
    pub max_local_bytes: u64,
    /// The most private memory of a work-item.
    pub max_private_bytes: u64,
    /// The most private memory of all the work-items of a group.
    pub max_group_private_bytes: u64,
    /// The most work-items in a group.
    pub max_group_size: u32,
    /// The most texels along a side of a 1-D or 2-D image.
    pub max_image_side: u32,
    /// The most texels along a side of a 3-D image.
    pub max_volume_side: u32,
    /// The most layers in an array of images.
    pub max_image_layers: u32,
    /// The most texels in an image of kind [`D1Buffer`](crate::ImageKind::D1Buffer).
    pub max_buffer_texels: u64,
    /// What the hardware is known by in OpenCL and in Vulkan alike, or zeros. Devices that share one
    /// other than zeros are the same hardware.
    pub uuid: [u8; 16],
}

/// How one kernel may be grouped. It grows as [`DeviceInfo`] does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[repr(C)]
pub struct KernelInfo {
    /// The most work-items in a group, or 0 for the device's limit.
    pub max_group_size: u32,
    /// Groups whose size is a multiple of this run best. 0 means 1.
    pub group_size_multiple: u32,
    /// Work-items in a sub-group, which is a run of linear local ids; a group's last may be short.
    /// It is 0 if the device has no sub-groups.
    pub sub_group_size: u32,
}

bitflags::bitflags! {
    /// The optional parts of the contract.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    #[repr(transparent)]
    pub struct Capabilities: u64 {
        /// It makes modules of SPIR-V.
        const SPIRV = 1;
        /// It makes checked modules, whose kernels cannot leave their allocations.
        const CHECKED = 1 << 1;
        /// It runs a part of a launch's work-groups.
        const GROUP_RANGES = 1 << 2;
        /// It has memory that the host can read and write in place.
        const HOST_VISIBLE = 1 << 3;
        /// That memory is as quick as any that it has, so it is the default.
        const UNIFIED_MEMORY = 1 << 4;
        /// It makes buffers of the program's own memory, with no copy.
        const WRAPPING = 1 << 5;
        /// It has memory that its kernels and the host see at one address.
        const SHARED_ADDRESSES = 1 << 6;
        /// Its kernels can follow pointers into any of the host's memory.
        const SYSTEM_ADDRESSES = 1 << 7;
        /// It copies 2-D and 3-D blocks of buffers. Without this, it is given them row by row.
        const BLOCK_COPIES = 1 << 8;
        /// It has images and samplers.
        const IMAGES = 1 << 9;
        /// It makes images whose texels lie in a buffer.
        const BUFFER_IMAGES = 1 << 10;
        /// It has built-in kernels.
        const BUILTINS = 1 << 11;
        /// It calls the host from a command buffer.
        const CALLBACKS = 1 << 12;
        /// It reads its clock from a command buffer.
        const TIMESTAMPS = 1 << 13;
        /// It has counters, and reads them from a command buffer.
        const COUNTERS = 1 << 14;
        /// It can be divided into sub-devices.
        const SUB_DEVICES = 1 << 15;
        /// Its kernels may compute with 16-bit floats. Like the next three, a device without it
        /// refuses a module that needs it as [`Unsupported`](crate::ErrorKind::Unsupported).
        const FLOAT16 = 1 << 16;
        /// Its kernels may compute with 64-bit floats.
        const FLOAT64 = 1 << 17;
        /// Its kernels may use 64-bit atomics.
        const INT64_ATOMICS = 1 << 18;
        /// Its kernels may use sub-groups.
        const SUB_GROUPS = 1 << 19;
        /// It copies straight from the buffers of its *peers*: the devices of its target that
        /// declare this too.
        const PEER_COPIES = 1 << 20;
        /// It can stop a dispatch that is running.
        const CANCELLING = 1 << 21;
    }
}

/// A sort of device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct DeviceKind(u32);

impl DeviceKind {
    /// None of the others.
    pub const OTHER: Self = Self(0);
    /// Cores of a general processor.
    pub const CPU: Self = Self(1);
    /// A graphics processor.
    pub const GPU: Self = Self(2);
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match *self {
            Self::CPU => "cpu",
            Self::GPU => "gpu",
            _ => "other",
        })
    }
}

/// Up to 127 bytes of UTF-8, ended by a zero.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Name([u8; 128]);

impl Name {
    /// As much of `text` as fits.
    pub fn new(text: &str) -> Self {
        let mut bytes = [0; 128];
        let length = text.floor_char_boundary(bytes.len() - 1);
        bytes[..length].copy_from_slice(&text.as_bytes()[..length]);
        Self(bytes)
    }

    /// The text, up to the first byte that is not UTF-8.
    pub fn as_str(&self) -> &str {
        let bytes = self.0.split(|&byte| byte == 0).next().unwrap_or_default();
        bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid())
    }
}

impl Default for Name {
    fn default() -> Self {
        Self::new("")
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}
