use raddle::Argument;

use crate::harness::{input, ways};

#[test]
fn a_huge_argument_leaves_its_neighbours_results_alone() {
    let source = "kernel void k(global float4 *out, global const float *in) {
        float x = in[get_global_id(0)];
        out[get_global_id(0)] = (float4)(sin(x), cos(x), tan(x), exp(x) + fmod(x, 0.3f));
    }";
    let calm: Vec<_> = (0..64).map(|at| at as f32 * 0.37 - 9.0).collect();
    let wild = [(5, 1e30), (22, f32::INFINITY), (43, f32::NAN), (63, -3e9)];
    let mut mixed = calm.clone();
    wild.iter().for_each(|&(at, value)| mixed[at] = value);
    for way in ways(source) {
        let [calm, mixed] = [&calm, &mixed].map(|inputs| {
            let out = way.buffer(&[[0f32; 4]; 64]);
            way.run(way.launch(64).local(64).arg(&out).arg(&way.buffer(inputs)));
            out.to_vec().unwrap()
        });
        for at in (0..64).filter(|at| wild.iter().all(|(other, _)| at != other)) {
            assert_eq!(
                calm[at].map(f32::to_bits),
                mixed[at].map(f32::to_bits),
                "{way}: work-item {at}"
            );
        }
        assert!(
            (f64::from(mixed[5][0]) - f64::from(1e30f32).sin()).abs() < 3e-7,
            "{way}: {:?}",
            mixed[5]
        );
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn the_callers_float_mode_neither_leaks_in_nor_is_changed() {
    /// Flush to zero, treat subnormal inputs as zero, round toward zero, and mask all exceptions.
    const ODD_MODE: u32 = 0x8000 | 0x40 | 0x6000 | 0x1f80;
    const STICKY_FLAGS: u32 = 0x3f;
    fn swap_mode(new: u32) -> u32 {
        let mut old = 0u32;
        // SAFETY: this thread computes with no floats until the old mode is back.
        unsafe { std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut old, in(reg) &new) };
        old
    }
    let source = "kernel void k(global float2 *v) {
        size_t g = get_global_id(0);
        v[g] = (float2)(v[g].x * 0.5f, v[g].y + 0x1.8p-24f);
    }";
    for way in ways(source) {
        let data = way.buffer(&[[f32::from_bits(6), 1.0]; 512]);
        let usual = swap_mode(ODD_MODE);
        way.run(way.launch(512).local(16).arg(&data));
        assert_eq!(swap_mode(usual) & !STICKY_FLAGS, ODD_MODE, "{way}");
        assert_eq!(data.to_vec().unwrap(), [[f32::from_bits(3), 1f32.next_up()]; 512], "{way}");
    }
}

#[test]
fn each_work_item_has_its_own_copy_of_a_struct_passed_by_value() {
    let source = "typedef struct { char tag; float3 v; short list[3]; long wide; } Mixed;
    kernel void k(global long *out, char before, Mixed m, float3 after) {
        size_t g = get_global_id(0);
        m.list[g % 3] += g;
        out[g] = before + m.tag + (long)(m.v.x + m.v.z + after.z) + m.list[0] + m.list[1] + m.list[2] + m.wide;
    }";
    let mut mixed = [0xff; 48];
    mixed[0] = 2;
    mixed[16..28].copy_from_slice(raddle::bytemuck::bytes_of(&[10f32, 20.0, 30.0]));
    mixed[32..38].copy_from_slice(raddle::bytemuck::bytes_of(&[100i16, 200, 300]));
    mixed[40..].copy_from_slice(&(1i64 << 40).to_ne_bytes());
    for way in ways(source) {
        let out = way.buffer(&[0i64; 39]);
        way.run(
            way.launch(39)
                .local(13)
                .arg(&out)
                .arg(-1i8)
                .arg(Argument::bytes(&mixed))
                .arg([0f32, 0.0, 5000.0]),
        );
        assert_eq!(
            out.to_vec().unwrap(),
            Vec::from_iter((0..39).map(|g| (1 << 40) + 5641 + g)),
            "{way}"
        );
    }
}

#[test]
fn a_float3_takes_sixteen_bytes() {
    let source = "kernel void k(global float3 *v) { size_t g = get_global_id(0); v[g] = v[g].zxy + sizeof(float3); }";
    for way in ways(source) {
        let data = way.buffer(&Vec::from_iter((0..21).map(|g| [g as f32, 1.0, 2.0, 3.0])));
        way.run(way.launch(21).arg(&data));
        for (g, vector) in data.to_vec().unwrap().iter().enumerate() {
            assert_eq!(vector[..3], [18.0, g as f32 + 16.0, 17.0], "{way}");
        }
    }
}

