//! The launches of the core set.

use super::{K, M, Size, UNIT, buffer, int, seeded};
use crate::data::Argument::{Float, Local};
use crate::data::Contents::{Below, Bits, Floats, RowStarts, Zeros};
use crate::data::row_starts;
use crate::oracle::core as oracle;
use crate::{Set, Workload};

const SET: Set = Set::Core;

pub(super) fn all(size: Size) -> Vec<Workload> {
    let n = size.length(768, 16 * M);
    let saxpy =
        workload!(saxpy, [n], [256], [buffer(n, UNIT), buffer(n, UNIT), Float(0.5), int(n)]);
    let reduce = workload!(reduce, [n], [256], [buffer(n / 256, Zeros), buffer(n, UNIT), Local(K)]);

    let n = size.side(64, 2 * K);
    let arguments = [buffer(n * n, Zeros), int(n), int(n), int(size.fixed(48, 256))];
    let mandelbrot = workload!(mandelbrot, [n, n], [64, 4], arguments);

    let (width, height) = (size.side(128, 2 * K), size.side(8, 2 * K));
    let n = width * height;
    let arguments = [buffer(n, Zeros), buffer(n, UNIT), buffer(25, UNIT), int(width), int(height)];
    let convolve = workload!(convolve, [width, height], [64, 4], arguments);

    let n = size.side(32, K);
    let arguments = [buffer(n * n, Zeros), buffer(n * n, UNIT), buffer(n * n, UNIT), int(n)];
    let gemm_naive = workload!(gemm_naive, [n, n], [16, 16], arguments);
    let gemm_tiled = workload!(gemm_tiled, [n, n], [16, 16], arguments);

    let n = size.length(256, 8 * K);
    let nbody = workload!(
        nbody,
        [n],
        [256],
        [buffer(4 * n, Zeros), buffer(4 * n, UNIT), int(n), Float(0.01)]
    );

    let n = size.length(768, 4 * M);
    let mut arguments = [Zeros, Zeros, Floats(5.0, 30.0), Floats(1.0, 100.0), Floats(0.25, 10.0)]
        .map(|contents| buffer(n, contents))
        .to_vec();
    arguments.extend([Float(0.02), Float(0.3)]);
    let black_scholes = Workload { results: 2, ..workload!(black_scholes, [n], [256], arguments) };

    let n = size.length(768, 8 * M);
    let scan = workload!(scan, [n], [256], [buffer(n, Zeros), buffer(n, Below(100)), Local(K)]);

    let n = size.side(48, 4000);
    let transpose =
        workload!(transpose, [n, n], [16, 16], [buffer(n * n, Zeros), buffer(n * n, UNIT), int(n)]);

    let (n, bytes) = (size.length(768, 64 * K), size.length(5000, 16 * M));
    let histogram =
        workload!(histogram, [n], [256], [buffer(256, Zeros), buffer(bytes / 4, Bits), int(bytes)]);

    let n = size.length(768, 256 * K);
    let entries = row_starts().nth(n).unwrap_or_default() as usize;
    let arguments =
        [(n, Zeros), (n + 1, RowStarts), (entries, Below(n as u32)), (entries, UNIT), (n, UNIT)];
    let spmv =
        workload!(spmv, [n], [256], arguments.map(|(words, contents)| buffer(words, contents)));

    let (n, rounds) = (size.length(512, M), size.fixed(5, 64));
    let mix_hash =
        workload!(mix_hash, [n], [256], [buffer(n, Zeros), buffer(n, Bits), int(rounds)]);

    let (n, centres) = (size.length(512, 256 * K), size.fixed(7, 32));
    let arguments =
        [buffer(n, Zeros), buffer(n * 16, UNIT), buffer(centres * 16, UNIT), int(16), int(centres)];
    let kmeans = workload!(kmeans, [n], [256], arguments);

    let compute_bound = |workload| Workload { compute_bound: true, ..workload };
    vec![
        saxpy,
        compute_bound(mandelbrot),
        gemm_naive,
        gemm_tiled,
        compute_bound(nbody),
        compute_bound(black_scholes),
        reduce,
        scan,
        convolve,
        transpose,
        histogram,
        spmv,
        compute_bound(mix_hash),
        kmeans,
    ]
}
