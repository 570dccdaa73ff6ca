//! What generated code is called with. The emitter takes its offsets from these types.

use std::sync::atomic::AtomicBool;

use raddle_kernel::Globals;
use raddle_kernel::ir::Type;

/// The name of the one function that a compiled kernel offers.
pub const ENTRY_NAME: &str = "raddle_run";

/// Runs a span of groups. Gives 0, 1 once it has filled in the span's report, or [`STOPPED`].
pub type Entry = unsafe extern "C" fn(*const Launch, *mut u8, *mut Span) -> u32;

/// The code found [`Launch::stop`] set.
pub const STOPPED: u32 = 2;

/// Formats and prints this many values.
pub type Print = unsafe extern "C" fn(*const Globals, u64, *const Printed, u64) -> i32;

/// Scratch memory is aligned to this, and so is each local argument in it.
pub const SCRATCH_ALIGN: u64 = 128;

/// An allocation below this size is addressed by 32-bit offsets. The margin leaves room for the
/// displacements and the lanes that lie outside it.
pub const SMALL_ALLOCATION: u64 = (1 << 31) - (1 << 22);

/// What all the groups of a launch share.
#[repr(C)]
pub struct Launch {
    pub dimensions: u64,
    pub global_size: [u64; 3],
    pub global_offset: [u64; 3],
    pub group_count: [u64; 3],
    pub enqueued_local_size: [u64; 3],
    /// Scratch holds private memory, then local variables, then local arguments.
    pub scratch_bytes: u64,
    pub arguments: *const Argument,
    /// The address of each variable of the module.
    pub variables: *const *mut u8,
    pub print: Print,
    /// Each turn of a loop looks at this.
    pub stop: *const AtomicBool,
    pub globals: *const Globals,
}

/// A buffer, the bytes of a value, or local memory, whose `address` is its offset in scratch.
#[repr(C)]
pub struct Argument {
    pub address: u64,
    pub size: u64,
}

/// Groups of one size that follow each other in dimension 0.
#[repr(C)]
#[derive(Default)]
pub struct Span {
    pub first_group: [u64; 3],
    /// At least 1.
    pub count: u64,
    pub local_size: [u64; 3],
    pub report: Report,
}

/// A failed check.
#[repr(C)]
#[derive(Default)]
pub struct Report {
    /// The group's id in dimension 0.
    pub group: u64,
    /// The linear local id.
    pub item: u64,
    /// An allocation's code, or one of the two below.
    pub code: u64,
    pub offset: u64,
    pub size: u64,
    pub limit: u64,
    pub writes: u64,
}

/// No allocation has either of these codes.
pub const UNREACHABLE: u64 = 4;
pub const DIVERGENT_BARRIER: u64 = 8;

/// A value for `printf`.
#[repr(C)]
pub struct Printed {
    /// An index into [`PRINTED_TYPES`].
    pub ty: u64,
    pub bits: u64,
}

/// The types that `printf` tells apart. The last stands for every pointer.
pub const PRINTED_TYPES: [Type; 8] = {
    use Type::*;
    [I8, I16, I32, I64, F16, F32, F64, Ptr(raddle_kernel::ir::Space::Generic)]
};
