//! The types of OpenCL C that generated kernels use, and random data of each.

use std::fmt;

use fastrand::Rng;

/// The structures behind [`Element::Record`] and [`Element::Packed`]. They have no padding, whose
/// contents would be unspecified.
pub(crate) const STRUCTURES: &str = "\
typedef struct { uchar a; char b; short c; uint d; float e[2]; ulong f; } Record;
typedef struct __attribute__((packed)) { uchar a; uint d; short c; } Packed;
";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scalar {
    Char,
    Uchar,
    Short,
    Ushort,
    Int,
    Uint,
    Long,
    Ulong,
    Float,
    Double,
}

use Scalar::*;

impl Scalar {
    pub const INTEGERS: [Self; 8] = [Char, Uchar, Short, Ushort, Int, Uint, Long, Ulong];

    pub fn size(self) -> usize {
        match self {
            Char | Uchar => 1,
            Short | Ushort => 2,
            Int | Uint | Float => 4,
            Long | Ulong | Double => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Float | Double)
    }

    /// The unsigned type of the same size.
    pub fn unsigned(self) -> Self {
        [Uchar, Ushort, Uint, Ulong][self.size().ilog2() as usize]
    }

    /// The type in which its arithmetic wraps.
    pub fn wrapping(self) -> Self {
        if self.size() == 8 { Ulong } else { Uint }
    }

    /// The bits of a value: often small or at an edge.
    pub fn random(self, rng: &mut Rng) -> u64 {
        const SPECIAL: [f64; 9] =
            [0.0, -0.0, 1.0, 0.5, 1e-40, 3e38, -2147483648.0, f64::INFINITY, f64::NAN];
        if self.is_float() {
            let value = match rng.u32(..20) {
                0 => SPECIAL[rng.usize(..SPECIAL.len())],
                1..5 => f64::from(rng.i32(-9..9)) / 2.0,
                _ => (rng.f64() - 0.4) * 50.0,
            };
            return if self == Float { (value as f32).to_bits().into() } else { value.to_bits() };
        }
        let sign = 1u64 << (self.size() * 8 - 1);
        let bits = match rng.u32(..8) {
            0 => [0, u64::MAX, sign, sign - 1][rng.usize(..4)],
            1..4 => rng.i64(-2..10) as u64,
            _ => rng.u64(..),
        };
        bits & (sign | (sign - 1))
    }

    fn push_random(self, rng: &mut Rng, bytes: &mut Vec<u8>) {
        bytes.extend(&self.random(rng).to_le_bytes()[..self.size()]);
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// What an array holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Element {
    Scalar(Scalar),
    Vector(Scalar, usize),
    Half,
    Record,
    Packed,
}

impl Element {
    /// Each number in the element: how it is selected, and its type.
    pub fn fields(self) -> Vec<(String, Scalar)> {
        let named = |fields: &[(&str, Scalar)]| {
            fields.iter().map(|&(name, ty)| (name.to_owned(), ty)).collect()
        };
        match self {
            Self::Scalar(ty) => named(&[("", ty)]),
            Self::Half => named(&[("", Float)]),
            Self::Vector(ty, count) => (0..count).map(|i| (format!(".s{i:x}"), ty)).collect(),
            Self::Record => named(&[
                (".a", Uchar),
                (".b", Char),
                (".c", Short),
                (".d", Uint),
                (".e[0]", Float),
                (".e[1]", Float),
                (".f", Ulong),
            ]),
            Self::Packed => named(&[(".a", Uchar), (".d", Uint), (".c", Short)]),
        }
    }

    pub fn size(self) -> usize {
        match self {
            Self::Half => 2,
            _ => self.fields().iter().map(|(_, ty)| ty.size()).sum(),
        }
    }

    pub fn random(self, count: usize, rng: &mut Rng) -> Vec<u8> {
        let types = match self {
            Self::Half => vec![Ushort],
            _ => self.fields().into_iter().map(|(_, ty)| ty).collect(),
        };
        let mut bytes = Vec::new();
        for ty in types.iter().cycle().take(count * types.len()) {
            ty.push_random(rng, &mut bytes);
        }
        bytes
    }

    /// Gives every NaN among the elements in `bytes` the same bits.
    pub fn level_nans(self, bytes: &mut [u8]) {
        let fields = self.fields();
        let mut rest = bytes;
        for (_, ty) in fields.iter().cycle() {
            let size = if self == Self::Half { 2 } else { ty.size() };
            let Some((number, after)) = rest.split_at_mut_checked(size) else { return };
            let bits = number.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            let is_nan = match size {
                2 => bits & 0x7fff > 0x7c00,
                4 => f32::from_bits(bits as u32).is_nan(),
                _ => f64::from_bits(bits).is_nan(),
            };
            if ty.is_float() && is_nan {
                number.fill(0xff);
            }
            rest = after;
        }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(ty) => write!(f, "{ty}"),
            Self::Vector(ty, count) => write!(f, "{ty}{count}"),
            Self::Half => f.write_str("half"),
            Self::Record | Self::Packed => write!(f, "{self:?}"),
        }
    }
}
