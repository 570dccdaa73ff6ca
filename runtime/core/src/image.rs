//! Texels on a device.

use std::fmt;
use std::sync::Arc;

use raddle_kernel::image::{Format, ImageKind, MAX_EXTENT};
use raddle_mux::{Capabilities, ImageAccess, ImageHandle, ImageInfo, Pitched, Target};

use crate::device::Owned;
use crate::layout::Layout;
use crate::usage::Usage;
use crate::{Device, Error, Region, Result, Size};

/// Texels that kernels read through samplers, and write. Clones are the same image.
///
/// Its [`block`](Self::block) is what is read, written, copied and filled. Work on it is ordered as
/// work on a [`Buffer`](crate::Buffer) is.
#[derive(Clone)]
pub struct Image(Arc<Shared>);

struct Shared {
    image: Owned<ImageHandle>,
    /// The buffer that holds its texels, if any does.
    storage: Option<Region>,
    kind: ImageKind,
    format: Format,
    access: ImageAccess,
    layout: Layout,
    usage: Arc<Usage>,
}

impl Device {
    /// What its kernels can do with images of this kind and format. If nothing, none can be made.
    pub fn image_access(&self, kind: ImageKind, format: Format) -> Result<ImageAccess> {
        if !self.has(Capabilities::IMAGES) {
            return Ok(ImageAccess::empty());
        }
        let (kind, format) = (raw_kind(kind), raw_format(format));
        // SAFETY: the device has the capability.
        self.call(|target| unsafe { target.image_access(self.raw(), kind, &format) })
    }

    /// The largest [`size`](Image::size) of its images of this kind.
    pub fn image_limits(&self, kind: ImageKind) -> [usize; 3] {
        let info = self.info();
        let [side, volume, layers] =
            [info.max_image_side, info.max_volume_side, info.max_image_layers].map(u64::from);
        let limits = match kind {
            ImageKind::D1 => [side, 1, 1],
            ImageKind::D1Array => [side, layers, 1],
            ImageKind::D1Buffer => [info.max_buffer_texels, 1, 1],
            ImageKind::D2 => [side, side, 1],
            ImageKind::D2Array => [side, side, layers],
            _ => [volume; 3],
        };
        limits.map(|limit| limit.min(MAX_EXTENT.into()) as usize)
    }

    /// The formats in which it makes images of this kind.
    pub fn image_formats(&self, kind: ImageKind) -> Result<Vec<Format>> {
        let mut formats = Vec::new();
        for format in Format::all() {
            if !self.image_access(kind, format)?.is_empty() {
                formats.push(format);
            }
        }
        Ok(formats)
    }
}

impl Image {
    /// An image whose bytes are all 0. `size` gives its texels in each dimension, and then the
    /// layers of an array.
    pub fn new(
        device: &Device,
        kind: ImageKind,
        format: Format,
        size: impl Into<Size>,
    ) -> Result<Self> {
        let size = size.into();
        let Some(size) = size.padded(1) else {
            return refuse(format!("its size is {size}; give {} number(s)", kind.coordinates()));
        };
        let access = check(device, kind, format, size)?;
        if kind == ImageKind::D1Buffer {
            return refuse("one of this kind lies in a buffer; use `Image::over`".into());
        }
        let bytes = size.iter().fold(format.size() as u128, |bytes, &side| bytes * side as u128);
        device.fits("the image", bytes, device.largest_allocation(), "work on it in parts")?;
        let layout = Layout::packed([size[0] * format.size(), size[1], size[2]]);
        let info = raw_info(kind, format, size);
        // SAFETY: the device takes this kind, format and size.
        let image =
            device.create(|target| unsafe { target.create_image(device.raw(), &info, None) })?;
        let usage = Arc::default();
        Ok(Self(Arc::new(Shared { image, storage: None, kind, format, access, layout, usage })))
    }

