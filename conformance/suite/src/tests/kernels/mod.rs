//! What kernels compute, against values that are worked out in Rust.
//!
//! Expressions are tested as rows of a `table`, on `numbers`. The other kernels write their results
//! to their first argument.

mod atomics;
mod conversions;
mod floats;
mod flow;
mod groups;
mod images;
mod instructions;
mod integers;
mod memory;
mod numbers;
mod shaders;
mod table;
mod texels;
mod vectors;

use std::fmt::Debug;

use bytemuck::Pod;
use raddle_core::{Argument, Buffer, Launch, Module};

use crate::check::{Outcome, same};
use crate::{Context, Test};

pub(super) const TESTS: &[&[Test]] = &[
    integers::TESTS,
    floats::TESTS,
    conversions::TESTS,
    instructions::TESTS,
    vectors::TESTS,
    flow::TESTS,
    memory::TESTS,
    groups::TESTS,
    atomics::TESTS,
    images::TESTS,
    shaders::INTERFACE,
    shaders::FUNCTIONS,
    shaders::GROUPS,
    shaders::IMAGES,
];

/// A launch that lacks its first argument, which takes its results.
struct Run<'a> {
    cx: &'a Context,
    launch: Launch,
    inputs: Vec<Argument>,
}

impl<'a> Run<'a> {
    fn new(
        cx: &'a Context,
        module: &Module,
        kernel: &str,
        global: usize,
        local: usize,
    ) -> Outcome<Self> {
        let launch = module.kernel(kernel)?.launch([global]).local([local]);
        Ok(Self { cx, launch, inputs: Vec::new() })
    }

    fn arg(mut self, argument: impl Into<Argument>) -> Self {
        self.inputs.push(argument.into());
        self
    }

    fn buffer<T: Pod>(self, data: &[T]) -> Outcome<Self> {
        let buffer = Buffer::from_slice(&self.cx.device, data)?;
        Ok(self.arg(&buffer))
    }

    fn onto<T: Pod>(&self, out: &Buffer<T>) -> Launch {
        self.launch.clone().arg(out).args(self.inputs.iter().cloned())
    }

    /// What it leaves in `count` zeros.
    fn results<T: Pod>(&self, count: usize) -> Outcome<Vec<T>> {
        let out = Buffer::zeroed(&self.cx.device, count)?;
        self.cx.run(&self.onto(&out))?;
        Ok(out.to_vec()?)
    }

    /// Fails unless it turns zeros into `expected`, in each mode that the device has.
    fn gives<T: Pod + PartialEq + Debug>(&self, expected: impl IntoIterator<Item = T>) -> Outcome {
        let expected: Vec<T> = expected.into_iter().collect();
        self.cx.modes().iter().try_for_each(|&mode| {
            let out = Buffer::zeroed(&self.cx.device, expected.len())?;
            self.cx.run_in(mode, &self.onto(&out))?;
            let name = &self.launch.kernel().signature().name;
            same(
                format_args!("the results of kernel {name:?} ({mode:?})"),
                &expected,
                &out.to_vec()?,
            )
        })
    }
}

/// `count` numbers below `limit`, the same each time.
fn random(count: usize, limit: u32) -> Vec<u32> {
    let mut generator = fastrand::Rng::with_seed(count as u64);
    (0..count).map(|_| generator.u32(..limit)).collect()
}
