//! Builds the code that bounds an integer over all the work-items of one group.
//!
//! A range says that the value equals, modulo its width, a whole number between two bounds. That
//! survives sums, products and truncations. What reads the value as a number first needs the range
//! to fit the type, which is a condition to test at run time, as is any risk of overflow in the
//! bounds themselves. Bounds checks are dropped on the word of these ranges, so they must be sound.

use raddle_kernel::analysis::{Bounds, Cfg, Loops};
use raddle_kernel::ir::{
    BinaryOp, Builder, Conversion, Exit, Function, Op, Predicate, Query, Type, Value,
};
use rustc_hash::FxHashMap;

use super::inductions::{Induction, inductions};

/// How many nodes deep an expression is followed.
const DEPTH: u8 = 32;
/// No bound is further from zero than 2 to this power, so none overflows.
const MAX_BITS: u32 = 62;
/// The constant part of a bound is nearer to zero than this.
const MAX_CONSTANT: i64 = 1 << 30;
/// What a 64-bit value that the group shares is taken to fit in.
const SHARED_BITS: u32 = 48;

/// An `I64` of the test, plus a constant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Bound(Value, i64);

/// That `less + gap <= more`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Need {
    less: Value,
    more: Value,
    gap: i64,
}

/// What a range rests on.
#[derive(Clone, Default)]
pub struct Basis {
    needs: Vec<Need>,
    /// Whether some need can never be met.
    pub is_false: bool,
    pub has_group_id: bool,
    pub has_local_id: bool,
    /// If so, the range holds only after the tests at the heads of the loops.
    pub has_counter: bool,
}

impl Basis {
    /// Whether it holds in every launch.
    pub fn is_certain(&self) -> bool {
        self.needs.is_empty() && !self.is_false
    }

    pub fn need_count(&self) -> usize {
        self.needs.len()
    }

    pub fn add(&mut self, other: &Self) {
        self.needs.extend(&other.needs);
        // Of the needs between one pair, that with the widest gap covers the rest.
        self.needs.sort_unstable_by(|x, y| y.cmp(x));
        self.needs.dedup_by_key(|need| (need.less, need.more));
        self.is_false |= other.is_false;
        self.has_group_id |= other.has_group_id;
        self.has_local_id |= other.has_local_id;
        self.has_counter |= other.has_counter;
    }
}

#[derive(Clone)]
pub struct Range {
    pub low: Bound,
    pub high: Bound,
    /// Neither bound is further from zero than 2 to this power.
    bits: u32,
    pub basis: Basis,
}

pub struct Ranges<'a> {
    function: &'a Function,
    bounds: Bounds,
    inductions: FxHashMap<Value, Induction>,
    /// For each value that the group can compute before it starts: its depth, and whether it
    /// depends on the group's id.
    shared: Vec<Option<(u8, bool)>>,
    known: FxHashMap<Value, Option<Range>>,
    test: Function,
    copies: FxHashMap<Value, Value>,
    built: FxHashMap<(BinaryOp, Value, Value), Value>,
}

impl<'a> Ranges<'a> {
    /// `function` is in loop form.
    pub fn new(function: &'a Function, cfg: &Cfg, loops: &Loops, bounds: Bounds) -> Self {
        let mut ranges = Self {
            function,
            bounds,
            inductions: inductions(function, cfg, loops),
            shared: vec![None; function.value_count()],
            known: FxHashMap::default(),
            test: Function::new(format!("{}, test for an interior group", function.name)),
            copies: FxHashMap::default(),
            built: FxHashMap::default(),
        };
        for value in function.body().filter(|&value| function[value].op.is_pure()) {
            let join = |(depth, has_id): (u8, bool), &arg: &Value| {
                ranges.sharing(arg).map(|(of, has)| (depth.max(of + 1), has_id || has))
            };
            let shared = function[value].args.iter().try_fold((0, false), join);
            ranges.shared[value.index()] = shared.filter(|&(depth, _)| depth < DEPTH);
        }
        ranges
    }

    fn sharing(&self, value: Value) -> Option<(u8, bool)> {
        match self.function[value].op {
            // A float that is computed twice may give two NaNs, or two integers out of range.
            _ if self.function[value].ty.is_ptr() || self.function[value].ty.is_float() => None,
            Op::Query(Query::LocalId(_) | Query::Lane) => None,
            op if op.is_floating() => Some((0, matches!(op, Op::Query(Query::GroupId(_))))),
            _ => self.shared[value.index()],
        }
    }

