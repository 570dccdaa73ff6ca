//! The formats of texels, and where each keeps its channels.

use std::fmt;

use super::coded;

coded! {
    /// The channels of a texel, in the order of their addresses.
    ChannelOrder {
        /// Red.
        R = 0x10B0, "R";
        /// Alpha.
        A = 0x10B1, "A";
        /// Red and green.
        Rg = 0x10B2, "RG";
        /// Red and alpha.
        Ra = 0x10B3, "RA";
        /// Red, green and blue, packed in one number.
        Rgb = 0x10B4, "RGB";
        /// Red, green, blue and alpha.
        Rgba = 0x10B5, "RGBA";
        /// Blue, green, red and alpha.
        Bgra = 0x10B6, "BGRA";
        /// Alpha, red, green and blue.
        Argb = 0x10B7, "ARGB";
        /// One value for all four components.
        Intensity = 0x10B8, "intensity";
        /// One value for red, green and blue.
        Luminance = 0x10B9, "luminance";
        /// As `Rgb`, with a transparent border.
        Rgbx = 0x10BC, "RGBx";
        /// One value, for the depth types of image.
        Depth = 0x10BD, "depth";
        /// Red, green and blue on the sRGB curve.
        Srgb = 0x10BF, "sRGB";
        /// As `Srgb`, then a byte that is not used.
        Srgbx = 0x10C0, "sRGBx";
        /// As `Srgb`, then a linear alpha.
        Srgba = 0x10C1, "sRGBA";
        /// As `Srgba`, with blue first.
        Sbgra = 0x10C2, "sBGRA";
        /// Alpha, blue, green and red.
        Abgr = 0x10C3, "ABGR";
    }
}

coded! {
    /// How the channels of a texel hold their values.
    ChannelType {
        /// -1 to 1 in 8 bits.
        Snorm8 = 0x10D0, "snorm8";
        /// -1 to 1 in 16 bits.
        Snorm16 = 0x10D1, "snorm16";
        /// 0 to 1 in 8 bits.
        Unorm8 = 0x10D2, "unorm8";
        /// 0 to 1 in 16 bits.
        Unorm16 = 0x10D3, "unorm16";
        /// 0 to 1 in 5, 6 and 5 bits of 16, red highest.
        Unorm565 = 0x10D4, "unorm565";
        /// 0 to 1 in the low 15 bits of 16, red highest.
        Unorm555 = 0x10D5, "unorm555";
        /// 0 to 1 in the low 30 bits of 32, red highest.
        Unorm101010 = 0x10D6, "unorm101010";
        /// A signed integer of 8 bits.
        I8 = 0x10D7, "i8";
        /// A signed integer of 16 bits.
        I16 = 0x10D8, "i16";
        /// A signed integer of 32 bits.
        I32 = 0x10D9, "i32";
        /// An unsigned integer of 8 bits.
        U8 = 0x10DA, "u8";
        /// An unsigned integer of 16 bits.
        U16 = 0x10DB, "u16";
        /// An unsigned integer of 32 bits.
        U32 = 0x10DC, "u32";
        /// A half.
        F16 = 0x10DD, "f16";
        /// A float.
        F32 = 0x10DE, "f32";
        /// 0 to 1 in 10, 10, 10 and 2 bits of 32, red highest.
        Unorm1010102 = 0x10E0, "unorm1010102";
    }
}

/// The place of alpha among a colour's components.
const ALPHA: usize = 3;
/// A channel that holds no component.
const UNUSED: usize = 4;

impl ChannelOrder {
    /// The component that each channel is written from.
    fn components(self) -> &'static [usize] {
        use ChannelOrder::*;
        match self {
            R | Intensity | Luminance | Depth => &[0],
            A => &[ALPHA],
            Rg => &[0, 1],
            Ra => &[0, ALPHA],
            Rgb | Rgbx | Srgb => &[0, 1, 2],
            Srgbx => &[0, 1, 2, UNUSED],
            Rgba | Srgba => &[0, 1, 2, ALPHA],
            Bgra | Sbgra => &[2, 1, 0, ALPHA],
            Argb => &[ALPHA, 0, 1, 2],
            Abgr => &[ALPHA, 2, 1, 0],
        }
    }

    fn is_srgb(self) -> bool {
        matches!(self, Self::Srgb | Self::Srgbx | Self::Srgba | Self::Sbgra)
    }
}

/// What the bits of one channel mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    Unorm,
    Snorm,
    Srgb,
    Signed,
    Unsigned,
    Float,
}

/// How a [`ChannelType`] shares out a texel.
enum Widths {
    /// This many bits for each channel, the first lowest.
    Each(u32),
    /// These fields of one number, the last lowest.
    Packed(&'static [u32]),
}

impl ChannelType {
    fn facts(self) -> (Encoding, Widths) {
        use {Encoding::*, Widths::*};
        match self {
            Self::Snorm8 => (Snorm, Each(8)),
            Self::Snorm16 => (Snorm, Each(16)),
            Self::Unorm8 => (Unorm, Each(8)),
            Self::Unorm16 => (Unorm, Each(16)),
            Self::Unorm565 => (Unorm, Packed(&[5, 6, 5])),
            Self::Unorm555 => (Unorm, Packed(&[5, 5, 5])),
            Self::Unorm101010 => (Unorm, Packed(&[10, 10, 10])),
            Self::Unorm1010102 => (Unorm, Packed(&[10, 10, 10, 2])),
            Self::I8 => (Signed, Each(8)),
            Self::I16 => (Signed, Each(16)),
            Self::I32 => (Signed, Each(32)),
            Self::U8 => (Unsigned, Each(8)),
            Self::U16 => (Unsigned, Each(16)),
            Self::U32 => (Unsigned, Each(32)),
            Self::F16 => (Float, Each(16)),
            Self::F32 => (Float, Each(32)),
        }
    }
}

/// One channel of a texel, which is read as a little-endian number.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Channel {
    /// The component of a colour that it holds.
    pub component: usize,
    /// Its lowest bit.
    pub shift: u32,
    pub bits: u32,
    pub encoding: Encoding,
}

