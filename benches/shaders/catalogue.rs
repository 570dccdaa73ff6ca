//! The shaders, with their grids and their data.

use std::path::{Path, PathBuf};

/// A shader whose bindings are storage buffers from 0 on. The first takes the results.
pub struct Case {
    pub name: &'static str,
    /// Work-items, in whole groups.
    pub global: [usize; 2],
    pub buffers: Vec<Data>,
    pub push_constants: Vec<u32>,
}

/// So many words.
#[derive(Clone, Copy)]
pub enum Data {
    /// From 0 to 1.
    Floats(usize),
    Integers(usize),
}

impl Data {
    /// The same for the same `seed`.
    pub fn words(self, seed: usize) -> Vec<u32> {
        let mut random = fastrand::Rng::with_seed(seed as u64);
        match self {
            Self::Floats(count) => (0..count).map(|_| random.f32().to_bits()).collect(),
            Self::Integers(count) => (0..count).map(|_| random.u32(..)).collect(),
        }
    }
}

impl Case {
    pub fn source(&self) -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../kernels/{}.comp", self.name))
    }

    /// Fails unless two runs have the same integers, or floats within a thousandth of the largest.
    pub fn compare(&self, ours: &[u32], theirs: &[u32]) -> Result<(), String> {
        let largest = theirs.iter().fold(0f32, |most, &bits| most.max(f32::from_bits(bits).abs()));
        let agree = |(&x, &y): (&u32, &u32)| match self.buffers[0] {
            Data::Floats(_) => (f32::from_bits(x) - f32::from_bits(y)).abs() <= 1e-3 * largest,
            Data::Integers(_) => x == y,
        };
        match ours.iter().zip(theirs).position(|pair| !agree(pair)) {
            Some(at) => Err(format!("word {at} is {:#x}, not {:#x}", ours[at], theirs[at])),
            None if theirs == self.buffers[0].words(0) => Err("nothing was written".into()),
            None => Ok(()),
        }
    }
}

pub fn all() -> Vec<Case> {
    use Data::{Floats, Integers};
    const K: usize = 1 << 10;
    const M: usize = 1 << 20;
    let case = |name, global, buffers: &[Data], push_constants: &[u32]| Case {
        name,
        global,
        buffers: buffers.into(),
        push_constants: push_constants.into(),
    };
    let float = f32::to_bits;
    vec![
        case("saxpy", [8 * M, 1], &[Floats(8 * M); 2], &[float(0.5)]),
        case("transpose", [2 * K; 2], &[Floats(4 * M); 2], &[2048]),
        case("reduce", [4 * M, 1], &[Floats(16 * K), Floats(4 * M)], &[]),
        case("scan", [2 * M, 1], &[Integers(2 * M); 2], &[]),
        case("histogram", [64 * K, 1], &[Integers(256), Integers(4 * M)], &[]),
        case("blur", [K, K], &[Floats(4 * M), Integers(M)], &[1024, 1024]),
        case("gemm", [512, 512], &[Floats(M / 4); 3], &[512]),
        case(
            "matvec_bytes",
            [32 * 4 * K, 1],
            &[Floats(4 * K), Integers(4 * M), Floats(4 * K)],
            &[],
        ),
        case("softmax", [64 * 4 * K, 1], &[Floats(4 * M); 2], &[1024]),
        case("mandelbrot", [K, K], &[Integers(M)], &[1024, float(3.0 / 1024.0)]),
        case("nbody", [4 * K, 1], &[Floats(16 * K); 2], &[]),
        case("skinning", [M / 2, 1], &[Floats(4 * M), Floats(4 * M), Floats(K)], &[]),
        case("tone_map", [M, 1], &[Floats(4 * M); 2], &[float(1.5), float(2.2)]),
        case("ray_march", [512, 512], &[Floats(M / 4)], &[512]),
    ]
}
