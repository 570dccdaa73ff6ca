//! Branches, loops and calls, with work-items that go different ways.

use crate::harness::{ALL, ANY_WIDTH, Producer, assert_same, check, random};

/// Holds `uint f(uint x)`, of which `source` is the text, to `expected`.
fn check_function(source: &str, producers: &[Producer], expected: fn(u32) -> u32) {
    let source = format!(
        "{source}
        kernel void k(global uint *out, global const uint *in) {{
            out[get_global_id(0)] = f(in[get_global_id(0)]);
        }}"
    );
    let input: Vec<u32> = (0..40).chain(random(60, 5000)).collect();
    check(&source, producers, |subject| {
        let found = subject.launch("k", [100], [13]).buffer(&input).results(100);
        assert_same(&found, input.iter().map(|&x| expected(x)));
    });
}

#[test]
fn nested_loops_are_left_by_break_continue_and_return() {
    let source = "
        uint f(uint x) {
            uint sum = 0;
            for (uint i = 0; i < x % 9; i++) {
                if (i == 2) continue;
                uint j = 0;
                do {
                    if (i * j > x % 13) break;
                    sum += i ^ j;
                    if (sum > 60) return 1000 + j;
                } while (++j < 6);
                sum += j;
            }
            return sum;
        }";
    check_function(source, ALL, |x| {
        let mut sum = 0;
        for i in (0..x % 9).filter(|&i| i != 2) {
            let mut j = 0;
            while j < 6 && i * j <= x % 13 {
                sum += i ^ j;
                if sum > 60 {
                    return 1000 + j;
                }
                j += 1;
            }
            sum += j;
        }
        sum
    });
}

#[test]
fn switches_fall_through_and_take_wide_values() {
    let source = "
        uint f(uint x) {
            uint r = 1;
            switch ((int)(x % 17) - 4) {
                case -4: r += 2;
                case -1: r *= x; break;
                case 0: case 5: case 6: return x + 7;
                default: r = x / 2;
                case 9: r += 100; break;
                case 11: break;
            }
            switch (x * 0x100000001) { case 0x100000001: r += x; break; case 0x300000003: r ^= 8; }
            return r;
        }";
    check_function(source, ANY_WIDTH, |x| {
        let r = match x as i32 % 17 - 4 {
            -4 => 3 * x,
            -1 => x,
            0 | 5 | 6 => return x + 7,
            9 => 101,
            11 => 1,
            _ => x / 2 + 100,
        };
        match x {
            1 => r + 1,
            3 => r ^ 8,
            _ => r,
        }
    });
}

#[test]
fn a_loop_may_be_entered_in_the_middle() {
    let source = "
        uint f(uint x) {
            uint steps = 0;
            if (x & 1) goto odd;
        even:
            steps += 1;
            x /= 2;
            if (x < 2) return steps;
        odd:
            steps += 100;
            x -= x > 0;
            if (x % 3) goto even;
            if (x) goto odd;
            return steps;
        }";
    check_function(source, ALL, |mut x| {
        let (mut steps, mut even) = (0, x % 2 == 0);
        loop {
            if even {
                (steps, x) = (steps + 1, x / 2);
                if x < 2 {
                    return steps;
                }
            }
            (steps, x) = (steps + 100, x - 1);
            even = x % 3 != 0;
            if x == 0 {
                return steps;
            }
        }
    });
}

#[test]
fn values_that_swap_round_a_loop_swap_at_once() {
    let source = "
        uint f(uint x) {
            uint a = x, b = 1, c = 2;
            for (uint i = 0; i * i < x; i++) { uint t = a; a = b; b = c; c = t; }
            return a * 7 + b * 3 + c;
        }";
    check_function(source, ALL, |x| {
        let mut all = [x, 1, 2];
        all.rotate_left((0..x).take_while(|i| i * i < x).count() % 3);
        all[0] * 7 + all[1] * 3 + all[2]
    });
}

#[test]
fn calls_have_their_own_variables_and_skipped_ones_no_effect() {
    let source = "
        __attribute__((noinline)) bool note(uint *log, uint mark, bool answer) {
            uint own[2] = {*log, mark};
            *log = own[0] * 10 + own[1];
            return answer;
        }
        __attribute__((noinline)) uint2 both(uint x) {
            uint log = 0;
            bool any = note(&log, 1, x & 1) && note(&log, 2, x & 2) || note(&log, 3, x & 4);
            return (uint2)(log, any);
        }
        uint f(uint x) { return both(x).x * 2 + both(x).y + (x ? 5000 / x : 0); }";
    check_function(source, ALL, |x| {
        let log = [13, 123, 13, 12][x as usize % 4];
        log * 2 + u32::from(x & 3 == 3 || x & 4 != 0) + 5000u32.checked_div(x).unwrap_or(0)
    });
}

#[test]
fn a_kernel_may_call_a_kernel() {
    let source = "
        kernel void inner(global int *out, int x) { out[get_global_id(0)] += x; }
        kernel void outer(global int *out, int x) { inner(out, x); inner(out + 2, 2 * x); }";
    check(source, ALL, |subject| {
        assert_eq!(subject.launch("outer", [2], [2]).value(3).results::<i32>(4), [3, 3, 6, 6]);
        assert_eq!(subject.launch("inner", [2], [2]).value(3).results::<i32>(2), [3, 3]);
    });
}
