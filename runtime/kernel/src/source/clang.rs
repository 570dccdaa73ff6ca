//! Finding clang, and running it.

use std::ffi::OsString;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::sync::OnceLock;

use super::{FEATURES, SourceError};

const OLDEST: u32 = 15;
/// The one that Raddle is developed with comes first.
const NAMES: [&str; 9] = [
    "clang-22", "clang", "clang-21", "clang-20", "clang-19", "clang-18", "clang-17", "clang-16",
    "clang-15",
];

/// A clang that is new enough.
#[derive(Clone)]
pub(super) struct Clang {
    program: OsString,
    version: u32,
}

impl Clang {
    /// The one that `RADDLE_CLANG` names, or else the first on the `PATH`.
    pub fn find() -> Result<Self, SourceError> {
        static ON_PATH: OnceLock<Clang> = OnceLock::new();
        if let Some(program) = std::env::var_os("RADDLE_CLANG").filter(|name| !name.is_empty()) {
            let problem = match version(Command::new(&program)) {
                Ok(version @ OLDEST..) => return Ok(Self { program, version }),
                Ok(old) => format!("is clang {old}"),
                Err(problem) => problem,
            };
            let reason = format!("RADDLE_CLANG names {}, which {problem}", program.display());
            return Err(SourceError::NoClang { reason });
        }
        if let Some(clang) = ON_PATH.get() {
            return Ok(clang.clone());
        }
        let mut reason = "none is on the PATH".to_owned();
        for name in NAMES {
            match version(Command::new(name)) {
                Ok(version @ OLDEST..) => {
                    return Ok(ON_PATH
                        .get_or_init(|| Self { program: name.into(), version })
                        .clone());
                }
                Ok(old) => reason = format!("`{name}` on the PATH is clang {old}"),
                Err(_) => {}
            }
        }
        Err(SourceError::NoClang { reason })
    }

    /// OpenCL C to the text of unoptimized LLVM IR. The `file` named `-` is `stdin`.
    pub fn to_llvm(
        &self,
        name: &str,
        file: &Path,
        stdin: &[u8],
        preprocessor: &[OsString],
    ) -> Result<String, SourceError> {
        let mut command = Command::new(&self.program);
        if self.version < 17 {
            // Some builds of these still give pointers a type.
            command.args(["-Xclang", "-opaque-pointers"]);
        }
        command.args(["--target=spir64", "-O0", "-fno-discard-value-names", "-o", "-"]);
        command.args(["-fno-color-diagnostics", "-fno-crash-diagnostics"]);
        command.args(["-x", "cl", "-cl-std=CL3.0", "-S", "-emit-llvm", "-fgnu89-inline"]);
        command.args(["-D__OPENCL_VERSION__=300", "-Xclang"]);
        command.arg(format!("-cl-ext=-all,+{}", FEATURES.join(",+")));
        let output = run(command.args(preprocessor).arg(file), stdin)?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        let mut diagnostics = String::from_utf8_lossy(&output.stderr).trim_end().to_owned();
        if diagnostics.is_empty() {
            diagnostics = format!("clang ended with {}", output.status);
        }
        Err(SourceError::Invalid { name: name.to_owned(), diagnostics })
    }
}

/// The major version of a clang, or what is wrong with the program.
fn version(mut command: Command) -> Result<u32, String> {
    let output = command.arg("--version").stdin(Stdio::null()).output();
    let output = output.map_err(|error| format!("cannot be run: {error}"))?;
    String::from_utf8_lossy(&output.stdout)
        .split_once("clang version ")
        .and_then(|(_, rest)| rest.split('.').next()?.parse().ok())
        .ok_or_else(|| "is not clang".to_owned())
}

fn run(command: &mut Command, stdin: &[u8]) -> Result<Output, SourceError> {
    // A pipe would raise SIGPIPE in our host's process if clang ended early.
    let mut run = || {
        if stdin.is_empty() {
            return command.stdin(Stdio::null()).output();
        }
        let mut file = tempfile::tempfile()?;
        file.write_all(stdin)?;
        file.rewind()?;
        command.stdin(file).output()
    };
    run().map_err(SourceError::Process)
}
