//! The memory of a module's global and constant variables.

use std::sync::atomic::{AtomicU8, Ordering};

use crate::ir::{GlobalId, Module, Space};
use crate::storage::{OutOfMemory, Storage};

/// One instance of a module's global and constant variables. It is one block that never moves, and
/// its layout depends on the module alone.
#[derive(Debug)]
pub struct Globals {
    storage: Storage,
    sizes: Vec<u64>,
}

impl Globals {
    /// Allocates the variables and gives them their initial values.
    pub fn new(module: &Module) -> Result<Self, OutOfMemory> {
        let variables = module.globals.iter().map(|global| match global.space {
            Space::Local => (0, 1),
            _ => (global.size, global.align),
        });
        let storage = Storage::new(variables.clone())?;
        let sizes: Vec<u64> = variables.map(|(size, _)| size).collect();
        for (index, global) in module.globals.iter().enumerate() {
            // SAFETY: the storage holds this many zeroed bytes there, and nothing else uses it yet.
            let bytes = unsafe {
                std::slice::from_raw_parts_mut(storage.address(index), sizes[index] as usize)
            };
            bytes.iter_mut().zip(&global.initial).for_each(|(byte, initial)| *byte = *initial);
            for relocation in &global.relocations {
                let target = storage.address(relocation.target.index()).expose_provenance() as u64;
                let place =
                    bytes.get_mut(relocation.at as usize..).and_then(<[u8]>::first_chunk_mut);
                if let Some(place) = place {
                    *place = target.wrapping_add_signed(relocation.addend).to_le_bytes();
                }
            }
        }
        Ok(Self { storage, sizes })
    }

    /// The first byte of a variable. A local variable has no bytes here.
    pub fn address(&self, id: GlobalId) -> *mut u8 {
        self.storage.address(id.index())
    }

    /// The bytes from `address` up to a zero or the end of the variable, if it is in a variable.
    pub fn string_at(&self, address: u64) -> Option<Vec<u8>> {
        let index = self.storage.variable_near(address)?;
        let start = self.storage.address(index);
        let offsets = address - start.addr() as u64..self.sizes[index];
        if offsets.is_empty() {
            return None;
        }
        // SAFETY: the byte is in the variable. The load is atomic, since a kernel may be running.
        let byte =
            |at| unsafe { AtomicU8::from_ptr(start.add(at as usize)) }.load(Ordering::Relaxed);
        Some(offsets.map(byte).take_while(|&byte| byte != 0).collect())
    }
}
