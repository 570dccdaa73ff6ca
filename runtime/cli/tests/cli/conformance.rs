//! `raddle conformance`.

use std::os::unix::fs::symlink;

use raddle_broken::CASES;
use serde_json::{Value, json};

use crate::sandbox::{Ending, Sandbox, library, repository};

/// The tests of a run that did not pass. It has no clang.
pub fn not_passed(sandbox: &Sandbox, options: &str, folder: &str) -> Vec<Value> {
    let mut command = sandbox.command(&format!("conformance --json {options}"));
    command.env("RADDLE_CLANG", sandbox.path("absent")).env("RADDLE_TARGET_PATH", folder);
    let ending = Ending::of(&mut command);
    let report: Value = serde_json::from_str(&ending.out).expect(&ending.errors);
    assert!(report["passed"].as_u64() > Some(0), "{report:#}");
    let tests = report["tests"].as_array().unwrap().iter();
    tests.filter(|test| test["verdict"] != "passed").cloned().collect()
}

fn passes_with_no_skip(target: &str) {
    let sandbox = Sandbox::new();
    let file = format!("libraddle_{target}.so");
    symlink(library(&format!("raddle_{target}")), sandbox.path(&file)).unwrap();
    for options in [format!("--device {target}"), format!("--library {file}")] {
        let others = not_passed(&sandbox, &options, "");
        assert!(others.is_empty(), "{options}: {:#}", Value::from(others));
    }
}

#[test]
fn the_host_passes_linked_and_loaded() {
    passes_with_no_skip("host");
}

#[test]
fn the_reference_passes_linked_and_loaded() {
    passes_with_no_skip("reference");
}

fn with_the_c_target() -> Sandbox {
    let sandbox = Sandbox::new();
    symlink(repository().join("spec/examples/sorter.c"), sandbox.path("sorter.c")).unwrap();
    sandbox.cc("-pedantic -O1 -shared sorter.c -o libsorter.so");
    sandbox
}

#[test]
fn the_c_target_passes_and_skips_only_what_it_does_not_declare() {
    let others = not_passed(&with_the_c_target(), "--device sorter", ".");
    for test in &others {
        let needs = test["needs"].as_array().unwrap_or_else(|| panic!("{test:#}"));
        assert!(!needs.is_empty() && !needs.iter().any(|n| n == "builtins" || n == "callbacks"));
    }
    assert!(others.iter().any(|test| test["needs"] == json!(["spirv"])));
}

#[test]
fn a_program_launches_the_c_targets_kernels() {
    let (sandbox, mut registry) = (with_the_c_target(), raddle::Registry::new());
    // SAFETY: the target keeps the contract.
    unsafe { registry.load_library(&sandbox.path("libsorter.so")) };
    let device = registry.device("sorter").unwrap();
    let keys = raddle::Buffer::from_slice(&device, &[2u32, 9, 4, 1]).unwrap();
    for name in ["sort_u32", "reverse_u32"] {
        drop(device.builtin(name).unwrap().launch(4).arg(&keys).run().unwrap());
    }
    assert_eq!(keys.to_vec().unwrap(), [9, 4, 2, 1]);
}

/// Runs the suite on the broken device whose name starts so.
fn on_broken(sandbox: &Sandbox, name: &str, options: &str) -> Ending {
    let device = CASES.iter().position(|case| case.name.starts_with(name)).unwrap();
    let mut command = sandbox.command(&format!("conformance --device broken:{device} {options}"));
    Ending::of(command.arg("--library").arg(library("raddle_broken"))).expect(1, &["failed 1 of"])
}

#[track_caller]
fn has_in_order(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| {
        rest.split_once(part).unwrap_or_else(|| panic!("no {part:?} in {text}")).1
    });
}

#[test]
fn a_failure_gives_the_rule_the_expected_and_the_actual_as_the_guide_shows() {
    let guide = std::fs::read_to_string(repository().join("docs/targets.md")).unwrap();
    let shown = guide.split("```text\n").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    has_in_order(shown, &["FAIL", "rule", "fill.pattern", "expected", "actual"]);
    let ending = on_broken(&Sandbox::new(), "Repeats a pattern", "--filter fills_take_any");
    has_in_order(&ending.out, &[shown, "0 passed, 1 failed, 0 skipped"]);
}