impl Channel {
    /// A number with all its bits set.
    pub fn mask(self) -> u32 {
        u32::MAX >> (32 - self.bits)
    }

    /// The least and the greatest integer that it holds.
    pub fn range(self) -> (i64, i64) {
        let half = 1 << (self.bits - 1);
        match self.encoding {
            Encoding::Snorm | Encoding::Signed => (-half, half - 1),
            _ => (0, 2 * half - 1),
        }
    }
}

/// What a texel holds: a pair of an order and a type that OpenCL allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    order: ChannelOrder,
    channel_type: ChannelType,
}

impl Format {
    /// The format, if the two go together.
    pub const fn new(order: ChannelOrder, channel_type: ChannelType) -> Option<Self> {
        use {ChannelOrder::*, ChannelType::*};
        let is_packed_rgb = matches!(channel_type, Unorm565 | Unorm555 | Unorm101010);
        let allowed = match order {
            Rgb | Rgbx => is_packed_rgb,
            Rgba => !is_packed_rgb,
            R | A | Rg | Ra => !is_packed_rgb && !matches!(channel_type, Unorm1010102),
            Bgra | Argb | Abgr => matches!(channel_type, Snorm8 | Unorm8 | I8 | U8),
            Intensity | Luminance => {
                matches!(channel_type, Snorm8 | Snorm16 | Unorm8 | Unorm16 | F16 | F32)
            }
            Depth => matches!(channel_type, Unorm16 | F32),
            Srgb | Srgbx | Srgba | Sbgra => matches!(channel_type, Unorm8),
        };
        if allowed { Some(Self { order, channel_type }) } else { None }
    }

    /// Every format.
    pub fn all() -> impl Iterator<Item = Self> {
        ChannelOrder::ALL
            .iter()
            .flat_map(|&order| ChannelType::ALL.iter().filter_map(move |&ty| Self::new(order, ty)))
    }

    /// Its channels.
    pub fn order(self) -> ChannelOrder {
        self.order
    }

    /// How they hold their values.
    pub fn channel_type(self) -> ChannelType {
        self.channel_type
    }

    /// The bytes of one texel.
    pub fn size(self) -> usize {
        match self.channel_type.facts().1 {
            Widths::Each(bits) => bits as usize / 8 * self.order.components().len(),
            Widths::Packed(widths) => widths.iter().sum::<u32>().div_ceil(8) as usize,
        }
    }

    /// What its texels are read as and written from.
    pub fn class(self) -> ColorClass {
        match self.channel_type.facts().0 {
            Encoding::Signed => ColorClass::Signed,
            Encoding::Unsigned => ColorClass::Unsigned,
            _ => ColorClass::Float,
        }
    }

    /// The channels that hold a component.
    pub(crate) fn channels(self) -> impl Iterator<Item = Channel> {
        let (encoding, widths) = self.channel_type.facts();
        let components = self.order.components().iter().copied().enumerate();
        components.filter(|&(_, component)| component != UNUSED).map(move |(place, component)| {
            let (shift, bits) = match widths {
                Widths::Each(bits) => (place as u32 * bits, bits),
                Widths::Packed(widths) => (widths[place + 1..].iter().sum(), widths[place]),
            };
            let is_curved = self.order.is_srgb() && component != ALPHA;
            let encoding = if is_curved { Encoding::Srgb } else { encoding };
            Channel { component, shift, bits, encoding }
        })
    }

    /// Completes a colour that has the components of the [`channels`](Self::channels).
    pub(crate) fn spread<T: Copy>(self, color: [T; 4]) -> [T; 4] {
        let [value, .., alpha] = color;
        match self.order {
            ChannelOrder::Intensity => [value; 4],
            ChannelOrder::Luminance => [value, value, value, alpha],
            _ => color,
        }
    }

    /// The bits of the components that no channel holds: black, and opaque.
    pub(crate) fn blank(self) -> [u32; 4] {
        [0, 0, 0, if self.class() == ColorClass::Float { 1f32.to_bits() } else { 1 }]
    }

    /// The bits of the colour outside the image, for [`Clamp`](super::Addressing::Clamp).
    pub(crate) fn border(self) -> [u32; 4] {
        use ChannelOrder::*;
        match self.order {
            R | Rg | Rgb | Srgb | Luminance | Depth => self.blank(),
            _ => [0; 4],
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.order, self.channel_type)
    }
}

/// The kind of number in a [`Color`](super::Color).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ColorClass {
    /// `f32`.
    Float,
    /// `i32`.
    Signed,
    /// `u32`.
    Unsigned,
}

impl fmt::Display for ColorClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Float => "f32",
            Self::Signed => "i32",
            Self::Unsigned => "u32",
        })
    }
}
