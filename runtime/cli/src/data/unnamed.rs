//! A file that has no name until it is whole, so that not even Ctrl-C leaves a part of it behind.

use std::ffi::CString;
use std::fs::{File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

use tempfile::{Builder, NamedTempFile};

/// How a process names its open files.
const OPEN_FILES: &str = "/proc/self/fd";

pub enum Unnamed {
    Nameless(File),
    /// On a file system that has no such files.
    Hidden(NamedTempFile),
}

impl Unnamed {
    /// A new file in the folder of `target`, which goes when it is dropped.
    pub fn beside(target: &Path) -> io::Result<Self> {
        let folder = target.parent().unwrap_or(target);
        match File::options().write(true).custom_flags(libc::O_TMPFILE).open(folder) {
            Ok(file) if Path::new(OPEN_FILES).exists() => Ok(Self::Nameless(file)),
            _ => hidden()
                .permissions(Permissions::from_mode(0o666))
                .tempfile_in(folder)
                .map(Self::Hidden),
        }
    }

    pub fn as_file(&self) -> &File {
        match self {
            Self::Nameless(file) => file,
            Self::Hidden(file) => file.as_file(),
        }
    }

    /// Puts it in the place of `target`.
    pub fn name(self, target: &Path) -> io::Result<()> {
        let path = match self {
            Self::Hidden(file) => file.into_temp_path(),
            // A link cannot replace a file, but a renaming can.
            Self::Nameless(file) => {
                let folder = target.parent().unwrap_or(target);
                hidden().make_in(folder, |path| link(&file, path))?.into_temp_path()
            }
        };
        path.persist(target).map_err(|failure| failure.error)
    }
}

fn hidden() -> Builder<'static, 'static> {
    let mut builder = Builder::new();
    builder.prefix(".raddle-");
    builder
}

fn link(file: &File, path: &Path) -> io::Result<()> {
    let from = CString::new(format!("{OPEN_FILES}/{}", file.as_raw_fd()))?;
    let (to, here) = (CString::new(path.as_os_str().as_encoded_bytes())?, libc::AT_FDCWD);
    // SAFETY: both paths are C strings that outlive the call.
    match unsafe { libc::linkat(here, from.as_ptr(), here, to.as_ptr(), libc::AT_SYMLINK_FOLLOW) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
