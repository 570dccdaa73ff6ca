//! `raddle devices` names each bad library and its fault, and the other targets work.

use crate::sandbox::{Ending, Sandbox, library, repository};

/// Builds the C example as `libNAME.so`, with `change` made to its table, `t`.
fn variant(sandbox: &Sandbox, name: &str, change: &str) {
    sandbox.write(
        "variant.c",
        format!(
            r#"#include "examples/sorter.c"
            uint32_t refuse(const raddle_reply *r) {{ return raddle_say(r, 7, "the card is asleep"); }}
            const raddle_table *{name}_raddle_target(void) {{
                static struct {{ raddle_table table; void *newer[2]; }} longer;
                raddle_table *t = &longer.table;
                *t = *sorter_raddle_target();
                t->name = (raddle_byte_list){{(const uint8_t *)"{name}", {}}};
                longer.newer[0] = longer.newer[1] = t;
                {change};
                return t;
            }}"#,
            name.len()
        ),
    );
    sandbox.cc(&format!("-shared variant.c -o targets/lib{name}.so"));
}

#[test]
fn each_bad_library_is_reported_and_the_others_work() {
    let sandbox = Sandbox::new();
    std::fs::create_dir_all(sandbox.path("targets/libfolder.so")).unwrap();
    let variants = [
        ("newer", "t->version = 2", "version 2 of the target ABI, but this is version 1"),
        ("older", "t->version = 0", "version 0 of the target ABI"),
        (
            "stub",
            "t->size = offsetof(raddle_table, calls.dispatch)",
            "lacks the required call `dispatch`",
        ),
        ("ragged", "t->size -= 3", "gives its size as"),
        ("holed", "t->calls.create_buffer = NULL", "lacks the required call `create_buffer`"),
        ("tableless", "t = NULL", "returned no table"),
        ("nameless", "t->name.count = 0", "its name \"\" cannot be selected"),
        (
            "impostor",
            r#"t->name = (raddle_byte_list){(const uint8_t *)"host", 4}"#,
            "\"host\" is built in",
        ),
        (
            "twin",
            r#"t->name = (raddle_byte_list){(const uint8_t *)"longer", 6}"#,
            "liblonger.so already",
        ),
    ];
    let mut expected = Vec::new();
    for (name, change, cause) in variants {
        variant(&sandbox, name, change);
        expected.push((format!("lib{name}.so"), cause));
    }
    variant(&sandbox, "longer", "t->size += 2 * sizeof(void *)");
    variant(&sandbox, "shorter", "t->size = offsetof(raddle_table, calls.counters)");
    variant(&sandbox, "sleepy", "t->open = refuse");
    variant(&sandbox, "boastful", "t->calls.builtins = NULL");
    let whole = sandbox.read("targets/liblonger.so");
    sandbox.write("targets/librenamed.so", &whole);
    sandbox.write("targets/libcut.so", &whole[..whole.len() / 3]);
    sandbox.write("targets/libempty.so", "");
    sandbox.write("targets/libtext.so", std::fs::read(repository().join("README.md")).unwrap());
    sandbox.write("targets/notes.txt", "no library, and not named as one");
    std::fs::copy(library("raddle_broken"), sandbox.path("targets/libpanicking.so")).unwrap();
    let others = [
        ("sleepy", "the card is asleep"),
        ("boastful", "declares BUILTINS, but its table lacks `builtins`"),
        ("librenamed.so", "does not export `renamed_raddle_target`"),
        ("libcut.so", "cut off"),
        ("libempty.so", "cannot be loaded as a library"),
        ("libtext.so", "cannot be loaded as a library"),
        ("libfolder.so", "not a file"),
        ("panicking", "the target panicked: the hardware is on fire"),
        ("absent", "cannot be read as a folder"),
    ];
    expected.extend(others.map(|(name, cause)| (name.to_owned(), cause)));

    let run = |line| {
        Ending::of(sandbox.command(line).env("RADDLE_TARGET_PATH", "targets:absent")).expect(0, &[])
    };
    let (text, report) = (run("devices").errors, run("devices --json").out);
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    let problems: Vec<_> =
        report["problems"].as_array().unwrap().iter().flat_map(|p| p.as_str()).collect();
    for (name, cause) in &expected {
        let says_so = |line: &str| line.contains(name) && line.contains(cause);
        assert!(text.lines().any(says_so), "no {name}: {cause} in {text}");
        assert!(problems.iter().copied().any(says_so), "no {name}: {cause} in {problems:#?}");
    }
    assert_eq!(problems.len(), expected.len(), "{problems:#?}");

    let devices: Vec<_> = report["devices"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|device| device["id"].as_str())
        .filter(|id| !id.starts_with("opencl:") && !id.starts_with("vulkan:"))
        .collect();
    assert_eq!(devices, ["host:0", "reference:0", "longer:0", "shorter:0"]);
    for device in [
        "conformance --device longer --filter builtin.",
        "conformance --device shorter --filter builtin.",
    ] {
        assert!(run(device).out.contains(" 0 failed, 0 skipped"));
    }
    run("run k.spv --kernel count --global 3 out=x.bin:i32:3");
    assert_eq!(sandbox.numbers::<i32>("x.bin"), [0, 1, 2]);
}
