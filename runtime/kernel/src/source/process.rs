//! Finding a compiler, and running it.

use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

/// Finds a program as a shell would.
pub fn locate(name: &Path) -> io::Result<PathBuf> {
    if name.as_os_str().as_encoded_bytes().contains(&b'/') {
        return Ok(name.to_owned());
    }
    let folders = std::env::var_os("PATH").unwrap_or_else(|| "/bin:/usr/bin".into());
    let runs = |path: &PathBuf| path.metadata().is_ok_and(|f| f.is_file() && f.mode() & 0o111 != 0);
    let found = std::env::split_paths(&folders).map(|folder| folder.join(name)).find(runs);
    found.ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "it is not on the PATH"))
}

/// Runs a program to its end, and gives what it printed. There is no status in a process that
/// ignores `SIGCHLD`, or that waits for every child itself.
pub fn run(command: &mut Command, stdin: &[u8]) -> io::Result<(Option<ExitStatus>, String)> {
    use io::{Read, Seek, Write};
    if stdin.is_empty() {
        command.stdin(Stdio::null());
    } else {
        // A pipe would raise SIGPIPE in our host's process if clang ended early.
        let mut file = tempfile::tempfile()?;
        file.write_all(stdin)?;
        file.rewind()?;
        command.stdin(file);
    }
    let mut printed: File = tempfile::tempfile()?;
    let mut child = command.stdout(printed.try_clone()?).stderr(printed.try_clone()?).spawn()?;
    let status = match child.wait() {
        Err(error) if error.raw_os_error() == Some(libc::ECHILD) => None,
        status => Some(status?),
    };
    let mut bytes = Vec::new();
    printed.rewind()?;
    printed.read_to_end(&mut bytes)?;
    Ok((status, String::from_utf8_lossy(&bytes).trim_end().to_owned()))
}
