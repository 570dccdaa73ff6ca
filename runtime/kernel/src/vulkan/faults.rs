//! How a work-item ends.
//!
//! A failed check does not branch, since a branch for each would nest deeper than drivers allow. The
//! work-item keeps its first fault, has its accesses go to spare memory, and ends at its next turn of
//! a loop or its next barrier.
//!
//! All of a group must reach the same barriers. So where some may end early, the barriers are joined
//! into one, and those that have ended keep coming to it until all have.

use super::layout::{ENDED, Layout};
use super::words::{self, REPORT, TWO};
use crate::analysis::{Cfg, Loops};
use crate::ir::BinaryOp::*;
use crate::ir::{
    AtomicOp, Block, Builder, Edge, Exit, Function, Op, Predicate, Query, Scope, Space, Type, Value,
};
use crate::passes::edit::{Rewrite, add_forwarder, redirect, rewrite};
use crate::passes::{self, Context, add_temporary};
use crate::portable::interface::{LAUNCH, OUT_OF_TURNS, UNREACHABLE};

/// The variables in which a work-item keeps its first fault.
pub struct Failure {
    has_failed: Value,
    /// The offset; the limit; and the size, the code and whether it wrote, packed.
    details: [Value; 3],
}

impl Failure {
    pub fn is_sound(&self, b: &mut Builder<'_>) -> Value {
        let has_failed = b.load(Type::I32, self.has_failed);
        b.compare_with(Predicate::Eq, has_failed, 0)
    }

    /// An [`Op::Check`] with these arguments.
    pub fn check(
        &self,
        b: &mut Builder<'_>,
        [offset, size, limit, code]: [Value; 4],
        writes: bool,
    ) {
        let (last, is_small) = (b.binary(Sub, limit, size), b.compare(Predicate::ULe, size, limit));
        let starts_early = b.compare(Predicate::ULe, offset, last);
        let fits = b.binary(And, is_small, starts_early);
        let size = b.binary_with(UMin, size, u32::MAX.into());
        let (size, code) = (b.binary_with(Shl, size, 32), b.binary_with(Shl, code, 1));
        let both = b.binary(Add, size, code);
        let packed = b.binary_with(Add, both, writes.into());
        self.note(b, fits, [offset, limit, packed]);
    }

    /// Fails with a fault that has no more to it than its code, unless `holds`.
    pub fn require(&self, b: &mut Builder<'_>, holds: Value, code: u64) {
        let details = [0, 0, code << 1].map(|bits| b.constant(Type::I64, bits));
        self.note(b, holds, details);
    }

    fn note(&self, b: &mut Builder<'_>, holds: Value, details: [Value; 3]) {
        let was_sound = self.is_sound(b);
        for (variable, detail) in self.details.into_iter().zip(details) {
            let first = b.load(Type::I64, variable);
            let kept = b.select(was_sound, detail, first);
            b.store(variable, kept);
        }
        let is_sound = b.binary(And, was_sound, holds);
        let has_failed = b.not(is_sound);
        let has_failed = b.resize(Type::I32, has_failed, false);
        b.store(self.has_failed, has_failed);
    }

    /// The last five words of a report.
    fn unpack(&self, b: &mut Builder<'_>) -> [Value; 5] {
        let [offset, limit, packed] = self.details.map(|variable| b.load(Type::I64, variable));
        let low = b.binary_with(And, packed, u32::MAX.into());
        let (code, size) = (b.binary_with(UShr, low, 1), b.binary_with(UShr, packed, 32));
        [code, offset, size, limit, b.binary_with(And, packed, 1)]
    }
}

pub struct Ending {
    /// `None` if the kernel cannot fail.
    pub failure: Option<Failure>,
    /// Where every work-item goes last.
    end: Block,
    joins_barriers: bool,
}

