//! The benchmark kernels agree with plain Rust, whichever compiler made their SPIR-V.

use std::sync::Mutex;

use raddle::Module;
use raddle_producers::Producer;
use raddle_workloads::{Set, Size, Workload};

fn results(
    workload: &Workload,
    spirv: &[u8],
    device: &str,
    checked: bool,
) -> raddle::Result<Vec<u8>> {
    let (launch, buffers) = workload.bind(&Module::new(&raddle::device(device)?, spirv)?)?;
    // SAFETY: the same launch has run checked before.
    if checked { launch.run() } else { unsafe { launch.run_unchecked() } }?.wait()?;
    Ok(buffers.iter().map(|buffer| buffer.to_vec()).collect::<Result<Vec<_>, _>>()?.concat())
}

static FINDINGS: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// The reference device must also find no mistake in them.
fn all_agree(producer: Producer) {
    raddle::audit(|finding| FINDINGS.lock().unwrap().push(finding.to_string()));
    agree(
        producer,
        Workload::all(Size::Small),
        &[("reference", true), ("host", true), ("host", false)],
    );
}

/// Each of `runs` is a device, and whether to check the launch.
fn agree(producer: Producer, workloads: impl IntoIterator<Item = Workload>, runs: &[(&str, bool)]) {
    let mut failures = Vec::new();
    for workload in workloads {
        let (spirv, expected) = (producer.compile(workload.source).unwrap(), workload.expected());
        let failure = runs.iter().find_map(|&(device, checked)| {
            let results =
                results(&workload, &spirv, device, checked).map_err(|error| error.to_string());
            let why = results.and_then(|results| expected.check(&results)).err()?;
            Some(format!("{} on {device}, checked: {checked}: {why}", workload.name))
        });
        failures.extend(failure);
    }
    failures.append(&mut FINDINGS.lock().unwrap());
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn from_source() {
    all_agree(Producer::Source);
}

#[test]
fn the_core_set_on_vulkan() {
    let core = Workload::all(Size::Small).into_iter().filter(|it| matches!(it.set, Set::Core));
    agree(Producer::Source, core, &[("vulkan", true), ("vulkan", false)]);
}

#[test]
fn from_clang_22_unoptimized() {
    all_agree(Producer::Clang22(0));
}

#[test]
fn from_clang_22_optimized() {
    all_agree(Producer::Clang22(2));
}

#[test]
fn from_clang_15_unoptimized() {
    all_agree(Producer::Clang15(0));
}

#[test]
fn from_clang_15_optimized() {
    all_agree(Producer::Clang15(2));
}

#[test]
fn a_few_wrong_values_are_noticed() {
    for workload in Workload::all(Size::Small) {
        let spirv = Producer::Source.compile(workload.source).unwrap();
        let mut results = results(&workload, &spirv, "host", true).unwrap();
        results.iter_mut().skip(3).step_by(4).take(3).for_each(|high_byte| *high_byte ^= 0x40);
        assert!(workload.expected().check(&results).is_err(), "{}", workload.name);
    }
}
