//! A launch that has been checked, and its form for a target.

use std::sync::Arc;

use raddle_mux::{Capabilities, Grid, KernelHandle, List, MemoryKind};

use crate::grid::Shape;
use crate::usage::Usage;
use crate::{Argument, Error, Kernel, Mode, Region, Result, argument};

/// A launch that its target may be given.
#[derive(Clone)]
pub(crate) struct ValidLaunch {
    kernel: Kernel,
    handle: KernelHandle,
    grid: Grid,
    arguments: Vec<Argument>,
    reached: Vec<Region>,
}

/// What the command of a launch points to.
#[derive(Default)]
pub(crate) struct RawLists<'a> {
    arguments: Vec<raddle_mux::Argument<'a>>,
    reached: Vec<raddle_mux::Region>,
}

impl ValidLaunch {
    pub fn new(
        kernel: Kernel,
        shape: &Shape,
        arguments: Vec<Argument>,
        reached: Vec<Region>,
        mode: Mode,
    ) -> Result<Self> {
        argument::check(&kernel, &arguments, mode)?;
        check_addresses(&kernel, &arguments, &reached, mode)?;
        let made = kernel.made(mode)?;
        let (grid, handle) = (shape.resolve(&kernel, &made.info)?, made.kernel.handle);
        Ok(Self { kernel, handle, grid, arguments, reached })
    }

    /// The same launch with one other argument, in `mode`.
    pub fn with_argument(&self, index: usize, argument: Argument, mode: Mode) -> Result<Self> {
        let Self { kernel, mut arguments, reached, .. } = self.clone();
        let parameters = arguments.len();
        let missing =
            || Error::NoSuchArgument { kernel: kernel.signature().name.clone(), index, parameters };
        *arguments.get_mut(index).ok_or_else(missing)? = argument;
        Self::new(kernel, &Shape::of(&self.grid), arguments, reached, mode)
    }

    pub fn groups(&self) -> u64 {
        self.grid.group_count.iter().fold(1, |groups, &count| groups.saturating_mul(count))
    }

    pub fn usages(&self) -> impl Iterator<Item = &Arc<Usage>> {
        let arguments = self.arguments.iter().filter_map(Argument::usage);
        arguments.chain(self.reached.iter().map(Region::usage)).chain(self.kernel.variables())
    }

    pub fn raw_lists(&self) -> RawLists<'_> {
        RawLists {
            arguments: self.arguments.iter().map(Argument::raw).collect(),
            reached: self.reached.iter().map(Region::raw).collect(),
        }
    }

    /// The command, or `None` if it has no work-items.
    pub fn raw<'a>(&self, lists: &'a RawLists<'a>) -> Option<raddle_mux::Launch<'a>> {
        let launch = raddle_mux::Launch {
            kernel: self.handle,
            grid: self.grid,
            arguments: List::new(&lists.arguments),
            reached: List::new(&lists.reached),
        };
        (self.groups() > 0).then_some(launch)
    }
}

/// Fails unless the launch may follow the addresses that it is given, if it is given any.
fn check_addresses(
    kernel: &Kernel,
    arguments: &[Argument],
    reached: &[Region],
    mode: Mode,
) -> Result<()> {
    if reached.is_empty() && arguments.iter().all(|argument| argument.address().is_none()) {
        return Ok(());
    }
    let device = kernel.device();
    let refuse = |problem: &str| {
        Err(Error::Pointer { kernel: kernel.signature().name.clone(), problem: problem.into() })
    };
    device.require(Capabilities::SHARED_ADDRESSES, "follow the host's pointers", "pass buffers")?;
    if kernel.is_builtin() {
        return refuse("a built-in kernel is always checked; pass buffers");
    } else if mode == Mode::Checked {
        return refuse("they have no bounds to check; pass buffers, or run it unchecked");
    } else if kernel.is_checked(mode) {
        return refuse(
            "its module has writable program-scope variables, and so is checked; pass buffers, or \
             use `Module::without_checks`",
        );
    }
    for region in reached {
        device.shares(region.device(), "the buffer")?;
        if region.memory_kind() != MemoryKind::Shared {
            return refuse(
                "a buffer that it reaches is not shared; make it in `MemoryKind::Shared`",
            );
        }
    }
    let is_reached = |address: usize| {
        let start = |region: &Region| region.address().map_or(0, <*mut u8>::addr);
        reached.iter().any(|region| address.wrapping_sub(start(region)) <= region.size())
    };
    match arguments.iter().position(|argument| argument.address().is_some_and(|a| !is_reached(a))) {
        Some(index) if !device.has(Capabilities::SYSTEM_ADDRESSES) => refuse(&format!(
            "argument {index} points into no buffer that it reaches; name that one with `reaches`"
        )),
        _ => Ok(()),
    }
}
