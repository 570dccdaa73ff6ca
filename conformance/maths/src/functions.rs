//! OpenCL C's maths functions, each with its error bound and its definition.

use crate::format::{DOUBLE, FLOAT, Format, HALF, Truth};
use crate::inputs::Input;
use crate::mpfr::{EXACT, Number};

/// One result of one function.
pub struct Function {
    /// OpenCL C, on `x`, `y`, `z`, their vector `u`, and `n`. Second results go to `part` or
    /// `integer`.
    pub expression: String,
    /// The largest error in ulps, or 0 where only the correctly rounded result will do.
    pub bound: f64,
    pub definition: Definition,
}

impl Function {
    pub fn name(&self) -> &str {
        self.expression.split('(').next().unwrap_or_default()
    }

    /// The error of `result`, or infinity where only the nearest number will do and it is not that.
    pub fn error(&self, input: Input, truth: &Truth, result: f64) -> f64 {
        if self.bound > 0.0 && !self.is_prescribed_for(input) {
            truth.error(result)
        } else if truth.is_nearest(result) {
            0.0
        } else {
            f64::INFINITY
        }
    }

    /// Whether the arguments are among those for which C and OpenCL allow no error.
    fn is_prescribed_for(&self, Input { x, y, n, .. }: Input) -> bool {
        let is_special = |x: f64| x == 0.0 || !x.is_finite();
        let has = |text| self.expression.contains(text);
        !matches!(self.definition, Formula(_) | Scaled(_))
            && (is_special(x)
                || has(", y") && is_special(y)
                || has(", n") && n == 0
                || has("pow") && x == 1.0)
    }
}

