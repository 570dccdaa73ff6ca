//! The Vulkan target, on lavapipe and on no driver at all.

use std::path::PathBuf;
use std::process::Command;

use crate::sandbox::{Ending, Sandbox, devices_of, filters, report, repository};

/// The tests that take little compiling and checking. docs/vulkan-devices.md has the command for all.
const QUICK: &str = "devices:: buffer.zeroed memory.mapped block.texels fill.texels commands.reuse \
    failure.first callback.order query.written launch.checked argument.local module.variables \
    flow.print shader.addresses";

fn lavapipe() -> PathBuf {
    let files = std::fs::read_dir("/usr/share/vulkan/icd.d").into_iter().flatten();
    let mut files = files.map(|entry| entry.unwrap().path());
    let is_it = |path: &PathBuf| path.to_string_lossy().contains("lvp_icd");
    files.find(is_it).expect("lavapipe; install mesa-vulkan-drivers")
}

/// The command, with no driver but the one that the file `driver` names.
fn command(sandbox: &Sandbox, driver: PathBuf, line: &str) -> Command {
    let mut command = sandbox.command(line);
    command.env("VK_ICD_FILENAMES", &driver).env("VK_DRIVER_FILES", driver);
    command
}

fn validated(sandbox: &Sandbox, tests: &str) -> Command {
    let line = format!("conformance --device vulkan --timeout 120 {}", filters(tests));
    let mut command = command(sandbox, lavapipe(), &line);
    command.env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation");
    command
        .env("VK_LAYER_SETTINGS_PATH", repository().join("targets/vulkan/vk_layer_settings.txt"));
    command
}

#[test]
fn lavapipe_passes_the_suite_with_no_word_from_the_validation_layer() {
    let sandbox = Sandbox::new();
    assert!(report(&mut validated(&sandbox, QUICK))["passed"].as_u64() > Some(15));
    // The layer is there, and a word would be heard: it has advice for any program.
    let mut advised = validated(&sandbox, "argument.null");
    advised.env("VK_LAYER_ENABLES", "VK_VALIDATION_FEATURE_ENABLE_BEST_PRACTICES_EXT");
    assert!(Ending::of(&mut advised).expect(1, &[]).out.contains("BestPractices"));
}

#[test]
fn lavapipe_is_a_cpu_and_no_part_of_all() {
    let sandbox = Sandbox::new();
    let devices = devices_of("vulkan", &mut command(&sandbox, lavapipe(), "devices"));
    assert_eq!(Vec::from_iter(devices.iter().map(|device| &device["kind"])), ["cpu"]);
    let line = "run k.spv --kernel count --global 2 --device all out=o:i32:2";
    let report = report(&mut command(&sandbox, lavapipe(), line)).to_string();
    assert!(report.contains("host:0") && !report.contains("vulkan"), "{report}");
}

#[test]
fn no_driver_means_no_device_and_no_error() {
    let sandbox = Sandbox::new();
    assert!(
        devices_of("vulkan", &mut command(&sandbox, sandbox.path("absent.json"), "devices"))
            .is_empty()
    );
}

#[test]
fn a_launch_on_the_host_loads_no_driver() {
    let sandbox = Sandbox::new();
    sandbox.build_loud_library();
    let driver = serde_json::json!({ "library_path": "./libloud.so", "api_version": "1.2.0" });
    sandbox.write(
        "loud.json",
        serde_json::json!({ "file_format_version": "1.0.0", "ICD": driver }).to_string(),
    );
    let run = |line| Ending::of(&mut command(&sandbox, sandbox.path("loud.json"), line));
    run("run k.spv --kernel count --global 2 out=o:i32:2").expect(0, &[]);
    run("devices").expect(9, &[]);
}
