//! The driver as programs meet it, through the system's loader: C programs, clinfo and PyOpenCL.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// Debian's own, which has Debian's PyOpenCL.
const PYTHON: &str = "/usr/bin/python3";

/// Variables for a case's process.
type Setting = &'static [(&'static str, &'static str)];

const HOST: Setting = &[];
const CHECKED: Setting = &[("RADDLE_CHECK", "1")];
const TWO_HOSTS: Setting = &[("RADDLE_HOST_DEVICES", "2"), ("RADDLE_DEVICES", "host")];
const COMBINED: Setting = &[("RADDLE_HOST_DEVICES", "2"), ("RADDLE_DEVICES", "all,host")];
const CUSTOM: Setting = &[COMBINED[0], COMBINED[1], ("RADDLE_CONFIG", "custom.toml")];
const BESIDE_POCL: Setting = &[("OCL_ICD_VENDORS", "with-pocl")];
/// `broken:1` keeps every rule, and has memory of its own.
const APART: Setting = &[("RADDLE_DEVICES", "broken:1")];
/// So has PoCL's device, which the driver finds by itself.
const VENDOR: Setting =
    &[("RADDLE_DEVICES", "opencl:0,host"), ("RADDLE_OPENCL_VENDORS", "pocl.icd")];
const MIXED: Setting = &[("RADDLE_DEVICES", "broken:1,host,reference")];

fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/driver").join(name)
}

/// The shared library that Cargo built of this crate, or of one that the test depends on.
fn library(name: &str) -> PathBuf {
    std::env::current_exe().unwrap().with_file_name(format!("lib{name}.so"))
}

/// Holds `cases`, which is all of `c`; `other_llvm.so`; two folders of drivers for the loader;
/// `targets`; and a config file.
static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("driver");
    for name in ["vendors", "with-pocl", "targets"] {
        let _ = std::fs::remove_dir_all(folder.join(name));
        std::fs::create_dir_all(folder.join(name)).unwrap();
    }
    let driver = library("raddle_icd");
    for name in ["vendors/raddle.icd", "with-pocl/raddle.icd"] {
        std::fs::write(folder.join(name), driver.to_str().unwrap()).unwrap();
    }
    std::fs::copy("/etc/OpenCL/vendors/pocl.icd", folder.join("with-pocl/pocl.icd")).unwrap();
    let target = folder.join("targets/libraddle_broken.so");
    std::os::unix::fs::symlink(library("raddle_broken"), target).unwrap();
    std::fs::write(folder.join("custom.toml"), r#"strategy = "custom""#).unwrap();

    let mut cc = Command::new("cc");
    cc.args(["-Wall", "-Werror", "-pthread", "-rdynamic", "-o"]).arg(folder.join("cases"));
    cc.arg("-I").arg(source("../../../../spec"));
    let files = source("c").read_dir().unwrap().map(|entry| entry.unwrap().path());
    output(cc.args(files.filter(|file| file.extension().unwrap() == "c")).arg("-lOpenCL"));
    let mut cc = Command::new("cc");
    output(
        cc.args(["-shared", "-o"]).arg(folder.join("other_llvm.so")).arg(source("other_llvm.c")),
    );
    folder
});

/// `program`, with Raddle as its only platform.
fn on_driver(program: impl AsRef<Path>, setting: Setting) -> Command {
    let mut command = Command::new(program.as_ref());
    command.env("OCL_ICD_VENDORS", FOLDER.join("vendors")).envs(setting.iter().copied());
    command.current_dir(&*FOLDER).env("RADDLE_CACHE_DIR", FOLDER.with_file_name("kernel-cache"));
    if setting.iter().any(|(_, value)| value.contains("broken")) {
        command.env("RADDLE_TARGET_PATH", FOLDER.join("targets"));
    }
    command
}

/// What it prints. It must succeed, and say nothing on its standard error.
#[track_caller]
fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let (status, errors) = (output.status, String::from_utf8_lossy(&output.stderr));
    assert!(status.success() && errors.is_empty(), "{command:?}\n{status}\n{errors}");
    String::from_utf8(output.stdout).unwrap()
}

