//! What passes a limit is refused by name, in a process that has 1 GiB.

use std::os::unix::process::CommandExt;

use crate::sandbox::{Ending, Sandbox};

fn run(sandbox: &Sandbox, line: &str) -> Ending {
    let mut command = sandbox.command(&format!("run {line} --global 2"));
    let limit = libc::rlimit { rlim_cur: 1 << 30, rlim_max: 1 << 30 };
    // SAFETY: the call is one that may follow a fork, and only reads what it is given.
    unsafe { command.pre_exec(move || Ok(_ = libc::setrlimit(libc::RLIMIT_DATA, &limit))) };
    Ending::of(&mut command)
}

fn source(outside: &str, body: &str) -> String {
    format!("{outside}\nkernel void k(global int *x) {{ {body} }}")
}

/// `fN` stands for 2 to the N steps.
fn doubling() -> String {
    let step = |n| format!("int f{}(int a) {{ return f{n}(f{n}(a)); }}\n", n + 1);
    "int f0(int a) { return a * a + 1; }".to_owned() + &(0..40).map(step).collect::<String>()
}

#[test]
fn kernels_past_a_limit_are_refused() {
    let (sandbox, index) = (Sandbox::new(), "a[x[0]] = 1; x[0] = a[x[1]];");
    let loops = "for (int i = 0; i < x[1]; i++) ".repeat(129);
    for (text, status, words) in [
        (source(&doubling(), "x[0] = f40(x[0]);"), 1, "more than 4000000 operations"),
        (source("", &format!("{loops} x[0]++;")), 1, "more than 128 deep"),
        (source("", &format!("int a[1L << 38]; {index}")), 2, "the private memory"),
        (source("", &format!("local int a[1L << 38]; {index}")), 2, "the local memory"),
        (source("global int a[1L << 38] = {1};", index), 1, "do not fit in memory"),
    ] {
        sandbox.write("k.cl", text);
        run(&sandbox, "k.cl out=x:i32:2").expect(status, &[words]);
    }
}

#[test]
fn files_and_buffers_past_a_limit_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("huge.spv", sandbox.read("k.spv"));
    let huge = std::fs::File::options().write(true).open(sandbox.path("huge.spv")).unwrap();
    huge.set_len(4 << 30).unwrap();
    run(&sandbox, "huge.spv").expect(2, &["larger than 128 MiB"]);
    run(&sandbox, "k.spv --kernel count out=x:i32:1000000x1000000").expect(2, &["allows"]);
    sandbox.write("image.cl", "kernel void k(write_only image2d_t image) {}");
    run(&sandbox, "image.cl out=x:u8:70000x70000x4").expect(2, &["65536"]);
}

#[test]
fn a_long_chain_and_a_private_array_beyond_any_stack_run() {
    let (sandbox, last) = (Sandbox::new(), "a[x[0] + 15000000]");
    let body = format!("int a[15 << 20]; {last} = 2; x[1] = f10({last});");
    sandbox.write("k.cl", source(&doubling(), &body));
    run(&sandbox, "k.cl --local 1 out=x:i32:2").expect(0, &[]);
    let chain = (0..1 << 10).fold(2i32, |a, _| a.wrapping_mul(a).wrapping_add(1));
    assert_eq!(sandbox.numbers::<i32>("x"), [0, chain]);
}
