//! The host, and the OpenCL and Vulkan targets, agree with the reference on random kernels.

use std::process::Command;

use raddle_producers::Producer;
use raddle_random::{Case, Failure, compare};

#[test]
fn the_host_agrees_with_the_reference() {
    let output =
        Command::new(env!("CARGO_BIN_EXE_raddle-random")).args(["0", "200"]).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.starts_with("200 passed"), "{report}");
    for producer in ["source", "clang15-O2", "clang22-O2"] {
        assert!(report.contains(&format!("{producer:?}")), "nothing ran from {producer}: {report}");
    }
}

fn a_driver_agrees(device: &str, first_seed: &str) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_raddle-random"));
    let output =
        command.args([first_seed, "6", "--no-sub-groups", "--device", device]).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.starts_with("6 passed"), "{report}");
}

#[test]
fn an_opencl_driver_agrees_with_the_reference() {
    a_driver_agrees("opencl", "7");
}

#[test]
fn a_vulkan_driver_agrees_with_the_reference() {
    a_driver_agrees("vulkan", "7");
}

#[test]
fn a_module_that_lost_a_saturation_is_the_fault_of_its_producer() {
    let source = Case::source(&[Case::new(1376)]);
    let complaint = Producer::Clang15(2).compile(&source).unwrap_err();
    assert!(complaint.contains("saturation"), "{complaint}");
    assert!(Producer::Clang15(0).compile(&source).is_ok());
}

#[test]
fn a_seed_fixes_its_case() {
    assert_eq!(Case::new(7).to_string(), Case::new(7).to_string());
    assert_ne!(Case::new(7).to_string(), Case::new(8).to_string());
}

#[test]
fn a_wrong_result_is_noticed() {
    let case = [Case::new(1)];
    let device = raddle::device("reference").unwrap();
    let load = |text: &str| {
        raddle::Module::new(&device, &Producer::Source.compile(text).unwrap()).unwrap()
    };
    let right = Case::source(&case);
    let wrong = right.replace("result[glinear] = h;", "result[glinear] = h + (glinear == 0);");
    // SAFETY: the reference checks every access.
    let failure = unsafe { compare(&case[0], &load(&right), &load(&wrong)) }.unwrap_err();
    assert!(matches!(&failure, Failure::Device(why) if why.contains("result[0]")), "{failure}");
}

fn agrees_with(variable: &str, value: &str, first_seed: u32) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_raddle-random"));
    let output =
        command.args([&first_seed.to_string(), "10"]).env(variable, value).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.starts_with("10 passed"), "{value}: {report}");
}

#[test]
fn narrower_vectors_agree_too() {
    for (isa, first_seed) in [("avx2", 300), ("sse", 400), ("generic", 500)] {
        agrees_with("RADDLE_HOST_ISA", isa, first_seed);
    }
}

#[test]
fn the_oldest_llvm_agrees_too() {
    agrees_with("RADDLE_LLVM", "libLLVM-15.so.1", 600);
}
