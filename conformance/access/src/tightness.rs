//! Pins that common idioms get exact ranges, the right verdict and the right features.

use raddle_kernel::access::{Given, Independence, Obstacle, Ranges, Summary, Usage};
use raddle_producers::Producer;

use crate::check::{bytes_of, grid};

const W: i32 = 30;
const H: i32 = 22;
const ELEMENTS: i32 = W * H;
const OUT: usize = 0;
const IN: usize = 1;

/// Each body as a kernel, from an unoptimized and an optimized producer.
fn summaries(bodies: &[&str]) -> Vec<(usize, Summary)> {
    let kernel = |(index, body): (usize, &&str)| {
        format!(
            "kernel void k{index}(global int *out, global int *in, int w, int h) {{
                int x = get_global_id(0), y = get_global_id(1), n = w * h; {body} }}\n"
        )
    };
    let source = "global int total;\n".to_owned()
        + &bodies.iter().enumerate().map(kernel).collect::<String>();
    let of = |producer: Producer| {
        let module = raddle_kernel::read(&producer.compile(&source).unwrap(), &[]).unwrap();
        let summary =
            |index| (index, Summary::new(&module, module.kernel(&format!("k{index}")).unwrap()));
        (0..bodies.len()).map(summary).collect::<Vec<_>>()
    };
    [Producer::Source, Producer::Clang15(2)].into_iter().flat_map(of).collect()
}

fn bind(summary: &Summary, global: &[usize], local: &[usize]) -> Ranges {
    let (buffer, sizes) = (Given::Memory(4 * ELEMENTS as u64), [W, H].map(i32::to_le_bytes));
    summary.bind(
        &grid(global, local),
        &[buffer, buffer, Given::Value(&sizes[0]), Given::Value(&sizes[1])],
    )
}

fn elements(boxes: &[raddle_kernel::access::Strided]) -> Vec<i32> {
    let bytes = bytes_of(boxes, 4 * ELEMENTS as usize);
    (0..ELEMENTS).filter(|&element| bytes[4 * element as usize]).collect()
}

fn rows(rows: impl IntoIterator<Item = i32>) -> Vec<i32> {
    rows.into_iter().flat_map(|row| row * W..(row + 1) * W).collect()
}

#[test]
fn a_band_of_a_stencil_reads_one_more_row_on_each_side() {
    let bodies = [
        "if (x >= w || y >= h) return; int s = 0;
         for (int j = -1; j <= 1; j++) for (int i = -1; i <= 1; i++)
             s += in[clamp(y + j, 0, h - 1) * w + clamp(x + i, 0, w - 1)];
         out[y * w + x] = s;",
        "if (x < w && y < h) { int at = y * w + x;
             out[at] = (x ? in[at - 1] : 0) + (x < w - 1 ? in[at + 1] : 0)
                 + (y ? in[at - w] : 0) + (y < h - 1 ? in[at + w] : 0); }",
        "if (x < w && y < h) { int up = y > 0 ? y - 1 : 0, down = y + 1 < h ? y + 1 : y;
             out[y * w + x] = in[up * w + x] + in[down * w + x]; }",
        "if (x < w && y < h) { int r = w / 30, s = 0;
             for (int j = -r; j <= r; j++) if (y + j >= 0 && y + j < h) s += in[(y + j) * w + x];
             if (s > 0) out[y * w + x] = s; else out[y * w + x] = sin((float)s); }",
    ];
    for (index, summary) in summaries(&bodies) {
        let ranges = bind(&summary, &[32, 24], &[8, 4]);
        for (first, count, own, read) in
            [(0, 2, 0..8, 0..9), (2, 1, 8..12, 7..13), (4, 2, 16..H, 15..H)]
        {
            let [out, input] =
                [OUT, IN].map(|argument| ranges.footprint([0, first, 0], [4, count, 1], argument));
            assert_eq!(elements(&input.may_read), rows(read), "kernel {index}: {input:?}");
            assert_eq!(elements(&out.may_write), rows(own.clone()), "kernel {index}: {out:?}");
            assert_eq!(elements(&out.must_write), rows(own), "kernel {index}: {out:?}");
        }
        let columns = ranges.footprint([3, 0, 0], [1, 6, 1], OUT).may_write;
        assert_eq!((columns.len(), columns[0].run, columns[0].run_count()), (1, 24, 22));
        assert!((0..3).all(|axis| ranges.independence(axis, OUT) == Independence::Disjoint));
    }
}

#[test]
fn a_periodic_stencil_reads_the_far_row_and_none_between() {
    let bodies = [
        "out[y * w + x] = in[(y + h - 1) % h * w + x];",
        "out[y * w + x] = in[(y ? y - 1 : h - 1) * w + x];",
    ];
    for (index, summary) in summaries(&bodies) {
        let read = bind(&summary, &[30, 22], &[10, 2]).footprint([0; 3], [3, 2, 1], IN).may_read;
        assert_eq!(elements(&read), rows([0, 1, 2, H - 1]), "kernel {index}");
    }
}