    /// Whether all work-items of a group agree on `value`, throughout.
    pub fn is_shared(&self, value: Value) -> bool {
        self.sharing(value).is_some()
    }

    /// The range of `value`, read as a signed or an unsigned number.
    pub fn number(&mut self, value: Value, signed: bool) -> Option<Range> {
        self.number_within(value, signed, DEPTH)
    }

    /// Adds to `basis` that `less + gap <= more`.
    pub fn require(&mut self, basis: &mut Basis, less: Bound, gap: i64, more: Bound) {
        // Constants join the gap, so that all the needs of one value merge.
        let zero = self.test.constant(Type::I64, 0);
        let [less, more] = [less, more]
            .map(|bound| self.as_number(bound).map_or(bound, |number| Bound(zero, number)));
        let gap = i128::from(gap) + i128::from(less.1) - i128::from(more.1);
        if less.0 == more.0 {
            basis.is_false |= gap > 0;
        } else if gap.unsigned_abs() > 1 << (MAX_BITS - 1) {
            basis.is_false = true;
        } else {
            let needs = vec![Need { less: less.0, more: more.0, gap: gap as i64 }];
            basis.add(&Basis { needs, ..Basis::default() });
        }
    }

    /// Adds to `basis` that two ranges of numbers do not meet.
    pub fn require_apart(&mut self, basis: &mut Basis, mut x: Range, mut y: Range) {
        self.limit(&mut x, SHARED_BITS);
        self.limit(&mut y, SHARED_BITS);
        basis.add(&x.basis);
        basis.add(&y.basis);
        let below = self.combine(BinaryOp::Sub, y.low, x.high);
        let above = self.combine(BinaryOp::Sub, x.low, y.high);
        let (distance, zero) = (self.combine(BinaryOp::SMax, below, above), self.constant(0));
        self.require(basis, zero, 1, distance);
    }

    /// A function of one block that returns whether `basis` holds.
    pub fn into_test(mut self, basis: &Basis) -> Function {
        let builder = &mut Builder::new(&mut self.test, Function::ENTRY);
        let mut holds = builder.constant(Type::Bool, (!basis.is_false).into());
        for need in &basis.needs {
            let less = builder.binary_with(BinaryOp::Add, need.less, need.gap as u64);
            let is_met = builder.compare(Predicate::SLe, less, need.more);
            holds = builder.binary(BinaryOp::And, holds, is_met);
        }
        builder.exit(Exit::Return(vec![holds]));
        self.test.results = vec![Type::Bool];
        self.test
    }

    fn number_within(&mut self, value: Value, signed: bool, depth: u8) -> Option<Range> {
        let mut range = self.range(value, depth)?;
        self.fit(&mut range, self.function[value].ty, signed);
        Some(range)
    }

    fn fit(&mut self, range: &mut Range, ty: Type, signed: bool) {
        let bits = ty.bits() - u32::from(signed);
        if bits < MAX_BITS {
            self.confine(range, bits);
        }
        if !signed {
            let zero = self.constant(0);
            self.require(&mut range.basis, zero, 0, range.low);
        }
    }

    fn limit(&mut self, range: &mut Range, bits: u32) {
        if range.bits > bits {
            self.confine(range, bits);
        }
    }

    fn confine(&mut self, range: &mut Range, bits: u32) {
        let [least, end] = [-1 << bits, 1 << bits].map(|number| self.constant(number));
        self.require(&mut range.basis, least, 0, range.low);
        self.require(&mut range.basis, range.high, 1, end);
        range.bits = range.bits.min(bits);
    }

    fn range(&mut self, value: Value, depth: u8) -> Option<Range> {
        if depth == 0 || !self.function[value].ty.is_int() {
            return None;
        }
        if let Some(known) = self.known.get(&value) {
            return known.clone();
        }
        // A counter's bound may depend on the counter.
        self.known.insert(value, None);
        let range = self.derive(value, depth - 1).or_else(|| {
            let upper = self.bounds.upper(self.function, value);
            (upper <= u16::MAX.into()).then(|| self.between(0, upper as i64))
        });
        self.known.insert(value, range.clone());
        range
    }

