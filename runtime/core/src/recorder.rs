//! Recording commands. Each is checked as it is recorded, and never again.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use bytemuck::Pod;
use raddle_kernel::image::Color;
use raddle_mux::Capabilities;

use crate::block::Store;
use crate::callback::{Callback, RecordingId};
use crate::layout::Layout;
use crate::region::host_memory;
use crate::step::{HostBytes, Side, Step};
use crate::{Argument, Block, Device, Error, Mode, Query, Readback, Region, Result};

/// A command buffer that is being recorded. A command that is refused leaves it as it was.
#[derive(Clone)]
pub struct Recorder {
    pub(crate) device: Device,
    pub(crate) steps: Vec<Step>,
    /// Why a callback last failed, if there are any.
    pub(crate) callback_failure: Option<Arc<Mutex<String>>>,
    id: RecordingId,
}

impl Recorder {
    /// An empty list of commands for `device`.
    pub fn new(device: &Device) -> Self {
        static RECORDINGS: AtomicU64 = AtomicU64::new(0);
        let id = RecordingId(RECORDINGS.fetch_add(1, Ordering::Relaxed));
        Self { device: device.clone(), steps: Vec::new(), callback_failure: None, id }
    }

    /// Copies between two regions of one size that do not overlap. The source may be on a
    /// [peer](Device::is_peer_of), as may that of a block between buffers.
    pub fn copy(
        &mut self,
        source: impl Into<Region>,
        destination: impl Into<Region>,
    ) -> Result<()> {
        let (source, destination) = (source.into(), destination.into());
        Error::unless_same_size(source.size(), destination.size())?;
        self.copy_block(&Block::row(source), &Block::row(destination))
    }

    /// Repeats the bytes of `pattern` over `destination`.
    pub fn fill(&mut self, destination: impl Into<Region>, pattern: impl Pod) -> Result<()> {
        self.fill_bytes(destination, bytemuck::bytes_of(&pattern))
    }

    /// Like [`fill`](Self::fill), with a pattern of any length.
    pub fn fill_bytes(&mut self, destination: impl Into<Region>, pattern: &[u8]) -> Result<()> {
        let destination = destination.into();
        if destination.size().checked_rem(pattern.len()) != Some(0) {
            return Err(Error::Pattern { size: destination.size(), pattern: pattern.len() });
        }
        self.device.shares(destination.device(), "the buffer")?;
        self.steps.push(Step::Fill { destination, pattern: pattern.into() });
        Ok(())
    }

    /// Copies between two blocks that share no byte. Either may be in a buffer or in an image. They
    /// have as many slices, rows, and bytes in a row, and two images have one format.
    pub fn copy_block(&mut self, source: &Block, destination: &Block) -> Result<()> {
        source.check_copy_to(destination)?;
        self.transfer(source.into(), destination.into())
    }

    /// Writes `source`, as it is now, over all of `destination`, row after row.
    pub fn write_block<T: Pod>(&mut self, destination: &Block, source: &[T]) -> Result<()> {
        let (layout, size) = (Layout::packed(destination.layout().extent), size_of_val(source));
        Error::unless_same_size(size, layout.bytes())?;
        let copy = Arc::new(host_memory(size)?);
        // SAFETY: the memory is new, and of this size.
        unsafe { copy.address().copy_from_nonoverlapping(source.as_ptr().cast(), size) };
        self.transfer(Side::Host(HostBytes::owned(copy, None), layout), destination.into())
    }

    /// Reads `source` to the host, row after row, each time that the command buffer runs.
    pub fn read_block<T: Pod>(&mut self, source: &Block) -> Result<Readback<T>> {
        let layout = Layout::packed(source.layout().extent);
        let readback = Readback::new(source.length_in::<T>()? * size_of::<T>(), self.id)?;
        self.transfer(source.into(), Side::Host(readback.bytes(), layout))?;
        Ok(readback)
    }

    /// Reads `source` straight into the program's memory, where rows and slices start `pitches`
    /// bytes apart.
    ///
    /// # Safety
    /// Each time that the command runs, those rows are valid for writes, are no part of `source`,
    /// and nothing else touches them.
    pub unsafe fn read_raw(
        &mut self,
        source: &Block,
        destination: *mut u8,
        pitches: [usize; 2],
    ) -> Result<()> {
        let layout = Layout::pitched(source.layout().extent, pitches, isize::MAX as usize)?;
        // SAFETY: the caller vouches for the rows.
        let host = Side::Host(unsafe { HostBytes::borrowed(destination) }, layout);
        self.transfer(source.into(), host)
    }

    /// The reverse of [`read_raw`](Self::read_raw). `source` is read when the command runs.
    ///
    /// # Safety
    /// Each time that it does, those rows are valid for reads, are no part of `destination`, and
    /// nothing changes them.
    pub unsafe fn write_raw(
        &mut self,
        destination: &Block,
        source: *const u8,
        pitches: [usize; 2],
    ) -> Result<()> {
        let layout = Layout::pitched(destination.layout().extent, pitches, isize::MAX as usize)?;
        // SAFETY: the caller vouches for the rows, and the command only reads them.
        let host = Side::Host(unsafe { HostBytes::borrowed(source.cast_mut()) }, layout);
        self.transfer(host, destination.into())
    }

