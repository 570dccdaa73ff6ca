use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use raddle_producers::Producer;

use crate::sandbox::{Sandbox, npy};

#[test]
fn a_kernel_runs_on_each_device_checked_or_not() {
    let sandbox = Sandbox::new();
    sandbox.write("x.npy", npy("<f4", "(2, 2)", &[1f32, 2.0, 3.0, 4.0]));
    for options in
        ["", "--device reference", "--device host:0 --unchecked", "--device all --local 3"]
    {
        let line = format!(
            "run k.spv --kernel saxpy --global 4 inout=x.npy:y.npy in=x.npy -0.5 {options}"
        );
        sandbox.succeeds(&line).expect(0, &["ran in", "wrote y.npy (2x2 f32)"]);
        assert_eq!(
            sandbox.read("y.npy"),
            npy("<f4", "(2, 2)", &[0.5f32, 1.0, 1.5, 2.0]),
            "{options}"
        );
        std::fs::remove_file(sandbox.path("y.npy")).unwrap();
    }
}

#[test]
fn numbers_take_the_types_of_the_parameters() {
    let sandbox = Sandbox::new();
    let source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        typedef struct { char tag; float2 at; short list[2]; } Record;
        kernel void k(global double *out, uchar a, char b, ulong c, half d, float e, int3 f, Record g, global int *h) {
            double all[] = {a, b, c >> 60, d, e, f.x, f.z, g.tag, g.at.y, g.list[1], !h};
            for (int i = 0; i < 11; i++) out[i] = all[i];
        }";
    sandbox.write("k.cl", source);
    sandbox.succeeds("run k.cl --global 1 out=o:f64:11 -1 200 0xf000000000000000 -.25 -inf -1,2,3 4,5,6e-1,7,-8 null");
    let expected =
        [255.0, -56.0, 15.0, -0.25, f64::NEG_INFINITY, -1.0, 3.0, 4.0, 0.6f32.into(), -8.0, 1.0];
    assert_eq!(sandbox.numbers::<f64>("o"), expected);
}

#[test]
fn a_value_may_come_from_a_file() {
    let sandbox = Sandbox::new();
    sandbox.write("a.npy", npy("<f4", "()", &[3f32]));
    sandbox.write("x", 2f32.to_ne_bytes());
    sandbox.succeeds("run k.spv --kernel saxpy --global 1 out=y:f32:1 in=x in=a.npy");
    assert_eq!(sandbox.numbers::<f32>("y"), [6.0]);
}

#[test]
fn the_grid_has_sizes_an_offset_and_local_memory() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "k.cl",
        "kernel void k(global int *out, local int *room) {
            room[5] = 100 * get_global_id(2) + 10 * get_local_size(1) + get_work_dim();
            out[get_global_linear_id()] = room[5];
        }",
    );
    sandbox.succeeds("run k.cl --global 1,2,2 --local 1,2,1 --offset 0,0,7 out=o:i32:2x2 local=24");
    assert_eq!(sandbox.numbers::<i32>("o"), [723, 723, 823, 823]);
}

#[test]
fn source_takes_macros_and_include_folders() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("headers")).unwrap();
    sandbox.write("headers/base.h", "#define BASE 100");
    sandbox.write(
        "k.cl",
        "#include <base.h>\nkernel void k(global int *out) { *out = BASE + TENS + ON; }",
    );
    sandbox.succeeds("run k.cl -I headers -D TENS=2*10 -DON --global 1 out=o:i32:1");
    assert_eq!(sandbox.numbers::<i32>("o"), [121]);
}

#[test]
fn a_specialization_constant_can_be_set() {
    let sandbox = Sandbox::new();
    let source = "int __attribute__((overloadable)) __spirv_SpecConstant(int id, int value);
        kernel void k(global int *out) { *out = __spirv_SpecConstant(4, 9); }";
    sandbox.write("s.spv", Producer::Clang15(0).compile(source).unwrap());
    assert_eq!(sandbox.json("inspect s.spv")["constants"][0]["default"], "9");
    sandbox.succeeds("run s.spv --global 1 --constant 4=-2 out=o:i32:1");
    assert_eq!(sandbox.numbers::<i32>("o"), [-2]);
    sandbox.fails(
        "run s.spv --global 1 --constant 5=1 out=o:i32:1",
        2,
        &["no specialization constant `5`", "has 4"],
    );
}

#[test]
fn each_repeat_starts_from_the_same_data() {
    let sandbox = Sandbox::new();
    sandbox.write("start", bytemuck::bytes_of(&[10, 10, 10]));
    let report = sandbox.json("run k.spv --kernel count --global 3 --repeat 4 inout=start:a");
    assert_eq!(report["launch_seconds"].as_array().unwrap().len(), 4);
    sandbox
        .succeeds("run k.spv --kernel count --global 3 --repeat 4 out=b:i32:3")
        .expect(0, &["median of 4"]);
    assert_eq!([sandbox.numbers::<i32>("a"), sandbox.numbers("b")], [[10, 11, 12], [0, 1, 2]]);
}

#[test]
fn printf_runs_once_for_each_work_item_that_is_on() {
    let sandbox = Sandbox::new();
    let source = r#"kernel void k() {
        int g = get_global_id(0);
        if (g % 3 == 1) printf("%02d %v2hld %.1v3hlf\n", g, (int2)(g, -g), (float3)(0.5f, 1, g));
        if (g % 13 < 2) printf("same\n");
        if (g > 99) printf("never\n");
    }"#;
    sandbox.write("k.cl", source);
    let mut expected: Vec<_> =
        (1..26).step_by(3).map(|g| format!("{g:02} {g},-{g} 0.5,1.0,{g}.0")).collect();
    expected.extend(["same"; 4].map(String::from));
    for options in ["--device reference", "", "--unchecked"] {
        let ending = sandbox.succeeds(&format!("run k.cl --global 26 --local 13 {options}"));
        let mut lines: Vec<_> = ending.out.lines().collect();
        lines.sort_unstable();
        assert_eq!(lines, expected, "{options}");
    }
    let ending = sandbox.succeeds("run k.cl --global 1 --json").expect(0, &["same"]);
    assert!(serde_json::from_str::<serde_json::Value>(&ending.out).is_ok(), "{ending:?}");
}

#[test]
fn data_may_pass_through_pipes() {
    let sandbox = Sandbox::new();
    let mut command =
        sandbox.command("run k.spv --kernel copy --global 3 out=/dev/stdout:u8:3 in=/dev/stdin");
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"abc").unwrap();
    assert_eq!(child.wait_with_output().unwrap().stdout, b"abc");
}

#[test]
fn long_work_shows_progress_and_leaves_nothing_if_it_is_stopped() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", "kernel void k(volatile global int *flag) { while (!*flag) {} }");
    let mut command =
        sandbox.command("run k.cl --global 5 --local 1 --device reference out=o:i32:1");
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    let line = BufReader::new(child.stderr.take().unwrap()).lines().next();
    child.kill().unwrap();
    child.wait().unwrap();
    let line = line.unwrap().unwrap();
    assert!(line.starts_with("0%: 0 of 5 work-groups"), "{line}");
    assert_eq!(sandbox.files(), ["k.cl", "k.spv"]);
}