#[test]
fn each_idiom_gets_its_verdict() {
    use Independence::*;
    // With how many elements the whole launch surely writes.
    let table = [
        ("out[x] += in[x];", Disjoint, 64),
        ("if (x < w) out[x] = 1;", Disjoint, W),
        ("out[63 - x] = 1;", Disjoint, 64),
        ("out[2 * x] = 1; out[2 * x + 1] = 2;", Disjoint, 128),
        ("out[x] = 1; out[x + 64] = out[x + 200];", Disjoint, 128),
        ("for (int i = x; i < n; i += get_global_size(0)) out[i] += 1;", Disjoint, ELEMENTS),
        ("for (int i = 0; i < w / 3; i++) out[x * (w / 3) + i] = in[i];", Disjoint, 640),
        ("for (int i = x * 11; i < min(x * 11 + 11, n); i++) out[i] = in[i];", Disjoint, ELEMENTS),
        ("if (get_local_id(0) == 0) out[get_group_id(0)] = 1;", Disjoint, 8),
        ("int row = x / w, column = x % w; out[row * w + column] = 1;", Disjoint, 64),
        ("if (in[x]) out[x] = 1;", Disjoint, 0),
        ("out[x ^ 1] = 1;", Disjoint, 0),
        ("if (x == 9) out[0] += 1;", Disjoint, 1),
        ("out[in[x]] = 1;", WritesUnproved, 0),
        ("out[0] = x;", WritesUnproved, 1),
        ("out[(uchar)(x * 8)] = 1;", WritesUnproved, 0),
        ("out[min(x, w)] = 1;", WritesUnproved, 0),
        ("out[x] = out[x + 1];", ReadsOthersWrites, 64),
        ("out[in[x]] += 1;", ReadsOthersWrites, 0),
    ];
    for (index, summary) in summaries(&table.map(|row| row.0)) {
        let (body, verdict, overwritten) = table[index];
        let ranges = bind(&summary, &[64], &[8]);
        let found = elements(&ranges.footprint([0; 3], [8, 1, 1], OUT).must_write).len() as i32;
        assert_eq!((ranges.independence(0, OUT), found), (verdict, overwritten), "{body}");
        assert_eq!(summary.obstacle(), None, "{body}");
    }
}

#[test]
fn an_index_from_data_reaches_the_whole_argument() {
    for (_, summary) in summaries(&["out[x] = in[3 * out[x]];"]) {
        let read = bind(&summary, &[64], &[8]).footprint([1, 0, 0], [1; 3], IN).may_read;
        assert_eq!(elements(&read), rows(0..H));
        assert_eq!(read.iter().map(|each| each.run_count()).sum::<u64>(), 1);
    }
}

#[test]
fn each_obstacle_is_named() {
    let table = [
        ("atomic_inc(&in[0]); out[x] = 1;", Some(Obstacle::GlobalAtomic)),
        ("local int count; out[x] = atomic_inc(&count);", None),
        ("(*(global int *global *)in)[x] = 1;", Some(Obstacle::UnknownPointer)),
        ("printf(\"%d\", x);", Some(Obstacle::Printf)),
        ("out[x] = total++;", Some(Obstacle::ProgramVariable)),
        ("(w ? out : in)[x] = 1;", None),
    ];
    for (index, summary) in summaries(&table.map(|row| row.0)) {
        assert_eq!(summary.obstacle(), table[index].1, "{}", table[index].0);
        assert_eq!(summary.has(Obstacle::Printf), table[index].1 == Some(Obstacle::Printf));
        if index == 0 {
            let ranges = bind(&summary, &[64], &[8]);
            let verdicts = [OUT, IN].map(|argument| ranges.independence(0, argument));
            assert_eq!(verdicts, [Independence::Disjoint, Independence::ReadsOthersWrites]);
        }
    }
}

#[test]
fn images_and_sub_groups_are_reported() {
    let source = "kernel void k(read_only image2d_t from, write_only image2d_t to, read_only image2d_t idle) {
        int2 at = (int2)(get_global_id(0), get_sub_group_id());
        write_imagef(to, at, read_imagef(from, at) * get_image_width(idle)); }";
    let module = raddle_kernel::read(&Producer::Source.compile(source).unwrap(), &[]).unwrap();
    let summary = Summary::new(&module, &module.kernels[0]);
    let expected = [(true, false), (false, true), (false, false)]
        .map(|(reads, writes)| Usage { reads, writes });
    assert_eq!([0, 1, 2].map(|argument| summary.usage(argument)), expected);
    assert!(summary.uses_sub_groups() && !summaries(&["out[x] = 1;"])[0].1.uses_sub_groups());
    let ranges = summary.bind(&grid(&[64], &[8]), &[Given::Memory(1024); 3]);
    let written = ranges.footprint([0; 3], [1; 3], 1);
    assert_eq!((written.may_write[0].span(), written.must_write.len()), (0..1024, 0));
    assert_eq!(ranges.independence(0, 1), Independence::WritesUnproved);
}

#[test]
fn features_count_the_turns_of_loops() {
    let bodies = [
        "float s = 0; for (int i = 0; i < w; i++) for (int j = 0; j < h; j++) s += exp((float)in[i * h + j]);
         out[x] = s;",
        "for (int i = in[x]; i < in[x + 1]; i++) out[i] = 0;",
    ];
    for (index, summary) in summaries(&bodies) {
        let features = bind(&summary, &[64], &[8]).features();
        assert_eq!(features.is_guess, index == 1, "{features:?}");
        assert_eq!(features.divergent_branches > 0.0, index == 1, "{features:?}");
        if index == 0 {
            let counts = [features.maths_calls, features.bytes_loaded, features.bytes_stored];
            assert_eq!(counts, [ELEMENTS, 4 * ELEMENTS, 4].map(f64::from));
            assert!(
                (2.0..12.0).contains(&(features.operations / f64::from(ELEMENTS))),
                "{features:?}"
            );
        }
    }
}
