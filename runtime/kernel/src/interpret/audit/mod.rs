//! Looks for the mistakes that do not stop a kernel, as the interpreter runs it.
//!
//! This file sees each operation and keeps the findings. `races` knows who has touched which shared
//! bytes, and `definedness` which private and local bytes have no value yet.

mod definedness;
mod races;

use rustc_hash::FxHashMap;

use super::Ids;
use super::frame::Frame;
use super::memory::{DEFINED, Datum, Memory, Origin, Place};
use crate::ir::{
    AtomicOp, FunctionId, GroupOp, Kernel, Module, Op, Scope, SourceLine, Space, Value,
};
use crate::launch::{Cause, Fault, Grid};
use definedness::Definedness;
use races::{Races, Stamp};

/// A launch with more places at fault has a few causes behind them all.
const MAX_FINDINGS: usize = 100;

/// A node of the module, as its place among those of all functions.
type Site = u32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Mistake {
    Race(Site),
    Uninitialized(Origin),
    Misaligned,
    SkippedBarrier,
}

pub(super) struct Audit<'a> {
    module: &'a Module,
    kernel: &'a Kernel,
    grid: &'a Grid,
    /// The first site of each function.
    first_sites: Vec<Site>,
    races: Races,
    definedness: Definedness,
    /// The first fault of each kind and place, and how often it came.
    pub findings: Vec<(Fault, u64)>,
    /// Where each is counted, if it is.
    seen: FxHashMap<(Site, Mistake), Option<usize>>,
}

/// A work-item at a node.
#[derive(Clone, Copy)]
struct Moment<'m> {
    ids: &'m Ids,
    site: Site,
    memory: &'m Memory<'m>,
}

impl<'a> Audit<'a> {
    pub fn new(module: &'a Module, kernel: &'a Kernel, grid: &'a Grid) -> Self {
        let counts = module.functions.iter().map(|function| function.value_count() as Site);
        let first_sites =
            counts.scan(0, |next, count| Some(std::mem::replace(next, *next + count)));
        let (races, definedness, findings, seen) = Default::default();
        let first_sites = first_sites.collect();
        Self { module, kernel, grid, first_sites, races, definedness, findings, seen }
    }

    pub fn start_group(&mut self, memory: &Memory<'_>) {
        self.races.start_group(self.grid.local.iter().product());
        self.definedness.forget(memory.local_regions());
    }

    pub fn start_call(&mut self, frame: &Frame<'_>) {
        self.definedness.forget(frame.variables.regions(frame.function.slots.len()));
    }

    /// Sees a node that is about to run, and gives the origin of its result.
    pub fn node(
        &mut self,
        memory: &Memory<'_>,
        ids: &Ids,
        frame: &Frame<'_>,
        value: Value,
    ) -> Origin {
        let (function, node) = (frame.function, &frame.function[value]);
        let at = Moment { ids, site: self.site(frame.id, value), memory };
        let arg = |index: usize| frame[node.args[index]];
        let of_all = || node.args.iter().map(|&arg| frame[arg].origin).max().unwrap_or(DEFINED);
        let size = || function.accessed_type(value).size();
        let alignment = || u64::from(function.remarks.alignment(value));
        match node.op {
            Op::Select => {
                return arg(0).origin.max(arg(if arg(0).bits != 0 { 1 } else { 2 }).origin);
            }
            op if op.is_pure() => return of_all(),
            Op::Load { .. } if let Some(place) = self.locate(at, arg(0), size(), alignment()) => {
                self.touch(at, place, Stamp::READ, false);
                return self.definedness.read(place, at.site);
            }
            Op::Store { .. } if let Some(place) = self.locate(at, arg(0), size(), alignment()) => {
                let is_same = memory.load(arg(0), function.accessed_type(value)) == Ok(arg(1).bits);
                self.touch(at, place, Stamp::WRITE, is_same);
                self.write(at, place, arg(1).origin);
            }
            Op::Copy => {
                self.used(at, arg(2).origin, "as a size");
                let [to, from] = [0, 1].map(|index| self.locate(at, arg(index), arg(2).bits, 1));
                let Some((to, from)) = to.zip(from) else { return DEFINED };
                self.touch(at, from, Stamp::READ, false);
                self.touch(at, to, Stamp::WRITE, memory.holds_the_same(to, from));
                let lost = self.definedness.copy(to, from, at.site);
                self.used(at, lost, IN_GLOBAL);
            }
            Op::Atomic { op, relaxed }
                if let Some(place) = self.locate(at, arg(0), size(), size()) =>
            {
                let is_store = op == AtomicOp::Store;
                let old = if is_store { DEFINED } else { self.definedness.read(place, at.site) };
                let way = if op == AtomicOp::Load { Stamp::READ } else { Stamp::WRITE };
                self.touch(at, place, way | Stamp::ATOMIC, false);
                if op != AtomicOp::Load {
                    let kept = if op == AtomicOp::Exchange { DEFINED } else { old };
                    self.write(at, place, of_all().max(kept));
                }
                self.races.atomic(ids.linear, !is_store, op != AtomicOp::Load, relaxed);
                return old;
            }
            Op::Fence => self.races.fence(ids.linear),
            Op::Group(_, GroupOp::Shuffle) => self.used(at, arg(1).origin, IN_GROUP),
            Op::Group(..) => self.used(at, of_all(), IN_GROUP),
            Op::Image(..) => self.used(at, of_all(), "on an image"),
            Op::Print => self.used(at, of_all(), "in `printf`"),
            _ => {}
        }
        DEFINED
    }

