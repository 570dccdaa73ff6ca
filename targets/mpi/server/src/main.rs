//! What `raddle serve` becomes. It is a program of its own, so that `raddle` needs no MPI.

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;
use raddle_mux::ErrorKind;

/// Serves this machine's devices to rank 0 of an MPI job.
#[derive(Parser)]
#[command(version)]
struct CommandLine {
    /// TARGET, TARGET:INDEX or all; may be repeated
    #[arg(long, value_name = "D", default_value = "all")]
    device: Vec<String>,
}

fn main() -> ExitCode {
    let names = CommandLine::parse().device;
    let Err(error) = raddle_server::serve(|| raddle::named(&names)) else {
        return ExitCode::SUCCESS;
    };
    let _ = std::io::stderr().write_all(format!("error: {error}\n").as_bytes());
    ExitCode::from(if error.kind == ErrorKind::Configuration { 2 } else { 1 })
}
