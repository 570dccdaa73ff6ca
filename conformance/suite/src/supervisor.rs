//! Running tests in worker processes, and outliving them.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::ops::ControlFlow;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use raddle_mux::Capabilities;
use serde_json::Value;

use crate::{Report, Rule, Test, TestResult, Verdict, tests};

/// How much a failure keeps of each end of a worker's output.
const OUTPUT_BYTES: u64 = 1000;
/// What a device gets to open in, however short the timeout of a test.
const OPENING: Duration = Duration::from_secs(10);
/// How often a silent worker is looked at. Its socket stays open if a child of its own has it.
const LOOK: Duration = Duration::from_millis(100);

/// Why there is no report.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A filter selects nothing.
    #[error(
        "no test's name contains {0:?}, and no rule's id starts with it; leave out the filter to \
         see them all"
    )]
    Filter(String),
    /// The worker did not find its device, for this reason.
    #[error("{0}")]
    NoDevice(String),
    /// The worker hung or crashed before it had a device.
    #[error("the device could not be opened: {0}")]
    Open(String),
    /// The system refused a process, a socket or a temporary file.
    #[error("cannot start a worker process: {0}")]
    System(#[from] io::Error),
}

/// A run of the tests on one device.
#[derive(Debug)]
pub struct Suite {
    worker: Command,
    filters: Vec<String>,
    timeout: Duration,
    has_one_worker: bool,
}

impl Suite {
    /// All the tests, run in processes of `worker`, a program that calls [`serve`](crate::serve).
    pub fn new(worker: Command) -> Self {
        let timeout = Duration::from_secs(30);
        Self { worker, filters: Vec::new(), timeout, has_one_worker: false }
    }

    /// Runs only the tests whose name contains `filter`, or that cite a rule whose id starts with
    /// it. Several filters add up.
    #[must_use]
    pub fn filter(mut self, filter: impl Into<String>) -> Self {
        self.filters.push(filter.into());
        self
    }

    /// Sets the time after which a test counts as hung, in place of 30 seconds.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Starts no second worker, and lets the first exit by itself, as a rank of an MPI job must. So
    /// a crash or a hang ends the run.
    #[must_use]
    pub fn in_one_worker(mut self) -> Self {
        self.has_one_worker = true;
        self
    }

    /// Runs the tests one at a time, and shows each result to `observe`, which may end the run.
    /// After a failure, the next test has a new worker.
    pub fn run(
        mut self,
        mut observe: impl FnMut(&TestResult) -> ControlFlow<()>,
    ) -> Result<Report, Error> {
        let selected = self.selected()?;
        let (first, device, capabilities) = self.start()?;
        let (mut worker, mut results) = (Some(first), Vec::new());
        for test in selected {
            let (start, lacks) = (Instant::now(), test.needs.difference(capabilities));
            let verdict = if lacks.is_empty() {
                self.run_test(test, &mut worker)
            } else {
                let lacks = lacks.iter_names().map(|(name, _)| name.to_lowercase()).collect();
                Verdict::Skipped { lacks }
            };
            let rules = test.rules.iter().filter_map(|id| Rule::find(id)).collect();
            let result = TestResult { name: test.name(), rules, verdict, time: start.elapsed() };
            let flow = observe(&result);
            results.push(result);
            if flow.is_break() || self.has_one_worker && worker.is_none() {
                break;
            }
        }
        worker.into_iter().for_each(|worker| self.dismiss(worker));
        Ok(Report { device, results })
    }