impl Ending {
    /// Leads all ways out of `function` to one block.
    pub fn new(function: &mut Function, layout: &Layout<'_>, has_leavers: bool) -> Self {
        let (options, blocks) = (layout.options, function.reachable_blocks());
        let has = |test: fn(Op) -> bool| function.body().any(|value| test(function[value].op));
        let has_barriers = has(|op| matches!(op, Op::Barrier(_)));
        let may_fail = options.checked
            && (has(|op| matches!(op, Op::Check { .. } | Op::Atomic { .. }))
                || blocks.iter().any(|&block| function[block].exit == Exit::Unreachable));
        let failure = may_fail.then(|| Failure {
            has_failed: add_temporary(function, Type::I32),
            details: [(); 3].map(|()| add_temporary(function, Type::I64)),
        });
        let end = function.add_block();
        for block in blocks {
            let b = &mut Builder::new(function, block);
            if let (Exit::Unreachable, Some(failure)) = (&b.function[block].exit, &failure) {
                let never = b.constant(Type::Bool, 0);
                failure.require(b, never, UNREACHABLE);
            }
            if b.function[block].exit.edges().is_empty() {
                b.jump(end, &[]);
            }
        }
        function[end].exit = Exit::Return(Vec::new());
        if let Some(failure) = &failure {
            leave_once_failed(function, failure, end);
        }
        let is_padded = options.items() < options.invocations();
        let is_short = is_padded || options.short.contains(&true);
        if is_short {
            begin_with(function, |b| {
                if is_padded {
                    let lane = b.query(Query::Lane);
                    let exists = b.compare_with(Predicate::ULt, lane, options.items());
                    go_on_if(b, exists, end);
                }
                for d in (0..3).filter(|&d| options.short[usize::from(d)]) {
                    let [id, size] = [Query::LocalId(d), Query::LocalSize(d)].map(|it| b.query(it));
                    let exists = b.compare(Predicate::ULt, id, size);
                    go_on_if(b, exists, end);
                }
            });
        }
        Self { failure, end, joins_barriers: has_barriers && (may_fail || is_short || has_leavers) }
    }

    /// Builds what comes before and after the kernel, once its own accesses have been lowered.
    pub fn finish(self, context: &Context<'_>, function: &mut Function, layout: &Layout<'_>) {
        let b = &mut Builder::new(function, self.end);
        let mut weight = b.constant(layout.local_cell, 1);
        if let Some(failure) = &self.failure {
            let (is_sound, details) = (failure.is_sound(b), failure.unpack(b));
            report_unless(b, is_sound, details);
            // A fault ends the whole group.
            let all = b.constant(layout.local_cell, layout.options.invocations());
            weight = b.select(is_sound, weight, all);
        }
        b.exit(Exit::Return(Vec::new()));
        if self.joins_barriers {
            let (ended, wait) = (ended(b), b.function.add_block());
            let add = Op::Atomic { op: AtomicOp::Update(Add), relaxed: true };
            b.push(add, layout.local_cell, &[ended, weight]);
            b.jump(wait, &[]);
            b.block = wait;
            barrier(b);
            b.jump(wait, &[]);
        }
        if self.joins_barriers {
            // What is dead would be carried round the loop, and a fault that is in SSA many times.
            passes::simplify(context, function);
            join_barriers(function, layout);
        }
        passes::promote(function);
        begin_with(function, |b| clear_memory(b, layout, self.joins_barriers));
        let has_loops = !Loops::new(function, &Cfg::new(function)).all.is_empty();
        if has_loops && !layout.options.driver.habits.finishes_loops {
            report_cut_loops(function);
        }
        passes::debug_verify(context.module, function, "the ending");
    }
}

