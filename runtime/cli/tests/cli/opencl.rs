//! The OpenCL target, on PoCL and on no driver at all.

use std::os::unix::fs::symlink;
use std::process::Command;

use crate::sandbox::{Ending, Sandbox, devices_of, filters, library, report};

/// The tests that a driver compiles little for. docs/testing.md has the command for them all.
const QUICK: &str = "devices:: buffers:: transfers:: blocks:: ordering:: failure:: threads:: callback \
    queries:: launch.range launch.short launch.checked argument.local module.variables block.texels \
    fill.texels image.storage texel.both barrier.waits spirv.instructions shader.size";

/// A sandbox whose folder `vendors` names PoCL, between two files that name no driver.
fn with_pocl() -> Sandbox {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("vendors")).unwrap();
    sandbox.write("vendors/absent.icd", "libabsent.so");
    sandbox.write("vendors/pocl.icd", std::fs::read("/etc/OpenCL/vendors/pocl.icd").unwrap());
    sandbox.write("vendors/wrong.icd", "libm.so.6");
    sandbox
}

fn command(sandbox: &Sandbox, line: &str) -> Command {
    let mut command = sandbox.command(line);
    command.env("OCL_ICD_VENDORS", sandbox.path("vendors")).env_remove("OCL_ICD_FILENAMES");
    command
}

#[test]
fn pocl_passes_the_suite() {
    let line = format!("conformance --device opencl --timeout 120 {}", filters(QUICK));
    assert!(report(&mut command(&with_pocl(), &line))["passed"].as_u64() > Some(80));
}

#[test]
fn a_synchronous_driver_passes_when_the_target_is_loaded() {
    let sandbox = with_pocl();
    symlink(library("raddle_opencl"), sandbox.path("libraddle_opencl.so")).unwrap();
    let tests =
        filters("dispatch.returns order.signals failure.spreads commands.reuse callback.order");
    let line = format!("conformance --library libraddle_opencl.so --device opencl:1 {tests}");
    let report = report(command(&sandbox, &line).env("POCL_DEVICES", "basic basic"));
    assert!(report["passed"].as_u64() > Some(8));
}

#[test]
fn every_device_is_listed_but_those_of_raddles_own_driver() {
    let sandbox = with_pocl();
    sandbox.write("vendors/raddle.icd", library("raddle_icd").to_str().unwrap());
    let devices =
        devices_of("opencl", command(&sandbox, "devices").env("POCL_DEVICES", "basic basic"));
    assert_eq!(Vec::from_iter(devices.iter().map(|device| &device["kind"])), ["cpu", "cpu"]);
}

#[test]
fn no_driver_means_no_device_and_no_error() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("vendors")).unwrap();
    assert!(devices_of("opencl", &mut command(&sandbox, "devices")).is_empty());
}

#[test]
fn a_launch_on_the_host_loads_no_driver() {
    let sandbox = with_pocl();
    sandbox.build_loud_library();
    sandbox.write("vendors/loud.icd", sandbox.path("libloud.so").to_str().unwrap());
    Ending::of(&mut command(&sandbox, "run k.spv --kernel count --global 2 out=o:i32:2"))
        .expect(0, &[]);
    Ending::of(&mut command(&sandbox, "devices")).expect(9, &[]);
}

#[test]
fn a_wrong_setting_is_named() {
    let sandbox = with_pocl();
    let mut run = command(&sandbox, "inspect k.spv --device opencl");
    run.env("RADDLE_OPENCL_INPUT", "binary");
    Ending::of(&mut run).expect(2, &["RADDLE_OPENCL_INPUT", "`source`"]);
}
