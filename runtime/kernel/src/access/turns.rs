//! Bounds the turns of a loop, by induction.
//!
//! A test is first read as if the loop were in its first turn, which suggests when it fails. It is
//! then read again for all the turns up to that one. If nothing has wrapped and it still fails
//! there, the loop goes no further.

use super::facts::Facts;
use super::form::{Form, Interval, Var};
use super::plan::{BlockPlan, Test};
use super::variables::Kind;
use super::walk::Walk;

/// More turns than any loop can make.
const ENDLESS: i128 = 1 << 62;
/// What a loop that data controls is taken to make.
const GUESSED_TURNS: f64 = 16.0;

/// What it takes for a test to let the loop go on.
struct Reading {
    /// None of these is negative.
    forms: Vec<Form>,
    /// Whether that is enough.
    is_exact: bool,
    /// A turn in which it cannot.
    last: i128,
}

/// How often the body of a loop runs, on average.
#[derive(Clone, Copy)]
pub struct Turns {
    pub mean: f64,
    pub is_guess: bool,
}

impl Walk<'_> {
    /// Gives the parameters of the header their forms, and says what holds at each turn's start.
    pub fn enter_loop(&mut self, id: usize, header: &BlockPlan, entry: Facts) -> (Facts, Turns) {
        let cycle = &self.plan.cycles[id];
        let turn = self.variables.add(Kind::Turn(id), Interval::new(0, ENDLESS));
        let mut facts = Facts { is_certain: false, ..entry.clone() };
        let mut turns: Option<Turns> = None;
        for test in &cycle.tests {
            let so_far = self.variables[turn].range.high;
            let first = self.read_test(header, test, turn, 0, &facts);
            let last = first.last.min(so_far);
            let is_countdown =
                |form: &&Form| form.coefficient(turn) < 0 && form.vars().all(|var| var <= turn);
            let countdowns: Vec<&Form> = first.forms.iter().filter(is_countdown).collect();
            // What the turn before had to meet holds in the first turn too, if the entry says so.
            let (mut supposed, mut inherited) = (facts.clone(), Vec::new());
            for &form in &countdowns {
                let before = form.clone().shifted(-form.coefficient(turn));
                if before.without(turn).range_given(&entry.forms, &self.variables.lookup()).low >= 0
                {
                    supposed.add(before, &self.variables);
                    inherited.push(form);
                }
            }
            let is_supposed = supposed.forms.len() == facts.forms.len() + inherited.len();
            let second = self.read_test(header, test, turn, last, &supposed);
            if last == ENDLESS
                || second.last.min(so_far) > last
                || !inherited.iter().all(|form| second.forms.contains(form))
            {
                continue;
            }
            self.variables.0[turn.0].range.high = last;
            let is_counted = |count: &[&Form]| {
                cycle.exits == 1
                    && second.is_exact
                    && second.forms.iter().all(|form| count.contains(&form))
            };
            let is_certain = entry.is_certain && is_supposed && is_counted(&inherited);
            facts = Facts { is_certain, ..supposed };
            if entry.is_certain && is_supposed && is_counted(&countdowns) {
                // Whoever meets the test in this turn has met it in all the turns before.
                let mut onward = Facts { is_certain: true, ..facts.clone() };
                second.forms.iter().for_each(|form| onward.add(form.clone(), &self.variables));
                self.onward.insert((test.block, test.stays_if), onward);
            }
            let mean = |form: &&Form| {
                let range = form.without(turn).range_given(&entry.forms, &self.variables.lookup());
                let passes =
                    |end: i128| (end.div_euclid(-form.coefficient(turn)) + 1).max(0) as f64;
                (passes(range.low) + passes(range.high)) / 2.0 + f64::from(u8::from(test.is_last))
            };
            let known = countdowns.iter().filter(|form| !self.variables.has_data(form));
            if let Some(most) = known.clone().map(mean).reduce(f64::min) {
                let is_guess = !is_counted(&known.copied().collect::<Vec<_>>());
                let mean = if is_guess { (most / 2.0).max(most.min(1.0)) } else { most };
                turns = turns.filter(|turns| turns.mean < mean).or(Some(Turns { mean, is_guess }));
            }
        }
        self.define_counters(header, turn);
        let most = self.variables[turn].range.high as f64 + 1.0;
        let guess = Turns { mean: GUESSED_TURNS.min(most), is_guess: true };
        (facts.tidied(&self.variables), turns.unwrap_or(guess))
    }

    /// Reads `test` as if `turn` were at most `most`, and leaves the variables as they were.
    fn read_test(
        &mut self,
        header: &BlockPlan,
        test: &Test,
        turn: Var,
        most: i128,
        known: &Facts,
    ) -> Reading {
        let range = std::mem::replace(&mut self.variables.0[turn.0].range, Interval::new(0, most));
        self.define_counters(header, turn);
        test.slice.iter().for_each(|&value| self.evaluate(value, known));
        let start = Facts { is_certain: true, ..known.clone() };
        let mut stays = self.assume(test.condition, test.stays_if, &start, Some(turn));
        let mut forms = stays.forms.split_off(known.forms.len());
        forms.retain(|form| {
            form.coefficient(turn) < 0 || form.range(&self.variables.lookup()).low < 0
        });
        let failure = |form: &Form| {
            let room = form.without(turn).range_given(&known.forms, &self.variables.lookup()).high;
            (room.div_euclid(-form.coefficient(turn)) + 1).max(0)
        };
        let falling = forms.iter().filter(|form| form.coefficient(turn) < 0);
        let last = falling.map(failure).fold(ENDLESS, i128::min);
        self.variables.0.truncate(turn.0 + 1);
        self.variables.0[turn.0].range = range;
        Reading { forms, is_exact: stays.is_certain && (!stays.is_impossible || last == 0), last }
    }

    fn define_counters(&mut self, header: &BlockPlan, turn: Var) {
        let counters = header.heads.map_or(&[][..], |id| &self.plan.cycles[id].counters);
        for &param in &header.params {
            let form = counters.iter().find(|counter| counter.param == param).and_then(|counter| {
                let mut parts = counter.step.iter();
                let step = parts.try_fold(0, |sum, &(sign, part)| {
                    Some(sum + sign * self.form(part).as_number()?)
                })?;
                Some(self.form(counter.start).plus(step, &Form::of(turn)))
            });
            self.define(param, form);
        }
    }
}
