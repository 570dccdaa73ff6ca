//! Finds where the CPU would be late with global memory: in a loop whose turns lie
//! far apart, and from one group to the next.

use raddle_kernel::analysis::Cfg;
use raddle_kernel::ir::{BinaryOp, Block, Conversion, Function, Op, Query, Space, Type, Value};
use raddle_kernel::passes::{edit::homes, passed_on};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::compiler::plan::Plan;
use crate::compiler::shapes::Form;

pub const CACHE_LINE: u64 = 64;
/// The CPU follows a loop that moves by fewer bytes a turn. Groups that lie closer are taken to have
/// several rows.
const SHORT_STEP: u64 = 512;
/// More would overfill a set of the cache, if the step is a power of two.
const TURNS_AHEAD: i64 = 8;
/// In bytes.
const AHEAD_IN_ROW: u64 = 128;
const AHEAD_IN_STREAM: u64 = 2048;
/// Bounds on the code that is added, and on the nodes that are looked at for one address.
const MAX_STREAMS: usize = 16;
pub const MAX_LINES: u64 = 8;
const MAX_VISITS: u32 = 200;

/// A constant times some uniform values. It need only be right mostly, so it ignores wrapping.
#[derive(Clone)]
pub struct Term(pub i64, pub SmallVec<[Value; 2]>);

/// The accesses that prefetch, each with the bytes by which it looks ahead, as a sum.
pub struct Prefetches(pub FxHashMap<Value, Vec<Term>>);

impl Prefetches {
    pub fn new(function: &Function, plan: &Plan) -> Self {
        let (cfg, homes) = (Cfg::new(function), homes(function));
        let (mut found, mut streams) = (FxHashMap::default(), FxHashSet::default());
        for &block in &plan.schedule.order {
            let along = plan.schedule.loops.innermost(block);
            for &access in &function[block].body {
                let node = &function[access];
                if found.len() == MAX_STREAMS
                    || !matches!(node.op, Op::Load { .. } | Op::Store { .. })
                    || function[node.args[0]].ty != Type::Ptr(Space::Global)
                {
                    continue;
                }
                let pointer = node.args[0];
                let mut steps =
                    Steps { function, plan, cfg: &cfg, homes: &homes, along, visits: 0 };
                let stream = match function[pointer].op {
                    Op::Address(by) => (function[pointer].args.clone(), by >> 9),
                    _ => ([pointer][..].into(), 0),
                };
                if let Some(ahead) = steps.ahead(pointer)
                    && streams.insert((along, stream))
                {
                    found.insert(access, ahead);
                }
            }
        }
        Self(found)
    }
}

/// Finds by how much values change from one turn of a loop to the next or, outside loops, from one
/// group to the next.
struct Steps<'a> {
    function: &'a Function,
    plan: &'a Plan,
    cfg: &'a Cfg,
    homes: &'a [Option<Block>],
    along: Option<usize>,
    visits: u32,
}

