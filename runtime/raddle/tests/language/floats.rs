//! Float operators and functions. The maths functions' error bounds have tests of their own: here
//! each name must only lead to the right function.

use std::f64::consts::PI;

use crate::harness::numbers::{DOUBLE, FLOAT, FLOATS, HALF, INT, Number};
use crate::harness::table::{self, Expect, Table};
use crate::harness::{ALL, check};

type Oracle = fn([f64; 3]) -> f64;

fn exact(table: &mut Table, rows: &[(&str, Oracle)]) {
    let ty = table.ty;
    for &(expression, oracle) in rows {
        table.row(expression, ty, move |x| Expect::Real(oracle(x.map(|bits| ty.real(bits)))));
    }
}

fn near(table: &mut Table, prefix: &str, epsilons: f64, rows: &[(&str, Oracle)]) {
    let ty = table.ty;
    for &(expression, oracle) in rows {
        let expected =
            move |x: [u64; 3]| Expect::Near(oracle(x.map(|bits| ty.real(bits))), epsilons);
        table.row(format!("{prefix}{expression}"), ty, expected);
    }
}

type Condition = fn(f64, f64) -> bool;

fn conditions(table: &mut Table, rows: &[(&str, Condition)]) {
    let ty = table.ty;
    for &(expression, holds) in rows {
        table.condition(expression, move |[a, b, _]| holds(ty.real(a), ty.real(b)));
    }
}

fn operators(ty: Number, width: usize) -> Table {
    let mut table = Table::new(ty, width, ty.triples());
    exact(
        &mut table,
        &[
            ("a + b", |[a, b, _]| a + b),
            ("a - b", |[a, b, _]| a - b),
            ("a * b", |[a, b, _]| a * b),
            ("a / b", |[a, b, _]| a / b),
            ("-a", |[a, ..]| -a),
            ("a < b ? c : a", |[a, b, c]| if a < b { c } else { a }),
        ],
    );
    conditions(
        &mut table,
        &[
            ("a == b", |a, b| a == b),
            ("a != b", |a, b| a != b),
            ("a < b", |a, b| a < b),
            ("a <= b", |a, b| a <= b),
            ("a > b", |a, b| a > b),
            ("a >= b", |a, b| a >= b),
            ("!(a < b)", |a, b| a >= b || a.is_nan() || b.is_nan()),
            ("!(a <= b)", |a, b| a > b || a.is_nan() || b.is_nan()),
            ("!(a > b)", |a, b| a <= b || a.is_nan() || b.is_nan()),
            ("!(a >= b)", |a, b| a < b || a.is_nan() || b.is_nan()),
            ("!(a < b || a > b)", |a, b| a == b || a.is_nan() || b.is_nan()),
        ],
    );
    table
}

fn relations(ty: Number, width: usize) -> Table {
    let mut table = Table::new(ty, width, ty.triples());
    conditions(
        &mut table,
        &[
            ("isequal(a, b)", |a, b| a == b),
            ("isnotequal(a, b)", |a, b| a != b),
            ("isgreater(a, b)", |a, b| a > b),
            ("isgreaterequal(a, b)", |a, b| a >= b),
            ("isless(a, b)", |a, b| a < b),
            ("islessequal(a, b)", |a, b| a <= b),
            ("islessgreater(a, b)", |a, b| a.partial_cmp(&b).is_some_and(|order| order.is_ne())),
            ("isordered(a, b)", |a, b| a.partial_cmp(&b).is_some()),
            ("isunordered(a, b)", |a, b| a.partial_cmp(&b).is_none()),
            ("isnan(a)", |a, _| a.is_nan()),
            ("isinf(a)", |a, _| a.is_infinite()),
            ("isfinite(a)", |a, _| a.is_finite()),
            ("signbit(a)", |a, _| a.is_sign_negative()),
        ],
    );
    table.condition("isnormal(a)", move |[a, ..]| {
        ty.real(a).is_finite() && ty.real(a).abs() >= ty.real(1) / ty.epsilon()
    });
    table.row("bitselect(a, b, c)", ty, |[a, b, c]| Expect::Bits(a & !c | b & c));
    let select = format!("select(a, b, as_{}(c))", ty.signed().name(width));
    table.row(select, ty, move |[a, b, c]| {
        let second = if width == 1 { c != 0 } else { ty.signed().integer(c) < 0 };
        Expect::Bits(if second { b } else { a })
    });
    table
}

