use serde_json::json;

use crate::sandbox::{Ending, Sandbox};

#[test]
fn devices_are_listed_by_the_names_that_select_them() {
    let sandbox = Sandbox::new();
    let (text, report) = (sandbox.succeeds("devices").out, sandbox.json("devices"));
    for id in ["host:0", "reference:0"] {
        let device =
            report["devices"].as_array().unwrap().iter().find(|device| device["id"] == id).unwrap();
        assert!(
            text.contains(id) && device["max_group_size"].as_u64() >= Some(256),
            "{text}{device}"
        );
    }
}

#[test]
fn a_target_that_does_not_load_is_reported_and_skipped() {
    let sandbox = Sandbox::new();
    sandbox.write("libraddle_broken.so", "not a library");
    let ending = Ending::of(sandbox.command("devices").env("RADDLE_TARGET_PATH", sandbox.path("")));
    assert!(ending.expect(0, &["warning", "libraddle_broken.so"]).out.contains("host:0"));
}

#[test]
fn a_run_reports_what_it_did() {
    let report =
        Sandbox::new().json("run k.spv --kernel count --global 6,1 --local 3,1 out=o.npy:i32:2x3");
    let facts = ["kernel", "device", "global", "local", "checked"].map(|key| report[key].clone());
    assert_eq!(json!(facts), json!(["count", "host:0", [6, 1], [3, 1], true]));
    assert_eq!(
        report["outputs"],
        json!([{ "file": "o.npy", "type": "i32", "shape": [2, 3], "note": null }])
    );
    assert!(
        report["median_seconds"].as_f64() > Some(0.0)
            && report["compile_seconds"].as_f64() > Some(0.0)
    );
}

#[test]
fn inspect_shows_arguments_and_the_vector_width() {
    let sandbox = Sandbox::new();
    let text = sandbox.succeeds("inspect k.spv --kernel saxpy").out;
    assert!(
        text.contains("argument 1: global f32 *x")
            && text.contains("vector")
            && !text.contains("copy"),
        "{text}"
    );
    let report = sandbox.json("inspect k.spv --device reference");
    assert_eq!(report["kernels"].as_array().unwrap().len(), 10);
    assert_eq!(
        report["kernels"][4]["arguments"][1],
        json!({ "name": "room", "kind": "local", "type": "i32", "size": 4 })
    );
}

#[test]
fn inspect_shows_ir_and_assembly_when_asked() {
    let sandbox = Sandbox::new();
    let line = "inspect k.spv --kernel saxpy --local 64 --unchecked";
    assert!(sandbox.json(line)["kernels"][0]["assembly"].is_null());
    let report = sandbox.json(&format!("{line} --ir --assembly"));
    let [ir, assembly] = ["ir", "assembly"].map(|key| report["kernels"][0][key].as_str().unwrap());
    assert!(ir.contains("store") && assembly.contains("ret"), "{ir}{assembly}");
    assert!(sandbox.succeeds(&format!("{line} --assembly")).out.contains(assembly.trim_end()));
}