    /// An image whose texels lie in `region` with this layout.
    pub(crate) fn in_buffer(
        region: &Region,
        layout: Layout,
        kind: ImageKind,
        format: Format,
    ) -> Result<Self> {
        let (device, texel) = (region.device(), format.size());
        let storage = Pitched { region: region.raw(), pitches: layout.raw_pitches() };
        let (action, cure) = ("keep an image in a buffer", "copy the block to a new image");
        device.require(Capabilities::BUFFER_IMAGES, action, cure)?;
        let [row, rows, slices] = layout.extent;
        let [row_pitch, slice_pitch] = layout.pitches;
        let measures = [
            ("row", row),
            ("offset", region.offset()),
            ("pitch", row_pitch),
            ("pitch", slice_pitch),
        ];
        if let Some((what, bytes)) = measures.iter().find(|(_, bytes)| !bytes.is_multiple_of(texel))
        {
            return refuse(format!(
                "the block's {what} of {bytes} bytes is not a whole number of texels of {texel}"
            ));
        }
        let size = [row / texel, rows, slices];
        let (access, info) = (check(device, kind, format, size)?, raw_info(kind, format, size));
        // SAFETY: the device takes this kind, format and size, and the block is of whole texels.
        let image = device
            .create(|target| unsafe { target.create_image(device.raw(), &info, Some(&storage)) })?;
        let (storage, usage) = (Some(region.clone()), region.usage().clone());
        Ok(Self(Arc::new(Shared { image, storage, kind, format, access, layout, usage })))
    }

    /// The device that it is on.
    pub fn device(&self) -> &Device {
        &self.0.image.device
    }

    /// Its dimensions, and whether it has layers.
    pub fn kind(&self) -> ImageKind {
        self.0.kind
    }

    /// What each texel holds.
    pub fn format(&self) -> Format {
        self.0.format
    }

    /// Its texels in each dimension, then the layers of an array, then 1s.
    pub fn size(&self) -> [usize; 3] {
        let [row, rows, slices] = self.0.layout.extent;
        [row / self.format().size(), rows, slices]
    }

    pub(crate) fn layout(&self) -> Layout {
        self.0.layout
    }

    pub(crate) fn access(&self) -> ImageAccess {
        self.0.access
    }

    pub(crate) fn handle(&self) -> ImageHandle {
        self.0.image.handle
    }

    pub(crate) fn usage(&self) -> &Arc<Usage> {
        &self.0.usage
    }

    /// Its first texel's distance from the start of its allocation.
    pub(crate) fn offset(&self) -> usize {
        self.0.storage.as_ref().map_or(0, Region::offset)
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Image({} of {:?} {} on {})",
            self.kind(),
            self.size(),
            self.format(),
            self.device()
        )
    }
}

fn refuse<T>(problem: String) -> Result<T> {
    Err(Error::Image { problem })
}

/// What kernels can do with such an image, if `device` can make it.
fn check(
    device: &Device,
    kind: ImageKind,
    format: Format,
    size: [usize; 3],
) -> Result<ImageAccess> {
    device.require(Capabilities::IMAGES, "make images", "use a buffer, or another device")?;
    let limits = device.image_limits(kind);
    if (0..3).any(|d| !(1..=limits[d]).contains(&size[d])) {
        return refuse(format!(
            "its size is {size:?}, but {device} takes from [1, 1, 1] to {limits:?} for a {kind}"
        ));
    }
    let access = device.image_access(kind, format)?;
    if access.is_empty() {
        return refuse(format!("{device} has no {kind} of {format}; see `Device::image_formats`"));
    }
    Ok(access)
}

fn raw_info(kind: ImageKind, format: Format, size: [usize; 3]) -> ImageInfo {
    ImageInfo { kind: raw_kind(kind), format: raw_format(format), size: size.map(|s| s as u64) }
}

fn raw_format(format: Format) -> raddle_mux::Format {
    raddle_mux::Format {
        order: format.order().code(),
        channel_type: format.channel_type().code(),
        bytes: format.size() as u32,
    }
}

fn raw_kind(kind: ImageKind) -> raddle_mux::ImageKind {
    use raddle_mux::ImageKind::{D1, D1Array, D1Buffer, D2, D2Array, D3};
    let mut kinds = [D1, D1Array, D1Buffer, D2, D2Array, D3].into_iter();
    kinds.find(|&raw| raw as u32 == kind.code()).expect("the trait has every kind of image")
}
