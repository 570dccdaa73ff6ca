//! Seeded inputs. They are written in place, so that a measure of memory sees the buffers alone.

use std::iter::repeat_with;

use fastrand::Rng;

use crate::Workload;

/// One argument of a launch.
#[derive(Clone, Copy, Debug)]
pub enum Argument {
    /// An `int` or a `uint`.
    Int(i32),
    /// A `float`.
    Float(f32),
    /// A `double`.
    Double(f64),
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
    /// Each takes two words.
    Doubles(f64, f64),
    Below(u32),
    /// Bytes, of which one in so many is 1 and the rest are 0.
    Flags(u8),
    /// Where each row of a sparse matrix starts, and where the last one ends.
    RowStarts,
    /// The start and the length of each of those rows.
    Spans,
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
        let mut rng = Rng::with_seed(self.seed);
        match self.contents {
            Contents::Zeros => bytes.fill(0),
            Contents::Bits => write(bytes, repeat_with(|| rng.u32(..).to_ne_bytes())),
            Contents::Floats(low, high) => {
                write(bytes, repeat_with(|| (low + (high - low) * rng.f32()).to_ne_bytes()));
            }
            Contents::Doubles(low, high) => {
                write(bytes, repeat_with(|| (low + (high - low) * rng.f64()).to_ne_bytes()));
            }
            Contents::Below(limit) => write(bytes, repeat_with(|| rng.u32(..limit).to_ne_bytes())),
            Contents::Flags(odds) => bytes.fill_with(|| u8::from(rng.u8(..odds) == 0)),
            Contents::RowStarts => write(bytes, row_starts().map(u32::to_ne_bytes)),
            Contents::Spans => {
                let ends = row_starts().zip(row_starts().skip(1));
                write(
                    bytes,
                    ends.flat_map(|(start, end)| [start, end - start]).map(u32::to_ne_bytes),
                );
            }
        }
    }
}

fn write<const SIZE: usize>(bytes: &mut [u8], values: impl Iterator<Item = [u8; SIZE]>) {
    bytes.as_chunks_mut().0.iter_mut().zip(values).for_each(|(place, value)| *place = value);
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

    pub(crate) fn doubles(&self, argument: usize) -> Vec<f64> {
        self.bytes(argument).as_chunks().0.iter().map(|&bytes| f64::from_ne_bytes(bytes)).collect()
    }

    pub(crate) fn count(&self, argument: usize) -> usize {
        self.number(argument) as usize
    }

    pub(crate) fn number(&self, argument: usize) -> f64 {
        match self.arguments[argument] {
            Argument::Int(value) => value.into(),
            Argument::Float(value) => value.into(),
            Argument::Double(value) => value,
            _ => panic!("argument {argument} of {} is not a number", self.name),
        }
    }
}
