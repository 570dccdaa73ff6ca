//! The benchmark kernels with their launches and inputs, and the same work in plain Rust.
//!
//! `catalogue` says how each kernel is launched, `data` makes its inputs, and `oracle` computes what
//! it must give. The tests and the benchmarks both draw on them.

mod catalogue;
mod data;
mod oracle;

use raddle::{Buffer, Launch, Module};

pub use catalogue::{Set, Size};
pub use data::{Argument, Array};
pub use oracle::Expected;

/// A kernel with its launch.
pub struct Workload {
    /// The kernel's name.
    pub name: &'static str,
    /// Its OpenCL C.
    pub source: &'static str,
    /// The set that it is reported with.
    pub set: Set,
    /// Whether a driver must be asked for OpenCL C 3.0, in place of its default of 1.2.
    pub needs_opencl_c_3: bool,
    /// Whether arithmetic alone limits its speed, so that it should scale with the cores.
    pub compute_bound: bool,
    /// The global size.
    pub global: Vec<usize>,
    /// The local size; empty where the runtime chooses it.
    pub local: Vec<usize>,
    /// The arguments, results first.
    pub arguments: Vec<Argument>,
    /// How many of the arguments are results.
    pub results: usize,
    oracle: fn(&Workload) -> Expected,
}

impl Workload {
    /// Computes the results of one launch, without Raddle.
    pub fn expected(&self) -> Expected {
        (self.oracle)(self)
    }

    /// The size of all its buffers.
    pub fn buffer_bytes(&self) -> usize {
        let bytes = |argument: &Argument| match argument {
            Argument::Buffer(array) => array.bytes(),
            _ => 0,
        };
        self.arguments.iter().map(bytes).sum()
    }

    /// Fills fresh buffers on the module's device. Gives the launch, and the buffers of its results.
    pub fn bind(&self, module: &Module) -> Result<(Launch, Vec<Buffer<u8>>), raddle::Error> {
        let mut launch = module.kernel(self.name)?.launch(&self.global[..]);
        if !self.local.is_empty() {
            launch = launch.local(&self.local[..]);
        }
        let mut buffers = Vec::new();
        for argument in &self.arguments {
            launch = match *argument {
                Argument::Int(value) => launch.arg(value),
                Argument::Float(value) => launch.arg(value),
                Argument::Double(value) => launch.arg(value),
                Argument::Local(bytes) => launch.arg(raddle::Argument::local::<u8>(bytes)),
                Argument::Buffer(array) => {
                    let buffer = Buffer::<u8>::zeroed(module.device(), array.bytes())?;
                    buffer.map_mut(|bytes| array.fill(bytes))?;
                    let region = buffer.region().with_element(None);
                    buffers.push(buffer);
                    launch.arg(region)
                }
            };
        }
        buffers.truncate(self.results);
        Ok((launch, buffers))
    }
}

/// Runs the README's example.
#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
struct Readme;
