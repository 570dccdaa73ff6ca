//! The host moves accesses out of loops, drops them and joins them. None of that may show.

use crate::harness::{UNTOUCHED, each_item, input, ways};

#[test]
fn a_sum_in_memory_is_there_however_its_loop_ends() {
    each_item(
        "out[g] = 1;
        for (uint i = 0; i < x % 9 + zero; i++) {
            out[g] = out[g] * 3 + in[i];
            if (out[g] % 5 == 0) break;
            if (out[g] % 7 == 0) return;
        }
        out[g] += 100;",
        |item| {
            let mut sum = 1u32;
            for i in 0..item.x % 9 {
                sum = sum.wrapping_mul(3).wrapping_add(input(i));
                match (sum % 5, sum % 7) {
                    (0, _) => break,
                    (_, 0) => return sum,
                    _ => {}
                }
            }
            sum.wrapping_add(100)
        },
    );
}

#[test]
fn a_loop_of_no_turns_touches_nothing() {
    each_item(
        "for (uint i = 0; i < zero; i++) out[g + 0x10000000] += in[0x10000000];
        for (uint i = 0; i < x % 3; i++) out[g] = i + in[g];",
        |item| if item.x % 3 == 0 { UNTOUCHED } else { item.x % 3 - 1 + item.x },
    );
}

#[test]
fn two_names_for_one_word_see_each_other() {
    each_item(
        "global uint *other = out + g + zero;
        out[g] = x;
        for (uint i = zero; i < 5; i++) { *other += 2; out[g] *= 3; }
        ((global uchar *)other)[1] = 7;
        out[g] += 1;",
        |item| ((0..5).fold(item.x, |sum, _| (sum + 2) * 3) & !0xff00 | 0x700) + 1,
    );
}

#[test]
fn one_kernel_takes_buffers_that_overlap_and_buffers_that_do_not() {
    let source = "kernel void k(global uint *sums, global const uint *terms, uint n) {
        for (uint i = 0; i < n; i++) sums[get_global_id(0)] += terms[get_global_id(0)];
    }";
    for way in ways(source) {
        let (sums, terms) = (way.buffer(&[1u32; 64]), way.buffer(&[2u32; 64]));
        for (terms, expected) in [(&terms, 7), (&sums, 56), (&terms, 62)] {
            way.run(way.launch(64).arg(&sums).arg(terms).arg(3u32));
            assert_eq!(sums.to_vec().unwrap(), [expected; 64], "{way}");
        }
    }
}

#[test]
fn narrow_fields_keep_their_places_and_their_neighbours() {
    each_item(
        "uchar4 p = ((global const uchar4 *)in)[g];
        short2 q = ((global const short2 *)in)[g];
        global uchar *bytes = (global uchar *)(out + g);
        if (x & 1) { bytes[3] = p.x; bytes[0] = p.y; bytes[2] = q.x >> 9; bytes[1] = p.z + q.y + 1; }
        else { bytes[0] = p.y; bytes[1] = p.w; bytes[0] = bytes[1] + 5; bytes[3] = p.x; }",
        |item| {
            let [low, high, ..] = item.x.to_le_bytes();
            u32::from_le_bytes(match item.x & 1 {
                1 => [high, 1, (item.x as i16 >> 9) as u8, low],
                _ => [5, 0, UNTOUCHED.to_le_bytes()[2], low],
            })
        },
    );
}

#[test]
fn a_large_launch_gets_the_count_that_it_gave() {
    const ITEMS: u32 = 1 << 16;
    let source = "kernel void k(global uint *out, int turns, uint step) {
        uint sum = get_global_id(0);
        for (int i = 0; i < turns; i++) sum += (i ^ 1) * step;
        out[get_global_id(0)] = sum;
    }";
    for way in ways(source).iter().filter(|way| way.device().to_string().starts_with("host")) {
        let out = way.buffer(&[0u32; ITEMS as usize]);
        for (turns, step) in [(2, 3), (2, 4), (3, 1), (258, 2), (4, 2), (5, 2), (6, 2), (2, 9)] {
            way.run(way.launch(out.len()).arg(&out).arg(turns).arg(step));
            let added: u32 = (0..turns).map(|i| (i ^ 1) * step).sum();
            assert!(
                out.to_vec().unwrap().into_iter().eq(added..added + ITEMS),
                "{way}, {turns} turns"
            );
        }
    }
}

#[test]
fn a_row_that_ends_early_has_run_all_that_had_work() {
    each_item(
        "uint sum = x;
        scratch[l] = x;
        for (int step = 20 + zero; step > -10; step -= 7) {
            SYNC;
            if ((int)get_local_id(0) <= step || get_local_id(0) == 33) scratch[l] = sum += step;
        }
        SYNC;
        out[g] = sum + scratch[l];",
        |item| {
            let steps = [20, 13, 6, -1, -8].into_iter();
            let taken = steps.filter(|&step| item.column as i32 <= step || item.column == 33);
            item.x.wrapping_add_signed(taken.sum()).wrapping_mul(2)
        },
    );
}

#[test]
fn a_copy_between_chosen_private_pointers_is_work_for_every_item() {
    each_item(
        "uint a[4] = {1, 2, 3, 4}, b[4] = {5, 6, 7, 8};
        b[zero] = x;
        SYNC;
        private uint *to, *from;
        if (zero == 0) { to = a + (in[zero] & zero); from = b + (in[zero + 1] & zero); }
        else { to = b + (in[2] & 3); from = a + (in[3] & 3); }
        *to = *from;
        SYNC;
        out[g] = a[zero] + b[zero + 1];",
        |item| item.x + 6,
    );
}