/// Runs `build` before all else. It may start new blocks.
fn begin_with(function: &mut Function, build: impl FnOnce(&mut Builder<'_>)) {
    let rest = function.add_block();
    function[rest] = std::mem::take(&mut function[Function::ENTRY]);
    let b = &mut Builder::new(function, Function::ENTRY);
    build(b);
    b.jump(rest, &[]);
}

/// Goes on in a new block if `condition` holds, and else leaves for `otherwise`.
pub fn go_on_if(b: &mut Builder<'_>, condition: Value, otherwise: Block) {
    let next = b.function.add_block();
    b.exit(Exit::Branch(condition, [Edge::new(next, &[]), Edge::new(otherwise, &[])]));
    b.block = next;
}

fn barrier(b: &mut Builder<'_>) {
    b.push(Op::Barrier(Scope::WorkGroup), Type::Void, &[]);
}

fn ended(b: &mut Builder<'_>) -> Value {
    let place = b.constant(Type::I32, ENDED);
    cell_pointer(b, Space::Local, place)
}

fn leave_once_failed(function: &mut Function, failure: &Failure, end: Block) {
    let cfg = Cfg::new(function);
    for header in Loops::new(function, &cfg).all.iter().map(|each| each.header) {
        let latch = add_forwarder(function, header);
        for &source in cfg.predecessors(header).iter().filter(|&&from| cfg.dominates(header, from))
        {
            redirect(function, source, header, latch);
        }
        let onward = std::mem::take(&mut function[latch].exit);
        let b = &mut Builder::new(function, latch);
        let is_sound = failure.is_sound(b);
        go_on_if(b, is_sound, end);
        b.exit(onward);
    }
    rewrite(function, |b, value| {
        if matches!(b.function[value].op, Op::Barrier(_)) {
            let is_sound = failure.is_sound(b);
            go_on_if(b, is_sound, end);
        }
        Rewrite::Keep
    });
}

/// Reports a fault, if it is the first of the dispatch.
fn report_unless(b: &mut Builder<'_>, is_sound: Value, details: [Value; 5]) {
    let (after, has_failed) = (b.function.add_block(), b.not(is_sound));
    go_on_if(b, has_failed, after);
    let (report, number) = (words::pointer(b, REPORT, 0), words::fact(b, LAUNCH));
    let (none, number) = (b.constant(Type::I32, 0), b.resize(Type::I32, number, false));
    let claim = Op::Atomic { op: AtomicOp::CompareExchange, relaxed: true };
    let earlier = b.push(claim, Type::I32, &[report, none, number]);
    let is_first = b.compare(Predicate::Eq, earlier, none);
    go_on_if(b, is_first, after);
    let id = [0, 1, 2].map(|d| b.query(Query::GlobalId(d)));
    for (word, index) in id.into_iter().chain(details).zip(1..) {
        let place = b.ptr_offset(report, 8 * index);
        b.store(place, word);
    }
    b.jump(after, &[]);
    b.block = after;
}

fn join_barriers(function: &mut Function, layout: &Layout<'_>) {
    passes::join_barriers(function);
    let over = function.add_block();
    function[over].exit = Exit::Return(Vec::new());
    rewrite(function, |b, value| {
        if !matches!(b.function[value].op, Op::Barrier(_)) {
            return Rewrite::Keep;
        }
        barrier(b);
        let ended = ended(b);
        let ended = b.load(layout.local_cell, ended);
        barrier(b);
        let goes_on = b.compare_with(Predicate::ULt, ended, layout.options.invocations());
        go_on_if(b, goes_on, over);
        Rewrite::Remove
    });
}

/// A compiler may give a value that was never stored one meaning in a check and another in the
/// access, so a checked kernel clears its arrays.
fn clear_memory(b: &mut Builder<'_>, layout: &Layout<'_>, counts_ended: bool) {
    let mut arrays = Vec::from_iter(layout.arrays().filter(|_| layout.options.checked));
    if counts_ended && arrays.iter().all(|&(space, _)| space != Space::Local) {
        arrays.push((Space::Local, ENDED + layout.local_cell.size()));
    }
    for (space, bytes) in arrays {
        let cell = layout.cell(space);
        let (mut first, mut sharers) = (b.constant(Type::I32, 0), 1);
        if space == Space::Local {
            let lane = b.query(Query::Lane);
            let lane = b.resize(Type::I32, lane, false);
            (first, sharers) =
                (b.binary_with(Mul, lane, cell.size()), layout.options.invocations());
        }
        let [end, step] = [bytes, sharers * cell.size()].map(|bits| b.constant(Type::I32, bits));
        b.count(first, end, step, |b, place| {
            let (pointer, zero) = (cell_pointer(b, space, place), b.constant(cell, 0));
            b.store(pointer, zero);
        });
        if space == Space::Local {
            barrier(b);
        }
    }
}

/// A driver that has cut one loop short ends each later one after a turn. So the last thing that a
/// work-item does is a loop of two.
fn report_cut_loops(function: &mut Function) {
    let mut ends = function.reachable_blocks();
    ends.retain(|&block| matches!(function[block].exit, Exit::Return(_)));
    for end in ends {
        let [turn, after] = [(); 2].map(|()| function.add_block());
        let (before, b) = (function.add_param(turn, Type::I64), &mut Builder::new(function, end));
        let (zero, two) = (b.constant(Type::I64, 0), words::word(b, TWO));
        b.jump(turn, &[zero]);
        b.block = turn;
        let turns = b.binary_with(Add, before, 1);
        let goes_on = b.compare(Predicate::ULt, turns, two);
        b.exit(Exit::Branch(goes_on, [Edge::new(turn, &[turns]), Edge::new(after, &[])]));
        b.block = after;
        let (has_run, code) =
            (b.compare(Predicate::Eq, turns, two), b.constant(Type::I64, OUT_OF_TURNS));
        report_unless(b, has_run, [code, zero, zero, zero, zero]);
        b.exit(Exit::Return(Vec::new()));
    }
}

/// The cell that holds the byte `place`, an `I32`, of the array of `space`.
pub fn cell_pointer(b: &mut Builder<'_>, space: Space, place: Value) -> Value {
    let array = b.constant(Type::Ptr(space), 0);
    b.push(Op::Address(0), Type::Ptr(space), &[array, place])
}
