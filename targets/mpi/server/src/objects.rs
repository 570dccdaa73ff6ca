//! The objects that rank 0 has made, by the names that it gave them.

use std::any::{Any, type_name};
use std::rc::Rc;

use raddle_mpi_wire::Rows;
use raddle_mpi_wire::message::{self as wire, BufferRows, DeviceId, Id, Span, malformed};
use raddle_mux::{
    Argument, BufferHandle, ImageHandle, ImageInfo, KernelHandle, List, ModuleHandle, Pitched,
    Place, Region, Result, Sampler,
};
use rustc_hash::FxHashMap;

use crate::device::{Device, Owned};

pub struct Buffer {
    pub owned: Owned<BufferHandle>,
    pub size: u64,
    /// Where MPI can reach it in place, if it can.
    pub address: Option<*mut u8>,
}

pub struct Image {
    pub owned: Owned<ImageHandle>,
    pub info: ImageInfo,
    pub _storage: Uses,
}

pub struct Module(pub Owned<ModuleHandle>);

pub struct Kernel {
    pub owned: Owned<KernelHandle>,
    pub _module: Uses,
}

/// The objects that another refers to.
pub type Uses = Vec<Rc<dyn Any>>;

#[derive(Default)]
pub struct Objects {
    pub devices: FxHashMap<DeviceId, Rc<Device>>,
    objects: FxHashMap<Id, Rc<dyn Any>>,
}

impl Objects {
    pub fn device(&self, id: DeviceId) -> Result<Rc<Device>> {
        self.devices
            .get(&id)
            .cloned()
            .ok_or_else(|| malformed(format_args!("there is no device {id}")))
    }

    pub fn insert(&mut self, id: Id, object: impl Any) {
        self.objects.insert(id, Rc::new(object));
    }

    /// It lives on for as long as another object or a dispatch refers to it.
    pub fn remove(&mut self, id: Id) {
        self.objects.remove(&id);
    }

    pub fn get<T: Any>(&self, id: Id) -> Result<Rc<T>> {
        self.objects.get(&id).and_then(|object| object.clone().downcast().ok()).ok_or_else(|| {
            let kind = type_name::<T>().rsplit("::").next().unwrap_or_default().to_lowercase();
            malformed(format_args!("there is no {kind} {id:#x}"))
        })
    }

    /// A way to find the objects that `device` is to use.
    pub fn finder<'a>(&'a self, device: &'a Rc<Device>) -> Finder<'a> {
        Finder { objects: self, device, uses: Uses::new() }
    }
}

/// Turns names into a device's handles, and keeps the objects that they stand for.
pub struct Finder<'a> {
    objects: &'a Objects,
    pub device: &'a Rc<Device>,
    pub uses: Uses,
}

/// A block on a device of this rank.
#[derive(Clone, Copy)]
pub struct Block {
    pub place: Place,
    /// As a command gives it, and with its rows in bytes.
    pub extent: [u64; 3],
    pub bytes: [u64; 3],
    /// Where MPI can reach it in place, if it can.
    pub in_place: Option<Rows>,
}

impl Block {
    pub fn size(&self) -> u64 {
        self.bytes.iter().product()
    }
}

