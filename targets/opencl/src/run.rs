//! One call of a kernel, and the report of its faults.

use std::ptr::{null, null_mut};
use std::sync::Arc;

use opencl_sys::*;
use raddle_kernel::portable::{self, REPORT_WORDS};
use raddle_mux::{Error, ErrorKind, Result};
use smallvec::SmallVec;

use crate::api::call;
use crate::context::Context;
use crate::lock;
use crate::objects::{Event, Mem, Queue, enqueue};
use crate::program::{Code, Entry};

/// One argument of the driver's kernel.
#[derive(Clone)]
pub enum Passed {
    Bytes(SmallVec<[u8; 16]>),
    Local(u64),
    /// The report of the dispatch.
    Report,
}

impl Passed {
    pub fn buffer(raw: cl_mem) -> Self {
        Self::Bytes(raw.expose_provenance().to_ne_bytes()[..].into())
    }
}

/// One call of `clEnqueueNDRangeKernel`.
pub struct Run {
    pub code: Arc<Code>,
    pub arguments: Vec<Passed>,
    pub dimensions: u32,
    pub global: [usize; 3],
    pub local: Option<[usize; 3]>,
    /// The kernel, if it may report a fault.
    pub checked: Option<Arc<Entry>>,
}

impl Run {
    /// # Safety
    /// The objects among its arguments are live, and it has a `report` if it is checked.
    pub unsafe fn enqueue(&self, queue: &Queue, report: Option<&Report>) -> Result<Event> {
        let kernel = lock(&self.code.kernel);
        let report = report.map_or(null_mut(), |report| report.mem.raw());
        for (index, argument) in (0..).zip(&self.arguments) {
            let (size, bytes) = match argument {
                Passed::Bytes(bytes) => (bytes.len(), bytes.as_ptr().cast()),
                Passed::Local(size) => (*size as usize, null()),
                Passed::Report => (size_of_val(&report), (&raw const report).cast()),
            };
            // SAFETY: the bytes are as many as stated, and the lock is held.
            unsafe { call!(queue.api, clSetKernelArg(kernel.raw(), index, size, bytes)) }?;
        }
        let (global, local) =
            (self.global.as_ptr(), self.local.as_ref().map_or(null(), |it| it.as_ptr()));
        // SAFETY: every argument is set, and whoever launched the kernel vouches for it.
        unsafe {
            enqueue!(
                queue,
                clEnqueueNDRangeKernel(kernel.raw(), self.dimensions, null(), global, local)
            )
        }
    }
}

/// Where the checked launches of one dispatch note its first fault.
pub struct Report {
    mem: Mem,
    words: Box<[u64; REPORT_WORDS]>,
}

impl Report {
    pub fn take(context: &Context) -> Result<Self> {
        let (words, clean) = (Box::new([0; REPORT_WORDS]), lock(&context.reports).pop());
        let mem = clean.map_or_else(|| context.buffer_of(bytemuck::bytes_of(&*words)), Ok)?;
        Ok(Self { mem, words })
    }

    /// # Safety
    /// The report is left alone until the event has ended.
    pub unsafe fn fetch(&mut self, queue: &Queue) -> Result<Event> {
        let (size, words) = (size_of_val(&*self.words), self.words.as_mut_ptr().cast());
        // SAFETY: the buffer has this size, and the caller keeps the words.
        unsafe { enqueue!(queue, clEnqueueReadBuffer(self.mem.raw(), CL_FALSE, 0, size, words)) }
    }

    /// Reads what was fetched. `run_at` gives the run that is a step of the command buffer.
    pub fn read<'a>(
        self,
        context: &Context,
        run_at: impl Fn(usize) -> Option<&'a Run>,
    ) -> Result<()> {
        let Some(number) = portable::faulty_launch(&self.words) else {
            lock(&context.reports).push(self.mem);
            return Ok(());
        };
        let fault = match run_at(number as usize) {
            Some(Run { code, checked: Some(entry), .. }) => code
                .written
                .as_ref()
                .map(|it| it.interface.fault(&entry.module.ir, &self.words).to_string()),
            _ => None,
        };
        Err(Error::new(
            ErrorKind::Fault,
            fault.as_deref().unwrap_or("a kernel wrote outside its buffers"),
        ))
    }
}
