//! Conversions between all types of numbers, in every rounding mode, saturated or not.

use crate::harness::numbers::{DOUBLE, Exact, FLOAT, FLOATS, HALF, Kind, Number, integers};
use crate::harness::table::{self, Expect, Table};
use crate::harness::{ALL, Producer, assert_same, check};

const MODES: [&str; 5] = ["", "_rte", "_rtz", "_rtp", "_rtn"];

/// The usual samples, and those around each point where some other type runs out.
fn inputs(ty: Number) -> Vec<[u64; 3]> {
    let mut all = ty.samples();
    let powers = [7, 8, 11, 12, 15, 16, 24, 25, 31, 32, 53, 54, 63, 64];
    if ty.kind == Kind::Float {
        let ties = [11, 24].map(|digits| 1.0 + 2f64.powi(-digits));
        let ends = [0.5, 1.5, 127.5, 65504.0, 65520.0, 2f64.powi(-25), 2f64.powi(-150), 3.5e38];
        for edge in powers.map(|power| 2f64.powi(power)).into_iter().chain(ties).chain(ends) {
            let bits = ty.nearest(edge).clamp(1, ty.nearest(f64::INFINITY) - 1);
            all.extend((bits - 1..=bits + 1).flat_map(|bits| [bits, bits | 1 << (ty.bits - 1)]));
        }
    } else {
        for edge in powers.into_iter().filter(|&power| power < ty.bits as i32).map(|p| 1i128 << p) {
            all.extend(
                [-1, 0, 1, 3].into_iter().flat_map(|d| [edge + d, -edge - d].map(|x| ty.wrap(x))),
            );
        }
    }
    all.into_iter().map(|bits| [bits; 3]).collect()
}

fn converted(from: Number, bits: u64, to: Number, saturate: bool, mode: &str) -> Expect {
    if to.kind == Kind::Float {
        return match (from.kind, from.real(bits)) {
            (Kind::Float, value) if !value.is_finite() => Expect::Real(value),
            (Kind::Float, value) => Expect::Bits(to.round(Exact::Real(value), mode)),
            _ => Expect::Bits(to.round(Exact::Integer(from.integer(bits)), mode)),
        };
    }
    let value = match (from.kind, mode) {
        (Kind::Float, _) if !saturate && from.real(bits).is_nan() => return Expect::Any,
        (Kind::Float, "_rte") => from.real(bits).round_ties_even() as i128,
        (Kind::Float, "_rtp") => from.real(bits).ceil() as i128,
        (Kind::Float, "_rtn") => from.real(bits).floor() as i128,
        (Kind::Float, _) => from.real(bits) as i128,
        _ => from.integer(bits),
    };
    match value.clamp(to.least(), to.greatest()) {
        clamped if saturate => Expect::Integer(clamped),
        clamped if clamped != value && from.kind == Kind::Float => Expect::Any,
        _ => Expect::Integer(value),
    }
}

fn functions(from: Number, width: usize) -> Table {
    let mut table = Table::new(from, width, inputs(from));
    for to in integers().chain(FLOATS) {
        let rounds = from.kind == Kind::Float || to.kind == Kind::Float;
        let saturations = if to.kind == Kind::Float { &[""][..] } else { &["", "_sat"] };
        for &mode in &MODES[..if rounds { MODES.len() } else { 1 }] {
            for &saturation in saturations {
                let expression = format!("convert_{}{saturation}{mode}(a)", to.name(width));
                table.row(expression, to, move |[a, ..]| {
                    converted(from, a, to, saturation == "_sat", mode)
                });
            }
        }
    }
    table
}

#[test]
fn casts_truncate_and_round_to_nearest() {
    let casts = |from: Number| {
        let mut table = Table::new(from, 1, inputs(from));
        for to in integers().chain(FLOATS) {
            table.row(format!("({})a", to.name(1)), to, move |[a, ..]| {
                converted(from, a, to, false, "")
            });
        }
        table
    };
    table::check(ALL, integers().chain(FLOATS).map(casts));
}

#[test]
fn functions_round_and_saturate_as_their_names_say() {
    let tables = integers().chain(FLOATS).map(|from| functions(from, 1));
    table::check(&[Producer::Source, Producer::Clang15(2)], tables);
}

#[test]
fn vectors_are_converted_by_their_own_sign() {
    let tables = integers().take(2).map(|from| functions(from, 2));
    table::check(&[Producer::Source, Producer::Clang15(2)], tables);
}

#[test]
fn halves_are_stored_in_each_rounding_mode() {
    let kernel = |ty: Number| {
        let stores = MODES.iter().zip(0..).map(|(mode, place)| {
            format!(
                "vstore_half{mode}(x, 0, out + {0});
                vstore_half2{mode}(({1})(0, x), 1, out + {0});
                vstorea_half3{mode}(({2})(0, 0, x), 1, out + {0});",
                8 * place,
                ty.name(2),
                ty.name(3),
            )
        });
        format!(
            "kernel void from_{0}(global half *out, global const ulong *in) {{
                {0} x = as_{0}(({1})in[3 * get_global_id(0)]);
                out += 40 * get_global_id(0);
                {2}
            }}",
            ty.name(1),
            ty.unsigned().name(1),
            stores.collect::<String>(),
        )
    };
    check(&[FLOAT, DOUBLE].map(kernel).concat(), ALL, |subject| {
        for ty in [FLOAT, DOUBLE] {
            let mut inputs = inputs(ty);
            inputs.retain(|&[x, ..]| ty.real(x).is_finite());
            let launch = subject.launch(&format!("from_{}", ty.name(1)), [inputs.len()], [16]);
            let found = launch.buffer(&inputs).updates(&vec![[9u16; 8]; 5 * inputs.len()]);
            let expected = inputs.iter().flat_map(|&[x, ..]| {
                let halves = MODES.map(|mode| HALF.round(Exact::Real(ty.real(x)), mode) as u16);
                halves.map(|half| [half, 9, 0, half, 0, 0, half, 9])
            });
            assert_same(&found, expected);
        }
    });
}
