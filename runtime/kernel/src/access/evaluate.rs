//! Gives each integer a form that equals it modulo its width, and each pointer one for its offset
//! in its allocation. Sums and products keep that true. An operation that reads a value as a number
//! asks [`Variables::number`](super::variables::Variables::number) for it, which accounts for
//! wrapping.

use super::Given;
use super::facts::Facts;
use super::form::{Form, Var, gcd};
use super::variables::Case;
use super::walk::Walk;
use crate::ir::{BinaryOp, Conversion, Op, Query, Type, UnaryOp, Value, eval};

impl Walk<'_> {
    pub fn form(&mut self, value: Value) -> Form {
        match self.values.get(&value) {
            Some(form) => form.clone(),
            None => self.variables.any(self.plan.function[value].ty.bits()),
        }
    }

    /// Gives `value` this form, or one that says nothing.
    pub fn define(&mut self, value: Value, form: Option<Form>) {
        let bits = self.plan.function[value].ty.bits();
        let form = form.map(|form| form.reduced(bits));
        let form = form.filter(|form| form.is_modest(&self.variables.lookup()));
        let form = form.unwrap_or_else(|| self.variables.any(bits));
        self.values.insert(value, form);
    }

    pub fn evaluate(&mut self, value: Value, facts: &Facts) {
        let form = self.derive(value, facts);
        self.define(value, form);
    }

    pub fn number(&mut self, value: Value, signed: bool, facts: &Facts) -> Form {
        let form = self.form(value);
        self.variables.number(&form, self.plan.function[value].ty.bits(), signed, &facts.forms)
    }

    fn bits_of(&mut self, value: Value) -> Option<u64> {
        Some(self.values.get(&value)?.as_number()? as u64 & self.plan.function[value].ty.mask())
    }

    fn derive(&mut self, value: Value, facts: &Facts) -> Option<Form> {
        let function = &self.plan.function;
        let node = &function[value];
        Some(match (node.op, node.args.as_slice()) {
            (Op::Const(bits), _) => Form::number(bits.into()),
            (Op::Argument(_) | Op::Global(_) | Op::Slot(_), _) => Form::number(0),
            (Op::ArgumentField { argument, offset }, _) if node.ty.is_int() => {
                let Given::Value(bytes) = self.arguments.get(argument as usize)? else {
                    return None;
                };
                let field = bytes.get(offset as usize..)?.get(..node.ty.size() as usize)?;
                Form::number(field.iter().rev().fold(0, |bits, &byte| bits << 8 | i128::from(byte)))
            }
            (Op::ArgumentSize(argument), _) => match self.arguments.get(argument as usize)? {
                &Given::Memory(size) => Form::number(size.into()),
                _ => return None,
            },
            (Op::Query(query), _) => self.answer(query)?,
            (Op::PtrAdd, &[pointer, bytes]) => self.form(pointer).plus(1, &self.form(bytes)),
            (Op::Convert(Conversion::Bitcast), &[x])
                if node.ty.is_ptr() && function[x].ty.is_ptr() =>
            {
                self.form(x)
            }
            (Op::Convert(Conversion::Truncate), &[x]) => self.form(x),
            (Op::Convert(extension @ (Conversion::ZeroExtend | Conversion::SignExtend)), &[x]) => {
                let signed = extension == Conversion::SignExtend;
                if function[x].ty == Type::Bool {
                    self.select(x, [if signed { -1 } else { 1 }, 0].map(Form::number), facts)?
                } else {
                    self.number(x, signed, facts)
                }
            }
            (Op::Select, &[condition, yes, no]) => {
                let sides = [self.form(yes), self.form(no)];
                self.select(condition, sides, facts)?
            }
            (
                Op::Unary(
                    op @ (UnaryOp::LeadingZeros | UnaryOp::TrailingZeros | UnaryOp::CountOnes),
                ),
                &[x],
            ) => match self.bits_of(x) {
                Some(bits) => Form::number(eval::unary(op, node.ty, bits).into()),
                None => self.variables.data(0, node.ty.bits().into()),
            },
            (Op::Binary(op), &[x, y]) => match (self.bits_of(x), self.bits_of(y)) {
                (Some(x), Some(y)) => Form::number(eval::binary(op, node.ty, x, y).into()),
                _ => self.binary(op, node.ty.bits(), [x, y], facts)?,
            },
            _ => return None,
        })
    }

    fn answer(&mut self, query: Query) -> Option<Form> {
        let grid = self.grid;
        let id = |var: Var| match self.variables[var].range.count() {
            1 => Form::number(0),
            _ => Form::of(var),
        };
        let (full, groups) = (grid.local.map(i128::from), grid.groups().map(i128::from));
        let last: [i128; 3] =
            std::array::from_fn(|d| i128::from(grid.global[d]) - full[d] * (groups[d] - 1));
        let size = |d: usize| (groups[d] == 1 || last[d] == full[d]).then_some(last[d]);
        let number = |number: u64| Form::number(number.into());
        Some(match query {
            Query::GlobalId(d) => {
                let d = usize::from(d);
                id(Var::local(d)).plus(full[d], &id(Var::group(d))).shifted(grid.offset[d].into())
            }
            Query::LocalId(d) => id(Var::local(d.into())),
            Query::GroupId(d) => id(Var::group(d.into())),
            Query::GlobalSize(d) => number(grid.global[usize::from(d)]),
            Query::LocalSize(d) => match size(d.into()) {
                Some(size) => Form::number(size),
                None => self.variables.data(last[usize::from(d)], full[usize::from(d)]),
            },
            Query::EnqueuedLocalSize(d) => Form::number(full[usize::from(d)]),
            Query::GroupCount(d) => Form::number(groups[usize::from(d)]),
            Query::GlobalOffset(d) => number(grid.offset[usize::from(d)]),
            Query::Dimensions => number(grid.dimensions.into()),
            Query::LocalLinearId => {
                let linear = (0..3).rev().try_fold(Form::number(0), |outer, d| {
                    let width = if outer == Form::number(0) { 0 } else { size(d)? };
                    Some(id(Var::local(d)).plus(width, &outer))
                });
                linear.unwrap_or_else(|| self.variables.data(0, full.iter().product::<i128>() - 1))
            }
            // Each device has a size of its own.
            Query::SubGroupMaxSize => self.variables.data(1, u16::MAX.into()),
            Query::Lane => return None,
        })
    }

    fn select(&mut self, condition: Value, [yes, no]: [Form; 2], facts: &Facts) -> Option<Form> {
        let sides = [true, false].map(|truth| self.assume(condition, truth, facts, None));
        match sides.each_ref().map(|side| side.is_impossible) {
            [false, true] => return Some(yes),
            [true, _] => return Some(no),
            _ => {}
        }
        let [if_yes, if_no] = sides.map(|side| side.forms[facts.forms.len()..].to_vec());
        for sign in [1, -1] {
            let lead = no.plus(-1, &yes).times(sign);
            let says = |facts: &[Form], form: &Form| {
                facts.iter().any(|fact| fact.terms == form.terms && fact.constant <= form.constant)
            };
            if says(&if_yes, &lead) && says(&if_no, &lead.times(-1)) {
                let least = self.variables.least(yes.times(sign), no.times(sign), &facts.forms);
                return Some(least.times(sign));
            }
        }
        let cases = vec![Case { facts: if_yes, value: yes }, Case { facts: if_no, value: no }];
        Some(self.variables.choice(cases))
    }

    fn binary(
        &mut self,
        op: BinaryOp,
        bits: u32,
        [x, y]: [Value; 2],
        facts: &Facts,
    ) -> Option<Form> {
        use BinaryOp::*;
        let known = &facts.forms;
        let power = self.bits_of(y).map(|count| 1i128 << (count % u64::from(bits)));
        Some(match op {
            Add | Sub => {
                let sum = self.form(x).plus(if op == Add { 1 } else { -1 }, &self.form(y));
                self.variables.rejoin(sum)
            }
            Mul => {
                let (x, y) = (self.form(x), self.form(y));
                self.variables.product(x, y)?
            }
            Shl => self.form(x).times(power?),
            UShr | SShr => {
                let x = self.number(x, op == SShr, facts);
                let Some(power) = power else { return Some(self.towards_zero(&x)) };
                let [quotient, _] = self.variables.divide(&x, power, known);
                quotient
            }
            UDiv | SDiv | URem | SRem => {
                let [x, y] = [x, y].map(|side| self.number(side, matches!(op, SDiv | SRem), facts));
                self.division(&x, &y, matches!(op, URem | SRem), known)
            }
            UMin | UMax | SMin | SMax => {
                let sign = if matches!(op, UMin | SMin) { 1 } else { -1 };
                let signed = matches!(op, SMin | SMax);
                let [x, y] = [x, y].map(|side| self.number(side, signed, facts).times(sign));
                self.variables.least(x, y, known).times(sign)
            }
            And | Or | Xor => {
                let (x, y) = (self.form(x), self.form(y));
                let (x, y) = if x.terms.is_empty() { (y, x) } else { (x, y) };
                self.bitwise(op, &x, &y, known).or_else(|| self.bitwise(op, &y, &x, known))?
            }
            _ => return None,
        })
    }

    /// Some number between `x` and zero.
    fn towards_zero(&mut self, x: &Form) -> Form {
        let range = x.range(&self.variables.lookup());
        self.variables.data(range.low.min(0), range.high.max(0))
    }

    /// The quotient, rounded towards zero, or the remainder.
    fn division(&mut self, x: &Form, y: &Form, wants_remainder: bool, known: &[Form]) -> Form {
        let range = x.range_given(known, &self.variables.lookup());
        let Some(divisor) = y.as_number() else {
            let divisors = y.range(&self.variables.lookup());
            let most = range.magnitude().min(if wants_remainder {
                divisors.magnitude()
            } else {
                i128::MAX
            });
            let is_natural = range.low >= 0 && (wants_remainder || divisors.low >= 0);
            return self.variables.data(if is_natural { 0 } else { -most }, most);
        };
        let mut of_size = |size: &Form, known: &[Form]| {
            let [quotient, remainder] = self.variables.divide(size, divisor.abs().max(1), known);
            if wants_remainder {
                remainder
            } else {
                quotient.times(if divisor < 0 { -1 } else { 1 })
            }
        };
        if range.low >= 0 {
            return of_size(x, known);
        }
        let cases = [1, -1].map(|sign| {
            let size = x.times(sign);
            Case { value: of_size(&size, known).times(sign), facts: vec![size] }
        });
        self.variables.choice(cases.into())
    }

    /// `x op y`, if `y` has a telling value or touches only low bits.
    fn bitwise(&mut self, op: BinaryOp, x: &Form, y: &Form, known: &[Form]) -> Option<Form> {
        let is_power = |number: i128| number > 0 && number.count_ones() == 1;
        match (op, y.as_number()) {
            (BinaryOp::Xor, Some(-1)) => return Some(x.times(-1).shifted(-1)),
            (BinaryOp::And, Some(mask)) => {
                // One run of ones, which may go on to the top, keeps the digits between its ends.
                let unit = mask & -mask;
                let end = mask + unit;
                if mask != 0 && (end == 0 || is_power(end)) {
                    let low = match end {
                        0 => x.clone(),
                        _ => self.variables.divide(x, end, known)[1].clone(),
                    };
                    return Some(self.variables.divide(&low, unit, known)[0].times(unit));
                }
            }
            _ => {}
        }
        let range = y.range_given(known, &self.variables.lookup());
        if range.low < 0 || range.is_empty() || range.high >= 1 << 64 {
            return None;
        }
        if op == BinaryOp::And {
            return Some(self.variables.data(0, range.high));
        }
        let unit = (range.high as u128 + 1).next_power_of_two() as i128;
        if gcd(x.content(), x.constant) % unit == 0 {
            return Some(x.plus(1, y));
        }
        let other = x.range_given(known, &self.variables.lookup());
        // The other order says more where `x` is the smaller.
        if other.low >= 0 && other.high < range.high {
            return None;
        }
        let [high, _] = self.variables.divide(x, unit, known);
        Some(self.variables.data(0, unit - 1).plus(unit, &high))
    }
}
