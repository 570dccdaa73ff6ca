//! Control flow. Every loop has a small bound.

use super::expression::observe;
use super::index::Bounded;
use super::{Context, Exit, Generator};
use crate::tree::Statement;
use crate::types::Scalar::*;

/// The most times that loops may repeat one statement.
const MOST_TRIPS: usize = 100;

impl Generator {
    /// Whether a construct here should be one that the group goes through together.
    fn together(&mut self, context: &Context) -> bool {
        self.chance(if context.divergent { 30 } else { 50 })
    }

    pub(super) fn branch(&mut self, context: &Context) -> Option<Statement> {
        self.may_nest(context).then_some(())?;
        let uniform = self.together(context);
        let condition = self.condition(context.want(uniform));
        let inner = context.nested(!uniform);
        let mut body = self.body(&inner);
        if self.rng.bool() {
            body.push(Statement::fixed("} else {"));
            body.extend(self.body(&inner));
        }
        Some(Statement::block(format!("if {condition} {{"), body, "}"))
    }

    pub(super) fn jump(&mut self, context: &Context) -> Option<Statement> {
        let exits =
            [&context.breaks, &context.continues].into_iter().flatten().chain(&context.labels);
        let exit = self.rng.choice(exits.collect::<Vec<_>>())?;
        self.leave(exit, context)
    }

    pub(super) fn early_return(&mut self, context: &Context) -> Option<Statement> {
        self.leave(context.returns.as_ref()?, context)
    }

    fn leave(&mut self, exit: &Exit, context: &Context) -> Option<Statement> {
        if exit.together && context.divergent {
            return None;
        }
        let uniform = exit.together || self.chance(20);
        let mut condition = self.condition(context.want(uniform));
        // An exit that most take would leave the code after it untested.
        if self.rng.bool() {
            condition =
                format!("({condition} && {})", self.condition(context.want(uniform).shallower()));
        }
        let inner = context.nested(!uniform);
        let mut body =
            if self.may_nest(context) && self.chance(40) { self.body(&inner) } else { Vec::new() };
        body.push(Statement::fixed(&exit.statement));
        Some(Statement::block(format!("if {condition} {{"), body, "}"))
    }

    pub(super) fn counted_loop(&mut self, context: &Context) -> Option<Statement> {
        let most = self.pick(&[2, 3, 4, 4, 5, 8, 9, 17]);
        (self.may_nest(context) && context.trips * most <= MOST_TRIPS).then_some(())?;
        let together = self.together(context);
        let uniform_bound = together || self.chance(40);
        let want = context.want(uniform_bound).shallower();
        let bound = match self.rng.u32(..3) {
            0 => most.to_string(),
            _ => format!("(int){}", self.index(most + 1, want)),
        };
        let (i, ty) =
            (self.fresh("i"), self.pick(&[Int, Int, Int, Uint, Long, Ulong, Uchar, Short]));
        let also = match self.chance(20) {
            true => format!(" && {}", self.condition(context.want(together).shallower())),
            false => String::new(),
        };
        let start = if self.chance(25) { self.index(3, want) } else { "0".to_owned() };
        let step = self.pick(&[1, 1, 1, 2, 3]);
        let (open, close) = match self.rng.u32(..7) {
            0 => {
                (format!("{{ {ty} {i} = {bound}; while ({i} > 0{also}) {{ {i}--;"), "}".to_owned())
            }
            1 => (format!("{{ {ty} {i} = 0; do {{"), format!("}} while (++{i} < {bound}{also});")),
            2 => (
                format!("{{ {ty} {i} = 0; for (;; {i}++) {{ if ({i} >= {bound}) break;"),
                "}".to_owned(),
            ),
            3 => (
                format!("{{ {ty} {i} = 1; for (; {i} < {bound}{also}; {i} *= 2) {{"),
                "}".to_owned(),
            ),
            _ => (
                format!("{{ {ty} {i} = {start}; for (; {i} < {bound}{also}; {i} += {step}) {{"),
                "}".to_owned(),
            ),
        };
        let mut inner = context.nested(!together);
        let exit = |statement: &str| {
            Some(Exit { statement: statement.into(), together: !inner.divergent })
        };
        (inner.breaks, inner.continues) = (exit("break;"), exit("continue;"));
        inner.trips *= most;
        self.scope.counters.push(Bounded::below(&i, most, !inner.divergent));
        let body = self.body(&inner);
        self.scope.counters.pop();
        // The counter is the plainest value that is uniform inside a loop and varies after it.
        let after = match self.rng.u32(..4) {
            0 => observe(&i, ty),
            1 => {
                self.scope.counters.push(Bounded::below(&i, most * 2 + 3, !inner.divergent));
                let load = self.load(context.want(false).shallower());
                self.scope.counters.pop();
                load.map(|(text, ty)| observe(&text, ty)).unwrap_or_default()
            }
            _ => String::new(),
        };
        Some(Statement::block(open, body, format!("{close} {after} }}")))
    }

