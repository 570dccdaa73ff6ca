//! Grids, ranges of groups, arguments and bounds checks.

use std::array::from_fn;

use raddle_mux::{Argument, ErrorKind, Grid, KernelHandle, List};

use crate::check::{Outcome, equal, fails, same};
use crate::direct::{Direct, Part, grid, launch, value};
use crate::{Context, Test, test};

pub(super) const TESTS: &[Test] = &[
    test!(work_items_run_once_and_know_their_place, ["launch.items"], SPIRV),
    test!(offsets_move_global_ids_alone, ["launch.offset"], SPIRV),
    test!(the_last_group_may_be_short, ["launch.short"], SPIRV),
    test!(groups_may_be_many, ["launch.items"], SPIRV),
    test!(a_range_runs_its_groups_alone, ["launch.range"], SPIRV | GROUP_RANGES),
    test!(ranges_add_up_to_the_grid, ["launch.range"], SPIRV | GROUP_RANGES),
    test!(values_arrive_whole, ["argument.value", "call.lends"], SPIRV),
    test!(buffers_have_offsets_and_may_overlap, ["argument.buffer"], SPIRV),
    test!(null_is_null, ["argument.null"], SPIRV),
    test!(groups_have_their_own_local_memory, ["argument.local"], SPIRV),
    test!(checked_writes_stay_in_their_region, ["launch.checked"], SPIRV | CHECKED),
    test!(checked_reads_stay_in_their_region, ["launch.checked"], SPIRV | CHECKED),
    test!(a_fault_says_where, ["launch.fault"], SPIRV | CHECKED),
];

/// What the kernel `ids` notes for each dimension, after its count of runs and the dimensions.
const FUNCTIONS: [&str; 8] = [
    "get_global_id",
    "get_local_id",
    "get_group_id",
    "get_global_size",
    "get_local_size",
    "get_enqueued_local_size",
    "get_num_groups",
    "get_global_offset",
];
const RECORD: usize = 2 + 3 * FUNCTIONS.len();

/// Launches `ids` on each of `parts`, which are ranges of one grid, and checks every work-item.
fn check_ids(t: &Direct<'_>, kernel: KernelHandle, parts: &[Grid]) -> Outcome {
    let Grid { dimensions, global, local, offset, .. } = parts[0];
    let local = local.map(u64::from);
    let out = t.buffer(8 * RECORD * global.iter().product::<u64>() as usize)?;
    for &part in parts {
        t.run(&[launch(kernel, part, &[Argument::Buffer(out)])])?;
    }
    for (record, item) in t.contents::<u64>(out)?.chunks(RECORD).zip(0u64..) {
        let place = [item % global[0], item / global[0] % global[1], item / global[0] / global[1]];
        let group: [u64; 3] = from_fn(|d| place[d] / local[d]);
        let has_it = |part: &&Grid| {
            (0..3).all(|d| group[d].wrapping_sub(part.first_group[d]) < part.group_count[d])
        };
        let (runs, grid) = (parts.iter().filter(has_it).count() as u64, parts.iter().find(has_it));
        let shown = grid.unwrap_or(&parts[0]);
        equal(format_args!("the runs of work-item {place:?} of {shown:?}"), runs, record[0])?;
        if runs == 0 {
            continue;
        }
        equal(format_args!("get_work_dim() in {shown:?}"), dimensions.into(), record[1])?;
        for (d, answers) in record[2..].chunks(FUNCTIONS.len()).enumerate() {
            let expected = [
                offset[d] + place[d],
                place[d] % local[d],
                group[d],
                global[d],
                local[d].min(global[d] - group[d] * local[d]),
                local[d],
                global[d].div_ceil(local[d]),
                offset[d],
            ];
            for ((function, expected), &answer) in FUNCTIONS.iter().zip(expected).zip(answers) {
                let what = format_args!("{function}({d}) of work-item {place:?} of {shown:?}");
                equal(what, expected, answer)?;
            }
        }
    }
    Ok(())
}

fn check_grids(cx: &Context, grids: &[Grid]) -> Outcome {
    let t = Direct::new(cx);
    for kernel in t.kernels("ids")? {
        grids.iter().try_for_each(|&grid| check_ids(&t, kernel, &[grid]))?;
    }
    Ok(())
}

fn work_items_run_once_and_know_their_place(cx: &Context) -> Outcome {
    check_grids(
        cx,
        &[
            grid(&[1], &[1]),
            grid(&[39], &[13]),
            grid(&[256], &[128]),
            grid(&[14, 9], &[7, 3]),
            grid(&[8, 6, 6], &[4, 2, 3]),
            grid(&[13, 1, 1], &[13]),
        ],
    )
}

