//! Commands that the device runs by itself, from one to the next.
//!
//! A segment is recorded when it is first run, and again only for runs that are pending at once,
//! since each has a report of its own.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use ash::vk;
use raddle_kernel::launch::Cause;
use raddle_kernel::portable::{REPORT_WORDS, faulty_launch};
use raddle_kernel::printf;
use raddle_kernel::vulkan::{PRINT_BYTES, REPORT_BYTES, Written};
use raddle_mux::{Error, ErrorKind, MemoryKind, Result, lock};

use crate::context::Context;
use crate::loader::During;
use crate::memory::Buffer;
use crate::native::NativeRun;
use crate::queue::{Event, Queue};
use crate::run::Run;
use crate::slot::{Slot, barrier};
use crate::watch::Flag;

pub enum Operation {
    Copy {
        from: vk::Buffer,
        to: vk::Buffer,
        regions: Vec<vk::BufferCopy>,
    },
    Fill {
        buffer: vk::Buffer,
        offset: u64,
        size: u64,
        word: u32,
    },
    /// Its faults and its printing come under its index.
    Run(Run),
    Native(NativeRun),
    Timestamp(*mut u64),
}

pub struct Segment {
    context: Arc<Context>,
    operations: Vec<Operation>,
    /// Where each timestamp goes.
    timestamps: Vec<*mut u64>,
    /// Those that hold it, and are not pending.
    recorded: Mutex<Vec<Slot>>,
}

/// A segment that has been submitted, or why it has not.
pub type Batch = Result<(Option<Slot>, Event)>;

impl Segment {
    pub fn new(context: Arc<Context>, operations: Vec<Operation>) -> Self {
        let destination =
            |it: &Operation| if let Operation::Timestamp(to) = *it { Some(to) } else { None };
        let timestamps = operations.iter().filter_map(destination).collect();
        Self { context, operations, timestamps, recorded: Mutex::default() }
    }

    /// # Safety
    /// All that it names stays valid until the batch has been [ended](Self::end).
    pub unsafe fn send(&self, queue: &Queue, after: &[&Event]) -> Batch {
        let slot = (!self.operations.is_empty()).then(|| self.slot()).transpose()?;
        // SAFETY: the slot holds this segment and is idle, and the caller vouches for the rest.
        match unsafe { queue.submit(&self.context, slot.as_ref().map(|it| it.commands), after) } {
            Ok(end) => Ok((slot, end)),
            Err(error) => {
                lock(&self.recorded).extend(slot);
                Err(error)
            }
        }
    }

    /// Waits until a batch touches no more memory, and says how it went.
    pub fn end(&self, batch: Batch) -> Result<()> {
        let (slot, end) = batch?;
        if let Err(lost) = end.wait(&self.context) {
            // A driver that has only failed to answer may still write there.
            std::mem::forget(slot);
            return Err(lost);
        }
        let Some(slot) = slot else { return Ok(()) };
        let (times, printed, fault, loops) =
            (self.read_clock(&slot), self.print(&slot), self.fault(&slot), self.cut_loops(&slot));
        lock(&self.recorded).push(slot);
        times.and(loops).and(fault).and(printed)
    }

    fn slot(&self) -> Result<Slot> {
        if let Some(slot) = lock(&self.recorded).pop() {
            return Ok(slot);
        }
        let mut slot = self.context.slots.take(&self.context.device)?;
        match self.record(&mut slot) {
            Ok(()) => Ok(slot),
            Err(error) => {
                self.context.slots.give(slot);
                Err(error)
            }
        }
    }

    fn run(&self, number: u32) -> Option<&Run> {
        if let Operation::Run(run) = self.operations.get(number as usize)? {
            Some(run)
        } else {
            None
        }
    }

    /// The names of its shaders that set the slot's flag.
    fn watched(&self) -> impl Iterator<Item = &str> {
        self.operations.iter().filter_map(|operation| match operation {
            Operation::Native(run) if run.shader.terms.is_watched => Some(&*run.shader.name),
            _ => None,
        })
    }

