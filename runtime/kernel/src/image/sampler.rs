//! Samplers.

use std::fmt;

use super::coded;

coded! {
    /// What a coordinate outside the image stands for.
    Addressing {
        /// The kernel promises that there is none.
        None = 0x1130, "none";
        /// The nearest texel.
        ClampToEdge = 0x1131, "clamp to edge";
        /// The border: black, and transparent if the format has alpha or padding.
        Clamp = 0x1132, "clamp";
        /// The image tiles the plane.
        Repeat = 0x1133, "repeat";
        /// The image tiles the plane, with every second tile flipped.
        MirroredRepeat = 0x1134, "mirrored repeat";
    }
}

coded! {
    /// How the texels round a coordinate become one colour.
    Filter {
        /// The texel that holds the coordinate.
        Nearest = 0x1140, "nearest";
        /// The two nearest along each axis, weighted by distance.
        Linear = 0x1141, "linear";
    }
}

/// How a kernel's coordinates become colours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sampler {
    /// Whether coordinates run from 0 to 1, rather than count texels.
    pub normalized: bool,
    /// What lies outside the image.
    pub addressing: Addressing,
    /// What lies between texels.
    pub filter: Filter,
}

impl Addressing {
    /// Its `CLK_ADDRESS_` flag.
    pub(crate) const fn flag(self) -> u32 {
        (self.code() - Self::None.code()) << 1
    }
}

impl Sampler {
    /// The one that a read with no sampler behaves like.
    pub const PLAIN: Self =
        Self { normalized: false, addressing: Addressing::None, filter: Filter::Nearest };

    pub(crate) const NORMALIZED: u32 = 1;
    pub(crate) const ADDRESSING: u32 = 0xE;
    const NEAREST: u32 = 0x10;
    pub(crate) const LINEAR: u32 = 0x20;

    /// The `CLK_` flags that make it in OpenCL C.
    pub fn bits(self) -> u32 {
        let filter = if self.filter == Filter::Linear { Self::LINEAR } else { Self::NEAREST };
        u32::from(self.normalized) | self.addressing.flag() | filter
    }

    /// The sampler whose [`bits`](Self::bits) these are.
    pub fn from_bits(bits: u32) -> Option<Self> {
        Some(Self::nearest_to(bits.into())).filter(|sampler| sampler.bits() == bits)
    }

    /// What any bits mean to a kernel: flags that name no mode count as the first mode.
    pub(crate) fn nearest_to(bits: u64) -> Self {
        let bits = bits as u32;
        let named = Addressing::ALL.iter().find(|mode| mode.flag() == bits & Self::ADDRESSING);
        Self {
            normalized: bits & Self::NORMALIZED != 0,
            addressing: named.copied().unwrap_or(Addressing::None),
            filter: if bits & Self::LINEAR != 0 { Filter::Linear } else { Filter::Nearest },
        }
    }

    /// Whether OpenCL gives it a meaning: the modes that repeat need normalized coordinates.
    pub fn is_valid(self) -> bool {
        self.normalized
            || !matches!(self.addressing, Addressing::Repeat | Addressing::MirroredRepeat)
    }
}

impl fmt::Display for Sampler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let coordinates = if self.normalized { "normalized" } else { "unnormalized" };
        write!(f, "{coordinates}, {}, {}", self.addressing, self.filter)
    }
}