fn offsets_move_global_ids_alone(cx: &Context) -> Outcome {
    check_grids(
        cx,
        &[
            Grid { offset: [5, 0, 0], ..grid(&[39], &[13]) },
            Grid { offset: [(1 << 32) - 7, 0, 0], ..grid(&[26], &[13]) },
            Grid { offset: [1, 1 << 40, u64::MAX - 6], ..grid(&[8, 4, 6], &[4, 2, 3]) },
        ],
    )
}

fn the_last_group_may_be_short(cx: &Context) -> Outcome {
    check_grids(
        cx,
        &[
            grid(&[40], &[13]),
            grid(&[5], &[128]),
            grid(&[20, 4], &[7, 3]),
            Grid { offset: [3, 2, 1], ..grid(&[9, 5, 4], &[4, 2, 3]) },
        ],
    )
}

fn groups_may_be_many(cx: &Context) -> Outcome {
    const GROUPS: usize = 70_000;
    let t = Direct::new(cx);
    let x = t.buffer(4 * GROUPS)?;
    let arguments = [Argument::Buffer(x), value(&1u32)];
    t.run(&[launch(t.kernel("advance")?, grid(&[GROUPS as u64], &[1]), &arguments)])?;
    same("a number that each of 70,000 groups sets", &vec![1u32; GROUPS], &t.contents(x)?)?;
    let kernel = t.kernel("ids")?;
    check_ids(&t, kernel, &[grid(&[1, 65_537], &[1])])?;
    check_ids(&t, kernel, &[grid(&[1, 1, 65_537], &[1])])
}

fn a_range_runs_its_groups_alone(cx: &Context) -> Outcome {
    let range = |first_group, group_count, whole| Grid { first_group, group_count, ..whole };
    let (row, volume) =
        (grid(&[70], &[13]), Grid { offset: [3, 2, 1], ..grid(&[13, 7, 10], &[4, 2, 3]) });
    check_grids(
        cx,
        &[
            range([0, 0, 0], [2, 1, 1], row),
            range([2, 0, 0], [3, 1, 1], row),
            range([5, 0, 0], [1, 1, 1], row),
            range([1, 2, 0], [2, 1, 1], grid(&[21, 12], &[7, 3])),
            range([1, 1, 1], [2, 2, 2], volume),
            range([3, 0, 2], [1, 4, 2], volume),
        ],
    )
}

fn ranges_add_up_to_the_grid(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let kernel = t.kernel("ids")?;
    for seed in 0..5 {
        let (mut random, mut parts) =
            (fastrand::Rng::with_seed(seed), vec![grid(&[17, 7, 8], &[4, 2, 3])]);
        for _ in 0..12 {
            let (index, d) = (random.usize(..parts.len()), random.usize(..3));
            let mut rest = parts[index];
            if rest.group_count[d] > 1 {
                let cut = random.u64(1..rest.group_count[d]);
                parts[index].group_count[d] = cut;
                rest.first_group[d] += cut;
                rest.group_count[d] -= cut;
                parts.push(rest);
            }
        }
        check_ids(&t, kernel, &parts)?;
    }
    Ok(())
}

fn values_arrive_whole(cx: &Context) -> Outcome {
    const LARGE: u64 = 0x8877_6655_4433_2211;
    let t = Direct::new(cx);
    for kernel in t.kernels("values")? {
        let values: [&[u8]; 6] = [
            &[0x81],
            &0x8002u16.to_ne_bytes(),
            bytemuck::bytes_of(&[3u32, 4, 5, 0]),
            &[&[6; 8][..], &LARGE.to_ne_bytes(), bytemuck::bytes_of(&[7u16, 8, 9, 0])].concat(),
            &(!LARGE).to_ne_bytes(),
            &1.5f32.to_ne_bytes(),
        ];
        // They are packed, so none but the first is aligned.
        let (out, mut packed) = (t.buffer(8 * 11)?, values.concat());
        let (mut arguments, mut rest) = (vec![Argument::Buffer(out)], &packed[..]);
        for bytes in values {
            arguments.push(Argument::Value(List::new(&rest[..bytes.len()])));
            rest = &rest[bytes.len()..];
        }
        let commands = t.commands(&[launch(kernel, grid(&[1], &[1]), &arguments)])?;
        packed.fill(0);
        std::hint::black_box(&packed);
        t.dispatch(commands, &[], &[])?.wait()?;
        let expected = [0x81, 0x8002, 3, 4, 5, 6, LARGE, 7, 9, !LARGE, 1.5f32.to_bits().into()];
        same(
            "the numbers of a uchar, ushort, uint3, struct, ulong and float",
            &expected,
            &t.contents(out)?,
        )?;
    }
    Ok(())
}

