//! The launches of the set that is kept out of tuning.

use super::{K, M, Size, UNIT, buffer, doubles, int, seeded};
use crate::data::Argument::{Double, Float, Int};
use crate::data::Contents::{Below, Bits, Floats, Zeros};
use crate::oracle::held_out as oracle;
use crate::{Set, Workload};

const SET: Set = Set::HeldOut;

pub(super) fn all(size: Size) -> Vec<Workload> {
    let (width, height) = (size.side(28, 1920), size.side(18, 1080));
    let [out, image] = [Zeros, Bits].map(|contents| buffer(width * height / 4, contents));
    let global = [width, height].map(|side| side.next_multiple_of(16));
    let median = workload!(median, global, [16, 16], [out, image, int(width), int(height)]);

    let (nx, ny, nz) = (size.fixed(20, 160), size.fixed(8, 160), size.length(7, 160));
    let grid = doubles(nx * ny * nz, -1.0, 1.0);
    let arguments = [grid, grid, grid, int(nx), int(ny), int(nz), Double(0.4)];
    let wave3d = workload!(wave3d, [nx, ny, nz], [], arguments);

    let (n, stage) = (size.length(K, 16 * M), size.fixed(7, 12));
    let arguments = [buffer(n, Zeros), buffer(n, Bits), int(stage), Int(5)];
    let sort_step = workload!(sort_step, [n / 2], [256], arguments);

    let (n, count) = (size.length(200, 60_000), size.fixed(6, 32));
    let arguments = [
        buffer(4 * n, Zeros),
        buffer(8 * n, UNIT),
        buffer(count * n, Below(n as u32)),
        int(count),
        int(n),
        Float(0.8),
    ];
    let sph_force = workload!(sph_force, [n.next_multiple_of(128)], [128], arguments);

    let (n, count) = (size.length(300, 20_000), size.fixed(6, 256));
    let (sum, place) = (buffer(n, UNIT), buffer(n, Floats(-0.5, 0.5)));
    let samples = buffer(4 * count, Floats(-4.0, 4.0));
    let arguments = [sum, sum, place, place, place, samples, int(count), int(n)];
    let mri_q = workload!(mri_q, [n.next_multiple_of(256)], [256], arguments);
    let mri_q = Workload { results: 2, ..mri_q };

    let (n, dimensions) = (size.length(70, 50_000), size.fixed(21, 200));
    let [rows, query] = [n, 1].map(|rows| buffer(rows * dimensions, Floats(-1.0, 1.0)));
    let arguments = [buffer(n, Zeros), rows, query, int(dimensions), int(n)];
    let similarity = workload!(similarity, [n.div_ceil(32) * 64], [64], arguments);
    let similarity = Workload { needs_opencl_c_3: true, ..similarity };

    vec![median, wave3d, sort_step, sph_force, mri_q, similarity]
}
