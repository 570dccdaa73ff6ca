//! Seeded inputs. They are written in place, so that a measure of memory sees the buffers alone.

use fastrand::Rng;

use crate::Workload;

/// One argument of a launch.
#[derive(Clone, Copy, Debug)]
pub enum Argument {
    /// An `int` or a `uint`.
    Int(i32),
    /// A `float`.
    Float(f32),
    /// Bytes of local memory.
    Local(usize),
    /// A buffer.
    Buffer(Array),
}

/// What a buffer of 32-bit words holds before the launch.
#[derive(Clone, Copy, Debug)]
pub struct Array {
    pub(crate) words: usize,
    pub(crate) contents: Contents,
    pub(crate) seed: u64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Contents {
    Zeros,
    Bits,
    Floats(f32, f32),
    Below(u32),
    /// Where each row of a sparse matrix starts, and where the last one ends.
    RowStarts,
}

/// The number of entries before each row, without end.
pub(crate) fn row_starts() -> impl Iterator<Item = u32> {
    let mut rng = Rng::with_seed(0);
    std::iter::successors(Some(0), move |start| Some(start + rng.u32(4..=28)))
}

impl Array {
    /// Its size.
    pub fn bytes(&self) -> usize {
        self.words * 4
    }

    /// Writes it to `bytes`.
    pub fn fill(&self, bytes: &mut [u8]) {
        let (mut rng, mut starts) = (Rng::with_seed(self.seed), row_starts());
        for word in bytes.as_chunks_mut().0 {
            *word = u32::to_ne_bytes(match self.contents {
                Contents::Zeros => 0,
                Contents::Bits => rng.u32(..),
                Contents::Floats(low, high) => (low + (high - low) * rng.f32()).to_bits(),
                Contents::Below(limit) => rng.u32(..limit),
                Contents::RowStarts => starts.next().unwrap_or_default(),
            });
        }
    }
}

/// The arguments as an oracle reads them.
impl Workload {
    pub(crate) fn bytes(&self, argument: usize) -> Vec<u8> {
        let Argument::Buffer(array) = self.arguments[argument] else {
            panic!("argument {argument} of {} is not a buffer", self.name)
        };
        let mut bytes = vec![0; array.bytes()];
        array.fill(&mut bytes);
        bytes
    }

    pub(crate) fn words(&self, argument: usize) -> Vec<u32> {
        self.bytes(argument).as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word)).collect()
    }

    pub(crate) fn floats(&self, argument: usize) -> Vec<f64> {
        self.words(argument).into_iter().map(|word| f32::from_bits(word).into()).collect()
    }

    pub(crate) fn number(&self, argument: usize) -> f64 {
        match self.arguments[argument] {
            Argument::Int(value) => value.into(),
            Argument::Float(value) => value.into(),
            _ => panic!("argument {argument} of {} is not a number", self.name),
        }
    }
}
