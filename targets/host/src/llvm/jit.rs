//! Loads an object through LLVM's own JIT linker, which knows every CPU that LLVM does.

use std::ffi::CString;
use std::ptr::null_mut;

use super::exit::InUse;
use super::library::{Llvm, Ref};
use super::{LlvmError, symbols};
use crate::abi::ENTRY_NAME;

const STEP: &str = "linking with LLVM's JIT";
const EXPORTED_AND_CALLABLE: u8 = 1 | 4;

/// LLVM's `LLVMOrcCSymbolMapPair`.
#[repr(C)]
struct Definition {
    name: Ref,
    address: u64,
    generic_flags: u8,
    target_flags: u8,
}

/// A JIT that holds one object.
pub struct Session {
    llvm: &'static Llvm,
    jit: Ref,
}

// SAFETY: once loaded it is only freed, which LLVM lets any thread do.
unsafe impl Send for Session {}
// SAFETY: a shared reference offers nothing.
unsafe impl Sync for Session {}

/// The address of the entry point, and what keeps it.
pub fn load(object: &[u8]) -> Result<(usize, Session), LlvmError> {
    let llvm = Llvm::get()?;
    let _in_use = InUse::enter()?;
    let entry_name = CString::new(ENTRY_NAME).unwrap_or_default();
    // SAFETY: the calls follow LLVM's C headers. The JIT takes over the names and the buffer.
    unsafe {
        let mut jit = null_mut();
        llvm.check(STEP, (llvm.create_jit)(&mut jit, null_mut()))?;
        let (session, library) = (Session { llvm, jit }, (llvm.jit_library)(jit));
        let define = |(name, address): (&std::ffi::CStr, usize)| Definition {
            name: (llvm.jit_intern)(jit, name.as_ptr()),
            address: address as u64,
            generic_flags: EXPORTED_AND_CALLABLE,
            target_flags: 0,
        };
        let mut definitions: Vec<Definition> = symbols::all().into_iter().map(define).collect();
        let unit = (llvm.absolute_symbols)(definitions.as_mut_ptr().cast(), definitions.len());
        llvm.check(STEP, (llvm.jit_define)(library, unit))?;
        let buffer = (llvm.copy_to_buffer)(object.as_ptr(), object.len(), c"kernel".as_ptr());
        llvm.check(STEP, (llvm.jit_add_object)(jit, library, buffer))?;
        let mut address = 0;
        llvm.check(STEP, (llvm.jit_look_up)(jit, &mut address, entry_name.as_ptr()))?;
        Ok((address as usize, session))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if let Ok(_in_use) = InUse::enter() {
            // SAFETY: the JIT is ours, and nothing runs its code any more.
            let _ = unsafe { self.llvm.check(STEP, (self.llvm.dispose_jit)(self.jit)) };
        }
    }
}
