//! The host's ways to what is on a device. Each has ended when it returns.

use bytemuck::Pod;
use raddle_mux::Flush;

use crate::layout::Layout;
use crate::region::{host_memory, host_vector};
use crate::step::{HostBytes, Side};
use crate::{Block, Device, Error, Recorder, Region, Result, callback};

impl Recorder {
    /// Runs the commands that `record` gives, in the order of the program's calls. They have ended,
    /// or will never begin, when it returns.
    pub(crate) fn perform(
        device: &Device,
        record: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        callback::check_may_block()?;
        let mut recorder = Self::new(device);
        record(&mut recorder)?;
        device.queue().run(recorder.finish())?.wait()
    }
}

impl Region {
    /// Calls `visit` with the address of its bytes, aligned as on the device. It may read them
    /// and, if `writes`, has them to itself.
    pub(crate) fn map<R>(&self, writes: bool, visit: impl FnOnce(*mut u8) -> R) -> Result<R> {
        if let Some(address) = self.address() {
            let _mapping = self.usage().map(self.bytes(), writes)?;
            // SAFETY: the mapping keeps work away.
            unsafe { self.flush(Flush::ToHost) }?;
            let result = visit(address);
            if writes {
                // SAFETY: as above.
                unsafe { self.flush(Flush::ToDevice) }?;
            }
            return Ok(result);
        }
        let copy = host_memory(self.size())?;
        // SAFETY: the copy has the region's size, and is ours alone.
        unsafe { self.read(copy.address()) }?;
        let result = visit(copy.address());
        if writes {
            // SAFETY: as above.
            unsafe { self.write(copy.address()) }?;
        }
        Ok(result)
    }

    /// # Safety
    /// `destination` is valid for writes of the region's size, and is not mapped from it.
    pub(crate) unsafe fn read(&self, destination: *mut u8) -> Result<()> {
        if self.address().is_some() {
            // SAFETY: both hold this many bytes, and are apart.
            return self.map(false, |from| unsafe {
                from.copy_to_nonoverlapping(destination, self.size())
            });
        }
        // SAFETY: the conditions are the same.
        unsafe { self.transfer(destination, Flush::ToHost) }
    }

    /// # Safety
    /// `source` is valid for reads of the region's size.
    pub(crate) unsafe fn write(&self, source: *const u8) -> Result<()> {
        if self.address().is_some() {
            // SAFETY: both hold this many bytes. No other mapping overlaps one that writes.
            return self
                .map(true, |to| unsafe { to.copy_from_nonoverlapping(source, self.size()) });
        }
        // SAFETY: the conditions are the same.
        unsafe { self.transfer(source.cast_mut(), Flush::ToDevice) }
    }

    /// Copies it to or from the host's memory with a command.
    ///
    /// # Safety
    /// `address` is valid for that, for the region's size.
    unsafe fn transfer(&self, address: *mut u8, to: Flush) -> Result<()> {
        // SAFETY: the command has ended when `perform` returns.
        let bytes = unsafe { HostBytes::borrowed(address) };
        let block = Block::row(self.clone());
        let (host, device) = (Side::Host(bytes, block.layout()), Side::Device(block));
        Recorder::perform(self.device(), |recorder| match to {
            Flush::ToHost => recorder.transfer(device, host),
            Flush::ToDevice => recorder.transfer(host, device),
        })
    }
}

impl Block {
    /// A copy of its bytes, row after row, as elements of `T`.
    pub fn to_vec<T: Pod>(&self) -> Result<Vec<T>> {
        let length = self.length_in::<T>()?;
        let mut elements = host_vector(length)?;
        elements.resize(length, T::zeroed());
        self.read(&mut elements)?;
        Ok(elements)
    }

    /// Copies its bytes, row after row, into all of `destination`.
    pub fn read<T: Pod>(&self, destination: &mut [T]) -> Result<()> {
        Error::unless_same_size(self.layout().bytes(), size_of_val(destination))?;
        self.read_to(bytemuck::cast_slice_mut(destination), Layout::packed(self.layout().extent))
    }

    /// Copies `source` over all of it, row after row.
    pub fn write<T: Pod>(&self, source: &[T]) -> Result<()> {
        Error::unless_same_size(size_of_val(source), self.layout().bytes())?;
        self.write_from(bytemuck::cast_slice(source), Layout::packed(self.layout().extent))
    }

    /// Like [`read`](Self::read), into rows and slices that are `pitches` elements of `T` apart.
    pub fn read_pitched<T: Pod>(&self, destination: &mut [T], pitches: [usize; 2]) -> Result<()> {
        let layout = self.host_layout(destination, pitches)?;
        self.read_to(bytemuck::cast_slice_mut(destination), layout)
    }

    /// Like [`write`](Self::write), from rows and slices that are `pitches` elements of `T` apart.
    pub fn write_pitched<T: Pod>(&self, source: &[T], pitches: [usize; 2]) -> Result<()> {
        self.write_from(bytemuck::cast_slice(source), self.host_layout(source, pitches)?)
    }

    fn host_layout<T>(&self, elements: &[T], pitches: [usize; 2]) -> Result<Layout> {
        let pitches = pitches.map(|pitch| pitch.saturating_mul(size_of::<T>()));
        Layout::pitched(self.layout().extent, pitches, size_of_val(elements))
    }

    fn read_to(&self, bytes: &mut [u8], layout: Layout) -> Result<()> {
        // SAFETY: the layout fits the bytes, and the command has ended when `perform` returns.
        let host = Side::Host(unsafe { HostBytes::borrowed(bytes.as_mut_ptr()) }, layout);
        Recorder::perform(self.device(), |recorder| recorder.transfer(self.into(), host))
    }

    fn write_from(&self, bytes: &[u8], layout: Layout) -> Result<()> {
        // SAFETY: as in `read_to`, and the command only reads the bytes.
        let host = Side::Host(unsafe { HostBytes::borrowed(bytes.as_ptr().cast_mut()) }, layout);
        Recorder::perform(self.device(), |recorder| recorder.transfer(host, self.into()))
    }
}