#[test]
fn the_run_goes_on_after_a_crash_a_panic_and_a_hang() {
    let sandbox = Sandbox::new();
    let fills = "--filter fills_take_any --filter lists_are_only_lent";
    let ending = on_broken(&sandbox, "Ends the process", fills);
    has_in_order(&ending.out, &["FAIL", "crashed", "SIGABRT", "pass  transfers::lists_are"]);
    let ending = on_broken(&sandbox, "Panics", fills);
    has_in_order(
        &ending.out,
        &[
            "FAIL",
            "the call `create_commands`, of [Fill]",
            "DeviceLost",
            "output",
            "an odd pattern",
            "pass  transfers::",
        ],
    );
    let options = "--timeout 3 --filter every_signal_counts --filter helping_returns";
    let ending = on_broken(&sandbox, "Drops the signals", options);
    has_in_order(&ending.out, &["FAIL", "hung", "3s", "pass  ordering::helping_returns"]);
}

#[test]
fn a_failed_dispatch_is_named_by_its_commands() {
    let sandbox = with_the_c_target();
    let source = String::from_utf8(sandbox.read("sorter.c")).unwrap();
    sandbox.write("boastful.c", source.replace("CAPABILITY_CALLBACKS", "CAPABILITY_TIMESTAMPS"));
    sandbox.cc("-shared boastful.c -o libsorter.so");
    let line = "conformance --library libsorter.so --filter the_clock_brackets";
    let text = Ending::of(&mut sandbox.command(line)).expect(1, &[]).out;
    has_in_order(&text, &["a dispatch of [Copy, Query]", "success", "does not know this command"]);
}

#[test]
fn json_and_junit_hold_every_result() {
    let sandbox = Sandbox::new();
    let options = "--filter buffer.zeroed --filter device.constant --json --junit r.xml";
    let mut report: Value =
        serde_json::from_str(&on_broken(&sandbox, "Leaves a byte", options).out).unwrap();
    assert_eq!(["passed", "failed", "skipped"].map(|count| report[count].take()), [1, 1, 0]);
    let failure =
        ["verdict", "rules", "expected", "actual"].map(|key| report["tests"][1][key].take());
    assert_eq!(Value::from(&failure[..]), json!(["failed", ["buffer.zeroed"], "0", "1"]));

    let xml = String::from_utf8(sandbox.read("r.xml")).unwrap();
    let passed = r#"<testcase classname="devices" name="answers_never_change""#;
    has_in_order(
        &xml,
        &[r#"tests="2" failures="1""#, passed, "></testcase>", "<failure", "</testsuites>"],
    );
}

#[test]
fn a_targets_words_stay_text() {
    let sandbox = with_the_c_target();
    let source = String::from_utf8(sandbox.read("sorter.c")).unwrap();
    let refusal = r#"return raddle_say(reply, 1, "</failure>&\"\033[2J\npass  forged");"#;
    sandbox.write("rude.c", source.replace("void *bytes = ", &format!("{refusal} void *bytes = ")));
    sandbox.cc("-shared rude.c -o libsorter.so");
    let line = "conformance --library libsorter.so --filter buffer.zeroed --junit r.xml";
    let text = Ending::of(&mut sandbox.command(line)).expect(1, &[]).out;
    assert!(
        text.contains("forged") && !text.contains("\npass") && !text.contains('\x1b'),
        "{text}"
    );
    let xml = String::from_utf8(sandbox.read("r.xml")).unwrap();
    assert!(xml.contains("&#60;/failure&#62;&#38;&#34;") && !xml.contains('\x1b'), "{xml}");
}

#[test]
fn bad_options_are_explained() {
    let sandbox = Sandbox::new();
    sandbox.fails("conformance --device absent", 2, &["no device \"absent\"", "reference:0"]);
    sandbox.fails("conformance --library k.spv", 2, &["k.spv", "cannot be loaded as a library"]);
    sandbox.fails(
        "conformance --library absent.so",
        2,
        &["error: cannot open absent.so: No such file"],
    );
    sandbox.fails("conformance --filter order. --filter absent", 2, &["no test", "\"absent\""]);
    sandbox.fails("conformance --junit absent/r.xml", 2, &["cannot write", "absent"]);
    sandbox.fails("conformance --timeout 0", 2, &["above 0"]);
}

#[test]
fn a_library_that_crashes_or_hangs_as_it_loads_ends_the_run() {
    let sandbox = Sandbox::new();
    for (body, words) in [("abort()", "SIGABRT"), ("for (;;) pause()", "hung")] {
        let includes = "#include <stdlib.h>\n#include <unistd.h>";
        sandbox.write("t.c", format!("{includes}\nvoid t_raddle_target(void) {{ {body}; }}"));
        sandbox.cc("-shared t.c -o libt.so");
        sandbox.fails(
            "conformance --library libt.so --timeout 2",
            1,
            &["could not be opened", words],
        );
    }
}
