//! Control flow, in the order of the [`Schedule`](crate::compiler::schedule::Schedule).
//!
//! Each block has a variable for the lanes that wait at it, and one for each parameter. A block
//! never runs with no lanes, so a uniform access or branch in it needs no guard of its own.

use raddle_kernel::analysis::Cfg;
use raddle_kernel::ir::{Block, Edge, Exit};

use super::body::{Body, Rows};
use super::reports::{fork_and_join, heed};
use super::writer::{Label, Local, Operand};
use crate::compiler::schedule::{Position, RETURNED};

/// For each loop, LLVM reads the conditions on the way to it, back to the last place where ways meet.
/// So there is such a place after this many.
const LOOPS_IN_A_ROW: u32 = 8;

struct Station {
    /// Tests whether any lane waits, and goes on to the next block if none does.
    guard: Label,
    start: Label,
    /// For each row. There are none if the block is always run by all lanes.
    masks: Vec<Local>,
    /// For each parameter and each of its rows.
    params: Vec<Vec<Local>>,
    /// Whether lanes can wait here while others run. Its variables are then zero while none does.
    is_awaited: bool,
    /// The later stations whose variables are first zeroed here.
    opens: Vec<Position>,
}

struct Flow<'b, 'a> {
    body: &'b mut Body<'a>,
    stations: Vec<Station>,
    end: Label,
    loops_entered: u32,
}

/// Emits the whole function for the lanes of `entry`, or all of them. Code that follows runs once
/// they have all returned, unless they return a value.
pub fn emit_function(body: &mut Body<'_>, entry: Option<Operand>) {
    let plan = body.plan;
    let mut stations: Vec<Station> =
        plan.schedule.order.iter().map(|&block| Station::new(body, block)).collect();
    for position in 0..stations.len() as Position {
        let awaited = plan.shapes.waiting(position).iter().filter(|&&at| at != RETURNED);
        awaited.for_each(|&at| stations[at as usize].is_awaited = true);
    }
    // Zeroing them all at the start would have each live through the whole function, which LLVM
    // takes quadratic time over. The nearest dominator outside all loops runs before any use.
    let (cfg, schedule) = (Cfg::new(body.function), &plan.schedule);
    let mut openers = vec![0; stations.len()];
    for (&block, position) in schedule.order.iter().zip(0..).skip(1) {
        let dominator = cfg.dominator(block);
        let above = schedule.position(dominator) as usize;
        let opener = if schedule.loops.depth(dominator) == 0 { above } else { openers[above] };
        openers[position as usize] = opener;
        stations[opener].opens.push(position);
    }
    body.w.jump(stations[0].start);
    let end = body.w.label();
    let mut flow = Flow { body, stations, end, loops_entered: 0 };
    let entry: Option<Rows> =
        entry.map(|mask| std::iter::repeat_n(mask, plan.tile.rows as usize).collect());
    for &block in &plan.schedule.order {
        flow.block(block, entry.as_ref());
    }
    body.w.start(end);
}

impl Station {
    fn new(body: &mut Body<'_>, block: Block) -> Self {
        let position = body.plan.schedule.position(block);
        let rows = if body.plan.shapes.waiting(position).is_empty() { 0 } else { body.tile.rows };
        let params = body.function[block].params.iter().filter(|_| position > 0);
        let mut locals =
            |&param| (0..body.rows_of(param)).map(|_| body.w.local(body.ty(param))).collect();
        let params = params.map(&mut locals).collect();
        let masks = (0..rows).map(|_| body.w.local(body.mask_type())).collect();
        let [guard, start] = [(); 2].map(|()| body.w.label());
        Self { guard, start, masks, params, is_awaited: false, opens: Vec::new() }
    }

    fn clear(&self, body: &mut Body<'_>) {
        if self.is_awaited {
            self.masks
                .iter()
                .chain(self.params.iter().flatten())
                .for_each(|&local| body.w.clear(local));
        }
    }
}

impl Flow<'_, '_> {
    fn block(&mut self, block: Block, entry: Option<&Rows>) {
        let (function, plan) = (self.body.function, self.body.plan);
        let position = plan.schedule.position(block);
        let waiting = plan.shapes.waiting(position);
        self.guard(position, waiting);

        let (station, body) = (&self.stations[position as usize], &mut *self.body);
        body.w.start(station.start);
        let loops = &plan.schedule.loops;
        if let Some(around) = &body.surroundings
            && loops.innermost(block).is_some_and(|id| loops.all[id].header == block)
        {
            heed(body.w, around.stop);
        }
        let own: Rows = station.masks.iter().map(|&mask| body.w.get(mask)).collect();
        for (&param, locals) in function[block].params.iter().zip(&station.params) {
            let rows = locals.iter().map(|&local| body.w.get(local)).collect();
            body.bind(param, rows);
        }
        station.clear(body);
        station.opens.iter().for_each(|&later| self.stations[later as usize].clear(body));
        let masks = if waiting.is_empty() { entry } else { Some(&own) };
        for &value in &function[block].body {
            body.node(value, masks, !waiting.is_empty() && plan.tile.rows > 1);
        }
        if let (Some(around), Exit::Jump(edge)) = (&body.surroundings, &function[block].exit)
            && loops.depth(edge.to) > loops.depth(block)
        {
            self.loops_entered += 1;
            if self.loops_entered.is_multiple_of(LOOPS_IN_A_ROW) {
                fork_and_join(body.w, around.stop);
            }
        }
        self.exit(&function[block].exit, masks, waiting);
    }

