//! The process in which tests run.
//!
//! Its standard input is a socket. It first sends a line of JSON on its device; then it is sent the
//! names of tests, one a line, and answers each with a line of JSON. An empty line has it exit as a
//! program does.

use std::fmt::Display;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;

use raddle_core::{Device, Registry};
use serde_json::{Value, json};

use crate::check::{Failure, Outcome};
use crate::{Context, tests};

/// Makes this process the worker of the [`Suite`](crate::Suite) that started it, for the device
/// that `open` finds. The process ends when the suite is done with it.
pub fn serve<E: Display>(open: impl FnOnce() -> Result<Device, E>) -> ! {
    let Err(error) = work(open) else { std::process::exit(0) };
    let _ = writeln!(io::stderr(), "error: a worker cannot reach its suite: {error}");
    std::process::exit(1)
}

fn work<E: Display>(open: impl FnOnce() -> Result<Device, E>) -> io::Result<()> {
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    socket.peer_addr()?;
    let (requests, (sender, names)) = (BufReader::new(socket.try_clone()?), mpsc::channel());
    // A test that hangs does not outlive the suite.
    std::thread::Builder::new().spawn(move || {
        requests.lines().map_while(Result::ok).for_each(|name| drop(sender.send(name)));
        // SAFETY: it ends the process, and runs none of its code.
        unsafe { libc::_exit(0) }
    })?;
    let mut send = |message: Value| socket.write_all(format!("{message}\n").as_bytes());

    let mut others = Registry::new();
    others.link::<raddle_reference::Reference>();
    let other = others.device("reference").map_err(io::Error::other)?;
    let context = match open() {
        Ok(device) => Context { device, other },
        Err(problem) => return send(json!({ "problem": problem.to_string() })),
    };
    let (device, capabilities) = (&context.device, context.device.info().capabilities);
    send(json!({ "device": device.to_string(), "capabilities": capabilities.bits() }))?;
    for name in names.iter().take_while(|name| !name.is_empty()) {
        send(match run(&name, &context) {
            Ok(()) => json!({ "passed": name }),
            Err(Failure { what, expected, actual }) => {
                json!({ "what": what, "expected": expected, "actual": actual })
            }
        })?;
    }
    Ok(())
}

fn run(name: &str, context: &Context) -> Outcome {
    let test = tests::all().find(|test| test.name() == name);
    let test = test.ok_or_else(|| Failure::new("the worker's tests", name, "no such test"))?;
    catch_unwind(AssertUnwindSafe(|| (test.run)(context)))
        .unwrap_or_else(|_| Err(Failure::new("the test", "it runs to its end", "it panicked")))
}
