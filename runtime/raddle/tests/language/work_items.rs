//! The work-item functions.

use crate::harness::{ALL, Producer, assert_same, check};

const GLOBAL: [usize; 3] = [9, 7, 3];
const LOCAL: [usize; 3] = [7, 3, 2];
const OFFSET: [usize; 3] = [100, 1 << 33, 5];
const ITEMS: usize = 9 * 7 * 3;

fn position(linear: usize) -> [usize; 3] {
    [linear % 9, linear / 9 % 7, linear / 63]
}

/// The size of the group that holds a position.
fn group_size(at: [usize; 3]) -> [usize; 3] {
    [0, 1, 2].map(|d| LOCAL[d].min(GLOBAL[d] - at[d] / LOCAL[d] * LOCAL[d]))
}

#[test]
fn ids_and_sizes_hold_with_an_offset_and_short_groups() {
    let source = "
        #define ALL(d) *out++ = get_global_id(d); *out++ = get_local_id(d); \\
            *out++ = get_group_id(d); *out++ = get_global_size(d); *out++ = get_local_size(d); \\
            *out++ = get_enqueued_local_size(d); *out++ = get_num_groups(d); \\
            *out++ = get_global_offset(d);
        kernel void k(global ulong *out, uint two) {
            out += 26 * get_global_linear_id();
            ALL(0) ALL(1) ALL(two)
            *out++ = get_local_linear_id();
            *out++ = get_work_dim();
        }";
    check(source, ALL, |subject| {
        let launch = subject.launch("k", GLOBAL, LOCAL).offset(OFFSET).value(2u32);
        let expected = (0..ITEMS).map(position).flat_map(|at| {
            let (size, own) = (group_size(at), [0, 1, 2].map(|d| at[d] % LOCAL[d]));
            let each = [0, 1, 2].map(|d| {
                let groups = GLOBAL[d].div_ceil(LOCAL[d]);
                [
                    at[d] + OFFSET[d],
                    own[d],
                    at[d] / LOCAL[d],
                    GLOBAL[d],
                    size[d],
                    LOCAL[d],
                    groups,
                    OFFSET[d],
                ]
            });
            each.concat().into_iter().chain([own[0] + size[0] * (own[1] + size[1] * own[2]), 3])
        });
        assert_same(&launch.results::<u64>(26 * ITEMS), expected.map(|n| n as u64));
    });
}

#[test]
fn a_dimension_out_of_range_has_id_zero_and_size_one() {
    let source = "
        kernel void k(global ulong *out, uint d) {
            out[0] = get_global_id(d) + get_local_id(d) + get_group_id(d) + get_global_offset(d);
            out[1] = get_global_size(d) * get_local_size(d) * get_num_groups(d);
            out[2] = get_work_dim();
        }";
    // Other producers index a vector of three, so their result is undefined.
    check(source, &[Producer::Source], |subject| {
        for dimension in [1u32, 3, u32::MAX] {
            let launch = subject.launch("k", [1], [1]).value(dimension);
            assert_eq!(launch.updates(&[9u64; 3]), [0, 1, 1], "dimension {dimension}");
        }
    });
}
