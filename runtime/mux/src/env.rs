//! Every environment variable that Raddle defines. The manual's table is tested against this one.

use std::ffi::OsString;

use crate::{Error, ErrorKind, Result};

/// An environment variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Variable {
    /// Its name.
    pub name: &'static str,
    /// What holds when it is not set.
    pub default: &'static str,
    /// What it sets.
    pub meaning: &'static str,
}

impl Variable {
    /// Its value. An empty one counts as none.
    pub fn get(&self) -> Option<OsString> {
        std::env::var_os(self.name).filter(|value| !value.is_empty())
    }

    /// Which of two words it is set to. The first is the default.
    pub fn choice(&self, [usual, other]: [&'static str; 2]) -> Result<&'static str> {
        let Some(value) = self.get() else { return Ok(usual) };
        [usual, other].into_iter().find(|&word| value == word).ok_or_else(|| {
            let message = format!("{} is {value:?}; set it to `{other}` or `{usual}`", self.name);
            Error::new(ErrorKind::Configuration, message)
        })
    }
}

/// The rank that an MPI launcher has given this process, unless it is known to be the only one.
pub fn launcher_rank() -> Option<u32> {
    // PMI is spoken by MPICH, its relatives and Slurm; PMIx by Open MPI and Slurm.
    const RANKS: [&str; 3] = ["PMI_RANK", "PMIX_RANK", "OMPI_COMM_WORLD_RANK"];
    const SIZES: [&str; 2] = ["PMI_SIZE", "OMPI_COMM_WORLD_SIZE"];
    let number = |name: &&str| std::env::var(name).ok()?.parse().ok();
    RANKS.iter().find_map(number).filter(|_| SIZES.iter().find_map(number) != Some(1))
}

macro_rules! variables {
    ($($constant:ident: $default:literal, $meaning:literal;)*) => {
        $(
            #[doc = $meaning]
            pub const $constant: Variable = Variable {
                name: concat!("RADDLE_", stringify!($constant)),
                default: $default,
                meaning: $meaning,
            };
        )*

        /// All the variables.
        pub const VARIABLES: &[Variable] = &[$($constant),*];
    };
}

variables! {
    TARGET_PATH: "none", "Target libraries to load, or folders of them, separated as in `PATH`";
    CONFIG: "`raddle/config.toml` in the XDG config folder", "The config file";
    CACHE_DIR: "`raddle` in the XDG cache folder", "Where compiled kernels are kept";
    HOST_DEVICES: "1", "How many devices share out the host's cores";
    HOST_MEMORY: "all of it", "Caps the MiB of memory that a host device states, by which programs size their work";
    HOST_ISA: "the CPU's best", "Caps the host's instructions: `avx512`, `avx2`, `sse` or `generic`";
    OPENCL_INPUT: "`any`", "With `source`, OpenCL drivers are never given SPIR-V";
    VULKAN_INPUT: "`any`", "With `written`, Vulkan drivers are never given a shader as it came";
    MPI_TIMEOUT: "60", "The seconds for which a rank may fail to join an MPI job, or be silent, before the job is ended; 0 for no limit";
    LLVM: "the system's, then rustup's", "The path of the libLLVM that the host compiles with";
    CLANG: "found on `PATH`", "The clang that compiles OpenCL C";
    GLSLANG: "found on `PATH`", "The glslang that compiles GLSL";
    DEVICES: "`host`, then loaded targets", "The devices that the OpenCL driver offers: `all`, or names with commas between";
    OPENCL_VENDORS: "the loader's folder", "Where the OpenCL driver looks for other vendors' drivers";
    CHECK: "0", "With 1, the OpenCL driver checks each access of a kernel";
}
