//! Sub-groups: full and short, with all their work-items and with some.

use raddle_kernel::launch::SUB_GROUP_SIZE;

use crate::harness::{ALL, Producer, check, random};

const WIDTH: usize = SUB_GROUP_SIZE as usize;

/// What one work-item can see.
struct View<'a> {
    /// The inputs of its sub-group.
    xs: &'a [i32],
    lane: usize,
    /// Whether the work-item with some input takes part.
    takes_part: fn(i32) -> bool,
}

impl View<'_> {
    fn lanes(&self) -> impl Iterator<Item = usize> {
        (0..self.xs.len()).filter(|&lane| (self.takes_part)(self.xs[lane]))
    }

    /// The inputs of those that take part, among some lanes.
    fn among(&self, lanes: std::ops::Range<usize>) -> impl Iterator<Item = i32> {
        self.lanes().filter(move |lane| lanes.contains(lane)).map(|lane| self.xs[lane])
    }

    fn all(&self) -> impl Iterator<Item = i32> {
        self.among(0..WIDTH)
    }

    fn mask(&self, set: impl Fn(usize) -> bool) -> Option<i32> {
        Some((0..self.xs.len()).filter(|&lane| set(lane)).map(|lane| 1 << lane).sum())
    }

    fn odd_lanes(&self) -> impl Iterator<Item = usize> {
        self.lanes().filter(|&lane| self.xs[lane] & 1 == 1)
    }
}

/// An expression of `x` and `lane`, and its value where it has one.
type Row = (&'static str, fn(&View<'_>) -> Option<i32>);

fn check_rows(producers: &[Producer], condition: &str, takes_part: fn(i32) -> bool, rows: &[Row]) {
    let stores: String =
        rows.iter().map(|(expression, _)| format!("*out++ = {expression};\n")).collect();
    let source = format!(
        "kernel void k(global int *out, global const int *in) {{
            size_t i = get_group_id(1) * 21 + get_local_linear_id();
            int x = in[i];
            uint lane = get_sub_group_local_id();
            out += {} * i;
            if ({condition}) {{ {stores} }}
        }}",
        rows.len()
    );
    let input: Vec<i32> = random(56, 19).into_iter().map(|x| x as i32 - 9).collect();
    check(&source, producers, |subject| {
        let found: Vec<i32> =
            subject.launch("k", [7, 8], [7, 3]).buffer(&input).results(56 * rows.len());
        let sub_groups = input.chunks(21).flat_map(|group| group.chunks(WIDTH));
        let views =
            sub_groups.flat_map(|xs| (0..xs.len()).map(move |lane| View { xs, lane, takes_part }));
        for (view, found) in views.zip(found.chunks(rows.len())) {
            for (&(expression, oracle), &found) in rows.iter().zip(found) {
                let expected = if takes_part(view.xs[view.lane]) { oracle(&view) } else { Some(0) };
                let (lane, xs) = (view.lane, view.xs);
                assert_eq!(
                    found,
                    expected.unwrap_or(found),
                    "{expression} in lane {lane} of {xs:?}"
                );
            }
        }
    });
}

#[test]
fn sub_groups_are_runs_of_local_ids() {
    let source = "
        kernel void k(global uint *out) {
            local uint shared[21];
            uint own = get_local_linear_id();
            shared[own] = own;
            sub_group_barrier(CLK_LOCAL_MEM_FENCE);
            out += 7 * get_global_linear_id();
            *out++ = shared[own - get_sub_group_local_id() + get_sub_group_size() - 1];
            *out++ = get_sub_group_id();
            *out++ = get_sub_group_local_id();
            *out++ = get_sub_group_size();
            *out++ = get_max_sub_group_size();
            *out++ = get_num_sub_groups();
            *out++ = get_enqueued_num_sub_groups();
        }";
    check(source, ALL, |subject| {
        let found: Vec<[u32; 7]> = subject.launch("k", [7, 5], [7, 3]).results(35);
        let width = SUB_GROUP_SIZE;
        let expected = [21u32, 14].into_iter().flat_map(|items| {
            (0..items).map(move |own| {
                let first = own - own % width;
                let (size, counts) =
                    (width.min(items - first), [items, 21].map(|n| n.div_ceil(width)));
                [first + size - 1, own / width, own % width, size, width, counts[0], counts[1]]
            })
        });
        crate::harness::assert_same(&found, expected);
    });
}

