//! What a CPU target writes for itself.

use std::any::Any;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use super::{Argument, Builtin, Pool};
use crate::{Capabilities, DeviceInfo, DeviceKind, Grid, KernelInfo, Listing, Name, Result};

/// A way to run kernels on the host's cores.
///
/// # Safety
/// A kernel of a checked module touches nothing outside its allocations, and no kernel touches
/// anything after [`run`](Self::run) returns.
pub unsafe trait Engine: Sized + 'static {
    /// The target's name.
    const NAME: &'static str;

    /// What its kernels can take beside buffers, to be added to the capabilities of its devices:
    /// `IMAGES` and `BUFFER_IMAGES`, in every format, and `SHARED_ADDRESSES` and `SYSTEM_ADDRESSES`.
    /// It adds `CANCELLING` if its kernels heed [`Launch::is_cancelled`].
    const EXTRAS: Capabilities = Capabilities::empty();

    /// Its built-in kernels.
    const BUILTINS: &'static [Builtin] = &[];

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

    /// [`Target::prepare`](crate::Target::prepare), which is also called for each launch of a new
    /// command buffer. An engine that compiles nothing has nothing to do.
    ///
    /// It gives the most simple operations that the launch can take, if that is known whatever the
    /// data. A command buffer of very few runs within the call that dispatches it.
    fn prepare(_launch: &Launch<'_, Self>) -> Result<Option<u64>> {
        Ok(None)
    }

    /// [`Target::kernel_info`](crate::Target::kernel_info).
    fn kernel_info(_module: &Self::Module, _kernel: usize) -> Result<KernelInfo> {
        Ok(KernelInfo::default())
    }

    /// [`Target::save_code`](crate::Target::save_code). An engine that compiles nothing has none.
    fn save_code(_module: &Self::Module) -> Vec<u8> {
        Vec::new()
    }

    /// [`Target::load_code`](crate::Target::load_code).
    ///
    /// # Safety
    /// `code` came from `save_code`, of this or another release.
    unsafe fn load_code(_module: &Self::Module, _code: &[u8]) {}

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
    /// Whether the kernel is trusted to follow pointers that lead outside its buffers.
    pub follows_addresses: bool,
    /// Once this is set, the launch may stop, with [`Error::cancelled`](crate::Error::cancelled).
    pub is_cancelled: &'a AtomicBool,
    /// Room for what the engine works out once, for all the runs of this command. The module and
    /// the arguments stay where they are for as long.
    pub kept: &'a OnceLock<Box<dyn Any + Send + Sync>>,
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

/// Describes a device of `threads` threads. It has every capability but built-in kernels and
/// [`Engine::EXTRAS`], and the limits that all CPU devices share, so that a launch that one takes,
/// all take.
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
            | Capabilities::UNIFIED_MEMORY
            | Capabilities::WRAPPING
            | Capabilities::BLOCK_COPIES
            | Capabilities::CALLBACKS
            | Capabilities::TIMESTAMPS
            | Capabilities::COUNTERS
            | Capabilities::SUB_DEVICES
            | Capabilities::FLOAT16
            | Capabilities::FLOAT64
            | Capabilities::INT64_ATOMICS
            | Capabilities::SUB_GROUPS,
        memory_bytes,
        max_buffer_bytes: memory_bytes,
        max_local_bytes: 4 << 20,
        max_private_bytes: 64 << 20,
        max_group_private_bytes: 4 << 30,
        max_group_size: 4096,
        max_image_side: 1 << 16,
        max_volume_side: 1 << 12,
        max_image_layers: 1 << 12,
        max_buffer_texels: 1 << 30,
        uuid: [0; 16],
    }
}
