//! A result is written whole or not at all.

use std::fs::Permissions;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::sandbox::{Ending, Sandbox};

#[test]
fn a_bad_access_is_named_and_the_older_result_stays() {
    let sandbox = Sandbox::new();
    sandbox.write("o", "older");
    for device in ["host", "reference"] {
        let line = format!("run k.spv --kernel count --global 9 --device {device} out=o:i32:8");
        sandbox.fails(&line, 1, &["work-item (8, 0, 0)", "out of bounds at index 8", "argument 0"]);
    }
    assert_eq!(sandbox.read("o"), b"older");
}

#[test]
fn if_one_result_cannot_be_written_none_is() {
    let sandbox = Sandbox::new();
    sandbox.write("a", "older");
    sandbox.fails(
        "run k.spv --kernel pair --global 1 out=a:i32:1 out=/dev/full:i32:1",
        1,
        &["cannot write /dev/full"],
    );
    assert_eq!(sandbox.read("a"), b"older");
}

#[test]
fn a_result_that_has_no_place_is_refused_before_the_launch() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("folder")).unwrap();
    for (file, words) in [
        ("missing/o", "its folder"),
        ("folder", "is a directory"),
        ("new/", "cannot write"),
        ("./b", "its own file"),
    ] {
        sandbox.fails(
            &format!("run k.spv --kernel pair --global 1 out={file}:i32:1 out=b:i32:1"),
            2,
            &[words],
        );
    }
}

#[test]
fn a_file_may_be_updated_in_place_through_a_link_and_keeps_its_mode() {
    let sandbox = Sandbox::new();
    sandbox.write("a:b", bytemuck::bytes_of(&[5, 5]));
    std::fs::set_permissions(sandbox.path("a:b"), Permissions::from_mode(0o640)).unwrap();
    symlink("a:b", sandbox.path("link")).unwrap();
    sandbox.succeeds("run k.spv --kernel count --global 2 inout=a:b:link");
    assert_eq!(sandbox.numbers::<i32>("a:b"), [5, 6]);
    assert_eq!(sandbox.path("a:b").metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(sandbox.files(), ["a:b", "k.spv", "link"]);
}

#[test]
fn a_file_behind_standard_output_is_added_to_and_not_replaced() {
    let sandbox = Sandbox::new();
    sandbox.write("log", "older ");
    sandbox.write("x", "new");
    let log = std::fs::File::options().append(true).open(sandbox.path("log")).unwrap();
    let mut command =
        sandbox.command("run k.spv --kernel keep_bytes --global 1 inout=x:/dev/stdout");
    Ending::of(command.stdout(log)).expect(0, &[]);
    assert_eq!(sandbox.read("log"), b"older new");
}

#[test]
fn a_run_that_is_killed_as_it_saves_leaves_no_file() {
    use std::os::unix::process::ExitStatusExt;
    let sandbox = Sandbox::new();
    sandbox.write("two.cl", "kernel void k(global char *x, global char *y) { x[0] = y[0] = 1; }");
    // The second result fills a pipe, so the run stands still with the first one written.
    let before = sandbox.files();
    let mut run = sandbox.command("run two.cl --global 1 out=x:u8:4 out=/dev/stdout:u8:1000000");
    let mut child = run.stdout(std::process::Stdio::piped()).spawn().unwrap();
    std::io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    child.kill().unwrap();
    assert!(child.wait().unwrap().signal().is_some());
    assert_eq!(sandbox.files(), before);
}

#[test]
fn a_timeout_or_ctrl_c_ends_an_endless_launch_and_leaves_no_file() {
    use std::os::unix::process::{CommandExt, ExitStatusExt};
    let sandbox = Sandbox::new();
    sandbox
        .write("spin.cl", r#"kernel void k(global int *x) { printf("in\n"); for (;;) x[0]++; }"#);
    let line = "spin.cl --global 1 out=x:i32:1";
    for command in ["run", "run --device all --strategy sfr", "check"] {
        sandbox.fails(&format!("{command} {line} --timeout 0.05"), 1, &["not end within 50ms"]);
    }
    sandbox.fails(&format!("run {line} --timeout 0"), 2, &["seconds above 0"]);

    let (before, mut run) = (sandbox.files(), sandbox.command(&format!("run {line}")));
    // SAFETY: the call is one that may follow a fork. A job in the background ignores the signal.
    unsafe { run.pre_exec(|| Ok(_ = libc::signal(libc::SIGINT, libc::SIG_DFL))) };
    let mut child = run.stdout(std::process::Stdio::piped()).spawn().unwrap();
    std::io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    // SAFETY: the process is our child, and has not been waited for.
    unsafe { libc::kill(child.id() as i32, libc::SIGINT) };
    assert_eq!((child.wait().unwrap().signal(), sandbox.files()), (Some(libc::SIGINT), before));
}
