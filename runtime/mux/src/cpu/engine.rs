//! What a CPU target writes for itself.

use std::sync::atomic::{AtomicU64, Ordering};

use super::Pool;
use crate::{Capabilities, DeviceInfo, DeviceKind, Grid, Listing, Name, Result};

/// A way to run kernels on the host's cores.
///
/// # Safety
/// A kernel of a checked module touches nothing outside its allocations, and no kernel touches
/// anything after [`run`](Self::run) returns.
pub unsafe trait Engine: Sized + 'static {
    /// The target's name.
    const NAME: &'static str;

    /// A module that is ready to run.
    type Module: Send + Sync;

    /// Its devices; see [`device_info`]. Each gets as many threads as it has compute units.
    fn devices() -> Result<Vec<DeviceInfo>>;

    /// [`Target::compiler`](crate::Target::compiler).
    fn compiler() -> Result<String>;

    /// [`Target::create_module`](crate::Target::create_module).
    fn load(spirv: &[u8], specialization: &[(u32, u64)], checked: bool) -> Result<Self::Module>;

    /// The index of the kernel that has this name.
    fn find(module: &Self::Module, name: &str) -> Option<usize>;

    /// [`Target::list`](crate::Target::list).
    fn list(
        module: &Self::Module,
        kernel: usize,
        local: [u32; 3],
        listing: Listing,
    ) -> Result<String>;

    /// [`Target::prepare`](crate::Target::prepare). An engine that compiles nothing has nothing to
    /// do.
    fn prepare(_launch: &Launch<'_, Self>) -> Result<()> {
        Ok(())
    }

    /// Runs a launch to its end, on this thread and any that `pool` adds.
    ///
    /// # Safety
    /// The arguments suit the kernel, and their memory is valid. Unless the module is checked, the
    /// kernel stays within it.
    unsafe fn run(launch: &Launch<'_, Self>, pool: &Pool, progress: &Progress) -> Result<()>;
}

/// A launch with its handles resolved.
#[non_exhaustive]
pub struct Launch<'a, E: Engine> {
    /// The kernel's module.
    pub module: &'a E::Module,
    /// What [`Engine::find`] returned.
    pub kernel: usize,
    /// The work-items.
    pub grid: &'a Grid,
    /// The arguments.
    pub arguments: &'a [Argument],
}

/// An argument with its handle resolved.
#[derive(Debug)]
pub enum Argument {
    /// The bytes of a value.
    Value(Box<[u8]>),
    /// Memory. A null buffer has size 0.
    Buffer {
        /// Its first byte.
        address: *mut u8,
        /// Its size in bytes.
        size: usize,
    },
    /// This many bytes of local memory for each group.
    Local(usize),
}

/// Counts the work-groups that have run.
#[derive(Debug, Default)]
pub struct Progress(AtomicU64);

impl Progress {
    /// Counts `groups` more.
    pub fn add(&self, groups: u64) {
        self.0.fetch_add(groups, Ordering::Relaxed);
    }

    pub(super) fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

/// Describes a device of `threads` threads that has every capability, and the limits that all CPU
/// devices share, so that a launch that one takes, all take.
pub fn device_info(name: &str, vendor: &str, threads: u32) -> DeviceInfo {
    // SAFETY: `sysconf` only reads.
    let [pages, page] =
        [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|n| unsafe { libc::sysconf(n) });
    let memory_bytes = pages.max(0) as u64 * page.max(0) as u64;
    DeviceInfo {
        name: Name::new(name),
        vendor: Name::new(vendor),
        kind: DeviceKind::CPU,
        compute_units: threads,
        capabilities: Capabilities::SPIRV
            | Capabilities::CHECKED
            | Capabilities::GROUP_RANGES
            | Capabilities::HOST_VISIBLE
            | Capabilities::UNIFIED_MEMORY,
        memory_bytes,
        max_buffer_bytes: memory_bytes,
        max_local_bytes: 4 << 20,
        max_private_bytes: 64 << 20,
        max_group_private_bytes: 4 << 30,
        max_group_size: 4096,
        ..DeviceInfo::default()
    }
}
