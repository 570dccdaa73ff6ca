//! What the conformance suite cannot reach. `driver` is PoCL, made to fail or to pose as another.

mod driver;
mod failures;
mod kernels;
mod queues;

use raddle_core::{Device, Error, Kernel, Module, Result};
use raddle_mux::ErrorKind;

const COUNT: &str = "kernel void k(global int *x) { x[get_global_id(0)] += 1; }";

fn kernel(device: &Device, source: &str) -> Kernel {
    Module::from_source(device, source).unwrap().kernel("k").unwrap()
}

#[track_caller]
fn fails<T>(result: Result<T>, expected: ErrorKind, words: &[&str]) {
    let error = result.err().expect("an error");
    let has_words = words.iter().all(|word| error.to_string().contains(word));
    assert!(
        matches!(error, Error::Target { kind, .. } if kind == expected) && has_words,
        "{error:?}"
    );
}
