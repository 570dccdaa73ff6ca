//! `raddle check`.

use crate::sandbox::{Ending, Sandbox};

/// A kernel's body starts on line 3.
fn source(body: &str) -> String {
    format!(
        "kernel void k(global int *x, global int *y) {{ local int s[8];
         int i = get_global_id(0), l = get_local_id(0);\n{body}\n}}"
    )
}

const LAUNCH: &str = "check k.cl --global 16 --local 8 out=x:i32:32 out=y:i32:32";

/// The kind and the line of each finding.
fn findings(body: &str) -> Vec<(String, u64)> {
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", source(body));
    let ending = Ending::of(&mut sandbox.command(&format!("{LAUNCH} --json")));
    let report: serde_json::Value = serde_json::from_str(&ending.out).expect(&ending.errors);
    let all = report["findings"].as_array().unwrap();
    assert_eq!(ending.status, Some(i32::from(!all.is_empty())), "{body}");
    assert_eq!(sandbox.path("x").exists(), all.is_empty(), "{body}");
    all.iter()
        .map(|it| (it["kind"].as_str().unwrap().into(), it["line"].as_u64().unwrap()))
        .collect()
}

const FAULTY: &[(&str, u64, &str)] = &[
    ("race", 3, "x[0] = i;"),
    ("race", 3, "x[l] = i;"),
    ("race", 3, "x[0] += 1;"),
    ("race", 4, "y[i] = x[i + 1];\nx[i] = 1;"),
    ("race", 4, "atomic_inc(x);\nif (i == 15) y[0] = x[0];"),
    ("race", 3, "((global char *)x)[i / 2] = i + 1;"),
    ("race", 4, "x[i] = 1; barrier(CLK_LOCAL_MEM_FENCE);\ny[i] = x[i ^ 1];"),
    ("race", 3, "x[i] = 1; barrier(CLK_GLOBAL_MEM_FENCE); y[i] = x[i ^ 8];"),
    ("race", 4, "s[l] = 0; barrier(CLK_LOCAL_MEM_FENCE); s[l] = i + 1;\nx[i] = s[0];"),
    ("race", 4, "s[l] = i; barrier(CLK_LOCAL_MEM_FENCE);\nint v = s[7 - l]; s[l] = v + 1;"),
    ("barrier", 4, "if (l == 3) return;\nbarrier(CLK_LOCAL_MEM_FENCE);"),
    ("barrier", 3, "for (int n = 0; n < l; n++) barrier(CLK_LOCAL_MEM_FENCE);"),
    ("barrier", 4, "if (l < 4) barrier(CLK_LOCAL_MEM_FENCE);\nelse barrier(CLK_LOCAL_MEM_FENCE);"),
    ("uninitialized", 3, "x[i] = s[l];"),
    ("uninitialized", 4, "int sum; for (int n = 0; n < 3; n++) sum += n;\nx[i] = sum;"),
    ("uninitialized", 4, "int a[4]; a[0] = a[1] = 1;\nif (a[l % 4]) x[i] = 1;"),
    ("uninitialized", 4, "if (i < 8) s[l] = 0; barrier(CLK_LOCAL_MEM_FENCE);\nx[i] = y[s[l]];"),
    ("uninitialized", 4, "atomic_inc(s); barrier(CLK_LOCAL_MEM_FENCE);\nx[i] = s[0];"),
    ("misaligned", 3, "y[i] = *(global int *)((global char *)x + 1);"),
    ("misaligned", 3, "y[i] = (*(global int4 *)(x + 1)).x;"),
    ("misaligned", 3, "atomic_inc((global int *)((global char *)x + 2));"),
    ("bounds", 4, "x[i] = 1;\ny[i + 17] = 1;"),
    ("bounds", 3, "s[l + 1] = 1;"),
];

const RIGHT: &[&str] = &[
    "x[0] = 7;",
    "atomic_add(x, i); y[i] = x[1];",
    "((global char *)x)[i] = i;",
    "s[l] = i; barrier(CLK_LOCAL_MEM_FENCE); x[i] = s[7 - l];",
    "s[l] = i; sub_group_barrier(CLK_LOCAL_MEM_FENCE); x[i] = s[7 - l];",
    "x[i] = i; barrier(CLK_GLOBAL_MEM_FENCE); y[i] = x[i ^ 1];",
    "x[i] = i; mem_fence(CLK_GLOBAL_MEM_FENCE); if (atomic_inc(y) == 15) y[1] = x[0] + x[9];",
    "int v; if (l == 0) v = i; x[i] = work_group_broadcast(v, 0);",
    "int4 v; v.x = i; x[i] = v.x; switch (l) { case 1: y[i] = 1; break; case 5: y[i] = 2; }",
    "typedef struct { char c; int n; } S; S a; a.c = 1; a.n = i; S b = a; ((global S *)x)[i] = b;",
    "y[i] = vload4(0, x + 1).w;",
    "event_t e = async_work_group_copy(s, x, 8, 0); wait_group_events(1, &e); y[i] = s[7 - l];",
];

#[test]
fn each_mistake_is_found_once_with_its_line() {
    for &(kind, line, body) in FAULTY {
        let found = findings(body);
        assert!(
            matches!(&found[..], [only] if only.0 == kind && only.1 == line),
            "{body}: {found:?}"
        );
    }
}

#[test]
fn right_kernels_have_no_findings() {
    for body in RIGHT {
        assert!(findings(body).is_empty(), "{body}: {:?}", findings(body));
    }
}

#[test]
fn a_race_names_both_work_items_and_lines() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", source("if (i == 2) x[5] = 1;\nif (i == 11) y[0] = x[5];"));
    let out = Ending::of(&mut sandbox.command(LAUNCH)).expect(1, &["a mistake"]).out;
    let wanted = "k.cl:4: work-item (11, 0, 0) of kernel \"k\" read offset 20 of argument 0 (\"x\"), \
                  which work-item (2, 0, 0) wrote at k.cl:3, and nothing orders the two";
    assert!(out.starts_with(wanted), "{out}");
    sandbox.fails(&format!("{LAUNCH} --device host"), 2, &["reference"]);
}

#[test]
fn a_shader_has_its_lines_too() {
    let sandbox = Sandbox::new();
    let text = "#version 450\nlayout(binding = 0) buffer B { uint x; };\nvoid main() {\nx += 1;\n}";
    sandbox.write("k.comp", text);
    let out = Ending::of(&mut sandbox.command("check k.comp --global 2 out=x:u32:1")).out;
    assert!(out.starts_with("k.comp:4: work-item (1, 0, 0)"), "{out}");
}
