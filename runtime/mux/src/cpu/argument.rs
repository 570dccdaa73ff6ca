//! An argument as a CPU's kernel gets it.

use crate::{ImageInfo, Sampler};

/// An argument with its handle resolved.
#[derive(Debug)]
#[non_exhaustive]
pub enum Argument {
    /// The bytes of a value.
    Value(Box<[u8]>),
    /// Memory. A null buffer has size 0.
    Buffer {
        /// Its first byte.
        address: *mut u8,
        /// Its size in bytes.
        size: usize,
    },
    /// This many bytes of local memory for each group.
    Local(usize),
    /// An image, if the engine's [`EXTRAS`](super::Engine::EXTRAS) have them.
    Image {
        /// Its first texel.
        address: *mut u8,
        /// Its shape and format.
        info: ImageInfo,
        /// The bytes from one row to the next, and from one slice to the next.
        pitches: [usize; 2],
    },
    /// A sampler, likewise.
    Sampler(Sampler),
    /// A pointer with no bounds, likewise.
    Address(*mut u8),
}