    pub(super) fn switch(&mut self, context: &Context) -> Option<Statement> {
        self.may_nest(context).then_some(())?;
        let together = self.together(context);
        let (spread, ty) = (self.pick(&[1, 1, 1, 1000, -7]), self.pick(&[Int, Int, Long]));
        let selector = self.index(6, context.want(together));
        let mut inner = context.nested(!together);
        inner.breaks = Some(Exit { statement: "break;".into(), together: !inner.divergent });
        let mut labels: Vec<_> = (0..5).map(|case| format!("case {}:;", case * spread)).collect();
        labels.push("default:;".into());
        self.rng.shuffle(&mut labels);
        let mut body = Vec::new();
        for label in &labels[..self.rng.usize(2..6)] {
            body.push(Statement::fixed(label));
            if self.chance(85) {
                body.push(self.statement(&inner));
                body.extend(self.chance(70).then(|| Statement::line("break;")));
            }
        }
        Some(Statement::block(format!("switch (({ty}){selector} * {spread}) {{"), body, "}"))
    }

    /// A block that can be left from any depth.
    pub(super) fn labelled_block(&mut self, context: &Context) -> Option<Statement> {
        self.may_nest(context).then_some(())?;
        let (label, together) = (self.fresh("after"), self.together(context));
        let mut inner = context.nested(!together);
        inner.labels.push(Exit { statement: format!("goto {label};"), together: !inner.divergent });
        let mut body = self.body(&inner);
        body.extend(self.body(&inner));
        Some(Statement::block("{", body, format!("}} {label}:;")))
    }

    /// Blocks that jump to one another at random, which makes loops with several entries.
    pub(super) fn tangle(&mut self, context: &Context) -> Option<Statement> {
        const FUEL: usize = 5;
        (self.may_nest(context) && context.trips * FUEL <= MOST_TRIPS).then_some(())?;
        let (fuel, together) = (self.fresh("fuel"), self.together(context));
        let labels: Vec<_> = (0..self.rng.u32(2..5)).map(|_| self.fresh("knot")).collect();
        let mut inner = context.nested(!together);
        inner.trips *= FUEL;
        let want = context.want(together).shallower();
        let entry = self.pick(&labels[1..]);
        let mut body = vec![Statement::line(format!("if {} goto {entry};", self.condition(want)))];
        self.scope.counters.push(Bounded::below(&fuel, FUEL + 1, !inner.divergent));
        for (at, label) in labels.iter().enumerate() {
            body.push(Statement::fixed(format!("{label}:;")));
            body.push(self.statement(&inner));
            let to = if at + 1 == labels.len() { labels[0].clone() } else { self.pick(&labels) };
            let condition = self.condition(want);
            let jump = format!("if ({fuel} > 0 && {condition}) {{ {fuel}--; goto {to}; }}");
            body.push(Statement::line(jump));
        }
        self.scope.counters.pop();
        Some(Statement::block(
            format!("{{ int {fuel} = {FUEL};"),
            body,
            format!("{} }}", observe(&fuel, Int)),
        ))
    }
}
