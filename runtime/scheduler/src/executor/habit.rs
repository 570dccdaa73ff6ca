//! Repeats the plan of a launch so brief that planning it again would cost more than it could save.

use super::run::{Run, Ticket};
use super::state::State;
use crate::Strategy;
use crate::history::{Class, Habit};
use crate::plan::{Placement, Plan};
use crate::strategies::Candidate;
use crate::terms::NodeId;

/// A launch that takes fewer seconds, at home, is planned once in `REPEATS` times.
const BRIEF: f64 = 50e-6;
const REPEATS: u32 = 32;
/// That is, unless another member is quicker by this share.
const MARGIN: f64 = 0.1;

impl State {
    /// Keeps the first plan of a launch, which is to take `seconds`, if others may follow it.
    pub fn form_habit(
        &mut self,
        id: NodeId,
        class: Class,
        plan: &Plan,
        candidates: &[Candidate<'_>],
        seconds: f64,
    ) {
        let run = self.run(id);
        let (Placement::Whole(member), Strategy::Auto | Strategy::AiDriven, Some(division)) =
            (&plan.placement, run.strategy, &run.division)
        else {
            return;
        };
        let occasion = (run.strategy, division.obstacle);
        let is_no_better =
            |it: &Candidate<'_>| it.alone >= seconds * (1.0 - MARGIN) || !it.is_known;
        let is_fit = seconds < BRIEF
            && self.members[*member].is_at_home
            && self.history.get(class).alone[*member].pace.samples() > 2
            && candidates.iter().all(is_no_better)
            && self.is_free(id);
        self.history.open(class).habit =
            is_fit.then(|| Habit { occasion, plan: plan.clone(), seconds, left: REPEATS });
    }

    /// Whether nothing but time bears on where a launch goes.
    fn is_free(&self, id: NodeId) -> bool {
        let run = self.run(id);
        let is_masked = run.terms.as_ref().is_some_and(|terms| terms.mask.is_some());
        let is_first = run.plan.is_none() && run.refusals.is_empty();
        is_first && !is_masked && run.ticket.path.0 == 0 && self.is_all_at_home(run)
    }

    /// Whether a launch has all its data at home, and writes none that a member holds.
    pub fn is_all_at_home(&self, run: &Run) -> bool {
        self.residency.is_empty()
            || run.launch().is_some_and(|(launch, division)| {
                launch.memories().all(|(index, span)| {
                    let [_, writes] = division.extent(launch, index, span);
                    self.residency.is_home_alone(&span.store, &writes)
                })
            })
    }

    /// Places a launch as the last of its class was placed, if that will do. Opens its record.
    pub fn follow_habit(&mut self, ticket: Ticket, class: Class) -> bool {
        let Some(mut habit) = self.history.open(class).habit.take() else { return false };
        let run = self.run(ticket.node);
        let (Placement::Whole(member), Some((launch, division))) =
            (&habit.plan.placement, run.launch())
        else {
            return false;
        };
        let (member, slabs, lane) = (*member, launch.shape.slabs(), &self.lanes[*member]);
        let is_able = launch.kernel.on[member].is_ok() && launch.kernel.keeper().is_none();
        let is_same = habit.left > 0 && habit.occasion == (run.strategy, division.obstacle);
        if !(is_same && is_able && lane.is_enabled() && lane.is_idle() && self.is_free(ticket.node))
        {
            return false;
        }
        self.lanes[member].free_at = self.now + habit.seconds;
        self.run_mut(ticket.node).plan = Some(habit.plan.clone());
        self.open_part(ticket.node, member, 0..slabs);
        habit.left -= 1;
        let record = self.history.open(class);
        record.spent += habit.seconds;
        record.habit = Some(habit);
        true
    }
}
