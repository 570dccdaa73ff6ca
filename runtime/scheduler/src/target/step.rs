//! Commands with their handles resolved. All transfers are copies and fills of blocks.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, OnceLock};

use raddle_core::CommandBuffer;
use raddle_kernel::access::Given;
use raddle_kernel::image::Sampler;
use raddle_mux::counted::object;
use raddle_mux::{Callback, Command, Error, ErrorKind, Place, Region};
use smallvec::SmallVec;

use super::{Kernel, Picture, Span, Store};
use crate::bytes::{ByteSet, length};
use crate::division::Division;
use crate::job::Admission;
use crate::shape::Shape;

pub(crate) struct Commands {
    pub steps: SmallVec<[Step; 1]>,
    pub groups_done: AtomicU64,
    /// What makes its next dispatch a job.
    pub job: Mutex<Option<Box<Admission>>>,
}

// SAFETY: the host's addresses in it are valid until it is destroyed, from any thread.
unsafe impl Send for Commands {}
// SAFETY: as above; the steps never change.
unsafe impl Sync for Commands {}

pub(crate) enum Step {
    Launch(Launch),
    Copy {
        source: Side,
        destination: Side,
    },
    Fill {
        destination: Block,
        pattern: Box<[u8]>,
    },
    Callback(Callback),
    Timestamp(*mut u64),
    /// Brings bytes home for the host.
    Gather(Span),
}

/// Rows and slices in a store. An extent is the bytes of a row, the rows of a slice, and the slices.
pub(crate) struct Block {
    pub store: Arc<Store>,
    pub start: u64,
    pub extent: [u64; 3],
    pub pitches: [u64; 2],
}

pub(crate) enum Side {
    Host { address: *mut u8, pitches: [u64; 2] },
    Block(Block),
}

pub(crate) struct Launch {
    pub kernel: Arc<Kernel>,
    pub shape: Arc<Shape>,
    pub arguments: Vec<Argument>,
    /// Its division when neither a job nor a splitter says more.
    pub plain_division: OnceLock<Arc<Division>>,
    /// The commands of the last member that ran all of it at home, for the next dispatch.
    pub last_whole: Mutex<Option<(usize, CommandBuffer)>>,
}

pub(crate) enum Argument {
    Buffer(Span),
    Image(Arc<Picture>),
    Value(SmallVec<[u8; 16]>),
    /// One that means the same to every member.
    Plain(raddle_core::Argument),
}

impl Commands {
    /// # Safety
    /// The commands' handles are live ones of ours.
    pub unsafe fn new(commands: &[Command<'_>]) -> raddle_mux::Result<Self> {
        // SAFETY: the conditions are the same.
        let steps = commands.iter().map(|command| unsafe { Step::new(command) });
        Ok(Self::of(steps.collect::<Result<_, _>>()?))
    }

    pub fn of(steps: SmallVec<[Step; 1]>) -> Self {
        Self { steps, groups_done: AtomicU64::new(0), job: Mutex::default() }
    }
}

impl Step {
    /// # Safety
    /// The command's handles are live ones of ours.
    unsafe fn new(command: &Command<'_>) -> raddle_mux::Result<Self> {
        let host = |address| Side::Host { address, pitches: [0; 2] };
        // SAFETY: the caller vouches for the handles.
        unsafe {
            let row = |region: Region| Block::at(Span::of(region), [region.size, 1, 1], [0; 2]);
            Ok(match *command {
                Command::Launch(launch) => Self::Launch(Launch::new(&launch)),
                Command::Read { source, destination } => {
                    Self::Copy { source: Side::Block(row(source)), destination: host(destination) }
                }
                Command::Write { source, destination } => Self::Copy {
                    source: host(source.cast_mut()),
                    destination: Side::Block(row(destination)),
                },
                Command::Copy { source, destination } => Self::Copy {
                    source: Side::Block(row(source)),
                    destination: Side::Block(row(destination)),
                },
                Command::CopyBlock { source, destination, extent } => {
                    let extent = match (source, destination) {
                        (Place::Image { image, .. }, _) | (_, Place::Image { image, .. }) => {
                            object::<Picture>(image.0).in_bytes(extent)
                        }
                        _ => extent,
                    };
                    Self::Copy {
                        source: Side::new(source, extent)?,
                        destination: Side::new(destination, extent)?,
                    }
                }
                Command::Fill { destination, pattern } => {
                    Self::Fill { destination: row(destination), pattern: pattern.as_slice().into() }
                }
                Command::FillImage { image, origin, extent, texel } => {
                    let picture = object::<Picture>(image.0);
                    let destination = Block::of_picture(&picture, origin, picture.in_bytes(extent));
                    Self::Fill { destination, pattern: texel.as_slice().into() }
                }
                Command::Callback(callback) => Self::Callback(callback),
                Command::Query { destination, .. } => Self::Timestamp(destination),
                _ => return Err(unknown()),
            })
        }
    }

    pub fn launch(&self) -> Option<&Launch> {
        if let Self::Launch(launch) = self { Some(launch) } else { None }
    }

    /// The block of a store that a copy reads, and the one that a copy or a fill writes.
    pub fn blocks(&self) -> [Option<&Block>; 2] {
        match self {
            Self::Copy { source, destination } => [source.block(), destination.block()],
            Self::Fill { destination, .. } => [None, Some(destination)],
            _ => [None, None],
        }
    }

