//! What the kernels of the wider set must give.

use std::f64::consts::TAU;

use super::Expected;
use crate::Workload;

pub(crate) fn hotspot(w: &Workload) -> Expected {
    let (heat, power, step) = (w.doubles(1), w.doubles(2), w.number(5));
    let (columns, rows) = (w.count(3), w.count(4));
    Expected::doubles((0..columns * rows).map(|at| {
        let (x, y) = (at % columns, at / columns);
        let flow =
            |x: usize, y: usize| heat[y.min(rows - 1) * columns + x.min(columns - 1)] - heat[at];
        let across = flow(x.saturating_sub(1), y) + flow(x + 1, y);
        let along = flow(x, y.saturating_sub(1)) + flow(x, y + 1);
        heat[at] + step * (power[at] + 0.1 * across + 0.15 * along + 0.002 * (300.0 - heat[at]))
    }))
}

pub(crate) fn stencil3d(w: &Workload) -> Expected {
    let (grid, sides) = (w.floats(1), [2, 3, 4].map(|at| w.count(at)));
    let point = |at: usize| {
        let Some(strides) = super::strides_within(at, sides, 1) else { return 0.0 };
        let around: f64 = strides.iter().map(|stride| grid[at - stride] + grid[at + stride]).sum();
        w.number(6) * around - w.number(5) * grid[at]
    };
    Expected::floats(2e-6, (0..grid.len()).map(point))
}

pub(crate) fn bitonic_local(w: &Workload) -> Expected {
    let mut keys = w.words(1);
    keys.chunks_mut(2 * w.local[0]).for_each(<[u32]>::sort_unstable);
    Expected::integers(keys)
}

pub(crate) fn fft_pass(w: &Workload) -> Expected {
    let (numbers, span) = (w.floats(1), w.count(2));
    let (input, joined) = (numbers.as_chunks::<2>().0, 4 * span);
    let term = |at: usize| {
        let (first, frequency) = (at / joined * span + at % span, at % joined);
        (0..4).fold([0.0; 2], |sum, part| {
            let [real, imaginary] = input[first + part * input.len() / 4];
            let (sin, cos) = (-TAU * (part * frequency) as f64 / joined as f64).sin_cos();
            [sum[0] + real * cos - imaginary * sin, sum[1] + real * sin + imaginary * cos]
        })
    };
    Expected::floats(5e-6, (0..input.len()).flat_map(term))
}

pub(crate) fn bfs_step(w: &Workload) -> Expected {
    let (nodes, targets, frontier, visited) = (w.words(2), w.words(3), w.bytes(4), w.bytes(5));
    let mut reached = vec![0; frontier.len()];
    for (&[first, count], _) in nodes.as_chunks().0.iter().zip(frontier).filter(|(_, f)| *f != 0) {
        for &target in &targets[first as usize..][..count as usize] {
            reached[target as usize] = u32::from(visited[target as usize] == 0);
        }
    }
    let costs = reached.iter().map(|reached| reached * (w.count(6) as u32 + 1));
    Expected::integers(costs.chain(reached.iter().copied()))
}

pub(crate) fn sobel(w: &Workload) -> Expected {
    let (image, width, height) = (w.bytes(1), w.count(2), w.count(3));
    let strength = |at: usize| {
        let (x, y) = (at / 4 % width, at / 4 / width);
        if x == 0 || y == 0 || x == width - 1 || y == height - 1 {
            return 0;
        }
        let slope = |along: usize, across: usize| {
            let rise = |at: usize| f64::from(image[at + along]) - f64::from(image[at - along]);
            rise(at - across) + 2.0 * rise(at) + rise(at + across)
        };
        (slope(4, 4 * width).hypot(slope(4 * width, 4)) / 2.0) as u8
    };
    // A square root may fall just short of a whole number.
    Expected::bytes(1, (0..image.len()).map(strength))
}

pub(crate) fn matvec_rows(w: &Workload) -> Expected {
    let (y, a, x) = (w.floats(0), w.floats(1), w.floats(2));
    let sums = a.chunks(x.len()).zip(y).map(|(row, y)| y + super::dot(row, &x));
    Expected::floats(2e-5, sums)
}

pub(crate) fn matvec_columns(w: &Workload) -> Expected {
    let (a, x) = (w.floats(1), w.floats(2));
    let mut sums = vec![0.0; x.len()];
    for (row, factor) in a.chunks(x.len()).zip(&x) {
        sums.iter_mut().zip(row).for_each(|(sum, a)| *sum += factor * a);
    }
    Expected::floats(2e-5, sums)
}

pub(crate) fn pathfinder(w: &Workload) -> Expected {
    let columns = w.count(3);
    Expected::integers(w.words(2).chunks(columns).fold(w.words(1), |costs, wall| {
        let cheapest = |x: usize| {
            costs[x.saturating_sub(1)].min(costs[x]).min(costs[(x + 1).min(columns - 1)])
        };
        (0..columns).map(|x| cheapest(x) + wall[x]).collect()
    }))
}

pub(crate) fn monte_carlo(w: &Workload) -> Expected {
    let split_mix = |index: u64| {
        let rounds = [(30, 0xbf58_476d_1ce4_e5b9), (27, 0x94d0_49bb_1331_11eb), (31, 1)];
        let start = index.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        rounds.iter().fold(start, |z, &(shift, factor)| (z ^ (z >> shift)).wrapping_mul(factor))
    };
    Expected::integers((0..w.global[0] as u64).map(|item| {
        let stream = ((w.count(1) as u64) << 32) + 2 * item;
        let (mut a, mut b) = (split_mix(stream), split_mix(stream + 1));
        let mut square = || {
            let bits = a.wrapping_mul(5).rotate_left(7).wrapping_mul(9);
            b ^= a;
            (a, b) = (a.rotate_left(24) ^ b ^ (b << 16), b.rotate_left(37));
            (bits >> 33).pow(2)
        };
        (0..w.count(2)).map(|_| u32::from(square() + square() < 1 << 62)).sum()
    }))
}

pub(crate) fn binary_search(w: &Workload) -> Expected {
    let table = w.words(1);
    let find = |key: &u32| table.binary_search(key).map_or(u32::MAX, |at| at as u32);
    Expected::integers(w.words(2).iter().map(find))
}

pub(crate) fn softmax(w: &Workload) -> Expected {
    let scores = w.floats(1);
    let shares = scores.chunks(w.count(2)).flat_map(|row| {
        let total: f64 = row.iter().map(|score| score.exp()).sum();
        row.iter().map(move |score| score.exp() / total)
    });
    Expected::floats(5e-6, shares)
}
