//! Commands with their handles resolved. All transfers are copies and fills of blocks.

use std::ops::{Deref, Range};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, OnceLock};

use raddle_core::CommandBuffer;
use raddle_mux::counted::object;
use raddle_mux::{Callback, Command, Error, ErrorKind, Place, Region};
use smallvec::SmallVec;

use crate::bytes::{ByteSet, length};
use crate::division::Division;
use crate::objects::{Launch, Picture, Span, Store};
use crate::terms::Admission;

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
    Launch(Recorded),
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

/// A launch as a step, with what its dispatches share.
pub(crate) struct Recorded {
    launch: Launch,
    /// Its division when neither a job nor a splitter says more.
    pub plain_division: OnceLock<Arc<Division>>,
    /// The commands of the last member that ran all of it at home, for the next dispatch.
    pub last_whole: Mutex<Option<(usize, CommandBuffer)>>,
}

impl Deref for Recorded {
    type Target = Launch;

    fn deref(&self) -> &Launch {
        &self.launch
    }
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
                Command::Launch(launch) => {
                    let (plain_division, last_whole) = Default::default();
                    Self::Launch(Recorded {
                        launch: Launch::new(&launch),
                        plain_division,
                        last_whole,
                    })
                }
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

    pub fn launch(&self) -> Option<&Recorded> {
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
