//! What `run` says when it is done. Standard output belongs to the kernel's `printf`, or to the
//! report if that is JSON; the other goes to standard error.

use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::time::Duration;

use raddle::{Device, Mode};
use serde_json::json;

use super::bind::Saved;
use super::scheduling::Sharing;
use crate::duration::time;
use crate::outcome::{Failure, Result, print_json, remark, shape};

pub struct Report<'a> {
    pub kernel: &'a str,
    pub device: &'a Device,
    pub global: &'a [usize],
    pub local: &'a [u32],
    pub mode: Mode,
    pub compiling: Duration,
    pub launches: Vec<Duration>,
    pub saved: Vec<Saved>,
    pub sharing: Option<Sharing>,
}

impl Report<'_> {
    pub fn print(&self, json: bool) -> Result<()> {
        let Self { kernel, device, global, local, .. } = *self;
        let checked = matches!(self.mode, Mode::Checked);
        let mut sorted = self.launches.clone();
        sorted.sort();
        let median = (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2;
        if json {
            let outputs = self.saved.iter().map(|Saved { path, layout, note }| {
                let (file, ty) = (path.to_string_lossy(), layout.element.to_string());
                json!({ "file": file, "type": ty, "shape": layout.shape, "note": note })
            });
            return print_json(&json!({
                "kernel": kernel,
                "device": device.to_string(),
                "global": global,
                "local": local,
                "checked": checked,
                "compile_seconds": self.compiling.as_secs_f64(),
                "launch_seconds": self.launches.iter().map(Duration::as_secs_f64).collect::<Vec<_>>(),
                "median_seconds": median.as_secs_f64(),
                "scheduling": self.sharing.as_ref().map(Sharing::json),
                "outputs": outputs.collect::<Vec<_>>(),
            }));
        }
        let mode = if checked { "checked" } else { "unchecked" };
        remark(format_args!(
            "{kernel} on {device}: {} work-items in groups of {}, {mode}\n",
            shape(global),
            shape(local)
        ));
        let spread = match sorted[..] {
            [least, .., most] => {
                format!(" (median of {}, from {} to {})", sorted.len(), time(least), time(most))
            }
            _ => String::new(),
        };
        remark(format_args!(
            "compiled in {}, ran in {}{spread}\n",
            time(self.compiling),
            time(median)
        ));
        if let Some(sharing) = &self.sharing {
            remark(format_args!("{}", sharing.text()));
        }
        for Saved { path, layout, note } in &self.saved {
            let note = note.as_ref().map_or(String::new(), |note| format!("; {note}"));
            remark(format_args!("wrote {} ({layout}{note})\n", path.display()));
        }
        Ok(())
    }
}

/// While this lives, what is written to standard output goes to standard error.
pub struct DivertedOutput(OwnedFd);

impl DivertedOutput {
    pub fn new() -> Result<Self> {
        let divert = || {
            let original = io::stdout().as_fd().try_clone_to_owned()?;
            make_standard_output(io::stderr())?;
            Ok(Self(original))
        };
        divert().map_err(|error: io::Error| {
            Failure::Work(format!("cannot keep printf out of the JSON: {error}"))
        })
    }
}

impl Drop for DivertedOutput {
    fn drop(&mut self) {
        let _ = make_standard_output(&self.0);
    }
}

fn make_standard_output(file: impl AsFd) -> io::Result<()> {
    // SAFETY: `file` is open, and descriptor 1 stays open for all who use it.
    match unsafe { libc::dup2(file.as_fd().as_raw_fd(), libc::STDOUT_FILENO) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}
