//! The types of numbers: their values, their rounding, and the inputs that they are tested on.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Signed,
    Unsigned,
    /// With this many bits of precision.
    Float(i32),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Number {
    pub name: &'static str,
    pub bits: u32,
    pub kind: Kind,
}

const fn number(name: &'static str, bits: u32, kind: Kind) -> Number {
    Number { name, bits, kind }
}

pub const UINT: Number = number("uint", 32, Kind::Unsigned);
pub const HALF: Number = number("half", 16, Kind::Float(11));
pub const FLOAT: Number = number("float", 32, Kind::Float(24));
pub const DOUBLE: Number = number("double", 64, Kind::Float(53));
pub const INTEGERS: [Number; 8] = [
    number("char", 8, Kind::Signed),
    number("uchar", 8, Kind::Unsigned),
    number("short", 16, Kind::Signed),
    number("ushort", 16, Kind::Unsigned),
    number("int", 32, Kind::Signed),
    UINT,
    number("long", 64, Kind::Signed),
    number("ulong", 64, Kind::Unsigned),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    Even,
    Zero,
    Up,
    Down,
}

/// A finite number: an integer of up to 65 bits, times two to a power.
#[derive(Clone, Copy)]
pub struct Exact(pub i128, pub i32);

impl Exact {
    pub fn of(value: f64) -> Self {
        let (fraction, exponent) = libm::frexp(value);
        Self(libm::ldexp(fraction, 53) as i128, exponent - 53)
    }

    /// How many times it holds two to the power `unit`. It saturates far above 64 bits.
    pub fn in_units(self, unit: i32, rounding: Rounding) -> i128 {
        let shift = (unit - self.1).clamp(-60, 100);
        if shift <= 0 {
            return self.0 << -shift;
        }
        let (below, rest, half) = (self.0 >> shift, self.0 & ((1 << shift) - 1), 1 << (shift - 1));
        let goes_up = match rounding {
            Rounding::Even => rest > half || rest == half && below & 1 == 1,
            Rounding::Zero => rest != 0 && self.0 < 0,
            Rounding::Up => rest != 0,
            Rounding::Down => false,
        };
        below + i128::from(goes_up)
    }
}

impl Number {
    pub fn named(name: &str) -> Option<Self> {
        INTEGERS.into_iter().chain([HALF, FLOAT, DOUBLE]).find(|ty| ty.name == name)
    }

    pub fn is_float(self) -> bool {
        matches!(self.kind, Kind::Float(_))
    }

    /// The least and the greatest value of an integer type.
    pub fn range(self) -> (i128, i128) {
        let least = if self.kind == Kind::Signed { -1 << (self.bits - 1) } else { 0 };
        (least, least + (1 << self.bits) - 1)
    }

    /// The value of an integer type that has the low bits of `value`.
    pub fn wrap(self, value: i128) -> i128 {
        let (least, _) = self.range();
        (value.wrapping_sub(least) & ((1 << self.bits) - 1)) + least
    }

    pub fn saturate(self, value: i128) -> i128 {
        value.clamp(self.range().0, self.range().1)
    }

