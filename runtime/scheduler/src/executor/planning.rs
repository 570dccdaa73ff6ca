//! Tells a strategy the situation, and queues its plan. A launch is planned as late as can be, when
//! the most has been measured.

use std::cmp::Reverse;
use std::ops::Range;

use smallvec::SmallVec;

use super::Members;
use super::node::Node;
use super::run::{Run, Ticket};
use super::state::{Lane, State};
use crate::bytes::{length, shifted};
use crate::history::{self, Record};
use crate::objects::Launch;
use crate::plan::{Placement, Plan};
use crate::shape::Touch;
use crate::step::Step;
use crate::strategies::hybrid::Puller;
use crate::strategies::{Candidate, Candidates, Situation};
use crate::terms::{Cause, NodeId, Terms};
use crate::{DeviceState, Error, Result, Strategy};

/// A chunk has this many groups for each compute unit, so that the last leaves few of them idle.
const GROUPS_A_UNIT: u64 = 4;

impl State {
    /// Queues a run whose turn has come, or what is left of one.
    pub fn place(&mut self, id: NodeId) {
        let run = self.run(id);
        let ticket = run.ticket;
        let member = match (run.step(), run.step().blocks()) {
            (Step::Launch(_), _) if !run.is_merging => return self.ready.push(Reverse(ticket)),
            // The host may be waiting for this in a callback that the clerk is running.
            (Step::Gather(_), _) => return self.open_part(id, self.clerk(), 0..1),
            // A copy or a fill goes to its data.
            (_, [source, Some(destination)]) if run.refusals.is_empty() => {
                let lies = source
                    .or(Some(destination).filter(|_| matches!(run.step(), Step::Fill { .. })));
                let holder =
                    lies.and_then(|block| self.residency.sole_holder(&block.store, &block.span()));
                holder.filter(|&member| self.lanes[member].is_enabled())
            }
            _ => None,
        };
        let member = member.unwrap_or(self.clerk());
        self.run_mut(id).left = [(Some(member), 0..1)].into_iter().collect();
        self.lanes[member].queue.push(Reverse(ticket));
        self.is_stirred = true;
    }

    pub fn plan_ready(&mut self) {
        while let Some(&Reverse(ticket)) =
            self.ready.peek().filter(|_| !self.is_paused && self.open_graphs == 0)
        {
            let wants_it = |lane: &Lane| match lane.queue.peek() {
                Some(Reverse(first)) => ticket < *first,
                None => lane.parts < lane.depth,
            };
            let mut enabled = self.lanes[..self.clerk()].iter().filter(|lane| lane.is_enabled());
            if enabled.clone().next().is_some() && !enabled.any(wants_it) {
                return;
            }
            self.ready.pop();
            let is_wanted = |node: &Node| {
                node.doom.is_none()
                    && node.run().is_some_and(|run| run.plan.is_none() || run.has_strays())
            };
            if self.nodes.get(&ticket.node).is_some_and(is_wanted)
                && let Err(error) = self.plan(ticket)
            {
                self.fail(ticket.node, &Cause::new(error));
            }
        }
    }

    /// The members that may take a launch, in order of rank. There is one or more.
    pub fn able(
        &self,
        launch: &Launch,
        terms: Option<&Terms>,
        refusals: &[(usize, Error)],
    ) -> Result<Members> {
        let keeper = launch.kernel.keeper().and_then(|keeper| keeper.get());
        let refusal = |member: usize| {
            let earlier = refusals.iter().find(|(refuser, _)| *refuser == member);
            launch.kernel.on[member].as_ref().err().or(earlier.map(|(_, error)| error))
        };
        let why_not = |member: usize| match self.lanes[member].state {
            DeviceState::Lost => Some("is lost"),
            DeviceState::Disabled => Some("is disabled"),
            _ if terms.is_some_and(|terms| !terms.allows(member)) => {
                Some("is not in the job's mask")
            }
            _ if keeper.is_some_and(|&it| it != member) => {
                Some("does not hold its program-scope variables")
            }
            _ => None,
        };
        let allowed = || self.ranking.iter().copied().filter(|&member| why_not(member).is_none());
        let able: Members = allowed().filter(|&member| refusal(member).is_none()).collect();
        if !able.is_empty() {
            return Ok(able);
        }
        // A member that tried has more to say than one that never had the kernel.
        let tried = refusals.iter().find(|(member, _)| why_not(*member).is_none()).map(|it| &it.1);
        Err(tried.or_else(|| allowed().find_map(refusal)).cloned().unwrap_or_else(|| {
            let describe = |&member: &usize| {
                Some(format!("{} {}", self.members[member].device, why_not(member)?))
            };
            let problem = self.ranking.iter().filter_map(describe).collect::<Vec<_>>().join(", ");
            Error::NoDevice { kernel: launch.name(), problem }
        }))
    }

