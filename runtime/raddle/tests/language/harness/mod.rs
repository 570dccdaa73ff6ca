//! Builds a kernel in several ways, and runs a check on each build and device.

pub mod assembly;
mod launch;
pub mod numbers;
pub mod table;

use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub use launch::Subject;
use raddle::Constant;
pub use raddle_producers::Producer;

pub const ALL: &[Producer] = &Producer::ALL;
/// For the built-in functions that clang 22's own back end crashes on or gets wrong.
pub const SOUND: &[Producer] = &[Producer::Source, Producer::Clang15(0), Producer::Clang15(2)];
/// For code that clang 15 optimizes to integers of odd widths, which its translator refuses.
pub const ANY_WIDTH: &[Producer] =
    &[Producer::Source, Producer::Clang22(0), Producer::Clang22(2), Producer::Clang15(0)];

pub fn build(producer: Producer, source: &str) -> Vec<u8> {
    let source = format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{source}");
    producer.compile(&source).unwrap_or_else(|complaint| panic!("{complaint:.2000}"))
}

/// Runs `test` on `source` as each of `producers` builds it, on each device.
pub fn check(source: &str, producers: &[Producer], test: impl Fn(&Subject)) {
    let fails = |producer: &&Producer| {
        println!("built by {producer}");
        let run = || check_module(&build(**producer, source), &[], &test);
        catch_unwind(AssertUnwindSafe(run)).is_err()
    };
    let failed: Vec<_> = producers.iter().filter(fails).collect();
    assert!(failed.is_empty(), "it fails as built by {failed:?}");
}

/// Runs `test` on a module, on each device.
pub fn check_module(spirv: &[u8], specialization: &[(u32, Constant)], test: impl Fn(&Subject)) {
    for subject in Subject::on_each_device(spirv, specialization) {
        println!("on {subject}");
        test(&subject);
    }
}

/// Compares long results, and shows only the first difference.
#[track_caller]
pub fn assert_same<T: PartialEq + Debug>(found: &[T], expected: impl IntoIterator<Item = T>) {
    let expected: Vec<T> = expected.into_iter().collect();
    assert_eq!(found.len(), expected.len());
    if let Some(index) = (0..found.len()).find(|&index| found[index] != expected[index]) {
        panic!("result {index} is {:?}, but should be {:?}", found[index], expected[index]);
    }
}

/// `count` numbers below `limit`, the same each time.
pub fn random(count: usize, limit: u32) -> Vec<u32> {
    let mut generator = fastrand::Rng::with_seed(count as u64);
    (0..count).map(|_| generator.u32(..limit)).collect()
}
