//! Writes the commands that a member is given for a part or a transfer.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use raddle_core::{Buffer, CommandBuffer, Device, Image, Mode, Recorder, Region, Size};
use raddle_mux::cpu::Memory;
use smallvec::SmallVec;

use super::claims::Allocation;
use super::residency::{Direction, Transfer};
use super::run::{Copies, Part, Run};
use super::{Executor, merge};
use crate::bytes::{length, shifted};
use crate::division::Division;
use crate::member::Member;
use crate::objects::{Argument, Launch, Picture, Store};
use crate::plan::Placement;
use crate::room::as_callback;
use crate::step::{Block, Commands, Recorded, Side, Step};
use crate::{Error, Result, lock};

/// All that is needed to record a part, with no lock held.
pub(super) struct Assignment {
    commands: Arc<Commands>,
    step: usize,
    division: Option<Arc<Division>>,
    member: usize,
    slabs: Range<u64>,
    /// By the key of their store. Other stores are found at home.
    allocations: Vec<(usize, Arc<Allocation>)>,
    manner: Manner,
}

enum Manner {
    Plain,
    InOrder,
    OnCopies,
    Merge(Vec<(u64, Copies)>),
}

/// What a part leaves beside its effect on buffers.
#[derive(Default)]
pub(super) struct Outputs {
    copies: Copies,
    /// Where a merge puts its error, of which only a sentence would come back from the clerk.
    failure: Option<Arc<OnceLock<Error>>>,
}

impl Outputs {
    pub fn finish(self, outcome: raddle_core::Result<()>) -> (Result<()>, Copies) {
        let own = || self.failure.as_ref()?.get().cloned();
        (outcome.map_err(|error| own().unwrap_or_else(|| error.into())), self.copies)
    }
}

/// Where one member finds the bytes of stores.
struct Places<'a> {
    index: usize,
    device: &'a Device,
    allocations: &'a [(usize, Arc<Allocation>)],
}

impl Assignment {
    pub fn new(run: &mut Run, part: &Part) -> Self {
        let manner = match run.plan.as_ref().map(|plan| &plan.placement) {
            _ if run.is_merging => Manner::Merge(std::mem::take(&mut run.copies)),
            _ if run.uses_copies => Manner::OnCopies,
            Some(Placement::InOrder(_)) => Manner::InOrder,
            _ => Manner::Plain,
        };
        let allocations =
            part.claims.list.iter().filter_map(|it| Some((it.store.key(), it.allocation.clone()?)));
        Self {
            commands: run.commands.clone(),
            step: run.step,
            division: run.division.clone(),
            member: part.member,
            slabs: part.slabs.clone(),
            allocations: allocations.collect(),
            manner,
        }
    }

    pub fn commands(mut self, executor: &Arc<Executor>) -> Result<(CommandBuffer, Outputs)> {
        if let Some(launch) = self.whole_at_home(executor)
            && let Some((member, commands)) = &*lock(&launch.last_whole)
            && *member == self.member
        {
            return Ok((commands.clone(), Outputs::default()));
        }
        let is_kept = self.whole_at_home(executor).is_some();
        let (commands, outputs) = self.record(executor)?;
        if let Some(launch) = self.commands.steps[self.step].launch().filter(|_| is_kept) {
            let replaced = lock(&launch.last_whole).replace((self.member, commands.clone()));
            drop(replaced);
        }
        Ok((commands, outputs))
    }

    /// Its launch, if the commands for it depend on nothing but the member.
    fn whole_at_home(&self, executor: &Executor) -> Option<&Recorded> {
        let launch = self.commands.steps[self.step].launch()?;
        let is_plain = matches!(self.manner, Manner::Plain)
            && Arc::ptr_eq(launch.plain_division.get()?, self.division.as_ref()?);
        let is_whole = length(&self.slabs) == launch.shape.slabs();
        (is_plain && is_whole && executor.members[self.member].is_at_home).then_some(launch)
    }