    fn plan(&mut self, ticket: Ticket) -> Result<()> {
        let commands = self.run(ticket.node).commands.clone();
        let launch =
            commands.steps[self.run(ticket.node).step].launch().expect("only launches are planned");
        let (shape, class) =
            (&launch.shape, history::class(launch.kernel.identity, launch.shape.work));
        if self.follow_habit(ticket, class) {
            return Ok(());
        }

        let (members, run, record) =
            (self.members.clone(), self.run(ticket.node), self.history.get(class));
        let division = run.division.as_deref().expect("a launch has one");
        let able = self.able(launch, run.terms.as_deref(), &run.refusals)?;
        let candidates = self.candidates(&members, &able, launch, record, run);
        let is_first = run.plan.is_none();
        let custom = division.custom.as_ref().map(|custom| &custom.bands);
        let situation = Situation {
            candidates: &candidates,
            primary: self.ranking[0],
            slabs: shape.slabs(),
            grain: division.grain(),
            obstacle: division.obstacle,
            has_unproved_writes: !division.copied.is_empty(),
            custom: custom.filter(|_| is_first),
            turn: run.turn,
            frame: run.frame,
            work: shape.work,
            record,
            transfers: &|member, slabs| self.transfer_time(run, member, &slabs),
        };
        let refused =
            |problem| Error::Strategy { strategy: run.strategy, kernel: launch.name(), problem };
        let plan = run.strategy.plan(&situation).map_err(refused)?;
        let sharers = situation.sharers().map_or(0, |sharers| sharers.len());
        let has_custom = custom.is_some();
        let has_copied = situation.has_unproved_writes;

        let chosen: SmallVec<[_; 4]> = match &plan.placement {
            Placement::Whole(member) | Placement::InOrder(member) => {
                [(*member, 1.0)].into_iter().collect()
            }
            Placement::Bands(bands) => {
                bands.iter().map(|it| (it.0, length(&it.1) as f64 / shape.slabs() as f64)).collect()
            }
            Placement::Pull(members, _) => members.iter().map(|&member| (member, 0.0)).collect(),
        };
        let find = |member: usize| candidates.iter().find(|it| it.index == member);
        let pulling = 1.0
            / chosen.iter().filter_map(|it| find(it.0)).map(|it| 1.0 / it.together).sum::<f64>();
        let mut longest = 0.0f64;
        for (candidate, share) in
            chosen.iter().filter_map(|&(member, share)| Some((find(member)?, share)))
        {
            let time = match plan.placement {
                Placement::Pull(..) => pulling,
                Placement::Bands(_) => share * candidate.together,
                _ => candidate.alone,
            };
            let lane = &mut self.lanes[candidate.index];
            lane.free_at = self.now + candidate.busy + time;
            lane.queue.push(Reverse(ticket));
            longest = longest.max(time);
        }
        let puller = |it: &Candidate<'_>| Puller {
            member: it.index,
            pace: it.together / shape.slabs() as f64,
            latency: it.latency,
            least: (it.member.units() * GROUPS_A_UNIT - GROUPS_A_UNIT + 1)
                .div_ceil(shape.groups_in(&(0..1))),
            seen: (!it.is_known).then_some(0),
            depth: it.member.depth(),
            next: match &plan.placement {
                Placement::Pull(_, bands) if is_first => {
                    bands.iter().find(|band| band.0 == it.index).map(|band| band.1.start)
                }
                _ => None,
            },
        };
        let pullers = || chosen.iter().filter_map(|it| find(it.0)).map(puller).collect();