    fn derive(&mut self, value: Value, depth: u8) -> Option<Range> {
        use BinaryOp::*;
        let node = &self.function[value];
        match (node.op, node.args.as_slice()) {
            (Op::Const(bits), _) => {
                let number = node.ty.signed(bits);
                (number.unsigned_abs() < 1 << SHARED_BITS).then(|| self.between(number, number))
            }
            _ if self.is_shared(value) => Some(self.of_shared(value)),
            (Op::Query(Query::LocalId(d)), _) => {
                let mut range =
                    self.between(0, i64::from(self.bounds.local_size?[usize::from(d)]) - 1);
                range.basis.has_local_id = true;
                Some(range)
            }
            (Op::Param, _) => self.of_counter(*self.inductions.get(&value)?, node.ty, depth),
            (Op::Convert(Conversion::Truncate), &[x]) => self.range(x, depth),
            (Op::Convert(extension @ (Conversion::ZeroExtend | Conversion::SignExtend)), &[x]) => {
                self.number_within(x, extension == Conversion::SignExtend, depth)
            }
            (Op::Binary(op @ (Add | Sub)), &[x, y]) => {
                let (x, y) = (self.range(x, depth)?, self.range(y, depth)?);
                Some(self.sum(op, x, y))
            }
            (Op::Binary(Mul), &[x, y]) => {
                let (x, y) = (self.range(x, depth)?, self.range(y, depth)?);
                Some(self.product(x, y))
            }
            (Op::Binary(op @ (UMin | UMax | SMin | SMax)), &[x, y]) => {
                let signed = matches!(op, SMin | SMax);
                let mut x = self.number_within(x, signed, depth)?;
                let y = self.number_within(y, signed, depth)?;
                let op = if matches!(op, UMin | SMin) { SMin } else { SMax };
                x.basis.add(&y.basis);
                let (low, high) =
                    (self.combine(op, x.low, y.low), self.combine(op, x.high, y.high));
                Some(Range { low, high, bits: x.bits.max(y.bits), basis: x.basis })
            }
            (Op::Binary(op @ (UShr | SShr)), &[x, y]) => {
                let count = self.function.as_constant(y)? % u64::from(node.ty.bits());
                let (x, count) =
                    (self.number_within(x, op == SShr, depth)?, self.constant(count as i64));
                let [low, high] = [x.low, x.high].map(|end| self.combine(SShr, end, count));
                Some(Range { low, high, ..x })
            }
            _ => None,
        }
    }

    fn of_shared(&mut self, value: Value) -> Range {
        let copy = self.copy(value);
        let wide = Builder::new(&mut self.test, Function::ENTRY).resize(Type::I64, copy, true);
        let has_group_id = self.sharing(value).is_some_and(|(_, has_id)| has_id);
        let (end, bits) = (Bound(wide, 0), self.function[value].ty.bits() - 1);
        let mut range =
            Range { low: end, high: end, bits, basis: Basis { has_group_id, ..Basis::default() } };
        if bits > SHARED_BITS {
            // Nodes of their own keep these needs from merging with one whose gap could overflow.
            let [least, most] =
                [-1 << SHARED_BITS, 1 << SHARED_BITS].map(|number| self.constant(number));
            let lowest = self.combine(BinaryOp::SMin, end, least);
            let highest = self.combine(BinaryOp::SMax, end, most);
            self.require(&mut range.basis, least, 0, lowest);
            self.require(&mut range.basis, highest, 0, most);
            range.bits = SHARED_BITS;
        }
        range
    }

    fn of_counter(&mut self, counter: Induction, ty: Type, depth: u8) -> Option<Range> {
        use BinaryOp::*;
        let start = self.number_within(counter.start, counter.signed, depth)?;
        let step = self.number_within(counter.step, false, depth)?;
        let mut last = self.number_within(counter.bound, counter.signed, depth)?;
        if !counter.is_inclusive {
            let one = self.between(1, 1);
            last = self.sum(Sub, last, one);
        }
        let mut beyond = self.sum(Add, last.clone(), step.clone());
        self.fit(&mut beyond, ty, counter.signed);
        let mut basis = Basis { has_counter: true, ..beyond.basis };
        basis.add(&start.basis);
        // Then a first turn that is made untested is in range, and a test for equality is reached.
        self.require(
            &mut basis,
            start.high,
            0,
            if counter.tests_equality { last.low } else { last.high },
        );
        let mut high = last.high;
        if start.low == start.high && step.low == step.high && self.as_number(step.low) != Some(1) {
            let length = self.combine(Sub, last.high, start.low);
            let excess = self.combine(URem, length, step.low);
            high = self.combine(Sub, high, excess);
        }
        let bits = start.bits.max(last.bits);
        (bits < MAX_BITS).then_some(Range { low: start.low, high, bits, basis })
    }

