//! Gives libFuzzer's inputs to the target that `FUZZ_TARGET` names. `scripts/fuzz` builds and runs it.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use raddle_stress::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = std::env::var("FUZZ_TARGET").unwrap_or_default();
    TARGETS.iter().find(|target| target.name == name).expect("FUZZ_TARGET names a target")
});

fuzz_target!(|bytes: &[u8]| (TARGET.run)(bytes));

fuzz_mutator!(|bytes: &mut [u8], size: usize, most: usize, seed: u32| {
    if !TARGET.takes_spirv || seed % 4 == 1 {
        return fuzzer_mutate(bytes, size, most);
    }
    let mutated = raddle_producers::mutate(&bytes[..size], seed.into());
    let size = mutated.len().min(most);
    bytes[..size].copy_from_slice(&mutated[..size]);
    size
});
