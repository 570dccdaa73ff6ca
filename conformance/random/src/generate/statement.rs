//! Choosing statements, and the plain ones: assignments and atomics.

use super::expression::{Want, observe};
use super::memory::{Role, Space};
use super::{Context, Feature, Generator};
use crate::tree::Statement;
use crate::types::Element;
use crate::types::Scalar::*;

type Writer = fn(&mut Generator, &Context) -> Option<Statement>;

/// Each kind of statement: its weight, the feature that it needs, and what writes it, if it can.
const STATEMENTS: &[(u32, Option<Feature>, Writer)] = &[
    (14, None, Generator::assign),
    (7, None, Generator::observation),
    (12, None, Generator::store),
    (2, None, Generator::flag),
    (3, Some(Feature::OutOfBounds), Generator::flag),
    (12, None, Generator::branch),
    (10, None, Generator::jump),
    (11, Some(Feature::Loops), Generator::counted_loop),
    (4, Some(Feature::Switches), Generator::switch),
    (4, Some(Feature::Gotos), Generator::labelled_block),
    (5, Some(Feature::Irreducible), Generator::tangle),
    (3, Some(Feature::Returns), Generator::early_return),
    (6, Some(Feature::Calls), Generator::call),
    (10, Some(Feature::Pointers), Generator::pointer_statement),
    (8, Some(Feature::Atomics), Generator::atomic),
    (7, Some(Feature::Barriers), Generator::barrier),
    (9, Some(Feature::Barriers), Generator::sharing_phase),
    (4, Some(Feature::Barriers), Generator::group_idiom),
    (9, Some(Feature::WorkGroup), Generator::work_group_operation),
    (9, Some(Feature::SubGroup), Generator::sub_group_operation),
];

impl Generator {
    pub(super) fn statement(&mut self, context: &Context) -> Statement {
        self.budget -= 1;
        let total: u32 = STATEMENTS.iter().map(|row| row.0).sum();
        loop {
            let mut at = self.rng.u32(..total);
            for &(weight, feature, write) in STATEMENTS {
                if at < weight {
                    if feature.is_none_or(|feature| self.has(feature))
                        && let Some(statement) = write(self, context)
                    {
                        return statement;
                    }
                    break;
                }
                at -= weight;
            }
        }
    }

    /// A few statements.
    pub(super) fn body(&mut self, context: &Context) -> Vec<Statement> {
        let most = if self.budget > 0 { 4 } else { 1 };
        (0..self.rng.u32(1..=most)).map(|_| self.statement(context)).collect()
    }

    /// Whether a statement that encloses others may stand here.
    pub(super) fn may_nest(&self, context: &Context) -> bool {
        self.budget > 0 && context.depth < 5
    }

    /// Assigns to `place`, or to a part of it.
    pub(super) fn assignment(&mut self, place: &str, ty: Element, want: Want) -> String {
        if !matches!(ty, Element::Scalar(_)) && self.chance(40) {
            return format!("{place} = {};", self.value(ty, want));
        }
        let (field, scalar) = self.field(ty, want);
        let operator = match scalar {
            _ if self.chance(55) => "=",
            Float | Double => self.pick(&["+=", "-=", "*="]),
            Uint | Ulong | Uchar | Char => self.pick(&["+=", "-=", "^="]),
            _ => self.pick(&["^=", "|="]),
        };
        format!("{place}{field} {operator} {};", self.scalar(scalar, want))
    }

    fn assign(&mut self, context: &Context) -> Option<Statement> {
        let variable = self.variable(|v| v.assignable && !(v.uniform && context.divergent))?;
        let mut want = context.want(variable.uniform);
        // Plain values make phis of uniform and affine values, whose shapes are easily misjudged.
        if let (Element::Scalar(ty), true) = (variable.ty, self.chance(30)) {
            want.uniform |= self.chance(40);
            let value = self.affine(Int, want).text;
            let operator = if ty == ty.unsigned() && self.rng.bool() { "+=" } else { "=" };
            return Some(Statement::line(format!("{} {operator} {value};", variable.name)));
        }
        want.depth = self.rng.u32(1..=3);
        let text = self.assignment(&variable.name, variable.ty, want);
        Some(Statement::line(if !variable.uniform && self.chance(8) {
            let effect = text.trim_end_matches(';');
            let template = format!("if ($p && ({effect}, $q)) h++;");
            self.fill(&template, Element::Scalar(Int), want.shallower())
        } else {
            text
        }))
    }

    fn observation(&mut self, context: &Context) -> Option<Statement> {
        let want = context.want(false);
        let (text, ty) = match self.load(want) {
            Some(load) if self.rng.bool() => load,
            _ => {
                let ty = self.scalar_type();
                (self.scalar(ty, want), ty)
            }
        };
        Some(Statement::line(observe(&text, ty)))
    }

    fn atomic(&mut self, context: &Context) -> Option<Statement> {
        let want = context.want(false).shallower();
        let uint = Element::Scalar(Uint);
        // On an element of one's own, the old value is defined too.
        if self.chance(25) {
            let array = self.array(|array| {
                array.is_writable(context.sharing)
                    && array.space != Space::Private
                    && array.element == uint
            })?;
            let place = format!("&{}[{}]", array.name, self.own_index(&array, false, want));
            let call = self.pick(&[
                "atomic_add(#, $a)",
                "atomic_xchg(#, $a)",
                "atomic_cmpxchg(#, $a, $b)",
                "atomic_max(#, $a)",
                "atomic_dec(#)",
            ]);
            return Some(Statement::line(observe(
                &self.fill(&call.replace('#', &place), uint, want),
                Uint,
            )));
        }
        let array = self.array(|array| matches!(array.role, Role::Counters(_)))?;
        let Role::Counters(kind) = array.role else { return None };
        let place = format!("&{}[{}]", array.name, self.index(array.count, want));
        let (prefix, space) =
            (if array.element.size() == 8 { "atom" } else { "atomic" }, array.qualifier());
        let template = match (kind, self.rng.u32(..6)) {
            ("add", 0) => format!("{prefix}_inc({place});"),
            ("add", 1) => format!("{prefix}_sub({place}, $a);"),
            ("add", 2) if array.element == uint => format!(
                "{{ {space} uint *at = {place}; uint more = $a, seen = 0, was; \
                 do {{ was = seen; seen = atomic_cmpxchg(at, was, was + more); }} while (seen != was); }}"
            ),
            (_, 3) if array.element.size() == 4 => format!(
                "atomic_fetch_{kind}_explicit((volatile {space} atomic_$T *){place}, $a, memory_order_relaxed);"
            ),
            _ => format!("{prefix}_{kind}({place}, $a);"),
        };
        Some(Statement::line(self.fill(&template, array.element, want)))
    }
}
