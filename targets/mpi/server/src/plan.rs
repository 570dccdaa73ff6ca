//! A command buffer as steps: runs of commands for the device, and between them what involves
//! another rank.

use std::rc::Rc;
use std::sync::atomic::AtomicU64;

use raddle_mpi_wire::Rank;
use raddle_mpi_wire::message::{self as wire, BufferRows, Slot, malformed};
use raddle_mux::abi::Proxy;
use raddle_mux::{Command, CommandsHandle, List, Place, Result, Target};

use crate::device::{Device, Owned, Traffic};
use crate::objects::{Block, Finder, Uses};

/// What a reading holds until its query has run.
pub const UNREAD: u64 = u64::MAX;

/// What a command buffer's name stands for: its plan, or the error that its dispatches give.
pub struct Commands(pub Result<Plan>);

pub struct Plan {
    pub steps: Vec<Step>,
    pub device: Rc<Device>,
    _uses: Uses,
}

pub enum Step {
    Run(Run),
    /// From the host's memory.
    Fetch(Slot, Block),
    /// To the host's memory.
    Deliver(Block, Slot),
    /// From a peer's buffer.
    Borrow(Rank, BufferRows, Block),
    Call(Slot),
    Count(Traffic, Slot),
}

pub struct Run {
    pub commands: Owned<CommandsHandle>,
    /// Where its queries put their values.
    pub readings: Vec<(Slot, Rc<AtomicU64>)>,
    pub launches: bool,
}

/// A plan in the making, with the commands of its latest run.
struct Planner<'a, 'l> {
    steps: Vec<Step>,
    finder: Finder<'a>,
    commands: Vec<Command<'l>>,
    readings: Vec<(Slot, Rc<AtomicU64>)>,
}

impl Plan {
    /// `ranks` is how many the job has.
    pub fn new(mut finder: Finder<'_>, list: &[wire::Command], ranks: Rank) -> Result<Self> {
        let arguments = list.iter().map(|command| match command {
            wire::Command::Launch(launch) => finder.arguments(launch),
            wire::Command::Copy { source: wire::Place::Peer(rank, _), .. }
                if !(1..ranks).contains(rank) =>
            {
                Err(malformed(format_args!("there is no server on rank {rank}")))
            }
            _ => Ok(Vec::new()),
        });
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        let (steps, commands, readings) = Default::default();
        let mut planner = Planner { finder, steps, commands, readings };
        for (command, arguments) in list.iter().zip(&arguments) {
            if let Some(step) = planner.add(command, arguments)? {
                planner.end_run()?;
                planner.steps.push(step);
            }
        }
        planner.end_run()?;
        let Planner { finder, steps, .. } = planner;
        Ok(Self { steps, device: finder.device.clone(), _uses: finder.uses })
    }
}

impl<'l> Planner<'_, 'l> {
    /// Adds a command to the latest run, or gives the step that it is.
    fn add(
        &mut self,
        command: &'l wire::Command,
        arguments: &'l [raddle_mux::Argument<'l>],
    ) -> Result<Option<Step>> {
        let finder = &mut self.finder;
        let command = match *command {
            wire::Command::Copy { source, destination, extent } => {
                let mut texel = 1;
                for place in [source, destination] {
                    if let wire::Place::Image { image, .. } = place {
                        texel = finder.image(image)?.info.format.bytes.into();
                    }
                }
                let mut block = |place| finder.block(place, extent, texel);
                match (source, destination) {
                    (wire::Place::Host(slot), to) => {
                        return Ok(Some(Step::Fetch(slot, block(to)?)));
                    }
                    (wire::Place::Peer(rank, rows), to) => {
                        return Ok(Some(Step::Borrow(rank, rows, block(to)?)));
                    }
                    (from, wire::Place::Host(slot)) => {
                        return Ok(Some(Step::Deliver(block(from)?, slot)));
                    }
                    (from, to) => copy(block(from)?.place, block(to)?.place, extent),
                }
            }
            wire::Command::Fill { destination, ref pattern } => {
                if destination.size == 0
                    || destination.size.checked_rem(pattern.len() as u64) != Some(0)
                {
                    return Err(malformed("a fill is not a whole number of patterns"));
                }
                Command::Fill {
                    destination: finder.region(destination)?,
                    pattern: List::new(pattern),
                }
            }
            wire::Command::FillImage { image, origin, extent, ref texel } => {
                finder.block(wire::Place::Image { image, origin }, extent, 1)?;
                let image = finder.image(image)?;
                if texel.len() != image.info.format.bytes as usize {
                    return Err(malformed("a fill's texel is not of its image's format"));
                }
                Command::FillImage {
                    image: image.owned.handle,
                    origin,
                    extent,
                    texel: List::new(texel),
                }
            }
            wire::Command::Launch(ref launch) => Command::Launch(finder.launch(launch, arguments)?),
            wire::Command::Callback(slot) => return Ok(Some(Step::Call(slot))),
            wire::Command::Query { counter, slot } => {
                if let Some(traffic) = finder.device.traffic_counter(counter)? {
                    return Ok(Some(Step::Count(traffic, slot)));
                }
                let reading = Rc::new(AtomicU64::new(UNREAD));
                self.readings.push((slot, reading.clone()));
                Command::Query { counter, destination: reading.as_ptr() }
            }
        };
        self.commands.push(command);
        Ok(None)
    }

    fn end_run(&mut self) -> Result<()> {
        if !self.commands.is_empty() {
            let (list, readings) =
                (std::mem::take(&mut self.commands), std::mem::take(&mut self.readings));
            let launches = list.iter().any(|command| matches!(command, Command::Launch(_)));
            // SAFETY: the plan keeps their objects, and the run their readings.
            let commands = unsafe { commands(self.finder.device, &list) }?;
            self.steps.push(Step::Run(Run { commands, readings, launches }));
        }
        Ok(())
    }
}

/// # Safety
/// The commands are valid, and what they refer to outlives the result.
pub unsafe fn commands(device: &Rc<Device>, list: &[Command<'_>]) -> Result<Owned<CommandsHandle>> {
    // SAFETY: the conditions are the same.
    let create = |target: &Proxy| unsafe { target.create_commands(device.index, List::new(list)) };
    device.create(create, Proxy::destroy_commands)
}

/// The plainest command for a copy, since a device need not copy blocks.
pub fn copy(source: Place, destination: Place, extent: [u64; 3]) -> Command<'static> {
    match (source, destination, extent) {
        (Place::Buffer(from), Place::Buffer(to), [_, 1, 1]) => {
            Command::Copy { source: from.region, destination: to.region }
        }
        (Place::Buffer(from), Place::Host { address, .. }, [_, 1, 1]) => {
            Command::Read { source: from.region, destination: address }
        }
        (Place::Host { address, .. }, Place::Buffer(to), [_, 1, 1]) => {
            Command::Write { source: address, destination: to.region }
        }
        _ => Command::CopyBlock { source, destination, extent },
    }
}
