//! Grids, barriers and operations among work-items.

use raddle_kernel::launch::{Cause, Grid};

use crate::{line, run};

#[test]
fn a_range_of_groups_sees_the_whole_grid_and_its_short_last_group() {
    let grid =
        Grid { offset: [2, 0, 0], first_group: [1, 0, 0], group_count: [2, 1, 1], ..line(8, 3) };
    let body = "out[i] = 1000 * get_num_groups(0) + 100 * get_group_id(0)
                    + 10 * get_local_size(0) + get_local_id(0);";
    assert_eq!(run("", body, grid, 10).unwrap(), [0, 0, 0, 0, 0, 3130, 3131, 3132, 3220, 3221]);
}

#[test]
fn those_that_returned_are_left_out_of_a_barrier() {
    let body = "local int cell[4];
                if (i == 1) return;
                cell[i] = i + 1;
                barrier(CLK_LOCAL_MEM_FENCE);
                out[i] = 100 * cell[3 - i] + work_group_reduce_add(i);";
    assert_eq!(run("", body, line(4, 4), 4).unwrap(), [405, 0, 5, 105]);
}

#[test]
fn two_barriers_at_once_are_a_fault() {
    let body = "if (i < 2) { barrier(CLK_LOCAL_MEM_FENCE); out[i] = 1; }
                else { out[i] = 2; barrier(CLK_LOCAL_MEM_FENCE); }";
    let fault = run("", body, line(4, 4), 4).unwrap_err();
    assert_eq!((fault.cause, fault.work_item), (Cause::DivergentBarrier, [2, 0, 0]));
}

#[test]
fn scans_go_in_order_within_each_sub_group() {
    let body = "out[i] = 100 * sub_group_scan_inclusive_add(1) + work_group_scan_exclusive_add(1);";
    let expected: Vec<i32> = (0..11).map(|i| 100 * (i % 8 + 1) + i).collect();
    assert_eq!(run("", body, line(11, 11), 11).unwrap(), expected);
}

#[test]
fn a_sub_group_meets_again_after_a_branch_and_after_a_loop() {
    let prelude = "int present(void) { return sub_group_non_uniform_reduce_add(1); }";
    let body = "if (i & 1) out[i] = present();
                for (int turn = 0; turn < i / 2; turn++) out[i] = out[i] * 10 + present();
                out[i] = out[i] * 10 + present();";
    assert_eq!(run(prelude, body, line(6, 6), 6).unwrap(), [6, 36, 46, 346, 426, 3426]);
}

#[test]
fn work_items_in_different_turns_of_a_loop_do_not_meet() {
    let body = "for (int turn = 0; turn < 2; turn++)
                    if (turn == (i == 0)) out[i] = sub_group_non_uniform_reduce_add(1);";
    assert_eq!(run("", body, line(4, 4), 4).unwrap(), [1, 3, 3, 3]);
}
