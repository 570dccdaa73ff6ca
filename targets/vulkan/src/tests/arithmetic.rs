//! The stand-ins for what a driver rounds wrongly, against the host's own arithmetic.

use raddle_core::{Buffer, Device};

use super::{driver, kernel};

const CASES: usize = 20_000;

/// Runs `fma`, division and `sqrt` on numbers of every size, and on sums that nearly cancel.
macro_rules! results {
    ($device:expr, $real:ident, $bits:ident, $name:literal) => {{
        let (device, mut random): (&Device, _) = ($device, fastrand::Rng::with_seed(1));
        let special = [
            0.0,
            1.0,
            3.0,
            $real::MAX,
            $real::MIN_POSITIVE,
            $real::from_bits(1),
            $real::INFINITY,
            $real::NAN,
        ];
        let mut number = || {
            let any = $real::from_bits(random.$bits(..));
            match random.u32(..6) {
                0 => special[random.usize(..special.len())].copysign(any),
                1 => $real::from_bits(any.to_bits() >> random.u32(..$bits::BITS)),
                2 => any,
                3 => (random.u32(1..64) as $real + $real::EPSILON * random.u32(..64) as $real)
                    .copysign(any),
                _ => (random.f64() as $real - 0.5) * 8.0,
            }
        };
        let case = |index| {
            let [x, y, z] = [(); 3].map(|()| number());
            [
                x,
                y,
                if index % 3 == 0 {
                    $real::from_bits((-x * y).to_bits() ^ (z.to_bits() & 3))
                } else {
                    z
                },
            ]
        };
        let cases = Vec::from_iter((0..CASES).map(case));
        let source = concat!(
            "kernel void k(global ",
            $name,
            " *p) { p += 3 * get_global_id(0); ",
            $name,
            " x = p[0], y = p[1]; p[0] = fma(x, y, p[2]); p[1] = x / y; p[2] = sqrt(x); }"
        );
        let numbers = Buffer::from_slice(device, cases.as_flattened()).unwrap();
        drop(kernel(device, source).launch(CASES).local(32).arg(&numbers).run().unwrap());
        let same = |a: $real, b: $real| a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan();
        let numbers = numbers.to_vec().unwrap();
        Vec::from_iter(cases.into_iter().zip(numbers.as_chunks::<3>().0).map(
            |([x, y, z], &got)| {
                let exact = [x.mul_add(y, z), x / y, x.sqrt()];
                ([x, y, z], got, exact, [0, 1, 2].map(|index| same(got[index], exact[index])))
            },
        ))
    }};
}

#[test]
fn doubles_are_exact_on_a_device_that_is_trusted_in_nothing() {
    let device = driver::posing(|_| {}, Some(Default::default()));
    for (case, got, exact, same) in results!(&device, f64, u64, "double") {
        assert_eq!(same, [true; 3], "{case:?} gave {got:?}, not {exact:?}");
    }
}

#[test]
fn floats_are_fused_with_and_without_doubles() {
    for has_doubles in [true, false] {
        let device =
            driver::posing(|it| it.driver.has_doubles = has_doubles, Some(Default::default()));
        for (case, got, exact, same) in results!(&device, f32, u32, "float") {
            // A device may flush subnormal floats, and its division may be off by 2.5 ulps.
            if case.iter().chain(&exact).all(|number| !number.is_subnormal())
                && !(case[0] / 4.0).is_subnormal()
            {
                let is_near = same[1] || got[1].to_bits().abs_diff(exact[1].to_bits()) <= 3;
                assert!(same[0] && is_near, "{case:?} gave {got:?}, not {exact:?}");
            }
        }
    }
}

#[test]
fn doubles_are_rounded_whatever_the_driver_does() {
    let source = "kernel void k(global double4 *p) {
        double x = p[get_global_id(0)].x;
        p[get_global_id(0)] = (double4)(floor(x), ceil(x), trunc(x), rint(x)); }";
    let near_powers =
        (-3..56).flat_map(|n| (-6..=6).map(move |k| 2f64.powi(n) + f64::from(k) / 4.0));
    let sizes = near_powers.chain([0.0, 5e-324, 1e300, f64::MAX, f64::INFINITY]);
    let sizes = sizes.flat_map(|x| [x, x.next_down(), x.next_up()]);
    let numbers = Vec::from_iter(sizes.flat_map(|x| [[x; 4], [-x; 4]]));
    for device in [driver::device(), driver::posing(|_| {}, Some(Default::default()))] {
        let results = Buffer::from_slice(&device, numbers.as_flattened()).unwrap();
        drop(kernel(&device, source).launch(numbers.len()).local(2).arg(&results).run().unwrap());
        for (&[x, ..], got) in numbers.iter().zip(results.to_vec().unwrap().as_chunks::<4>().0) {
            let exact = [x.floor(), x.ceil(), x.trunc(), x.round_ties_even()];
            assert_eq!(got.map(f64::to_bits), exact.map(f64::to_bits), "{x:?} gave {got:?}");
        }
    }
}

#[test]
fn a_constant_zero_keeps_signs_and_nans() {
    let source = "kernel void k(global float *p) {
        p[0] = 0.0f - p[0]; p[1] += 0.0f; p[2] *= 0.0f; p[3] = 0.0f / p[3]; p[4] *= 0.0f; }";
    let device = driver::device();
    let numbers = Buffer::from_slice(&device, &[0.0, -0.0, -1.0, -1.0, f32::INFINITY]).unwrap();
    drop(kernel(&device, source).launch(1).arg(&numbers).run().unwrap());
    assert_eq!(format!("{:?}", numbers.to_vec().unwrap()), "[0.0, 0.0, -0.0, -0.0, NaN]");
}
