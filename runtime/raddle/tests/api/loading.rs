//! Libraries that are not quite targets.

use std::fs;
use std::mem::offset_of;
use std::path::Path;
use std::process::Command;

use raddle::{Buffer, Module, Registry};
use raddle_mux::abi::Table;

use crate::harness::{SPIRV, library, refused};

/// Exports the reference target's table, under another name and with one `CHANGE`.
const SHIM: &str = r#"
    #include <dlfcn.h>
    #include <stdint.h>
    #include <string.h>

    static union {
        struct { uint32_t version, size; const char *name; size_t length; };
        void *slots[256];
    } table;

    uint32_t fail_to_device(const void *target, const void *region, uint32_t to, const void *reply) {
        return to;
    }

    const void *ENTRY(void) {
        const uint32_t *(*entry)(void) = dlsym(dlopen(REAL, RTLD_NOW), "raddle_reference_raddle_target");
        memcpy(&table, entry(), entry()[1]);
        table.name = NAME;
        table.length = strlen(NAME);
        CHANGE;
        return &table;
    }
"#;

fn shim(folder: &Path, name: &str, change: &str) {
    fs::write(folder.join("shim.c"), SHIM).unwrap();
    let real = library("reference");
    let status = Command::new("cc")
        .args(["-shared", "-fPIC", "shim.c", "-o", &format!("lib{name}.so")])
        .args([format!("-DENTRY={name}_raddle_target"), format!("-DNAME={name:?}")])
        .args([format!("-DREAL={:?}", real.to_str().unwrap()), format!("-DCHANGE={change}")])
        .current_dir(folder)
        .status();
    assert!(status.unwrap().success());
}

fn slot(offset: usize) -> String {
    format!("table.slots[{}]", offset / size_of::<usize>())
}

fn load(folder: &Path) -> Registry {
    let mut registry = Registry::new();
    // SAFETY: the libraries are the tests' own, and those that load are the reference target.
    unsafe { registry.load_folder(folder) };
    registry
}

fn works(registry: &Registry, name: &str) -> raddle::Result<()> {
    let device = registry.device(name)?;
    let x = Buffer::from_slice(&device, &[1u64])?;
    drop(Module::new(&device, &SPIRV)?.kernel("append")?.launch(1).arg(&x).arg(2u64).run()?);
    assert_eq!(x.to_vec()?, [12]);
    Ok(())
}

#[test]
fn each_bad_library_is_reported_by_name_and_cause_and_the_good_one_works() {
    let temporary = tempfile::tempdir().unwrap();
    let folder = temporary.path();
    let null = |offset| format!("{} = 0", slot(offset));
    let changes = [
        ("newer", "table.version++".into(), "version 2 of the target ABI"),
        ("older", "table.version--".into(), "version 0 of the target ABI"),
        ("tableless", "return 0".into(), "returned no table"),
        ("tiny", "table.size = 9".into(), "size as 9 bytes"),
        ("short", format!("table.size = {}", offset_of!(Table, calls.dispatch)), "`dispatch`"),
        ("holed", null(offset_of!(Table, calls.create_buffer)), "required call `create_buffer`"),
        ("boastful", null(offset_of!(Table, calls.create_image)), "declares IMAGES"),
        ("nameless", "table.name = 0".into(), "cannot be selected"),
        ("twin", "table.name = \"good\"".into(), "named \"good\" was loaded from"),
    ];
    shim(folder, "good", "");
    changes.iter().for_each(|(name, change, _)| shim(folder, name, change));
    let good = fs::read(folder.join("libgood.so")).unwrap();
    let files = [
        ("text", &b"not a library at all"[..], "cannot be loaded as a library"),
        ("empty", &[], "cannot be loaded as a library"),
        ("renamed", &good, "does not export `renamed_raddle_target`"),
        ("cut", &good[..2000], "cut off"),
        ("stub", &good[..30], "cut off"),
    ];
    for (name, bytes, _) in files {
        fs::write(folder.join(format!("lib{name}.so")), bytes).unwrap();
    }

    let registry = load(folder);
    let problems: Vec<_> = registry.problems().iter().map(ToString::to_string).collect();
    let expected = changes.iter().map(|case| (case.0, case.2));
    for (name, cause) in expected.chain(files.map(|case| (case.0, case.2))) {
        let names = |problem: &String| {
            problem.contains(&format!("lib{name}.so:")) || problem.starts_with(&format!("{name}:"))
        };
        assert!(problems.iter().any(|p| names(p) && p.contains(cause)), "{name}: {problems:#?}");
    }
    assert_eq!((problems.len(), registry.devices().len()), (changes.len() + files.len(), 1));
    works(&registry, "good").unwrap();
}

#[test]
fn a_longer_table_and_one_without_optional_calls_both_work() {
    let folder = tempfile::tempdir().unwrap();
    shim(folder.path(), "longer", "table.size += 64");
    let optional = [
        offset_of!(Table, calls.help),
        offset_of!(Table, calls.flush),
        offset_of!(Table, calls.groups_done),
        offset_of!(Table, calls.kernel_info),
        offset_of!(Table, calls.save_code),
    ];
    shim(folder.path(), "plain", &(optional.map(slot).join(" = ") + " = 0"));
    let registry = load(folder.path());
    works(&registry, "longer").unwrap();
    works(&registry, "plain").unwrap();
}

#[test]
fn only_a_mapping_that_writes_is_flushed_to_the_device() {
    let folder = tempfile::tempdir().unwrap();
    shim(folder.path(), "lossy", &(slot(offset_of!(Table, calls.flush)) + " = fail_to_device"));
    let x = Buffer::<u8>::zeroed(&load(folder.path()).device("lossy").unwrap(), 1).unwrap();
    assert_eq!(x.to_vec().unwrap(), [0]);
    refused(x.map_mut(|_| ()), &["lossy:0", "status 1"]);
}

#[test]
fn a_folder_that_is_not_there_is_reported() {
    let folder = tempfile::tempdir().unwrap();
    let problems = load(&folder.path().join("absent")).problems();
    assert!(
        problems[0].to_string().contains("absent: it cannot be read as a folder"),
        "{problems:?}"
    );
}
