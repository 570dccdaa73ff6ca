//! Which bytes of its buffers a kernel touches, so that a launch can be cut into parts.
//!
//! A [`Summary`] is made once for a kernel, and [bound](Summary::bind) to each launch. The answers
//! are sound: integers wrap, no promise of the module's is trusted, and what is unknown may touch
//! the whole argument and proves nothing. They leave out loads whose values are never used, and
//! accesses that are out of bounds.
//!
//! `plan`, `sites` and `cost` prepare a kernel. `walk` takes it through one launch: `evaluate` makes
//! each integer a `form` over `variables`, `facts` reads the branches, and `turns` bounds the loops.
//! `shape` lays out each access, `strided` makes boxes of it, and `proof` holds them apart.

mod conditions;
mod cost;
mod evaluate;
mod facts;
mod form;
mod plan;
mod proof;
mod shape;
mod sites;
mod strided;
mod turns;
mod variables;
mod walk;

use std::fmt;

pub use strided::{Step, Strided};

use crate::analysis::floating_uses;
use crate::ir::{Kernel, Module, Op, Query, Scope};
use crate::launch::Grid;
use crate::passes::{self, Context};
use crate::reflect::ParameterKind;
use form::Interval;
use plan::Plan;
use shape::Shape;
use variables::Variables;

/// What a kernel does with its arguments, in any launch.
pub struct Summary {
    /// `None` for a kernel that is too large.
    plan: Option<Plan>,
    is_memory: Vec<bool>,
    uses_sub_groups: bool,
}

/// Why no launch of a kernel can be cut into parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Obstacle {
    /// It makes an atomic access to a buffer.
    GlobalAtomic,
    /// It uses a pointer that was loaded, or made from an integer.
    UnknownPointer,
    /// It calls `printf`.
    Printf,
    /// It uses a program-scope variable that can be written.
    ProgramVariable,
    /// It is too large once its calls are inlined.
    TooLarge,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::GlobalAtomic => "it has atomics on global memory",
            Self::UnknownPointer => "it uses a pointer of unknown origin",
            Self::Printf => "it calls printf",
            Self::ProgramVariable => "it uses a writable program-scope variable",
            Self::TooLarge => "it is too large to analyse",
        })
    }
}

/// What a kernel may do to a buffer or an image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Whether it may read it.
    pub reads: bool,
    /// Whether it may write it.
    pub writes: bool,
}

/// As much of an argument as the analysis needs.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Given<'a> {
    /// The bytes of a value. Those that are missing may be anything.
    Value(&'a [u8]),
    /// A buffer or an image of this many bytes. Any use of an image may touch all of it.
    Memory(u64),
    /// Local memory, a sampler, or a value that is not known.
    Other,
}

impl Summary {
    /// Analyses `kernel`, at the cost of running the standard passes on it.
    pub fn new(module: &Module, kernel: &Kernel) -> Self {
        let plan = passes::inline(module, kernel.function).ok().map(|mut function| {
            passes::optimize(&Context::new(module), &mut function);
            passes::put_in_loop_form(&mut function);
            Plan::new(module, &kernel.signature, function)
        });
        let is_memory = |kind| matches!(kind, ParameterKind::Buffer(_) | ParameterKind::Image(_));
        let parameters = kernel.signature.parameters.iter();
        let is_memory = parameters.map(|parameter| is_memory(parameter.kind)).collect();
        let uses_sub_groups = plan.as_ref().is_none_or(|plan| {
            let function = &plan.function;
            function.body().chain(floating_uses(function)).any(|value| {
                matches!(
                    function[value].op,
                    Op::Query(Query::SubGroupMaxSize)
                        | Op::Barrier(Scope::SubGroup)
                        | Op::Group(Scope::SubGroup, _)
                )
            })
        });
        Self { plan, is_memory, uses_sub_groups }
    }

    /// Whether what it does may depend on the size of a sub-group, which differs between devices.
    /// Its ranges hold for any size.
    pub fn uses_sub_groups(&self) -> bool {
        self.uses_sub_groups
    }

    /// What forbids splitting any launch of it.
    pub fn obstacle(&self) -> Option<Obstacle> {
        self.plan.as_ref().map_or(Some(Obstacle::TooLarge), |plan| plan.obstacles.first().copied())
    }

    /// Whether it has this obstacle, beside any others.
    pub fn has(&self, obstacle: Obstacle) -> bool {
        self.plan
            .as_ref()
            .map_or(&[Obstacle::TooLarge][..], |plan| &plan.obstacles)
            .contains(&obstacle)
    }

    /// What it may do to the argument with this index: nothing, unless that is a buffer or an image.
    pub fn usage(&self, argument: usize) -> Usage {
        let is_memory = self.is_memory.get(argument) == Some(&true);
        match &self.plan {
            Some(plan) if is_memory => plan.usage[argument],
            _ => Usage { reads: is_memory, writes: is_memory },
        }
    }

