//! The interpreter: it runs any valid IR as it stands and checks every access, so that it can be
//! the oracle for the passes and the targets.
//!
//! This file runs the groups of a launch. `work_item` runs one work-item until it must wait for
//! others, `collective` does what they then do together, and `memory` knows the allocations.

mod collective;
mod frame;
mod images;
mod maths;
mod memory;
mod work_item;

use crate::Globals;
use crate::ir::{Kernel, Module, Query, Scope};
use crate::launch::{Argument, Cause, Fault, Grid, SUB_GROUP_SIZE};
use frame::Plans;
use memory::Memory;
use work_item::{Stack, State, WorkItem};

/// Runs the groups of `grid` one after another, on this thread, and stops at the first fault.
///
/// The work-items of a group run in order of linear local id, each up to its next barrier or group
/// operation. Those that have returned are left out of it. Undefined memory is zero.
///
/// # Safety
///
/// `globals` were made from `module`, and each [`Argument::Buffer`] and [`Argument::Image`] is
/// valid for reads and writes until this returns. If there is an [`Argument::Address`], so is
/// whatever the kernel reaches through a trusted pointer.
///
/// # Panics
///
/// If a function fails [`verify`](crate::ir::verify), or `arguments` do not suit the kernel.
pub unsafe fn interpret(
    module: &Module,
    globals: &Globals,
    kernel: &Kernel,
    grid: &Grid,
    arguments: &[Argument<'_>],
) -> Result<(), Fault> {
    // SAFETY: the caller's promises are the same.
    unsafe { interpret_watched(module, globals, kernel, grid, arguments, None) }
}

/// Is told of each access to a buffer or local argument: its index, the bytes, and whether they are
/// written.
pub type Watcher<'a> = &'a dyn Fn(usize, std::ops::Range<u64>, bool);

/// As [`interpret`], and tells `watcher` what the kernel touches.
///
/// # Safety
///
/// As for [`interpret`].
pub unsafe fn interpret_watched(
    module: &Module,
    globals: &Globals,
    kernel: &Kernel,
    grid: &Grid,
    arguments: &[Argument<'_>],
    watcher: Option<Watcher<'_>>,
) -> Result<(), Fault> {
    let _mode = crate::DefaultFloatMode::enter();
    let plans = Plans::new(module);
    // SAFETY: the caller vouches for the variables and the buffers, for as long as `launch` lives.
    let memory = unsafe { Memory::new(module, globals, &kernel.signature, arguments, watcher) }
        .map_err(|cause| Fault::new(&kernel.signature.name, grid.offset, cause))?;
    let mut launch =
        Launch { module, globals, kernel, grid, arguments, plans: &plans, memory, spare: vec![] };
    for index in positions(grid.group_count) {
        launch.run_group(std::array::from_fn(|d| grid.first_group[d] + index[d]))?;
    }
    Ok(())
}

/// The positions in a box, with dimension 0 running fastest.
fn positions(size: [u64; 3]) -> impl Iterator<Item = [u64; 3]> {
    let row = move |y, z| (0..size[0]).map(move |x| [x, y, z]);
    (0..size[2]).flat_map(move |z| (0..size[1]).flat_map(move |y| row(y, z)))
}

/// Which work-item of the launch one is.
#[derive(Clone, Copy)]
struct Ids {
    group: [u64; 3],
    local: [u64; 3],
    linear: u64,
}

impl Ids {
    fn global(&self, grid: &Grid, d: usize) -> u64 {
        grid.offset[d].wrapping_add(self.group[d] * u64::from(grid.local[d]) + self.local[d])
    }

    fn answer(&self, grid: &Grid, query: Query) -> u64 {
        match query {
            Query::GlobalId(d) => self.global(grid, d.into()),
            Query::LocalId(d) => self.local[usize::from(d)],
            Query::GroupId(d) => self.group[usize::from(d)],
            Query::GlobalSize(d) => grid.global[usize::from(d)],
            Query::LocalSize(d) => grid.size_of_group(self.group)[usize::from(d)].into(),
            Query::EnqueuedLocalSize(d) => grid.local[usize::from(d)].into(),
            Query::GroupCount(d) => grid.groups()[usize::from(d)],
            Query::GlobalOffset(d) => grid.offset[usize::from(d)],
            Query::Dimensions => grid.dimensions.into(),
            Query::LocalLinearId => self.linear,
            Query::SubGroupMaxSize => SUB_GROUP_SIZE.into(),
            Query::Lane => 0,
        }
    }
}

/// What the work-items of a launch share.
struct Launch<'a> {
    module: &'a Module,
    globals: &'a Globals,
    kernel: &'a Kernel,
    grid: &'a Grid,
    arguments: &'a [Argument<'a>],
    plans: &'a Plans<'a>,
    memory: Memory<'a>,
    /// The stacks of work-items that have returned, for later ones to use.
    spare: Vec<Stack<'a>>,
}

impl<'a> Launch<'a> {
    fn run_group(&mut self, group: [u64; 3]) -> Result<(), Fault> {
        self.memory.clear_local();
        let mut items: Vec<WorkItem<'a>> = positions(self.grid.size_of_group(group).map(u64::from))
            .zip(0..)
            .map(|(local, linear)| WorkItem::new(Ids { group, local, linear }))
            .collect();
        loop {
            for sub_group in items.chunks_mut(SUB_GROUP_SIZE as usize) {
                self.run_sub_group(sub_group)?;
            }
            let mut waiting = waiting_for(Scope::WorkGroup, &mut items);
            let Some(first) = waiting.first() else { return Ok(()) };
            if let Some(stray) = waiting.iter().find(|item| !item.waits_with(first)) {
                return Err(self.fault(stray, Cause::DivergentBarrier));
            }
            collective::meet(&mut waiting);
        }
    }

    /// Runs `items` until each has returned or waits for the whole group.
    fn run_sub_group(&mut self, items: &mut [WorkItem<'a>]) -> Result<(), Fault> {
        loop {
            for item in items.iter_mut() {
                item.run(self).map_err(|cause| self.fault(item, cause))?;
            }
            // Those that are behind go first, so that they catch up as the lanes of a vector do.
            let mut waiting = waiting_for(Scope::SubGroup, items);
            let Some(earliest) = waiting.iter().map(|item| item.progress()).min() else {
                return Ok(());
            };
            waiting.retain(|item| item.progress() == earliest);
            collective::meet(&mut waiting);
        }
    }

    fn fault(&self, item: &WorkItem<'_>, cause: Cause) -> Fault {
        let id = std::array::from_fn(|d| item.ids.global(self.grid, d));
        Fault::new(&self.kernel.signature.name, id, cause)
    }
}

fn waiting_for<'i, 'a>(scope: Scope, items: &'i mut [WorkItem<'a>]) -> Vec<&'i mut WorkItem<'a>> {
    items.iter_mut().filter(|item| item.state == State::Waiting(scope)).collect()
}