    /// The value of a float.
    pub fn real(self, bits: u64) -> f64 {
        match self.bits {
            16 => half::f16::from_bits(bits as u16).to_f64(),
            32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    pub fn show(self, bits: u64) -> String {
        match self.is_float() {
            true => format!("{:?}", self.real(bits)),
            false => self.wrap(bits.into()).to_string(),
        }
    }

    fn precision(self) -> i32 {
        if let Kind::Float(precision) = self.kind { precision } else { 0 }
    }

    /// The exponent of the largest floats.
    fn top(self) -> i32 {
        (1 << (self.bits as i32 - self.precision() - 1)) - 1
    }

    fn largest(self) -> f64 {
        libm::ldexp(2.0 - libm::ldexp(1.0, 1 - self.precision()), self.top())
    }

    pub fn smallest_normal(self) -> f64 {
        libm::ldexp(1.0, 1 - self.top())
    }

    /// The exponent of the last place of the floats that have this `exponent`.
    fn last_place(self, exponent: i32) -> i32 {
        exponent.clamp(1 - self.top(), self.top()) + 1 - self.precision()
    }

    /// The gap between the floats round `value`.
    pub fn ulp(self, value: f64) -> f64 {
        libm::ldexp(1.0, self.last_place(libm::ilogb(value)))
    }

    /// `exact` as a float of this type. Zero has the sign of what was rounded.
    pub fn round(self, exact: Exact, rounding: Rounding) -> f64 {
        let exponent = exact.0.unsigned_abs().checked_ilog2().unwrap_or(0) as i32 + exact.1;
        let unit = self.last_place(exponent);
        let magnitude = libm::ldexp(exact.in_units(unit, rounding).abs() as f64, unit);
        let inward = if exact.0 < 0 { Rounding::Up } else { Rounding::Down };
        let magnitude = match magnitude > self.largest() {
            true if rounding == Rounding::Zero || rounding == inward => self.largest(),
            true => f64::INFINITY,
            false => magnitude,
        };
        if exact.0 < 0 { -magnitude } else { magnitude }
    }

    pub fn nearest(self, value: f64) -> f64 {
        let is_special = value == 0.0 || !value.is_finite();
        if is_special { value } else { self.round(Exact::of(value), Rounding::Even) }
    }

    /// Whether `found` is within `ulps` of `value`, or is the nearest float if that is 0.
    pub fn is_near(self, found: f64, value: f64, ulps: f64) -> bool {
        let is_flushed = found == 0.0 && value != 0.0 && value.abs() < self.smallest_normal();
        found.to_bits() == self.nearest(value).to_bits()
            || found.is_nan() && value.is_nan()
            || is_flushed && self != DOUBLE
            || ulps > 0.0 && value.is_finite() && (found - value).abs() <= ulps * self.ulp(value)
    }

    fn bits_of(self, value: f64) -> u64 {
        match self.bits {
            16 => half::f16::from_f64(self.nearest(value)).to_bits().into(),
            32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    /// The bits of three operands: each pair of the values at its edges, then random ones. No float
    /// is subnormal.
    pub fn inputs(self) -> Vec<[u64; 3]> {
        let mut random = fastrand::Rng::with_seed(self.bits.into());
        let edges: [u64; 16] = if self.is_float() {
            let (most, least, infinity) = (self.largest(), self.smallest_normal(), f64::INFINITY);
            let signed = [0.0, 1.0, 2.5, infinity].map(|x| [x, -x]);
            let others = [0.5, -1.5, 3.0, 127.5, -32768.0, most, -least, f64::NAN];
            std::array::from_fn(|i| self.bits_of([signed.as_flattened(), &others][i / 8][i % 8]))
        } else {
            let (bits, top) = (i128::from(self.bits), 1 << (self.bits - 1));
            [
                0,
                1,
                2,
                3,
                7,
                -1,
                -2,
                -7,
                bits - 1,
                bits,
                top - 1,
                top,
                top + 1,
                top / 2,
                top / 3,
                100,
            ]
            .map(|value| value as u64)
        };
        let mut any = || {
            let is_moderate = random.u8(..4) > 0;
            if !self.is_float() {
                return (random.i64(..) >> (64 - random.u32(1..=self.bits))) as u64;
            }
            let exponents = if is_moderate { -4..=4 } else { 1 - self.top()..=self.top().min(70) };
            let magnitude = libm::ldexp(1.0 + random.f64() * 0.999, random.i32(exponents));
            self.bits_of(if random.bool() { magnitude } else { -magnitude })
        };
        let pairs = (0..256).map(|i| [edges[i / 16], edges[i % 16], edges[(i / 16 + 3 * i) % 16]]);
        pairs.chain((0..256).map(|_| [(); 3].map(|()| any()))).collect()
    }
}
