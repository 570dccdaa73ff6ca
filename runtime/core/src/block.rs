//! Rectangles and boxes within buffers and images.

use std::array::from_fn;
use std::fmt;
use std::sync::Arc;

use raddle_kernel::image::{Format, ImageKind};
use raddle_mux::{Pitched, Place};

use crate::layout::Layout;
use crate::usage::Usage;
use crate::{Device, Error, Image, Region, Result, Size};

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

/// Three components, with `unused` for those that `size` lacks.
fn components(what: &str, size: Size, unused: usize) -> Result<[usize; 3]> {
    let problem = || format!("its {what} is {size}; give 1 to 3 numbers");
    size.padded(unused).ok_or_else(|| Error::Block { problem: problem() })
}

fn in_bytes([x, y, z]: [usize; 3], unit: usize) -> [usize; 3] {
    [x.saturating_mul(unit), y, z]
}

impl Image {
    /// An image whose texels are the bytes of `block`, which is in a buffer. The rows of the block
    /// are those of the image, or the layers of a 1-D array.
    pub fn over(block: &Block, kind: ImageKind, format: Format) -> Result<Self> {
        let Store::Buffer(region) = &block.store else {
            let problem = "the block is in another image; use one of a buffer".into();
            return Err(Error::Image { problem });
        };
        Self::in_buffer(region, block.layout, kind, format)
    }

    /// All its texels.
    pub fn block(&self) -> Block {
        let store = Store::Image { image: self.clone(), origin: [0; 3] };
        Block { store, layout: self.layout(), unit: self.format().size() }
    }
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