        if !is_first {
            self.run_mut(ticket.node).pullers = pullers();
            return Ok(());
        }
        note_choice(self.history.open(class), &plan, sharers, longest);
        self.form_habit(ticket.node, class, &plan, &candidates, longest);
        if let (Placement::Whole(member), Some(heir)) =
            (&plan.placement, self.run(ticket.node).heir)
        {
            let other = self.kept(&self.lanes[*member]).filter(|it| it.node != ticket.node);
            let heir = self.nodes.get(&heir).and_then(Node::run).map(|it| it.ticket);
            let longer = other.into_iter().chain(heir).min_by_key(|it| it.path);
            self.lanes[*member].kept_for = longer.map(|it| it.node);
        }
        let run = self.run_mut(ticket.node);
        match &plan.placement {
            Placement::Whole(member) | Placement::InOrder(member) => {
                run.left.push((Some(*member), 0..shape.slabs()))
            }
            Placement::Bands(bands) => {
                run.left.extend(bands.iter().map(|it| (Some(it.0), it.1.clone())))
            }
            Placement::Pull(_, bands) => {
                run.left.extend(bands.iter().map(|it| (None, it.1.clone())));
                run.pullers = pullers();
            }
        }
        // Parts that share the host's memory can write to it as the groups of one device do.
        let is_apart = chosen.len() > 1 && chosen.iter().any(|it| !members[it.0].is_at_home);
        run.uses_copies = has_custom || has_copied && is_apart;
        run.plan = Some(plan);
        // A splitter's choice may have gone away since.
        for (member, _) in chosen.iter().filter(|it| find(it.0).is_none()) {
            self.displace(ticket.node, *member, None);
        }
        Ok(())
    }

    /// The launch that a lane is kept for, unless that has been placed.
    fn kept(&self, lane: &Lane) -> Option<Ticket> {
        let run = self.nodes.get(&lane.kept_for?)?.run()?;
        run.plan.is_none().then_some(run.ticket)
    }

    fn candidates<'a>(
        &self,
        members: &'a [crate::member::Member],
        able: &[usize],
        launch: &Launch,
        record: &Record,
        run: &Run,
    ) -> Candidates<'a> {
        let (shape, strategy) = (&launch.shape, run.strategy);
        let learned = |member| {
            (strategy == Strategy::AiDriven).then(|| self.learner.predict(member, &shape.counts))?
        };
        let known = |member: usize| match record.pace(member) {
            Some(pace) => Some(pace * shape.work),
            None => learned(member).or(record.borrowed[member].map(|pace| pace * shape.work)),
        };
        // What one member has shown of the kernel is the best guide to the others.
        let shown =
            able.iter().find_map(|&member| Some(known(member)? * members[member].guessed_speed()));
        let candidate = |&index: &usize| {
            let (member, lane, known) = (&members[index], &self.lanes[index], known(index));
            let latency = self.history.links[index].launch_latency;
            let guess = || latency + shown.unwrap_or(shape.work) / member.guessed_speed();
            let alone = known.unwrap_or_else(guess).max(1e-9);
            let together =
                record.together[index].get().map_or(alone, |pace| (pace * shape.work).max(1e-9));
            let busy = if lane.is_idle() { 0.0 } else { (lane.free_at - self.now).max(latency) };
            let kept = self.kept(lane).filter(|it| it.node != run.ticket.node);
            let kept = kept.filter(|it| it.path < run.ticket.path);
            let busy = busy + kept.map_or(0.0, |it| it.path.0 as f64 * 1e-9);
            Candidate { index, member, alone, together, is_known: known.is_some(), latency, busy }
        };
        able.iter().map(candidate).collect()
    }

    /// The time to bring a member what some slabs lack, and to take their results home. Each
    /// buffer's is spread over the launches that are expected to use it there.
    fn transfer_time(&self, run: &Run, member: usize, slabs: &Range<u64>) -> f64 {
        let (Some((launch, division)), is_at_home) =
            (run.launch(), self.members[member].is_at_home)
        else {
            return 0.0;
        };
        let moving =
            launch.memories().filter(|(_, span)| !is_at_home || self.residency.knows(&span.store));
        let is_whole = length(slabs) == launch.shape.slabs();
        let of_argument = |(index, span): (usize, &crate::objects::Span)| {
            let link = &self.history.links[member];
            if !is_whole && division.copied.contains(&index) {
                return 3.0 * link.time(length(&span.bytes));
            }
            let touch = if is_whole {
                let whole = &launch.shape.uses[index];
                let [needs, writes] =
                    [&whole.reads, &whole.writes].map(|it| shifted(it, span.bytes.start).into());
                Touch { needs, writes }
            } else {
                division.touch(launch, slabs, index, span)
            };
            let place = (!is_at_home).then_some(member);
            let there = self.residency.fetch_time(&span.store, place, &touch.needs, &self.history);
            let back = if is_at_home { 0.0 } else { link.time(touch.writes.count()) };
            (there + back)
                / f64::from(span.store.streak.load(std::sync::atomic::Ordering::Relaxed) + 1)
        };
        moving.map(of_argument).sum()
    }

    /// Gives each run that has no plan the time of the longest path that starts with it.
    pub fn measure_paths(&mut self) {
        let mut ids: Vec<_> = self.nodes.keys().copied().collect();
        ids.sort_unstable();
        let mut paths = rustc_hash::FxHashMap::<NodeId, (u64, Option<NodeId>)>::default();
        for &id in ids.iter().rev() {
            let node = &self.nodes[&id];
            let own =
                node.run().and_then(Run::launch).map_or(0.0, |(launch, _)| self.least_time(launch));
            let after =
                node.dependents.iter().filter_map(|(dependent, _)| paths.get(dependent)).max();
            let (after, heir) = after.copied().unwrap_or_default();
            let path = after.saturating_add((own * 1e9) as u64);
            paths.insert(id, (path, if own > 0.0 { Some(id) } else { heir }));
            if let Some(run) = self.nodes.get_mut(&id).and_then(Node::run_mut) {
                (run.ticket.path, run.heir) = (Reverse(path), heir);
            }
        }
        let renewed =
            |Reverse(old): Reverse<Ticket>| Some(Reverse(self.nodes.get(&old.node)?.run()?.ticket));
        self.ready = std::mem::take(&mut self.ready).into_iter().filter_map(renewed).collect();
    }

    fn least_time(&self, launch: &Launch) -> f64 {
        let record = self.history.find(history::class(launch.kernel.identity, launch.shape.work));
        let pace = |&member: &usize| {
            record
                .and_then(|it| it.pace(member))
                .unwrap_or(1.0 / self.members[member].guessed_speed())
        };
        self.ranking.iter().map(pace).fold(f64::MAX, f64::min) * launch.shape.work
    }
}

impl Run {
    /// Whether it has slabs that no member is to take.
    pub fn has_strays(&self) -> bool {
        self.pullers.is_empty() && self.left.iter().any(|(member, _)| member.is_none())
    }
}

fn note_choice(record: &mut Record, plan: &Plan, sharers: usize, seconds: f64) {
    if record.sharers != sharers {
        (record.sharers, record.banded.pace, record.pulled.pace) =
            (sharers, Default::default(), Default::default());
    }
    let before = record.spent;
    record.spent += seconds;
    let trial = match &plan.placement {
        Placement::Whole(member) | Placement::InOrder(member) => &mut record.alone[*member],
        Placement::Bands(bands) => {
            record.sway.note(&record.bands, bands);
            record.bands.clone_from(bands);
            &mut record.banded
        }
        Placement::Pull(_, bands) => {
            record.bands.clone_from(bands);
            &mut record.pulled
        }
    };
    match plan.placement {
        // Whole launches often take turns, which says nothing of which is best.
        Placement::Whole(_) | Placement::InOrder(_) => {}
        _ if before > 0.0 && trial.chosen_at == before => trial.led_at = Some(record.spent),
        _ => trial.pace.age(),
    }
    trial.chosen_at = record.spent;
}