    /// Holds `owner` until the command buffer and its submissions are gone. It is dropped on any
    /// thread, perhaps the device's, so dropping it must not wait for work.
    pub fn keep(&mut self, owner: Arc<dyn Send + Sync>) {
        self.steps.push(Step::Keep { _owner: owner });
    }

    /// Sets each texel of a block of an image, as a kernel would that wrote `color` to it.
    pub fn fill_image(&mut self, destination: &Block, color: impl Into<Color>) -> Result<()> {
        let Store::Image { image, origin } = destination.store().clone() else {
            let problem = "it is in a buffer, and so has no colours; use `fill`".into();
            return Err(Error::Block { problem });
        };
        self.device.shares(image.device(), "the image")?;
        let (format, color) = (image.format(), color.into());
        let Some(texel) = format.encode(color) else {
            let problem = format!(
                "it is {format}, so its colours are {}, but {} were given",
                format.class(),
                color.class()
            );
            return Err(Error::Image { problem });
        };
        let extent = destination.extent();
        self.steps.push(Step::FillImage { image, origin, extent, texel: texel.into() });
        Ok(())
    }

    /// Gives a new argument at `index` to the launch that was recorded `nth`, from 0. That launch
    /// is checked from now on, even if it was not.
    pub fn set_argument(
        &mut self,
        nth: usize,
        index: usize,
        argument: impl Into<Argument>,
    ) -> Result<()> {
        self.change_launch(nth, index, argument.into(), Mode::Checked)
    }

    /// Like [`set_argument`](Self::set_argument), but the launch is unchecked from now on.
    ///
    /// # Safety
    /// As for [`launch_unchecked`](Self::launch_unchecked), with all the arguments that the launch
    /// has when it runs.
    pub unsafe fn set_argument_unchecked(
        &mut self,
        nth: usize,
        index: usize,
        argument: impl Into<Argument>,
    ) -> Result<()> {
        self.change_launch(nth, index, argument.into(), Mode::Unchecked)
    }

    /// Calls `function` on some thread, after the commands before it and before those after it. If
    /// it fails or panics, so does the submission, with [`Error::Callback`].
    ///
    /// The device may do nothing else meanwhile. So the function may submit work and signal
    /// semaphores, but a call that would wait for work gives [`Error::InCallback`]. To see data,
    /// it uses a [`Readback`] or a [`Query`] that was recorded here before it.
    pub fn call<F>(&mut self, function: F) -> Result<()>
    where
        F: Fn() -> Result<(), Box<dyn std::error::Error>> + Send + Sync + 'static,
    {
        let cure = "split the command buffer, and wait for the first part";
        self.device.require(
            Capabilities::CALLBACKS,
            "call the host from a command buffer",
            cure,
        )?;
        let failure = self.callback_failure.get_or_insert_default().clone();
        let callback = Callback { function: Box::new(function), recording: self.id, failure };
        self.steps.push(Step::Callback(Arc::new(callback)));
        Ok(())
    }

    /// Reads the device's clock, in nanoseconds from a start of its own, after the commands before
    /// it and before those after it.
    pub fn timestamp(&mut self) -> Result<Query> {
        let cure = "time the submission from the host";
        self.device.require(Capabilities::TIMESTAMPS, "read its clock", cure)?;
        self.query(0)
    }

    /// Reads one of the [`Device::counters`] in the same way. It counts all the device's work, so
    /// take the difference of two.
    pub fn counter(&mut self, name: &str) -> Result<Query> {
        self.device.require(Capabilities::COUNTERS, "count its work", "use another device")?;
        let names = self.device.counters()?.iter().map(|counter| &counter.name);
        match names.clone().position(|known| known == name) {
            Some(index) => self.query(index as u32 + 1),
            None => {
                Err(Error::NoSuchCounter { name: name.into(), known: names.cloned().collect() })
            }
        }
    }

    /// Copies between sides of one extent that share no byte, and are not both the host's.
    pub(crate) fn transfer(&mut self, source: Side, destination: Side) -> Result<()> {
        let is_from_peer = (source.buffer_device().zip(destination.buffer_device()))
            .is_some_and(|(owner, _)| self.device.is_peer_of(owner));
        for side in [&source, &destination].into_iter().skip(is_from_peer.into()) {
            if let Side::Device(block) = side {
                let is_image = matches!(block.store(), Store::Image { .. });
                let what = if is_image { "the image" } else { "the buffer" };
                self.device.shares(block.device(), what)?;
            }
        }
        self.steps.push(Step::Copy { source, destination });
        Ok(())
    }

    fn change_launch(&mut self, nth: usize, index: usize, new: Argument, mode: Mode) -> Result<()> {
        let mut launches = 0;
        for step in &mut self.steps {
            if let Step::Launch(launch) = step {
                if launches == nth {
                    *launch = launch.with_argument(index, new, mode)?;
                    return Ok(());
                }
                launches += 1;
            }
        }
        Err(Error::NoSuchLaunch { nth, launches })
    }

    fn query(&mut self, counter: u32) -> Result<Query> {
        let readback = Readback::new(size_of::<u64>(), self.id)?;
        self.steps.push(Step::Query { counter, destination: readback.bytes() });
        Ok(Query(readback))
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Recorder({} commands for {})", self.steps.len(), self.device)
    }
}
