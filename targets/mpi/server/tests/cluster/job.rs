//! A folder with Raddle installed, and jobs that run in it.

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

/// The words of a rank that runs the calling test again.
pub const THIS_TEST: &str = "THIS_TEST";
/// Servers that need no compiler.
pub const INTERPRETERS: &str = "-n 2 ./raddle serve --device reference";

pub struct Job {
    folder: TempDir,
    variables: Vec<(&'static str, String)>,
}

#[derive(Debug)]
pub struct Ending {
    pub status: Option<i32>,
    pub out: String,
    pub errors: String,
}

/// The rank, if this process is one.
pub fn rank() -> Option<u32> {
    raddle::env::launcher_rank()
}

/// Runs `body` on rank 0, beside `servers`.
pub fn on_rank_0<F: FnOnce()>(servers: &str, body: F) {
    if let Some(ending) = Job::new().of_test(&format!("-n 1 {THIS_TEST} : {servers}"), body) {
        ending.expect(0, &["1 passed"]);
    }
}

impl Job {
    pub fn new() -> Self {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let (server, test) =
            (Path::new(env!("CARGO_BIN_EXE_raddle-serve")), std::env::current_exe().unwrap());
        let libraries =
            ["libraddle_mpi.so", "libraddle_icd.so"].map(|name| test.with_file_name(name));
        for file in [server.into(), server.with_file_name("raddle")].iter().chain(&libraries) {
            let linked = std::fs::hard_link(file, folder.path().join(file.file_name().unwrap()));
            linked.unwrap_or_else(|error| panic!("{file:?}: {error}; test the whole workspace"));
        }
        Self { folder, variables: Vec::new() }
    }

    pub fn with(mut self, variable: &'static str, value: impl ToString) -> Self {
        self.variables.push((variable, value.to_string()));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    /// Runs a program, for a limited time.
    pub fn run<'a>(&self, words: impl IntoIterator<Item = &'a str>) -> Ending {
        let mut command = Command::new("timeout");
        command.args(["--kill-after=5", "240"]).args(words).current_dir(self.folder.path());
        command
            .env("RADDLE_CACHE_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("kernel-cache"));
        command.env("RADDLE_CONFIG", "/dev/null").env("XDG_STATE_HOME", self.path("state"));
        // Shared memory alone.
        let output =
            command.env("UCX_TLS", "sm,self").envs(self.variables.clone()).output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Ending {
            status: output.status.code(),
            out: text(&output.stdout),
            errors: text(&output.stderr),
        }
    }

    pub fn mpirun(&self, line: &str) -> Ending {
        self.run(["mpirun"].into_iter().chain(line.split_whitespace()))
    }

    /// Runs the job of `line`, in which each [`THIS_TEST`] runs `body`. On such a rank it gives
    /// `None`. The body is a closure of the test's own, and so bears its name.
    pub fn of_test<F: FnOnce()>(self, line: &str, body: F) -> Option<Ending> {
        if rank().is_some() {
            drop(self);
            body();
            return None;
        }
        let (_crate, name) = std::any::type_name::<F>().split_once("::").unwrap();
        let name = name.split("::{{").next().unwrap();
        std::os::unix::fs::symlink(std::env::current_exe().unwrap(), self.path("test")).unwrap();
        let test =
            format!("env RADDLE_TARGET_PATH=./libraddle_mpi.so ./test --exact --nocapture {name}");
        Some(self.mpirun(&line.replace(THIS_TEST, &test)))
    }
}

impl Ending {
    #[track_caller]
    pub fn expect(self, status: i32, words: &[&str]) -> Self {
        assert!(
            self.status == Some(status) && self.says(words),
            "expected {status} and {words:?}: {self}"
        );
        self
    }

    /// A launcher that ends a job has its own way to choose the status, but it is not `timeout`'s.
    #[track_caller]
    pub fn expect_an_early_end(self, words: &[&str]) {
        let has_failed = !matches!(self.status, Some(0 | 124 | 137));
        assert!(has_failed && self.says(words), "expected a failure and {words:?}: {self}");
    }

    fn says(&self, words: &[&str]) -> bool {
        words.iter().all(|word| self.out.contains(word) || self.errors.contains(word))
    }
}

impl std::fmt::Display for Ending {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "status {:?}\n{}\n{}", self.status, self.out, self.errors)
    }
}
