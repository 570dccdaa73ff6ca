//! The functions that LLVM's code calls where the CPU lacks an instruction.

use half::f16;

/// Each function's name and address.
pub fn all() -> Vec<(&'static std::ffi::CStr, usize)> {
    macro_rules! functions {
        ($($name:literal: |$($param:ident),+| -> $ty:ty $body:block)+) => {
            vec![$({
                extern "C" fn function($($param: $ty),+) -> $ty $body
                ($name, (function as *const ()).expose_provenance())
            }),+]
        };
    }
    let mut all = functions! {
        c"fmaf": |x, y, z| -> f32 { x.mul_add(y, z) }
        c"fma": |x, y, z| -> f64 { x.mul_add(y, z) }
        c"floorf": |x| -> f32 { x.floor() }
        c"floor": |x| -> f64 { x.floor() }
        c"ceilf": |x| -> f32 { x.ceil() }
        c"ceil": |x| -> f64 { x.ceil() }
        c"truncf": |x| -> f32 { x.trunc() }
        c"trunc": |x| -> f64 { x.trunc() }
        c"rintf": |x| -> f32 { x.round_ties_even() }
        c"rint": |x| -> f64 { x.round_ties_even() }
        // A half travels in the low bits of the register that a float would.
        c"__extendhfsf2": |x| -> f32 { f16::from_bits(x.to_bits() as u16).to_f32() }
        c"__truncsfhf2": |x| -> f32 { f32::from_bits(f16::from_f32(x).to_bits().into()) }
    };
    all.extend([
        (c"memcpy", (libc::memcpy as *const ()).expose_provenance()),
        (c"memmove", (libc::memmove as *const ()).expose_provenance()),
        (c"memset", (libc::memset as *const ()).expose_provenance()),
    ]);
    all
}
