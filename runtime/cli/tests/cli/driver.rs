//! `raddle icd` and `raddle exec`, with the system's loader.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::sandbox::{Ending, Sandbox, library};

/// A sandbox with the driver as `driver.so`.
fn with_driver() -> Sandbox {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(library("raddle_icd"), sandbox.path("driver.so")).unwrap();
    sandbox
}

#[test]
fn a_loader_finds_the_driver_from_install_to_uninstall() {
    let sandbox = with_driver();
    let platforms = || {
        let mut clinfo = Command::new("clinfo");
        Ending::of(clinfo.arg("-l").env("OCL_ICD_VENDORS", sandbox.path("vendors"))).out
    };
    let report = sandbox.json("icd install --library driver.so --folder vendors");
    assert_eq!(report["library"], sandbox.path("driver.so").to_str().unwrap());
    assert!(platforms().starts_with("Platform #0: Raddle\n"), "{}", platforms());
    let mode = sandbox.path("vendors/raddle.icd").metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o644);

    assert_eq!(sandbox.json("icd uninstall --folder vendors")["removed"], true);
    assert_eq!(platforms(), "");
    assert_eq!(sandbox.json("icd uninstall --folder vendors")["removed"], false);
}

#[test]
fn exec_shows_a_program_raddle_alone() {
    let listed = with_driver().succeeds("exec --library driver.so clinfo -l").out;
    let platforms: Vec<_> = listed.lines().filter(|line| line.starts_with("Platform")).collect();
    assert_eq!(platforms, ["Platform #0: Raddle"]);
}

#[test]
fn exec_passes_on_the_arguments_and_the_status_as_they_are() {
    let sandbox = with_driver();
    let script = r#"printf '[%s]' "$@"; exit 7"#;
    let words = [script, "sh", "-1", "--json", "--library", "a b", "--", "--help"];
    let ending = Ending::of(sandbox.command("exec --library driver.so sh -c").args(words));
    assert_eq!(ending.expect(7, &[]).out, "[-1][--json][--library][a b][--][--help]");
}

#[test]
fn what_is_missing_is_named() {
    let sandbox = with_driver();
    sandbox.fails("exec --library absent.so true", 2, &["no file absent.so"]);
    sandbox.fails("exec --library driver.so ./absent", 2, &["cannot run ./absent"]);
    sandbox.fails("icd install --library absent.so --folder vendors", 2, &["no file absent.so"]);
    sandbox.fails("icd install --library driver.so --folder k.spv", 1, &["cannot change k.spv"]);
}
