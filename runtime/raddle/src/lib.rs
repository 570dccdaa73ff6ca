//! Runs SPIR-V and OpenCL C kernels on the CPU and on other devices.
//!
//! ```
//! use raddle::{Buffer, Module};
//!
//! let device = raddle::device("reference")?;
//! let source = "kernel void scale(global float *x, float a) { x[get_global_id(0)] *= a; }";
//! let scale = Module::from_source(&device, source)?.kernel("scale")?;
//! let x = Buffer::from_slice(&device, &[1.0f32, 2.0, 3.0])?;
//! scale.launch(x.len()).arg(&x).arg(0.5f32).run()?.wait()?;
//! assert_eq!(x.to_vec()?, [0.5, 1.0, 1.5]);
//! # Ok::<(), raddle::Error>(())
//! ```
//!
//! Start with [`device`], [`Module`], [`Buffer`] and [`Launch`]. To order work yourself, or to run
//! one list of commands many times, see [`Recorder`], [`Queue`] and [`Semaphore`]. [`Block`] is a
//! rectangle or a box of a buffer or of an [`Image`]. A [`Scheduler`] makes many devices act as
//! one.

mod all;

use std::sync::OnceLock;

pub use all::{all, distinct, named};
pub use bytemuck;
pub use half::f16;
pub use raddle_core::*;
pub use raddle_kernel::image::{
    self, Addressing, ChannelOrder, ChannelType, Color, Filter, Format, ImageKind, Sampler,
};
pub use raddle_kernel::ir::{Space, Type};
pub use raddle_kernel::{LinkError, LinkOutput, ReadError, link, reflect, source, specialize};
pub use raddle_mux::env;
#[cfg(feature = "opencl")]
#[doc(hidden)]
pub use raddle_opencl::bypass_loader as bypass_opencl_loader;
#[cfg(feature = "reference")]
pub use raddle_reference::{Finding, audit};
pub use raddle_scheduler as scheduler;
pub use raddle_scheduler::Scheduler;

/// Runs the code in the manual's page.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/api.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/routing.md")]
struct Routing;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/shaders.md")]
struct Shaders;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/scheduler.md")]
struct Scheduling;

/// The targets of this process: the built-in ones, then those in `RADDLE_TARGET_PATH`.
pub fn registry() -> &'static Registry {
    static REGISTRY: OnceLock<Registry> = OnceLock::new();
    REGISTRY.get_or_init(|| {
        let mut registry = Registry::new();
        #[cfg(feature = "host")]
        registry.link::<raddle_host::Host>();
        #[cfg(feature = "reference")]
        registry.link::<raddle_reference::Reference>();
        #[cfg(feature = "opencl")]
        registry.link::<raddle_opencl::OpenCl>();
        #[cfg(feature = "vulkan")]
        registry.link::<raddle_vulkan::Vulkan>();
        if let Some(paths) = env::TARGET_PATH.get() {
            for path in std::env::split_paths(&paths) {
                let load =
                    if path.is_file() { Registry::load_library } else { Registry::load_folder };
                // SAFETY: who sets the variable vouches for the libraries, as with `LD_PRELOAD`.
                unsafe { load(&mut registry, &path) };
            }
        }
        // The other ranks of a job wait for this one, whether or not it wants their devices.
        if env::launcher_rank() == Some(0) {
            registry.devices_of("mpi");
        }
        registry
    })
}

/// Every device of every target.
pub fn devices() -> Vec<Device> {
    registry().devices()
}

/// The device `TARGET:INDEX`, or the first device of `TARGET`. `all` is that of [`all`].
pub fn device(name: &str) -> Result<Device> {
    if matches!(name, "all" | "all:0") {
        return all::device();
    }
    registry().device(name)
}
