//! What the handles of a CPU target stand for, and the addresses that they resolve to.

use std::sync::Arc;

use super::transfer::Rows;
use super::{Builtin, Engine, Memory, object};
use crate::{ImageInfo, Pitched, Place, Region, Result};

pub(super) enum Kernel<E: Engine> {
    Compiled { module: Arc<E::Module>, index: usize },
    Builtin(&'static Builtin),
}

/// Texels in rows and slices.
pub(super) struct Image {
    pub info: ImageInfo,
    memory: Arc<Memory>,
    offset: usize,
    pitches: [usize; 2],
}

impl Image {
    /// # Safety
    /// The storage's buffer is a live one of a `CpuTarget`.
    pub unsafe fn new(info: ImageInfo, storage: Option<&Pitched>) -> Result<Self> {
        if let Some(&Pitched { region, pitches }) = storage {
            // SAFETY: such a handle is a `Memory`.
            let memory = unsafe { object(region.buffer.0) };
            let (offset, pitches) = (region.offset as usize, pitches.map(|pitch| pitch as usize));
            return Ok(Self { info, memory, offset, pitches });
        }
        let [width, height, depth] = info.size.map(|side| side as usize);
        let row = width * info.format.bytes as usize;
        let memory = Arc::new(Memory::new(row * height * depth)?);
        Ok(Self { info, memory, offset: 0, pitches: [row, row * height] })
    }

    pub fn texel_bytes(&self) -> usize {
        self.info.format.bytes as usize
    }

    /// Its rows from the texel `origin` on.
    pub fn rows(&self, origin: [u64; 3]) -> Rows {
        let ([x, y, z], pitches) = (origin.map(|index| index as usize), self.pitches);
        let offset = self.offset + x * self.texel_bytes() + y * pitches[0] + z * pitches[1];
        Rows { first: self.memory.address().wrapping_add(offset), pitches }
    }
}

/// # Safety
/// The region's buffer is a live one of a `CpuTarget`.
pub(super) unsafe fn address(region: Region) -> *mut u8 {
    // SAFETY: such a handle is a `Memory`.
    unsafe { object::<Memory>(region.buffer.0) }.address().wrapping_add(region.offset as usize)
}

/// The rows of a place, and the size of a texel if it is an image, or else 1.
///
/// # Safety
/// The place's handle is a live one of a `CpuTarget`.
pub(super) unsafe fn rows(place: Place) -> (Rows, usize) {
    let plain = |first, pitches: [u64; 2]| Rows { first, pitches: pitches.map(|p| p as usize) };
    match place {
        Place::Host { address, pitches } => (plain(address, pitches), 1),
        // SAFETY: the caller vouches for the handle.
        Place::Buffer(buffer) => (plain(unsafe { address(buffer.region) }, buffer.pitches), 1),
        Place::Image { image, origin } => {
            // SAFETY: such a handle is an `Image`.
            let image = unsafe { object::<Image>(image.0) };
            (image.rows(origin), image.texel_bytes())
        }
    }
}
