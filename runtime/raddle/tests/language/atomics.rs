//! Atomic functions, of OpenCL 1.x and of C11, with many groups at once.

use crate::harness::{ALL, assert_same, check, random};

const ITEMS: usize = 300;

/// Numbers of both signs.
fn inputs() -> Vec<i32> {
    random(ITEMS, 2000).into_iter().map(|x| x as i32 - 1000).collect()
}

/// What add, sub, min, max, and, or, xor, unsigned min and unsigned max leave of `START`.
fn folded(values: impl Iterator<Item = i64> + Clone) -> [i64; 9] {
    let ops: [fn(i64, i64) -> i64; 9] = [
        |a, b| a + b,
        |a, b| a - b,
        i64::min,
        i64::max,
        |a, b| a & (b | 0x55),
        |a, b| a | (b & 0x33),
        |a, b| a ^ b,
        |a, b| (a as u64).min(b as u64 | 0x100) as i64,
        |a, b| (a as u64).max(b as u64) as i64,
    ];
    ops.map(|op| values.clone().fold(START, op))
}

const START: i64 = 0x1c4;

const UPDATES: &str = "
    #pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
    #pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
    #define UPDATE(f, p, u, x, unsigned_x) \\
        f##add(p, x); f##sub(p + 1, x); f##min(p + 2, x); f##max(p + 3, x); \\
        f##and(p + 4, x | 0x55); f##or(p + 5, x & 0x33); f##xor(p + 6, x); \\
        f##min(u + 7, unsigned_x | 0x100); f##max(u + 8, unsigned_x);\n";

fn check_updates(subject: &crate::harness::Subject) {
    let input = inputs();
    let launch = |kernel| subject.launch(kernel, [ITEMS], [13]).buffer(&input);
    let narrow = folded(input.iter().map(|&x| x.into())).map(|x| x as i32);
    assert_eq!(launch("narrow").updates(&[START as i32; 9]), narrow);
    let wide = folded(input.iter().map(|&x| i64::from(x) * 0x1_0000_0001));
    assert_eq!(launch("wide").updates(&[START; 9]), wide);
}

#[test]
fn the_old_functions_update_by_sign_and_width() {
    let source = "
        kernel void narrow(global int *out, global const int *in) {
            int x = in[get_global_id(0)];
            UPDATE(atomic_, out, (global uint *)out, x, (uint)x)
        }
        kernel void wide(global long *out, global const int *in) {
            long x = in[get_global_id(0)] * 0x100000001;
            UPDATE(atom_, out, (global ulong *)out, x, (ulong)x)
        }";
    check(&format!("{UPDATES}{source}"), ALL, check_updates);
}

#[test]
fn the_c11_functions_update_by_sign_and_width() {
    let source = "
        kernel void narrow(global atomic_int *out, global const int *in) {
            int x = in[get_global_id(0)];
            UPDATE(atomic_fetch_, out, (global atomic_uint *)out, x, (uint)x)
        }
        kernel void wide(global atomic_long *out, global const int *in) {
            long x = in[get_global_id(0)] * 0x100000001;
            UPDATE(atomic_fetch_, out, (global atomic_ulong *)out, x, (ulong)x)
        }";
    check(&format!("{UPDATES}{source}"), ALL, check_updates);
}

#[test]
fn each_work_item_gets_its_own_old_value() {
    let source = "
        kernel void k(global int *out) {
            local int left, base;
            if (get_local_id(0) == 0) {
                left = get_local_size(0);
                base = atomic_add(out, left);
            }
            barrier(CLK_LOCAL_MEM_FENCE);
            atomic_inc(out + 2 + base + atomic_dec(&left));
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            atomic_add(out + 1, atomic_xchg(out + 2, 2));
        }";
    check(source, ALL, |subject| {
        let found: Vec<i32> = subject.launch("k", [ITEMS], [13]).results(ITEMS + 3);
        assert_eq!(found[..3], [ITEMS as i32, 2 * (ITEMS as i32 - 1), 2]);
        assert_same(&found[3..], [1; ITEMS]);
    });
}

#[test]
fn a_loop_of_compare_exchange_loses_no_update() {
    let source = "
        kernel void old(global float *out, global const int *in) {
            volatile global uint *bits = (volatile global uint *)out;
            uint seen;
            do seen = *bits;
            while (atomic_cmpxchg(bits, seen, as_uint(as_float(seen) + in[get_global_id(0)])) != seen);
        }
        kernel void c11(global atomic_uint *out, global const int *in) {
            uint seen = 0;
            while (!atomic_compare_exchange_strong(out, &seen, as_uint(as_float(seen) + in[get_global_id(0)])));
        }
        kernel void weak(global atomic_uint *out, global const int *in) {
            uint seen = atomic_load_explicit(out, memory_order_relaxed);
            while (!atomic_compare_exchange_weak_explicit(
                out, &seen, as_uint(as_float(seen) + in[get_global_id(0)]),
                memory_order_acq_rel, memory_order_relaxed, memory_scope_device));
        }";
    let input = inputs();
    check(source, ALL, |subject| {
        for kernel in ["old", "c11", "weak"] {
            let found = subject.launch(kernel, [ITEMS], [13]).buffer(&input).updates(&[0.5f32]);
            assert_eq!(found, [input.iter().sum::<i32>() as f32 + 0.5], "{kernel}");
        }
    });
}

#[test]
fn flags_and_floats_are_loaded_stored_and_exchanged() {
    let source = "
        kernel void k(global float *out) {
            local atomic_flag flag;
            local atomic_float number;
            local atomic_int winners;
            if (get_local_id(0) == 0) {
                atomic_flag_clear(&flag);
                atomic_init(&winners, 0);
                atomic_store_explicit(&number, 1.5f, memory_order_release, memory_scope_work_group);
            }
            barrier(CLK_LOCAL_MEM_FENCE);
            if (!atomic_flag_test_and_set(&flag)) {
                atomic_fetch_add_explicit(&winners, 1, memory_order_relaxed);
                out[0] = atomic_exchange(&number, 2.5f);
            }
            atomic_work_item_fence(CLK_LOCAL_MEM_FENCE, memory_order_seq_cst, memory_scope_work_group);
            barrier(CLK_LOCAL_MEM_FENCE);
            if (get_local_id(0) == 9) {
                out[1] = atomic_load(&number);
                out[2] = atomic_load(&winners);
            }
        }";
    check(source, ALL, |subject| {
        assert_eq!(subject.launch("k", [21], [21]).results::<f32>(3), [1.5, 2.5, 1.0]);
    });
}
