//! Arguments: special values, the places where methods change or fail, and seeded random ones.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2, LN_2, LOG10_2, SQRT_2};

use fastrand::Rng;

use crate::format::Format;

/// The arguments of one call. A function takes those that it needs.
#[derive(Clone, Copy, Debug)]
pub struct Input {
    pub x: f64,
    pub y: f64,
    pub z: f64,
    pub n: i32,
}

impl Input {
    pub fn vector(self) -> [f64; 3] {
        [self.x, self.y, self.z]
    }
}

fn both_signs(numbers: impl IntoIterator<Item = f64>) -> Vec<f64> {
    numbers.into_iter().flat_map(|x| [x, -x]).collect()
}

/// The values whose every pair is tried.
fn special(format: Format) -> Vec<f64> {
    let power = |exponent| libm::scalbn(1.0, exponent);
    let ends = [power(format.bottom()), power(1 - format.top), format.largest()];
    let last_odd = power(format.digits) - 1.0;
    let near_one = [format.next_down(1.0), 1.0, format.next_up(1.0)];
    let plain = [0.0, 0.5, 1.5, 2.0, 3.0, 10.0, last_odd, f64::INFINITY, f64::NAN];
    both_signs(plain.into_iter().chain(ends).chain(near_one))
}

/// Where results overflow or underflow and where methods change, each with its neighbours.
fn edges(format: Format) -> Vec<f64> {
    let exponents = [format.top + 2, format.top + 1, format.top - 1, 1 - format.bottom()];
    let ranges = exponents.map(f64::from).map(|e| [e, e * LN_2, e * LOG10_2, (e * LN_2).sqrt()]);
    let powers = [-64, -60, -12, -2, 4, 18, 22, 23, 30, 31, 32, 45, 51, 52, 63, 64];
    // The float and the double that lie nearest to a multiple of pi/2.
    let near_quadrant = [libm::scalbn(16367173.0, 72), libm::scalbn(6381956970095103.0, 797)];
    let gamma_overflows = [9.2255, 35.0401, 171.624376956];
    let small_halves = (1..=52).map(|twice| f64::from(twice) / 2.0);
    let centres = (ranges.into_iter().flatten())
        .chain(powers.map(|exponent| libm::scalbn(1.0, exponent)))
        .chain(near_quadrant)
        .chain(gamma_overflows)
        .chain(small_halves)
        .chain([FRAC_1_SQRT_2, SQRT_2, FRAC_PI_2 / 2.0])
        .map(|x| format.round(x));
    both_signs(centres.flat_map(|x| [format.next_down(x), x, format.next_up(x)]))
}

/// Arguments that few random ones resemble.
fn hard(format: Format) -> [Input; 2] {
    let power = |exponent: i32| libm::scalbn(1.0, exponent);
    // A huge power of a number next to 1, and a vector whose components differ by nearly the range.
    let huge_power = [0.9999998926367134, 6579005415.510101, 0.0];
    let lopsided = [1.2345678901 * power(-format.top / 2), power(format.top / 2 - 2), 0.0];
    [huge_power, lopsided].map(|vector| {
        let [x, y, z] = vector.map(|x| format.round(x));
        Input { x, y, z, n: i32::MAX }
    })
}

/// Between -1 and 1, with every bit of the significand random.
fn unit(rng: &mut Rng) -> f64 {
    rng.i64(..) as f64 / i64::MAX as f64
}

fn number(rng: &mut Rng, format: Format) -> f64 {
    let x = unit(rng);
    format.round(match rng.u8(..8) {
        0 => libm::scalbn(x, rng.i32(format.bottom()..=format.top + 1)),
        1 => libm::scalbn(x, rng.i32(-50..50).clamp(-format.top, format.top)),
        2 => x,
        3 => x * 4.0,
        4 => x * 40.0,
        5 => x * f64::from(format.bottom()) * rng.choice([0.2, 1.02]).unwrap(),
        6 => f64::from(rng.i32(-8..=8)) / 2.0 + libm::scalbn(x, -rng.i32(0..format.digits)),
        _ => libm::scalbn(x, rng.i32(0..format.digits)).round() * FRAC_PI_2,
    })
}

fn integer(rng: &mut Rng) -> i32 {
    rng.i32(..) >> if rng.bool() { rng.u32(..32) } else { rng.u32(20..32) }
}

/// An input with this `x`, and other arguments that are often hard beside it.
fn around(rng: &mut Rng, format: Format, x: f64) -> Input {
    // A power of x that lies anywhere in the type's range.
    let power = unit(rng) * f64::from(format.bottom()) / x.abs().log2();
    let y = format.round(match rng.u8(..8) {
        0 | 1 => power,
        2 => power.round(),
        3 => x * unit(rng) * 4.0,
        4 => x / (f64::from(integer(rng)) / 2.0),
        _ => number(rng, format),
    });
    let z = if rng.bool() { format.round(-x * y) } else { number(rng, format) };
    Input { x, y, z, n: if rng.u8(..3) == 0 { power as i32 } else { integer(rng) } }
}

/// Every pair of special values, the edges, and `random` more.
pub fn inputs(format: Format, random: usize) -> Vec<Input> {
    const INTEGERS: [i32; 12] = [0, 1, -1, 2, -2, 3, -3, 255, -256, 0x100_0001, i32::MAX, i32::MIN];
    let mut rng = Rng::with_seed(format.digits as u64);
    let special = special(format);
    let mut inputs = hard(format).to_vec();
    for &x in &special {
        for (&y, &n) in special.iter().zip(INTEGERS.iter().cycle()) {
            inputs.push(Input { x, y, z: special[rng.usize(..special.len())], n });
        }
    }
    inputs.extend(edges(format).into_iter().map(|x| around(&mut rng, format, x)));
    for _ in 0..random {
        let x = number(&mut rng, format);
        inputs.push(around(&mut rng, format, x));
    }
    inputs
}
