//! The launches of the wider set.

use super::{K, M, Size, UNIT, buffer, doubles, int, seeded};
use crate::data::Argument::{Double, Float, Int, Local};
use crate::data::Contents::{Below, Bits, Flags, Floats, RowStarts, Spans, Zeros};
use crate::data::row_starts;
use crate::oracle::wider as oracle;
use crate::{Set, Workload};

const SET: Set = Set::Wider;

pub(super) fn all(size: Size) -> Vec<Workload> {
    let n = size.side(36, 1800);
    let [out, temperature, power] =
        [(0.0, 0.0), (320.0, 345.0), (0.0, 1.0)].map(|(low, high)| doubles(n * n, low, high));
    let arguments = [out, temperature, power, int(n), int(n), Double(0.3)];
    let hotspot = workload!(hotspot, [n.next_multiple_of(16); 2], [16, 16], arguments);

    let (nx, ny, nz) = (size.side(40, 400), size.side(7, 400), size.fixed(5, 64));
    let [out, grid] = [Zeros, UNIT].map(|contents| buffer(nx * ny * nz, contents));
    let arguments = [out, grid, int(nx), int(ny), int(nz), Float(0.2), Float(0.15)];
    let global = [nx.next_multiple_of(32), ny.next_multiple_of(4)];
    let stencil3d = workload!(stencil3d, global, [32, 4], arguments);

    let n = size.length(K, 512 * K);
    let bitonic_local =
        workload!(bitonic_local, [n / 2], [256], [buffer(n, Zeros), buffer(n, Bits)]);

    let (n, span) = (size.length(K, 4 * M), size.fixed(16, 256));
    let arguments = [buffer(2 * n, Zeros), buffer(2 * n, Floats(-1.0, 1.0)), int(span)];
    let fft_pass = workload!(fft_pass, [n / 4], [64], arguments);

    let n = size.length(500, 500_000);
    let edges = row_starts().nth(n).unwrap_or_default() as usize;
    let arguments = [
        buffer(n, Zeros),
        buffer(n, Zeros),
        buffer(2 * n, Spans),
        buffer(edges, Below(n as u32)),
        buffer(n / 4, Flags(5)),
        buffer(n / 4, Flags(2)),
        Int(6),
        int(n),
    ];
    let bfs_step = workload!(bfs_step, [n.next_multiple_of(256)], [256], arguments);
    let bfs_step = Workload { results: 2, ..bfs_step };

    let (width, height) = (size.side(60, 2560), size.side(9, 1440));
    let [out, image] = [Zeros, Bits].map(|contents| buffer(width * height, contents));
    let sobel = workload!(sobel, [width, height], [], [out, image, int(width), int(height)]);

    let n = size.side(70, 3000);
    let arguments = [buffer(n, UNIT), buffer(n * n, UNIT), buffer(n, UNIT), int(n)];
    let matvec_rows = workload!(matvec_rows, [n.next_multiple_of(32)], [32], arguments);
    let matvec_columns = workload!(matvec_columns, [n.next_multiple_of(256)], [256], arguments);

    let (n, rows) = (size.length(600, 400_000), size.fixed(4, 20));
    let arguments = [
        buffer(n, Zeros),
        buffer(n, Below(100)),
        buffer(n * rows, Below(10)),
        int(n),
        int(rows),
        Local(K),
        Local(K),
    ];
    let pathfinder = workload!(pathfinder, [n.div_ceil(256 - 2 * rows) * 256], [256], arguments);

    let n = size.length(256, 64 * K);
    let arguments = [buffer(n, Zeros), Int(2027), int(size.fixed(10, 256))];
    let monte_carlo = workload!(monte_carlo, [n], [128], arguments);

    // The table's entries are 16 apart on average.
    let (n, length) = (size.length(500, 250_000), size.length(300, 1_000_000));
    let keys = buffer(n, Below(16 * length as u32));
    let arguments = [buffer(n, Zeros), buffer(length, RowStarts), keys, int(length), int(n)];
    let binary_search = workload!(binary_search, [n], [], arguments);

    let (rows, columns) = (size.length(3, 4 * K), size.fixed(300, 1000));
    let [out, scores] = [Zeros, Floats(-8.0, 8.0)].map(|contents| buffer(rows * columns, contents));
    let softmax = workload!(softmax, [rows * 128], [128], [out, scores, int(columns)]);
    let softmax = Workload { needs_opencl_c_3: true, ..softmax };

    vec![
        hotspot,
        stencil3d,
        bitonic_local,
        fft_pass,
        bfs_step,
        sobel,
        matvec_rows,
        matvec_columns,
        pathfinder,
        monte_carlo,
        binary_search,
        softmax,
    ]
}
