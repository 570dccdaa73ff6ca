//! What holds of the maths functions beyond their error bounds.

use std::f64::consts::FRAC_PI_2;

use crate::format::{DOUBLE, FLOAT};
use crate::inputs::Input;
use crate::runner::{DEVICES, Runner};

fn input(x: f64, y: f64) -> Input {
    Input { x, y, z: 0.0, n: y as i32 }
}

#[test]
fn a_rare_argument_does_not_change_its_neighbours() {
    const COUNT: usize = 256;
    const EXPRESSIONS: [&str; 7] =
        ["sin(x)", "cos(x)", "tan(x)", "log(x)", "pow(x, y)", "fmod(x, y)", "tgamma(x)"];
    for format in [FLOAT, DOUBLE] {
        // The second half repeats the first, but for every seventh input.
        let rare = [format.largest(), -1e30, f64::INFINITY, f64::NAN, format.next_up(0.0)];
        let x = |i: usize| match i.checked_sub(COUNT) {
            Some(i) if i.is_multiple_of(7) => rare[i / 7 % rare.len()],
            _ => (i % COUNT + 1) as f64 * 0.13,
        };
        let inputs: Vec<Input> = (0..2 * COUNT).map(|i| input(format.round(x(i)), 1.25)).collect();
        let runners = Runner::on_each_device(format, &EXPRESSIONS, &inputs);
        for (runner, device) in runners.iter().zip(DEVICES) {
            for (index, expression) in EXPRESSIONS.iter().enumerate() {
                let results = runner.run(index);
                for i in (0..COUNT).filter(|i| !i.is_multiple_of(7)) {
                    let (alone, beside, name) = (results[i], results[COUNT + i], format.name);
                    assert_eq!(alone, beside, "{expression} of {name} {} on {device}", x(i));
                }
            }
        }
    }
}

#[test]
fn small_powers_and_factorials_of_integers_are_exact() {
    let powers_of = |x: u8| (0..=6u8).map(move |n| input(x.into(), n.into()));
    let inputs: Vec<Input> = (1..=11).flat_map(powers_of).collect();
    let powers: Vec<f64> = inputs.iter().map(|i| (i.x as u64).pow(i.n as u32) as f64).collect();
    let factorial = |i: &Input| (1..i.x as u64).product::<u64>() as f64;
    let factorials: Vec<f64> = inputs.iter().map(factorial).collect();
    for format in [FLOAT, DOUBLE] {
        let runners =
            Runner::on_each_device(format, &["pow(x, y)", "pown(x, n)", "tgamma(x)"], &inputs);
        for (runner, device) in runners.iter().zip(DEVICES) {
            let results = [0, 1, 2].map(|index| runner.run(index));
            assert_eq!(results.each_ref(), [&powers, &powers, &factorials], "on {device}");
        }
    }
}

#[test]
fn sines_and_cosines_reach_one_and_never_pass_it() {
    for format in [FLOAT, DOUBLE] {
        // Further than this from a peak, the true value is many ulps short of 1.
        let reach = libm::scalbn(4.0, -format.digits / 2);
        let near = |peak: f64, step: i32| format.round(peak + reach * f64::from(step) / 8192.0);
        let pair = |step| input(near(FRAC_PI_2, step), near(0.0, step));
        let inputs: Vec<Input> = (-8192..=8192).map(pair).collect();
        let runners = Runner::on_each_device(format, &["sin(x)", "cos(y)"], &inputs);
        for (runner, device) in runners.iter().zip(DEVICES) {
            for results in [runner.run(0), runner.run(1)] {
                let highest = results.iter().copied().fold(0.0, f64::max);
                assert_eq!((results[8192], highest), (1.0, 1.0), "{} on {device}", format.name);
            }
        }
    }
}
