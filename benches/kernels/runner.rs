//! Starts a worker, and talks to it.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use raddle_producers::Producer;
use raddle_workloads::{Expected, Workload};
use tempfile::TempDir;

use crate::worker::{FLAG, REPLY};
use crate::{Options, Result};

/// A worker that has launched its workload once.
pub struct Runner {
    /// The name and version of what runs the workload.
    pub runtime: String,
    pub producer: Producer,
    child: Child,
    replies: BufReader<ChildStdout>,
    folder: TempDir,
}

impl Runner {
    /// Runs `workload` on Raddle's host, with an empty kernel cache and these flags of a `Task`.
    pub fn raddle(workload: &Workload, options: &Options, flags: &[String]) -> Result<Self> {
        Self::start(workload, options.producer, |command, folder| {
            command.args(flags).args(options.checked.then_some("--checked"));
            command.env("RADDLE_CACHE_DIR", folder).env_remove("RADDLE_HOST_DEVICES");
            Ok(())
        })
    }

    /// Runs `workload` on the driver that an `.icd` file names, with what `add` puts in the command.
    pub fn driver(
        workload: &Workload,
        icd: &Path,
        producer: Producer,
        add: impl FnOnce(&mut Command),
    ) -> Result<Self> {
        Self::start(workload, producer, |command, folder| {
            crate::opencl::offer_only(icd, command.arg("--opencl"), folder).map(|()| add(command))
        })
    }

    /// Starts a worker, or the program that `prepare` puts in its place.
    pub fn start(
        workload: &Workload,
        producer: Producer,
        prepare: impl FnOnce(&mut Command, &Path) -> Result<()>,
    ) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let mut command = Command::new(std::env::current_exe()?);
        command.args([FLAG, workload.name, &producer.to_string()]);
        prepare(&mut command, folder.path())?;
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(File::create(folder.path().join("log"))?);
        let mut child = command.spawn()?;
        let replies = BufReader::new(child.stdout.take().ok_or("the worker has no output")?);
        let mut runner = Self { runtime: String::new(), producer, child, replies, folder };
        runner.runtime = runner.reply()?;
        Ok(runner)
    }

    fn request(&mut self, request: &str) {
        // If the worker is gone, the reply says why.
        let _ = self.child.stdin.as_mut().map(|input| writeln!(input, "{request}"));
    }

    fn reply(&mut self) -> Result<String> {
        for line in (&mut self.replies).lines() {
            if let Some((_, reply)) = line?.split_once(REPLY) {
                return Ok(reply.to_owned());
            }
        }
        let status = self.child.wait()?;
        let log = std::fs::read(self.folder.path().join("log"))?;
        Err(format!("{} ({status})", String::from_utf8_lossy(&log).trim()).into())
    }

    /// Holds the results of the first launch to `expected`.
    pub fn checked(mut self, expected: &Expected) -> Result<Self> {
        let path = self.folder.path().join("results");
        self.request(&format!("save {}", path.display()));
        self.reply()?;
        let results = std::fs::read(&path)?;
        std::fs::remove_file(path)?;
        expected.check(&results)?;
        Ok(self)
    }

    /// Starts at least `count` launches, which go on for at least `seconds`.
    pub fn begin(&mut self, count: u64, seconds: f64) {
        self.request(&format!("launch {count} {seconds}"));
    }

    /// Waits for the launches that were begun, and gives the seconds of each.
    pub fn end(&mut self) -> Result<Vec<f64>> {
        self.reply()?.split_whitespace().map(|time| Ok(time.parse()?)).collect()
    }

    pub fn time(&mut self, count: u64, seconds: f64) -> Result<Vec<f64>> {
        self.begin(count, seconds);
        self.end()
    }

    /// The seconds of a launch through Raddle and of a direct one, for at least `count` turns.
    pub fn turns(&mut self, count: usize, seconds: f64) -> Result<Vec<[f64; 2]>> {
        Ok(self.time(2 * count as u64, seconds)?.as_chunks().0.to_vec())
    }

    /// The seconds a launch in batches of `count`, which go on for at least `seconds`.
    pub fn batches(&mut self, count: usize, seconds: f64) -> Result<Vec<f64>> {
        self.request(&format!("batch {count} {seconds}"));
        self.end()
    }

    /// The seconds that its driver took to build the kernel and launch it once.
    pub fn first_seconds(&mut self) -> Result<f64> {
        self.request("first");
        Ok(self.reply()?.parse()?)
    }

    pub fn peak_bytes(&mut self) -> Result<usize> {
        self.request("peak");
        Ok(self.reply()?.parse()?)
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
