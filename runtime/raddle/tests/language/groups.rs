//! Barriers, work-group functions and asynchronous copies.

use crate::harness::{ALL, SOUND, assert_same, check, random};

/// Global and local sizes: of one work-item, of no vector width, and with a short last group.
const SIZES: [(usize, usize); 3] = [(3, 1), (26, 13), (75, 32)];

#[test]
fn barriers_hold_in_calls_conditions_and_loops_left_by_break() {
    let source = "
        __attribute__((noinline)) uint pass_on(local uint *ring, uint x) {
            ring[get_local_id(0)] = x;
            barrier(CLK_LOCAL_MEM_FENCE);
            x = ring[(get_local_id(0) + 1) % get_local_size(0)];
            work_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_work_group);
            return x;
        }
        kernel void k(global uint *out, global const uint *in, local uint *ring, uint rounds) {
            if (rounds > 100) return;
            uint x = in[get_global_id(0)], kept[3] = {x, 0, 0};
            for (uint round = 0;; round++) {
                for (uint turn = 0; turn <= round; turn++)
                    if (turn != get_group_id(0)) x = pass_on(ring, x) + turn;
                kept[round % 3] += x;
                if (round == rounds) break;
            }
            out[get_global_id(0)] = kept[0] + 3 * kept[1] + 5 * kept[2];
        }";
    check(source, ALL, |subject| {
        for (global, local) in SIZES {
            let input = random(global, 1000);
            let launch = subject.launch("k", [global], [local]).buffer(&input);
            let expected = input.chunks(local).zip(0..).flat_map(|(start, group)| {
                let (mut xs, mut sums) = (start.to_vec(), start.to_vec());
                for round in 0..4 {
                    for turn in (0..=round).filter(|&turn| turn != group) {
                        xs.rotate_left(1);
                        xs.iter_mut().for_each(|x| *x += turn);
                    }
                    sums.iter_mut().zip(&xs).for_each(|(sum, x)| *sum += x * (round % 3 * 2 + 1));
                }
                sums
            });
            assert_same(&launch.local_bytes(4 * local).value(3u32).results(global), expected);
        }
    });
}

#[test]
fn work_items_that_return_early_do_not_hold_up_a_barrier() {
    let source = "
        kernel void k(global uint *out, uint count) {
            local uint tile[3][7];
            uint x = get_local_id(0), y = get_local_id(1);
            if (x >= count) return;
            tile[y][x] = 10 * y + x;
            barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
            out[7 * y + x] = tile[2 - y][count - 1 - x];
        }";
    check(source, ALL, |subject| {
        let found = subject.launch("k", [7, 3], [7, 3]).value(5u32).updates(&[99u32; 21]);
        let expected = (0..21).map(|n| if n % 7 < 5 { 10 * (2 - n / 7) + 4 - n % 7 } else { 99 });
        assert_same(&found, expected);
    });
}

#[test]
fn work_groups_reduce_and_scan_each_type() {
    let kernel = |ty: &str| {
        format!(
            "kernel void of_{ty}(global double *out, global const int *in) {{
                {ty} x = in[get_global_id(0)];
                out += 9 * get_global_id(0);
                #define THREE(op) *out++ = work_group_reduce_##op(x); \\
                    *out++ = work_group_scan_inclusive_##op(x); \\
                    *out++ = work_group_scan_exclusive_##op(x);
                THREE(add) THREE(min) THREE(max)
            }}\n"
        )
    };
    let types = [
        ("int", -20, f64::from(i32::MIN), f64::from(i32::MAX)),
        ("ulong", 0, 0.0, u64::MAX as f64),
        ("half", -20, f64::NEG_INFINITY, f64::INFINITY),
        ("double", -20, f64::NEG_INFINITY, f64::INFINITY),
    ];
    check(&types.map(|(ty, ..)| kernel(ty)).concat(), ALL, |subject| {
        for (ty, least_input, least, greatest) in types {
            let input: Vec<i32> =
                random(30, 40).into_iter().map(|x| x as i32 + least_input).collect();
            let found = subject.launch(&format!("of_{ty}"), [30], [13]).buffer(&input).results(270);
            type Combine = fn(f64, f64) -> f64;
            let ops: [(f64, Combine); 3] =
                [(0.0, |a, b| a + b), (greatest, f64::min), (least, f64::max)];
            let expected = input.chunks(13).flat_map(|group| {
                (0..group.len()).flat_map(move |own| {
                    let fold = |(start, op), end: usize| {
                        group[..end].iter().map(|&x| f64::from(x)).fold(start, op)
                    };
                    ops.map(|op| [group.len(), own + 1, own].map(|end| fold(op, end))).concat()
                })
            });
            assert_same(&found, expected);
        }
    });
}

#[test]
fn work_groups_vote_and_broadcast() {
    let source = "
        kernel void k(global int *out) {
            int i = get_global_linear_id();
            out += 4 * i;
            out[0] = work_group_all(i - 5) != 0;
            out[1] = work_group_any(i == 30 ? 2 : 0) != 0;
            out[2] = work_group_broadcast(i, 2, 1, 1);
            out[3] = work_group_broadcast((float)i, 1, 1, 0);
        }";
    check(source, ALL, |subject| {
        let found: Vec<[i32; 4]> = subject.launch("k", [3, 3, 4], [3, 3, 2]).results(36);
        assert_same(&found, (0..36).map(|i| i / 18).map(|g| [g, g, 18 * g + 14, 18 * g + 4]));
    });
}

#[test]
fn asynchronous_copies_gather_and_scatter() {
    let source = "
        kernel void k(global short *out, global const short *in) {
            local short2 pairs[20];
            local short plain[40];
            size_t group = get_group_id(0);
            prefetch(in, 40);
            event_t events[2];
            events[0] = async_work_group_strided_copy(pairs, (global const short2 *)in + group, 20, 3, 0);
            events[1] = async_work_group_copy(plain, in + group, 40, 0);
            wait_group_events(2, events);
            for (size_t i = get_local_id(0); i < 20; i += get_local_size(0))
                plain[i] = pairs[19 - i].y - plain[20 + i];
            barrier(CLK_LOCAL_MEM_FENCE);
            event_t done = async_work_group_strided_copy(out + group, plain, 20, 3, 0);
            wait_group_events(1, &done);
        }";
    let input: Vec<i16> = random(120, 1000).into_iter().map(|x| x as i16).collect();
    check(source, SOUND, |subject| {
        for (local, global) in [(1, 3), (13, 30), (32, 96)] {
            let found: Vec<i16> = subject.launch("k", [global], [local]).buffer(&input).results(60);
            let one = |i: usize, group: usize| {
                input[2 * (group + 3 * (19 - i)) + 1] - input[group + 20 + i]
            };
            assert_same(&found, (0..60).map(|n| one(n / 3, n % 3)));
        }
    });
}

#[test]
fn a_copy_to_a_local_array_counts_its_elements() {
    let source = "
        kernel void k(global float *out, global const float *in) {
            local float tile[16];
            event_t done = async_work_group_copy(tile, in, 16, 0);
            wait_group_events(1, &done);
            out[get_local_id(0)] = tile[15 - get_local_id(0)];
        }";
    let input: Vec<f32> = (0..16u8).map(f32::from).collect();
    check(source, ALL, |subject| {
        let found = subject.launch("k", [16], [16]).buffer(&input).results(16);
        assert_same(&found, input.iter().copied().rev());
    });
}