#[test]
fn whole_sub_groups_combine_and_shuffle() {
    check_rows(
        ALL,
        "true",
        |_| true,
        &[
            ("sub_group_reduce_add(x)", |v| Some(v.all().sum())),
            ("sub_group_reduce_min((char)x)", |v| v.all().min()),
            ("sub_group_reduce_max((uint)x)", |v| v.all().max_by_key(|&x| x as u32)),
            ("sub_group_reduce_max((float)x)", |v| v.all().max()),
            ("sub_group_scan_inclusive_add((double)x)", |v| Some(v.among(0..v.lane + 1).sum())),
            ("sub_group_scan_exclusive_min(x)", |v| {
                Some(v.among(0..v.lane).fold(i32::MAX, i32::min))
            }),
            ("!!sub_group_all(x + 9)", |v| Some(v.all().all(|x| x != -9).into())),
            ("!!sub_group_any(x > 7)", |v| Some(v.all().any(|x| x > 7).into())),
            ("sub_group_broadcast(x, 2)", |v| Some(v.xs[2])),
            ("sub_group_broadcast((int2)(1, x), 3).y", |v| Some(v.xs[3])),
            ("sub_group_shuffle((half)x, x & 3)", |v| Some(v.xs[v.xs[v.lane] as usize & 3])),
            ("sub_group_shuffle_xor(x, 3)", |v| v.xs.get(v.lane ^ 3).copied()),
            ("sub_group_shuffle_up((long)x, 2)", |v| Some(v.xs[v.lane.checked_sub(2)?])),
            ("sub_group_shuffle_down(x, 1)", |v| v.xs.get(v.lane + 1).copied()),
            ("get_sub_group_eq_mask().x", |v| v.mask(|lane| lane == v.lane)),
            ("get_sub_group_ge_mask().x", |v| v.mask(|lane| lane >= v.lane)),
            ("get_sub_group_gt_mask().x", |v| v.mask(|lane| lane > v.lane)),
            ("get_sub_group_le_mask().x", |v| v.mask(|lane| lane <= v.lane)),
            ("get_sub_group_lt_mask().x", |v| v.mask(|lane| lane < v.lane)),
            ("!!sub_group_inverse_ballot((uint4)(0x2d, 0, 0, 0))", |v| Some(0x2d >> v.lane & 1)),
        ],
    );
}

#[test]
fn sub_groups_and_clusters_rotate() {
    check_rows(
        &[Producer::Source],
        "true",
        |_| true,
        &[
            ("sub_group_rotate(x, 3)", |v| v.xs.get((v.lane + 3) % WIDTH).copied()),
            ("sub_group_clustered_rotate(x, -1, 4)", |v| {
                v.xs.get(v.lane / 4 * 4 + (v.lane + 3) % 4).copied()
            }),
        ],
    );
}

#[test]
fn only_the_work_items_that_take_a_branch_take_part() {
    check_rows(
        ALL,
        "x % 3",
        |x| x % 3 != 0,
        &[
            ("!!sub_group_elect()", |v| Some((v.lanes().next() == Some(v.lane)).into())),
            ("sub_group_broadcast_first(x)", |v| v.all().next()),
            ("!!sub_group_non_uniform_all(x != 3)", |_| Some(1)),
            ("!!sub_group_non_uniform_any(x == 4)", |v| Some(v.all().any(|x| x == 4).into())),
            ("!!sub_group_non_uniform_all_equal(x / 8)", |v| {
                Some(v.all().all(|x| x / 8 == v.xs[v.lane] / 8).into())
            }),
            ("sub_group_ballot(x & 1).x", |v| v.mask(|lane| v.odd_lanes().any(|odd| odd == lane))),
            ("sub_group_ballot(1).y", |_| Some(0)),
            ("sub_group_ballot_bit_count((uint4)~0u)", |_| Some(8)),
            ("sub_group_ballot_find_msb((uint4)~0u)", |_| Some(7)),
            ("sub_group_ballot_bit_count(sub_group_ballot(x & 1))", |v| {
                Some(v.odd_lanes().count() as i32)
            }),
            ("sub_group_ballot_inclusive_scan(sub_group_ballot(1))", |v| {
                Some(v.among(0..v.lane + 1).count() as i32)
            }),
            ("sub_group_ballot_exclusive_scan(sub_group_ballot(1))", |v| {
                Some(v.among(0..v.lane).count() as i32)
            }),
            ("sub_group_ballot_find_lsb(sub_group_ballot(x & 1))", |v| {
                Some(v.odd_lanes().next()? as i32)
            }),
            ("sub_group_ballot_find_msb(sub_group_ballot(x & 1))", |v| {
                Some(v.odd_lanes().last()? as i32)
            }),
            ("!!sub_group_ballot_bit_extract(sub_group_ballot(1), 2)", |v| {
                Some(v.among(2..3).count() as i32)
            }),
            ("sub_group_non_uniform_reduce_mul(x)", |v| Some(v.all().product())),
            ("sub_group_non_uniform_reduce_xor(x)", |v| v.all().reduce(|a, b| a ^ b)),
            ("sub_group_non_uniform_scan_inclusive_or(x)", |v| {
                v.among(0..v.lane + 1).reduce(|a, b| a | b)
            }),
            ("sub_group_non_uniform_scan_exclusive_and(x)", |v| {
                Some(v.among(0..v.lane).fold(-1, |a, b| a & b))
            }),
            ("sub_group_non_uniform_scan_exclusive_mul((float)x)", |v| {
                Some(v.among(0..v.lane).product())
            }),
            ("!!sub_group_non_uniform_reduce_logical_xor(x & 2)", |v| {
                Some(v.all().map(|x| x >> 1).sum::<i32>() & 1)
            }),
            ("sub_group_clustered_reduce_add(x, 4)", |v| {
                Some(v.among(v.lane & !3..(v.lane | 3) + 1).sum())
            }),
            ("sub_group_clustered_reduce_max((float)x, 2)", |v| {
                v.among(v.lane & !1..(v.lane | 1) + 1).max()
            }),
        ],
    );
}
