//! The `raddle` command, and OpenCL programs, under `mpirun`.

use serde_json::Value;

use crate::job::{Ending, Job};

pub const COUNT: &str =
    "kernel void count(global int *x) { x[get_global_id(0)] = get_global_id(0); }";

/// The tests that did not pass.
fn not_passed(ending: Ending) -> Vec<Value> {
    let report: Value = serde_json::from_str(&ending.expect(0, &[]).out).unwrap();
    assert!(report["passed"].as_u64() > Some(0), "{report:#}");
    report["tests"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|test| test["verdict"] != "passed")
        .cloned()
        .collect()
}

#[test]
fn a_remote_device_passes_the_conformance_suite() {
    // With two devices on the rank, the first has a peer.
    let job = Job::new().with("RADDLE_HOST_DEVICES", 2);
    let lacking = [
        "host_visible",
        "unified_memory",
        "wrapping",
        "shared_addresses",
        "system_addresses",
        "cancelling",
    ];
    for test in not_passed(job.mpirun("-n 2 ./raddle conformance --device mpi:0 --json")) {
        let needs = test["needs"].as_array().unwrap_or_else(|| panic!("{test:#}"));
        assert!(needs.iter().any(|need| lacking.iter().any(|it| need == it)), "{test:#}");
    }
}

#[test]
fn bytes_are_staged_for_a_device_whose_memory_is_its_own() {
    for (device, filters) in [(0, "--filter blocks_are --filter what_is_written"), (1, "")] {
        let line = format!(
            "-n 1 ./raddle conformance --json --device mpi:{device} --filter peers:: {filters} \
             : -n 1 ./raddle serve --device opencl : -n 1 ./raddle serve --device reference"
        );
        assert_eq!(not_passed(Job::new().mpirun(&line)), Vec::<Value>::new());
    }
}

#[test]
fn a_launch_on_all_devices_is_shared_by_all_ranks() {
    let job = Job::new();
    job.write("count.cl", COUNT);
    let line = "-n 3 ./raddle run count.cl --device all --strategy sfr --global 9000 --local 10 --json \
                out=x.bin:i32:9000";
    let report: Value = serde_json::from_str(&job.mpirun(line).expect(0, &[]).out).unwrap();
    let shares = report["scheduling"]["shares"].as_array().unwrap().iter();
    let workers = shares.filter(|it| it["groups"] != 0).map(|it| &it["device"]);
    assert_eq!(Vec::from_iter(workers), ["host:0", "mpi:0", "mpi:1"]);
    let expected: Vec<_> = (0..9000i32).flat_map(i32::to_le_bytes).collect();
    assert!(std::fs::read(job.path("x.bin")).unwrap() == expected);
}

#[test]
fn an_opencl_program_runs_on_the_combined_device() {
    let job = Job::new().with("RADDLE_DEVICES", "all").with("RADDLE_CONFIG", "config.toml");
    job.write("config.toml", "strategy = \"sfr\"");
    job.write("program.c", include_str!("program.c"));
    job.run("cc -Wall -Werror program.c -o program -lOpenCL".split(' ')).expect(0, &[]);
    job.mpirun("-n 3 ./raddle exec ./program")
        .expect(0, &["(host:0, mpi:0, mpi:1)", "0 are wrong"]);
}

#[test]
fn the_servers_end_with_a_command_that_has_no_use_for_them() {
    let job = Job::new();
    job.mpirun("-n 2 ./raddle --version").expect(0, &["raddle"]);
    job.mpirun("-n 2 ./raddle run --no-such-option").expect(2, &["--no-such-option"]);
    job.mpirun("-n 2 ./raddle conformance --filter abacus").expect(2, &["no test's name"]);
    job.mpirun("-n 2 ./raddle conformance --device mpi:9").expect(2, &["no device \"mpi:9\""]);
    job.mpirun("-n 2 ./raddle exec ./absent").expect(2, &["cannot run ./absent"]);
}

#[test]
fn outside_a_job_the_target_has_no_devices() {
    let job = Job::new().with("RADDLE_TARGET_PATH", "./libraddle_mpi.so");
    let ending = job.run(["./raddle", "devices"]).expect(0, &["host:0"]);
    assert!(!ending.out.contains("mpi:") && ending.errors.is_empty(), "{ending}");
}