    fn selected(&self) -> Result<Vec<&'static Test>, Error> {
        let selects = |filter: &str, test: &Test| {
            test.name().contains(filter) || test.rules.iter().any(|id| id.starts_with(filter))
        };
        if let Some(idle) = self.filters.iter().find(|f| !tests::all().any(|t| selects(f, t))) {
            return Err(Error::Filter(idle.clone()));
        }
        let is_selected = |test: &&Test| {
            self.filters.is_empty() || self.filters.iter().any(|filter| selects(filter, test))
        };
        Ok(tests::all().filter(is_selected).collect())
    }

    /// A new worker, with the name and the capabilities of its device.
    fn start(&mut self) -> Result<(Worker, String, Capabilities), Error> {
        let mut worker = Worker::spawn(&mut self.worker)?;
        let greeting = worker
            .receive(self.timeout.max(OPENING))
            .map_err(|end| Error::Open(format!("{end}\n{}", worker.output()).trim_end().into()))?;
        match (greeting["device"].as_str(), greeting["capabilities"].as_u64()) {
            (Some(device), Some(bits)) => {
                Ok((worker, device.into(), Capabilities::from_bits_retain(bits)))
            }
            _ => {
                self.dismiss(worker);
                Err(Error::NoDevice(text(&greeting["problem"])))
            }
        }
    }

    fn dismiss(&self, mut worker: Worker) {
        if self.has_one_worker {
            worker.send("");
            // There is no answer, so this lasts until it has ended.
            let _ = worker.receive(self.timeout.max(OPENING));
        }
    }

    /// Leaves the worker in `slot` only if it can go on.
    fn run_test(&mut self, test: &Test, slot: &mut Option<Worker>) -> Verdict {
        let failed = |what: &str, expected: &str, actual, output| Verdict::Failed {
            what: what.into(),
            expected: expected.into(),
            actual,
            output,
        };
        let mut worker = match slot.take().map_or_else(|| Ok::<_, Error>(self.start()?.0), Ok) {
            Ok(worker) => worker,
            Err(error) => {
                return failed("the device", "it opens again", error.to_string(), String::new());
            }
        };
        worker.send(test.name());
        match worker.receive(self.timeout) {
            Ok(answer) if answer["passed"] == test.name() => {
                *slot = Some(worker);
                Verdict::Passed
            }
            Ok(answer) => {
                let [what, expected, actual] =
                    ["what", "expected", "actual"].map(|k| text(&answer[k]));
                let verdict = failed(&what, &expected, actual, worker.output());
                *slot = self.has_one_worker.then_some(worker);
                verdict
            }
            Err(end) => failed("the test", "it runs to its end", end, worker.output()),
        }
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

/// A worker process, which is ended on drop.
struct Worker {
    process: Child,
    socket: BufReader<UnixStream>,
    output: File,
    /// Where the output of the latest test begins.
    mark: u64,
}

impl Worker {
    fn spawn(command: &mut Command) -> io::Result<Self> {
        let ((ours, theirs), output) = (UnixStream::pair()?, tempfile::tempfile()?);
        ours.set_read_timeout(Some(LOOK))?;
        command.stdout(output.try_clone()?).stderr(output.try_clone()?);
        let process = command.stdin(OwnedFd::from(theirs)).spawn();
        // The command would keep the worker's end of the socket open.
        command.stdin(Stdio::null());
        Ok(Self { process: process?, socket: BufReader::new(ours), output, mark: 0 })
    }

    fn send(&mut self, line: &str) {
        self.mark = self.output_length();
        // If the worker has ended, `receive` says how.
        let _ = self.socket.get_mut().write_all(format!("{line}\n").as_bytes());
    }

    /// The worker's next message, or what became of it.
    fn receive(&mut self, timeout: Duration) -> Result<Value, String> {
        let (start, mut line) = (Instant::now(), Vec::new());
        loop {
            // Asked first, so that a last message is not lost.
            let ended = self.process.try_wait().ok().flatten();
            let read = self.socket.read_until(b'\n', &mut line);
            if line.ends_with(b"\n") {
                return serde_json::from_slice(&line)
                    .map_err(|_| "something wrote to the process's standard input".into());
            }
            if let Some(status) = ended {
                return Err(describe(status));
            }
            if start.elapsed() >= timeout {
                return Err(format!("it hung, and was stopped after {timeout:?}"));
            }
            if !read.is_err_and(|error| error.kind() == ErrorKind::WouldBlock) {
                std::thread::sleep(Duration::from_millis(1));
            }
        }
    }

    fn output_length(&self) -> u64 {
        self.output.metadata().map_or(0, |metadata| metadata.len())
    }

    fn output(&self) -> String {
        let read = |start: u64, length: u64| {
            let mut bytes = vec![0; length as usize];
            let length = self.output.read_at(&mut bytes, start).unwrap_or(0);
            String::from_utf8_lossy(&bytes[..length]).trim().to_owned()
        };
        let end = self.output_length();
        match end.saturating_sub(self.mark) {
            length if length <= 2 * OUTPUT_BYTES => read(self.mark, length),
            _ => [self.mark, end - OUTPUT_BYTES].map(|at| read(at, OUTPUT_BYTES)).join("\n[...]\n"),
        }
    }
}

fn describe(status: ExitStatus) -> String {
    match status.code() {
        Some(code) => format!("the process exited with status {code}"),
        None => format!("the process crashed with {status}"),
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
