//! Notes what has run: for the history, the statistics, the trace and a job's reports.

use std::ops::Range;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::effects::{Effect, Garbage};
use super::residency::{Direction, Transfer};
use super::run::{Part, Run, Tally};
use super::state::State;
use crate::bytes::length;
use crate::objects::Launch;
use crate::plan::{Placement, Plan};
use crate::step::Step;
use crate::terms::NodeId;
use crate::trace::Activity;
use crate::{Report, Share, Strategy, history, lock};

impl State {
    pub fn account_part(&mut self, part: &Part, during: Range<f64>) {
        let (member, seconds) = (part.member, during.end - during.start);
        let run = self
            .nodes
            .get_mut(&part.node)
            .and_then(|node| node.run_mut())
            .expect("a part has a run");
        let name = match run.step() {
            _ if run.is_merging => "merge",
            Step::Launch(launch) => {
                let groups = launch.shape.groups_in(&part.slabs);
                if let Some(trace) = &mut self.trace {
                    trace.add(
                        member,
                        during.clone(),
                        Activity::Part { kernel: launch.kernel.name.clone(), groups },
                    );
                }
                let copied =
                    run.division.iter().flat_map(|it| &it.copied).filter(|_| run.uses_copies);
                let copied = copied
                    .filter_map(|&index| launch.arguments[index].span())
                    .map(|it| length(&it.bytes));
                let moved = if self.members[member].is_at_home { 0 } else { copied.sum() };
                run.commands.groups_done.fetch_add(groups, Ordering::Relaxed);
                let tally = run.tally(member);
                tally.during =
                    if tally.parts == 0 { during } else { tally.during.start..during.end };
                tally.parts += 1;
                tally.slabs += length(&part.slabs);
                tally.seconds += seconds;
                tally.bytes_in += moved;
                tally.bytes_out += moved;
                let device = &mut self.statistics.devices[member];
                device.parts += 1;
                device.groups += groups;
                device.busy_seconds += seconds;
                device.bytes_in += moved;
                device.bytes_out += moved;
                let latency = &mut self.history.links[member].launch_latency;
                *latency = latency.min(seconds.max(1e-6));
                return;
            }
            Step::Copy { .. } => "copy",
            Step::Fill { .. } => "fill",
            _ => "callback",
        };
        if let Some(trace) = &mut self.trace {
            trace.add(member, during, Activity::Other(name));
        }
    }

    pub fn account_transfer(&mut self, transfer: &Transfer, during: Range<f64>) {
        let (member, bytes) = (transfer.allocation.member, transfer.bytes.count());
        let is_upload = transfer.direction.is_inward();
        let device = &mut self.statistics.devices[member];
        *if is_upload { &mut device.bytes_in } else { &mut device.bytes_out } += bytes;
        let seconds = during.end - during.start;
        if let Direction::Direct(source) = &transfer.direction {
            device.bytes_direct += bytes;
            self.history.note_direct(source.member, member, bytes, seconds);
        } else {
            self.history.links[member].note(bytes, seconds);
        }
        if let Some(trace) = &mut self.trace {
            trace.add(member, during, Activity::Transfer { is_upload, bytes });
        }
    }

    /// Takes in a run that has ended.
    pub fn close(&mut self, id: NodeId, run: Box<Run>, has_succeeded: bool) {
        match (run.step(), &run.plan) {
            (Step::Launch(launch), Some(plan)) if has_succeeded => {
                self.learn(&run, launch, plan);
                self.report(id, &run, launch, plan);
                for (_, span) in launch.memories() {
                    let streak = &span.store.streak;
                    streak.store(
                        streak.load(Ordering::Relaxed).saturating_add(1).min(1 << 20),
                        Ordering::Relaxed,
                    );
                }
            }
            (Step::Launch(_), _) => self.statistics.failed += 1,
            (step, _) if step.involves_host() => {
                step.blocks()
                    .iter()
                    .flatten()
                    .for_each(|block| block.store.streak.store(0, Ordering::Relaxed));
            }
            _ => {}
        }
        self.garbage.push(Garbage::Run(run));
    }

    fn learn(&mut self, run: &Run, launch: &Launch, plan: &Plan) {
        let shape = &launch.shape;
        if matches!(plan.placement, Placement::InOrder(_)) || !run.refusals.is_empty() {
            return;
        }
        let latencies: smallvec::SmallVec<[_; 4]> =
            run.workers().map(|it| self.history.links[it.member].launch_latency).collect();
        let record = self.history.open(history::class(launch.kernel.identity, shape.work));
        if let Placement::Bands(bands) = &plan.placement
            && bands.len() > 1
        {
            record.measure_on(bands);
        }
        for (tally, latency) in run.workers().zip(latencies) {
            let share = tally.slabs as f64 / shape.slabs() as f64;
            let (estimate, seconds) = if tally.slabs == shape.slabs() {
                (&mut record.alone[tally.member].pace, tally.seconds)
            } else {
                let working =
                    (tally.seconds - tally.parts as f64 * latency).max(tally.seconds / 2.0);
                (&mut record.together[tally.member], working / share)
            };
            estimate.add(seconds / shape.work);
            if run.strategy == Strategy::AiDriven && self.learner.wants(estimate.samples()) {
                let mut counts = shape.counts.map(|count| count * share);
                counts[0] = tally.parts as f64;
                if self.learner.learn(tally.member, &counts, tally.seconds, self.now) {
                    self.effects.push(Effect::SaveProfile);
                }
            }
        }
        let longest = run.workers().map(|it| it.during.end - it.during.start).fold(0.0, f64::max);
        match &plan.placement {
            Placement::Bands(bands) if bands.len() > 1 => {
                record.banded.pace.add(longest / shape.work)
            }
            Placement::Pull(..) => record.pulled.pace.add(longest / shape.work),
            _ => {}
        }
    }

    fn report(&mut self, id: NodeId, run: &Run, launch: &Launch, plan: &Plan) {
        let unsplit = (run.workers().count() == 1).then_some(plan.unsplit);
        let is_merged = run.is_merging;
        self.statistics.launches += 1;
        self.statistics.merged += u64::from(is_merged);
        match unsplit {
            Some(reason) => *self.statistics.unsplit.entry(reason.name()).or_default() += 1,
            None => self.statistics.split += 1,
        }
        let Some(terms) = &run.terms else { return };
        let share = |it: &Tally| Share {
            device: self.members[it.member].device.clone(),
            groups: launch.shape.groups_in(&(0..it.slabs)),
            parts: it.parts,
            busy: Duration::from_secs_f64(it.seconds),
            bytes_in: it.bytes_in,
            bytes_out: it.bytes_out,
        };
        let mut tallies: Vec<_> = run.tallies.iter().collect();
        tallies.sort_by_key(|it| it.member);
        let shares = tallies.into_iter().map(share).collect();
        let report = Report {
            kernel: launch.name(),
            strategy: run.strategy,
            plan: plan.maker,
            shares,
            unsplit,
            is_merged,
        };
        lock(&terms.reports).push((id, report));
    }
}

impl Run {
    /// The tallies of the members that ran some of it.
    fn workers(&self) -> impl Iterator<Item = &Tally> {
        self.tallies.iter().filter(|it| it.slabs > 0)
    }
}