    fn record(&mut self, executor: &Arc<Executor>) -> Result<(CommandBuffer, Outputs)> {
        let own = &executor.members[self.member].device;
        let manner = std::mem::replace(&mut self.manner, Manner::Plain);
        let device = match manner {
            Manner::InOrder if own.info().compute_units > 1 => own.partition(&[1])?.remove(0),
            _ => own.clone(),
        };
        let places = Places { index: self.member, device: own, allocations: &self.allocations };
        let (mut recorder, mut outputs) = (Recorder::new(&device), Outputs::default());
        let (commands, step) = (self.commands.clone(), self.step);
        match (&self.commands.steps[step], &self.division, manner) {
            (_, Some(division), Manner::Merge(copies)) => {
                let (division, failure) =
                    (division.clone(), outputs.failure.insert(Arc::default()).clone());
                recorder.call(move || {
                    let launch = commands.steps[step].launch().ok_or("only a launch is merged")?;
                    // SAFETY: the part has claimed the copied arguments at home, to write them.
                    let merged = unsafe { merge::merge(launch, &division, &copies) };
                    merged.map_err(|error| failure.get_or_init(|| error).to_string().into())
                })?;
            }
            (Step::Launch(launch), Some(division), manner) => {
                outputs.copies =
                    places.launch(&mut recorder, launch, division, &self.slabs, &manner)?;
            }
            (Step::Copy { source, destination }, ..) => {
                places.copy(&mut recorder, source, destination)?
            }
            (Step::Fill { destination, pattern }, ..) => {
                for run in destination.bytes().runs() {
                    recorder.fill_bytes(&places.slice(&destination.store, run)?, pattern)?;
                }
            }
            _ => {
                let executor = Arc::downgrade(executor);
                recorder.call(move || match commands.steps[step] {
                    // SAFETY: the callback is valid until the command buffer is destroyed.
                    Step::Callback(it) if !as_callback(|| unsafe { (it.call)(it.context) }) => {
                        Err("it said so".into())
                    }
                    Step::Timestamp(destination) => {
                        let seconds = executor.upgrade().map_or(0.0, |executor| (executor.clock)());
                        // SAFETY: so is the destination. A query holds 0 before it has run.
                        unsafe { destination.write((seconds * 1e9) as u64 + 1) };
                        Ok(())
                    }
                    _ => Ok(()),
                })?;
            }
        }
        Ok((recorder.finish(), outputs))
    }
}

impl Allocation {
    fn buffer(&self, device: &Device) -> Result<&Buffer<u8>> {
        if let Some(buffer) = self.buffer.get() {
            return Ok(buffer);
        }
        let buffer = Buffer::zeroed(device, length(&self.window) as usize)?;
        Ok(self.buffer.get_or_init(|| buffer))
    }
}

fn narrow<const N: usize>(sizes: [u64; N]) -> [usize; N] {
    sizes.map(|size| size as usize)
}

