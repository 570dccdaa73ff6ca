use raddle::{Argument, Mode};

use crate::harness::{Item, UNTOUCHED, WORDS, each_item, each_item_with, input, ways};

#[test]
fn a_lane_that_is_off_does_not_divide() {
    let body = "uint d = x % 3; if (d) out[g] = 1000 / d + (int)x % (int)d + (1ul << 40) / ((ulong)d << 38);";
    each_item(body, |Item { x, .. }| match x % 3 {
        0 => UNTOUCHED,
        d => 1000 / d + x % d + 4 / d,
    });
}

#[test]
fn a_lane_that_is_off_does_not_load_or_store() {
    let body = "ulong far = (ulong)(x & 1) << 44; if (!(x & 1)) out[g + far] = in[x % 1024 + far];";
    each_item(body, |Item { x, .. }| if x % 2 == 0 { input(x % 1024) } else { UNTOUCHED });
}

#[test]
fn a_lane_that_is_off_does_no_atomic() {
    let body = "if (l == 0) scratch[0] = 0; SYNC;
        if (x & 1) { atomic_add(scratch, x); atomic_inc(scratch); atomic_xchg(out + g, 0); }
        SYNC;
        out[g] ^= scratch[0];";
    each_item(body, |Item { x, group, .. }| {
        group.iter().filter(|&x| x % 2 == 1).map(|x| x + 1).sum::<u32>()
            ^ if x % 2 == 1 { 0 } else { UNTOUCHED }
    });
}

#[test]
fn nothing_uniform_happens_when_no_lane_is_on() {
    let function = "__attribute__((noinline)) void mark(global uint *place) { *place = 1; }";
    let body = "if (x > 0xffff + zero) {
            x = in[(ulong)(zero + 1) << 44] + 5 / zero;
            out[1023] = 1; mark(out + 1022); atomic_inc(out + 1021);
            while (zero == 0) out[1020]++;
        }
        out[g] = x;";
    each_item_with(function, body, |item| item.x);
}

#[test]
fn a_uniform_store_takes_the_value_of_the_lane_that_is_on() {
    each_item("if (l == n / 2) scratch[0] = x; SYNC; out[g] = scratch[0];", |item| {
        item.group[item.n as usize / 2]
    });
}

#[test]
fn narrow_indices_wrap() {
    let body = "uchar byte = g + 250; char tiny = g + 120; ushort word = g + 65530; short small = g + 32760;
        out[g] = in[byte] + 2 * (in + 128)[tiny] + 3 * in[word % 1000] + 4 * in[(small + 32768) / 64];";
    each_item(body, |Item { g, .. }| {
        let (tiny, small) = (i32::from((g + 120) as i8), i32::from((g + 32760) as i16));
        let indices = [
            (g + 250) % 256,
            (128 + tiny) as u32,
            (g + 65530) % 65536 % 1000,
            (small + 32768) as u32 / 64,
        ];
        (1..).zip(indices).map(|(weight, index)| weight * input(index)).sum()
    });
}

#[test]
fn a_32_bit_index_wraps_in_the_middle_of_a_vector() {
    let body = "uint index = g - 5 + zero; if (index < 1024) out[g] = in[index]; else out[g] = (ulong)index >> 3;";
    each_item(body, |Item { g, .. }| if g >= 5 { input(g - 5) } else { g.wrapping_sub(5) >> 3 });
}

#[test]
fn a_narrow_index_wraps_in_a_store() {
    for way in ways(
        "kernel void k(global uint *out, uint start) { out[(uchar)(get_global_id(0) + start)] = get_global_id(0); }",
    ) {
        let out = way.buffer(&[UNTOUCHED; WORDS]);
        way.run(way.launch(256).local(64).arg(&out).arg(251u32));
        let expected =
            (0..WORDS as u32).map(|at| if at < 256 { (at + 5) % 256 } else { UNTOUCHED });
        assert_eq!(out.to_vec().unwrap(), Vec::from_iter(expected), "{way}");
    }
}

