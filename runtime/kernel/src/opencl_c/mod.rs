//! Writes a kernel as portable OpenCL C 1.2, for drivers that take no SPIR-V.
//!
//! Integers are unsigned, so they wrap; memory is bytes, so layouts are exact; and no name of the
//! module enters the text. OpenCL C 1.2 has no generic pointers, no variables at program scope and
//! no short groups, so pointers become `addresses` and `launch` supplies the rest as arguments.
//! `function` writes the control flow, and `expressions`, `access` and `print` the nodes, of the
//! kernel in its [`portable`] form.

mod access;
mod addresses;
mod expressions;
mod function;
mod launch;
mod print;

use crate::analysis::Bounds;
use crate::ir::{Kernel, Module};
use crate::passes::images::Bindings;
use crate::passes::{self, TooLarge};
use crate::portable::{self, Interface, Lowered, SUB_GROUP_SIZE};
pub use launch::{Part, Takes, initial_variables, parts};

/// The name of the one kernel in the text.
pub const KERNEL_NAME: &str = "raddle_kernel";

/// What the text may assume of its launches, and what it must do.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Options {
    /// Whether an access outside its allocation is reported rather than made.
    pub checked: bool,
    /// A power of two that divides the offset of every buffer. An access that it does not prove to
    /// be aligned is written as one that is not, which many devices do byte by byte.
    pub alignment: u64,
    /// Whether the driver's launch is the launch: all the groups of a grid that has no offset and no
    /// short group, and buffers from their first byte.
    pub plain: bool,
    /// The most bytes that the kernel's parameters may take.
    pub parameter_bytes: usize,
    /// The format of each image, whose pitches are whole texels, and each sampler.
    pub bindings: Bindings,
}

impl Options {
    /// Those for any launch with no image or sampler, on any device.
    pub fn new(checked: bool) -> Self {
        Self {
            checked,
            alignment: 1,
            plain: false,
            parameter_bytes: 256,
            bindings: Bindings::default(),
        }
    }
}

/// Why a kernel cannot be written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum WriteError {
    /// It uses what OpenCL C 1.2 has no words for.
    #[error("kernel {kernel:?} uses {feature}, which OpenCL C 1.2 lacks; run it on the host")]
    Unsupported {
        /// The kernel's name.
        kernel: String,
        /// What it uses.
        feature: &'static str,
    },
    /// It is too large.
    #[error("kernel {0:?} cannot be written as OpenCL C: {1}")]
    TooLarge(String, TooLarge),
}

/// What a kernel uses that OpenCL C 1.2 lacks.
type Lacking = &'static str;

/// A kernel as source, for a little-endian device with 64-bit integers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Written {
    /// The program, whose kernel is [`KERNEL_NAME`]. Division and `sqrt` of floats are correctly
    /// rounded only if it is built with `-cl-fp32-correctly-rounded-divide-sqrt`.
    pub text: String,
    /// What to pass for each of its parameters.
    pub parameters: Vec<Takes>,
    /// The extensions that the device must have, sorted.
    pub extensions: Vec<&'static str>,
    /// Its facts and its faults.
    pub interface: Interface,
}

/// Writes `kernel`, which is one of `module`.
pub fn write(module: &Module, kernel: &Kernel, options: &Options) -> Result<Written, WriteError> {
    let signature = &kernel.signature;
    let unsupported = |feature| WriteError::Unsupported { kernel: signature.name.clone(), feature };
    if signature.required_sub_group_size.is_some_and(|size| size != SUB_GROUP_SIZE) {
        return Err(unsupported("a required size of sub-groups"));
    }
    let _mode = crate::DefaultFloatMode::enter();
    let Lowered { module, signature, mut function } =
        portable::lower(module, kernel, options.checked, &options.bindings, Bounds::default())
            .map_err(|error| WriteError::TooLarge(signature.name.clone(), error))?;
    let may_end_early = options.checked || portable::has_leavers(&function);
    let turn = may_end_early.then(|| passes::join_barriers(&mut function)).flatten();
    passes::debug_verify(&module, &function, "join_barriers");
    function::write(&module, &signature, &function, turn, options).map_err(unsupported)
}
