//! Intervals of whole numbers, and sums of multiples of variables.

use smallvec::{SmallVec, smallvec};

/// The whole numbers from `low` to `high`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
}

impl Interval {
    pub const EMPTY: Self = Self::new(0, -1);

    pub const fn new(low: i128, high: i128) -> Self {
        Self { low, high }
    }

    pub const fn point(number: i128) -> Self {
        Self::new(number, number)
    }

    pub fn is_empty(self) -> bool {
        self.low > self.high
    }

    pub fn count(self) -> i128 {
        self.high - self.low + 1
    }

    pub fn magnitude(self) -> i128 {
        self.low.abs().max(self.high.abs())
    }

    pub fn meet(self, other: Self) -> Self {
        Self::new(self.low.max(other.low), self.high.min(other.high))
    }

    pub fn hull(self, other: Self) -> Self {
        match (self.is_empty(), other.is_empty()) {
            (true, _) => other,
            (_, true) => self,
            _ => Self::new(self.low.min(other.low), self.high.max(other.high)),
        }
    }

    /// Where `x + factor * y` lies, for `x` in this and `y` in `other`.
    pub fn plus(self, factor: i128, other: Self) -> Self {
        let (low, high) =
            if factor < 0 { (other.high, other.low) } else { (other.low, other.high) };
        Self::new(self.low + factor * low, self.high + factor * high)
    }

    pub fn shifted(self, by: i128) -> Self {
        Self::new(self.low + by, self.high + by)
    }
}

pub fn gcd(x: i128, y: i128) -> i128 {
    let (mut x, mut y) = (x.abs(), y.abs());
    while y > 1 {
        (x, y) = (y, x % y);
    }
    if y == 1 { 1 } else { x }
}

/// A variable of a launch, as an index into its [`Variables`](super::variables::Variables).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Var(pub usize);

impl Var {
    pub const fn group(axis: usize) -> Self {
        Self(axis)
    }

    pub const fn local(axis: usize) -> Self {
        Self(3 + axis)
    }

    pub fn is_group(self) -> bool {
        self < Self::local(0)
    }
}

/// Says where each variable lies.
pub type Lookup<'a> = &'a dyn Fn(Var) -> Interval;

/// The most variables that a form is allowed.
const MAX_TERMS: usize = 12;

/// A constant plus multiples of variables.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Form {
    pub constant: i128,
    /// In the order of the variables. No coefficient is zero.
    pub terms: SmallVec<[(Var, i128); 4]>,
}

impl Form {
    pub fn number(constant: i128) -> Self {
        Self { constant, terms: SmallVec::new() }
    }

    pub fn of(var: Var) -> Self {
        Self { constant: 0, terms: smallvec![(var, 1)] }
    }