#[test]
fn a_value_that_is_uniform_in_a_divergent_loop_differs_after_it() {
    let body = "uint i = 0, last = 0; global const uint *p = in;
        do { last = in[i] + zero; p += 2; } while (i++ < x % 7);
        out[g] = i + 8 * last + *p;";
    each_item(body, |Item { x, .. }| x % 7 + 1 + 8 * input(x % 7) + input(2 * (x % 7 + 1)));
}

#[test]
fn lanes_leave_nested_loops_by_different_exits() {
    let body = "uint i, j;
        for (i = 0; i < 4; i++)
            for (j = 0; j < 4 + zero; j++) {
                if (4 * i + j == x % 23) goto found;
                if (j == x % 5) break;
                if (i == 3 && x % 2) return;
            }
        i = 9;
        found: out[g] = 10 * i + j;";
    each_item(body, |Item { x, .. }| {
        for i in 0..4 {
            for j in 0..4 {
                match () {
                    () if 4 * i + j == x % 23 => return 10 * i + j,
                    () if j == x % 5 => break,
                    () if i == 3 && x % 2 == 1 => return UNTOUCHED,
                    () => {}
                }
            }
        }
        90 + x % 5
    });
}

#[test]
fn a_division_that_overflows_or_is_by_zero_raises_no_signal() {
    let source = "#define ALL(T, least) { T a = least + (T)zero, b = -(T)(g & 1), u = (T)zero - 1; \\
            junk[g] += a / b + a % b + a / u + a % u + (T)g / (T)zero + a % (T)zero + (ulong)a / (ulong)b + (uint)a % zero; }
        kernel void k(global uint *out, global long *junk, uint zero) {
            uint g = get_global_id(0);
            ALL(int, INT_MIN) ALL(long, LONG_MIN)
            out[g] = g;
        }";
    for way in ways(source) {
        let (out, junk) = (way.buffer(&[0u32; 39]), way.buffer(&[0i64; 39]));
        way.run(way.launch(39).local(13).arg(&out).arg(&junk).arg(0u32));
        assert_eq!(out.to_vec().unwrap(), Vec::from_iter(0..39), "{way}");
    }
}

#[test]
fn vectors_of_three_end_with_their_buffer() {
    let source = "kernel void k(global float *data) { size_t g = get_global_id(0); vstore3(vload3(g, data).zyx, g, data); }";
    for way in ways(source) {
        let data = way.buffer(&Vec::from_iter((0..3 * 1024).map(|at| at as f32)));
        way.run(way.launch(1024).arg(&data));
        let expected = (0..3 * 1024).map(|at| (at / 3 * 3 + 2 - at % 3) as f32);
        assert_eq!(data.to_vec().unwrap(), Vec::from_iter(expected), "{way}");
    }
}

#[test]
fn no_access_strays_onto_the_page_after_the_data() {
    let source = "kernel void k(global uint *out, ulong end, uint count) {
        size_t g = get_global_id(0);
        if (g >= count) return;
        global uint *words = (global uint *)end;
        uint3 three = vload3(g, words - 3 * count);
        out[g] = three.x + three.y + three.z + (words - count)[g] + (words - 2 * count)[2 * g + 1] + ((global uchar *)end - count)[g];
    }";
    const SIZE: usize = 1 << 16;
    let mut pages = memmap2::MmapMut::map_anon(2 * SIZE).unwrap();
    pages.fill(1);
    let end = pages[SIZE..].as_mut_ptr();
    // SAFETY: the pages are ours, and Rust does not touch them again.
    assert_eq!(unsafe { libc::mprotect(end.cast(), SIZE, libc::PROT_NONE) }, 0);
    // Only an unchecked kernel may use memory that is not a buffer.
    for way in ways(source).iter().filter(|way| way.mode == Mode::Unchecked) {
        for (count, global) in [(13u32, 64), (64, 64), (77, 77)] {
            let out = way.buffer(&vec![0u32; count as usize]);
            way.run(way.launch(global).local(64).arg(&out).arg(end as u64).arg(count));
            assert_eq!(out.to_vec().unwrap(), vec![5 * 0x0101_0101 + 1; count as usize], "{way}");
        }
    }
}

