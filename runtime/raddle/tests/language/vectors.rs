//! Components, shuffles, reinterpretation, and loads and stores of vectors.

use crate::harness::{ALL, SOUND, assert_same, check, random};

#[test]
fn components_are_read_and_written_by_name() {
    let source = "
        kernel void k(global int16 *out, global const int16 *in) {
            int16 v = in[get_global_id(0)];
            int4 w = v.s3a0f;
            w.wx = v.hi.odd.lo;
            int3 three = w.zyx + 1;
            v.even = (int8)(w, three, v.sE);
            out[get_global_id(0)] = v;
        }";
    let input = random(16 * 5, 1000);
    check(source, ALL, |subject| {
        let found: Vec<u32> = subject.launch("k", [5], [5]).buffer(&input).results(input.len());
        let expected = input.chunks(16).flat_map(|v| {
            let even = [v[11], v[10], v[0], v[9], v[0] + 1, v[10] + 1, v[11] + 1, v[14]];
            (0..16).map(move |i| if i % 2 == 0 { even[i / 2] } else { v[i] })
        });
        assert_same(&found, expected);
    });
}

#[test]
fn components_are_chosen_at_run_time() {
    let source = "
        kernel void k(global uint4 *out, global const uint4 *in) {
            size_t i = get_global_id(0);
            uint4 a = in[3 * i], b = in[3 * i + 1], mask = in[3 * i + 2];
            out[3 * i] = shuffle(a, mask);
            out[3 * i + 1] = shuffle2(a, b, mask);
            a[mask.x & 3] = b[mask.y & 3];
            out[3 * i + 2] = a;
        }";
    let input = random(12 * 21, 1000);
    check(source, ALL, |subject| {
        let found: Vec<u32> = subject.launch("k", [21], [7]).buffer(&input).results(input.len());
        let expected = input.chunks(12).flat_map(|v| {
            let pick = |count: u32| [8, 9, 10, 11].map(|i| v[(v[i] % count) as usize]);
            let mut inserted = [v[0], v[1], v[2], v[3]];
            inserted[v[8] as usize % 4] = v[4 + v[9] as usize % 4];
            [pick(4), pick(8), inserted].concat()
        });
        assert_same(&found, expected);
    });
}

#[test]
fn reinterpretation_puts_the_first_component_lowest() {
    let source = "
        kernel void k(global ulong *out, ulong x) {
            uchar8 bytes = as_uchar8(x);
            out[0] = as_ulong(bytes.s76543210);
            out[1] = as_ulong(as_ushort4(as_float2(x)).yxwz);
            out[2] = as_uint(as_half2(bytes.lo).yx);
            out[3] = as_ulong(as_double(as_uint2(x).yx));
            out[4] = as_uchar3(bytes.hi).z;
        }";
    check(source, ALL, |subject| {
        let found: Vec<u64> =
            subject.launch("k", [1], [1]).value(0x0102_0304_0506_0708u64).results(5);
        let expected =
            [0x0807_0605_0403_0201, 0x0304_0102_0708_0506, 0x0708_0506, 0x0506_0708_0102_0304, 2];
        assert_eq!(found, expected);
    });
}

#[test]
fn any_and_all_look_at_top_bits() {
    let source = "
        kernel void k(global int *out, global const char4 *in) {
            size_t i = get_global_id(0);
            out[i] = any(in[i]) + 2 * all(in[i]) + 4 * any(in[i].x) + 8 * all(in[i].zw);
        }";
    let input: Vec<[i8; 4]> =
        (0..16).map(|n| [0, 1, 2, 3].map(|bit| [127, -128][n >> bit & 1])).collect();
    check(source, ALL, |subject| {
        let found: Vec<i32> = subject.launch("k", [16], [16]).buffer(&input).results(16);
        let flags = |n: i32| [n != 0, n == 15, n & 1 == 1, n >= 12].map(i32::from);
        assert_same(&found, (0..16).map(flags).map(|[a, b, c, d]| a + 2 * b + 4 * c + 8 * d));
    });
}

#[test]
fn vload_and_vstore_touch_only_their_components() {
    let kernel = |width: usize| {
        format!(
            "kernel void k{width}(global short *out, global const short *in) {{
                size_t i = get_global_id(0);
                short own[{width}];
                vstore{width}(vload{width}(i, in + 1), 0, own);
                own[0] = -own[0];
                vstore{width}(vload{width}(0, own), i, out + 1);
            }}"
        )
    };
    let widths = [2, 3, 4, 8, 16];
    check(&widths.map(kernel).concat(), ALL, |subject| {
        for width in widths {
            let input: Vec<i16> = (0..=11 * width as i16).collect();
            let launch = subject.launch(&format!("k{width}"), [11], [11]).buffer(&input);
            let expected = input.iter().map(|&x| if x % width as i16 == 1 { -x } else { x });
            assert_same(&launch.results(input.len()), expected);
        }
    });
}

#[test]
fn aligned_halves_in_threes_take_the_room_of_four() {
    let source = "
        kernel void k(global float *out, global const half *in) {
            out[0] = vload_half(5, in);
            vstore3(vload_half3(1, in), 0, out + 1);
            vstore3(vloada_half3(1, in), 0, out + 4);
            vstore2(vloada_half2(1, in), 0, out + 7);
        }";
    let input = [0, 1, 2, 3, 4, 5, 6].map(|n| half::f16::from_f32(n as f32).to_bits());
    check(source, SOUND, |subject| {
        let found: Vec<f32> = subject.launch("k", [1], [1]).buffer(&input).results(9);
        assert_eq!(found, [5.0, 3.0, 4.0, 5.0, 4.0, 5.0, 6.0, 2.0, 3.0]);
    });
}
