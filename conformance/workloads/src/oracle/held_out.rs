//! What the kernels that are kept out of tuning must give.

use std::array::from_fn;
use std::f64::consts::TAU;

use super::{Expected, dot, strides_within};
use crate::Workload;

pub(crate) fn median(w: &Workload) -> Expected {
    let (image, width, height) = (w.bytes(1), w.count(2), w.count(3));
    let middle = |pixel: usize| {
        let mut window: [u8; 9] = from_fn(|tap| {
            let x = (pixel % width + tap % 3).saturating_sub(1).min(width - 1);
            let y = (pixel / width + tap / 3).saturating_sub(1).min(height - 1);
            image[y * width + x]
        });
        window.sort_unstable();
        window[4]
    };
    Expected::bytes(0, (0..image.len()).map(middle))
}

pub(crate) fn wave3d(w: &Workload) -> Expected {
    let (now, before, sides) = (w.doubles(1), w.doubles(2), [3, 4, 5].map(|at| w.count(at)));
    Expected::doubles((0..now.len()).map(|at| {
        let Some(strides) = strides_within(at, sides, 2) else { return 0.0 };
        let pair = |gap: usize| now[at - gap] + now[at + gap];
        let curvature = |stride| (16.0 * pair(stride) - pair(2 * stride) - 30.0 * now[at]) / 12.0;
        let laplacian: f64 = strides.into_iter().map(curvature).sum();
        2.0 * now[at] - before[at] + w.number(6).powi(2) * laplacian
    }))
}

pub(crate) fn sort_step(w: &Workload) -> Expected {
    let (keys, run, gap) = (w.words(1), 2 << w.count(2), 1 << (w.count(2) - w.count(3)));
    Expected::integers((0..keys.len()).map(|at| {
        let keep = if (at & run == 0) == (at & gap == 0) { u32::min } else { u32::max };
        keep(keys[at], keys[at ^ gap])
    }))
}

pub(crate) fn sph_force(w: &Workload) -> Expected {
    let (numbers, neighbours, radius) = (w.floats(1), w.words(2), w.number(5));
    let particles = numbers.as_chunks::<8>().0;
    let mut forces = vec![[0.0; 4]; particles.len()];
    for (entry, &neighbour) in neighbours.iter().enumerate() {
        let at = entry % particles.len();
        let (me, other) = (particles[at], particles[neighbour as usize]);
        let gap: [f64; 3] = from_fn(|axis| me[axis] - other[axis]);
        let distance = dot(&gap, &gap).sqrt();
        if distance == 0.0 {
            continue;
        }
        let (overlap, pressure) = ((radius - distance).max(0.0), (me[3] + other[3]) / 2.0);
        for axis in 0..3 {
            let push = pressure * overlap * gap[axis] / distance;
            forces[at][axis] +=
                other[7] * overlap * (push + 0.1 * (other[4 + axis] - me[4 + axis]));
        }
    }
    Expected::floats(2e-5, forces.into_flattened())
}

pub(crate) fn mri_q(w: &Workload) -> Expected {
    let [mut real, mut imaginary, x, y, z, samples] = from_fn(|argument| w.floats(argument));
    for voxel in 0..real.len() {
        for sample in samples.chunks(4) {
            let (sin, cos) = (TAU * dot(&sample[..3], &[x[voxel], y[voxel], z[voxel]])).sin_cos();
            real[voxel] += sample[3] * cos;
            imaginary[voxel] += sample[3] * sin;
        }
    }
    Expected::floats(5e-5, real.into_iter().chain(imaginary))
}

pub(crate) fn similarity(w: &Workload) -> Expected {
    let (rows, query) = (w.floats(1), w.floats(2));
    let cosine = |row| dot(row, &query) / (dot(row, row) * dot(&query, &query)).sqrt();
    Expected::floats(2e-5, rows.chunks(query.len()).map(cosine))
}
