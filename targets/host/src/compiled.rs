//! Machine code, with what a launch must know of it.

use std::num::NonZeroU64;

use crate::isa::Isa;
use crate::llvm::{Code, LlvmError};

/// One variant of a kernel, ready to run.
pub struct Compiled {
    pub code: Code,
    pub scratch_bytes: u64,
    /// The most that a work-item takes, if it has no loop.
    pub operations: Option<NonZeroU64>,
}

impl Compiled {
    /// An entry of the cache holds the two numbers, and then an object file.
    pub fn load(entry: &[u8], isa: &Isa) -> Result<Self, LlvmError> {
        let (facts, object) = entry.split_first_chunk::<16>().unwrap_or((&[0; 16], &[]));
        let [scratch_bytes, operations] =
            [0, 1].map(|at| u64::from_le_bytes(facts.as_chunks().0[at]));
        Ok(Self {
            code: Code::load(object, isa)?,
            scratch_bytes,
            operations: NonZeroU64::new(operations),
        })
    }
}