fn exact_functions(ty: Number, width: usize) -> Table {
    let mut table = Table::new(ty, width, ty.triples());
    exact(
        &mut table,
        &[
            ("fabs(a)", |[a, ..]| a.abs()),
            ("sqrt(a)", |[a, ..]| a.sqrt()),
            ("floor(a)", |[a, ..]| a.floor()),
            ("ceil(a)", |[a, ..]| a.ceil()),
            ("trunc(a)", |[a, ..]| a.trunc()),
            ("rint(a)", |[a, ..]| a.round_ties_even()),
            ("round(a)", |[a, ..]| a.round()),
            ("copysign(a, b)", |[a, b, _]| a.copysign(b)),
            ("fdim(a, b)", |[a, b, _]| libm::fdim(a, b)),
            ("modf(a, &t)", |[a, ..]| libm::modf(a).0),
            ("t", |[a, ..]| a.trunc()),
            ("step(a, b)", |[a, b, _]| if b < a { 0.0 } else { 1.0 }),
            ("sign(a)", |[a, ..]| match a {
                _ if a.is_nan() => 0.0,
                0.0 => a,
                _ => a.signum(),
            }),
        ],
    );
    // Either zero may be the lesser of two.
    near(
        &mut table,
        "",
        0.0,
        &[
            ("fmin(a, b)", |[a, b, _]| a.min(b)),
            ("fmax(a, b)", |[a, b, _]| a.max(b)),
            ("minmag(a, b)", |[a, b, _]| by_magnitude(a, b).map_or(a.min(b), |(small, _)| small)),
            ("maxmag(a, b)", |[a, b, _]| by_magnitude(a, b).map_or(a.max(b), |(_, large)| large)),
        ],
    );
    table.row("fma(a, b, c)", ty, move |x| match x.map(|bits| ty.real(bits)) {
        [a, b, c] if ty == FLOAT => Expect::Real((a as f32).mul_add(b as f32, c as f32).into()),
        [a, b, c] => Expect::Real(a.mul_add(b, c)),
    });
    table.row("nextafter(a, (T)0)", ty, move |[a, ..]| match ty.real(a) {
        0.0 => Expect::Bits(0),
        value => Expect::Bits(a - u64::from(!value.is_nan())),
    });
    table.row("nan((U)5)", ty, |_| Expect::Real(f64::NAN));
    table
}

fn by_magnitude(a: f64, b: f64) -> Option<(f64, f64)> {
    [(a, b), (b, a)].into_iter().find(|(small, large)| small.abs() < large.abs())
}

/// Those that have `native_` and `half_` forms too.
const RELAXED: &[(&str, Oracle)] = &[
    ("cos(b)", |[_, b, _]| b.cos()),
    ("sin(b)", |[_, b, _]| b.sin()),
    ("tan(a)", |[a, ..]| a.tan()),
    ("exp(a)", |[a, ..]| a.exp()),
    ("exp2(a)", |[a, ..]| a.exp2()),
    ("exp10(a)", |[a, ..]| 10f64.powf(a)),
    ("log(b)", |[_, b, _]| b.ln()),
    ("log2(b)", |[_, b, _]| b.log2()),
    ("log10(b)", |[_, b, _]| b.log10()),
    ("powr(b, a)", |[a, b, _]| b.powf(a)),
    ("rsqrt(b)", |[_, b, _]| b.sqrt().recip()),
    ("sqrt(b)", |[_, b, _]| b.sqrt()),
];

