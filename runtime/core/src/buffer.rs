//! Typed memory on a device.

use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};
use std::slice;

use bytemuck::Pod;
use raddle_mux::{Capabilities, Flush, MemoryKind};

use crate::number::element_type;
use crate::region::{ALIGNMENT, host_vector};
use crate::{Argument, Block, Device, Error, Readback, Recorder, Region, Result, Size};

/// Elements in a device's memory. Clones and slices share that memory, which lives until they and
/// all work on it are gone.
///
/// Its methods and [`Launch::run`](crate::Launch::run) take effect in the order of the calls. If a
/// launch fails and nothing waits for it, the next use of each of its buffers fails with the cause.
#[derive(Clone)]
pub struct Buffer<T> {
    region: Region,
    element: PhantomData<fn() -> T>,
}

impl<T: Pod> Buffer<T> {
    /// A buffer of `length` zeros, in the memory that is quickest for the device's kernels. On a
    /// CPU, large ones take memory only as they are touched.
    pub fn zeroed(device: &Device, length: usize) -> Result<Self> {
        let unified = device.has(Capabilities::HOST_VISIBLE | Capabilities::UNIFIED_MEMORY);
        let kind = if unified { MemoryKind::HostVisible } else { MemoryKind::DeviceLocal };
        Self::zeroed_in(device, length, kind)
    }

    /// A buffer of `length` zeros, in this kind of memory.
    pub fn zeroed_in(device: &Device, length: usize, kind: MemoryKind) -> Result<Self> {
        Self::over(Region::allocate(device, Self::bytes(length), kind)?)
    }

    /// A buffer in the very memory of `elements`, or a copy if the device cannot wrap memory.
    /// [`into_vec`](Self::into_vec) gives it back.
    pub fn wrap(device: &Device, mut elements: Vec<T>) -> Result<Self>
    where
        T: Send + Sync,
    {
        if !device.has(Capabilities::WRAPPING) {
            return Self::from_slice(device, &elements);
        }
        // SAFETY: the vector's elements stay where they are, and only the buffer can reach them.
        unsafe { Self::wrap_raw(device, elements.as_mut_ptr(), elements.len(), elements) }
    }

    /// A buffer in the program's own memory. `owner` is dropped, on any thread, once the buffer
    /// and all work on it are gone.
    ///
    /// # Safety
    /// The `length` elements from `first` on are initialized, and valid for reads and writes until
    /// then. Nothing else touches them, another buffer included, while they are mapped or work
    /// uses them.
    pub unsafe fn wrap_raw(
        device: &Device,
        first: *mut T,
        length: usize,
        owner: impl Send + Sync + 'static,
    ) -> Result<Self> {
        // SAFETY: the conditions are the same.
        Self::over(unsafe {
            Region::wrap(device, first.cast(), Self::bytes(length), Box::new(owner))
        }?)
    }

    fn bytes(length: usize) -> u128 {
        length as u128 * size_of::<T>() as u128
    }

    /// A buffer that holds a copy of `elements`.
    pub fn from_slice(device: &Device, elements: &[T]) -> Result<Self> {
        let buffer = Self::zeroed(device, elements.len())?;
        buffer.write(0, elements)?;
        Ok(buffer)
    }

    fn over(region: Region) -> Result<Self> {
        let (size, align) = (size_of::<T>(), align_of::<T>());
        let problem = if size == 0 {
            "it has no size".into()
        } else if align > ALIGNMENT {
            format!("it is aligned to {align} bytes, but buffers only to {ALIGNMENT}")
        } else if !region.size().is_multiple_of(size) {
            format!("{} bytes are not a whole number of elements of {size}", region.size())
        } else if !region.position().is_multiple_of(align) {
            format!(
                "the slice starts at byte {}, which is no multiple of {align}",
                region.position()
            )
        } else {
            return Ok(Self {
                region: region.with_element(element_type::<T>()),
                element: PhantomData,
            });
        };
        Err(Error::Element { element: type_name::<T>(), problem })
    }

    /// The device that it is on.
    pub fn device(&self) -> &Device {
        self.region.device()
    }

    /// The kind of memory that it is in.
    pub fn memory_kind(&self) -> MemoryKind {
        self.region.memory_kind()
    }

