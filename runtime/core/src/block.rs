//! Rectangles and boxes within buffers and images.

use std::array::from_fn;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::Pod;
use raddle_mux::{Pitched, Place};

use crate::region::host_vector;
use crate::step::{HostBytes, Side};
use crate::usage::Usage;
use crate::{Device, Error, Image, Recorder, Region, Result, Size};

/// Rows and slices of a [`Buffer`](crate::Buffer) or an [`Image`], which it keeps alive. It is
/// measured in the buffer's elements or the image's texels, with the first dimension along a row.
#[derive(Clone)]
pub struct Block {
    store: Store,
    layout: Layout,
    /// The size of an element or a texel.
    unit: usize,
}

#[derive(Clone)]
pub(crate) enum Store {
    /// From the block's first byte to its last.
    Buffer(Region),
    Image {
        image: Image,
        origin: [usize; 3],
    },
}

/// Rows in memory, which rise and do not overlap.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    /// The bytes of a row, the rows of a slice, and the slices.
    pub extent: [usize; 3],
    /// The bytes from one row to the next, and from one slice to the next.
    pub pitches: [usize; 2],
}

impl Layout {
    pub fn packed(extent: [usize; 3]) -> Self {
        Self { extent, pitches: [extent[0], extent[0].saturating_mul(extent[1])] }
    }

    /// Checks that rows with these pitches fit in `room` bytes. A pitch that is never used may be
    /// anything.
    pub fn pitched(extent: [usize; 3], [row, slice]: [usize; 2], room: usize) -> Result<Self> {
        let row = if extent[1] > 1 { row } else { extent[0] };
        let least_slice = row.saturating_mul(extent[1]);
        let slice = if extent[2] > 1 { slice } else { least_slice };
        let layout = Self { extent, pitches: [row, slice] };
        let problem = if row < extent[0] {
            format!("its rows of {} bytes are only {row} apart; use a larger pitch", extent[0])
        } else if slice < least_slice {
            format!("its slices of {least_slice} bytes are only {slice} apart; use a larger pitch")
        } else if layout.span() > room {
            format!("it spans {} bytes, but there are only {room}", layout.span())
        } else {
            return Ok(layout);
        };
        Err(Error::Block { problem })
    }

    pub fn bytes(&self) -> usize {
        self.extent.iter().fold(1, |bytes, &size| bytes.saturating_mul(size))
    }

    /// The bytes from the first to the last.
    pub fn span(&self) -> usize {
        let [row, rows, slices] = self.extent;
        if self.bytes() == 0 { 0 } else { self.offset([row, rows - 1, slices - 1]) }
    }

    pub fn is_packed(&self) -> bool {
        self.span() == self.bytes()
    }

    pub fn rows(self) -> impl Iterator<Item = Range<usize>> {
        let [row, rows, slices] = self.extent;
        let starts = (0..slices).flat_map(move |z| (0..rows).map(move |y| self.offset([0, y, z])));
        starts.map(move |start| start..start + row)
    }

    pub fn raw_pitches(&self) -> [u64; 2] {
        self.pitches.map(|pitch| pitch as u64)
    }

    fn offset(&self, [x, y, z]: [usize; 3]) -> usize {
        let [row, slice] = self.pitches;
        x.saturating_add(y.saturating_mul(row)).saturating_add(z.saturating_mul(slice))
    }
}

/// Three components, with `unused` for those that `size` lacks.
fn components(what: &str, size: Size, unused: usize) -> Result<[usize; 3]> {
    let problem = || format!("its {what} is {size}; give 1 to 3 numbers");
    size.padded(unused).ok_or_else(|| Error::Block { problem: problem() })
}

fn in_bytes([x, y, z]: [usize; 3], unit: usize) -> [usize; 3] {
    [x.saturating_mul(unit), y, z]
}

impl Block {
    /// Elements of `unit` bytes from the start of `region`, packed unless there are `pitches`.
    pub(crate) fn of_buffer(
        region: &Region,
        unit: usize,
        extent: Size,
        pitches: Option<[usize; 2]>,
    ) -> Result<Self> {
        let extent = in_bytes(components("extent", extent, 1)?, unit);
        let pitches = pitches.map(|pitches| pitches.map(|pitch| pitch.saturating_mul(unit)));
        let pitches = pitches.unwrap_or(Layout::packed(extent).pitches);
        let layout = Layout::pitched(extent, pitches, region.size())?;
        Ok(Self { store: Store::Buffer(region.part(0..layout.span())), layout, unit })
    }

    /// All of `region`, as one row of bytes.
    pub(crate) fn row(region: Region) -> Self {
        Self {
            layout: Layout::packed([region.size(), 1, 1]),
            store: Store::Buffer(region),
            unit: 1,
        }
    }

    /// All of `image`, whose texels have this layout as far as overlaps go.
    pub(crate) fn of_image(image: Image, layout: Layout) -> Self {
        Self { unit: image.format().size(), store: Store::Image { image, origin: [0; 3] }, layout }
    }

    /// The device that it is on.
    pub fn device(&self) -> &Device {
        match &self.store {
            Store::Buffer(region) => region.device(),
            Store::Image { image, .. } => image.device(),
        }
    }

    /// The elements or texels of a row, the rows of a slice, and the slices.
    pub fn extent(&self) -> [usize; 3] {
        let [row, rows, slices] = self.layout.extent;
        [row / self.unit, rows, slices]
    }