    fn guard(&mut self, position: Position, waiting: &[Position]) {
        let (station, skip) = (&self.stations[position as usize], self.next(waiting, &[]));
        let body = &mut *self.body;
        body.w.start(station.guard);
        if waiting.is_empty() {
            return body.w.jump(station.start);
        }
        let masks: Rows = station.masks.iter().map(|&mask| body.w.get(mask)).collect();
        let union = body.union(&masks);
        let (any, empty) = (body.any(union), body.w.label());
        body.w.branch(any, station.start, empty);
        body.w.start(empty);
        station.clear(body);
        body.w.jump(skip);
    }

    /// The guard of the earliest of these blocks.
    fn next(&self, waiting: &[Position], targets: &[Position]) -> Label {
        let earliest = waiting.iter().chain(targets).min();
        earliest
            .and_then(|&at| self.stations.get(at as usize))
            .map_or(self.end, |station| station.guard)
    }

    fn exit(&mut self, exit: &Exit, masks: Option<&Rows>, waiting: &[Position]) {
        match exit {
            Exit::Jump(edge) => self.take_together(edge, masks, waiting),
            Exit::Branch(condition, edges) if !self.body.plan.shapes.diverges(exit) => {
                let labels = [(); 2].map(|()| self.body.w.label());
                self.body.w.branch(self.body.held(*condition), labels[0], labels[1]);
                for (edge, label) in edges.iter().zip(labels) {
                    self.body.w.start(label);
                    self.take_together(edge, masks, waiting);
                }
            }
            Exit::Branch(condition, edges) => {
                let mut sides = [Rows::new(), Rows::new()];
                for row in 0..self.body.tile.rows as usize {
                    (self.body.row, self.body.mask) = (row, masks.map(|masks| masks[row]));
                    let yes = self.body.vector(*condition);
                    let no = self.body.w.not(yes);
                    sides[0].push(self.body.where_on(yes));
                    sides[1].push(self.body.where_on(no));
                }
                let targets =
                    edges.each_ref().map(|edge| self.body.plan.schedule.position(edge.to));
                self.pass(&edges[0], Some(&sides[0]), waiting.contains(&targets[0]));
                self.pass(
                    &edges[1],
                    Some(&sides[1]),
                    waiting.contains(&targets[1]) || targets[0] == targets[1],
                );
                self.body.w.jump(self.next(waiting, &targets));
            }
            Exit::Return(values) if let [result] = values[..] => {
                let result = self.body.vector(result);
                self.body.w.line(format_args!("ret {result:#}"));
            }
            Exit::Return(_) => self.body.w.jump(self.next(waiting, &[])),
            Exit::Unreachable => self.body.unreachable(masks),
        }
    }

    /// All the lanes that are on take `edge`.
    fn take_together(&mut self, edge: &Edge, masks: Option<&Rows>, waiting: &[Position]) {
        let target = self.body.plan.schedule.position(edge.to);
        self.pass(edge, masks, waiting.contains(&target));
        let is_next = waiting.first().is_none_or(|&other| target <= other);
        self.body.w.jump(if is_next {
            self.stations[target as usize].start
        } else {
            self.next(waiting, &[])
        });
    }

    /// Leaves the lanes of `masks` at the end of `edge`, beside those that may be there.
    fn pass(&mut self, edge: &Edge, masks: Option<&Rows>, meets_others: bool) {
        let body = &mut *self.body;
        let station = &self.stations[body.plan.schedule.position(edge.to) as usize];
        let all = body.mask_type().constant(u64::MAX);
        let mask = |row: usize| masks.map_or(all, |masks| masks[row]);
        for ((&param, &arg), locals) in
            body.function[edge.to].params.iter().zip(&edge.args).zip(&station.params)
        {
            for (row, &local) in locals.iter().enumerate() {
                body.row = row;
                let mut value = body.held_like(arg, param);
                if meets_others {
                    let (arrives, old) = (body.condition_of(mask(row)), body.w.get(local));
                    value = body.w.select(arrives, value, old);
                }
                body.w.set(local, value);
            }
        }
        for (row, &local) in station.masks.iter().enumerate() {
            let old = if meets_others { body.w.get(local) } else { local.ty.constant(0) };
            let lanes = body.w.binary("or", old, mask(row));
            body.w.set(local, lanes);
        }
    }
}
