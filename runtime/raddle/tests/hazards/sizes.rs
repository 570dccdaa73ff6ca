use raddle::Buffer;

use crate::harness::{input, ways};

#[test]
fn a_work_item_may_hold_megabytes() {
    let source = "kernel void k(global uint *out, uint stride) {
        uint big[1 << 20], g = get_global_id(0);
        for (uint i = 0; i < 1 << 20; i += stride) big[i + g] = i * g;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[g] = big[255 * stride + g];
    }";
    for way in ways(source) {
        let out = way.buffer(&[0u32; 18]);
        way.run(way.launch(18).local(9).arg(&out).arg(4096u32));
        assert_eq!(out.to_vec().unwrap(), Vec::from_iter((0..18).map(|g| 255 * 4096 * g)), "{way}");
    }
}

#[test]
fn a_dimension_may_have_more_groups_than_sixteen_bits_count() {
    let source = "kernel void k(global uint *out) { out[get_global_id(1)] = get_group_id(1) + get_num_groups(1); }";
    for way in ways(source) {
        let out = way.buffer(&vec![0u32; 70_001]);
        way.run(way.launch([1, 70_001]).local([1, 1]).arg(&out));
        assert!(out.to_vec().unwrap().into_iter().eq(70_001..140_002), "{way}");
    }
}

#[test]
fn there_may_be_more_work_items_than_32_bits_count() {
    let source = "kernel void k(global ulong *out) {
        size_t g = get_global_id(0);
        if (g + 1 == get_global_size(0)) { out[0] = g; out[1] = get_group_id(0); }
        if (g == 5) out[2]++;
    }";
    let (global, last_group) = ((1 << 32) + 1000, 1 << 22);
    for (at, way) in ways(source).iter().enumerate() {
        let out = way.buffer(&[0u64; 3]);
        let launch = way.launch(global).local(1024).arg(&out);
        // Once is enough for the whole grid, and too much for the interpreter.
        let whole = at == 2;
        way.run(if whole { launch } else { launch.groups(last_group, 1) });
        assert_eq!(
            out.to_vec().unwrap(),
            [global as u64 - 1, last_group as u64, whole.into()],
            "{way}"
        );
    }
}

#[test]
fn a_buffer_may_reach_past_4_gib() {
    let source = "kernel void k(global uchar *data) { size_t g = get_global_id(0); data[g] = g % 251 + data[g % 7 * (1ul << 29)]; }";
    let first = (1 << 32) - 50;
    for way in ways(source) {
        let data = Buffer::<u8>::zeroed(way.device(), first + 128).unwrap();
        way.run(way.launch(128).offset(first).arg(&data));
        let expected = (first..first + 128).map(|g| (g % 251) as u8);
        assert_eq!(
            data.slice(first..).unwrap().to_vec().unwrap(),
            Vec::from_iter(expected),
            "{way}"
        );
    }
}

#[test]
fn a_kernel_may_have_thousands_of_statements() {
    let step = |i: u32| {
        format!("x = x * 3 + {}; if (x % 64 == {}) x ^= in[{}];\n", input(i), i % 64, i % 16)
    };
    let steps: String = (0..600).map(step).collect();
    let source = format!(
        "kernel void k(global uint *out, global const uint *in) {{ uint x = get_global_id(0); {steps} out[get_global_id(0)] = x; }}"
    );
    let expected = (0..32u32).map(|g| {
        (0..600).fold(g, |x, i| {
            let x = x.wrapping_mul(3).wrapping_add(input(i));
            if x % 64 == i % 64 { x ^ input(i % 16) } else { x }
        })
    });
    let (inputs, expected) = (Vec::from_iter((0..16).map(input)), Vec::from_iter(expected));
    for way in ways(&source).iter().take(3) {
        let out = way.buffer(&[0u32; 32]);
        way.run(way.launch(32).arg(&out).arg(&way.buffer(&inputs)));
        assert_eq!(out.to_vec().unwrap(), expected, "{way}");
    }
}
