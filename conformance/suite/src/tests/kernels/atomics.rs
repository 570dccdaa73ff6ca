//! Atomics, with many work-items on each.

use bytemuck::Pod;
use raddle_core::{Buffer, Module};

use super::Run;
use crate::check::{Outcome, same};
use crate::{Context, Test, test};

pub(super) const TESTS: &[Test] = &[
    test!(no_update_of_32_bits_is_lost, ["atomic.updates", "atomic.old"], SPIRV),
    test!(no_update_of_64_bits_is_lost, ["atomic.updates", "atomic.old"], SPIRV | INT64_ATOMICS),
    test!(a_release_shows_earlier_writes_to_an_acquire, ["atomic.order"], SPIRV),
];

const ITEMS: usize = 64 * LOCAL;
const LOCAL: usize = 61;

/// What the cells hold at first.
const START: [i64; 9] = [0, 0, 0, 0, 0, 0, 0, -1, 0];

fn no_update_of_32_bits_is_lost(cx: &Context) -> Outcome {
    check(cx, include_bytes!("atomics32.spv"), |wide| wide as i32)
}

fn no_update_of_64_bits_is_lost(cx: &Context) -> Outcome {
    check(cx, include_bytes!("atomics64.spv"), |wide| wide)
}

fn check<T: Pod + Into<i64>>(cx: &Context, spirv: &[u8], narrow: fn(i64) -> T) -> Outcome {
    let module = Module::new(&cx.device, spirv)?;
    let mut random = fastrand::Rng::with_seed(1);
    let input: Vec<T> = (0..ITEMS).map(|_| narrow(random.i64(..))).collect();
    let widened = |numbers: Vec<T>| Vec::from_iter(numbers.into_iter().map(T::into));
    let update = |cells: [i64; 9], &x: &T| {
        let ([sum, rest, or, xor, min, max, unsigned, and, swapped], x) = (cells, x.into());
        [
            sum.wrapping_add(x),
            rest.wrapping_sub(x),
            or | 1 << (x & (8 * size_of::<T>() as i64 - 2)),
            xor ^ x,
            min.min(x),
            max.max(x),
            (unsigned as u64).max(x as u64) as i64,
            and & (x | !6),
            swapped + x % 5,
        ]
    };
    for (kernel, sharers) in [("in_global", ITEMS), ("in_local", LOCAL)] {
        let out = Buffer::from_slice(&cx.device, &START.map(narrow).repeat(ITEMS / sharers))?;
        cx.run(&Run::new(cx, &module, kernel, ITEMS, LOCAL)?.buffer(&input)?.onto(&out))?;
        let expected = input.chunks(sharers).flat_map(|all| all.iter().fold(START, update));
        let expected = widened(expected.map(narrow).collect());
        let what = format!("add, sub, or, xor, min, max, unsigned max, and, cmpxchg of {kernel:?}");
        same(what, &expected, &widened(out.to_vec()?))?;
    }
    let found = widened(Run::new(cx, &module, "old_values", ITEMS, LOCAL)?.results(2 + 2 * ITEMS)?);
    for (name, cell) in [("atom_inc", 0), ("atom_xchg", 1)] {
        let mut values: Vec<i64> = found.iter().copied().skip(cell).step_by(2).collect();
        values.sort_unstable();
        let what = format!("the old values of {name} with the last, sorted");
        same(what, &Vec::from_iter(0..=ITEMS as i64), &values)?;
    }
    Ok(())
}

fn a_release_shows_earlier_writes_to_an_acquire(cx: &Context) -> Outcome {
    const GROUPS: i32 = 500;
    let numbers = (0..GROUPS).map(|group| 3 * group + 1);
    let expected = [numbers.clone().sum(), GROUPS].into_iter().chain(numbers);
    let module = Module::new(&cx.device, include_bytes!("atomics32.spv"))?;
    Run::new(cx, &module, "last_sums", 4 * GROUPS as usize, 4)?.gives(expected)
}