fn buffers_have_offsets_and_may_overlap(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    for kernel in t.kernels("alias")? {
        let x = t.buffer_of(&[1u32; 6])?;
        let arguments = [x.part(4, 12), x.part(8, 4), x.part(24, 0)].map(Argument::Buffer);
        t.run(&[launch(kernel, grid(&[1], &[1]), &arguments)])?;
        let what = "a[1] = 5, b[0] += 2, a[2] = a[1], where a is x + 1 and b is x + 2";
        same(what, &[1u32, 1, 7, 7, 1, 1], &t.contents(x)?)?;
    }
    Ok(())
}

fn null_is_null(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    for kernel in t.kernels("where")? {
        let out = t.buffer(16)?;
        for (argument, is_null) in [(Argument::Null, 1), (Argument::Buffer(t.buffer(1)?), 0)] {
            t.run(&[launch(kernel, grid(&[1], &[1]), &[Argument::Buffer(out), argument])])?;
            equal(format_args!("{argument:?} == NULL"), is_null, t.contents::<u64>(out)?[0])?;
        }
    }
    Ok(())
}

fn groups_have_their_own_local_memory(cx: &Context) -> Outcome {
    const SIZE: u32 = 13;
    let t = Direct::new(cx);
    // The last case takes all the local memory there is, but uses only its start.
    let most = (t.info.max_local_bytes - 16) / 16;
    for kernel in t.kernels("stage")? {
        for (quads, groups) in [(1, 9), (100, 9), (most, 2)] {
            let (out, count) = (t.buffer(4 * (groups * SIZE) as usize)?, quads.min(2000) as u32);
            let (bytes, quads) = (Argument::Local(SIZE.into()), Argument::Local(16 * quads));
            let arguments = [Argument::Buffer(out), bytes, quads, value(&count)];
            t.run(&[launch(kernel, grid(&[(groups * SIZE).into()], &[SIZE]), &arguments)])?;
            let sum = |item: u32| {
                let (group, next) = (item / SIZE, (item + 1) % SIZE);
                next + group + (next..count).step_by(SIZE as usize).map(|i| i + group).sum::<u32>()
            };
            let expected: Vec<_> = (0..groups * SIZE).map(sum).collect();
            same(
                format_args!("sums through {bytes:?} and {quads:?}"),
                &expected,
                &t.contents(out)?,
            )?;
        }
    }
    Ok(())
}

/// Indices that miss a region of four `uint`s. Some would hit it if offsets had 32 bits.
const OUTSIDE: [i64; 6] = [4, -1, 8, 1 << 30, 1 << 32, -(1 << 40)];

fn faults(what: impl std::fmt::Display, result: raddle_mux::Result<()>) -> Outcome {
    fails(what, result, "Fault", |error| error.kind == ErrorKind::Fault)
}

fn checked_writes_stay_in_their_region(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let (kernel, x) = (t.kernel("poke")?, t.buffer(64)?);
    let poke = |region, at: i64| {
        t.run(&[launch(kernel, grid(&[64], &[16]), &[region, value(&at), value(&37u32)])])
    };
    for at in OUTSIDE {
        faults(
            format_args!("a write to element {at} of 4"),
            poke(Argument::Buffer(x.part(16, 16)), at),
        )?;
    }
    faults(
        "a write to an element of which 3 bytes are there",
        poke(Argument::Buffer(x.part(0, 7)), 1),
    )?;
    faults("a write to an empty region", poke(Argument::Buffer(x.part(16, 0)), 0))?;
    faults("a write through a null pointer", poke(Argument::Null, 0))?;
    same("the buffer after those writes", &[0u32; 16], &t.contents(x)?)?;
    poke(Argument::Buffer(x.part(16, 16)), 3)?;
    equal("the last element of the region, after a write", u32::MAX, t.contents(x)?[7])
}

fn checked_reads_stay_in_their_region(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let (kernel, out, x) = (t.kernel("peek")?, t.buffer(4)?, t.buffer_of(&[7u32; 16])?);
    for at in OUTSIDE {
        let arguments = [Argument::Buffer(out), Argument::Buffer(x.part(16, 16)), value(&at)];
        let result = t.run(&[launch(kernel, grid(&[1], &[1]), &arguments)]);
        faults(format_args!("a read of element {at} of 4"), result)?;
        equal("whether that read saw past its region", false, t.contents::<u32>(out)? == [7])?;
    }
    Ok(())
}

fn a_fault_says_where(cx: &Context) -> Outcome {
    let t = Direct::new(cx);
    let arguments = [Argument::Buffer(t.buffer(4)?), value(&1i64), value(&537u32)];
    let grid = Grid { offset: [500, 0, 0], ..grid(&[64], &[16]) };
    let result = t.run(&[launch(t.kernel("poke")?, grid, &arguments)]);
    fails("a fault of work-item 537 of \"poke\"", result, "a sentence with both", |error| {
        error.message.contains("poke") && error.message.contains("537")
    })
}
