//! The steps that commands become.

use opencl_sys::cl_mem;
use raddle_mux::{Callback, Error, Result};

use crate::context::Context;
use crate::objects::{Event, Mem, Queue};
use crate::run::Run;
use crate::staging::Staged;

type Enqueue = dyn Fn(&Queue) -> Result<Event>;

pub enum Step {
    Transfer(Box<Enqueue>),
    Run(Run),
    Timestamp(*mut u64),
    /// A launch that is known to be out of bounds.
    Fail(Error),
    Callback(Callback),
    Staged(Staged),
}

impl Step {
    /// Whether a thread of ours must do it, between the steps before and after.
    pub fn needs_host(&self) -> bool {
        matches!(self, Self::Callback(_) | Self::Staged(_))
    }

    pub fn as_run(&self) -> Option<&Run> {
        if let Self::Run(run) = self { Some(run) } else { None }
    }
}

/// A command buffer in the making.
pub struct Recording<'a> {
    pub context: &'a Context,
    pub steps: Vec<Step>,
    pub kept: Vec<Mem>,
}

impl Recording<'_> {
    /// Has `mem` live as long as the command buffer.
    pub fn keep(&mut self, mem: Mem) -> cl_mem {
        self.kept.push_mut(mem).raw()
    }

    pub fn scratch(&mut self, size: usize) -> Result<cl_mem> {
        Ok(self.keep(self.context.scratch(size)?))
    }
}