    fn sum(&mut self, op: BinaryOp, mut x: Range, mut y: Range) -> Range {
        self.limit(&mut x, MAX_BITS - 2);
        self.limit(&mut y, MAX_BITS - 2);
        x.basis.add(&y.basis);
        let [for_low, for_high] =
            if op == BinaryOp::Add { [y.low, y.high] } else { [y.high, y.low] };
        let (low, high) = (self.combine(op, x.low, for_low), self.combine(op, x.high, for_high));
        Range { low, high, bits: x.bits.max(y.bits) + 1, basis: x.basis }
    }

    fn product(&mut self, mut x: Range, mut y: Range) -> Range {
        if x.low == x.high {
            std::mem::swap(&mut x, &mut y);
        }
        if x.bits + y.bits > MAX_BITS {
            self.limit(&mut y, MAX_BITS / 2);
            self.limit(&mut x, MAX_BITS - y.bits.max(2));
        }
        x.basis.add(&y.basis);
        let zero = self.constant(0);
        if y.low == y.high && self.as_number(y.low).is_some_and(|factor| factor < 0) {
            std::mem::swap(&mut x.low, &mut x.high);
        } else {
            self.require(&mut x.basis, zero, 0, y.low);
        }
        if y.low != y.high {
            self.require(&mut x.basis, zero, 0, x.low);
        }
        let low = self.combine(BinaryOp::Mul, x.low, y.low);
        let high = self.combine(BinaryOp::Mul, x.high, y.high);
        Range { low, high, bits: x.bits + y.bits, basis: x.basis }
    }

    fn between(&mut self, low: i64, high: i64) -> Range {
        let bits = 64 - low.unsigned_abs().max(high.unsigned_abs()).leading_zeros();
        Range { low: self.constant(low), high: self.constant(high), bits, basis: Basis::default() }
    }

    fn constant(&mut self, number: i64) -> Bound {
        let near = if number.unsigned_abs() < MAX_CONSTANT as u64 { number } else { 0 };
        Bound(self.test.constant(Type::I64, number.wrapping_sub(near) as u64), near)
    }

    fn as_number(&self, Bound(value, plus): Bound) -> Option<i64> {
        self.test.as_constant(value).map(|bits| (bits as i64).wrapping_add(plus))
    }

    /// Constant parts are kept apart where they can be, so that the needs of neighbours merge.
    fn combine(&mut self, op: BinaryOp, x: Bound, y: Bound) -> Bound {
        let parts = match (op, self.as_number(y)) {
            (_, Some(second)) if let Some(first) = self.as_number(x) => {
                let bits =
                    raddle_kernel::ir::eval::binary(op, Type::I64, first as u64, second as u64);
                return self.constant(bits as i64);
            }
            (BinaryOp::Add, _) => Some((y.0, x.1 + y.1)),
            (BinaryOp::Sub, _) => Some((y.0, x.1 - y.1)),
            (BinaryOp::Mul, Some(factor)) => Some((self.whole(y), x.1.saturating_mul(factor))),
            _ => None,
        };
        match parts.filter(|(_, plus)| plus.unsigned_abs() < MAX_CONSTANT as u64) {
            Some((operand, plus)) => Bound(self.build(op, x.0, operand), plus),
            None => {
                let (x, y) = (self.whole(x), self.whole(y));
                Bound(self.build(op, x, y), 0)
            }
        }
    }

    fn whole(&mut self, bound: Bound) -> Value {
        let number = self.as_number(bound);
        let constant = self.test.constant(Type::I64, number.unwrap_or(bound.1) as u64);
        if number.is_some() { constant } else { self.build(BinaryOp::Add, bound.0, constant) }
    }

    fn build(&mut self, op: BinaryOp, x: Value, y: Value) -> Value {
        match (op, self.test.as_constant(x), self.test.as_constant(y)) {
            (BinaryOp::Add | BinaryOp::Sub, _, Some(0)) => x,
            (BinaryOp::Add, Some(0), _) => y,
            _ => {
                let build = || Builder::new(&mut self.test, Function::ENTRY).binary(op, x, y);
                *self.built.entry((op, x, y)).or_insert_with(build)
            }
        }
    }

    /// The shared `value`, computed in the test.
    fn copy(&mut self, value: Value) -> Value {
        let node = &self.function[value];
        if node.op.is_floating() {
            return self.test.floating(node.op, node.ty);
        }
        if let Some(&copy) = self.copies.get(&value) {
            return copy;
        }
        let args: Vec<Value> = node.args.iter().map(|&arg| self.copy(arg)).collect();
        let copy = Builder::new(&mut self.test, Function::ENTRY).push(node.op, node.ty, &args);
        self.copies.insert(value, copy);
        copy
    }
}
