//! Compute shaders. Each is a module of its own, whose first binding takes its results.

mod functions;
mod groups;
mod images;
mod interface;

pub(super) use functions::TESTS as FUNCTIONS;
pub(super) use groups::TESTS as GROUPS;
pub(super) use images::TESTS as IMAGES;
pub(super) use interface::TESTS as INTERFACE;
use raddle_core::{Kernel, Module};

use super::Run;
use crate::Context;
use crate::check::{Outcome, holds};

fn shader(cx: &Context, spirv: &[u8]) -> Outcome<Kernel> {
    Ok(Module::new(&cx.device, spirv)?.kernel("main")?)
}

fn run<'a>(cx: &'a Context, spirv: &[u8], global: usize) -> Outcome<Run<'a>> {
    Ok(Run { cx, launch: shader(cx, spirv)?.launch([global]), inputs: Vec::new() })
}

/// Vulkan's loosest bounds are about this: 2^-11 for `sin`, and 4096 ulps for `atan`.
fn near(what: impl std::fmt::Display, expected: f64, found: f32) -> Outcome {
    let tolerance = 1e-3 * (1.0 + expected.abs());
    holds(what, found, format_args!("{expected:?}, within {tolerance:e}"), |&found| {
        (f64::from(found) - expected).abs() <= tolerance
    })
}