#[test]
fn packed_structs_have_no_padding() {
    let source = "typedef struct __attribute__((packed)) { uchar a; uint b; ushort c; } Packed;
    kernel void k(global Packed *all, Packed step) {
        global Packed *p = all + get_global_id(0);
        p->b += step.b + p->a;
        p->c = step.c;
    }";
    let packed = |a: u8, b: u32, c: u16| [&[a][..], &b.to_ne_bytes(), &c.to_ne_bytes()].concat();
    for way in ways(source) {
        let all = way.buffer(&Vec::from_iter((0..37).flat_map(|g| packed(g, 1 << 30, 0))));
        way.run(
            way.launch(37)
                .arg(all.region().with_element(None))
                .arg(Argument::bytes(&packed(9, 70_000, 513))),
        );
        let expected = (0..37).flat_map(|g| packed(g, (1 << 30) + 70_000 + u32::from(g), 513));
        assert_eq!(all.to_vec().unwrap(), Vec::from_iter(expected), "{way}");
    }
}

#[test]
fn one_buffer_may_be_passed_twice() {
    let source = "kernel void k(global int *a, global int *b, int turns) {
        size_t g = get_global_id(0);
        for (int i = 0; i < turns; i++) a[g] += b[g];
        b[g] += 1;
        a[g] += b[g];
    }";
    for way in ways(source) {
        let (a, b) = (way.buffer(&[1; 64]), way.buffer(&[1; 64]));
        // What is compiled for buffers that lie apart must not be used again when they do not.
        way.run(way.launch(64).arg(&a).arg(&b).arg(3));
        assert_eq!(a.to_vec().unwrap(), [6; 64], "{way}");
        way.run(way.launch(64).arg(&b).arg(&b).arg(3));
        assert_eq!(b.to_vec().unwrap(), [34; 64], "{way}");
    }
}

#[test]
fn the_components_of_vectors_reach_their_own_lanes() {
    for (ty, words, count) in
        [("uint", 1, 4), ("uint", 1, 8), ("uint", 1, 16), ("ulong", 2, 4), ("ulong", 2, 8)]
    {
        let source = format!(
            "kernel void k(global uint *out, global const {ty}{count} *in) {{
                {ty}{count} v = in[get_global_id(0)];
                for (uint turn = 0; turn < *out; turn++) {{ {} }}
                out[1 + get_global_id(0)] = 0 {}; }}",
            "v = v * v + 1;".repeat(6),
            String::from_iter((0..count).map(|at| format!("+ {} * (uint)v.s{at:x}", 2 * at + 1)))
        );
        let inputs = Vec::from_iter((0..100 * count * words).map(crate::harness::input));
        for way in crate::harness::ways(&source) {
            for turns in [0, 1] {
                let step = |v: u32, _| v.wrapping_mul(v).wrapping_add(1);
                let term = |item: u32, at: u32| {
                    let first = inputs[((item * count + at) * words) as usize];
                    (0..6 * turns).fold(first, step).wrapping_mul(2 * at + 1)
                };
                let sum = |item| (0..count).map(|at| term(item, at)).fold(0, u32::wrapping_add);
                let out = way.buffer(&[turns; 101]);
                way.run(
                    way.launch(100)
                        .local(64)
                        .arg(&out)
                        .arg(way.buffer(&inputs).region().with_element(None)),
                );
                let out = out.to_vec().unwrap();
                assert_eq!(out[1..], Vec::from_iter((0..100).map(sum)), "{way}, {ty}{count}");
            }
        }
    }
}

/// Holds `expression`, of the shorts `a` and `b`, to `expected` once both are cut to a short.
fn of_two_shorts(expression: &str, expected: fn(i64, i64) -> i64) {
    let source = format!(
        "kernel void k(global short *out, global const short *in) {{
            size_t g = get_global_id(0);
            short a = in[g], b = in[g + 64];
            out[g] = {expression};
        }}"
    );
    let inputs: Vec<_> = (0..128).map(|index| input(index * index) as i16).collect();
    let wanted: Vec<_> =
        (0..64).map(|g| expected(inputs[g].into(), inputs[g + 64].into()) as i16).collect();
    for way in ways(&source) {
        let out = way.buffer(&[7i16; 64]);
        way.run(way.launch(64).local(64).arg(&out).arg(&way.buffer(&inputs)));
        assert_eq!(out.to_vec().unwrap(), wanted, "{way}: {expression}");
    }
}

#[test]
fn a_long_product_of_shorts_keeps_its_sign_when_it_is_shifted_and_narrowed() {
    of_two_shorts("(long)a * b >> 20", |a, b| (a * b) >> 20);
    of_two_shorts("(long)a * -30001 >> 40", |a, _| (a * -30001) >> 40);
    of_two_shorts("(long)a * -30001 >> 20", |a, _| (a * -30001) >> 20);
    of_two_shorts("(long)a * 4096 >> 20", |a, _| a >> 8);
    of_two_shorts("a * 0x10000007001 >> 20", |a, _| (a * 0x100_0000_7001) >> 20);
    of_two_shorts("((long)a * b << 2) >> 22", |a, b| (a * b) >> 20);
    of_two_shorts("rotate((long)a * b, 44L)", |a, b| (a * b).rotate_left(44));
}

#[test]
fn the_high_half_of_a_product_of_shorts_is_its_sign() {
    of_two_shorts("mul_hi((int)a, (int)b)", |a, b| (a * b) >> 32);
    of_two_shorts("mul_hi((int)a, 4096)", |a, _| a >> 20);
    of_two_shorts("mul_hi((long)a, (long)b)", |a, b| (a * b) >> 63);
}