    /// The host's addresses that a copy or a fill reads, and those that it writes.
    pub fn addresses(&self) -> [Range<u64>; 2] {
        let blocks = self.blocks();
        let extent = blocks.iter().flatten().next().map_or([0; 3], |block| block.extent);
        let of_block = |block: &Block| block.store.addresses(&block.span());
        let of_side = |side: &Side| match side {
            Side::Host { address, pitches } => reach(address.addr() as u64, extent, *pitches),
            Side::Block(block) => of_block(block),
        };
        match self {
            Self::Copy { source, destination } => [source, destination].map(of_side),
            _ => blocks.map(|block| block.map_or(0..0, of_block)),
        }
    }

    /// Whether it moves data to or from the program's memory.
    pub fn involves_host(&self) -> bool {
        matches!(self, Self::Copy { .. }) && self.blocks().iter().any(Option::is_none)
    }

    /// Whether it can be seen from outside of memory, so that nothing may overtake it.
    pub fn is_fence(&self) -> bool {
        match self {
            Self::Launch(launch) => launch.kernel.prints,
            Self::Callback(_) | Self::Timestamp(_) => true,
            _ => false,
        }
    }
}

fn unknown() -> Error {
    Error::new(ErrorKind::Unsupported, "the scheduler does not know this command")
}

fn reach(start: u64, [row, rows, slices]: [u64; 3], pitches: [u64; 2]) -> Range<u64> {
    start..start + (slices - 1) * pitches[1] + (rows - 1) * pitches[0] + row
}

impl Side {
    /// # Safety
    /// The place's handle is a live one of ours.
    unsafe fn new(place: Place, extent: [u64; 3]) -> raddle_mux::Result<Self> {
        // SAFETY: the caller vouches for the handle.
        unsafe {
            Ok(match place {
                Place::Host { address, pitches } => Self::Host { address, pitches },
                Place::Buffer(it) => {
                    Self::Block(Block::at(Span::of(it.region), extent, it.pitches))
                }
                Place::Image { image, origin } => {
                    Self::Block(Block::of_picture(&object(image.0), origin, extent))
                }
                _ => return Err(unknown()),
            })
        }
    }

    fn block(&self) -> Option<&Block> {
        if let Self::Block(block) = self { Some(block) } else { None }
    }
}

impl Block {
    fn at(span: Span, extent: [u64; 3], pitches: [u64; 2]) -> Self {
        Self { store: span.store, start: span.bytes.start, extent, pitches }
    }

    pub fn of_picture(picture: &Picture, origin: [u64; 3], extent: [u64; 3]) -> Self {
        let ([x, y, z], pitches) = (picture.in_bytes(origin), picture.pitches);
        let mut block = Self::at(picture.span.clone(), extent, pitches);
        block.start += x + y * pitches[0] + z * pitches[1];
        block
    }

    pub fn span(&self) -> Range<u64> {
        reach(self.start, self.extent, self.pitches)
    }

    pub fn bytes(&self) -> ByteSet {
        let [row, rows, slices] = self.extent;
        if length(&self.span()) == row * rows * slices {
            return self.span().into();
        }
        let start = |y, z| self.start + y * self.pitches[0] + z * self.pitches[1];
        (0..slices).flat_map(|z| (0..rows).map(move |y| start(y, z)..start(y, z) + row)).collect()
    }
}

impl Launch {
    /// # Safety
    /// The launch's handles are live ones of ours.
    pub unsafe fn new(launch: &raddle_mux::Launch<'_>) -> Self {
        use raddle_core::Argument as Plain;
        use raddle_mux::Argument as Raw;
        let resolve = |argument: &Raw<'_>| match *argument {
            Raw::Value(bytes) => Argument::Value(SmallVec::from_slice(&bytes)),
            // SAFETY: the caller vouches for the handle.
            Raw::Buffer(region) => Argument::Buffer(unsafe { Span::of(region) }),
            // SAFETY: as above.
            Raw::Image(image) => Argument::Image(unsafe { object(image.0) }),
            Raw::Local(size) => Argument::Plain(Plain::local::<u8>(size as usize)),
            Raw::Sampler(sampler) => {
                Argument::Plain(Sampler::from_bits(sampler.0).map_or_else(Plain::null, Plain::from))
            }
            // Addresses need a capability that is not declared.
            _ => Argument::Plain(Plain::null()),
        };
        let arguments: Vec<_> = launch.arguments.iter().map(resolve).collect();
        // SAFETY: the caller vouches for the handle.
        let kernel: Arc<Kernel> = unsafe { object(launch.kernel.0) };
        let given = launch.arguments.iter().zip(&arguments).map(|pair| match pair {
            (Raw::Value(bytes), _) => Given::Value(bytes.as_slice()),
            (Raw::Null, _) => Given::Memory(0),
            (_, argument) => {
                argument.span().map_or(Given::Other, |span| Given::Memory(length(&span.bytes)))
            }
        });
        let shape = kernel.shape(launch.grid, &given.collect::<SmallVec<[_; 12]>>());
        let (plain_division, last_whole) = Default::default();
        Self { kernel, shape, arguments, plain_division, last_whole }
    }

    pub fn name(&self) -> String {
        self.kernel.name.to_string()
    }

    /// Its buffers and images, each with its argument's index.
    pub fn memories(&self) -> impl Iterator<Item = (usize, &Span)> {
        self.arguments.iter().enumerate().filter_map(|(index, it)| Some((index, it.span()?)))
    }
}

impl Argument {
    pub fn span(&self) -> Option<&Span> {
        match self {
            Self::Buffer(span) => Some(span),
            Self::Image(picture) => Some(&picture.span),
            _ => None,
        }
    }
}
