//! Kernels round to nearest, keep subnormal numbers and trap on nothing, whatever the thread that
//! runs them has set.

/// Holds the default mode on this thread, and gives the old one back when it is dropped.
pub struct DefaultFloatMode(Option<u64>);

impl DefaultFloatMode {
    /// Sets the default mode.
    pub fn enter() -> Self {
        let old = register::get();
        let differs = old & register::MODE_BITS != register::DEFAULT;
        if differs {
            register::set(register::DEFAULT);
        }
        Self(differs.then_some(old))
    }
}

impl Drop for DefaultFloatMode {
    fn drop(&mut self) {
        self.0.into_iter().for_each(register::set);
    }
}

#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::asm;

    pub const MODE_BITS: u64 = 0xffc0;
    pub const DEFAULT: u64 = 0x1f80;

    pub fn get() -> u64 {
        let mut mode = 0u32;
        // SAFETY: it writes the four bytes of `mode`.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut mode, options(nostack, preserves_flags)) };
        mode.into()
    }

    pub fn set(mode: u64) {
        let mode = mode as u32;
        // SAFETY: this is the mode that Rust assumes, or the one that the thread had before.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const mode, options(nostack, readonly)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    pub const MODE_BITS: u64 = u64::MAX;
    pub const DEFAULT: u64 = 0;

    pub fn get() -> u64 {
        let mode;
        // SAFETY: it only reads the register.
        unsafe { asm!("mrs {}, fpcr", out(reg) mode, options(nomem, nostack, preserves_flags)) };
        mode
    }

    pub fn set(mode: u64) {
        // SAFETY: this is the mode that Rust assumes, or the one that the thread had before.
        unsafe { asm!("msr fpcr, {}", in(reg) mode, options(nostack, preserves_flags)) };
    }
}

/// Other CPUs have no flush-to-zero mode in common use, and C's call sets their rounding.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod register {
    pub const MODE_BITS: u64 = u64::MAX;
    pub const DEFAULT: u64 = 0;

    unsafe extern "C" {
        safe fn fegetround() -> std::ffi::c_int;
        fn fesetround(mode: std::ffi::c_int) -> std::ffi::c_int;
    }

    pub fn get() -> u64 {
        fegetround() as u64
    }

    pub fn set(mode: u64) {
        // SAFETY: this is the mode that Rust assumes, or the one that the thread had before.
        unsafe { fesetround(mode as std::ffi::c_int) };
    }
}