#[test]
fn a_null_buffer_may_be_tested_and_left_alone() {
    let source = "kernel void k(global int *out, global const int *maybe) {
        size_t g = get_global_id(0);
        out[g] = maybe ? maybe[g] + maybe[0] : -1;
    }";
    for way in ways(source) {
        let out = way.buffer(&[0; 21]);
        way.run(way.launch(21).arg(&out).arg(Argument::null()));
        assert_eq!(out.to_vec().unwrap(), [-1; 21], "{way}");
        way.run(way.launch(21).arg(&out).arg(&way.buffer(&[2; 21])));
        assert_eq!(out.to_vec().unwrap(), [4; 21], "{way}");
    }
}

#[test]
fn wide_vectors_are_moved_whole_by_the_lanes_that_are_on() {
    let source = "#define MOVE(V, at) { global V *o = (global V *)(out + at); \\
            V v = ((global const V *)in)[g]; o[g] = v * (V)3 + v.s0; }
        kernel void k(global uint *out, global const uint *in, uint every) {
            uint g = get_global_id(0);
            if (g % every == 0) { MOVE(uint16, 0) MOVE(uint8, 1600) }
        }";
    let inputs: Vec<u32> = (0..1600).map(input).collect();
    for (way, every) in ways(source).iter().flat_map(|way| [(way, 1), (way, 3)]) {
        let (out, given) = (way.buffer(&[UNTOUCHED; 2400]), way.buffer(&inputs));
        way.run(way.launch(100).local(50).arg(&out).arg(&given).arg(every));
        let moved = |width: u32| {
            (0..100 * width).map(move |at| match at / width % every {
                0 => input(at) * 3 + input(at / width * width),
                _ => UNTOUCHED,
            })
        };
        let expected: Vec<_> = moved(16).chain(moved(8)).collect();
        assert_eq!(out.to_vec().unwrap(), expected, "{way}, every {every}");
    }
}

/// `store` defines `STORE(T, place, value)`, which must take effect where `chosen` holds.
fn narrowed_by_one_lane(store: &str) {
    let source = &format!(
        "#define STORE(T, place, value) {store}
        kernel void k(global uchar *bytes, global ushort *shorts, global uint *words,
                      global const ulong *in) {{
            size_t g = get_global_id(0);
            bool chosen = get_local_id(0) == 1;
            ulong x = in[g] * in[g];
            STORE(uchar, bytes[g], x >> 1)
            STORE(ushort, shorts[g], x >> 2)
            STORE(uint, words[g], x >> 3)
        }}"
    );
    let inputs: [u64; 64] =
        std::array::from_fn(|g| (g as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    for way in ways(source) {
        for local in [2, 4, 8, 16, 64] {
            let (bytes, shorts, words) =
                (way.buffer(&[7u8; 64]), way.buffer(&[7u16; 64]), way.buffer(&[7u32; 64]));
            let launch = way.launch(64).local(local).arg(&bytes).arg(&shorts).arg(&words);
            way.run(launch.arg(&way.buffer(&inputs)));
            let wanted = |shift: u32| {
                (0..64).map(
                    move |g| if g % local == 1 { inputs[g].wrapping_pow(2) >> shift } else { 7 },
                )
            };
            assert_eq!(
                (bytes.to_vec().unwrap(), shorts.to_vec().unwrap(), words.to_vec().unwrap()),
                (
                    wanted(1).map(|x| x as u8).collect(),
                    wanted(2).map(|x| x as u16).collect(),
                    wanted(3).map(|x| x as u32).collect()
                ),
                "{way}, in groups of {local}"
            );
        }
    }
}

#[test]
fn a_narrowed_store_by_one_lane_leaves_its_neighbours_alone() {
    narrowed_by_one_lane("if (chosen) place = value;");
}

#[test]
fn so_does_a_narrowed_store_in_which_the_others_put_back_what_they_read() {
    narrowed_by_one_lane(
        "{ T fresh = value, kept = place; if (chosen) kept = fresh; place = kept; }",
    );
}
