//! What each polynomial of the maths library stands for.

use super::minimax::Target;
use super::{number, pi};
use crate::format::{FLOAT, Format};
use crate::mpfr::Number;

pub struct Polynomial {
    pub name: &'static str,
    /// How the routines use it, as `p`.
    pub formula: String,
    pub terms: usize,
    pub range: [Number; 2],
    /// Its weight makes a miss the relative error in the left side of the formula.
    pub target: Target,
}

/// The `k` of `u = 1/(a + k)` in the formula for `erfc`.
pub fn erfc_shift(format: Format) -> f64 {
    if format == FLOAT { 2.0 } else { 4.0 }
}

pub fn polynomials(format: Format) -> Vec<Polynomial> {
    let column = usize::from(format != FLOAT);
    let mut all = Vec::new();
    let mut add = |name, formula: &str, terms: [usize; 2], range: &[Number; 2], target| {
        let (formula, range) = (formula.to_owned(), range.clone());
        all.push(Polynomial { name, formula, terms: terms[column], range, target });
    };
    let within = |limit: Number| [&limit * -1.0, limit];
    let squares_to = |limit: Number| [number(0.0), &limit * &limit];

    // A rounded quotient leaves a little more than half the divisor.
    let half_ln2 = number(2.0).unary("log") / 2.0 * 1.002;
    let (range, formula) = (within(half_ln2.clone()), "for |r| <= ln(2)/2");
    add(
        "EXP",
        &format!("e^r = 1 + r + r^2 p(r), {formula}"),
        [5, 10],
        &range,
        beyond_linear("exp"),
    );
    let target = beyond_linear("expm1");
    add("EXPM1", &format!("e^r - 1 = r + r^2 p(r), {formula}"), [5, 11], &range, target);
    let range = within(number(0.5));
    add("EXP2", "2^r = 1 + r p(r), for |r| <= 1/2", [6, 11], &range, beyond_one("exp2"));
    let range = within(&half_ln2 / number(10.0).unary("log"));
    add("EXP10", "10^r = 1 + r p(r), for |r| <= log10(2)/2", [6, 11], &range, beyond_one("exp10"));
    let range = squares_to(half_ln2);
    add("SINH", &format!("sinh(r) = r + r^3 p(r^2), {formula}"), [2, 5], &range, odd("sinh"));
    add("COSH", &format!("cosh(r) = 1 + r^2 p(r^2), {formula}"), [3, 5], &range, even("cosh"));

    let range = [0.5, 2.0].map(|square| number(square).unary("sqrt") - 1.0);
    let formula = "for sqrt(1/2) <= 1 + f <= sqrt(2)";
    let target = beyond_linear("log1p");
    add("LOG", &format!("ln(1 + f) = f + f^2 p(f), {formula}"), [8, 20], &range, target);
    let target = Box::new(inverse_cbrt);
    add("INVERSE_CBRT", &format!("(1 + f)^(-1/3) = p(f), {formula}"), [6, 5], &range, target);
    let formula = "2 atanh(s) = 2s + 2s^3/3 + s^5 p(s^2), for |s| <= 0.1716";
    add("ATANH", formula, [3, 7], &squares_to(number(0.1716)), Box::new(twice_atanh));

    let range = squares_to(number(0.8));
    add("SIN", "sin(r) = r + r^3 p(r^2), for |r| <= 0.8", [3, 6], &range, odd("sin"));
    add("COS", "cos(r) = 1 + r^2 p(r^2), for |r| <= 0.8", [4, 7], &range, even("cos"));
    let range = squares_to(number(1.59));
    add("WIDE_SIN", "sin(r) = r + r^3 p(r^2), for |r| <= 1.59", [4, 8], &range, odd("sin"));
    let range = squares_to(number(0.5));
    add("ASIN", "asin(s) = s + s^3 p(s^2), for |s| <= 1/2", [5, 12], &range, odd("asin"));
    let range = squares_to(number(1.0));
    add("ATAN", "atan(t) = t + t^3 p(t^2), for |t| <= 1", [8, 19], &range, odd("atan"));

    let top = [4.0, 6.0][column];
    let formula = format!("erf(a) = 1 - e^(a p(a)), for 0 <= a <= {top}");
    add("ERF", &formula, [9, 22], &[0.0, top].map(number), Box::new(move |a| erf(a, format)));
    let (top, shift) = ([10.25, 27.5][column], erfc_shift(format));
    let formula = format!(
        "erfc(a) = e^(-a^2) u p(a u - 1/2), where u = 1/(a + {shift}), for 0 <= a <= {top}"
    );
    let range = [number(-0.5), number(top) / (top + shift) - 0.5];
    add("ERFC", &formula, [9, 21], &range, Box::new(move |t| erfc(&(t + 0.5), shift)));

    let formula = "1/gamma(1 + f) = 1 + f p(f), for |f| <= 1/2";
    add("INVERSE_GAMMA", formula, [9, 16], &within(number(0.5)), Box::new(inverse_gamma));
    let far = [16.0, 24.0][column];
    let formula = format!("gamma(a) = sqrt(2 pi / a) (a/e)^a e^(p(1/a^2) / a), for a >= {far}");
    add("STIRLING", &formula, [2, 4], &squares_to(number(1.0) / far), Box::new(stirling));
    all
}

