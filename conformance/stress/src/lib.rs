//! What should not break Raddle: any bytes in any reader, calls in any order from many threads, and
//! a fault at any point.
//!
//! Each of [`TARGETS`] takes bytes, and panics if Raddle does wrong with them. The `fuzz` program
//! gives them libFuzzer's, and the tests their seeds with a little damage.

// The command's readers of data files, which is no library, with what they need.
#[expect(dead_code, unused_imports)]
#[path = "../../../runtime/cli/src/data/mod.rs"]
mod data;
#[expect(dead_code)]
#[path = "../../../runtime/cli/src/number.rs"]
mod number;
#[expect(dead_code)]
#[path = "../../../runtime/cli/src/outcome.rs"]
mod outcome;

pub mod faulty;
mod readers;
pub mod sequence;

use std::path::{Path, PathBuf};

/// Something to fuzz.
pub struct Target {
    /// What it is called on the command line.
    pub name: &'static str,
    /// Tries an input.
    pub run: fn(&[u8]),
    /// Sound inputs to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// Whether its inputs are modules, which are best damaged by the instruction.
    pub takes_spirv: bool,
}

const fn target(name: &'static str, run: fn(&[u8]), seeds: fn() -> Vec<Vec<u8>>) -> Target {
    Target { name, run, seeds, takes_spirv: false }
}

/// Every reader that we wrote, and the API.
pub const TARGETS: [Target; 8] = {
    use readers::{files, modules, settings, stored};
    [
        Target { takes_spirv: true, ..target("spirv", modules::translate, modules::seeds) },
        Target { takes_spirv: true, ..target("machine-code", modules::run, modules::seeds) },
        target("binaries", stored::binary, stored::binary_seeds),
        target("cache", stored::cache_entry, stored::cache_seeds),
        target("profiles", settings::profile_and_config, settings::profile_seeds),
        target("options", settings::options, settings::option_seeds),
        target("data", files::read, files::seeds),
        target("api", sequence::run_bytes, sequence::seeds),
    ]
};

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}