    /// The block of `extent` that starts at `origin` within this one.
    pub fn part(&self, origin: impl Into<Size>, extent: impl Into<Size>) -> Result<Self> {
        let origin = components("origin", origin.into(), 0)?;
        let (extent, whole) = (components("extent", extent.into(), 1)?, self.extent());
        if (0..3).any(|d| origin[d].checked_add(extent[d]).is_none_or(|end| end > whole[d])) {
            let problem = format!("{extent:?} from {origin:?} on does not lie within {whole:?}");
            return Err(Error::Block { problem });
        }
        let layout = Layout { extent: in_bytes(extent, self.unit), ..self.layout };
        let store = match &self.store {
            Store::Buffer(region) if layout.span() == 0 => Store::Buffer(region.part(0..0)),
            Store::Buffer(region) => {
                let start = self.layout.offset(in_bytes(origin, self.unit));
                Store::Buffer(region.part(start..start + layout.span()))
            }
            Store::Image { image, origin: base } => {
                Store::Image { image: image.clone(), origin: from_fn(|d| base[d] + origin[d]) }
            }
        };
        Ok(Self { store, layout, unit: self.unit })
    }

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
        Error::unless_same_size(self.layout.bytes(), size_of_val(destination))?;
        self.read_to(bytemuck::cast_slice_mut(destination), Layout::packed(self.layout.extent))
    }

    /// Copies `source` over all of it, row after row.
    pub fn write<T: Pod>(&self, source: &[T]) -> Result<()> {
        Error::unless_same_size(size_of_val(source), self.layout.bytes())?;
        self.write_from(bytemuck::cast_slice(source), Layout::packed(self.layout.extent))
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
        Layout::pitched(self.layout.extent, pitches, size_of_val(elements))
    }

    fn read_to(&self, bytes: &mut [u8], layout: Layout) -> Result<()> {
        // SAFETY: the layout fits the bytes, and the command has ended when `perform` returns.
        let host = Side::Host(unsafe { HostBytes::borrowed(bytes.as_mut_ptr()) }, layout);
        Recorder::perform(self.device(), |recorder| recorder.transfer(self.side(), host))
    }

    fn write_from(&self, bytes: &[u8], layout: Layout) -> Result<()> {
        // SAFETY: as in `read_to`, and the command only reads the bytes.
        let host = Side::Host(unsafe { HostBytes::borrowed(bytes.as_ptr().cast_mut()) }, layout);
        Recorder::perform(self.device(), |recorder| recorder.transfer(host, self.side()))
    }

    /// How many elements of `T` its bytes make.
    pub(crate) fn length_in<T>(&self) -> Result<usize> {
        let (bytes, size) = (self.layout.bytes(), size_of::<T>());
        if bytes.checked_rem(size) == Some(0) {
            return Ok(bytes / size);
        }
        let problem = format!("{bytes} bytes are not a whole number of elements of {size}");
        Err(Error::Element { element: std::any::type_name::<T>(), problem })
    }

    pub(crate) fn store(&self) -> &Store {
        &self.store
    }

    pub(crate) fn layout(&self) -> Layout {
        self.layout
    }

    pub(crate) fn side(&self) -> Side {
        Side::Device(self.clone())
    }

    pub(crate) fn usage(&self) -> &Arc<Usage> {
        match &self.store {
            Store::Buffer(region) => region.usage(),
            Store::Image { image, .. } => image.usage(),
        }
    }

    pub(crate) fn place(&self) -> Place {
        match &self.store {
            Store::Buffer(region) => {
                Place::Buffer(Pitched { region: region.raw(), pitches: self.layout.raw_pitches() })
            }
            Store::Image { image, origin } => {
                Place::Image { image: image.handle(), origin: origin.map(|index| index as u64) }
            }
        }
    }

    /// Fails unless it can be copied to `destination`.
    pub(crate) fn check_copy_to(&self, destination: &Self) -> Result<()> {
        let (from, to) = (self.layout.extent, destination.layout.extent);
        if let (Store::Image { image: a, .. }, Store::Image { image: b, .. }) =
            (&self.store, &destination.store)
            && a.format() != b.format()
        {
            let (a, b) = (a.format(), b.format());
            let problem = format!("it is {a}, but is copied to one of {b}; convert it in a kernel");
            return Err(Error::Image { problem });
        }
        if from != to {
            let problem = format!(
                "it is {from:?} in bytes, rows and slices, but is copied to one of {to:?}; take a \
                 part of the larger"
            );
            return Err(Error::Block { problem });
        }
        if self.overlaps(destination) { Err(Error::Overlap) } else { Ok(()) }
    }

    /// Whether they share a byte. Rows that only interleave do not.
    fn overlaps(&self, other: &Self) -> bool {
        if !Arc::ptr_eq(self.usage(), other.usage()) || self.layout.bytes() == 0 {
            return false;
        }
        let [mut ours, mut theirs] = [self, other].map(|block| {
            let start = block.start();
            block.layout.rows().map(move |row| start + row.start..start + row.end).peekable()
        });
        while let (Some(a), Some(b)) = (ours.peek(), theirs.peek()) {
            if a.end <= b.start {
                ours.next();
            } else if b.end <= a.start {
                theirs.next();
            } else {
                return true;
            }
        }
        false
    }

    /// Its first byte's distance from the start of its allocation.
    fn start(&self) -> usize {
        match &self.store {
            Store::Buffer(region) => region.offset(),
            Store::Image { image, origin } => {
                image.offset() + self.layout.offset(in_bytes(*origin, self.unit))
            }
        }
    }
}

impl fmt::Debug for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Block({:?} on {})", self.extent(), self.device())
    }
}
