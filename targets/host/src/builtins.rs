//! The standard built-in kernels, on all of a device's threads. They need no compiler.

use std::sync::{Mutex, PoisonError};

use raddle_kernel::DefaultFloatMode;
use raddle_mux::Result;
use raddle_mux::cpu::{Builtin, Call, Pool};

/// The multiplications, and the keys, that are worth waking a thread for.
const LEAST_PRODUCTS: usize = 1 << 20;
const LEAST_KEYS: usize = 1 << 14;

pub const ALL: &[Builtin] = &[
    Builtin::new(
        "gemm_f32(global float *c, global const float *a, global const float *b, uint k)",
        // SAFETY: the arguments suit the signature.
        |call| unsafe { gemm(call, matrixmultiply::sgemm) },
    ),
    Builtin::new(
        "gemm_f64(global double *c, global const double *a, global const double *b, uint k)",
        // SAFETY: the arguments suit the signature.
        |call| unsafe { gemm(call, matrixmultiply::dgemm) },
    ),
    Builtin::new("sort_u32(global uint *keys)", sort),
];

/// `m, k, n, α, a, b, β, c`, each matrix with its strides for rows and for columns.
#[rustfmt::skip]
type Product<T> = unsafe fn(
    usize, usize, usize, T, *const T, isize, isize, *const T, isize, isize, T, *mut T, isize, isize,
);

/// # Safety
/// The arguments are those of `gemm`, with elements of `T`.
unsafe fn gemm<T: From<u8> + Send + Sync>(call: &Call<'_>, product: Product<T>) -> Result<()> {
    let [n, m, batch] = call.global;
    // SAFETY: the types are those of the signature, and each argument is asked for once.
    let (k, c, a, b) = unsafe {
        let k = call.value::<u32>(3) as usize;
        let c = call.output::<T>(0, &call.global)?;
        (k, c, call.input::<T>(1, &[k, m, batch])?, call.input::<T>(2, &[n, k, batch])?)
    };
    // Each band packs `b` again, so there are no more bands than threads.
    let products = c.len().saturating_mul(k);
    let threads = call.pool.threads().min(products.div_ceil(LEAST_PRODUCTS));
    let band = m.div_ceil(threads.div_ceil(batch).max(1));
    let bands = c.chunks_mut(m * n).enumerate().flat_map(|(matrix, c)| {
        c.chunks_mut(band * n).enumerate().map(move |(index, c)| (matrix, index * band, c))
    });
    share(call.pool, threads, bands, |(matrix, first_row, c)| {
        let _mode = DefaultFloatMode::enter();
        let (a, b) = (a[(matrix * m + first_row) * k..].as_ptr(), b[matrix * k * n..].as_ptr());
        let (rows, c, wide, deep) = (c.len() / n, c.as_mut_ptr(), n as isize, k as isize);
        // SAFETY: each matrix has the rows that are named, and `c` is this thread's alone.
        unsafe { product(rows, k, n, 1.into(), a, deep, 1, b, wide, 1, 0.into(), c, wide, 1) }
    });
    Ok(())
}

/// # Safety
/// The arguments are those of `sort_u32`.
unsafe fn sort(call: &Call<'_>) -> Result<()> {
    // SAFETY: the type is that of the signature.
    let keys = unsafe { call.output::<u32>(0, &call.global) }?;
    let threads = call.pool.threads().min(keys.len().div_ceil(LEAST_KEYS));
    let rows = keys.chunks_mut(call.global[0]);
    if rows.len() >= threads {
        share(call.pool, threads, rows, <[u32]>::sort_unstable);
        return Ok(());
    }
    // Too few rows: split each at its median until every thread has a part.
    let mut parts: Vec<_> = rows.collect();
    while parts.len() < threads {
        share(call.pool, threads, parts.iter_mut(), |part| {
            part.select_nth_unstable(part.len() / 2);
        });
        let halves = parts.into_iter().map(|part| part.split_at_mut(part.len() / 2));
        parts = halves.flat_map(|(low, high)| [low, high]).collect();
    }
    share(call.pool, threads, parts.into_iter(), <[u32]>::sort_unstable);
    Ok(())
}

/// Does `work` on each of `parts`, on up to `threads` threads.
fn share<P>(
    pool: &Pool,
    threads: usize,
    parts: impl Iterator<Item = P> + Send,
    work: impl Fn(P) + Sync,
) {
    let parts = Mutex::new(parts);
    let next = || parts.lock().unwrap_or_else(PoisonError::into_inner).next();
    pool.share(threads, &|_| std::iter::from_fn(next).for_each(&work));
}
