//! Lays out one access as a box: an offset that is a sum of terms, each of which runs over a range.
//!
//! A guard bounds a sum of variables, such as a global id. Where the offset holds that same sum, it
//! becomes one term, and the guard its range.

use smallvec::{SmallVec, smallvec};

use super::form::{Form, Interval, Lookup, Var};
use super::strided::Nest;
use super::variables::{Kind, Variables};

/// A term that data decides, and that takes more values than this, may reach any byte.
const SCATTERED: i128 = 1 << 30;
/// How often the facts are used to narrow the variables.
const ROUNDS: usize = 3;
/// The most boxes that one access is cut into, where a term's values lie far apart.
const MAX_PIECES: usize = 8;

#[derive(Clone, Debug)]
pub struct Term {
    /// In bytes. It is 0 for a guard on variables that the offset lacks.
    pub stride: i128,
    /// It has no constant, and shares no variable with another term.
    pub form: Form,
    pub range: Interval,
}

#[derive(Clone, Debug)]
pub struct Shape {
    pub start: i128,
    pub size: i128,
    pub terms: Vec<Term>,
    /// No byte outside these is touched.
    pub span: Interval,
    facts: Vec<Form>,
    /// The variables whose ranges the facts make smaller.
    narrowed: Vec<(Var, Interval)>,
    /// Whether the terms and the span say all that the facts do.
    has_all_facts: bool,
}

impl Shape {
    /// `size` bytes at `offset` in an argument of `whole` bytes, where no form of `facts` is
    /// negative. `None` if that is nothing.
    pub fn new(
        offset: &Form,
        size: i128,
        facts: &[Form],
        variables: &Variables,
        whole: u64,
    ) -> Option<Self> {
        let narrowed = narrow(facts, variables)?;
        let everywhere = variables.lookup();
        let lookup = within(&narrowed, &everywhere);
        let settle = |form: &Form| {
            let mut form = form.clone();
            form.terms.retain(|&mut (var, coefficient)| {
                let range = lookup(var);
                form.constant += if range.count() == 1 { coefficient * range.low } else { 0 };
                range.count() != 1
            });
            form
        };
        let offset = settle(offset);
        let mut open: Vec<Form> = Vec::new();
        for fact in facts.iter().map(settle).filter(|fact| fact.range(&lookup).low < 0) {
            let content = fact.content();
            open.push(fact.divided(content));
        }
        open.sort_by_key(|fact| fact.terms.len());

        let (mut terms, mut has_all_facts): (Vec<Term>, _) = (Vec::new(), true);
        let mut starts = offset.range(&lookup);
        for fact in &open {
            let sign = fact.terms.first()?.1.signum();
            let form = Form { constant: 0, ..fact.times(sign) };
            let plain = form.range(&lookup);
            let range = plain.meet(match sign {
                1 => Interval::new(-fact.constant, plain.high),
                _ => Interval::new(plain.low, fact.constant),
            });
            let stride = offset.multiple_of(&form);
            let is_free =
                || form.vars().all(|var| terms.iter().all(|term| term.form.coefficient(var) == 0));
            if let Some(at) = terms.iter().position(|term| term.form == form) {
                terms[at].range = terms[at].range.meet(range);
            } else if let Some(stride) = stride.filter(|_| is_free() && is_dense(&form, &lookup)) {
                terms.push(Term { stride, form, range });
            } else if let Some(stride) =
                stride.filter(|&stride| stride != 0 && form.terms.len() == offset.terms.len())
            {
                starts = starts.meet(Interval::point(offset.constant).plus(stride, range));
                has_all_facts &= stride.abs() >= size;
            } else {
                has_all_facts = false;
            }
        }
        let is_loose = |var: Var| terms.iter().all(|term| term.form.coefficient(var) == 0);
        let loose = offset.terms.iter().copied().filter(|&(var, _)| is_loose(var)).collect();
        terms.extend(join(loose, variables, &lookup));

        let sum = |sum: Interval, term: &Term| sum.plus(term.stride, term.range);
        let starts = starts.meet(terms.iter().fold(Interval::point(offset.constant), sum));
        let span = Interval::new(starts.low.max(0), (starts.high + size).min(whole.into()) - 1);
        if starts.is_empty() || span.is_empty() || terms.iter().any(|term| term.range.is_empty()) {
            return None;
        }
        let is_scattered = |term: &Term| {
            term.stride != 0 && term.range.count() > SCATTERED && variables.has_data(&term.form)
        };
        let (mut start, mut size) = (offset.constant, size);
        if terms.iter().any(is_scattered) {
            (start, size, has_all_facts) = (span.low, span.count(), false);
            terms.clear();
        }
        drop(lookup);
        Some(Self { start, size, terms, span, facts: open, narrowed, has_all_facts })
    }

    /// Whether its boxes hold no byte too many, if the facts are all that it takes to get there.
    pub fn is_exact(&self, takes_every_value: impl Fn(Var) -> bool) -> bool {
        let used = self.terms.iter().map(|term| &term.form).chain(&self.facts).flat_map(Form::vars);
        self.has_all_facts
            && used.chain(self.narrowed.iter().map(|each| each.0)).all(takes_every_value)
    }