impl Steps<'_> {
    fn ahead(&mut self, pointer: Value) -> Option<Vec<Term>> {
        let stride = self.plan.shapes.of(pointer).form.stride()?.unsigned_abs();
        let step = self.of(pointer).filter(|step| !step.is_empty() && stride <= CACHE_LINE)?;
        let known = step.iter().map(|Term(bytes, factors)| factors.is_empty().then_some(*bytes));
        let known = known.sum::<Option<i64>>().map(i64::unsigned_abs);
        let to_cover = |distance: u64, bytes: u64| distance.div_ceil(bytes.max(1)) as i64;
        let steps = match (self.along, known) {
            (Some(_), None | Some(SHORT_STEP..)) => TURNS_AHEAD,
            (Some(_), _) => return None,
            (None, _) if stride == 0 => return None,
            (None, Some(bytes @ ..SHORT_STEP)) => to_cover(AHEAD_IN_ROW, bytes),
            (None, Some(bytes)) => to_cover(AHEAD_IN_STREAM, bytes),
            (None, None) => 1,
        };
        Some(scaled(step, steps))
    }

    /// An empty sum if `value` does not change, and `None` if it does so in no regular way.
    fn of(&mut self, value: Value) -> Option<Vec<Term>> {
        use BinaryOp::*;
        self.visits += 1;
        let node = &self.function[value];
        match node.op {
            _ if self.visits > MAX_VISITS => None,
            Op::Query(Query::GroupId(0)) if self.along.is_none() => {
                Some(vec![Term(1, SmallVec::new())])
            }
            _ if self.is_from_before(value) => Some(Vec::new()),
            Op::Param => self.of_counter(value),
            Op::Binary(op @ (Add | Sub)) => {
                let second = scaled(self.of(node.args[1])?, if op == Sub { -1 } else { 1 });
                Some([self.of(node.args[0])?, second].concat())
            }
            Op::PtrAdd | Op::Address(_) | Op::Binary(UMin | UMax | SMin | SMax) => {
                Some([self.of(node.args[0])?, self.of(node.args[1])?].concat())
            }
            Op::Binary(Mul) => match (self.of(node.args[0])?, self.of(node.args[1])?) {
                (step, fixed) if fixed.is_empty() => self.times(step, node.args[1]),
                (fixed, step) if fixed.is_empty() => self.times(step, node.args[0]),
                _ => None,
            },
            op if is_resize(op) => self.of(node.args[0]),
            op if op.is_pure() || matches!(op, Op::Load { .. }) => {
                node.args.iter().try_fold(Vec::new(), |_, &arg| self.of(arg).filter(Vec::is_empty))
            }
            _ => None,
        }
    }

    fn is_from_before(&self, value: Value) -> bool {
        let is_outside =
            |home| self.along.is_some_and(|id| !self.plan.schedule.loops.contains(id, home));
        self.function[value].op.is_floating() || self.homes[value.index()].is_some_and(is_outside)
    }

    fn of_counter(&mut self, param: Value) -> Option<Vec<Term>> {
        let header = self.plan.schedule.loops.all[self.along?].header;
        let index = self.function[header].params.iter().position(|&each| each == param)?;
        let &[_, latch] = self.cfg.predecessors(header) else { return None };
        let next = &self.function[passed_on(self.function, self.cfg, latch, index)];
        let is_sum = matches!(next.op, Op::Binary(BinaryOp::Add) | Op::PtrAdd);
        let own = next.args.iter().position(|&arg| arg == param).filter(|_| is_sum)?;
        self.times(vec![Term(1, SmallVec::new())], next.args[1 - own])
    }

    /// `step` times a value that does not change, as values that every access in reach can use.
    fn times(&mut self, mut step: Vec<Term>, factor: Value) -> Option<Vec<Term>> {
        self.visits += 1;
        let node = &self.function[factor];
        let is_at_hand = self.along.is_none() || self.is_from_before(factor);
        match node.op {
            _ if step.is_empty() => Some(step),
            _ if self.visits > MAX_VISITS => None,
            Op::Const(bits) => Some(scaled(step, node.ty.signed(bits))),
            _ if is_at_hand && self.plan.shapes.of(factor).form == Form::Uniform => {
                step.iter_mut().for_each(|term| term.1.push(factor));
                Some(step)
            }
            Op::Binary(BinaryOp::Mul) => {
                node.args.iter().try_fold(step, |step, &arg| self.times(step, arg))
            }
            op if is_resize(op) => self.times(step, node.args[0]),
            _ => None,
        }
    }
}

fn is_resize(op: Op) -> bool {
    use Conversion::*;
    matches!(op, Op::Convert(Truncate | ZeroExtend | SignExtend))
}

fn scaled(mut step: Vec<Term>, factor: i64) -> Vec<Term> {
    step.iter_mut().for_each(|term| term.0 = term.0.wrapping_mul(factor));
    step
}
