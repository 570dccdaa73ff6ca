//! Commands that own what they refer to, and their form for a target.

use std::sync::Arc;

use raddle_mux::cpu::Memory;
use raddle_mux::{Capabilities, Command, List, Place};

use crate::block::Store;
use crate::callback::Callback;
use crate::layout::Layout;
use crate::usage::Usage;
use crate::valid_launch::{RawLists, ValidLaunch};
use crate::{Block, Device, Image, Region};

#[derive(Clone)]
pub(crate) enum Step {
    Copy { source: Side, destination: Side },
    Fill { destination: Region, pattern: Box<[u8]> },
    FillImage { image: Image, origin: [usize; 3], extent: [usize; 3], texel: Box<[u8]> },
    Launch(ValidLaunch),
    Callback(Arc<Callback>),
    Query { counter: u32, destination: HostBytes },
    Keep { _owner: Arc<dyn Send + Sync> },
}

impl Step {
    /// Adds the memory that it touches.
    pub fn usages(&self, usages: &mut Vec<Arc<Usage>>) {
        match self {
            Self::Copy { source, destination } => {
                usages.extend([source, destination].into_iter().filter_map(Side::usage).cloned());
            }
            Self::Fill { destination, .. } => usages.push(destination.usage().clone()),
            Self::FillImage { image, .. } => usages.push(image.usage().clone()),
            Self::Launch(launch) => usages.extend(launch.usages().cloned()),
            Self::Callback(_) | Self::Keep { .. } => {}
            Self::Query { destination, .. } => usages.extend(destination.usage.clone()),
        }
    }

    /// Adds the commands that do it on `device`: none, if it would do nothing. `lists` are those of
    /// a launch.
    pub fn lower<'a>(
        &'a self,
        device: &Device,
        lists: &'a RawLists<'a>,
        commands: &mut Vec<Command<'a>>,
    ) {
        let wide = |sizes: &[usize; 3]| sizes.map(|size| size as u64);
        match self {
            Self::Copy { source, destination } => lower_copy(device, source, destination, commands),
            Self::Fill { destination, .. } if destination.size() == 0 => {}
            Self::Fill { destination, pattern } => commands.push(Command::Fill {
                destination: destination.raw(),
                pattern: List::new(pattern),
            }),
            Self::FillImage { extent, .. } if extent.contains(&0) => {}
            Self::FillImage { image, origin, extent, texel } => commands.push(Command::FillImage {
                image: image.handle(),
                origin: wide(origin),
                extent: wide(extent),
                texel: List::new(texel),
            }),
            Self::Launch(launch) => commands.extend(launch.raw(lists).map(Command::Launch)),
            Self::Callback(callback) => commands.push(Command::Callback(callback.raw())),
            Self::Query { counter, destination } => commands.push(Command::Query {
                counter: *counter,
                destination: destination.address.cast(),
            }),
            Self::Keep { .. } => {}
        }
    }
}

/// A block becomes one plain copy if it can, and one for each row if the device needs that.
fn lower_copy(device: &Device, source: &Side, destination: &Side, commands: &mut Vec<Command<'_>>) {
    let (from, to) = (source.layout(), destination.layout());
    if from.bytes() == 0 {
        return;
    }
    let texels = source.texels().or(destination.texels());
    let takes_blocks = |device: &Device| device.has(Capabilities::BLOCK_COPIES);
    let takes_blocks = takes_blocks(device) && source.buffer_device().is_none_or(takes_blocks);
    let (source, destination) = (source.place(), destination.place());
    let run = |from: usize, to: usize, size: usize| {
        let part = |whole: raddle_mux::Region, start: usize| raddle_mux::Region {
            offset: whole.offset + start as u64,
            size: size as u64,
            ..whole
        };
        match (source, destination) {
            (Place::Buffer(source), Place::Buffer(destination)) => Command::Copy {
                source: part(source.region, from),
                destination: part(destination.region, to),
            },
            (Place::Buffer(source), Place::Host { address, .. }) => Command::Read {
                source: part(source.region, from),
                destination: address.wrapping_add(to),
            },
            (Place::Host { address, .. }, Place::Buffer(destination)) => Command::Write {
                source: address.wrapping_add(from),
                destination: part(destination.region, to),
            },
            _ => unreachable!("one side is a buffer, and neither is an image"),
        }
    };
    if texels.is_none() && from.is_packed() && to.is_packed() {
        commands.push(run(0, 0, from.bytes()));
    } else if texels.is_some() || takes_blocks {
        let extent = texels.unwrap_or(from.extent).map(|size| size as u64);
        commands.push(Command::CopyBlock { source, destination, extent });
    } else {
        commands.extend(from.rows().zip(to.rows()).map(|(a, b)| run(a.start, b.start, a.len())));
    }
}

/// One side of a copy. Both sides have one extent in bytes.
#[derive(Clone)]
pub(crate) enum Side {
    Host(HostBytes, Layout),
    Device(Block),
}

impl From<&Block> for Side {
    fn from(block: &Block) -> Self {
        Self::Device(block.clone())
    }
}

impl Side {
    fn layout(&self) -> Layout {
        match self {
            Self::Host(_, layout) => *layout,
            Self::Device(block) => block.layout(),
        }
    }

    /// Its extent, if it is in an image.
    fn texels(&self) -> Option<[usize; 3]> {
        match self {
            Self::Device(block) if matches!(block.store(), Store::Image { .. }) => {
                Some(block.extent())
            }
            _ => None,
        }
    }

    /// Its device, if it is in a buffer.
    pub fn buffer_device(&self) -> Option<&Device> {
        match self {
            Self::Device(block) if self.texels().is_none() => Some(block.device()),
            _ => None,
        }
    }

    fn usage(&self) -> Option<&Arc<Usage>> {
        match self {
            Self::Host(bytes, _) => bytes.usage.as_ref(),
            Self::Device(block) => Some(block.usage()),
        }
    }

    fn place(&self) -> Place {
        match self {
            Self::Host(bytes, layout) => {
                Place::Host { address: bytes.address, pitches: layout.raw_pitches() }
            }
            Self::Device(block) => block.place(),
        }
    }
}

/// The host's side of a read, a write or a query.
#[derive(Clone)]
pub(crate) struct HostBytes {
    address: *mut u8,
    usage: Option<Arc<Usage>>,
    _owner: Option<Arc<Memory>>,
}

// SAFETY: only the target uses the address, as the command allows.
unsafe impl Send for HostBytes {}
// SAFETY: as above.
unsafe impl Sync for HostBytes {}

impl HostBytes {
    /// Memory that the command keeps alive. If the program can see it too, it has a `usage`.
    pub fn owned(memory: Arc<Memory>, usage: Option<Arc<Usage>>) -> Self {
        Self { address: memory.address(), usage, _owner: Some(memory) }
    }

    /// # Safety
    /// The bytes are valid for the command, whenever it runs.
    pub unsafe fn borrowed(address: *mut u8) -> Self {
        Self { address, usage: None, _owner: None }
    }
}
