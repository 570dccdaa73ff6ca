//! `raddle doctor`, and what the packages are made with.

use crate::sandbox::{Ending, Sandbox};

#[test]
fn what_is_missing_is_named_with_its_cure() {
    let sandbox = Sandbox::new();
    let out = sandbox.succeeds("doctor").out;
    for part in ["compiler", "OpenCL C", "GLSL", "cache", "config", "target host"] {
        assert!(out.contains(&format!("found    {part}:")), "{part}: {out}");
    }
    sandbox.write("config.toml", "strategy = 'wrong'");
    let mut doctor = sandbox.command("doctor");
    doctor.env("RADDLE_CLANG", "absent").env("RADDLE_CACHE_DIR", "k.spv/cache");
    let out = Ending::of(&mut doctor).expect(0, &[]).out;
    for (part, cure) in
        [("OpenCL C", "apt install"), ("cache", "RADDLE_CACHE_DIR"), ("config", "wrong")]
    {
        let is_named =
            |line: &str| line.starts_with(&format!("missing  {part}")) && line.contains(cure);
        assert!(out.lines().any(is_named), "{part}: {out}");
    }
    Ending::of(sandbox.command("doctor").env("RADDLE_LLVM", "absent"))
        .expect(1, &["cannot compile"]);
}

#[test]
fn the_man_page_and_the_completions_have_the_options() {
    let sandbox = Sandbox::new();
    let page = sandbox.succeeds("manual").out;
    assert!(page.contains(".SH \"RADDLE ICD INSTALL\"") && page.contains(r"\-\-global"), "{page}");
    assert!(sandbox.succeeds("completions bash").out.contains("--global"));
}
