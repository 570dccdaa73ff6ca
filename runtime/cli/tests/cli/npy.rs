use crate::sandbox::{Sandbox, npy, npy_file};

/// The file after a trip through a kernel that changes nothing.
fn saved_again(file: &[u8]) -> Vec<u8> {
    let sandbox = Sandbox::new();
    sandbox.write("in.npy", file);
    sandbox
        .succeeds("run k.spv --kernel keep_any --global 1 --device reference inout=in.npy:out.npy");
    sandbox.read("out.npy")
}

#[test]
fn every_version_and_order_gives_the_same_array() {
    let rows: Vec<u16> = (1000..1024).collect();
    let columns: Vec<_> = (0..24).map(|at| rows[at % 2 * 12 + at / 2 % 3 * 4 + at / 6]).collect();
    for version in 1..=3 {
        for (fortran, values) in [("False", &rows), ("True", &columns)] {
            for (order, encode) in [('<', u16::to_le_bytes as fn(_) -> _), ('>', u16::to_be_bytes)]
            {
                let header = format!(
                    "{{'descr': '{order}u2', 'fortran_order': {fortran}, 'shape': (2, 3, 4), }}"
                );
                let data: Vec<_> = values.iter().copied().flat_map(encode).collect();
                assert_eq!(
                    saved_again(&npy_file(version, &header, &data)),
                    npy("<u2", "(2, 3, 4)", &rows),
                    "{header}"
                );
            }
        }
    }
}

#[test]
fn every_type_of_number_keeps_its_type_and_shape() {
    let bytes: Vec<u8> = (0..16).collect();
    let kinds = [
        ("|b1", "(16,)"),
        ("|i1", "(4, 4)"),
        ("<f2", "(8,)"),
        ("<u8", "(2,)"),
        ("<c16", "()"),
        ("<M8[ns]", "(2,)"),
    ];
    for (descr, shape) in kinds {
        assert_eq!(saved_again(&npy(descr, shape, &bytes)), npy(descr, shape, &bytes), "{descr}");
    }
    assert_eq!(saved_again(&npy("<f4", "(0, 3)", &[0u8; 0])), npy("<f4", "(0, 3)", &[0u8; 0]));
}

#[test]
fn each_half_of_a_complex_number_is_swapped_alone() {
    let big = [1f32.to_be_bytes(), 2f32.to_be_bytes()];
    assert_eq!(saved_again(&npy(">c8", "(1,)", &big)), npy("<c8", "(1,)", &[1f32, 2.0]));
}

#[test]
fn each_field_of_a_record_is_swapped_as_it_needs() {
    let file = |order, data: &[u8]| {
        let fields = format!(
            "[('λ', '|u1'), ('', '|V1'), (\"it's\", '{order}i2', (2,)), ('in', [('a', '<u2'), ('b', '{order}u2')])]"
        );
        npy_file(
            3,
            &format!("{{'descr': {fields}, 'fortran_order': False, 'shape': (2,), }}"),
            &data.repeat(2),
        )
    };
    assert_eq!(
        saved_again(&file('>', &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9])),
        file('<', &[0, 1, 3, 2, 5, 4, 6, 7, 9, 8])
    );
}

#[test]
fn a_header_from_python_2_is_read() {
    let old = npy_file(1, "{'shape': (2L,), 'fortran_order': False, 'descr': u'<i4'}", &[7; 8]);
    assert_eq!(saved_again(&old), npy("<i4", "(2,)", &[7u8; 8]));
}

#[test]
fn a_bad_file_is_named_with_its_fault() {
    let sandbox = Sandbox::new();
    let good = npy("<f4", "(4,)", &[0f32; 4]);
    let cases = [
        (Vec::new(), "not a .npy file"),
        (b"1,2,3\n4,5,6\n".to_vec(), "not a .npy file"),
        (good[..40].to_vec(), "cut off in its header"),
        (good[..good.len() - 1].to_vec(), "take 16 bytes, and it has 15"),
        (npy_file(4, "{}", &[]), "version 4.0"),
        (npy_file(1, "{'descr': '<f4'}", &[]), "header is damaged"),
        (npy_file(2, &"[".repeat(100_000), &[]), "header is damaged"),
        (npy("<f4", "(-1,)", &[0f32]), "header is damaged"),
        (npy("<f4", "(4294967296, 4294967296)", &[0f32]), "more than any memory holds"),
        (npy("|O", "(1,)", &[0u64]), "astype"),
        (npy("<f16", "(1,)", &[0u64; 2]), "astype"),
        (npy("<f8", "(1,)", &[0f64]), "holds f64, but the kernel takes f32"),
    ];
    for (bytes, words) in cases {
        sandbox.write("bad.npy", bytes);
        sandbox.fails(
            "run k.spv --kernel keep_floats --global 1 in=bad.npy",
            2,
            &["bad.npy", words],
        );
    }
}

#[test]
fn data_that_would_be_read_out_of_step_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("p.npy", npy("<f4", "(4, 3)", &[0f32; 12]));
    sandbox.fails("run k.spv --kernel keep_triples --global 1 in=p.npy", 2, &["pad the rows to 4"]);
    sandbox.write(
        "k.cl",
        "typedef struct { char a; int b; } S; kernel void k(global S *s) { s->b = 1; }",
    );
    let header = "{'descr': [('a', '|i1'), ('b', '<i4')], 'fortran_order': False, 'shape': (8,), }";
    sandbox.write("s.npy", npy_file(1, header, &[0; 40]));
    sandbox.fails(
        "run k.cl --global 1 in=s.npy",
        2,
        &["records of 5 bytes", "has 8", "align=True"],
    );
}