    pub fn as_number(&self) -> Option<i128> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn vars(&self) -> impl Iterator<Item = Var> + '_ {
        self.terms.iter().map(|term| term.0)
    }

    pub fn coefficient(&self, var: Var) -> i128 {
        self.terms.iter().find(|term| term.0 == var).map_or(0, |term| term.1)
    }

    /// The greatest common divisor of the coefficients; 0 if there is none.
    pub fn content(&self) -> i128 {
        self.terms.iter().fold(0, |divisor, term| gcd(term.1, divisor))
    }

    /// `self + factor * other`. It is exact for modest forms, and always right modulo 2⁶⁴.
    pub fn plus(&self, factor: i128, other: &Self) -> Self {
        let mut sum = self.clone();
        sum.constant = sum.constant.wrapping_add(factor.wrapping_mul(other.constant));
        for &(var, coefficient) in &other.terms {
            let added = factor.wrapping_mul(coefficient);
            match sum.terms.binary_search_by_key(&var, |term| term.0) {
                Ok(at) => sum.terms[at].1 = sum.terms[at].1.wrapping_add(added),
                Err(at) => sum.terms.insert(at, (var, added)),
            }
        }
        sum.terms.retain(|term| term.1 != 0);
        sum
    }

    pub fn times(&self, factor: i128) -> Self {
        Self::default().plus(factor, self)
    }

    pub fn shifted(mut self, by: i128) -> Self {
        self.constant += by;
        self
    }

    /// Divides by `divisor`, which divides every coefficient. The constant is rounded down.
    pub fn divided(mut self, divisor: i128) -> Self {
        if divisor > 1 {
            self.terms.iter_mut().for_each(|term| term.1 /= divisor);
            self.constant = self.constant.div_euclid(divisor);
        }
        self
    }

    pub fn without(&self, var: Var) -> Self {
        let mut rest = self.clone();
        rest.terms.retain(|term| term.0 != var);
        rest
    }

    /// The form with the smallest coefficients that is the same modulo 2 to the power `bits`.
    pub fn reduced(mut self, bits: u32) -> Self {
        let reduce = |number: &mut i128| *number = *number << (128 - bits) >> (128 - bits);
        reduce(&mut self.constant);
        self.terms.iter_mut().for_each(|term| reduce(&mut term.1));
        self.terms.retain(|term| term.1 != 0);
        self
    }

    /// Whether it is short, and its parts add up to less than 2⁷⁰ in size. Only such forms are
    /// kept, so that no arithmetic on them overflows.
    pub fn is_modest(&self, lookup: Lookup<'_>) -> bool {
        let size = |&(var, coefficient): &(Var, i128)| {
            coefficient.saturating_abs().saturating_mul(lookup(var).magnitude().max(1))
        };
        let start = self.constant.saturating_abs();
        self.terms.len() <= MAX_TERMS
            && self.terms.iter().map(size).fold(start, i128::saturating_add) < 1 << 70
    }

    pub fn range(&self, lookup: Lookup<'_>) -> Interval {
        let add =
            |sum: Interval, &(var, coefficient): &(Var, i128)| sum.plus(coefficient, lookup(var));
        self.terms.iter().fold(Interval::point(self.constant), add)
    }

    /// The range where no form of `facts` is negative.
    pub fn range_given(&self, facts: &[Self], lookup: Lookup<'_>) -> Interval {
        let plain = self.range(lookup);
        if !facts.iter().any(|fact| fact.vars().any(|var| self.coefficient(var) != 0)) {
            return plain;
        }
        let low = self.least_given(plain.low, facts, lookup);
        Interval::new(low, -self.times(-1).least_given(-plain.high, facts, lookup))
    }

    /// A form less a multiple of a fact is no greater than the form. Each fact is tried alone, and
    /// on top of those that have helped so far.
    fn least_given(&self, mut least: i128, facts: &[Self], lookup: Lookup<'_>) -> i128 {
        const MAX_MULTIPLE: i128 = 1 << 44;
        let mut best: Option<Self> = None;
        for fact in facts {
            let before = best.clone();
            for form in [Some(self), before.as_ref()].into_iter().flatten() {
                let mut tried = 0;
                for &(var, coefficient) in &fact.terms {
                    let own = form.coefficient(var);
                    if own.signum() != coefficient.signum() {
                        continue;
                    }
                    let multiple = own / coefficient;
                    if multiple == tried || multiple > MAX_MULTIPLE {
                        continue;
                    }
                    tried = multiple;
                    let lesser = form.plus(-multiple, fact);
                    let low = lesser.range(lookup).low;
                    if low > least {
                        (least, best) = (low, Some(lesser));
                    }
                }
            }
        }
        least
    }

    /// The `factor` for which this has `factor` times each coefficient of `part`.
    pub fn multiple_of(&self, part: &Self) -> Option<i128> {
        let &(first, coefficient) = part.terms.first()?;
        let factor = self.coefficient(first) / coefficient;
        let matches =
            |&(var, own): &(Var, i128)| own.checked_mul(factor) == Some(self.coefficient(var));
        part.terms.iter().all(matches).then_some(factor)
    }
}