impl Finder<'_> {
    fn find<T: Any>(&mut self, id: Id, owner: fn(&T) -> &Device) -> Result<Rc<T>> {
        let object = self.objects.get::<T>(id)?;
        if !self.device.is_kin_of(owner(&object)) {
            return Err(malformed(format_args!("object {id:#x} belongs to another device")));
        }
        self.uses.push(object.clone());
        Ok(object)
    }

    fn buffer(&mut self, id: Id) -> Result<Rc<Buffer>> {
        self.find(id, |it: &Buffer| &it.owned.device)
    }

    pub fn image(&mut self, id: Id) -> Result<Rc<Image>> {
        self.find(id, |it: &Image| &it.owned.device)
    }

    pub fn module(&mut self, id: Id) -> Result<ModuleHandle> {
        Ok(self.find(id, |it: &Module| &it.0.device)?.0.handle)
    }

    pub fn kernel(&mut self, id: Id) -> Result<KernelHandle> {
        Ok(self.find(id, |it: &Kernel| &it.owned.device)?.owned.handle)
    }

    pub fn region(&mut self, Span { buffer, offset, size }: Span) -> Result<Region> {
        let buffer = self.buffer(buffer)?;
        if offset.checked_add(size).is_none_or(|end| end > buffer.size) {
            let room = buffer.size;
            return Err(malformed(format_args!(
                "{size} bytes at {offset} lie outside a buffer of {room}"
            )));
        }
        Ok(Region { buffer: buffer.owned.handle, offset, size })
    }

    /// `bytes` is the extent, with its rows in bytes.
    pub fn pitched(&mut self, rows: BufferRows, bytes: [u64; 3]) -> Result<Pitched> {
        let (BufferRows { buffer, offset, pitches }, [row, count, slices]) = (rows, bytes);
        let is_apart = |pitch: u64, each: u64, count: u64| count == 1 || pitch >= each;
        let span = |pitch: u64, each: u64, count: u64| {
            let last = pitch.checked_mul(count.checked_sub(1)?)?;
            last.checked_add(each).filter(|_| each > 0 && is_apart(pitch, each, count))
        };
        let size = span(pitches[0], row, count).and_then(|slice| span(pitches[1], slice, slices));
        let size =
            size.ok_or_else(|| malformed(format_args!("no block is {bytes:?} at {pitches:?}")))?;
        Ok(Pitched { region: self.region(Span { buffer, offset, size })?, pitches })
    }

    /// A row of `extent` is measured in units of `texel` bytes.
    pub fn block(&mut self, place: wire::Place, extent: [u64; 3], texel: u64) -> Result<Block> {
        let bytes = [extent[0].saturating_mul(texel), extent[1], extent[2]];
        let (place, in_place) = match place {
            wire::Place::Buffer(rows) => {
                let first = self
                    .buffer(rows.buffer)?
                    .address
                    .map(|it| it.wrapping_add(rows.offset as usize));
                let in_place =
                    first.map(|first| Rows { first, pitches: rows.pitches, extent: bytes });
                (Place::Buffer(self.pitched(rows, bytes)?), in_place)
            }
            wire::Place::Image { image, origin } => {
                let image = self.image(image)?;
                let size = image.info.size;
                if !(0..3).all(|d| extent[d] > 0 && origin[d].saturating_add(extent[d]) <= size[d])
                {
                    let problem =
                        format!("{extent:?} texels at {origin:?} lie outside an image of {size:?}");
                    return Err(malformed(problem));
                }
                (Place::Image { image: image.owned.handle, origin }, None)
            }
            _ => return Err(malformed("a copy has no side on its own device")),
        };
        Ok(Block { place, extent, bytes, in_place })
    }

    pub fn arguments<'l>(&mut self, launch: &'l wire::Launch) -> Result<Vec<Argument<'l>>> {
        let argument = |argument: &'l wire::Argument| {
            Ok(match *argument {
                wire::Argument::Value(ref bytes) => Argument::Value(List::new(bytes)),
                wire::Argument::Buffer(span) => Argument::Buffer(self.region(span)?),
                wire::Argument::Null => Argument::Null,
                wire::Argument::Local(size) => Argument::Local(size),
                wire::Argument::Image(image) => Argument::Image(self.image(image)?.owned.handle),
                wire::Argument::Sampler(bits) => Argument::Sampler(Sampler(bits)),
            })
        };
        launch.arguments.iter().map(argument).collect()
    }

    pub fn launch<'l>(
        &mut self,
        launch: &wire::Launch,
        arguments: &'l [Argument<'l>],
    ) -> Result<raddle_mux::Launch<'l>> {
        let (arguments, reached) = (List::new(arguments), List::new(&[]));
        Ok(raddle_mux::Launch {
            kernel: self.kernel(launch.kernel)?,
            grid: launch.grid,
            arguments,
            reached,
        })
    }
}
