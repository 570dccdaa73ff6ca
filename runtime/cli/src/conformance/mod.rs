//! `raddle conformance`.

mod formats;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use raddle::{Device, Registry};
use raddle_conformance::{Error, Suite};

use crate::cluster;
use crate::data::Output;
use crate::outcome::{Failure, Result, print, print_json, wrong};

#[derive(clap::Args)]
pub struct Options {
    /// The device: TARGET, TARGET:INDEX, or all for the scheduler of them all [default: host, or the library's first]
    #[arg(long, value_name = "D")]
    device: Option<String>,
    /// Test the target in this library, and load no other
    #[arg(long, value_name = "PATH")]
    library: Option<PathBuf>,
    /// Run only the tests whose name contains F, or whose rule's id starts with it; may be repeated
    #[arg(long, value_name = "F")]
    filter: Vec<String>,
    /// Also write the results to FILE, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Count a test as hung after this long
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds)]
    timeout: Duration,
    /// Be the process in which tests run.
    #[arg(long, hide = true)]
    worker: bool,
}

fn seconds(text: &str) -> std::result::Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|time| !time.is_zero()).ok_or("give a number of seconds above 0")
}

/// This process never opens a target, so that none can bring it down.
pub fn run(options: &Options, json: bool) -> Result<()> {
    if options.worker {
        raddle_conformance::serve(|| open(options.library.as_deref(), options.device.as_deref()));
    }
    let junit = options
        .junit
        .as_deref()
        .map(Output::anywhere)
        .transpose()
        .or_else(cluster::join_to_fail)?;
    let mut suite = Suite::new(worker(options)?).timeout(options.timeout);
    if raddle::env::launcher_rank().is_some() {
        suite = suite.in_one_worker();
    }
    let mut printed = Ok(());
    let report = options.filter.iter().fold(suite, Suite::filter).run(|result| {
        if !json {
            printed = print(&format!("{result}\n"));
        }
        if printed.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    printed?;
    let report = report.or_else(|error| match error {
        Error::Filter(_) => cluster::join_to_fail(wrong!("{error}")),
        Error::NoDevice(_) => Err(wrong!("{error}")),
        _ => Err(Failure::Work(error.to_string())),
    })?;
    if json { print_json(&formats::json(&report)) } else { print(&format!("\n{report}\n")) }?;
    if let Some(destination) = junit {
        destination.save_text(&formats::junit(&report))?;
    }
    match report.failed() {
        0 => Ok(()),
        failed => Err(Failure::Work(format!("{} failed {failed} of the tests", report.device))),
    }
}

fn worker(options: &Options) -> Result<Command> {
    let program = std::env::current_exe()
        .map_err(|error| Failure::Work(format!("cannot find this program's file: {error}")))?;
    let mut worker = Command::new(program);
    worker.args(["conformance", "--worker"]);
    if let Some(device) = &options.device {
        worker.arg(format!("--device={device}"));
    }
    if let Some(library) = &options.library {
        worker.arg("--library").arg(Path::new(".").join(library));
    }
    Ok(worker)
}

fn open(library: Option<&Path>, name: Option<&str>) -> std::result::Result<Device, String> {
    cluster::join().map_err(|(Failure::Input(why) | Failure::Work(why))| why)?;
    let mut alone = Registry::new();
    let (registry, default) = match library {
        Some(path) => {
            // SAFETY: who names the library vouches for it, and this process is there to be lost.
            unsafe { alone.load_library(path) };
            match alone.problems().pop() {
                Some(raddle::Error::Library { problem, .. }) => {
                    let path = path.strip_prefix(".").unwrap_or(path);
                    return Err(format!("cannot open {}: {problem}", path.display()));
                }
                Some(problem) => return Err(problem.to_string()),
                None => {}
            }
            (&alone, alone.devices().first().map(Device::to_string))
        }
        None if name.is_some_and(crate::placement::is_all) => {
            return raddle::device("all").map_err(|error| error.to_string());
        }
        None => (raddle::registry(), Some("host".into())),
    };
    let cause = match name.or(default.as_deref()).map(|name| registry.device(name)) {
        Some(Ok(device)) => return Ok(device),
        Some(Err(error)) => error.to_string(),
        None => "the library's target has no device".into(),
    };
    let problems = registry.problems().into_iter().map(|problem| problem.to_string());
    let problems: String = problems.filter(|p| *p != cause).map(|p| format!("\n{p}")).collect();
    Err(cause + &problems)
}
