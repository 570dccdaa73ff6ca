//! Makes a version of a kernel for the groups that lie away from every edge.
//!
//! Most guards such as `if (i < n)`, clamps of an index, and bounds checks matter only to the few
//! groups at an edge of the data. One test before a group starts shows that it is none of those.
//! It then runs code that has no masks and no checks for them.

use raddle_kernel::analysis::{Bounds, Cfg, Loops};
use raddle_kernel::ir::{BinaryOp, Block, Exit, Function, Op, Predicate, Type, Value};
use raddle_kernel::passes::edit::{Rewrite, rewrite};
use rustc_hash::FxHashMap;

use super::ranges::{Basis, Range, Ranges};

/// A larger function is not compiled twice, unless that spares it most of its checks.
const MAX_NODES: usize = 4000;
/// A longer test would cost a small group more than it saves.
const MAX_NEEDS: usize = 200;
/// A global id is mostly above a smaller constant, and below any other bound.
const MARGIN: i64 = 64;

/// A kernel for some groups, and the test that tells them.
pub struct Interior {
    pub function: Function,
    /// None if every group passes.
    pub test: Option<Function>,
}

enum Outcome {
    Truth(bool),
    Operand(usize),
    Passes,
}

/// `function` is in loop form. Gives nothing if there is nothing to leave out.
pub fn interior(function: &Function, bounds: Bounds) -> Option<Interior> {
    let cfg = Cfg::new(function);
    let loops = Loops::new(function, &cfg);
    let mut guesser = Guesser {
        function,
        ranges: Ranges::new(function, &cfg, &loops, bounds),
        wishes: wishes(function, &cfg, &loops),
        outcomes: FxHashMap::default(),
        basis: Basis::default(),
    };
    let mut is_conditional = vec![false; function.block_count()];
    for &block in &cfg.order {
        is_conditional[block.index()] = is_conditional[cfg.dominator(block).index()]
            || matches!(*cfg.predecessors(block), [from] if !leaves_loop(function, &loops, from)
                && function[from].exit.operands().iter().any(|&test| !guesser.is_settled(test, 4)));
        let is_tested_later =
            leaves_loop(function, &loops, block) && tests_first(function, &loops, block);
        for &value in &function[block].body {
            guesser.visit(value, is_tested_later, is_conditional[block.index()]);
        }
    }
    let Guesser { ranges, outcomes, basis, .. } = guesser;
    let checks = function.body().filter(|&value| matches!(function[value].op, Op::Check { .. }));
    let (spared, left): (Vec<_>, Vec<_>) = checks.partition(|check| outcomes.contains_key(check));
    if outcomes.is_empty() || function.body().count() > MAX_NODES && spared.len() <= 3 * left.len()
    {
        return None;
    }
    let mut function = function.clone();
    function.name += ", interior";
    rewrite(&mut function, |builder, value| match outcomes.get(&value) {
        Some(&Outcome::Truth(truth)) => {
            Rewrite::Replace(builder.constant(Type::Bool, truth.into()))
        }
        Some(&Outcome::Operand(index)) => Rewrite::Replace(builder.function[value].args[index]),
        Some(Outcome::Passes) => Rewrite::Remove,
        None => Rewrite::Keep,
    });
    Some(Interior { function, test: (!basis.is_certain()).then(|| ranges.into_test(&basis)) })
}

fn leaves_loop(function: &Function, loops: &Loops, block: Block) -> bool {
    let edges = function[block].exit.edges();
    loops.innermost(block).is_some_and(|id| edges.iter().any(|edge| !loops.contains(id, edge.to)))
}

/// Whether `block` heads a loop and may run with its counter out of range.
fn tests_first(function: &Function, loops: &Loops, block: Block) -> bool {
    let data = &function[block];
    let mut compared = data.exit.operands().iter().flat_map(|&test| &function[test].args);
    loops.innermost(block).is_some_and(|id| loops.all[id].header == block)
        && compared.any(|value| data.params.contains(value))
}

/// For each condition that a branch rests on, the truth that leads to more work; or none, for one
/// that ends a loop and so changes.
fn wishes(function: &Function, cfg: &Cfg, loops: &Loops) -> FxHashMap<Value, Option<bool>> {
    let mut weights = vec![0; function.block_count()];
    for &block in cfg.order[1..].iter().rev() {
        weights[block.index()] += function[block].body.len();
        weights[cfg.dominator(block).index()] += weights[block.index()];
    }
    let mut wishes = FxHashMap::default();
    for &block in &cfg.order {
        let Exit::Branch(condition, edges) = &function[block].exit else { continue };
        let [yes, no] = edges.each_ref().map(|edge| match cfg.predecessors(edge.to) {
            [_] => weights[edge.to.index()],
            _ => 0,
        });
        let mut work =
            vec![(*condition, (!leaves_loop(function, loops, block)).then_some(yes >= no))];
        while let Some((value, wish)) = work.pop() {
            let node = &function[value];
            let passed = match (node.op, wish) {
                _ if wishes.insert(value, wish).is_some() => continue,
                (Op::Binary(BinaryOp::Xor), _) => wish.map(|truth| !truth),
                (Op::Binary(BinaryOp::And), Some(true))
                | (Op::Binary(BinaryOp::Or), Some(false)) => wish,
                (Op::Binary(_), None) => None,
                _ => continue,
            };
            work.extend(node.args.iter().map(|&arg| (arg, passed)));
        }
    }
    wishes
}

