//! What work-items do together: barriers, shared memory and collective functions.

use super::expression::{convert, observe};
use super::memory::{Role, Space};
use super::{Context, Feature, Generator};
use crate::tree::Statement;
use crate::types::Element;
use crate::types::Scalar::{self, *};

pub(super) const BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);";

impl Generator {
    pub(super) fn barrier(&mut self, context: &Context) -> Option<Statement> {
        (!context.divergent).then(|| Statement::line(BARRIER))
    }

    /// Statements between two barriers, which read what other work-items wrote.
    pub(super) fn sharing_phase(&mut self, context: &Context) -> Option<Statement> {
        (!context.divergent && !context.sharing && self.may_nest(context)).then_some(())?;
        let inner = Context {
            sharing: true,
            trips: context.trips,
            depth: context.depth + 1,
            ..Context::default()
        };
        let mut body = self.body(&inner);
        body.extend(
            self.load(inner.want(false)).map(|(text, ty)| Statement::line(observe(&text, ty))),
        );
        Some(Statement::block(format!("{{ {BARRIER}"), body, format!("{BARRIER} }}")))
    }

    /// A reduction, a scan or a broadcast through local memory, as people write them.
    pub(super) fn group_idiom(&mut self, context: &Context) -> Option<Statement> {
        (!context.divergent && !context.sharing && context.trips <= 10).then_some(())?;
        let array = self.array(|array| {
            array.space == Space::Local
                && matches!(array.role, Role::Owned { .. })
                && matches!(array.element, Element::Scalar(_))
        })?;
        let (name, items) = (&array.name, self.shape.group_items());
        let ty = array.element.fields()[0].1;
        let add = if ty.is_float() || ty == ty.wrapping() { "+" } else { "^" };
        let text = match self.rng.u32(..3) {
            0 => {
                let fits = match items.is_power_of_two() {
                    true => String::new(),
                    false => format!(" && llinear + s < {items}"),
                };
                format!(
                    "for (uint s = {}; s > 0; s /= 2) {{ {BARRIER} \
                     if (llinear < s{fits}) {name}[llinear] {add}= {name}[llinear + s]; }}",
                    items.next_power_of_two() / 2
                )
            }
            1 => format!(
                "{{ $T sum = $a; for (int s = 1; s < {items}; s *= 2) {{ {BARRIER} {name}[llinear] = sum; \
                 {BARRIER} if (llinear >= s) sum {add}= {name}[llinear - s]; }} {} }}",
                observe("sum", ty)
            ),
            _ => {
                let writer = self.index(items, context.want(true));
                let keep = self.keep(&format!("{name}[0]"), ty, true);
                format!(
                    "{{ $T sent = $a; {BARRIER} if (llinear == {writer}) {name}[0] = sent; {BARRIER} {keep} }}"
                )
            }
        };
        let text = self.fill(&text, array.element, context.want(false).shallower());
        Some(Statement::line(format!("{{ {text} {BARRIER} }}")))
    }

    /// Stores a value in a variable, or else observes it.
    pub(super) fn keep(&mut self, text: &str, ty: Scalar, uniform: bool) -> String {
        let variable = self.variable(|v| {
            v.assignable && matches!(v.ty, Element::Scalar(_)) && (uniform || !v.uniform)
        });
        match variable {
            Some(v) if self.rng.bool() => {
                format!("{} = {};", v.name, convert(text, ty, v.ty.fields()[0].1))
            }
            _ => observe(text, ty),
        }
    }

    pub(super) fn work_group_operation(&mut self, context: &Context) -> Option<Statement> {
        let broadcast = match self.shape.dimensions {
            1 => "work_group_broadcast($a, # % get_local_size(0))",
            2 => "work_group_broadcast($a, # % get_local_size(0), get_local_size(1) - 1)",
            _ => "work_group_broadcast($a, 0, # % get_local_size(1), get_local_size(2) - 1)",
        };
        self.collective("work_group", &[broadcast], context)
    }

    pub(super) fn sub_group_operation(&mut self, context: &Context) -> Option<Statement> {
        if !context.divergent && self.chance(25) {
            let template = self.pick(&[
                "if $p h += sub_group_non_uniform_reduce_add($a);",
                "if $p h ^= sub_group_non_uniform_scan_exclusive_add($a);",
                "if $p h += sub_group_ballot($q).x;",
                "if $p h += sub_group_broadcast_first($a) + sub_group_elect();",
                "sub_group_barrier(CLK_LOCAL_MEM_FENCE);",
            ]);
            let want = context.want(false).shallower();
            return Some(Statement::line(self.fill(template, Element::Scalar(Uint), want)));
        }
        let exchanges = [
            "sub_group_broadcast($a, # % get_sub_group_size())",
            "sub_group_shuffle($a, $i % get_sub_group_size())",
        ];
        self.collective("sub_group", &exchanges, context)
    }

    /// In `exchanges`, `#` is a uniform `uint`.
    fn collective(
        &mut self,
        scope: &str,
        exchanges: &[&str],
        context: &Context,
    ) -> Option<Statement> {
        (!context.divergent).then_some(())?;
        let mut ty = Some(self.scalar_type()).filter(|ty| ty.size() >= 4).unwrap_or(Uint);
        let (template, uniform) = match self.rng.u32(..8) {
            // A work-item that has returned has no value to give.
            0..3 if !self.has(Feature::Returns) => {
                let source = self.scalar(Uint, context.want(true).shallower());
                (self.pick(exchanges).replace('#', &source), true)
            }
            3 => {
                ty = Int;
                (format!("({scope}_{}($p) != 0)", self.pick(&["any", "all"])), true)
            }
            _ => {
                let form = self.pick(&["reduce", "scan_inclusive", "scan_exclusive"]);
                let operation = self.pick(&["add", "min", "max"]);
                if operation == "add" && !ty.is_float() {
                    ty = ty.unsigned();
                }
                (format!("{scope}_{form}_{operation}($a)"), form == "reduce")
            }
        };
        let call = self.fill(&template, Element::Scalar(ty), context.want(false).shallower());
        let keep = self.keep("all_of_it", ty, uniform && scope == "work_group");
        Some(Statement::line(format!("{{ {ty} all_of_it = {call}; {keep} }}")))
    }
}