impl Places<'_> {
    /// The buffer that the member has of a store, and the store's bytes that it holds.
    fn window<'s>(&'s self, store: &'s Store) -> Result<(&'s Buffer<u8>, Range<u64>)> {
        match self.allocations.iter().find(|(key, _)| *key == store.key()) {
            Some((_, allocation)) => {
                Ok((allocation.buffer(self.device)?, allocation.window.clone()))
            }
            None => Ok((store.view(self.index, self.device)?, 0..store.size)),
        }
    }

    fn slice(&self, store: &Store, bytes: &Range<u64>) -> Result<Buffer<u8>> {
        let (buffer, window) = self.window(store)?;
        Ok(buffer
            .slice((bytes.start - window.start) as usize..(bytes.end - window.start) as usize)?)
    }

    fn block(&self, block: &Block) -> Result<raddle_core::Block> {
        Ok(self
            .slice(&block.store, &block.span())?
            .pitched(narrow(block.extent), narrow(block.pitches))?)
    }

    fn copy(&self, recorder: &mut Recorder, source: &Side, destination: &Side) -> Result<()> {
        // SAFETY: the host's side is valid until the scheduler's command buffer is destroyed, and
        // is ordered with other work by its addresses.
        unsafe {
            match (source, destination) {
                (Side::Block(from), Side::Block(to)) => {
                    recorder.copy_block(&self.block(from)?, &self.block(to)?)?
                }
                (Side::Block(from), &Side::Host { address, pitches }) => {
                    recorder.read_raw(&self.block(from)?, address, narrow(pitches))?;
                }
                (&Side::Host { address, pitches }, Side::Block(to)) => {
                    recorder.write_raw(&self.block(to)?, address, narrow(pitches))?;
                }
                (Side::Host { .. }, Side::Host { .. }) => {
                    unreachable!("at most one side is the host's")
                }
            }
        }
        Ok(())
    }

    /// Gives the copies that it will leave.
    fn launch(
        &self,
        recorder: &mut Recorder,
        launch: &Launch,
        division: &Division,
        slabs: &Range<u64>,
        manner: &Manner,
    ) -> Result<Copies> {
        let mut arguments = Vec::with_capacity(launch.arguments.len());
        let (mut shifts, mut scratch, mut images) =
            (SmallVec::<[i64; 8]>::new(), Vec::new(), Vec::new());
        let mut is_cut = false;
        for (index, argument) in launch.arguments.iter().enumerate() {
            let mut shift = 0;
            arguments.push(match argument {
                Argument::Value(bytes) => raddle_core::Argument::bytes(bytes),
                Argument::Plain(argument) => argument.clone(),
                Argument::Image(picture) => {
                    let (image, staged) = self.image(recorder, picture)?;
                    images.extend(
                        staged
                            .filter(|_| launch.shape.uses[index].usage().writes)
                            .map(|it| (image.block(), it)),
                    );
                    (&image).into()
                }
                Argument::Buffer(span)
                    if matches!(manner, Manner::OnCopies) && division.copied.contains(&index) =>
                {
                    let copy = Buffer::<u8>::zeroed(self.device, length(&span.bytes) as usize)?;
                    // SAFETY: the part has claimed these bytes at home, and nothing writes them
                    // until all parts have ended.
                    unsafe {
                        recorder.write_raw(
                            &copy.block(copy.len())?,
                            span.store.at(span.bytes.start),
                            [0; 2],
                        )
                    }?;
                    scratch.push((index, copy.clone()));
                    untyped(&copy).into()
                }
                Argument::Buffer(span) => {
                    let (buffer, window) = self.window(&span.store)?;
                    // A checked launch is held to a stated range by being given no more.
                    let is_held =
                        launch.kernel.mode == Mode::Checked && launch.kernel.takes_windows();
                    let stated = division.stated(slabs, index).filter(|_| is_held);
                    let wanted = stated
                        .map_or(span.bytes.clone(), |bytes| shifted(&bytes, span.bytes.start));
                    let (start, end) = (wanted.start.max(window.start), wanted.end.min(window.end));
                    let (start, end) =
                        if start <= end { (start, end) } else { (window.start, window.start) };
                    shift = span.bytes.start.wrapping_sub(start) as i64;
                    is_cut |= (start..end) != span.bytes;
                    untyped(
                        &buffer.slice(
                            (start - window.start) as usize..(end - window.start) as usize,
                        )?,
                    )
                    .into()
                }
            });
            shifts.push(shift);
        }
        let mut kernel = launch.kernel.on[self.index].clone()?;
        // A shader can tell that a buffer is cut short.
        let is_shader = kernel.signature().is_shader;
        if shifts.iter().any(|&shift| shift != 0) || is_shader && is_cut {
            let is_buffer = |it: &raddle_kernel::reflect::Parameter| {
                matches!(it.kind, raddle_kernel::reflect::ParameterKind::Buffer(_))
            };
            let parameters = &kernel.signature().parameters;
            let buffers = (0..parameters.len()).filter(|&index| is_buffer(&parameters[index]));
            arguments.extend(buffers.clone().map(|index| shifts[index].into()));
            let size = |index: usize| match &launch.arguments[index] {
                Argument::Buffer(span) => length(&span.bytes),
                _ => 0,
            };
            arguments.extend(buffers.filter(|_| is_shader).map(|index| size(index).into()));
            kernel = launch.kernel.rebased(self.index)?;
        }
        let part =
            describe(&kernel, launch, slabs, matches!(manner, Manner::InOrder)).args(arguments);
        match launch.kernel.mode {
            Mode::Checked => recorder.launch(&part)?,
            // SAFETY: the program vouched for the whole launch, and the part has every byte that it
            // may touch.
            Mode::Unchecked => unsafe { recorder.launch_unchecked(&part) }?,
        }
        images.iter().try_for_each(|(image, rows)| recorder.copy_block(image, rows))?;
        let take_home = |(index, copy): (usize, Buffer<u8>)| {
            let memory = Arc::new(host_memory(copy.len())?);
            // SAFETY: the memory is new and of this size, and the commands keep it.
            unsafe { recorder.read_raw(&copy.block(copy.len())?, memory.address(), [0; 2]) }?;
            recorder.keep(memory.clone());
            Ok((index, memory))
        };
        scratch.into_iter().map(take_home).collect()
    }

    /// An image over the picture's bytes or, failing that, one that is filled from those rows.
    fn image(
        &self,
        recorder: &mut Recorder,
        picture: &Picture,
    ) -> Result<(Image, Option<raddle_core::Block>)> {
        let rows =
            self.block(&Block::of_picture(picture, [0; 3], picture.in_bytes(picture.size)))?;
        if let Ok(image) = Image::over(&rows, picture.kind, picture.format) {
            return Ok((image, None));
        }
        let image = Image::new(self.device, picture.kind, picture.format, narrow(picture.size))?;
        recorder.copy_block(&rows, &image.block())?;
        Ok((image, Some(rows)))
    }
}