    /// What the whole of `grid` does with `arguments`, whichever groups `grid` names.
    pub fn bind(&self, grid: &Grid, arguments: &[Given<'_>]) -> Ranges {
        let memory = |(index, &is_memory): (usize, &bool)| match arguments.get(index) {
            Some(&Given::Memory(size)) if is_memory => Memory { size, accesses: Vec::new() },
            _ => Memory { size: 0, accesses: Vec::new() },
        };
        let mut memories: Vec<Memory> = self.is_memory.iter().enumerate().map(memory).collect();
        let variables = Variables::new(grid);
        match &self.plan {
            _ if grid.global.contains(&0) => {}
            Some(plan) => return walk::walk(plan, grid, arguments, memories),
            None => {
                for memory in &mut memories {
                    let start = form::Form::number(0);
                    let whole =
                        Shape::new(&start, memory.size.into(), &[], &variables, memory.size);
                    let access =
                        |writes| Some(Access { writes, is_certain: false, shape: whole.clone()? });
                    memory.accesses.extend([false, true].into_iter().filter_map(access));
                }
            }
        }
        Ranges { variables, memories, features: Features { is_guess: true, ..Features::default() } }
    }
}

impl fmt::Debug for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Summary").field("obstacle", &self.obstacle()).finish_non_exhaustive()
    }
}

/// What one launch touches.
#[derive(Clone, Debug)]
pub struct Ranges {
    variables: Variables,
    /// One for each argument.
    memories: Vec<Memory>,
    features: Features,
}

#[derive(Clone, Debug)]
struct Memory {
    size: u64,
    accesses: Vec<Access>,
}

#[derive(Clone, Debug)]
struct Access {
    writes: bool,
    /// Whether it is a write of every byte of its exact boxes.
    is_certain: bool,
    shape: Shape,
}

/// What some work-groups do to one argument, in bytes from its start and within its size. The boxes
/// of one list may overlap.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Footprint {
    /// No other byte is read.
    pub may_read: Vec<Strided>,
    /// No other byte is written.
    pub may_write: Vec<Strided>,
    /// Each of these is written, unless the launch fails. It may be read first.
    pub must_write: Vec<Strided>,
}

/// How the parts of a launch bear on each other through one argument, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Independence {
    /// No part touches a byte that another may write, nor do its boxes meet another's
    /// `may_write` boxes.
    Disjoint,
    /// Two parts may write the same byte, but none reads the argument.
    WritesUnproved,
    /// A part may read what another writes.
    ReadsOthersWrites,
}

/// Estimates of what an average work-item does. Both sides of a branch count, unless the launch
/// rules one out.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Features {
    /// Arithmetic on integers and floats. A fused multiply-add is two.
    pub operations: f64,
    /// Calls of functions such as `exp`.
    pub maths_calls: f64,
    /// From buffers and images.
    pub bytes_loaded: f64,
    /// To buffers and images.
    pub bytes_stored: f64,
    /// Barriers and group operations.
    pub barriers: f64,
    /// Branches on which a group's work-items may disagree.
    pub divergent_branches: f64,
    /// Whether the turns of some loop could not be counted, and were guessed.
    pub is_guess: bool,
}

impl Ranges {
    /// What a box of work-groups does to the argument with this index.
    pub fn footprint(
        &self,
        first_group: [u64; 3],
        group_count: [u64; 3],
        argument: usize,
    ) -> Footprint {
        let accesses = self.accesses(argument);
        let groups = std::array::from_fn(|d| {
            let asked =
                Interval::new(0, i128::from(group_count[d]) - 1).shifted(first_group[d].into());
            asked.meet(self.variables[form::Var::group(d)].range)
        });
        if accesses.is_empty() || groups.iter().any(|range| range.is_empty()) {
            return Footprint::default();
        }
        let ranges = self.variables.ranges_within(groups);
        let (mut read, mut written, mut overwritten) = (Vec::new(), Vec::new(), Vec::new());
        for access in accesses {
            let boxes = if access.writes { &mut written } else { &mut read };
            let before = boxes.len();
            if access.shape.add_boxes(&self.variables, &ranges, boxes) && access.is_certain {
                overwritten.extend_from_slice(&boxes[before..]);
            }
        }
        let [may_read, may_write, must_write] = [read, written, overwritten].map(strided::merged);
        Footprint { may_read, may_write, must_write }
    }

    /// What holds of the argument with this index, wherever the groups are cut along `axis`, which
    /// is below 3. It takes no account of an [`Obstacle`], or of arguments that overlap.
    pub fn independence(&self, axis: usize, argument: usize) -> Independence {
        assert!(axis < 3, "a grid has no axis {axis}");
        let accesses = self.accesses(argument);
        if proof::are_apart(accesses, axis, &self.variables) {
            Independence::Disjoint
        } else if accesses.iter().all(|access| access.writes) {
            Independence::WritesUnproved
        } else {
            Independence::ReadsOthersWrites
        }
    }

    /// What a cost model may know of the launch.
    pub fn features(&self) -> Features {
        self.features
    }

    fn accesses(&self, argument: usize) -> &[Access] {
        self.memories.get(argument).map_or(&[], |memory| &memory.accesses)
    }
}
