//! Tests at run time whether a value has the stride that it is likely to have.
//!
//! The test is made where the doubt arose, on scalars if it can be, so the vector of a value that
//! passes is seldom computed at all.

use raddle_kernel::ir::{BinaryOp, Conversion, Op, Value};

use super::body::Body;
use super::ops::{binary, convert};
use super::writer::{Element, Operand};
use crate::compiler::shapes::Form;

/// How far above a value the doubt is looked for.
const DEPTH: u32 = 8;

/// A value as a first lane and a stride.
#[derive(Clone, Copy)]
pub struct Guess {
    pub first: Operand,
    pub stride: i64,
    /// Whether that is true of every lane that is on, unless it is sure to be.
    pub holds: Option<Operand>,
}

impl Body<'_> {
    /// The guess for `value`, unless it just varies.
    pub fn guess(&mut self, value: Value) -> Option<Guess> {
        self.guess_within(value, DEPTH)
    }

    fn guess_within(&mut self, value: Value, depth: u32) -> Option<Guess> {
        let stride = self.form(value).stride()?;
        if self.form(value).is_scalar() {
            return Some(Guess { first: self.held(value), stride, holds: None });
        }
        if depth > 0
            && let Some((first, holds)) = self.guess_from_arguments(value, depth - 1)
        {
            return Some(Guess { first, stride, holds });
        }
        let lanes = self.held(value);
        let first = self.w.lane(lanes, 0);
        let expected = self.w.ramp(first, stride, self.tile.width);
        let same = self.w.compare("icmp eq", lanes, expected);
        let same = self.mask_of(same);
        Some(Guess { first, stride, holds: Some(self.holds_where_on(same)) })
    }

    fn guess_from_arguments(
        &mut self,
        value: Value,
        depth: u32,
    ) -> Option<(Operand, Option<Operand>)> {
        use BinaryOp::*;
        let node = &self.function[value];
        let is_uniform = |index: usize| self.form(node.args[index]) == Form::Uniform;
        match node.op {
            Op::Binary(op @ (UMin | UMax | SMin | SMax)) if is_uniform(0) || is_uniform(1) => {
                let (bound, x) = if is_uniform(0) { (0, 1) } else { (1, 0) };
                let (bound, x) =
                    (self.held(node.args[bound]), self.guess_within(node.args[x], depth)?);
                let (ends, mut holds) = self.ends(x, matches!(op, SMin | SMax))?;
                for end in ends {
                    let bounded = binary(self.w, op, end, bound);
                    let is_within = self.w.compare("icmp eq", bounded, end);
                    holds = self.both(holds, Some(is_within));
                }
                Some((x.first, holds))
            }
            Op::Binary(op)
                if matches!(op, Add | Sub | Mul)
                    || node.args.iter().all(|&arg| self.form(arg).stride() == Some(0)) =>
            {
                let (x, y) = (
                    self.guess_within(node.args[0], depth)?,
                    self.guess_within(node.args[1], depth)?,
                );
                Some((binary(self.w, op, x.first, y.first), self.both(x.holds, y.holds)))
            }
            Op::Binary(op @ (UDiv | SDiv | URem | SRem | UShr | SShr)) => {
                let (x, by) = (self.guess_within(node.args[0], depth)?, self.held(node.args[1]));
                let (ends, holds) = self.ends(x, matches!(op, SDiv | SRem | SShr))?;
                let division = match op {
                    URem => UDiv,
                    SRem => SDiv,
                    _ => op,
                };
                let [first, last] = ends.map(|end| binary(self.w, division, end, by));
                let in_one_row = self.w.compare("icmp eq", first, last);
                Some((binary(self.w, op, x.first, by), self.both(holds, Some(in_one_row))))
            }
            Op::PtrAdd => {
                let (x, y) = (
                    self.guess_within(node.args[0], depth)?,
                    self.guess_within(node.args[1], depth)?,
                );
                Some((self.w.offset(x.first, y.first), self.both(x.holds, y.holds)))
            }
            Op::Convert(conversion) => {
                let x = self.guess_within(node.args[0], depth)?;
                let holds = match conversion {
                    Conversion::ZeroExtend | Conversion::SignExtend => {
                        self.ends(x, conversion == Conversion::SignExtend)?.1
                    }
                    _ => x.holds,
                };
                Some((
                    convert(self.w, conversion, x.first, self.function[node.args[0]].ty, node.ty),
                    holds,
                ))
            }
            _ => None,
        }
    }

    /// The first and last lanes of an integer, and whether its guess holds with no wrap between.
    pub fn ends(&mut self, x: Guess, signed: bool) -> Option<([Operand; 2], Option<Operand>)> {
        let span = x.stride.checked_mul((self.tile.width - 1).into())?;
        if span.unsigned_abs() >> (x.first.ty.bits() - 1) != 0 || x.first.ty.element == Element::Ptr
        {
            return None;
        }
        let last = self.w.binary_with("add", x.first, span as u64);
        let [low, high] = if span < 0 { [last, x.first] } else { [x.first, last] };
        let is_ordered = self.w.compare(if signed { "icmp sle" } else { "icmp ule" }, low, high);
        Some(([x.first, last], self.both(x.holds, Some(is_ordered))))
    }
}