const MATHS: &[(&str, Oracle)] = &[
    ("acos(a)", |[a, ..]| a.acos()),
    ("acosh(b)", |[_, b, _]| b.acosh()),
    ("acospi(a)", |[a, ..]| a.acos() / PI),
    ("asin(a)", |[a, ..]| a.asin()),
    ("asinh(a)", |[a, ..]| a.asinh()),
    ("asinpi(a)", |[a, ..]| a.asin() / PI),
    ("atan(a)", |[a, ..]| a.atan()),
    ("atan2(a, b)", |[a, b, _]| a.atan2(b)),
    ("atanh(a)", |[a, ..]| a.atanh()),
    ("atanpi(a)", |[a, ..]| a.atan() / PI),
    ("atan2pi(a, b)", |[a, b, _]| a.atan2(b) / PI),
    ("cbrt(a)", |[a, ..]| a.cbrt()),
    ("cosh(a)", |[a, ..]| a.cosh()),
    ("cospi(a)", |[a, ..]| (a * PI).cos()),
    ("erf(a)", |[a, ..]| libm::erf(a)),
    ("erfc(a)", |[a, ..]| libm::erfc(a)),
    ("expm1(a)", |[a, ..]| a.exp_m1()),
    ("fmod(c, b)", |[_, b, c]| c % b),
    ("hypot(a, b)", |[a, b, _]| a.hypot(b)),
    ("ldexp(a, 3)", |[a, ..]| a * 8.0),
    ("lgamma(b)", |[_, b, _]| libm::lgamma(b)),
    ("log1p(a)", |[a, ..]| a.ln_1p()),
    ("logb(c)", |[.., c]| c.log2().floor()),
    ("pow(b, a)", |[a, b, _]| b.powf(a)),
    ("pown(a, (n = 3))", |[a, ..]| a.powi(3)),
    ("remainder(c, b)", |[_, b, c]| libm::remainder(c, b)),
    ("rootn(b, (n = 4))", |[_, b, _]| b.sqrt().sqrt()),
    ("sinh(a)", |[a, ..]| a.sinh()),
    ("sinpi(a)", |[a, ..]| (a * PI).sin()),
    ("tanh(a)", |[a, ..]| a.tanh()),
    ("tanpi(a / (T)4)", |[a, ..]| (a * PI / 4.0).tan()),
    ("tgamma(b)", |[_, b, _]| libm::tgamma(b)),
];

const COMMON: &[(&str, Oracle)] = &[
    ("mad(a, b, c)", |[a, b, c]| a * b + c),
    ("a * b - c", |[a, b, c]| a * b - c),
    ("clamp(a * (T)9, b, c)", |[a, b, c]| (a * 9.0).clamp(b, c)),
    ("min(a, (T)0)", |[a, ..]| a.min(0.0)),
    ("max(a, (T)0)", |[a, ..]| a.max(0.0)),
    ("degrees(a)", |[a, ..]| a.to_degrees()),
    ("radians(c)", |[.., c]| c.to_radians()),
    ("mix(b, c, fabs(a))", |[a, b, c]| b + (c - b) * a.abs()),
    ("smoothstep((T)0, (T)2, b)", |[_, b, _]| {
        let t = (b / 2.0).min(1.0);
        t * t * (3.0 - 2.0 * t)
    }),
];

/// A table with `a` in -1..1, `b` in 1..4 and `c` in 5..10.
fn moderate(ty: Number, width: usize) -> Table {
    let inputs = [[0.3, 1.4, 5.3], [-0.7, 2.6, 9.1], [0.9, 3.3, 7.7], [-0.2, 1.1, 6.1]];
    Table::new(ty, width, inputs.map(|input| input.map(|value| ty.nearest(value))).into())
}

fn two_results(ty: Number, width: usize) -> Table {
    let mut table = moderate(ty, width);
    let integer = |table: &mut Table, expression: &str, oracle: fn([f64; 3]) -> i32| {
        table.row(expression, INT, move |x| Expect::Integer(oracle(x.map(|x| ty.real(x))).into()));
    };
    near(
        &mut table,
        "",
        8.0,
        &[
            ("sincos(b, &t)", |[_, b, _]| b.sin()),
            ("t", |[_, b, _]| b.cos()),
            ("fract(-c, &t)", |[.., c]| c.ceil() - c),
            ("t", |[.., c]| -c.ceil()),
            ("frexp(c, &n)", |[.., c]| libm::frexp(c).0),
        ],
    );
    integer(&mut table, "n", |[.., c]| libm::frexp(c).1);
    near(&mut table, "", 0.0, &[("remquo(c, b, &n)", |[_, b, c]| libm::remainder(c, b))]);
    integer(&mut table, "n & 7", |[_, b, c]| libm::remquo(c, b).1 & 7);
    near(&mut table, "", 64.0, &[("lgamma_r(a, &n)", |[a, ..]| libm::lgamma(a))]);
    integer(&mut table, "n", |[a, ..]| libm::lgamma_r(a).1);
    integer(&mut table, "ilogb(c)", |[.., c]| libm::ilogb(c));
    table
}

