//! Commands, as plain data with the same layout in Rust and in C.

use std::ffi::c_void;

use crate::{BufferHandle, ImageHandle, KernelHandle, List, Sampler, SemaphoreHandle};

/// One step of a command buffer. No command has size 0.
///
/// A target is given a newer kind of command only if it declares the capability for it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[repr(C, u32)]
pub enum Command<'a> {
    /// Copies from a buffer to the host's memory.
    Read {
        /// The bytes to copy.
        source: Region,
        /// Room for them, at any alignment, valid until the command buffer is destroyed.
        destination: *mut u8,
    } = 0,
    /// Copies from the host's memory to a buffer.
    Write {
        /// The bytes, at any alignment, valid until the command buffer is destroyed.
        source: *const u8,
        /// Where they go.
        destination: Region,
    } = 1,
    /// Copies between two regions of one size that do not overlap.
    Copy {
        /// The bytes to copy, which may be a [peer's](crate::Capabilities::PEER_COPIES).
        source: Region,
        /// Where they go.
        destination: Region,
    } = 2,
    /// Repeats a pattern from the first byte of a region, which may start at any offset.
    Fill {
        /// A whole number of patterns.
        destination: Region,
        /// One byte or more.
        pattern: List<'a, u8>,
    } = 3,
    /// Runs a kernel.
    Launch(Launch<'a>) = 4,
    /// Copies a block of rows and slices, and touches no byte between them. The two blocks share
    /// no byte, and at most one is the host's.
    ///
    /// With an image on either side it needs [`IMAGES`](crate::Capabilities::IMAGES), and two
    /// images have one format. Otherwise it needs
    /// [`BLOCK_COPIES`](crate::Capabilities::BLOCK_COPIES).
    CopyBlock {
        /// The block to copy. Between buffers, it may be that of a
        /// [peer](crate::Capabilities::PEER_COPIES) that copies blocks too.
        source: Place,
        /// Where it goes.
        destination: Place,
        /// The length of a row, the rows of a slice, and the slices. A row is measured in texels
        /// if either side is an image, or else in bytes.
        extent: [u64; 3],
    } = 5,
    /// Sets a block of texels. Needs [`IMAGES`](crate::Capabilities::IMAGES).
    FillImage {
        /// The image.
        image: ImageHandle,
        /// The block's first texel.
        origin: [u64; 3],
        /// The block's size in texels.
        extent: [u64; 3],
        /// The bytes of one texel, in the image's format.
        texel: List<'a, u8>,
    } = 6,
    /// Calls the host, after the commands before it have ended and before those after it begin.
    /// Needs [`CALLBACKS`](crate::Capabilities::CALLBACKS).
    Callback(Callback) = 7,
    /// Reads a counter, after the commands before it have ended and before those after it begin.
    Query {
        /// 0 for the device's clock in nanoseconds, which never falls and needs
        /// [`TIMESTAMPS`](crate::Capabilities::TIMESTAMPS). Or else the number, from 1, of a line
        /// of [`Target::counters`](crate::Target::counters).
        counter: u32,
        /// Aligned room in the host's memory, valid until the command buffer is destroyed. It is
        /// written before the next callback, or else before the dispatch is finished.
        destination: *mut u64,
    } = 8,
}

/// Where a block starts, and how it is laid out. The block lies within it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[repr(C, u32)]
pub enum Place {
    /// The host's memory.
    Host {
        /// The first byte, at any alignment, valid until the command buffer is destroyed.
        address: *mut u8,
        /// As in [`Pitched`].
        pitches: [u64; 2],
    } = 0,
    /// A buffer.
    Buffer(Pitched) = 1,
    /// An image.
    Image {
        /// The image.
        image: ImageHandle,
        /// The first texel.
        origin: [u64; 3],
    } = 2,
}

/// Rows and slices in a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Pitched {
    /// From the first byte of the first row to the last byte of the last.
    pub region: Region,
    /// The bytes from one row to the next, which is no less than a row; and from one slice to the
    /// next, which is no less than that many times the rows.
    pub pitches: [u64; 2],
}

/// A function of the host's, valid until the command buffer is destroyed.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Callback {
    /// Passed to `call`.
    pub context: *const c_void,
    /// Called on any thread, with no lock held: it may call the target again, but does not wait
    /// for work. If it returns `false`, the command fails with
    /// [`Callback`](crate::ErrorKind::Callback).
    pub call: unsafe extern "C" fn(context: *const c_void) -> bool,
}

/// Bytes that lie within a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Region {
    /// The buffer.
    pub buffer: BufferHandle,
    /// The first byte's distance from the buffer's start.
    pub offset: u64,
    /// How many bytes.
    pub size: u64,
}

/// A kernel, its work-items and its arguments.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Launch<'a> {
    /// The kernel.
    pub kernel: KernelHandle,
    /// The work-items, within the device's limits.
    pub grid: Grid,
    /// One for each parameter, of the kind and size that it asks for.
    pub arguments: List<'a, Argument<'a>>,
    /// The [`Shared`](crate::MemoryKind::Shared) memory that it reaches by address, rather than
    /// through a buffer argument. It is empty for a checked or a built-in kernel.
    pub reached: List<'a, Region>,
}

/// The work-items of a launch, and the work-groups among them to run. Every work-item function
/// answers for the whole grid. No size or count is 0; unused dimensions have size 1 and offset 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Grid {
    /// 1, 2 or 3.
    pub dimensions: u32,
    /// Work-items in a group. Where it does not divide `global`, the last group is short.
    pub local: [u32; 3],
    /// Work-items in the whole grid. Their product is below 2⁶³.
    pub global: [u64; 3],
    /// The global id of the first work-item.
    pub offset: [u64; 3],
    /// The first group to run.
    pub first_group: [u64; 3],
    /// How many groups to run.
    pub group_count: [u64; 3],
}

/// One argument of a kernel.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[repr(C, u32)]
pub enum Argument<'a> {
    /// The bytes of a value, padding included, at any alignment.
    Value(List<'a, u8>) = 0,
    /// A pointer to a region, which may be empty and may overlap that of another argument.
    Buffer(Region) = 1,
    /// A null pointer.
    Null = 2,
    /// This many bytes of local memory for each group; not 0.
    Local(u64) = 3,
    /// An image of the parameter's kind, in a format that allows its access.
    Image(ImageHandle) = 4,
    /// A sampler.
    Sampler(Sampler) = 5,
    /// A pointer into [`Launch::reached`] or, with
    /// [`SYSTEM_ADDRESSES`](crate::Capabilities::SYSTEM_ADDRESSES), into any of the host's memory.
    /// It is not null, and no checked or built-in kernel is given one.
    Address(*mut u8) = 6,
}

// These are the strides of arrays that cross the ABI. A new kind that needs more room must point
// to its data.
const _: () = assert!(size_of::<Command<'_>>() == 160 && size_of::<Argument<'_>>() == 32);

/// The moment at which a semaphore reaches a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Point {
    /// The semaphore.
    pub semaphore: SemaphoreHandle,
    /// The value, which is not 0.
    pub value: u64,
}

/// The value of one specialization constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Specialization {
    /// Its `SpecId`.
    pub id: u32,
    /// Its bits, with zeros above its width.
    pub bits: u64,
}

/// What to show of a compiled kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(u32)]
pub enum Listing {
    /// A few lines on how it runs, such as its vector width or the reason for none.
    Summary = 0,
    /// Its intermediate form, as it is last seen.
    Ir = 1,
    /// Its machine code, as text.
    Assembly = 2,
}