    fn record(&self, slot: &mut Slot) -> Result<()> {
        let (device, count) = (&self.context.device, self.timestamps.len() as u32);
        let provide = |buffer: &mut Option<Buffer>, word: fn(&Written) -> Option<usize>, size| {
            let needs_it = |it: &Operation| matches!(it, Operation::Run(run) if word(&run.code.written).is_some());
            if buffer.is_none() && self.operations.iter().any(needs_it) {
                *buffer = Some(Buffer::new(&self.context, size, MemoryKind::HostVisible)?);
            }
            Ok(buffer.as_ref().map_or(0, |buffer| buffer.address))
        };
        let report = provide(&mut slot.report, Written::report_word, REPORT_BYTES)?;
        let prints = provide(&mut slot.prints, Written::print_word, PRINT_BYTES)?;
        if slot.flag.is_none() && self.watched().next().is_some() {
            slot.flag = Some(Flag::new(&self.context.gpu)?);
        }
        slot.reserve_queries(device, count)?;
        let mut query = 0;
        // SAFETY: the slot is idle, and each operation was valid when it was made.
        unsafe {
            slot.record(device, |commands| {
                if count > 0 {
                    device.cmd_reset_query_pool(commands, slot.queries, 0, count);
                }
                for (index, operation) in self.operations.iter().enumerate() {
                    if index > 0 {
                        barrier(device, commands);
                    }
                    match *operation {
                        Operation::Copy { from, to, ref regions } => {
                            device.cmd_copy_buffer(commands, from, to, regions)
                        }
                        Operation::Fill { buffer, offset, size, word } => {
                            device.cmd_fill_buffer(commands, buffer, offset, size, word);
                        }
                        Operation::Run(ref run) => {
                            run.record(&self.context, commands, report, prints)
                        }
                        Operation::Native(ref run) => run.record(commands, slot.flag.as_ref()),
                        Operation::Timestamp(_) => {
                            let last = vk::PipelineStageFlags::BOTTOM_OF_PIPE;
                            device.cmd_write_timestamp(commands, last, slot.queries, query);
                            query += 1;
                        }
                    }
                }
            })
        }
    }

    fn read_clock(&self, slot: &Slot) -> Result<()> {
        if self.timestamps.is_empty() {
            return Ok(());
        }
        let (mut ticks, flags) = (
            vec![0u64; self.timestamps.len()],
            vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT,
        );
        // SAFETY: the run that wrote these queries has ended.
        unsafe { self.context.device.get_query_pool_results(slot.queries, 0, &mut ticks, flags) }
            .during("vkGetQueryPoolResults")?;
        for (destination, ticks) in self.timestamps.iter().zip(ticks) {
            // SAFETY: the room is aligned, and valid until the command buffer is destroyed.
            unsafe { destination.write(self.context.nanoseconds(ticks)) };
        }
        Ok(())
    }

    fn print(&self, slot: &Slot) -> Result<()> {
        let Some(buffer) = &slot.prints else { return Ok(()) };
        // SAFETY: the buffer has that size, is mapped and aligned, and its run has ended.
        let words =
            unsafe { std::slice::from_raw_parts_mut(buffer.host.cast(), PRINT_BYTES as usize / 8) };
        let (text, is_whole) = Written::take_printed(words, |number| {
            let Run { code, module, variables, .. } = self.run(number)?;
            Some((&code.written, &module.ir, &module.variables, *variables))
        });
        printf::emit(&text);
        is_whole.then_some(()).ok_or_else(|| {
            let message = format!(
                "printf was given more than {} MiB in one dispatch, and the rest is lost; print less",
                PRINT_BYTES >> 20
            );
            Error::new(ErrorKind::OutOfMemory, message)
        })
    }

    fn cut_loops(&self, slot: &Slot) -> Result<()> {
        // SAFETY: the slot's run has ended.
        if !slot.flag.as_ref().is_some_and(|flag| unsafe { flag.take() }) {
            return Ok(());
        }
        let names = BTreeSet::from_iter(self.watched().map(|name| format!("{name:?}")));
        let message =
            format!("kernel {} {}", Vec::from_iter(names).join(" or "), Cause::OutOfTurns);
        Err(Error::new(ErrorKind::Unsupported, message))
    }

    fn fault(&self, slot: &Slot) -> Result<()> {
        let Some(buffer) = &slot.report else { return Ok(()) };
        // SAFETY: the buffer is larger, is mapped and aligned, and its run has ended.
        let report =
            unsafe { buffer.host.cast::<[u64; REPORT_WORDS]>().replace([0; REPORT_WORDS]) };
        let Some(number) = faulty_launch(&report) else { return Ok(()) };
        let Some(Run { code, module, .. }) = self.run(number) else {
            return Err(Error::new(ErrorKind::Fault, "a kernel wrote outside its buffers"));
        };
        let fault = code.written.interface.fault(&module.ir, &report);
        let kind = if fault.cause == Cause::OutOfTurns {
            ErrorKind::Unsupported
        } else {
            ErrorKind::Fault
        };
        Err(Error::new(kind, fault))
    }
}

impl Drop for Segment {
    fn drop(&mut self) {
        lock(&self.recorded).drain(..).for_each(|slot| self.context.slots.give(slot));
    }
}
