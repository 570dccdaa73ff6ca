//! The tests, from the most basic on, so that the first failure is the one to mend first.

/// Fails unless the result is this variant of the API's error.
macro_rules! refused {
    ($what:expr, $result:expr, $variant:ident) => {
        $crate::check::fails($what, $result, stringify!($variant), |error| {
            matches!(error, raddle_core::Error::$variant { .. })
        })
    };
}

mod abi;
mod blocks;
mod buffers;
mod builtins;
mod callbacks;
mod cancelling;
mod devices;
mod editing;
mod failure;
mod fragile;
mod images;
mod kernels;
mod launches;
mod modules;
mod ordering;
mod peers;
mod queries;
mod runtime;
mod shared_memory;
mod sub_devices;
mod threads;
mod transfers;
mod usage;

use crate::Test;

const CONTRACT: &[&[Test]] = &[
    devices::TESTS,
    abi::TESTS,
    transfers::TESTS,
    buffers::TESTS,
    ordering::TESTS,
    threads::TESTS,
    launches::TESTS,
    modules::TESTS,
    callbacks::TESTS,
    failure::BY_FAULT,
    failure::BY_CALLBACK,
    failure::TESTS,
    cancelling::TESTS,
    builtins::TESTS,
    blocks::TESTS,
    peers::TESTS,
    images::TESTS,
    queries::TESTS,
    shared_memory::TESTS,
    sub_devices::TESTS,
    runtime::TESTS,
    editing::TESTS,
    usage::TESTS,
    fragile::TESTS,
];

pub(crate) fn all() -> impl Iterator<Item = &'static Test> {
    CONTRACT.iter().chain(kernels::TESTS).copied().flatten()
}
