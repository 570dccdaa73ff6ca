//! The floating-point types, and errors in their units of the last place.

use crate::mpfr::Number;

/// A floating-point type. Its numbers are held as doubles, which is exact.
#[derive(Clone, Copy, PartialEq)]
pub struct Format {
    pub name: &'static str,
    /// The unsigned integer of the same size.
    pub word: &'static str,
    pub digits: i32,
    /// The exponent of the largest number.
    pub top: i32,
}

pub const HALF: Format = Format { name: "half", word: "ushort", digits: 11, top: 15 };
pub const FLOAT: Format = Format { name: "float", word: "uint", digits: 24, top: 127 };
pub const DOUBLE: Format = Format { name: "double", word: "ulong", digits: 53, top: 1023 };

impl Format {
    /// The exponent of the smallest denormal number.
    pub fn bottom(self) -> i32 {
        2 - self.top - self.digits
    }

    pub fn largest(self) -> f64 {
        libm::scalbn(2.0 - libm::scalbn(1.0, 1 - self.digits), self.top)
    }

    /// Whether `x` is positive and normal, and a few times it is still finite.
    pub fn has_room_for(self, x: f64) -> bool {
        (libm::scalbn(1.0, 1 - self.top)..self.largest() / 8.0).contains(&x)
    }

    /// The exponent of the last place of a number whose own is `exponent`.
    fn last_place(self, exponent: i64) -> i32 {
        (exponent + 1 - i64::from(self.digits)).clamp(self.bottom().into(), 1 << 20) as i32
    }

    /// `x` rounded to this type by `rounding`, which takes and gives a count of last places.
    fn round_by(self, x: f64, rounding: fn(f64) -> f64) -> f64 {
        if x == 0.0 || !x.is_finite() {
            return x;
        }
        let place = self.last_place(libm::ilogb(x).into());
        let rounded = libm::scalbn(rounding(libm::scalbn(x, -place)), place);
        if rounded.abs() > self.largest() { f64::INFINITY.copysign(x) } else { rounded }
    }

    pub fn round(self, x: f64) -> f64 {
        self.round_by(x, f64::round_ties_even)
    }

    /// The number of this type next above `x`, which is one.
    pub fn next_up(self, x: f64) -> f64 {
        self.round_by(x.next_up().max(-self.largest()), f64::ceil)
    }

    pub fn next_down(self, x: f64) -> f64 {
        -self.next_up(-x)
    }
}

/// The true value of a function, in the terms of one format.
pub struct Truth {
    format: Format,
    /// It, correctly rounded.
    pub nearest: f64,
    /// It as (whole + rest) * 2^place, unless it is zero, infinite or NaN.
    units: Option<(f64, f64, i32)>,
    /// If given, errors count in epsilons of this rather than in ulps.
    scale: Option<f64>,
}

impl Truth {
    pub fn new(value: &Number, format: Format) -> Self {
        let Some(exponent) = value.exponent() else {
            return Self { format, nearest: value.to_f64(), units: None, scale: None };
        };
        let place = format.last_place(exponent);
        let units = value.with_integer("mul_2si", -i64::from(place));
        let whole = units.unary("rint");
        let (whole, rest) = (whole.to_f64(), (units - whole).to_f64());
        let nearest = format.round(libm::scalbn(whole, place));
        Self { format, nearest, units: Some((whole, rest, place)), scale: None }
    }

    pub fn scaled(value: &Number, scale: f64, format: Format) -> Self {
        Self { scale: Some(scale), ..Self::new(value, format) }
    }

    pub fn is_nearest(&self, result: f64) -> bool {
        result.to_bits() == self.nearest.to_bits() || result.is_nan() && self.nearest.is_nan()
    }

    /// The error of `result`. In ulps, a zero, an infinity or a NaN must be met exactly, and the
    /// sign always.
    pub fn error(&self, result: f64) -> f64 {
        if let Some(scale) = self.scale.filter(|_| result.is_finite()) {
            let rest = self.units.map_or(0.0, |(_, rest, place)| libm::scalbn(rest, place));
            let miss = (result - self.nearest - rest).abs();
            return libm::scalbn(miss / scale, self.format.digits - 1);
        }
        let wrong_sign = result.is_sign_negative() != self.nearest.is_sign_negative();
        match self.units {
            Some((whole, rest, place)) if !result.is_nan() && !wrong_sign => {
                let units = match result.is_finite() {
                    true => libm::scalbn(result, -place),
                    false if self.is_nearest(result) => return 0.0,
                    // OpenCL counts an overflow as the number that would follow the largest.
                    false => libm::scalbn(result.signum(), self.format.top + 1 - place),
                };
                (units - whole - rest).abs()
            }
            None if self.is_nearest(result) => 0.0,
            _ => f64::INFINITY,
        }
    }
}

#[test]
fn errors_are_counted_in_the_last_place_of_the_true_value() {
    let error = |truth: f64, result: f64| Truth::new(&Number::new(truth), HALF).error(result);
    assert_eq!(error(1024.25, 1026.0), 1.75);
    assert_eq!(error(1023.75, 1026.0), 4.5);
    assert_eq!(error(libm::scalbn(1.0, -26), 0.0), 0.25);
    assert_eq!(error(65504.0, f64::INFINITY), 1.0);
    assert_eq!(error(1e9, f64::INFINITY), 0.0);
    for (truth, result) in [(0.0, -0.0), (1e-9, -0.0), (1.0, f64::NAN), (f64::NAN, 1.0)] {
        assert_eq!(error(truth, result), f64::INFINITY, "{result} for {truth}");
    }
    assert_eq!(Truth::scaled(&Number::new(0.0), 512.0, HALF).error(-1.0), 2.0);
}