    /// How many elements it has.
    pub fn len(&self) -> usize {
        self.region.size() / size_of::<T>()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Its bytes, with no Rust type.
    pub fn region(&self) -> Region {
        self.region.clone()
    }

    /// Some of its elements, in the same memory. A checked launch stays within the slice.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start as u128,
            Bound::Excluded(&start) => start as u128 + 1,
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end as u128 + 1,
            Bound::Excluded(&end) => end as u128,
            Bound::Unbounded => self.len() as u128,
        };
        Ok(Self { region: self.part(start, end)?, element: PhantomData })
    }

    fn part(&self, start: u128, end: u128) -> Result<Region> {
        if start > end || end > self.len() as u128 {
            return Err(Error::Range { start, end, length: self.len() });
        }
        Ok(self.region.part(start as usize * size_of::<T>()..end as usize * size_of::<T>()))
    }

    /// Its first elements as a 1-D, 2-D or 3-D array of this shape, with no gaps between rows.
    pub fn block(&self, shape: impl Into<Size>) -> Result<Block> {
        Block::of_buffer(&self.region, size_of::<T>(), shape.into(), None)
    }

    /// Like [`block`](Self::block), with rows and slices that start `pitches` elements apart.
    pub fn pitched(&self, extent: impl Into<Size>, pitches: [usize; 2]) -> Result<Block> {
        Block::of_buffer(&self.region, size_of::<T>(), extent.into(), Some(pitches))
    }

    /// The same memory as elements of another type.
    pub fn cast<U: Pod>(&self) -> Result<Buffer<U>> {
        Buffer::over(self.region())
    }

    /// A copy of its elements.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut elements = host_vector::<T>(self.len())?;
        // SAFETY: the vector has room for the region, and any bits are a valid `T`.
        unsafe {
            self.region.read(elements.as_mut_ptr().cast())?;
            elements.set_len(self.len());
        }
        Ok(elements)
    }

    /// The vector that was [wrapped](Self::wrap), if this is all of it and no clone, slice, launch
    /// or command buffer still holds it. Otherwise, a copy of its elements.
    pub fn into_vec(self) -> Result<Vec<T>> {
        if self.region.address().is_some() {
            self.map(|_| ())?;
        }
        self.region.into_wrapped().or_else(|region| Self { region, element: PhantomData }.to_vec())
    }

    /// Copies its elements from `start` on into all of `destination`.
    pub fn read(&self, start: usize, destination: &mut [T]) -> Result<()> {
        let part = self.part(start as u128, start as u128 + destination.len() as u128)?;
        // SAFETY: the sizes are equal. If the slice were mapped from the part, mapping would fail.
        unsafe { part.read(destination.as_mut_ptr().cast()) }
    }

    /// Copies `source` over its elements from `start` on.
    pub fn write(&self, start: usize, source: &[T]) -> Result<()> {
        let part = self.part(start as u128, start as u128 + source.len() as u128)?;
        // SAFETY: the sizes are equal.
        unsafe { part.write(source.as_ptr().cast()) }
    }

    /// Sets every element to `value`.
    pub fn fill(&self, value: T) -> Result<()> {
        Recorder::perform(self.device(), |recorder| recorder.fill(self, value))
    }

    /// Calls `visit` with its elements: in place, or with a copy if its memory is device-local.
    ///
    /// While elements are mapped in place, no work uses the buffer or any slice of it. Work from
    /// other threads waits, and work from this one is refused with [`Error::Mapped`].
    pub fn map<R>(&self, visit: impl FnOnce(&[T]) -> R) -> Result<R> {
        // SAFETY: the bytes are aligned, initialized and not written while they are mapped.
        self.region.map(false, |at| visit(unsafe { slice::from_raw_parts(at.cast(), self.len()) }))
    }

    /// Like [`map`](Self::map), but `visit` may change the elements.
    pub fn map_mut<R>(&self, visit: impl FnOnce(&mut [T]) -> R) -> Result<R> {
        // SAFETY: the bytes are aligned, initialized and ours alone while they are mapped.
        self.region
            .map(true, |at| visit(unsafe { slice::from_raw_parts_mut(at.cast(), self.len()) }))
    }

    /// Where the host finds its first element, for as long as its memory lives. In
    /// [`Shared`](MemoryKind::Shared) memory, kernels find it there too.
    ///
    /// To use the address outside [`map`](Self::map), wait for all work on the buffer, and
    /// [`flush`](Self::flush) it.
    pub fn address(&self) -> Result<*mut T> {
        self.region.address().map(<*mut u8>::cast).ok_or(Error::DeviceLocal)
    }

    /// Lets the host or the device see what the other has written at its
    /// [`address`](Self::address). Mapping, reading and writing do this by themselves.
    ///
    /// # Safety
    /// Meanwhile no work uses these elements, and no other thread has them mapped.
    pub unsafe fn flush(&self, to: Flush) -> Result<()> {
        self.address()?;
        // SAFETY: the host can map it, and the caller vouches for the rest.
        unsafe { self.region.flush(to) }
    }
}

impl<T: Pod> From<&Buffer<T>> for Region {
    fn from(buffer: &Buffer<T>) -> Self {
        buffer.region()
    }
}

impl<T: Pod> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer([{}; {}] on {})", type_name::<T>(), self.len(), self.device())
    }
}

impl<T: Pod> From<&Buffer<T>> for Argument {
    fn from(buffer: &Buffer<T>) -> Self {
        buffer.region().into()
    }
}

impl Recorder {
    /// Writes `source`, as it is now, over all of `destination`.
    pub fn write<T: Pod>(&mut self, destination: &Buffer<T>, source: &[T]) -> Result<()> {
        self.write_block(&Block::row(destination.region()), source)
    }

    /// Reads `source` to the host, each time that the command buffer runs.
    pub fn read<T: Pod>(&mut self, source: &Buffer<T>) -> Result<Readback<T>> {
        self.read_block(&Block::row(source.region()))
    }
}
