//! A launch as the driver takes it: a build of the kernel, its arguments, and whole groups.

use std::ptr::{null, null_mut};
use std::sync::Arc;

use opencl_sys::*;
use raddle_kernel::launch::{self, Grid};
use raddle_kernel::opencl_c::{self, Operand, REPORT_WORDS, SCRATCH_BYTES, Takes};
use raddle_kernel::passes::images::{Bindings, Descriptors};
use raddle_mux::counted::object;
use raddle_mux::{Argument, Error, ErrorKind, Launch, Region, Result};
use smallvec::SmallVec;

use crate::api::call;
use crate::commands::{Recording, Step};
use crate::context::Context;
use crate::lock;
use crate::memory::{Buffer, Image};
use crate::objects::{Event, Mem, Queue, enqueue};
use crate::program::{Code, Entry, MAX_ALIGNMENT};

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
        if let Some(clean) = lock(&context.reports).pop() {
            return Ok(clean);
        }
        let words = Box::new([0; REPORT_WORDS]);
        Ok(Self { mem: context.buffer_of(bytemuck::bytes_of(&*words))?, words })
    }

    /// # Safety
    /// The report is left alone until the event has ended.
    pub unsafe fn fetch(&mut self, queue: &Queue) -> Result<Event> {
        let (size, words) = (size_of_val(&*self.words), self.words.as_mut_ptr().cast());
        // SAFETY: the buffer has this size, and the caller keeps the words.
        unsafe { enqueue!(queue, clEnqueueReadBuffer(self.mem.raw(), CL_FALSE, 0, size, words)) }
    }

    /// Reads what was fetched. `steps` are all those of the command buffer.
    pub fn read(self, context: &Context, steps: &[Step]) -> Result<()> {
        let Some(number) = opencl_c::faulty_launch(&self.words) else {
            lock(&context.reports).push(self);
            return Ok(());
        };
        let fault = match steps.get(number as usize) {
            Some(Step::Run(Run { code, checked: Some(entry), .. })) => {
                code.written.as_ref().map(|it| it.fault(&entry.module.ir, &self.words).to_string())
            }
            _ => None,
        };
        Err(Error::new(
            ErrorKind::Fault,
            fault.as_deref().unwrap_or("a kernel wrote outside its buffers"),
        ))
    }
}

/// # Safety
/// The launch is valid, and its handles are ours.
pub unsafe fn record(
    recording: &mut Recording<'_>,
    entry: &Arc<Entry>,
    launch: &Launch<'_>,
) -> Result<()> {
    let (context, grid) = (recording.context, Grid::from(launch.grid));
    // SAFETY: the caller vouches for the handles.
    let Resolved { operands, own, images } = unsafe { Resolved::new(&launch.arguments) }?;
    let descriptors = Descriptors::of(&images);
    let code = choose(entry, &grid, &operands, Bindings::of(&images))?;
    let push = |recording: &mut Recording<'_>,
                arguments: Vec<Passed>,
                global: [u64; 3],
                local: [u32; 3]| {
        let local = local.map(|side| side as usize);
        check_group(entry, &code, local, &arguments)?;
        let is_checked = arguments.iter().any(|argument| matches!(argument, Passed::Report));
        recording.steps.push(Step::Run(Run {
            code: code.clone(),
            arguments,
            dimensions: grid.dimensions,
            global: global.map(|side| side as usize),
            local: Some(local),
            checked: is_checked.then(|| entry.clone()),
        }));
        Ok(())
    };
    let Some(written) = &code.written else { return push(recording, own, grid.global, grid.local) };
    for part in opencl_c::parts(&grid) {
        let facts =
            written.facts(&grid, &part, &operands, &descriptors, recording.steps.len() as u32);
        let items = u64::from(part.local.iter().product::<u32>());
        let mut arguments = Vec::with_capacity(written.parameters.len());
        for takes in &written.parameters {
            arguments.push(match *takes {
                Takes::Argument(index) => own[index as usize].clone(),
                Takes::Fact(word) => Passed::Bytes(facts[word as usize].to_ne_bytes()[..].into()),
                Takes::Facts => {
                    Passed::buffer(recording.keep(context.buffer_of(bytemuck::cast_slice(&facts))?))
                }
                Takes::Scratch => Passed::Local(items * SCRATCH_BYTES),
                Takes::Variables => Passed::buffer(entry.module.variables()?),
                Takes::Report => Passed::Report,
            });
        }
        push(recording, arguments, part.global, part.local)?;
    }
    Ok(())
}