    /// Where each variable lies at this access, if it lies within `outer` anyway.
    pub fn lookup<'a>(&'a self, outer: Lookup<'a>) -> impl Fn(Var) -> Interval + 'a {
        within(&self.narrowed, outer)
    }

    /// Adds its boxes while the variables lie in `ranges`, and says whether they are exact.
    pub fn add_boxes(
        &self,
        variables: &Variables,
        ranges: &[Interval],
        boxes: &mut Vec<Nest>,
    ) -> bool {
        let outer = |var: Var| ranges[var.0];
        let lookup = self.lookup(&outer);
        if self.narrowed.iter().any(|&(var, _)| lookup(var).is_empty())
            || self.facts.iter().any(|fact| fact.range(&lookup).high < 0)
        {
            return true;
        }
        let mut layouts: Vec<SmallVec<[(i128, Interval); 4]>> = vec![SmallVec::new()];
        for term in &self.terms {
            let range = term.range.meet(term.form.range_given(&self.facts, &lookup));
            let mut pieces = match term.form.terms[..] {
                [(var, 1)]
                    if matches!(variables[var].kind, Kind::Remainder(..) | Kind::Choice(_)) =>
                {
                    variables[var].kind.pieces(&lookup)
                }
                _ => smallvec![range],
            };
            if layouts.len() * pieces.len() > MAX_PIECES {
                pieces = smallvec![range];
            }
            let pieces =
                pieces.iter().map(|piece| piece.meet(range)).filter(|piece| !piece.is_empty());
            let extended = |piece: Interval| {
                layouts.iter().cloned().map(move |mut layout| {
                    layout.push((term.stride, piece));
                    layout
                })
            };
            layouts = pieces.flat_map(extended).collect();
        }
        let mut is_exact = true;
        for layout in layouts {
            let (nest, fits) = Nest::new(self.start, self.size, layout);
            is_exact &= fits;
            nest.clip(self.span, boxes);
        }
        is_exact
    }
}

fn within<'a>(narrowed: &'a [(Var, Interval)], outer: Lookup<'a>) -> impl Fn(Var) -> Interval + 'a {
    move |var| match narrowed.iter().find(|each| each.0 == var) {
        Some(&(_, range)) => range.meet(outer(var)),
        None => outer(var),
    }
}

/// The ranges that `facts` leave to their variables, or `None` if they cannot all hold.
fn narrow(facts: &[Form], variables: &Variables) -> Option<Vec<(Var, Interval)>> {
    let (mut narrowed, everywhere) = (Vec::new(), variables.lookup());
    for _ in 0..ROUNDS {
        let mut changed = false;
        for fact in facts {
            let slack = fact.range(&within(&narrowed, &everywhere)).high;
            if slack < 0 {
                return None;
            }
            for &(var, coefficient) in &fact.terms {
                let old = within(&narrowed, &everywhere)(var);
                if coefficient.abs() * (old.count() - 1) > slack {
                    let reach = slack / coefficient.abs();
                    let (low, high) = match coefficient > 0 {
                        true => (old.high - reach, old.high),
                        false => (old.low, old.low + reach),
                    };
                    narrowed.retain(|each| each.0 != var);
                    narrowed.push((var, Interval::new(low, high)));
                    changed = true;
                }
            }
        }
        if !changed {
            break;
        }
    }
    Some(narrowed)
}

/// Whether `form` takes every value of its range, for any box of groups.
fn is_dense(form: &Form, lookup: Lookup<'_>) -> bool {
    let mut terms = form.terms.clone();
    terms.sort_by_key(|&(var, coefficient)| (coefficient.abs(), var.is_group()));
    let mut count = 1;
    terms.iter().all(|&(var, coefficient)| {
        let follows = coefficient.abs() <= count;
        count += if var.is_group() { 0 } else { coefficient.abs() * (lookup(var).count() - 1) };
        follows
    })
}

/// Makes a term of each run of variables that count like the digits of one number.
fn join(
    mut loose: SmallVec<[(Var, i128); 4]>,
    variables: &Variables,
    lookup: Lookup<'_>,
) -> Vec<Term> {
    loose.sort_by_key(|&(_, stride)| stride.abs());
    let is_counter = |var: Var| matches!(variables[var].kind, Kind::Id | Kind::Turn(_));
    let mut terms: Vec<Term> = Vec::new();
    for (var, stride) in loose {
        let continues = |term: &&mut Term| {
            is_counter(var)
                && term.form.vars().all(|var| is_counter(var) && !var.is_group())
                && term.stride.abs() * term.range.count() == stride.abs()
        };
        match terms.iter_mut().rev().find(continues) {
            Some(term) => {
                term.form = term.form.plus(stride / term.stride, &Form::of(var));
                term.range = term.form.range(lookup);
            }
            None => terms.push(Term { stride, form: Form::of(var), range: lookup(var) }),
        }
    }
    terms
}
