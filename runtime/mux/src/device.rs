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
        /// The host can read and write its buffers in place.
        const HOST_VISIBLE = 1 << 3;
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