/// Each argument of a launch, in three forms.
#[derive(Default)]
struct Resolved<'a> {
    /// For the facts of a written kernel.
    operands: SmallVec<[Operand<'a>; 8]>,
    /// For the driver.
    own: Vec<Passed>,
    /// For its bindings and descriptors, which heed only images and samplers.
    images: SmallVec<[launch::Argument<'a>; 8]>,
}

impl<'a> Resolved<'a> {
    /// # Safety
    /// The handles are live ones of ours.
    unsafe fn new(arguments: &[Argument<'a>]) -> Result<Self> {
        let mut all = Self { own: Vec::with_capacity(arguments.len()), ..Self::default() };
        let region = |buffer: &Buffer, offset, size| {
            (Operand::Buffer { base: buffer.base, offset, size }, Passed::buffer(buffer.mem.raw()))
        };
        for argument in arguments {
            let mut image = launch::Argument::Value(&[]);
            let (operand, own) = match *argument {
                Argument::Value(bytes) => {
                    (Operand::Value(bytes.as_slice()), Passed::Bytes(SmallVec::from_slice(&bytes)))
                }
                Argument::Buffer(Region { buffer, offset, size }) => {
                    // SAFETY: the caller vouches for the handle.
                    region(&*unsafe { object(buffer.0) }, offset, size)
                }
                Argument::Null => {
                    (Operand::Buffer { base: 0, offset: 0, size: 0 }, Passed::buffer(null_mut()))
                }
                Argument::Local(size) => (Operand::Local(size), Passed::Local(size)),
                Argument::Image(handle) => {
                    // SAFETY: as above.
                    let Image { buffer, offset, layout } = &*unsafe { object::<Image>(handle.0) };
                    image = launch::Argument::Image { address: null_mut(), layout: *layout };
                    region(buffer, *offset, layout.bytes().unwrap_or(0))
                }
                Argument::Sampler(sampler) => {
                    image = launch::Argument::Sampler(sampler.try_into()?);
                    (Operand::Sampler, Passed::Bytes(SmallVec::new()))
                }
                _ => {
                    return Err(Error::new(
                        ErrorKind::Unsupported,
                        "an OpenCL device takes no such argument",
                    ));
                }
            };
            all.operands.push(operand);
            all.own.push(own);
            all.images.push(image);
        }
        Ok(all)
    }
}

/// The build that assumes the most of this launch.
fn choose(
    entry: &Entry,
    grid: &Grid,
    operands: &[Operand<'_>],
    bindings: Bindings,
) -> Result<Arc<Code>> {
    let (mut addresses, mut offsets) = (0, 0);
    for operand in operands {
        if let Operand::Buffer { base, offset, .. } = *operand {
            addresses |= base | offset;
            offsets |= offset;
        }
    }
    let mut options = entry.options(bindings);
    options.alignment = 1 << (addresses | MAX_ALIGNMENT).trailing_zeros();
    // A module that is handed over takes its buffers to be aligned for any vector.
    options.plain = offsets == 0
        && addresses.is_multiple_of(128)
        && grid.offset == [0; 3]
        && (0..3)
            .all(|d| grid.group_count[d].checked_mul(grid.local[d].into()) == Some(grid.global[d]));
    entry.code(options)
}

/// Refuses what the driver would, or should: some end the process when local memory runs out.
fn check_group(entry: &Entry, code: &Code, local: [usize; 3], arguments: &[Passed]) -> Result<()> {
    let (device, name) = (&entry.module.context.device, entry.name());
    let (sides, most) = (device.max_group_sides, code.max_group_size);
    if (0..3).any(|d| local[d] > sides[d]) || local.iter().product::<usize>() > most {
        let message = format!(
            "kernel {name:?} has groups of {local:?}, but the driver takes sides of at most \
             {sides:?}, and {most} work-items; use smaller groups"
        );
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    let sizes = arguments.iter().map(|it| if let Passed::Local(size) = it { *size } else { 0 });
    let (needed, there) = (sizes.fold(code.local_bytes, u64::saturating_add), device.local_bytes);
    if needed > there {
        let message = format!(
            "kernel {name:?} needs {needed} bytes of local memory, with those for its group \
             operations, but the device has {there}; use less, or smaller groups"
        );
        return Err(Error::new(ErrorKind::OutOfMemory, message));
    }
    Ok(())
}