    pub fn branch(&mut self, memory: &Memory<'_>, ids: &Ids, frame: &Frame<'_>, condition: Value) {
        let at = Moment { ids, site: self.site(frame.id, condition), memory };
        self.used(at, frame[condition].origin, "to decide a branch");
    }

    /// Sees work-items meet. `absent` is one of their group that has returned.
    pub fn meeting(&mut self, first: &Ids, frame: &Frame<'_>, absent: Option<&Ids>) {
        let value = frame.function[frame.block].body[frame.next];
        if let Op::Barrier(scope) = frame.function[value].op {
            let members = (scope == Scope::SubGroup).then_some(first.linear);
            self.races.barrier(members, frame.function.remarks.fences(value));
        }
        if let Some(absent) = absent {
            let cause =
                |audit: &Self| Cause::SkippedBarrier { absent: absent.global_id(audit.grid) };
            self.report(first, self.site(frame.id, value), Mistake::SkippedBarrier, cause);
        }
    }

    /// Gives nothing for an access that is about to fail.
    fn locate(&mut self, at: Moment, pointer: Datum, size: u64, alignment: u64) -> Option<Place> {
        self.used(at, pointer.origin, "in an address");
        let place = at.memory.locate(pointer, size)?;
        if !place.address.is_multiple_of(alignment) {
            self.report(at.ids, at.site, Mistake::Misaligned, |_| Cause::Misaligned {
                memory: at.memory.describe(place),
                alignment,
            });
        }
        Some(place)
    }

    fn touch(&mut self, at: Moment, place: Place, way: u8, changes_nothing: bool) {
        if !matches!(place.space, Space::Global | Space::Local) {
            return;
        }
        let Some(other) = self.races.touch(place, at.ids.linear, at.site, way, changes_nothing)
        else {
            return;
        };
        self.report(at.ids, at.site, Mistake::Race(other.site), |audit| Cause::Race {
            memory: at.memory.describe(place),
            writes: way & Stamp::WRITE != 0,
            other: Ids::nth(audit.grid, other.group.into(), other.item.into())
                .global_id(audit.grid),
            other_writes: other.way & Stamp::WRITE != 0,
            other_line: audit.line(other.site),
        });
    }

    fn write(&mut self, at: Moment, place: Place, origin: Origin) {
        if !self.definedness.write(place, origin) {
            self.used(at, origin, IN_GLOBAL);
        }
    }

    fn used(&mut self, at: Moment, origin: Origin, usage: &'static str) {
        if origin != DEFINED {
            self.report(at.ids, at.site, Mistake::Uninitialized(origin), |audit| {
                let (site, place) = audit.definedness.source(origin);
                let (memory, read_at) = (at.memory.describe(place), audit.line(site));
                Cause::Uninitialized { memory, read_at, usage }
            });
        }
    }

    fn report(&mut self, ids: &Ids, site: Site, what: Mistake, cause: impl FnOnce(&Self) -> Cause) {
        let index = self.seen.get(&(site, what)).copied().unwrap_or_else(|| {
            let name = &self.kernel.signature.name;
            let mut fault = Fault::new(name, ids.global_id(self.grid), cause(self));
            fault.line = self.line(site);
            // One line makes many nodes, such as one for each component of a vector.
            let like = self.findings.iter().position(|(known, _)| are_alike(known, &fault));
            let index = like.or_else(|| {
                (self.findings.len() < MAX_FINDINGS).then(|| {
                    self.findings.push((fault, 0));
                    self.findings.len() - 1
                })
            });
            *self.seen.entry((site, what)).or_insert(index)
        });
        index.inspect(|&index| self.findings[index].1 += 1);
    }

    fn site(&self, function: FunctionId, value: Value) -> Site {
        self.first_sites[function.index()] + value.index() as Site
    }

    fn line(&self, site: Site) -> Option<Box<SourceLine>> {
        let function = self.first_sites.partition_point(|&first| first <= site) - 1;
        let value = Value::new((site - self.first_sites[function]) as usize);
        self.module.functions[function].remarks.line(value)
    }
}

const IN_GLOBAL: &str = "in a write to global memory";
const IN_GROUP: &str = "in an operation of its group";

fn are_alike(x: &Fault, y: &Fault) -> bool {
    use Cause::*;
    let in_one_place = x.line.is_some() && x.line == y.line;
    match (&x.cause, &y.cause) {
        (Race { other_line: first, .. }, Race { other_line: second, .. }) => {
            in_one_place && first == second
                || x.line.is_some() && (first, second) == (&y.line, &x.line)
        }
        (Uninitialized { read_at: first, .. }, Uninitialized { read_at: second, .. }) => {
            in_one_place && first == second
        }
        (first, second) => {
            in_one_place && std::mem::discriminant(first) == std::mem::discriminant(second)
        }
    }
}