/// A test for each function of `c`, which runs it with each of its settings.
macro_rules! cases {
    ($($case:ident: $($setting:ident),+;)*) => {$(
        #[test]
        fn $case() {
            for setting in [$($setting),+] {
                output(on_driver(FOLDER.join("cases"), setting).arg(stringify!($case)));
            }
        }
    )*};
}

cases! {
    null_released_and_wrong_handles_are_refused: HOST;
    the_contexts_callback_is_told_why: HOST;
    bad_sizes_and_flags_give_their_codes: HOST;
    objects_outlive_the_work_that_uses_them: HOST;
    a_repeated_launch_follows_each_change_and_keeps_nothing_released: HOST, MIXED, COMBINED;

    an_out_of_order_queue_has_only_the_order_that_is_asked_for: HOST, MIXED;
    a_failed_event_fails_its_waiters_and_runs_their_callbacks: HOST, MIXED;
    a_long_chain_fails_within_the_stack: HOST, MIXED;
    a_fault_fails_the_queue_until_the_program_is_told: CHECKED;
    a_callback_may_call_the_api_and_wait: HOST, MIXED;
    the_times_of_commands_follow_their_order: HOST, MIXED, COMBINED;
    threads_share_a_queue: HOST, MIXED;
    a_command_buffer_runs_each_time_with_the_arguments_that_it_was_given: HOST, MIXED;

    the_host_works_in_the_programs_own_memory: HOST, TWO_HOSTS;
    kernels_follow_pointers_in_shared_virtual_memory: HOST;
    the_formats_that_are_listed_are_those_that_can_be_made: HOST;
    an_image_in_a_buffer_shares_its_bytes: HOST, COMBINED;
    devices_see_each_others_writes: TWO_HOSTS, APART, MIXED, VENDOR, COMBINED;
    devices_write_parts_of_a_buffer_at_once: TWO_HOSTS, MIXED, VENDOR, COMBINED;

    a_build_log_has_clangs_words_and_the_users_lines: HOST;
    a_build_needs_nothing_of_its_process: HOST;
    objects_libraries_and_headers_link_and_outlive_their_binaries: HOST, MIXED, VENDOR;
    a_specialization_constant_takes_a_value_of_its_size: HOST;
    bad_arguments_and_grids_give_their_codes: HOST, CHECKED;
    vectors_may_lie_wherever_the_program_has_them: HOST;
    a_program_keeps_pointers_in_its_variables: HOST;
    a_sub_device_has_its_parents_build: HOST;
    a_built_in_kernel_runs: HOST;
    a_splitter_in_c_shares_out_a_launch: CUSTOM;

    no_thread_starts_before_a_launch_and_all_sleep_after_it: HOST;
    no_signal_handler_is_installed: HOST;
    a_fork_works_before_the_first_launch_and_is_refused_after_it: HOST;
    exit_is_safe_with_work_in_flight: HOST;
    exit_is_safe_during_the_first_compile: HOST;
    exit_is_safe_while_another_thread_compiles: HOST;
    other_drivers_work_beside_it: BESIDE_POCL;
    another_llvms_global_symbols_do_not_stand_in_for_ours: HOST;
    memory_stays_flat: HOST;
    memory_stays_flat_as_programs_come_and_go: HOST;
}

#[test]
#[ignore = "it is long"]
fn memory_stays_flat_for_a_million_cycles() {
    let mut cases = on_driver(FOLDER.join("cases"), HOST);
    print!("{}", output(cases.arg("memory_stays_flat_for_a_million_cycles")));
}

#[test]
#[ignore = "it needs the drivers of scripts/install-peers"]
fn pocl_and_intels_driver_work_beside_it() {
    let (peers, vendors) =
        (std::env::home_dir().unwrap().join(".cache/opencl-peers"), tempfile::tempdir().unwrap());
    for file in [
        FOLDER.join("vendors/raddle.icd"),
        peers.join("pocl/etc/OpenCL/vendors/pocl.icd"),
        peers.join("intel/etc/OpenCL/vendors/intel-ocl-cpu.icd"),
    ] {
        std::fs::copy(&file, vendors.path().join(file.file_name().unwrap())).unwrap();
    }
    let mut cases = on_driver(FOLDER.join("cases"), HOST);
    let names =
        output(cases.env("OCL_ICD_VENDORS", vendors.path()).arg("other_drivers_work_beside_it"));
    assert_eq!(names.lines().count(), 3, "{names}");
}

