//! Images and samplers, as a caller and a kernel both see them.
//!
//! A [`Format`] says what a texel holds, an [`ImageLayout`] where the texels lie, and a [`Sampler`]
//! which of them a coordinate stands for. The enums have OpenCL's numbers.

mod format;
mod sampler;
mod texel;

use std::fmt;

pub use format::ColorClass;
pub(crate) use format::{Channel, Encoding};
pub use format::{ChannelOrder, ChannelType, Format};
pub use sampler::{Addressing, Filter, Sampler};
pub use texel::Color;
pub(crate) use texel::{SRGB_TO_LINEAR, srgb};

/// The most texels along one axis of an image.
pub const MAX_EXTENT: u32 = 1 << 30;

/// Declares an enum whose variants have OpenCL's numbers, and a name each for people.
macro_rules! coded {
    (
        $(#[$doc:meta])*
        $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $code:literal, $text:literal;)* }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        #[repr(u32)]
        pub enum $name {
            $($(#[$variant_doc])* $variant = $code,)*
        }

        impl $name {
            /// Every one.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its number in OpenCL.
            pub const fn code(self) -> u32 {
                self as u32
            }

            /// The one with this number in OpenCL.
            pub fn from_code(code: u32) -> Option<Self> {
                Self::ALL.iter().copied().find(|known| known.code() == code)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(match self {
                    $(Self::$variant => $text,)*
                })
            }
        }
    };
}
use coded;

coded! {
    /// The shape of an image.
    ImageKind {
        /// A row of texels.
        D1 = 0x10F4, "1-D image";
        /// A row of texels in a buffer. It is never read through a sampler.
        D1Buffer = 0x10F6, "1-D buffer image";
        /// Rows as layers.
        D1Array = 0x10F5, "1-D image array";
        /// A rectangle.
        D2 = 0x10F1, "2-D image";
        /// Rectangles as layers.
        D2Array = 0x10F3, "2-D image array";
        /// A box.
        D3 = 0x10F2, "3-D image";
    }
}

impl ImageKind {
    /// How many numbers name a texel. An array's layer is the last of them.
    pub fn coordinates(self) -> usize {
        match self {
            Self::D1 | Self::D1Buffer => 1,
            Self::D1Array | Self::D2 => 2,
            Self::D2Array | Self::D3 => 3,
        }
    }

    /// Whether it has layers.
    pub fn is_array(self) -> bool {
        matches!(self, Self::D1Array | Self::D2Array)
    }

    /// How many coordinates a sampler acts on: all but the layer.
    pub fn dimensions(self) -> usize {
        self.coordinates() - usize::from(self.is_array())
    }
}

/// What a kernel may do with an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// `read_only`.
    Read,
    /// `write_only`.
    Write,
    /// `read_write`.
    ReadWrite,
}

impl Access {
    /// Whether texels may be read.
    pub fn reads(self) -> bool {
        self != Self::Write
    }

    /// Whether texels may be written.
    pub fn writes(self) -> bool {
        self != Self::Read
    }
}

/// The type of a kernel's image parameter. It shows as OpenCL C spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct ImageType {
    /// The shape.
    pub kind: ImageKind,
    /// Whether its order is [`ChannelOrder::Depth`].
    pub depth: bool,
    /// What the kernel may do with it.
    pub access: Access,
    /// The format that a shader declares for it. Texels are converted by the image's own.
    pub format: Option<Format>,
}

impl ImageType {
    /// Whether an image of this kind and format will do as the argument.
    pub fn accepts(self, kind: ImageKind, format: Format) -> bool {
        kind == self.kind && self.depth == (format.order() == ChannelOrder::Depth)
    }

    /// The type that OpenCL C calls `name` followed by `_t`, such as `image2d_array`.
    pub fn named(name: &str, access: Access) -> Option<Self> {
        let (stem, depth) = name.strip_suffix("_depth").map_or((name, false), |stem| (stem, true));
        let kind = ImageKind::ALL.iter().copied().find(|&kind| stem_of(kind) == stem)?;
        Some(Self { kind, depth, access, format: None })
    }
}

fn stem_of(kind: ImageKind) -> &'static str {
    match kind {
        ImageKind::D1 => "image1d",
        ImageKind::D1Buffer => "image1d_buffer",
        ImageKind::D1Array => "image1d_array",
        ImageKind::D2 => "image2d",
        ImageKind::D2Array => "image2d_array",
        ImageKind::D3 => "image3d",
    }
}

impl fmt::Display for ImageType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let access = match self.access {
            Access::Read => "read_only",
            Access::Write => "write_only",
            Access::ReadWrite => "read_write",
        };
        let depth = if self.depth { "_depth" } else { "" };
        write!(f, "{access} {}{depth}_t", stem_of(self.kind))
    }
}

/// Where the texels of an image lie in plain memory, at any alignment. Texel `(x, y, z)` starts
/// at `x * format.size() + y * pitch[0] + z * pitch[1]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageLayout {
    /// The shape.
    pub kind: ImageKind,
    /// What a texel holds.
    pub format: Format,
    /// Texels along each of the [`ImageKind::coordinates`], and 1 for the rest.
    pub extent: [u32; 3],
    /// Bytes from one `y` to the next, and from one `z` to the next.
    pub pitch: [u64; 2],
}

impl ImageLayout {
    /// The layout with no gaps.
    pub fn packed(kind: ImageKind, format: Format, extent: [u32; 3]) -> Self {
        let row = u64::from(extent[0]) * format.size() as u64;
        Self { kind, format, extent, pitch: [row, row.saturating_mul(extent[1].into())] }
    }

    /// The bytes up to the end of the last texel. `None` if no image can have this layout: an
    /// extent is 0 or above [`MAX_EXTENT`], or the size does not fit 63 bits.
    pub fn bytes(&self) -> Option<u64> {
        let size = self.format.size() as u64;
        let mut steps = self.extent.into_iter().zip([size, self.pitch[0], self.pitch[1]]);
        let bytes = steps.try_fold(size, |end, (extent, step)| {
            let last = extent.checked_sub(1).filter(|&last| last < MAX_EXTENT)?;
            end.checked_add(step.checked_mul(last.into())?)
        });
        bytes.filter(|&bytes| i64::try_from(bytes).is_ok())
    }
}
