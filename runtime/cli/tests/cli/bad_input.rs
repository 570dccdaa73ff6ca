use raddle_producers::Producer;

use crate::sandbox::{Ending, Sandbox};

#[test]
fn a_bad_module_is_named() {
    let sandbox = Sandbox::new();
    let whole = sandbox.read("k.spv");
    for bytes in [
        &[][..],
        &whole[..10],
        &whole[..whole.len() / 2 / 4 * 4],
        &whole[..whole.len() - 4],
        b"kernel void k() {}  ",
    ] {
        sandbox.write("bad.spv", bytes);
        sandbox.fails("run bad.spv --global 1", 2, &["bad.spv"]);
        sandbox.fails("inspect bad.spv", 2, &["bad.spv"]);
    }
    sandbox.fails("run absent.spv --global 1", 2, &["cannot read absent.spv"]);
    sandbox.fails("run absent.cl --global 1", 2, &["cannot read absent.cl"]);
    sandbox.fails("run /dev/zero --global 1", 2, &["/dev/zero: this is not a SPIR-V module"]);
    sandbox.fails("run k.spv -DX --global 1", 2, &["are for OpenCL C"]);
}

#[test]
fn an_unsupported_capability_is_named() {
    let sandbox = Sandbox::new();
    let source = "kernel void k(write_only pipe int p, int v) { write_pipe(p, &v); }";
    sandbox.write("pipe.spv", Producer::Clang15(0).compile(source).unwrap());
    sandbox.fails("inspect pipe.spv", 2, &["Pipe"]);
}

#[test]
fn bad_source_is_shown_with_its_line() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", "kernel void k() {\n  missing = 1;\n}");
    sandbox.fails("run k.cl --global 1", 2, &["k.cl:2:3", "missing"]);
    sandbox.write("k.cl", "int helper(void) { return 1; }");
    sandbox.fails("run k.cl --global 1", 2, &["no kernel"]);
}

#[test]
fn a_wrong_name_gets_the_right_ones() {
    let sandbox = Sandbox::new();
    sandbox.fails("run k.spv --kernel sapxy --global 1", 2, &["sapxy", "saxpy, copy"]);
    sandbox.fails("inspect k.spv --kernel sapxy", 2, &["sapxy", "saxpy, copy"]);
    sandbox.fails("run k.spv --global 1", 2, &["--kernel", "saxpy, copy"]);
    sandbox.fails("run k.spv --device gpu --global 1", 2, &["gpu", "host:0", "reference:0"]);
}

#[test]
fn a_wrong_argument_is_named_with_what_would_do() {
    let sandbox = Sandbox::new();
    sandbox.write("x", [0; 4]);
    sandbox.write("ragged", [0; 5]);
    let cases = [
        ("saxpy in=x in=x", "saxpy(global f32 *y, global f32 *x, f32 a) takes 3 arguments, not 2"),
        ("saxpy 0.5 in=x 1", "argument 0 of \"saxpy\" (global f32 *y): it is a buffer"),
        ("saxpy in=x in=x out=o:f32:1", "passed by value"),
        ("saxpy in=x in=x half", "`half` is not an f32"),
        ("saxpy in=x in=x 1e39", "too large for an f32"),
        ("saxpy in=x in=x 1,2", "takes 1 number, not 2"),
        ("saxpy in=x in=absent 1", "cannot read absent"),
        ("saxpy in=x in=ragged 1", "not a whole number of f32"),
        ("count out=o.npy:f32:4", "holds f32, but the kernel takes i32"),
        ("count out=o.npy", "FILE:TYPE:SHAPE"),
        ("count out=o:int:4", "there are i8, i16"),
        ("count out=o:i32:4,4", "not a shape"),
        ("count out=o:i32:0", "not a shape"),
        ("count out=:i32:4", "name of a file is missing"),
        ("count out=o:i32:99999999999x99999999999", "more than any memory holds"),
        ("count out=o:i32:1000000x1000000x100", "allows"),
        ("count inout=x", "FILE:RESULT"),
        ("count output=x", "none of in=, out="),
        ("stage in=x in=x", "give local=BYTES"),
        ("stage in=x local=0", "above 0"),
    ];
    for (arguments, words) in cases {
        sandbox.fails(&format!("run k.spv --global 1 --kernel {arguments}"), 2, &[words]);
    }
    sandbox.write("k.cl", "kernel void k(short a) {}");
    for number in ["65536", "-32769", "1.5", "99999999999999999999999"] {
        sandbox.fails(&format!("run k.cl --global 1 {number}"), 2, &["from -32768 to 65535"]);
    }
}

#[test]
fn bad_sizes_are_refused() {
    let sandbox = Sandbox::new();
    let cases = [
        ("", "--global"),
        ("--global 1,1,1,1", "one to three"),
        ("--global -4", "one to three"),
        ("--global 4x4", "one to three"),
        ("--global 4 --local 0", "local size"),
        ("--global 4 --local 2,2", "local size"),
        ("--global 100000 --local 100000", "local size"),
        ("--global 4 --repeat 0", "--repeat"),
    ];
    for (sizes, words) in cases {
        sandbox.fails(&format!("run k.spv --kernel count out=o:i32:4 {sizes}"), 2, &[words]);
    }
}

#[test]
fn too_much_local_or_private_memory_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.fails(
        "run k.spv --kernel stage --global 1 out=o:i32:1 local=1000000000",
        2,
        &["local memory", "allows"],
    );
    sandbox.write(
        "k.cl",
        "kernel void k(global int *out) { int big[1 << 28]; big[*out] = 1; *out = big[1]; }",
    );
    sandbox.fails("run k.cl --global 1 out=o:i32:1", 2, &["private", "allows"]);
}

#[test]
fn a_missing_clang_is_named_with_the_cure() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", "kernel void k() {}");
    let command = || sandbox.command("run k.cl --global 1");
    Ending::of(command().env("PATH", sandbox.path("")).env_remove("RADDLE_CLANG"))
        .expect(1, &["apt install clang-22"]);
    Ending::of(command().env("RADDLE_CLANG", sandbox.path("absent")))
        .expect(1, &["RADDLE_CLANG names", "absent"]);
}

#[test]
fn a_missing_llvm_is_named_and_the_rest_still_works() {
    let sandbox = Sandbox::new();
    let without = |line: &str| {
        let mut command = sandbox.command(line);
        Ending::of(
            command
                .env("RADDLE_LLVM", sandbox.path("absent"))
                .env("RADDLE_CACHE_DIR", sandbox.path("cache")),
        )
    };
    let run = "run k.spv --kernel count --global 1 out=o:i32:1";
    without(run).expect(1, &["RADDLE_LLVM", "reference"]);
    without(&format!("{run} --device reference")).expect(0, &["wrote o"]);
    assert!(without("devices").expect(0, &[]).out.contains("RADDLE_LLVM"));
    assert!(without("inspect k.spv").expect(0, &[]).out.contains("kernel count"));
}
