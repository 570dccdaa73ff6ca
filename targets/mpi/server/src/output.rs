//! Catches what kernels print, since that is to reach the program's own standard output.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::FileExt;

/// Standard output goes to a file in memory until it is released. A pipe could fill, and stop a kernel.
pub struct Output {
    caught: File,
    /// How much of it has been taken.
    taken: u64,
    usual: OwnedFd,
}

impl Output {
    pub fn catch() -> io::Result<Self> {
        io::stdout().flush()?;
        let usual = io::stdout().as_fd().try_clone_to_owned()?;
        // SAFETY: the name is a C string, and the descriptor is new.
        let caught = unsafe {
            File::from_raw_fd(checked(libc::memfd_create(c"printed".as_ptr(), libc::MFD_CLOEXEC))?)
        };
        // SAFETY: the descriptor is open.
        unsafe {
            checked(libc::fcntl(caught.as_raw_fd(), libc::F_SETFL, libc::O_APPEND))?;
            checked(libc::dup2(caught.as_raw_fd(), libc::STDOUT_FILENO))?;
        }
        Ok(Self { caught, taken: 0, usual })
    }

    /// What has been printed since the last call.
    pub fn take(&mut self) -> Vec<u8> {
        // SAFETY: a null stream means all of them. A driver may print through C's.
        unsafe { libc::fflush(std::ptr::null_mut()) };
        let (mut text, mut piece) = (Vec::new(), [0; 1024]);
        while let Ok(size @ 1..) = self.caught.read_at(&mut piece, self.taken) {
            text.extend_from_slice(&piece[..size]);
            self.taken += size as u64;
        }
        if !text.is_empty() {
            let forget = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
            // SAFETY: the descriptor is open. If this fails, the text only keeps its memory.
            unsafe {
                libc::fallocate(self.caught.as_raw_fd(), forget, 0, self.taken as libc::off_t)
            };
        }
        text
    }

    /// Gives standard output back, with what is left of it.
    pub fn release(&mut self) {
        // SAFETY: the descriptor is open.
        unsafe { libc::dup2(self.usual.as_raw_fd(), libc::STDOUT_FILENO) };
        let _ = io::stdout().write_all(&self.take());
    }
}

fn checked(result: libc::c_int) -> io::Result<libc::c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
