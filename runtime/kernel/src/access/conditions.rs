//! What a condition adds to the facts.

use super::facts::Facts;
use super::form::{Form, Var};
use super::walk::Walk;
use crate::ir::{BinaryOp, Op, Predicate, Value};

/// How many nodes of one condition are looked at.
const MAX_VISITS: u32 = 48;

impl Walk<'_> {
    /// `facts`, followed by what comes of `condition` being `truth`. `turn` counts the turns of a
    /// loop that goes on only if it is.
    pub fn assume(
        &mut self,
        condition: Value,
        truth: bool,
        facts: &Facts,
        turn: Option<Var>,
    ) -> Facts {
        let mut facts = facts.clone();
        self.visits = MAX_VISITS;
        self.add_condition(condition, truth, &mut facts, turn);
        facts
    }

    fn add_condition(
        &mut self,
        condition: Value,
        truth: bool,
        facts: &mut Facts,
        turn: Option<Var>,
    ) {
        use BinaryOp::*;
        let function = &self.plan.function;
        let node = &function[condition];
        let Some(visits) = self.visits.checked_sub(1) else {
            facts.is_certain = false;
            return;
        };
        self.visits = visits;
        match (node.op, node.args.as_slice()) {
            (Op::Const(bits), _) => facts.is_impossible |= (bits != 0) != truth,
            (Op::Binary(Xor), &[x, y]) if function.as_constant(y) == Some(1) => {
                self.add_condition(x, !truth, facts, turn);
            }
            (Op::Binary(op @ (And | Or)), &[x, y]) if (op == And) == truth => {
                self.add_condition(x, truth, facts, turn);
                self.add_condition(y, truth, facts, turn);
            }
            (Op::Binary(And | Or), &[x, y]) => {
                let cases = [x, y].map(|side| self.case(facts.clone(), &[(side, truth)]));
                self.add_one_of(cases.into(), facts);
            }
            (Op::Select, &[choice, yes, no]) => {
                let cases = [(true, yes), (false, no)].map(|(side, value)| {
                    self.case(facts.clone(), &[(choice, side), (value, truth)])
                });
                self.add_one_of(cases.into(), facts);
            }
            (Op::Param, _) if let Some(entries) = self.entries_of(condition) => {
                let case = |(edge, passed): (Facts, Value)| {
                    let mut case = facts.clone();
                    case.is_certain &= edge.is_certain;
                    edge.beyond(facts).into_iter().for_each(|form| case.add(form, &self.variables));
                    self.case(case, &[(passed, truth)])
                };
                let cases = entries.into_iter().map(case).collect();
                self.add_one_of(cases, facts);
            }
            (Op::Compare(predicate), &[x, y]) if function[x].ty.is_int() => {
                let bits = function[x].ty.bits();
                let (x, y) = (self.form(x), self.form(y));
                if matches!(predicate, Predicate::Eq | Predicate::Ne) {
                    let is_equal = (predicate == Predicate::Eq) == truth;
                    return self.add_equality(
                        x.plus(-1, &y).reduced(bits),
                        bits,
                        is_equal,
                        facts,
                        turn,
                    );
                }
                let signed = matches!(predicate, Predicate::SLt | Predicate::SLe);
                let is_strict = matches!(predicate, Predicate::SLt | Predicate::ULt) == truth;
                let sides = if truth { [x, y] } else { [y, x] };
                self.add_order(sides, bits, signed, is_strict, facts);
            }
            _ => facts.is_certain = false,
        }
    }

    fn case(&mut self, mut facts: Facts, conditions: &[(Value, bool)]) -> Facts {
        for &(condition, truth) in conditions {
            self.add_condition(condition, truth, &mut facts, None);
        }
        facts
    }

    fn add_one_of(&self, mut cases: Vec<Facts>, facts: &mut Facts) {
        cases.retain(|case| !case.is_impossible);
        let always_holds = |case: &Facts| {
            let holds = |form: &Form| form.range(&self.variables.lookup()).low >= 0;
            case.is_certain && case.forms[facts.forms.len()..].iter().all(holds)
        };
        match cases.len() {
            0 => facts.is_impossible = true,
            1 => *facts = cases.remove(0),
            _ => facts.is_certain = cases.iter().any(always_holds),
        }
    }

    fn add_order(
        &mut self,
        [less, more]: [Form; 2],
        bits: u32,
        signed: bool,
        is_strict: bool,
        facts: &mut Facts,
    ) {
        let more = self.variables.number(&more, bits, signed, &facts.forms);
        let [lesser, greater] = [&less, &more].map(|form| form.range(&self.variables.lookup()));
        // One unsigned comparison often stands for two: a negative number is a very large one.
        let tests_sign = !signed
            && lesser.low < 0
            && (0..1 << bits).contains(&lesser.high)
            && lesser.low + (1 << bits) > greater.high;
        let less = if tests_sign {
            facts.add(less.clone(), &self.variables);
            less
        } else {
            self.variables.number(&less, bits, signed, &facts.forms)
        };
        facts.add(more.plus(-1, &less).shifted(-i128::from(is_strict)), &self.variables);
    }

    fn add_equality(
        &self,
        difference: Form,
        bits: u32,
        is_equal: bool,
        facts: &mut Facts,
        turn: Option<Var>,
    ) {
        let (variables, lookup) = (&self.variables, self.variables.lookup());
        if !difference.is_modest(&lookup) {
            facts.is_certain = false;
            return;
        }
        if let Some(turn) = turn.filter(|&turn| !is_equal && difference.coefficient(turn) != 0) {
            // A distance that falls by a step which divides it cannot pass zero unnoticed.
            let step = difference.coefficient(turn).abs();
            let distance = difference.times(-difference.coefficient(turn).signum());
            let first = distance.without(turn);
            let range = first.range_given(&facts.forms, &lookup);
            if first.vars().all(|var| var < turn)
                && first.content() % step == 0
                && first.constant % step == 0
                && range.low >= 0
                && range.high < 1 << bits
            {
                return facts.add(distance.shifted(-step), variables);
            }
        }
        let range = difference.range_given(&facts.forms, &lookup);
        if range.magnitude() >= 1 << bits {
            facts.is_certain = false;
        } else if is_equal {
            facts.add(difference.times(-1), variables);
            facts.add(difference, variables);
        } else if range.low >= 0 {
            facts.add(difference.shifted(-1), variables);
        } else if range.high <= 0 {
            facts.add(difference.times(-1).shifted(-1), variables);
        } else {
            facts.is_certain = false;
        }
    }
}
