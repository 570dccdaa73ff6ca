//! OpenCL C goes through whichever clang there is.

use crate::sandbox::{Ending, Sandbox};

/// What clang's own SPIR-V back end gets wrong, and what differs between versions of its IR.
const AWKWARD: &str = r#"
typedef struct { char tag; float3 at; } Point;
typedef union { char bytes[5]; int word; } Overlay;
struct Node { int value; global struct Node *next; };

global struct Node ring = { 7, &ring };
global int table[4] = { 1, 2, 3 };
global int *global third = &table[2];
global Overlay overlay = { .bytes = { 1, 2 } };
constant char *constant names[] = { "one", "two" };

Point moved(Point p, float by) { p.at += by; return p; }

kernel void inner(global int *out) { *out += 100; }

kernel void k(global int *out, int one) {
    local int staged[2];
    Point p = { -1, (float3)(1, 2, 3) }, q = moved(p, one);
    int4 widened = convert_int4((char4)(-one));
    widened[one] = 9;
    out[0] = ring.next->next->value;
    out[1] = *third;
    out[2] = overlay.word;
    out[3] = names[one][1];
    out[4] = p.at.z + 10 * q.at.z + q.tag;
    out[5] = widened.x + widened.y + any(widened < 0) + all(widened < 0);
    switch (one) { case 0 ... 3: out[6] = 6; break; default: out[6] = -1; }
    inner(out + 6);
    event_t copied = async_work_group_copy(staged, (const global int *)table, 2, 0);
    wait_group_events(1, &copied);
    out[7] = *to_local((int *)(staged + one));
    printf("%s %v2hld\n", names[0], widened.xy);
}"#;

#[test]
fn awkward_source_gives_the_same_with_the_oldest_clang_and_the_newest() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", AWKWARD);
    for (clang, device) in
        [("clang-15", "reference"), ("clang-22", "reference"), ("clang-22", "host")]
    {
        let mut command = sandbox
            .command(&format!("run k.cl --kernel k --device {device} --global 1 out=o:i32:8 1"));
        assert_eq!(Ending::of(command.env("RADDLE_CLANG", clang)).expect(0, &[]).out, "one -1,9\n");
        assert_eq!(
            sandbox.numbers::<i32>("o"),
            [7, 3, 513, b'w'.into(), 42, 9, 106, 2],
            "{clang} on {device}"
        );
    }
}

#[test]
fn what_cannot_be_translated_is_named_with_its_function() {
    let sandbox = Sandbox::new();
    sandbox
        .write("k.cl", "kernel void k(global ulong *out) { *out = __builtin_readcyclecounter(); }");
    sandbox.fails("inspect k.cl", 2, &["in k,", "readcyclecounter", "OpenCL C's own functions"]);
}

#[test]
fn a_name_or_a_macro_is_never_taken_for_an_option() {
    let sandbox = Sandbox::new();
    sandbox.write("@k.cl", "kernel void k(global int *out) { *out = sizeof(TEXT); }");
    let mut command = sandbox.command("run @k.cl --device reference --global 1 out=o:i32:1");
    Ending::of(command.arg("-DTEXT=\" -o x\"")).expect(0, &[]);
    assert_eq!(sandbox.numbers::<i32>("o"), [6]);
    sandbox.fails("inspect @k.cl --define=-o=x", 2, &["cannot define \"-o\""]);
}

#[test]
fn clang_is_started_again_only_if_its_input_changed() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = Sandbox::new();
    sandbox.write("clang", "#!/bin/sh\necho >> starts\nexec clang-22 \"$@\"\n");
    std::fs::set_permissions(sandbox.path("clang"), PermissionsExt::from_mode(0o755)).unwrap();
    for folder in ["first", "the #2nd$"] {
        std::fs::create_dir(sandbox.path(folder)).unwrap();
    }
    // Gives the kernel's result, and whether clang was started.
    let run = |define: &str| {
        sandbox.write("starts", "");
        let mut command = sandbox.command("run k.cl --device reference --global 1 out=o:i32:1");
        command.args(["-I", "first", "-I", "the #2nd$", define]).env("RADDLE_CLANG", "./clang");
        Ending::of(command.env("RADDLE_CACHE_DIR", "cache")).expect(0, &[]);
        (sandbox.numbers::<i32>("o")[0], !sandbox.read("starts").is_empty())
    };
    let kernel = |more: &str| {
        format!("#include \"n.h\"\n{more}\nkernel void k(global int *out) {{ *out = N + M; }}")
    };
    sandbox.write("k.cl", kernel(""));
    let changes = [
        ("the #2nd$/n.h", "#define N 10".into(), 11),
        ("the #2nd$/n.h", "#define N 20".into(), 21),
        ("first/n.h", "#define N 30".into(), 31),
        ("n.h", "#define N 40".into(), 41),
        ("k.cl", kernel("#undef N\n#define N 50"), 51),
    ];
    for (file, text, result) in changes {
        sandbox.write(file, text);
        assert_eq!([run("-DM=1"), run("-DM=1")], [(result, true), (result, false)], "{file}");
    }
    assert_eq!(run("-DM=2"), (52, true));
    sandbox.write("k.cl", kernel("#if __has_include(\"late.h\")\n#include \"late.h\"\n#endif"));
    assert_eq!(run("-DM=1").0, 41);
    sandbox.write("late.h", "#undef N\n#define N 60");
    assert_eq!(run("-DM=1").0, 61);
}
