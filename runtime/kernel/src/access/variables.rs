//! The unknowns of a launch. Whatever is no sum of those that exist becomes a new one, which
//! remembers how it was made, so that it can be bounded again for any box of work-groups.

use smallvec::{SmallVec, smallvec};

use super::form::{Form, Interval, Lookup, Var, gcd};
use crate::launch::Grid;

/// How many of the latest variables are searched for an equal quotient.
const RECALL: usize = 64;

/// A value that a variable takes only where no form of `facts` is negative.
#[derive(Clone, Debug)]
pub struct Case {
    pub facts: Vec<Form>,
    pub value: Form,
}

#[derive(Clone, Debug)]
pub enum Kind {
    /// A group's or a work-item's id.
    Id,
    /// How often the loop with this index has gone round since it was entered.
    Turn(usize),
    /// Anything within its range.
    Data,
    Least(Form, Form),
    Product(Form, Form),
    /// Rounded down. The next variable is the remainder.
    Quotient(Form, i128),
    Remainder(Form, i128),
    Choice(Vec<Case>),
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub kind: Kind,
    /// Where it lies in the whole launch.
    pub range: Interval,
    /// Whether it is, or is made from, [`Kind::Data`].
    pub is_data: bool,
}

#[derive(Clone, Debug)]
pub struct Variables(pub Vec<Variable>);

impl std::ops::Index<Var> for Variables {
    type Output = Variable;

    fn index(&self, var: Var) -> &Variable {
        &self.0[var.0]
    }
}

impl Variables {
    pub fn new(grid: &Grid) -> Self {
        let locals: [u64; 3] = std::array::from_fn(|d| grid.global[d].min(grid.local[d].into()));
        let id = |count: u64| Variable {
            kind: Kind::Id,
            range: Interval::new(0, i128::from(count) - 1),
            is_data: false,
        };
        Self(grid.groups().into_iter().chain(locals).map(id).collect())
    }

    pub fn lookup(&self) -> impl Fn(Var) -> Interval + '_ {
        |var| self[var].range
    }

    pub fn has_data(&self, form: &Form) -> bool {
        form.vars().any(|var| self[var].is_data)
    }

    pub fn add(&mut self, kind: Kind, range: Interval) -> Var {
        let is_data = match &kind {
            Kind::Id | Kind::Turn(_) => false,
            Kind::Data => true,
            Kind::Least(x, y) | Kind::Product(x, y) => self.has_data(x) || self.has_data(y),
            Kind::Quotient(x, _) | Kind::Remainder(x, _) => self.has_data(x),
            Kind::Choice(cases) => cases.iter().any(|case| self.has_data(&case.value)),
        };
        self.0.push(Variable { kind, range, is_data });
        Var(self.0.len() - 1)
    }

    fn derive(&mut self, kind: Kind) -> Form {
        let range = hull(&kind.pieces(&self.lookup()));
        Form::of(self.add(kind, range))
    }

    pub fn data(&mut self, low: i128, high: i128) -> Form {
        Form::of(self.add(Kind::Data, Interval::new(low, high)))
    }

    /// Any value of this many bits.
    pub fn any(&mut self, bits: u32) -> Form {
        self.data(-1 << (bits - 1), (1 << (bits - 1)) - 1)
    }

    pub fn least(&mut self, x: Form, y: Form, facts: &[Form]) -> Form {
        let excess = x.plus(-1, &y).range_given(facts, &self.lookup());
        match (excess.high <= 0, excess.low >= 0) {
            (true, _) => x,
            (_, true) => y,
            _ => self.derive(Kind::Least(x, y)),
        }
    }

    pub fn product(&mut self, x: Form, y: Form) -> Option<Form> {
        if let Some((factor, other)) =
            x.as_number().map(|x| (x, &y)).or(y.as_number().map(|y| (y, &x)))
        {
            return Some(other.times(factor));
        }
        let [x_size, y_size] = [&x, &y].map(|form| form.range(&self.lookup()).magnitude());
        (x_size.saturating_mul(y_size) < 1 << 64).then(|| self.derive(Kind::Product(x, y)))
    }

    /// The quotient, rounded down, and the remainder. `divisor` is positive.
    pub fn divide(&mut self, form: &Form, divisor: i128, facts: &[Form]) -> [Form; 2] {
        let (mut whole, mut rest) = (form.clone(), form.clone());
        let is_multiple =
            |coefficient: i128| coefficient.abs() >= divisor && coefficient % divisor == 0;
        whole.terms.retain(|term| is_multiple(term.1));
        rest.terms.retain(|term| !is_multiple(term.1));
        let whole = whole.divided(divisor);
        rest.constant -= whole.constant * divisor;
        let period = |range: Interval| {
            let first = range.low.div_euclid(divisor);
            (range.high < (first + 1) * divisor).then_some(first)
        };
        let only_period = period(rest.range(&self.lookup()))
            .or_else(|| period(rest.range_given(facts, &self.lookup())));
        if let Some(period) = only_period {
            return [whole.shifted(period), rest.shifted(-period * divisor)];
        }
        let is_same = |&index: &usize| matches!(&self.0[index].kind, Kind::Quotient(x, by) if *x == rest && *by == divisor);
        let index = (0..self.0.len()).rev().take(RECALL).find(is_same).unwrap_or_else(|| {
            self.derive(Kind::Quotient(rest.clone(), divisor));
            self.derive(Kind::Remainder(rest, divisor));
            self.0.len() - 2
        });
        [whole.plus(1, &Form::of(Var(index))), Form::of(Var(index + 1))]
    }

    /// The number that `form` stands for in an integer of this many bits.
    pub fn number(&mut self, form: &Form, bits: u32, signed: bool, facts: &[Form]) -> Form {
        let bias = if signed { 1 << (bits - 1) } else { 0 };
        let range = form.range(&self.lookup()).shifted(bias);
        if range.low >= 0 && range.high < 1 << bits {
            return form.clone();
        }
        let [_, remainder] = self.divide(&form.clone().shifted(bias), 1 << bits, facts);
        remainder.shifted(-bias)
    }

    /// Shortens `form` by the rule that ties a quotient and a remainder to their dividend.
    pub fn rejoin(&self, form: Form) -> Form {
        let shorter = form.terms.iter().find_map(|&(var, coefficient)| {
            let (dividend, divisor, quotient) = match &self[var].kind {
                Kind::Quotient(dividend, divisor) => (dividend, *divisor, var),
                Kind::Remainder(dividend, divisor) => (dividend, *divisor, Var(var.0 - 1)),
                _ => return None,
            };
            let zero = dividend
                .plus(-divisor, &Form::of(quotient))
                .plus(-1, &Form::of(Var(quotient.0 + 1)));
            let other = form.plus(-coefficient / zero.coefficient(var), &zero);
            let is_gone = other.vars().all(|var| var != quotient && var.0 != quotient.0 + 1);
            (is_gone || other.terms.len() < form.terms.len()).then_some(other)
        });
        shorter.unwrap_or(form)
    }

    /// A value that is that of one of `cases`, of which there is at least one.
    pub fn choice(&mut self, mut cases: Vec<Case>) -> Form {
        let mut common = cases[0].value.clone();
        if cases.iter().all(|case| case.value == common) {
            return common;
        }
        // What the cases share stays outside, unless their facts would bound it.
        common.terms.retain(|&mut (var, coefficient)| {
            cases.iter().all(|case| {
                case.value.coefficient(var) == coefficient
                    && case.facts.iter().all(|fact| fact.coefficient(var) == 0)
            })
        });
        let mut unit = 0;
        for case in &mut cases {
            case.value = case.value.plus(-1, &common);
            unit = gcd(gcd(unit, case.value.content()), case.value.constant);
        }
        cases.iter_mut().for_each(|case| case.value = case.value.clone().divided(unit));
        common.plus(unit, &self.derive(Kind::Choice(cases)))
    }

    /// The range of each variable while the groups' ids lie in `groups`.
    pub fn ranges_within(&self, groups: [Interval; 3]) -> Vec<Interval> {
        let mut ranges: Vec<Interval> = Vec::with_capacity(self.0.len());
        for (index, variable) in self.0.iter().enumerate() {
            let range = match variable.kind {
                Kind::Id if Var(index).is_group() => groups[index],
                Kind::Id | Kind::Turn(_) | Kind::Data => variable.range,
                _ => hull(&variable.kind.pieces(&|var| ranges[var.0])),
            };
            let range = range.meet(variable.range);
            ranges.push(if range.is_empty() { Interval::EMPTY } else { range });
        }
        ranges
    }
}

