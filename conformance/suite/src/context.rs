//! What a test is given.

use std::io::{self, Read, Seek, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};

use raddle_core::{Capabilities, Device, Launch, Mode};

use crate::check::Outcome;

pub struct Context {
    /// The device under test.
    pub device: Device,
    /// A reference device, which is never the one under test.
    pub other: Device,
}

impl Context {
    pub fn has(&self, capability: Capabilities) -> bool {
        self.device.info().capabilities.contains(capability)
    }

    /// The modes that the device has, the safest first.
    pub fn modes(&self) -> &'static [Mode] {
        &[Mode::Checked, Mode::Unchecked][usize::from(!self.has(Capabilities::CHECKED))..]
    }

    /// Runs a launch to its end, checked if the device can check.
    #[track_caller]
    pub fn run(&self, launch: &Launch) -> Outcome {
        self.run_in(self.modes()[0], launch)
    }

    #[track_caller]
    pub fn run_in(&self, mode: Mode, launch: &Launch) -> Outcome {
        let pending = match mode {
            Mode::Checked => launch.run(),
            // SAFETY: the suite runs unchecked only what is defined for its arguments.
            Mode::Unchecked => unsafe { launch.run_unchecked() },
        };
        Ok(pending?.wait()?)
    }

    /// What reaches standard output during `work`.
    pub fn printed(&self, work: impl FnOnce() -> Outcome) -> Outcome<String> {
        let mut file = tempfile::tempfile()?;
        let usual = io::stdout().as_fd().try_clone_to_owned()?;
        send_output_to(file.as_fd())?;
        let outcome = work();
        send_output_to(usual.as_fd())?;
        outcome?;
        let mut text = Vec::new();
        file.rewind()?;
        file.read_to_end(&mut text)?;
        Ok(String::from_utf8_lossy(&text).into_owned())
    }
}

fn send_output_to(file: BorrowedFd<'_>) -> io::Result<()> {
    io::stdout().flush()?;
    // SAFETY: a null stream means all of them, and both descriptors are open.
    let status = unsafe {
        libc::fflush(std::ptr::null_mut());
        libc::dup2(file.as_raw_fd(), libc::STDOUT_FILENO)
    };
    if status < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
