//! What the kernels of the core set must give.

use super::Expected;
use crate::Workload;

pub(crate) fn saxpy(w: &Workload) -> Expected {
    let a = w.number(2);
    Expected::floats(2e-7, w.floats(0).into_iter().zip(w.floats(1)).map(|(y, x)| a * x + y))
}

pub(crate) fn mandelbrot(w: &Workload) -> Expected {
    let (width, height, limit) = (w.global[0], w.global[1], w.number(3) as usize);
    let steps = (0..width * height).map(|pixel| {
        let real = -2.0 + 3.0 * (pixel % width) as f32 / width as f32;
        let imaginary = -1.25 + 2.5 * (pixel / width) as f32 / height as f32;
        let orbit = std::iter::successors(Some((0f32, 0f32)), |&(x, y)| {
            Some((x * x - y * y + real, 2.0 * x * y + imaginary))
        });
        orbit.take(limit).take_while(|(x, y)| x * x + y * y <= 4.0).count() as u32
    });
    // The error of a fused multiply-add grows with each step, at the edge of the set.
    Expected { outliers: if limit > 64 { 3e-3 } else { 5e-4 }, ..Expected::integers(steps) }
}

pub(crate) fn gemm_naive(w: &Workload) -> Expected {
    let (a, b, n) = (w.floats(1), w.floats(2), w.global[0]);
    let mut product = vec![0.0; n * n];
    for (sums, a_row) in product.chunks_mut(n).zip(a.chunks(n)) {
        for (factor, b_row) in a_row.iter().zip(b.chunks(n)) {
            sums.iter_mut().zip(b_row).for_each(|(sum, b)| *sum += factor * b);
        }
    }
    Expected::floats(1e-5, product)
}

pub(crate) use gemm_naive as gemm_tiled;

pub(crate) fn nbody(w: &Workload) -> Expected {
    let (numbers, softening) = (w.floats(1), w.number(3));
    let bodies = numbers.as_chunks::<4>().0;
    let pull = |me: &[f64; 4]| {
        let mut sum = [0.0; 4];
        for &[x, y, z, mass] in bodies {
            let gap = [x - me[0], y - me[1], z - me[2]];
            let squared = gap[0] * gap[0] + gap[1] * gap[1] + gap[2] * gap[2] + softening;
            let strength = mass / (squared * squared.sqrt());
            (0..3).for_each(|axis| sum[axis] += gap[axis] * strength);
        }
        sum
    };
    Expected::floats(5e-5, bodies.iter().flat_map(pull))
}

pub(crate) fn black_scholes(w: &Workload) -> Expected {
    let (spots, strikes, terms) = (w.floats(2), w.floats(3), w.floats(4));
    let (rate, volatility) = (w.number(5), w.number(6));
    let normal = |x: f64| 0.5 + 0.5 * libm::erf(x / std::f64::consts::SQRT_2);
    // A sign of 1 prices a call, and -1 a put.
    let price = |sign: f64, option: usize| {
        let (spot, strike, years) = (spots[option], strikes[option], terms[option]);
        let deviation = volatility * years.sqrt();
        let d = ((spot / strike).ln() + rate * years) / deviation + deviation / 2.0;
        let present = strike * (-rate * years).exp();
        sign * (spot * normal(sign * d) - present * normal(sign * (d - deviation)))
    };
    let prices = |sign| (0..spots.len()).map(move |option| price(sign, option));
    Expected::floats(5e-6, prices(1.0).chain(prices(-1.0)))
}

pub(crate) fn reduce(w: &Workload) -> Expected {
    Expected::floats(1e-6, w.floats(1).chunks(w.local[0]).map(|group| group.iter().sum()))
}

pub(crate) fn scan(w: &Workload) -> Expected {
    let mut values = w.words(1);
    for group in values.chunks_mut(w.local[0]) {
        (1..group.len()).for_each(|at| group[at] += group[at - 1]);
    }
    Expected::integers(values)
}

pub(crate) fn convolve(w: &Workload) -> Expected {
    let (image, taps, width, height) = (w.floats(1), w.floats(2), w.global[0], w.global[1]);
    let filter = |pixel: usize| {
        let weighted = taps.iter().enumerate().map(|(tap, weight)| {
            let x = (pixel % width + tap % 5).saturating_sub(2).min(width - 1);
            let y = (pixel / width + tap / 5).saturating_sub(2).min(height - 1);
            weight * image[y * width + x]
        });
        weighted.sum()
    };
    Expected::floats(2e-6, (0..width * height).map(filter))
}

pub(crate) fn transpose(w: &Workload) -> Expected {
    let (matrix, n) = (w.floats(1), w.global[0]);
    Expected::floats(0.0, (0..n * n).map(|at| matrix[at % n * n + at / n]))
}

pub(crate) fn histogram(w: &Workload) -> Expected {
    let mut bins = [0; 256];
    w.bytes(1).into_iter().for_each(|byte| bins[usize::from(byte)] += 1);
    Expected::integers(bins)
}

pub(crate) fn spmv(w: &Workload) -> Expected {
    let (starts, columns, values, x) = (w.words(1), w.words(2), w.floats(3), w.floats(4));
    let row = |ends: &[u32]| {
        (ends[0] as usize..ends[1] as usize).map(|at| values[at] * x[columns[at] as usize]).sum()
    };
    Expected::floats(2e-6, starts.windows(2).map(row))
}

pub(crate) fn mix_hash(w: &Workload) -> Expected {
    let rounds = w.number(2) as u32;
    Expected::integers(w.words(1).into_iter().map(|input| {
        let mut state =
            [1u32, 2, 3, 4, 5, 6, 7, 8].map(|k| k.wrapping_mul(0x9e37_79b9).wrapping_add(input));
        for round in 0..rounds {
            for k in 0..8 {
                let sum = state[k].wrapping_add(state[(k + 1) % 8]);
                state[k] = sum.rotate_left(7) ^ (state[(k + 3) % 8] & !sum) ^ round;
            }
        }
        state.into_iter().fold(0, |hash, word| hash ^ word)
    }))
}

pub(crate) fn kmeans(w: &Workload) -> Expected {
    let (points, centres, dimensions) = (w.floats(1), w.floats(2), w.number(3) as usize);
    let nearest = |point: &[f64]| {
        let distance =
            |centre: &[f64]| point.iter().zip(centre).map(|(p, c)| (p - c) * (p - c)).sum::<f64>();
        let distances = centres.chunks(dimensions).map(distance).zip(0..);
        distances.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |(_, centre)| centre)
    };
    // Two centres can be nearer to a tie than floats can tell.
    Expected { outliers: 2e-5, ..Expected::integers(points.chunks(dimensions).map(nearest)) }
}
