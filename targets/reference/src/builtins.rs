//! The standard built-in kernels, as plain loops.

use std::ops::{Add, Mul};

use raddle_kernel::DefaultFloatMode;
use raddle_mux::Result;
use raddle_mux::cpu::{Builtin, Call};

pub const ALL: &[Builtin] = &[
    Builtin::new(
        "gemm_f32(global float *c, global const float *a, global const float *b, uint k)",
        gemm::<f32>,
    ),
    Builtin::new(
        "gemm_f64(global double *c, global const double *a, global const double *b, uint k)",
        gemm::<f64>,
    ),
    Builtin::new("sort_u32(global uint *keys)", sort),
];

/// # Safety
/// The arguments are those of `gemm`, with elements of `T`.
unsafe fn gemm<T>(call: &Call<'_>) -> Result<()>
where
    T: Copy + Default + Add<Output = T> + Mul<Output = T>,
{
    let _mode = DefaultFloatMode::enter();
    let [n, m, batch] = call.global;
    // SAFETY: the types are those of the signature, and each argument is asked for once.
    let (k, c, a, b) = unsafe {
        let k = call.value::<u32>(3) as usize;
        let c = call.output::<T>(0, &call.global)?;
        (k, c, call.input::<T>(1, &[k, m, batch])?, call.input::<T>(2, &[n, k, batch])?)
    };
    for (index, sum) in c.iter_mut().enumerate() {
        let (column, row, matrix) = (index % n, index / n, index / n / m);
        let term = |i| a[row * k + i] * b[(matrix * k + i) * n + column];
        *sum = (0..k).map(term).fold(T::default(), T::add);
    }
    Ok(())
}

/// # Safety
/// The arguments are those of `sort_u32`.
unsafe fn sort(call: &Call<'_>) -> Result<()> {
    // SAFETY: the type is that of the signature.
    let keys = unsafe { call.output::<u32>(0, &call.global) }?;
    keys.chunks_mut(call.global[0]).for_each(<[u32]>::sort_unstable);
    Ok(())
}
