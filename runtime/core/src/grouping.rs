//! How a kernel's work-items may be grouped.

use raddle_mux::KernelInfo;

use crate::{Kernel, Mode, Result};

/// The sizes of one kernel's work-groups and sub-groups. For the local size that a launch gets when
/// it gives none, see [`Launch::local_size`](crate::Launch::local_size).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grouping {
    max_size: u32,
    size_multiple: u32,
    sub_group_size: Option<u32>,
    required: Option<[u32; 3]>,
}

impl Kernel {
    /// How large its work-groups may be, and how they are divided into sub-groups.
    pub fn groups(&self, mode: Mode) -> Result<Grouping> {
        Ok(Grouping::new(self, &self.made(mode)?.info))
    }
}

impl Grouping {
    fn new(kernel: &Kernel, info: &KernelInfo) -> Self {
        let signature = kernel.signature();
        let by_memory = kernel.device().info().max_group_private_bytes;
        let by_memory = by_memory.checked_div(signature.private_bytes).unwrap_or(u64::MAX);
        let required = signature.required_local_size;
        let most = by_memory.min(required.map_or(u64::MAX, items));
        Self {
            max_size: most.min(group_limit(kernel, info).into()) as u32,
            size_multiple: info.group_size_multiple.max(1),
            sub_group_size: (info.sub_group_size > 0).then_some(info.sub_group_size),
            required,
        }
    }

    /// The most work-items in a group.
    pub fn max_size(&self) -> u32 {
        self.max_size
    }

    /// Groups whose size is a multiple of this run best.
    pub fn size_multiple(&self) -> u32 {
        self.size_multiple
    }

    /// The work-items in a full sub-group, if the device has sub-groups. A sub-group is a run of
    /// linear local ids, and the last of a group may be short. A shader has none if the size may
    /// differ between its launches.
    pub fn sub_group_size(&self) -> Option<u32> {
        self.sub_group_size
    }

    /// How many sub-groups there are in a group of size `local`, if that is not too large.
    pub fn sub_groups(&self, local: [u32; 3]) -> Option<u32> {
        let size = u32::try_from(items(local)).ok().filter(|&size| size <= self.max_size)?;
        Some(size.div_ceil(self.sub_group_size?))
    }

    /// A local size that gives exactly this many sub-groups, if the kernel takes one.
    pub fn local_size_for(&self, sub_groups: u32) -> Option<[u32; 3]> {
        let row = sub_groups.saturating_mul(self.sub_group_size?).min(self.max_size);
        let local = self.required.unwrap_or([row, 1, 1]);
        (sub_groups > 0 && self.sub_groups(local) == Some(sub_groups)).then_some(local)
    }
}

/// The most work-items that the target takes in a group of `kernel`.
pub(crate) fn group_limit(kernel: &Kernel, info: &KernelInfo) -> u32 {
    // A device of built-in kernels alone need not state a limit.
    let device = kernel.device().info().max_group_size.max(1);
    if info.max_group_size == 0 { device } else { device.min(info.max_group_size) }
}

fn items(local: [u32; 3]) -> u64 {
    local.iter().fold(1, |items, &size| items.saturating_mul(size.into()))
}
