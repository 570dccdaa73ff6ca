//! Pointers as numbers.
//!
//! Each allocation has an address of our own making, so a pointer means the same in any space, in
//! memory and in another launch. One that can come from only one allocation is held as its offset
//! there. Any other is held as its address, and each access tests which allocation that lies in.

use crate::ir::{Allocation, GlobalId, Module, Space};

/// An address has its zone in the bits from here up. Buffers lie in zone 0.
pub const ZONE_SHIFT: u32 = 60;
const VARIABLE_ZONE: u64 = 1;
pub const LOCAL_ZONE: u64 = 2;
pub const PRIVATE_ZONE: u64 = 3;

/// An allocation that is no buffer takes less than this many bytes, and has a lower code than this.
pub const MAX_SIZE: u64 = 1 << 36;
pub const MAX_CODE: u64 = 1 << 24;

/// The address of anything but a buffer.
pub fn fixed_address(allocation: Allocation, space: Space) -> u64 {
    let zone = match space {
        Space::Private => PRIVATE_ZONE,
        Space::Local => LOCAL_ZONE,
        _ => VARIABLE_ZONE,
    };
    zone << ZONE_SHIFT | (allocation.code() % MAX_CODE * MAX_SIZE)
}

/// Puts a variable's first value into at least as many zeros as that takes.
pub fn initialize(module: &Module, id: GlobalId, bytes: &mut [u8]) {
    module.globals[id.index()].initialize(bytes, |target| {
        fixed_address(Allocation::Global(target), module.globals[target.index()].space)
    });
}
