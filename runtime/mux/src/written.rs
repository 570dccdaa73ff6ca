//! What targets share whose kernels `raddle-kernel` writes for a driver: images that lie in
//! buffers, the arguments of a launch as facts, and a look at the modules that need no writing.

use std::ptr::null_mut;
use std::sync::Arc;

use raddle_kernel::image::ImageLayout;
use raddle_kernel::launch;
use raddle_kernel::passes::images::{Bindings, Descriptors};
use raddle_kernel::portable::{MAX_ALIGNMENT, Operand};
use smallvec::SmallVec;

use crate::counted::object;
use crate::{Argument, DeviceInfo, Error, ErrorKind, ImageInfo, Pitched, Place, Region, Result};

/// Sets the limits of images. One is a buffer to the driver, so they are only the host's.
pub fn limit_images(info: &mut DeviceInfo) {
    (info.max_image_side, info.max_volume_side, info.max_image_layers) =
        (1 << 16, 1 << 12, 1 << 12);
    info.max_buffer_texels = 1 << 30;
}

/// Texels in a buffer of type `B`. Here and below, the handle of a buffer is a
/// [counted](crate::counted) `B`, and that of an image is a counted one of these.
#[derive(Debug)]
pub struct Image<B> {
    buffer: Arc<B>,
    offset: u64,
    layout: ImageLayout,
}

impl<B> Image<B> {
    /// An image in `storage`, or else in the zeros that `allocate` gives.
    ///
    /// # Safety
    /// The storage's handle is live.
    pub unsafe fn new(
        info: &ImageInfo,
        storage: Option<&Pitched>,
        allocate: impl FnOnce(u64) -> Result<B>,
    ) -> Result<Self> {
        let mut layout = ImageLayout::try_from(*info)?;
        let Some(&Pitched { region, pitches }) = storage else {
            let buffer = Arc::new(allocate(layout.bytes().unwrap_or(u64::MAX))?);
            return Ok(Self { buffer, offset: 0, layout });
        };
        layout.pitch = pitches;
        // SAFETY: the caller vouches for the handle.
        Ok(Self { buffer: unsafe { object(region.buffer.0) }, offset: region.offset, layout })
    }
}

/// The first byte of a block.
#[derive(Debug)]
pub enum Start<B> {
    /// At this address of the host's.
    Host(*mut u8),
    /// At this offset in a buffer.
    Buffer(Arc<B>, u64),
}

/// Where a block starts; its pitches; and the size of a texel if it is in an image, or else 1.
///
/// # Safety
/// The handle is live.
pub unsafe fn locate<B>(place: Place) -> (Start<B>, [u64; 2], u64) {
    match place {
        Place::Host { address, pitches } => (Start::Host(address), pitches, 1),
        Place::Buffer(Pitched { region, pitches }) => {
            // SAFETY: the caller vouches for the handle.
            (Start::Buffer(unsafe { object(region.buffer.0) }, region.offset), pitches, 1)
        }
        Place::Image { image, origin: [x, y, z] } => {
            // SAFETY: as above.
            let Image { buffer, offset, layout } = &*unsafe { object::<Image<B>>(image.0) };
            let (unit, [row, slice]) = (layout.format.size() as u64, layout.pitch);
            let start = offset + x * unit + y * row + z * slice;
            (Start::Buffer(buffer.clone(), start), layout.pitch, unit)
        }
    }
}

/// The arguments of a launch, with their handles looked up.
#[non_exhaustive]
pub struct Arguments<'a, B> {
    /// What the facts say of each.
    pub operands: SmallVec<[Operand<'a>; 8]>,
    /// The buffer of each that is a region or an image.
    pub buffers: SmallVec<[Option<Arc<B>>; 8]>,
    /// The formats and samplers among them.
    pub bindings: Bindings,
    /// The shapes of the images.
    pub descriptors: Descriptors,
}

impl<'a, B> Arguments<'a, B> {
    /// `base` says where a kernel is told that a buffer starts.
    ///
    /// # Safety
    /// The handles are live.
    pub unsafe fn new(arguments: &[Argument<'a>], base: impl Fn(&B) -> u64) -> Result<Self> {
        let region = |buffer: Arc<B>, offset, size| {
            (Operand::Buffer { base: base(&buffer), offset, size }, Some(buffer))
        };
        let (mut operands, mut buffers) = (SmallVec::new(), SmallVec::new());
        let mut images = SmallVec::<[_; 8]>::new();
        for argument in arguments {
            let mut image = launch::Argument::Value(&[]);
            let (operand, buffer) = match *argument {
                Argument::Value(bytes) => (Operand::Value(bytes.as_slice()), None),
                Argument::Buffer(Region { buffer, offset, size }) => {
                    // SAFETY: the caller vouches for the handle.
                    region(unsafe { object(buffer.0) }, offset, size)
                }
                Argument::Null => (Operand::Buffer { base: 0, offset: 0, size: 0 }, None),
                Argument::Local(size) => (Operand::Local(size), None),
                Argument::Image(handle) => {
                    // SAFETY: as above.
                    let Image { buffer, offset, layout } =
                        &*unsafe { object::<Image<B>>(handle.0) };
                    image = launch::Argument::Image { address: null_mut(), layout: *layout };
                    region(buffer.clone(), *offset, layout.bytes().unwrap_or(0))
                }
                Argument::Sampler(sampler) => {
                    image = launch::Argument::Sampler(sampler.try_into()?);
                    (Operand::Sampler, None)
                }
                Argument::Address(_) => {
                    let message = "the device takes no addresses of the host's; pass a buffer";
                    return Err(Error::new(ErrorKind::Unsupported, message));
                }
            };
            operands.push(operand);
            buffers.push(buffer);
            images.push(image);
        }
        let (bindings, descriptors) = (Bindings::of(&images), Descriptors::of(&images));
        Ok(Self { operands, buffers, bindings, descriptors })
    }

    /// The highest power of two, up to [`MAX_ALIGNMENT`], that divides the start of every region.
    pub fn alignment(&self) -> u64 {
        let start = |operand: &Operand<'_>| match *operand {
            Operand::Buffer { base, offset, .. } => base | offset,
            _ => 0,
        };
        1 << self.operands.iter().map(start).fold(MAX_ALIGNMENT, |a, b| a | b).trailing_zeros()
    }
}

/// Whether a module that the reader accepts has the host's byte order, a minor version that
/// `takes_version`, and only instructions that pass `test`, which is given an opcode and operands.
pub fn all_instructions(
    module: &[u8],
    takes_version: impl FnOnce(u32) -> bool,
    mut test: impl FnMut(u32, &[u32]) -> bool,
) -> bool {
    const MAGIC_NUMBER: u32 = 0x0723_0203;
    let words = Vec::from_iter(module.as_chunks().0.iter().copied().map(u32::from_ne_bytes));
    let [MAGIC_NUMBER, version, _, _, _, rest @ ..] = &words[..] else { return false };
    let (mut rest, mut passes) = (rest, takes_version(version >> 8 & 0xff));
    while passes && let Some(&first) = rest.first() {
        passes = match rest.split_off(..(first >> 16) as usize) {
            Some([_, operands @ ..]) => test(first & 0xffff, operands),
            _ => false,
        };
    }
    passes
}

/// Whether `operands` start with the string `text`.
pub fn is_string(operands: &[u32], text: &str) -> bool {
    operands
        .iter()
        .flat_map(|word| word.to_le_bytes())
        .take_while(|&byte| byte != 0)
        .eq(text.bytes())
}
