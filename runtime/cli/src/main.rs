//! The `raddle` command. Each subcommand is a module. `inspect` and `run` find their kernel through
//! `program`, and `run` reads and writes files through `data`.

mod cluster;
mod config;
mod conformance;
mod data;
mod devices;
mod doctor;
mod driver;
mod duration;
mod inspect;
mod measure;
mod new_target;
mod number;
mod outcome;
mod placement;
mod program;
mod run;
mod shell;
mod splitting;
mod value;
mod wgsl;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Runs kernels and compute shaders: SPIR-V, OpenCL C, GLSL and WGSL.
#[derive(Parser)]
#[command(name = "raddle", version)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
    /// Report as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// List the devices
    Devices,
    /// Run a kernel on data in files
    Run(run::Options),
    /// Run a kernel on the reference device, and report its races and other mistakes
    Check(run::Options),
    /// Show a module's kernels, their arguments, and the code that they become
    Inspect(inspect::Options),
    /// Measure the devices and their links
    Bench(measure::bench::Options),
    /// Measure from which size and intensity on a task is faster on a GPU
    Calibrate(measure::calibrate::Options),
    /// Show or change the scheduler's config file
    Config(config::Options),
    /// Test a device against the target specification
    Conformance(conformance::Options),
    /// Write a crate that is a working target, to start your own from
    NewTarget(new_target::Options),
    /// Register the OpenCL driver with the system's loader, or take it out
    #[command(subcommand)]
    Icd(driver::Registration),
    /// Run an OpenCL program on Raddle, with nothing installed
    Exec(driver::Execution),
    /// Serve this machine's devices to rank 0 of an MPI job
    Serve(cluster::Serving),
    /// Say what is found, what is missing, and how to get it
    Doctor,
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Manual,
}

/// Puts a space before a negative number, since clap would take `-1,2` or `-inf` for options.
fn shield_negative(word: OsString) -> OsString {
    let is_number = |rest: &str| {
        rest.starts_with(|c: char| c.is_ascii_digit() || c == '.')
            || rest.starts_with("inf")
            || rest.starts_with("nan")
    };
    match word.to_str() {
        Some(text) if text.strip_prefix('-').is_some_and(is_number) => format!(" {text}").into(),
        _ => word,
    }
}

fn main() -> ExitCode {
    // Another program's arguments are passed on as they are.
    let subcommand = std::env::args_os().skip(1).find(|word| word != "--json");
    let shield =
        if subcommand.is_some_and(|word| word == "exec") { |word| word } else { shield_negative };
    let line = CommandLine::try_parse_from(std::env::args_os().map(shield));
    // Even a wrong command line joins the job, since the other ranks are waiting.
    let part = match line.as_ref().map(|line| &line.command) {
        Ok(Command::Serve(_)) => Ok(()),
        Ok(Command::Exec(_) | Command::Conformance(_)) => cluster::take_part(),
        _ => cluster::take_part().and_then(|()| cluster::join()),
    };
    if let Err(failure) = part {
        return failure.report();
    }
    let CommandLine { command, json } = line.unwrap_or_else(|error| error.exit());
    // Opening a target may load drivers, so a launch opens only its own.
    let problems = match command {
        Command::Devices => raddle::registry().problems(),
        Command::Run(_) | Command::Inspect(_) | Command::Bench(_) | Command::Calibrate(_) => {
            raddle::registry().skipped().to_vec()
        }
        _ => Vec::new(),
    };
    for problem in problems {
        outcome::remark(format_args!("warning: {problem}\n"));
    }
    let result = match command {
        Command::Devices => devices::list(json),
        Command::Run(options) => run::run(&options, json),
        Command::Check(options) => run::check(options, json),
        Command::Inspect(options) => inspect::inspect(&options, json),
        Command::Bench(options) => measure::bench::run(&options, json),
        Command::Calibrate(options) => measure::calibrate::run(&options, json),
        Command::Config(options) => config::run(&options, json),
        Command::Conformance(options) => conformance::run(&options, json),
        Command::NewTarget(options) => new_target::write(&options, json),
        Command::Icd(registration) => driver::register(&registration, json),
        Command::Exec(execution) => driver::execute(&execution).or_else(cluster::join_to_fail),
        Command::Serve(serving) => cluster::serve(&serving),
        Command::Doctor => doctor::examine(json),
        Command::Completions { shell } => shell::completions(CommandLine::command(), shell),
        Command::Manual => shell::manual(CommandLine::command()),
    };
    result.map_or_else(outcome::Failure::report, |()| ExitCode::SUCCESS)
}