fn hull(pieces: &[Interval]) -> Interval {
    pieces.iter().fold(Interval::EMPTY, |all, &piece| all.hull(piece))
}

impl Kind {
    /// Intervals that together hold a variable that is made from others. Others have none.
    pub fn pieces(&self, lookup: Lookup<'_>) -> SmallVec<[Interval; 2]> {
        match self {
            Self::Id | Self::Turn(_) | Self::Data => SmallVec::new(),
            Self::Least(x, y) => {
                let (x, y) = (x.range(lookup), y.range(lookup));
                smallvec![Interval::new(x.low.min(y.low), x.high.min(y.high))]
            }
            Self::Product(x, y) => {
                let (x, y) = (x.range(lookup), y.range(lookup));
                let ends =
                    [x.low, x.high].map(|end| [y.low, y.high].map(|by| end.saturating_mul(by)));
                let ends: SmallVec<[_; 4]> =
                    ends.into_iter().flatten().map(Interval::point).collect();
                smallvec![hull(&ends)]
            }
            Self::Quotient(x, divisor) => {
                let x = x.range(lookup);
                smallvec![Interval::new(x.low.div_euclid(*divisor), x.high.div_euclid(*divisor))]
            }
            &Self::Remainder(ref x, divisor) => {
                let x = x.range(lookup);
                let (low, high) = (x.low.rem_euclid(divisor), x.high.rem_euclid(divisor));
                if x.count() >= divisor {
                    smallvec![Interval::new(0, divisor - 1)]
                } else if low <= high {
                    smallvec![Interval::new(low, high)]
                } else {
                    smallvec![Interval::new(0, high), Interval::new(low, divisor - 1)]
                }
            }
            Self::Choice(cases) => cases
                .iter()
                .filter(|case| case.facts.iter().all(|fact| fact.range(lookup).high >= 0))
                .map(|case| case.value.range_given(&case.facts, lookup))
                .collect(),
        }
    }
}
