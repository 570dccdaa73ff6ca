//! What the conformance suite cannot reach. `driver` is the system's, made to fail or to pose as
//! another.

mod arithmetic;
mod driver;
mod failures;
mod kernels;

use raddle_core::{Device, Error, Kernel, Module, Result};
use raddle_mux::ErrorKind;

fn kernel(device: &Device, source: &str) -> Kernel {
    Module::from_source(device, source).unwrap().kernel("k").unwrap()
}

#[track_caller]
fn fails<T>(result: Result<T>, expected: ErrorKind, words: &[&str]) {
    let Some(Error::Target { kind, .. }) = result.as_ref().err().cloned() else {
        panic!("{:?} is no error of the target's", result.err());
    };
    let text = result.err().map(|error| error.to_string()).unwrap_or_default();
    assert!(kind == expected && words.iter().all(|word| text.contains(word)), "{kind:?}: {text}");
}
