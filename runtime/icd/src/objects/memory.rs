//! Buffers, sub-buffers, images and samplers.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use opencl_sys::*;
use raddle::{Format, ImageKind};

use super::access::Rectangle;
use super::context::Context;
use super::storage::Storage;
use crate::error::{Error, Listener, Result};
use crate::handle::{Kind, Object, Shared};
use crate::lock;

/// A buffer or an image: some bytes of a storage.
pub struct Memory {
    pub context: Shared<Context>,
    /// With those that it inherits.
    pub flags: cl_mem_flags,
    pub properties: Vec<cl_mem_properties>,
    pub parent: Option<Shared<Memory>>,
    pub storage: Arc<Storage>,
    /// Where it starts in the storage.
    pub offset: usize,
    pub size: usize,
    pub image: Option<Texels>,
    pub mappings: Mutex<Vec<Mapping>>,
    pub keepers: Keepers,
}

/// What makes bytes an image.
pub struct Texels {
    pub kind: ImageKind,
    pub format: Format,
    /// Texels in each dimension, then the layers of an array, then 1s.
    pub extent: [usize; 3],
    /// As the program gave it, which matters to no texel of an image with one dimension.
    pub row_pitch: usize,
    /// The bytes from one value of the second coordinate to the next, and likewise of the third.
    pub pitches: [usize; 2],
    /// The image on each home.
    pub made: Box<[OnceLock<raddle::Image>]>,
}

pub struct Mapping {
    pub rectangle: Rectangle,
    pub writes: bool,
}

impl Kind for Memory {
    const NAME: &str = "memory object";
    const INVALID: cl_int = CL_INVALID_MEM_OBJECT;

    fn listener(&self) -> Option<Listener> {
        self.context.listener()
    }

    fn released(&self) {
        self.keepers.let_go();
    }
}

impl Memory {
    /// All the `size` bytes of a new storage.
    pub fn whole(
        context: Shared<Context>,
        flags: cl_mem_flags,
        properties: Vec<cl_mem_properties>,
        storage: Arc<Storage>,
        size: usize,
        image: Option<Texels>,
    ) -> Shared<Self> {
        let (parent, offset, mappings) = Default::default();
        Object::new(Self {
            context,
            flags,
            properties,
            parent,
            storage,
            offset,
            size,
            image,
            mappings,
            keepers: Keepers::default(),
        })
    }

    /// Some bytes of `parent`.
    pub fn within(
        parent: Shared<Self>,
        flags: cl_mem_flags,
        properties: Vec<cl_mem_properties>,
        bytes: Range<usize>,
        image: Option<Texels>,
    ) -> Shared<Self> {
        let (context, storage) = (parent.context.clone(), parent.storage.clone());
        let (offset, size) = (parent.offset + bytes.start, bytes.len());
        let (parent, mappings) = (Some(parent), Mutex::default());
        Object::new(Self {
            context,
            flags,
            properties,
            parent,
            storage,
            offset,
            size,
            image,
            mappings,
            keepers: Keepers::default(),
        })
    }

    /// Fails unless it is an image.
    pub fn texels(&self) -> Result<&Texels> {
        let problem = "a buffer was given in place of an image";
        self.image.as_ref().ok_or_else(|| Error::new(CL_INVALID_MEM_OBJECT, problem))
    }

    /// Ends the latest mapping at `pointer`.
    pub fn unmap(&self, pointer: *mut u8) -> Option<Mapping> {
        let (mut mappings, start) =
            (lock(&self.mappings), pointer.addr().wrapping_sub(self.host().addr()));
        let index = mappings.iter().rposition(|mapping| mapping.rectangle.start == start)?;
        Some(mappings.remove(index))
    }

    /// Its first byte on the host.
    pub fn host(&self) -> *mut u8 {
        self.storage.host().wrapping_add(self.offset)
    }

    /// Whether any of `flags` is set.
    pub fn is(&self, flags: cl_mem_flags) -> bool {
        self.flags & flags != 0
    }

    /// The image that it is, on one of its context's homes.
    pub(super) fn image_on(&self, home: usize) -> Result<raddle::Image> {
        let texels = self.texels()?;
        if let Some(image) = texels.made[home].get() {
            return Ok(image.clone());
        }
        let bytes = self.storage.on(home)?.slice(self.offset..self.offset + self.size)?;
        let whole = texels.rectangle([0; 3], texels.extent);
        let block = bytes.pitched(whole.extent, whole.pitches)?;
        let image = raddle::Image::over(&block, texels.kind, texels.format)?;
        Ok(texels.made[home].get_or_init(|| image).clone())
    }
}

impl Texels {
    /// The bytes from one slice or layer to the next, or 0 if it has none.
    pub fn slice_pitch(&self) -> usize {
        match self.kind {
            ImageKind::D1Array => self.pitches[0],
            ImageKind::D2Array | ImageKind::D3 => self.pitches[1],
            _ => 0,
        }
    }

    /// The bytes of some of its texels.
    pub fn rectangle(&self, [x, y, z]: [usize; 3], [width, rows, slices]: [usize; 3]) -> Rectangle {
        let (texel, pitches) = (self.format.size(), self.pitches);
        let start = x * texel + y * pitches[0] + z * pitches[1];
        Rectangle { start, extent: [width * texel, rows, slices], pitches }
    }
}

pub struct Sampler {
    pub context: Shared<Context>,
    pub sampler: raddle::Sampler,
    pub properties: Vec<cl_sampler_properties>,
}

impl Kind for Sampler {
    const NAME: &str = "sampler";
    const INVALID: cl_int = CL_INVALID_SAMPLER;

    fn listener(&self) -> Option<Listener> {
        self.context.listener()
    }
}

/// A kernel, which may keep the commands of its last launch.
pub trait Keeper: Send + Sync {
    fn let_go(&self);
}

/// The kernels that may keep a launch on a memory object.
#[derive(Default)]
pub struct Keepers(Mutex<Vec<Weak<dyn Keeper>>>);

impl Keepers {
    pub fn add(&self, kernel: Weak<dyn Keeper>) {
        let mut all = lock(&self.0);
        all.retain(|other| other.strong_count() > 0 && !other.ptr_eq(&kernel));
        all.push(kernel);
    }

    pub fn let_go(&self) {
        let all = std::mem::take(&mut *lock(&self.0));
        all.iter().filter_map(Weak::upgrade).for_each(|kernel| kernel.let_go());
    }
}
