//! Gives libFuzzer's inputs to the target that `FUZZ_TARGET` names. `scripts/fuzz` builds and runs it.
//!
//! With `FUZZ_SEEDS`, it only writes each target's seeds to a folder in that one.

#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use raddle_stress::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = std::env::var("FUZZ_TARGET").unwrap_or_default();
    TARGETS.iter().find(|target| target.name == name).expect("FUZZ_TARGET names a target")
});

fn write_seeds(folder: &Path) {
    for target in TARGETS {
        let folder = folder.join(target.name);
        std::fs::create_dir_all(&folder).unwrap();
        for (index, seed) in (target.seeds)().into_iter().enumerate() {
            std::fs::write(folder.join(format!("seed-{index}")), seed).unwrap();
        }
    }
}

fuzz_target!(
    init: if let Some(folder) = std::env::var_os("FUZZ_SEEDS") {
        write_seeds(folder.as_ref());
        std::process::exit(0);
    },
    |bytes: &[u8]| (TARGET.run)(bytes)
);

fuzz_mutator!(|bytes: &mut [u8], size: usize, most: usize, seed: u32| {
    if !TARGET.takes_spirv || seed % 4 == 1 {
        return fuzzer_mutate(bytes, size, most);
    }
    let mutated = raddle_producers::mutate(&bytes[..size], seed.into());
    let size = mutated.len().min(most);
    bytes[..size].copy_from_slice(&mutated[..size]);
    size
});