/// For `whole = lower + factor * p`.
fn term(whole: Number, lower: &Number, factor: Number) -> [Number; 2] {
    [(&whole - lower) / &factor, factor / whole]
}

/// For `f(r) = 1 + r p(r)`.
fn beyond_one(f: &'static str) -> Target {
    Box::new(move |r| term(r.unary(f), &number(1.0), r.clone()))
}

/// For `f(r) = f(0) + r + r^2 p(r)`.
fn beyond_linear(f: &'static str) -> Target {
    Box::new(move |r| term(r.unary(f), &(number(0.0).unary(f) + r), r * r))
}

/// For `f(r) = 1 + r^2 p(r^2)`.
fn even(f: &'static str) -> Target {
    Box::new(move |square| term(square.unary("sqrt").unary(f), &number(1.0), square.clone()))
}

/// For `f(r) = r + r^3 p(r^2)`.
fn odd(f: &'static str) -> Target {
    Box::new(move |square| {
        let r = square.unary("sqrt");
        term(r.unary(f), &r, square * &r)
    })
}

fn inverse_cbrt(f: &Number) -> [Number; 2] {
    term(number(1.0) / (f + 1.0).unary("cbrt"), &number(0.0), number(1.0))
}

fn twice_atanh(square: &Number) -> [Number; 2] {
    let s = square.unary("sqrt");
    term(s.unary("atanh") * 2.0, &((square / 3.0 + 1.0) * &s * 2.0), square * square * s)
}

/// The floor under the weight keeps `p` from straying where `erf` rounds to 1.
fn erf(a: &Number, format: Format) -> [Number; 2] {
    let (rest, floor) = (a.unary("erfc"), libm::scalbn(1.0, 4 - format.digits));
    [rest.unary("log") / a, a * (rest + floor) / a.unary("erf")]
}

/// Of `t = a u`. More weight next to zero makes `erfc(0)` exactly 1.
fn erfc(t: &Number, shift: f64) -> [Number; 2] {
    let a = t * shift / (number(1.0) - t);
    let value = (&a + shift) * a.unary("erfc") * (&a * &a).unary("exp");
    let weight = ((t * -200.0).unary("exp") * 4.0 + 1.0) / &value;
    [value, weight]
}

/// The error is relative to `f p(f)` here, since `lgamma` is about that near its zeros.
fn inverse_gamma(f: &Number) -> [Number; 2] {
    term(number(1.0) / (f + 1.0).unary("gamma") - 1.0, &number(0.0), f.clone())
}

fn stirling(square: &Number) -> [Number; 2] {
    let a = square.unary("rec_sqrt");
    let main = (&a - 0.5) * a.unary("log") - &a + (pi() * 2.0).unary("log") / 2.0;
    [(a.lgamma().0 - main) * &a, number(1.0) / a]
}