const SHAPES: [(Number, usize); 4] = [(HALF, 1), (FLOAT, 1), (FLOAT, 3), (DOUBLE, 2)];

#[test]
fn operators_round_once_and_know_nan() {
    table::check(ALL, SHAPES.map(|(ty, width)| operators(ty, width)));
}

#[test]
fn relational_functions_give_one_in_scalars_and_all_ones_in_vectors() {
    table::check(ALL, FLOATS.into_iter().flat_map(|ty| [relations(ty, 1), relations(ty, 2)]));
}

#[test]
fn exact_functions_are_exact() {
    table::check(ALL, SHAPES.map(|(ty, width)| exact_functions(ty, width)));
}

#[test]
fn each_maths_name_leads_to_its_function() {
    let mut table = moderate(FLOAT, 1);
    near(&mut table, "", 16.0, &[MATHS, RELAXED].concat());
    for prefix in ["native_", "half_"] {
        near(&mut table, prefix, 8192.0, RELAXED);
        near(
            &mut table,
            prefix,
            8192.0,
            &[("divide(a, b)", |[a, b, _]| a / b), ("recip(b)", |[_, b, _]| b.recip())],
        );
    }
    table::check(ALL, [table]);
}

#[test]
fn common_functions_follow_their_formulas() {
    let tables = SHAPES.map(|(ty, width)| {
        let mut table = moderate(ty, width);
        near(&mut table, "", 4.0, COMMON);
        table
    });
    table::check(ALL, tables);
}

#[test]
fn second_results_are_stored_through_the_pointer() {
    table::check(ALL, [two_results(HALF, 1), two_results(FLOAT, 2), two_results(DOUBLE, 1)]);
}

#[test]
fn nothing_is_fused_where_contraction_is_off() {
    let source = "
        #pragma OPENCL FP_CONTRACT OFF
        kernel void k(global float *out, float a, float b) {
            out[0] = a * a - b;
            out[1] = fma(a, a, -b);
        }";
    let a = 1.0 + 2f32.powi(-12);
    check(source, ALL, |subject| {
        let found: Vec<f32> = subject.launch("k", [1], [1]).value(a).value(a * a).results(2);
        assert_eq!(found, [0.0, 2f32.powi(-24)]);
    });
}

#[test]
fn geometric_functions_neither_overflow_nor_underflow() {
    let source = "
        kernel void k(global float *out, global const float4 *in) {
            float4 a = in[0], b = in[1], c = cross(a, b), zero = in[2];
            float3 n = normalize(a.xyz * 0x1p100f), f = fast_normalize(a.xyz);
            float all[] = {
                dot(a, b), dot(a.x, b.x), c.x, c.y, c.z, c.w, cross(a.xyz, b.xyz).z,
                length(a.xyz), length(a.xyz * 0x1p100f), length(a.xyz * 0x1p-100f), length(b.y),
                distance(a.xy, b.xy), fast_length(a.xyz), fast_distance(a.xy, b.xy),
                n.x, n.z, f.y, normalize(zero).x, normalize((float2)(INFINITY, a.x)).x,
                length(convert_double3(a.xyz) * 0x1p600) * 0x1p-600,
            };
            for (int i = 0; i < 20; i++) out[i] = all[i];
        }";
    let inputs = [[2.0f32, 3.0, 6.0, 1.0], [5.0, -1.0, 4.0, 2.0], [0.0; 4]];
    let (huge, tiny) = (2f32.powi(100), 2f32.powi(-100));
    let expected = [
        [33.0, 10.0, 18.0, 22.0, -17.0, 0.0, -17.0].as_slice(),
        &[7.0, 7.0 * huge, 7.0 * tiny, 1.0, 5.0, 7.0, 5.0],
        &[2.0 / 7.0, 6.0 / 7.0, 3.0 / 7.0, 0.0, 1.0, 7.0],
    ];
    check(source, ALL, |subject| {
        let found: Vec<f32> = subject.launch("k", [1], [1]).buffer(&inputs).results(20);
        for (index, (found, expected)) in found.iter().zip(expected.concat()).enumerate() {
            let close = (found - expected).abs() <= 3.0 * f32::EPSILON * expected.abs();
            assert!(close, "result {index} is {found}, not {expected}");
        }
    });
}