#[derive(Clone, Copy)]
pub enum Definition {
    /// MPFR's function of `x`.
    Unary(&'static str),
    /// MPFR's function of `x` and `y`.
    Binary(&'static str),
    /// MPFR's function of `x` and `n`.
    WithInteger(&'static str),
    Real(fn(Input, Format) -> Number),
    /// `lgamma`. For a negative `x` it is a difference that can cancel to nothing, so the error counts
    /// in epsilons of `lgamma(-x)` or of 1 wherever the result is less than those.
    LogGamma,
    /// An `int`.
    Integer(fn(Input) -> i32),
    /// A formula of several steps, which special arguments do not make exact. It gives `None` where
    /// OpenCL asks nothing of it.
    Formula(fn(Input, Format) -> Option<Number>),
    /// A formula whose error counts in epsilons of the scale that it gives too.
    Scaled(fn(Input, Format) -> Option<(Number, f64)>),
}

use Definition::{Binary, Formula, Integer, LogGamma, Real, Scaled, Unary, WithInteger};

impl Definition {
    pub fn truth(self, input: Input, format: Format) -> Option<Truth> {
        let x = Number::new(input.x);
        let value = match self {
            Unary(name) => x.unary(name),
            Binary(name) => x.binary(name, &Number::new(input.y)),
            WithInteger(name) => x.with_integer(name, input.n.into()),
            Real(define) => define(input, format),
            LogGamma => {
                let value = x.lgamma().0;
                let scale = libm::lgamma(-input.x).max(1.0);
                if input.x < 0.0 && value.to_f64().abs() < scale.min(format.largest()) {
                    return Some(Truth::scaled(&value, scale, format));
                }
                value
            }
            Formula(define) => define(input, format)?,
            Integer(define) => return Some(Truth::new(&exactly(define(input).into()), DOUBLE)),
            Scaled(define) => {
                let (value, scale) = define(input, format)?;
                return Some(Truth::scaled(&value, scale, format));
            }
        };
        Some(Truth::new(&value, format))
    }
}

/// Each expression with its bounds for half, float and double, from "Relative Error as ULPs" in
/// the OpenCL C specification. The bounds of `lgamma`, `mix` and `smoothstep` are ours: it gives
/// none, or a much looser one.
const TABLE: &[(&str, [f64; 3], Definition)] = &[
    ("acos(x)", [2.0, 4.0, 4.0], Unary("acos")),
    ("acosh(x)", [2.0, 4.0, 4.0], Unary("acosh")),
    ("acospi(x)", [2.0, 5.0, 5.0], Unary("acospi")),
    ("asin(x)", [2.0, 4.0, 4.0], Unary("asin")),
    ("asinh(x)", [2.0, 4.0, 4.0], Unary("asinh")),
    ("asinpi(x)", [2.0, 5.0, 5.0], Unary("asinpi")),
    ("atan(x)", [2.0, 5.0, 5.0], Unary("atan")),
    ("atan2(x, y)", [2.0, 6.0, 6.0], Binary("atan2")),
    ("atan2pi(x, y)", [2.0, 6.0, 6.0], Binary("atan2pi")),
    ("atanh(x)", [2.0, 5.0, 5.0], Unary("atanh")),
    ("atanpi(x)", [2.0, 5.0, 5.0], Unary("atanpi")),
    ("cbrt(x)", [2.0; 3], Unary("cbrt")),
    ("cos(x)", [2.0, 4.0, 4.0], Unary("cos")),
    ("cosh(x)", [2.0, 4.0, 4.0], Unary("cosh")),
    ("cospi(x)", [2.0, 4.0, 4.0], Unary("cospi")),
    ("degrees(x)", [2.0; 3], Real(|i, _| exactly(i.x) / degree())),
    ("erf(x)", [4.0, 16.0, 16.0], Unary("erf")),
    ("erfc(x)", [4.0, 16.0, 16.0], Unary("erfc")),
    ("exp(x)", [2.0, 3.0, 3.0], Unary("exp")),
    ("exp2(x)", [2.0, 3.0, 3.0], Unary("exp2")),
    ("exp10(x)", [2.0, 3.0, 3.0], Unary("exp10")),
    ("expm1(x)", [2.0, 3.0, 3.0], Unary("expm1")),
    ("hypot(x, y)", [2.0, 4.0, 4.0], Binary("hypot")),
    ("lgamma(x)", [4.0, 16.0, 16.0], LogGamma),
    ("lgamma_r(x, &integer)", [4.0, 16.0, 16.0], LogGamma),
    ("log(x)", [2.0, 3.0, 3.0], Unary("log")),
    ("log2(x)", [2.0, 3.0, 3.0], Unary("log2")),
    ("log10(x)", [2.0, 3.0, 3.0], Unary("log10")),
    ("log1p(x)", [2.0; 3], Unary("log1p")),
    ("pow(x, y)", [4.0, 16.0, 16.0], Binary("pow")),
    ("pown(x, n)", [4.0, 16.0, 16.0], WithInteger("pow_si")),
    ("powr(x, y)", [4.0, 16.0, 16.0], Real(powr)),
    ("radians(x)", [2.0; 3], Real(|i, _| exactly(i.x) * degree())),
    ("rootn(x, n)", [4.0, 16.0, 16.0], WithInteger("rootn_si")),
    ("rsqrt(x)", [1.0, 2.0, 2.0], Real(rsqrt)),
    ("sin(x)", [2.0, 4.0, 4.0], Unary("sin")),
    ("sincos(x, &part)", [2.0, 4.0, 4.0], Unary("sin")),
    ("sincos(x, &part), part", [2.0, 4.0, 4.0], Unary("cos")),
    ("sinh(x)", [2.0, 4.0, 4.0], Unary("sinh")),
    ("sinpi(x)", [2.0, 4.0, 4.0], Unary("sinpi")),
    ("tan(x)", [2.5, 5.0, 5.0], Unary("tan")),
    ("tanh(x)", [2.0, 5.0, 5.0], Unary("tanh")),
    ("tanpi(x)", [2.0, 6.0, 6.0], Unary("tanpi")),
    ("tgamma(x)", [4.0, 16.0, 16.0], Unary("gamma")),
    ("cross(u, u.zxy).x", [3.0; 3], Scaled(cross)),
    ("distance(u, u.yzx)", [6.0, 8.5, 11.5], Formula(distance)),
    ("dot(u, u.yzx)", [5.0; 3], Scaled(dot)),
    ("length(u)", [1.75, 4.25, 8.5], Formula(|i, _| all_finite(i).then(|| length(i.vector())))),
    ("mix(x, y, z)", [2.0; 3], Scaled(mix)),
    ("normalize(u).x", [4.0, 5.0, 7.5], Formula(normalize)),
    ("smoothstep(x, y, z)", [4.0; 3], Scaled(smoothstep)),
];

/// These have one right result. OpenCL would allow division and `sqrt` a little more.
const EXACT_TABLE: &[(&str, Definition)] = &[
    ("x + y", Real(|i, _| wide(i.x) + i.y)),
    ("x - y", Real(|i, _| wide(i.x) - i.y)),
    ("x * y", Binary("mul")),
    ("x / y", Binary("div")),
    ("ceil(x)", Unary("rint_ceil")),
    ("clamp(x, y, z)", Formula(|i, _| (i.y <= i.z).then(|| exactly(fmin(fmax(i.x, i.y), i.z))))),
    ("copysign(x, isnan(y) ? 1 : y)", Real(|i, _| exactly(i.x.copysign(number_or(i.y, 1.0))))),
    ("fabs(x)", Unary("abs")),
    ("fdim(x, y)", Real(|i, _| wide(i.x).binary("dim", &exactly(i.y)))),
    ("floor(x)", Unary("rint_floor")),
    ("fma(x, y, z)", Real(|i, _| wide(i.x) * i.y + i.z)),
    ("fmax(x, y)", Real(|i, _| exactly(fmax(i.x, i.y)))),
    ("fmin(x, y)", Real(|i, _| exactly(fmin(i.x, i.y)))),
    ("fmod(x, y)", Binary("fmod")),
    ("fract(x, &part)", Real(fract)),
    ("fract(x, &part), part", Unary("rint_floor")),
    ("frexp(x, &integer)", Real(|i, _| exactly(i.x).with_integer("div_2si", frexp(i).into()))),
    ("frexp(x, &integer), integer", Integer(frexp)),
    ("ilogb(x)", Integer(ilogb)),
    ("ldexp(x, n)", WithInteger("mul_2si")),
    ("lgamma_r(x, &integer), integer", Integer(gamma_sign)),
    ("logb(x)", Real(logb)),
    ("mad(x, y, z)", Real(mad)),
    ("max(x, y)", Formula(|i, _| all_finite(i).then(|| exactly(fmax(i.x, i.y))))),
    ("maxmag(x, y)", Real(|i, _| by_magnitude(i, [i.y, fmax(i.x, i.y), i.x]))),
    ("min(x, y)", Formula(|i, _| all_finite(i).then(|| exactly(fmin(i.x, i.y))))),
    ("minmag(x, y)", Real(|i, _| by_magnitude(i, [i.x, fmin(i.x, i.y), i.y]))),
    ("modf(x, &part)", Real(modf)),
    ("modf(x, &part), part", Unary("rint_trunc")),
    ("nan((word)n)", Real(|_, _| exactly(f64::NAN))),
    ("nextafter(x, y)", Real(nextafter)),
    ("remainder(x, y)", Binary("remainder")),
    ("remquo(x, y, &integer)", Binary("remainder")),
    ("remquo(x, y, &integer), integer % 128", Integer(quotient)),
    ("rint(x)", Unary("rint")),
    ("round(x)", Unary("rint_round")),
    ("sign(x)", Real(|i, _| exactly(if i.x == 0.0 { i.x } else { number_or(i.x.signum(), 0.0) }))),
    ("sqrt(x)", Unary("sqrt")),
    ("step(x, y)", Real(|i, _| exactly(if i.y < i.x { 0.0 } else { 1.0 }))),
    ("trunc(x)", Unary("rint_trunc")),
];

/// The functions of floats that also come as `half_NAME` and `native_NAME`.
const ROUGH_TABLE: &[(&str, Definition)] = &[
    ("cos(x)", Unary("cos")),
    ("divide(x, y)", Binary("div")),
    ("exp(x)", Unary("exp")),
    ("exp2(x)", Unary("exp2")),
    ("exp10(x)", Unary("exp10")),
    ("log(x)", Unary("log")),
    ("log2(x)", Unary("log2")),
    ("log10(x)", Unary("log10")),
    ("powr(x, y)", Real(powr)),
    ("recip(x)", Real(|i, _| exactly(1.0) / i.x)),
    ("rsqrt(x)", Real(rsqrt)),
    ("sin(x)", Unary("sin")),
    ("sqrt(x)", Unary("sqrt")),
    ("tan(x)", Unary("tan")),
];

/// The rough geometric functions of floats, which need not survive an overflow or an underflow.
const FAST_TABLE: &[(&str, Definition)] = &[
    ("fast_distance(u, u.yzx)", Formula(|i, f| distance(i, f).filter(|d| is_moderate(d, f)))),
    ("fast_length(u)", Formula(|i, f| Some(length(i.vector())).filter(|l| is_moderate(l, f)))),
    ("fast_normalize(u).x", Formula(|i, f| largest_product(i, f).and(normalize(i, f)))),
];

pub fn functions(format: Format) -> Vec<Function> {
    let column = [HALF, FLOAT].iter().position(|&other| other == format).unwrap_or(2);
    let function = |expression, bound, definition| Function { expression, bound, definition };
    let mut all = Vec::new();
    all.extend(TABLE.iter().map(|&(text, bounds, of)| function(text.into(), bounds[column], of)));
    all.extend(EXACT_TABLE.iter().map(|&(text, of)| function(text.into(), 0.0, of)));
    for prefix in ["half_", "native_"].iter().filter(|_| format == FLOAT) {
        let rough = |&(text, of)| function(format!("{prefix}{text}"), 8192.0, of);
        all.extend(ROUGH_TABLE.iter().map(rough));
    }
    let fast = |&(text, of): &(&str, _)| function(text.into(), 8192.0, of);
    all.extend(FAST_TABLE.iter().filter(|_| format == FLOAT).map(fast));
    all
}

fn exactly(x: f64) -> Number {
    Number::new(x)
}

/// `x`, with room for sums and products to be exact.
fn wide(x: f64) -> Number {
    Number::with_bits(x, EXACT)
}

fn number_or(x: f64, otherwise: f64) -> f64 {
    if x.is_nan() { otherwise } else { x }
}

fn degree() -> Number {
    exactly(-1.0).unary("acos") / 180.0
}

fn gamma_sign(Input { x, .. }: Input) -> i32 {
    if x.is_nan() || x <= 0.0 && x == x.floor() { 0 } else { exactly(x).lgamma().1 }
}

fn powr(Input { x, y, .. }: Input, _: Format) -> Number {
    // MPFR makes an exception of powr(1, NaN), and OpenCL does not.
    if y.is_nan() { exactly(y) } else { exactly(x).binary("powr", &exactly(y)) }
}

fn mad(Input { x, y, z, .. }: Input, format: Format) -> Number {
    if format == HALF { wide(format.round(x * y)) + z } else { wide(x) * y + z }
}

fn rsqrt(input: Input, _: Format) -> Number {
    exactly(1.0) / exactly(input.x).unary("sqrt")
}

fn fmax(x: f64, y: f64) -> f64 {
    if x < y || x.is_nan() { y } else { x }
}

fn fmin(x: f64, y: f64) -> f64 {
    if y < x || x.is_nan() { y } else { x }
}

/// One of three results, for an `x` of less, the same or more magnitude than `y`.
fn by_magnitude(Input { x, y, .. }: Input, results: [f64; 3]) -> Number {
    let order = x.abs().partial_cmp(&y.abs()).map_or(0, |order| order as i32);
    exactly(results[(order + 1) as usize])
}

fn modf(Input { x, .. }: Input, _: Format) -> Number {
    exactly(if x.is_infinite() { 0.0 } else { x.fract() }.copysign(x))
}

fn fract(Input { x, .. }: Input, format: Format) -> Number {
    if x == 0.0 || x.is_infinite() {
        return exactly(0f64.copysign(x));
    }
    let fraction = wide(x) - x.floor();
    let most = format.next_down(1.0);
    if fraction.to_f64() > most { exactly(most) } else { fraction }
}

fn frexp(input: Input) -> i32 {
    exactly(input.x).exponent().map_or(0, |exponent| exponent as i32 + 1)
}

fn ilogb(input: Input) -> i32 {
    let special = if input.x == 0.0 { i32::MIN } else { i32::MAX };
    exactly(input.x).exponent().map_or(special, |exponent| exponent as i32)
}

fn logb(Input { x, .. }: Input, _: Format) -> Number {
    exactly(exactly(x).exponent().map_or(x.abs().log2(), |exponent| exponent as f64))
}

fn nextafter(Input { x, y, .. }: Input, format: Format) -> Number {
    exactly(match x.partial_cmp(&y) {
        Some(std::cmp::Ordering::Less) => format.next_up(x),
        Some(std::cmp::Ordering::Greater) => format.next_down(x),
        Some(std::cmp::Ordering::Equal) => y,
        None => f64::NAN,
    })
}

fn quotient(Input { x, y, .. }: Input) -> i32 {
    let (rest, low) = exactly(x).remquo(&exactly(y));
    if rest.to_f64().is_nan() { 0 } else { (low % 128) as i32 }
}

fn all_finite(input: Input) -> bool {
    input.vector().iter().all(|x| x.is_finite())
}

fn length(vector: [f64; 3]) -> Number {
    vector.iter().fold(exactly(0.0), |sum, &x| sum + exactly(x) * x).unary("sqrt")
}

fn distance(input @ Input { x, y, z, .. }: Input, _: Format) -> Option<Number> {
    let squares = [(x, y), (y, z), (z, x)].map(|(a, b)| (exactly(a) - b).unary("sqr"));
    all_finite(input).then(|| (&squares[0] + &squares[1] + &squares[2]).unary("sqrt"))
}

fn normalize(input: Input, _: Format) -> Option<Number> {
    let mut vector = input.vector();
    if vector.iter().any(|x| x.is_infinite()) {
        vector = vector.map(|x| if x.is_infinite() { x.signum() } else { 0.0 * x });
    }
    Some(if vector == [0.0; 3] { exactly(input.x) } else { exactly(vector[0]) / length(vector) })
}

/// The largest magnitude of a product of components, if sums of a few stay in range.
fn largest_product(input: Input, format: Format) -> Option<f64> {
    let square = input.vector().map(|x| x * x).into_iter().fold(0.0, f64::max);
    (all_finite(input) && format.has_room_for(square)).then_some(square)
}

fn is_moderate(length: &Number, format: Format) -> bool {
    format.has_room_for((length * length).to_f64())
}

fn dot(input @ Input { x, y, z, .. }: Input, format: Format) -> Option<(Number, f64)> {
    let sum = exactly(x) * y + exactly(y) * z + exactly(z) * x;
    Some((sum, largest_product(input, format)?))
}

fn cross(input @ Input { x, y, z, .. }: Input, format: Format) -> Option<(Number, f64)> {
    Some((exactly(y) * y - exactly(z) * x, largest_product(input, format)?))
}

fn mix(input @ Input { x, y, z, .. }: Input, format: Format) -> Option<(Number, f64)> {
    let scale = x.abs().max(y.abs());
    let is_defined = all_finite(input) && format.has_room_for(scale) && (0.0..=1.0).contains(&z);
    is_defined.then(|| ((exactly(y) - x) * z + x, scale))
}

fn smoothstep(input @ Input { x, y, z, .. }: Input, format: Format) -> Option<(Number, f64)> {
    let t = (exactly(z) - x) / (exactly(y) - x);
    let t = t.binary("max", &exactly(0.0)).binary("min", &exactly(1.0));
    (all_finite(input) && format.has_room_for(y - x)).then(|| (&t * &t * (&t * -2.0 + 3.0), 1.0))
}