#[test]
fn a_second_run_starts_no_compiler_unless_a_header_has_changed() {
    let folder = tempfile::tempdir().unwrap();
    let run = |setting| {
        let mut cases = on_driver(FOLDER.join("cases"), setting);
        cases.current_dir(&folder).env("RADDLE_CACHE_DIR", folder.path().join("cache"));
        output(cases.arg("build_with_a_header"))
    };
    for (place, number) in [("second folder", 1), ("second folder", 2), ("first folder", 3)] {
        let place = folder.path().join(place);
        std::fs::create_dir_all(&place).unwrap();
        std::fs::write(place.join("n.h"), format!("#define N {number}")).unwrap();
        assert_eq!(run(HOST), format!("{number} compiled"));
        assert_eq!(run(&[("RADDLE_LLVM", "absent.so")]), format!("{number} cached"));
    }
}

#[test]
fn clinfo_has_an_answer_to_every_query() {
    for setting in [HOST, TWO_HOSTS, MIXED, VENDOR, COMBINED] {
        let report = output(on_driver("clinfo", setting).arg("--raw"));
        assert!(
            report.contains("FULL_PROFILE") && report.contains("OpenCL 3.0 Raddle"),
            "{report}"
        );
        let unanswered: Vec<_> = report.lines().filter(|line| line.contains(" : error ")).collect();
        assert!(unanswered.is_empty(), "{unanswered:#?}");
    }
}

#[test]
fn the_combined_device_is_last_unless_all_are_asked_for() {
    const TWO: (&str, &str) = ("RADDLE_HOST_DEVICES", "2");
    const POCL: (&str, &str) = ("RADDLE_OPENCL_VENDORS", "pocl.icd");
    let combined = |setting| {
        let listed = output(on_driver("clinfo", setting).arg("-l"));
        Vec::from_iter(listed.lines().skip(1).map(|line| line.contains("All devices")))
    };
    assert_eq!(combined(&[POCL]), [false]);
    assert_eq!(combined(&[POCL, TWO]), [false, false, true]);
    assert_eq!(combined(&[POCL, TWO, ("RADDLE_DEVICES", "all")]), [true, false, false, false]);
}

#[test]
fn the_hosts_memory_can_be_capped() {
    for (setting, devices) in [(HOST, 1), (COMBINED, 3)] {
        let mut clinfo = on_driver("clinfo", setting);
        clinfo.env("RADDLE_HOST_MEMORY", "64").args(["--prop", "CL_DEVICE_MAX_MEM_ALLOC_SIZE"]);
        let report = output(&mut clinfo);
        assert_eq!(report.matches(" 67108864\n").count(), devices, "{report}");
    }
}

#[test]
fn a_device_that_is_asked_for_and_missing_is_named() {
    let mut clinfo = on_driver("clinfo", &[("RADDLE_DEVICES", "reference, absent")]);
    let output = clinfo.arg("-l").output().unwrap();
    let [listed, errors] =
        [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert_eq!(listed.matches("Device #").count(), 1, "{listed}");
    assert!(errors.contains(r#"there is no device "absent""#), "{errors}");
}

macro_rules! pyopencl {
    ($($function:ident),*) => {
        mod pyopencl {$(
            #[test]
            fn $function() {
                super::run_pyopencl(stringify!($function));
            }
        )*}
    };
}

pyopencl!(arrays, reductions, scans, sorts, random_numbers);

fn run_pyopencl(function: &str) {
    // PyOpenCL has caches of its own, which would outlive a change to the driver.
    let cache = tempfile::tempdir().unwrap();
    let mut python = on_driver(PYTHON, HOST);
    python.env("XDG_CACHE_HOME", cache.path()).args(["-W", "ignore"]);
    output(python.arg(source("pyopencl_library.py")).arg(function));
}
