//! GLSL to SPIR-V, by way of a glslang process.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::options::{as_operand, check_macro};
use super::process::{locate, run};
use super::{Options, SourceError};

const NAMES: [&str; 2] = ["glslangValidator", "glslang"];
/// The oldest Vulkan that a target may have.
const ARGUMENTS: [&str; 5] = ["--quiet", "--target-env", "vulkan1.2", "-S", "comp"];

/// Compiles the compute shader in GLSL at `path`. Of the `options`, it heeds the macros, the
/// include folders and `lines`.
pub fn compile_glsl(path: &Path, options: &Options) -> Result<Vec<u8>, SourceError> {
    let unreadable = |cause| SourceError::Unreadable { path: path.to_owned(), cause };
    let is_file = path.metadata().map_err(unreadable)?.is_file();
    if is_file {
        fs::File::open(path).map_err(unreadable)?;
    }
    let program = find()?;
    let mut command = Command::new(&program);
    command.args(ARGUMENTS).args(options.lines.then_some("-g"));
    for (name, value) in &options.defines {
        check_macro(name, value)?;
        command.arg(format!("-D{name}={value}"));
    }
    for folder in &options.include_folders {
        command.arg(OsString::from_iter(["-I".as_ref(), as_operand(folder).as_os_str()]));
    }
    let failed = |error| {
        let reason = format!("{} cannot be run: {error}", program.display());
        SourceError::NoGlslang { reason }
    };
    let folder = tempfile::tempdir().map_err(failed)?;
    let (output, mut input) = (folder.path().join("out.spv"), as_operand(path));
    if !is_file {
        // A pipe of this process is not one that glslang can open.
        input = folder.path().join("shader.comp");
        fs::write(&input, fs::read(path).map_err(unreadable)?).map_err(failed)?;
    }
    let (status, messages) = run(command.arg("-o").arg(&output).arg(input), b"").map_err(failed)?;
    let failure = status.filter(|status| !status.success());
    fs::read(output).ok().filter(|_| failure.is_none()).ok_or_else(|| SourceError::Invalid {
        name: path.display().to_string(),
        diagnostics: match failure {
            Some(status) if messages.is_empty() => format!("glslang ended with {status}"),
            _ => messages,
        },
    })
}

/// The one that `RADDLE_GLSLANG` names, or else the first on the `PATH`.
fn find() -> Result<PathBuf, SourceError> {
    let found = match std::env::var_os("RADDLE_GLSLANG").filter(|name| !name.is_empty()) {
        Some(name) => locate(name.as_ref())
            .map_err(|error| format!("RADDLE_GLSLANG names {}, and {error}", name.display())),
        None => (NAMES.iter().find_map(|name| locate(name.as_ref()).ok()))
            .ok_or_else(|| "none is on the PATH".to_owned()),
    };
    found.map_err(|reason| SourceError::NoGlslang { reason })
}