struct Guesser<'a> {
    function: &'a Function,
    ranges: Ranges<'a>,
    wishes: FxHashMap<Value, Option<bool>>,
    outcomes: FxHashMap<Value, Outcome>,
    /// What the outcomes rest on.
    basis: Basis,
}

impl Guesser<'_> {
    /// Whether all the work-items of an interior group agree on a condition.
    fn is_settled(&self, condition: Value, depth: u32) -> bool {
        let node = &self.function[condition];
        self.ranges.is_shared(condition)
            || self.outcomes.contains_key(&condition)
            || depth > 0
                && matches!(node.op, Op::Binary(_))
                && node.args.iter().all(|&arg| self.is_settled(arg, depth - 1))
    }

    fn visit(&mut self, value: Value, is_tested_later: bool, is_conditional: bool) {
        use BinaryOp::*;
        let guess = match self.function[value].op {
            _ if self.basis.need_count() >= MAX_NEEDS => None,
            Op::Compare(predicate) => self.comparison(value, predicate),
            Op::Binary(op @ (UMin | UMax | SMin | SMax)) => self.clamp(value, op),
            Op::Check { .. } => self.check(value, is_conditional),
            _ => None,
        };
        if let Some((outcome, basis)) = guess
            && !basis.is_false
            && !(is_tested_later && basis.has_counter)
        {
            self.outcomes.insert(value, outcome);
            self.basis.add(&basis);
        }
    }

    /// If the node holds a position in the grid against a limit: which of its two arguments is the
    /// position, their ranges, and what those rest on.
    fn position_and_limit(
        &mut self,
        value: Value,
        signed: bool,
    ) -> Option<(usize, [Range; 2], Basis)> {
        let args = &self.function[value].args;
        let position = args.iter().position(|&arg| !self.ranges.is_shared(arg))?;
        if !self.ranges.is_shared(args[1 - position]) {
            return None;
        }
        let ranges = [self.ranges.number(args[0], signed)?, self.ranges.number(args[1], signed)?];
        let mut basis = ranges[position].basis.clone();
        let is_position = basis.has_group_id && basis.has_local_id;
        basis.add(&ranges[1 - position].basis);
        is_position.then_some((position, ranges, basis))
    }

    fn comparison(&mut self, value: Value, predicate: Predicate) -> Option<(Outcome, Basis)> {
        use Predicate::*;
        let wish = match self.wishes.get(&value) {
            Some(&wish) => Some(wish?),
            None => None,
        };
        let (position, [x, y], mut basis) =
            self.position_and_limit(value, !matches!(predicate, ULt | ULe))?;
        if matches!(predicate, Eq | Ne) {
            self.ranges.require_apart(&mut basis, x, y);
            return Some((Outcome::Truth(predicate == Ne), basis));
        }
        let limit = self.function[value].args[1 - position];
        let ty = self.function[limit].ty;
        let is_floor =
            self.function.as_constant(limit).is_some_and(|bits| ty.signed(bits) < MARGIN);
        let truth = wish.unwrap_or((position == 0) != is_floor);
        let is_strict = matches!(predicate, ULt | SLt) == truth;
        let (less, more) = if truth { (x, y) } else { (y, x) };
        self.ranges.require(&mut basis, less.high, is_strict.into(), more.low);
        Some((Outcome::Truth(truth), basis))
    }

    fn clamp(&mut self, value: Value, op: BinaryOp) -> Option<(Outcome, Basis)> {
        use BinaryOp::*;
        let (position, ranges, mut basis) =
            self.position_and_limit(value, matches!(op, SMin | SMax))?;
        let less = if matches!(op, UMin | SMin) { position } else { 1 - position };
        self.ranges.require(&mut basis, ranges[less].high, 0, ranges[1 - less].low);
        Some((Outcome::Operand(position), basis))
    }

    fn check(&mut self, value: Value, is_conditional: bool) -> Option<(Outcome, Basis)> {
        let args = &self.function[value].args;
        let size = self.function.as_constant(args[1]).filter(|&size| size <= u16::MAX.into())?;
        let (offset, limit) =
            (self.ranges.number(args[0], false)?, self.ranges.number(args[2], false)?);
        let mut basis = offset.basis;
        basis.add(&limit.basis);
        self.ranges.require(&mut basis, offset.high, size as i64, limit.low);
        // A range ignores the conditions around the access. If those keep it in bounds in every
        // group, no group would pass the test.
        let is_likely = !is_conditional || basis.has_group_id && !basis.has_counter;
        (is_likely || basis.is_certain()).then_some((Outcome::Passes, basis))
    }
}
