//! A temporary folder to run the command in.

use std::path::{Path, PathBuf};
use std::process::Command;

use bytemuck::Pod;
use serde_json::Value;
use tempfile::TempDir;

/// Kernels that most tests can do with.
const KERNELS: &str = "
kernel void saxpy(global float *y, global const float *x, float a) { size_t i = get_global_id(0); y[i] += a * x[i]; }
kernel void copy(global uchar *to, global const uchar *from) { to[get_global_id(0)] = from[get_global_id(0)]; }
kernel void count(global int *out) { out[get_global_id(0)] += get_global_id(0); }
kernel void pair(global int *a, global int *b) { *a = 1; *b = 2; }
kernel void stage(global int *out, local int *room) { room[0] = 7; *out = room[0]; }
kernel void keep_bytes(global uchar *data) {}
kernel void keep_floats(global float *data) {}
kernel void keep_triples(global float3 *data) {}
kernel void keep_pixels(global uchar4 *data) {}
kernel void keep_any(global void *data) {}";

pub struct Sandbox(TempDir);

/// How a command ended.
#[derive(Debug)]
pub struct Ending {
    pub status: Option<i32>,
    pub out: String,
    pub errors: String,
}

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The shared library that Cargo built of a crate that this test depends on.
pub fn library(name: &str) -> PathBuf {
    std::env::current_exe().unwrap().with_file_name(format!("lib{name}.so"))
}

/// A `.npy` file of this major version.
pub fn npy_file(version: u8, header: &str, data: &[u8]) -> Vec<u8> {
    let width = if version == 1 { 2 } else { 4 };
    let length = (8 + width + header.len() + 1).next_multiple_of(64) - 8 - width;
    let padding = " ".repeat(length - header.len() - 1) + "\n";
    [
        b"\x93NUMPY",
        &[version, 0][..],
        &length.to_le_bytes()[..width],
        header.as_bytes(),
        padding.as_bytes(),
        data,
    ]
    .concat()
}

/// An array in row-major order, as NumPy saves it.
pub fn npy(descr: &str, shape: &str, data: &[impl Pod]) -> Vec<u8> {
    let header = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}, }}");
    npy_file(1, &header, bytemuck::cast_slice(data))
}

/// What a command that succeeds says with `--json`.
#[track_caller]
pub fn report(command: &mut Command) -> Value {
    serde_json::from_str(&Ending::of(command.arg("--json")).expect(0, &[]).out).unwrap()
}

/// The devices of one target that a `devices` command lists, with no problem.
pub fn devices_of(target: &str, command: &mut Command) -> Vec<Value> {
    let report = report(command);
    assert_eq!(report["problems"], Value::Array(Vec::new()));
    report["devices"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["target"] == target)
        .cloned()
        .collect()
}

/// The options of `conformance` for the words of `list`.
pub fn filters(list: &str) -> String {
    list.split_whitespace().map(|filter| format!(" --filter {filter}")).collect()
}

impl Sandbox {
    /// It starts with `k.spv`, which holds the usual kernels.
    pub fn new() -> Self {
        static SPIRV: std::sync::OnceLock<Vec<u8>> = std::sync::OnceLock::new();
        let sandbox = Self(tempfile::tempdir().unwrap());
        sandbox.write(
            "k.spv",
            SPIRV.get_or_init(|| raddle_producers::Producer::Source.compile(KERNELS).unwrap()),
        );
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// A raw file's numbers.
    pub fn numbers<T: Pod>(&self, name: &str) -> Vec<T> {
        self.read(name).chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect()
    }

    pub fn files(&self) -> Vec<String> {
        let entries = self.0.path().read_dir().unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().display().to_string()).collect();
        names.sort();
        names
    }

    /// Runs the C compiler, which finds the target header, with the words of `line`.
    #[track_caller]
    pub fn cc(&self, line: &str) {
        let mut cc = Command::new("cc");
        cc.args(["-std=c11", "-Wall", "-Werror", "-pthread", "-fPIC", "-I"]);
        cc.arg(repository().join("spec")).args(line.split_whitespace());
        Ending::of(cc.current_dir(self.0.path())).expect(0, &[]);
    }

    /// Builds `libloud.so`, which ends the process that loads it with the status 9.
    pub fn build_loud_library(&self) {
        self.write(
            "loud.c",
            "#include <unistd.h>\n__attribute__((constructor)) void end(void) { _exit(9); }",
        );
        self.cc("-shared loud.c -o libloud.so");
    }

    /// `raddle` with the words of `line`.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_raddle"));
        command.args(line.split_whitespace()).current_dir(self.0.path());
        command
            .env("RADDLE_CACHE_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("kernel-cache"));
        command.env("RADDLE_CONFIG", "config.toml").env("XDG_STATE_HOME", self.path("state"));
        command
    }

    #[track_caller]
    pub fn succeeds(&self, line: &str) -> Ending {
        Ending::of(&mut self.command(line)).expect(0, &[])
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        report(&mut self.command(line))
    }

    /// Expects this exit status, an error with these words, and no new file.
    #[track_caller]
    pub fn fails(&self, line: &str, status: i32, words: &[&str]) {
        let before = self.files();
        Ending::of(&mut self.command(line)).expect(status, words);
        assert_eq!(self.files(), before, "{line}");
    }
}

impl Ending {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            status: output.status.code(),
            out: text(&output.stdout),
            errors: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn expect(self, status: i32, words: &[&str]) -> Self {
        let has_words = words.iter().all(|word| self.errors.contains(word));
        assert!(
            self.status == Some(status) && has_words,
            "expected {status} and {words:?}, got {self:?}"
        );
        self
    }
}
