use crate::harness::{Item, UNTOUCHED, each_item, each_item_with};

/// Hands each work-item's value to the one before it.
const PASS: &str = "#define PASS(v) { scratch[l] = v; SYNC; v = scratch[(l + 1) % n]; SYNC; }";

/// The `x` that a work-item holds after this many passes.
fn passed(item: Item, times: u32) -> u32 {
    item.group[((item.l + times) % item.n) as usize]
}

#[test]
fn a_barrier_may_stand_under_a_condition() {
    let body = "scratch[l] = x; SYNC; uint first = scratch[0]; SYNC;
        if (first & 1) PASS(x) else if (first & 2) { PASS(x) PASS(x) x++; }
        out[g] = x;";
    each_item_with(PASS, body, |item| match item.group[0] & 3 {
        1 | 3 => passed(item, 1),
        2 => passed(item, 2) + 1,
        _ => item.x,
    });
}

#[test]
fn a_barrier_may_stand_in_nested_loops() {
    let body = "uint sum = 0;
        for (uint i = 0; i < 3 + zero; i++) {
            for (uint j = 0; j <= i; j++) PASS(x)
            sum += x * (i + 1);
        }
        out[g] = sum;";
    each_item_with(PASS, body, |item| passed(item, 1) + 2 * passed(item, 3) + 3 * passed(item, 6));
}

#[test]
fn a_barrier_may_stand_in_a_called_function() {
    let function =
        "__attribute__((noinline)) uint next(local uint *scratch, uint l, uint n, uint v) {
        scratch[l] = v; SYNC; v = scratch[(l + 1) % n]; SYNC; return v;
    }";
    let body = "uint a = next(scratch, l, n, x); out[g] = 3 * a + next(scratch, l, n, a) + x;";
    each_item_with(function, body, |item| 3 * passed(item, 1) + passed(item, 2) + item.x);
}

#[test]
fn a_loop_with_a_barrier_may_be_left_by_break() {
    let body = "for (uint i = 0; i < 9; i++) {
            scratch[l] = x; SYNC;
            if (scratch[0] % 3 == 0) break;
            x = scratch[(l + 1) % n]; SYNC;
        }
        out[g] = x;";
    each_item(body, |item| {
        let turns = (0..9).find(|&turn| item.group[(turn % item.n) as usize] % 3 == 0);
        passed(item, turns.unwrap_or(9))
    });
}

#[test]
fn a_loop_with_a_barrier_may_have_two_ways_in() {
    let body = "uint turns = 0;
        if (n & 1) goto middle;
        top: PASS(x)
        middle: PASS(x)
        if (++turns < 2 + zero) goto top;
        out[g] = x;";
    each_item_with(PASS, body, |item| passed(item, 4 - item.n % 2));
}

#[test]
fn a_return_that_none_takes_may_come_before_a_barrier() {
    each_item_with(PASS, "if (x == 0x10000 + zero) return; PASS(x) out[g] = x;", |item| {
        passed(item, 1)
    });
}

#[test]
fn the_rest_carry_on_when_some_return_before_a_barrier() {
    let body = "scratch[l] = x;
        if (x % 3 == 0) return;
        SYNC;
        uint sum = scratch[(l + 1) % n];
        for (uint i = 0; i < 4; i++) {
            if (l % 8 == i) { out[g] = sum; return; }
            SYNC;
            sum += i + 1;
        }
        out[g] = sum;";
    each_item(body, |item| match item.x % 3 {
        0 => UNTOUCHED,
        _ => passed(item, 1) + (1..=(item.l % 8).min(4)).sum::<u32>(),
    });
}

#[test]
fn private_values_live_across_a_barrier() {
    let body = "uchar small = x; ulong wide = (ulong)x << 30; float3 vector = (float3)(x, l, 1); bool odd = x & 1;
        global uint *place = odd ? out + g : out + g + zero;
        PASS(x)
        *place = small + (wide >> 31) + (uint)(vector.x + vector.y + vector.z) + odd + x;";
    each_item_with(PASS, body, |item @ Item { x, l, .. }| {
        x % 256 + x / 2 + (x + l + 1) + x % 2 + passed(item, 1)
    });
}

#[test]
fn a_private_array_lives_round_a_loop_with_a_barrier() {
    let body = "uint seen[5] = {0}, *mine = seen + l % 5;
        for (uint i = 0; i < 7; i++) { seen[x % 5] += x; PASS(x) }
        out[g] = *mine;";
    each_item_with(PASS, body, |item| {
        (0..7).map(|turn| passed(item, turn)).filter(|x| x % 5 == item.l % 5).sum()
    });
}

#[test]
fn a_value_that_only_some_set_lives_across_a_barrier() {
    each_item(
        "uint v = 7; if (l == 2) v = 9; SYNC; out[g] = v;",
        |item| if item.l == 2 { 9 } else { 7 },
    );
}

#[test]
fn a_load_before_a_barrier_is_not_repeated_after_it() {
    let body = "scratch[l] = x; SYNC; uint first = scratch[0], last = scratch[n - 1 - l]; SYNC;
        scratch[l] = 1; SYNC;
        out[g] = first + 2 * last + scratch[0];";
    each_item(body, |Item { group, l, n, .. }| group[0] + 2 * group[(n - 1 - l) as usize] + 1);
}

#[test]
fn a_tree_reduction_works_on_any_group() {
    let body = "scratch[l] = x;
        for (uint step = 32; step > 0; step /= 2) { SYNC; if (l < step && l + step < n) scratch[l] += scratch[l + step]; }
        SYNC;
        out[g] = scratch[0];";
    each_item(body, |item| item.group.iter().sum());
}

#[test]
fn work_group_operations_see_the_whole_of_a_short_group() {
    let body = "out[g] = work_group_scan_inclusive_add(x) + 3 * work_group_reduce_max(x) + work_group_any(x % 16 == 0);";
    each_item(body, |Item { group, l, .. }| {
        let any = u32::from(group.iter().any(|x| x % 16 == 0));
        group[..=l as usize].iter().sum::<u32>() + 3 * group.iter().max().unwrap() + any
    });
}

#[test]
fn sub_groups_divide_up_odd_and_short_groups() {
    // The size of a sub-group is the device's choice, so the kernel works out what to expect.
    let body = "scratch[l] = x; SYNC;
        uint most = get_max_sub_group_size(), first = l / most * most, size = min(most, n - first), sum = 0, before = 0;
        for (uint i = first; i < first + size; i++) { sum += scratch[i]; before += i < l ? scratch[i] : 0; }
        out[g] = (get_sub_group_size() == size) | (get_sub_group_id() == l / most) << 1
            | (get_sub_group_local_id() == l - first) << 2 | (get_num_sub_groups() == (n + most - 1) / most) << 3
            | (sub_group_reduce_add(x) == sum) << 4 | (sub_group_scan_exclusive_add(x) == before) << 5
            | (sub_group_broadcast(x, size - 1) == scratch[first + size - 1]) << 6;";
    each_item(body, |_| 0x7f);
}
