//! OpenCL C's types of numbers. A number travels as its bits in a `u64`.

use half::f16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Number {
    pub kind: Kind,
    pub bits: u32,
}

pub const INT: Number = Number { kind: Kind::Signed, bits: 32 };
pub const HALF: Number = Number { kind: Kind::Float, bits: 16 };
pub const FLOAT: Number = Number { kind: Kind::Float, bits: 32 };
pub const DOUBLE: Number = Number { kind: Kind::Float, bits: 64 };
pub const FLOATS: [Number; 3] = [HALF, FLOAT, DOUBLE];

pub fn integers() -> impl Iterator<Item = Number> {
    let both = |bits| [Kind::Signed, Kind::Unsigned].map(|kind| Number { kind, bits });
    [8, 16, 32, 64].into_iter().flat_map(both)
}

impl Number {
    /// The name of a vector of this many, or of the scalar for 1.
    pub fn name(self, width: usize) -> String {
        let names = match self.kind {
            Kind::Signed => ["char", "short", "int", "long"],
            Kind::Unsigned => ["uchar", "ushort", "uint", "ulong"],
            Kind::Float => ["", "half", "float", "double"],
        };
        let scalar = names[self.bits.ilog2() as usize - 3];
        if width == 1 { scalar.to_owned() } else { format!("{scalar}{width}") }
    }

    pub fn signed(self) -> Self {
        Self { kind: Kind::Signed, ..self }
    }

    pub fn unsigned(self) -> Self {
        Self { kind: Kind::Unsigned, ..self }
    }

    pub fn least(self) -> i128 {
        if self.kind == Kind::Signed { -1 << (self.bits - 1) } else { 0 }
    }

    pub fn greatest(self) -> i128 {
        self.least() + (1 << self.bits) - 1
    }

    /// The low bits of `value`.
    pub fn wrap(self, value: i128) -> u64 {
        value.rem_euclid(1 << self.bits) as u64
    }

    /// The integer that `bits` stand for.
    pub fn integer(self, bits: u64) -> i128 {
        let value = i128::from(bits);
        if value > self.greatest() { value - (1 << self.bits) } else { value }
    }

    /// The float that `bits` stand for.
    pub fn real(self, bits: u64) -> f64 {
        match self.bits {
            16 => f16::from_bits(bits as u16).to_f64(),
            32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// The bits of the float nearest to `value`.
    pub fn nearest(self, value: f64) -> u64 {
        match self.bits {
            16 if value.is_finite() => self.round(Exact::Real(value), "_rte"),
            16 => f16::from_f64(value).to_bits().into(),
            32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    /// The distance from 1 to the next float.
    pub fn epsilon(self) -> f64 {
        self.real(self.nearest(1.0) + 1) - 1.0
    }

    /// The bits of a finite `value` as a float, found by a search among all of them. `mode` is a
    /// suffix such as `_rtz`.
    pub fn round(self, value: Exact, mode: &str) -> u64 {
        let (negative, size) = value.sign_and_size();
        let infinity = self.nearest(f64::INFINITY);
        let (mut below, mut above) = (0, infinity);
        while above - below > 1 {
            let middle = below + (above - below) / 2;
            *if size.reaches(self.real(middle)) { &mut below } else { &mut above } = middle;
        }
        let low = self.real(below);
        let gap =
            if above == infinity { low - self.real(below - 1) } else { self.real(above) - low };
        let past = size.past(low);
        let outward = match mode {
            "_rtz" => false,
            "_rtp" => past > 0.0 && !negative,
            "_rtn" => past > 0.0 && negative,
            _ => 2.0 * past > gap || 2.0 * past == gap && below % 2 == 1,
        };
        u64::from(negative) << (self.bits - 1) | if outward { above } else { below }
    }

    /// The values where things go wrong, and a few plain ones.
    pub fn samples(self) -> Vec<u64> {
        if self.kind != Kind::Float {
            let (least, greatest) = (self.least(), self.greatest());
            let plain = [0, 1, 2, -1, -7, 37, 0x5a3c_96e1_7b4d_28f3, 1 << (self.bits / 2)];
            let ends = [least, least + 1, greatest, greatest / 2 + 1];
            return plain.into_iter().chain(ends).map(|value| self.wrap(value)).collect();
        }
        let plain = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 3.5, 0.1, 1000.7];
        let all = plain.into_iter().chain([f64::INFINITY, f64::NEG_INFINITY, f64::NAN]);
        all.map(|value| self.nearest(value)).chain([1, self.nearest(f64::INFINITY) - 1]).collect()
    }

    /// Each pair of samples, with a third.
    pub fn triples(self) -> Vec<[u64; 3]> {
        let all = self.samples();
        let count = all.len();
        let triple =
            |n: usize| [n / count, n % count, (n * 5 + n / count * 2) % count].map(|i| all[i]);
        (0..count * count).map(triple).collect()
    }
}

/// A number that no float type has rounded.
#[derive(Clone, Copy)]
pub enum Exact {
    Integer(i128),
    Real(f64),
}

impl Exact {
    fn sign_and_size(self) -> (bool, Self) {
        match self {
            Self::Integer(value) => (value < 0, Self::Integer(value.abs())),
            Self::Real(value) => (value.is_sign_negative(), Self::Real(value.abs())),
        }
    }

    fn reaches(self, bound: f64) -> bool {
        match self {
            Self::Integer(value) => value >= bound.ceil() as i128,
            Self::Real(value) => value >= bound,
        }
    }

    /// The distance from the float just below.
    fn past(self, low: f64) -> f64 {
        match self {
            Self::Integer(value) => (value - low as i128) as f64,
            Self::Real(value) => value - low,
        }
    }
}