fn untyped(buffer: &Buffer<u8>) -> Region {
    buffer.region().with_element(None)
}

fn host_memory(bytes: usize) -> Result<Memory> {
    Memory::new(bytes).map_err(|_| Error::OutOfMemory { bytes })
}

/// A launch of some slabs, with no arguments yet.
fn describe(
    kernel: &raddle_core::Kernel,
    launch: &Launch,
    slabs: &Range<u64>,
    is_in_order: bool,
) -> raddle_core::Launch {
    let (shape, grid) = (&launch.shape, &launch.shape.grid);
    let size = |sizes: [u64; 3]| Size::from(&narrow(sizes)[..grid.dimensions as usize]);
    let (first, count) = shape.groups(slabs);
    let is_whole = (0..3).all(|d| count[d] == grid.global[d].div_ceil(grid.local[d].into()));
    let signature = kernel.signature();
    // The size that was chosen for it depends on the devices, and so would the order.
    let is_free = is_whole && !signature.observes_groups && signature.required_local_size.is_none();
    let local = if is_in_order && is_free { [1; 3] } else { grid.local.map(u64::from) };
    let mut part = kernel.launch(size(grid.global)).local(size(local));
    if grid.offset != [0; 3] {
        part = part.offset(size(grid.offset));
    }
    if is_whole { part } else { part.groups(size(first), size(count)) }
}

/// Compiles a launch on a member. One with its own memory is shown no buffers, and so compiles the
/// rest of a launch with images when it runs.
pub(super) fn prepare(index: usize, member: &Member, launch: &Launch) -> Result<()> {
    let places = Places { index, device: &member.device, allocations: &[] };
    let (kernel, mut arguments) = (launch.kernel.on[index].clone()?, Vec::new());
    for (argument, parameter) in launch.arguments.iter().zip(&kernel.signature().parameters) {
        arguments.push(match argument {
            Argument::Value(bytes) => raddle_core::Argument::bytes(bytes),
            Argument::Plain(argument) => argument.clone(),
            Argument::Buffer(span) if member.is_at_home => {
                untyped(&places.slice(&span.store, &span.bytes)?).into()
            }
            // A shader's binding is never null.
            Argument::Buffer(_) if parameter.binding.is_some() => {
                untyped(&Buffer::zeroed(&member.device, parameter.least_bytes as usize)?).into()
            }
            Argument::Buffer(_) => raddle_core::Argument::null(),
            Argument::Image(picture) if member.is_at_home => {
                (&places.image(&mut Recorder::new(&member.device), picture)?.0).into()
            }
            Argument::Image(_) => return Ok(()),
        });
    }
    Ok(describe(&kernel, launch, &(0..launch.shape.slabs()), false)
        .args(arguments)
        .prepare(launch.kernel.mode)?)
}

pub(super) fn transfer(member: &Member, transfer: &Transfer) -> Result<CommandBuffer> {
    let Transfer { store, allocation, bytes, direction } = transfer;
    let (buffer, mut recorder) =
        (allocation.buffer(&member.device)?, Recorder::new(&member.device));
    let (first, size) = (bytes.span().start, length(&bytes.span()) as usize);
    let host = match direction {
        Direction::Eviction(memory) => {
            let new = host_memory(size)?;
            memory.get_or_init(|| new).address()
        }
        _ => store.at(first),
    };
    for rows in bytes.rows() {
        let pitches = narrow([rows.pitch, 0]);
        let rows_in = |buffer: &Buffer<u8>, window: &Range<u64>| {
            let rest = buffer.slice((rows.start - window.start) as usize..)?;
            rest.pitched(narrow([rows.length, rows.count]), pitches)
        };
        let block = rows_in(buffer, &allocation.window)?;
        if let Direction::Direct(source) = direction {
            let theirs = source.buffer.get().expect("it has valid bytes, so it has been used");
            recorder.copy_block(&rows_in(theirs, &source.window)?, &block)?;
            continue;
        }
        let host = host.wrapping_add((rows.start - first) as usize);
        // SAFETY: the transfer keeps an eviction's memory. Any other is for a run, whose dispatch
        // keeps the home valid, and which is ordered with all else that writes these bytes. While
        // they are arriving there, nothing reads them.
        unsafe {
            match direction {
                Direction::In => recorder.write_raw(&block, host, pitches)?,
                _ => recorder.read_raw(&block, host, pitches)?,
            }
        }
    }
    Ok(recorder.finish())
}
