//! The interpreter: it runs any valid IR as it stands and checks every access, so that it can be
//! the oracle for the passes and the targets.
//!
//! This file runs the groups of a launch. `work_item` runs one work-item until it must wait for
//! others, `collective` does what they then do together, and `memory` knows the allocations.
//! `audit` looks on, if it is asked to.

mod audit;
mod collective;
mod frame;
mod images;
mod maths;
mod memory;
mod work_item;

use std::sync::atomic::AtomicBool;

use crate::Globals;
use crate::ir::{Kernel, Module, Query, Scope};
use crate::launch::{Argument, Cause, Fault, Grid, SUB_GROUP_SIZE};
use audit::Audit;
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
    let oversight = Oversight::default();
    // SAFETY: the caller's promises are the same.
    unsafe { interpret_overseen(module, globals, kernel, grid, arguments, oversight) }.1
}

/// Is told of each access to a buffer or local argument: its index, the bytes, and whether they are
/// written.
type Watcher<'a> = &'a dyn Fn(usize, std::ops::Range<u64>, bool);

/// What looks on while a launch is interpreted.
#[derive(Clone, Copy, Default)]
pub struct Oversight<'a> {
    /// Is told what the kernel touches.
    pub watcher: Option<Watcher<'a>>,
    /// Whether to look for the mistakes that do not stop a kernel.
    pub audits: bool,
    /// Is called after each group.
    pub group_ended: Option<&'a dyn Fn()>,
    /// Once this is set, the launch ends with [`Cause::Cancelled`].
    pub stop: Option<&'a AtomicBool>,
}

/// The mistakes that did not stop a launch, and how it ended. Each is the first of its kind and
/// place, with the times that it was made.
type Audited = (Vec<(Fault, u64)>, Result<(), Fault>);

/// As [`interpret`], under `oversight`.
///
/// # Safety
///
/// As for [`interpret`].
pub unsafe fn interpret_overseen(
    module: &Module,
    globals: &Globals,
    kernel: &Kernel,
    grid: &Grid,
    arguments: &[Argument<'_>],
    Oversight { watcher, audits, group_ended, stop }: Oversight<'_>,
) -> Audited {
    let _mode = crate::DefaultFloatMode::enter();
    let audit = audits.then(|| Audit::new(module, kernel, grid));
    let (plans, signature) = (&Plans::new(module), &kernel.signature);
    // SAFETY: the caller vouches for the variables and the buffers, for as long as `launch` lives.
    let memory = match unsafe { Memory::new(module, globals, signature, arguments, watcher) } {
        Ok(memory) => memory,
        Err(cause) => return (Vec::new(), Err(Fault::new(&signature.name, grid.offset, cause))),
    };
    let mut launch = Launch {
        module,
        globals,
        kernel,
        grid,
        arguments,
        plans,
        memory,
        spare: vec![],
        audit,
        stop,
    };
    let ending = positions(grid.group_count).try_for_each(|index| {
        let group = std::array::from_fn(|d| grid.first_group[d] + index[d]);
        launch.run_group(group).map(|()| group_ended.into_iter().for_each(|call| call()))
    });
    (launch.audit.map(|audit| audit.findings).unwrap_or_default(), ending)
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
    /// A work-item of the group that has this place in the order in which they run.
    fn nth(grid: &Grid, place: u64, linear: u64) -> Self {
        let position = |n: u64, [x, y, _]: [u64; 3]| [n % x, n / x % y, n / x / y];
        let index = position(place, grid.group_count);
        let group = std::array::from_fn(|d| grid.first_group[d] + index[d]);
        Self { group, local: position(linear, grid.size_of_group(group).map(u64::from)), linear }
    }

    fn global_id(&self, grid: &Grid) -> [u64; 3] {
        std::array::from_fn(|d| self.global(grid, d))
    }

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
    audit: Option<Audit<'a>>,
    stop: Option<&'a AtomicBool>,
}

impl<'a> Launch<'a> {
    fn run_group(&mut self, group: [u64; 3]) -> Result<(), Fault> {
        self.memory.clear_local();
        self.audit.iter_mut().for_each(|audit| audit.start_group(&self.memory));
        let mut items: Vec<WorkItem<'a>> = positions(self.grid.size_of_group(group).map(u64::from))
            .zip(0..)
            .map(|(local, linear)| WorkItem::new(Ids { group, local, linear }))
            .collect();
        loop {
            for sub_group in items.chunks_mut(SUB_GROUP_SIZE as usize) {
                self.run_sub_group(sub_group)?;
            }
            let absent = items.iter().find(|item| item.state == State::Returned).map(|it| it.ids);
            let mut waiting = waiting_for(Scope::WorkGroup, &mut items);
            let Some(first) = waiting.first() else { return Ok(()) };
            if let Some(stray) = waiting.iter().find(|item| !item.waits_with(first)) {
                return Err(self.fault(stray, Cause::DivergentBarrier));
            }
            self.meet(&mut waiting, absent);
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
            self.meet(&mut waiting, None);
        }
    }

    fn meet(&mut self, items: &mut [&mut WorkItem<'a>], absent: Option<Ids>) {
        if let Some(audit) = &mut self.audit {
            audit.meeting(&items[0].ids, items[0].frame(), absent.as_ref());
        }
        collective::meet(items);
    }

    fn fault(&self, item: &WorkItem<'_>, cause: Cause) -> Fault {
        let fault = Fault::new(&self.kernel.signature.name, item.ids.global_id(self.grid), cause);
        Fault { line: item.line(), ..fault }
    }
}

fn waiting_for<'i, 'a>(scope: Scope, items: &'i mut [WorkItem<'a>]) -> Vec<&'i mut WorkItem<'a>> {
    items.iter_mut().filter(|item| item.state == State::Waiting(scope)).collect()
}
