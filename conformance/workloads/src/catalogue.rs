//! How each kernel is launched.

use crate::data::Argument::{self, Float, Local};
use crate::data::Contents::{self, Below, Bits, Floats, RowStarts, Zeros};
use crate::data::{Array, row_starts};
use crate::{Workload, oracle};

const K: usize = 1 << 10;
const M: usize = 1 << 20;
const UNIT: Contents = Floats(0.0, 1.0);

/// How much data a workload has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// A few work-groups: little enough for an interpreter.
    Small,
    /// The size at which speed is measured.
    Usual,
    /// Ten times the data of that.
    Tenfold,
}

impl Size {
    fn length(self, small: usize, usual: usize) -> usize {
        match self {
            Self::Small => small,
            Self::Usual => usual,
            Self::Tenfold => usual * 10,
        }
    }

    /// The side of a square.
    fn side(self, small: usize, usual: usize) -> usize {
        match self {
            Self::Tenfold => (usual * usual * 10).isqrt().next_multiple_of(64),
            _ => self.length(small, usual),
        }
    }
}

fn buffer(words: usize, contents: Contents) -> Argument {
    Argument::Buffer(Array { words, contents, seed: 0 })
}

fn int(value: usize) -> Argument {
    Argument::Int(value.try_into().expect("every size fits an int"))
}

macro_rules! workload {
    ($name:ident, $global:expr, $local:expr, $arguments:expr) => {
        Workload {
            name: stringify!($name),
            source: include_str!(concat!("../../../kernels/", stringify!($name), ".cl")),
            compute_bound: false,
            global: $global.to_vec(),
            local: $local.to_vec(),
            arguments: seeded($arguments.to_vec()),
            results: 1,
            oracle: oracle::$name,
        }
    };
}

fn seeded(mut arguments: Vec<Argument>) -> Vec<Argument> {
    for (seed, argument) in (1..).zip(&mut arguments) {
        if let Argument::Buffer(array) = argument {
            array.seed = seed;
        }
    }
    arguments
}

impl Workload {
    /// All the workloads, at one size.
    pub fn all(size: Size) -> Vec<Self> {
        let n = size.length(768, 16 * M);
        let saxpy =
            workload!(saxpy, [n], [256], [buffer(n, UNIT), buffer(n, UNIT), Float(0.5), int(n)]);
        let reduce =
            workload!(reduce, [n], [256], [buffer(n / 256, Zeros), buffer(n, UNIT), Local(K)]);

        let n = size.side(64, 2 * K);
        let arguments = [buffer(n * n, Zeros), int(n), int(n), int(size.length(48, 256).min(256))];
        let mandelbrot = workload!(mandelbrot, [n, n], [64, 4], arguments);

        let (width, height) = (size.side(128, 2 * K), size.side(8, 2 * K));
        let n = width * height;
        let arguments =
            [buffer(n, Zeros), buffer(n, UNIT), buffer(25, UNIT), int(width), int(height)];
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
        let mut arguments =
            [Zeros, Zeros, Floats(5.0, 30.0), Floats(1.0, 100.0), Floats(0.25, 10.0)]
                .map(|contents| buffer(n, contents))
                .to_vec();
        arguments.extend([Float(0.02), Float(0.3)]);
        let black_scholes = Self { results: 2, ..workload!(black_scholes, [n], [256], arguments) };

        let n = size.length(768, 8 * M);
        let scan = workload!(scan, [n], [256], [buffer(n, Zeros), buffer(n, Below(100)), Local(K)]);

        let n = size.side(48, 4000);
        let transpose = workload!(
            transpose,
            [n, n],
            [16, 16],
            [buffer(n * n, Zeros), buffer(n * n, UNIT), int(n)]
        );

        let (n, bytes) = (size.length(768, 64 * K), size.length(5000, 16 * M));
        let histogram = workload!(
            histogram,
            [n],
            [256],
            [buffer(256, Zeros), buffer(bytes / 4, Bits), int(bytes)]
        );

        let n = size.length(768, 256 * K);
        let entries = row_starts().nth(n).unwrap_or_default() as usize;
        let arguments = [
            (n, Zeros),
            (n + 1, RowStarts),
            (entries, Below(n as u32)),
            (entries, UNIT),
            (n, UNIT),
        ];
        let spmv =
            workload!(spmv, [n], [256], arguments.map(|(words, contents)| buffer(words, contents)));

        let (n, rounds) = (size.length(512, M), size.length(5, 64).min(64));
        let mix_hash =
            workload!(mix_hash, [n], [256], [buffer(n, Zeros), buffer(n, Bits), int(rounds)]);

        let (n, centres) = (size.length(512, 256 * K), size.length(7, 32).min(32));
        let arguments = [
            buffer(n, Zeros),
            buffer(n * 16, UNIT),
            buffer(centres * 16, UNIT),
            int(16),
            int(centres),
        ];
        let kmeans = workload!(kmeans, [n], [256], arguments);

        let compute_bound = |workload| Self { compute_bound: true, ..workload };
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
}
