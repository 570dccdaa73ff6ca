//! Colours, to and from the bytes of a texel.

use std::sync::LazyLock;

use half::f16;

use super::format::{Channel, ColorClass, Encoding, Format};

/// Red, green, blue and alpha.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Color {
    /// For the normalized and the floating-point formats.
    Float([f32; 4]),
    /// For the formats of signed integers.
    Signed([i32; 4]),
    /// For the formats of unsigned integers.
    Unsigned([u32; 4]),
}

impl From<[f32; 4]> for Color {
    fn from(components: [f32; 4]) -> Self {
        Self::Float(components)
    }
}

impl From<[i32; 4]> for Color {
    fn from(components: [i32; 4]) -> Self {
        Self::Signed(components)
    }
}

impl From<[u32; 4]> for Color {
    fn from(components: [u32; 4]) -> Self {
        Self::Unsigned(components)
    }
}

impl Color {
    /// The kind of its numbers.
    pub fn class(self) -> ColorClass {
        match self {
            Self::Float(_) => ColorClass::Float,
            Self::Signed(_) => ColorClass::Signed,
            Self::Unsigned(_) => ColorClass::Unsigned,
        }
    }

    /// The bits of its components.
    pub fn to_bits(self) -> [u32; 4] {
        match self {
            Self::Float(color) => color.map(f32::to_bits),
            Self::Signed(color) => color.map(i32::cast_unsigned),
            Self::Unsigned(color) => color,
        }
    }

    /// The colour whose components have these bits.
    pub fn from_bits(class: ColorClass, bits: [u32; 4]) -> Self {
        match class {
            ColorClass::Float => Self::Float(bits.map(f32::from_bits)),
            ColorClass::Signed => Self::Signed(bits.map(u32::cast_signed)),
            ColorClass::Unsigned => Self::Unsigned(bits),
        }
    }
}

/// The sRGB curve: a line near black, and a shifted power above it.
pub(crate) mod srgb {
    /// The linear value at which the line ends.
    pub const KNEE: f32 = 0.003_130_8;
    pub const SLOPE: f32 = 12.92;
    pub const GAMMA: f32 = 2.4;
    pub const SCALE: f32 = 1.055;
    pub const OFFSET: f32 = 0.055;
}

/// The linear value of each sRGB byte.
pub(crate) static SRGB_TO_LINEAR: LazyLock<[f32; 256]> = LazyLock::new(|| {
    let _mode = crate::DefaultFloatMode::enter();
    std::array::from_fn(|byte| match byte as f64 / 255.0 {
        dark @ ..=0.04045 => (dark / 12.92) as f32,
        light => libm::pow((light + 0.055) / 1.055, 2.4) as f32,
    })
});

impl Format {
    /// The texel that a kernel's write of `color` leaves: rounded to nearest even, and saturated.
    /// `None` if the colour is not of the format's [`class`](Self::class).
    pub fn encode(self, color: Color) -> Option<Vec<u8>> {
        let _mode = crate::DefaultFloatMode::enter();
        let bytes = || self.pack(color.to_bits()).to_le_bytes()[..self.size()].to_vec();
        (color.class() == self.class()).then(bytes)
    }

    /// The colour that a kernel reads from `texel`.
    ///
    /// # Panics
    ///
    /// If `texel` is shorter than [`size`](Self::size).
    pub fn decode(self, texel: &[u8]) -> Color {
        let _mode = crate::DefaultFloatMode::enter();
        let mut bytes = [0; 16];
        bytes[..self.size()].copy_from_slice(&texel[..self.size()]);
        Color::from_bits(self.class(), self.unpack(u128::from_le_bytes(bytes)))
    }

    pub(crate) fn pack(self, color: [u32; 4]) -> u128 {
        self.channels().fold(0, |texel, channel| {
            let bits = channel.encode(color[channel.component]) & channel.mask();
            texel | u128::from(bits) << channel.shift
        })
    }

    pub(crate) fn unpack(self, texel: u128) -> [u32; 4] {
        let mut color = self.blank();
        for channel in self.channels() {
            let bits = (texel >> channel.shift) as u32 & channel.mask();
            color[channel.component] = channel.decode(bits);
        }
        self.spread(color)
    }
}

impl Channel {
    fn decode(self, bits: u32) -> u32 {
        let spare = 32 - self.bits;
        let (signed, one) = ((bits << spare).cast_signed() >> spare, self.range().1 as f32);
        match self.encoding {
            Encoding::Unorm => (bits as f32 / one).to_bits(),
            Encoding::Snorm => (signed as f32 / one).max(-1.0).to_bits(),
            Encoding::Srgb => SRGB_TO_LINEAR[bits as usize].to_bits(),
            Encoding::Signed => signed.cast_unsigned(),
            Encoding::Float if self.bits == 16 => f16::from_bits(bits as u16).to_f32().to_bits(),
            Encoding::Unsigned | Encoding::Float => bits,
        }
    }

    fn encode(self, bits: u32) -> u32 {
        let ((least, greatest), number) = (self.range(), f32::from_bits(bits));
        // The cast makes 0 of a NaN.
        let scaled = |number: f32| (number * greatest as f32).round_ties_even() as i64;
        let wide = match self.encoding {
            Encoding::Unorm | Encoding::Snorm => scaled(number),
            Encoding::Srgb if number < srgb::KNEE => scaled(number * srgb::SLOPE),
            Encoding::Srgb => {
                scaled(libm::powf(number, 1.0 / srgb::GAMMA) * srgb::SCALE - srgb::OFFSET)
            }
            Encoding::Signed => bits.cast_signed().into(),
            Encoding::Float if self.bits == 16 => f16::from_f32(number).to_bits().into(),
            Encoding::Unsigned | Encoding::Float => bits.into(),
        };
        wide.clamp(least, greatest) as u32
    }
}
