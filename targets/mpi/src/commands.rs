//! Command buffers. The list goes to the server once, and what is the host's stays here.

use std::sync::atomic::AtomicU64;

use raddle_mpi_wire::Rows;
use raddle_mpi_wire::message::{self as wire, BufferRows, Id, Slot, Span};
use raddle_mux::counted::object;
use raddle_mux::{
    Argument, Callback, Command, Error, ErrorKind, Launch, Pitched, Place, Region, Result,
};

use crate::objects::{Home, Image};

pub struct Commands {
    pub home: Home,
    /// By slot.
    pub host_sides: Vec<HostSide>,
    /// If the list is one launch, its kernel.
    pub only_kernel: Option<Id>,
    pub groups: u64,
    pub groups_done: AtomicU64,
}

/// What a command needs of the host.
#[derive(Clone, Copy)]
pub enum HostSide {
    Source(Rows),
    Destination(Rows),
    Callback(Callback),
    Reading(*mut u64),
}

// SAFETY: the contract lets any thread use each of them, when its command runs.
unsafe impl Send for HostSide {}
// SAFETY: as above.
unsafe impl Sync for HostSide {}

impl Commands {
    /// Gives the list for the server too.
    ///
    /// # Safety
    /// The commands' handles are live, and ours.
    pub unsafe fn new(home: Home, list: &[Command<'_>]) -> Result<(Self, Vec<wire::Command>)> {
        let only_kernel = if let [Command::Launch(it)] = list { Some(it.kernel.0) } else { None };
        let mut commands =
            Self { home, host_sides: Vec::new(), only_kernel, groups: 0, groups_done: 0.into() };
        // SAFETY: the conditions are the same.
        let list =
            list.iter().map(|command| unsafe { commands.add(command) }).collect::<Result<_>>()?;
        Ok((commands, list))
    }

    fn slot(&mut self, side: HostSide) -> Slot {
        self.host_sides.push(side);
        (self.host_sides.len() - 1) as Slot
    }

    /// # Safety
    /// As for [`new`](Self::new).
    unsafe fn add(&mut self, command: &Command<'_>) -> Result<wire::Command> {
        let row = |region: Region| Place::Buffer(Pitched { region, pitches: [region.size; 2] });
        let host = |address| Place::Host { address, pitches: [0; 2] };
        let (source, destination, extent) = match *command {
            Command::Read { source, destination } => {
                (row(source), host(destination), [source.size, 1, 1])
            }
            Command::Write { source, destination } => {
                (host(source.cast_mut()), row(destination), [destination.size, 1, 1])
            }
            Command::Copy { source, destination } => {
                (row(source), row(destination), [source.size, 1, 1])
            }
            Command::CopyBlock { source, destination, extent } => (source, destination, extent),
            Command::Fill { destination, pattern } => {
                return Ok(wire::Command::Fill {
                    destination: span(destination),
                    pattern: pattern.to_vec(),
                });
            }
            Command::FillImage { image, origin, extent, texel } => {
                return Ok(wire::Command::FillImage {
                    image: image.0,
                    origin,
                    extent,
                    texel: texel.to_vec(),
                });
            }
            Command::Launch(ref it) => {
                self.groups = self.groups.saturating_add(it.grid.group_count.iter().product());
                return launch(it).map(wire::Command::Launch);
            }
            Command::Callback(callback) => {
                return Ok(wire::Command::Callback(self.slot(HostSide::Callback(callback))));
            }
            Command::Query { counter, destination } => {
                return Ok(wire::Command::Query {
                    counter,
                    slot: self.slot(HostSide::Reading(destination)),
                });
            }
            _ => return Err(cannot_cross(command)),
        };
        let texel_bytes = [source, destination].into_iter().find_map(|place| match place {
            // SAFETY: the handle is live, and of this type.
            Place::Image { image, .. } => Some(unsafe { object::<Image>(image.0) }.texel_bytes),
            _ => None,
        });
        let in_bytes = [extent[0] * texel_bytes.unwrap_or(1), extent[1], extent[2]];
        // SAFETY: the conditions are the same.
        unsafe {
            let source = self.place(source, in_bytes, HostSide::Source)?;
            let destination = self.place(destination, in_bytes, HostSide::Destination)?;
            Ok(wire::Command::Copy { source, destination, extent })
        }
    }

    /// # Safety
    /// As for [`new`](Self::new).
    unsafe fn place(
        &mut self,
        place: Place,
        extent: [u64; 3],
        side: fn(Rows) -> HostSide,
    ) -> Result<wire::Place> {
        Ok(match place {
            Place::Host { address, pitches } => {
                wire::Place::Host(self.slot(side(Rows { first: address, pitches, extent })))
            }
            // SAFETY: the handle is live, and of this type.
            Place::Buffer(rows) => match *unsafe { object::<Home>(rows.region.buffer.0) } {
                home if home == self.home => wire::Place::Buffer(buffer_rows(rows)),
                peer => wire::Place::Peer(peer.rank, buffer_rows(rows)),
            },
            Place::Image { image, origin } => wire::Place::Image { image: image.0, origin },
            _ => return Err(cannot_cross(place)),
        })
    }
}

pub fn buffer_rows(Pitched { region, pitches }: Pitched) -> BufferRows {
    BufferRows { buffer: region.buffer.0, offset: region.offset, pitches }
}

fn span(Region { buffer, offset, size }: Region) -> Span {
    Span { buffer: buffer.0, offset, size }
}

pub fn launch(launch: &Launch<'_>) -> Result<wire::Launch> {
    let argument = |argument: &Argument<'_>| {
        Ok(match *argument {
            Argument::Value(bytes) => wire::Argument::Value(bytes.to_vec()),
            Argument::Buffer(region) => wire::Argument::Buffer(span(region)),
            Argument::Null => wire::Argument::Null,
            Argument::Local(size) => wire::Argument::Local(size),
            Argument::Image(image) => wire::Argument::Image(image.0),
            Argument::Sampler(sampler) => wire::Argument::Sampler(sampler.0),
            _ => return Err(cannot_cross(argument)),
        })
    };
    let arguments = launch.arguments.iter().map(argument).collect::<Result<_>>()?;
    Ok(wire::Launch { kernel: launch.kernel.0, grid: launch.grid, arguments })
}

fn cannot_cross(what: impl std::fmt::Debug) -> Error {
    Error::new(ErrorKind::Unsupported, format!("another rank cannot be given {what:?}"))
}
