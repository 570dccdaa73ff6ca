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

/// An allocation, as the text knows it.
pub struct Home {
    pub allocation: Allocation,
    /// The array, or the pointer to its first byte.
    pub name: String,
    /// Where it really is. A constant buffer is passed as a global one, of which devices take more.
    pub space: Space,
    /// Its size in bytes, unless it is an argument.
    pub size: Option<u64>,
    pub size_text: String,
    pub address: String,
}

impl Home {
    pub fn is_buffer(&self) -> bool {
        self.size.is_none() && self.space == Space::Global
    }
}
